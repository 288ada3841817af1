//! Any text with no parser of its own. It reads what most languages share: comments, quoted strings, brackets,
//! calls, and `name = value` in its many spellings. It never fails.

use std::ops::Range;

use crate::{
    domain::{ModelName, Span},
    sites::facts::{Builder, Entry, Key, Kind, NodeId},
};

const ASSIGNING: [&str; 8] = [":=", "?=", "=>", "<-", "->", "+=", "=", ":"];
const COMPARING: [&str; 10] = ["===", "!==", "==", "!=", "=~", "~=", "<>", "-eq ", "-ne ", "%in%"];
const COMPARING_WORDS: [&str; 9] = ["case", "when", "in", "like", "eq", "ne", "where", "ifeq", "ifneq"];
/// Words between a name and its `=`.
const TYPE_WORDS: [&str; 6] = ["string", "str", "text", "varchar", "array", "object"];

pub fn lower(text: &str, out: &mut Builder) {
    let whole = fragment(text, 0..text.len(), out);
    out.bind("default", whole);
}

/// Lowers one stretch of `text`, such as a macro's arguments, to an object or a list.
pub fn fragment(text: &str, range: Range<usize>, out: &mut Builder) -> NodeId {
    let entries = arguments(text, range.clone(), out);
    out.collection(entries, range)
}

pub fn arguments(text: &str, range: Range<usize>, out: &mut Builder) -> Vec<Entry> {
    let is_markup = text.trim_start().starts_with('<') && !text.starts_with("<?php");
    Reader { text: &text[..range.end], at: range.start, is_markup, out }.entries(None)
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    is_markup: bool,
    out: &'a mut Builder,
}

/// What has been read since the last separator.
#[derive(Default)]
struct Item {
    key: Option<NodeId>,
    values: Vec<NodeId>,
    /// Its key was followed by `:`, so a lone word after it may be a type.
    may_be_typed: bool,
    is_test: bool,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip_past(&mut self, end: &str) {
        self.at += self.rest().find(end).map_or(self.rest().len(), |at| at + end.len());
    }

    fn line_end(&self) -> usize {
        self.at + self.rest().find(['\n', '\r']).unwrap_or(self.rest().len())
    }

    fn skip_comment(&mut self) -> bool {
        let (rest, before) = (self.rest(), &self.text[..self.at]);
        let is_first = before.trim_end_matches([' ', '\t']).bytes().last().is_none_or(|byte| byte == b'\n');
        let is_apart = is_first || before.ends_with([' ', '\t', ';', ',']);
        let blocks =
            [("<!--", "-->"), ("/*", "*/"), ("--[[", "]]"), ("<#", "#>"), ("{#", "#}"), ("(*", "*)"), ("{{/*", "*/")];
        if let Some((_, end)) = blocks
            .into_iter()
            .find(|(start, _)| rest.starts_with(start) && (is_apart || self.is_markup || start.len() > 2))
        {
            self.at += 2;
            self.skip_past(end);
            return true;
        }
        let is_comment = is_apart && ["//", "# ", "-- "].iter().any(|start| rest.starts_with(start))
            || is_first
                && !rest.starts_with("#define")
                && ["#", ";", "% ", "' ", "--", "REM ", "rem ", "::", "* "].iter().any(|start| rest.starts_with(start))
                && !rest.strip_prefix("--").is_some_and(|flag| flag.starts_with(char::is_alphabetic));
        self.at = if is_comment { self.line_end() } else { self.at };
        is_comment
    }

    fn entries(&mut self, closer: Option<char>) -> Vec<Entry> {
        let (mut entries, mut item) = (Vec::new(), Item::default());
        while let Some(next) = self.rest().chars().next() {
            if next.is_ascii_punctuation() && self.skip_comment() {
                continue;
            }
            let is_sign = |sign: &&str| self.rest().starts_with(sign);
            if Some(next) == closer || closer.is_some() && matches!(next, ')' | ']' | '}') {
                self.at += 1;
                break;
            } else if let Some(sign) = COMPARING.into_iter().find(is_sign) {
                (self.at, item.is_test) = (self.at + sign.len(), true);
            } else if let Some(sign) = ASSIGNING.into_iter().find(is_sign).filter(|_| !self.rest().starts_with("::")) {
                self.at += sign.len();
                self.assign(&mut item, &mut entries, sign == ":");
            } else if let Some(value) = self.value(next, &mut item) {
                item.values.push(value);
            } else {
                self.at += next.len_utf8();
                let is_continued = item.key.is_some() && item.values.is_empty() && !item.may_be_typed;
                if matches!(next, ',' | ';') || next == '\n' && !is_continued {
                    self.finish(std::mem::take(&mut item), &mut entries);
                }
            }
        }
        self.finish(item, &mut entries);
        entries
    }

    /// The last name before the sign is the key, and whatever stood before it is an item of its own.
    fn assign(&mut self, item: &mut Item, entries: &mut Vec<Entry>, is_colon: bool) {
        let facts = self.out.facts();
        let is_word = |id: &NodeId| matches!(facts.node(*id).kind, Kind::Name(..));
        if item.may_be_typed && !is_colon && item.values.len() == 1 && is_word(&item.values[0]) {
            (item.values, item.may_be_typed) = (Vec::new(), false);
            return;
        }
        if item.values.len() > 1
            && item.values.last().is_some_and(|id| TYPE_WORDS.contains(&&*facts.last_name(*id).to_lowercase()))
        {
            item.values.pop();
        }
        if let Some(key) = item.values.pop() {
            let is_test = item.is_test && !is_colon;
            self.finish(
                std::mem::replace(item, Item { key: Some(key), values: Vec::new(), may_be_typed: is_colon, is_test }),
                entries,
            );
        }
    }

    fn finish(&mut self, mut item: Item, entries: &mut Vec<Entry>) {
        let facts = self.out.facts();
        let is_word = |id: &NodeId| matches!(facts.node(*id).kind, Kind::Name(..) | Kind::Member(..));
        // `ENV MODEL id`, `--model id`.
        if let (None, [.., name, value]) = (item.key, &item.values[..])
            && is_word(name)
            && facts.text(*value).is_some()
        {
            (item.key, item.values) = (Some(*name), vec![*value]);
        }
        let (Some(&first), Some(&last)) = (item.values.first(), item.values.last()) else { return };
        let span = Span { start: self.out.span(item.key.unwrap_or(first)).start, end: self.out.span(last).end };
        let key = item.key.map(|key| facts.text(key).unwrap_or(facts.last_name(key)).into());
        // A quoted key is only looked up.
        let quoted_key = item.key.filter(|key| facts.text(*key).is_some());
        self.out.add(Kind::Test(quoted_key.into_iter().collect()), span);
        let value = match item.values.len() {
            _ if item.is_test => self.out.add(Kind::Test(item.values), span),
            1 => first,
            _ => self.out.add(Kind::Either(item.values), span),
        };
        entries.push(Entry { key: key.map_or(Key::Positional, Key::Named), value, span });
    }

    /// `None` if no value starts here.
    fn value(&mut self, next: char, item: &mut Item) -> Option<NodeId> {
        let start = self.at;
        let mut value = match next {
            '"' | '\'' | '`' => self.string(next)?,
            '<' if self.is_markup => return self.element(),
            '(' | '[' | '{' => {
                let entries = self.group(next)?;
                let names: Vec<_> = entries
                    .iter()
                    .filter(|_| next == '{')
                    .filter_map(|entry| Some((entry.name()?.to_owned(), entry.value)))
                    .collect();
                let collection = self.out.collection(entries, start..self.at);
                names.iter().for_each(|(name, value)| self.out.bind(name, *value));
                collection
            }
            _ if next.is_ascii_alphanumeric() || next == '_' || self.rest().starts_with("--") => self.word(item),
            _ => return None,
        };
        loop {
            let member = self
                .rest()
                .strip_prefix('.')
                .map(|rest| rest.len() - rest.trim_start_matches(is_name_char).len())
                .filter(|length| *length > 0);
            let kind = if let Some(length) = member {
                self.at += 1 + length;
                Kind::Member(value, self.text[self.at - length..self.at].into())
            } else if self.rest().starts_with('(')
                && let Some(arguments) = self.group('(')
            {
                Kind::Call(value, arguments)
            } else {
                return Some(value);
            };
            value = self.out.add(kind, start..self.at);
            // A chain is bounded as nesting is.
            if self.at - start > 4000 {
                return Some(value);
            }
        }
    }

    fn group(&mut self, opener: char) -> Option<Vec<Entry>> {
        if !self.out.descend() {
            return None;
        }
        self.at += 1;
        let entries = self.entries(Some(match opener {
            '(' => ')',
            '[' => ']',
            '<' => '>',
            _ => '}',
        }));
        self.out.ascend();
        Some(entries)
    }

    /// `None` for a quote that its line does not close, which is an apostrophe.
    fn string(&mut self, quote: char) -> Option<NodeId> {
        let start = self.at;
        let triple = quote.to_string().repeat(3);
        if self.rest().starts_with(&triple) {
            self.at += 3;
            self.skip_past(&triple);
            return Some(self.out.text(self.text[start..self.at].trim_matches(quote), start..self.at));
        }
        let mut is_escaped = false;
        let closes = |c: char| {
            let is_end = !is_escaped && c == quote || c == '\n';
            is_escaped = !is_escaped && c == '\\';
            is_end
        };
        let length = self.rest()[1..].find(closes).filter(|length| self.rest()[1 + length..].starts_with(quote))?;
        if self.text[..start].ends_with(char::is_alphanumeric) && quote == '\'' {
            return None;
        }
        self.at += length + 2;
        Some(self.out.text(&super::tree::unescaped(&self.text[start + 1..self.at - 1]), start..self.at))
    }

    /// A name, or a bare value such as `gpt-4o` or a URL.
    fn word(&mut self, item: &mut Item) -> NodeId {
        let (start, rest) = (self.at, self.rest());
        let run = rest[..rest.bytes().take(512).take_while(|byte| ModelName::is_id_byte(*byte)).count()]
            .trim_end_matches([':', '.', '-']);
        let name = &rest[..rest.len() - rest.trim_start_matches('-').trim_start_matches(is_name_char).len()];
        let is_bare = run[name.len().min(run.len())..].starts_with(['-', '/', '.', ':'])
            && (run.contains('-') || run.contains("://"))
            && !run.starts_with("--");
        let word = if is_bare || run.starts_with("--") && run.len() > 2 { run } else { name };
        self.at += word.len();
        item.is_test |= COMPARING_WORDS.iter().any(|comparing| word.eq_ignore_ascii_case(comparing));
        match word.parse() {
            Ok(number) => self.out.add(Kind::Number(number), start..self.at),
            Err(_) if is_bare => self.out.text(word, start..self.at),
            Err(_) => self.out.name(word, start..self.at),
        }
    }

    /// An XML tag with its attributes, and the text that follows it as one more.
    fn element(&mut self) -> Option<NodeId> {
        let start = self.at;
        let name = self.rest()[1..]
            .split(|c| !is_name_char(c) && c != '.' && c != '-')
            .next()
            .filter(|name| !name.is_empty())?;
        self.at += name.len();
        let mut entries = self.group('<')?;
        let inner = self.rest().split('<').next().unwrap_or_default();
        if !inner.trim().is_empty() {
            // In a property list, the key is the element before.
            let key = self.text[..start].trim_end().strip_suffix("</key>").and_then(|before| before.rsplit('>').next());
            let span = Span::from(self.at..self.at + inner.len());
            entries.push(Entry {
                key: Key::Named(key.unwrap_or(name).into()),
                value: self.out.text(inner.trim(), span),
                span,
            });
            self.at += inner.len();
        }
        Some(self.out.add(Kind::Object(entries), start..self.at))
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
