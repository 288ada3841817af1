//! YAML, JSON and TOML. A document is bound as its file's default export, so code that imports it can be followed.

use granit_parser::{Event, Parser, ScalarStyle};
use jsonc_parser::{ast, common::Ranged};
use rustc_hash::FxHashMap;

use crate::{
    domain::Span,
    sites::facts::{Builder, Entry, Key, Kind, NodeId},
};

fn entry(out: &Builder, key: Key, key_start: u32, value: NodeId) -> Entry {
    Entry { key, value, span: Span { start: key_start, end: out.span(value).end.max(key_start) } }
}

pub fn json(text: &str, out: &mut Builder) -> Option<()> {
    let root = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?.value?;
    let root = json_value(&root, out);
    out.bind("default", root);
    Some(())
}

fn json_value(value: &ast::Value, out: &mut Builder) -> NodeId {
    let kind = match value {
        ast::Value::StringLit(text) => Kind::Text(text.value.as_ref().into()),
        ast::Value::NumberLit(number) => number.value.parse().map_or(Kind::Opaque, Kind::Number),
        ast::Value::BooleanLit(flag) => Kind::Bool(flag.value),
        ast::Value::NullKeyword(_) => Kind::Null,
        ast::Value::Array(array) => Kind::List(array.elements.iter().map(|item| json_value(item, out)).collect()),
        ast::Value::Object(object) => {
            let entries = object.properties.iter().map(|property| {
                let value = json_value(&property.value, out);
                entry(out, Key::Named(property.name.as_str().into()), property.name.start() as u32, value)
            });
            Kind::Object(entries.collect())
        }
    };
    out.add(kind, value.start()..value.end())
}

pub fn toml(text: &str, out: &mut Builder) -> Option<()> {
    let root = toml_item(toml_edit::Document::parse(text).ok()?.as_item(), out);
    out.bind("default", root);
    Some(())
}

fn toml_item(item: &toml_edit::Item, out: &mut Builder) -> NodeId {
    let kind = match item {
        toml_edit::Item::Value(value) => return toml_value(value, out),
        toml_edit::Item::Table(table) => toml_table(table, out),
        toml_edit::Item::ArrayOfTables(tables) => {
            let tables = tables.iter().map(|table| {
                let kind = toml_table(table, out);
                out.add(kind, table.span().unwrap_or_default())
            });
            Kind::List(tables.collect())
        }
        toml_edit::Item::None => Kind::Null,
    };
    out.add(kind, item.span().unwrap_or_default())
}

fn toml_table(table: &dyn toml_edit::TableLike, out: &mut Builder) -> Kind {
    let entries = table.iter().map(|(name, item)| {
        let value = toml_item(item, out);
        let key_start = table.key(name).and_then(toml_edit::Key::span).unwrap_or_default().start;
        entry(out, Key::Named(name.into()), key_start as u32, value)
    });
    Kind::Object(entries.collect())
}

fn toml_value(value: &toml_edit::Value, out: &mut Builder) -> NodeId {
    use toml_edit::Value;
    let kind = match value {
        Value::String(text) => Kind::Text(text.value().into()),
        Value::Integer(number) => Kind::Number(*number.value() as f64),
        Value::Float(number) => Kind::Number(*number.value()),
        Value::Boolean(flag) => Kind::Bool(*flag.value()),
        Value::Datetime(day) => Kind::Text(day.value().to_string().into()),
        Value::Array(items) => Kind::List(items.iter().map(|item| toml_value(item, out)).collect()),
        Value::InlineTable(table) => toml_table(table, out),
    };
    out.add(kind, value.span().unwrap_or_default())
}

struct Collection {
    is_mapping: bool,
    anchor: usize,
    start: u32,
    /// In a mapping, keys and values in turn.
    items: Vec<NodeId>,
}

pub fn yaml(text: &str, out: &mut Builder) -> Option<()> {
    let mut open: Vec<Collection> = Vec::new();
    let mut anchors = FxHashMap::default();
    for parsed in Parser::new_from_str(text) {
        let (event, span) = parsed.ok()?;
        let span = Span::from(span.byte_range()?);
        let (node, anchor) = match event {
            Event::Scalar { value, style, anchor_id, .. } => (out.add(yaml_scalar(&value, style), span), anchor_id),
            Event::Alias { anchor_id, .. } => {
                (anchors.get(&anchor_id).copied().unwrap_or_else(|| out.add(Kind::Opaque, span)), 0)
            }
            Event::MappingStart { anchor_id, .. } | Event::SequenceStart { anchor_id, .. } => {
                let is_mapping = matches!(event, Event::MappingStart { .. });
                open.push(Collection { is_mapping, anchor: anchor_id, start: span.start, items: Vec::new() });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let Collection { is_mapping, anchor, start, items } = open.pop()?;
                let kind = if is_mapping { yaml_mapping(&items, out) } else { Kind::List(items) };
                (out.add(kind, Span { start, end: span.end }), anchor)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node);
        }
        match open.last_mut() {
            Some(collection) => collection.items.push(node),
            None => out.bind("default", node),
        }
    }
    Some(())
}

fn yaml_scalar(value: &str, style: ScalarStyle) -> Kind {
    match value {
        _ if !matches!(style, ScalarStyle::Plain { .. }) => Kind::Text(value.into()),
        "true" | "True" => Kind::Bool(true),
        "false" | "False" => Kind::Bool(false),
        "" | "~" | "null" => Kind::Null,
        _ => value.parse().map_or_else(|_| Kind::Text(value.into()), Kind::Number),
    }
}

fn yaml_mapping(items: &[NodeId], out: &mut Builder) -> Kind {
    // A key is a name, not a value that the program uses.
    let keys: Vec<_> = items.iter().copied().step_by(2).collect();
    out.add(Kind::Test(keys), Span::default());
    let entries = items.as_chunks().0.iter().map(|&[key, value]| {
        let name = match out.facts().text(key) {
            Some("<<") => Key::Spread,
            name => Key::Named(name.unwrap_or_default().into()),
        };
        entry(out, name, out.span(key).start, value)
    });
    Kind::Object(entries.collect())
}
