//! Bedrock's Converse API. Its replies carry neither an ID nor, outside prompt routers, the model that answered.

use serde_json::{Value, json};

use super::{Call, ToolChoice, anthropic, count, schema, set_members, string, text, turns};
use crate::{
    domain::{Finish, Message, Part, Reply, Role, ToolCall, Usage},
    registry::ids,
};

pub fn body(call: &mut Call) -> Value {
    let prompt = call.prompt;
    let tools = prompt.tools.iter().map(|tool| {
        let spec =
            json!({"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.parameters}});
        json!({"toolSpec": set_members(spec)})
    });
    let choice = match call.take_tool_choice() {
        Some(ToolChoice::Auto) => json!({"auto": {}}),
        Some(ToolChoice::Any) => json!({"any": {}}),
        Some(ToolChoice::Named(name)) => json!({"tool": {"name": name}}),
        Some(ToolChoice::None) => {
            call.notes.push("tool_choice none is not sent, since this API has no such choice".to_owned());
            Value::Null
        }
        None => Value::Null,
    };
    let format = call.schema_alone().map(|schema| {
        let definition = json!({"name": "response", "schema": json!(schema::for_anthropic(schema)).to_string()});
        json!({"type": "json_schema", "structure": {"jsonSchema": definition}})
    });
    let (effort, own_fields) = if ids::family_maker(call.model) == Some("anthropic") {
        let (effort, thinking) = anthropic::take_reasoning(call);
        (json!(effort), json!({"thinking": thinking, "top_k": call.take("top_k")}))
    } else {
        (call.take("reasoning_effort"), Value::Null)
    };
    json!({
        "system": call.system().map(|text| json!([{"text": text}])),
        "messages": turns(prompt, "assistant", "content", blocks),
        "inferenceConfig": set_members(json!({
            "maxTokens": call.cap,
            "temperature": call.take("temperature"),
            "topP": call.take("top_p"),
            "stopSequences": call.take_stops(),
        })),
        "toolConfig": set_members(json!({"tools": tools.collect::<Value>(), "toolChoice": choice})),
        "outputConfig": set_members(json!({"textFormat": format, "effort": effort})),
        "additionalModelRequestFields": set_members(own_fields),
    })
}

fn blocks(message: &Message) -> Vec<Value> {
    if message.role == Role::Tool {
        let content = json!([{"text": message.content.text()}]);
        return vec![json!({"toolResult": {"toolUseId": message.tool_call_id, "content": content}})];
    }
    let parts = message.content.parts();
    let said = parts.iter().map(|part| match part {
        Part::Text { text } => json!({"text": text}),
        Part::Image { media_type, data } => {
            json!({"image": {"format": media_type.trim_start_matches("image/"), "source": {"bytes": data}}})
        }
    });
    let calls = message
        .tool_calls
        .iter()
        .map(|call| json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments_object()}}));
    said.chain(calls).collect()
}

pub fn reply(body: &Value) -> Option<Reply> {
    let stop_reason = body["stopReason"].as_str()?;
    let blocks = || super::items(&body["output"]["message"]["content"]);
    let calls = blocks().filter_map(|block| block.get("toolUse"));
    Some(Reply {
        id: None,
        text: blocks().map(|block| text(&block["text"])).collect(),
        tool_calls: calls
            .map(|call| ToolCall::new(text(&call["toolUseId"]), text(&call["name"]), &call["input"]))
            .collect(),
        finish: match stop_reason {
            "max_tokens" | "model_context_window_exceeded" => Finish::Truncated,
            "guardrail_intervened" | "content_filtered" | "refusal" => Finish::Refused,
            "malformed_model_output" | "malformed_tool_use" => Finish::Malformed,
            _ => Finish::Complete,
        },
        served_model: string(&body["trace"]["promptRouter"]["invokedModelId"])
            .map(|arn| ids::unwrapped(&arn).to_owned()),
        usage: body.get("usage").filter(|usage| usage.is_object()).map(|usage| {
            let (cache_read, cache_write) =
                (count(&usage["cacheReadInputTokens"]), count(&usage["cacheWriteInputTokens"]));
            let input = count(&usage["inputTokens"]) + cache_read + cache_write;
            Usage { input, cache_read, cache_write, output: count(&usage["outputTokens"]), reasoning: 0 }
        }),
    })
}
