//! An org, its installs and their variants.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{AccountKey, Credits, Key, Mode, Name};
use serde::{Deserialize, Serialize};

use crate::{
    AccountName, Alias, DeclaredGrant, ParamName, Patterns, Period, Tenant, Value, Version, Warehouse,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Org {
    /// The Snowflake account that it lives in.
    #[serde(skip_serializing_if = "AccountKey::is_default")]
    pub account: AccountKey,
    /// Its key as it was declared, if `org()` gives it otherwise. An install may come long after the org.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed_as: Option<String>,
    pub title: Option<String>,
    pub contact: Option<String>,
    /// Overrides the `sync.mode` setting.
    pub mode: Option<Mode>,
    /// Its service users lose their roles, and nothing runs.
    pub suspended: bool,
    /// The email addresses, in lower case, of those who may see its dashboards.
    pub members: BTreeSet<String>,
    /// Sources that its runner role holds outside any app.
    pub reads: BTreeSet<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Tenant>,
    /// Two orgs may have a tenant value in common only if each lists the other.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub shares_tenant_with: BTreeSet<Key>,
    /// The Snowflake accounts that get its publications.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub share_with: BTreeSet<AccountName>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub grants: BTreeSet<DeclaredGrant>,
    /// For a calendar month, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credit_quota: Option<Credits>,
    /// Its own, in place of the catalog's.
    pub names: Patterns,
    pub warehouse: Warehouse,
    pub installs: BTreeMap<Key, Install>,
}

impl Org {
    /// Keeps the key that declares it, unless that is in its usual spelling.
    pub(crate) fn note_spelling(&mut self, typed: &str) {
        let typed = typed.trim();
        if typed.parse().is_ok_and(|key: Key| key.as_str() != typed) {
            self.typed_as = Some(typed.into());
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Install {
    pub version: u32,
    /// Replaces tables of the version, by alias.
    #[serde(default)]
    pub sources: BTreeMap<Alias, Name>,
    /// As listed; read them through [`Install::all_variants`].
    #[serde(default)]
    pub variants: BTreeMap<Key, Variant>,
    pub custom: Option<Custom>,
}

impl Install {
    /// The listed variants, or `default` if there are none.
    pub fn all_variants(&self) -> BTreeMap<Key, Variant> {
        if self.variants.is_empty() {
            return [(Key::default_variant(), Variant::default())].into();
        }
        self.variants.clone()
    }

    /// The table behind each alias of `version` in this install.
    pub fn tables(&self, version: &Version) -> BTreeMap<Alias, Name> {
        let table = |alias: &Alias, usual: &Name| self.sources.get(alias).unwrap_or(usual).clone();
        version.sources.iter().map(|(alias, usual)| (alias.clone(), table(alias, usual))).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Custom {
    pub maintainer: Option<String>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variant {
    pub params: BTreeMap<ParamName, Value>,
    /// Cron, or one of [`SCHEDULE_WORDS`].
    pub schedule: Option<String>,
    pub timezone: Option<String>,
    pub timeout: Option<Period>,
    pub wait_for_data: Option<Period>,
}
