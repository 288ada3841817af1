//! Places that an edit leaves alone, and that still depend on which model is used.

use std::collections::BTreeSet;

use super::{Draft, Move, readers, syntax};
use crate::{
    domain::{LineIndex, Location, Result, words::squashed},
    registry::ids,
    sites::{self, FileKind, Occurrence, Role, Scan},
};

/// How many lines away a model's own figures may stand.
const NEARBY: usize = 5;
const FIGURES: [&str; 6] = ["price", "pricing", "cost", "permillion", "contextwindow", "contextlength"];

impl Move<'_> {
    /// Tables, checks and policies that know the old ID and not the new.
    pub(super) fn list_mentions(&self, scan: &Scan, draft: &mut Draft) -> Result<()> {
        let (mut covered, mut lacking) = (BTreeSet::new(), Vec::new());
        for found in scan.occurrences.iter().filter(|found| found.role != Role::Use && found.kind != FileKind::Docs) {
            let is_related = |id: &&String| id.starts_with(&found.model) || id.ends_with(&found.model);
            if !self.ids.iter().any(|(old, new)| is_related(&old) || is_related(&new)) {
                continue;
            }
            let Some(holder) = Holder::of(found, &draft.file(&found.location.file)?.text) else { continue };
            if self.ids.values().any(|new| holder.matches(found, new)) {
                covered.insert((&found.location.file, holder));
            } else if let Some((_, new)) = self.ids.iter().find(|(old, _)| holder.matches(found, old)) {
                lacking.push((found, holder, new));
            }
        }
        for (found, holder, to) in lacking {
            let key = (&found.location.file, holder);
            // A test may name it many times, and once is enough to say so.
            let is_open = if holder == Holder::Test { covered.insert(key) } else { !covered.contains(&key) };
            let task = match holder {
                _ if !is_open => continue,
                Holder::Picker => format!("a picker or a catalogue offers the old model; add {to}"),
                Holder::Table => {
                    format!("this price table or look-up has no row for {to}; add one with its own figures")
                }
                Holder::Check | Holder::PrefixCheck => format!("this check matches the old model and not {to}"),
                Holder::Policy => format!("this IAM policy does not allow {to}"),
                Holder::Test => "this test names the old model".to_owned(),
            };
            draft.task(&found.location, task);
        }
        Ok(())
    }

    /// Figures that were the old model's and now stand under the new ID, and uses of the old model under another ID.
    pub(super) fn list_leftovers(&self, scan: &Scan, moved: &BTreeSet<Location>, draft: &mut Draft) -> Result<()> {
        for found in scan.with_role(Role::Use) {
            let Some(to) = self.ids.get(&found.model).filter(|_| moved.contains(&found.location)) else {
                let is_alike = |old: &&String| {
                    !self.ids.contains_key(&found.model) && ids::common_name(old) == ids::common_name(&found.model)
                };
                if let Some(old) = self.ids.keys().find(is_alike) {
                    draft.task(
                        &found.location,
                        format!("{} is another ID for {old}, and needs a bump of its own", found.model),
                    );
                }
                continue;
            };
            let (path, task) =
                (&found.location.file, format!("these figures were for {}; put in those of {to}", found.model));
            let text = draft.file(path)?.text.clone();
            let nearby =
                text.lines().zip(1..).skip(found.location.line.saturating_sub(NEARBY + 1)).take(2 * NEARBY + 1);
            let states_figure = |line: &str| {
                let mut pairs = line.split(',').filter_map(|pair| pair.rsplit_once([':', '=']));
                pairs.any(|(key, value)| {
                    FIGURES.iter().any(|word| squashed(key).contains(word))
                        && value.trim_start().starts_with(|c: char| c.is_ascii_digit())
                })
            };
            if let Some((_, line)) = nearby
                .into_iter()
                .find(|(line, at)| states_figure(line) && (*at == found.location.line || !line.contains(&found.model)))
            {
                draft.task_at(path, line, task.clone());
            }

            let Some(variable) =
                readers::variable_of(&text, found.span.start as usize).filter(|name| name.contains(char::is_uppercase))
            else {
                continue;
            };
            for file in draft.importers(path).into_iter().chain([path.clone()]) {
                let text = draft.file(&file)?.text.clone();
                let is_key = |place: &std::ops::Range<usize>| {
                    let row = text[place.end..].trim_start_matches(']').strip_prefix(':').map(str::trim_start);
                    row.is_some_and(|row| row.starts_with(|c: char| c.is_ascii_digit() || "{([".contains(c)))
                };
                for place in readers::places(&text, variable).filter(is_key) {
                    draft.task_at(&file, LineIndex::new(&text).line(place.start), task.clone());
                }
            }
        }
        Ok(())
    }
}

/// What a mention stands in, where the program depends on it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Picker,
    Table,
    Check,
    /// `startswith("gpt-4")`.
    PrefixCheck,
    Policy,
    Test,
}

impl Holder {
    fn of(found: &Occurrence, text: &str) -> Option<Self> {
        let (before, after) =
            (syntax::line_before(text, found.span.start as usize), syntax::line_after(text, found.span.end as usize));
        let is_comment = before.trim_start().starts_with(['#', '*', '/']);
        let is_key = match after.strip_prefix(['"', '\'']) {
            Some(rest) => rest.trim_start().starts_with([':', '=', ']']) && !before.contains("Literal["),
            None => after.starts_with(':') && !before.trim_start().contains(' '),
        };
        let function = before.trim_end_matches(['"', '\'', '(']).to_lowercase().replace('_', "");
        let tests_prefix = ["startswith", "includes", "contains"].iter().any(|name| function.ends_with(name))
            || function.contains("hasprefix(")
            || after.get(1..).is_some_and(|rest| rest.starts_with(" in ") && !rest.starts_with(" in ["));
        Some(match found.reason {
            _ if found.role == Role::Offered => Self::Picker,
            sites::TEST => Self::Test,
            sites::IAM_POLICY => Self::Policy,
            _ if tests_prefix && !is_comment => Self::PrefixCheck,
            sites::COMPARISON | sites::CHECKED_LIST => Self::Check,
            sites::PRICE_TABLE => Self::Table,
            sites::KEY_OR_PROSE if is_key && !is_comment => Self::Table,
            _ => return None,
        })
    }

    fn matches(self, found: &Occurrence, id: &str) -> bool {
        match self {
            Self::PrefixCheck => id.starts_with(&found.model),
            // A policy names the model behind a profile too.
            Self::Policy => id.ends_with(&found.model),
            _ => id == found.model,
        }
    }
}
