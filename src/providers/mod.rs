//! Talking to models: each provider's wire protocol, and the one metered client that every paid call goes through.

mod budget;
mod client;
mod credentials;
mod endpoint;
mod failure;
mod gate;
pub mod live;
mod protocol;
mod target;

pub use client::{Answer, Client, Limits};
pub use failure::{Cause, Failure};
pub use target::{Request, Target};

use crate::domain::{Env, Result, Route};

/// Whether the environment has what calls to this model need.
pub fn check_access(route: Route, model: &str, env: &Env) -> Result<()> {
    endpoint::Endpoint::new(route, model, env).map(drop)
}
