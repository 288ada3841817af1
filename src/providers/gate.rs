//! How many calls one host gets at once. The number halves on a rate limit, and creeps back while calls succeed.

use std::{cell::Cell, time::Duration};

use tokio::{
    sync::{Mutex, Notify},
    time::{Instant, sleep_until},
};

pub struct Gate {
    ceiling: f64,
    limit: Cell<f64>,
    in_flight: Cell<usize>,
    closed_until: Cell<Instant>,
    /// When the limit was last cut. Calls sent before then are not news.
    cut_at: Cell<Instant>,
    /// Keeps callers in order, so that models stay interleaved.
    line: Mutex<()>,
    freed: Notify,
}

pub struct Pass<'a> {
    gate: &'a Gate,
    entered_at: Instant,
}

impl Gate {
    pub fn new(ceiling: usize) -> Self {
        let (ceiling, now) = (ceiling as f64, Cell::new(Instant::now()));
        Self {
            ceiling,
            limit: Cell::new(ceiling),
            in_flight: Cell::new(0),
            closed_until: now.clone(),
            cut_at: now,
            line: Mutex::new(()),
            freed: Notify::new(),
        }
    }

    pub async fn enter(&self) -> Pass<'_> {
        let _first_in_line = self.line.lock().await;
        loop {
            if self.closed_until.get() > Instant::now() {
                sleep_until(self.closed_until.get()).await;
            } else if self.in_flight.get() as f64 + 1.0 > self.limit.get() {
                self.freed.notified().await;
            } else {
                self.in_flight.set(self.in_flight.get() + 1);
                return Pass { gate: self, entered_at: Instant::now() };
            }
        }
    }
}

impl Pass<'_> {
    pub fn succeeded(&self) {
        let limit = self.gate.limit.get();
        self.gate.limit.set((limit + 1.0 / limit).min(self.gate.ceiling));
    }

    /// No call goes to this host for `pause`.
    pub fn was_limited(&self, pause: Duration) {
        let (gate, now) = (self.gate, Instant::now());
        gate.closed_until.set(gate.closed_until.get().max(now + pause));
        if self.entered_at >= gate.cut_at.get() {
            gate.limit.set((gate.limit.get() / 2.0).max(1.0));
            gate.cut_at.set(now);
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.gate.in_flight.set(self.gate.in_flight.get() - 1);
        self.gate.freed.notify_waiters();
    }
}
