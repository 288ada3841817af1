//! What the Action tells the workflow: the log, annotations, the step summary, a comment and outputs.

use std::{fs::File, io::Write};

use super::inputs::Mode;
use crate::{
    domain::{Env, Error, Location, Usd},
    exposure::{Item, Level},
    github::{self, Repository},
    net,
    ops::Outcome,
    render,
};

/// GitHub shows no more for a step.
const MOST_ANNOTATIONS: usize = 10;

#[derive(Default)]
pub struct Conclusion {
    pub verdict: String,
    pub exit_code: u8,
    pub due: Vec<Item>,
    pub report_path: Option<String>,
    pub spent: Usd,
    pub recommended: Option<String>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    pub error: Option<Error>,
    pub outcomes: Vec<Outcome>,
    /// Paths are given from the workspace, and this leads from there to the project.
    pub folder: String,
}

impl Conclusion {
    pub fn new(verdict: &str, items: &[Item]) -> Self {
        Self {
            verdict: verdict.to_owned(),
            due: items.iter().filter(|item| item.due).cloned().collect(),
            ..Self::default()
        }
    }

    pub fn failed(error: Error) -> Self {
        Self { exit_code: error.exit_code().min(3), error: Some(error), ..Self::new("ERROR", &[]) }
    }

    pub fn noting(mut self, note: &str) -> Self {
        self.notes.push(note.to_owned());
        self
    }

    pub fn showing(mut self, outcome: Outcome) -> Self {
        self.outcomes.push(outcome);
        self
    }

    fn summary(&self) -> render::Summary {
        let lines = self.error.iter().map(Error::to_string).chain(self.notes.iter().chain(&self.warnings).cloned());
        render::summary(&format!("Swapcheck: {}", self.verdict), lines, &self.outcomes)
    }

    /// Gives the exit code.
    pub fn tell(&self, env: &Env) -> u8 {
        let summary = self.summary();
        let alerts = self.due.iter().flat_map(|item| {
            item.alerts.iter().filter(|alert| alert.level == Level::Error).map(move |alert| (item, alert))
        });
        let due = alerts.take(MOST_ANNOTATIONS).map(|(item, alert)| {
            let place = item
                .places(alert)
                .first()
                .map(|place| Location { file: format!("{}{}", self.folder, place.file), ..*place });
            render::annotation("warning", &alert.message, place.as_ref())
        });
        let warnings = self.warnings.iter().map(|warning| render::annotation("warning", warning, None));
        let error = self.error.iter().map(|error| render::annotation("error", &error.to_string(), None));
        let log: String = [summary.text].into_iter().chain(due).chain(warnings).chain(error).collect();
        let _ = std::io::stdout().write_all(env.mask(&log).as_bytes());

        let outputs = [
            ("verdict", self.verdict.clone()),
            ("changes-due", self.due.len().to_string()),
            ("report-path", self.report_path.as_ref().map(|path| format!("{}{path}", self.folder)).unwrap_or_default()),
            ("spent-usd", format!("{:.6}", self.spent.dollars())),
            ("recommended-model", self.recommended.clone().unwrap_or_default()),
        ];
        let outputs: String =
            outputs.iter().map(|(name, value)| format!("{name}={}\n", render::clean(value))).collect();
        let append = |variable, text: &str| {
            let Some(path) = env.get(variable) else { return Ok(()) };
            File::options().create(true).append(true).open(path)?.write_all(env.mask(text).as_bytes())
        };
        let _ = append("GITHUB_STEP_SUMMARY", &summary.markdown);
        // A later step that reads no verdict must not take that for a good one.
        if append("GITHUB_OUTPUT", &outputs).is_ok() { self.exit_code } else { 3 }
    }
}

/// A comment that cannot be written is only a warning: the token may be read-only on purpose.
pub fn comment(env: &Env, pull_request: u64, mode: Mode, conclusion: &mut Conclusion) {
    if github::token(env).is_none() {
        return;
    }
    // Each project of a monorepo keeps its own.
    let project = conclusion.folder.replace(|c: char| !c.is_alphanumeric(), "_");
    let marker = format!("<!-- swapcheck:{mode}{}{project} -->", if project.is_empty() { "" } else { ":" });
    let body = env.mask(&conclusion.summary().markdown).into_owned();
    let kept = Repository::new(env, None)
        .and_then(|repository| net::block_on(repository.keep_comment(pull_request, &marker, &body)));
    conclusion.warnings.extend(kept.err().map(|error| format!("The comment was not written: {error}")));
}
