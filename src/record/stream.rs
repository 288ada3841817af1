//! Puts a streamed reply back together, as the body that the same call would have had without streaming.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::cases::shapes::items;

/// Null for a stream that did not reach its end.
pub fn whole_body(bytes: &[u8]) -> Value {
    let events: Vec<Value> = match serde_json::from_slice(bytes) {
        // Gemini streams an array unless it is asked for events.
        Ok(Value::Array(events)) => events,
        Ok(body) => return body,
        Err(_) => bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line.strip_prefix(b"data:")?).ok())
            .collect(),
    };
    let has = |key: &str| events.iter().any(|event| !event[key].is_null());
    let body = match () {
        _ if has("choices") => chat(&events),
        _ if has("candidates") => gemini(&events),
        _ if has("response") => events
            .iter()
            .rev()
            .map(|event| &event["response"])
            .find(|response| matches!(response["status"].as_str(), Some("completed" | "incomplete")))
            .cloned(),
        _ => anthropic(&events),
    };
    body.unwrap_or_default()
}

fn append(text: &mut Value, more: &Value) {
    match (text, more.as_str()) {
        (Value::String(text), Some(more)) => text.push_str(more),
        (text, Some(more)) => *text = more.into(),
        (_, None) => {}
    }
}

fn chat(events: &[Value]) -> Option<Value> {
    let choices = || {
        events
            .iter()
            .flat_map(|event| items(&event["choices"]))
            .filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0)
    };
    let (mut message, mut calls) = (json!({}), BTreeMap::new());
    for delta in choices().map(|choice| &choice["delta"]) {
        ["content", "refusal"].into_iter().for_each(|key| append(&mut message[key], &delta[key]));
        for part in delta["tool_calls"].as_array().into_iter().flatten() {
            let call = calls
                .entry(part["index"].as_u64().unwrap_or(calls.len() as u64))
                .or_insert_with(|| json!({"id": part["id"]}));
            ["name", "arguments"]
                .into_iter()
                .for_each(|key| append(&mut call["function"][key], &part["function"][key]));
        }
    }
    message["tool_calls"] = calls.into_values().collect();
    let finish = choices().find_map(|choice| choice["finish_reason"].as_str())?;
    Some(json!({"choices": [{"message": message, "finish_reason": finish}]}))
}

fn anthropic(events: &[Value]) -> Option<Value> {
    let mut blocks: BTreeMap<Option<u64>, Value> = BTreeMap::new();
    for event in events {
        let index = event["index"].as_u64();
        if event["content_block"].is_object() {
            blocks.insert(index, event["content_block"].clone());
        } else if let Some(block) = blocks.get_mut(&index) {
            ["text", "partial_json"].into_iter().for_each(|key| append(&mut block[key], &event["delta"][key]));
        }
    }
    for block in blocks.values_mut() {
        if let Some(input) = block["partial_json"].as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()) {
            block["input"] = input;
        }
    }
    let stop_reason = events.iter().find_map(|event| event["delta"]["stop_reason"].as_str())?;
    Some(json!({"content": blocks.into_values().collect::<Value>(), "stop_reason": stop_reason}))
}

fn gemini(events: &[Value]) -> Option<Value> {
    let candidates = || events.iter().map(|event| &event["candidates"][0]);
    let parts: Value =
        candidates().filter_map(|candidate| candidate["content"]["parts"].as_array()).flatten().cloned().collect();
    let finish = candidates().find_map(|candidate| candidate["finishReason"].as_str())?;
    Some(json!({"candidates": [{"content": {"parts": parts}, "finishReason": finish}]}))
}
