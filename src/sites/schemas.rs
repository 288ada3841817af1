//! The JSON Schema of a Zod schema or a Pydantic model, as far as its source shows it.

use serde_json::{Map, Value, json};

use super::{
    facts::{Kind, ScopeId},
    resolve::{External, Ref, Resolver, Target},
    values::is_placeholder,
};

/// A schema, and whether its field may be left out.
type Described = (Value, bool);

fn object(fields: Vec<(String, Described)>) -> Value {
    let required: Value =
        fields.iter().filter(|(_, (_, is_optional))| !is_optional).map(|(name, _)| name.as_str()).collect();
    let properties: Map<_, _> = fields.into_iter().map(|(name, (schema, _))| (name, schema)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn one_of(values: Value) -> Value {
    match values.as_array().filter(|values| !values.iter().any(is_placeholder)) {
        Some(values) if values.iter().all(Value::is_string) => json!({"type": "string", "enum": values}),
        Some(values) => json!({"enum": values}),
        None => json!({}),
    }
}

fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

pub fn is_zod(external: &External) -> bool {
    external.module == "zod" || external.module.starts_with("zod/")
}

impl Resolver<'_> {
    fn zod_at(&mut self, node: &Ref) -> Described {
        let external = self
            .resolve(node)
            .into_iter()
            .find_map(|target| if let Target::External(external) = target { Some(external) } else { None });
        external
            .filter(is_zod)
            .and_then(|external| self.guarded(node, |this| this.zod(&external)))
            .unwrap_or((json!({}), false))
    }

    fn zod_fields(&mut self, shape: Option<Ref>) -> Vec<(String, Described)> {
        let objects = shape.iter().flat_map(|shape| self.resolve(shape)).collect::<Vec<_>>();
        let Some(Target::Node(shape)) = objects.first() else { return Vec::new() };
        shape
            .entries()
            .iter()
            .filter_map(|entry| Some((entry.name()?.to_owned(), self.zod_at(&shape.at(entry.value)))))
            .collect()
    }

    /// Each call of the chain refines what the calls before it made.
    pub(super) fn zod(&mut self, external: &External) -> Described {
        let (mut schema, mut is_optional, mut fields) = (json!({}), false, Vec::new());
        for call in &external.calls {
            let first = call.positional(0);
            let mut given = || first.as_ref().map_or(Value::Null, |first| self.json(first));
            match call.method() {
                kind @ ("string" | "number" | "boolean" | "null") => schema = json!({"type": kind}),
                "email" | "url" | "uuid" | "datetime" => schema["type"] = json!("string"),
                "int" => schema["type"] = json!("integer"),
                "literal" => schema = one_of(json!([given()])),
                "enum" | "nativeEnum" => {
                    let values = given();
                    schema = one_of(
                        values.as_object().map_or(values.clone(), |members| members.values().cloned().collect()),
                    );
                }
                "object" | "strictObject" | "extend" => {
                    fields.extend(self.zod_fields(first));
                    schema = object(fields.clone());
                }
                "array" => {
                    schema = json!({"type": "array", "items": first.map_or(schema, |item| self.zod_at(&item).0)})
                }
                "record" => schema = json!({"type": "object"}),
                "union" | "discriminatedUnion"
                    if let Some(list) = call.positional(1).or(first.clone())
                        && let Kind::List(options) = list.kind() =>
                {
                    schema = json!({"anyOf": options.iter().map(|&option| self.zod_at(&list.at(option)).0).collect::<Value>()});
                }
                "nullable" => schema = or_null(schema),
                "nullish" => (schema, is_optional) = (or_null(schema), true),
                "optional" | "default" => is_optional = true,
                "describe" => schema["description"] = given(),
                bound @ ("min" | "max") if matches!(schema["type"].as_str(), Some("number" | "integer")) => {
                    schema[format!("{bound}imum")] = given()
                }
                // These change an object's fields in ways that we do not follow.
                "pick" | "omit" | "partial" | "merge" => schema = json!({"type": "object"}),
                _ => {}
            }
        }
        (schema, is_optional)
    }

    /// `None` for a class that declares no fields.
    pub(super) fn python_class(&mut self, class: &Ref, scope: ScopeId) -> Option<Value> {
        let declared = class.source.facts.scope(scope);
        if declared.inherits.iter().any(|&base| class.source.facts.last_name(base).ends_with("Enum")) {
            return Some(one_of(
                declared.fields.iter().filter_map(|field| Some(self.json(&class.at(field.value?)))).collect(),
            ));
        }
        Some(self.python_fields(class, scope)).filter(|fields| !fields.is_empty()).map(object)
    }

    fn python_fields(&mut self, class: &Ref, scope: ScopeId) -> Vec<(String, Described)> {
        let (declared, mut fields) = (class.source.facts.scope(scope), Vec::new());
        for base in declared.inherits.iter().flat_map(|&base| self.resolve(&class.at(base))).collect::<Vec<_>>() {
            if let Target::Node(base) = &base
                && let Kind::Class(scope) = base.kind()
            {
                fields.extend(self.guarded(base, |this| this.python_fields(base, *scope)).into_iter().flatten());
            }
        }
        for field in declared.fields.iter().filter(|field| !field.name.starts_with('_')) {
            let Some(annotation) = field.annotation else { continue };
            let (mut schema, value) =
                (self.python_type(&class.at(annotation)), field.value.map(|value| class.at(value)));
            let settings = value.as_ref().filter(|value| value.method() == "Field");
            for (name, keyword) in [("description", "description"), ("ge", "minimum"), ("le", "maximum")] {
                if let Some(given) = settings.and_then(|settings| settings.named(name)) {
                    schema[keyword] = self.json(&given);
                }
            }
            let has_default = |settings: &Ref| {
                let first = settings.positional(0).filter(|first| !matches!(first.kind(), Kind::Opaque));
                first.or(settings.named("default")).or(settings.named("default_factory")).is_some()
            };
            fields.push((field.name.to_string(), (schema, settings.map_or(value.is_some(), has_default))));
        }
        fields
    }

    fn python_type(&mut self, node: &Ref) -> Value {
        let facts = &node.source.facts;
        let (name, arguments) = match node.kind() {
            Kind::Null => return json!({"type": "null"}),
            Kind::Either(options) => ("Union", options.clone()),
            Kind::Index(generic, inner) if let Kind::List(items) = &facts.node(*inner).kind => {
                (facts.last_name(*generic), items.clone())
            }
            Kind::Index(generic, inner) => (facts.last_name(*generic), vec![*inner]),
            _ => (facts.last_name(node.id), Vec::new()),
        };
        let mut types = || arguments.iter().map(|&argument| self.python_type(&node.at(argument))).collect::<Vec<_>>();
        let first = |types: Vec<Value>| types.into_iter().next().unwrap_or_else(|| json!({}));
        match name.to_lowercase().as_str() {
            "str" | "date" | "datetime" | "emailstr" | "httpurl" | "uuid" => json!({"type": "string"}),
            "int" => json!({"type": "integer"}),
            "float" => json!({"type": "number"}),
            "bool" => json!({"type": "boolean"}),
            "dict" => json!({"type": "object"}),
            "list" | "set" | "sequence" => json!({"type": "array", "items": first(types())}),
            "optional" => or_null(first(types())),
            "union" => json!({"anyOf": types()}),
            "annotated" => first(types()),
            "literal" => one_of(arguments.iter().map(|&argument| self.json(&node.at(argument))).collect()),
            _ => Some(self.json(node)).filter(Value::is_object).unwrap_or_else(|| json!({})),
        }
    }
}
