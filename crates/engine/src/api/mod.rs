//! What the API may ask. These calls read the store and queue jobs; none writes to Snowflake.

mod edits;
mod findings;
mod plan;
mod requests;
mod runs;
mod status;

use evergrant_model::catalog::nearest;

use crate::Error;

fn not_found(
    what: &str,
    asked: &evergrant_model::Key,
    known: impl IntoIterator<Item: std::fmt::Display>,
) -> Error {
    let hint =
        nearest(asked.as_str(), known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Error::NotFound(format!("{what} `{asked}`{hint}"))
}
