//! The steps that can give REGRESSED: screen the cases, confirm the suspects, and test the suite as a whole.

use super::{
    Comparison, Finding, Sampler, Side, Tallies,
    evidence::{Bet, bayes_factor},
};
use crate::stats::exact_pass_test;

/// The chances of a false alarm that the cases share, and that the suite has.
const CASES_LEVEL: f64 = 0.025;
const SUITE_LEVEL: f64 = 0.015;

const CLEARED_BELOW: f64 = 0.25;
const SUSPECT_FROM: f64 = 12.0;
const SUSPECT_Q_VALUE: f64 = 0.1;
/// The suite is followed up only below this first-round p-value, which multiplies its level.
const SUITE_GATE: f64 = 0.2;
const SUITE_FIRST_BELOW: f64 = 0.01;
/// A bet that has won nothing after this many fresh pairs shows that the first round was bad luck.
const FUTILE_AFTER_PAIRS: usize = 100;
/// Once the verdict is settled, more cases only illustrate it.
const WORST_CASES_SHOWN: usize = 5;

impl<S: Sampler> Comparison<'_, S> {
    pub(super) async fn look_for_regressions(&mut self) {
        let first_p = self.suite_p_value();
        let is_suite_first = first_p < SUITE_FIRST_BELOW;
        if is_suite_first {
            self.suite = self.confirm_suite().await;
        }
        let mut followed: Vec<_> = (0..self.cases.len()).collect();
        if self.suite == Finding::Regressed {
            followed.sort_by(|&a, &b| bayes_factor(self.cases[b].all).total_cmp(&bayes_factor(self.cases[a].all)));
            followed.truncate(WORST_CASES_SHOWN);
        }
        let suspects = self.screen(&followed).await;
        self.confirm_cases(suspects).await;
        if !is_suite_first && first_p < SUITE_GATE && !self.is_regressed() {
            self.suite = self.confirm_suite().await;
        }
    }

    fn suite_p_value(&self) -> f64 {
        exact_pass_test(self.cases.iter().map(|case| (case.all.0, case.all.1))).lower
    }

    /// Draws single runs where there is doubt. Any rule is valid here, since it only picks what to confirm.
    async fn screen(&mut self, cases: &[usize]) -> Vec<usize> {
        let is_flagged = |this: &Self, case: usize| {
            this.cases[case].q_value < SUSPECT_Q_VALUE && this.cases[case].first_round().drop() > Some(0.0)
        };
        while !self.is_halted {
            let in_doubt = cases.iter().filter(|&&case| !is_flagged(self, case)).filter_map(|&case| {
                let (evidence, Tallies(current, candidate)) = (&self.cases[case], self.cases[case].all);
                let is_open = evidence.all.drop().is_some()
                    && (CLEARED_BELOW..SUSPECT_FROM).contains(&bayes_factor(evidence.all));
                let doubts_current = current.runs < candidate.runs && 3 * candidate.failures() > candidate.runs;
                let side = if doubts_current { Side::Current } else { Side::Candidate };
                (is_open && evidence.drawn[0] + evidence.drawn[1] < self.design.cap()).then_some((side, case))
            });
            let wanted: Vec<_> = in_doubt.collect();
            if wanted.is_empty() {
                break;
            }
            self.draw(&wanted).await;
        }
        cases
            .iter()
            .copied()
            .filter(|&case| is_flagged(self, case) || bayes_factor(self.cases[case].all) >= SUSPECT_FROM)
            .collect()
    }

    async fn confirm_cases(&mut self, suspects: Vec<usize>) {
        let target = suspects.len() as f64 / CASES_LEVEL;
        suspects.iter().for_each(|&case| self.cases[case].finding = Finding::Unsettled);
        let mut bets = vec![Bet::ON_A_CASE; self.cases.len()];
        let mut open = suspects;
        for _ in 0..self.design.cap() {
            if open.is_empty() || self.is_halted {
                break;
            }
            for (&case, pair) in open.iter().zip(self.draw_pairs(&open).await) {
                let (Some((current, candidate)), evidence) = (pair, &mut self.cases[case]) else { continue };
                evidence.fresh.add(Side::Current, current.passed);
                evidence.fresh.add(Side::Candidate, candidate.passed);
                bets[case].settle(current.passed, candidate.passed);
                if bets[case].wealth() >= target {
                    evidence.finding = Finding::Regressed;
                } else if bayes_factor(evidence.all) < 1.0 {
                    evidence.finding = Finding::Nothing;
                }
            }
            open.retain(|&case| self.cases[case].finding == Finding::Unsettled);
        }
    }

    /// Whole rounds of fresh pairs. Looking only between rounds keeps the bet fair when cases differ.
    async fn confirm_suite(&mut self) -> Finding {
        let cases: Vec<_> = (0..self.cases.len()).filter(|&case| self.cases[case].all.drop().is_some()).collect();
        let mut bet = Bet::ON_THE_SUITE;
        for round in 1..=self.design.cap() / 2 {
            for (current, candidate) in self.draw_pairs(&cases).await.into_iter().flatten() {
                bet.settle(current.passed, candidate.passed);
            }
            let p_value = self.suite_p_value();
            if self.is_halted {
                break;
            } else if bet.wealth() >= SUITE_GATE / SUITE_LEVEL {
                return Finding::Regressed;
            } else if p_value > SUITE_GATE
                || p_value > SUITE_GATE / 2.0 && bet.wealth() < 0.5
                || round * cases.len() >= FUTILE_AFTER_PAIRS && bet.wealth() <= 1.0
            {
                return Finding::Nothing;
            }
        }
        Finding::Unsettled
    }
}
