//! Judges an ID by what stands around it, for the IDs that no call was followed to.
//! In doubt inside code it is a use: a miss is an outage, and a false alarm costs one comment.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Occurrence, Role,
    facts::{Entry, Facts, Key, Kind, NodeId},
    lang::{FileKind, Language},
    occurrence::{self, ALIAS_REASON, MOST_MODELS_USED, Reading},
    prefilter::Hit,
    resolve::Input,
    sdk::{self, Host},
    source::Source,
    spelling::{self, Likeness, Reader},
    surroundings::{self, Place},
};
use crate::{
    domain::{Route, Span, words::squashed},
    registry::{Registry, ids},
};

const TEST_REASON: &str = occurrence::TEST;
/// Keys whose value is for people to read.
const PROSE_KEYS: &[&str] = &[
    "testid",
    "class",
    "aria",
    "href",
    "description",
    "help",
    "label",
    "title",
    "placeholder",
    "example",
    "examples",
    "display",
    "comment",
    "tooltip",
    "hint",
    "keywords",
    "tags",
    "alt",
    "metavar",
];
/// Keys whose longer text may quote a setting, and sets none.
const QUOTING_KEYS: &[&str] =
    &["prompt", "content", "body", "text", "message", "notes", "summary", "expr", "query", "filter", "condition"];
/// Words in the name of a list that is only checked against.
const CHECKLIST_WORDS: [&str; 25] = [
    "retired",
    "deprecated",
    "legacy",
    "unsupported",
    "blocked",
    "blocklist",
    "blacklist",
    "denylist",
    "excluded",
    "exclude",
    "removed",
    "without",
    "no",
    "not",
    "non",
    "support",
    "supports",
    "supporting",
    "capable",
    "prefixes",
    "patterns",
    "requiring",
    "obsolete",
    "sunset",
    "rejecting",
];
const RECORD_KEYS: &[&str] = &[
    "accuracy",
    "usage",
    "choices",
    "stopreason",
    "finishreason",
    "created",
    "createdat",
    "timestamp",
    "latency",
    "latencyms",
    "score",
    "response",
    "totaltokens",
];
const PRICE_WORDS: [&str; 6] = ["price", "prices", "pricing", "cost", "costs", "rates"];
const CATALOGUE_WORDS: [&str; 12] = [
    "label",
    "title",
    "display",
    "description",
    "context",
    "window",
    "icon",
    "capabilities",
    "vision",
    "supports",
    "limit",
    "family",
];
const PICKER_WORDS: [&str; 9] =
    ["option", "options", "item", "choices", "enum", "available", "supported", "allowed", "selectbox"];

pub struct Context<'a> {
    source: &'a Source,
    facts: &'a Facts,
    registry: &'a Registry,
    /// How many IDs stand in each list or object.
    members: FxHashMap<NodeId, usize>,
    /// How many objects with an ID stand in each list or object.
    rows: FxHashMap<NodeId, usize>,
    /// How many IDs stand in each statement, however deeply.
    in_statement: FxHashMap<NodeId, usize>,
    /// The variables that values are looked up in.
    searched: FxHashSet<&'a str>,
    /// How many IDs of an object, or of the file, have a key that repeats them, as in `GPT_4O = "gpt-4o"`.
    mirrored: FxHashMap<Option<NodeId>, usize>,
}

/// The occurrences behind a file's hits and SDK constants.
pub fn occurrences(
    source: &Source,
    hits: &[Hit],
    constants: &[(NodeId, String)],
    registry: &Registry,
) -> Vec<Occurrence> {
    let facts = &source.facts;
    let mut texts: Vec<_> =
        facts.ids().filter(|&id| facts.text(id).is_some()).map(|id| (facts.node(id).span, id)).collect();
    texts.sort_unstable();
    let containing = |span: Span| {
        let (text, id) = texts[..texts.partition_point(|(text, _)| text.start <= span.start)].last()?;
        (span.start < text.end).then_some(*id)
    };
    let placed: Vec<_> =
        hits.iter().map(|hit| (hit, containing(hit.written).map(|node| Place::of(facts, node)))).collect();

    let mut context = Context {
        source,
        facts,
        registry,
        members: FxHashMap::default(),
        rows: FxHashMap::default(),
        in_statement: FxHashMap::default(),
        searched: surroundings::searched_names(facts),
        mirrored: FxHashMap::default(),
    };
    let constants: Vec<_> = constants.iter().map(|(node, id)| (id, Place::of(facts, *node))).collect();
    constants.iter().for_each(|(id, place)| context.count(place, id));
    for (hit, place) in &placed {
        if let Some(place) = place.as_ref().filter(|place| context.is_whole(hit, place)) {
            context.count(place, &source.text[hit.spelled.id.clone()]);
        }
    }
    let written = placed.iter().filter_map(|(hit, place)| context.occurrence(hit, place.as_ref()));
    written.chain(constants.iter().map(|(id, place)| context.constant(id, place))).collect()
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    sdk::words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

fn mirrors(name: &str, id: &str) -> bool {
    let (name, id) = (squashed(name), squashed(ids::bare(id)));
    name.len() >= 2
        && name.contains(|c: char| c.is_ascii_digit())
        && (id.contains(name.as_str()) || name.contains(id.as_str()) || strsim::sorensen_dice(&name, &id) > 0.5)
}

impl Context<'_> {
    fn count(&mut self, place: &Place, id: &str) {
        let members = place
            .list
            .or(place.object)
            .map(|collection| self.members.entry(collection).and_modify(|count| *count += 1).or_insert(1));
        if let Some(table) = place.row_of.filter(|_| members.is_some_and(|count| *count == 1) && place.list.is_none()) {
            *self.rows.entry(table).or_default() += 1;
        }
        *self.in_statement.entry(place.outermost(self.facts)).or_default() += 1;
        *self.mirrored.entry(place.object).or_default() += usize::from(mirrors(place.name, id));
    }

    fn constant(&self, id: &str, place: &Place) -> Occurrence {
        let reading = Reading {
            id,
            host: self.source.host().filter(|host| self.serves(*host, id)),
            region: None,
            likeness: Likeness::Listed,
        };
        let mut occurrence = Occurrence {
            is_literal: false,
            ..Occurrence::new(self.source, self.facts.node(place.node).span, &reading, self.registry)
        };
        let (role, reason) =
            if self.source.is_test() { (Role::Mention, TEST_REASON) } else { self.role(place, id, true) };
        occurrence.demote(role, reason);
        occurrence
    }

    /// The literal is the ID and nothing more.
    fn is_whole(&self, hit: &Hit, place: &Place) -> bool {
        let value = self.facts.text(place.node).unwrap_or_default().trim();
        // What follows the ID in a URL is its method and query.
        value == self.source.slice(hit.written)
// The end of an ARN whose region or account is filled in.
|| value.ends_with(self.source.slice(hit.written)) && !value.contains(' ') && [":foundation-model/", ":inference-profile/"].iter().any(|kind| value.contains(kind))
            || hit.spelled.id.end < hit.written.end as usize && value.starts_with(self.source.slice(hit.written))
    }

    fn occurrence(&self, hit: &Hit, place: Option<&Place>) -> Option<Occurrence> {
        let is_code = self.source.language.file_kind() == FileKind::Code;
        let whole = place.filter(|place| self.is_whole(hit, place));
        // In settings, an ID may stand inside a longer value: `MODEL=id`, `${MODEL:-id}`, `--model id`.
        let setting = match (whole, place) {
            (Some(place), _) => Some(place.setting(self.facts)),
            (None, Some(place)) if self.may_hold_settings(place) => {
                surroundings::setting_before(self.source, hit.written)
                    .map(|name| name.unwrap_or(place.setting(self.facts)))
            }
            (None, None) if !self.source.is_parsed && self.source.language != Language::Notebook => {
                surroundings::setting_before(self.source, hit.written).flatten()
            }
            (None, _) => None,
        };
        let is_expected = setting.is_some_and(sdk::is_model_name);
        // An API's URL says as much as a name does. So does a route prefix, though `openai/o3-low` is an app's own alias.
        let last_part = self.source.text[hit.spelled.id.clone()].rsplit('-').next().unwrap_or_default();
        let is_prefixed = hit.spelled.id.start > hit.written.start as usize && last_part.contains(char::is_numeric);
        let is_addressed = whole.is_some()
            && hit.likeness == Likeness::Family
            && (is_prefixed || hit.spelled.id.end < hit.written.end as usize);
        if hit.likeness < Likeness::Listed && !is_expected && !is_addressed {
            return None;
        }
        // Where we do not know the language, a word without quotes may be prose.
        let is_unquoted = || !self.source.text[..hit.written.start as usize].ends_with(['"', '\'', '`']);
        let is_loose_word = matches!(self.source.language, Language::Other | Language::OtherConfig | Language::Prose)
            && !is_expected
            && (is_unquoted() || self.source.language == Language::Prose);
        let setting = setting.filter(|_| !is_loose_word);

        let nearby = surroundings::hosting(self.facts, place, setting.unwrap_or_default());
        let written = self.source.slice(hit.written);
        let is_litellm = place.is_some_and(|place| place.is_under(self.facts, "litellm_params"));
        let reader =
            Reader { host: nearby.host.or(self.source.host()).filter(|_| !is_litellm), takes_prefix: is_litellm };
        let spelled = spelling::read(written, reader, self.registry)?;
        let id = &written[spelled.id.clone()];
        let start = hit.written.start as usize;
        let host = spelled
            .host
            .or(nearby.host.filter(|host| self.may_serve(*host, id)))
            .or(self.source.host().filter(|host| self.serves(*host, id)));
        // A plain word such as `embedding` is some provider's ID, but only its own provider means that by it.
        if id.bytes().all(|byte| byte.is_ascii_alphabetic()) && !host.is_some_and(|host| self.serves(host, id)) {
            return None;
        }
        let reading = Reading {
            id,
            host,
            region: spelled.region.or(nearby.region),
            likeness: spelling::likeness(id, self.registry),
        };
        let mut occurrence = Occurrence::new(
            self.source,
            (start + spelled.id.start..start + spelled.id.end).into(),
            &reading,
            self.registry,
        );
        occurrence.version = nearby.version.filter(|_| occurrence.route == Some(Route::Azure));

        let (role, reason) = match (setting, whole) {
            (None, _) => {
                (Role::Mention, if place.is_some() { "part of a longer text" } else { occurrence::KEY_OR_PROSE })
            }
            (Some(_), Some(place)) => self.role(place, id, is_expected),
            (Some(name), None) if has_word(name, &CHECKLIST_WORDS) => (Role::Mention, occurrence::CHECKED_LIST),
            (Some(_), None) if is_expected || self.source.text[hit.written.end as usize..].starts_with('}') => {
                (Role::Use, "")
            }
            (Some(_), None) => (Role::Mention, "part of a longer text"),
        };
        occurrence.is_sent = role == Role::Use && !self.source.is_test();
        occurrence.demote(role, reason);
        if self.source.is_test() {
            (occurrence.role, occurrence.reason) = (Role::Mention, TEST_REASON);
        }
        match whole.and_then(|place| place.call).filter(|_| is_code && !setting.is_some_and(sdk::is_model_variable)) {
            Some((function, position)) => {
                let name = whole.map_or("", |place| place.name).into();
                occurrence.supplies = Some(Input::Argument { function: function.into(), name, position });
            }
            None => occurrence.supplies_setting(setting.unwrap_or_default()),
        }
        Some(occurrence)
    }

    /// A command line or an embedded script may set a model. A prompt or a record of a conversation only quotes one.
    fn may_hold_settings(&self, place: &Place) -> bool {
        const LONGEST_COMMAND: usize = 400;
        let value = self.facts.text(place.node).unwrap_or_default();
        let is_one_command = value.len() <= LONGEST_COMMAND && !value.trim_end().contains('\n');
        let is_prose =
            !sdk::is_model_name(place.name) && (has_word(place.name, PROSE_KEYS) || has_word(place.name, QUOTING_KEYS));
        let is_printed = place.call.is_some_and(|(function, _)| sdk::only_reads_name(function));
        let is_setting_like = match self.source.language {
            Language::Json | Language::Prose => is_one_command,
            Language::Shell => true,
            // In code: a request's JSON, a property with its default, a Go field's tag, or a URL's query.
            language if language.file_kind() == FileKind::Code => {
                value.trim_start().starts_with(['{', '$'])
                    || value.contains("efault:\"")
                    || value.contains("?model=") && !value.contains(' ')
            }
            _ => true,
        };
        is_setting_like
            && !is_printed
            && (!is_prose || value.trim_start().starts_with('{') && self.source.language.file_kind() == FileKind::Code)
    }

    fn serves(&self, host: Host, id: &str) -> bool {
        host.route().is_some_and(|route| self.registry.routes_of(id).contains(&route))
    }

    /// `OPENAI_MODEL=claude-…` says nothing true of the route.
    fn may_serve(&self, host: Host, id: &str) -> bool {
        let maker = host.route().and_then(Route::maker);
        maker.is_none() || maker == ids::family_maker(id) && !id.contains('/') || self.serves(host, id)
    }

    fn role(&self, place: &Place, id: &str, is_expected: bool) -> (Role, &'static str) {
        let siblings = place.siblings(self.facts);
        let is_code = self.source.language.file_kind() == FileKind::Code;
        let sibling_names = || siblings.iter().filter_map(Entry::name).filter(|name| *name != place.name).take(40);
        let owner = place.owner(self.facts);
        let is_prose_key = !is_expected
            && (has_word(place.name, PROSE_KEYS) || has_word(owner, &["metadata", "labels", "annotations"]));
        let file_name = self.source.path.rsplit('/').next().unwrap_or_default();
        let is_price_row = match place.list {
            Some(list) => {
                self.is_numeric_row(list)
                    || self.facts.node(list).parent.is_some_and(|outer| self.is_numeric_row(outer))
            }
            None => siblings.iter().take(40).any(|entry| self.is_price(entry)),
        } || has_word(file_name, &PRICE_WORDS) && !is_expected;
        let mention = match () {
            _ if place.is_compared || place.name == "value" && owner == "assert" => occurrence::COMPARISON,
            _ if place.call.is_some_and(|(function, _)| sdk::only_reads_name(function)) => "only read, never called",
            _ if place.name == "model_name" && sibling_names().any(|name| name == "litellm_params") => ALIAS_REASON,
            _ if ["fallbacks", "model_group_alias", "model_info"].iter().any(|key| place.is_under(self.facts, key))
                && self.source.text.contains("litellm_params") =>
            {
                ALIAS_REASON
            }
            _ if place.is_under(self.facts, "litellm_params") => return (Role::Use, ""),
            _ if is_prose_key || ids::is_closed(id) && ids::bare(id).starts_with(char::is_uppercase) => "a label",
            _ if matches!(place.name, "Resource" | "resources") && self.source.text.contains("bedrock:Invoke") => {
                occurrence::IAM_POLICY
            }
            _ if ["example", "examples"].iter().any(|key| place.is_under(self.facts, key)) => "an example",
            _ if is_price_row || has_word(owner, &PRICE_WORDS) => occurrence::PRICE_TABLE,
            _ if place.list.is_some()
                && (has_word(place.name, &CHECKLIST_WORDS) || self.searched.contains(place.name)) =>
            {
                occurrence::CHECKED_LIST
            }
            _ if has_word(place.name, &["tokenizer", "tiktoken", "encoding", "prefix"]) => "only read, never called",
            _ if (file_name.ends_with(".jsonl")
                || sibling_names().any(|name| RECORD_KEYS.contains(&squashed(name).as_str())))
                && !sibling_names().any(|name| name == "messages")
                && !place.is_under(self.facts, "body") =>
            {
                "a recorded result"
            }
            _ if self.source.is_in(&["locales", "i18n", "translations"]) => "a label",
            _ if is_code && self.source.is_in(&["migrate", "migrations", "alembic"]) => "a database migration",
            _ => "",
        };
        if !mention.is_empty() {
            return (Role::Mention, mention);
        }

        let count = |counts: &FxHashMap<NodeId, usize>, of: Option<NodeId>| {
            of.and_then(|of| counts.get(&of)).copied().unwrap_or(0)
        };
        let (members, rows) = (count(&self.members, place.list.or(place.object)), count(&self.rows, place.row_of));
        let is_tried_in_turn = |name| has_word(name, &["fallback", "fallbacks", "chain", "attempts", "providers"]);
        let is_row_id =
            matches!(squashed(place.name).as_str(), "id" | "value" | "name" | "key" | "slug") && !is_expected;
        // Sections of a settings file have names of their own, and only a table's rows are alike.
        let is_table = rows > 2 || place.row_of.is_some_and(|rows| matches!(self.facts.node(rows).kind, Kind::List(_)));
        let in_statement = count(&self.in_statement, Some(place.outermost(self.facts)));
        let is_offered = match place.list {
            Some(_) => {
                !is_tried_in_turn(place.name)
                    && (members > 1
                        || in_statement > MOST_MODELS_USED && is_code
                        || has_word(place.name, &PICKER_WORDS))
            }
            None if is_tried_in_turn(owner) && rows <= MOST_MODELS_USED && !is_code => false,
            None => {
                mirrors(place.name, id) && self.mirrored.get(&place.object).is_some_and(|count| *count >= 3)
                    || rows > 1 && is_row_id && (is_table || mirrors(owner, id))
                    || rows > 1 && is_table && sibling_names().any(|name| has_word(name, &["label", "display"]))
                    || rows > 3 && sibling_names().any(|name| has_word(name, &CATALOGUE_WORDS))
                    || members.max(rows) > 12 && !has_word(place.name, &["default"])
                    || is_code && in_statement > 24 && !has_word(place.name, &["default"])
                    || is_row_id && has_word(owner, &PICKER_WORDS)
            }
        };
        match () {
            _ if is_offered => (Role::Offered, "an entry of a picker or a catalogue"),
            _ if is_row_id && place.name == "name" && sibling_names().any(sdk::is_model_name) => {
                (Role::Mention, "a label")
            }
            _ => (Role::Use, ""),
        }
    }

    /// Several numbers, or one as large as a token limit. A lone small one may be a temperature or a weight.
    fn is_numeric_row(&self, list: NodeId) -> bool {
        let Kind::List(items) = &self.facts.node(list).kind else { return false };
        let number =
            |&item: &NodeId| if let Kind::Number(number) = self.facts.node(item).kind { Some(number) } else { None };
        let numbers: Vec<_> = items.iter().take(8).filter_map(number).collect();
        numbers.len() > 1 || numbers.iter().any(|number| *number > 4000.0)
    }

    fn is_price(&self, entry: &Entry) -> bool {
        let Key::Named(name) = &entry.key else { return false };
        let is_amount = matches!(self.facts.node(entry.value).kind, Kind::Number(_));
        is_amount
            && (has_word(name, &PRICE_WORDS) && !has_word(name, &["max", "limit", "budget"])
                || matches!(name.as_str(), "input" | "output"))
    }
}
