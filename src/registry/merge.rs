//! Joins the three layers fact by fact. The overlay wins; otherwise a weaker source never overrides a stronger one.

use super::{Confidence, Event, Listing, Model, Registry, ids, layer::Layer};
use crate::domain::{Price, Route, date};

/// The published registry never deletes an event. A guess that it has stopped seeing was withdrawn.
const WITHDRAWN_AFTER_DAYS: i64 = 14;

impl Registry {
    /// The row for exactly this ID.
    pub fn model(&self, route: Route, id: &str) -> Option<Model> {
        let remote = self.remote.as_ref().and_then(|layer| Some((layer, listed_model(layer, route, id)?)));
        let shared = match (listed_model(&self.bundled, route, id), remote) {
            (Some(bundled), Some((layer, remote))) if layer.generated_at >= self.bundled.generated_at => {
                Some(updated(bundled, remote, layer))
            }
            (bundled, remote) => first_filled(bundled, remote.map(|(_, model)| model)),
        };
        first_filled(self.overlay.as_ref().and_then(|overlay| overlay.model(route, id)), shared)
    }

    /// The events of exactly this ID.
    pub fn events(&self, route: Route, id: &str) -> Vec<Event> {
        let mut events = self.bundled.events(route, id);
        if let Some(remote) = &self.remote {
            let mut newer = remote.events(route, id);
            newer.retain(|event| self.is_credible(event, remote));
            events = joined(events, newer, |a, b| (a.confidence, a.last_verified) >= (b.confidence, b.last_verified));
        }
        match &self.overlay {
            Some(overlay) => joined(events, overlay.events(route, id), |_, _| true),
            None => events,
        }
    }

    fn is_credible(&self, event: &Event, remote: &Layer) -> bool {
        let unseen_days = date::days_between(event.last_verified, date::day_of(remote.generated_at));
        let is_guess = event.confidence == Confidence::Low && event.detail.via.is_empty();
        let is_withdrawn = unseen_days > WITHDRAWN_AFTER_DAYS && !event.is_past(event.last_verified);
        // A profile's dates are worked out from its base ID, which is the one that AWS announces.
        let is_profile_copy = ids::Profile::of(&event.model).is_some();
        let mut floors = self.layers().flat_map(|layer| layer.floors(ids::undated(&event.model)));
        !(is_guess && (is_withdrawn || is_profile_copy)) && !floors.any(|floor| floor.was_mistaken_for(event))
    }
}

/// A row whose status no longer repeats its layer's events: those are weighed apart, and may be outranked.
fn listed_model(layer: &Layer, route: Route, id: &str) -> Option<Model> {
    let mut model = layer.model(route, id)?;
    if matches!(model.status, Listing::Deprecated | Listing::Retired) {
        let base = ids::Profile::of(id).map_or(id, |profile| profile.base);
        if layer.events(route, base).iter().any(|event| event.kind.is_ending()) {
            model.status = Listing::Active;
        }
    }
    Some(model)
}

fn first_filled(stronger: Option<Model>, weaker: Option<Model>) -> Option<Model> {
    match (stronger, weaker) {
        (Some(mut stronger), Some(weaker)) => {
            stronger.fill_from(weaker);
            Some(stronger)
        }
        (stronger, weaker) => stronger.or(weaker),
    }
}

fn updated(bundled: Model, mut remote: Model, layer: &Layer) -> Model {
    // A bare price comes from one catalogue, which lags. It is news only if we have never seen it.
    if remote.prices.is_empty()
        && !bundled.prices.is_empty()
        && let Some(cost) = remote.cost
    {
        let mut seen = bundled.prices.iter().map(Price::cost).chain(bundled.outranked_prices.iter().copied());
        remote.prices.clone_from(&bundled.prices);
        if !seen.any(|price| price == cost) {
            remote.prices.push(Price { from: Some(date::day_of(layer.generated_at)), ..cost.into() });
            remote.prices.sort_by_key(|price| price.from);
        }
    }
    remote.fill_from(bundled);
    remote
}

/// Where both lists speak of one fact, `prefers(upper, lower)` says whose word counts.
fn joined(mut lower: Vec<Event>, upper: Vec<Event>, prefers: impl Fn(&Event, &Event) -> bool) -> Vec<Event> {
    let mut kept = Vec::new();
    for mut event in upper {
        let twin = lower.iter().position(|other| other.id == event.id);
        match twin.or_else(|| lower.iter().position(|other| same_fact(other, &event))) {
            Some(at) if prefers(&event, &lower[at]) => {
                keep_details(&mut event, lower.remove(at));
                kept.push(event);
            }
            Some(_) => {}
            None => kept.push(event),
        }
    }
    lower.extend(kept);
    lower
}

fn same_fact(a: &Event, b: &Event) -> bool {
    let same_version = a.detail.version.is_none() || b.detail.version.is_none() || a.detail.version == b.detail.version;
    // Datasets cannot tell a reroute from a retirement.
    same_version && (a.kind.is_ending() && b.kind.is_ending() || a.kind == b.kind && a.effective == b.effective)
}

fn keep_details(winner: &mut Event, loser: Event) {
    if winner.detail == Default::default() {
        winner.detail = loser.detail;
        winner.detail.from_snapshot = false;
        winner.detail.recheck &= winner.effective == loser.effective;
    }
    if winner.region_schedule.is_empty() {
        return;
    }
    // AWS drops a region from its page once the model has ended there.
    for mut row in loser.region_schedule {
        row.regions.retain(|region| !winner.region_schedule.iter().any(|known| known.regions.contains(region)));
        if !row.regions.is_empty() {
            winner.effective = winner.effective.map(|date| date.min(row.effective));
            winner.region_schedule.push(row);
        }
    }
}
