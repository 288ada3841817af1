//! The snapshot's events: every curated announcement, and what the feeds know beyond them.

use std::collections::{BTreeMap, HashMap};

use super::{Curated, feeds::Facts};
use crate::{
    domain::{Date, Route, date},
    registry::{Confidence, Event, EventType, Listing, Model, ModelKind, Precision, Snapshot, ids},
};

/// Older steps in a price list are history, not news.
const RECENT_DAYS: i64 = 30;

/// The model that an ending is about, however a source spells it.
fn subject(route: Route, id: &str) -> (Route, String) {
    let base = ids::Profile::of(id).map_or(id, |profile| profile.base);
    (route, base.to_ascii_lowercase())
}

pub fn merge(
    curated: &Curated,
    fresh: &BTreeMap<&'static str, Facts>,
    previous: &Snapshot,
    models: &[Model],
    today: Date,
    conflicts: &mut Vec<String>,
) -> Vec<Event> {
    let mut events = curated.events.clone();
    for event in &events {
        for other in &event.detail.conflicts {
            conflicts.push(date_conflict(event, &other.via, other.effective));
        }
    }
    events.extend(feed_endings(curated, fresh, previous, today, conflicts));
    events.extend(price_steps(curated, models, today));
    events.extend(api_version_changes(curated, models));

    let first_seen: HashMap<_, _> = previous.events.iter().map(|event| (&event.id, event.first_seen)).collect();
    for event in &mut events {
        event.first_seen = first_seen.get(&event.id).map_or(event.first_seen, |seen| event.first_seen.min(*seen));
    }
    events
}

fn date_conflict(kept: &Event, via: &str, other: Option<Date>) -> String {
    let show = |day: Option<Date>| day.map_or("no date".to_owned(), |day| day.to_string());
    format!("{}:{} {}: kept {}, {via} says {}", kept.route, kept.model, kept.kind, show(kept.effective), show(other))
}

fn feed_endings(
    curated: &Curated,
    fresh: &BTreeMap<&'static str, Facts>,
    previous: &Snapshot,
    today: Date,
    conflicts: &mut Vec<String>,
) -> Vec<Event> {
    let mut announced: HashMap<_, Vec<&Event>> = HashMap::new();
    for event in curated.events.iter().filter(|event| event.kind.is_ending()) {
        announced.entry(subject(event.route, &event.model)).or_default().push(event);
        if event.detail.version.is_some() {
            announced.entry(subject(event.route, ids::undated(&event.model))).or_default().push(event);
        }
    }
    let told = fresh.iter().flat_map(|(feed, facts)| facts.endings.iter().map(|ending| ending.to_event(feed, today)));
    // A feed that failed keeps its word. One that dropped a date to come has withdrawn it; a past one is history.
    let kept = previous.events.iter().filter(|event| event.detail.feed.is_some()).flat_map(|event| {
        let standing =
            event.detail.via.iter().filter(move |feed| !fresh.contains_key(feed.as_str()) || event.is_past(today));
        standing.map(|feed| {
            let mut claim = event.clone();
            (claim.detail.feed, claim.detail.via) = (Some(feed.clone()), vec![feed.clone()]);
            claim.confidence = if event.confidence == Confidence::High { Confidence::High } else { Confidence::Low };
            claim
        })
    });

    let mut by_model: BTreeMap<_, Vec<Event>> = BTreeMap::new();
    for event in told.chain(kept) {
        let about = subject(event.route, &event.model);
        let is_excluded = curated
            .excluded
            .iter()
            .any(|row| subject(row.route, &row.model) == about && Some(row.effective) == event.effective);
        if is_excluded || curated.floors.iter().any(|floor| floor.was_mistaken_for(&event)) {
            continue;
        }
        match announced.get(&about) {
            Some(known) if known.iter().any(|known| has_date(known, event.effective)) => {}
            Some(known) => conflicts.push(date_conflict(known[0], &event.detail.via.join(", "), event.effective)),
            None => by_model.entry(about).or_default().push(event),
        }
    }
    by_model.into_values().filter_map(|claims| settle(claims, conflicts)).collect()
}

fn has_date(event: &Event, day: Option<Date>) -> bool {
    event.effective == day
        || event.region_schedule.iter().any(|row| Some(row.effective) == day)
        || event.detail.conflicts.iter().any(|other| other.effective == day)
}

/// The provider's own word wins. Among datasets the earliest date does, and two that agree are worth more.
fn settle(mut claims: Vec<Event>, conflicts: &mut Vec<String>) -> Option<Event> {
    // Fresh claims come first, so what a feed says now replaces what it said before.
    let mut heard = Vec::new();
    claims.retain(|claim| {
        let is_new = !heard.contains(&claim.detail.feed);
        heard.push(claim.detail.feed.clone());
        is_new
    });
    claims.sort_by_key(|claim| (claim.confidence != Confidence::High, claim.effective, claim.detail.feed.clone()));
    let mut claims = claims.into_iter();
    let mut kept = claims.next()?;
    for other in claims {
        if other.effective == kept.effective {
            kept.confidence = kept.confidence.max(Confidence::Medium);
            kept.detail.via.extend(other.detail.via);
        } else {
            conflicts.push(date_conflict(&kept, &other.detail.via.join(", "), other.effective));
        }
    }
    kept.detail.via.sort();
    kept.detail.via.dedup();
    Some(kept)
}

/// Steps in a price list that no announcement covers. OpenRouter's prices wobble daily, so they make no events.
fn price_steps(curated: &Curated, models: &[Model], today: Date) -> Vec<Event> {
    let mut events = Vec::new();
    for model in models.iter().filter(|model| model.route != Route::OpenRouter) {
        let is_announced = |day: Date| {
            let mut own = curated
                .events
                .iter()
                .filter(|event| event.route == model.route && event.model.eq_ignore_ascii_case(&model.id));
            own.any(|event| event.effective == Some(day) || event.kind.is_ending() && event.is_past(day))
        };
        for [before, after] in model.prices.array_windows() {
            let Some(day) = after.from.filter(|day| date::days_between(*day, today) <= RECENT_DAYS) else { continue };
            if before.cost() != after.cost() && !is_announced(day) {
                let mut event =
                    Event::new(model.route, &model.id, EventType::PriceChange, Some(day), &model.source, today);
                (event.confidence, event.date_precision) = (Confidence::Low, Some(Precision::Estimated));
                (event.detail.price_before, event.detail.price_after) = (Some(before.cost()), Some(after.cost()));
                event.detail.via = vec![super::feeds::genai_prices::NAME.to_owned()];
                events.push(event);
            }
        }
    }
    events
}

/// A change that comes with an API version holds for every model on the route, those released since too.
fn api_version_changes(curated: &Curated, models: &[Model]) -> Vec<Event> {
    let changes: Vec<_> = curated.events.iter().filter(|event| event.detail.api_version.is_some()).collect();
    let live = models.iter().filter(|model| model.status == Listing::Active && model.kind() == ModelKind::Chat);
    live.filter(|model| !changes.iter().any(|change| change.route == model.route && change.model == model.id))
        .filter_map(|model| {
            let change = changes.iter().find(|change| change.route == model.route)?;
            let mut event =
                Event::new(model.route, &model.id, change.kind, change.effective, &change.source, change.last_verified);
            event.params.clone_from(&change.params);
            event.confidence = Confidence::Medium;
            event.notes = Some(
                "The API version applies this to every model, including those released after the notice.".to_owned(),
            );
            event.detail.api_version.clone_from(&change.detail.api_version);
            Some(event)
        })
        .collect()
}
