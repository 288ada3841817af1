//! Providers take only parts of JSON Schema. Replies are still checked here against the whole.

use serde_json::{Map, Value};

type Schema = Map<String, Value>;

pub fn for_anthropic(schema: &Schema) -> Schema {
    const REFUSED: [&str; 14] = [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
        "pattern",
        "uniqueItems",
        "not",
    ];
    rewritten(schema, &|schema| {
        schema.retain(|keyword, _| !REFUSED.contains(&keyword.as_str()));
        if schema.get("type").is_some_and(|kind| kind == "object") || schema.contains_key("properties") {
            schema.insert("additionalProperties".to_owned(), false.into());
        }
    })
}

pub fn for_gemini(schema: &Schema) -> Schema {
    const TAKEN: [&str; 21] = [
        "$id",
        "$defs",
        "$ref",
        "$anchor",
        "type",
        "format",
        "title",
        "description",
        "enum",
        "items",
        "prefixItems",
        "minItems",
        "maxItems",
        "minimum",
        "maximum",
        "anyOf",
        "oneOf",
        "properties",
        "additionalProperties",
        "required",
        "propertyOrdering",
    ];
    rewritten(schema, &|schema| {
        if let Some(only) = schema.shift_remove("const") {
            schema.insert("enum".to_owned(), Value::Array(vec![only]));
        }
        if let Some(definitions) = schema.shift_remove("definitions") {
            schema.insert("$defs".to_owned(), definitions);
        }
        if let Some(Value::String(target)) = schema.get_mut("$ref") {
            *target = target.replace("#/definitions/", "#/$defs/");
        }
        let is_reference = schema.contains_key("$ref");
        schema.retain(|keyword, _| TAKEN.contains(&keyword.as_str()) && (!is_reference || keyword.starts_with('$')));
    })
}

/// Applies `change` to the schema and to each one inside it, but not to a property's name or an enum's values.
fn rewritten(schema: &Schema, change: &dyn Fn(&mut Schema)) -> Schema {
    let mut schema = schema.clone();
    change(&mut schema);
    for (keyword, value) in &mut schema {
        let inner: Vec<&mut Value> = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(by_name)) => by_name.values_mut().collect(),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().collect(),
            ("items" | "additionalProperties", one) => vec![one],
            _ => Vec::new(),
        };
        for inner in inner.into_iter().filter_map(Value::as_object_mut) {
            *inner = rewritten(inner, change);
        }
    }
    schema
}
