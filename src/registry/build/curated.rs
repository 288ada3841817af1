//! The facts that are kept in this repo and corrected by pull request.

use regex::Regex;
use serde::Deserialize;

use crate::{
    domain::{Date, Error, ModelName, Result, Route},
    project::{Document, Step},
    registry::{
        Confidence, Event, EventType, Floor, ParameterRules, Precision, ids,
        snapshot::{EventDetail, RegionDate},
    },
};

pub const ANNOUNCEMENTS: &str = include_str!("../../../registry/announcements.json");
const PARAMETER_RULES: &str = include_str!("../../../registry/parameter-rules.json");

pub struct Curated {
    pub(super) events: Vec<Event>,
    pub(super) floors: Vec<Floor>,
    /// Dates in feeds that were looked at and found not to be retirements.
    pub(super) excluded: Vec<Excluded>,
    families: Vec<(FamilyRules, Regex, Option<Regex>)>,
}

#[derive(Deserialize)]
struct File {
    announcements: Vec<Announcement>,
    #[serde(default)]
    floors: Vec<Floor>,
    #[serde(default)]
    excluded: Vec<Excluded>,
}

#[derive(Deserialize)]
pub(super) struct Excluded {
    pub route: Route,
    pub model: String,
    pub effective: Date,
}

#[derive(Deserialize)]
struct Announcement {
    route: Route,
    model: String,
    #[serde(rename = "type")]
    kind: EventType,
    effective: Option<Date>,
    precision: Option<Precision>,
    successor: Option<String>,
    billing: Option<String>,
    #[serde(default)]
    params: Vec<String>,
    #[serde(default)]
    region_schedule: Vec<RegionDate>,
    source: String,
    as_of: Date,
    evidence: Evidence,
    note: Option<String>,
    #[serde(flatten)]
    detail: EventDetail,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Evidence {
    Provider,
    TwoDatasets,
    OneDataset,
}

#[derive(Deserialize)]
struct FamilyRules {
    models: String,
    except: Option<String>,
    #[serde(default)]
    routes: Vec<Route>,
    rules: ParameterRules,
}

impl Curated {
    pub fn read(document: &Document) -> Result<Self> {
        let file: File = document.typed(&document.json()?, &[])?;
        let mut events: Vec<Event> = Vec::new();
        for (index, announcement) in file.announcements.into_iter().enumerate() {
            let event = announcement.into_event();
            let mistake = if !ModelName::is_id(&event.model) {
                Some(Error::usage(format!("`{}` is not a model ID", event.model)).help("write it as the provider does"))
            } else if events.iter().any(|earlier| earlier.id == event.id) {
                Some(Error::usage(format!("{} is announced twice", event.id)).help("correct the earlier row instead"))
            } else if event.effective.is_some() && event.date_precision.is_none() {
                Some(Error::usage("this date has no `precision`").help("add exact, earliest_possible or estimated"))
            } else {
                None
            };
            if let Some(mistake) = mistake {
                return Err(document.place(mistake, &[Step::Key("announcements"), Step::Item(index)]));
            }
            events.push(event);
        }
        let pattern = |text: &str| Regex::new(text).expect("the bundled parameter rules hold valid patterns");
        let families: Vec<FamilyRules> =
            serde_json::from_str(PARAMETER_RULES).expect("the bundled parameter rules are valid");
        let families = families.into_iter().map(|family| {
            let (models, except) = (pattern(&family.models), family.except.as_deref().map(pattern));
            (family, models, except)
        });
        Ok(Self { events, floors: file.floors, excluded: file.excluded, families: families.collect() })
    }

    pub(super) fn parameter_rules(&self, route: Route, id: &str) -> Option<ParameterRules> {
        // OpenRouter translates or drops parameters itself, so none is rejected there.
        if route == Route::OpenRouter {
            return None;
        }
        let name = ids::bare(id).to_ascii_lowercase();
        let mut rules = ParameterRules::default();
        for (family, models, except) in &self.families {
            let is_excepted = except.as_ref().is_some_and(|except| except.is_match(&name));
            if models.is_match(&name) && !is_excepted && (family.routes.is_empty() || family.routes.contains(&route)) {
                rules.extend(&family.rules);
            }
        }
        (rules != ParameterRules::default()).then_some(rules)
    }
}

impl Announcement {
    fn into_event(self) -> Event {
        // The published format files a dated Azure version under the dated ID, and any other under a mark.
        let version = self.detail.version.as_deref();
        let is_dated =
            version.is_some_and(|version| version.len() >= 4 && version.starts_with(|c: char| c.is_ascii_digit()));
        let model = if is_dated { format!("{}-{}", self.model, version.unwrap_or_default()) } else { self.model };
        let mut event = Event::new(self.route, &model, self.kind, self.effective, &self.source, self.as_of);
        if self.route == Route::Azure && !is_dated {
            event.id = format!("{}.v{}", event.id, ids::slug(version.unwrap_or("-")));
        }
        Event {
            successor_basis: self.successor.as_ref().map(|_| "provider_named".to_owned()),
            to: self.successor,
            date_precision: self.precision,
            billing: self.billing,
            params: self.params,
            region_schedule: self.region_schedule,
            confidence: match self.evidence {
                Evidence::Provider => Confidence::High,
                Evidence::TwoDatasets => Confidence::Medium,
                Evidence::OneDataset => Confidence::Low,
            },
            detail: EventDetail {
                from_snapshot: self.note.as_deref().is_some_and(|note| note.starts_with("Alias:")),
                ..self.detail
            },
            notes: self.note,
            ..event
        }
    }
}
