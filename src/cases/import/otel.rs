//! OpenTelemetry spans and log records, in each convention. All are rewritten as a request and an answer.

use std::{borrow::Cow, collections::hash_map::Entry};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::{
    Found,
    exchange::{self, Exchange, FAILED, NO_CONTENT, NOT_A_CHAT, Reason, decoded, first},
};
use crate::{cases::shapes::items, domain::json::string};

pub const LISTS: [&str; 2] = ["spans", "logRecords"];
pub const SWITCH: &str = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only (true in older versions, whose text goes to the logs: then import a folder with both files)";
/// Calls whose messages have begun and whose answer has not come. Past this many, they are taken to have failed.
const MOST_OPEN_CALLS: usize = 20_000;
const MAX_INDEX: usize = 10_000;
const USED_MEMBERS: [&str; 8] = ["spanId", "span_id", "context", "eventName", "event_name", "body", "status", "events"];
const USED_PREFIXES: [&str; 6] = ["gen_ai.", "llm.", "ai.", "openinference.", "error.", "event."];

/// The older convention spreads a call over several log records and a span.
pub enum Piece {
    Message(Value),
    Answer(Value),
    /// The request without its messages.
    Settings(String),
}

fn plain(value: Value) -> Value {
    let Value::Object(mut tagged) = value else { return value };
    let Some((tag, mut inner)) = tagged
        .keys()
        .next()
        .cloned()
        .filter(|tag| tagged.len() == 1 && tag.ends_with("Value"))
        .and_then(|tag| tagged.shift_remove_entry(&tag))
    else {
        return if tagged.is_empty() { Value::Null } else { tagged.into() };
    };
    match (tag.as_str(), inner.get_mut("values").map(Value::take)) {
        ("arrayValue", Some(Value::Array(values))) => values.into_iter().map(plain).collect(),
        ("arrayValue", _) => json!([]),
        ("kvlistValue", values) => attributes(values.unwrap_or_default()),
        ("intValue", _) => inner.as_str().and_then(|text| text.parse::<i64>().ok()).map_or(inner, Value::from),
        _ => inner,
    }
}

fn attributes(list: Value) -> Value {
    let pair = |mut pair: Value| Some((string(&pair["key"])?, plain(pair.get_mut("value")?.take())));
    match list {
        Value::Array(pairs) => pairs.into_iter().filter_map(pair).collect(),
        other => other,
    }
}

/// The attributes below `prefix`, as the structure that their dotted names spell.
fn nested(attributes: &Value, prefix: &str) -> Value {
    let mut root = Value::Null;
    'names: for (name, value) in attributes.as_object().into_iter().flatten() {
        let Some(path) = name.strip_prefix(prefix) else { continue };
        let mut place = &mut root;
        // OpenInference wraps each item in a name of its own.
        for step in path.split('.').filter(|step| !["message", "message_content", "tool_call", "tool"].contains(step)) {
            let index = step.parse::<usize>().ok().filter(|index| *index < MAX_INDEX);
            if place.is_null() {
                *place = if index.is_some() { json!([]) } else { json!({}) };
            }
            place = match (place, index) {
                (Value::Array(list), Some(index)) => {
                    list.resize(list.len().max(index + 1), Value::Null);
                    &mut list[index]
                }
                (Value::Object(members), _) => {
                    members.entry(if step == "contents" { "parts" } else { step }).or_insert(Value::Null)
                }
                _ => continue 'names,
            };
        }
        // OpenLLMetry writes a list of parts as JSON, and other text must stay text.
        let structure = decoded(value);
        let is_text = path.ends_with("content")
            && !structure[0]["type"].as_str().is_some_and(|kind| kind == "text" || kind == "image_url");
        *place = if is_text || path.ends_with(".text") { value.clone() } else { structure.into_owned() };
    }
    root
}

/// The request without its messages.
fn settings(attributes: &Value) -> Value {
    let mut request = decoded(&attributes["llm.invocation_parameters"]).as_object().cloned().unwrap_or_default();
    for (name, value) in attributes.as_object().into_iter().flatten() {
        if let Some(name) = ["gen_ai.request.", "ai.settings."].iter().find_map(|prefix| name.strip_prefix(prefix)) {
            request.insert(name.to_owned(), value.clone());
        }
    }
    let mut set = |name: &str, value: Value| {
        if !value.is_null() {
            request.entry(name).or_insert(value);
        }
    };
    set("model", first(attributes, &["ai.model.id", "gen_ai.response.model", "llm.model_name"]).clone());
    let listed = [
        decoded(first(attributes, &["gen_ai.tool.definitions", "ai.prompt.tools"])).into_owned(),
        nested(attributes, "llm.request.functions."),
        nested(attributes, "llm.tools."),
    ];
    let tools = listed
        .iter()
        .filter_map(Value::as_array)
        .flatten()
        .map(|tool| decoded(tool.get("json_schema").unwrap_or(tool)).into_owned());
    set("tools", tools.collect());
    let schema = decoded(first(attributes, &["gen_ai.request.structured_output_schema", "ai.schema"]));
    let kind = first(attributes, &["gen_ai.output.type", "gen_ai.openai.request.response_format"]);
    set(
        "response_format",
        match schema["type"].as_str() {
            _ if !schema.is_object() => kind.as_str().map(|kind| json!({"type": kind})).into(),
            Some("json_object" | "json_schema" | "text") => schema.into_owned(),
            _ => json!({"schema": schema}),
        },
    );
    request.into()
}

/// A message or an answer of the older convention, from its event.
fn piece(name: &str, mut body: Value) -> Option<Piece> {
    let role = name.strip_prefix("gen_ai.")?;
    if role == "choice" {
        let mut message = decoded(&body["message"]).into_owned();
        if items(&message)
            .iter()
            .any(|item| item["role"].is_null() && item["content"].is_null() && item["tool_calls"].is_null())
        {
            message = json!({"content": if message.as_object().is_some_and(Map::is_empty) { &Value::Null } else { &body["message"] }});
        }
        let members = message.as_object_mut()?;
        members.extend([
            ("role".to_owned(), json!("assistant")),
            ("finish_reason".to_owned(), body["finish_reason"].clone()),
        ]);
        return (body["index"].as_u64().unwrap_or(0) == 0).then_some(Piece::Answer(message));
    }
    if !body.is_object() {
        body = json!({"content": body});
    }
    body["role"] = role.strip_suffix(".message")?.into();
    Some(Piece::Message(body))
}

fn in_span_events(record: &mut Value) -> (Value, Value) {
    let (mut input, mut output) = (Vec::new(), Value::Null);
    for event in record.get_mut("events").and_then(Value::as_array_mut).into_iter().flatten() {
        let body = attributes(event.get_mut("attributes").map(Value::take).unwrap_or_default());
        match event["name"].as_str().unwrap_or_default() {
            "gen_ai.content.prompt" => input = items(&as_messages(&body["gen_ai.prompt"])).to_vec(),
            "gen_ai.content.completion" => output = as_messages(&body["gen_ai.completion"]),
            name => match piece(name, body) {
                Some(Piece::Message(message)) => input.push(message),
                Some(Piece::Answer(answer)) => output = answer,
                _ => {}
            },
        }
    }
    (if input.is_empty() { Value::Null } else { input.into() }, output)
}

fn as_messages(value: &Value) -> Value {
    Some(decoded(value))
        .filter(|list| list[0]["role"].is_string())
        .map_or_else(|| value.clone(), |list| list.into_owned())
}

fn content(attributes: &Value, record: &mut Value) -> (Value, Value) {
    let get = |names: &[&str]| decoded(first(attributes, names)).into_owned();
    if !attributes["gen_ai.input.messages"].is_null() {
        return (get(&["gen_ai.input.messages"]), get(&["gen_ai.output.messages"]));
    }
    if !attributes["ai.prompt.messages"].is_null() {
        let text = first(attributes, &["ai.response.text", "ai.response.object"]);
        let answer = json!({"role": "assistant", "content": text, "tool_calls": get(&["ai.response.toolCalls"])});
        return (get(&["ai.prompt.messages"]), answer);
    }
    for (input, output) in [("gen_ai.prompt.", "gen_ai.completion."), ("llm.input_messages.", "llm.output_messages.")] {
        let input = nested(attributes, input);
        if input.is_array() {
            let mut answer = nested(attributes, output)[0].clone();
            answer.as_object_mut().map(|members| members.entry("role").or_insert(json!("assistant")));
            return (input, answer);
        }
    }
    match attributes["gen_ai.prompt"] {
        Value::Null => in_span_events(record),
        _ => (as_messages(&attributes["gen_ai.prompt"]), as_messages(&attributes["gen_ai.completion"])),
    }
}

/// Most of a record is attributes that hold strings, so those are read without a map for each.
fn parsed_attributes(raw: &RawValue) -> serde_json::Result<Value> {
    #[derive(Deserialize)]
    struct Pair<'a> {
        key: String,
        #[serde(borrow)]
        value: Option<&'a RawValue>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Text {
        string_value: String,
    }
    if !raw.get().starts_with('[') {
        return serde_json::from_str(raw.get());
    }
    let pairs = serde_json::from_str::<Vec<Pair>>(raw.get())?
        .into_iter()
        .filter(|pair| USED_PREFIXES.iter().any(|prefix| pair.key.starts_with(prefix)));
    let read = |Pair { key, value }| {
        let value = value.map_or("null", RawValue::get);
        let is_text = value.trim_start_matches(['{', ' ']).starts_with("\"stringValue\"");
        Ok((
            key,
            if is_text {
                serde_json::from_str::<Text>(value)?.string_value.into()
            } else {
                plain(serde_json::from_str(value)?)
            },
        ))
    };
    pairs.map(read).collect()
}

pub fn read(json: &[u8]) -> serde_json::Result<Found> {
    let members: indexmap::IndexMap<Cow<str>, &RawValue> = serde_json::from_slice(json)?;
    let attributes = members.get("attributes").map(|raw| parsed_attributes(raw)).transpose()?.unwrap_or_default();
    let used = members.iter().filter(|(name, _)| USED_MEMBERS.contains(&name.as_ref()));
    let record = used
        .map(|(name, raw)| Ok((name.to_string(), serde_json::from_str::<Value>(raw.get())?)))
        .collect::<serde_json::Result<_>>()?;
    Ok(found_in(record, attributes))
}

fn found_in(mut record: Value, attributes: Value) -> Found {
    let body = plain(record.get_mut("body").map(Value::take).unwrap_or_default());
    let span = string(first(&record, &["spanId", "span_id"])).or(string(&record["context"]["span_id"]));
    let span = span.map(|id| id.trim_start_matches("0x").to_owned());
    let event = first(&record, &["eventName", "event_name"]).as_str().or(attributes["event.name"].as_str());
    if let Some((piece, span)) = event.and_then(|name| piece(name, decoded(&body).into_owned())).zip(span.as_ref()) {
        return Found::Piece(span.clone(), piece);
    }
    let kind = first(&attributes, &["gen_ai.operation.name", "llm.request.type", "openinference.span.kind"]).as_str();
    let is_chat = match attributes["ai.operationId"].as_str() {
        Some(operation) => operation.ends_with(".doGenerate") || operation.ends_with(".doStream"),
        None => kind.map_or(attributes["gen_ai.request.model"].is_string(), |kind| {
            ["chat", "text_completion", "generate_content", "completion", "responses", "LLM"].contains(&kind)
        }),
    };
    let status = first(&record["status"], &["code", "status_code"]);
    if !is_chat {
        return Found::LeftOut(NOT_A_CHAT);
    } else if status == 2
        || status.as_str().is_some_and(|status| status.ends_with("ERROR"))
        || !attributes["error.type"].is_null()
    {
        return Found::LeftOut(FAILED);
    }
    let (mut request, (input, output)) = (settings(&attributes), content(&attributes, &mut record));
    if let Some(span) = span.as_ref().filter(|_| input.is_null()) {
        return Found::Piece(span.clone(), Piece::Settings(request.to_string()));
    }
    request["system"] = decoded(&attributes["gen_ai.system_instructions"]).into_owned();
    request["messages"] = input;
    let finish =
        first(&attributes, &["gen_ai.response.finish_reasons", "llm.finish_reason", "ai.response.finishReason"]);
    match items(finish).first().is_some_and(|reason| reason == "length") {
        true => Found::LeftOut(exchange::CUT_OFF),
        false => Exchange::of(&request, &output).map(|exchange| Exchange { id: span, ..exchange }).into(),
    }
}

/// Puts the pieces of a call together.
#[derive(Default)]
pub struct Joiner {
    open: FxHashMap<String, Vec<Value>>,
    /// By the hash of a span's ID. Most spans are alike, so each has only the number of its settings.
    spans: FxHashMap<u64, u32>,
    settings: indexmap::IndexSet<String>,
    /// The spans whose content was found.
    answered: FxHashSet<u64>,
    failed: usize,
    /// Some span came after its call's answer, so a second reading would know more.
    pub has_late_spans: bool,
}

impl Joiner {
    pub fn add(&mut self, span: String, piece: Piece) -> Option<Result<Exchange, Reason>> {
        let key = super::hash(&span);
        match piece {
            Piece::Message(message) => {
                if self.open.len() > MOST_OPEN_CALLS {
                    self.failed += self.open.drain().count();
                }
                self.open.entry(span).or_default().push(message);
            }
            Piece::Settings(settings) => {
                if let Entry::Vacant(slot) = self.spans.entry(key) {
                    slot.insert(self.settings.insert_full(settings).0 as u32);
                    self.has_late_spans |= self.answered.contains(&key);
                }
            }
            Piece::Answer(answer) => {
                let known = self.spans.get(&key).and_then(|at| serde_json::from_str(&self.settings[*at as usize]).ok());
                let mut request = known.unwrap_or_else(|| json!({}));
                request["messages"] = self.open.remove(&span).into();
                self.answered.insert(key);
                return Some(Exchange::of(&request, &answer).map(|exchange| Exchange { id: Some(span), ..exchange }));
            }
        }
        None
    }

    /// For a call that one record held whole, so that its bare span is not taken for another call.
    pub fn note_answered(&mut self, span: &str) {
        self.answered.insert(super::hash(&span));
    }

    /// Counts the calls that never came together, and makes ready for a second reading.
    pub fn finish(&mut self) -> [(Reason, usize); 2] {
        let bare = self.spans.keys().filter(|span| !self.answered.contains(span)).count();
        [(FAILED, std::mem::take(&mut self.failed) + self.open.drain().count()), (NO_CONTENT, bare)]
    }
}
