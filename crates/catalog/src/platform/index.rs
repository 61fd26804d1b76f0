//! What the orgs of a catalog have and need, looked up from the other end.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use evergrant_core::{Ident, Key, Need, Scope};
use imbl::OrdMap;

use crate::{Catalog, Org, RunnerNames};

/// Something that two orgs, or an org and a source, can have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    Role(Ident),
    User(Ident),
    Database(Ident),
    Warehouse(Ident),
    Share(Ident),
    Team(String),
    Connection(String),
    TenantValue(String),
    /// See [`Term::mailbox`].
    Mailbox(String),
    /// The database or warehouse that a declared grant is on or in.
    GrantWithin(Ident),
}

impl Term {
    /// An address without its `+` part, since that is all in which a member's identities differ.
    pub fn mailbox(email: &str) -> Term {
        let (name, domain) = email.split_once('@').unwrap_or((email, ""));
        Term::Mailbox(format!("{}@{domain}", name.split_once('+').map_or(name, |(bare, _)| bare)))
    }

    /// All through which an org can clash with another, the tables that it reads aside.
    pub fn of_org(catalog: &Catalog, key: &Key, org: &Org) -> Vec<Term> {
        // Every field is named, so that whoever adds one has to decide whether it concerns other orgs.
        let Org {
            members,
            tenant,
            share_with,
            grants,
            installs,
            account: _,
            typed_as: _,
            title: _,
            contact: _,
            mode: _,
            suspended: _,
            reads: _,
            shares_tenant_with: _,
            credit_quota: _,
            names: _,
            warehouse: _,
        } = org;
        let names = catalog.names_of(key);
        let mut terms = vec![
            Term::Role(names.runner_role()),
            Term::Role(names.viewer_role()),
            Term::User(names.runner_user()),
            Term::User(names.viewer_user()),
            Term::Database(names.database().first().clone()),
            Term::Warehouse(names.warehouse()),
            Term::Team(names.team()),
            Term::Connection(names.connection()),
        ];
        for (app, install) in installs {
            terms.push(Term::Role(names.reader_role(app, install.version)));
            if let Some(version) = catalog.version_of(app, install) {
                let RunnerNames { user, role } = names.runner(app, version.runs_as());
                terms.extend([Term::Role(role), Term::User(user)]);
            }
        }
        terms.extend(share_with.iter().map(|account| Term::Share(names.share(account))));
        terms.extend(tenant.iter().flat_map(|it| it.entries()).map(|(_, it)| Term::TenantValue(it.clone())));
        terms.extend(members.iter().map(|email| Term::mailbox(email)));
        terms.extend(grants.iter().map(|grant| Term::GrantWithin(grant.on.name.first().clone())));
        terms
    }
}

/// Each key's values, in order. A clone shares all that neither copy changes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Multimap<K: Ord, V>(OrdMap<K, Arc<[V]>>);

impl<K: Ord, V> Default for Multimap<K, V> {
    fn default() -> Self {
        Multimap(OrdMap::new())
    }
}

impl<K: Ord + Clone, V: Ord + Clone> Multimap<K, V> {
    pub fn get(&self, key: &K) -> &[V] {
        self.0.get(key).map_or(&[], |values| values)
    }

    pub fn shared(&self, key: &K) -> Arc<[V]> {
        self.0.get(key).cloned().unwrap_or_default()
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }

    fn replace(&mut self, old: Vec<(K, V)>, new: Vec<(K, V)>) {
        let mut changes = BTreeMap::<K, [BTreeSet<V>; 2]>::new();
        for (side, pairs) in [old, new].into_iter().enumerate() {
            pairs
                .into_iter()
                .for_each(|(key, value)| _ = changes.entry(key).or_default()[side].insert(value));
        }
        for (key, [old, new]) in changes.into_iter().filter(|(_, [old, new])| old != new) {
            let staying = self.get(&key).iter().filter(|it| !old.contains(it)).cloned();
            let mut values = Vec::from_iter(staying.chain(new));
            values.sort();
            if values.is_empty() {
                self.0.remove(&key);
            } else {
                self.0.insert(key, values.into());
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Index {
    /// The orgs that have each term. A source has its proxy role, whether or not it is in use.
    pub terms: Multimap<Term, Scope>,
    /// The installs that read each source, and those that run dbt.
    pub needs: Multimap<Scope, Need>,
}

impl Index {
    /// `old` and `new` may leave out any org or source that is the same in both.
    pub fn replace(&mut self, old: &Catalog, new: &Catalog) {
        self.terms.replace(terms(old), terms(new));
        self.needs.replace(needs(old), needs(new));
    }
}

fn terms(catalog: &Catalog) -> Vec<(Term, Scope)> {
    let of_orgs = catalog.orgs.iter().flat_map(|(key, org)| {
        Term::of_org(catalog, key, org).into_iter().map(|term| (term, Scope::Org(key.clone())))
    });
    let proxies = catalog
        .sources
        .iter()
        .map(|(table, source)| (Term::Role(catalog.proxy_role(table, source)), Scope::Source(table.clone())));
    of_orgs.chain(proxies).collect()
}

fn needs(catalog: &Catalog) -> Vec<(Scope, Need)> {
    let mut found = Vec::new();
    for (key, org) in &catalog.orgs {
        found.extend(org.reads.iter().map(|table| (Scope::Source(table.clone()), Need::of_reads(key))));
        for (app, install) in &org.installs {
            let Some(version) = catalog.version_of(app, install) else { continue };
            let need = Need { org: key.clone(), app: app.clone(), version: install.version };
            let sources = install.tables(version).into_values().map(Scope::Source);
            found.extend(sources.chain(version.logic.dbt().map(|_| Scope::Dbt)).map(|it| (it, need.clone())));
        }
    }
    found
}
