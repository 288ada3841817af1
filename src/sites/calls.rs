//! Finds the calls that send a request to a model, and follows each to where its ID is written.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Argument, CallSite, Occurrence, Unresolved, bodies,
    client::Client,
    facts::{Key, Kind},
    lang::Language,
    occurrence::Reading,
    resolve::{External, Input, Ref, Resolver, Target},
    sdk::{self, Host},
    source::Source,
    spelling::{self, Likeness},
    surroundings::{self, Place},
    values::{Arguments, Text},
};
use crate::{
    domain::{Route, words, words::squashed},
    registry::{Registry, canonical_parameter},
};

pub struct FoundCall {
    pub site: CallSite,
    pub occurrences: Vec<Occurrence>,
    /// Where else its model may come from, for `link` to look up in other files.
    pub inputs: Vec<Input>,
    /// Reported if no model turns up there either.
    pub unresolved: Option<Unresolved>,
}

pub struct CallFinder<'a> {
    pub resolver: Resolver<'a>,
    pub registry: &'a Registry,
    pub reads_prompts: bool,
}

/// What a call's model argument turned out to be.
#[derive(Default)]
struct Models {
    occurrences: Vec<Occurrence>,
    inputs: Vec<Input>,
    /// A literal that is known not to name its model, and why.
    opaque: Option<(Ref, &'static str)>,
    /// Some value that it can have is not in the repo.
    is_open: bool,
    /// The same, and not merely by a setting or a parameter that the repo fills in.
    is_picked_at_run_time: bool,
    /// The model is an object that another call made, and that call reports its own problems.
    client_of_object: Option<Client>,
    /// Those in a body that is written as a string.
    parameters: Vec<Argument>,
}

impl CallFinder<'_> {
    pub fn calls_in(&mut self, source: &Arc<Source>) -> Vec<FoundCall> {
        let facts = &source.facts;
        let has_provider = imports_provider(source);
        let calls = facts.ids().filter_map(|id| match facts.node(id).kind {
            Kind::Call(callee, _) => Some((Ref { source: source.clone(), id }, callee)),
            _ => None,
        });
        calls.filter_map(|(call, callee)| self.examine(&call, &call.at(callee), has_provider)).collect()
    }

    fn examine(&mut self, call: &Ref, callee: &Ref, has_provider: bool) -> Option<FoundCall> {
        self.resolver.refuel();
        let method = call.method();
        let may_send = sdk::may_send_request(method);
        // Most calls are ruled out by a look that parses no other file.
        self.resolver.follows_imports = false;
        let glance = self.resolver.arguments(call, may_send);
        let has_model = glance.given.iter().any(|given| sdk::MODEL_ARGUMENTS.contains(&squashed(&given.name).as_str()));
        let is_candidate = has_model
            || may_send && self.looks_like_request(call, callee)
            || sdk::takes_model_first(method)
            || sdk::LIBRARY_DEFAULTS.iter().any(|(_, class, _)| *class == method)
            || self.starts_with_model(call)
            || has_provider && self.externals(callee).iter().any(is_provider_call);
        self.resolver.follows_imports = true;
        if !is_candidate || sdk::only_reads_name(method) {
            return None;
        }

        self.resolver.refuel();
        let arguments = self.resolver.arguments(call, true);
        let externals = self.externals(callee);
        let clients = self.clients(call, callee, &externals, &arguments);
        let is_sdk = clients.iter().any(Client::is_sdk) || method_path(callee).is_some();
        if call.source.is_test() && !clients.iter().any(|client| client.is_sdk() && !client.package.is_empty()) {
            return None;
        }
        let mut expressions: Vec<_> = sdk::MODEL_ARGUMENTS
            .iter()
            .filter_map(|key| arguments.find(|name| squashed(name) == key))
            .map(|given| given.value.clone())
            .collect();
        if expressions.is_empty() {
            expressions.extend(self.positional_model(call, &externals, is_sdk));
        }

        let mut models = Models::default();
        for expression in &expressions {
            if models.occurrences.is_empty() {
                models = self.models(expression, &clients, is_sdk);
            }
        }
        if expressions.is_empty() && is_sdk {
            self.add_bodies(call, &clients, &mut models);
        }
        let unresolved = match expressions.first() {
            None if !models.occurrences.is_empty() => None,
            Some(expression) => unresolved(expression, &models).filter(|_| is_sdk && !sdk::is_lookup(method)),
            None => Some(without_model(call, callee, &externals, &arguments, &mut models)?),
        };
        if models.occurrences.is_empty() && unresolved.is_none() && models.client_of_object.is_none() {
            return None;
        }
        let client = models.client_of_object.take().unwrap_or_else(|| clients[0].clone());
        let is_local = client.host == Some(Host::Route(Route::Local));
        let mut site = self.site(call, callee, &client, &arguments, is_sdk);
        site.arguments.extend(models.parameters);
        site.takes_any_model = models.is_picked_at_run_time;
        Some(FoundCall {
            site,
            occurrences: models.occurrences,
            inputs: models.inputs,
            unresolved: unresolved
                .filter(|found| !is_local && !call.source.is_test() && !call.source.is_ignored(found.location.line)),
        })
    }

    fn externals(&mut self, callee: &Ref) -> Vec<External> {
        let targets = self.resolver.resolve(callee).into_iter();
        targets
            .filter_map(|target| if let Target::External(external) = target { Some(external) } else { None })
            .collect()
    }

    /// Never empty.
    fn clients(&mut self, call: &Ref, callee: &Ref, externals: &[External], arguments: &Arguments) -> Vec<Client> {
        let mut clients: Vec<_> =
            externals.iter().take(4).map(|external| self.resolver.client(external, call, arguments)).collect();
        clients.retain(Client::is_sdk);
        // Where the app can be set up for either, the maker's API is the usual choice.
        clients.sort_by_key(|client| client.host.and_then(Host::route).unwrap_or(Route::Unknown));
        if clients.is_empty() {
            let mut client = self.resolver.client(&External::default(), call, arguments);
            client.host = client.host.or(method_path(callee).flatten().map(Host::Route));
            clients.push(client);
        }
        clients
    }

    fn looks_like_request(&mut self, call: &Ref, callee: &Ref) -> bool {
        let is_api_url = |text: &Text| {
            Host::of_url(&text.value).and_then(Host::route).is_some_and(Route::is_hosted)
                || text.value.contains(":generateContent")
        };
        method_path(callee).is_some()
            || self
                .externals(callee)
                .iter()
                .any(|external| Host::named_in(&external.module).is_some() || sdk::takes_prefix(&external.module))
            || call
                .entries()
                .iter()
                .take(20)
                .filter(|entry| entry.key == Key::Positional)
                .any(|entry| self.resolver.texts(&call.at(entry.value)).iter().any(is_api_url))
    }

    fn starts_with_model(&self, call: &Ref) -> bool {
        let first = call.positional(0);
        let text = first.as_ref().and_then(|first| first.source.facts.text(first.id));
        text.is_some_and(|text| {
            text.len() < 80
                && text.contains('-')
                && !text.contains(' ')
                && spelling::likeness(text, self.registry) > Likeness::None
        })
    }

    /// The first argument, if this callee takes the model there or it is a URL that names one.
    fn positional_model(&mut self, call: &Ref, externals: &[External], is_sdk: bool) -> Option<Ref> {
        let first = call.positional(0).filter(|first| is_sdk && !matches!(first.kind(), Kind::Object(_)))?;
        // Go passes a context first.
        let first = call
            .positional(1)
            .filter(|_| call.method().starts_with("GenerateContent") && call.entries().len() > 2)
            .unwrap_or(first);
        let takes_it = externals.iter().any(is_provider_call)
            || sdk::takes_model_first(call.method())
            || call.positional(0).is_some_and(|context| context.id != first.id);
        if takes_it || self.starts_with_model(call) {
            return Some(first);
        }
        (0..20)
            .map_while(|position| call.positional(position))
            .find(|url| self.resolver.texts(url).iter().any(|text| sdk::is_model_url(&text.value)))
    }

    /// A request whose body is JSON written as a string.
    fn add_bodies(&mut self, call: &Ref, clients: &[Client], models: &mut Models) {
        for entry in call.entries() {
            for body in self.resolver.texts(&call.at(entry.value)) {
                let after_key = body
                    .value
                    .split_once("\"model\"")
                    .and_then(|(_, rest)| rest.trim_start().strip_prefix(':')?.trim_start().strip_prefix('"'));
                if let Some(rest) = after_key {
                    let start = body.value.len() - rest.len();
                    models
                        .parameters
                        .extend(body.origin(start..start).iter().flat_map(|(literal, ..)| bodies::parameters(literal)));
                    self.add_text(&body.slice(start..start + rest.find('"').unwrap_or(0)), clients, true, models);
                }
            }
        }
    }

    fn models(&mut self, expression: &Ref, clients: &[Client], is_sdk: bool) -> Models {
        let mut models = Models::default();
        for target in self.resolver.resolve(expression) {
            models.is_open |= !matches!(target, Target::Node(_));
            models.is_picked_at_run_time |= match &target {
                Target::Unknown | Target::Input(Input::Argument { position: None, .. }) => true,
                Target::External(external) => {
                    external.calls.is_empty() && self.resolver.constants.id_of(external).is_none()
                }
                _ => false,
            };
            match &target {
                Target::Input(input) => models.inputs.push(input.clone()),
                Target::External(external) if !external.calls.is_empty() => {
                    self.add_model_object(external, &mut models)
                }
                _ => {
                    for text in self.resolver.texts_of(&target) {
                        self.add_text(&text, clients, is_sdk, &mut models);
                    }
                }
            }
        }
        models
    }

    /// `generateText({ model: openai("…") })`.
    fn add_model_object(&mut self, external: &External, models: &mut Models) {
        let Some((maker, earlier)) = external.calls.split_last() else { return };
        let callee = External { calls: earlier.to_vec(), ..external.clone() };
        let arguments = self.resolver.arguments(maker, true);
        let client = self.resolver.client(&callee, maker, &arguments);
        let named = arguments
            .find(|name| sdk::MODEL_ARGUMENTS.contains(&squashed(name).as_str()))
            .map(|given| given.value.clone());
        let Some(inner) = named.or_else(|| maker.positional(0)).filter(|_| client.is_sdk()) else { return };
        let texts = self.resolver.texts(&inner);
        for text in &texts {
            self.add_text(text, std::slice::from_ref(&client), true, models);
        }
        // A provider that another file set up is not seen as a call of its own, so this call must report it.
        let is_unreported = texts.is_empty() && is_provider_call(&callee) && !imports_provider(&maker.source);
        models.client_of_object = Some(client).filter(|_| !is_unreported);
    }

    fn add_text(&self, text: &Text, clients: &[Client], is_sdk: bool, models: &mut Models) {
        let read = |client: &'_ Client| spelling::read(&text.value, client.reader(), self.registry);
        let serves = |client: &&Client| {
            let routes =
                read(client).map(|spelled| self.registry.routes_of(&text.value[spelled.id])).unwrap_or_default();
            client.host.and_then(Host::route).is_some_and(|route| routes.contains(&route))
        };
        let client = clients.iter().find(serves).unwrap_or(&clients[0]);
        let literal = || text.origin(0..text.value.len()).map(|(node, ..)| node);
        let Some(spelled) = read(client) else {
            if text.value.contains("arn:aws") {
                models.opaque = literal().map(|node| (node, "this Bedrock resource hides its model"));
            }
            models.is_open |= text.value.contains("{{");
            return;
        };
        let id = &text.value[spelled.id.clone()];
        let likeness = spelling::likeness(id, self.registry);
        let beside = literal().filter(|_| client.has_several_urls).and_then(|node| {
            let facts = &node.source.facts;
            surroundings::hosting(facts, Some(&Place::of(facts, node.id)), "").host
        });
        let host = spelled.host.or(beside).or(client.host_for(id));
        if likeness < Likeness::Word && host == Some(Host::Route(Route::Azure)) {
            models.opaque = literal().map(|node| (node, "an Azure deployment's name hides its model"));
            return;
        }
        let is_stand_in = ["your", "model", "test", "example", "xxx", "todo"]
            .iter()
            .any(|word| id.to_ascii_lowercase().starts_with(word));
        let is_new_id = is_sdk
            && !is_stand_in
            && id.contains(|c: char| c.is_ascii_digit() || c == '-')
            && id.contains(char::is_alphabetic);
        let is_ours = match host {
            Some(Host::Route(Route::Local) | Host::Proxy) => true,
            _ => likeness > Likeness::None || is_new_id,
        };
        if let Some((node, span, is_literal)) = text.origin(spelled.id.clone()).filter(|_| is_ours) {
            let reading = Reading { id, host, region: spelled.region.or(client.region.clone()), likeness };
            let occurrence = Occurrence::new(&node.source, span, &reading, self.registry);
            models.occurrences.push(Occurrence { is_literal, is_traced: is_sdk, is_sent: true, ..occurrence });
        }
    }

    fn site(&mut self, call: &Ref, callee: &Ref, client: &Client, arguments: &Arguments, is_sdk: bool) -> CallSite {
        self.resolver.unfilled.clear();
        let described = arguments.given.iter().map(|given| {
            self.resolver.refuel();
            let is_wanted = self.reads_prompts || canonical_parameter(&given.name).is_some();
            Argument {
                name: given.name.to_string(),
                value: if is_wanted { self.resolver.json(&given.value) } else { Value::Null },
                location: given.value.source.location(given.span.start),
                span: given.span,
                value_span: given.value.span(),
                form: given.form,
                group: given.group,
                listed_with: given
                    .holder
                    .iter()
                    .filter(|_| self.reads_prompts)
                    .flat_map(Ref::entries)
                    .map(|entry| entry.span)
                    .collect(),
            }
        });
        let described = described.collect();
        let unfilled = std::mem::take(&mut self.resolver.unfilled);
        CallSite {
            examples: if self.reads_prompts { self.resolver.examples(&unfilled) } else { Vec::new() },
            location: call.source.location(call.span().start),
            client: client.package.clone(),
            method: words::excerpt(&dotted(callee), 80),
            route: client.host.and_then(Host::route),
            region: client.region.clone(),
            models: Vec::new(),
            ids_at: Vec::new(),
            span: call.span(),
            takes_any_model: false,
            arguments: described,
            has_hidden_arguments: !arguments.hidden.is_empty(),
            is_sdk,
        }
    }
}

/// `client.messages.create`, without any arguments along the way, since those may hold a key.
fn dotted(node: &Ref) -> String {
    match node.kind() {
        Kind::Name(name, _) => name.to_string(),
        Kind::Member(owner, name) => format!("{}.{name}", dotted(&node.at(*owner))),
        Kind::Call(callee, entries) => {
            format!("{}({})", dotted(&node.at(*callee)), if entries.is_empty() { "" } else { "…" })
        }
        Kind::Index(owner, _) => format!("{}[…]", dotted(&node.at(*owner))),
        Kind::Class(_) => node.source.slice(node.span()).to_owned(),
        _ => "…".to_owned(),
    }
}

/// `Some` if the callee ends like an SDK's method, with its route if that tells it.
fn method_path(callee: &Ref) -> Option<Option<Route>> {
    let Kind::Member(owner, method) = callee.kind() else { return None };
    let ending = format!("{}.{method}", callee.source.facts.last_name(*owner));
    sdk::METHOD_PATHS.iter().find(|(path, _)| ending.ends_with(path)).map(|(_, route)| *route)
}

fn imports_provider(source: &Source) -> bool {
    source
        .facts
        .nodes
        .iter()
        .any(|node| matches!(&node.kind, Kind::Import(module, _) if sdk::is_provider_package(module)))
}

/// `openai("…")`, `openai.chat("…")` or `createOpenAI(…)("…")`, but not the making of the provider or of a tool.
fn is_provider_call(callee: &External) -> bool {
    let makes_provider = callee.last_name().starts_with("create") && callee.calls.is_empty();
    sdk::is_provider_package(&callee.module) && !makes_provider && !callee.path.iter().any(|name| name == "tools")
}

fn unresolved(expression: &Ref, models: &Models) -> Option<Unresolved> {
    let is_settled = !models.occurrences.is_empty() || models.client_of_object.is_some() || !models.is_open;
    let expression = models.opaque.as_ref().map_or(expression, |(literal, _)| literal);
    let reason = match (&models.opaque, models.inputs.first()) {
        (Some((_, why)), _) => (*why).to_owned(),
        _ if is_settled => return None,
        (_, Some(Input::Env(name))) => format!("set by {name}, which has no default in the repo"),
        (_, Some(Input::Argument { .. })) => "passed in by a caller".to_owned(),
        _ => "built at run time".to_owned(),
    };
    let written = expression.source.slice(expression.span());
    // A call's arguments may hold a key.
    let shown = if written.contains('(') || written.contains("://") { dotted(expression) } else { written.to_owned() };
    let location = expression.source.location(expression.span().start);
    Some(Unresolved {
        location,
        expression: words::excerpt(&shown, 120),
        reason,
        default: None,
        is_certain: models.opaque.is_some(),
    })
}

/// A call that names no model: the library picks one, or it is among arguments that we cannot read.
fn without_model(
    call: &Ref,
    callee: &Ref,
    externals: &[External],
    arguments: &Arguments,
    models: &mut Models,
) -> Option<Unresolved> {
    let default = externals.iter().find_map(|external| {
        let mut defaults = sdk::LIBRARY_DEFAULTS.iter();
        defaults
            .find(|(package, class, _)| external.module.starts_with(package) && external.last_name() == *class)
            .map(|(.., id)| *id)
    });
    let is_hidden = !arguments.hidden.is_empty();
    let reason = match default {
        Some(default) if !is_hidden => format!("names no model, so the library's default applies ({default})"),
        _ if is_hidden && (default.is_some() || method_path(callee).is_some()) => {
            "its arguments are built at run time".to_owned()
        }
        _ => return None,
    };
    models.inputs.extend(arguments.hidden.iter().flatten().filter_map(|input| match input {
        Input::Argument { function, .. } => {
            Some(Input::Argument { function: function.clone(), name: "model".into(), position: None })
        }
        Input::Env(_) => None,
    }));
    let (location, default) = (call.source.location(call.span().start), default.filter(|_| !is_hidden));
    Some(Unresolved { location, expression: words::excerpt(&dotted(call), 120), reason, default, is_certain: false })
}

/// Workflow steps whose action calls a model that the step does not name.
pub fn actions_without_model(source: &Source) -> Vec<Unresolved> {
    let facts = &source.facts;
    let steps = facts.ids().filter(|_| source.language == Language::Yaml).filter_map(|id| {
        let (_, default) = sdk::ACTION_DEFAULTS.iter().find(|(action, _)| facts.text(id) == Some(action))?;
        let (step, location) = (facts.node(facts.node(id).parent?), source.location(facts.node(id).span.start));
        (!source.slice(step.span).to_ascii_lowercase().contains("model") && !source.is_ignored(location.line)).then(
            || Unresolved {
                location,
                expression: source.slice(facts.node(id).span).to_owned(),
                reason: format!("names no model, so the action's default applies ({default})"),
                default: Some(default),
                is_certain: true,
            },
        )
    });
    steps.collect()
}
