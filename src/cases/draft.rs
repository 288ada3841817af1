//! Drafts a case from a call site: its prompt, tools and response format, and the checks that those imply.

use std::num::NonZeroU64;

use serde_json::{Map, Value, json};

use super::{Case, Check, Expectation, Origin, store::validate};
use crate::{
    domain::{Message, ModelName, ResponseFormat, Role, Route, Tool, hash::hash16},
    registry::{ModelKind, ids},
    sites::{CallSite, is_placeholder, squashed},
};

pub const FILE_NAME: &str = "generated-drafts.json";
const CAPS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// Deeper than any SDK nests a message or a tool.
const MAX_NESTING: usize = 6;

/// `None` for a call that is not a chat request, or whose prompt is not among its arguments.
pub fn from_site(site: &CallSite) -> Option<Case> {
    if site.models.iter().any(|model| ids::kind(&model.id) != ModelKind::Chat)
        || site.method.to_lowercase().contains("embed")
    {
        return None;
    }
    let value = |names: &[&str]| site.argument(names).map(|argument| &argument.value).filter(|value| !value.is_null());
    let mut messages = Vec::new();
    if let Some(system) = value(&["system", "instructions", "systeminstruction", "systemprompt"]) {
        messages.push(Message::new(Role::System, text_of(system, 0)));
    }
    let conversation = value(&["messages", "contents", "input", "prompt", "message"]);
    if conversation.is_none() && messages.is_empty() {
        return None;
    }
    messages.extend(conversation.into_iter().flat_map(items).filter_map(message));
    if messages.last().is_none_or(|last| last.role != Role::User) {
        messages.push(Message::new(Role::User, "{{input}}"));
    }

    let tools = value(&["tools", "functions"]).map(|tools| tools_in(tools, 0)).unwrap_or_default();
    let response_format = response_format(site);
    let mut params = site.passed();
    params.retain(|_, value| !value.is_null());
    let cap = CAPS.iter().filter_map(|name| params.shift_remove(*name)).last();
    let model = match &site.models[..] {
        [only] => Some(
            ModelName { id: only.id.clone(), route: only.route.filter(|route| *route == Route::Local) }.to_string(),
        ),
        _ => None,
    };
    let mut case = Case {
        // Not from the line, so that the ID survives edits above the call.
        id: format!("draft-{}", hash16(&(&site.location.file, &site.method, &messages))),
        origin: Origin::Generated,
        accepted: false,
        site: Some(site.location.to_string()),
        slice: None,
        checks: implied_checks(&tools, response_format.as_ref(), params.get("tool_choice")),
        tags: ["contract".to_owned(), format!("source:{}", site.location)]
            .into_iter()
            .chain(model.iter().map(|id| format!("model:{id}")))
            .collect(),
        max_tokens: cap.and_then(|cap| NonZeroU64::new(cap.as_u64()?)),
        model,
        messages,
        tools,
        response_format,
        params,
    };
    // A schema with run-time parts may not compile, and a draft must never make the suite unreadable.
    if validate(&case).is_err() {
        (case.tools, case.response_format, case.checks) = (Vec::new(), None, vec![Expectation::NoRefusal.into()]);
    }
    Some(case)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A member under any of these names, however its SDK spells them.
fn field<'a>(value: &'a Value, names: &[&str]) -> Option<&'a Value> {
    value.as_object()?.iter().find(|(key, _)| names.contains(&squashed(key).as_str())).map(|(_, value)| value)
}

/// The argument of a helper such as `tool({…})` or `jsonSchema({…})`, or the value itself.
fn unwrapped(value: &Value) -> &Value {
    value["$args"].get(0).unwrap_or(value)
}

fn text_of(content: &Value, depth: usize) -> String {
    let texts = items(content).iter().filter_map(|part| match unwrapped(part) {
        Value::String(text) => Some(text.clone()),
        other => field(other, &["text", "content", "parts"])
            .filter(|_| depth < MAX_NESTING)
            .map(|inner| text_of(inner, depth + 1)),
    });
    texts.collect::<Vec<_>>().join("\n")
}

fn message(value: &Value) -> Option<Message> {
    // LangChain also writes a message as a pair, or as a class.
    let (role, content) = match value {
        Value::Array(pair) => (pair.first()?.as_str()?, pair.get(1)?),
        _ => (value["role"].as_str().or(value["$call"].as_str()).unwrap_or("user"), value),
    };
    let role = match role.to_lowercase().trim_end_matches("message") {
        "system" | "developer" => Role::System,
        "assistant" | "model" | "ai" => Role::Assistant,
        "tool" | "function" => return None,
        _ => Role::User,
    };
    Some(Message::new(role, text_of(content, 0))).filter(|message| !message.content.text().is_empty())
}

/// A schema that is written out in full.
fn schema(value: &Value) -> Option<Map<String, Value>> {
    fn plain(value: &Value) -> Option<Value> {
        Some(match unwrapped(value) {
            Value::Object(members) => {
                let known = members
                    .iter()
                    .filter(|(key, value)| !matches!(key.as_str(), "$call" | "$args") && !is_placeholder(value));
                let member = |(key, value): (&String, &Value)| match value.as_str().filter(|_| key == "type") {
                    // Gemini writes types in capitals.
                    Some(name) => Some((key.clone(), name.to_lowercase().into())),
                    None => Some((key.clone(), plain(value)?)),
                };
                Value::Object(known.filter_map(member).collect())
            }
            Value::Array(items) if items.iter().any(is_placeholder) => return None,
            Value::Array(items) => items.iter().filter_map(plain).collect(),
            other => other.clone(),
        })
    }
    plain(value)?.as_object().filter(|schema| !schema.is_empty()).cloned()
}

fn tool(name: &str, definition: &Value) -> Tool {
    let parameters = field(definition, &["parameters", "inputschema", "parametersjsonschema"]);
    Tool {
        name: name.to_owned(),
        description: definition["description"].as_str().map(str::to_owned),
        parameters: parameters
            .and_then(|schema| schema.get("json").or(Some(schema)))
            .and_then(schema)
            .unwrap_or_else(|| Map::from_iter([("type".to_owned(), json!("object"))])),
        strict: definition["strict"].as_bool(),
    }
}

fn tools_in(value: &Value, depth: usize) -> Vec<Tool> {
    let mut tools = Vec::new();
    for item in items(value).iter().filter(|_| depth < MAX_NESTING) {
        if let Some(inner) = field(item, &["function", "functiondeclarations", "toolspec"]) {
            tools.extend(tools_in(inner, depth + 1));
        } else if let Some(name) = item["name"].as_str().filter(|_| !is_placeholder(&item["name"])) {
            tools.push(tool(name, item));
        } else if let Some(by_name) = item.as_object().filter(|_| !value.is_array()) {
            // The AI SDK keys its tools by name.
            tools.extend(
                by_name
                    .iter()
                    .filter(|(_, tool)| tool.is_object())
                    .map(|(name, definition)| tool(name, unwrapped(definition))),
            );
        }
    }
    tools
}

fn response_format(site: &CallSite) -> Option<ResponseFormat> {
    let value = |names: &[&str]| site.argument(names).map(|argument| &argument.value);
    let declared = value(&["responseformat", "format", "outputformat"])
        .or_else(|| value(&["text"])?.get("format"))
        .unwrap_or(&Value::Null);
    let detail = field(declared, &["jsonschema"]).unwrap_or(declared);
    let written = detail.get("schema").or_else(|| value(&["responseschema", "responsejsonschema", "schema"]));
    if let Some(schema) = written.and_then(schema) {
        return Some(ResponseFormat::JsonSchema {
            schema,
            name: detail["name"].as_str().map(str::to_owned),
            strict: detail["strict"].as_bool(),
        });
    }
    let asks_for_json = declared["type"].as_str().is_some_and(|kind| kind.starts_with("json"))
        || value(&["responsemimetype"]).is_some_and(|kind| kind == "application/json");
    asks_for_json.then_some(ResponseFormat::JsonObject)
}

fn implied_checks(tools: &[Tool], format: Option<&ResponseFormat>, tool_choice: Option<&Value>) -> Vec<Check> {
    let mut checks = vec![Expectation::NoRefusal];
    let forced = tool_choice.and_then(|choice| choice["function"]["name"].as_str().or(choice["name"].as_str()));
    checks.extend(forced.map(|name| Expectation::ToolCalled { name: name.to_owned() }));
    match format {
        // A reply that calls a tool has no text to hold to a format.
        _ if !tools.is_empty() => checks.push(Expectation::ToolArgsValid),
        Some(ResponseFormat::JsonSchema { schema, .. }) => {
            checks.push(Expectation::JsonSchema { schema: schema.clone().into() })
        }
        Some(ResponseFormat::JsonObject) => checks.push(Expectation::JsonValid),
        None => {}
    }
    checks.into_iter().map(Check::from).collect()
}

/// Examples to edit, for a project in which no prompt could be read.
pub fn starters() -> Vec<Case> {
    let starter = |id: &str, prompt: &str, check: Value| {
        let case = json!({
            "id": id, "origin": "generated", "accepted": false, "tags": ["contract", "starter"],
            "messages": [{"role": "user", "content": prompt}], "checks": [{"type": "no_refusal"}, check],
        });
        serde_json::from_value(case).expect("a valid case")
    };
    vec![
        starter(
            "starter-json",
            "Give the city and the country as a JSON object, and nothing else: I live in Lyon, France.",
            json!({"type": "json_valid"}),
        ),
        starter(
            "starter-label",
            "Answer with one word, billing or shipping. Which team should read this? I was charged twice.",
            json!({"type": "label_in", "labels": ["billing", "shipping"], "expected": "billing"}),
        ),
        starter(
            "starter-summary",
            "Sum this up in one sentence: The parcel left on Monday, sat in a depot for three days, and arrived on Friday.",
            json!({"type": "contains", "text": "Friday"}),
        ),
    ]
}
