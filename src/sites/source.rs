//! One file's text and facts.

use std::{borrow::Cow, fs, io::Read, path::Path, sync::OnceLock};

use encoding_rs::{Encoding, UTF_8};
use rustc_hash::FxHashMap;

use super::{
    Excerpt,
    facts::{Builder, Facts, Kind, Name, NodeId},
    lang::{FileKind, Language},
    sdk::Host,
    surroundings, testing,
};
use crate::domain::{LineIndex, Location, Span};

const MAX_FILE_BYTES: u64 = 64 << 20;
const IGNORE_MARK: &str = "swapcheck-ignore";

pub const BINARY: &str = "binary";

/// A file's text, by way of `buffer`. The error says why it is not scanned.
pub fn read_text<'b>(path: &Path, buffer: &'b mut Vec<u8>) -> Result<Cow<'b, str>, String> {
    // Most files end within the first read, and a binary one shows itself there.
    const FIRST_READ: u64 = 64 << 10;
    let describe = |error: std::io::Error| error.kind().to_string();
    let mut file = fs::File::open(path).map_err(describe)?;
    buffer.clear();
    buffer.shrink_to(16 * FIRST_READ as usize);
    buffer.reserve(FIRST_READ as usize);
    let is_longer = file.by_ref().take(FIRST_READ).read_to_end(buffer).map_err(describe)? as u64 == FIRST_READ;
    if Encoding::for_bom(buffer).is_none() && memchr::memchr(0, &buffer[..buffer.len().min(1024)]).is_some() {
        return Err(BINARY.to_owned());
    }
    if is_longer {
        if file.metadata().map_err(describe)?.len() > MAX_FILE_BYTES {
            return Err(format!("over {} MiB", MAX_FILE_BYTES >> 20));
        }
        file.read_to_end(buffer).map_err(describe)?;
    }
    Ok(UTF_8.decode(buffer).0)
}

pub struct Source {
    pub path: String,
    pub language: Language,
    pub text: String,
    pub facts: Facts,
    pub is_parsed: bool,
    is_test: bool,
    lines: OnceLock<LineIndex>,
    host: OnceLock<Option<Host>>,
    ignore_marks: OnceLock<IgnoreMarks>,
    calls_by_name: OnceLock<FxHashMap<Name, Vec<NodeId>>>,
}

#[derive(Default)]
struct IgnoreMarks {
    whole_file: bool,
    /// Sorted.
    lines: Vec<usize>,
}

impl Source {
    pub fn new(path: &str, text: String) -> Self {
        // Nothing in a mocked test reaches a provider, so its IDs are mentions wherever they stand.
        let is_parsed = !(testing::is_test(path) && testing::is_mocked(&text));
        Self::with(path, text, is_parsed)
    }

    pub fn parsed(path: &str, text: String) -> Self {
        Self::with(path, text, true)
    }

    fn with(path: &str, text: String, is_parsed: bool) -> Self {
        let (language, is_test) = (Language::of(path, &text), testing::is_test(path));
        let facts = if is_parsed { language.lower(path, &text) } else { None };
        Self {
            path: path.to_owned(),
            language,
            is_parsed: facts.is_some(),
            is_test,
            facts: facts.unwrap_or_else(|| Builder::default().finish()),
            text,
            lines: OnceLock::new(),
            host: OnceLock::new(),
            ignore_marks: OnceLock::new(),
            calls_by_name: OnceLock::new(),
        }
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
    }

    fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.text))
    }

    pub fn location(&self, offset: u32) -> Location {
        let offset = self.text.floor_char_boundary(offset as usize);
        Location {
            file: self.path.clone(),
            line: self.lines().line(offset),
            column: self.lines().column(&self.text, offset),
        }
    }

    /// The one host that the file as a whole points to.
    pub fn host(&self) -> Option<Host> {
        *self.host.get_or_init(|| surroundings::file_host(self))
    }

    /// The calls in this file whose callee ends in `name`.
    pub fn calls_to(&self, name: &str) -> &[NodeId] {
        let index = self.calls_by_name.get_or_init(|| {
            let mut index: FxHashMap<Name, Vec<NodeId>> = FxHashMap::default();
            for id in self.facts.ids() {
                if let Kind::Call(callee, _) = self.facts.node(id).kind {
                    index.entry(self.facts.last_name(callee).into()).or_default().push(id);
                }
            }
            index
        });
        index.get(name).filter(|_| !name.is_empty()).map_or(&[], Vec::as_slice)
    }

    /// A mark covers its own line, or the next one when it stands alone. `swapcheck-ignore-file` covers them all.
    pub fn is_ignored(&self, line: usize) -> bool {
        let marks = self.ignore_marks.get_or_init(|| {
            let mut marks = IgnoreMarks::default();
            for at in memchr::memmem::find_iter(self.text.as_bytes(), IGNORE_MARK) {
                let line = self.lines().line(at);
                let (before, after) = (
                    &self.text[self.lines().line_range(&self.text, line).start..at],
                    &self.text[at + IGNORE_MARK.len()..],
                );
                let is_for_next = after.starts_with("-next-line") || !before.contains(char::is_alphanumeric);
                marks.whole_file |= after.starts_with("-file");
                marks.lines.push(line + usize::from(is_for_next));
            }
            marks.lines.sort_unstable();
            marks
        });
        marks.whole_file || marks.lines.binary_search(&line).is_ok()
    }

    /// The ID with the name that it is given, and nothing else of its line: a secret may stand beside it.
    pub fn excerpt(&self, span: Span) -> Excerpt {
        const LONGEST_NAME: usize = 48;
        const HARMLESS: [&str; 12] =
            ["export", "const", "let", "var", "static", "final", "private", "public", "readonly", "val", "ENV", "-"];
        let id = self.slice(span).to_owned();
        if self.language.file_kind() == FileKind::Env {
            return Excerpt { before: String::new(), id, after: String::new() };
        }
        let line = self.lines().line_range(&self.text, self.lines().line(span.start as usize));
        let nearby = line.start.max(self.text.floor_char_boundary((span.start as usize).saturating_sub(120)));
        let before = &self.text[nearby..span.start as usize];
        let unquoted = before.trim_end_matches(['"', '\'', '`', '\\', ' ']);
        let name_end = unquoted.strip_suffix(['=', ':', '(']).map(|rest| rest.trim_end_matches([' ', '"', '\'']));
        let name_start =
            name_end.map(|rest| rest.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.'));
        let shown_from = match name_start.zip(name_end).filter(|(start, end)| end.len() - start.len() <= LONGEST_NAME) {
            Some((start, _)) => start.strip_suffix(['"', '\'']).unwrap_or(start).len(),
            None => before.strip_suffix(['"', '\'', '`']).unwrap_or(before).len(),
        };
        let is_whole =
            nearby == line.start && before[..shown_from].split_whitespace().all(|word| HARMLESS.contains(&word));
        let before = if is_whole { before.to_owned() } else { format!("… {}", &before[shown_from..]) };
        let rest = self.text.get(span.end as usize..line.end).unwrap_or_default();
        let closing = rest.find(|c| !"\"'`,;)]}".contains(c)).unwrap_or(rest.len()).min(8);
        let is_cut = !rest[closing..].trim_start().is_empty();
        Excerpt { before, id, after: format!("{}{}", &rest[..closing], if is_cut { " …" } else { "" }) }
    }

    pub fn is_in(&self, folders: &[&str]) -> bool {
        self.path.split('/').any(|folder| folders.contains(&folder))
    }

    pub fn is_test(&self) -> bool {
        self.is_test
    }
}
