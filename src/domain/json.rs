//! Lenient reading of JSON from outside, where a member may be missing or of another type.

use serde_json::Value;

/// Empty if it is no string.
pub fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

/// `None` for an empty one too.
pub fn string(json: &Value) -> Option<String> {
    json.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// A string as it is, and anything else as JSON.
pub fn as_text(json: &Value) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}
