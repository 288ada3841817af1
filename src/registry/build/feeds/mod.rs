//! The public feeds. Each parser takes the rows it understands and passes over the rest.

mod catalogues;
pub mod genai_prices;
mod litellm;
mod retirement_lists;

use serde_json::Value;

use crate::{
    domain::{Date, ModelName, Price, Route},
    registry::{Confidence, Event, EventType, Limit, Model, Precision, ids},
};

pub struct Feed {
    pub name: &'static str,
    /// Its name in a folder of feeds.
    pub file: &'static str,
    /// `None` for a feed that is published only inside a package.
    pub url: Option<&'static str>,
    read: fn(&Value) -> Facts,
}

pub const FEEDS: &[Feed] = &[
    Feed {
        name: "models-dev",
        file: "models-dev-api.json",
        url: Some(catalogues::MODELS_DEV_URL),
        read: catalogues::models_dev,
    },
    Feed { name: "litellm", file: "litellm-model-prices.json", url: Some(litellm::URL), read: litellm::read },
    Feed {
        name: genai_prices::NAME,
        file: "genai-prices.json",
        url: Some(genai_prices::URL),
        read: genai_prices::read,
    },
    Feed { name: "pi-catalog", file: "pi-catalog.json", url: None, read: catalogues::pi_catalog },
    Feed {
        name: "openrouter",
        file: "openrouter-models.json",
        url: Some(catalogues::OPENROUTER_URL),
        read: catalogues::openrouter,
    },
    Feed {
        name: "deprecations-info",
        file: "deprecations-info.json",
        url: Some("https://deprecations.info/v1/deprecations.json"),
        read: retirement_lists::deprecations_info,
    },
    Feed { name: "model-retire", file: "model-retire.json", url: None, read: retirement_lists::model_retire },
];

/// Whose word counts on capabilities, limits and release dates, strongest first.
pub const CATALOGUE_RANK: [&str; 5] = ["models-dev", "openrouter", "litellm", "pi-catalog", genai_prices::NAME];
/// The same for prices. Only genai-prices dates them, and the rest go by how quickly they follow a change.
pub const PRICE_RANK: [&str; 5] = ["openrouter", genai_prices::NAME, "pi-catalog", "litellm", "models-dev"];

#[derive(Default)]
pub struct Facts {
    pub models: Vec<Model>,
    /// Rows that leave out whether the model takes a response schema, which is not the same as "no".
    pub silent_on_schemas: Vec<(Route, String)>,
    pub endings: Vec<Ending>,
    pub aliases: Vec<((Route, String), Vec<String>)>,
    pub price_rules: Vec<genai_prices::PriceRule>,
}

pub struct Ending {
    route: Route,
    model: String,
    effective: Date,
    source: String,
    successor_hint: Option<String>,
    is_from_provider: bool,
}

impl Feed {
    pub fn parse(&self, bytes: &[u8]) -> Result<Facts, String> {
        let json = serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)
            .map_err(|error| format!("it is not JSON: {error}"))?;
        let mut facts = (self.read)(&json);
        facts.models.retain(|model| ModelName::is_id(&model.id));
        // Retirement lists also name products, such as "Agent Builder".
        facts
            .endings
            .retain(|ending| ModelName::is_id(&ending.model) && ending.model.contains(|c: char| !c.is_alphabetic()));
        Ok(facts)
    }
}

impl Ending {
    fn new(route: Route, model: &str, effective: &Value, source: &Value) -> Option<Self> {
        Some(Self {
            route,
            model: ids::Profile::of(model).map_or(model, |profile| profile.base).to_owned(),
            effective: effective.as_str()?.parse().ok()?,
            source: source.as_str().filter(|source| source.starts_with("https://"))?.to_owned(),
            successor_hint: None,
            is_from_provider: false,
        })
    }

    fn suggesting(self, successor: &Value) -> Self {
        Self { successor_hint: successor.as_str().filter(|id| ModelName::is_id(id)).map(str::to_owned), ..self }
    }

    pub fn to_event(&self, feed: &str, today: Date) -> Event {
        // xAI reroutes a retired ID to a newer model, and the lists call that a shutdown.
        let kind = if self.route == Route::Xai { EventType::Reroute } else { EventType::Retirement };
        let mut event = Event::new(self.route, &self.model, kind, Some(self.effective), &self.source, today);
        if !self.is_from_provider {
            (event.confidence, event.date_precision) = (Confidence::Low, Some(Precision::Estimated));
        }
        event.detail.successor_hint.clone_from(&self.successor_hint);
        event.detail.via = vec![feed.to_owned()];
        event.detail.feed = Some(feed.to_owned());
        event
    }
}

/// The route behind a provider's name, as any of the feeds spells it.
fn route_named(provider: &str) -> Option<Route> {
    let name = provider.to_ascii_lowercase().replace([' ', '_'], "-");
    Some(match name.as_str() {
        "openai" | "text-completion-openai" => Route::OpenAi,
        "anthropic" => Route::Anthropic,
        "google" | "gemini" | "google-gemini-api" => Route::AiStudio,
        "aws" | "aws-bedrock" | "amazon-bedrock" | "bedrock" | "bedrock-converse" | "bedrock-mantle" => Route::Bedrock,
        "azure" | "azure-ai" | "azure-text" | "azure-cognitive-services" => Route::Azure,
        "mistral" | "codestral" => Route::Mistral,
        "xai" | "x-ai" => Route::Xai,
        "cohere" | "cohere-chat" => Route::Cohere,
        "groq" => Route::Groq,
        "deepseek" => Route::DeepSeek,
        "together" | "togetherai" | "together-ai" => Route::Together,
        "openrouter" => Route::OpenRouter,
        _ if name.starts_with("vertex-ai") || name.starts_with("google-vertex") => Route::Vertex,
        _ => return None,
    })
}

fn entries(json: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json.as_object().into_iter().flatten()
}

fn items(json: &Value) -> impl Iterator<Item = &Value> {
    json.as_array().into_iter().flatten()
}

fn lists(json: &Value, item: &str) -> bool {
    items(json).any(|listed| listed == item)
}

/// A rate in USD per million tokens, from a number or a string in `tokens` at a time.
fn rate(json: &Value, tokens: f64) -> Option<f64> {
    let amount = json.as_f64().or_else(|| json.as_str()?.parse().ok()).filter(|amount| *amount >= 0.0)?;
    // Rounded, so that 1e-7 a token and 0.1 a million compare equal.
    Some((amount * 1e12 / tokens).round() / 1e6)
}

/// From input, output, cache read and cache write. Feeds write zero or less for a price that they do not know.
fn price([input, output, cache_read, cache_write]: [&Value; 4], tokens: f64) -> Option<Price> {
    let cached = |json| rate(json, tokens).filter(|rate| *rate > 0.0);
    Some(Price {
        input: rate(input, tokens).filter(|input| *input > 0.0)?,
        output: rate(output, tokens).unwrap_or(0.0),
        cache_read: cached(cache_read),
        cache_write: cached(cache_write),
        ..Price::default()
    })
}

fn limit(context: &Value, output: &Value) -> Option<Limit> {
    Some(Limit { context: context.as_u64().filter(|context| *context > 0)?, output: output.as_u64().unwrap_or(0) })
}

/// Vertex takes an ID with or without `@default`, so it is filed without.
fn row(route: Route, id: &str, source: &str) -> Model {
    Model::new(route, id.trim_end_matches("@default"), source)
}
