//! Two measures of evidence: a Bayes factor that steers the sampling, and a bet that carries the guarantee.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Tallies;
use crate::stats::{self, Tally};

/// The shares of its pass rate that a broken case may keep.
const KEPT_WHEN_BROKEN: [f64; 6] = [0.05, 0.15, 0.25, 0.35, 0.45, 0.55];
const GRID_POINTS: usize = 100;

thread_local! {
    /// Counts are small and recur, in a suite and even more in a simulation.
    static BAYES_FACTORS: RefCell<FxHashMap<Tallies, f64>> = RefCell::default();
    static P_VALUES: RefCell<FxHashMap<Tallies, f64>> = RefCell::default();
}

pub fn fisher(tallies: Tallies) -> f64 {
    P_VALUES.with_borrow_mut(|known| *known.entry(tallies).or_insert_with(|| stats::fisher(tallies.0, tallies.1)))
}

/// How much likelier the counts are if the case broke than if nothing changed.
pub fn bayes_factor(tallies: Tallies) -> f64 {
    BAYES_FACTORS.with_borrow_mut(|known| *known.entry(tallies).or_insert_with(|| integrate(tallies)))
}

fn integrate(Tallies(current, candidate): Tallies) -> f64 {
    let log_likelihood =
        |tally: Tally, rate: f64| tally.passes as f64 * rate.ln() + tally.failures() as f64 * (1.0 - rate).ln();
    let (mut broken, mut unchanged) = (Vec::new(), Vec::new());
    for point in 0..GRID_POINTS {
        let rate = (point as f64 + 0.5) / GRID_POINTS as f64;
        // Half flat and half Beta(20, 1): most cases nearly always pass, and some are anywhere.
        let weight = (0.5 + 10.0 * rate.powi(19)).ln() + log_likelihood(current, rate);
        unchanged.push(weight + log_likelihood(candidate, rate));
        broken.extend(KEPT_WHEN_BROKEN.map(|kept| weight + log_likelihood(candidate, kept * rate)));
    }
    (log_mean_exp(&broken) - log_mean_exp(&unchanged)).exp()
}

fn log_mean_exp(logs: &[f64]) -> f64 {
    let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    largest + (logs.iter().map(|log| (log - largest).exp()).sum::<f64>() / logs.len() as f64).ln()
}

/// A bet that, when two fresh runs disagree, it goes one way. If the models are alike that is a coin toss,
/// so by Ville's inequality wealth ever reaches `1 / level` with probability at most `level`, however often we look.
#[derive(Clone, Copy)]
pub struct Bet {
    /// The odds backed, each with an equal share.
    stakes: &'static [f64],
    wins: u32,
    losses: u32,
}

impl Bet {
    pub const ON_A_CASE: Bet = Bet { stakes: &[0.85, 0.99], wins: 0, losses: 0 };
    pub const ON_THE_SUITE: Bet = Bet { stakes: &[0.53, 0.57, 0.65, 0.8, 0.92], wins: 0, losses: 0 };

    /// It wins when only `backed` holds, and loses when only `other` does.
    pub fn settle(&mut self, backed: bool, other: bool) {
        self.wins += u32::from(backed && !other);
        self.losses += u32::from(other && !backed);
    }

    pub fn wealth(self) -> f64 {
        let log_wealth =
            |stake: &f64| f64::from(self.wins) * (2.0 * stake).ln() + f64::from(self.losses) * (2.0 - 2.0 * stake).ln();
        log_mean_exp(&self.stakes.iter().map(log_wealth).collect::<Vec<_>>()).exp()
    }
}
