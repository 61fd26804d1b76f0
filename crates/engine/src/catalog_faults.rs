//! The faults of a catalog that only a server can see, and so `validate` cannot.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_catalog::{Catalog, Fault, KeyPath};
use evergrant_core::{AccountKey, Ident, Key, Scope, comma_list};
use evergrant_reconcile::Records;
use evergrant_snowflake::Securable;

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

/// A new org would otherwise get the data of a removed one. `ledgers` are those of the orgs that stand for a new customer.
pub fn names_of_kept_data(catalog: &Catalog, ledgers: &BTreeMap<Scope, Records>) -> Vec<Fault> {
    let fault = |(scope, ledger): (&Scope, &Records)| {
        let org = scope.org()?;
        let database = catalog.names_of(org).database();
        ledger.get(&Securable::Database(database.clone()).id()).filter(|record| record.owner.is_managed())?;
        Some(fault(
            KeyPath::of("orgs", org),
            format!("database {database} still holds the data of another org that had the key `{org}`"),
            format!(
                "for a new customer, `evergrant purge {org}` or choose another key; for the same one, `evergrant history restore` to a revision of its own time"
            ),
        ))
    };
    ledgers.iter().filter_map(fault).collect()
}

/// The faults of an edit that concern accounts. `known` are those of the settings, and `former` has the account of each
/// added org whose key still has something in Snowflake or Sigma.
pub fn of_accounts(
    [before, after]: [&Catalog; 2],
    known: &BTreeSet<AccountKey>,
    former: &BTreeMap<Key, AccountKey>,
) -> Vec<Fault> {
    let unknown = |path: KeyPath, account: &AccountKey| {
        let help = format!("the settings have {}; add [accounts.{account}] to them first", comma_list(known));
        fault(path, format!("unknown account `{account}`"), help)
    };
    let mut faults = Vec::new();
    for (table, source) in after.sources.iter().filter(|(table, it)| before.sources.get(*table) != Some(it)) {
        let path = KeyPath::of("sources", table).at("accounts");
        faults.extend(
            source
                .accounts
                .iter()
                .flatten()
                .filter(|it| !known.contains(it))
                .map(|it| unknown(path.clone(), it)),
        );
    }
    for (key, org) in before.orgs.iter().filter(|(key, _)| !after.orgs.contains_key(*key)) {
        if !known.contains(&org.account) {
            let message = format!(
                "org `{key}` cannot be removed from account `{}`, which the settings lack",
                org.account
            );
            faults.push(fault(
                KeyPath::of("orgs", key),
                message,
                format!("put [{}] back first", org.account.section()),
            ));
        }
    }
    for (key, org) in &after.orgs {
        let (path, to) = (KeyPath::of("orgs", key).at("account"), &org.account);
        match before.orgs.get(key).map(|it| &it.account).or(former.get(key)) {
            Some(from) if from == to && before.orgs.contains_key(key) => {}
            _ if !known.contains(to) => faults.push(unknown(path, to)),
            Some(from) if from != to => faults.push(fault(
                path,
                format!("org `{key}` has its data in account `{from}`, and that would stay behind"),
                format!(
                    "to move it, add an org with another key in `{to}`, run its apps, and then remove `{key}`; \
                     or remove `{key}`, run `evergrant purge {key}`, and add it again in `{to}`"
                ),
            )),
            _ => {}
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use evergrant_catalog::testing::*;
    use evergrant_reconcile::{Ownership, Record};
    use serde_json::json;

    use super::*;

    #[test]
    fn the_engines_role_is_no_proxy_and_kept_data_is_no_new_orgs() {
        let catalog = catalog(json!({"sources": {"OPEN.S.T": {"role": "ENGINE"}}}));
        let [fault] = own_role_as_proxy(&catalog, &Ident::exact("ENGINE")).try_into().unwrap();
        assert_eq!(fault.path, ["sources", "OPEN.S.T", "role"]);
        let ledger = |org: &str, made| {
            let owner = if made { Ownership::Unknown.created(None) } else { Ownership::Unknown };
            let id = Securable::Database(catalog.names_of(&key(org)).database()).id();
            (Scope::Org(key(org)), Records::from([(id, Record { owner, ..Record::default() })]))
        };
        let [fault] = names_of_kept_data(&catalog, &[ledger("acme", false), ledger("globex", true)].into())
            .try_into()
            .unwrap();
        assert_eq!(fault.path, ["orgs", "globex"]);
    }

    #[test]
    fn an_org_stays_in_its_account_and_that_must_be_in_the_settings() {
        let catalog = |account: Option<&str>| -> Catalog {
            serde_json::from_value(account.map_or(json!({}), |it| json!({"orgs": {"acme": {"account": it}}})))
                .unwrap()
        };
        let known = BTreeSet::from(["default", "eu"].map(|it| it.parse().unwrap()));
        for (before, former, after, says) in [
            (None, None, Some("eu"), ""),
            (None, None, Some("asia"), "unknown account `asia`"),
            (Some("eu"), None, Some("default"), "would stay behind"),
            (Some("eu"), None, Some("asia"), "unknown account `asia`"),
            (None, Some("eu"), Some("default"), "would stay behind"),
            (None, Some("eu"), Some("eu"), ""),
            (Some("eu"), None, None, ""),
            (Some("dropped"), None, Some("dropped"), ""),
            (Some("dropped"), None, None, "which the settings lack"),
        ] {
            let former = BTreeMap::from_iter(former.map(|it| ("acme".parse().unwrap(), it.parse().unwrap())));
            let faults = of_accounts([&catalog(before), &catalog(after)], &known, &former);
            assert_eq!(faults.len(), usize::from(!says.is_empty()), "{before:?} to {after:?}: {faults:?}");
            assert!(faults.iter().all(|it| it.message.contains(says)), "{faults:?}");
        }
    }
}
