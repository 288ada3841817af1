//! What every operation that spends has in common: it is planned and quoted first, and runs only once approved.

use futures_util::future::LocalBoxFuture;

use crate::{
    domain::{Error, Result},
    trial::{Progress, Quote},
};

/// Only a front end that has the user's consent to the quote makes one.
#[derive(Clone, Copy)]
pub struct Approved;

/// How a front end follows a run, and ends it early.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    pub on_progress: &'a dyn Fn(Progress),
    /// Gives a future that resolves when the run should stop.
    pub stop: &'a dyn Fn() -> LocalBoxFuture<'static, ()>,
}

pub trait Paid {
    type Outcome;

    fn quote(&self) -> &Quote;

    /// Everything is stored already, so there is nothing to consent to.
    fn makes_no_call(&self) -> bool {
        self.quote().max_calls == 0
    }

    fn run(self, approved: Approved, control: Control) -> Result<Self::Outcome>;
}

impl Control<'_> {
    /// Runs `work` to its end, or until the front end stops it.
    pub(super) fn drive<T>(self, work: impl Future<Output = Result<T>>, stopped: impl FnOnce() -> Error) -> Result<T> {
        crate::net::block_on(async {
            tokio::select! {
                biased;
                () = (self.stop)() => Err(stopped()),
                result = work => result,
            }
        })
    }
}
