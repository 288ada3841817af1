//! The checks that a case file can hold.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::domain::is_false;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    #[serde(flatten)]
    pub expectation: Expectation,
    pub dimension: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Expectation {
    JsonValid,
    JsonSchema {
        schema: Value,
    },
    JsonMatch {
        #[serde(alias = "expected", alias = "fields")]
        value: Value,
    },
    LabelIn {
        labels: Vec<String>,
        expected: Option<String>,
    },
    Equals {
        #[serde(alias = "expected", alias = "value")]
        text: String,
        #[serde(default, skip_serializing_if = "is_false")]
        ignore_case: bool,
    },
    Contains {
        text: String,
        #[serde(default, skip_serializing_if = "is_false")]
        ignore_case: bool,
    },
    NotContains {
        text: String,
        #[serde(default, skip_serializing_if = "is_false")]
        ignore_case: bool,
    },
    Regex {
        pattern: String,
        flags: Option<String>,
    },
    ToolCalled {
        name: String,
    },
    ToolNotCalled {
        name: String,
    },
    ToolArgsValid,
    ToolArgsMatch {
        name: Option<String>,
        #[serde(alias = "args", alias = "expected", alias = "value")]
        arguments: Value,
    },
    NoRefusal,
    Refusal,
    MaxTokensOutput {
        max: std::num::NonZeroU64,
    },
    Meaning {
        rubric: Option<String>,
        reference: Option<String>,
    },
}

impl From<Expectation> for Check {
    fn from(expectation: Expectation) -> Self {
        Self { expectation, dimension: None }
    }
}

impl Expectation {
    /// Its `type` in a case file.
    pub fn name(&self) -> String {
        serde_json::to_value(self).ok().and_then(|json| Some(json["type"].as_str()?.to_owned())).unwrap_or_default()
    }
}
