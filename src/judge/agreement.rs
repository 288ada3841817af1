//! How far the judge agrees with labels on one model's answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stats::{matthews, matthews_interval};

/// A positive is a pass by the judge, and it is true if the label says pass too.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Confusion {
    pub true_positives: usize,
    pub false_positives: usize,
    pub false_negatives: usize,
    pub true_negatives: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agreement {
    pub labels: usize,
    /// Matthews' correlation: 1 is full agreement, and 0 is chance. Null if the labels all go one way.
    pub mcc: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    pub confusion: Confusion,
}

impl Agreement {
    /// The labels do not rule out that the judge does no better than chance.
    pub fn may_be_chance(&self) -> bool {
        self.ci95.is_some_and(|[low, _]| low <= 0.0)
    }

    /// From pairs of a label and a ruling. `None` without any.
    pub fn of(pairs: &[(bool, bool)]) -> Option<Self> {
        let counts = [(true, true), (false, true), (true, false), (false, false)]
            .map(|cell| pairs.iter().filter(|pair| **pair == cell).count());
        let [true_positives, false_positives, false_negatives, true_negatives] = counts;
        let (first, _) = pairs.first()?;
        let table = pairs.iter().any(|(label, _)| label != first).then(|| counts.map(|count| count as f64));
        Some(Self {
            labels: pairs.len(),
            mcc: table.map(matthews),
            ci95: table.map(matthews_interval),
            confusion: Confusion { true_positives, false_positives, false_negatives, true_negatives },
        })
    }
}
