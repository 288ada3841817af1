//! The JavaScript that oxc rejects, by swc: Flow, and files with syntax errors that swc recovers from.

use swc_common::{BytePos, Spanned};
use swc_ecma_ast::*;
use swc_ecma_parser::{FlowSyntax, Parser, StringInput, Syntax, TsSyntax};
use swc_ecma_visit::{Visit, VisitWith};

use crate::{
    domain::Span,
    sites::facts::{Builder, Entry, Key, Kind, NodeId, ScopeKind},
};

pub fn lower(path: &str, text: &str, out: &mut Builder) -> Option<()> {
    let flow = Syntax::Flow(FlowSyntax {
        jsx: true,
        all: true,
        enums: true,
        decorators: true,
        components: true,
        ..FlowSyntax::default()
    });
    let typescript =
        Syntax::Typescript(TsSyntax { tsx: !path.ends_with("ts"), decorators: true, ..TsSyntax::default() });
    // Positions start at 1, as swc keeps 0 for "none".
    let parse = |syntax| {
        Parser::new(syntax, StringInput::new(text, BytePos(1), BytePos(1 + text.len() as u32)), None)
            .parse_program()
            .ok()
    };
    [flow, typescript].into_iter().find_map(parse)?.visit_with(&mut Lowering { out });
    Some(())
}

struct Lowering<'o> {
    out: &'o mut Builder,
}

fn span(node: &impl Spanned) -> Span {
    Span { start: node.span().lo.0.saturating_sub(1), end: node.span().hi.0.saturating_sub(1) }
}

fn key_name(key: &PropName) -> String {
    match key {
        PropName::Ident(name) => name.sym.to_string(),
        PropName::Str(name) => name.value.to_string_lossy().into_owned(),
        _ => String::new(),
    }
}

impl Lowering<'_> {
    fn expression(&mut self, expression: &Expr) -> NodeId {
        Builder::nested(self, |this| this.out, span(expression), |this| Some(this.lower(expression)))
    }

    fn lower(&mut self, expression: &Expr) -> NodeId {
        let at = span(expression);
        let kind = match expression {
            Expr::Lit(Lit::Str(text)) => Kind::Text(text.value.to_string_lossy().as_ref().into()),
            Expr::Lit(Lit::Num(number)) => Kind::Number(number.value),
            Expr::Lit(Lit::Bool(flag)) => Kind::Bool(flag.value),
            Expr::Ident(name) => return self.out.name(&name.sym, at),
            Expr::This(_) => return self.out.instance(at),
            Expr::Paren(ParenExpr { expr: inner, .. })
            | Expr::Await(AwaitExpr { arg: inner, .. })
            | Expr::TsAs(TsAsExpr { expr: inner, .. })
            | Expr::TsConstAssertion(TsConstAssertion { expr: inner, .. }) => {
                return self.expression(inner);
            }
            Expr::Tpl(template) => {
                let mut parts = Vec::new();
                for (index, quasi) in template.quasis.iter().enumerate() {
                    parts.extend((!quasi.raw.is_empty()).then(|| self.out.text(&quasi.raw, span(quasi))));
                    parts.extend(template.exprs.get(index).map(|value| self.expression(value)));
                }
                return self.out.concatenation(parts, at);
            }
            Expr::Member(member) => return self.member(member),
            Expr::Call(CallExpr { callee: Callee::Expr(callee), args, .. }) => {
                match (callee.is_ident_ref_to("require"), args.first().and_then(|first| first.expr.as_lit())) {
                    (true, Some(Lit::Str(module))) => {
                        Kind::Import(module.value.to_string_lossy().as_ref().into(), None)
                    }
                    _ => Kind::Call(self.expression(callee), self.arguments(args)),
                }
            }
            Expr::New(call) => {
                Kind::Call(self.expression(&call.callee), self.arguments(call.args.as_deref().unwrap_or_default()))
            }
            Expr::Array(array) => {
                Kind::List(array.elems.iter().flatten().map(|item| self.expression(&item.expr)).collect())
            }
            Expr::Object(object) => {
                Kind::Object(object.props.iter().filter_map(|member| self.property(member)).collect())
            }
            Expr::Cond(choice) => {
                self.expression(&choice.test);
                Kind::Either(vec![self.expression(&choice.cons), self.expression(&choice.alt)])
            }
            Expr::Bin(binary) => {
                let sides = vec![self.expression(&binary.left), self.expression(&binary.right)];
                match binary.op {
                    BinaryOp::Add => Kind::Template(sides),
                    BinaryOp::LogicalOr | BinaryOp::LogicalAnd | BinaryOp::NullishCoalescing => Kind::Either(sides),
                    _ => Kind::Test(sides),
                }
            }
            Expr::Assign(assignment) => {
                let value = self.expression(&assignment.right);
                let target = match assignment.left.as_simple() {
                    Some(SimpleAssignTarget::Ident(name)) => self.out.name(&name.sym, at),
                    Some(SimpleAssignTarget::Member(member)) => self.member(member),
                    _ => return value,
                };
                self.out.assign(target, value);
                return value;
            }
            _ => {
                expression.visit_children_with(self);
                Kind::Opaque
            }
        };
        self.out.add(kind, at)
    }

    fn member(&mut self, member: &MemberExpr) -> NodeId {
        let object = self.expression(&member.obj);
        let kind = match &member.prop {
            MemberProp::Ident(name) => Kind::Member(object, name.sym.as_str().into()),
            MemberProp::PrivateName(name) => Kind::Member(object, name.name.as_str().into()),
            MemberProp::Computed(key) => Kind::Index(object, self.expression(&key.expr)),
        };
        self.out.add(kind, span(member))
    }

    fn arguments(&mut self, arguments: &[ExprOrSpread]) -> Vec<Entry> {
        arguments
            .iter()
            .map(|argument| Entry {
                key: Key::Positional,
                value: self.expression(&argument.expr),
                span: span(argument),
            })
            .collect()
    }

    fn property(&mut self, member: &PropOrSpread) -> Option<Entry> {
        let (key, value) = match member {
            PropOrSpread::Spread(spread) => (Key::Spread, self.expression(&spread.expr)),
            PropOrSpread::Prop(property) => match &**property {
                Prop::Shorthand(name) => (Key::Named(name.sym.as_str().into()), self.out.name(&name.sym, span(name))),
                Prop::KeyValue(pair) => (Key::Named(key_name(&pair.key).into()), self.expression(&pair.value)),
                other => {
                    other.visit_children_with(self);
                    return None;
                }
            },
        };
        Some(Entry { key, value, span: span(member) })
    }

    fn pattern(&mut self, pattern: &Pat, value: NodeId) {
        let at = self.out.span(value);
        match pattern {
            Pat::Ident(name) => self.out.bind(&name.sym, value),
            Pat::Assign(defaulted) => {
                let options = vec![value, self.expression(&defaulted.right)];
                let either = self.out.add(Kind::Either(options), at);
                self.pattern(&defaulted.left, either);
            }
            Pat::Object(object) => {
                for field in object.props.iter().filter_map(ObjectPatProp::as_assign) {
                    let member = self.out.add(Kind::Member(value, field.key.sym.as_str().into()), at);
                    let options = [member]
                        .into_iter()
                        .chain(field.value.iter().map(|default| self.expression(default)))
                        .collect();
                    let either = self.out.add(Kind::Either(options), at);
                    self.out.bind(&field.key.sym, either);
                }
            }
            _ => {}
        }
    }

    fn function<'p>(&mut self, name: &str, parameters: impl Iterator<Item = &'p Pat>, body: &impl VisitWith<Self>) {
        self.out.open(ScopeKind::Function, name);
        for (position, pattern) in parameters.enumerate() {
            let value = self.out.parameter("", Some(position), None, None, span(pattern));
            self.pattern(pattern, value);
        }
        body.visit_with(self);
        self.out.close();
    }
}

impl Visit for Lowering<'_> {
    fn visit_expr(&mut self, expression: &Expr) {
        self.expression(expression);
    }

    fn visit_ts_type(&mut self, _: &TsType) {}

    fn visit_stmt(&mut self, statement: &Stmt) {
        if self.out.descend() {
            statement.visit_children_with(self);
            self.out.ascend();
        }
    }

    fn visit_var_declarator(&mut self, declarator: &VarDeclarator) {
        if let Some(value) = &declarator.init {
            let value = self.expression(value);
            self.pattern(&declarator.name, value);
        }
    }

    fn visit_fn_decl(&mut self, declaration: &FnDecl) {
        self.function(
            &declaration.ident.sym,
            declaration.function.params.iter().map(|parameter| &parameter.pat),
            &declaration.function.body,
        );
    }

    fn visit_function(&mut self, function: &Function) {
        self.function("", function.params.iter().map(|parameter| &parameter.pat), &function.body);
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        self.function("", arrow.params.iter(), &arrow.body);
    }

    fn visit_class(&mut self, class: &Class) {
        self.out.open(ScopeKind::Class, "");
        class.body.visit_with(self);
        self.out.close();
    }

    fn visit_class_prop(&mut self, field: &ClassProp) {
        if let Some(value) = &field.value {
            let value = self.expression(value);
            self.out.bind(&key_name(&field.key), value);
        }
    }

    fn visit_switch_case(&mut self, case: &SwitchCase) {
        case.cons.visit_with(self);
    }

    fn visit_import_decl(&mut self, import: &ImportDecl) {
        for specifier in &import.specifiers {
            let imported = match specifier {
                ImportSpecifier::Named(named) => Some(
                    named.imported.as_ref().map_or(named.local.sym.as_str().into(), |name| name.atom().as_str().into()),
                ),
                ImportSpecifier::Default(_) => Some("default".into()),
                ImportSpecifier::Namespace(_) => None,
            };
            let node =
                self.out.add(Kind::Import(import.src.value.to_string_lossy().as_ref().into(), imported), span(import));
            self.out.bind(&specifier.local().sym, node);
        }
    }
}
