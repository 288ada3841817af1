//! Whether a pull request or a push changes anything that a paid check could show.

use std::collections::BTreeSet;

use super::event::Event;
use crate::{
    domain::{ModelName, Result},
    github::{Repository, git::Git},
    net,
    ops::{Context, scan::Scanned},
    project::{config, lock},
    registry::Registry,
    sites::{self, FileKind, Language},
};

const PROMPT_ENDINGS: [&str; 7] = [".prompt", ".prompty", ".j2", ".jinja", ".jinja2", ".mustache", ".tmpl"];
const PROMPT_WORDS: [&str; 8] =
    ["prompt", "system", "instruction", "messages", "content", "role", "you are", "temperature"];
/// A line with this many plain words in a row reads as part of a prompt.
const PROSE_WORDS: usize = 5;

#[derive(Default)]
pub struct Changes {
    pub matter: bool,
    /// IDs that are gone from the changed lines.
    pub removed: Vec<String>,
    /// Uses that are new in them.
    pub added: Vec<ModelName>,
}

/// From the clone if it has both commits, and else from GitHub. Paths start at the repository's root.
pub fn files(context: &Context, event: &Event, (base, head): &(String, String)) -> Result<Vec<(String, String)>> {
    match Git::open(&context.cwd).ok().and_then(|git| git.changed_files(base, head)) {
        Some(files) => Ok(files),
        None => net::block_on(Repository::new(&context.env, None)?.changed_files(event.pull_request, base, head)),
    }
}

impl Changes {
    pub fn of(files: &[(String, String)], folder: &str, cases: &str, scanned: &Scanned) -> Self {
        let registry = Registry::bundled();
        let (mut changes, mut before, mut after) = (Self::default(), BTreeSet::new(), BTreeSet::new());
        for (path, patch) in files.iter().filter_map(|(path, patch)| Some((path.strip_prefix(folder)?, patch))) {
            let lines = |sign: char| patch.lines().filter_map(move |line| line.strip_prefix(sign));
            let names_model = scanned.findings.iter().any(|found| found.location.file == path)
                || scanned.calls.iter().any(|call| call.location.file == path);
            changes.matter |= path.starts_with(&format!("{}/", cases.trim_start_matches("./").trim_end_matches('/')))
                || config::FILE_NAMES.contains(&path)
                || path.to_lowercase().contains("prompt")
                || PROMPT_ENDINGS.iter().any(|ending| path.ends_with(ending))
                // GitHub leaves out a patch that is very large.
                || names_model && (patch.is_empty() || lines('+').chain(lines('-')).any(is_like_prompt));
            if Language::of(path, "").file_kind() != FileKind::Docs
                && path != lock::FILE_NAME
                && !path.starts_with("swapcheck/")
            {
                before.extend(lines('-').flat_map(|line| sites::ids_in(line, &registry)));
                after.extend(lines('+').flat_map(|line| sites::ids_in(line, &registry)));
            }
        }
        changes.removed = before.difference(&after).map(|id| (*id).to_owned()).collect();
        let is_new = |id: &str| after.contains(id) && !before.contains(id);
        let added: BTreeSet<_> = scanned
            .findings
            .iter()
            .filter(|found| is_new(&found.model))
            .map(|found| (&found.model, found.route))
            .collect();
        changes.added = added.into_iter().map(|(id, route)| ModelName { route, id: id.clone() }).collect();
        changes.matter |= !changes.added.is_empty() || !changes.removed.is_empty();
        changes
    }
}

fn is_like_prompt(line: &str) -> bool {
    let (lowered, words) = (line.to_lowercase(), line.split_whitespace().collect::<Vec<_>>());
    let is_word = |word: &&str| word.trim_matches(['"', '\'', '`', '.', ',']).chars().all(char::is_alphabetic);
    let is_comment = line.trim_start().starts_with(['#', '/', '*']);
    !is_comment
        && (PROMPT_WORDS.iter().any(|word| lowered.contains(word))
            || words.windows(PROSE_WORDS).any(|run| run.iter().all(is_word)))
}
