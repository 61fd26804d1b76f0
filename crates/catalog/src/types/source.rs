//! A table that apps may read, and the proxy role through which they do.

use std::collections::BTreeSet;

use evergrant_core::{AccountKey, Ident, Key, Name};
use serde::{Deserialize, Serialize};

use crate::{NameKind, Naming, Period};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    pub contact: Option<String>,
    pub proxy: ProxyMode,
    /// A hand-picked name for the proxy role.
    pub role: Option<Ident>,
    pub privileges: BTreeSet<TablePrivilege>,
    /// `None` lets any org read it.
    pub only_orgs: Option<BTreeSet<Key>>,
    /// The accounts that have it. `None` is all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accounts: Option<BTreeSet<AccountKey>>,
    pub shared_writes: bool,
    /// A scheduled run waits while its last change is older than this.
    pub fresh_within: Option<Period>,
    /// Having lost all its rows does not make it late.
    pub may_be_empty: bool,
    /// An org reads only the rows that have one of its tenant values here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant_column: Option<Ident>,
    /// Its latest value is taken for the time of the last load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loaded_at_column: Option<Ident>,
}

impl Default for Source {
    fn default() -> Source {
        Source {
            contact: None,
            proxy: ProxyMode::Managed,
            role: None,
            privileges: [TablePrivilege::Select].into(),
            only_orgs: None,
            accounts: None,
            shared_writes: false,
            fresh_within: None,
            may_be_empty: false,
            tenant_column: None,
            loaded_at_column: None,
        }
    }
}

impl Source {
    /// Someone else makes a watched proxy, and so it has no prefix.
    pub fn proxy_role(&self, table: &Name, naming: &Naming) -> Ident {
        self.role.clone().unwrap_or_else(|| {
            let values: Vec<_> = ["database", "schema", "table"]
                .into_iter()
                .zip(table.parts().iter().map(Ident::as_str))
                .collect();
            let prefix = if self.proxy == ProxyMode::Managed { naming.prefix.as_str() } else { "" };
            Ident::exact(&format!("{prefix}{}", naming.pattern(NameKind::ProxyRole).fill(&values)))
        })
    }

    pub fn allows(&self, org: &Key) -> bool {
        self.only_orgs.as_ref().is_none_or(|orgs| orgs.contains(org))
    }

    pub fn is_writable(&self) -> bool {
        self.privileges.iter().any(|privilege| privilege.writes())
    }
}

/// Whether the engine writes a thing or only checks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProxyMode {
    Managed,
    Watched,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TablePrivilege {
    Select,
    Insert,
    Update,
    Delete,
    Truncate,
    References,
}

impl TablePrivilege {
    pub const ALL: [Self; 6] =
        [Self::Select, Self::Insert, Self::Update, Self::Delete, Self::Truncate, Self::References];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Select => "SELECT",
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Truncate => "TRUNCATE",
            Self::References => "REFERENCES",
        }
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Select | Self::References)
    }
}
