//! The Node addon. It converts arguments and delegates.

mod api;
mod options;
mod schemas;

use napi::{
    Env, Status,
    bindgen_prelude::Object,
    threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode},
};
use napi_derive::napi;
use tokio_util::sync::CancellationToken;

use crate::{net::Stop, ops::Context};

/// Runs a command as the `swapcheck` bin does, on this process's stdio, and returns its exit code.
#[napi(catch_unwind)]
pub fn run(arguments: Vec<String>) -> u32 {
    crate::run(arguments.into_iter().map(Into::into)).into()
}

/// The JSON Schemas from which `schemas/` and the TypeScript types are generated.
#[napi]
pub fn schemas() -> String {
    schemas::all().to_string()
}

/// One call of the API, which can be stopped.
#[napi]
#[derive(Default)]
pub struct Call(CancellationToken);

#[napi]
impl Call {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn stop(&self) {
        self.0.cancel();
    }

    /// Takes and resolves to JSON. It has a thread of its own, since a long test must not hold one of Node's four.
    #[napi]
    pub fn start<'n>(
        &self,
        node: &'n Env,
        request: String,
        on_progress: ThreadsafeFunction<String, (), String, Status, false>,
    ) -> napi::Result<Object<'n>> {
        let (deferred, promise) = node.create_deferred()?;
        let context = Context { stop: Stop::OnRequest(self.0.clone()), ..Context::new(Default::default()) };
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let report = |progress| {
                on_progress.call(serde_json::json!(progress).to_string(), ThreadsafeFunctionCallMode::NonBlocking);
            };
            let answer = api::answer(&request, context, &report);
            deferred.resolve(move |_| Ok(answer));
        })?;
        Ok(promise)
    }
}

/// As much as a process's main thread has.
const STACK_BYTES: usize = 8 << 20;
