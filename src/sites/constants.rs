//! SDK constants that stand for an ID with no literal in the repo, such as `ChatModel.GPT_4_TURBO`.

use std::sync::OnceLock;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::{resolve::External, sdk};
use crate::{
    domain::{Route, words::squashed},
    registry::{Registry, ids},
};

/// go-openai's names that do not spell their ID.
const IRREGULAR: [(&str, &str); 6] = [
    ("gpt4olatest", "chatgpt-4o-latest"),
    ("gpt4turbo0125", "gpt-4-0125-preview"),
    ("gpt4turbo1106", "gpt-4-1106-preview"),
    ("gpt3textdavinci003", "text-davinci-003"),
    ("gpt3textdavinci002", "text-davinci-002"),
    ("adaembeddingv2", "text-embedding-ada-002"),
];

pub struct Constants<'a> {
    registry: &'a Registry,
    /// IDs by their letters and digits. Made from the registry, since SDKs delete the constants of retired models.
    by_letters: OnceLock<FxHashMap<CompactString, String>>,
}

impl<'a> Constants<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        Self { registry, by_letters: OnceLock::new() }
    }

    /// The ID that a constant of this name would stand for.
    pub fn spelled_by(&self, name: &str) -> Option<&str> {
        if !name.starts_with(char::is_uppercase)
            || !(name.contains(|c: char| c.is_ascii_digit()) || name.to_ascii_lowercase().ends_with("latest"))
        {
            return None;
        }
        let unprefixed =
            name.split_once("Model").filter(|(kind, _)| !kind.contains('_')).map_or(name, |(_, rest)| rest);
        self.by_letters.get_or_init(|| self.table()).get(&squashed(&unprefixed.replace("Dot", ""))).map(String::as_str)
    }

    /// The same, if the constant comes from an SDK and not from the app or the environment.
    pub fn id_of(&self, external: &External) -> Option<&str> {
        let names = std::iter::once(&external.module).chain(external.path.iter().rev().skip(1));
        let is_from_sdk = names
            .into_iter()
            .any(|name| sdk::Host::named_in(name).is_some() || name.contains("Model") || name.contains("langchain"));
        self.spelled_by(external.last_name()).filter(|_| is_from_sdk && external.calls.is_empty())
    }

    fn table(&self) -> FxHashMap<CompactString, String> {
        let mut table: FxHashMap<_, _> =
            IRREGULAR.iter().map(|(letters, id)| ((*letters).into(), (*id).to_owned())).collect();
        let listed: Vec<_> = self
            .registry
            .starting_with("")
            .filter(|(_, route)| route.maker().is_some() || *route == Route::Groq)
            .collect();
        for (id, _) in &listed {
            table.entry(squashed(id)).or_insert_with(|| (*id).to_owned());
        }
        // Aliases that the registry knows only through their snapshots.
        for (id, route) in listed.into_iter().filter(|(id, _)| ids::undated(id) != *id) {
            let stem = ids::undated(id);
            let zero = (route == Route::Anthropic).then(|| format!("{stem}-0"));
            for alias in [stem.to_owned(), format!("{stem}-latest")].into_iter().chain(zero) {
                table.entry(squashed(&alias)).or_insert(alias);
            }
        }
        table
    }
}
