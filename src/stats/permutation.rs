//! Permutation tests that shuffle the two models' labels within each case, so that no case is compared with another.

use rand::seq::SliceRandom;
use statrs::distribution::{Discrete, Hypergeometric};

use super::{Random, Tally};

const SHUFFLES: usize = 1999;
/// Once this many shuffles are as extreme as the data, the p-value is plainly large (Besag and Clifford, 1991).
const ENOUGH_EXTREMES: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Tails {
    /// The chance that the second model passes this seldom, or less.
    pub lower: f64,
    pub upper: f64,
}

impl Tails {
    pub fn two_sided(self) -> f64 {
        (2.0 * self.lower.min(self.upper)).min(1.0)
    }
}

/// The exact test on the second model's total passes. Under shuffling, its passes in one case are hypergeometric.
pub fn exact_pass_test(cases: impl IntoIterator<Item = (Tally, Tally)>) -> Tails {
    // Totals are counted from the fewest passes that each case allows.
    let (mut chances, mut observed) = (vec![1.0], 0);
    for (first, second) in cases {
        let (runs, passes) = (first.runs + second.runs, first.passes + second.passes);
        let (fewest, most) = (passes.saturating_sub(first.runs), passes.min(second.runs));
        let Some(shuffled) =
            Hypergeometric::new(runs as u64, passes as u64, second.runs as u64).ok().filter(|_| fewest < most)
        else {
            continue;
        };
        let mut next = vec![0.0; chances.len() + most - fewest];
        for count in fewest..=most {
            let chance = shuffled.ln_pmf(count as u64).exp();
            next[count - fewest..].iter_mut().zip(&chances).for_each(|(total, earlier)| *total += earlier * chance);
        }
        (chances, observed) = (next, observed + second.passes - fewest);
    }
    Tails {
        lower: chances[..=observed].iter().sum::<f64>().min(1.0),
        upper: chances[observed..].iter().sum::<f64>().min(1.0),
    }
}

/// A Monte Carlo p-value for the size of the sum of `difference` over all cases.
pub fn shuffle_test<T: Copy + PartialEq>(
    cases: &[(Vec<T>, Vec<T>)],
    difference: impl Fn(&[T], &[T]) -> f64,
    random: &mut Random,
) -> f64 {
    let compared = cases.iter().filter(|(first, second)| !first.is_empty() && !second.is_empty());
    let mut pooled: Vec<_> =
        compared.map(|(first, second)| ([first.as_slice(), second].concat(), first.len())).collect();
    pooled.retain(|(values, _)| values.iter().any(|value| *value != values[0]));
    let observed: f64 = pooled.iter().map(|(values, split)| difference(&values[..*split], &values[*split..])).sum();
    let mut extremes = 0;
    for shuffles in 1..=SHUFFLES {
        let shuffled = pooled.iter_mut().map(|(values, split)| {
            let (first, second) = values.partial_shuffle(random, *split);
            difference(first, second)
        });
        extremes += usize::from(shuffled.sum::<f64>().abs() >= observed.abs() - 1e-9);
        if extremes == ENOUGH_EXTREMES {
            return extremes as f64 / shuffles as f64;
        }
    }
    (extremes + 1) as f64 / (SHUFFLES + 1) as f64
}
