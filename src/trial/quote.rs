//! What a trial may cost, who will see it, and what weakens it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{CURRENT, Sampling, Trial, method::simulation::Sensitivity};
use crate::{
    cases::FEWEST_USABLE,
    domain::{Route, Usd, words},
    judge::Question,
    providers::Target,
};

/// A reply is quoted to the judge as JSON, and its tokenizer is another.
const JUDGE_TOKENS_PER_REPLY_TOKEN: u64 = 2;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Quote {
    pub models: Vec<QuotedModel>,
    pub cases: usize,
    pub runs: usize,
    /// The calls that are planned. Doubts can add more, within the budget.
    pub max_calls: usize,
    /// Their worst case.
    pub max_usd: Usd,
    /// The hard limit.
    pub budget_usd: Usd,
    pub summary: String,
    pub sensitivity: Option<Sensitivity>,
    pub notes: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct QuotedModel {
    pub model: String,
    pub route: Route,
    /// The host that will see the cases.
    pub host: String,
    pub calls: usize,
    /// `None` if its price is not known.
    pub max_usd: Option<Usd>,
}

impl QuotedModel {
    /// From the worst case of each call.
    pub fn new(name: &str, target: &Target, calls: &[Usd]) -> Self {
        let max_usd = target.price.as_ref().map(|_| calls.iter().copied().sum());
        Self { model: name.to_owned(), route: target.route, host: target.host(), calls: calls.len(), max_usd }
    }
}

impl Quote {
    /// `scope` opens the summary, as in `First round: 8 cases`.
    pub fn new(scope: &str, models: Vec<QuotedModel>, budget_usd: Usd) -> Self {
        let max_calls = models.iter().map(|model| model.calls).sum();
        let max_usd = models.iter().filter_map(|model| model.max_usd).sum();
        let calls = words::count(max_calls, "call");
        let summary = format!(
            "{scope}, {calls}, at most {max_usd}. Hard limit, follow-up runs and retries included: {budget_usd}."
        );
        let notes = Vec::from_iter((max_usd > budget_usd).then(|| {
            "The worst case is over the limit. Replies are usually far shorter; the run stops at the limit if they are not.".to_owned()
        }));
        Self { models, max_calls, max_usd, budget_usd, summary, notes, ..Self::default() }
    }
}

impl Trial {
    pub(super) fn sensitivity(&self, is_current_gone: bool) -> Option<Sensitivity> {
        let is_current_gone = is_current_gone || self.labels.len() == 2 && self.is_drift(CURRENT + 1);
        let hidden = self.stored.iter().max()?.checked_sub(self.design.current_runs).filter(|_| is_current_gone);
        let has_verdict =
            self.design.runs > 0 && self.cases.len() >= FEWEST_USABLE && is_current_gone == hidden.is_some();
        (has_verdict && self.settings.sampling != Sampling::Live).then(|| {
            *self.sensitivities[usize::from(is_current_gone)].get_or_init(|| Sensitivity::of(self.design, hidden))
        })
    }

    /// The case of each call that is planned for this model.
    fn planned(&self, model: usize) -> Vec<usize> {
        let runs = (0..self.cases.len())
            .flat_map(|case| (0..self.first_round_runs(model)).map(move |index| (model, case, index)));
        let first_round = runs.filter(|key| self.targets[model].is_called && !self.known.contains_key(key));
        let levels = self.settings.load.iter().filter(|_| self.models_under_load().any(|loaded| loaded == model));
        first_round.map(|(_, case, _)| case).chain(levels.flat_map(|&level| self.load_cases(level))).collect()
    }

    /// As if no two answers were alike.
    fn judge_row(&self, planned: &[Vec<usize>]) -> Option<QuotedModel> {
        let judge = self.judge.as_ref()?;
        let target = &self.targets[judge.position];
        let questions = self.cases.iter().map(|case| {
            let empty = case.meanings().map(|meaning| Question::new(&judge.name, case, &meaning, ""));
            empty.map(|question| question.request(target).worst_case).collect::<Vec<_>>()
        });
        let questions: Vec<_> = questions.collect();
        let mut calls = Vec::new();
        for (model, &case) in
            planned.iter().enumerate().flat_map(|(model, cases)| cases.iter().map(move |case| (model, case)))
        {
            let tokens = JUDGE_TOKENS_PER_REPLY_TOKEN * self.requests[model][case].cap;
            let answer = target.price.as_ref().map_or(Usd::ZERO, |price| price.worst_case(tokens, 0));
            calls.extend(questions[case].iter().map(|question| *question + answer));
        }
        Some(QuotedModel::new(&format!("{} (judge)", target.id), target, &calls))
    }

    pub fn quote(&self) -> Quote {
        let planned: Vec<_> = (0..self.labels.len()).map(|model| self.planned(model)).collect();
        let row = |(model, cases): (usize, &Vec<usize>)| {
            let calls: Vec<_> = cases.iter().map(|&case| self.requests[model][case].worst_case).collect();
            QuotedModel::new(&self.labels[model], &self.targets[model], &calls)
        };
        let rows = planned.iter().enumerate().map(row).chain(self.judge_row(&planned)).collect();
        let round = if self.settings.load.is_empty() { "First round" } else { "First round and load" };
        let scope = format!("{round}: {}", words::count(self.cases.len(), "case"));
        let mut quote = Quote::new(&scope, rows, self.settings.limits.usd);

        let dearest = self.requests.iter().flatten().map(|request| request.worst_case).max().unwrap_or_default();
        if self.spent_before + dearest > quote.budget_usd {
            quote.notes =
                vec![format!("One call alone can cost {dearest}, which does not fit the limit; --max-usd raises it.")];
        }
        quote.notes.splice(0..0, self.caveats());
        let is_current_gone = self.stored_on.is_some() && self.targets[CURRENT].has_ended(self.settings.today);
        Quote {
            cases: self.cases.len(),
            runs: self.settings.runs,
            sensitivity: self.sensitivity(is_current_gone),
            ..quote
        }
    }

    /// What weakens this trial, said before it spends and again in its report.
    pub(super) fn caveats(&self) -> Vec<String> {
        let (current, mut caveats) = (&self.targets[CURRENT], Vec::new());
        let mut say = |applies: bool, caveat: String| caveats.extend(applies.then_some(caveat));
        let cases = |count: usize| words::count(count, "case");
        let stored = cases(self.stored.iter().filter(|runs| **runs > 0).count());
        match self.stored_on {
            Some(day) => say(true, format!("The stored baseline of {day} gives {}'s runs on {stored}.", current.id)),
            None => {
                say(
                    current.has_ended(self.settings.today),
                    format!(
                        "By the registry, {} is retired or rerouted, so its replies may be another model's.",
                        current.id
                    ),
                );
                say(
                    (CURRENT + 1..self.labels.len()).any(|model| self.is_current_again(model)),
                    format!(
                        "No baseline is stored, so {} is compared with itself today. Finding drift needs `swapcheck baseline` first.",
                        current.id
                    ),
                );
            }
        }

        let unjudged = self.cases.iter().filter(|case| !self.can_grade(case)).count();
        say(
            unjudged > 0,
            format!(
                "The meaning checks of {} are not measured, so those do not count as usable; --judge names a model to grade them.",
                cases(unjudged)
            ),
        );
        let usable = self.cases.len() - unjudged;
        say(
            usable < FEWEST_USABLE,
            format!(
                "A verdict needs {FEWEST_USABLE} usable cases and this suite has {usable}: add some to the cases folder."
            ),
        );
        let unfilled = self.cases.iter().filter(|case| !case.placeholders().is_empty()).count();
        say(unfilled > 0, format!("Placeholders such as {{{{input}}}} are sent as written in {}.", cases(unfilled)));
        let unpriced: Vec<_> = self
            .targets
            .iter()
            .filter(|target| target.price.is_none() && target.is_called)
            .map(|target| &target.id)
            .collect();
        say(
            !unpriced.is_empty(),
            format!(
                "No price is known for {}, so the limit and the spend leave out those calls.",
                words::list(&unpriced)
            ),
        );
        if let Some(judge) = &self.judge {
            let doubted =
                (0..self.labels.len()).filter(|&model| self.agreement(model).is_some_and(|own| own.may_be_chance()));
            let doubted = words::list(doubted.map(|model| &self.labels[model]));
            say(!doubted.is_empty(), format!("By your labels, the judge may do no better than chance on {doubted}."));
            say(
                self.targets[..judge.position].iter().any(|target| target.id == judge.name.id),
                format!("{} grades its own answers, which models tend to favour.", judge.name.id),
            );
        }
        caveats
    }
}
