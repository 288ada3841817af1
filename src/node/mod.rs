//! The Node addon. It converts arguments and delegates.

use napi_derive::napi;

/// Runs a command as the `swapcheck` bin does, on this process's stdio, and returns its exit code.
#[napi(catch_unwind)]
pub fn run(arguments: Vec<String>) -> u32 {
    crate::cli::run(arguments.into_iter().map(Into::into)).into()
}

#[napi]
pub fn version() -> &'static str {
    crate::domain::VERSION
}
