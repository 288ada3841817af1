//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Call, ToolChoice, count, schema, set_members, string, text, turns};
use crate::domain::{Finish, Message, Part, Reply, Role, Route, ToolCall, Usage};

const VERSION: &str = "2026-10-21";
/// The current version rejects sampling parameters on every model, so a case that sets them is replayed under this one.
pub const OLDER_VERSION: &str = "2023-06-01";
const OLDER_VERSION_ON_VERTEX: &str = "vertex-2023-10-16";

pub fn body(call: &mut Call) -> Value {
    let prompt = call.prompt;
    let tools = prompt.tools.iter().map(|tool| {
        set_members(json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}))
    });
    let format =
        call.schema_alone().map(|schema| json!({"type": "json_schema", "schema": schema::for_anthropic(schema)}));
    let is_older =
        ["temperature", "top_p", "top_k", "thinking_budget"].iter().any(|name| call.params.contains_key(*name));
    let version = if is_older { OLDER_VERSION } else { VERSION };
    let is_on_vertex = call.route == Route::Vertex;
    call.headers.extend((!is_on_vertex).then_some(("anthropic-version", version)));
    let (effort, thinking) = take_reasoning(call);
    json!({
        "model": (!is_on_vertex).then_some(call.model),
        "anthropic_version": is_on_vertex.then_some(if is_older { OLDER_VERSION_ON_VERTEX } else { VERSION }),
        "max_tokens": call.cap,
        "system": call.system(),
        "messages": turns(prompt, "assistant", "content", blocks),
        "tools": tools.collect::<Value>(),
        "tool_choice": call.take_tool_choice().map(|choice| match choice {
            ToolChoice::Auto => json!({"type": "auto"}),
            ToolChoice::None => json!({"type": "none"}),
            ToolChoice::Any => json!({"type": "any"}),
            ToolChoice::Named(name) => json!({"type": "tool", "name": name}),
        }),
        "output_config": set_members(json!({"format": format, "effort": effort})),
        "thinking": thinking,
        "temperature": call.take("temperature"),
        "top_p": call.take("top_p"),
        "top_k": call.take("top_k"),
        "stop_sequences": call.take_stops(),
    })
}

/// The effort, and the `thinking` member.
pub fn take_reasoning(call: &mut Call) -> (Option<Value>, Value) {
    let effort = Some(call.take("reasoning_effort")).filter(|effort| !effort.is_null() && effort != "none");
    let effort = effort.map(|effort| if effort == "minimal" { json!("low") } else { effort });
    let thinking = match call.take("thinking_budget").as_u64().filter(|budget| *budget > 0) {
        Some(budget) => json!({"type": "enabled", "budget_tokens": budget}),
        None => json!(effort.as_ref().map(|_| json!({"type": "adaptive"}))),
    };
    (effort, thinking)
}

fn blocks(message: &Message) -> Vec<Value> {
    if message.role == Role::Tool {
        return vec![
            json!({"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content.text()}),
        ];
    }
    let parts = message.content.parts();
    let said = parts.iter().map(|part| match part {
        Part::Text { text } => json!({"type": "text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
        }
    });
    let calls = message
        .tool_calls
        .iter()
        .map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments_object()}));
    said.chain(calls).collect()
}

pub fn reply(body: &Value) -> Option<Reply> {
    let content = body["content"].as_array()?;
    let of_type = |kind: &'static str| content.iter().filter(move |block| block["type"] == kind);
    Some(Reply {
        id: string(&body["id"]),
        text: of_type("text").map(|block| text(&block["text"])).collect(),
        tool_calls: of_type("tool_use")
            .map(|call| ToolCall::new(text(&call["id"]), text(&call["name"]), &call["input"]))
            .collect(),
        finish: match text(&body["stop_reason"]) {
            "max_tokens" | "model_context_window_exceeded" => Finish::Truncated,
            "refusal" => Finish::Refused,
            "schema_enforcement_failed" => Finish::Malformed,
            _ => Finish::Complete,
        },
        served_model: string(&body["model"]),
        usage: body.get("usage").filter(|usage| usage.is_object()).map(|usage| {
            let (cache_read, cache_write) =
                (count(&usage["cache_read_input_tokens"]), count(&usage["cache_creation_input_tokens"]));
            Usage {
                input: count(&usage["input_tokens"]) + cache_read + cache_write,
                cache_read,
                cache_write,
                output: count(&usage["output_tokens"]),
                reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
            }
        }),
    })
}
