//! How long work is ended early: by Ctrl-C where Swapcheck owns the process, and by its caller where it does not.

use std::{future::pending, time::Duration};

use tokio_util::sync::CancellationToken;

use crate::domain::{Error, Result};

#[derive(Clone)]
pub enum Stop {
    OnSignal,
    /// Inside another program, whose signals are not ours to take.
    OnRequest(CancellationToken),
}

impl Stop {
    /// For work that never waits. With no handler installed, a signal ends the process by itself.
    pub fn check(&self) -> Result<()> {
        if matches!(self, Self::OnRequest(token) if token.is_cancelled()) {
            Err(Error::interrupted("stopped"))
        } else {
            Ok(())
        }
    }

    /// A terminal's Ctrl-C reaches any child too, which gets `grace` to end by itself.
    pub async fn wait(&self, grace: Duration) {
        if let Self::OnRequest(token) = self {
            return token.cancelled().await;
        }
        #[cfg(unix)]
        let terminated =
            async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok()?.recv().await };
        #[cfg(not(unix))]
        let terminated = pending::<Option<()>>();
        tokio::select! {
            Ok(()) = tokio::signal::ctrl_c() => tokio::time::sleep(grace).await,
            Some(()) = terminated => {}
            else => pending().await,
        }
    }
}
