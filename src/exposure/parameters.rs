//! Parameters that a visible call passes and its model rejects.

use std::collections::BTreeMap;

use super::{Alert, Code, Level, Outlook, Usage};
use crate::{
    project::manifest::{self, Package},
    registry::{Deployment, Effect, EventType, Resolved},
    sites::CallSite,
};

/// The first SDK releases that send Anthropic's API version 2026-10-21.
const NPM_SDK: (Package, u32) = (Package::Npm("@anthropic-ai/sdk"), 1);
const PYTHON_SDK: (Package, u32) = (Package::PyPi("anthropic"), 2);

impl Outlook<'_> {
    pub(super) fn parameter_alerts(&self, usage: &Usage, resolved: &Resolved) -> Vec<Alert> {
        let Deployment { id, route, .. } = &usage.deployment;
        let rules = resolved.model.as_ref().and_then(|model| model.parameters.clone()).unwrap_or_default();
        let changes: Vec<_> = resolved.events.iter().filter(|event| event.kind == EventType::ParameterChange).collect();
        let mut alerts: Vec<Alert> = Vec::new();
        // The AI SDK leaves out what a model does not take.
        for call in
            usage.calls.iter().filter(|call| call.is_sdk && call.client != "ai" && !call.client.starts_with("@ai-sdk/"))
        {
            let (passed, is_direct) = (call.passed(), call.sends_arguments_as_written());
            let effects: BTreeMap<_, _> = rules.effects(&passed).into_iter().collect();
            for name in passed.keys() {
                let change = changes.iter().copied().find(|event| event.params.contains(name));
                let sure = if is_direct { Level::Error } else { Level::Warning };
                let (level, problem) = match (effects.get(name), change) {
                    (Some(Effect::Rejected), _) => (sure, format!("rejects {name}")),
                    (Some(Effect::Renamed(new)), _) if is_direct => {
                        (sure, format!("rejects {name}, and takes {new} instead"))
                    }
                    (Some(Effect::Replaced(nearest)), _) => {
                        (sure, format!("rejects this {name}; the nearest that it takes is {nearest}"))
                    }
                    (_, Some(event)) if self.is_near(event) => match &event.detail.api_version {
                        None => (sure, format!("rejects {name} from {}", event.effective.unwrap_or(self.today))),
                        Some(version) => match self.sends_new_api_version(call) {
                            Some(true) => (
                                sure,
                                format!("rejects {name} under API version {version}, which this project's SDK sends"),
                            ),
                            None => (
                                Level::Warning,
                                format!(
                                    "rejects {name} under API version {version}, and no manifest says whether this project's SDK sends that"
                                ),
                            ),
                            Some(false) => continue,
                        },
                    },
                    _ => continue,
                };
                let message = format!("{id} on {route} {problem}");
                let at = alerts
                    .iter()
                    .position(|alert| (alert.level, &alert.message) == (level, &message))
                    .unwrap_or_else(|| {
                        let source = resolved.model.as_ref().map(|model| model.source.clone());
                        let alert = Alert { source, ..Alert::new(level, Code::Parameter, message) };
                        alerts.push(change.into_iter().fold(alert, Alert::about));
                        alerts.len() - 1
                    });
                alerts[at].locations.extend(call.parameter(name).map(|argument| argument.location.clone()));
            }
        }
        for alert in &mut alerts {
            alert.locations.sort();
            alert.locations.dedup();
        }
        alerts
    }

    fn sends_new_api_version(&self, call: &CallSite) -> Option<bool> {
        if call.client.starts_with("litellm") {
            return Some(false);
        }
        let file = &call.location.file;
        let (package, major) = if file.ends_with(".py") || file.ends_with(".ipynb") { PYTHON_SDK } else { NPM_SDK };
        call.client.contains("anthropic").then(|| manifest::is_at_least(self.project, file, package, major))?
    }
}
