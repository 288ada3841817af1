//! The steps of a paid command: quote, consent, progress.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::{args::Spending, terminal::Terminal};
use crate::{
    domain::{Error, ModelName, Result},
    ops::{
        paid::{Approved, Paid},
        trial::TrialRequest,
    },
    render,
    trial::Progress,
};

/// How often a log gets a line of progress.
const PLAIN_INTERVAL: Duration = Duration::from_secs(5);

impl Spending {
    pub fn request(self, current: Option<ModelName>, candidates: Vec<ModelName>) -> TrialRequest {
        TrialRequest {
            current,
            candidates,
            route: self.route,
            runs: self.runs.map(|runs| runs.0),
            max_usd: self.max_usd.map(|amount| amount.0),
            sampling: self.sampling,
            concurrency: self.concurrency.map(|calls| calls.0),
            seed: self.seed.map(Into::into),
            judge: self.judge,
            timeout: self.timeout.map(|seconds| Duration::from_secs(seconds.0 as u64)),
            resume: self.resume,
            refresh: self.refresh,
            allow_unknown_prices: self.allow_unknown_prices,
            ..TrialRequest::default()
        }
    }
}

pub fn run<P: Paid>(plan: P, terminal: &Terminal, has_consent: bool) -> Result<P::Outcome> {
    let limit = plan.quote().budget_usd;
    if !plan.quote().models.is_empty() {
        terminal.tell(&(render::quote(plan.quote()) + "\n"));
    }
    match (has_consent || plan.makes_no_call())
        .then_some(true)
        .or_else(|| terminal.confirm(&format!("Send the cases to these hosts, and spend up to {limit}?")))
    {
        Some(true) => {}
        Some(false) => return Err(Error::usage("declined, so nothing was spent")),
        None => {
            return Err(Error::usage("there is no terminal to ask on, so nothing was spent")
                .help("pass --yes to accept this quote"));
        }
    }

    let style =
        ProgressStyle::with_template("{bar:24} {pos}/{len} calls, {msg}, about {eta} left").expect("a valid template");
    let bar = ProgressBar::new(plan.quote().max_calls as u64).with_style(style);
    let last_line = Cell::new(Instant::now());
    let show = |Progress { finished, planned, spent }| {
        bar.update(|state| {
            state.set_len(planned as u64);
            state.set_pos(finished as u64);
        });
        if !bar.is_hidden() {
            bar.set_message(format!("{spent} of {limit}"));
        } else if last_line.get().elapsed() >= PLAIN_INTERVAL {
            last_line.set(Instant::now());
            terminal.tell(&format!(
                "{finished}/{planned} calls, {spent} of {limit}, about {} s left\n",
                bar.eta().as_secs()
            ));
        }
    };
    let outcome = plan.run(Approved, &show);
    bar.finish_and_clear();
    outcome
}
