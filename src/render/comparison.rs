//! The page of `report --against`.

use super::{duration, page::Page, percent, warnings};
use crate::{
    domain::{Usd, words},
    ops::report::Compared,
    trial::compare::{Figure, Moved},
};

const MOST_CASES: usize = 10;

pub fn page(page: &mut Page, Compared { report, comparison, .. }: &Compared) {
    page.line(format!("{report} against {}", comparison.against));
    warnings(page, &comparison.warnings);
    for movement in &comparison.models {
        let Moved { before, after } = &movement.model;
        page.heading(if before == after { after.clone() } else { format!("{after}, against {before}") });
        let mut rows = vec![
            row("served as", &movement.served_models, |models| words::list(models)),
            row("verdict", &movement.verdict, |verdict| words::list(verdict)),
            row("scorecard", &movement.decision, |decision| words::list(decision)),
        ];
        rows.extend(movement.figures.iter().map(figure));
        rows.retain(|row| row[1] != row[2]);
        if rows.is_empty() && movement.cases.is_empty() {
            page.line("Nothing moved.");
        }
        page.table(&["", "before", "after"], rows);
        let case = |case: &Figure| {
            let [before, after] = [case.value.before, case.value.after].map(|rate| words::list(rate.map(percent)));
            format!("{}: {before} -> {after}", case.name)
        };
        page.items(movement.cases.iter().map(case), MOST_CASES);
    }
}

fn row<T>(name: &str, moved: &Moved<T>, show: impl Fn(&T) -> String) -> Vec<String> {
    vec![name.to_owned(), show(&moved.before), show(&moved.after)]
}

fn figure(Figure { name, slice, value }: &Figure) -> Vec<String> {
    match (name.as_str(), slice) {
        (_, Some(slice)) => row(&format!("{name} on {slice}"), value, |score| words::list(score.map(words::score))),
        ("latency_ms_p95", _) => row("p95 latency", value, |latency| duration(*latency)),
        ("cost_usd_per_call", _) => row("cost per call", value, |cost| words::list(cost.map(Usd::from))),
        _ => row("pass rate", value, |rate| words::list(rate.map(percent))),
    }
}
