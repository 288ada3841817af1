//! Each paid run, written down as it arrives, so that an interrupted command can go on without paying twice.

use serde::{Deserialize, Serialize};

use super::{Contender, report::Run};
use crate::{
    domain::{Result, hash::hash16},
    project::{Project, ledger::Ledger},
};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub seed: u64,
    /// Its position among the trial's models.
    pub model: usize,
    /// See [`Case::key`](crate::cases::Case::key). Empty for a call that only counts toward the limit.
    pub case: String,
    pub run: Run,
}

/// Each list of models has its own.
pub fn of(project: &Project, models: &[Contender]) -> Result<Ledger> {
    let identity = |Contender { target, revision }: &Contender| {
        let revised = revision.as_ref().map(|revision| hash16(&(&revision.variant.params, &revision.appended)));
        (target.name(), target.host(), revised)
    };
    Ledger::new(project, &hash16(&models.iter().map(identity).collect::<Vec<_>>()))
}
