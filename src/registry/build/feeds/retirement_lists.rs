//! Two lists of shutdown dates: deprecations.info and model-retire.

use serde_json::Value;

use super::{Ending, Facts, items, route_named};

pub fn deprecations_info(json: &Value) -> Facts {
    let ending = |row: &Value| {
        let route = route_named(row["provider"].as_str()?)?;
        let ending = Ending::new(route, row["model_id"].as_str()?, &row["shutdown_date"], &row["url"])?;
        Some(ending.suggesting(&row["replacement_models"][0]))
    };
    Facts { endings: items(json).filter_map(ending).collect(), ..Facts::default() }
}

pub fn model_retire(json: &Value) -> Facts {
    let mut facts = Facts::default();
    for row in items(&json["models"]) {
        let (Some(route), Some(id)) = (row["provider"].as_str().and_then(route_named), row["id"].as_str()) else {
            continue;
        };
        let aliases: Vec<_> = items(&row["aliases"]).filter_map(Value::as_str).collect();
        let endings =
            aliases.iter().chain([&id]).filter_map(|name| Ending::new(route, name, &row["retires_on"], &row["source"]));
        facts.endings.extend(endings.map(|ending| ending.suggesting(&row["replacement"])));
        if !aliases.is_empty() {
            facts.aliases.push(((route, id.to_owned()), aliases.into_iter().map(str::to_owned).collect()));
        }
    }
    facts
}
