//! `--open-pr`. The edit is planned again on the committed files, so nothing local or ignored can enter it,
//! and a second run finds the same change to update.

use super::{Bumped, EditOptions, Edited};
use crate::{
    domain::{Env, Error, Result},
    github::{self, Base, FileChange, Proposal, Repository, git::Git},
    net,
    ops::Context,
    project::{Document, Project, config},
};

/// Gives a pull request's description. It comes from the front end, since rendering is not an operation's job.
pub type Describe = fn(&Bumped) -> String;

pub struct Publisher {
    git: Git,
    base: Base,
    env: Env,
}

pub(super) struct Committed {
    edited: Edited,
    files: Vec<FileChange>,
}

pub fn require_token(context: &Context, options: &EditOptions) -> Result<()> {
    if options.open_pr && github::token(&context.env).is_none() {
        return Err(Error::usage("GITHUB_TOKEN is not set, and a pull request needs it")
            .help("export one with write access to contents and pull requests"));
    }
    Ok(())
}

impl Publisher {
    /// Everything that a pull request needs is checked before anything is spent or edited.
    pub fn if_asked(context: &Context, project: &Project, options: &EditOptions) -> Result<Option<Self>> {
        if !options.open_pr || options.dry_run {
            return Ok(None);
        }
        require_token(context, options)?;
        let git = Git::open(&project.root)?;
        let repository = Repository::new(&context.env, git.origin().as_deref())?;
        let base = net::block_on(repository.base(options.base.as_deref()))?;
        Ok(Some(Self { git, base, env: context.env.clone() }))
    }

    /// A new one for each use, as connections do not outlive the runtime that made them.
    fn repository(&self) -> Result<Repository> {
        Repository::new(&self.env, self.git.origin().as_deref())
    }

    pub(super) fn prepare(
        &self,
        project: &Project,
        plan: impl FnOnce(&Project) -> Result<Edited>,
    ) -> Result<Committed> {
        let has_base = self.git.has_commit(&self.base.commit);
        let checkout = self.git.checkout(if has_base { &self.base.commit } else { "HEAD" })?;
        let mut copy = Project { root: checkout.root.clone(), ..project.clone() };
        // The config's own entries are edited too, so those must be the committed ones.
        let committed = copy.read(&copy.config_file, config::MAX_BYTES).ok().flatten();
        copy.config.models = committed
            .as_ref()
            .map(Document::yaml::<Option<config::Config>>)
            .transpose()?
            .flatten()
            .unwrap_or_default()
            .models;

        let edited = plan(&copy)?;
        let mut files = Vec::new();
        for rewrite in edited.plan.rewrites.iter().chain(&edited.lock) {
            let Some((mode, hash)) = checkout.files.get(&rewrite.file) else { continue };
            let path = format!("{}{}", self.git.prefix, rewrite.file);
            if !has_base && net::block_on(self.repository()?.blob_at(&self.base.commit, &path))? != *hash {
                return Err(Error::usage(format!("this file is not the same on GitHub's {}", self.base.branch))
                    .in_file(&rewrite.file)
                    .help("run `git fetch`, and then this again"));
            }
            files.push(FileChange { path, mode: mode.clone(), content: rewrite.bytes.clone() });
        }
        Ok(Committed { edited, files })
    }

    pub(super) fn open(
        &self,
        Committed { edited, files }: Committed,
        bumped: &mut Bumped,
        describe: Describe,
    ) -> Result<()> {
        if files.is_empty() {
            bumped.warnings.push(format!(
                "no pull request was opened, since {} has nothing of {} to edit",
                self.base.branch, bumped.from
            ));
            return Ok(());
        }
        let mut described = bumped.clone();
        described.take(&edited);
        // Each project of a monorepo has its own branch, and so has each route.
        let route = if edited.is_second_route { format!("-{}", bumped.route) } else { String::new() };
        let name = format!("{}{}{route}", self.git.prefix, bumped.from).to_lowercase();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-").replace("..", "-");
        let proposal = Proposal {
            branch: format!("swapcheck/{}", name.trim_matches('.')),
            title: format!("Move {} to {}", bumped.from, bumped.to),
            body: self.env.mask(&describe(&described)).into_owned(),
            files,
        };
        let opened = net::block_on(self.repository()?.propose(&self.base, &proposal));
        let opened = opened
            .map_err(|error| Error { message: format!("the files here are edited, but {}", error.message), ..error })?;
        if opened.kept_commits {
            bumped.warnings.push(format!("{} has somebody else's commits, so it was left as it is", opened.branch));
        }
        bumped.pull_request = Some(opened);
        Ok(())
    }
}
