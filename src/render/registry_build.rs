//! The page of `registry build`.

use super::page::Page;
use crate::{domain::words, ops::registry_build::RegistryBuilt};

const MOST_ROWS: usize = 40;

pub fn page(page: &mut Page, built: &RegistryBuilt) {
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
