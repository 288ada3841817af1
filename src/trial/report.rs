//! A saved result. Version 2 has every key of version 1, so one set of types reads both.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::method::simulation::Sensitivity;
use crate::{
    domain::{Error, Result, Route, Usd},
    judge::Agreement,
    project::{Document, Step, variant::Variant},
    registry::Provenance,
    scorecard::Scorecard,
};

pub const SCHEMA: &str = "swapcheck.report/v2";
const READABLE_SCHEMAS: [&str; 2] = ["swapcheck.report/v1", SCHEMA];
pub const MAX_BYTES: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    NoChangeDetected,
    Changed,
    Regressed,
    #[default]
    NotEnoughEvidence,
}

serde_plain::derive_display_from_serialize!(Verdict);

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub schema: String,
    pub id: String,
    pub created_at: String,
    pub registry_generated_at: String,
    pub swapcheck_version: String,
    pub baseline_model: String,
    pub baseline_route: Option<Route>,
    pub runs_per_case: usize,
    pub case_count: usize,
    pub case_origins: CaseOrigins,
    pub noise: Noise,
    /// How the current model did.
    pub baseline: Option<Measurement>,
    pub baseline_scorecard: Option<Scorecard>,
    /// The stored baseline that was read or written.
    pub baseline_path: Option<String>,
    pub candidates: Vec<Candidate>,
    pub recommended_model: Option<String>,
    /// The current model could not be measured, so candidates were held against the checks and thresholds alone.
    #[serde(skip_serializing_if = "crate::domain::is_false")]
    pub no_baseline: bool,
    /// With no baseline, the cheapest candidate that meets every threshold or, with none set, passes every case.
    pub recommended_without_baseline: Option<String>,
    pub judge: Option<JudgeUse>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub load: Vec<LoadLevel>,
    pub sensitivity: Option<Sensitivity>,
    pub seed: Option<u64>,
    pub spent_usd: Usd,
    pub budget_usd: Usd,
    /// Requests sent, retries included.
    pub calls: Option<usize>,
    pub stopped_early: bool,
    pub vendors_seen: Vec<String>,
    pub registry: Option<Provenance>,
    pub limits: Vec<String>,
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CaseOrigins {
    pub team: usize,
    pub trace: usize,
    pub imported: usize,
    pub generated: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Noise {
    /// The share of cases in which two halves of the current model's own runs disagree.
    pub false_change_rate: f64,
    pub flagged_cases: usize,
}

/// One model's first round.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Measurement {
    pub pass_rate: Option<f64>,
    pub error_rate: f64,
    pub latency_ms_p50: Option<f64>,
    pub latency_ms_p95: Option<f64>,
    pub latency_ms_p99: Option<f64>,
    pub input_tokens: Option<f64>,
    /// Reasoning tokens included.
    pub output_tokens: Option<f64>,
    pub reasoning_tokens: Option<f64>,
    pub cost_usd_per_call: Option<f64>,
    pub served_models: Vec<String>,
    pub versions: Option<Versions>,
    /// Of the judge with the labels on this model's answers. Without it, the judge is uncalibrated for this model.
    pub judge_agreement: Option<Agreement>,
    /// How its requests differed from the cases.
    pub adaptations: Vec<String>,
    pub failures: Vec<FailureGroup>,
    /// Why it could not be measured.
    pub problem: Option<String>,
}

/// Hashes of all but the model that a result depends on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Versions {
    /// The system prompts, tools, response formats and parameters.
    pub prompts: String,
    /// The inputs, checks and slices.
    pub dataset: String,
    /// The judge, its instructions and the rubrics.
    pub judge: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JudgeUse {
    pub model: String,
    pub calls: usize,
    pub spent_usd: Usd,
}

/// One model at one concurrency.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LoadLevel {
    pub model: String,
    pub concurrency: usize,
    /// Lower if the budget could not cover that many worst cases at once.
    pub reached_concurrency: usize,
    pub calls: usize,
    pub latency_ms_p50: Option<f64>,
    pub latency_ms_p95: Option<f64>,
    pub latency_ms_p99: Option<f64>,
    /// Of all attempts, so a rate limit shows even if a retry got through.
    pub error_rate: f64,
    pub pass_rate: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FailureGroup {
    pub cause: String,
    pub runs: usize,
    pub cases: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Candidate {
    /// Its ID, or its name if it is a variant.
    pub model: String,
    pub route: Option<Route>,
    /// Set if more than the model changed.
    pub variant: Option<Variant>,
    /// It is the current model, today, against its stored baseline.
    #[serde(skip_serializing_if = "crate::domain::is_false")]
    pub drift: bool,
    pub verdict: Verdict,
    pub reason: String,
    /// Every change that was found is for the better.
    pub only_improves: Option<bool>,
    pub suite_pass_rate: PassRates,
    pub latency_ms_p50: Shift,
    pub cost_usd_per_case: Shift,
    pub error_rate: f64,
    pub spent_usd: Usd,
    pub scorecard: Option<Scorecard>,
    pub measurement: Option<Measurement>,
    pub cases: Vec<CaseResult>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PassRates {
    pub baseline: f64,
    pub candidate: f64,
    /// For the candidate's rate minus the current model's.
    pub ci95: [f64; 2],
    pub p_value: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shift {
    pub baseline: f64,
    pub candidate: f64,
    /// `candidate / baseline - 1`.
    pub delta: Option<f64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CaseResult {
    pub case_id: String,
    pub case_hash: String,
    pub baseline_passes: usize,
    pub baseline_runs: usize,
    pub candidate_passes: usize,
    pub candidate_runs: usize,
    pub p_value: f64,
    pub q_value: f64,
    pub confirmed: bool,
    pub verdict: Verdict,
    pub failed_checks: Vec<String>,
    /// The runs that were drawn to confirm this case.
    pub fresh: Option<FreshRuns>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FreshRuns {
    pub baseline_passes: usize,
    pub baseline_runs: usize,
    pub candidate_passes: usize,
    pub candidate_runs: usize,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Run {
    pub case_id: String,
    pub model: String,
    pub run: usize,
    pub passed: bool,
    pub failed_checks: Vec<String>,
    /// Why the first of them failed.
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_checks: Vec<String>,
    /// No check could grade it, so it counts neither way.
    #[serde(skip_serializing_if = "crate::domain::is_false")]
    pub not_measured: bool,
    /// It comes from the stored baseline, and was not paid for now.
    #[serde(skip_serializing_if = "crate::domain::is_false")]
    pub stored: bool,
    pub choice: Option<String>,
    pub latency_ms: f64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub reasoning_tokens: Option<u64>,
    pub cost_usd: Usd,
    pub judge_cost_usd: Option<Usd>,
    pub served_model: Option<String>,
    pub error: Option<String>,
    pub output_text: Option<String>,
    /// The start of a failed reply, for the terminal. Never stored.
    #[serde(skip)]
    pub excerpt: Option<String>,
}

#[derive(Clone, Copy)]
pub struct ModelResult<'r> {
    pub model: &'r str,
    /// `None` for the current model.
    pub candidate: Option<&'r Candidate>,
    pub measurement: Option<&'r Measurement>,
    pub scorecard: Option<&'r Scorecard>,
}

impl Report {
    /// The report, and its JSON as it was saved.
    pub fn read(document: &Document) -> Result<(Self, Value)> {
        let json = document.json()?;
        let schema = json["schema"].as_str().unwrap_or_default();
        if !READABLE_SCHEMAS.contains(&schema) || !json["candidates"].is_array() {
            let error = match schema.starts_with("swapcheck.report/") && !READABLE_SCHEMAS.contains(&schema) {
                true => Error::usage(format!("this report is {schema}, which this release cannot read"))
                    .help("upgrade Swapcheck"),
                false => Error::usage("this is not a Swapcheck report").help("pick a file from swapcheck/reports/"),
            };
            return Err(document.place(error, &[Step::Key("schema")]));
        }
        Ok((document.typed(&json, &[])?, json))
    }

    /// The current model, then each candidate.
    pub fn results(&self) -> impl Iterator<Item = ModelResult<'_>> {
        let current = ModelResult {
            model: &self.baseline_model,
            candidate: None,
            measurement: self.baseline.as_ref(),
            scorecard: self.baseline_scorecard.as_ref(),
        };
        std::iter::once(current).chain(self.candidates.iter().map(|candidate| ModelResult {
            model: &candidate.model,
            candidate: Some(candidate),
            measurement: candidate.measurement.as_ref(),
            scorecard: candidate.scorecard.as_ref(),
        }))
    }

    pub fn candidate(&self, name: &str) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.model == name)
    }

    pub fn exit_code(&self) -> u8 {
        let has = |verdict| self.candidates.iter().any(|candidate| candidate.verdict == verdict);
        let cards = || self.candidates.iter().filter_map(|candidate| candidate.scorecard.as_ref());
        let is_unmeasured =
            self.candidates.is_empty() && self.baseline.as_ref().is_some_and(|baseline| baseline.problem.is_some());
        match () {
            _ if has(Verdict::Regressed) || cards().any(|card| !card.misses.is_empty()) => 1,
            _ if cards().any(|card| !card.holds()) => 3,
            _ if self.stopped_early || is_unmeasured || has(Verdict::NotEnoughEvidence) => 3,
            _ => 0,
        }
    }
}
