//! Who is asking. Every call of the API carries one of these.

use evergrant_model::Key;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Access {
    /// The name under which revisions, acceptances and runs are recorded.
    pub(crate) actor: String,
}

impl Access {
    pub fn admin() -> Access {
        Access { actor: "admin".into() }
    }

    /// The org that a call is narrowed to.
    pub(crate) fn org(&self, asked: Option<&str>) -> Result<Option<Key>> {
        asked.map(|org| key("org", org)).transpose()
    }
}

pub(crate) fn key(what: &str, text: &str) -> Result<Key> {
    text.parse().map_err(|cause| Error::BadRequest(format!("{what}: {cause}")))
}
