//! Swapcheck finds the hosted LLM models that a repo uses, says what is changing, and tests a move.
//!
//! Modules are listed by layer, and import only from the layers below them. See `docs/architecture.md`.

// Front ends.
pub mod cli;
#[cfg(feature = "node")]
pub mod node;

// Output.
pub mod render;

// Operations.
pub mod ops;

// Features.
pub mod cases;
pub mod edit;
pub mod exposure;
pub mod judge;
pub mod record;
pub mod scorecard;
pub mod shortlist;
pub mod trial;

// Foundations.
pub mod net;
pub mod project;
pub mod providers;
pub mod registry;
pub mod sites;
pub mod stats;

// Vocabulary.
pub mod domain;
