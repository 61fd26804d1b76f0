//! Who is asking. Every call of the API carries one of these.
//!
//! The server checks the role against each route's rule. The calls here keep to the key's orgs: they
//! select with [`Access::among`], look names up in the [`Sight`]'s platform, and answer through it.

use evergrant_model::{
    Key,
    access::{Orgs, Sight},
    view::Role,
};

use crate::{Engine, Error, Result};

#[derive(Clone, Debug)]
pub struct Access {
    /// The name under which revisions, acceptances and runs are recorded.
    pub actor: String,
    pub role: Role,
    pub orgs: Orgs,
}

impl Access {
    /// That of the global admin key.
    pub fn admin() -> Access {
        Access { actor: "admin".into(), role: Role::Admin, orgs: Orgs::ALL }
    }

    /// The orgs that a listing is narrowed to. Another's org gives what one that does not exist gives: nothing.
    pub(crate) fn among(&self, asked: Option<&str>) -> Result<Orgs> {
        let Some(org) = asked.map(|org| key("org", org)).transpose()? else { return Ok(self.orgs.clone()) };
        Ok(Orgs(Some([org].into_iter().filter(|org| self.orgs.has(org.as_str())).collect())))
    }

    /// The one org that a call is about. `None` stands for all, and only a key for all orgs gets that.
    pub(crate) fn org(&self, asked: Option<&str>) -> Result<Option<Key>> {
        match (self.among(asked)?.0, asked) {
            (None, _) => Ok(None),
            (Some(mut orgs), _) if orgs.len() == 1 => Ok(orgs.pop_first()),
            (_, Some(org)) => Err(Error::NotFound(format!("the catalog has no org `{}`", key("org", org)?))),
            (_, None) => Err(Error::BadRequest("org: name one of this key's orgs".into())),
        }
    }
}

impl Engine {
    pub(crate) async fn sight(&self, access: &Access) -> Result<Sight> {
        Ok(self.current_sight(access).await?.1)
    }

    /// With the current revision.
    pub(crate) async fn current_sight(&self, access: &Access) -> Result<(u64, Sight)> {
        let (revision, platform) = self.current().await?;
        Ok((revision, Sight::new(platform, &access.actor, access.role, &access.orgs)))
    }
}

pub(crate) fn key(what: &str, text: &str) -> Result<Key> {
    text.parse().map_err(|cause| Error::BadRequest(format!("{what}: {cause}")))
}
