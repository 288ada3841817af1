//! Confirms a drop when the current model is gone. There are no fresh pairs then, so fresh runs of the candidate are
//! tested once against the stored runs that no earlier step has seen.

use super::{Comparison, Finding, Sampler, Side, Tallies, evidence::bayes_factor};
use crate::stats::exact_pass_test;

impl<S: Sampler> Comparison<'_, S> {
    pub(super) async fn confirm_cases_against_stored(&mut self, suspects: &[usize], level: f64) {
        for (&case, fresh) in suspects.iter().zip(self.against_stored(suspects, self.design.cap()).await) {
            let evidence = &mut self.cases[case];
            evidence.fresh = fresh;
            evidence.finding = match () {
                _ if self.is_halted => Finding::Unsettled,
                _ if exact_pass_test([(fresh.0, fresh.1)]).lower <= level => Finding::Regressed,
                _ if bayes_factor(fresh) < 1.0 => Finding::Nothing,
                _ => Finding::Unsettled,
            };
        }
    }

    pub(super) async fn confirm_suite_against_stored(&mut self, cases: &[usize], level: f64) -> Finding {
        let fresh = self.against_stored(cases, self.design.runs.max(5)).await;
        match exact_pass_test(fresh.iter().map(|tallies| (tallies.0, tallies.1))).lower {
            _ if self.is_halted => Finding::Unsettled,
            p_value if p_value <= level => Finding::Regressed,
            _ => Finding::Nothing,
        }
    }

    async fn against_stored(&mut self, cases: &[usize], runs: usize) -> Vec<Tallies> {
        let wanted: Vec<_> = cases.iter().flat_map(|&case| vec![(Side::Candidate, case); runs]).collect();
        let drawn = self.draw(&wanted).await;
        let stored = self.last_runs.iter().flatten().next().map_or(&[][..], Vec::as_slice);
        let tallies = |(&case, fresh): (&usize, &[Option<_>])| {
            Tallies(stored[case], fresh.iter().flatten().map(|run: &super::Observation| run.passed).collect())
        };
        cases.iter().zip(drawn.chunks(runs)).map(tallies).collect()
    }
}
