//! What the API may ask. These calls read the store and queue jobs; none writes to Snowflake.

mod alerts;
mod browse;
mod dashboards;
mod edits;
mod failures;
mod findings;
mod keys;
mod moving;
mod plan;
mod removals;
mod reports;
mod requests;
mod rollouts;
mod rotation;
mod runs;
mod schedules;
mod sources;
mod status;
mod why;

use evergrant_model::catalog::nearest;

pub use self::keys::{Holder, LOGIN_SPAN, is_named_key};
use crate::{Error, Result};

const LONGEST_NOTE: usize = 2000;

fn note_fits(note: &Option<String>) -> Result<()> {
    if note.as_ref().is_some_and(|note| note.chars().count() > LONGEST_NOTE) {
        return Err(Error::BadRequest(format!("note: over {LONGEST_NOTE} characters")));
    }
    Ok(())
}

fn not_found(
    what: &str,
    asked: &evergrant_model::Key,
    known: impl IntoIterator<Item: std::fmt::Display>,
) -> Error {
    let hint =
        nearest(asked.as_str(), known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Error::NotFound(format!("{what} `{asked}`{hint}"))
}
