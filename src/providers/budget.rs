//! The hard limit. An attempt's worst case is reserved before it is sent, so calls in flight cannot overrun it.

use std::cell::Cell;

use tokio::sync::Notify;

use crate::domain::Usd;

pub struct Budget {
    limit: Usd,
    spent: Cell<Usd>,
    reserved: Cell<Usd>,
    settled: Notify,
}

/// Dropped unsettled, as when a call is abandoned, it is charged in full: the provider may bill it.
pub struct Reservation<'a> {
    budget: &'a Budget,
    amount: Usd,
    charge: Usd,
}

impl Budget {
    pub fn new(limit: Usd, spent: Usd) -> Self {
        Self { limit, spent: Cell::new(spent), reserved: Cell::default(), settled: Notify::new() }
    }

    pub fn spent(&self) -> Usd {
        self.spent.get()
    }

    /// Waits for calls in flight if their settling could make room. `None` once nothing can.
    pub async fn reserve(&self, amount: Usd) -> Option<Reservation<'_>> {
        while self.spent.get() + amount <= self.limit {
            if self.spent.get() + self.reserved.get() + amount <= self.limit {
                self.reserved.set(self.reserved.get() + amount);
                return Some(Reservation { budget: self, amount, charge: amount });
            }
            self.settled.notified().await;
        }
        None
    }
}

impl Reservation<'_> {
    pub fn settle(mut self, charge: Usd) {
        self.charge = charge;
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let budget = self.budget;
        budget.reserved.set(budget.reserved.get() - self.amount);
        budget.spent.set(budget.spent.get() + self.charge);
        budget.settled.notify_waiters();
    }
}
