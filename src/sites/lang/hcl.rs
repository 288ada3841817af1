//! Terraform and other HCL, by tree-sitter. A block is an object, filed under its type and labels.

use tree_sitter::Node;

use super::tree::{self, children};
use crate::sites::facts::{Builder, Entry, Key, Kind, NodeId};

pub fn lower(text: &str, out: &mut Builder) -> Option<()> {
    let parsed =
        tree::parse(&tree_sitter_hcl::LANGUAGE.into(), text).filter(|parsed| !parsed.root_node().has_error())?;
    Lowering { text, out }.value(parsed.root_node());
    Some(())
}

struct Lowering<'a> {
    text: &'a str,
    out: &'a mut Builder,
}

impl<'a> Lowering<'a> {
    fn name(&self, node: Node) -> &'a str {
        self.text[node.byte_range()].trim_matches('"')
    }

    /// Without the nodes that stand for brackets and quotes.
    fn parts<'t>(node: Node<'t>) -> Vec<Node<'t>> {
        children(node)
            .into_iter()
            .filter(|part| !["_start", "_end", "heredoc_identifier"].iter().any(|end| part.kind().ends_with(end)))
            .collect()
    }

    fn values(&mut self, nodes: &[Node]) -> Vec<NodeId> {
        nodes.iter().map(|node| self.value(*node)).collect()
    }

    fn value(&mut self, node: Node) -> NodeId {
        let (at, parts) = (node.byte_range(), Self::parts(node));
        if !self.out.descend() {
            return self.out.add(Kind::Opaque, at);
        }
        let kind = match (node.kind(), &parts[..]) {
            ("template_literal", _) => Ok(Kind::Text(tree::unescaped(&self.text[at.clone()]).into())),
            ("numeric_lit", _) => Ok(self.name(node).parse().map_or(Kind::Opaque, Kind::Number)),
            ("body" | "object", _) => Ok(Kind::Object(parts.iter().filter_map(|part| self.entry(*part)).collect())),
            ("tuple", _) => Ok(Kind::List(self.values(&parts))),
            ("quoted_template" | "heredoc_template", [_, _, ..]) => Ok(Kind::Template(self.values(&parts))),
            ("binary_operation", _) => Ok(Kind::Test(self.values(&parts))),
            ("function_call", [function, arguments]) => {
                let entries = Self::parts(*arguments).into_iter().map(|argument| Entry {
                    key: Key::Positional,
                    value: self.value(argument),
                    span: argument.byte_range().into(),
                });
                let entries = entries.collect();
                Ok(Kind::Call(self.out.name(self.name(*function), function.byte_range()), entries))
            }
            (_, [only]) => Err(self.value(*only)),
            _ => Ok(Kind::Either(self.values(&parts))),
        };
        self.out.ascend();
        kind.map_or_else(|same| same, |kind| self.out.add(kind, at))
    }

    /// `resource "a" "b" {…}` is the entry `resource_a_b`, so that each of its words can tell something.
    fn entry(&mut self, node: Node) -> Option<Entry> {
        let parts = Self::parts(node);
        let (value, labels) = parts.split_last()?;
        let key = labels.iter().map(|label| self.name(*label)).collect::<Vec<_>>().join("_");
        Some(Entry { key: Key::Named(key.into()), value: self.value(*value), span: node.byte_range().into() })
    }
}
