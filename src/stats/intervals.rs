//! 95% intervals for rates, quantiles and agreement.

use super::{mean, quantile};

pub(super) const Z: f64 = 1.959_963_984_540_054;

/// Wilson's score interval, which stays honest at 0 and at 1.
pub fn wilson(rate: f64, trials: f64) -> [f64; 2] {
    let shrink = Z * Z / trials;
    let margin = Z * (rate * (1.0 - rate) / trials + shrink / (4.0 * trials)).sqrt();
    [-margin, margin].map(|margin| ((rate + shrink / 2.0 + margin) / (1.0 + shrink)).clamp(0.0, 1.0))
}

/// For the mean of rates, each given with its number of runs. Runs of one case are alike, so the sample is worth
/// between one trial for each case and one for each run; how far the cases differ says where.
pub fn clustered_interval(rates: &[(f64, usize)]) -> Option<[f64; 2]> {
    let (average, cases) = (mean(rates.iter().map(|(rate, _)| *rate))?, rates.len() as f64);
    let runs = rates.iter().map(|(_, runs)| *runs as f64).sum::<f64>();
    let spread = rates.iter().map(|(rate, _)| (rate - average).powi(2)).sum::<f64>() / (cases - 1.0);
    let worth = if spread > 1e-12 { cases * average * (1.0 - average) / spread } else { cases };
    Some(wilson(average, worth.clamp(cases, runs.max(cases))))
}

/// Between the ranks that a sample of this size leaves open. It cannot reach past the largest value seen.
pub fn quantile_interval(values: &mut [f64], share: f64) -> Option<[f64; 2]> {
    let [low, high] = wilson(share, values.len().max(1) as f64);
    Some([quantile(values, low)?, quantile(values, high)?])
}

/// Matthews' correlation of `[both yes, only the first, only the second, both no]`. It is 0 if either never varies.
pub fn matthews([yes, first, second, no]: [f64; 4]) -> f64 {
    let margins = (yes + first) * (yes + second) * (no + first) * (no + second);
    if margins > 0.0 { (yes * no - first * second) / margins.sqrt() } else { 0.0 }
}

/// The delta method on Fisher's z. Half a count is added to each cell, so that perfect agreement is not taken as sure.
pub fn matthews_interval(counts: [f64; 4]) -> [f64; 2] {
    const STEP: f64 = 1e-5;
    let smoothed = counts.map(|count| count + 0.5);
    let z = matthews(smoothed).atanh();
    let variance = (0..4).map(|cell| {
        let mut moved = smoothed;
        moved[cell] += STEP;
        smoothed[cell] * ((matthews(moved).atanh() - z) / STEP).powi(2)
    });
    let (margin, observed) = (Z * variance.sum::<f64>().sqrt(), matthews(counts).atanh());
    [z.min(observed) - margin, z.max(observed) + margin].map(f64::tanh)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::stats::{Random, seeded};

    fn coverage(truth: f64, mut interval: impl FnMut(&mut Random) -> [f64; 2]) -> f64 {
        let mut random = seeded(7);
        mean((0..1500).map(|_| interval(&mut random)).map(|[low, high]| f64::from(low <= truth && truth <= high)))
            .unwrap()
    }

    #[test]
    fn wilson_matches_scipy() {
        let [low, high] = wilson(0.9, 50.0);
        assert!((low - 0.786_398).abs() < 1e-6 && (high - 0.956_524).abs() < 1e-6, "{low} {high}");
    }

    #[test]
    fn a_score_is_covered_whether_cases_or_runs_vary() {
        // Each has a mean of 0.85: the share of hard cases, their pass rate, and that of the rest.
        for (hard, low, high) in [(0.15, 0.0, 1.0), (0.0, 0.0, 0.85), (0.25, 0.49, 0.97)] {
            for cases in [12, 100] {
                let covered = coverage(0.85, |random| {
                    let rate = |_| {
                        let chance = if random.random_bool(hard) { low } else { high };
                        ((0..5).filter(|_| random.random_bool(chance)).count() as f64 / 5.0, 5)
                    };
                    clustered_interval(&(0..cases).map(rate).collect::<Vec<_>>()).unwrap()
                });
                assert!((0.90..0.99).contains(&covered), "{hard} {cases}: {covered}");
            }
        }
    }

    #[test]
    fn agreement_is_covered() {
        for shares in [[0.65, 0.05, 0.07, 0.23], [0.3, 0.2, 0.2, 0.3], [0.85, 0.01, 0.02, 0.12]] {
            for labels in [30, 80, 300] {
                let covered = coverage(matthews(shares), |random| {
                    let mut counts = [0.0; 4];
                    for _ in 0..labels {
                        let draw = random.random::<f64>();
                        counts[(1..4).filter(|&cell| draw >= shares[..cell].iter().sum()).count()] += 1.0;
                    }
                    matthews_interval(counts)
                });
                assert!((0.93..=0.999).contains(&covered), "{shares:?} {labels}: {covered}");
            }
        }
    }
}
