//! One branch and one pull request for a change, made through the Git data API, so that nothing is pushed.

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Method;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Repository, text};
use crate::domain::{Error, Result};

/// The branch that a pull request goes into.
pub struct Base {
    pub branch: String,
    pub commit: String,
}

pub struct FileChange {
    /// From the repository's root.
    pub path: String,
    pub mode: String,
    pub content: Vec<u8>,
}

pub struct Proposal {
    pub branch: String,
    pub title: String,
    pub body: String,
    pub files: Vec<FileChange>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub branch: String,
    pub created: bool,
    /// The branch has somebody else's commits, so it was left as it is.
    pub kept_commits: bool,
}

/// Any commit that a person adds, amends or rebases has another tree or parent than this line in it says.
fn seal(tree: &str, parent: &str) -> String {
    format!("Swapcheck-Change: {tree} on {parent}")
}

impl Repository {
    /// The default branch, unless one is named.
    pub async fn base(&self, branch: Option<&str>) -> Result<Base> {
        let missing = |what: String| {
            Error::usage(format!("GitHub has no {what}")).help("check the name, and that the token can read it")
        };
        let branch = match branch {
            Some(branch) => branch.to_owned(),
            None => self.get(&[], &[]).await?["default_branch"]
                .as_str()
                .ok_or_else(|| missing(format!("repository {}/{}", self.owner, self.name)))?
                .to_owned(),
        };
        let commit = self.head_of(&branch).await?.ok_or_else(|| missing(format!("branch {branch}")))?;
        Ok(Base { branch, commit })
    }

    async fn head_of(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.get(&["git/ref/heads", branch], &[]).await?["object"]["sha"].as_str().map(str::to_owned))
    }

    /// Git's hash of a file at a commit. Empty if it is not there.
    pub async fn blob_at(&self, commit: &str, path: &str) -> Result<String> {
        Ok(text(&self.get(&["contents", path], &[("ref", commit)]).await?["sha"]).to_owned())
    }

    pub async fn propose(&self, base: &Base, proposal: &Proposal) -> Result<PullRequest> {
        let Proposal { branch, title, body, .. } = proposal;
        let kept_commits = !self.move_branch(base, proposal).await?;
        let open = self.get(&["pulls"], &[("head", &format!("{}:{branch}", self.owner)), ("state", "open")]).await?;
        let (pull_request, created) = match open.get(0) {
            // Its description must not speak of a model that its commits do not move to.
            Some(open) if kept_commits && open["title"] != *title => (open.clone(), false),
            Some(open) => {
                let mut update = json!({"title": title, "body": body});
                if !kept_commits {
                    update["base"] = base.branch.as_str().into();
                }
                (self.write(Method::PATCH, &["pulls", &open["number"].to_string()], update).await?, false)
            }
            None if kept_commits => {
                return Err(Error::usage(format!("the branch {branch} has commits that Swapcheck did not make"))
                    .help("open a pull request from it yourself, or delete the branch"));
            }
            None => (
                self.write(
                    Method::POST,
                    &["pulls"],
                    json!({"title": title, "body": body, "head": branch, "base": base.branch}),
                )
                .await?,
                true,
            ),
        };
        let (number, url) = (pull_request["number"].as_u64().unwrap_or(0), text(&pull_request["html_url"]).to_owned());
        Ok(PullRequest { number, url, branch: branch.clone(), created, kept_commits })
    }

    /// Makes the branch one commit on top of the base. `false` if that would lose a person's work.
    async fn move_branch(&self, base: &Base, proposal: &Proposal) -> Result<bool> {
        let head = self.head_of(&proposal.branch).await?;
        let earlier = match &head {
            Some(head) => self.get(&["git/commits", head], &[]).await?,
            None => Value::Null,
        };
        let earlier_seal = seal(text(&earlier["tree"]["sha"]), text(&earlier["parents"][0]["sha"]));
        if head.as_ref().is_some_and(|head| *head != base.commit) && !text(&earlier["message"]).contains(&earlier_seal)
        {
            return Ok(false);
        }

        let mut entries = Vec::new();
        for FileChange { path, mode, content } in &proposal.files {
            let blob = self
                .write(
                    Method::POST,
                    &["git/blobs"],
                    json!({"content": BASE64_STANDARD.encode(content), "encoding": "base64"}),
                )
                .await?;
            entries.push(json!({"path": path, "mode": mode, "type": "blob", "sha": blob["sha"]}));
        }
        let base_tree = self.get(&["git/commits", &base.commit], &[]).await?["tree"]["sha"].take();
        // Without it, the commit would delete every other file.
        if !base_tree.is_string() {
            return Err(Error::unavailable(format!("GitHub gave no tree for {}", base.branch)));
        }
        let tree = text(
            &self.write(Method::POST, &["git/trees"], json!({"base_tree": base_tree, "tree": entries})).await?["sha"],
        )
        .to_owned();
        if seal(&tree, &base.commit) == earlier_seal {
            return Ok(true);
        }
        let message = format!("{}\n\n{}", proposal.title, seal(&tree, &base.commit));
        let commit = self
            .write(Method::POST, &["git/commits"], json!({"message": message, "tree": tree, "parents": [base.commit]}))
            .await?;
        // The API cannot move a branch only if it is unchanged, so it is looked at once more.
        if self.head_of(&proposal.branch).await? != head {
            return Ok(false);
        }
        match head {
            Some(_) => {
                self.write(
                    Method::PATCH,
                    &["git/refs/heads", &proposal.branch],
                    json!({"sha": commit["sha"], "force": true}),
                )
                .await?
            }
            None => {
                self.write(
                    Method::POST,
                    &["git/refs"],
                    json!({"ref": format!("refs/heads/{}", proposal.branch), "sha": commit["sha"]}),
                )
                .await?
            }
        };
        Ok(true)
    }
}
