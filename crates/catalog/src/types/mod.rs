//! A catalog as declared: sources, apps and orgs. Its JSON form is what a revision stores.

mod data_test;
mod dbt;
mod declared_grant;
mod local_names;
mod logic;
mod period;
mod schedule;
mod tenant;
mod warehouse;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{AccountKey, Credits, Ident, Key, Mode, Name};
pub use imbl::OrdMap;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::{
    data_test::*, dbt::*, declared_grant::*, local_names::*, logic::*, period::*, schedule::*, tenant::*,
    warehouse::*,
};
use crate::{AccountName, NameKind, Naming, OrgNames, Patterns, RunsAs};

/// A clone shares its entries with the original, so an edit and a comparison cost only what differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    pub names: Naming,
    pub sources: OrdMap<Name, Source>,
    pub apps: OrdMap<Key, App>,
    #[serde(deserialize_with = "orgs_as_typed")]
    pub orgs: OrdMap<Key, Org>,
}

fn orgs_as_typed<'de, D: Deserializer<'de>>(from: D) -> Result<OrdMap<Key, Org>, D::Error> {
    let keyed = |(text, mut org): (String, Org)| {
        org.note_spelling(&text);
        Ok((text.parse::<Key>().map_err(serde::de::Error::custom)?, org))
    };
    BTreeMap::<String, Org>::deserialize(from)?.into_iter().map(keyed).collect()
}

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    pub title: Option<String>,
    pub contact: Option<String>,
    pub versions: BTreeMap<u32, Version>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Version {
    /// The tables that it reads, by the alias that its SQL uses.
    #[serde(default)]
    pub sources: BTreeMap<Alias, Name>,
    /// The outputs of other installs that it reads, likewise.
    #[serde(default)]
    pub shared: BTreeMap<Alias, SharedModel>,
    #[serde(default)]
    pub params: BTreeMap<ParamName, Param>,
    pub logic: Logic,
    /// By their names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tests: BTreeMap<ModelName, DataTest>,
    /// The models or outputs that readers get. `None` is all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub publish: Option<BTreeSet<ModelName>>,
    /// The aliases whose tables it reads whole, though they have a tenant column.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub all_rows: BTreeSet<Alias>,
    /// Its hand-written procedure is safe to repeat.
    #[serde(default)]
    pub idempotent: bool,
    pub dashboard: Option<Dashboard>,
}

impl Version {
    pub fn runs_as(&self) -> RunsAs {
        if self.all_rows.is_empty() { RunsAs::Org } else { RunsAs::Install }
    }

    /// False for a dbt project, whose selectors only dbt can resolve.
    pub fn publishes(&self, table: &Ident) -> bool {
        let is_listed = |names: &BTreeSet<ModelName>| names.iter().any(|name| name.table() == *table);
        self.logic.dbt().is_none() && self.publish.as_ref().is_none_or(is_listed)
    }

    /// The sources of its dbt project that have a table behind one of their aliases.
    pub fn dbt_sources(&self) -> BTreeSet<&str> {
        self.sources.keys().chain(self.shared.keys()).filter_map(Alias::dbt_source).collect()
    }
}

/// A workbook in Sigma that shows a version's outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dashboard {
    pub workbook: String,
    pub tag: Option<String>,
    /// The user attribute from which the workbook takes the org's database.
    pub database_attribute: String,
}

/// An output of another install in the same org.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedModel {
    pub app: Key,
    pub variant: Key,
    pub model: ModelName,
    /// Without one, any success of the installed version will do.
    pub max_age: Option<Period>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Param {
    #[serde(rename = "type")]
    pub kind: ParamType,
    /// Without one, every variant must set the parameter.
    pub default: Option<Value>,
    /// Its dbt project escapes the value, so that may hold quotes and backslashes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_quotes: bool,
    /// The name of dbt's var, where that is spelled otherwise than the parameter's key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub var: Option<String>,
}

impl Param {
    pub fn new(kind: ParamType, default: Option<Value>) -> Param {
        Param { kind, default, allow_quotes: false, var: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParamType {
    String,
    Integer,
    Number,
    Boolean,
    /// Its value is text: `2026-03-01`.
    Date,
}

impl ParamType {
    pub fn fits(self, value: &Value) -> bool {
        match (self, value) {
            (ParamType::String, Value::Text(_))
            | (ParamType::Integer | ParamType::Number, Value::Integer(_))
            | (ParamType::Boolean, Value::Boolean(_)) => true,
            (ParamType::Number, Value::Number(number)) => number.is_finite(),
            (ParamType::Date, Value::Text(text)) => {
                text.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == *text)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Boolean(bool),
    Integer(i64),
    Number(f64),
    Text(String),
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde_json::json!(self).fmt(f)
    }
}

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

impl Catalog {
    /// Without the orgs that `keep` rejects.
    pub fn with_orgs(self, keep: impl Fn(&Key) -> bool) -> Catalog {
        Catalog { orgs: self.orgs.into_iter().filter(|(key, _)| keep(key)).collect(), ..self }
    }

    /// Without the sources and the other orgs.
    pub fn only(self, org: &Key) -> Catalog {
        let own = self.orgs.get(org).map(|it| (org.clone(), it.clone()));
        Catalog { sources: OrdMap::new(), orgs: own.into_iter().collect(), ..self }
    }

    /// Each install, after its org and its app.
    pub fn installs(&self) -> impl Iterator<Item = (&Key, &Key, &Install)> {
        self.orgs
            .iter()
            .flat_map(|(org, it)| it.installs.iter().map(move |(app, install)| (org, app, install)))
    }

    /// The sources that not every org may read, each with those that may: its `only_orgs`, or else
    /// the one org that reads it, if that is through an override.
    pub fn private_sources(&self) -> BTreeMap<Name, BTreeSet<Key>> {
        let mut overrides = BTreeSet::new();
        for (_, app, install) in self.installs() {
            let usual = |alias| self.version_of(app, install).and_then(|version| version.sources.get(alias));
            let others = install.sources.iter().filter(|(alias, table)| usual(alias) != Some(table));
            overrides.extend(others.map(|(_, table)| table));
        }
        let mut readers = if overrides.is_empty() { BTreeMap::new() } else { self.readers() };
        readers.retain(|table, orgs| orgs.len() == 1 && overrides.contains(table));
        let private = |(table, source): (&Name, &Source)| {
            Some((table.clone(), source.only_orgs.clone().or_else(|| readers.remove(table))?))
        };
        self.sources.iter().filter_map(private).collect()
    }

    /// Through its installs, and by its `reads`.
    pub fn tables_read_by(&self, org: &Org) -> BTreeSet<Name> {
        let tables = org.installs.iter().filter_map(|(app, it)| Some(it.tables(self.version_of(app, it)?)));
        tables.flat_map(BTreeMap::into_values).chain(org.reads.iter().cloned()).collect()
    }

    /// The orgs that read each table.
    pub fn readers(&self) -> BTreeMap<Name, BTreeSet<Key>> {
        let mut readers = BTreeMap::<Name, BTreeSet<Key>>::new();
        for (key, org) in &self.orgs {
            for table in self.tables_read_by(org) {
                readers.entry(table).or_default().insert(key.clone());
            }
        }
        readers
    }

    /// Each org's members, and the address under which Sigma knows each.
    ///
    /// Sigma keeps the connection and the attributes of an embed with the person and not with the visit.
    /// So one who is in several orgs is another member in each: `name+org@domain`.
    pub fn identities(&self) -> BTreeMap<Key, BTreeMap<String, String>> {
        let mut orgs_with = BTreeMap::<&str, usize>::new();
        self.orgs
            .values()
            .flat_map(|org| &org.members)
            .for_each(|email| *orgs_with.entry(email).or_default() += 1);
        let identity = |org: &Key, email: &String| match orgs_with[email.as_str()] {
            1 => email.clone(),
            _ => email.replacen('@', &format!("+{}@", org.as_str().replace('_', "-")), 1),
        };
        let of_org = |key, members: &BTreeSet<String>| {
            members.iter().map(|email| (email.clone(), identity(key, email))).collect()
        };
        self.orgs.iter().map(|(key, org)| (key.clone(), of_org(key, &org.members))).collect()
    }

    pub fn names_of<'a>(&'a self, org: &'a Key) -> OrgNames<'a> {
        OrgNames::new(org, &self.names, self.orgs.get(org).map(|org| &org.names))
    }

    /// Those that more than one org has as its own.
    pub fn shared_warehouses(&self) -> BTreeSet<Ident> {
        let mut seen = BTreeSet::new();
        self.orgs
            .keys()
            .map(|org| self.names_of(org).warehouse())
            .filter(|it| !seen.insert(it.clone()))
            .collect()
    }

    /// The role that a declared grant is for. `None` if the org lacks that app.
    pub fn role_of(&self, org: &Key, role: &OrgRole) -> Option<Ident> {
        let names = self.names_of(org);
        Some(match role {
            OrgRole::Runner => names.runner_role(),
            OrgRole::Viewer => names.viewer_role(),
            OrgRole::Reader(app) => names.reader_role(app, self.orgs.get(org)?.installs.get(app)?.version),
        })
    }

    pub fn proxy_role(&self, table: &Name, source: &Source) -> Ident {
        source.proxy_role(table, &self.names)
    }

    pub fn version_of(&self, app: &Key, install: &Install) -> Option<&Version> {
        self.apps.get(app)?.versions.get(&install.version)
    }
}
