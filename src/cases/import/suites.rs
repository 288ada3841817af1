//! The suites of modelbump and modelpin.

use serde_json::{Value, json};

use super::exchange::{self, Exchange, Reason, first};
use crate::{
    cases::{Check, Expectation, shapes::items},
    domain::json::{as_text, string},
};

/// Checks are written as in a case file. One that does not fit that format is dropped.
pub fn checks(written: impl IntoIterator<Item = Value>) -> Vec<Check> {
    written.into_iter().filter_map(|check| serde_json::from_value(check).ok()).collect()
}

pub fn any_of(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().map(|text| regex::escape(&text).replace("\\-", "-")).collect::<Vec<_>>().join("|")
}

fn texts(list: &Value) -> impl Iterator<Item = String> {
    items(list).iter().filter(|item| !item.is_null()).map(as_text)
}

/// Two tools go by this name, and both are read.
pub fn modelbump(case: &Value) -> Result<Exchange, Reason> {
    let oracle = &case["oracle"];
    let mut written = match oracle["kind"].as_str().map(str::to_lowercase).as_deref() {
        Some("label") => vec![json!({"type": "label_in", "labels": oracle["labels"]})],
        Some("json") => vec![json!({"type": "json_valid"})],
        Some("text") => vec![json!({"type": "no_refusal"}), json!({"type": "meaning"})],
        Some(_) => return Err("cases whose oracle has no check here"),
        None if case["input"].is_null() => return Err("records that are no cases"),
        None => Vec::new(),
    };
    written.push(match &case["expected"] {
        Value::Array(_) => json!({"type": "regex", "pattern": any_of(texts(&case["expected"]))}),
        Value::Object(expected) if let Some(pattern) = expected.get("regex") => {
            json!({"type": "regex", "pattern": pattern})
        }
        Value::Object(expected) => json!({"type": "json_match", "value": expected}),
        expected => json!({"type": "contains", "text": expected}),
    });
    written.extend(case["schema"].is_object().then(|| json!({"type": "json_schema", "schema": case["schema"]})));
    written.push(json!({"type": "tool_called", "name": case["expect_tool"]}));
    let mut request = case["params"].as_object().cloned().unwrap_or_default();
    request.extend(["system", "messages", "input", "tools"].map(|name| (name.to_owned(), case[name].clone())));
    Ok(Exchange {
        id: string(&case["id"]),
        model: string(&case["app_model"]),
        site: case["path"].as_str().map(|path| format!("{path}:{}", case["line"])),
        prompt: exchange::prompt(&request.into())?,
        checks: checks(written),
        tags: Vec::from_iter(case["generated_by"].is_string().then_some("generated-input")),
        answer: None,
    })
}

pub fn is_modelpin_scenario(relative: &str) -> bool {
    let is_reserved =
        |name: &str| ["manifest.json", "roles.json", "labels.json", "results", "__pycache__"].contains(&name);
    let relative = relative.to_ascii_lowercase();
    relative.trim_end_matches(".gz").ends_with(".json") && !relative.split('/').any(is_reserved)
}

pub fn modelpin(scenario: &Value) -> Result<Exchange, Reason> {
    let (mut request, assertions) = (scenario["input"].clone(), &scenario["assertions"]);
    if !request.is_object() {
        return Err("records that are no scenarios");
    }
    for tool in request["tools"].as_array_mut().into_iter().flatten().filter(|tool| tool.is_string()) {
        *tool = json!({"name": tool});
    }
    let prompt = exchange::prompt(&request).map_err(|_| "scenarios without messages")?;
    let mut written = vec![json!({"type": "tool_called", "name": assertions["expected_tool_calls"][0]})];
    // What is asserted of an agent's last answer does not hold for its first step.
    let is_agent = scenario["kind"] == "agent" && !prompt.tools.is_empty();
    if !is_agent {
        for (list, kind) in [("must_contain", "contains"), ("must_not_contain", "not_contains")] {
            written.extend(texts(&assertions[list]).map(|text| json!({"type": kind, "text": text})));
        }
        let schema = &assertions["output_schema"];
        written.extend(schema.is_object().then(|| json!({"type": "json_schema", "schema": schema})));
    }
    let mut checks = checks(written);
    checks.extend((!prompt.tools.is_empty()).then(|| Expectation::ToolArgsValid.into()));
    let tags = Vec::from_iter(is_agent.then_some("tool-results-not-replayed"));
    Ok(Exchange { id: string(first(scenario, &["id", "name"])), prompt, checks, tags, ..Exchange::default() })
}
