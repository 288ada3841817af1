//! Which IDs in a project a command means, and how the new model is spelled in their place.

use std::collections::BTreeMap;

use crate::{
    domain::{ModelName, Route},
    exposure::Inventory,
    registry::{
        Deployment, Registry,
        ids::{self, Profile},
    },
};

/// The app's own route if the model is served there under any spelling, else the likeliest.
pub fn target_route(to: &ModelName, route: Route, registry: &Registry) -> Route {
    let stays =
        !route.is_hosted() || on_route(&to.id, route, registry).is_some() || registry.routes_of(&to.id).is_empty();
    to.route.unwrap_or_else(|| if stays { route } else { registry.likely_route(&to.id) })
}

fn on_route(id: &str, route: Route, registry: &Registry) -> Option<String> {
    if registry.resolve(&Deployment::new(route, id)).is_known() {
        return Some(id.to_owned());
    }
    let spelled = registry.same_model_everywhere(id).into_iter().find(|same| same.route == route)?.id;
    // Bedrock lists some models twice, and the ID behind their profiles is the one that its runtime API takes.
    let mut bases = registry.ids_on(route).into_iter().filter_map(Profile::of).map(|profile| profile.base);
    Some(bases.find(|base| ids::common_name(base) == ids::common_name(&spelled)).map_or(spelled, str::to_owned))
}

/// On Bedrock, a plain ID stands for each profile of it too, and each keeps its profile unless `to` names one.
pub fn moves(
    from: &str,
    to: &str,
    routes: (Route, Route),
    inventory: &Inventory,
    registry: &Registry,
) -> BTreeMap<String, String> {
    let to = on_route(to, routes.1, registry).unwrap_or(to.to_owned());
    let used = inventory.usages.iter().map(|usage| &usage.deployment).filter(|used| used.route == routes.0);
    let mut old: Vec<_> = used
        .map(|used| used.id.as_str())
        .filter(|id| *id == from || Profile::of(id).is_some_and(|profile| profile.base == from))
        .collect();
    old.extend(old.is_empty().then_some(from));
    let new = |old: &str| match Profile::of(old).filter(|_| routes.1 == Route::Bedrock && Profile::of(&to).is_none()) {
        Some(profile) => format!("{}.{to}", profile.name),
        None => to.clone(),
    };
    old.into_iter()
        .map(|old| (old.to_owned(), new(old)))
        .filter(|(old, new)| old != new || routes.0 != routes.1)
        .collect()
}
