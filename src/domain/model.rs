//! What can be said about a model, in the lock, the registry and every outcome alike.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declared from most to least urgent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Retired,
    Rerouted,
    Retiring,
    RerouteScheduled,
    ParameterChange,
    Repricing,
    Ok,
    #[default]
    Unknown,
}

serde_plain::derive_display_from_serialize!(Status);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Capabilities {
    pub tools: bool,
    pub structured_output: bool,
    pub reasoning: bool,
    pub vision: bool,
    pub audio: bool,
    pub pdf: bool,
}

impl Capabilities {
    fn named(self) -> [(&'static str, bool); 6] {
        [
            ("tools", self.tools),
            ("structured output", self.structured_output),
            ("reasoning", self.reasoning),
            ("vision", self.vision),
            ("audio", self.audio),
            ("pdf", self.pdf),
        ]
    }

    /// The names of what `self` has and `other` lacks.
    pub fn beyond(self, other: Capabilities) -> Vec<&'static str> {
        let pairs = self.named().into_iter().zip(other.named());
        pairs.filter(|((_, here), (_, there))| *here && !there).map(|((name, _), _)| name).collect()
    }
}
