//! Finds where a project names and calls models.
//!
//! `walk` lists the files, `prefilter` picks those worth parsing, and `lang` lowers each to `facts`.
//! Above the parsers, `calls` follows each request to its ID, `context` judges the other IDs, and `link` joins files.

mod calls;
mod client;
mod context;
mod facts;
mod lang;
mod link;
mod modules;
mod occurrence;
mod prefilter;
mod resolve;
mod sdk;
mod source;
mod spelling;
mod surroundings;
mod values;
mod walk;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use calls::{CallFinder, FoundCall};
use lang::Language;
pub use lang::{FileKind, is_env_file};
use modules::Modules;
pub use occurrence::{Excerpt, Occurrence, Role};
use prefilter::Prefilter;
use rayon::prelude::*;
use resolve::Resolver;
pub use sdk::squashed;
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;
use source::Source;
pub use values::is_placeholder;

use crate::{
    domain::{Error, Location, Result, Route, Span},
    project::Project,
    registry::{Passed, Registry, canonical_parameter},
};

/// Parsers recurse. This is address space, and only what is touched becomes memory.
const STACK_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Scan {
    pub files_scanned: usize,
    /// In order of file and position.
    pub occurrences: Vec<Occurrence>,
    pub calls: Vec<CallSite>,
    pub unresolved: Vec<Unresolved>,
    pub skipped: Vec<Skipped>,
    /// How many occurrences a `swapcheck-ignore` comment hides.
    pub ignored: usize,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct CallSite {
    #[serde(flatten)]
    pub location: Location,
    /// The package that the call goes through. Empty if it could not be traced.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub client: String,
    pub method: String,
    pub route: Option<Route>,
    pub region: Option<String>,
    pub models: Vec<CalledModel>,
    pub arguments: Vec<Argument>,
    /// Some arguments come from where the scan cannot see.
    #[serde(skip)]
    pub has_hidden_arguments: bool,
    /// The arguments go to a provider as written, and not to a function of the app's own.
    #[serde(skip)]
    pub is_sdk: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CalledModel {
    pub id: String,
    pub route: Option<Route>,
}

/// Only its name is ever printed: the value may be a prompt or a key.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// What is known only at run time reads `{{name}}`. Null unless it is a model parameter or prompts were asked for.
    pub value: Value,
    pub location: Location,
    pub span: Span,
}

impl Serialize for Argument {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct Unresolved {
    #[serde(flatten)]
    pub location: Location,
    pub expression: String,
    pub reason: String,
    /// The model that the library picks, in the version that we know.
    pub default: Option<&'static str>,
    /// It stands even if the call also reaches models that we can see.
    #[serde(skip)]
    is_certain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub file: String,
    pub reason: String,
}

impl CallSite {
    /// The last argument under any of these names, which are given in lower case without separators.
    pub fn argument(&self, names: &[&str]) -> Option<&Argument> {
        self.arguments.iter().rfind(|argument| names.contains(&squashed(&argument.name).as_str()))
    }

    pub fn parameter(&self, canonical: &str) -> Option<&Argument> {
        self.arguments.iter().rfind(|argument| canonical_parameter(&argument.name) == Some(canonical))
    }

    /// The model parameters that this call passes.
    pub fn passed(&self) -> Passed {
        let set = self.arguments.iter().filter(|argument| !argument.value.is_null());
        let known = |value: &Value| if is_placeholder(value) { Value::Null } else { value.clone() };
        set.filter_map(|argument| Some((canonical_parameter(&argument.name)?.to_owned(), known(&argument.value))))
            .collect()
    }

    /// An official SDK or plain HTTP. Frameworks rename and drop parameters on the way.
    pub fn sends_arguments_as_written(&self) -> bool {
        self.is_sdk && !sdk::takes_prefix(self.client.trim_start_matches('@')) && !sdk::takes_prefix(&self.client)
    }

    pub fn calls(&self, id: &str, route: Route) -> bool {
        self.models.iter().any(|model| model.id == id && model.route.is_none_or(|own| own == route))
    }
}

impl Scan {
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Occurrence> {
        self.occurrences.iter().filter(move |occurrence| occurrence.role == role)
    }
}

/// Whether to read prompts, tools and schemas too, which can mean parsing more files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Models,
    Prompts,
}

#[derive(Default)]
struct Found {
    is_scanned: bool,
    calls: Vec<FoundCall>,
    loose: Vec<Occurrence>,
    problem: Option<String>,
}

pub fn scan(project: &Project, registry: &Registry, depth: Depth) -> Result<Scan> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|error| Error::unavailable(format!("cannot start the scan's threads: {error}")))?;
    let ((files, skipped), prefilter) = pool.join(|| walk::files(project), || Prefilter::new(registry));
    let modules = Modules::new(&project.root, &files);

    let examine = |bytes: &mut Vec<u8>, file: &walk::File| {
        let Some(language) = Language::of(&file.path) else { return Found::default() };
        if let Err(problem) = source::read_bytes(&project.root.join(&file.path), bytes) {
            return Found { problem: Some(problem), ..Found::default() };
        }
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let signs = prefilter.search(&text);
        if signs.hits.is_empty() && !(signs.names_sdk && language.file_kind() == FileKind::Code) {
            return Found { is_scanned: true, ..Found::default() };
        }
        let source = Arc::new(Source::new(&file.path, language, text.into_owned()));
        let mut finder =
            CallFinder { resolver: Resolver::new(&modules), registry, reads_prompts: depth == Depth::Prompts };
        let mut loose = context::occurrences(&source, &signs.hits, registry);
        loose.iter_mut().for_each(|occurrence| occurrence.git_ignored = file.is_git_ignored);
        Found { is_scanned: true, calls: finder.calls_in(&source), loose, problem: None }
    };
    // One file that trips a parser must not cost the answer for all the others.
    let examine = |bytes: &mut Vec<u8>, file| {
        catch_unwind(AssertUnwindSafe(|| examine(bytes, file)))
            .unwrap_or_else(|_| Found { problem: Some("the parser failed on it".to_owned()), ..Found::default() })
    };
    let found: Vec<Found> = pool.install(|| files.par_iter().map_init(Vec::new, examine).collect());

    let mut scan = Scan { skipped, ..Scan::default() };
    let (mut calls, mut loose) = (Vec::new(), Vec::new());
    for (file, found) in files.iter().zip(found) {
        scan.files_scanned += usize::from(found.is_scanned);
        scan.skipped.extend(found.problem.map(|reason| Skipped { file: file.path.clone(), reason }));
        calls.extend(found.calls);
        loose.extend(found.loose);
    }
    scan.skipped.sort();
    link::link(calls, loose, registry, &mut scan);
    Ok(scan)
}
