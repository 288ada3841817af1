//! The Action's inputs, which reach it as `INPUT_*` variables.

use std::{fmt::Display, path::Path, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    domain::{Env, Error, ModelName, Result, Usd},
    ops::Context,
    project::config::{Bounded, Days, Dollars},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Watch,
    Check,
    Find,
    Bump,
}

serde_plain::derive_display_from_serialize!(Mode);
serde_plain::derive_fromstr_from_deserialize!(Mode);

pub struct Inputs {
    pub mode: Mode,
    pub models: Vec<ModelName>,
    pub candidates: Vec<ModelName>,
    pub runs: Option<usize>,
    pub max_usd: Option<Usd>,
    pub fail_within_days: Option<usize>,
    pub open_prs: bool,
    /// From the workspace to the project: empty, or ending in `/`.
    pub folder: String,
}

/// The runner keeps a name's hyphens, and a shell may drop a variable that has one, so both spellings are read.
fn text<'e>(env: &'e Env, name: &str) -> Option<&'e str> {
    let variable = format!("INPUT_{}", name.to_uppercase());
    env.get(&variable.replace('-', "_")).or(env.get(&variable))
}

fn parse<T: FromStr<Err: Display>>(name: &str, typed: &str) -> Result<T> {
    typed.parse().map_err(|why| {
        Error::usage(format!("the input `{name}` cannot be used: {why}")).help("correct it in the workflow")
    })
}

fn one<T: FromStr<Err: Display>>(env: &Env, name: &str) -> Result<Option<T>> {
    text(env, name).map(|typed| parse(name, &typed.to_lowercase())).transpose()
}

fn models(env: &Env, name: &str) -> Result<Vec<ModelName>> {
    let typed = text(env, name).unwrap_or_default().split([',', '\n']).filter(|typed| !typed.trim().is_empty());
    typed.map(|typed| parse(name, typed)).collect()
}

impl Inputs {
    pub fn read(env: &Env) -> Result<Self> {
        let parts = text(env, "working-directory").unwrap_or_default().split(['/', '\\']);
        Ok(Self {
            mode: one(env, "mode")?.unwrap_or(Mode::Watch),
            models: models(env, "models")?,
            candidates: models(env, "candidates")?,
            runs: one::<Bounded<1, 1000>>(env, "runs")?.map(|runs| runs.0),
            max_usd: one::<Dollars>(env, "max-usd")?.map(|amount| amount.0),
            fail_within_days: one::<Days>(env, "fail-within-days")?.map(|days| days.0),
            open_prs: text(env, "open-prs")
                .is_some_and(|typed| ["true", "1", "yes"].contains(&typed.to_lowercase().as_str())),
            folder: parts.filter(|part| !["", "."].contains(part)).map(|part| format!("{part}/")).collect(),
        })
    }

    pub fn context(&self, plain: Context) -> Result<Context> {
        let env = &plain.env;
        let workspace = env.get("GITHUB_WORKSPACE").map_or(plain.cwd.as_path(), Path::new);
        let real = |path: &Path| dunce::canonicalize(path).ok();
        let cwd = real(&workspace.join(&self.folder))
            .zip(real(workspace))
            .filter(|(cwd, workspace)| cwd.starts_with(workspace));
        let (cwd, _) = cwd.ok_or_else(|| {
            Error::usage("`working-directory` is no folder inside the workspace")
                .help("give its path from the repository's root")
        })?;
        let own = |name| text(env, name).map(str::to_owned);
        Ok(Context { cwd, cases: own("cases"), registry_url: own("registry-url"), ..plain.clone() })
    }
}
