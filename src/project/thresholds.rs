//! The `scorecard` section of the config: what a model must reach, set before any is tested.

use std::{collections::BTreeMap, str::FromStr};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::domain::{schema::described_as, words};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    #[schemars(with = "BTreeMap<String, Floor>")]
    pub dimensions: BTreeMap<Name, Spanned<Floor>>,
    /// Beyond the current model's flips against itself.
    pub max_negative_flip_rate: Option<Share>,
    pub max_p95_latency_ms: Option<Positive>,
    pub max_relative_cost: Option<Positive>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Floor {
    min: Option<Share>,
    #[schemars(with = "BTreeMap<String, Share>")]
    pub slices: BTreeMap<Name, Share>,
}

impl Thresholds {
    pub fn floor(&self, dimension: &str, slice: Option<&str>) -> Option<f64> {
        let floor = &self.dimensions.get(&Name(dimension.to_owned()))?.value;
        let own = slice.and_then(|slice| floor.slices.get(&Name(slice.to_owned())));
        own.or(floor.min.as_ref()).map(|share| share.0)
    }
}

/// Of a dimension or a slice.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub struct Name(pub String);

impl From<String> for Name {
    fn from(typed: String) -> Self {
        Self(words::plain_name(&typed))
    }
}

/// From 0 to 1.
#[derive(Clone, Copy, Debug, serde_with::DeserializeFromStr)]
pub struct Share(pub f64);

described_as!(Share, {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": "%$"});

impl FromStr for Share {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (digits, whole) = typed.trim().strip_suffix('%').map_or((typed, 1.0), |digits| (digits, 100.0));
        let share = digits.trim().parse::<f64>().ok().map(|number| number / whole);
        share
            .filter(|share| (0.0..=1.0).contains(share))
            .map(Self)
            .ok_or_else(|| format!("`{typed}` is not a share; write a number from 0 to 1, such as 0.95, or 95%"))
    }
}

#[derive(Clone, Copy, Debug, serde_with::DeserializeFromStr)]
pub struct Positive(pub f64);

described_as!(Positive, {"type": "number", "exclusiveMinimum": 0});

impl FromStr for Positive {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let number = typed.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number > 0.0);
        number.map(Self).ok_or_else(|| format!("`{typed}` is not allowed here; write a number above 0, with no unit"))
    }
}
