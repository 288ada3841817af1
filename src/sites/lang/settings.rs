//! Env, properties and INI files: one `NAME=value` a line. The crates that read these give no positions, which we need.

use crate::sites::facts::{Builder, Entry, Key, Kind};

pub fn lower(text: &str, out: &mut Builder) {
    let mut sections = vec![("", Vec::new())];
    let mut next_line = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let start = next_line;
        next_line += line.len();
        if let Some(section) = line.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push((section, Vec::new()));
        }
        let Some((name, rest)) =
            line.split_once(['=', ':']).filter(|_| !line.trim_start().starts_with(['#', ';', '!']))
        else {
            continue;
        };
        let value = unquoted(rest);
        let value_start = start + name.len() + 1 + rest.find(value).unwrap_or(0);
        let value_end = value_start + value.len();
        // The last word, to pass over `export`.
        let key = Key::Named(name.split_whitespace().last().unwrap_or_default().into());
        let entry = Entry { key, value: out.text(value, value_start..value_end), span: (start..value_end).into() };
        sections.last_mut().expect("there is a first section").1.push(entry);
    }
    for (name, entries) in sections {
        let section = out.add(Kind::Object(entries), 0..text.len());
        out.bind(name, section);
    }
}

fn unquoted(value: &str) -> &str {
    let quoted = |quote| value.trim_start().strip_prefix(quote).and_then(|rest: &str| rest.split(quote).next());
    let uncommented = value.split('#').next().unwrap_or_default().split(" ;").next().unwrap_or_default();
    quoted('"').or_else(|| quoted('\'')).unwrap_or(uncommented.trim())
}
