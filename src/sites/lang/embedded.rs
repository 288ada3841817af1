//! Files that hold another language: script blocks, front matter and notebook cells.

use jsonc_parser::ast::Value;

use super::{MAX_PARSED_BYTES, data, is_nested_too_deeply, python};
use crate::sites::facts::{Builder, Facts};

/// From the file's start to the end of the block between two `---` lines.
fn fenced_head(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("---").filter(|rest| rest.starts_with(['\n', '\r']))?;
    Some(&text[.."---".len() + rest.find("\n---")?])
}

pub fn front_matter(text: &str, out: &mut Builder) {
    if let Some(head) = fenced_head(text).filter(|head| head.len() <= MAX_PARSED_BYTES) {
        data::yaml(head, out);
    }
}

/// The text with everything but its scripts blanked, so that offsets stay as they are.
pub fn scripts(text: &str) -> String {
    let lowered = text.to_ascii_lowercase();
    let blocks = lowered.match_indices("<script").filter_map(|(at, _)| {
        let start = at + lowered[at..].find('>')? + 1;
        let end = start + lowered[start..].find("</script")?;
        (!lowered[at..start].contains("json")).then_some(start..end)
    });
    let astro_head = fenced_head(text).map(|head| "---".len()..head.len());
    let mut kept = String::with_capacity(text.len());
    for block in astro_head.into_iter().chain(blocks.take(200)) {
        if let Some(gap) = block.start.checked_sub(kept.len() + 1) {
            kept.extend([&" ".repeat(gap), "\n", &text[block]]);
        }
    }
    kept
}

/// The code cells as one Python program, with spans that point into the notebook's JSON.
pub fn notebook(text: &str) -> Option<Facts> {
    let root = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?.value?;
    let cells = root.as_object()?.get_array("cells")?.elements.iter().filter_map(Value::as_object);
    // Each byte of the program, and where it stands in the file.
    let (mut program, mut origins) = (String::new(), Vec::new());
    for cell in cells.filter(|cell| cell.get_string("cell_type").is_some_and(|kind| kind.value == "code")) {
        let Some(source) = cell.get("source").map(|source| &source.value) else { continue };
        let lines = source.as_array().map_or(std::slice::from_ref(source), |lines| &lines.elements);
        for line in lines.iter().filter_map(Value::as_string_lit) {
            let mut at = line.range.start + 1;
            for character in line.value.chars() {
                program.push(character);
                origins.resize(program.len(), at as u32);
                at += match text.as_bytes().get(at..at + 2) {
                    Some(b"\\u") => 6 * character.len_utf16(),
                    Some([b'\\', _]) => 2,
                    _ => character.len_utf8(),
                };
            }
        }
        program.push('\n');
        origins.push(cell.range.end.min(origins.last().map_or(0, |last| *last as usize + 2)) as u32);
    }
    if program.len() > MAX_PARSED_BYTES || is_nested_too_deeply(&program) {
        return None;
    }
    let mut out = Builder::default();
    python::lower(&program, &mut out)?;
    let mut facts = out.finish();
    facts.relocate(|offset| origins.get(offset as usize).or(origins.last()).copied().unwrap_or(0));
    Some(facts)
}
