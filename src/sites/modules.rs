//! Follows an import to a file of the project. A file is parsed when a value is first needed from it.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use rustc_hash::FxHashMap;

use super::{
    lang::Language,
    source::{Source, read_bytes},
    walk::File,
};

const JS_ENDINGS: [&str; 13] = [
    "",
    ".ts",
    ".tsx",
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".mts",
    ".json",
    "/index.ts",
    "/index.tsx",
    "/index.js",
    "/index.mjs",
];

pub struct Modules<'a> {
    root: &'a Path,
    files: &'a [File],
    loaded: Vec<OnceLock<Option<Arc<Source>>>>,
    /// Python files by the last part of their module name.
    python: OnceLock<FxHashMap<&'a str, Vec<usize>>>,
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `None` if it leaves the project.
fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

impl<'a> Modules<'a> {
    pub fn new(root: &'a Path, files: &'a [File]) -> Self {
        Self { root, files, loaded: files.iter().map(|_| OnceLock::new()).collect(), python: OnceLock::new() }
    }

    fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    fn load(&self, index: usize) -> Option<Arc<Source>> {
        let parse = || {
            let (path, mut bytes) = (&self.files[index].path, Vec::new());
            let language = Language::of(path)?;
            read_bytes(&self.root.join(path), &mut bytes).ok()?;
            Some(Arc::new(Source::new(path, language, encoding_rs::UTF_8.decode(&bytes).0.into_owned())))
        };
        self.loaded[index].get_or_init(parse).clone()
    }

    /// The project's file that `specifier` names in `from`, if it is not a package.
    pub fn find(&self, from: &Source, specifier: &str) -> Option<usize> {
        let found = match from.language {
            Language::Python => self.python_module(&from.path, specifier),
            _ => self.js_module(&from.path, specifier),
        };
        // `openai.py` that imports `openai` means the package.
        found.filter(|&index| self.files[index].path != from.path)
    }

    pub fn import(&self, from: &Source, specifier: &str) -> Option<Arc<Source>> {
        self.load(self.find(from, specifier)?)
    }

    fn js_file(&self, folder: &str, relative: &str) -> Option<usize> {
        let path = join(folder, relative)?;
        // TypeScript imports `./a.js` to mean `./a.ts`.
        let stem = [".js", ".mjs", ".jsx"].iter().find_map(|ending| path.strip_suffix(ending));
        let stems = [Some(path.as_str()), stem].into_iter().flatten();
        stems
            .flat_map(|stem| JS_ENDINGS.map(|ending| format!("{stem}{ending}")))
            .find_map(|path| self.position(path.trim_start_matches('/')))
    }

    fn js_module(&self, from: &str, specifier: &str) -> Option<usize> {
        if specifier.starts_with('.') {
            return self.js_file(folder_of(from), specifier);
        }
        let rest = ["@/", "~/", "#/"].iter().find_map(|alias| specifier.strip_prefix(alias))?;
        folders_above(from)
            .find_map(|folder| self.js_file(folder, rest).or_else(|| self.js_file(folder, &format!("src/{rest}"))))
    }

    fn python_file(&self, folder: &str, relative: &str) -> Option<usize> {
        let path = join(folder, relative)?;
        self.position(&format!("{path}.py")).or_else(|| self.position(&join(&path, "__init__.py")?))
    }

    fn python_module(&self, from: &str, specifier: &str) -> Option<usize> {
        let name = specifier.trim_start_matches('.');
        let relative = name.replace('.', "/");
        if let Some(levels_up) = (specifier.len() - name.len()).checked_sub(1) {
            return self.python_file(folder_of(from), &("../".repeat(levels_up) + &relative));
        }
        // A package's own folder is not on the path, so its `openai.py` does not hide the real package.
        let is_on_path = |folder: &&str| folder.is_empty() || self.position(&format!("{folder}/__init__.py")).is_none();
        let nearby = folders_above(from).filter(is_on_path).find_map(|folder| self.python_file(folder, &relative));
        nearby.or_else(|| {
            // Another source root, such as `src/`: good only if one file fits.
            let (_, last) = relative.rsplit_once('/')?;
            let fits = |&&index: &&usize| {
                python_stem(&self.files[index].path)
                    .and_then(|stem| stem.strip_suffix(&relative))
                    .is_some_and(|root| root.ends_with('/') && is_on_path(&root.trim_end_matches('/')))
            };
            let mut candidates = self.python_by_name().get(last)?.iter().filter(fits);
            candidates.next().filter(|_| candidates.next().is_none()).copied()
        })
    }

    fn python_by_name(&self) -> &FxHashMap<&'a str, Vec<usize>> {
        self.python.get_or_init(|| {
            let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (index, file) in self.files.iter().enumerate() {
                if let Some(name) = python_stem(&file.path).and_then(|stem| stem.rsplit('/').next()) {
                    by_name.entry(name).or_default().push(index);
                }
            }
            by_name
        })
    }
}

fn python_stem(path: &str) -> Option<&str> {
    path.strip_suffix("/__init__.py").or_else(|| path.strip_suffix(".py"))
}
