//! What the grammars' node kinds mean. Their names rarely clash, so there is one table for all.

use super::Language;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Skip,
    Unparsed,
    Text,
    Symbol,
    Literal,
    Name,
    Member,
    Index,
    Call,
    Collection,
    Binary,
    /// A test or a subject, and then the values that it picks from.
    Choice,
    Arms,
    /// Labels, and then a result.
    Arm,
    Label,
    Return,
    Declaration,
    Assignment,
    Loop,
    Function,
    Class,
    Import,
    /// Anything else stands for its last part: a block, a cast, `await`, parentheses.
    Last,
}

pub fn rule(language: Language, kind: &str) -> Rule {
    match kind {
        "ERROR" => Rule::Unparsed,
        "import_declaration" if language == Language::Go => Rule::Last,
        "for_statement" if language != Language::Kotlin => Rule::Last,
        "package_clause"
        | "package_declaration"
        | "package_header"
        | "type_arguments"
        | "type_parameters"
        | "type_argument_list"
        | "text"
        | "heredoc_body"
        | "array_type"
        | "modifier"
        | "visibility_modifier"
        | "lambda_parameters" => Rule::Skip,

        "interpreted_string_literal"
        | "raw_string_literal"
        | "string_literal"
        | "multiline_string_literal"
        | "verbatim_string_literal"
        | "interpolated_string_expression"
        | "string"
        | "encapsed_string"
        | "bare_string"
        | "delimited_symbol"
        | "heredoc"
        | "nowdoc"
        | "heredoc_beginning" => Rule::Text,
        "simple_symbol" => Rule::Symbol,
        "int_literal"
        | "float_literal"
        | "integer_literal"
        | "real_literal"
        | "number_literal"
        | "decimal_integer_literal"
        | "decimal_floating_point_literal"
        | "integer"
        | "float"
        | "true"
        | "false"
        | "boolean"
        | "boolean_literal"
        | "nil"
        | "null"
        | "null_literal" => Rule::Literal,
        "identifier" | "constant" | "name" | "variable_name" | "type_identifier" | "package_identifier"
        | "generic_name" | "instance_variable" | "hash_key_symbol" | "this" | "this_expression" | "self"
        | "relative_scope" | "crate" => Rule::Name,
        "selector_expression"
        | "qualified_type"
        | "field_access"
        | "scoped_identifier"
        | "scoped_type_identifier"
        | "navigation_expression"
        | "member_access_expression"
        | "nullsafe_member_access_expression"
        | "qualified_name"
        | "scope_resolution"
        | "class_constant_access_expression"
        | "scoped_property_access_expression"
        | "field_expression" => Rule::Member,
        "index_expression"
        | "array_access"
        | "element_access_expression"
        | "element_reference"
        | "subscript_expression" => Rule::Index,
        "call_expression"
        | "invocation_expression"
        | "method_invocation"
        | "call"
        | "function_call_expression"
        | "member_call_expression"
        | "nullsafe_member_call_expression"
        | "scoped_call_expression"
        | "object_creation_expression"
        | "implicit_object_creation_expression"
        | "composite_literal"
        | "struct_expression"
        | "constructor_invocation"
        | "macro_invocation"
        | "attribute" => Rule::Call,
        "annotation" if language == Language::Java => Rule::Call,
        "array"
        | "hash"
        | "string_array"
        | "array_initializer"
        | "array_expression"
        | "tuple_expression"
        | "collection_expression"
        | "collection_literal"
        | "initializer_expression"
        | "literal_value"
        | "anonymous_object_creation_expression"
        | "element_value_array_initializer" => Rule::Collection,
        "array_creation_expression" if language == Language::Php => Rule::Collection,

        "binary_expression" | "binary" | "in_expression" | "is_pattern_expression" => Rule::Binary,
        "ternary_expression"
        | "conditional_expression"
        | "conditional"
        | "if_expression"
        | "if"
        | "unless"
        | "if_statement"
        | "switch_expression"
        | "match_expression"
        | "when_expression"
        | "case"
        | "expression_switch_statement"
        | "switch_statement"
        | "try_statement" => Rule::Choice,
        "switch_block" | "match_block" | "switch_body" => Rule::Arms,
        "expression_case" | "case_statement" | "when_entry" => Rule::Arm,
        "switch_label" | "constant_pattern" | "pattern" | "match_pattern" | "match_condition_list" => Rule::Label,
        "return_statement" | "return" | "return_expression" => Rule::Return,

        "const_spec"
        | "var_spec"
        | "short_var_declaration"
        | "variable_declarator"
        | "property_declaration"
        | "const_element"
        | "property_element"
        | "enum_case"
        | "enum_constant"
        | "enum_entry"
        | "const_item"
        | "static_item"
        | "let_declaration" => Rule::Declaration,
        "field_declaration" if language == Language::Go => Rule::Declaration,
        "assignment_expression"
        | "assignment_statement"
        | "assignment"
        | "operator_assignment"
        | "augmented_assignment_expression" => Rule::Assignment,
        "enhanced_for_statement" | "foreach_statement" | "for_statement" | "range_clause" | "for_expression" => {
            Rule::Loop
        }
        "method_declaration"
        | "function_declaration"
        | "constructor_declaration"
        | "function_item"
        | "function_definition"
        | "method"
        | "singleton_method"
        | "local_function_statement"
        | "func_literal"
        | "closure_expression"
        | "lambda_expression"
        | "arrow_function"
        | "anonymous_function" => Rule::Function,
        "class_declaration"
        | "object_declaration"
        | "class"
        | "module"
        | "enum_declaration"
        | "record_declaration"
        | "interface_declaration"
        | "impl_item"
        | "mod_item"
        | "type_spec" => Rule::Class,
        "import_spec"
        | "import_declaration"
        | "import"
        | "using_directive"
        | "namespace_use_declaration"
        | "use_declaration" => Rule::Import,
        _ => Rule::Last,
    }
}

pub fn holds_arguments(kind: &str) -> bool {
    kind.ends_with("argument_list") && kind != "type_argument_list"
        || matches!(
            kind,
            "arguments"
                | "value_arguments"
                | "literal_value"
                | "initializer_expression"
                | "field_initializer_list"
                | "annotated_lambda"
                | "token_tree"
        )
}

pub fn holds_parameters(kind: &str) -> bool {
    kind == "parameter_list" || kind.ends_with("parameters") && kind != "type_parameters"
}

/// With two parts, these are a key and its value.
pub fn is_pair(kind: &str) -> bool {
    matches!(
        kind,
        "keyed_element"
            | "pair"
            | "element_value_pair"
            | "field_initializer"
            | "argument"
            | "attribute_argument"
            | "value_argument"
            | "array_element_initializer"
            | "assignment_expression"
            | "assignment"
    )
}

pub fn makes_collection(function: &str) -> bool {
    let is_kotlin_maker =
        ["listof", "setof", "arrayof", "mapof"].iter().any(|end| function.to_ascii_lowercase().ends_with(end));
    is_kotlin_maker || matches!(function, "of" | "asList" | "vec" | "array")
}

/// Ruby methods that are called without parentheses and give back their receiver.
pub const PASS_THROUGH: [&str; 5] = ["freeze", "to_s", "strip", "presence", "to_json"];
