//! Our assumptions about Snowflake and Sigma, as a suite that runs against any account.
//!
//! The cases are data, under `cases/`. `docs/conformance.md` describes their format.

mod case;
mod judge;
mod report;
mod run;
mod scratch;
mod sigma;

pub use case::{Case, cases};
pub use report::{CaseReport, Failure, Report, Status};
pub use run::{Error, Options, run};
pub use scratch::DEFAULT_PREFIX;
pub use sigma::Sigma;
