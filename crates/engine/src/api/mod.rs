//! What the API may ask. These calls read the store and queue jobs; none writes to Snowflake.

mod adoption;
mod alerts;
mod audit;
mod browse;
mod dashboards;
mod edits;
mod events;
mod failures;
mod findings;
mod freeze;
mod keys;
mod loaded;
mod plan;
mod purges;
mod reports;
mod requests;
mod revokes;
mod rollouts;
mod rotation;
mod runs;
mod schedules;
mod sources;
mod status;
mod variants;
mod why;

pub use self::keys::{Holder, LOGIN_SPAN, is_named_key};
use crate::{Error, Result};

const LONGEST_NOTE: usize = 2000;
const LONGEST_SEARCH: usize = 1000;

fn search_text(q: Option<&str>) -> Result<&str> {
    let text = q.unwrap_or_default();
    if text.chars().count() > LONGEST_SEARCH {
        return Err(Error::BadRequest(format!("q: over {LONGEST_SEARCH} characters")));
    }
    Ok(text)
}

fn note_fits(note: &Option<String>) -> Result<()> {
    if note.as_ref().is_some_and(|note| note.chars().count() > LONGEST_NOTE) {
        return Err(Error::BadRequest(format!("note: over {LONGEST_NOTE} characters")));
    }
    Ok(())
}
