//! Short content hashes, for IDs that stay the same from run to run.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The first 16 hex digits of SHA-256 over compact JSON with sorted keys.
pub fn hash16(value: &impl Serialize) -> String {
    let mut json = serde_json::to_value(value).expect("our own types serialize");
    json.sort_all_objects();
    hex::encode(&Sha256::digest(json.to_string())[..8])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn key_order_does_not_matter() {
        // The start of `printf '{"a":[{"c":2,"d":1}],"b":1}' | sha256sum`.
        assert_eq!(super::hash16(&json!({"b": 1, "a": [{"d": 1, "c": 2}]})), "af94ade43ccb3c37");
    }
}
