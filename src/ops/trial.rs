//! `baseline`, `test` and `report`. A paid operation is planned and quoted first, and runs only once approved.

use std::{cell::Cell, collections::BTreeSet, path::Path, time::Duration};

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value;

use super::{Context, Workspace, find::unknown_model};
use crate::{
    cases::{Case, Suite},
    domain::{Error, ModelName, Result, Route, Usd, hash::hash16, words},
    exposure::{Inventory, wording},
    net,
    project::{
        REPORTS_FOLDER, disk,
        lock::{self, Lock},
        to_json,
    },
    providers::{Limits, Target},
    registry::{Deployment, ModelKind, ids},
    shortlist::check_policy,
    sites::Depth,
    trial::{
        Progress, Quote, Sampling, Settings, Trial,
        baseline::Baseline,
        journal::Journal,
        report::{self, Report},
    },
};

const DEFAULT_CONCURRENCY: usize = 32;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Default)]
pub struct TrialRequest {
    /// `None` to work it out from the config, the cases and the code.
    pub current: Option<ModelName>,
    /// Empty for a baseline.
    pub candidates: Vec<ModelName>,
    /// For every model that is named without one.
    pub route: Option<Route>,
    pub runs: Option<usize>,
    pub max_usd: Option<Usd>,
    pub sampling: Sampling,
    pub concurrency: Option<usize>,
    pub seed: Option<u64>,
    pub judge: Option<ModelName>,
    pub allow_unknown_prices: bool,
    pub timeout: Option<Duration>,
    pub resume: bool,
    /// Leaves the stored baseline unread.
    pub refresh: bool,
}

pub struct Plan {
    context: Context,
    workspace: Workspace,
    trial: Trial,
    baseline: Baseline,
    journal: Journal,
    is_resumed: bool,
    pub quote: Quote,
}

/// Only a front end that has the user's consent makes one.
pub struct Approved(Plan);

pub struct Reported {
    pub report: Report,
    /// Where it was just saved.
    pub path: Option<String>,
    /// A report that was read is given back as it was stored.
    stored: Option<Value>,
}

impl Serialize for Reported {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Saved<'a> {
            #[serde(flatten)]
            report: &'a Report,
            report_path: &'a Option<String>,
        }
        match &self.stored {
            Some(stored) => stored.serialize(serializer),
            None => Saved { report: &self.report, report_path: &self.path }.serialize(serializer),
        }
    }
}

/// As `report` and `report_path` inside another outcome.
pub(super) fn as_nested<S: Serializer>(reported: &Option<Reported>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    if let Some(reported) = reported {
        map.serialize_entry("report", &reported.report)?;
        map.serialize_entry("report_path", &reported.path)?;
    }
    map.end()
}

pub fn plan(context: &Context, request: &TrialRequest) -> Result<Plan> {
    let workspace = context.open()?;
    let (project, registry) = (&workspace.project, &workspace.registry);
    let (lock, suite) = (Lock::read(project)?, Suite::load(project)?);
    let limit = request.max_usd.unwrap_or(project.config.budget.max_usd_per_run.0);
    if limit == Usd::ZERO {
        return Err(Error::usage("the budget is $0, so nothing may be spent")
            .help("raise --max-usd, or budget.max_usd_per_run in the config"));
    }
    if request.judge.is_some() {
        return Err(Error::usage("this release has no judge")
            .help("leave out --judge; meaning checks are reported as not measured"));
    }
    require_cases(&suite, &project.config.cases)?;

    let scan = workspace.scan(Depth::Models)?;
    let inventory = Inventory::new(project, registry, &scan, lock.as_ref());
    let current = request.current.clone().map_or_else(|| only_model(&workspace, &inventory, &suite, request), Ok)?;
    let named_in_cases =
        suite.accepted().filter_map(Case::model_name).filter(|name| name.id == current.id).find_map(|name| name.route);
    let route =
        current.route.or(request.route).or(named_in_cases).unwrap_or_else(|| inventory.route_meant(&current.id));
    let cases: Vec<_> = suite.accepted().filter(|case| case.is_for(&current.id, route)).cloned().collect();
    if cases.is_empty() {
        let named: BTreeSet<_> = suite.accepted().filter_map(|case| case.model.as_ref()).collect();
        let cure = format!("the cases are for {}; a case without `model` runs for any", words::list(named));
        return Err(Error::usage(format!("no accepted case is for {}", current.id)).help(cure));
    }

    let mut targets = vec![target(context, &workspace, &current.id, route)?];
    // A retired model often has no price left, and a test can do without calling it.
    targets[0].is_called = request.candidates.is_empty()
        || targets[0].price.is_some()
        || request.allow_unknown_prices
        || !targets[0].has_ended(workspace.today);
    let mut notes = Vec::new();
    for name in &request.candidates {
        let route =
            name.route.or(request.route).unwrap_or_else(|| candidate_route(&workspace, &name.id, targets[0].route));
        let candidate = target(context, &workspace, &name.id, route)?;
        if let Some(model) = registry.resolve(&Deployment::new(candidate.route, &candidate.id)).model {
            let unverified =
                check_policy(&project.config.policy, &model, candidate.price.as_ref()).map_err(|broken| {
                    Error::usage(format!("{} may not be tested: {broken}", name.id))
                        .in_file(&project.config_file)
                        .help("pick another model, or change the policy")
                })?;
            notes.extend(
                (!unverified.is_empty())
                    .then(|| format!("There is no data to check {} against {}.", name.id, words::list(unverified))),
            );
        }
        notes.extend(
            candidate.ending.iter().filter_map(|ending| wording::short_life(&name.id, ending, workspace.today)),
        );
        if !targets[1..].iter().any(|earlier| (&earlier.id, earlier.route) == (&candidate.id, candidate.route)) {
            targets.push(candidate);
        }
    }

    if let Some(unpriced) =
        targets.iter().find(|target| target.is_called && target.price.is_none() && !request.allow_unknown_prices)
    {
        return Err(no_price(unpriced, &workspace));
    }

    let journal = Journal::of(project, &targets)?;
    let mut earlier = journal.entries();
    let (answers, spent) =
        (words::count(earlier.len(), "call"), earlier.iter().map(|entry| entry.run.cost_usd).sum::<Usd>());
    match (request.resume, earlier.is_empty()) {
        (true, true) => notes.push("There is no interrupted run of these models, so this one starts anew.".to_owned()),
        (true, false) => notes.push(format!("Resuming after {answers}. Their {spent} counts toward the limit.")),
        (false, false) => {
            notes.push(format!("An interrupted run made {answers}, for {spent}. --resume would reuse them."))
        }
        (false, true) => {}
    }
    earlier.retain(|_| request.resume);
    let settings = Settings {
        runs: request.runs.unwrap_or(project.config.runs.0),
        sampling: request.sampling,
        limits: Limits {
            usd: limit,
            concurrency: request.concurrency.unwrap_or(DEFAULT_CONCURRENCY),
            timeout: request.timeout.unwrap_or(DEFAULT_TIMEOUT),
        },
        // Small enough for every JSON reader to keep exactly.
        seed: request.seed.or(earlier.first().map(|entry| entry.seed)).unwrap_or_else(|| rand::random::<u32>().into()),
        today: workspace.today,
        includes_text: project.config.include_text_in_reports,
    };
    let baseline = Baseline::read(project, targets[0].route, &targets[0].id)?;
    let mut trial = Trial::new(targets, cases, settings)?;
    if !request.refresh {
        trial.reuse(&baseline);
    }
    trial.resume(earlier);
    let mut quote = trial.quote();
    quote.notes.extend(notes.into_iter().chain(workspace.provenance().warnings));
    Ok(Plan { context: context.clone(), workspace, trial, baseline, journal, is_resumed: request.resume, quote })
}

fn require_cases(suite: &Suite, folder: &str) -> Result<()> {
    let (problem, cure) = match (suite.cases().count(), suite.accepted().count()) {
        (0, _) => ("there are no cases", "`swapcheck cases init` drafts some from your code"),
        (_, 0) => ("every case is still a draft", "read them, then run `swapcheck cases accept --all`"),
        _ => return Ok(()),
    };
    Err(Error::usage(problem).in_file(folder).help(cure))
}

/// The config's first model, else the only one that the cases name, the code chats with, or is due.
fn only_model(
    workspace: &Workspace,
    inventory: &Inventory,
    suite: &Suite,
    request: &TrialRequest,
) -> Result<ModelName> {
    if let Some(declared) = workspace.project.config.models.first() {
        return Ok(ModelName {
            id: declared.id().to_owned(),
            route: declared.route().filter(|_| request.route.is_none()),
        });
    }
    let as_in_code = |name: ModelName| {
        let used =
            inventory.usages.iter().map(|usage| &usage.deployment.id).filter(|id| ids::is_or_snapshot_of(&name.id, id));
        used.max_by_key(|id| id.len()).cloned().unwrap_or(name.id)
    };
    let mut options: BTreeSet<_> = suite.accepted().filter_map(Case::model_name).map(as_in_code).collect();
    if options.is_empty() {
        options = inventory
            .usages
            .iter()
            .map(|usage| usage.deployment.id.clone())
            .filter(|id| ids::kind(id) == ModelKind::Chat)
            .collect();
    }
    let due: BTreeSet<_> = workspace
        .outlook(None)
        .items(inventory)
        .into_iter()
        .filter(|item| item.due && options.contains(&item.model))
        .map(|item| item.model)
        .collect();
    let flag = if request.candidates.is_empty() { "--model" } else { "--from" };
    match [&options, &due].into_iter().find(|ids| ids.len() == 1).and_then(BTreeSet::first) {
        Some(id) => Ok(ModelName { id: id.clone(), route: None }),
        None if options.is_empty() => {
            Err(Error::usage("no model was found in this project").help(format!("name the current one with {flag}")))
        }
        None => Err(Error::usage(format!("this project uses several models: {}", words::list(&options)))
            .help(format!("name the current one with {flag}"))),
    }
}

/// A candidate stays on the app's route unless only another one serves it.
fn candidate_route(workspace: &Workspace, id: &str, current: Route) -> Route {
    let (listed, likely) = (workspace.registry.routes_of(id), workspace.registry.likely_route(id));
    let stays = listed.contains(&current) || current == Route::Local && !ids::is_closed(id) || likely == Route::Unknown;
    if stays { current } else { likely }
}

fn target(context: &Context, workspace: &Workspace, id: &str, route: Route) -> Result<Target> {
    let registry = &workspace.registry;
    let route = match route {
        Route::Unknown if context.env.get("SWAPCHECK_OPENAI_BASE_URL").is_some() => Route::OpenAi,
        Route::Unknown => return Err(unknown_model(id, registry)),
        route => route,
    };
    let kind = registry.resolve(&Deployment::new(route, id)).model.map_or(ids::kind(id), |model| model.kind());
    if !matches!(kind, ModelKind::Chat | ModelKind::Moderation | ModelKind::Other) && route != Route::Local {
        return Err(Error::usage(format!("{id} is for {kind}, and cases are chat requests")).help("name a chat model"));
    }
    Target::new(route, id, registry, &context.env, workspace.today)
}

fn no_price(Target { id, route, .. }: &Target, Workspace { registry, .. }: &Workspace) -> Error {
    let near = registry.suggestions(id).into_iter().find(|near| near != id && registry.routes_of(id).is_empty());
    let typo = near.map(|near| format!("did you mean {near}? If not, ")).unwrap_or_default();
    Error::usage(format!("no price is known for {id} on {route}, so the budget could not be kept"))
        .help(format!("{typo}give its price in swapcheck/registry.yaml, or pass --allow-unknown-prices"))
}

impl Plan {
    /// A baseline that is stored in full.
    pub fn makes_no_call(&self) -> bool {
        self.quote.first_round_calls == 0 && self.quote.models.len() == 1
    }

    pub fn approve(self) -> Approved {
        Approved(self)
    }
}

impl Approved {
    /// Runs until done, or until `stop` resolves.
    pub fn run(self, on_progress: &dyn Fn(Progress), stop: impl Future<Output = ()>) -> Result<Reported> {
        let Plan { context, workspace, trial, mut baseline, journal, is_resumed, .. } = self.0;
        // Found out now, and not after the money is spent.
        let probe = format!("{REPORTS_FOLDER}/report.json");
        disk::Staged::new(&workspace.project.path(&probe)?, b"")
            .map_err(|error| disk::write_error(REPORTS_FOLDER, &error))?;
        let journal = journal.open(&workspace.project, is_resumed)?;
        let spent = Cell::new(Usd::ZERO);
        let track = |progress: Progress| {
            spent.set(progress.spent);
            on_progress(progress);
        };
        let mut report = net::block_on(async {
            tokio::select! {
                biased;
                () = stop => Err(Error::interrupted(format!("stopped after spending {}, and the calls that were in flight", spent.get())).help("add --resume to go on without paying twice")),
                report = trial.run(&context.env, &journal, &track) => report,
            }
        })?;
        let is_baseline = report.candidates.is_empty();
        let is_sound = report.baseline.as_ref().is_some_and(|measured| measured.problem.is_none());
        let mut is_kept = !report.stopped_early;
        if is_baseline && is_sound && trial.store(&report, &mut baseline) {
            let stored = save_baseline(&context, &workspace, &baseline, &trial.targets()[0]);
            report
                .limits
                .extend(stored.as_ref().err().map(|error| format!("The baseline was not saved in full: {error}.")));
            is_kept = stored.is_ok();
        }
        report.baseline_path =
            (is_baseline && is_sound && is_kept || report.runs.iter().any(|run| run.stored)).then(|| baseline.path());
        let registry = workspace.provenance();
        report.created_at = context.now.to_string();
        report.registry_generated_at = registry.generated_at.to_string();
        report.registry = Some(registry);
        report.id = format!("{}-{}", context.today, hash16(&(&report.created_at, report.seed, &report.baseline_model)));
        let path = format!("{REPORTS_FOLDER}/{}.json", report.id);
        let saved = workspace.project.write(&path, &context.env.mask(&to_json(&report)));
        report.limits.extend(saved.as_ref().err().map(|error| format!("This report was not saved: {error}.")));
        if is_kept && saved.is_ok() {
            journal.discard();
        }
        Ok(Reported { report, path: saved.ok().map(|()| path), stored: None })
    }
}

/// Writes it, and names it in the model's entry of the lock.
fn save_baseline(context: &Context, workspace: &Workspace, baseline: &Baseline, target: &Target) -> Result<()> {
    let project = &workspace.project;
    project.write(&baseline.path(), &context.env.mask(&to_json(baseline)))?;
    if Lock::read(project)?.is_none() {
        super::scan::scan(context, true)?;
    }
    let Some(mut lock) = Lock::read(project)? else { return Ok(()) };
    for entry in lock.models.iter_mut().filter(|entry| (&entry.id, entry.route) == (&target.id, target.route)) {
        (entry.baseline, entry.verified_at) = (Some(baseline.hash()), Some(workspace.today.to_string()));
    }
    project.write(lock::FILE_NAME, &lock.text())
}

pub fn report(context: &Context, file: &Path) -> Result<Reported> {
    let (report, stored) = Report::read(&context.project()?.read_given(file, report::MAX_BYTES)?)?;
    Ok(Reported { report, path: None, stored: Some(stored) })
}
