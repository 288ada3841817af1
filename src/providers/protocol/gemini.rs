//! Gemini's generateContent.

use serde_json::{Value, json};

use super::{Call, ToolChoice, count, items, schema, set_members, string, text, turns};
use crate::domain::{Finish, Message, Part, Prompt, Reply, ResponseFormat, Role, ToolCall, Usage};

/// Gemini wants its own signature on a replayed call. This is its documented stand-in for history from elsewhere.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn body(call: &mut Call) -> Value {
    let prompt = call.prompt;
    let declarations: Vec<_> = prompt
        .tools
        .iter()
        .map(|tool| {
            set_members(
                json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
            )
        })
        .collect();
    let response_schema = match &prompt.response_format {
        Some(ResponseFormat::JsonSchema { schema, .. }) => Some(schema::for_gemini(schema)),
        _ => None,
    };
    // The lowest level is `minimal`.
    let effort = call.take("reasoning_effort");
    let level = effort.as_str().map(|effort| match effort {
        "none" => "MINIMAL".to_owned(),
        "xhigh" | "max" => "HIGH".to_owned(),
        _ => effort.to_uppercase(),
    });
    let budget = if level.is_some() { Value::Null } else { call.take("thinking_budget") };
    json!({
        "systemInstruction": call.system().map(|text| json!({"parts": [{"text": text}]})),
        "contents": turns(prompt, "model", "parts", |message| parts(message, prompt)),
        "tools": (!declarations.is_empty()).then(|| json!([{"functionDeclarations": declarations}])),
        "toolConfig": call.take_tool_choice().map(|choice| json!({"functionCallingConfig": match choice {
            ToolChoice::Auto => json!({"mode": "AUTO"}),
            ToolChoice::None => json!({"mode": "NONE"}),
            ToolChoice::Any => json!({"mode": "ANY"}),
            ToolChoice::Named(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        }})),
        "generationConfig": set_members(json!({
            "maxOutputTokens": call.cap,
            "temperature": call.take("temperature"),
            "topP": call.take("top_p"),
            "topK": call.take("top_k"),
            "stopSequences": call.take_stops(),
            "responseMimeType": prompt.response_format.as_ref().map(|_| "application/json"),
            "responseJsonSchema": response_schema,
            "thinkingConfig": set_members(json!({"thinkingLevel": level, "thinkingBudget": budget})),
        })),
    })
}

fn parts(message: &Message, prompt: &Prompt) -> Vec<Value> {
    if message.role == Role::Tool {
        let mut calls = prompt.messages.iter().flat_map(|earlier| &earlier.tool_calls);
        let name = calls.find(|call| Some(&call.id) == message.tool_call_id.as_ref()).map(|call| &call.name);
        let result = message.content.text();
        let response =
            serde_json::from_str(&result).ok().filter(Value::is_object).unwrap_or_else(|| json!({"output": result}));
        return vec![json!({"functionResponse": {"name": name, "response": response}})];
    }
    let parts = message.content.parts();
    let said = parts.iter().map(|part| match part {
        Part::Text { text } => json!({"text": text}),
        Part::Image { media_type, data } => json!({"inlineData": {"mimeType": media_type, "data": data}}),
    });
    let calls = message.tool_calls.iter().enumerate().map(|(position, call)| {
        let signature = (position == 0).then_some(FOREIGN_SIGNATURE);
        set_members(json!({"functionCall": {"name": call.name, "args": call.arguments_object()}, "thoughtSignature": signature}))
    });
    said.chain(calls).collect()
}

pub fn reply(body: &Value) -> Option<Reply> {
    let is_blocked = body["promptFeedback"]["blockReason"].is_string();
    let candidate = body["candidates"].get(0).or(is_blocked.then_some(&Value::Null))?;
    let parts = || items(&candidate["content"]["parts"]).filter(|part| part["thought"] != true);
    let calls = parts().filter_map(|part| part.get("functionCall"));
    Some(Reply {
        id: string(&body["responseId"]),
        text: parts().map(|part| text(&part["text"])).collect(),
        tool_calls: calls.map(|call| ToolCall::new(text(&call["id"]), text(&call["name"]), &call["args"])).collect(),
        finish: match text(&candidate["finishReason"]) {
            _ if is_blocked => Finish::Refused,
            "MAX_TOKENS" | "CONTINUATION" => Finish::Truncated,
            "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "MODEL_ARMOR" => Finish::Refused,
            "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "MISSING_THOUGHT_SIGNATURE" => Finish::Malformed,
            _ => Finish::Complete,
        },
        served_model: string(&body["modelVersion"]),
        usage: body.get("usageMetadata").filter(|usage| usage.is_object()).map(|usage| {
            let input = count(&usage["promptTokenCount"]) + count(&usage["toolUsePromptTokenCount"]);
            let (answer, reasoning) = (count(&usage["candidatesTokenCount"]), count(&usage["thoughtsTokenCount"]));
            // The total settles whether the answer's count already includes the thinking.
            let output = count(&usage["totalTokenCount"])
                .checked_sub(input)
                .filter(|rest| *rest > 0)
                .map_or(answer + reasoning, |rest| rest.max(answer));
            Usage { input, cache_read: count(&usage["cachedContentTokenCount"]), cache_write: 0, output, reasoning }
        }),
    })
}
