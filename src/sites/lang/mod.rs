//! Picks a parser for a file. Each one lowers its language to [`Facts`], and knows nothing about models.

mod data;
mod javascript;
mod python;
mod settings;

use serde::Serialize;

use super::facts::{Builder, Facts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    JavaScript,
    Python,
    Yaml,
    Json,
    Toml,
    Env,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Code,
    Config,
    Env,
}

pub fn is_env_file(name: &str) -> bool {
    name == ".env"
        || name == ".envrc"
        || name.ends_with(".env")
        || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
        Some(match name.rsplit('.').next()? {
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::JavaScript,
            "py" | "pyw" => Self::Python,
            "yaml" | "yml" => Self::Yaml,
            "json" | "jsonc" | "json5" => Self::Json,
            "toml" => Self::Toml,
            _ if is_env_file(&name) => Self::Env,
            _ => return None,
        })
    }

    pub fn file_kind(self) -> FileKind {
        match self {
            Self::JavaScript | Self::Python => FileKind::Code,
            Self::Yaml | Self::Json | Self::Toml => FileKind::Config,
            Self::Env => FileKind::Env,
        }
    }

    /// `None` if the text cannot be parsed.
    pub fn lower(self, path: &str, text: &str) -> Option<Facts> {
        if is_nested_too_deeply(text) {
            return None;
        }
        let mut out = Builder::default();
        match self {
            Self::JavaScript => javascript::lower(path, text, &mut out)?,
            Self::Python => python::lower(text, &mut out),
            Self::Yaml => data::yaml(text, &mut out)?,
            Self::Json => data::json(text, &mut out)?,
            Self::Toml => data::toml(text, &mut out)?,
            Self::Env => settings::lower(text, &mut out),
        }
        Some(out.finish())
    }
}

/// Parsers recurse on brackets, and a stack overflow cannot be caught.
fn is_nested_too_deeply(text: &str) -> bool {
    const MAX_NESTING: usize = 2000;
    let mut depth = 0usize;
    text.bytes().any(|byte| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}
