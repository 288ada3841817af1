//! The quote before a paid run, and the report after it.

use super::{
    change,
    page::{Page, Tone},
    percent,
};
use crate::{
    domain::{Route, Usd, words},
    ops::trial::Reported,
    trial::{
        Quote, QuotedModel,
        method::simulation::Sensitivity,
        report::{Candidate, CaseResult, Measurement, Report, Verdict},
    },
};

const MOST_CASES: usize = 10;
const MOST_CAUSES: usize = 5;

pub fn quote(page: &mut Page, quote: &Quote) {
    let row = |model: &QuotedModel| {
        let worst_case = model.max_usd.map_or("unknown".to_owned(), |amount| amount.to_string());
        vec![model.model.clone(), model.route.to_string(), model.host.clone(), model.calls.to_string(), worst_case]
    };
    page.table(&["model", "route", "cases go to", "calls", "worst case"], quote.models.iter().map(row).collect());
    page.gap();
    let (cases, calls) = (words::count(quote.cases, "case"), words::count(quote.first_round_calls, "call"));
    let follow_ups = if quote.models.len() > 1 { "follow-up runs and retries" } else { "retries" };
    page.line(format!(
        "First round: {cases}, {calls}, at most {}. Hard limit, {follow_ups} included: {}.",
        quote.first_round_max_usd, quote.budget_usd
    ));
    quote.sensitivity.into_iter().for_each(|sensitivity| page.line(likely_catch(sensitivity)));
    quote.notes.iter().for_each(|note| page.labelled(Tone::Note, "note", note));
}

fn likely_catch(Sensitivity { one_case, all_cases }: Sensitivity) -> String {
    let drops = [(one_case, "in one case"), (all_cases, "across all cases")];
    let caught: Vec<_> =
        drops.into_iter().filter_map(|(drop, scope)| Some(format!("{:.0} points {scope}", drop? * 100.0))).collect();
    match caught.is_empty() {
        true => "With so few runs, even a large drop is likely to be missed.".to_owned(),
        false => format!("Smallest drop that this suite is likely to catch: {}.", caught.join(", or ")),
    }
}

fn duration(milliseconds: Option<f64>) -> String {
    match milliseconds {
        Some(milliseconds) if milliseconds < 1000.0 => format!("{milliseconds:.0} ms"),
        Some(milliseconds) => format!("{:.1} s", milliseconds / 1000.0),
        None => String::new(),
    }
}

pub fn report(page: &mut Page, Reported { report, path, .. }: &Reported, is_private: bool) {
    match &report.candidates[..] {
        [] => baseline(page, report, is_private),
        candidates => {
            comparison(page, report);
            candidates.iter().for_each(|candidate| details(page, report, candidate, is_private));
        }
    }
    page.heading("Limits");
    report.sensitivity.into_iter().for_each(|sensitivity| page.item(likely_catch(sensitivity)));
    report.limits.iter().for_each(|limit| page.item(limit));
    page.gap();
    let saved = path.as_ref().map_or_else(|| format!("Report {}.", report.id), |path| format!("Saved {path}"));
    page.line(format!(
        "Spent {} of {} in {}. {saved}",
        report.spent_usd,
        report.budget_usd,
        words::count(report.calls.unwrap_or(report.runs.len()), "call")
    ));
    if let Some(stored) = report.baseline_path.as_ref().filter(|_| report.candidates.is_empty()) {
        page.line(format!("The baseline is in {stored}. Commit it: it outlives the model."));
    }
    let current = super::typed_name(report.baseline_route.unwrap_or(Route::Unknown), &report.baseline_model);
    match &report.recommended_model {
        Some(model) if model.rsplit(':').next() != Some(&report.baseline_model) => {
            page.next(format!("swapcheck bump {current} --to {model}"))
        }
        None if report.candidates.is_empty() && report.exit_code() == 0 => {
            page.next(format!("swapcheck test --from {current} --to <candidate>"))
        }
        _ => {}
    }
}

fn baseline(page: &mut Page, report: &Report, is_private: bool) {
    let measured = report.baseline.clone().unwrap_or_default();
    let row = vec![
        report.baseline_model.clone(),
        format!("{} × {}", report.case_count, report.runs_per_case),
        measured.pass_rate.map(percent).unwrap_or_default(),
        percent(report.noise.false_change_rate),
        measured.cost_usd_per_call.map(|cost| Usd::from(cost).to_string()).unwrap_or_default(),
        duration(measured.latency_ms_p95),
    ];
    page.table(&["model", "cases × runs", "pass", "false changes", "per call", "p95"], vec![row]);
    measured.problem.iter().for_each(|problem| {
        page.labelled(Tone::Error, "error", &format!("{} could not be measured: {problem}", report.baseline_model))
    });
    if !measured.failures.is_empty() {
        page.heading("Failures");
        causes(page, report, &report.baseline_model, &measured, is_private);
    }
}

fn comparison(page: &mut Page, report: &Report) {
    let measured = report.baseline.as_ref();
    let current_rate = measured
        .map_or(report.candidates.first().map(|first| first.suite_pass_rate.baseline), |measured| measured.pass_rate);
    let blank = String::new;
    let p95 = |measured: Option<&Measurement>| duration(measured.and_then(|measured| measured.latency_ms_p95));
    let current = vec![
        report.baseline_model.clone(),
        "current".to_owned(),
        current_rate.map(percent).unwrap_or_default(),
        blank(),
        blank(),
        blank(),
        p95(measured),
    ];
    let row = |candidate: &Candidate| {
        let (rates, measured) = (&candidate.suite_pass_rate, candidate.measurement.as_ref());
        let is_measured = measured.is_none_or(|measured| measured.pass_rate.is_some());
        let [difference, low, high] = [rates.candidate - rates.baseline, rates.ci95[0], rates.ci95[1]]
            .map(|share| (share * 100.0).round() as i64);
        vec![
            candidate.model.clone(),
            candidate.verdict.to_string(),
            if is_measured { percent(rates.candidate) } else { blank() },
            if is_measured && current_rate.is_some() {
                format!("{difference:+} ({low:+} to {high:+})")
            } else {
                blank()
            },
            candidate.negative_flip_rate.map(|rate| format!("{:.1}%", rate * 100.0)).unwrap_or_default(),
            candidate.cost_usd_per_case.delta.map(|delta| change(Some(delta))).unwrap_or_default(),
            p95(measured),
        ]
    };
    page.table(
        &["model", "verdict", "pass", "change (95%)", "flips", "cost", "p95"],
        [current].into_iter().chain(report.candidates.iter().map(row)).collect(),
    );
}

pub fn case_line(case: &CaseResult) -> String {
    let first =
        format!("{}/{} -> {}/{}", case.baseline_passes, case.baseline_runs, case.candidate_passes, case.candidate_runs);
    let fresh = case.fresh.as_ref().map(|fresh| {
        format!(
            ", on fresh runs {}/{} -> {}/{}",
            fresh.baseline_passes, fresh.baseline_runs, fresh.candidate_passes, fresh.candidate_runs
        )
    });
    let what = match case.verdict {
        Verdict::Regressed => "dropped",
        Verdict::NotEnoughEvidence => "unsettled",
        _ => "changed",
    };
    format!("{} {what}: {first}{}", case.case_id, fresh.unwrap_or_default())
}

fn details(page: &mut Page, report: &Report, candidate: &Candidate, is_private: bool) {
    let tone = match candidate.verdict {
        Verdict::NoChangeDetected => Tone::Good,
        Verdict::Regressed => Tone::Error,
        Verdict::Changed | Verdict::NotEnoughEvidence => Tone::Warning,
    };
    page.gap();
    page.labelled(tone, &candidate.model, &candidate.reason);
    let is_notable = |case: &&CaseResult| {
        case.verdict != Verdict::NoChangeDetected && case.baseline_runs > 0 && case.candidate_runs > 0
    };
    page.items(candidate.cases.iter().filter(is_notable).map(case_line), MOST_CASES);
    if let Some(measured) = candidate.measurement.as_ref().filter(|_| candidate.verdict != Verdict::NoChangeDetected) {
        causes(page, report, &candidate.model, measured, is_private);
    }
}

fn causes(page: &mut Page, report: &Report, model: &str, measured: &Measurement, is_private: bool) {
    let lines = measured.failures.iter().map(|group| {
        let more = if group.cases.len() > 3 { ", …" } else { "" };
        let example = report.runs.iter().find(|run| run.model == model && run.cause.as_ref() == Some(&group.cause));
        let text = example
            .and_then(|run| run.excerpt.as_ref().filter(|_| is_private).or(run.output_text.as_ref()))
            .filter(|text| !text.is_empty());
        let excerpt = text.map(|text| format!(", such as: {}", words::excerpt(text, 100))).unwrap_or_default();
        format!(
            "{} ({} in {}{more}){excerpt}",
            group.cause,
            words::count(group.runs, "run"),
            words::list(group.cases.iter().take(3))
        )
    });
    page.items(lines, MOST_CAUSES);
}
