//! The parameters of a request whose JSON body is written inside a string, as for curl.
//! Such text is often no JSON until variables are filled in, so it is only cut at its commas.

use std::ops::Range;

use super::{Argument, Form, facts::Kind, resolve::Ref};
use crate::{domain::Span, registry::canonical_parameter};

/// `literal` is the piece of the string that holds the model's ID.
pub fn parameters(literal: &Ref) -> Vec<Argument> {
    let (source, facts) = (&literal.source, &literal.source.facts);
    let whole = facts.node(literal.id).parent.filter(|parent| matches!(facts.node(*parent).kind, Kind::Template(_)));
    let members = members(&source.text, facts.node(whole.unwrap_or(literal.id)).span.range());
    let parameter = |&span: &Span| {
        let (key, value) = source.slice(span).split_once(':')?;
        let (name, value) = (key.trim_matches(['"', '\\', ' ']), value.trim_start());
        canonical_parameter(name).map(|_| Argument {
            name: name.to_owned(),
            value: serde_json::from_str(&value.replace("\\\"", "\"")).unwrap_or("{{value}}".into()),
            location: source.location(span.start),
            span,
            value_span: Span { start: span.end - value.len() as u32, end: span.end },
            form: Form::Entry,
            group: None,
            listed_with: members.clone(),
        })
    };
    members.iter().filter_map(parameter).collect()
}

/// Of the first object in `within`. Empty if it does not close.
fn members(text: &str, within: Range<usize>) -> Vec<Span> {
    let body = text.get(within.clone()).unwrap_or_default();
    let Some(open) = body.find('{') else { return Vec::new() };
    // Inside a double-quoted string, JSON's own quotes have one backslash.
    let escapes = usize::from(body[open + 1..].trim_start().starts_with('\\'));
    let (mut members, mut start, mut depth, mut is_in_string, mut backslashes) = (Vec::new(), open + 1, 0, false, 0);
    for (at, byte) in body.bytes().enumerate().skip(open + 1) {
        match byte {
            b'"' if backslashes % (2 << escapes) == escapes => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b',' | b'}' if depth == 0 => {
                let member = body[start..at].trim_start();
                let first = within.start + at - member.len();
                members.push(Span::from(first..first + member.trim_end().len()));
                start = at + 1;
                if byte == b'}' {
                    return members;
                }
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Vec::new()
}
