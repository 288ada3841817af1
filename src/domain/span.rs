//! Places in source text.

use std::{fmt, ops::Range};

use schemars::JsonSchema;
use serde::Serialize;

/// Byte offsets into a file's decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }
}

impl From<Range<usize>> for Span {
    /// Files past 4 GiB are refused long before a span is made.
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// `file` is relative to the project, with `/`. Both numbers start at 1; columns count UTF-16 units, as editors do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

pub struct LineIndex {
    starts: Vec<usize>,
    is_ascii: bool,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        Self { starts: std::iter::once(0).chain(breaks.map(|at| at + 1)).collect(), is_ascii: text.is_ascii() }
    }

    pub fn line(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The bytes of a line, with its line break.
    pub fn line_range(&self, text: &str, line: usize) -> Range<usize> {
        self.starts[line - 1]..self.starts.get(line).copied().unwrap_or(text.len())
    }

    pub fn column(&self, text: &str, offset: usize) -> usize {
        let before = &text[self.starts[self.line(offset) - 1]..offset];
        1 + if self.is_ascii { before.len() } else { before.encode_utf16().count() }
    }
}
