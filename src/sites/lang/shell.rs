//! Shell scripts, by tree-sitter. A command is a call, and a flag names the word after it.

use tree_sitter::Node;

use super::tree::{self, children};
use crate::sites::facts::{Builder, Entry, Key, Kind, NodeId};

pub fn lower(text: &str, out: &mut Builder) -> Option<()> {
    let parsed = tree::parse(&tree_sitter_bash::LANGUAGE.into(), text)?;
    Lowering { text, out, heredoc: None }.value(parsed.root_node());
    Some(())
}

struct Lowering<'a> {
    text: &'a str,
    out: &'a mut Builder,
    /// The input of the command that is being lowered.
    heredoc: Option<Entry>,
}

impl<'a> Lowering<'a> {
    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn value(&mut self, node: Node) -> NodeId {
        Builder::nested(self, |this| this.out, node.byte_range(), |this| this.lower(node))
    }

    fn values(&mut self, nodes: &[Node]) -> Vec<NodeId> {
        nodes.iter().map(|node| self.value(*node)).collect()
    }

    fn lower(&mut self, node: Node) -> Option<NodeId> {
        let (at, parts) = (node.byte_range(), children(node));
        let kind = match node.kind() {
            "ERROR" => return Some(super::generic::fragment(self.text, at, self.out)),
            "word" | "number" | "raw_string" => Kind::Text(self.source(node).trim_matches('\'').into()),
            "string" | "heredoc_body" => return Some(self.interpolated(node, &parts)),
            // Inside `${…}`, the grammar splits a plain word at its first dash.
            "concatenation" if !self.source(node).contains(['$', '"', '\'', '`']) => {
                Kind::Text(self.source(node).into())
            }
            "concatenation" => Kind::Template(self.values(&parts)),
            "variable_name" => return Some(self.out.name(self.source(node), at)),
            // `${NAME:-default}`, and `${NAME:=default}`, which also sets it.
            "expansion" => {
                let options = self.values(&parts);
                let operator = node.child_by_field_name("operator").map_or("", |operator| self.source(operator));
                if !operator.ends_with(['-', '=']) {
                    return options.first().copied();
                }
                let either = self.out.add(Kind::Either(options), at);
                self.out.bind(self.source(*parts.first()?), either);
                return Some(either);
            }
            "array" => Kind::List(self.values(&parts)),
            "variable_assignment" => {
                let value = self.value(node.child_by_field_name("value")?);
                self.out.bind(self.source(node.child_by_field_name("name")?), value);
                return Some(value);
            }
            "for_statement" => {
                let (variable, rest) = parts.split_first()?;
                let (body, items) = rest.split_last()?;
                let items = Kind::List(self.values(items));
                let list = self.out.add(items, at.clone());
                let item = self.out.add(Kind::Each(list), at.start..body.start_byte());
                self.out.bind(self.source(*variable), item);
                return Some(self.value(*body));
            }
            "test_command" => Kind::Test(self.values(&parts)),
            "binary_expression" => Kind::Test(self.values(&parts)),
            "case_item" | "if_statement" => {
                let labels: Vec<_> = node.children_by_field_name("value", &mut node.walk()).collect();
                let tested = self.values(&labels);
                self.out.branches += 1;
                self.values(&parts.into_iter().filter(|part| !labels.contains(part)).collect::<Vec<_>>());
                self.out.branches -= 1;
                Kind::Test(tested)
            }
            "redirected_statement" => {
                let body = parts.iter().flat_map(|part| children(*part)).find(|inner| inner.kind() == "heredoc_body");
                self.heredoc = body.map(|body| Entry {
                    key: Key::Positional,
                    value: self.value(body),
                    span: body.byte_range().into(),
                });
                return self.values(&parts[..1]).pop();
            }
            "command" => return self.command(node, &parts),
            _ => return self.values(&parts).pop(),
        };
        Some(self.out.add(kind, at))
    }

    /// The text between expansions is taken from the source, as the grammar gives no node for all of it.
    fn interpolated(&mut self, node: Node, parts: &[Node]) -> NodeId {
        let quote = usize::from(node.kind() == "string" && node.byte_range().len() > 1);
        let (mut pieces, mut start, end) = (Vec::new(), node.start_byte() + quote, node.end_byte() - quote);
        let expansions = parts.iter().filter(|part| !part.kind().ends_with("content")).map(Some);
        for expansion in expansions.chain([None]) {
            let stop = expansion.map_or(end, Node::start_byte);
            if let Some(raw) = self.text.get(start..stop).filter(|raw| !raw.is_empty()) {
                pieces.push(self.out.text(&tree::unescaped(raw), start..stop));
            }
            pieces.extend(expansion.map(|expansion| self.value(*expansion)));
            start = expansion.map_or(end, Node::end_byte);
        }
        if let [only] = pieces[..] { only } else { self.out.add(Kind::Template(pieces), node.byte_range()) }
    }

    fn command(&mut self, node: Node, parts: &[Node]) -> Option<NodeId> {
        let name = node.child_by_field_name("name")?;
        let (mut entries, mut flag) = (Vec::from_iter(self.heredoc.take()), None);
        for part in parts.iter().filter(|part| **part != name) {
            let written = self.source(*part);
            if written.starts_with('-') && !written.contains(['=', ' ']) {
                flag = Some(written.trim_start_matches('-'));
                continue;
            }
            // A switch takes no value, so a URL after one is still the command's own.
            let key = flag
                .take()
                .filter(|flag| flag.len() > 1 && !written.contains("://") || *flag == "m")
                .map(|flag| if flag == "m" { "model" } else { flag });
            let key = key.filter(|key| *key != "model" || !["git", "python", "python3"].contains(&self.source(name)));
            entries.push(Entry {
                key: key.map_or(Key::Positional, |key| Key::Named(key.into())),
                value: self.value(*part),
                span: part.byte_range().into(),
            });
        }
        // `cat <<EOF` gives its input.
        if let ("cat", [input]) = (self.source(name), &entries[..]) {
            return Some(input.value);
        }
        let callee = self.out.name(self.source(name), name.byte_range());
        Some(self.out.add(Kind::Call(callee, entries), node.byte_range()))
    }
}
