//! The statistics behind a verdict. Nothing here knows about models.

mod intervals;
mod permutation;

pub use intervals::{clustered_interval, matthews, matthews_interval, quantile_interval, wilson};
pub use permutation::{Tails, exact_pass_test, shuffle_test};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    stats_tests::{Alternative, fishers_exact},
};

const RESAMPLES: usize = 2000;

/// A generator whose stream is the same on every platform and release, so that a seed can be published.
pub type Random = ChaCha8Rng;

pub fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tally {
    pub passes: usize,
    pub runs: usize,
}

impl Tally {
    pub fn failures(self) -> usize {
        self.runs - self.passes
    }

    /// `None` without runs.
    pub fn rate(self) -> Option<f64> {
        (self.runs > 0).then(|| self.passes as f64 / self.runs as f64)
    }

    pub fn add(&mut self, passed: bool) {
        self.passes += usize::from(passed);
        self.runs += 1;
    }
}

impl FromIterator<bool> for Tally {
    fn from_iter<I: IntoIterator<Item = bool>>(outcomes: I) -> Self {
        let mut tally = Self::default();
        outcomes.into_iter().for_each(|passed| tally.add(passed));
        tally
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.passes, self.runs)
    }
}

/// Fisher's exact test, two-sided.
pub fn fisher(a: Tally, b: Tally) -> f64 {
    let table = [a.passes, a.failures(), b.passes, b.failures()].map(|count| count as u64);
    fishers_exact(&table, Alternative::TwoSided).unwrap_or(1.0).min(1.0)
}

/// The q-value of each p-value, in the same order.
pub fn benjamini_hochberg(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut q_values, mut smallest) = (vec![1.0; p_values.len()], 1.0_f64);
    for (rank, &index) in order.iter().enumerate().rev() {
        smallest = smallest.min(p_values[index] * p_values.len() as f64 / (rank + 1) as f64);
        q_values[index] = smallest;
    }
    q_values
}

/// `None` for no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// Interpolates between ranks, as NumPy does by default. `None` for no values.
pub fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let rank = share * values.len().checked_sub(1)? as f64;
    let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

/// The 95% percentile bootstrap interval of the mean. On few values that is too narrow, so it is widened as Student's t is.
pub fn bootstrap_interval(values: &[f64], random: &mut Random) -> [f64; 2] {
    let resample = |_| mean(values.iter().map(|_| values[random.random_range(0..values.len() as u32) as usize]));
    let mut means: Vec<_> = (0..RESAMPLES).filter_map(resample).collect();
    let (centre, count) = (mean(values.iter().copied()).unwrap_or(0.0), values.len() as f64);
    let widening = StudentsT::new(0.0, 1.0, count - 1.0)
        .map_or(1.0, |t| t.inverse_cdf(0.975) / intervals::Z * (count / (count - 1.0)).sqrt());
    [0.025, 0.975].map(|share| centre + widening * (quantile(&mut means, share).unwrap_or(0.0) - centre))
}

/// Expected values are from SciPy 1.17.1.
#[cfg(test)]
mod tests {
    use super::*;

    fn tallies([a, of_a, b, of_b]: [usize; 4]) -> (Tally, Tally) {
        (Tally { passes: a, runs: of_a }, Tally { passes: b, runs: of_b })
    }

    fn assert_near(found: &[f64], expected: &[f64], within: f64) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= within), "{found:?} is not {expected:?}");
    }

    #[test]
    fn fisher_matches_fisher_exact() {
        let tables = [[5, 5, 0, 5], [2, 2, 2, 5], [8, 10, 3, 12], [28, 30, 19, 30], [0, 2, 0, 5]];
        let expected = [0.007936507936507938, 0.4285714285714286, 0.029973122852379817, 0.010248938246969971, 1.0];
        assert_near(&tables.map(tallies).map(|(a, b)| fisher(a, b)), &expected, 1e-10);
    }

    #[test]
    fn q_values_match_false_discovery_control() {
        let found = benjamini_hochberg(&[0.01, 0.04, 0.03, 0.005, 0.5, 0.04]);
        assert_near(&found, &[0.03, 0.048, 0.048, 0.03, 0.5, 0.048], 1e-12);
    }

    #[test]
    fn the_exact_test_matches_convolved_hypergeom() {
        let tails =
            exact_pass_test([[2, 2, 3, 5], [1, 2, 1, 5], [2, 2, 5, 5], [2, 2, 4, 5], [0, 2, 2, 5]].map(tallies));
        assert_near(&[tails.lower, tails.upper], &[0.42338840298023944, 0.8681876378669366], 1e-10);
    }

    #[test]
    fn shuffling_matches_permutation_test_on_average() {
        let cases = [(vec![12.0, 15.0, 9.0, 20.0, 14.0], vec![22.0, 18.0, 25.0, 17.0, 30.0, 16.0])];
        let average = |values: &[f64]| mean(values.iter().copied()).unwrap();
        let p_values = (0..100).map(|seed| shuffle_test(&cases, |a, b| average(b) - average(a), &mut seeded(seed)));
        assert_near(&[mean(p_values).unwrap()], &[0.04112554112554113], 0.005);
    }

    #[test]
    fn the_interval_matches_percentile_bootstrap() {
        let tenths = [0, -2, 0, 1, -6, 0, 0, -4, 3, 0, -10, 0, 2, -2, 0, 0, -1, 5, 0, -3];
        let values = tenths.map(|tenths| f64::from(tenths) / 10.0);
        // SciPy gives -0.23 to 0.045 around -0.085, and t with 19 degrees of freedom widens that 1.096 times.
        assert_near(&bootstrap_interval(&values, &mut seeded(1)), &[-0.244, 0.057], 0.013);
    }
}
