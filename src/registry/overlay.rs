//! The user's own facts: private models, negotiated prices, and dates that a provider told only them.

use serde::Deserialize;

use super::{Event, EventType, Limit, Listing, Model, ModelKind, ParameterRules, Snapshot};
use crate::{
    domain::{Capabilities, Date, ModelName, Price, Result, Route, date},
    project::{Project, config::Dollars},
};

/// YAML includes JSON, so one reader takes all three.
const FILE_NAMES: [&str; 3] = ["swapcheck/registry.yaml", "swapcheck/registry.yml", "swapcheck/registry.json"];
const MAX_BYTES: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Overlay {
    models: Vec<OwnModel>,
    events: Vec<OwnEvent>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Id(String);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        if ModelName::is_id(&id) {
            Ok(Self(id))
        } else {
            Err(format!("`{id}` is not a model ID; write it as the provider does"))
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnModel {
    id: Id,
    route: Route,
    provider: Option<String>,
    kind: Option<ModelKind>,
    cost: Option<OwnCost>,
    limit: Option<Limit>,
    capabilities: Option<Capabilities>,
    parameters: Option<ParameterRules>,
    license: Option<String>,
    #[serde(default, alias = "regions")]
    region: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnCost {
    input: Dollars,
    output: Dollars,
    cache_read: Option<Dollars>,
    cache_write: Option<Dollars>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnEvent {
    model: Id,
    route: Route,
    #[serde(rename = "type")]
    kind: EventType,
    #[serde(deserialize_with = "date::typed")]
    effective: Date,
    to: Option<Id>,
    #[serde(default)]
    params: Vec<String>,
    source: Option<String>,
    notes: Option<String>,
}

pub fn read(project: &Project, today: Date) -> Result<Option<Snapshot>> {
    let found = FILE_NAMES.iter().find_map(|name| project.read(name, MAX_BYTES).transpose()).transpose()?;
    let Some(document) = found else { return Ok(None) };
    let overlay = document.yaml::<Option<Overlay>>()?.unwrap_or_default();
    Ok(Some(Snapshot {
        models: overlay.models.into_iter().map(|own| own.into_model(&document.name)).collect(),
        events: overlay.events.into_iter().map(|own| own.into_event(&document.name, today)).collect(),
        ..Snapshot::default()
    }))
}

impl OwnModel {
    fn into_model(self, file: &str) -> Model {
        let base = Model::new(self.route, &self.id.0, file);
        let rate = |amount: Dollars| amount.0.dollars();
        let price = self.cost.map(|cost| Price {
            input: rate(cost.input),
            output: rate(cost.output),
            cache_read: cost.cache_read.map(rate),
            cache_write: cost.cache_write.map(rate),
            ..Price::default()
        });
        Model {
            provider: self.provider.unwrap_or(base.provider.clone()),
            status: Listing::Active,
            kind: self.kind,
            cost: price.as_ref().map(Price::cost),
            prices: price.into_iter().collect(),
            limit: self.limit,
            capabilities: self.capabilities,
            parameters: self.parameters,
            license: self.license,
            region: self.region,
            ..base
        }
    }
}

impl OwnEvent {
    fn into_event(self, file: &str, today: Date) -> Event {
        let source = self.source.as_deref().unwrap_or(file);
        Event {
            to: self.to.map(|to| to.0),
            params: self.params,
            notes: self.notes,
            ..Event::new(self.route, &self.model.0, self.kind, Some(self.effective), source, today)
        }
    }
}
