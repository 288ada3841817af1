//! One comment on a pull request, kept up to date.

use reqwest::Method;
use serde_json::json;

use super::{Repository, text};
use crate::domain::Result;

impl Repository {
    /// `marker` opens the comment. Anybody can write one that starts with it, so the author must be a bot or us.
    pub async fn keep_comment(&self, pull_request: u64, marker: &str, body: &str) -> Result<()> {
        let (number, body) = (pull_request.to_string(), json!({"body": format!("{marker}\n{body}")}));
        let mut marked = self.list(&["issues", &number, "comments"]).await?;
        marked.retain(|comment| text(&comment["body"]).starts_with(marker));
        let mut own = marked.iter().find(|comment| comment["user"]["type"] == "Bot");
        if own.is_none() && !marked.is_empty() {
            let mut user = self.api.clone();
            user.path_segments_mut().expect("an http URL has a path").pop_if_empty().push("user");
            // A workflow's token may not ask, and is a bot's.
            let user = self.send(Method::GET, user, None).await.unwrap_or_default();
            own = marked.iter().find(|comment| user["login"].is_string() && comment["user"]["login"] == user["login"]);
        }
        match own {
            Some(comment) => self.write(Method::PATCH, &["issues/comments", &comment["id"].to_string()], body).await,
            None => self.write(Method::POST, &["issues", &number, "comments"], body).await,
        }
        .map(drop)
    }
}
