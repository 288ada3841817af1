//! The pages of the commands that write files: `bump` and `registry build`.

use super::{page::Page, registry_line, warnings};
use crate::{
    domain::words,
    ops::{bump::Bumped, registry_build::RegistryBuilt},
};

const MOST_ROWS: usize = 40;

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
