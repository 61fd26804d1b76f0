//! Rules for sources, and for who may hold them.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{AccountKey, Ident, Key, Name};

use super::{Checker, KeyPath, install_path, section};
use crate::{NameKind, Naming, Source};

impl Checker<'_> {
    pub(super) fn sources(&mut self) {
        for (table, source) in &self.catalog.sources {
            let path = KeyPath::of("sources", table);
            if table.parts().len() != 3 {
                let message = format!("`{table}` is not the full name of a table");
                self.fault(&path, message, "write its three parts: DATABASE.SCHEMA.TABLE");
            }
            self.printable(&path, &table.to_string());
            self.labels(&path, &[("contact", &source.contact)]);
            if let Some(role) = &source.role {
                self.printable(&path.at("role"), role.as_str());
            }
            let role = self.catalog.proxy_role(table, source);
            if let Some(what) = unfit_proxy(&role, &self.catalog.names) {
                let message = format!("`{role}` is {what}, and cannot be a proxy role");
                let help = "every org that reads the table gets all that this role holds; name a role made for this table alone";
                self.fault(&path.at("role"), message, help);
            }
            if source.privileges.is_empty() {
                let help = "list at least one, or leave `privileges` out to get `select`";
                self.fault(&path.at("privileges"), format!("source `{table}` has no privileges"), help);
            }
            if source.accounts.as_ref().is_some_and(BTreeSet::is_empty) {
                let help = "list at least one, or leave `accounts` out for all";
                self.fault(&path.at("accounts"), format!("source `{table}` is in no account"), help);
            }
            for org in source.only_orgs.iter().flatten().filter(|org| !self.catalog.orgs.contains_key(*org)) {
                self.unknown(
                    &path.at("only_orgs").at(org),
                    "org",
                    org,
                    &section("orgs"),
                    self.catalog.orgs.keys(),
                );
            }
        }
    }

    /// Reports a table that no source declares.
    pub(super) fn declared(&mut self, path: &KeyPath, table: &Name) {
        if !self.catalog.sources.contains_key(table) {
            self.unknown(path, "source", table, &section("sources"), self.catalog.sources.keys());
        }
    }

    /// The rules that keep one org's rows from another.
    pub(super) fn holders(&mut self) {
        let catalog = self.catalog;
        let owners: BTreeMap<Name, &Key> =
            catalog.orgs.keys().map(|org| (self.catalog.names_of(org).database(), org)).collect();
        let mut holders = BTreeMap::<(&Name, &AccountKey), BTreeMap<&Key, KeyPath>>::new();
        for (org, declared) in &catalog.orgs {
            for table in &declared.reads {
                let path = KeyPath::of("orgs", org).at("reads").at(table);
                self.declared(&path, table);
                if let Some(source) = catalog.sources.get(table) {
                    self.may_hold(&path, org, table, source, owners.get(&table.database()).copied());
                    holders.entry((table, &declared.account)).or_default().entry(org).or_insert(path);
                }
            }
            for (app, install) in &declared.installs {
                let Some(version) = catalog.version_of(app, install) else { continue };
                let mut seen = BTreeSet::new();
                for (alias, table) in install.tables(version) {
                    let Some((table, source)) = catalog.sources.get_key_value(&table) else { continue };
                    let path = install_path(org, app).at("sources").at(alias);
                    if self.was_read(&path) && seen.insert(table) {
                        self.may_hold(&path, org, table, source, owners.get(&table.database()).copied());
                        holders.entry((table, &declared.account)).or_default().entry(org).or_insert(path);
                    }
                }
            }
        }
        for ((table, _), orgs) in holders {
            self.shared_writes(table, &orgs);
        }
    }

    fn may_hold(&mut self, path: &KeyPath, org: &Key, table: &Name, source: &Source, owner: Option<&Key>) {
        self.is_in_account_of(path, org, table, source, owner);
        let list = KeyPath::of("sources", table).at("only_orgs");
        if !self.was_read(&list) {
            return;
        }
        if !source.allows(org) {
            let message = format!("org `{org}` would read `{table}`, and is not in its `only_orgs`");
            let help =
                format!("give this install another table under `sources`, or add `{org}` to `only_orgs`");
            self.clash(path, &list, message, help);
        } else if let Some(owner) = owner.filter(|owner| *owner != org && source.only_orgs.is_none()) {
            let message =
                format!("org `{org}` would read `{table}`, which is in the database of org `{owner}`");
            let help = format!(
                "if `{owner}` is meant to share it, say so on the source: `only_orgs: [{owner}, {org}]`"
            );
            self.clash(path, &list, message, help);
        }
    }

    fn is_in_account_of(
        &mut self,
        path: &KeyPath,
        org: &Key,
        table: &Name,
        source: &Source,
        owner: Option<&Key>,
    ) {
        let (account, place) = (self.catalog.account_of(org), KeyPath::of("orgs", org).at("account"));
        if !self.was_read(&place) {
            return;
        }
        if !source.is_in(&account) {
            let message =
                format!("org `{org}` would read `{table}`, which its account `{account}` does not have");
            let help =
                format!("give this install another table under `sources`, or add `{account}` to `accounts`");
            self.clash(path, &KeyPath::of("sources", table).at("accounts"), message, help);
        } else if let Some(owner) = owner.filter(|owner| self.catalog.account_of(owner) != account) {
            let message = format!(
                "org `{org}` would read `{table}`, and the database of org `{owner}` is in another account"
            );
            self.clash(path, &place, message, "give this install a table of its own account under `sources`");
        }
    }

    fn shared_writes(&mut self, table: &Name, holders: &BTreeMap<&Key, KeyPath>) {
        let (source, path) = (&self.catalog.sources[table], KeyPath::of("sources", table));

        let mut allowed = holders.iter().filter(|(org, _)| source.allows(org));
        if let (Some((first, _)), Some((second, place))) = (allowed.next(), allowed.next())
            && source.is_writable()
            && !source.shared_writes
            && self.was_read(&path.at("shared_writes"))
        {
            let orgs = match allowed.count() {
                0 => format!("`{first}` and `{second}`"),
                more => format!("`{first}`, `{second}` and {more} more"),
            };
            let message = format!("source `{table}` is writable, and orgs {orgs} hold it");
            let help = "what one org writes there reaches the others; give each its own table, or add `shared_writes: true`";
            self.clash(&path.at("privileges"), place, message, help);
        }
    }
}

/// What kind of role this is, if handing it to an org would hand over more than one table.
fn unfit_proxy(role: &Ident, naming: &Naming) -> Option<&'static str> {
    if role.is_system_role() {
        Some("a system role")
    } else if role.is_public() {
        Some("the role that everyone holds")
    } else if role.as_str() == "EVERGRANT" {
        Some("the engine's own role")
    } else {
        is_org_role(role, naming).then_some("named as an org's role")
    }
}

/// Judged by the name alone, since the roles of a removed org or version outlive their catalog entry.
pub(super) fn is_org_role(role: &Ident, naming: &Naming) -> bool {
    [NameKind::RunnerRole, NameKind::ViewerRole, NameKind::ReaderRole]
        .into_iter()
        .any(|kind| naming.parse(kind, role, &[]).is_some())
}
