//! Moves that would leave the app broken.

use crate::{
    domain::{Date, Error, Result, Route, words},
    exposure::wording,
    registry::{Deployment, Listing, ModelKind, Registry, ids},
};

pub fn check(from: &Deployment, to: &Deployment, registry: &Registry, today: Date) -> Result<()> {
    let refuse = |problem: String, cure: String| {
        Err(Error::usage(problem).help(format!("{cure}; --force makes the edit anyway")))
    };
    let find = format!("`swapcheck find {}` lists models that fit", from.id);
    let (old, new) = (registry.resolve(from), registry.resolve(to));
    let kinds = [(&old, from), (&new, to)]
        .map(|(resolved, deployment)| resolved.model.as_ref().map_or(ids::kind(&deployment.id), |model| model.kind()));
    let elsewhere = registry.routes_of(&to.id);
    match new.ending().filter(|ending| ending.is_past(today)) {
        // Only its owner knows what a local server holds.
        _ if to.route == Route::Local && from.route == Route::Local => Ok(()),
        _ if to.route != from.route => refuse(
            format!("the code calls {}, and a move to {} needs another client", from.route, to.route),
            "change the client by hand".to_owned(),
        ),
        Some(ending) => refuse(
            format!("{} {} on {}", to.id, wording::happening(ending, today, ending.is_certain()), to.route),
            find,
        ),
        None if !new.is_known() && !elsewhere.is_empty() => refuse(
            format!("the code calls {}, and {} is served only on {}", from.route, to.id, words::list(elsewhere)),
            "change the client by hand".to_owned(),
        ),
        None if !new.is_known() => refuse(wording::unknown(to, &new, registry), find),
        None if new.model.as_ref().is_some_and(|model| model.status == Listing::Retired) => {
            refuse(format!("{} is listed as retired", to.id), find)
        }
        None if kinds[0] != kinds[1] => {
            refuse(format!("{} is for {}, and {} is for {}", from.id, kinds[0], to.id, kinds[1]), find)
        }
        None if kinds[0] == ModelKind::Embedding => refuse(
            "vectors from two embedding models cannot be compared".to_owned(),
            "rebuild the stored vectors along with this change".to_owned(),
        ),
        None => Ok(()),
    }
}
