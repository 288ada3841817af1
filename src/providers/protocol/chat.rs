//! OpenAI's Chat Completions, which OpenRouter, local servers and most other hosts speak too.

use serde_json::{Value, json};

use super::{Call, ToolChoice, count, items, set_members, string, text};
use crate::domain::{
    Content, Finish, Message, Part, Reply, ResponseFormat, Route, ToolCall, Usage, hash::hash16, json::as_text,
};

pub fn body(call: &mut Call) -> Value {
    let prompt = call.prompt;
    let tools = prompt.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    let mut body = json!({
        "model": call.model,
        "messages": prompt.messages.iter().map(|turn| message(turn, call.route)).collect::<Value>(),
        call.cap_name: call.cap,
        "tools": tools.collect::<Value>(),
        "tool_choice": call.take_tool_choice().map(|choice| match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::None => json!("none"),
            ToolChoice::Any => json!("required"),
            ToolChoice::Named(name) => json!({"type": "function", "function": {"name": name}}),
        }),
        "response_format": prompt.response_format.as_ref().map(|format| match format {
            ResponseFormat::JsonObject => json!({"type": "json_object"}),
            ResponseFormat::JsonSchema { schema, name, strict } => {
                let schema = json!({"name": name.as_deref().unwrap_or("response"), "schema": schema, "strict": strict});
                json!({"type": "json_schema", "json_schema": set_members(schema)})
            }
        }),
    });
    for name in ["temperature", "top_p", "stop", "frequency_penalty", "presence_penalty"] {
        body[name] = call.take(name);
    }
    if matches!(call.route, Route::OpenRouter | Route::Together | Route::Local) {
        body["top_k"] = call.take("top_k");
    }
    if call.route == Route::OpenRouter {
        body["reasoning"] = set_members(json!({"effort": call.take("reasoning_effort")}));
        // Otherwise it may pick a host that silently drops a parameter.
        body["provider"] = json!({"require_parameters": true});
    } else {
        body["reasoning_effort"] = call.take("reasoning_effort");
    }
    body
}

/// Mistral takes only IDs of nine letters and digits.
fn call_id(id: &str, route: Route) -> String {
    if route == Route::Mistral { hash16(&id)[..9].to_owned() } else { id.to_owned() }
}

fn message(message: &Message, route: Route) -> Value {
    let content = match &message.content {
        Content::Text(text) if text.is_empty() && !message.tool_calls.is_empty() => Value::Null,
        Content::Text(text) => json!(text),
        Content::Parts(parts) => parts.iter().map(part).collect(),
    };
    let calls = message.tool_calls.iter().map(|call| {
        json!({"id": call_id(&call.id, route), "type": "function", "function": {"name": call.name, "arguments": call.arguments_text()}})
    });
    let answers = message.tool_call_id.as_ref().map(|id| call_id(id, route));
    let mut json =
        set_members(json!({"role": message.role, "tool_call_id": answers, "tool_calls": calls.collect::<Value>()}));
    json["content"] = content;
    // DeepSeek wants its reasoning replayed beside a tool call, and a case holds none.
    if route == Route::DeepSeek && !message.tool_calls.is_empty() {
        json["reasoning_content"] = json!("");
    }
    json
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text { text } => json!({"type": "text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "image_url", "image_url": {"url": format!("data:{media_type};base64,{data}")}})
        }
    }
}

pub fn reply(body: &Value) -> Option<Reply> {
    let choice = &body["choices"][0];
    let message = choice.get("message")?;
    let refusal = string(&message["refusal"]);
    // Some hosts answer with a list of parts, among them the model's thinking.
    let from_parts =
        || items(&message["content"]).filter(|part| part["type"] == "text").map(|part| text(&part["text"])).collect();
    let calls = items(&message["tool_calls"]).map(|call| {
        let (name, arguments) = (text(&call["function"]["name"]), &call["function"]["arguments"]);
        ToolCall::from_text(text(&call["id"]), name, &as_text(arguments))
    });
    Some(Reply {
        id: string(&body["id"]),
        finish: match text(&choice["finish_reason"]) {
            // The host failed part-way, which says nothing of the model.
            "error" | "insufficient_system_resource" => return None,
            _ if refusal.is_some() => Finish::Refused,
            "content_filter" | "refusal" => Finish::Refused,
            "length" | "model_length" => Finish::Truncated,
            _ => Finish::Complete,
        },
        text: string(&message["content"]).or(refusal).unwrap_or_else(from_parts),
        tool_calls: calls.collect(),
        served_model: string(&body["model"]),
        usage: body.get("usage").filter(|usage| usage.is_object()).map(|usage| {
            let (input, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
            Usage {
                input,
                cache_read: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
                cache_write: count(&details["cache_write_tokens"]),
                // xAI leaves reasoning out of `completion_tokens`, and bills it all the same.
                output: count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(input)),
                reasoning: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
            }
        }),
    })
}
