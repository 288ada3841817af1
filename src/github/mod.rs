//! GitHub's REST API, as far as pull requests and comments need it. It works on GitHub Enterprise too.

mod comment;
pub mod git;
mod pull_request;

use std::time::Duration;

pub use pull_request::{Base, FileChange, Proposal, PullRequest};
use reqwest::Method;
use serde_json::Value;
use url::Url;

use crate::{
    domain::{Env, Error, Result, json::text, words},
    net,
};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 64 << 20;
const PAGE_SIZE: usize = 100;
/// GitHub lists at most 3,000 files of a pull request.
const MOST_PAGES: usize = 30;

pub struct Repository {
    http: reqwest::Client,
    api: Url,
    owner: String,
    name: String,
    token: Option<String>,
}

pub fn token(env: &Env) -> Option<&str> {
    env.first(&["GITHUB_TOKEN", "GH_TOKEN"]).map(|(_, token)| token)
}

impl Repository {
    /// The one in `GITHUB_REPOSITORY`, else that of `remote`. The API's address comes from the environment alone, so
    /// that a token goes only where its owner sent it.
    pub fn new(env: &Env, remote: Option<&str>) -> Result<Self> {
        let remote = remote.and_then(host_and_path);
        let path = env.get("GITHUB_REPOSITORY").or(remote.as_ref().map(|(_, path)| path.as_str()));
        let (owner, name) = path.and_then(|path| path.split_once('/')).ok_or_else(|| {
            Error::usage("it is not clear which GitHub repository this is")
                .help("add an `origin` remote, or export GITHUB_REPOSITORY=owner/name")
        })?;
        let api = match (env.get("GITHUB_API_URL"), &remote) {
            (None, Some((host, _)))
                if !host.contains("github.com") && host.contains('.') && env.get("GITHUB_REPOSITORY").is_none() =>
            {
                return Err(Error::usage(format!("`origin` is on {host}, and not on github.com"))
                    .help(format!("for GitHub Enterprise, export GITHUB_API_URL=https://{host}/api/v3")));
            }
            (url, _) => net::secure_url(url.unwrap_or("https://api.github.com"), "GITHUB_API_URL")?,
        };
        let (owner, name, token) = (owner.to_owned(), name.to_owned(), token(env).map(str::to_owned));
        Ok(Self { http: net::client(env, &api)?, api, owner, name, token })
    }

    /// Each segment is escaped. One may hold slashes, as a branch's name does.
    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.api.clone();
        let below = segments.iter().flat_map(|segment| segment.split('/'));
        url.path_segments_mut()
            .expect("an http URL has a path")
            .pop_if_empty()
            .extend(["repos", &self.owner, &self.name])
            .extend(below);
        url
    }

    /// Null for a GET of something that is not there.
    async fn send(&self, method: Method, url: Url, body: Option<Value>) -> Result<Value> {
        let failed =
            |cause: String| Error::unavailable(format!("{} could not be reached: {cause}", net::host_of(&self.api)));
        let mut request = self
            .http
            .request(method.clone(), url.clone())
            .timeout(TIMEOUT)
            .header("accept", "application/vnd.github+json");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let response = request.send().await.map_err(|error| failed(net::cause(error)))?;
        let status = response.status().as_u16();
        let json: Value =
            serde_json::from_slice(&net::body(response, MAX_REPLY_BYTES).await.map_err(failed)?).unwrap_or_default();
        let reasons = [&json["message"], &json["errors"][0]["message"]].into_iter().filter_map(Value::as_str);
        let problem = format!(
            "GitHub answered HTTP {status} to {method} {}: {}",
            url.path(),
            words::excerpt(&words::list(reasons), 300)
        );
        match status {
            200..300 => Ok(json),
            404 if method == Method::GET => Ok(Value::Null),
            401 | 403 | 404 => {
                Err(Error::usage(problem).help("the token needs write access to contents and pull requests"))
            }
            _ => Err(Error::unavailable(problem)),
        }
    }

    async fn get(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<Value> {
        let mut url = self.url(segments);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.send(Method::GET, url, None).await
    }

    async fn write(&self, method: Method, segments: &[&str], body: Value) -> Result<Value> {
        self.send(method, self.url(segments), Some(body)).await
    }

    async fn list(&self, segments: &[&str]) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let Value::Array(items) =
                self.get(segments, &[("per_page", &PAGE_SIZE.to_string()), ("page", &page.to_string())]).await?
            else {
                return Err(Error::unavailable(format!("GitHub has no {}", segments.join("/"))));
            };
            let is_last = items.len() < PAGE_SIZE;
            all.extend(items);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    /// The files of a pull request, or else those between two commits, each with its patch.
    pub async fn changed_files(
        &self,
        pull_request: Option<u64>,
        base: &str,
        head: &str,
    ) -> Result<Vec<(String, String)>> {
        let files = match pull_request {
            Some(number) => self.list(&["pulls", &number.to_string(), "files"]).await?,
            None => {
                match self.get(&["compare", &format!("{base}...{head}")], &[]).await?.get_mut("files").map(Value::take)
                {
                    Some(Value::Array(files)) => files,
                    _ => return Err(Error::unavailable("GitHub cannot compare these commits")),
                }
            }
        };
        Ok(files.iter().map(|file| (text(&file["filename"]).to_owned(), text(&file["patch"]).to_owned())).collect())
    }
}

/// From `https://host/owner/name.git`, `ssh://git@host/owner/name` or `git@host:owner/name.git`.
fn host_and_path(remote: &str) -> Option<(String, String)> {
    let url =
        if remote.contains("://") { remote.to_owned() } else { format!("ssh://{}", remote.replacen(':', "/", 1)) };
    let url = Url::parse(&url).ok()?;
    Some((url.host_str()?.to_owned(), url.path().trim_matches('/').trim_end_matches(".git").to_owned()))
}
