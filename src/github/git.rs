//! What the local `git` knows. Nothing here changes the repository, its index or its working tree.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::domain::{Error, Result, words};

pub struct Git {
    folder: PathBuf,
    /// From the repository's root to the project: empty, or ending in `/`.
    pub prefix: String,
}

/// The project as it is in one commit.
pub struct Checkout {
    pub root: PathBuf,
    /// The mode and hash of each file, by its path in the project.
    pub files: HashMap<String, (String, String)>,
    _folder: TempDir,
}

fn output(command: &mut Command) -> Result<String> {
    let output =
        command.output().map_err(|error| Error::usage(format!("cannot run git: {error}")).help("install it"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => {
            Err(Error::usage(format!("git failed: {}", words::excerpt(&String::from_utf8_lossy(&output.stderr), 200)))
                .help("run this in a clone of the repository"))
        }
    }
}

/// Only a hash is taken from outside, so that nothing can pass for an option.
fn is_hash(text: &str) -> bool {
    text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Git {
    pub fn open(folder: &Path) -> Result<Self> {
        let git = Self { folder: folder.to_owned(), prefix: String::new() };
        Ok(Self { prefix: git.run(&["rev-parse", "--show-prefix"])?.trim_end_matches(['\n', '\r']).to_owned(), ..git })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(&self.folder)
            .args(["-c", "core.autocrlf=false", "-c", "core.quotePath=false"])
            .args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        output(&mut self.command(arguments))
    }

    pub fn origin(&self) -> Option<String> {
        self.run(&["remote", "get-url", "origin"]).ok().map(|url| url.trim().to_owned())
    }

    pub fn has_commit(&self, commit: &str) -> bool {
        is_hash(commit) && self.run(&["cat-file", "-e", &format!("{commit}^{{commit}}")]).is_ok()
    }

    /// Byte for byte as committed: the copy is made with no attributes, so no line end is converted and no filter runs.
    pub fn checkout(&self, commit: &str) -> Result<Checkout> {
        let failed = |error| Error::unavailable(format!("cannot make a temporary folder: {error}"));
        let folder = tempfile::tempdir().map_err(failed)?;
        let (root, scratch) = (folder.path().join("project"), folder.path().join("git"));
        let objects = self.folder.join(self.run(&["rev-parse", "--git-path", "objects"])?.trim_end());
        let tree = self.run(&["rev-parse", &format!("{commit}:{}", self.prefix)])?;
        output(self.command(&["init", "--quiet", "--bare", "--template="]).arg(&scratch))?;
        for folder in [&root, &scratch.join("info")] {
            std::fs::create_dir_all(folder).map_err(failed)?;
        }
        std::fs::write(scratch.join("info/attributes"), "* -text -filter -ident -working-tree-encoding\n")
            .map_err(failed)?;
        let in_scratch = |arguments: &[&str]| {
            let places = [
                ("GIT_DIR", &scratch),
                ("GIT_WORK_TREE", &root),
                ("GIT_OBJECT_DIRECTORY", &objects),
                ("GIT_INDEX_FILE", &scratch.join("index")),
            ];
            output(self.command(arguments).current_dir(&root).envs(places))
        };
        in_scratch(&["read-tree", "--reset", "-u", tree.trim_end()])?;
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let mut facts = facts.split(' ').map(str::to_owned);
            Some((path.to_owned(), (facts.next()?, facts.next()?)))
        };
        let files = in_scratch(&["ls-files", "--stage", "-z"])?.split('\0').filter_map(entry).collect();
        Ok(Checkout { root: dunce::canonicalize(root).map_err(failed)?, files, _folder: folder })
    }

    /// Each changed file with its patch, by its path in the repository. `None` if a shallow clone lacks the commits.
    pub fn changed_files(&self, base: &str, head: &str) -> Option<Vec<(String, String)>> {
        let range = (is_hash(base) && is_hash(head)).then(|| format!("{base}...{head}"))?;
        let diff = |more: &str| {
            self.run(&[
                "diff",
                "--no-ext-diff",
                "--no-textconv",
                "--no-color",
                "--no-renames",
                "--no-relative",
                "-z",
                more,
                &range,
            ])
            .ok()
        };
        let (names, patches) = (diff("--name-only")?, format!("\n{}", diff("--unified=0")?));
        let hunks =
            patches.split("\ndiff --git ").skip(1).map(|patch| patch.split_once("\n@@").map_or("", |(_, hunks)| hunks));
        Some(
            names
                .split_terminator('\0')
                .zip(hunks)
                .map(|(name, hunks)| (name.to_owned(), format!("@@{hunks}")))
                .collect(),
        )
    }
}
