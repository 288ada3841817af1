//! Measures the current model, and compares candidates with it.

pub mod baseline;
pub mod journal;
mod measure;
pub mod method;
pub mod report;
mod reuse;
mod runner;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use method::{Design, Side, simulation::Sensitivity};
use report::{CaseOrigins, Report, Run};
use runner::{RunKey, Runner};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{
    cases::{Case, FEWEST_USABLE, Grader, Origin},
    domain::{Date, Env, Error, Result, Route, Usd, VERSION, hash::hash16, words},
    providers::{Limits, Request, Target},
};

/// Position of the current model among a trial's models. The candidates follow it.
const CURRENT: usize = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Sampling {
    /// Two runs of the current model, and more only where there is doubt
    #[default]
    Adaptive,
    /// As many first-round runs of the current model as of a candidate
    Fixed,
}

pub struct Settings {
    pub runs: usize,
    pub sampling: Sampling,
    pub limits: Limits,
    pub seed: u64,
    pub today: Date,
    pub includes_text: bool,
}

/// Everything about a paid run that is known before it starts.
pub struct Trial {
    targets: Vec<Target>,
    /// What each model is called in the report.
    labels: Vec<String>,
    cases: Vec<Case>,
    graders: Vec<Grader>,
    /// By model, then by case.
    requests: Vec<Vec<Request>>,
    settings: Settings,
    design: Design,
    /// By case: see [`Case::key`].
    keys: Vec<String>,
    /// Runs that need not be made again.
    known: BTreeMap<RunKey, Run>,
    /// By case, how many of those are the stored baseline's.
    stored: Vec<usize>,
    /// The day of the oldest.
    stored_on: Option<Date>,
    spent_before: Usd,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct Quote {
    pub models: Vec<QuotedModel>,
    pub cases: usize,
    pub runs: usize,
    pub first_round_calls: usize,
    pub first_round_max_usd: Usd,
    pub budget_usd: Usd,
    pub sensitivity: Option<Sensitivity>,
    pub notes: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct QuotedModel {
    pub model: String,
    pub route: Route,
    /// The host that will see the cases.
    pub host: String,
    pub calls: usize,
    /// `None` if its price is not known.
    pub max_usd: Option<Usd>,
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub finished: usize,
    /// Grows as the method asks for more.
    pub planned: usize,
    pub spent: Usd,
}

impl Trial {
    /// The first target is the current model. With no others, the trial measures it alone.
    pub fn new(targets: Vec<Target>, cases: Vec<Case>, settings: Settings) -> Result<Self> {
        let graders =
            cases.iter().map(|case| Grader::new(case).map_err(|mistake| Error::usage(mistake.2).in_file(&case.id)));
        let prompts: Vec<_> = cases.iter().map(Case::prompt).collect();
        let requests =
            targets.iter().map(|target| prompts.iter().map(|prompt| target.request(prompt)).collect()).collect();
        let (runs, current_runs) = match settings.sampling {
            _ if targets.len() == 1 => (0, Design::baseline_runs(settings.runs)),
            Sampling::Adaptive => (settings.runs, 2),
            Sampling::Fixed => (settings.runs, settings.runs.max(2)),
        };
        let design = Design { cases: cases.len(), runs, current_runs, seed: settings.seed };
        let label = |(position, target): (usize, &Target)| match targets[..position]
            .iter()
            .any(|earlier| earlier.id == target.id)
        {
            true => format!("{}:{}", target.route, target.id),
            false => target.id.clone(),
        };
        Ok(Self {
            labels: targets.iter().enumerate().map(label).collect(),
            graders: graders.collect::<Result<_>>()?,
            keys: cases.iter().map(Case::key).collect(),
            known: BTreeMap::new(),
            stored: vec![0; cases.len()],
            stored_on: None,
            spent_before: Usd::ZERO,
            targets,
            cases,
            requests,
            settings,
            design,
        })
    }

    fn first_round_runs(&self, model: usize) -> usize {
        if model == CURRENT { self.design.current_runs } else { self.design.runs }
    }

    fn sensitivity(&self, is_current_gone: bool) -> Option<Sensitivity> {
        let hidden = self.stored.iter().max()?.checked_sub(self.design.current_runs).filter(|_| is_current_gone);
        let has_verdict =
            self.design.runs > 0 && self.cases.len() >= FEWEST_USABLE && is_current_gone == hidden.is_some();
        has_verdict.then(|| Sensitivity::of(self.design, hidden))
    }

    pub fn quote(&self) -> Quote {
        let quoted = |(model, target): (usize, &Target)| {
            let to_make = |case| {
                (0..self.first_round_runs(model))
                    .filter(|&index| !self.known.contains_key(&(model, case, index)))
                    .count()
            };
            let calls: Vec<_> =
                (0..self.cases.len()).map(|case| if target.is_called { to_make(case) } else { 0 }).collect();
            let worst_case =
                self.requests[model].iter().zip(&calls).map(|(request, calls)| request.worst_case.times(*calls));
            let max_usd = target.price.as_ref().map(|_| worst_case.sum());
            QuotedModel {
                model: target.id.clone(),
                route: target.route,
                host: target.host(),
                calls: calls.iter().sum(),
                max_usd,
            }
        };
        let models: Vec<_> = self.targets.iter().enumerate().map(quoted).collect();
        let first_round_max_usd = models.iter().filter_map(|model| model.max_usd).sum();
        let mut notes = self.caveats();
        let dearest = self.requests.iter().flatten().map(|request| request.worst_case).max().unwrap_or_default();
        if self.spent_before + dearest > self.settings.limits.usd {
            notes
                .push(format!("One call alone can cost {dearest}, which does not fit the limit; --max-usd raises it."));
        } else if self.spent_before + first_round_max_usd > self.settings.limits.usd {
            notes.push("The worst case is over the limit. Replies are usually far shorter; the run stops at the limit if they are not.".to_owned());
        }
        Quote {
            cases: self.cases.len(),
            runs: self.settings.runs,
            first_round_calls: models.iter().map(|model| model.calls).sum(),
            first_round_max_usd,
            budget_usd: self.settings.limits.usd,
            sensitivity: self
                .sensitivity(self.stored_on.is_some() && self.targets[CURRENT].has_ended(self.settings.today)),
            models,
            notes,
        }
    }

    /// What weakens this trial, said before it spends and again in its report.
    fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        let current = &self.targets[CURRENT];
        caveats.extend(self.stored_on.map(|day| {
            let cases = words::count(self.stored.iter().filter(|runs| **runs > 0).count(), "case");
            format!("The stored baseline of {day} gives {}'s runs on {cases}.", current.id)
        }));
        if current.has_ended(self.settings.today) && self.stored_on.is_none() {
            caveats.push(format!(
                "By the registry, {} is retired or rerouted, so its replies may be another model's.",
                current.id
            ));
        }
        let unjudged = self.cases.iter().filter(|case| case.needs_judge()).count();
        if unjudged > 0 {
            caveats.push(format!(
                "The meaning checks of {} are not measured, so those do not count as usable.",
                words::count(unjudged, "case")
            ));
        }
        if self.cases.len() - unjudged < FEWEST_USABLE {
            let (usable, folder) = (self.cases.len() - unjudged, "add some to the cases folder");
            caveats
                .push(format!("A verdict needs {FEWEST_USABLE} usable cases and this suite has {usable}: {folder}."));
        }
        let unfilled = self.cases.iter().filter(|case| !case.placeholders().is_empty()).count();
        if unfilled > 0 {
            caveats.push(format!(
                "Placeholders such as {{{{input}}}} are sent as written in {}.",
                words::count(unfilled, "case")
            ));
        }
        let unpriced: Vec<_> = self
            .targets
            .iter()
            .filter(|target| target.price.is_none() && target.is_called)
            .map(|target| &target.id)
            .collect();
        if !unpriced.is_empty() {
            caveats.push(format!(
                "No price is known for {}, so the limit and the spend leave out those calls.",
                words::list(unpriced)
            ));
        }
        caveats
    }

    /// The caller adds the report's ID, date and registry.
    pub async fn run(&self, env: &Env, journal: &journal::Writer, on_progress: &dyn Fn(Progress)) -> Result<Report> {
        let runner = Runner::new(self, env, journal, on_progress)?;
        let in_turn = self.design.first_round().into_iter().flat_map(|draw| {
            let models =
                if draw.side == Side::Current { CURRENT..CURRENT + 1 } else { CURRENT + 1..self.targets.len() };
            models.map(move |model| (model, draw.case, draw.index))
        });
        runner.fetch(in_turn.collect()).await;
        runner.require_working_accounts()?;
        let baseline = measure::model(&runner, CURRENT);
        let candidates =
            join_all((CURRENT + 1..self.targets.len()).map(|model| verdict::judge(&runner, model, &baseline))).await;

        let origins = |origin| self.cases.iter().filter(|case| case.origin == origin).count();
        let mut limits = vec![format!(
            "This result covers {} on one day, and no behaviour that they do not check.",
            words::count(self.cases.len(), "case")
        )];
        limits.extend(self.caveats());
        limits.extend(runner.stop_reason());
        let is_current_gone = runner.client.closed(CURRENT).is_some();
        if is_current_gone && self.stored_on.is_some() && !candidates.is_empty() {
            limits.push(format!(
                "{} could not be called, so drops were tested against its stored runs, which is weaker.",
                self.labels[CURRENT]
            ));
        }
        let runs = runner.all_runs();
        if runs.iter().any(|run| run.error.is_none() && run.input_tokens == 0 && run.cost_usd > Usd::ZERO) {
            limits.push("Some replies gave no usage, so the spend counts their worst case.".to_owned());
        }
        for (label, requests) in self.labels.iter().zip(&self.requests) {
            limits
                .extend(measure::adaptations(requests).iter().map(|adaptation| format!("For {label}, {adaptation}.")));
        }
        Ok(Report {
            schema: report::SCHEMA.to_owned(),
            swapcheck_version: VERSION.to_owned(),
            baseline_model: self.labels[CURRENT].clone(),
            baseline_route: Some(self.targets[CURRENT].route),
            runs_per_case: if candidates.is_empty() { self.design.current_runs } else { self.design.runs },
            case_count: self.cases.len(),
            case_origins: CaseOrigins {
                team: origins(Origin::Team),
                trace: origins(Origin::Trace),
                imported: origins(Origin::Imported),
                generated: origins(Origin::Generated),
            },
            noise: measure::noise(&runner),
            baseline: Some(baseline),
            recommended_model: verdict::recommend(&candidates, &self.targets[CURRENT + 1..], self.settings.today),
            candidates,
            sensitivity: self.sensitivity(is_current_gone),
            seed: Some(self.design.seed),
            spent_usd: runner.client.spent(),
            budget_usd: self.settings.limits.usd,
            calls: Some(runner.client.attempts()),
            stopped_early: runner.stop_reason().is_some(),
            vendors_seen: self
                .targets
                .iter()
                .map(|target| target.route.maker().unwrap_or(target.route.name()).to_owned())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            limits,
            runs,
            ..Report::default()
        })
    }

    fn case_hash(&self, case: usize) -> String {
        hash16(&self.cases[case])
    }
}
