//! Makes and grades runs, each once: candidates that ask for the same run of the current model share it.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashSet},
    rc::Rc,
};

use futures_util::{StreamExt, stream};
use tokio::sync::OnceCell;

use super::{CURRENT, Progress, Trial, journal::Entry, report::Run};
use crate::{
    cases::Grade,
    domain::{Env, Error, Reply, Result, Usd, words},
    judge::{NoRuling, Question},
    project::ledger::Ledger,
    providers::{Answer, Cause, Client, Failure},
};

/// Model, case and run.
pub type RunKey = (usize, usize, usize);
/// `None` inside for a run that was never sent.
type Slot = Rc<OnceCell<Option<Rc<Run>>>>;

/// How many runs wait at the hosts' gates at once. It only bounds memory.
const QUEUE_LENGTH: usize = 512;
const EXCERPT_CHARS: usize = 100;
const JUDGE_FAILED: &str = "the judge failed: ";
const JUDGE_TRIES: usize = 3;
const REJECTED: &str = "request_rejected";

pub struct Runner<'t> {
    pub trial: &'t Trial,
    pub client: Client<'t>,
    env: &'t Env,
    journal: &'t Ledger,
    slots: RefCell<BTreeMap<RunKey, Slot>>,
    /// The response IDs that each model has given for each case.
    responses: RefCell<HashSet<(usize, usize, String)>>,
    finished: Cell<usize>,
    /// How many of the slots were filled without a call.
    reused: Cell<usize>,
    unslotted: Cell<usize>,
    is_over_budget: Cell<bool>,
    on_progress: &'t dyn Fn(Progress),
}

impl<'t> Runner<'t> {
    pub fn new(trial: &'t Trial, env: &'t Env, journal: &'t Ledger, on_progress: &'t dyn Fn(Progress)) -> Result<Self> {
        let client = Client::new(&trial.targets, env, trial.settings.limits, trial.spent_before)?;
        Ok(Self {
            trial,
            client,
            env,
            journal,
            slots: RefCell::default(),
            responses: RefCell::default(),
            finished: Cell::new(0),
            reused: Cell::new(0),
            unslotted: Cell::new(0),
            is_over_budget: Cell::new(false),
            on_progress,
        })
    }

    /// Makes those of these runs that have not been made.
    pub async fn fetch(&self, keys: Vec<RunKey>) {
        let slots: Vec<_> =
            keys.into_iter().map(|key| (key, self.slots.borrow_mut().entry(key).or_default().clone())).collect();
        let fill = async |(key, slot): (RunKey, Slot)| {
            slot.get_or_init(|| self.make(key)).await;
        };
        stream::iter(slots).for_each_concurrent(QUEUE_LENGTH, fill).await;
    }

    pub fn get(&self, key: RunKey) -> Option<Rc<Run>> {
        self.slots.borrow().get(&key)?.get()?.clone()
    }

    pub fn first_round(&self, model: usize, case: usize) -> Vec<Rc<Run>> {
        (0..self.trial.first_round_runs(model)).filter_map(|index| self.get((model, case, index))).collect()
    }

    /// Every run of one model, follow-ups included.
    pub fn runs_of(&self, model: usize) -> Vec<Rc<Run>> {
        self.slots
            .borrow()
            .range((model, 0, 0)..(model + 1, 0, 0))
            .filter_map(|(_, slot)| slot.get()?.clone())
            .collect()
    }

    pub fn all_runs(&self) -> Vec<Run> {
        (0..self.trial.labels.len()).flat_map(|model| self.runs_of(model)).map(Rc::unwrap_or_clone).collect()
    }

    fn account_problem(&self) -> Option<String> {
        self.trial.targets.iter().enumerate().find_map(|(model, target)| match self.client.closed(model)? {
            Failure::Account(cause) => Some(
                self.env.mask(&format!("{} refused the call to {} ({cause})", target.host(), target.id)).into_owned(),
            ),
            _ => None,
        })
    }

    /// A bad key or an empty account at the start is the user's to fix, and there is nothing to report.
    pub fn require_working_accounts(&self) -> Result<()> {
        let has_results = self.finished_with_reply() >= self.trial.labels.len() * 2;
        match self.account_problem().filter(|_| !has_results) {
            Some(problem) => Err(Error::usage(problem).help(format!(
                "check the key, its access and the account's credit; {} was spent",
                self.client.spent()
            ))),
            None => Ok(()),
        }
    }

    fn finished_with_reply(&self) -> usize {
        self.slots
            .borrow()
            .values()
            .filter(|slot| slot.get().and_then(Option::as_ref).is_some_and(|run| run.error.is_none() && !run.stored))
            .count()
    }

    /// As against out of reach for the moment, which is no reason to do without a baseline.
    pub fn is_current_retired(&self) -> bool {
        matches!(self.client.closed(CURRENT), Some(Failure::ModelGone(_) | Failure::Rerouted(_)))
            || self.trial.current().has_ended(self.trial.settings.today)
    }

    /// Why some runs were not made.
    pub fn stop_reason(&self) -> Option<String> {
        let over_budget = || {
            format!(
                "The run stopped at the limit of {}; --max-usd raises it, and --resume goes on from here.",
                self.trial.settings.limits.usd
            )
        };
        self.account_problem()
            .or_else(|| self.judge_problem())
            .map(|problem| format!("The run stopped because {problem}."))
            .or(self.is_over_budget.get().then(over_budget))
    }

    async fn make(&self, key @ (model, case, _): RunKey) -> Option<Rc<Run>> {
        if let Some(run) = self.trial.known.get(&key) {
            self.reused.set(self.reused.get() + 1);
            return Some(Rc::new(run.clone()));
        }
        let earlier = self.trial.answered.borrow_mut().remove(&key);
        let answer = match earlier {
            Some(answer) => Some(answer),
            // Past the limit, cheap calls might still fit, but a sample of only those would be skewed.
            None if self.is_over_budget() || self.judge_problem().is_some() => None,
            None => Some(self.client.call(model, &self.trial.requests[model][case]).await),
        };
        self.tick();
        let run = self.record(key, answer?).await?;
        Some(Rc::new(self.write_down(model, self.trial.keys[case].clone(), run)))
    }

    pub fn is_over_budget(&self) -> bool {
        self.is_over_budget.get()
    }

    /// Counts calls that have no slot toward the progress.
    pub fn expect(&self, calls: usize) {
        self.unslotted.set(self.unslotted.get() + calls);
    }

    pub fn tick(&self) {
        self.finished.set(self.finished.get() + 1);
        self.report_progress();
    }

    fn report_progress(&self) {
        (self.on_progress)(Progress {
            finished: self.finished.get(),
            planned: self.slots.borrow().len() - self.reused.get() + self.unslotted.get(),
            spent: self.client.spent(),
        });
    }

    pub fn write_down(&self, model: usize, case: String, run: Run) -> Run {
        let entry = Entry { seed: self.trial.design.seed, model, case, run };
        self.journal.add(&entry, self.env);
        entry.run
    }

    /// `None` for a call that was never sent.
    pub async fn record(&self, (model, case, index): RunKey, answer: Answer) -> Option<Run> {
        let mut run = Run {
            case_id: self.trial.cases[case].id.clone(),
            model: self.trial.labels[model].clone(),
            run: index,
            latency_ms: answer.latency.as_micros() as f64 / 1000.0,
            cost_usd: answer.cost,
            ..Run::default()
        };
        let is_other = |served: &&String| model == CURRENT && !self.trial.targets[model].is_served_by(served);
        match answer.outcome {
            Ok(ref reply) if let Some(other) = reply.served_model.as_ref().filter(is_other) => {
                let other = words::excerpt(other, 200);
                run.error = Some(format!("answered by {other}"));
                self.client.close(model, Failure::Rerouted(other));
            }
            Ok(reply) if reply.id.clone().is_some_and(|id| !self.responses.borrow_mut().insert((model, case, id))) => {
                run.error = Some("a cached reply (its response ID is a repeat)".to_owned());
            }
            Ok(reply) => {
                let mut grade = self.trial.graders[case].grade(&reply);
                // Past the first round only the run's outcome counts, so one that has failed needs no judge.
                let is_open =
                    if index < self.trial.first_round_runs(model) { grade.is_usable } else { grade.failed.is_empty() };
                if is_open {
                    self.ask_judge(&mut run, &mut grade, case, &reply).await;
                }
                self.fill_in(&mut run, grade, &reply);
            }
            Err(Failure::Rejected(cause)) => {
                run.failed_checks = vec![REJECTED.to_owned()];
                run.cause = Some(format!("request rejected ({})", cause.summary));
                run.excerpt = Some(cause.detail);
            }
            Err(failure) => {
                self.is_over_budget.set(self.is_over_budget() || failure == Failure::OverBudget);
                run.error = Some(failure.cause()?.summary.clone());
            }
        }
        Some(run)
    }

    async fn ask_judge(&self, run: &mut Run, grade: &mut Grade, case: usize, reply: &Reply) {
        let (Some(judge), case) = (&self.trial.judge, &self.trial.cases[case]) else { return };
        for meaning in case.meanings() {
            let question = Question::new(&judge.name, case, &meaning, &self.env.mask(&reply.transcript()));
            let (ruling, cost) = judge.rule(&self.client, self.env, &question).await;
            run.judge_cost_usd = Some(run.judge_cost_usd.unwrap_or_default() + cost);
            let why = match ruling {
                Ok(passed) => {
                    grade.settle(meaning, passed);
                    continue;
                }
                Err(NoRuling::Failed(why)) => why,
                Err(NoRuling::OverBudget) => {
                    self.is_over_budget.set(true);
                    "the budget ran out".to_owned()
                }
            };
            run.error = Some(format!("{JUDGE_FAILED}{why}"));
        }
        // A run that has failed a check has failed, whatever the judge would have said.
        run.error = run.error.take().filter(|_| grade.failed.is_empty());
    }

    /// Makes a few runs that need the judge before any others, so that one which cannot rule costs next to nothing.
    pub async fn try_judge(&self) {
        let (Some(judge), trial) = (&self.trial.judge, self.trial) else { return };
        let judged = (0..trial.cases.len()).filter(|&case| trial.cases[case].needs_judge());
        let mut failures = Vec::new();
        for key in judged.map(|case| (trial.labels.len() - 1, case, 0)).take(JUDGE_TRIES) {
            self.fetch(vec![key]).await;
            let Some(why) = self.get(key).and_then(|run| run.judge_failure().map(str::to_owned)) else { return };
            failures.push(why);
        }
        if failures.len() == JUDGE_TRIES && !self.is_over_budget() {
            self.client.close(judge.position, Failure::Unavailable(Cause::plain(failures.swap_remove(0))));
        }
    }

    fn judge_problem(&self) -> Option<String> {
        let failure = self.client.closed(self.trial.judge.as_ref()?.position)?;
        Some(format!("the judge gives no rulings ({}); --resume goes on from here", failure.cause()?.summary))
    }

    fn fill_in(&self, run: &mut Run, grade: Grade, reply: &Reply) {
        let (output, usage) = (reply.transcript(), reply.usage.unwrap_or_default());
        run.passed = grade.is_measured && grade.failed.is_empty() && run.error.is_none();
        run.not_measured = !grade.is_measured;
        run.cause = grade.failed.first().map(|(_, cause)| cause.clone());
        run.excerpt = run.cause.as_ref().map(|_| words::excerpt(&output, EXCERPT_CHARS));
        run.failed_checks = grade.failed.into_iter().map(|(label, _)| label).collect();
        (run.skipped_checks, run.choice) = (grade.skipped, grade.choice);
        (run.input_tokens, run.output_tokens) = (usage.input, usage.output);
        run.reasoning_tokens = Some(usage.reasoning).filter(|tokens| *tokens > 0);
        run.served_model = reply.served_model.as_deref().map(|model| words::excerpt(model, 200));
        run.output_text = self.trial.settings.includes_text.then(|| self.env.mask(&output).into_owned());
    }
}

impl Run {
    pub fn is_rejected(&self) -> bool {
        self.failed_checks.iter().any(|check| check == REJECTED)
    }

    /// The model replied. A rejected request has no tokens, and its speed and price say nothing of the model's.
    pub fn is_answered(&self) -> bool {
        (self.error.is_none() || self.judge_failure().is_some()) && !self.is_rejected()
    }

    pub fn judge_failure(&self) -> Option<&str> {
        self.error.as_ref()?.strip_prefix(JUDGE_FAILED)
    }

    pub fn paid(&self) -> Usd {
        self.cost_usd + self.judge_cost_usd.unwrap_or_default()
    }

    /// It counts toward pass rates.
    pub fn is_graded(&self) -> bool {
        self.error.is_none() && !self.not_measured
    }
}

impl Drop for Runner<'_> {
    /// When a run is stopped, the calls that were in flight are charged last of all.
    fn drop(&mut self) {
        self.report_progress();
    }
}
