//! Lists the files that a scan reads.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Mutex,
};

use ignore::{DirEntry, WalkBuilder, WalkState};

use super::{Skipped, lang::is_env_file};
use crate::project::{Project, config, lock};

/// Folders that hold dependencies or tool state wherever they stand.
const NEVER_SOURCE: [&str; 18] = [
    ".git",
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
/// A file that marks its folder as a virtual environment, a cache or vendored code.
const MARKERS: [&str; 4] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", "modules.txt"];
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

/// The files, sorted by path, and what could not be listed.
pub fn files(project: &Project) -> (Vec<File>, Vec<Skipped>) {
    let root = &project.root;
    let is_in_git = root.ancestors().any(|folder| folder.join(".git").exists());
    let filter = Filter::new(project);
    let (found, skipped) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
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
            let (files, next) = match entry {
                Ok(entry) => filter.visit(&entry),
                Err(error) => {
                    skipped.lock().expect("no panic under this lock").extend(unreadable(root, &error));
                    (Vec::new(), WalkState::Continue)
                }
            };
            found.lock().expect("no panic under this lock").extend(files);
            next
        })
    });
    let mut files: Vec<File> = found.into_inner().expect("no panic under this lock");
    files.sort_unstable();
    // An env file that git does not ignore was listed twice, and its entry from the walk sorts first.
    files.dedup_by(|later, first| later.path == first.path);
    (files, skipped.into_inner().expect("no panic under this lock"))
}

fn relative(root: &Path, path: &Path) -> String {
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

struct Filter<'a> {
    project: &'a Project,
    /// Swapcheck's own files name models without using them.
    own: Vec<PathBuf>,
}

impl<'a> Filter<'a> {
    fn new(project: &'a Project) -> Self {
        let own = [&project.config.cases, &project.config_file].map(|path| project.root.join(path));
        Self { project, own: own.into() }
    }

    fn is_left_out(&self, path: &Path, name: &str, is_folder: bool) -> bool {
        let is_own = if is_folder {
            name == "swapcheck" && ["cases", "reports", "baselines"].iter().any(|part| path.join(part).is_dir())
        } else {
            name == lock::FILE_NAME || config::FILE_NAMES.contains(&name) || PACKAGE_LOCKS.contains(&name)
        };
        let exclude = &self.project.config.exclude;
        is_own
            || self.own.iter().any(|own| own == path)
            || !exclude.is_empty() && exclude.matches(&relative(&self.project.root, path), is_folder)
    }

    fn visit(&self, entry: &DirEntry) -> (Vec<File>, WalkState) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let file = |path: &Path, is_git_ignored| File { path: relative(&self.project.root, path), is_git_ignored };
        let Some(kind) = entry.file_type() else { return (Vec::new(), WalkState::Continue) };
        if !kind.is_dir() {
            // A symlink leads to a file that is read anyway, or out of the project.
            let is_read = kind.is_file() && !self.is_left_out(path, &name, false);
            return (is_read.then(|| file(path, false)).into_iter().collect(), WalkState::Continue);
        }
        let is_below_root = entry.depth() > 0;
        let is_output = |(folder, manifests): &(&str, &[&str])| {
            *folder == name && manifests.iter().any(|m| path.with_file_name(m).exists())
        };
        if is_below_root
            && (NEVER_SOURCE.contains(&&*name)
                || OUTPUT_BESIDE.iter().any(is_output)
                || self.is_left_out(path, &name, true))
        {
            return (Vec::new(), WalkState::Skip);
        }
        // The walk hides git-ignored files, but an ignored .env decides which model really runs.
        let mut env_files = Vec::new();
        for child in fs::read_dir(path).into_iter().flatten().flatten() {
            let child_name = child.file_name();
            let child_name = child_name.to_string_lossy();
            if is_below_root && MARKERS.contains(&&*child_name) && (child_name != "modules.txt" || name == "vendor") {
                return (Vec::new(), WalkState::Skip);
            }
            if is_env_file(&child_name)
                && child.file_type().is_ok_and(|kind| kind.is_file())
                && !self.is_left_out(&child.path(), &child_name, false)
            {
                env_files.push(file(&child.path(), true));
            }
        }
        (env_files, WalkState::Continue)
    }
}
