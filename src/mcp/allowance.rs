//! What the server may spend in its whole life. A call holds its full budget while it runs, so that calls at the same
//! time cannot add up to more.

use std::{cell::Cell, sync::Mutex};

use crate::{
    domain::{Env, Error, Result, Usd},
    project::config::Dollars,
};

const TOTAL: &str = "SWAPCHECK_MCP_MAX_USD";

/// What is left. `None` if there is no cap.
pub struct Allowance(Option<Mutex<Usd>>);

/// Dropping it gives back what was not spent.
pub struct Share<'a> {
    allowance: &'a Allowance,
    pub budget: Usd,
    pub spent: Cell<Usd>,
}

impl Allowance {
    /// `None` unless spending is allowed.
    pub fn from_env(env: &Env) -> Result<Option<Self>> {
        let total = env
            .get(TOTAL)
            .map(str::parse::<Dollars>)
            .transpose()
            .map_err(|why| Error::usage(format!("{TOTAL}: {why}")))?;
        Ok((env.get("SWAPCHECK_MCP_ALLOW_SPEND") == Some("1")).then(|| Self(total.map(|total| Mutex::new(total.0)))))
    }

    fn left(&self) -> Option<std::sync::MutexGuard<'_, Usd>> {
        self.0.as_ref().map(|left| left.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    /// As much of `wanted` as is left.
    pub fn take(&self, wanted: Usd) -> Result<Share<'_>> {
        let mut budget = wanted;
        if let Some(mut left) = self.left() {
            if *left == Usd::ZERO {
                return Err(Error::usage(format!("all of {TOTAL} is spent, or held by a test that is running")));
            }
            budget = wanted.min(*left);
            *left = *left - budget;
        }
        Ok(Share { allowance: self, budget, spent: Cell::default() })
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        if let Some(mut left) = self.allowance.left() {
            *left = *left + self.budget - self.spent.get();
        }
    }
}
