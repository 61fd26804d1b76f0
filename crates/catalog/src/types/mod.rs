//! A catalog as declared: sources, apps and orgs. Its JSON form is what a revision stores.

mod app;
mod data_test;
mod dbt;
mod declared_grant;
mod local_names;
mod logic;
mod org;
mod param;
mod period;
mod schedule;
mod source;
mod tenant;
mod warehouse;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Ident, Key, Name};
pub use imbl::OrdMap;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::{
    app::*, data_test::*, dbt::*, declared_grant::*, local_names::*, logic::*, org::*, param::*, period::*,
    schedule::*, source::*, tenant::*, warehouse::*,
};
use crate::{Naming, OrgNames};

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
