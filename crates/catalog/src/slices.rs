//! Slices: each org's own rows of a table that has a tenant column.

use std::collections::BTreeSet;

use evergrant_core::{Ident, Key, Name, TenantFilter};
use serde::{Deserialize, Serialize};

use crate::{Catalog, Install, Version};

/// A secure view in the org's database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub name: Name,
    pub source: Name,
    pub tenant: TenantFilter,
}

impl Install {
    /// The tables behind the version's `all_rows`.
    pub fn all_rows_tables(&self, version: &Version) -> BTreeSet<Name> {
        let tables = self.tables(version).into_iter();
        tables.filter(|(alias, _)| version.all_rows.contains(alias)).map(|(_, table)| table).collect()
    }
}

impl Catalog {
    pub fn is_sliced(&self, table: &Name) -> bool {
        self.sources.get(table).is_some_and(|source| source.tenant_column.is_some())
    }

    /// `None` if the source has no tenant column.
    pub fn tenant_filter(&self, org: &Key, table: &Name) -> Option<TenantFilter> {
        Some(self.filter_on(org, self.sources.get(table)?.tenant_column.as_ref()?))
    }

    pub fn filter_on(&self, org: &Key, column: &Ident) -> TenantFilter {
        let tenant = self.orgs.get(org).and_then(|org| org.tenant.as_ref());
        TenantFilter {
            column: column.clone(),
            values: tenant.map(|it| it.values_in(column)).unwrap_or_default(),
        }
    }

    pub fn slice(&self, org: &Key, table: &Name) -> Option<Slice> {
        let tenant = self.tenant_filter(org, table)?;
        Some(Slice { name: self.names_of(org).slice(table), source: table.clone(), tenant })
    }
}

/// The reasons to ask first, if an edit lets orgs read all of a table of which they had slices.
pub fn unsliced(before: &Catalog, after: &Catalog) -> Vec<String> {
    let opened = after.sources.keys().filter(|table| before.is_sliced(table) && !after.is_sliced(table));
    opened
        .map(|table| {
            format!(
                "this removes `tenant_column` from {table}, so each org that reads it gets every org's rows"
            )
        })
        .collect()
}

/// A sentence for each install that an edit lets read all of a sliced table.
pub fn newly_reading_all_rows(before: &Catalog, after: &Catalog) -> Vec<String> {
    let whole = |catalog: &Catalog| {
        let of_install =
            |(org, app, install): (&Key, &Key, &Install)| {
                let tables = catalog.version_of(app, install).map(|version| install.all_rows_tables(version));
                let sliced = tables.into_iter().flatten().filter(|table| catalog.is_sliced(table));
                Vec::from_iter(sliced.map(|table| {
                    format!("{org}/{app} has `all_rows`, and reads every org's rows of {table}")
                }))
            };
        BTreeSet::from_iter(catalog.installs().flat_map(of_install))
    };
    whole(after).difference(&whole(before)).cloned().collect()
}

/// The values of a table that one of `own` may be a slip for.
pub fn near_values(own: &BTreeSet<String>, found: &[String]) -> Vec<String> {
    const MOST: usize = 5;
    let bare = |text: &str| {
        let letters = String::from_iter(text.chars().filter(|c| c.is_alphanumeric())).to_lowercase();
        letters.trim_start_matches('0').to_owned()
    };
    let alike = found.iter().filter(|it| own.iter().any(|value| bare(value) == bare(it))).cloned();
    let slips = own.iter().filter_map(|value| crate::nearest(value, found));
    BTreeSet::from_iter(alike.chain(slips)).into_iter().take(MOST).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{patched, testing::*};

    #[test]
    fn an_edit_is_told_of_if_it_opens_a_sliced_table_to_anyone_new() {
        let column = |name| json!({"sources": {"OPEN.S.T": {"tenant_column": name}}});
        let all_rows = || json!({"apps": {"sales": {"versions": {"1": {"all_rows": ["t"]}}}}});
        let (whole, sliced) = (catalog(json!({})), catalog(column(json!("BRAND"))));
        let compared = patched(&sliced, &all_rows()).unwrap();
        for (before, edit, opened, reading) in [
            (&sliced, column(json!(null)), 1, 0),
            (&sliced, column(json!("SHOP")), 0, 0),
            (&whole, column(json!("SHOP")), 0, 0),
            (&sliced, all_rows(), 0, 2),
            (&whole, all_rows(), 0, 0),
            (&compared, json!({}), 0, 0),
        ] {
            let after = patched(before, &edit).unwrap();
            let told = [unsliced(before, &after), newly_reading_all_rows(before, &after)];
            assert_eq!(told.each_ref().map(Vec::len), [opened, reading], "{edit}");
            assert!(told.concat().iter().all(|it| it.contains("OPEN.S.T")), "{told:?}");
        }
        let slices = [&whole, &sliced].map(|it| it.slice(&key("acme"), &name("OPEN.S.T")).map(|it| it.name));
        assert_eq!(slices, [None, Some(name("ACME__DB._SLICES.OPEN__S__T"))]);
    }

    #[test]
    fn a_value_is_near_if_it_differs_in_case_marks_leading_zeros_or_by_a_slip() {
        let found = ["Ben & Jo's", "7", "70", "Northwind", "Other"].map(String::from);
        for (own, near) in [("ben_jos", "Ben & Jo's"), ("007", "7"), ("Nortwind", "Northwind"), ("Acme", "")]
        {
            assert_eq!(near_values(&[own.into()].into(), &found).join("|"), near);
        }
    }
}
