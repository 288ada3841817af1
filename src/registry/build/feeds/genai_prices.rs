//! Pydantic's genai-prices: the one feed with prices by date. It names models by pattern.

use fancy_regex::Regex;
use serde_json::Value;

use super::{Facts, entries, items, price, rate, route_named};
use crate::domain::{Price, PriceTier, Route};

pub const NAME: &str = "genai-prices";
pub const URL: &str = "https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json";

pub struct PriceRule {
    route: Route,
    id: String,
    pattern: Pattern,
    pub prices: Vec<Price>,
}

enum Pattern {
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Regex(Box<Regex>),
    Any(Vec<Pattern>),
    All(Vec<Pattern>),
}

impl Pattern {
    fn read(json: &Value) -> Option<Self> {
        let (test, operand) = entries(json).next()?;
        let text = || operand.as_str().map(str::to_ascii_lowercase);
        let parts = || items(operand).map(Self::read).collect::<Option<_>>();
        match test.as_str() {
            "equals" => text().map(Self::Equals),
            "starts_with" => text().map(Self::StartsWith),
            "ends_with" => text().map(Self::EndsWith),
            "contains" => text().map(Self::Contains),
            "regex" => Some(Self::Regex(Box::new(Regex::new(operand.as_str()?).ok()?))),
            "or" => parts().map(Self::Any),
            "and" => parts().map(Self::All),
            _ => None,
        }
    }

    fn matches(&self, id: &str) -> bool {
        match self {
            Self::Equals(text) => id == text,
            Self::StartsWith(text) => id.starts_with(text),
            Self::EndsWith(text) => id.ends_with(text),
            Self::Contains(text) => id.contains(text),
            Self::Regex(regex) => regex.is_match(id).unwrap_or(false),
            Self::Any(parts) => parts.iter().any(|part| part.matches(id)),
            Self::All(parts) => parts.iter().all(|part| part.matches(id)),
        }
    }
}

impl PriceRule {
    pub fn covers(&self, route: Route, id: &str) -> bool {
        let is_same_route = route == self.route || (route, self.route) == (Route::Vertex, Route::AiStudio);
        is_same_route && self.pattern.matches(&id.to_ascii_lowercase())
    }

    /// The rule was written for this very model. OpenRouter's prices move too fast for its copy of them to lead.
    pub fn names(&self, id: &str) -> bool {
        self.route != Route::OpenRouter && self.id.eq_ignore_ascii_case(id)
    }
}

pub fn read(json: &Value) -> Facts {
    let mut facts = Facts::default();
    for provider in items(json) {
        let Some(route) = provider["id"].as_str().and_then(route_named) else { continue };
        facts.price_rules.extend(items(&provider["models"]).filter_map(|model| {
            let prices = Some(history(&model["prices"])).filter(|prices| !prices.is_empty())?;
            Some(PriceRule {
                route,
                id: model["id"].as_str()?.to_owned(),
                pattern: Pattern::read(&model["match"])?,
                prices,
            })
        }));
    }
    facts
}

fn history(json: &Value) -> Vec<Price> {
    let mut prices: Vec<Price> = one_price(json).into_iter().collect();
    for step in items(json) {
        let Some(mut price) = one_price(&step["prices"]) else { continue };
        let is_hourly = step["constraint"]["start_time"].is_string();
        price.from = step["constraint"]["start_date"].as_str().and_then(|day| day.parse().ok());
        match prices.last_mut().filter(|_| is_hourly) {
            // A budget must hold at any hour, so the dearest time of day stands for the whole day.
            Some(day) if price.output > day.output => *day = Price { from: day.from, ..price },
            Some(_) => {}
            None => prices.push(price),
        }
    }
    prices.sort_by_key(|price| price.from);
    prices
}

/// Each rate is a number, or `{base, tiers}`.
fn one_price(json: &Value) -> Option<Price> {
    let rates = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok"].map(|name| &json[name]);
    let base = price(rates.map(|rate| rate.get("base").unwrap_or(rate)), 1e6)?;
    let tiers = items(&rates[0]["tiers"]).filter_map(|tier| {
        let output = items(&rates[1]["tiers"]).find(|other| other["start"] == tier["start"]);
        let output = output.and_then(|other| rate(&other["price"], 1e6)).unwrap_or(base.output);
        Some(PriceTier { above: tier["start"].as_u64()?, input: rate(&tier["price"], 1e6)?, output })
    });
    Some(Price { tiers: tiers.collect(), ..base.clone() })
}
