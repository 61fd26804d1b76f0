//! Scopes, and the installs that need what is in them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{Key, Name, ResourceId};

/// The resources that are planned and written together, by one worker at a time, through one provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub enum Scope {
    /// The account itself. It has no resources, only findings about the engine's own role.
    Account,
    /// The dbt that the servers run.
    Dbt,
    Source(Name),
    Org(Key),
    /// One resource that the dashboards of several orgs need.
    Shared(ResourceId),
    /// An org's dashboards. They are a scope of their own, so that neither service holds up the other.
    Dashboards(Key),
}

impl Scope {
    /// Its org, unless orgs share it.
    pub fn org(&self) -> Option<&Key> {
        match self {
            Scope::Org(org) | Scope::Dashboards(org) => Some(org),
            Scope::Account | Scope::Dbt | Scope::Source(_) | Scope::Shared(_) => None,
        }
    }

    pub fn source(&self) -> Option<&Name> {
        if let Scope::Source(table) = self { Some(table) } else { None }
    }

    /// Whether each Snowflake account has a scope of this name.
    pub fn is_in_each_account(&self) -> bool {
        matches!(self, Scope::Account | Scope::Dbt | Scope::Source(_))
    }

    /// Whether it is about dashboards, and not about data.
    pub fn is_of_dashboards(&self) -> bool {
        match self {
            Scope::Shared(_) | Scope::Dashboards(_) => true,
            Scope::Account | Scope::Dbt | Scope::Source(_) | Scope::Org(_) => false,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scope::Account => f.write_str("account"),
            Scope::Dbt => f.write_str("dbt"),
            Scope::Source(table) => write!(f, "source:{table}"),
            Scope::Org(org) => write!(f, "org:{org}"),
            Scope::Shared(id) => f.write_str(id),
            Scope::Dashboards(org) => write!(f, "dashboards:{org}"),
        }
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Scope, String> {
        let scope = match text.split_once(':') {
            Some(("source", table)) => table.parse().ok().map(Scope::Source),
            Some(("org", org)) => org.parse().ok().map(Scope::Org),
            Some(("dashboards", org)) => org.parse().ok().map(Scope::Dashboards),
            Some((_, rest)) => rest.contains(':').then(|| Scope::Shared(text.to_owned().into())),
            None => [Scope::Account, Scope::Dbt].into_iter().find(|scope| scope.to_string() == text),
        };
        scope.ok_or_else(|| format!("`{text}` is not a scope"))
    }
}

/// An install that needs a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need {
    pub org: Key,
    pub app: Key,
    pub version: u32,
}

impl Need {
    /// Stands for an org's `reads`, which no install needs.
    pub fn of_reads(org: &Key) -> Need {
        Need { org: org.clone(), app: Key::default_variant(), version: u32::MAX }
    }

    pub fn is_install(&self) -> bool {
        self.version != u32::MAX
    }
}
