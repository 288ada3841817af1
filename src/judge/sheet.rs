//! Labels from a CSV or JSON Lines file.

use std::{collections::HashMap, path::Path};

use serde_json::{Map, Value};

use super::labels::Label;
use crate::{
    cases::{Case, Meaning, Suite, import::records},
    domain::{Error, ModelName, Result, json::as_text, words},
};

const CASE: [&str; 3] = ["caseid", "case", "id"];
const ANSWER: [&str; 5] = ["answer", "output", "outputtext", "response", "reply"];
const LABEL: [&str; 5] = ["label", "pass", "passed", "verdict", "grade"];
const COLUMNS: &str = "each row needs case_id, model, answer and label";

struct Row(HashMap<String, String>);

impl Row {
    fn get(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.0.get(*name)).map(|cell| cell.trim()).filter(|cell| !cell.is_empty())
    }

    fn require(&self, names: &[&str], shown: &str) -> Result<&str> {
        self.get(names).ok_or_else(|| Error::usage(format!("this row has no `{shown}`")).help(COLUMNS))
    }
}

/// With the number of rows that have no label yet. One bad row refuses the whole file.
pub fn read(path: &Path, name: &str, suite: &Suite) -> Result<(Vec<Label>, usize)> {
    let cases: HashMap<_, _> = suite.cases().map(|case| (case.id.as_str(), case)).collect();
    let mut rows = Vec::new();
    records::read(path, &["labels"], &[&CASE[..], &LABEL].concat(), |record| {
        let unreadable = |why: &str| Error::usage(format!("this line cannot be read: {why}")).help(COLUMNS);
        let cells = record.json.and_then(|json| serde_json::from_slice(&json).map_err(|_| "it is not valid JSON"));
        let row = cells.map_err(unreadable).and_then(|cells| label(&row(cells), &cases));
        rows.push(row.map_err(|error| error.at(name, record.line)));
    })
    .map_err(|error| Error::usage(format!("cannot read this file: {error}")).in_file(name))?;

    let rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
    let unlabelled = rows.iter().filter(|row| row.is_none()).count();
    if unlabelled == rows.len() {
        return Err(Error::usage("this file holds no labels").in_file(name).help(COLUMNS));
    }
    Ok((rows.into_iter().flatten().collect(), unlabelled))
}

fn row(cells: Map<String, Value>) -> Row {
    let filled = cells.iter().filter(|(_, cell)| !cell.is_null());
    Row(filled.map(|(column, cell)| (words::squashed(column).into(), as_text(cell))).collect())
}

fn label(row: &Row, cases: &HashMap<&str, &Case>) -> Result<Option<Label>> {
    let Some(typed) = row.get(&LABEL) else { return Ok(None) };
    let pass = match typed.to_lowercase().as_str() {
        "pass" | "passed" | "p" | "true" | "yes" | "y" | "1" => true,
        "fail" | "failed" | "f" | "false" | "no" | "n" | "0" => false,
        _ => return Err(Error::usage(format!("`{typed}` is not a label")).help("write pass or fail")),
    };
    let id = row.require(&CASE, "case_id")?;
    let case = cases.get(id).ok_or_else(|| {
        let near = words::closest(id, cases.keys().copied());
        let cure =
            near.first().map_or("`swapcheck cases list` shows them".to_owned(), |id| format!("did you mean `{id}`?"));
        Error::usage(format!("no case has the ID `{id}`")).help(cure)
    })?;
    let model = ModelName::id_in(row.require(&["model"], "model")?);
    let mut label = Label::new(case, &meaning(row, case)?, &model, row.require(&ANSWER, "answer")?);
    (label.pass, label.by) = (pass, row.get(&["by", "labeller", "labeler"]).map(str::to_owned));
    Ok(Some(label))
}

/// The case's only meaning check, or the one that the row names by label or by dimension.
fn meaning<'c>(row: &Row, case: &'c Case) -> Result<Meaning<'c>> {
    let named = row.get(&["check", "dimension"]).map(words::plain_name);
    let is_named =
        |meaning: &Meaning| named.as_ref().is_none_or(|name| [&meaning.label, &meaning.dimension].contains(&name));
    let mut fitting = case.meanings().filter(is_named);
    match (fitting.next(), fitting.next()) {
        (Some(only), None) => Ok(only),
        _ if !case.needs_judge() => Err(Error::usage(format!("case `{}` has no meaning check", case.id))
            .help("add one to the case, or delete this row")),
        _ => Err(Error::usage(format!("it is not clear which meaning check of `{}` this is for", case.id))
            .help(format!("set `check` to one of: {}", words::list(case.meanings().map(|meaning| meaning.label))))),
    }
}
