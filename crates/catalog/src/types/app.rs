//! An app and its versions.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Ident, Key, Name};
use serde::{Deserialize, Serialize};

use crate::{Alias, DataTest, Logic, ModelName, Param, ParamName, Period, RunsAs};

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
