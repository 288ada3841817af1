//! Env files: one `NAME=value` a line. The dotenv crates give no positions, which we need.

use crate::sites::facts::{Builder, Entry, Key, Kind};

pub fn lower(text: &str, out: &mut Builder) {
    let mut entries = Vec::new();
    let mut next_line = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let start = next_line;
        next_line += line.len();
        let Some((name, rest)) = line.split_once(['=', ':']).filter(|_| !line.trim_start().starts_with('#')) else {
            continue;
        };
        let value = unquoted(rest);
        let value_start = start + name.len() + 1 + rest.find(value).unwrap_or(0);
        let value_end = value_start + value.len();
        // The last word, to pass over `export`.
        let name = name.split_whitespace().last().unwrap_or_default();
        let value = out.text(value, value_start..value_end);
        entries.push(Entry { key: Key::Named(name.into()), value, span: (start..value_end).into() });
    }
    out.add(Kind::Object(entries), 0..text.len());
}

fn unquoted(value: &str) -> &str {
    let quoted = |quote| value.trim_start().strip_prefix(quote).and_then(|rest: &str| rest.split(quote).next());
    quoted('"').or_else(|| quoted('\'')).unwrap_or_else(|| value.split('#').next().unwrap_or_default().trim())
}
