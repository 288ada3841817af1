//! A document that prints as terminal text or as Markdown. Callers hand it raw text, and it escapes all of it,
//! so that nothing from a repo, a model or the registry can act as a control code or as markup.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};

use crate::sites::Excerpt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Error,
    Warning,
    Note,
    Good,
}

pub struct Diagnostic {
    pub tone: Tone,
    pub label: String,
    pub title: String,
    pub place: Option<String>,
    /// The line's number and text, and what to say under the ID.
    pub snippet: Option<(usize, Excerpt, String)>,
    pub notes: Vec<(&'static str, String)>,
}

enum Block {
    Gap,
    Line(String),
    Heading(String),
    /// With its depth in the list.
    Item(usize, String),
    Labelled(Tone, String, String),
    Command(String),
    /// With no header, it is a plain list in columns.
    Table(Vec<String>, Vec<Vec<String>>),
    Diagnostic(Diagnostic),
    Diff(String),
}

#[derive(Default)]
pub struct Page(Vec<Block>);

/// Control and direction characters as visible escapes.
pub fn clean(text: &str) -> String {
    let mut cleaned = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' => cleaned.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' => {
                cleaned.extend(character.escape_unicode())
            }
            _ if character.is_control() => cleaned.extend(character.escape_unicode()),
            _ => cleaned.push(character),
        }
    }
    // A CI runner obeys a line that starts with `::`, and `##[` anywhere.
    let cleaned = if cleaned.trim_start().starts_with("::") { cleaned.replacen("::", ": :", 1) } else { cleaned };
    cleaned.replace("##[", "## [")
}

fn escape(text: &str) -> String {
    let cleaned: Vec<char> = clean(text).chars().collect();
    let mut escaped = String::new();
    for (at, &character) in cleaned.iter().enumerate() {
        let is_word = |at: Option<usize>| at.and_then(|at| cleaned.get(at)).is_some_and(|c| c.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            // Inside a word these mean nothing. Elsewhere `@` would notify somebody.
            '_' | '@' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => escaped.push(character),
            '@' => escaped.push_str("@&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '>' | '~' | '$' => escaped.extend(['\\', character]),
            '#' | '-' | '+' | '=' if at == 0 && !cleaned.get(1).is_some_and(char::is_ascii_digit) => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A code block whose fence is longer than any run of backticks inside it.
fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.lines().map(clean).collect::<Vec<_>>().join("\n"))
}

impl Tone {
    fn style(self) -> Style {
        let color = match self {
            Self::Error => AnsiColor::Red,
            Self::Warning => AnsiColor::Yellow,
            Self::Note => AnsiColor::Cyan,
            Self::Good => AnsiColor::Green,
        };
        color.on_default().bold()
    }
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", clean(text))
}

impl Page {
    /// A blank line, unless the page is empty or already ends in one.
    pub fn gap(&mut self) {
        if self.0.last().is_some_and(|last| !matches!(last, Block::Gap)) {
            self.0.push(Block::Gap);
        }
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.0.push(Block::Line(text.into()));
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.gap();
        self.0.push(Block::Heading(text.into()));
    }

    pub fn item(&mut self, text: impl Into<String>) {
        self.0.push(Block::Item(0, text.into()));
    }

    pub fn subitem(&mut self, text: impl Into<String>) {
        self.0.push(Block::Item(1, text.into()));
    }

    /// At most `most` items, and a count of the rest.
    pub fn items(&mut self, items: impl IntoIterator<Item = String>, most: usize) {
        let mut items = items.into_iter();
        items.by_ref().take(most).for_each(|item| self.item(item));
        match items.count() {
            0 => {}
            rest => self.item(format!("and {rest} more; --format json lists them all")),
        }
    }

    pub fn labelled(&mut self, tone: Tone, label: &str, text: &str) {
        self.0.push(Block::Labelled(tone, label.to_owned(), text.to_owned()));
    }

    pub fn next(&mut self, command: impl Into<String>) {
        self.0.push(Block::Command(command.into()));
    }

    pub fn table(&mut self, header: &[&str], rows: Vec<Vec<String>>) {
        if !rows.is_empty() {
            self.0.push(Block::Table(header.iter().map(|name| (*name).to_owned()).collect(), rows));
        }
    }

    pub fn diagnostic(&mut self, diagnostic: Diagnostic) {
        self.gap();
        self.0.push(Block::Diagnostic(diagnostic));
    }

    pub fn diff(&mut self, diff: &str) {
        self.0.push(Block::Diff(diff.to_owned()));
    }

    pub fn text(&self) -> String {
        let block = |block: &Block| match block {
            Block::Gap => String::new(),
            Block::Line(text) => clean(text),
            Block::Heading(text) => paint(Style::new().bold(), text),
            Block::Item(depth, text) => "  ".repeat(depth + 1) + &clean(text),
            Block::Labelled(tone, label, text) => format!("{}: {}", paint(tone.style(), label), clean(text)),
            Block::Command(command) => format!("{}: {}", paint(Tone::Good.style(), "next"), clean(command)),
            Block::Table(header, rows) => text_table(header, rows),
            Block::Diagnostic(diagnostic) => diagnostic.text(),
            Block::Diff(diff) => diff.lines().map(diff_line).collect::<Vec<_>>().join("\n"),
        };
        self.0.iter().map(|each| block(each) + "\n").collect()
    }

    pub fn markdown(&self) -> String {
        let mut text = String::new();
        for (at, block) in self.0.iter().enumerate() {
            let written = match block {
                Block::Gap => continue,
                Block::Line(line) => escape(line),
                Block::Heading(heading) => format!("**{}**", escape(heading)),
                Block::Item(depth, item) => format!("{}- {}", "  ".repeat(*depth), escape(item)),
                Block::Labelled(_, label, line) => format!("**{}:** {}", escape(label), escape(line)),
                Block::Command(command) => format!("Next:\n\n{}", fenced("sh", command)),
                Block::Table(header, rows) => markdown_table(header, rows),
                Block::Diagnostic(diagnostic) => diagnostic.markdown(),
                Block::Diff(diff) => fenced("diff", diff),
            };
            let continues_list = at > 0 && matches!((&self.0[at - 1], block), (Block::Item(..), Block::Item(..)));
            let _ = writeln!(text, "{}{written}", if text.is_empty() || continues_list { "" } else { "\n" });
        }
        text
    }
}

fn diff_line(line: &str) -> String {
    let style = match line.as_bytes() {
        [b'-', b'-', b'-', ..] | [b'+', b'+', b'+', ..] => Style::new().bold(),
        [b'-', ..] => AnsiColor::Red.on_default(),
        [b'+', ..] => AnsiColor::Green.on_default(),
        _ => AnsiColor::Cyan.on_default(),
    };
    line.split('\t').map(|part| paint(style, part)).collect::<Vec<_>>().join("\t")
}

fn text_table(header: &[String], rows: &[Vec<String>]) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for row in std::iter::once(header).filter(|header| !header.is_empty()).chain(rows.iter().map(Vec::as_slice)) {
        table.add_row(row.iter().map(|cell| clean(cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    let lines = table.lines().enumerate().map(|(index, line)| match index == 0 && !header.is_empty() {
        true => paint(Style::new().dimmed(), line.trim_end()),
        false => line.trim_end().to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn markdown_table(header: &[String], rows: &[Vec<String>]) -> String {
    let cells = |row: &[String]| row.iter().map(|cell| escape(cell)).collect::<Vec<_>>();
    if header.is_empty() {
        let item = |row: &Vec<String>| {
            format!("- {}", cells(row).into_iter().filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" · "))
        };
        return rows.iter().map(item).collect::<Vec<_>>().join("\n");
    }
    let lines =
        [cells(header), vec!["---".to_owned(); header.len()]].into_iter().chain(rows.iter().map(|row| cells(row)));
    lines.map(|cells| format!("| {} |", cells.join(" | "))).collect::<Vec<_>>().join("\n")
}

impl Diagnostic {
    fn text(&self) -> String {
        let (style, frame) = (self.tone.style(), AnsiColor::Blue.on_default().bold());
        let number = self.snippet.as_ref().map_or(String::new(), |(line, ..)| line.to_string());
        let margin = " ".repeat(number.len().max(2));
        let mut text = format!("{}: {}", paint(style, &self.label), paint(Style::new().bold(), &self.title));
        if let Some(place) = &self.place {
            let _ = write!(text, "\n{margin}{} {}", paint(frame, "-->"), clean(place));
        }
        if let Some((_, Excerpt { before, id, after }, remark)) = &self.snippet {
            let (before, id) = (clean(before), clean(id));
            let _ = write!(text, "\n{} {before}{id}{}", paint(frame, &format!("{number:>2} |")), clean(after));
            let underline =
                format!("{}{} {remark}", " ".repeat(before.chars().count()), "^".repeat(id.chars().count()));
            let _ = write!(text, "\n{margin} {} {}", paint(frame, "|"), paint(style, underline.trim_end()));
        }
        for (label, note) in &self.notes {
            let _ = write!(text, "\n{margin} {} {label}: {}", paint(frame, "="), clean(note));
        }
        text
    }

    fn markdown(&self) -> String {
        let mut text = format!("**{}:** {}\n", escape(&self.label), escape(&self.title));
        if let Some(place) = &self.place {
            let remark = self.snippet.as_ref().map_or("", |(.., remark)| remark);
            let _ = write!(text, "\n- at {}", escape(format!("{place} {remark}").trim_end()));
        }
        for (label, note) in &self.notes {
            let is_link = note.starts_with("https://")
                && !note.contains(|c: char| c.is_whitespace() || c.is_control() || "<>".contains(c));
            let _ = write!(text, "\n- {label}: {}", if is_link { format!("<{note}>") } else { escape(note) });
        }
        text.trim_end().to_owned()
    }
}
