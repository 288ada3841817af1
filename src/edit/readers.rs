//! Other code that depends on what an edit would change. The scan follows values to calls and not to every reader,
//! so this goes by the text, and errs toward finding one.

use std::ops::Range;

use super::{Draft, syntax};
use crate::{
    domain::Result,
    sites::{Argument, CallSite, Form},
};

/// They take an object without caring what is in it.
const INDIFFERENT: [&str; 7] = ["print", "log", "debug", "info", "dict", "freeze", "len"];

/// Where `word` stands by itself, outside comments and imports.
pub fn places<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).map(move |(at, _)| at..at + word.len()).filter(move |place| {
        let line = syntax::line_before(text, place.start).trim_start();
        let is_code = !["#", "//", "* ", "import ", "from ", "export {"].iter().any(|start| line.starts_with(start));
        is_code && !text[..place.start].ends_with(is_letter) && !text[place.end..].starts_with(is_letter)
    })
}

/// The variable that the value at `at` is assigned to, if it is.
pub fn variable_of(text: &str, at: usize) -> Option<&str> {
    let before = text[..at].trim_end_matches(|c: char| c.is_whitespace() || "{\"'`".contains(c));
    let target = before.strip_suffix("dict(").unwrap_or(before).trim_end().strip_suffix('=')?;
    let line = syntax::line_before(target, target.len());
    let name = line.split(':').next()?.trim_end().rsplit([' ', '\t', '.', '$']).next()?;
    (!name.is_empty() && !line.contains('(') && name.chars().all(|c| c.is_alphanumeric() || c == '_')).then_some(name)
}

/// Whether anything but `calls` reads an argument that is written apart from them.
pub fn has_others(argument: &Argument, calls: &[&CallSite], draft: &mut Draft) -> Result<bool> {
    let path = &argument.location.file;
    if argument.form == Form::Step
        || calls.iter().any(|call| call.location.file == *path && call.span.overlaps(argument.span))
    {
        return Ok(false);
    }
    let own_text = draft.file(path)?.text.clone();
    let variable = argument.listed_with.first().and_then(|first| variable_of(&own_text, first.start as usize));
    let is_passed_on = variable.is_none() && argument.form == Form::Entry;
    let mut files = draft.importers(path);
    files.extend([path].into_iter().chain(calls.iter().map(|call| &call.location.file)).cloned());
    for file in files {
        let text = draft.file(&file)?.text.clone();
        let is_theirs = |place: &Range<usize>| {
            let holders = calls
                .iter()
                .flat_map(|call| &call.arguments)
                .filter(|own| own.location.file == file)
                .flat_map(|own| own.listed_with.iter().chain([&own.span]));
            let spans = calls.iter().filter(|call| call.location.file == file).map(|call| &call.span).chain(holders);
            spans.into_iter().any(|span| span.range().contains(&place.start))
        };
        let reads_key = |place: Range<usize>| {
            let (before, after) = (
                text[..place.start].trim_end_matches(['"', '\'']),
                text[place.end..].trim_start_matches(['"', '\'', ']', ' ']),
            );
            let is_assigned = after.starts_with('=') && !after.starts_with("==");
            let is_member = before.ends_with(['.', '[']) || before.ends_with("get(");
            // A function that is handed the object may take it apart.
            !is_theirs(&place) && !is_assigned && (is_member || is_passed_on && after.starts_with([',', '}', '?']))
        };
        let is_handed_over = |place: Range<usize>| {
            let (before, after) =
                (text[..place.start].trim_end_matches(['*', '.']).trim_end(), text[place.end..].trim_start());
            let is_argument = before.ends_with(['(', ',', '{']) && after.starts_with([')', ',', '}']);
            is_argument
                && !is_theirs(&place)
                && !INDIFFERENT
                    .iter()
                    .any(|function| syntax::line_before(&text, place.start).contains(&format!("{function}(")))
        };
        if places(&text, &argument.name).any(reads_key)
            || variable.is_some_and(|name| places(&text, name).any(is_handed_over))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
