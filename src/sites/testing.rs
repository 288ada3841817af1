//! Tells tests and fixtures, which name models that nothing calls, from the rest of a project.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

const FOLDERS: [&str; 14] = [
    "test",
    "tests",
    "__test__",
    "__tests__",
    "spec",
    "e2e",
    "fixtures",
    "__fixtures__",
    "testdata",
    "mocks",
    "__mocks__",
    "__snapshots__",
    "cassettes",
    "cypress",
];
const FOLDER_ENDINGS: [&str; 3] = [".Tests", "_tests", "-tests"];
const NAME_PARTS: [&str; 9] = ["test", "tests", "spec", "mock", "mocks", "fixture", "fixtures", "stories", "conftest"];
const MOCK_SIGNS: [&str; 14] = [
    "mock",
    "patch",
    "fake",
    "stub",
    "nock",
    "msw",
    "vcr",
    "respx",
    "dummy",
    "spyon",
    "substitute",
    "test-key",
    "sk-test",
    "test_key",
];

pub fn is_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    folders.split('/').any(|folder| FOLDERS.contains(&folder) || FOLDER_ENDINGS.iter().any(|end| folder.ends_with(end)))
        || name.split(['.', '_', '-']).any(|part| NAME_PARTS.contains(&part))
        || name.contains("Test.")
        || name.contains("Tests.")
}

/// A test without any such sign may call a real model.
pub fn is_mocked(text: &str) -> bool {
    static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder().ascii_case_insensitive(true).build(MOCK_SIGNS).expect("a few short patterns fit")
    });
    SIGNS.is_match(text)
}
