//! The checks that a logged answer implies.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::{
    cases::{Case, Check, Expectation, Grader, shapes},
    domain::{Reply, ResponseFormat},
};

/// The answer, if it is short enough to be a label.
pub fn as_label(answer: &Reply) -> Option<&str> {
    let text = answer.text.trim().trim_end_matches(['.', '!']);
    let is_short = (1..=40).contains(&text.len()) && text.split(' ').count() <= 3;
    (is_short && answer.tool_calls.is_empty() && !text.contains(['{', '[', '\n', '?', ','])).then_some(text)
}

/// Each of them passes on `answer`. `labels` are the other answers to this prompt, if those are labels.
pub fn checks(case: &Case, answer: &Reply, labels: Option<&BTreeSet<String>>) -> Vec<Check> {
    let passes = |expectation: &Expectation| {
        let alone = Case { checks: vec![expectation.clone().into()], messages: Vec::new(), ..case.clone() };
        Grader::new(&alone).is_ok_and(|grader| grader.grade(answer).failed.is_empty())
    };
    if passes(&Expectation::Refusal) {
        return vec![Expectation::Refusal.into()];
    }
    let said = json!([&case.messages, json!(&case.tools), json!(&case.response_format)]).to_string().to_lowercase();
    let mut checks = vec![Expectation::NoRefusal];
    for call in &answer.tool_calls {
        checks.push(Expectation::ToolCalled { name: call.name.clone() });
        let stable = stable_fields(&call.arguments, &said);
        checks.extend(stable.map(|arguments| Expectation::ToolArgsMatch { name: Some(call.name.clone()), arguments }));
    }
    let json = serde_json::from_str::<Value>(&answer.text).ok().filter(|json| json.is_object() || json.is_array());
    match (json, as_label(answer).zip(labels)) {
        _ if !answer.tool_calls.is_empty() => checks.push(Expectation::ToolArgsValid),
        (Some(json), _) => {
            let asked = match &case.response_format {
                Some(ResponseFormat::JsonSchema { schema, .. }) => {
                    Some(Expectation::JsonSchema { schema: schema.clone().into() })
                }
                _ => None,
            };
            checks.push(asked.filter(passes).unwrap_or_else(|| Expectation::JsonSchema { schema: shape(&json) }));
            checks.extend(stable_fields(&json, &said).map(|value| Expectation::JsonMatch { value }));
        }
        (None, Some((label, seen))) => {
            let mut labels = shapes::labels_in(&case.messages);
            for other in std::iter::once(label).chain(seen.iter().map(String::as_str)) {
                if !labels.iter().any(|known| known.eq_ignore_ascii_case(other)) {
                    labels.push(other.to_owned());
                }
            }
            checks.push(Expectation::LabelIn { labels, expected: Some(label.to_owned()) });
        }
        (None, None) => checks.push(Expectation::Meaning { rubric: None, reference: Some(answer.text.clone()) }),
    }
    let mut kept: Vec<Check> = Vec::new();
    for check in checks.into_iter().filter(passes).map(Check::from) {
        if !kept.contains(&check) {
            kept.push(check);
        }
    }
    kept
}

/// Keys and types. A null says nothing of its type, and one item says little of a list's others.
fn shape(json: &Value) -> Value {
    match json {
        Value::Object(members) => {
            let properties: Map<_, _> = members.iter().map(|(key, value)| (key.clone(), shape(value))).collect();
            json!({"type": "object", "required": members.keys().collect::<Vec<_>>(), "properties": properties})
        }
        Value::Array(items) => {
            match items.first().map(shape).filter(|first| items.iter().all(|item| shape(item) == *first)) {
                Some(item) => json!({"type": "array", "items": item}),
                None => json!({"type": "array"}),
            }
        }
        Value::String(_) => json!({"type": "string"}),
        Value::Number(_) => json!({"type": "number"}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::Null => json!({}),
    }
}

/// What any good answer would repeat: flags, and single words and numbers that the request itself holds.
fn stable_fields(json: &Value, said: &str) -> Option<Value> {
    let is_said = |word: &str| {
        let is_apart = |at: usize| {
            !said[..at].trim_end_matches("\\n").ends_with(char::is_alphanumeric) || said[..at].ends_with("\\n")
        };
        said.match_indices(word)
            .any(|(at, _)| is_apart(at) && !said[at + word.len()..].starts_with(char::is_alphanumeric))
    };
    let stable = json.as_object()?.iter().filter_map(|(key, value)| {
        let is_stable = match value {
            Value::Object(_) => return Some((key.clone(), stable_fields(value, said)?)),
            Value::String(text) => !text.is_empty() && !text.contains(' ') && is_said(&text.to_lowercase()),
            Value::Number(number) => is_said(&number.to_string()),
            other => other.is_boolean(),
        };
        is_stable.then(|| (key.clone(), value.clone()))
    });
    Some(stable.collect::<Map<_, _>>()).filter(|fields| !fields.is_empty()).map(Value::Object)
}
