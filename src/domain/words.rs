//! Small pieces of English for messages.

use std::fmt::Display;

/// `1 case`, `2 cases`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// One line of at most `max` characters.
pub fn excerpt(text: &str, max: usize) -> String {
    let mut line = text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let mut shown: String = line.by_ref().take(max).collect();
    if line.next().is_some() {
        shown.pop();
        shown.push('…');
    }
    shown
}

/// The options that `typed` may be a slip for, closest first.
pub fn closest<'a>(typed: &str, options: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let tolerance = (typed.len() / 4).clamp(2, 4);
    let mut near: Vec<_> = options
        .into_iter()
        .filter(|option| option.len().abs_diff(typed.len()) <= tolerance)
        .map(|option| (strsim::osa_distance(&typed, &option.to_lowercase()), option))
        .filter(|(distance, _)| *distance <= tolerance && *distance < typed.len())
        .collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(3).map(|(_, option)| option).collect()
}

/// The cure for a name that is not among `options`.
pub fn pick_from(typed: &str, options: &[&str]) -> String {
    match closest(typed, options.iter().copied()).first() {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("use one of: {}", list(options)),
    }
}
