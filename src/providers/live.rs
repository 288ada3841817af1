//! Asks a provider's free model endpoint when its models end. Three providers publish that.

use std::time::Duration;

use reqwest::header::HeaderValue;
use serde_json::Value;
use url::Url;

use super::{endpoint::Endpoint, protocol::OLDER_ANTHROPIC_VERSION};
use crate::{
    domain::{Date, Env, Route},
    net,
    registry::{Lifecycle, LiveFact},
};

pub const ROUTES: [Route; 3] = [Route::OpenAi, Route::Anthropic, Route::OpenRouter];
const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BYTES: usize = 32 << 20;

/// What the provider says of those `ids` that it lists. The error says why it could not be asked.
pub async fn ask(route: Route, ids: &[&str], env: &Env) -> Result<Vec<LiveFact>, String> {
    let endpoint = Endpoint::new(route, "", env).map_err(|error| error.message)?;
    let http = net::client(env, &endpoint.base).map_err(|error| error.message)?;
    let get = async |url: Url| {
        let mut headers = endpoint.credentials.headers("GET", &url, b"").unwrap_or_default();
        if route == Route::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(OLDER_ANTHROPIC_VERSION));
        }
        let response = http.get(url).headers(headers).timeout(TIMEOUT).send().await.map_err(net::cause)?;
        if !response.status().is_success() {
            return Err(format!("HTTP {}", response.status()));
        }
        serde_json::from_slice::<Value>(&net::body(response, MAX_BYTES).await?)
            .map_err(|_| "the reply is not JSON".to_owned())
    };
    let mut list_url = endpoint.below(if route == Route::Anthropic { &["v1", "models"] } else { &["models"] });
    let source = format!("{}://{}{}", list_url.scheme(), net::host_of(&list_url), list_url.path());
    if route == Route::Anthropic {
        list_url.query_pairs_mut().append_pair("limit", "1000");
    }
    let list = get(list_url).await?;
    let rows = list["data"].as_array().ok_or("the reply holds no list of models")?;

    let mut facts = Vec::new();
    for id in ids {
        let row = match rows.iter().find(|row| row["id"] == *id) {
            Some(row) => Some(row.clone()),
            // Anthropic's list leaves out aliases and retired models, but it answers for each by name.
            None if route == Route::Anthropic => get(endpoint.below(&["v1", "models", id])).await.ok(),
            None => None,
        };
        let lifecycle = row.and_then(|row| lifecycle(&row));
        facts.extend(lifecycle.map(|lifecycle| LiveFact {
            route,
            id: (*id).to_owned(),
            lifecycle,
            source: source.clone(),
        }));
    }
    Ok(facts)
}

/// `None` if the row does not say, as from a gateway that leaves these fields out.
fn lifecycle(row: &Value) -> Option<Lifecycle> {
    let end = ["shutdown_date", "retires_at", "expiration_date"].iter().find_map(|field| row.get(field))?;
    let day = end.as_str().and_then(|text| text.get(..10)?.parse::<Date>().ok());
    Some(match row["lifecycle"].as_str() {
        Some("retired") => Lifecycle::Retired(day),
        Some("deprecated") => Lifecycle::Ending(day),
        _ if end.is_null() => Lifecycle::Active,
        _ => Lifecycle::Ending(Some(day?)),
    })
}
