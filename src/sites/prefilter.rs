//! One pass over a file's text for any sign of a model. A file with none is never parsed.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{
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
    patterns: AhoCorasick,
}

/// A model's ID somewhere in the text.
pub struct Hit {
    pub spelled: Spelled,
    /// The ID with its prefix.
    pub written: Span,
    pub likeness: Likeness,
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
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        Self {
            registry,
            patterns: builder.build(sdk::SIGNS.iter().chain(&stems)).expect("a few hundred short patterns fit"),
        }
    }

    pub fn search(&self, text: &str) -> Signs {
        let (bytes, mut signs, mut done) = (text.as_bytes(), Signs::default(), 0);
        for found in self.patterns.find_overlapping_iter(bytes) {
            if found.pattern().as_usize() < sdk::SIGNS.len() {
                signs.may_call = true;
                continue;
            }
            let at = found.start();
            if at < done || at > 0 && (bytes[at - 1].is_ascii_alphanumeric() || bytes[at - 1] == b'_') {
                continue;
            }
            let length =
                |side: &mut dyn Iterator<Item = &u8>| side.take_while(|byte| ModelName::is_id_byte(**byte)).count();
            let start = at - length(&mut bytes[done..at].iter().rev());
            done = at + length(&mut bytes[at..].iter());
            if done - start <= LONGEST_TOKEN {
                signs.hits.extend(self.id_in(&text[start..done], start));
            }
        }
        signs
    }

    /// The token may hold more than the ID: `MODEL:-gpt-4o`, `docs/gpt-4o.`, `gpt-4o:`.
    fn id_in(&self, token: &str, offset: usize) -> Option<Hit> {
        let token = token.trim_end_matches(['.', ':', '/', '-', '_']);
        let after_separators =
            token.match_indices([':', '/']).map(|(at, _)| at + 1 + usize::from(token[at..].starts_with(":-")));
        let mut best: Option<Hit> = None;
        for start in std::iter::once(0).chain(after_separators).take(12) {
            let rest = &token[start..];
            let Some(mut spelled) = spelling::read(rest, Reader::default(), self.registry) else { continue };
            let likeness = spelling::likeness(&rest[spelled.id.clone()], self.registry);
            if likeness > best.as_ref().map_or(Likeness::None, |best| best.likeness) {
                spelled.id = offset + start + spelled.id.start..offset + start + spelled.id.end;
                best = Some(Hit { spelled, written: (offset + start..offset + token.len()).into(), likeness });
            }
            if likeness == Likeness::Listed {
                break;
            }
        }
        best
    }
}
