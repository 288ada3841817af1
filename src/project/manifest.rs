//! Which major version of a package a file runs with, from the lock files and manifests above it.

use std::{ops::RangeInclusive, path::Path};

use serde_json::Value;

use super::Project;

const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy)]
pub enum Package<'a> {
    Npm(&'a str),
    PyPi(&'a str),
}

type Majors = RangeInclusive<u32>;

/// Whether the package is at major version `major` or later. `None` if the files leave that open.
pub fn is_at_least(project: &Project, file: &str, package: Package, major: u32) -> Option<bool> {
    // Lock files come first, as they say what is really installed.
    let names: &[&str] = match package {
        Package::Npm(_) => &["package-lock.json", "package.json"],
        Package::PyPi(_) => &["uv.lock", "poetry.lock", "requirements.txt", "pyproject.toml", "Pipfile"],
    };
    let paths = Path::new(file).ancestors().skip(1).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let texts = paths.filter_map(|path| project.read(path.to_str()?, MAX_BYTES).ok().flatten());
    texts.filter_map(|document| allowed(&document.text, package)).find_map(|majors| match () {
        _ if *majors.start() >= major => Some(true),
        _ => (*majors.end() < major).then_some(false),
    })
}

fn allowed(text: &str, package: Package) -> Option<Majors> {
    match package {
        Package::Npm(name) => {
            let json: Value = serde_json::from_str(text).ok()?;
            let places = [
                &json["packages"][format!("node_modules/{name}")]["version"],
                &json["dependencies"][name],
                &json["devDependencies"][name],
            ];
            places.into_iter().find_map(Value::as_str).map(majors)
        }
        Package::PyPi(name) => {
            if let Some((_, entry)) = text.split_once(&format!("[[package]]\nname = \"{name}\"\nversion = \"")) {
                return entry.split('"').next().map(majors);
            }
            // `name>=1,<2`, `"name[extra]==1.2"` or `name = "^1.2"`, perhaps among others on a line.
            let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().to_ascii_lowercase());
            lines.into_iter().find_map(|line| {
                let (before, after) = line
                    .split_once(name)
                    .filter(|(before, _)| before.is_empty() || before.ends_with([' ', '"', '\'']))?;
                let after = after.strip_prefix('[').and_then(|extras| Some(extras.split_once(']')?.1)).unwrap_or(after);
                let is_table_key = before.trim().is_empty() && after.trim_start().starts_with("= ");
                let constraint =
                    if is_table_key { after.split('"').nth(1)? } else { after.split(['"', '\'', ';']).next()? };
                (is_table_key || constraint.trim_start().starts_with(['=', '<', '>', '~', '(']))
                    .then(|| majors(constraint))
            })
        }
    }
}

/// The major versions that a constraint allows. npm and PyPI agree on as much of the syntax as this reads.
fn majors(constraint: &str) -> Majors {
    let (mut lowest, mut highest, mut rest) = (0, u32::MAX, constraint);
    while let Some(at) = rest.find(|c: char| c.is_ascii_digit()).filter(|_| !constraint.contains(['|', ':', '/'])) {
        let operator = rest[..at].trim_matches([',', ' ', '(', 'v']);
        let version = rest[at..].split([',', ' ', ')']).next().unwrap_or_default();
        let mut numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or(0));
        let major = numbers.next().unwrap_or(0);
        match operator {
            "<" if numbers.all(|number| number == 0) => highest = major.saturating_sub(1),
            "<" | "<=" | "-" => highest = major,
            ">" | ">=" => lowest = major,
            "!=" => {}
            _ => (lowest, highest) = (major, major),
        }
        rest = &rest[at + version.len()..];
    }
    lowest..=highest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_python_constraints() {
        for (text, expected) in [
            ("anthropic==2.25.0\r\n", Some(2..=2)),
            ("Anthropic[bedrock] >= 0.40, <2  # pinned", Some(0..=1)),
            ("dependencies = [\"httpx>=3\", \"anthropic>=2.1\"]", Some(2..=u32::MAX)),
            ("anthropic = \"^0.40\"", Some(0..=0)),
            ("[[package]]\nname = \"anthropic\"\nversion = \"1.3.0\"", Some(1..=1)),
            ("langchain-anthropic==2.0\nanthropic-extras==3", None),
        ] {
            assert_eq!(allowed(text, Package::PyPi("anthropic")), expected, "{text}");
        }
    }
}
