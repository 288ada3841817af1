//! Joins what was found file by file: a call with the settings and callers that supply its model,
//! and each place with the one reading of it that counts.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    CalledModel, Occurrence, Role, Scan,
    calls::FoundCall,
    occurrence::{ALIAS_REASON, MOST_MODELS_USED},
    resolve::Input,
    sdk::{self, Host},
};
use crate::{
    domain::Route,
    registry::{Registry, ids},
};

/// What must match for a value to reach an input.
fn channel(input: &Input) -> (&str, bool) {
    match input {
        Input::Env(name) => (name, false),
        Input::Argument { function, .. } => (function, true),
    }
}

fn fits(supplied: &Input, wanted: &Input) -> bool {
    match (supplied, wanted) {
        (
            Input::Argument { name, position, function },
            Input::Argument { name: wanted_name, position: wanted_position, .. },
        ) => {
            // Too many unrelated functions are called `create` or `chat`.
            !sdk::may_send_request(function)
                && if position.is_some() { position == wanted_position } else { name == wanted_name }
        }
        _ => true,
    }
}

pub fn link(mut calls: Vec<FoundCall>, mut loose: Vec<Occurrence>, registry: &Registry, scan: &mut Scan) {
    let mut suppliers: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for occurrence in loose.iter().filter(|occurrence| occurrence.role == Role::Use) {
        if let Some(input) = occurrence.supplies.as_ref().filter(|input| !channel(input).0.is_empty()) {
            suppliers.entry(channel(input)).or_default().push((input, occurrence));
        }
    }
    for call in &mut calls {
        for wanted in &call.inputs {
            let supplied =
                suppliers.get(&channel(wanted)).into_iter().flatten().filter(|(input, _)| fits(input, wanted));
            call.occurrences.extend(
                supplied
                    .take(32)
                    .map(|(_, occurrence)| served_by(occurrence, call.site.route, call.site.region.clone(), registry)),
            );
        }
    }

    let aliases: BTreeSet<_> =
        loose.iter().filter(|occurrence| occurrence.reason == ALIAS_REASON).map(|alias| alias.model.clone()).collect();
    let plain_uses: FxHashSet<_> =
        loose.iter().filter(|found| found.role == Role::Use).map(|found| found.location.clone()).collect();
    let mut traced = Vec::new();
    for FoundCall { mut site, mut occurrences, unresolved, .. } in calls {
        let calls_proxy = |occurrence: &Occurrence| {
            occurrence.is_behind_proxy
                || site.client.starts_with("litellm") && site.method.to_lowercase().contains("router")
        };
        for alias in
            occurrences.iter_mut().filter(|occurrence| aliases.contains(&occurrence.model) && calls_proxy(occurrence))
        {
            alias.demote(Role::Mention, ALIAS_REASON);
        }
        // A call that can reach many models picks from a catalogue, except for those that stand apart from it.
        if occurrences.len() > MOST_MODELS_USED {
            let listed = occurrences.iter_mut().filter(|found| !plain_uses.contains(&found.location));
            listed.for_each(|found| found.demote(Role::Offered, "an entry of a picker or a catalogue"));
        }
        scan.unresolved.extend(unresolved.filter(|unresolved| unresolved.is_certain || occurrences.is_empty()));
        let sent = occurrences.iter().filter(|occurrence| !occurrence.is_ignored && occurrence.reason != ALIAS_REASON);
        site.ids_at = sent.clone().map(|sent| sent.location.clone()).collect();
        let models: BTreeSet<_> = sent.map(|sent| CalledModel { id: sent.model.clone(), route: sent.route }).collect();
        site.models = models.into_iter().collect();
        // An unknown function says less about an ID than its surroundings do.
        traced.extend(occurrences.into_iter().filter(|occurrence| occurrence.is_traced));
        scan.calls.push(site);
    }

    traced.append(&mut loose);
    scan.occurrences = one_reading_per_place(traced);
    for occurrence in &mut scan.occurrences {
        if occurrence.is_behind_proxy
            && aliases.contains(&occurrence.model)
            && !occurrence.excerpt.before.contains('/')
            && occurrence.route.is_none()
        {
            occurrence.demote(Role::Mention, ALIAS_REASON);
        }
    }
    scan.ignored =
        scan.occurrences.iter().filter(|occurrence| occurrence.is_ignored && occurrence.role < Role::Mention).count();
    scan.occurrences.retain(|occurrence| !occurrence.is_ignored);
    scan.unresolved.sort_by(|a, b| a.location.cmp(&b.location));
    scan.unresolved.dedup_by(|a, b| a.location == b.location);
}

/// The occurrence as a call on `route` reads it. An ID whose own spelling fixes the route keeps that.
fn served_by(occurrence: &Occurrence, route: Option<Route>, region: Option<String>, registry: &Registry) -> Occurrence {
    let mut served = occurrence.clone();
    let is_plain = ids::bare(&served.model) == served.model;
    let is_only_maker = served
        .route
        .is_none_or(|own| own.maker().is_some() && is_plain && route.is_some_and(|route| route.maker().is_none()));
    if route.is_some() && (is_only_maker || served.route == route) {
        let region = region.or(served.regions.pop());
        served.serve_from(route.map(Host::Route), region, registry);
        served.is_traced = true;
    }
    served
}

/// A call's reading beats a guess from the surroundings. One ID that several routes are asked for keeps each.
fn one_reading_per_place(mut all: Vec<Occurrence>) -> Vec<Occurrence> {
    fn order(occurrence: &Occurrence) -> impl Ord + '_ {
        let Occurrence { location, span, is_traced, role, route, regions, model, .. } = occurrence;
        (&location.file, span.end, !is_traced, role, route.is_none(), route, regions, model)
    }
    all.sort_by(|a, b| order(a).cmp(&order(b)));
    all.dedup_by(|later, kept| {
        let is_another_use = later.is_traced
            && later.role == Role::Use
            && (later.model != kept.model
                || later.route.is_some() && (later.route, &later.regions) != (kept.route, &kept.regions));
        later.location.file == kept.location.file && later.span.overlaps(kept.span) && !is_another_use
    });
    all
}
