//! Lists the files that a scan reads.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering},
    },
};

use ignore::{DirEntry, WalkBuilder, WalkState};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Skipped, lang::is_env_file};
use crate::project::{Project, config, disk, lock};

/// Folders that hold dependencies or tool state wherever they stand.
const NEVER_SOURCE: [&str; 17] = [
    ".hg",
    ".svn",
    "node_modules",
    "bower_components",
    "site-packages",
    "__pycache__",
    ".ipynb_checkpoints",
    ".tox",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".yarn",
    ".terraform",
    ".gradle",
    ".vercel",
];
/// A file that marks its folder as a virtual environment or a cache.
const MARKERS: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];
const OWN_PARTS: [&str; 8] =
    ["cases", "journal", "reports", "baselines", "labels.json", "registry.yaml", "registry.yml", "registry.json"];
pub const SYMLINK: &str = "a symlink";
/// Names that mean build output only beside the manifest of the tool that writes them.
const OUTPUT_BESIDE: [(&str, &[&str]); 5] = [
    ("dist", &["package.json", "pyproject.toml", "setup.py"]),
    ("target", &["pom.xml", "Cargo.toml"]),
    ("build", &["build.gradle", "build.gradle.kts"]),
    ("vendor", &["composer.json", "Gemfile"]),
    ("coverage", &["package.json"]),
];
const PACKAGE_LOCKS: [&str; 8] =
    ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "poetry.lock", "uv.lock", "Cargo.lock", "go.sum"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    /// Relative to the project, with `/`.
    pub path: String,
    pub is_git_ignored: bool,
}

#[derive(Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<File>,
    pub skipped: Vec<Skipped>,
    pub left_out: LeftOut,
}

/// How many files and folders a scan did not look into, by cause. A folder counts once.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct LeftOut {
    pub excluded: usize,
    pub git_ignored: usize,
    pub dependencies_and_output: usize,
}

pub fn list(project: &Project) -> Listing {
    let root = &project.root;
    let is_in_git = root.ancestors().any(|folder| folder.join(".git").exists());
    let own = [&project.config.cases, &project.config_file].map(|path| root.join(path));
    let walker = Walker { project, own, listing: Mutex::default(), unvisited: AtomicUsize::new(1) };
    // Outside a repository the project's own .gitignore still counts, but those of the folders above it do not.
    let mut builder = WalkBuilder::new(root);
    builder
        .hidden(false)
        .ignore(false)
        .require_git(is_in_git)
        .parents(is_in_git)
        .git_global(is_in_git)
        .current_dir(root);
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            entry.map(|entry| walker.visit(&entry)).unwrap_or_else(|error| {
                walker.listing().skipped.extend(unreadable(root, &error));
                WalkState::Continue
            })
        })
    });
    let mut listing = std::mem::take(&mut *walker.listing());
    listing.files.sort_unstable();
    // An env file that git does not ignore was listed twice, and its entry from the walk sorts first.
    listing.files.dedup_by(|later, first| later.path == first.path);
    let read_anyway = listing.files.iter().filter(|file| file.is_git_ignored).count();
    listing.left_out.git_ignored = walker.unvisited.into_inner().saturating_sub(read_anyway);
    listing
}

pub fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn unreadable(root: &Path, error: &ignore::Error) -> Option<Skipped> {
    match error {
        ignore::Error::WithDepth { err, .. } => unreadable(root, err),
        ignore::Error::WithPath { path, err } => {
            Some(Skipped { file: relative(root, path), reason: err.io_error()?.kind().to_string() })
        }
        _ => None,
    }
}

struct Walker<'a> {
    project: &'a Project,
    /// Swapcheck's own files name models without using them.
    own: [PathBuf; 2],
    listing: Mutex<Listing>,
    /// Entries that a folder holds and the walk has not shown us. At the end, those are the ones that git ignores.
    unvisited: AtomicUsize,
}

impl Walker<'_> {
    fn listing(&self) -> MutexGuard<'_, Listing> {
        self.listing.lock().expect("nothing panics under this lock")
    }

    fn is_own(&self, path: &Path, name: &str, is_folder: bool) -> bool {
        let is_named_so = match is_folder {
            true => name == ".git" || name == "swapcheck" && OWN_PARTS.iter().any(|part| path.join(part).exists()),
            false => {
                name == lock::FILE_NAME
                    || config::FILE_NAMES.contains(&name)
                    || PACKAGE_LOCKS.contains(&name)
                    || disk::is_staged(name)
            }
        };
        is_named_so
            || self
                .own
                .iter()
                .any(|own| own.as_os_str() == path.as_os_str() || own.file_name() == path.file_name() && own == path)
    }

    fn visit(&self, entry: &DirEntry) -> WalkState {
        self.unvisited.fetch_sub(1, Ordering::Relaxed);
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let Some(kind) = entry.file_type() else { return WalkState::Continue };
        let file = relative(&self.project.root, path);
        match () {
            _ if entry.depth() == 0 => return self.enter(path, None),
            _ if self.is_own(path, &name, kind.is_dir()) => {}
            _ if self.project.config.exclude.matches(&file, kind.is_dir()) => self.listing().left_out.excluded += 1,
            _ if kind.is_dir() => return self.enter(path, Some(&name)),
            _ if kind.is_file() => self.listing().files.push(File { path: file, is_git_ignored: false }),
            // It leads to a file that is read anyway, or out of the project, or in a circle.
            _ if kind.is_symlink() => self.listing().skipped.push(Skipped { file, reason: SYMLINK.to_owned() }),
            _ => self.listing().skipped.push(Skipped { file, reason: "not a regular file".to_owned() }),
        }
        WalkState::Skip
    }

    /// `name` is `None` for the project's own folder, which is always entered.
    fn enter(&self, path: &Path, name: Option<&str>) -> WalkState {
        let is_output = |(folder, manifests): &(&str, &[&str])| {
            Some(*folder) == name && manifests.iter().any(|manifest| path.with_file_name(manifest).exists())
        };
        let mut is_foreign =
            name.is_some_and(|name| NEVER_SOURCE.contains(&name)) || OUTPUT_BESIDE.iter().any(is_output);
        let (mut children, mut env_files) = (0, Vec::new());
        for child in (!is_foreign).then(|| fs::read_dir(path)).into_iter().flatten().flatten().flatten() {
            let child_name = child.file_name();
            let child_name = child_name.to_string_lossy();
            children += 1;
            is_foreign |= name
                .is_some_and(|name| MARKERS.contains(&&*child_name) || name == "vendor" && child_name == "modules.txt");
            // The walk hides git-ignored files, but an ignored .env decides which model really runs.
            if is_env_file(&child_name) && child.file_type().is_ok_and(|kind| kind.is_file()) {
                env_files.push(File { path: relative(&self.project.root, &child.path()), is_git_ignored: true });
            }
        }
        if is_foreign {
            self.listing().left_out.dependencies_and_output += 1;
            return WalkState::Skip;
        }
        self.unvisited.fetch_add(children, Ordering::Relaxed);
        self.listing()
            .files
            .extend(env_files.into_iter().filter(|file| !self.project.config.exclude.matches(&file.path, false)));
        WalkState::Continue
    }
}
