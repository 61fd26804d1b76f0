//! Rules for tenant columns, tenant values and `all_rows`.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use evergrant_core::{Ident, Key, Name};

use super::{Checker, KeyPath, install_path, version_path};
use crate::{Install, Org, Piece, Version};

/// It keeps a slice's definition far below the size of a statement that Snowflake takes.
const MOST_TENANT_VALUES: usize = 1000;
const LONGEST_TENANT_VALUE: usize = 255;

impl Checker<'_> {
    pub(super) fn slices(&mut self) {
        let catalog = self.catalog;
        for (table, source) in &catalog.sources {
            let path = KeyPath::of("sources", table);
            let columns =
                [("tenant_column", &source.tenant_column), ("loaded_at_column", &source.loaded_at_column)];
            for (key, column) in columns {
                self.printable(&path.at(key), column.as_ref().map_or("", Ident::as_str));
            }
            if source.tenant_column.is_some() && source.is_writable() {
                let message = format!("source `{table}` has a `tenant_column`, and orgs may write to it");
                let help = "a slice can only be read; give each org that writes a table of its own";
                self.clash(&path.at("privileges"), &path.at("tenant_column"), message, help);
            }
        }
        for (key, app) in &catalog.apps {
            for (number, version) in &app.versions {
                self.all_rows(&version_path(key, *number), version);
            }
        }
        self.tenant_values();
        for (key, org) in &catalog.orgs {
            for table in &org.reads {
                self.has_tenant_value(&KeyPath::of("orgs", key).at("reads").at(table), key, table);
            }
            for (app, install) in &org.installs {
                if let Some(version) = catalog.version_of(app, install) {
                    self.sliced_install(key, app, install, version);
                    self.models_shared_from_all_rows(key, org, app, version);
                }
            }
        }
    }

    fn all_rows(&mut self, home: &KeyPath, version: &Version) {
        let path = home.at("all_rows");
        for alias in version.all_rows.iter().filter(|alias| !version.sources.contains_key(alias)) {
            self.unknown(&path.at(alias), "source alias", alias, &home.at("sources"), version.sources.keys());
        }
        let publishes_all = version.publish.is_none() && version.logic.dbt().is_none();
        if !version.all_rows.is_empty() && publishes_all && self.was_read(&home.at("publish")) {
            let help =
                "list the models that hold nothing of other orgs but totals: `publish: [one, another]`";
            self.fault(&path, "a version with `all_rows` must say what it publishes", help);
        }
    }

    fn tenant_values(&mut self) {
        let orgs = &self.catalog.orgs;
        let mut holders =
            BTreeMap::<(&evergrant_core::AccountKey, &String), Vec<(&Key, Option<&Ident>)>>::new();
        for (key, org) in orgs {
            let path = KeyPath::of("orgs", key).at("tenant");
            let entries = org.tenant.as_ref().map(|it| it.entries()).unwrap_or_default();
            if entries.len() > MOST_TENANT_VALUES {
                let message = format!(
                    "org `{key}` has {} tenant values, and the limit is {MOST_TENANT_VALUES}",
                    entries.len()
                );
                self.fault(&path, message, "slice by a column that names the customer, such as its account");
                continue;
            }
            for (column, value) in entries {
                self.printable(&path, value);
                if value.trim().is_empty() || value.chars().count() > LONGEST_TENANT_VALUE {
                    let message = format!(
                        "a tenant value must have from 1 to {LONGEST_TENANT_VALUE} characters, and not only spaces"
                    );
                    self.fault(&path, message, "write it as the table has it");
                }
                let others = holders.entry((&org.account, value)).or_default();
                let clashes = |(other, other_column): &&(&Key, Option<&Ident>)| {
                    let is_agreed = org.shares_tenant_with.contains(*other)
                        && orgs[*other].shares_tenant_with.contains(key);
                    *other != key
                        && !is_agreed
                        && column.zip(*other_column).is_none_or(|(one, another)| one == another)
                };
                if let Some((other, _)) = others.iter().find(clashes) {
                    let message = format!("orgs `{other}` and `{key}` both have the tenant value `{value}`");
                    let help = format!(
                        "if they are meant to see the same rows, give `{key}` `shares_tenant_with: [{other}]`, and `{other}` `shares_tenant_with: [{key}]`"
                    );
                    self.clash(&path, &KeyPath::of("orgs", other).at("tenant"), message, help);
                }
                others.push((key, column));
            }
        }
    }

    fn has_tenant_value(&mut self, path: &KeyPath, org: &Key, table: &Name) {
        let filter = self.catalog.tenant_filter(org, table).filter(|it| it.values.is_empty());
        if let Some(filter) = filter.filter(|_| self.was_read(&KeyPath::of("orgs", org).at("tenant"))) {
            let message = format!(
                "org `{org}` would read `{table}`, and has no tenant value for its column {}",
                filter.column
            );
            let help = "give the org `tenant:`, with the value that its rows have there";
            self.clash(path, &KeyPath::of("sources", table).at("tenant_column"), message, help);
        }
    }

    fn sliced_install(&mut self, org: &Key, app: &Key, install: &Install, version: &Version) {
        let (catalog, home) = (self.catalog, version_path(app, install.version));
        for (alias, table) in install.tables(version) {
            let path = install_path(org, app).at("sources").at(&alias);
            let (Some(source), true) = (catalog.sources.get(&table), self.was_read(&path)) else { continue };
            let (declared, usual) = (KeyPath::of("sources", &table), &version.sources[&alias]);
            if catalog.is_sliced(&table) && version.logic.is_watched() {
                let message = format!(
                    "`{app}` has a watched procedure, which would read `{table}` by its name and not through a slice"
                );
                let help = "let the engine keep the procedure, or give the org the table under `reads` and have the procedure read the slice";
                self.clash(&path, &declared.at("tenant_column"), message, help);
            } else if catalog.is_sliced(&table) {
                self.has_tenant_value(&path, org, &table);
            } else if self.was_read(&declared.at("tenant_column")) {
                let is_own = source.only_orgs.as_ref().map_or_else(
                    || table.is_within(&catalog.names_of(org).database()),
                    |orgs| orgs.iter().all(|it| it == org),
                );
                if catalog.is_sliced(usual) && !is_own {
                    let message = format!(
                        "`{alias}` stands for a slice of `{usual}`, and org `{org}` would read all of `{table}` in its place"
                    );
                    let help = format!(
                        "give that source a `tenant_column`, or `only_orgs: [{org}]` if all its rows are this org's"
                    );
                    self.clash(&path, &declared, message, help);
                } else if version.logic.calls(&Piece::Tenant(alias.clone())) {
                    let message =
                        format!("`{app}` calls `tenant('{alias}')`, and `{table}` has no `tenant_column`");
                    self.clash(&path, &home, message, "give the source a `tenant_column`");
                }
            }
        }
    }

    fn models_shared_from_all_rows(&mut self, key: &Key, org: &Org, app: &Key, version: &Version) {
        for shared in version.shared.values() {
            let Some(install) = org.installs.get(&shared.app) else { continue };
            // What a dbt project publishes is known only when it runs. The org's runner is granted nothing else.
            let producer =
                self.catalog.version_of(&shared.app, install).filter(|it| it.logic.dbt().is_none());
            if producer.is_some_and(|it| !it.all_rows.is_empty() && !it.publishes(&shared.model.table())) {
                let message = format!(
                    "`{app}` reads model `{}` of `{}`, which has `all_rows` and does not publish it",
                    shared.model, shared.app
                );
                let help = "it may hold every org's rows; read a published model instead";
                self.clash(
                    &install_path(key, app),
                    &version_path(&shared.app, install.version).at("publish"),
                    message,
                    help,
                );
            }
        }
    }
}
