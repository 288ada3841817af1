//! A model that is about to be called, and how a prompt is adapted to it.

use bytes::Bytes;
use url::Url;

use super::{
    endpoint::Endpoint,
    protocol::{Call, Protocol},
};
use crate::{
    domain::{Date, Env, Price, Prompt, Result, Route, Usd},
    net,
    registry::{Deployment, Effect, Event, Model, Passed, Registry, canonical_parameter, ids},
};

const DEFAULT_CAP: u64 = 1024;
/// Reasoning counts against the cap, and a small one would leave no room for the answer.
const DEFAULT_REASONING_CAP: u64 = 16_384;
/// Providers add a prompt of their own, which is longest when tools or a schema are offered.
const HIDDEN_PROMPT_TOKENS: u64 = 64;
const HIDDEN_TOOL_PROMPT_TOKENS: u64 = 1024;
/// Small models bill an image as tens of thousands of tokens, however few bytes it has.
const IMAGE_TOKENS: u64 = 50_000;

pub struct Target {
    pub id: String,
    pub route: Route,
    /// `None` if it is not known.
    pub price: Option<Price>,
    /// Its retirement or reroute, if one is announced.
    pub ending: Option<Event>,
    pub(super) endpoint: Endpoint,
    listing: Option<Model>,
}

/// One prompt, ready to be sent to one model any number of times.
pub struct Request {
    pub(super) protocol: Protocol,
    pub(super) url: Url,
    pub(super) body: Bytes,
    /// The most that one attempt can cost.
    pub worst_case: Usd,
    /// How it differs from the prompt as the case has it.
    pub adaptations: Vec<String>,
}

impl Target {
    pub fn new(route: Route, id: &str, registry: &Registry, env: &Env, today: Date) -> Result<Self> {
        let own = registry.resolve(&Deployment::new(route, id));
        // A local server that answers to a closed model's ID is a gateway, and somebody pays for its calls.
        let is_gateway = route == Route::Local && own.model.is_none() && ids::is_closed(id);
        let resolved = if is_gateway {
            registry.resolve(&Deployment::new(registry.likely_route(ids::bare(id)), ids::bare(id)))
        } else {
            own
        };
        let is_free = route == Route::Local && !is_gateway;
        let price =
            resolved.price_on(today).filter(|price| is_free || !price.is_zero()).or(is_free.then(Price::default));
        Ok(Self {
            id: id.to_owned(),
            route,
            price,
            ending: resolved.ending().cloned(),
            endpoint: Endpoint::new(route, env)?,
            listing: resolved.model,
        })
    }

    /// The host that will see the cases.
    pub fn host(&self) -> String {
        net::host_of(&self.endpoint.base)
    }

    pub fn request(&self, prompt: &Prompt) -> Request {
        let rules = self.listing.as_ref().and_then(|model| model.parameters.clone()).unwrap_or_default();
        let (mut params, mut adaptations) = (Passed::new(), Vec::new());
        let mut cap = prompt.max_tokens;
        for (name, value) in &prompt.params {
            match canonical_parameter(name) {
                Some("seed") => adaptations.push("seed is not sent, since runs must be independent".to_owned()),
                Some("max_tokens" | "max_completion_tokens" | "max_output_tokens") => cap = cap.or(value.as_u64()),
                Some(name) => drop(params.insert(name.to_owned(), value.clone())),
                None => adaptations.push(format!("{name} is not sent, since Swapcheck does not know it")),
            }
        }
        for (name, effect) in rules.effects(&params) {
            match effect {
                Effect::Rejected => {
                    params.shift_remove(&name);
                    adaptations.push(format!("{name} is not sent, since the model rejects it"));
                }
                Effect::Ignored => adaptations.push(format!("{name} is sent, but the model ignores it")),
                Effect::Replaced(value) => {
                    adaptations.push(format!("{name} is sent as {value}, the nearest that the model takes"));
                    params[&name] = value.into();
                }
                Effect::Renamed(_) => {}
            }
        }

        let protocol = self.endpoint.protocol(rules.needs_responses_api(&params, !prompt.tools.is_empty()));
        let cap = cap.unwrap_or_else(|| self.default_cap());
        let cap_name = rules.renamed.get("max_tokens").map_or("max_tokens", String::as_str);
        let mut call = Call { model: &self.id, route: self.route, prompt, cap, cap_name, params, notes: adaptations };
        let body = protocol.body(&mut call).to_string();
        let unsent = call.params.keys().map(|name| format!("{name} is not sent, since this API has no such parameter"));
        let adaptations = call.notes.iter().cloned().chain(unsent).collect();

        // A token is never shorter than a byte.
        let has_schemas = !prompt.tools.is_empty() || prompt.response_format.is_some();
        let images: usize = prompt.messages.iter().map(|message| message.content.images()).sum();
        let input = body.len() as u64
            + if has_schemas { HIDDEN_TOOL_PROMPT_TOKENS } else { HIDDEN_PROMPT_TOKENS }
            + images as u64 * IMAGE_TOKENS;
        let worst_case = self.price.as_ref().map_or(Usd::ZERO, |price| price.worst_case(input, cap));
        Request { protocol, url: self.endpoint.url(protocol, &self.id), body: body.into(), worst_case, adaptations }
    }

    fn default_cap(&self) -> u64 {
        let Some(model) = self.listing.as_ref().filter(|model| model.capabilities.is_some_and(|can| can.reasoning))
        else {
            return DEFAULT_CAP;
        };
        model
            .limit
            .map(|limit| limit.output)
            .filter(|most| *most > 0)
            .map_or(DEFAULT_REASONING_CAP, |most| most.min(DEFAULT_REASONING_CAP))
    }

    /// Whether a reply that names `served` came from this model. An alias's own snapshot is this model.
    pub fn is_served_by(&self, served: &str) -> bool {
        let plain = |id: &str| ids::bare(id).to_ascii_lowercase().replace('.', "-");
        let (asked, served) = (plain(&self.id), plain(served));
        let stem = ids::unaliased(&asked).trim_end_matches(":free");
        let moves = asked.ends_with("-latest") && ids::family_maker(&asked) == ids::family_maker(&served);
        // A local server may answer with its file's name.
        let is_file = self.route == Route::Local && !ids::is_closed(&self.id) && served.contains(stem);
        let is_alias = self.listing.iter().flat_map(|model| &model.aliases).any(|alias| plain(alias) == served);
        served == asked || ids::undated(&served) == stem || ids::undated(stem) == served || moves || is_file || is_alias
    }
}
