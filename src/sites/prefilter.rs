//! One pass over a file's text for any sign of a model. A file with none is never parsed.

use std::{collections::BTreeSet, ops::Range};

use aho_corasick::{
    Anchored,
    automaton::{Automaton, StateID},
    dfa::DFA,
};
use rustc_hash::FxHashMap;

use super::{
    lang::Language,
    sdk,
    spelling::{self, Likeness, Reader, Spelled},
};
use crate::{
    domain::{ModelName, Span},
    registry::{Registry, ids},
};

/// A longer run of ID characters is a hash or encoded data.
const LONGEST_TOKEN: usize = 400;
/// Enough of an ID to make a false hit rare, while the automaton stays small.
const STEM_BYTES: usize = 8;

pub struct Prefilter<'a> {
    registry: &'a Registry,
    /// The SDK signs, then the starts of IDs.
    patterns: DFA,
}

/// A model's ID somewhere in the text.
pub struct Hit {
    pub spelled: Spelled,
    /// The ID with its prefix.
    pub written: Span,
    pub likeness: Likeness,
}

impl Hit {
    fn moved(&self, by: usize) -> Hit {
        let moved = |range: Range<usize>| range.start + by..range.end + by;
        let spelled = Spelled { id: moved(self.spelled.id.clone()), ..self.spelled.clone() };
        Hit { spelled, written: moved(self.written.range()).into(), likeness: self.likeness }
    }
}

#[derive(Default)]
pub struct Signs {
    pub hits: Vec<Hit>,
    pub may_call: bool,
}

impl<'a> Prefilter<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        let families = ids::FAMILIES.iter().map(|(start, _)| *start);
        let unfamiliar = registry.starting_with("").map(|(id, _)| ids::bare(id)).filter(|name| {
            name.len() >= 5
                && !ids::FAMILIES.iter().any(|(start, _)| {
                    name.as_bytes()[..start.len().min(name.len())].eq_ignore_ascii_case(start.as_bytes())
                })
        });
        let stems: BTreeSet<_> = families.chain(unfamiliar.map(|name| &name[..name.len().min(STEM_BYTES)])).collect();
        let mut builder = DFA::builder();
        builder.ascii_case_insensitive(true).prefilter(false);
        Self {
            registry,
            patterns: builder
                .build(sdk::LIBRARY_SIGNS.iter().chain(&sdk::CALL_SIGNS).chain(&stems))
                .expect("a few hundred short patterns fit"),
        }
    }

    pub fn search(&self, text: &str, language: Language) -> Signs {
        let (bytes, mut signs, mut done) = (text.as_bytes(), Signs::default(), 0);
        // A file tends to repeat its few IDs.
        let mut read = FxHashMap::default();
        for (at, pattern) in self.matches(bytes) {
            if pattern < sdk::LIBRARY_SIGNS.len() + sdk::CALL_SIGNS.len() {
                signs.may_call = signs.may_call
                    || pattern >= sdk::LIBRARY_SIGNS.len()
                    || !language.imports_every_name()
                    || is_imported(text, at);
                continue;
            }

            if at < done || at > 0 && (bytes[at - 1].is_ascii_alphanumeric() || bytes[at - 1] == b'_') {
                continue;
            }
            let length =
                |side: &mut dyn Iterator<Item = &u8>| side.take_while(|byte| ModelName::is_id_byte(**byte)).count();
            let start = at - length(&mut bytes[done..at].iter().rev());
            done = at + length(&mut bytes[at..].iter());
            if done - start <= LONGEST_TOKEN {
                let token = &text[start..done];
                signs.hits.extend(
                    read.entry(token).or_insert_with(|| self.id_in(token)).as_ref().map(|hit| hit.moved(start)),
                );
            }
        }
        signs
    }

    /// Where each pattern starts. A step of the automaton waits on memory, so several stretches of lines are stepped
    /// through side by side.
    fn matches(&self, bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
        const LANES: usize = 6;
        let dfa = &self.patterns;
        let line_end = |from: usize| memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |at| from + at);
        let bounds: [usize; LANES + 1] =
            std::array::from_fn(|lane| if lane == 0 { 0 } else { line_end(bytes.len() * lane / LANES) });
        let mut states = [dfa.start_state(Anchored::No).expect("it was built for this"); LANES];
        let mut ends = Vec::new();
        let mut step = |state: &mut StateID, at: usize| {
            *state = dfa.next_state(Anchored::No, *state, bytes[at]);
            if dfa.is_special(*state) && dfa.is_match(*state) {
                ends.push((at + 1, *state));
            }
        };
        let shortest = bounds.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap_or(0);
        for offset in 0..shortest {
            (0..LANES).for_each(|lane| step(&mut states[lane], bounds[lane] + offset));
        }
        for lane in 0..LANES {
            (bounds[lane] + shortest..bounds[lane + 1]).for_each(|at| step(&mut states[lane], at));
        }
        ends.sort_unstable();
        ends.into_iter().flat_map(move |(end, state)| {
            let patterns = (0..dfa.match_len(state)).map(move |index| dfa.match_pattern(state, index));
            patterns.map(move |pattern| (end - dfa.pattern_len(pattern), pattern.as_usize()))
        })
    }

    /// The token may hold more than the ID: `MODEL:-gpt-4o`, `docs/gpt-4o.`, `gpt-4o:`.
    fn id_in(&self, token: &str) -> Option<Hit> {
        let token = token.trim_end_matches(['.', ':', '/', '-', '_']);
        let after_separators =
            token.match_indices([':', '/']).map(|(at, _)| at + 1 + usize::from(token[at..].starts_with(":-")));
        let mut best: Option<Hit> = None;
        for start in std::iter::once(0).chain(after_separators).take(12) {
            let rest = &token[start..];
            let Some(mut spelled) = spelling::read(rest, Reader::default(), self.registry) else { continue };
            let likeness = spelling::likeness(&rest[spelled.id.clone()], self.registry);
            if likeness > best.as_ref().map_or(Likeness::None, |best| best.likeness) {
                spelled.id = start + spelled.id.start..start + spelled.id.end;
                best = Some(Hit { spelled, written: (start..token.len()).into(), likeness });
            }
            if likeness == Likeness::Listed {
                break;
            }
        }
        best
    }
}

/// Whether the name at `at` is part of an import's path or of a URL.
fn is_imported(text: &str, at: usize) -> bool {
    let line = text[text.floor_char_boundary(at.saturating_sub(80))..at].rsplit('\n').next().unwrap_or_default();
    ["from ", "import", "require(", "://"].iter().any(|sign| line.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_an_id_wherever_it_stands_among_the_lanes() {
        let registry = Registry::bundled();
        let prefilter = Prefilter::new(&registry);
        for filler in ["x\n", "some words ", "\n"] {
            for before in 0..40 {
                let text = format!("{}gpt-4o-mini {}", filler.repeat(before), filler.repeat(40 - before));
                let found: Vec<_> = prefilter
                    .search(&text, Language::Other)
                    .hits
                    .into_iter()
                    .map(|hit| &text[hit.spelled.id])
                    .collect();
                assert_eq!(found, ["gpt-4o-mini"], "{text:?}");
            }
        }
    }
}
