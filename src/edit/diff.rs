//! The preview of an edit.

use std::{fmt::Write, sync::LazyLock};

use regex::Regex;
use similar::TextDiff;

use crate::{project::Rewrite, sites::is_env_file};

/// A quoted value under a secret's name, or the password in a URL.
static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let named = r#"(?<name>(?i-u:key|token|secret|password)["']? *[:=]>? *["'])[!#-&(-~]{8,}"#;
    Regex::new(&format!("{named}|(?<user>://[A-Za-z0-9_.-]+:)[!$-.0-9:-?A-~]+(?<at>@)")).expect("a valid pattern")
});

/// Only changed lines are shown, and of an env file only the ID: a secret may stand nearby.
pub fn unified(rewrites: &[Rewrite], from: &str, to: &str) -> String {
    let mut text = String::new();
    for Rewrite { file, before, after, .. } in rewrites {
        let _ = writeln!(text, "--- a/{file}\n+++ b/{file}");
        if is_env_file(file.rsplit('/').next().unwrap_or(file)) {
            for (index, _) in before.lines().zip(after.lines()).enumerate().filter(|(_, (old, new))| old != new) {
                let _ = writeln!(text, "@@ -{line} +{line} @@\n-…{from}\n+…{to}", line = index + 1);
            }
        } else {
            let _ = write!(
                text,
                "{}",
                TextDiff::from_lines(before, after).unified_diff().context_radius(0).missing_newline_hint(false)
            );
        }
    }
    SECRETS.replace_all(&text, "$name$user[REDACTED]$at").into_owned()
}
