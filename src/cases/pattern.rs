//! Case files hold JavaScript regular expressions. This runs them, lookaround included, under a step limit.

use fancy_regex::{Regex, RegexBuilder};

const MAX_PATTERN_CHARS: usize = 1000;
const MAX_STEPS: usize = 1_000_000;
const MAX_TEXT_CHARS: usize = 20_000;

pub struct Pattern(Regex);

impl Pattern {
    pub fn new(source: &str, flags: &str) -> Result<Self, String> {
        if !(1..=MAX_PATTERN_CHARS).contains(&source.chars().count()) {
            return Err(format!("a pattern has 1 to {MAX_PATTERN_CHARS} characters"));
        }
        if let Some(flag) = flags.chars().find(|flag| !"imsug".contains(*flag)) {
            return Err(format!("`{flag}` is not a flag; the flags are i, m, s and u"));
        }
        let mut builder = RegexBuilder::new(&with_ascii_classes(source));
        builder
            .case_insensitive(flags.contains('i'))
            .multi_line(flags.contains('m'))
            .dot_matches_new_line(flags.contains('s'));
        builder.crlf(true).backtrack_limit(MAX_STEPS).build().map(Self).map_err(|error| error.to_string())
    }

    /// `None` if the step limit ran out.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        let end = text.char_indices().nth(MAX_TEXT_CHARS).map_or(text.len(), |(at, _)| at);
        self.0.is_match(&text[..end]).ok()
    }
}

/// In JavaScript `\d` and `\w` are ASCII only, and inside a class `[`, `&` and `~` are plain characters.
fn with_ascii_classes(source: &str) -> String {
    let (mut translated, mut is_in_class) = (String::new(), false);
    let source = source.replace("[^]", r"[\s\S]");
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('d') => translated.push_str("[0-9]"),
                Some('D') => translated.push_str("[^0-9]"),
                Some('w') => translated.push_str("[0-9A-Za-z_]"),
                Some('W') => translated.push_str("[^0-9A-Za-z_]"),
                Some(plain @ ('<' | '>')) => translated.push(plain),
                escaped => translated.extend(['\\'].into_iter().chain(escaped)),
            },
            '[' | '&' | '~' if is_in_class => translated.extend(['\\', character]),
            _ => {
                is_in_class = character == '[' || is_in_class && character != ']';
                translated.push(character);
            }
        }
    }
    translated
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(source: &str, flags: &str, text: &str) -> Option<bool> {
        Pattern::new(source, flags).unwrap_or_else(|error| panic!("{source}: {error}")).is_match(text)
    }

    #[test]
    fn answers_as_javascript_does() {
        for (source, flags, text, expected) in [
            (r"^(?=.*refund)(?!.*sorry).*$", "is", "A\nREFUND", true),
            (r"^(?=.*refund)(?!.*sorry).*$", "is", "Sorry, no refund", false),
            (r"^\d+$", "", "١٢", false),
            (r"^[\w.-]+$", "", "a.b-c", true),
            (r"[[\]]", "", "[", true),
            (r"^{.*}$", "", "{}", true),
            (r"a[^]b", "", "a\nb", true),
            (r"\<b\>\/", "", "<b>/", true),
            (r"^b$", "m", "a\r\nb\r\n", true),
        ] {
            assert_eq!(test(source, flags, text), Some(expected), "{source} on {text}");
        }
    }

    #[test]
    fn gives_up_on_runaway_backtracking() {
        assert_eq!(test(r"^(a|aa|(?=a)a)+\1b(?!c)", "", &"a".repeat(80)), None);
    }
}
