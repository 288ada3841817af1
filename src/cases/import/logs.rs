//! The rows of LiteLLM and Langfuse.

use std::borrow::Cow;

use serde_json::{Map, Value, json, value::RawValue};

use super::{
    Found,
    exchange::{self, Exchange, FAILED, NO_CONTENT, NOT_A_CHAT, Reason, decoded, first},
};
use crate::{
    cases::shapes::items,
    domain::{
        Reply,
        json::{as_text, string},
        words::squashed,
    },
};

pub const LITELLM_SWITCH: &str =
    "set store_prompts_in_spend_logs: true under general_settings, and leave turn_off_message_logging off";
pub const LANGFUSE_SWITCH: &str =
    "export with the input and output columns (fields=io in the v2 API), and leave capture_input on";
const LITELLM_COLUMNS: &[&str] = &[
    "id",
    "requestid",
    "status",
    "calltype",
    "model",
    "customllmprovider",
    "messages",
    "modelparameters",
    "proxyserverrequest",
    "response",
];
const LANGFUSE_COLUMNS: &[&str] = &[
    "id",
    "type",
    "level",
    "status",
    "model",
    "providedmodelname",
    "modelparameters",
    "metadata",
    "input",
    "output",
    "expectedoutput",
    "datasetid",
    "datasetname",
    "observations",
];
/// What Langfuse's wrapper logs for a parameter that was not sent.
const LANGFUSE_DEFAULTS: [(&str, f64); 4] =
    [("temperature", 1.0), ("top_p", 1.0), ("frequency_penalty", 0.0), ("presence_penalty", 0.0)];
pub const NO_APP_PROMPT: &str = "app-prompt-missing";

/// The wanted columns, under names without case or separators. The rest is most of a row, and is not parsed.
fn columns(json: &[u8], wanted: &[&str]) -> serde_json::Result<Value> {
    let all: indexmap::IndexMap<Cow<str>, &RawValue> = serde_json::from_slice(json)?;
    let named = all
        .into_iter()
        .map(|(name, value)| (squashed(&name), value))
        .filter(|(name, _)| wanted.contains(&name.as_str()));
    named.map(|(name, value)| Ok((name.to_string(), serde_json::from_str::<Value>(value.get())?))).collect()
}

fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word))
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty)
}

pub fn litellm(json: &[u8]) -> serde_json::Result<Vec<Found>> {
    Ok(vec![litellm_call(columns(json, LITELLM_COLUMNS)?).into()])
}

fn litellm_call(mut row: Value) -> Result<Exchange, Reason> {
    let kind = row["calltype"].as_str().map(str::to_lowercase);
    let is_chat =
        |kind: &str| ["completion", "responses", "messages", "generate_content"].iter().any(|word| kind.contains(word));
    if is(&row["status"], "failure") {
        return Err(FAILED);
    } else if !kind.map_or(!row["messages"].is_null(), |kind| is_chat(&kind)) {
        return Err(NOT_A_CHAT);
    }
    let mut request = decoded(&row["proxyserverrequest"]).into_owned();
    if is_blank(&request) {
        let messages = row.get_mut("messages").map(Value::take).unwrap_or_default();
        request = decoded(&row["modelparameters"]).as_object().cloned().unwrap_or_default().into();
        request["messages"] = if messages.is_string() { decoded(&messages).into_owned() } else { messages };
    }
    let response = decoded(&row["response"]);
    if is_blank(&response) || is_blank(first(&request, &["messages", "input", "contents"])) {
        return Err(NO_CONTENT);
    }
    let exchange = Exchange::of(&request, &response)?;
    let answer = exchange.answer.iter().map(|answer| Cow::from(&answer.text));
    for text in exchange.prompt.messages.iter().map(|message| message.content.text()).chain(answer) {
        if text == "redacted-by-litellm" {
            return Err(NO_CONTENT);
        } else if text.contains("litellm_truncated") {
            return Err("calls that LiteLLM cut short (MAX_STRING_LENGTH_PROMPT_IN_DB raises its limit)");
        }
    }
    let prefix = format!("{}/", row["customllmprovider"].as_str().unwrap_or("openai"));
    let model = row["model"].as_str().map(|model| model.strip_prefix(&prefix).unwrap_or(model).to_owned());
    Ok(Exchange { id: string(first(&row, &["id", "requestid"])), model, ..exchange })
}

pub fn langfuse(json: &[u8]) -> serde_json::Result<Vec<Found>> {
    let row = columns(json, LANGFUSE_COLUMNS)?;
    let observations = row["observations"].as_array().map_or(&[][..], Vec::as_slice);
    if !observations.iter().any(|observation| is(&observation["type"], "GENERATION")) {
        return Ok(vec![langfuse_call(&row).into()]);
    }
    observations
        .iter()
        .map(|observation| Ok(langfuse_call(&columns(&serde_json::to_vec(observation)?, LANGFUSE_COLUMNS)?).into()))
        .collect()
}

fn langfuse_call(row: &Value) -> Result<Exchange, Reason> {
    let is_item = row.get("expectedoutput").is_some() || !first(row, &["datasetid", "datasetname"]).is_null();
    match () {
        _ if is(&row["status"], "ARCHIVED") => return Err("archived items"),
        _ if !is_blank(&row["type"]) && !is(&row["type"], "GENERATION") => return Err(NOT_A_CHAT),
        _ if is(&row["level"], "ERROR") => return Err(FAILED),
        _ if is_blank(&row["input"]) => return Err(if row["id"].is_null() { NOT_A_CHAT } else { NO_CONTENT }),
        _ => {}
    }
    let mut request = decoded(&row["modelparameters"]).as_object().cloned().unwrap_or_default();
    let is_default = |name: &str, value: &Value| {
        LANGFUSE_DEFAULTS.iter().any(|(own, default)| *own == name && as_text(value).parse() == Ok(*default))
    };
    request.retain(|name, value| !is_default(name, value));
    request.entry("response_format").or_insert(decoded(&decoded(&row["metadata"])["response_format"]).into_owned());

    let input = decoded(&row["input"]);
    let mut tags = Vec::new();
    match &*input {
        Value::Array(list) if list.iter().all(|item| first(item, &["role", "type"]).is_string()) => {
            // LangChain's handler logs each tool that is offered as a message.
            let (tools, messages): (Vec<_>, Vec<_>) =
                list.iter().cloned().partition(|item| item["content"]["function"].is_object());
            request.insert("messages".to_owned(), messages.into());
            request.entry("tools").or_insert(tools.iter().map(|tool| tool["content"].clone()).collect());
        }
        Value::Object(body) if first(&input, &["messages", "contents", "input"]).is_array() => {
            request.extend(body.clone())
        }
        other => {
            let only = other
                .as_object()
                .filter(|variables| variables.len() == 1)
                .and_then(|variables| variables.values().next());
            request.insert("messages".to_owned(), json!(as_text(only.unwrap_or(&row["input"]))));
            tags.push(NO_APP_PROMPT);
        }
    }
    let logged = first(row, &["output", "expectedoutput"]);
    let output = decoded(logged);
    let is_structured = items(&output).first().is_some_and(|item| {
        !first(item, &["role", "choices", "candidates", "call_id", "object"]).is_null() || item["type"] == "reasoning"
    });
    let answer = match () {
        _ if is_item && is_blank(logged) => None,
        _ if is_structured || is_blank(logged) => Some(exchange::answer(&output)?),
        _ => Some(Reply { text: as_text(logged), ..Reply::default() }),
    };
    let model = string(first(row, &["model", "providedmodelname"]));
    Ok(Exchange {
        id: string(&row["id"]),
        model,
        prompt: exchange::prompt(&request.into())?,
        answer,
        tags,
        ..Exchange::default()
    })
}
