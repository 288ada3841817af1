//! What moved between two reports, and whether anything but the model could have moved it.

use std::collections::HashMap;

use serde::Serialize;
use serde_with::skip_serializing_none;

use super::report::{Measurement, ModelResult, Report, Verdict, Versions};
use crate::{domain::words, scorecard::Decision, stats::Tally};

#[derive(Serialize)]
pub struct Comparison {
    /// The ID of the report that is taken as the earlier.
    pub against: String,
    pub models: Vec<Movement>,
    /// Each says what differs besides the model.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Movement {
    pub model: Moved<String>,
    pub served_models: Moved<Vec<String>>,
    pub verdict: Moved<Option<Verdict>>,
    pub decision: Moved<Option<Decision>>,
    pub figures: Vec<Figure>,
    /// Those whose pass rate moved by half or more, the largest drop first.
    pub cases: Vec<Figure>,
}

#[derive(Serialize)]
pub struct Moved<T> {
    pub before: T,
    pub after: T,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Figure {
    pub name: String,
    pub slice: Option<String>,
    #[serde(flatten)]
    pub value: Moved<Option<f64>>,
}

impl Comparison {
    pub fn new(after: &Report, before: &Report) -> Self {
        let mut comparison = Self { against: before.id.clone(), models: Vec::new(), warnings: Vec::new() };
        let mut differing: Vec<(&str, Vec<&str>)> = Vec::new();
        for (earlier, later) in pairs(before, after) {
            for what in differences(earlier, later) {
                match differing.iter_mut().find(|(known, _)| *known == what) {
                    Some((_, models)) => models.push(later.model),
                    None => differing.push((what, vec![later.model])),
                }
            }
            comparison.models.push(movement((before, earlier), (after, later)));
        }
        let warning =
            |(what, models)| format!("More than the model differs for {}: {what}.", words::list::<&str>(models));
        comparison.warnings.extend(differing.into_iter().map(warning));
        comparison
    }
}

/// Models are matched by name, then a variant with its model, and then whichever are left, in order.
fn pairs<'r>(before: &'r Report, after: &'r Report) -> Vec<(ModelResult<'r>, ModelResult<'r>)> {
    let id = |result: ModelResult<'r>| {
        result
            .candidate
            .and_then(|candidate| candidate.variant.as_ref())
            .map_or(result.model, |variant| &variant.model.id)
    };
    let rules: [&dyn Fn(ModelResult<'r>, ModelResult<'r>) -> bool; 3] =
        [&|a, b| a.model == b.model, &|a, b| id(a) == id(b), &|a, b| a.candidate.is_some() == b.candidate.is_some()];
    let mut unmatched: Vec<_> = before.results().collect();
    let mut matched: Vec<_> = after.results().map(|later| (None, later)).collect();
    for rule in rules {
        for (earlier, later) in matched.iter_mut().filter(|(earlier, _)| earlier.is_none()) {
            *earlier = unmatched.iter().position(|other| rule(*other, *later)).map(|at| unmatched.remove(at));
        }
    }
    matched.into_iter().filter_map(|(earlier, later)| Some((earlier?, later))).collect()
}

fn differences(before: ModelResult, after: ModelResult) -> Vec<&'static str> {
    let versions = |result: ModelResult| result.measurement?.versions.clone();
    let Some((a, b)): Option<(Versions, Versions)> = versions(before).zip(versions(after)) else {
        return vec!["one report holds no hashes, so anything may"];
    };
    let parts = [
        (a.prompts != b.prompts, "the prompts or parameters"),
        (a.dataset != b.dataset, "the dataset"),
        (a.judge != b.judge, "the judge or its rubrics"),
    ];
    parts.into_iter().filter_map(|(differs, what)| differs.then_some(what)).collect()
}

type Side<'r> = (&'r Report, ModelResult<'r>);

fn movement<'r>(before: Side<'r>, after: Side<'r>) -> Movement {
    fn both<'r, T>(before: Side<'r>, after: Side<'r>, read: impl Fn(ModelResult<'r>) -> T) -> Moved<T> {
        Moved { before: read(before.1), after: read(after.1) }
    }
    let measured = |name: &str, read: fn(&Measurement) -> Option<f64>| Figure {
        name: name.to_owned(),
        slice: None,
        value: both(before, after, |result| result.measurement.and_then(read)),
    };
    let mut figures = vec![measured("pass_rate", |figures| figures.pass_rate)];
    for dimension in after.1.scorecard.iter().flat_map(|card| &card.dimensions) {
        let earlier = before.1.scorecard.and_then(|card| card.dimensions.iter().find(|own| own.name == dimension.name));
        figures.extend(dimension.slices.iter().map(|later| {
            let earlier = earlier.and_then(|own| own.slices.iter().find(|score| score.slice == later.slice)?.score);
            let value = Moved { before: earlier, after: later.score };
            Figure { name: dimension.name.clone(), slice: later.slice.clone(), value }
        }));
    }
    figures.push(measured("latency_ms_p95", |figures| figures.latency_ms_p95));
    figures.push(measured("cost_usd_per_call", |figures| figures.cost_usd_per_call));

    let earlier = pass_rates(before);
    let mut moved: Vec<_> = pass_rates(after)
        .into_iter()
        .filter_map(|(case, later)| Some((case, earlier.get(case)?.rate()?, later.rate()?)))
        .filter(|(_, before, after)| (after - before).abs() >= 0.5)
        .collect();
    moved.sort_by(|a, b| (a.2 - a.1).total_cmp(&(b.2 - b.1)).then(a.0.cmp(b.0)));
    let case = |(name, before, after): (&str, _, _)| Figure {
        name: name.to_owned(),
        slice: None,
        value: Moved { before: Some(before), after: Some(after) },
    };
    Movement {
        model: both(before, after, |result| result.model.to_owned()),
        served_models: both(before, after, |result| {
            result.measurement.map(|own| own.served_models.clone()).unwrap_or_default()
        }),
        verdict: both(before, after, |result| Some(result.candidate?.verdict)),
        decision: both(before, after, |result| result.scorecard?.decision),
        figures,
        cases: moved.into_iter().map(case).collect(),
    }
}

fn pass_rates<'r>((report, result): Side<'r>) -> HashMap<&'r str, Tally> {
    let mut tallies: HashMap<_, Tally> = HashMap::new();
    for run in report.runs.iter().filter(|run| run.model == result.model && run.is_graded()) {
        tallies.entry(run.case_id.as_str()).or_default().add(run.passed);
    }
    tallies
}
