//! JSON Schemas from our types, and reading a caller's arguments by them.

use schemars::{JsonSchema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Error, Result, words};

/// Draft 7, which editors and every MCP client read.
pub fn settings() -> SchemaSettings {
    // Formats such as `uint64` are Rust's, and a strict validator refuses them.
    SchemaSettings::draft07()
        .with_transform(RecursiveTransform(|schema: &mut schemars::Schema| drop(schema.remove("format"))))
}

pub fn of_input<T: JsonSchema>() -> Value {
    settings().into_generator().into_root_schema_for::<T>().into()
}

pub fn of_output<T: JsonSchema>() -> Value {
    settings().for_serialize().into_generator().into_root_schema_for::<T>().into()
}

/// An unknown key is refused: a slip in `dryRun` must not lead to a real run.
pub fn read<T: JsonSchema + DeserializeOwned>(arguments: &Value) -> Result<T> {
    let schema = of_input::<T>();
    let known: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    if let Some((unknown, _)) =
        arguments.as_object().into_iter().flatten().find(|(name, _)| !known.contains(&name.as_str()))
    {
        return Err(Error::usage(format!("there is no option `{unknown}`")).help(words::pick_from(unknown, &known)));
    }
    serde_path_to_error::deserialize(arguments).map_err(|error| Error::usage(error.to_string()))
}

/// For a type that reads itself from text or a number.
macro_rules! described_as {
    ($type:ty, $schema:tt) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}

pub(crate) use described_as;
