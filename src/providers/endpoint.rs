//! Where each route is reached, and with which key. Both come from the environment alone:
//! nothing in a repo, and so nothing in a pull request, can send a key elsewhere.

use reqwest::header::{HeaderMap, HeaderValue};
use url::Url;

use super::protocol::Protocol;
use crate::{
    domain::{Env, Error, Result, Route},
    net,
};

struct Vendor {
    route: Route,
    /// Ours first, then the vendor's own.
    base_variables: &'static [&'static str],
    default_base: &'static str,
    key_variables: &'static [&'static str],
}

const fn vendor(
    route: Route,
    base_variables: &'static [&'static str],
    default_base: &'static str,
    key_variables: &'static [&'static str],
) -> Vendor {
    Vendor { route, base_variables, default_base, key_variables }
}

const VENDORS: &[Vendor] = &[
    vendor(
        Route::OpenAi,
        &["SWAPCHECK_OPENAI_BASE_URL", "OPENAI_BASE_URL"],
        "https://api.openai.com/v1",
        &["OPENAI_API_KEY"],
    ),
    vendor(
        Route::Anthropic,
        &["SWAPCHECK_ANTHROPIC_BASE_URL", "ANTHROPIC_BASE_URL"],
        "https://api.anthropic.com",
        &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    ),
    vendor(
        Route::AiStudio,
        &["SWAPCHECK_GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"],
        "https://generativelanguage.googleapis.com",
        &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    ),
    vendor(
        Route::OpenRouter,
        &["SWAPCHECK_OPENROUTER_BASE_URL"],
        "https://openrouter.ai/api/v1",
        &["OPENROUTER_API_KEY"],
    ),
    vendor(Route::Local, &["SWAPCHECK_LOCAL_BASE_URL"], "", &["SWAPCHECK_LOCAL_API_KEY"]),
];

pub struct Endpoint {
    pub route: Route,
    pub base: Url,
    /// Marked sensitive, so that they print masked.
    pub headers: HeaderMap,
}

impl Endpoint {
    pub fn new(route: Route, env: &Env) -> Result<Self> {
        let vendor = VENDORS.iter().find(|vendor| vendor.route == route).ok_or_else(|| {
            Error::usage(format!("models on {route} cannot be called"))
                .help("test the same model on its maker's API or on openrouter, as `route:id`")
        })?;
        let (variable, base) =
            env.first(vendor.base_variables).unwrap_or((vendor.base_variables[0], vendor.default_base));
        if base.is_empty() {
            return Err(Error::usage(format!("{variable} is not set"))
                .help(format!("export {variable}=http://127.0.0.1:8080/v1, with your server's port")));
        }
        let base = net::secure_url(base, variable)?;

        let mut headers = HeaderMap::new();
        match env.first(vendor.key_variables) {
            Some((variable, key)) => {
                let (name, value) = match route {
                    Route::Anthropic if variable == "ANTHROPIC_API_KEY" => ("x-api-key", key.to_owned()),
                    Route::AiStudio => ("x-goog-api-key", key.to_owned()),
                    _ => ("authorization", format!("Bearer {key}")),
                };
                let mut value = HeaderValue::from_str(&value).map_err(|_| {
                    Error::usage(format!("{variable} holds a character that no key has")).help("copy the key again")
                })?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
            None if route == Route::Local || route == Route::OpenAi && net::is_loopback(&base) => {}
            None => {
                let variable = vendor.key_variables[0];
                return Err(Error::usage(format!("{variable} is not set, and calls to {route} need it"))
                    .help(format!("export {variable}=<your key>")));
            }
        }
        if route == Route::Anthropic {
            // The later version rejects sampling parameters on every model, so a case that sets them could not be replayed.
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        Ok(Self { route, base, headers })
    }

    pub fn protocol(&self, needs_responses_api: bool) -> Protocol {
        match self.route {
            Route::Anthropic => Protocol::Messages,
            Route::AiStudio => Protocol::Gemini,
            Route::OpenAi if needs_responses_api => Protocol::Responses,
            _ => Protocol::Chat,
        }
    }

    pub fn url(&self, protocol: Protocol, model: &str) -> Url {
        match protocol {
            Protocol::Chat => self.below(&["chat", "completions"]),
            Protocol::Responses => self.below(&["responses"]),
            Protocol::Messages => self.below(&["v1", "messages"]),
            Protocol::Gemini => self.below(&["v1beta", "models", &format!("{model}:generateContent")]),
        }
    }

    /// Each segment is escaped, so that a model's ID cannot change the path.
    pub fn below(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        // People often end a base URL with the version that the path starts with.
        let is_repeated = segments
            .first()
            .is_some_and(|first| self.base.path().trim_end_matches('/').rsplit('/').next() == Some(first));
        url.path_segments_mut()
            .expect("an http URL has a path")
            .pop_if_empty()
            .extend(&segments[usize::from(is_repeated)..]);
        url
    }
}
