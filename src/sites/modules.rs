//! Follows an import, or a name that needs none, to a file of the project. A file is parsed when a value is first
//! needed from it.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use heck::ToSnakeCase;
use oxc_resolver::{ResolveOptions, Resolver, TsconfigDiscovery};
use rustc_hash::FxHashMap;

use super::{
    lang::{Language, is_env_file},
    source::{Source, read_text},
    testing,
    walk::File,
};

/// A name is looked for in at most this many files of one folder.
const MOST_NEIGHBOURS: usize = 64;

/// Nearly every file holds these, and none declares them.
const BUILT_IN: [&str; 12] =
    ["string", "String", "error", "bool", "byte", "make", "append", "float32", "float64", "int32", "int64", "Task"];

pub struct Modules<'a> {
    root: &'a Path,
    files: &'a [File],
    loaded: Vec<OnceLock<Option<Arc<Source>>>>,
    /// The files whose folder was searched for a name.
    searched: Vec<OnceLock<Option<String>>>,
    /// Files by their name without its ending. A Python package goes by its folder's name.
    by_stem: OnceLock<FxHashMap<&'a str, Vec<usize>>>,
    tests: OnceLock<Vec<usize>>,
    javascript: OnceLock<Resolver>,
    /// The folders of a monorepo's own npm packages, by package name.
    workspaces: OnceLock<FxHashMap<String, &'a str>>,
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn shared_start(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

fn ending_of(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

/// The path as a module: without its ending, and without a name that stands for its folder.
fn module_path(path: &str) -> &str {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    stem.strip_suffix("/__init__").or(stem.strip_suffix("/mod")).unwrap_or(stem)
}

fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

fn within(folder: &str, relative: &str) -> String {
    [folder, relative].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

impl<'a> Modules<'a> {
    pub fn new(root: &'a Path, files: &'a [File]) -> Self {
        let loaded = files.iter().map(|_| OnceLock::new()).collect();
        let searched = files.iter().map(|_| OnceLock::new()).collect();
        Self {
            root,
            files,
            loaded,
            searched,
            by_stem: OnceLock::new(),
            tests: OnceLock::new(),
            javascript: OnceLock::new(),
            workspaces: OnceLock::new(),
        }
    }

    fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    fn text(&self, index: usize) -> Option<String> {
        read_text(&self.root.join(&self.files[index].path), &mut Vec::new()).ok().map(Into::into)
    }

    fn load(&self, index: usize) -> Option<Arc<Source>> {
        self.loaded[index]
            .get_or_init(|| Some(Arc::new(Source::new(&self.files[index].path, self.text(index)?))))
            .clone()
    }

    /// The project's files that `specifier` names in `from`: none for a package, and several for a Go folder.
    /// Where a folder is named, only files that hold `name` are parsed.
    pub fn import(&self, from: &Source, specifier: &str, name: &str) -> Vec<Arc<Source>> {
        let found = match from.language {
            language if language.is_python() => Vec::from_iter(self.python_module(&from.path, specifier)),
            language if language.is_javascript() => Vec::from_iter(self.js_module(&from.path, specifier)),
            Language::Go => self
                .go_folders(&from.path, specifier)
                .iter()
                .flat_map(|folder| self.holding(folder, "go", name))
                .collect(),
            Language::Rust if !["crate", "super", "self"].iter().any(|own| specifier.starts_with(own)) => Vec::new(),
            // `a.b.Models` with the name `FAST`, or `a.b` with the name `Models`.
            _ => [specifier.rsplit('.').next().unwrap_or_default(), name]
                .into_iter()
                .flat_map(|stem| self.named(from, stem))
                .take(1)
                .collect(),
        };
        // `openai.py` that imports `openai` means the package.
        found
            .into_iter()
            .filter(|&index| self.files[index].path != from.path)
            .filter_map(|index| self.load(index))
            .collect()
    }

    /// The files that may declare a name which `from` uses without importing it.
    pub fn declaring(&self, from: &Source, name: &str) -> Vec<Arc<Source>> {
        let mut found = self.named(from, name);
        let is_shared = matches!(from.language, Language::Go | Language::Kotlin | Language::CSharp)
            && name.len() > 3
            && !BUILT_IN.contains(&name);
        if found.is_empty() && is_shared {
            found = self.holding(folder_of(&from.path), ending_of(&from.path), name);
        }
        found
            .into_iter()
            .filter(|&index| self.files[index].path != from.path)
            .take(4)
            .filter_map(|index| self.load(index))
            .collect()
    }

    /// The text of the file whose path ends most like `path`, and among those the nearest.
    pub fn file_near(&self, from: &Source, path: &str) -> Option<String> {
        let name = path.rsplit('/').next()?;
        let alike = self
            .stems()
            .get(module_path(name))?
            .iter()
            .filter(|&&index| self.files[index].path.ends_with(name) && !is_env_file(name));
        let likeness = |&&index: &&usize| {
            let own = &self.files[index].path;
            (own.rsplit('/').zip(path.rsplit('/')).take_while(|(a, b)| a == b).count(), shared_start(own, &from.path))
        };
        self.text(*alike.max_by_key(likeness)?).map(|text| text.replace("\r\n", "\n"))
    }

    /// The test files that hold `name`, parsed even if they are mocked.
    pub fn tests_naming(&self, name: &str) -> Vec<Arc<Source>> {
        let tests = self
            .tests
            .get_or_init(|| (0..self.files.len()).filter(|&index| testing::is_test(&self.files[index].path)).collect());
        let call = format!("{name}(");
        let read = |&index: &usize| {
            let text = self.searched[index]
                .get_or_init(|| self.text(index))
                .as_ref()
                .filter(|text| !name.is_empty() && text.contains(&call))?;
            Some(Arc::new(Source::parsed(&self.files[index].path, text.clone())))
        };
        tests.iter().filter_map(read).take(4).collect()
    }

    /// Files of `from`'s language that are called `stem`, the nearest first.
    fn named(&self, from: &Source, stem: &str) -> Vec<usize> {
        let stem = if from.language == Language::Ruby { stem.to_snake_case() } else { stem.to_owned() };
        let mut found = self.stems().get(stem.as_str()).cloned().unwrap_or_default();
        found.retain(|&index| ending_of(&self.files[index].path) == ending_of(&from.path));
        found.sort_by_key(|&index| std::cmp::Reverse(shared_start(&self.files[index].path, &from.path)));
        found
    }

    /// The files directly in `folder` whose text holds `name`.
    fn holding(&self, folder: &str, ending: &str, name: &str) -> Vec<usize> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let inside = (self.files.partition_point(|file| file.path < prefix)..self.files.len())
            .take_while(|&index| self.files[index].path.starts_with(&prefix));
        let direct = inside.filter(|&index| {
            folder_of(&self.files[index].path) == folder && ending_of(&self.files[index].path) == ending
        });
        let holds = |&index: &usize| {
            self.searched[index].get_or_init(|| self.text(index)).as_ref().is_some_and(|text| text.contains(name))
        };
        direct.filter(|&index| !testing::is_test(&self.files[index].path)).take(MOST_NEIGHBOURS).filter(holds).collect()
    }

    /// The folders that an import path can name: by a `go.mod` file, or by its last part in a project that has none.
    fn go_folders(&self, from: &str, specifier: &str) -> Vec<String> {
        let Some(manifests) = self.stems().get("go") else {
            let last = specifier.rsplit('/').next().unwrap_or_default();
            return folders_above(from).map(|folder| within(folder, last)).collect();
        };
        let folders = manifests.iter().filter_map(|&index| {
            let text = self.text(index)?;
            let module = text.lines().find_map(|line| line.strip_prefix("module "))?.trim();
            Some(within(folder_of(&self.files[index].path), specifier.strip_prefix(module)?.trim_start_matches('/')))
        });
        folders.collect()
    }

    fn js_module(&self, from: &str, specifier: &str) -> Option<usize> {
        let resolver = self.javascript.get_or_init(|| {
            let list = |items: &[&str]| items.iter().map(|item| (*item).to_owned()).collect::<Vec<_>>();
            Resolver::new(ResolveOptions {
                tsconfig: Some(TsconfigDiscovery::Auto),
                extensions: list(&[".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".json"]),
                // TypeScript imports `./a.js` to mean `./a.ts`.
                extension_alias: vec![
                    (".js".to_owned(), list(&[".js", ".ts", ".tsx"])),
                    (".mjs".to_owned(), list(&[".mjs", ".mts"])),
                ],
                modules: Vec::new(),
                symlinks: false,
                ..ResolveOptions::default()
            })
        });
        let position = |found: oxc_resolver::Resolution| self.position(&super::walk::relative(self.root, found.path()));
        let in_folder =
            |folder: &str, rest: &str| position(resolver.resolve(self.root.join(folder), &format!("./{rest}")).ok()?);
        if let Some(found) = resolver.resolve_file(self.root.join(from), specifier).ok().and_then(position) {
            return Some(found);
        }
        // A tsconfig that extends a package which is not installed fails every look-up.
        if specifier.starts_with('.') {
            return in_folder(folder_of(from), specifier);
        }
        // Bundlers set these aliases in code, nearly always to the app's folder or its `src`.
        let under =
            |folder: &str, rest: &str| in_folder(folder, rest).or_else(|| in_folder(folder, &format!("src/{rest}")));
        if let Some(rest) = ["@/", "~/", "#/"].iter().find_map(|alias| specifier.strip_prefix(alias)) {
            return folders_above(from).find_map(|folder| under(folder, rest));
        }
        if let Some(rest) = specifier.strip_prefix("$lib") {
            return folders_above(from).find_map(|folder| under(folder, &format!("lib{rest}")));
        }
        let name_end = specifier
            .match_indices('/')
            .nth(usize::from(specifier.starts_with('@')))
            .map_or(specifier.len(), |(at, _)| at);
        under(self.workspaces().get(&specifier[..name_end])?, specifier[name_end..].trim_start_matches('/'))
    }

    fn workspaces(&self) -> &FxHashMap<String, &'a str> {
        self.workspaces.get_or_init(|| {
            let manifests = self.stems().get("package").into_iter().flatten().filter_map(|&index| {
                let manifest: serde_json::Value = serde_json::from_str(&self.text(index)?).ok()?;
                Some((manifest["name"].as_str()?.to_owned(), folder_of(&self.files[index].path)))
            });
            manifests.collect()
        })
    }

    fn python_file(&self, folder: &str, relative: &str) -> Option<usize> {
        let path = within(folder, relative);
        self.position(&format!("{path}.py")).or_else(|| self.position(&within(&path, "__init__.py")))
    }

    fn python_module(&self, from: &str, specifier: &str) -> Option<usize> {
        let name = specifier.trim_start_matches('.');
        let relative = name.replace('.', "/");
        if let Some(levels_up) = (specifier.len() - name.len()).checked_sub(1) {
            return self.python_file(folders_above(from).nth(levels_up)?, &relative);
        }
        // A package's own folder is not on the path, so its `openai.py` does not hide the real package.
        let is_on_path = |folder: &&str| folder.is_empty() || self.position(&format!("{folder}/__init__.py")).is_none();
        let nearby = folders_above(from).filter(is_on_path).find_map(|folder| self.python_file(folder, &relative));
        nearby.or_else(|| {
            // Another source root, such as `src/`: good only if one file fits.
            let (_, last) = relative.rsplit_once('/')?;
            let root = |index: usize| module_path(&self.files[index].path).strip_suffix(&relative)?.strip_suffix('/');
            let mut fitting =
                self.stems().get(last)?.iter().filter(|&&index| root(index).is_some_and(|root| is_on_path(&root)));
            fitting.next().filter(|_| fitting.next().is_none()).copied()
        })
    }

    fn stems(&self) -> &FxHashMap<&'a str, Vec<usize>> {
        self.by_stem.get_or_init(|| {
            let mut by_stem: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (index, file) in self.files.iter().enumerate() {
                by_stem.entry(module_path(&file.path).rsplit('/').next().unwrap_or_default()).or_default().push(index);
            }
            by_stem
        })
    }
}
