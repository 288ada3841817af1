//! What the call sites and cases need of a model.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{
    cases::Case,
    domain::{Capabilities, ResponseFormat, words},
    registry::{Model, ModelKind},
    sites::CallSite,
};

/// A usual figure for English and code, which is all that an estimate of size needs.
const BYTES_PER_TOKEN: u64 = 4;
const PART_TYPES: [(&str, &[&str]); 3] = [
    ("images", &["\"image_url\"", "\"input_image\"", "\"type\":\"image\"", "\"image/"]),
    ("audio", &["\"input_audio\"", "\"audio/"]),
    ("PDFs", &["\"application/pdf\"", "\"input_file\"", "\"type\":\"document\""]),
];

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Requirements {
    pub kind: ModelKind,
    pub tools: bool,
    pub structured_output: bool,
    pub vision: bool,
    pub audio: bool,
    pub pdf: bool,
    pub min_context: u64,
    pub min_output: u64,
    /// Where each need was first seen.
    pub evidence: Vec<String>,
}

impl Requirements {
    pub fn of(kind: ModelKind, calls: &[&CallSite], cases: &[&Case]) -> Self {
        let mut needs = Self { kind, ..Self::default() };
        for call in calls.iter().filter(|_| kind == ModelKind::Chat) {
            let value = |names: &[&str]| call.argument(names).map_or(&Value::Null, |argument| &argument.value);
            let prompt =
                ["system", "messages", "contents", "input", "prompt"].map(|name| value(&[name]).to_string()).concat();
            let format = value(&[
                "responseformat",
                "responseschema",
                "responsejsonschema",
                "textformat",
                "outputformat",
                "schema",
            ]);
            let has_schema = !format.is_null() && !matches!(format["type"].as_str(), Some("text" | "json_object"))
                || value(&["text"])["format"]["type"] == "json_schema";
            let tools = value(&["tools", "functions"]);
            let parts = PART_TYPES.map(|(_, signs)| signs.iter().any(|sign| prompt.contains(sign)));
            let cap = call
                .passed()
                .iter()
                .filter(|(name, _)| name.starts_with("max_"))
                .filter_map(|(_, cap)| cap.as_u64())
                .max();
            let has_tools = !tools.is_null() && tools.as_array().is_none_or(|listed| !listed.is_empty());
            needs.add(
                &call.location.to_string(),
                [has_tools, has_schema, parts[0], parts[1], parts[2]],
                prompt.len(),
                cap,
            );
        }
        for case in cases.iter().filter(|_| kind == ModelKind::Chat) {
            let has_images = case.messages.iter().any(|message| message.content.images() > 0);
            let has_schema = matches!(case.response_format, Some(ResponseFormat::JsonSchema { .. }));
            let bytes = case.messages.iter().map(|message| message.content.text().len()).sum();
            needs.add(
                &format!("case {}", case.id),
                [!case.tools.is_empty(), has_schema, has_images, false, false],
                bytes,
                case.max_tokens.map(Into::into),
            );
        }
        needs
    }

    fn add(&mut self, place: &str, uses: [bool; 5], prompt_bytes: usize, cap: Option<u64>) {
        let needs = [&mut self.tools, &mut self.structured_output, &mut self.vision, &mut self.audio, &mut self.pdf];
        let names = ["tools", "a response schema"].into_iter().chain(PART_TYPES.map(|(name, _)| name));
        for ((need, name), _) in
            needs.into_iter().zip(names).zip(uses).filter(|((need, _), is_used)| *is_used && !**need)
        {
            *need = true;
            self.evidence.push(format!("{place} uses {name}"));
        }
        self.min_output = self.min_output.max(cap.unwrap_or(0));
        self.min_context = self.min_context.max(prompt_bytes as u64 / BYTES_PER_TOKEN + cap.unwrap_or(0));
    }

    pub fn capabilities(&self) -> Capabilities {
        let Self { tools, structured_output, vision, audio, pdf, .. } = *self;
        Capabilities { tools, structured_output, vision, audio, pdf, reasoning: false }
    }

    /// What could not be checked, or why the model will not do.
    pub fn check(&self, model: &Model) -> Result<Vec<String>, String> {
        if model.kind() != self.kind {
            return Err(format!("its kind is {}, and the app needs {}", model.kind(), self.kind));
        }
        let lacks = self.capabilities().beyond(model.capabilities.unwrap_or_default());
        match model.limit {
            _ if !lacks.is_empty() => Err(format!("it is not known to support {}", words::list(lacks))),
            Some(limit) if limit.context < self.min_context => {
                Err(format!("its context of {} tokens is under the {} needed", limit.context, self.min_context))
            }
            Some(limit) if (1..self.min_output).contains(&limit.output) => {
                Err(format!("it writes at most {} tokens, and the app asks for {}", limit.output, self.min_output))
            }
            _ => Ok(model
                .capabilities_from
                .iter()
                .map(|earlier| format!("capabilities (taken from {earlier})"))
                .collect()),
        }
    }
}
