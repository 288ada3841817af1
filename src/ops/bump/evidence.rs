//! The report that backs a move.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::BumpRequest;
use crate::{
    domain::{Error, ModelName, Result},
    ops::{Context, report},
    project::{Project, variant::Variant},
    registry::ids,
    scorecard::Decision,
    trial::report::{Candidate, Report, Verdict},
};

#[derive(Clone, Serialize, JsonSchema)]
pub struct Evidence {
    pub report_path: String,
    pub verdict: Verdict,
    pub decision: Option<Decision>,
    #[serde(skip)]
    pub report: Arc<Report>,
    #[serde(skip)]
    position: usize,
}

/// However its route spells it.
fn is_same(label: &str, id: &str) -> bool {
    let own = ModelName::id_in(label);
    own == id || ids::unversioned(&own) == ids::unversioned(id)
}

impl Evidence {
    pub(super) fn find(
        context: &Context,
        project: &Project,
        request: &BumpRequest,
        variant: Option<&Variant>,
    ) -> Result<Option<Self>> {
        let (from, to) = (&request.from.id, &request.to.id);
        let position = |report: &Report, takes_any_variant: bool| {
            let is_exact = |own: &Candidate| match (variant, &own.variant) {
                (None, None) => is_same(&own.model, to),
                (Some(named), Some(tested)) => {
                    (&named.model.id, &named.params, &named.system_append)
                        == (&tested.model.id, &tested.params, &tested.system_append)
                }
                _ => false,
            };
            let is_revised = |own: &Candidate| {
                takes_any_variant && own.variant.as_ref().is_some_and(|tested| is_same(&tested.model.id, to))
            };
            let candidates = report.candidates.iter().filter(|_| is_same(&report.baseline_model, from));
            candidates.clone().position(is_exact).or(candidates.clone().position(is_revised))
        };
        let new = |report_path, report: Report, position: usize| {
            let Candidate { verdict, ref scorecard, .. } = report.candidates[position];
            Self {
                report_path,
                verdict,
                decision: scorecard.as_ref().and_then(|card| card.decision),
                report: Arc::new(report),
                position,
            }
        };
        let Some(file) = &request.evidence else {
            return Ok(report::newest(project)
                .find_map(|(path, report)| position(&report, false).map(|at| new(path, report, at))));
        };
        let report = report::read(context, file)?.report;
        match position(&report, variant.is_none()) {
            Some(at) => Ok(Some(new(file.display().to_string(), report, at))),
            None if request.options.force => Ok(None),
            None => Err(Error::usage(format!("this report does not test {from} against {to}"))
                .in_file(file.display())
                .help(format!(
                    "run `swapcheck test --from {from} --to {to}`; --force makes the edit without evidence"
                ))),
        }
    }

    pub fn candidate(&self) -> &Candidate {
        &self.report.candidates[self.position]
    }

    pub(super) fn require_support(&self) -> Result<()> {
        let Candidate { model, reason, .. } = self.candidate();
        match self.verdict {
            Verdict::Regressed => Err(Error::usage(format!("{model} is REGRESSED: {reason}"))
                .in_file(&self.report_path)
                .help("pick another model, or test again; --force makes the edit anyway")),
            _ => Ok(()),
        }
    }

    pub(super) fn doubts(&self) -> Vec<String> {
        let Candidate { model, scorecard, reason, .. } = self.candidate();
        let verdict =
            (self.verdict != Verdict::NoChangeDetected).then(|| format!("{model} is {}: {reason}", self.verdict));
        verdict
            .into_iter()
            .chain(
                scorecard
                    .iter()
                    .flat_map(|card| &card.misses)
                    .take(5)
                    .map(|miss| format!("{model} misses a threshold: {miss}")),
            )
            .collect()
    }
}
