//! A dimension's score: the mean, over the cases that check it, of the share of runs that pass those checks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Graded, Round, Slice, dimension_names};
use crate::{
    cases::Case,
    project::thresholds::Thresholds,
    stats::{Tally, clustered_interval, mean},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dimension {
    pub name: String,
    #[serde(flatten)]
    pub overall: Score,
    /// Only the slices that check it.
    pub slices: Vec<Score>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Score {
    pub slice: Option<String>,
    /// From 0 to 1. Null if nothing could be graded.
    #[serialize_always]
    pub score: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    /// How many cases it rests on.
    pub cases: usize,
    /// Its floor in the config.
    pub min: Option<f64>,
}

impl Score {
    fn new<'a>(slice: Option<&str>, tallies: impl Iterator<Item = &'a Tally>, min: Option<f64>) -> Self {
        let rates: Vec<_> = tallies.filter_map(|tally| Some((tally.rate()?, tally.runs))).collect();
        Self {
            slice: slice.map(str::to_owned),
            score: mean(rates.iter().map(|(rate, _)| *rate)),
            ci95: clustered_interval(&rates),
            cases: rates.len(),
            min,
        }
    }
}

pub(super) fn dimensions(cases: &[Case], slices: &[Slice], round: &Round, thresholds: &Thresholds) -> Vec<Dimension> {
    let dimension = |name: String| {
        let tallies: Vec<_> = cases.iter().zip(&round.by_case).map(|(case, runs)| tally(case, &name, runs)).collect();
        let in_slice = |slice: &Slice| {
            let mut own = slice.cases.iter().filter_map(|&case| tallies[case].as_ref()).peekable();
            own.peek()?;
            Some(Score::new(Some(&slice.name), own, thresholds.floor(&name, Some(&slice.name))))
        };
        Dimension {
            overall: Score::new(None, tallies.iter().flatten(), thresholds.floor(&name, None)),
            slices: slices.iter().filter_map(in_slice).collect(),
            name,
        }
    };
    dimension_names(cases).into_iter().map(dimension).collect()
}

/// `None` if the case has no check in this dimension.
fn tally(case: &Case, dimension: &str, runs: &[Graded]) -> Option<Tally> {
    let own = case.checks.iter().enumerate().filter(|(_, check)| check.dimension_name() == dimension);
    let labels: Vec<_> = own.map(|(position, check)| check.label(position)).collect();
    let outcome = |run: &Graded| {
        // A rejected request or a reply that is empty or cut off is no check's failure, and fails every dimension.
        let has_failed = run.failed.iter().any(|failed| labels.contains(failed) || !failed.contains('#'));
        (has_failed || !run.skipped.iter().any(|skipped| labels.contains(skipped))).then_some(!has_failed)
    };
    (!labels.is_empty()).then(|| runs.iter().filter_map(outcome).collect())
}
