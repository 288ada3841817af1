//! Talking to models: each provider's wire protocol, and the one metered client that every paid call goes through.

mod budget;
mod client;
mod endpoint;
mod failure;
mod gate;
pub mod live;
mod protocol;
mod target;

pub use client::{Answer, Client};
pub use failure::Failure;
pub use target::{Request, Target};

use crate::domain::{Env, Result, Route};

/// Whether the environment has what calls to this route need.
pub fn check_access(route: Route, env: &Env) -> Result<()> {
    endpoint::Endpoint::new(route, env).map(drop)
}
