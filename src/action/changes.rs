//! Whether a pull request or a push changes anything that a paid check could show.

use super::event::Event;
use crate::{
    domain::{ModelName, Result},
    github::{Repository, git::Git},
    net,
    ops::{Context, scan::Scanned},
    project::{Config, config},
    registry::{ModelKind, Registry, ids},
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
    /// Each chat model that is new in the changed lines, with the ID whose place it takes if it takes one.
    pub swaps: Vec<(Option<String>, ModelName)>,
}

/// From the clone if it has both commits, and else from GitHub. Paths start at the repository's root.
pub fn files(context: &Context, event: &Event, (base, head): &(String, String)) -> Result<Vec<(String, String)>> {
    match Git::open(&context.cwd).ok().and_then(|git| git.changed_files(base, head)) {
        Some(files) => Ok(files),
        None => net::block_on(Repository::new(&context.env, None)?.changed_files(event.pull_request, base, head)),
    }
}

impl Changes {
    pub fn of(files: &[(String, String)], folder: &str, config: &Config, scanned: &Scanned) -> Self {
        let registry = Registry::bundled();
        let (mut changes, mut unpaired) = (Self::default(), None);
        for (path, patch) in files.iter().filter_map(|(path, patch)| Some((path.strip_prefix(folder)?, patch))) {
            let lines = |sign: char| patch.lines().filter_map(move |line| line.strip_prefix(sign));
            let names_model = scanned.findings.iter().any(|found| found.location.file == path)
                || scanned.calls.iter().any(|call| call.location.file == path);
            changes.matter |= path.starts_with(&format!("{}/", config.cases.trim_start_matches("./").trim_end_matches('/')))
                || config::FILE_NAMES.contains(&path)
                || path.to_lowercase().contains("prompt")
                || PROMPT_ENDINGS.iter().any(|ending| path.ends_with(ending))
                // GitHub leaves out a patch that is very large.
                || names_model && (patch.is_empty() || lines('+').chain(lines('-')).any(is_like_prompt));
            let [before, after] =
                ['-', '+'].map(|sign| lines(sign).flat_map(|line| chat_models(line, &registry)).collect::<Vec<_>>());
            changes.matter |= before != after && Language::of(path, "").file_kind() != FileKind::Docs;
            let removed: Vec<_> = before.iter().filter(|id| !after.contains(id)).collect();
            let added: Vec<_> = after.iter().filter(|id| !before.contains(id)).collect();
            unpaired = unpaired.or(removed.get(added.len()).map(|old| (**old).to_owned()));
            for (position, id) in added.into_iter().enumerate() {
                let Some(found) =
                    scanned.findings.iter().find(|found| found.location.file == path && found.model == *id)
                else {
                    continue;
                };
                let swap = (
                    removed.get(position).or(removed.last()).map(|old| (**old).to_owned()),
                    ModelName { route: found.route, id: found.model.clone() },
                );
                changes.swaps.extend((!changes.swaps.contains(&swap)).then_some(swap));
            }
        }
        // The ID may have moved to another file as it changed. If none went, a new model is held against the project's main one.
        for (old, new) in changes.swaps.iter_mut().filter(|(old, _)| old.is_none()) {
            *old = unpaired
                .clone()
                .or(config.models.first().map(|model| model.id().to_owned()))
                .filter(|old| *old != new.id);
        }
        changes
    }
}

/// Outside any comment.
fn chat_models<'t>(line: &'t str, registry: &Registry) -> Vec<&'t str> {
    let is_comment = |(at, _): &(usize, &str)| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    let end = ["#", "//", "/*"]
        .iter()
        .filter_map(|mark| line.match_indices(mark).find(is_comment))
        .min()
        .map_or(line.len(), |(at, _)| at);
    sites::ids_in(&line[..end], registry).into_iter().filter(|id| ids::kind(id) == ModelKind::Chat).collect()
}

fn is_like_prompt(line: &str) -> bool {
    let (lowered, words) = (line.to_lowercase(), line.split_whitespace().collect::<Vec<_>>());
    let is_word = |word: &&str| word.trim_matches(['"', '\'', '`', '.', ',']).chars().all(char::is_alphabetic);
    let is_comment = line.trim_start().starts_with(['#', '/', '*']);
    !is_comment
        && (PROMPT_WORDS.iter().any(|word| lowered.contains(word))
            || words.windows(PROSE_WORDS).any(|run| run.iter().all(is_word)))
}
