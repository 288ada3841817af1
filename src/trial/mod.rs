//! Measures the current model, and compares candidates with it.

mod measure;
pub mod method;
pub mod report;
mod runner;
mod verdict;

use std::collections::BTreeSet;

use futures_util::future::join_all;
use method::{Design, Side, simulation::Sensitivity};
use report::{CaseOrigins, Report};
use runner::Runner;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{
    cases::{Case, FEWEST_USABLE, Grader, Origin},
    domain::{Date, Env, Error, Result, Route, Usd, VERSION, hash::hash16, words},
    providers::{Request, Target},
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
    pub limit: Usd,
    pub concurrency: usize,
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
    sensitivity: Option<Sensitivity>,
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
            _ if targets.len() == 1 => (0, 10.max(2 * settings.runs)),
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
            sensitivity: (runs > 0 && cases.len() >= FEWEST_USABLE).then(|| Sensitivity::of(design)),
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

    pub fn quote(&self) -> Quote {
        let quoted = |(model, target): (usize, &Target)| {
            let runs = self.first_round_runs(model);
            let worst_case: Usd = self.requests[model].iter().map(|request| request.worst_case).sum();
            let max_usd = target.price.as_ref().map(|_| worst_case.times(runs));
            QuotedModel {
                model: target.id.clone(),
                route: target.route,
                host: target.host(),
                calls: runs * self.cases.len(),
                max_usd,
            }
        };
        let models: Vec<_> = self.targets.iter().enumerate().map(quoted).collect();
        let first_round_max_usd = models.iter().filter_map(|model| model.max_usd).sum();
        let mut notes = self.caveats();
        if first_round_max_usd > self.settings.limit {
            notes.push("The worst case is over the limit. Replies are usually far shorter; the run stops at the limit if they are not.".to_owned());
        }
        Quote {
            cases: self.cases.len(),
            runs: self.settings.runs,
            first_round_calls: models.iter().map(|model| model.calls).sum(),
            first_round_max_usd,
            budget_usd: self.settings.limit,
            sensitivity: self.sensitivity,
            models,
            notes,
        }
    }

    /// What weakens this trial, said before it spends and again in its report.
    fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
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
        let unpriced: Vec<_> =
            self.targets.iter().filter(|target| target.price.is_none()).map(|target| &target.id).collect();
        if !unpriced.is_empty() {
            caveats.push(format!(
                "No price is known for {}, so the limit and the spend leave out those calls.",
                words::list(unpriced)
            ));
        }
        caveats
    }

    /// The caller adds the report's ID, date and registry.
    pub async fn run(&self, env: &Env, on_progress: &dyn Fn(Progress)) -> Result<Report> {
        let runner = Runner::new(self, env, on_progress)?;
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
            sensitivity: self.sensitivity,
            seed: Some(self.design.seed),
            spent_usd: runner.client.spent(),
            budget_usd: self.settings.limit,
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
