//! `report`: a saved report, alone or against another.

use std::{
    borrow::Cow,
    fs,
    io::{BufRead, BufReader},
    path::Path,
};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value;

use super::Context;
use crate::{
    domain::Result,
    project::{Document, Project, REPORTS_FOLDER},
    trial::{
        compare::Comparison,
        report::{self, Report},
    },
};

/// How far back a search of the saved reports goes.
const REPORTS_SEARCHED: usize = 30;

pub struct Reported {
    pub report: Report,
    /// Where it was just saved.
    pub path: Option<String>,
    /// Of the command whose calls were mirrored.
    pub(super) command_exit_code: u8,
    /// A report that was read is given back as it was stored.
    stored: Option<Value>,
}

impl Reported {
    pub(super) fn fresh(report: Report, path: Option<String>) -> Self {
        Self { report, path, command_exit_code: 0, stored: None }
    }

    pub fn exit_code(&self) -> u8 {
        if self.command_exit_code == 0 { self.report.exit_code() } else { self.command_exit_code }
    }
}

#[derive(Serialize, JsonSchema)]
struct Saved<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// Null if it could not be saved, and absent from a report that was read.
    #[schemars(skip_serializing_if = "Option::is_none")]
    report_path: &'a Option<String>,
}

impl JsonSchema for Reported {
    fn schema_name() -> Cow<'static, str> {
        "Reported".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Saved::json_schema(generator)
    }
}

impl Serialize for Reported {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.stored {
            Some(stored) => stored.serialize(serializer),
            None => Saved { report: &self.report, report_path: &self.path }.serialize(serializer),
        }
    }
}

/// As `report` and `report_path` inside another outcome.
pub(super) fn as_nested<S: Serializer>(reported: &Option<Reported>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    if let Some(reported) = reported {
        map.serialize_entry("report", &reported.report)?;
        map.serialize_entry("report_path", &reported.path)?;
    }
    map.end()
}

#[derive(Serialize)]
pub struct Compared {
    schema: &'static str,
    /// The ID of the later report.
    pub report: String,
    #[serde(flatten)]
    pub comparison: Comparison,
    #[serde(skip)]
    pub(super) exit_code: u8,
}

pub fn read(context: &Context, file: &Path) -> Result<Reported> {
    from_document(&context.project()?.read_given(file, report::MAX_BYTES)?)
}

pub fn given(report: &Value) -> Result<Reported> {
    from_document(&Document::new("report", &report.to_string()))
}

fn from_document(document: &Document) -> Result<Reported> {
    let (report, stored) = Report::read(document)?;
    Ok(Reported { stored: Some(stored), ..Reported::fresh(report, None) })
}

pub fn compare(context: &Context, file: &Path, against: &Path) -> Result<Compared> {
    let (later, earlier) = (read(context, file)?.report, read(context, against)?.report);
    let (comparison, exit_code) = (Comparison::new(&later, &earlier), later.exit_code());
    Ok(Compared { schema: "swapcheck.comparison/v1", report: later.id, comparison, exit_code })
}

/// The saved reports that can be read, the newest first, with their paths.
pub(super) fn newest(project: &Project) -> impl Iterator<Item = (String, Report)> {
    let entries = project.path(REPORTS_FOLDER).ok().and_then(|folder| fs::read_dir(folder).ok());
    let names = entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    // A name starts with its day. The time is inside, near the top, and a file's own is lost in a clone.
    let made = |path: &String| {
        let file = fs::File::open(project.path(path).ok()?).ok()?;
        BufReader::new(file).lines().take(8).map_while(Result::ok).find(|line| line.contains("\"created_at\""))
    };
    let mut paths: Vec<_> = names.map(|name| format!("{REPORTS_FOLDER}/{name}")).collect();
    paths.sort_by_cached_key(made);
    paths.into_iter().rev().take(REPORTS_SEARCHED).filter_map(|path| {
        let (report, _) = Report::read(&project.read(&path, report::MAX_BYTES).ok()??).ok()?;
        Some((path, report))
    })
}
