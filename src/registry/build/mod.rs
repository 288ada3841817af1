//! Builds a snapshot from the curated announcements and the public feeds. Pure: the caller fetches and writes.

mod catalogue;
mod curated;
mod events;
mod feeds;

use std::collections::BTreeMap;

pub use curated::{ANNOUNCEMENTS, Curated};
pub use feeds::{FEEDS, Feed};
use jiff::Timestamp;
use serde::Serialize;

use super::{EventType, Listing, Snapshot, ids};
use crate::domain::{Error, Result, date};

/// The share of its models or events that a build may lose.
const MAX_LOSS: f64 = 0.2;
/// A feed that gives under this share of the rows it gave before has changed shape.
const MIN_FEED_SHARE: f64 = 0.5;

pub struct Inputs<'a> {
    pub generated_at: Timestamp,
    pub curated: Curated,
    /// Each feed's bytes, or why there are none.
    pub feeds: Vec<(&'static Feed, Result<Vec<u8>, String>)>,
    pub previous: Option<&'a Snapshot>,
}

#[derive(Serialize)]
pub struct FeedReport {
    pub name: &'static str,
    pub models: usize,
    pub dates: usize,
    /// Why the feed was not used. Its earlier facts were kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

pub struct Built {
    pub snapshot: Snapshot,
    pub feeds: Vec<FeedReport>,
    pub conflicts: Vec<String>,
}

pub fn build(inputs: Inputs) -> Result<Built> {
    let nothing = Snapshot::default();
    let previous = inputs.previous.unwrap_or(&nothing);

    let (mut fresh, mut reports) = (BTreeMap::new(), Vec::new());
    for (feed, bytes) in inputs.feeds {
        let facts = bytes.and_then(|bytes| feed.parse(&bytes)).and_then(|facts| kept_its_shape(feed, facts, previous));
        let (models, dates) =
            facts.as_ref().map_or((0, 0), |facts| (facts.models.len() + facts.price_rules.len(), facts.endings.len()));
        reports.push(FeedReport { name: feed.name, models, dates, problem: facts.as_ref().err().cloned() });
        fresh.extend(facts.ok().map(|facts| (feed.name, facts)));
    }

    // Without a feed nothing was checked today, and a new date would pass old data off as fresh.
    let generated_at = match inputs.previous.filter(|_| fresh.is_empty()) {
        Some(previous) => previous.generated_at,
        None if fresh.is_empty() => {
            return Err(Error::usage("no feed could be read, and there is no previous snapshot")
                .help("go online, or give the feeds with --feeds or --feed"));
        }
        None => inputs.generated_at,
    };
    let today = date::day_of(generated_at);
    let mut conflicts = Vec::new();
    let mut models = catalogue::merge(&fresh, previous, &inputs.curated, today, &mut conflicts);
    let events = events::merge(&inputs.curated, &fresh, previous, &models, today, &mut conflicts);
    for model in &mut models {
        let base = ids::Profile::of(&model.id).map_or(&*model.id, |profile| profile.base);
        let own = events.iter().filter(|event| event.route == model.route && event.model.eq_ignore_ascii_case(base));
        for event in own.filter(|event| event.kind.is_ending()) {
            let is_gone = event.kind == EventType::Retirement && event.is_certain() && event.is_past(today);
            // A date on a generally available Azure model is a plan, not a deprecation.
            let is_plan = matches!(event.detail.stage.as_deref(), Some("GA" | "Preview")) && !event.is_past(today);
            if !is_plan && model.status != Listing::Retired {
                model.status = if is_gone { Listing::Retired } else { Listing::Deprecated };
            }
        }
    }

    for (what, before, after) in
        [("models", previous.models.len(), models.len()), ("events", previous.events.len(), events.len())]
    {
        if (after as f64) < before as f64 * (1.0 - MAX_LOSS) {
            let message =
                format!("this build has {after} {what} and the previous one had {before}, so nothing was written");
            return Err(
                Error::unavailable(message).help("check the inputs; to start afresh, delete the previous snapshot")
            );
        }
    }
    conflicts.sort();
    conflicts.dedup();
    let snapshot = Snapshot { generated_at, events, models, floors: inputs.curated.floors };
    Ok(Built { snapshot, feeds: reports, conflicts })
}

fn kept_its_shape(feed: &Feed, facts: feeds::Facts, previous: &Snapshot) -> Result<feeds::Facts, String> {
    let before = previous.models.iter().filter(|model| model.feeds.iter().any(|name| name == feed.name)).count();
    let usable = facts.models.iter().filter(|model| !model.prices.is_empty() || model.limit.is_some()).count();
    if usable + facts.endings.len() + facts.price_rules.len() == 0 {
        Err("its shape has changed: no row could be read".to_owned())
    } else if facts.price_rules.is_empty() && (usable as f64) < before as f64 * MIN_FEED_SHARE {
        Err(format!("its shape has changed: {usable} usable rows, down from {before}"))
    } else {
        Ok(facts)
    }
}
