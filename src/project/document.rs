//! A JSON or YAML file that people edit, read so that every mistake is reported with its line.

use std::{
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use jsonc_parser::{ast, common::Ranged};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{Edit, Patch};
use crate::domain::{Error, LineIndex, Result, Span, words};

pub struct Document {
    pub name: String,
    pub text: String,
}

/// One step of the way to a value inside a JSON document.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Key(&'a str),
    Item(usize),
}

/// JSON as we store it: two-space indent and a final newline.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our own types serialize") + "\n"
}

impl Document {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.to_owned() }
    }

    /// `None` if there is no such file.
    pub fn read(path: &Path, name: &str, max_bytes: u64) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(Error::usage(format!("cannot read this file: {error}")).in_file(name)),
            Ok(size) if size as u64 > max_bytes => {
                let message = format!("this file is over the limit of {} KiB", max_bytes / 1024);
                return Err(Error::usage(message).in_file(name).help("check that it is the right file, or split it"));
            }
            Ok(_) => {}
        }
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        let document = Self::new(name, &text);
        if is_damaged {
            let line = document.line_at(document.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            return Err(Error::usage("this line is not valid UTF-8").at(name, line).help("save the file as UTF-8"));
        }
        if let Some(line) = document.text.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(Error::usage("this file has an unresolved merge conflict")
                .at(name, line + 1)
                .help("keep the lines you want, and delete the <<<<<<<, ======= and >>>>>>> markers"));
        }
        Ok(Some(document))
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn yaml<T: DeserializeOwned>(&self) -> Result<T> {
        serde_saphyr::from_str(&self.text).map_err(|error| {
            let line = error.location().map_or(1, |location| location.line().max(1) as usize);
            let message = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
            self.with_likely_cause(explain(&message), line)
        })
    }

    pub fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.text).map_err(|error| {
            let cause = error.to_string();
            let cause = without_position(&cause);
            if cause == "recursion limit exceeded" {
                return Error::usage("this JSON is nested more than 128 deep")
                    .at(&self.name, error.line())
                    .help("flatten it");
            }
            let cure = match cause {
                _ if self.is_blank() => "it is empty: restore it, or delete it".to_owned(),
                "trailing comma" => "delete the comma before this closing bracket".to_owned(),
                _ => format!("look for a stray or missing comma, quote or bracket near column {}", error.column()),
            };
            self.with_likely_cause(
                Error::usage(format!("this is not valid JSON: {cause}")).help(cure),
                error.line().max(1),
            )
        })
    }

    /// Places `error`. Pasted text brings faults that are hard to see, and a parser names only their effect.
    fn with_likely_cause(&self, error: Error, line: usize) -> Error {
        let text = self.text.lines().nth(line - 1).unwrap_or_default();
        let cure = match text.trim_start() {
            start if start.starts_with("```") => "delete the ``` lines, which are Markdown",
            start if start.starts_with("//") || start.starts_with("/*") => {
                "delete this comment; the format has none of this kind"
            }
            _ if text.contains('\u{a0}') => "replace the no-break space in this line with a plain one",
            _ if text.contains(['“', '”']) => "replace the curly quotes in this line with straight ones",
            start if text.starts_with('\t') && !start.starts_with(['"', '{', '}', '[', ']']) => {
                "indent with spaces, not tabs"
            }
            start
                if start.trim_end().ends_with(':')
                    && (error.message.contains("null") || error.message.contains("mapping start")) =>
            {
                "give this key a value, or delete it"
            }
            _ => return error.at(&self.name, line),
        };
        error.help(cure).at(&self.name, line)
    }

    /// Reads `value`, which stands at `path` in this document.
    pub fn typed<T: DeserializeOwned>(&self, value: &Value, path: &[Step]) -> Result<T> {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let below = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(Step::Item(*index)),
                Segment::Map { key } => Some(Step::Key(key)),
                _ => None,
            });
            self.place(explain(&error.inner().to_string()), &path.iter().copied().chain(below).collect::<Vec<_>>())
        })
    }

    /// Refuses a file that a later release wrote, before anything could rewrite it.
    pub fn require_version(&self, value: &Value, newest: u64) -> Result<()> {
        match value["version"].as_u64() {
            Some(version) if version > newest => {
                let message = format!("this file has format version {version}, and this release reads up to {newest}");
                Err(self.place(Error::usage(message).help("upgrade Swapcheck"), &[Step::Key("version")]))
            }
            _ => Ok(()),
        }
    }

    /// Points `error` at the line of the value at `path`, or of the nearest value above it that exists.
    pub fn place(&self, error: Error, path: &[Step]) -> Error {
        match self.spans(&[path])[..] {
            [span] => error.at(&self.name, self.line_at(span.start as usize)),
            _ => error.in_file(&self.name),
        }
    }

    /// A patch that sets the JSON value at each of `paths`, and leaves every other byte alone.
    pub fn setting(&self, paths: &[&[Step]], value: &Value) -> Patch {
        let edit = |span: Span| Edit { span, old: self.text[span.range()].to_owned(), new: value.to_string() };
        Patch { file: self.name.clone(), edits: self.spans(paths).into_iter().map(edit).collect() }
    }

    fn spans(&self, paths: &[&[Step]]) -> Vec<Span> {
        let parsed = jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default());
        let Some(root) = parsed.ok().and_then(|parsed| parsed.value) else { return Vec::new() };
        let span = |path: &&[Step]| {
            let mut value = &root;
            for step in *path {
                let child = match (value, step) {
                    (ast::Value::Object(object), Step::Key(key)) => object.get(key).map(|property| &property.value),
                    (ast::Value::Array(array), Step::Item(index)) => array.elements.get(*index),
                    _ => None,
                };
                let Some(child) = child else { break };
                value = child;
            }
            Span::from(value.start()..value.end())
        };
        paths.iter().map(span).collect()
    }

    fn line_at(&self, offset: usize) -> usize {
        LineIndex::new(&self.text).line(offset)
    }
}

fn without_position(message: &str) -> &str {
    message.rsplit_once(" at line ").map_or(message, |(cause, _)| cause)
}

/// Splits a deserializer's message into the mistake and its cure.
fn explain(message: &str) -> Error {
    let message = without_position(message.lines().next().unwrap_or_default());
    let quoted = message.split('`').nth(1).unwrap_or_default();
    if let Some((mistake, expected)) = message.split_once(", expected ").filter(|_| message.starts_with("unknown ")) {
        let expected = expected.trim_start_matches("one of").replace(" or ", ",");
        let options: Vec<_> = expected.split(',').map(|option| option.trim_matches([' ', '`', ':'])).collect();
        let mistake = mistake.replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
        Error::usage(mistake).help(words::pick_from(quoted, &options))
    } else if message.starts_with("missing field") {
        Error::usage(format!("`{quoted}` is missing")).help(format!("add `{quoted}` here"))
    } else if let Some((mistake, expected)) = message.split_once(", expected ") {
        const PLAIN: [(&str, &str); 6] = [
            ("a sequence", "a list"),
            ("a map", "an object"),
            ("u64", "a whole number"),
            ("usize", "a whole number"),
            ("f64", "a number"),
            ("struct", "an object"),
        ];
        let plain = PLAIN.iter().find(|(term, _)| expected.contains(term)).map_or(expected, |(_, plain)| plain);
        Error::usage(mistake).help(format!("write {plain} here"))
    } else if let Some((mistake, cure)) = message.split_once("; ") {
        Error::usage(mistake).help(cure)
    } else {
        Error::usage(message).help("correct this line; indentation, colons and brackets are the usual causes")
    }
}
