//! From a comparison to a candidate's verdict, its reason and its figures.

use std::collections::BTreeSet;

use super::{
    CURRENT, Sampling, Trial, measure,
    method::{CaseEvidence, Change, Comparison, Finding, Tallies},
    pairing::Pairing,
    report::{Candidate, CaseResult, FreshRuns, Measurement, PassRates, Shift, Verdict},
    runner::Runner,
};
use crate::{
    cases::FEWEST_USABLE,
    domain::words,
    scorecard::Scorecard,
    stats::{self, bootstrap_interval, exact_pass_test, mean},
};

type Compared<'r> = Comparison<'r, Pairing<'r>>;

pub async fn reach(runner: &Runner<'_>, model: usize, baseline: &Measurement) -> Candidate {
    let (trial, pairing) = (runner.trial, Pairing { runner, candidate: model });
    let mut comparison = Comparison::first_round(&pairing, trial.design).await;
    let measurement = measure::model(runner, model);
    let obstacle = obstacle(runner, &comparison, baseline, &measurement);
    match trial.settings.sampling {
        _ if obstacle.is_some() => {}
        // Every mirrored reply agreed with the live one, so there is no drop to chase.
        Sampling::Live => comparison.look_for_changes().await,
        Sampling::Adaptive | Sampling::Fixed => comparison.follow_up().await,
    }

    let runs = runner.runs_of(model);
    let others: BTreeSet<_> = runs
        .iter()
        .filter_map(|run| run.served_model.as_ref())
        .filter(|served| !trial.targets[model].is_served_by(served))
        .collect();
    let mut changes = changes(runner, &comparison);
    if !others.is_empty() {
        changes.insert(0, (format!("replies came from {}", words::list(others)), false));
    }
    let (then, now) = (&baseline.served_models, &measurement.served_models);
    if trial.is_drift(model) && !then.is_empty() && now.iter().any(|version| !then.contains(version)) {
        changes
            .insert(0, (format!("the served version moved from {} to {}", words::list(then), words::list(now)), false));
    }
    let (verdict, reason) = match obstacle {
        Some(obstacle) => (Verdict::NotEnoughEvidence, obstacle),
        None => decide(&comparison, &changes),
    };

    let rates: Vec<_> = comparison
        .cases
        .iter()
        .map(CaseEvidence::first_round)
        .filter_map(|Tallies(a, b)| a.rate().zip(b.rate()))
        .collect();
    let differences: Vec<_> = rates.iter().map(|(before, after)| after - before).collect();
    let shift = |figure: fn(&Measurement) -> Option<f64>| {
        let (before, after) = (figure(baseline), figure(&measurement));
        let delta = before.filter(|before| *before > 0.0).zip(after).map(|(before, after)| after / before - 1.0);
        Shift { baseline: before.unwrap_or(0.0), candidate: after.unwrap_or(0.0), delta }
    };
    Candidate {
        model: trial.labels[model].clone(),
        route: Some(trial.targets[model].route),
        only_improves: (verdict == Verdict::Changed).then(|| changes.iter().all(|(_, is_better)| *is_better)),
        verdict,
        reason,
        suite_pass_rate: PassRates {
            baseline: mean(rates.iter().map(|pair| pair.0)).or(baseline.pass_rate).unwrap_or(0.0),
            candidate: mean(rates.iter().map(|pair| pair.1)).or(measurement.pass_rate).unwrap_or(0.0),
            ci95: bootstrap_interval(&differences, &mut stats::seeded(trial.design.seed))
                .map(|end| end.clamp(-1.0, 1.0)),
            p_value: exact_pass_test(
                comparison.cases.iter().map(CaseEvidence::first_round).map(|Tallies(a, b)| (a, b)),
            )
            .two_sided(),
        },
        latency_ms_p50: shift(|figures| figures.latency_ms_p50),
        cost_usd_per_case: shift(|figures| figures.cost_usd_per_call),
        error_rate: measurement.error_rate,
        spent_usd: runs.iter().map(|run| run.cost_usd).sum(),
        scorecard: Some(measure::scorecard(
            runner,
            model,
            &measurement,
            Some(baseline).filter(|own| own.problem.is_none() || !runner.is_current_retired()),
        )),
        variant: trial.variants[model].clone(),
        drift: trial.is_drift(model),
        cases: comparison
            .cases
            .iter()
            .enumerate()
            .map(|(case, evidence)| case_result(runner, model, case, evidence))
            .collect(),
        measurement: Some(measurement),
    }
}

/// Why the first round cannot lead to a verdict, so that following it up would waste money.
fn obstacle(runner: &Runner, comparison: &Compared, baseline: &Measurement, candidate: &Measurement) -> Option<String> {
    let is_usable = |(evidence, case): &(&CaseEvidence, &crate::cases::Case)| {
        evidence.all.drop().is_some() && runner.trial.can_grade(case)
    };
    let usable = comparison.cases.iter().zip(&runner.trial.cases).filter(is_usable).count();
    Some(match (&candidate.problem, &baseline.problem) {
        (Some(problem), _) => format!("The candidate could not be measured: {problem}."),
        (_, Some(problem)) => format!("There is no baseline. The current model could not be measured: {problem}."),
        _ if comparison.is_halted => "The run stopped before the first round was complete.".to_owned(),
        _ if usable < FEWEST_USABLE => format!("A verdict needs {FEWEST_USABLE} usable cases, and there are {usable}."),
        _ if baseline.pass_rate == Some(0.0) && candidate.pass_rate == Some(0.0) => {
            "No run of either model passed, so the cases cannot tell them apart.".to_owned()
        }
        _ => return None,
    })
}

fn cases_with(comparison: &Compared, finding: Finding) -> Vec<usize> {
    (0..comparison.cases.len()).filter(|&case| comparison.cases[case].finding == finding).collect()
}

/// Each change in words, and whether it is for the better.
fn changes(runner: &Runner, comparison: &Compared) -> Vec<(String, bool)> {
    let suite = comparison.changes.iter().map(|change| match *change {
        Change::PassRate { is_higher } => {
            (format!("the pass rate is {}", if is_higher { "higher" } else { "lower" }), is_higher)
        }
        Change::Choices => (
            "it picks other tools or labels".to_owned(),
            comparison.changes.contains(&Change::PassRate { is_higher: true }),
        ),
        Change::Tokens(ratio) => (format!("it writes {ratio:.2} times the output tokens"), ratio < 1.0),
    });
    let single = [(Finding::Improved, "it fixes"), (Finding::Switched, "it picks another tool or label in")]
        .into_iter()
        .flat_map(|(finding, what)| {
            cases_with(comparison, finding)
                .into_iter()
                .map(move |case| (format!("{what} {}", runner.trial.cases[case].id), finding == Finding::Improved))
        });
    suite.chain(single).collect()
}

fn decide(comparison: &Compared, changes: &[(String, bool)]) -> (Verdict, String) {
    let changed = changes.iter().map(|(what, _)| what.as_str()).collect::<Vec<_>>().join("; ");
    let broken = cases_with(comparison, Finding::Regressed).len();
    if comparison.is_regressed() {
        let what = match (comparison.suite, broken) {
            (Finding::Regressed, 0) => "The suite's pass rate".to_owned(),
            (Finding::Regressed, _) => format!("The suite's pass rate and {}", words::count(broken, "case")),
            _ => words::count(broken, "case"),
        };
        let others: Vec<_> =
            changes.iter().map(|(what, _)| what.as_str()).filter(|what| *what != "the pass rate is lower").collect();
        let also = if others.is_empty() { String::new() } else { format!(" Also, {}.", others.join("; ")) };
        (Verdict::Regressed, format!("{what} dropped, and dropped again on fresh runs.{also}"))
    } else if comparison.is_halted {
        (Verdict::NotEnoughEvidence, "The run stopped before every doubt was settled.".to_owned())
    } else if comparison.has(Finding::Unsettled) {
        (
            Verdict::NotEnoughEvidence,
            "A suspected drop was neither confirmed nor cleared; more --runs can settle it.".to_owned(),
        )
    } else if changes.is_empty() {
        (Verdict::NoChangeDetected, "Nothing differed beyond noise on these cases.".to_owned())
    } else {
        (Verdict::Changed, format!("No drop was confirmed, but {changed}."))
    }
}

fn case_result(runner: &Runner, model: usize, case: usize, evidence: &CaseEvidence) -> CaseResult {
    let (Tallies(before, after), Tallies(fresh_before, fresh_after)) = (evidence.first_round(), evidence.fresh);
    let failed: BTreeSet<_> =
        runner.first_round(model, case).iter().flat_map(|run| run.failed_checks.clone()).collect();
    CaseResult {
        case_id: runner.trial.cases[case].id.clone(),
        case_hash: runner.trial.case_hash(case),
        baseline_passes: before.passes,
        baseline_runs: before.runs,
        candidate_passes: after.passes,
        candidate_runs: after.runs,
        p_value: evidence.p_value,
        q_value: evidence.q_value,
        confirmed: evidence.finding == Finding::Regressed,
        verdict: match evidence.finding {
            Finding::Regressed => Verdict::Regressed,
            Finding::Improved | Finding::Switched => Verdict::Changed,
            Finding::Nothing if evidence.all.drop().is_some() => Verdict::NoChangeDetected,
            Finding::Nothing | Finding::Unsettled => Verdict::NotEnoughEvidence,
        },
        failed_checks: failed.into_iter().collect(),
        fresh: (fresh_after.runs > 0).then_some(FreshRuns {
            baseline_passes: fresh_before.passes,
            baseline_runs: fresh_before.runs,
            candidate_passes: fresh_after.passes,
            candidate_runs: fresh_after.runs,
        }),
    }
}

/// The cheapest candidate with no missed threshold and no change detected; failing that, one that only improves.
pub fn recommend(trial: &Trial, candidates: &[Candidate]) -> Option<String> {
    cheapest(trial, candidates, |candidate| candidate.verdict == Verdict::NoChangeDetected)
        .or_else(|| cheapest(trial, candidates, |candidate| candidate.only_improves == Some(true)))
}

pub fn recommend_without_baseline(runner: &Runner, candidates: &[Candidate]) -> Option<String> {
    let trial = runner.trial;
    let is_graded_in_full = runner.stop_reason().is_none() && trial.cases.iter().all(|case| trial.can_grade(case));
    cheapest(trial, candidates, |candidate| {
        let Some(figures) = candidate.measurement.as_ref().filter(|figures| figures.problem.is_none()) else {
            return false;
        };
        // A limit on latency alone says nothing of the answers.
        let has_floor =
            |card: &Scorecard| card.dimensions.iter().flat_map(|own| &own.slices).any(|score| score.min.is_some());
        is_graded_in_full && (candidate.scorecard.as_ref().is_some_and(has_floor) || figures.pass_rate == Some(1.0))
    })
}

/// Among those that miss no threshold and are a real move to a model that is still there.
fn cheapest(trial: &Trial, candidates: &[Candidate], qualifies: impl Fn(&Candidate) -> bool) -> Option<String> {
    let cost = |candidate: &Candidate| candidate.measurement.as_ref().and_then(|figures| figures.cost_usd_per_call);
    let is_open =
        |model: usize| !trial.is_current_again(model) && !trial.targets[model].has_ended(trial.settings.today);
    candidates
        .iter()
        .zip(CURRENT + 1..)
        .filter(|(candidate, model)| is_open(*model) && qualifies(candidate))
        .filter(|(candidate, _)| candidate.scorecard.as_ref().is_none_or(Scorecard::holds))
        .map(|(candidate, _)| (cost(candidate).unwrap_or(f64::INFINITY), candidate))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate.model.clone())
}
