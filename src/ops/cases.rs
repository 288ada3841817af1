//! `cases init` and `cases accept`.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Context;
use crate::{
    cases::{Case, Suite, draft},
    domain::{Error, Result, words},
    project::Rewrite,
    sites::Depth,
};

#[derive(Serialize)]
pub struct CasesChanged {
    schema: &'static str,
    #[serde(flatten)]
    pub action: Action,
    /// The cases that this command added or accepted.
    pub changed: Vec<CaseSummary>,
    /// Accepted cases in the whole suite.
    pub accepted_total: usize,
    pub folder: String,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Action {
    Init {
        written: Vec<String>,
        cases: usize,
        /// Drafts check the shape of a reply, and not whether it is right.
        contract_only: bool,
    },
    Accept {
        accepted: usize,
    },
}

#[derive(Serialize)]
pub struct CaseSummary {
    pub id: String,
    pub site: Option<String>,
    pub model: Option<String>,
    pub checks: Vec<String>,
    /// Run-time values that still need an example.
    pub placeholders: BTreeSet<String>,
}

impl From<&Case> for CaseSummary {
    fn from(case: &Case) -> Self {
        let checks = case.checks.iter().map(|check| check.expectation.name()).collect();
        Self {
            id: case.id.clone(),
            site: case.site.clone(),
            model: case.model.clone(),
            checks,
            placeholders: case.placeholders(),
        }
    }
}

const SCHEMA: &str = "swapcheck.cases/v1";

/// Adds a draft for each call that has none. A case that is already there is never touched.
pub fn init(context: &Context) -> Result<CasesChanged> {
    let workspace = context.open()?;
    let project = &workspace.project;
    let mut suite = Suite::load(project)?;
    let mut drafts: Vec<_> = workspace.scan(Depth::Prompts)?.calls.iter().filter_map(draft::from_site).collect();
    if drafts.is_empty() && suite.cases().next().is_none() {
        drafts = draft::starters();
    }
    let mut ids: BTreeSet<_> = suite.cases().map(|case| case.id.clone()).collect();
    drafts.retain(|draft| ids.insert(draft.id.clone()));

    let changed: Vec<_> = drafts.iter().map(CaseSummary::from).collect();
    let mut written = Vec::new();
    if !drafts.is_empty() {
        let file = suite.file(project, draft::FILE_NAME);
        drafts.into_iter().for_each(|draft| file.add(draft));
        file.save(project)?;
        written.push(file.document.name.clone());
    }
    let action = Action::Init { written, cases: changed.len(), contract_only: true };
    Ok(CasesChanged {
        schema: SCHEMA,
        action,
        changed,
        accepted_total: suite.accepted().count(),
        folder: project.config.cases.clone(),
    })
}

/// With no IDs, accepts every draft.
pub fn accept(context: &Context, ids: &[String]) -> Result<CasesChanged> {
    let project = context.project()?;
    let suite = Suite::load(&project)?;
    if let Some(unknown) = ids.iter().find(|id| !suite.cases().any(|case| case.id == **id)) {
        let drafts: Vec<_> =
            suite.cases().filter(|case| !case.accepted).map(|case| case.id.as_str()).take(20).collect();
        let cure = if drafts.is_empty() {
            "there are no drafts; `swapcheck cases init` writes some".to_owned()
        } else {
            words::pick_from(unknown, &drafts)
        };
        return Err(Error::usage(format!("no case has the ID `{unknown}`")).help(cure));
    }
    let is_chosen = |case: &Case| !case.accepted && (ids.is_empty() || ids.contains(&case.id));
    let patches = suite
        .files
        .iter()
        .map(|file| file.setting("accepted", &true.into(), is_chosen))
        .filter(|patch| !patch.edits.is_empty());
    Rewrite::write_all(&project, &patches.map(|patch| patch.apply(&project)).collect::<Result<Vec<_>>>()?)?;

    let changed: Vec<_> = suite.cases().filter(|case| is_chosen(case)).map(CaseSummary::from).collect();
    let accepted_total = suite.accepted().count() + changed.len();
    Ok(CasesChanged {
        schema: SCHEMA,
        action: Action::Accept { accepted: changed.len() },
        changed,
        accepted_total,
        folder: project.config.cases,
    })
}
