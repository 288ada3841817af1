//! What started the workflow.

use serde_json::Value;

use crate::domain::{Env, Error, Result, json};

pub const SAFE_TRIGGERS: [&str; 6] =
    ["pull_request", "push", "schedule", "workflow_dispatch", "merge_group", "release"];

pub struct Event {
    pub name: String,
    pub is_fork: bool,
    /// Only for the trigger `pull_request`.
    pub pull_request: Option<u64>,
    /// The base and the head, where only a relevant change is worth a paid check.
    pub commits: Option<(String, String)>,
}

impl Event {
    pub fn read(env: &Env) -> Result<Self> {
        let name = env.get("GITHUB_EVENT_NAME").unwrap_or("an unknown trigger");
        let read = |path| serde_json::from_slice(&std::fs::read(path).ok()?).ok();
        let payload: Value = env
            .get("GITHUB_EVENT_PATH")
            .map_or(Some(Value::Null), read)
            .ok_or_else(|| Error::unavailable("the event's payload cannot be read").help("check GITHUB_EVENT_PATH"))?;
        let (pull_request, text) = (&payload["pull_request"], |value| json::text(value).to_owned());
        let (base, head) = (&pull_request["base"], &pull_request["head"]);
        let is_own = head["repo"]["full_name"].is_string()
            && head["repo"]["full_name"] == base["repo"]["full_name"]
            && head["repo"]["fork"] != true;
        let is_first_push = text(&payload["before"]).starts_with("0000000");
        Ok(Self {
            name: name.to_owned(),
            is_fork: (name.starts_with("pull_request") || pull_request.is_object()) && !is_own,
            pull_request: pull_request["number"]
                .as_u64()
                .or(payload["number"].as_u64())
                .filter(|_| name == "pull_request"),
            commits: match name {
                "pull_request" => Some((text(&base["sha"]), text(&head["sha"]))),
                "push" if !is_first_push => Some((text(&payload["before"]), text(&payload["after"]))),
                _ => None,
            },
        })
    }

    pub fn is_safe(&self) -> bool {
        SAFE_TRIGGERS.contains(&self.name.as_str())
    }
}
