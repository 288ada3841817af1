//! OpenAI's Responses API, which some models need.

use serde_json::{Value, json};

use super::{Call, ToolChoice, count, items, set_members, string, text};
use crate::domain::{Content, Finish, Message, Part, Reply, ResponseFormat, Role, ToolCall, Usage};

pub fn body(call: &mut Call) -> Value {
    let prompt = call.prompt;
    let tools = prompt.tools.iter().map(|tool| {
        // Unlike Chat, this API is strict unless told otherwise.
        let strict = tool.strict.unwrap_or(false);
        set_members(json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": strict}))
    });
    json!({
        "model": call.model,
        "instructions": call.system(),
        "input": prompt.messages.iter().flat_map(input_items).collect::<Value>(),
        "max_output_tokens": call.cap,
        // The default would keep the team's cases on the provider's side.
        "store": false,
        "tools": tools.collect::<Value>(),
        "tool_choice": call.take_tool_choice().map(|choice| match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::None => json!("none"),
            ToolChoice::Any => json!("required"),
            ToolChoice::Named(name) => json!({"type": "function", "name": name}),
        }),
        "text": prompt.response_format.as_ref().map(|format| json!({"format": match format {
            ResponseFormat::JsonObject => json!({"type": "json_object"}),
            ResponseFormat::JsonSchema { schema, name, strict } => {
                json!({"type": "json_schema", "name": name.as_deref().unwrap_or("response"), "schema": schema, "strict": strict.unwrap_or(false)})
            }
        }})),
        "temperature": call.take("temperature"),
        "top_p": call.take("top_p"),
        "reasoning": set_members(json!({"effort": call.take("reasoning_effort")})),
    })
}

fn input_items(message: &Message) -> Vec<Value> {
    let said = match (message.role, &message.content) {
        (Role::System, _) => None,
        (Role::Tool, content) => {
            Some(json!({"type": "function_call_output", "call_id": message.tool_call_id, "output": content.text()}))
        }
        (Role::User, Content::Parts(parts)) => {
            Some(json!({"role": "user", "content": parts.iter().map(part).collect::<Value>()}))
        }
        (role, content) => Some(json!({"role": role, "content": content.text()}))
            .filter(|_| role == Role::User || !content.text().is_empty()),
    };
    let calls = message.tool_calls.iter().map(|call| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments_text()}));
    said.into_iter().chain(calls).collect()
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text { text } => json!({"type": "input_text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "input_image", "detail": "auto", "image_url": format!("data:{media_type};base64,{data}")})
        }
    }
}

pub fn reply(body: &Value) -> Option<Reply> {
    let output = body["output"].as_array().filter(|_| body["status"] != "failed")?;
    let parts = || output.iter().filter(|item| item["type"] == "message").flat_map(|item| items(&item["content"]));
    let calls = output.iter().filter(|item| item["type"] == "function_call");
    let is_refused =
        parts().any(|part| part["type"] == "refusal") || body["incomplete_details"]["reason"] == "content_filter";
    Some(Reply {
        id: string(&body["id"]),
        text: parts().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect(),
        tool_calls: calls
            .map(|call| ToolCall::from_text(text(&call["call_id"]), text(&call["name"]), text(&call["arguments"])))
            .collect(),
        finish: match text(&body["status"]) {
            _ if is_refused => Finish::Refused,
            "incomplete" => Finish::Truncated,
            _ => Finish::Complete,
        },
        served_model: string(&body["model"]),
        usage: body.get("usage").filter(|usage| usage.is_object()).map(|usage| Usage {
            input: count(&usage["input_tokens"]),
            cache_read: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_write: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output: count(&usage["output_tokens"]),
            reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]),
        }),
    })
}
