//! The pages of the commands that write files: `cases`, `bump` and `registry build`.

use super::{
    page::{Page, Tone},
    registry_line, warnings,
};
use crate::{
    cases::FEWEST_USABLE,
    domain::words,
    ops::{
        bump::Bumped,
        cases::{Action, CaseSummary, CasesChanged},
        registry_build::RegistryBuilt,
    },
};

const MOST_ROWS: usize = 40;

pub fn cases(page: &mut Page, outcome: &CasesChanged) {
    let CasesChanged { changed, accepted_total, folder, .. } = outcome;
    let unfilled = changed.iter().filter(|case| !case.placeholders.is_empty()).count();
    let (usable, next) = match &outcome.action {
        Action::Init { written, .. } => {
            let row = |case: &CaseSummary| {
                let placeholders = words::list(case.placeholders.iter().map(|name| format!("{{{{{name}}}}}")));
                vec![
                    case.id.clone(),
                    case.site.clone().unwrap_or_default(),
                    case.model.clone().unwrap_or_default(),
                    words::list(&case.checks),
                    placeholders,
                ]
            };
            page.table(
                &["draft", "call", "model", "checks", "to fill in"],
                changed.iter().take(MOST_ROWS).map(row).collect(),
            );
            page.gap();
            page.line(match written.first() {
                Some(file) => format!(
                    "Wrote {} to {file}. Drafts do not run until you accept them.",
                    words::count(changed.len(), "draft")
                ),
                None => "No new drafts: each call whose prompt can be read already has one.".to_owned(),
            });
            (accepted_total + changed.len(), (!changed.is_empty()).then_some("swapcheck cases accept --all"))
        }
        Action::Accept { accepted } => {
            page.line(format!("Accepted {}. The suite now has {accepted_total}.", words::count(*accepted, "case")));
            (*accepted_total, (*accepted_total > 0).then_some("swapcheck baseline"))
        }
    };
    if unfilled > 0 {
        page.labelled(
            Tone::Warning,
            "warning",
            &format!("replace the {{{{placeholders}}}} in {} with real examples", words::count(unfilled, "case")),
        );
    }
    if usable < FEWEST_USABLE {
        page.labelled(
            Tone::Warning,
            "warning",
            &format!("a verdict needs {FEWEST_USABLE} cases for one model; copy a case in {folder} and vary its input"),
        );
    }
    next.into_iter().for_each(|command| page.next(command));
}

pub fn bump(page: &mut Page, bumped: &Bumped) {
    let Bumped { from, to, route, changes, skipped, .. } = bumped;
    if !changes.is_empty() {
        page.diff(&bumped.diff);
    }
    if !skipped.is_empty() {
        page.heading("Still to do by hand");
        skipped.iter().for_each(|task| page.item(format!("{}:{}: {}", task.file, task.line, task.reason)));
    }
    page.gap();
    warnings(page, bumped.warnings.iter().chain(&bumped.registry.warnings));
    let places = words::count(changes.iter().map(|change| change.replacements).sum(), "place");
    let scope = format!(
        "{from} to {to} on {route}: {places} in {}{}",
        words::count(changes.len(), "file"),
        if bumped.lock_updated { ", and models.lock" } else { "" }
    );
    let summary = match (changes.is_empty(), bumped.dry_run) {
        (true, _) => format!("Nothing to edit for {from} on {route}."),
        (false, true) => format!("Would move {scope}. Nothing was written."),
        (false, false) => format!("Moved {scope}."),
    };
    page.line(format!("{summary} {}", registry_line(&bumped.registry)));
}

pub fn registry_build(page: &mut Page, built: &RegistryBuilt) {
    if !built.conflicts.is_empty() {
        page.heading("Sources that disagree");
        page.items(built.conflicts.iter().cloned(), MOST_ROWS);
        page.gap();
    }
    let rows = built.feeds.iter().map(|feed| {
        let state = feed.problem.as_ref().map_or("read".to_owned(), |problem| format!("earlier facts kept: {problem}"));
        vec![feed.name.to_owned(), feed.models.to_string(), feed.dates.to_string(), state]
    });
    page.table(&["feed", "models", "dates", "state"], rows.collect());
    page.gap();
    let (models, events, signed) = (
        words::count(built.models, "model"),
        words::count(built.events, "event"),
        if built.signed { "signed" } else { "unsigned" },
    );
    page.line(format!(
        "Wrote {} ({signed}): {models}, {events}, {}.",
        built.path.display(),
        words::count(built.conflicts.len(), "conflict")
    ));
}
