//! Plans the move from one model to another. The one plan feeds the preview and the disk.

mod diff;
mod refusal;

use std::collections::{BTreeMap, BTreeSet};

pub use diff::unified as diff;
pub use refusal::check as check_target;
use serde::Serialize;

use crate::{
    cases::Suite,
    domain::{LineIndex, Location, Result, Route},
    exposure::Inventory,
    project::{Edit, Patch, Project, Rewrite, config},
    registry::{Effect, ParameterRules},
    sites::{Occurrence, Role, Scan},
};

pub struct Move<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub route: Route,
    /// The new model's.
    pub rules: ParameterRules,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub file: String,
    pub replacements: usize,
    pub removed_params: Vec<String>,
}

/// Something that a person must still look at.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub file: String,
    pub line: usize,
    pub reason: String,
}

#[derive(Default)]
pub struct Plan {
    pub rewrites: Vec<Rewrite>,
    pub changes: Vec<Change>,
    pub skipped: BTreeSet<Skipped>,
    pub rejected_params: BTreeSet<String>,
    /// The old model is still used on this route afterwards.
    pub leaves_uses: bool,
}

impl Plan {
    fn skip(&mut self, location: &Location, reason: String) {
        self.skipped.insert(Skipped { file: location.file.clone(), line: location.line, reason });
    }

    fn add(&mut self, project: &Project, patch: Patch) -> Result<()> {
        if !patch.edits.is_empty() {
            let replacements = patch.edits.iter().collect::<BTreeSet<_>>().len();
            self.changes.push(Change { file: patch.file.clone(), replacements, removed_params: Vec::new() });
            self.rewrites.push(patch.apply(project)?);
        }
        Ok(())
    }
}

impl Move<'_> {
    pub fn plan(&self, project: &Project, scan: &Scan, inventory: &Inventory, suite: &Suite) -> Result<Plan> {
        let mut plan = Plan::default();
        for (file, edits) in self.code_edits(scan, inventory, &mut plan) {
            plan.add(project, Patch { file: file.to_owned(), edits })?;
        }
        plan.add(project, self.config_patch(project)?)?;
        if plan.changes.is_empty() {
            return Ok(plan);
        }
        // Cases follow the app, so that they test the new model from now on.
        for file in &suite.files {
            let name = if self.route == Route::Local { format!("local:{}", self.to) } else { self.to.to_owned() };
            plan.add(
                project,
                file.setting("model", &name.into(), |case| case.model.is_some() && case.is_for(self.from, self.route)),
            )?;
        }
        self.note_parameters(scan, &mut plan);
        Ok(plan)
    }

    fn code_edits<'s>(&self, scan: &'s Scan, inventory: &Inventory, plan: &mut Plan) -> BTreeMap<&'s str, Vec<Edit>> {
        let route_of = |found: &Occurrence| found.route.unwrap_or_else(|| inventory.route_for(&found.model));
        let is_use = |found: &Occurrence| found.role == Role::Use || found.is_sent && found.route == Some(Route::Local);
        let named: Vec<_> = scan.occurrences.iter().filter(|found| found.model == self.from).collect();
        let mut edits: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for readings in named.chunk_by(|a, b| a.location == b.location) {
            let found = readings[0];
            let is_on_route = readings.iter().any(|found| is_use(found) && route_of(found) == self.route);
            let reason = match readings.iter().map(|found| route_of(found)).find(|route| *route != self.route) {
                _ if found.role == Role::Offered => "a picker or a catalogue still offers it".to_owned(),
                _ if !is_use(found) => continue,
                Some(other) => format!("this use is on {other}{}", if is_on_route { " too" } else { "" }),
                None if !found.is_literal => "the ID is put together from parts here".to_owned(),
                None => {
                    let edit = Edit { span: found.span, old: self.from.to_owned(), new: self.to.to_owned() };
                    edits.entry(found.location.file.as_str()).or_default().push(edit);
                    continue;
                }
            };
            plan.leaves_uses |= is_on_route;
            plan.skip(&found.location, reason);
        }
        edits
    }

    fn config_patch(&self, project: &Project) -> Result<Patch> {
        let declared = project
            .config
            .models
            .iter()
            .filter(|model| model.id() == self.from && model.route().is_none_or(|route| route == self.route));
        let lines: BTreeSet<_> = declared.map(config::DeclaredModel::line).collect();
        let mut patch = Patch { file: project.config_file.clone(), edits: Vec::new() };
        // A config that was given from outside the project is not ours to edit.
        let Some(document) = project.read(&patch.file, config::MAX_BYTES).ok().flatten() else { return Ok(patch) };
        let index = LineIndex::new(&document.text);
        for (at, old) in document.text.match_indices(self.from).filter(|(at, _)| lines.contains(&index.line(*at))) {
            let is_whole =
                !document.text[at + old.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '-' || c == '.');
            patch.edits.extend(is_whole.then(|| Edit {
                span: (at..at + old.len()).into(),
                old: old.to_owned(),
                new: self.to.to_owned(),
            }));
        }
        Ok(patch)
    }

    fn note_parameters(&self, scan: &Scan, plan: &mut Plan) {
        for call in scan.calls.iter().filter(|call| call.is_sdk && call.calls(self.from, self.route)) {
            for (name, effect) in self.rules.effects(&call.passed()) {
                let task = match effect {
                    Effect::Rejected => format!("remove {name}, which {} rejects", self.to),
                    Effect::Renamed(new) if call.sends_arguments_as_written() => format!("rename {name} to {new}"),
                    Effect::Replaced(value) => format!("set {name} to {value}"),
                    Effect::Renamed(_) | Effect::Ignored => continue,
                };
                plan.skip(call.parameter(&name).map_or(&call.location, |argument| &argument.location), task);
                plan.rejected_params.insert(name);
            }
        }
    }
}
