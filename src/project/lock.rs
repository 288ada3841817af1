//! `models.lock`: what was known about each model when the team last looked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::{Project, to_json};
use crate::domain::{Capabilities, Cost, Date, Result, Route, Status, date};

pub const FILE_NAME: &str = "models.lock";
const VERSION: u64 = 1;
const MAX_BYTES: u64 = 16 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lock {
    version: u64,
    pub models: Vec<Entry>,
    #[serde(flatten)]
    unknown_fields: Map<String, Value>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub id: String,
    pub route: Route,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<String>,
    #[serde(default)]
    pub status: Status,
    #[serialize_always]
    pub verified_at: Option<String>,
    #[serialize_always]
    pub baseline: Option<String>,
    pub reroute_to: Option<String>,
    #[serde(default, deserialize_with = "date::typed_if_set")]
    #[schemars(with = "Option<String>")]
    pub effective: Option<Date>,
    pub registry_event: Option<String>,
    pub cost: Option<Cost>,
    pub capabilities: Option<Capabilities>,
    /// The Azure model version, where the repo states it.
    pub version: Option<String>,
    /// The day of the last alias move that had already happened. A later one is news.
    #[schemars(with = "Option<String>")]
    pub alias_moved: Option<Date>,
    #[serde(flatten)]
    pub unknown_fields: Map<String, Value>,
}

impl Lock {
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let Some(document) = project.read(FILE_NAME, MAX_BYTES)?.filter(|document| !document.is_blank()) else {
            return Ok(None);
        };
        let json = document.json()?;
        document.require_version(&json, VERSION)?;
        document.typed(&json, &[]).map(Some)
    }

    /// A lock of `models` that keeps the fields of `previous` which this release does not know.
    pub fn succeeding(previous: Option<&Lock>, mut models: Vec<Entry>) -> Self {
        models.sort_by_cached_key(|entry| {
            (entry.id.clone(), entry.route.name(), entry.regions.clone(), entry.version.clone())
        });
        let unknown_fields = previous.map(|lock| lock.unknown_fields.clone()).unwrap_or_default();
        Self { version: VERSION, models, unknown_fields }
    }

    pub fn text(&self) -> String {
        to_json(self)
    }
}
