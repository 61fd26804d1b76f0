//! The faults of a catalog that only a server can see, and so `validate` cannot.

use std::collections::BTreeMap;

use crate::{
    Ident,
    catalog::{Catalog, Fault, KeyPath},
    ledger::Ledger,
    resource::{Scope, Securable},
};

fn fault(path: KeyPath, message: String, help: String) -> Fault {
    Fault { path: path.0, message, help: Some(help), other_path: None }
}

pub fn own_role_as_proxy(catalog: &Catalog, engine_role: &Ident) -> Vec<Fault> {
    let sources =
        catalog.sources.iter().filter(|(table, source)| catalog.proxy_role(table, source) == *engine_role);
    let fault = |(table, _)| {
        fault(
            KeyPath::of("sources", table).at("role"),
            format!("{engine_role} is the engine's own role, which would open every org to every other"),
            "name a role that has only this source".into(),
        )
    };
    sources.map(fault).collect()
}

/// A new org would otherwise get the data of a removed one. `ledgers` are those of the new orgs.
pub fn names_of_kept_data(catalog: &Catalog, ledgers: &BTreeMap<Scope, Ledger>) -> Vec<Fault> {
    let fault = |(scope, ledger): (&Scope, &Ledger)| {
        let org = scope.org()?;
        let database = catalog.names_of(org).database();
        ledger.get(&Securable::Database(database.clone()).id()).filter(|entry| entry.record.made)?;
        Some(fault(
            KeyPath::of("orgs", org),
            format!("database {database} still holds the data of an earlier org `{org}`"),
            format!(
                "for a new customer, `evergrant purge {org}` or choose another key; for the same one, `evergrant history restore`"
            ),
        ))
    };
    ledgers.iter().filter_map(fault).collect()
}
