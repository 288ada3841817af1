//! Makes each call that the new model reaches send what `test` sent to it.

use std::collections::{BTreeSet, HashMap};

use heck::ToLowerCamelCase;
use serde_json::Value;

use super::{
    Draft, Move,
    syntax::{self, Style},
};
use crate::{
    domain::{Location, Result, Route, Span, words::squashed},
    providers::{Adapter, BUDGET, EFFORT},
    registry::{Passed, ResponsesApi, canonical_parameter, same_setting},
    sites::{Argument, CallSite, Form, Scan},
};

const CAPS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

/// One difference between what a call passes and what the new model should get.
#[derive(Clone, PartialEq)]
enum Fix {
    Remove(String),
    Rename(String, String),
    /// It may have to be added.
    Set(String, Value),
    /// A thinking budget as an effort, or the reverse.
    Translate(&'static str, &'static str, Value),
}

impl Fix {
    fn subject(&self) -> &str {
        match self {
            Self::Remove(name) | Self::Rename(name, _) | Self::Set(name, _) => name,
            Self::Translate(name, ..) => name,
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Remove(name) => format!("remove {name}"),
            Self::Rename(old, new) => format!("rename {old} to {new}"),
            Self::Set(name, value) => format!("set {name} to {value}"),
            Self::Translate(old, new, value) => format!("replace {old} with a {new} of {value}"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    Chat,
    Responses,
    Messages,
    Gemini,
    /// A framework's own, or one that we cannot tell.
    Other,
}

impl Api {
    pub(super) fn of(call: &CallSite) -> Self {
        let method = call.method.to_lowercase();
        let has = |name| call.argument(&[name]).is_some();
        match call.route {
            _ if !call.sends_arguments_as_written()
                || call.client.contains("langchaingo")
                || call.client.contains("SemanticKernel") =>
            {
                Self::Other
            }
            Some(Route::Bedrock) if !method.contains("messages") && !has("anthropicversion") => Self::Other,
            _ if method.contains("completion") => Self::Chat,
            _ if method.contains("response") || has("input") => Self::Responses,
            _ if method.contains("messages") || has("anthropicversion") => Self::Messages,
            Some(Route::Anthropic) => Self::Messages,
            Some(Route::AiStudio | Route::Vertex) => Self::Gemini,
            _ => Self::Chat,
        }
    }

    /// The keys that lead to a parameter, in snake case.
    fn path(self, name: &str) -> Option<Vec<&str>> {
        Some(match (self, name) {
            (Self::Other, EFFORT | BUDGET) | (Self::Chat | Self::Responses | Self::Messages, BUDGET) => return None,
            (Self::Responses, EFFORT) => vec!["reasoning", "effort"],
            (Self::Messages, EFFORT) => vec!["output_config", "effort"],
            (Self::Gemini, EFFORT) => vec!["config", "thinking_config", "thinking_level"],
            (Self::Gemini, BUDGET) => vec!["config", "thinking_config", BUDGET],
            (Self::Responses, "max_tokens" | "max_completion_tokens") => vec!["max_output_tokens"],
            (Self::Gemini, "max_tokens" | "max_completion_tokens") => vec!["config", "max_output_tokens"],
            (Self::Gemini, "stop") => vec!["config", "stop_sequences"],
            (Self::Gemini, name) => vec!["config", name],
            (Self::Messages, "stop") => vec!["stop_sequences"],
            (Self::Other, name) if name != "temperature" => return None,
            (_, name) => vec![name],
        })
    }
}

/// What `adapter`'s model needs changed in this call, after the parameters of any variant.
fn fixes(call: &CallSite, adapter: &Adapter, wanted: &Passed) -> Vec<Fix> {
    let (before, api) = (call.passed(), Api::of(call));
    let mut after = before.clone();
    for (name, value) in wanted {
        // A cap keeps the name that the call gives it.
        let own = before.keys().find(|own| CAPS.contains(&own.as_str()) && same_setting(own, name)).map(String::as_str);
        let name = own.or(canonical_parameter(name)).unwrap_or(name);
        after.retain(|own, _| !same_setting(own, name));
        after.extend((!value.is_null()).then(|| (name.to_owned(), value.clone())));
    }
    let has_tools = call.argument(&["tools"]).is_some();
    if api == Api::Chat
        && has_tools
        && adapter.rules.responses_api == Some(ResponsesApi::ForToolsWhileReasoning)
        && adapter.rules.needs_responses_api(&after, true)
    {
        after.entry(EFFORT).or_insert("none".into());
    }
    let cap = CAPS.iter().find_map(|name| after.get(*name)?.as_u64());
    adapter.adapt(&mut after, cap.unwrap_or(adapter.default_cap()));

    let mut fixes = Vec::new();
    let renamed = |name: &String| adapter.rules.renamed.get(name).filter(|_| api == Api::Chat);
    for (old, new) in [(BUDGET, EFFORT), (EFFORT, BUDGET)] {
        if before.contains_key(old) && !after.contains_key(old) && !before.contains_key(new) {
            fixes.extend(after.get(new).map(|value| Fix::Translate(old, new, value.clone())));
        }
    }
    let is_translated = |name: &str| !fixes.is_empty() && [BUDGET, EFFORT].contains(&name);
    let gone = before
        .keys()
        .filter(|name| !after.contains_key(*name) || renamed(name).is_some_and(|new| before.contains_key(new)));
    let mut others: Vec<_> = gone.filter(|name| !is_translated(name)).cloned().map(Fix::Remove).collect();
    for (name, value) in after.iter().filter(|(name, _)| !is_translated(name)) {
        let new_name = renamed(name).filter(|new| !before.contains_key(*new));
        if before.get(name) != Some(value) {
            others
                .push(Fix::Set(new_name.filter(|_| !before.contains_key(name)).unwrap_or(name).clone(), value.clone()));
        }
        others.extend(new_name.filter(|_| before.contains_key(name)).map(|new| Fix::Rename(name.clone(), new.clone())));
    }
    fixes.into_iter().chain(others).collect()
}

impl Move<'_> {
    pub(super) fn edit_parameters(&self, scan: &Scan, moved: &BTreeSet<Location>, draft: &mut Draft) -> Result<()> {
        let adapter = self.adapter(self.to_route, self.to());
        let wanted = self.variant.map(|variant| variant.params.clone()).unwrap_or_default();
        let is_reached = |call: &CallSite| call.ids_at.iter().any(|place| moved.contains(place));
        // Every call that each argument goes to, as an object of options may serve several.
        let mut readers: HashMap<(&str, Span), Vec<&CallSite>> = HashMap::new();
        for call in scan.calls.iter().filter(|call| call.is_sdk) {
            call.arguments.iter().for_each(|own| readers.entry((&own.location.file, own.span)).or_default().push(call));
        }
        // A fix may touch only what is right for every model that would get it.
        let suits = |call: &CallSite, fix: &Fix| {
            let others = call.models.iter().filter(|model| !(self.ids.contains_key(&model.id) && is_reached(call)));
            let mut others =
                others.map(|model| (model.route.unwrap_or_else(|| self.registry.likely_route(&model.id)), &model.id));
            !call.models.is_empty()
                && others.all(|(route, id)| {
                    // Every model of OpenAI's own takes the newer name.
                    matches!(fix, Fix::Rename(..)) && route == Route::OpenAi && Api::of(call) == Api::Chat
                        || fixes(call, &self.adapter(route, id), &Passed::new()).contains(fix)
                })
        };

        for call in scan.calls.iter().filter(|call| call.is_sdk && is_reached(call)) {
            let fixes = fixes(call, &adapter, &wanted);
            for fix in &fixes {
                let is_free = |argument: &Argument| {
                    readers[&(argument.location.file.as_str(), argument.span)].iter().all(|reader| suits(reader, fix))
                };
                let editor = Editor { call, fixes: &fixes, is_free: &is_free };
                let place = call.parameter(fix.subject()).map_or(&call.location, |argument| &argument.location);
                if !matches!(fix, Fix::Set(..)) && !wanted.keys().any(|name| same_setting(name, fix.subject())) {
                    draft.plan.rejected_params.insert(fix.subject().to_owned());
                }
                match editor.apply(fix, draft)? {
                    Ok(()) => self.explain(fix, call, place, draft),
                    Err(why) => draft.task(place, format!("{} for {}; {why}", fix.words(), self.to())),
                }
            }
        }
        Ok(())
    }

    /// Some edits keep the call working, and change what it does.
    fn explain(&self, fix: &Fix, call: &CallSite, place: &Location, draft: &mut Draft) {
        let to = self.to();
        let is_asked_for =
            self.variant.is_some_and(|variant| variant.params.keys().any(|name| same_setting(name, fix.subject())));
        let task = match fix {
            _ if is_asked_for => return,
            Fix::Remove(name) if name == "tool_choice" => {
                format!("{to} cannot be forced to call a tool, so ask for it in the prompt")
            }
            Fix::Remove(name) if name == "stop" => {
                format!("{to} takes no stop sequences, so cut its reply in the code")
            }
            Fix::Translate(old, new, _) if call.passed()[*old].is_null() => {
                format!("{old} was set at run time, and {new} is now fixed")
            }
            Fix::Set(name, _) if name == EFFORT && call.parameter(EFFORT).is_none() => {
                format!(
                    "reasoning is now off, since {to} takes tools with it only on the Responses API; test that as a variant with {EFFORT}: none"
                )
            }
            _ => return,
        };
        draft.task(place, task);
    }
}

/// The error says why a person must do it.
type Applied = Result<(), &'static str>;

const SHARED: &str = "other models get the same arguments";
const UNWRITABLE: &str = "it cannot be edited safely as it is written";

struct Editor<'a> {
    call: &'a CallSite,
    fixes: &'a [Fix],
    is_free: &'a dyn Fn(&Argument) -> bool,
}

impl Editor<'_> {
    fn apply(&self, fix: &Fix, draft: &mut Draft) -> Result<Applied> {
        let is_subject = |argument: &&Argument| canonical_parameter(&argument.name) == Some(fix.subject());
        let arguments: Vec<_> = self.call.arguments.iter().filter(is_subject).collect();
        if !arguments.iter().all(|argument| (self.is_free)(argument)) {
            return Ok(Err(SHARED));
        }
        if let (Fix::Set(name, value), []) = (fix, &arguments[..]) {
            return self.add(name, value, fix, draft);
        }
        for argument in arguments {
            let done = match fix {
                Fix::Remove(_) => self.remove(argument, draft)?,
                Fix::Rename(_, new) => respell(argument, Some(new), None, draft)?,
                Fix::Set(_, value) => respell(argument, None, Some(value), draft)?,
                Fix::Translate(_, new, value) => self.translate(argument, new, value, draft)?,
            };
            if !done {
                return Ok(Err(UNWRITABLE));
            }
            let change = &mut draft.file(&argument.location.file)?.change;
            match fix {
                Fix::Remove(name) => change.removed_params.insert(name.clone()),
                _ => change.changed_params.insert(fix.words()),
            };
        }
        Ok(Ok(()))
    }

    fn inside(&self, group: &Argument) -> impl Iterator<Item = &Argument> {
        self.call
            .arguments
            .iter()
            .filter(move |own| own.group.is_some_and(|at| std::ptr::eq(&self.call.arguments[at], group)))
    }

    fn remove(&self, argument: &Argument, draft: &mut Draft) -> Result<bool> {
        // A group goes too if nothing of use is left in it. `thinking` holds only its budget and a switch.
        if let Some(group) = argument.group.map(|at| &self.call.arguments[at]).filter(|group| (self.is_free)(group)) {
            let is_removed = |own: &&Argument| {
                canonical_parameter(&own.name).is_some_and(|name| self.fixes.contains(&Fix::Remove(name.to_owned())))
            };
            let is_inline = group.location.file == argument.location.file && group.span.overlaps(argument.span);
            let is_emptied = is_inline
                && self.inside(group).filter(is_removed).count() == argument.listed_with.len()
                && !draft.file(&group.location.file)?.text[group.span.range()].contains(['#', '/']);
            if is_emptied || group.name == "thinking" {
                return self.remove(group, draft);
            }
        }
        let file = draft.file(&argument.location.file)?;
        let cut = match argument.form {
            Form::Entry => {
                file.remove_entry(argument);
                return Ok(true);
            }
            Form::Step => syntax::step_cut(&file.text, argument),
            Form::Assignment => syntax::assignment_cut(&file.text, argument),
        };
        Ok(cut.map(|cut| file.cut(cut)).is_some())
    }

    fn translate(&self, argument: &Argument, new: &str, value: &Value, draft: &mut Draft) -> Result<bool> {
        let is_untyped = syntax::is_untyped(draft.file(&argument.location.file)?.language);
        let group = argument.group.map(|at| &self.call.arguments[at]);
        match (Api::of(self.call), group) {
            (Api::Gemini, _) if is_untyped => {
                respell(argument, Some(if new == EFFORT { "thinking_level" } else { new }), Some(value), draft)
            }
            (Api::Messages, Some(thinking)) if is_untyped && new == EFFORT => {
                let Some(switch) = self.inside(thinking).find(|own| own.name == "type") else { return Ok(false) };
                let output_config = self.call.argument(&["outputconfig"]).and_then(|group| self.inside(group).next());
                let added = match output_config {
                    Some(anchor) => insert(anchor, &["effort".to_owned()], value, draft)?,
                    None => insert(thinking, &["output_config", "effort"].map(str::to_owned), value, draft)?,
                };
                let done = added && respell(switch, None, Some(&"adaptive".into()), draft)?;
                if done {
                    draft.file(&argument.location.file)?.remove_entry(argument);
                }
                Ok(done)
            }
            _ => Ok(false),
        }
    }

    /// Into the deepest group on its path that the call has already.
    fn add(&self, name: &str, value: &Value, fix: &Fix, draft: &mut Draft) -> Result<Applied> {
        let api = Api::of(self.call);
        let (Some(path), Some(model)) = (api.path(name), self.call.argument(&["model"])) else {
            return Ok(Err(UNWRITABLE));
        };
        let stays = |own: &&Argument| {
            canonical_parameter(&own.name).is_none_or(|name| !self.fixes.contains(&Fix::Remove(name.to_owned())))
        };
        let existing = (0..path.len() - 1).rev().find_map(|depth| {
            let key = squashed(path[depth]);
            Some((depth + 1, self.call.argument(&[&key, if key == "config" { "generationconfig" } else { &key }])?))
        });
        let (depth, anchor) = match existing {
            Some((depth, group)) if let Some(anchor) = self.inside(group).find(stays) => (depth, anchor),
            Some(_) => return Ok(Err(UNWRITABLE)),
            // Only Gemini's current SDKs have a `config` beside the model.
            None if api == Api::Gemini && !self.call.method.contains("models.") => return Ok(Err(UNWRITABLE)),
            None => (0, model),
        };
        if !(self.is_free)(anchor) {
            return Ok(Err(SHARED));
        }
        let is_camel = api == Api::Gemini && !draft.file(&anchor.location.file)?.language.is_python();
        let keys: Vec<_> = path[depth..]
            .iter()
            .map(|key| if is_camel { key.to_lower_camel_case() } else { (*key).to_owned() })
            .collect();
        if !insert(anchor, &keys, value, draft)? {
            return Ok(Err(UNWRITABLE));
        }
        draft.file(&anchor.location.file)?.change.changed_params.insert(fix.words());
        Ok(Ok(()))
    }
}

/// Gives an argument another name, another value, or both.
fn respell(argument: &Argument, name: Option<&str>, value: Option<&Value>, draft: &mut Draft) -> Result<bool> {
    let file = draft.file(&argument.location.file)?;
    let text = file.text.clone();
    // In a typed language, what looks like a string in its place may have to be an enum.
    let is_writable = |value: &&Value| {
        value.is_number() || syntax::is_untyped(file.language) || text[argument.value_span.range()].starts_with('"')
    };
    let literal = value.filter(is_writable).and_then(|value| Style::of(&text, file.language, argument).literal(value));
    if value.is_some() && literal.is_none() {
        return Ok(false);
    }
    let name = name.map(|name| syntax::cased_like(name, &argument.name));
    if argument.form == Form::Entry && argument.span == argument.value_span {
        // JavaScript's `{ max_tokens }`.
        let (name, value) = (name.as_ref().unwrap_or(&argument.name), literal.as_ref().unwrap_or(&argument.name));
        file.replace(argument.span.range(), format!("{name}: {value}"));
        return Ok(true);
    }
    if let Some(name) = name {
        let Some(range) = syntax::name_range(&text, argument) else { return Ok(false) };
        file.replace(range, name);
    }
    if let Some(literal) = literal {
        file.replace(argument.value_span.range(), literal);
    }
    Ok(true)
}

fn insert(anchor: &Argument, path: &[String], value: &Value, draft: &mut Draft) -> Result<bool> {
    let file = draft.file(&anchor.location.file)?;
    let text = file.text.clone();
    let entry = Style::of(&text, file.language, anchor).entry(path, value);
    let Some(entry) = entry.filter(|_| anchor.form == Form::Entry && syntax::is_untyped(file.language)) else {
        return Ok(false);
    };
    let (at, entry) = syntax::beside(&text, anchor.span, &entry);
    file.replace(at..at, entry);
    Ok(true)
}
