//! Users, roles, database roles and shares, and the grants that lead from them to tables.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use evergrant_core::{Exposure, Name};

use crate::{Grant, Grantee, SELECT, Securable, TableKind};

/// For each principal that a walk has reached, the shortest chain of memberships, from the holder to the held.
/// Both ends are in it.
pub type Chains = BTreeMap<Grantee, Vec<Grantee>>;

type Edges = BTreeMap<Grantee, BTreeSet<Grantee>>;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    held: Edges,
    holders: Edges,
    privileges: BTreeMap<Grantee, BTreeSet<Grant>>,
    /// The same privileges, by what they are on. `None` is the account.
    by_place: BTreeMap<Option<Name>, BTreeSet<Grant>>,
    tables: BTreeMap<Name, Option<TableKind>>,
    imported: BTreeSet<Name>,
    principals: BTreeSet<Grantee>,
}

/// One principal's way to a table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    /// From the principal to the grantee of `grant`.
    pub chain: Vec<Grantee>,
    pub grant: Grant,
    /// Or, for a future grant, the schema or database.
    pub table: Name,
    pub exposure: Exposure,
}

fn holds_public(principal: &Grantee) -> bool {
    matches!(principal, Grantee::Role(_) | Grantee::User(_))
}

/// Each chain starts at `start`.
fn walk(start: &Grantee, next: impl Fn(&Grantee) -> Vec<Grantee>) -> Chains {
    let mut chains = Chains::from([(start.clone(), vec![start.clone()])]);
    let mut queue = VecDeque::from([start.clone()]);
    while let Some(from) = queue.pop_front() {
        for to in next(&from) {
            if !chains.contains_key(&to) {
                chains.insert(to.clone(), [&chains[&from][..], std::slice::from_ref(&to)].concat());
                queue.push_back(to);
            }
        }
    }
    chains
}

fn neighbours(edges: &Edges, of: &Grantee) -> Vec<Grantee> {
    edges.get(of).into_iter().flatten().cloned().collect()
}

/// The memberships that a chain is made of, without the one of PUBLIC, which nobody has granted.
pub fn memberships(chain: &[Grantee]) -> impl Iterator<Item = Grant> {
    chain
        .windows(2)
        .filter(|pair| pair[1] != Grantee::public())
        .map(|pair| Grant::of_held(&pair[1], &pair[0]))
}

impl<'g> Extend<&'g Grant> for Graph {
    fn extend<T: IntoIterator<Item = &'g Grant>>(&mut self, grants: T) {
        grants.into_iter().for_each(|grant| self.add(grant));
    }
}

impl Graph {
    pub fn add(&mut self, grant: &Grant) {
        self.principals.insert(grant.to.clone());
        if let Some(held) = grant.held() {
            self.held.entry(grant.to.clone()).or_default().insert(held.clone());
            self.holders.entry(held.clone()).or_default().insert(grant.to.clone());
            self.principals.insert(held);
            return;
        }
        if let Securable::Table(table) = &grant.on {
            self.tables.entry(table.clone()).or_default();
        }
        self.privileges.entry(grant.to.clone()).or_default().insert(grant.clone());
        if grant.on.path().is_some() || matches!(grant.on, Securable::Inherited { .. }) {
            self.by_place.entry(grant.on.path().cloned()).or_default().insert(grant.clone());
        }
    }

    pub fn add_table(&mut self, table: Name, kind: TableKind) {
        self.tables.insert(table, Some(kind));
    }

    /// Whoever can enter an imported database reads all of it.
    pub fn add_imported(&mut self, database: Name) {
        self.imported.insert(database);
    }

    /// One that may hold nothing but PUBLIC.
    pub fn add_principal(&mut self, principal: Grantee) {
        self.principals.insert(principal);
    }

    pub(crate) fn has_principal(&self, principal: &Grantee) -> bool {
        self.principals.contains(principal)
    }

    pub fn privileges_of(&self, principal: &Grantee) -> impl Iterator<Item = &Grant> {
        self.privileges.get(principal).into_iter().flatten()
    }

    /// The tables at or below a name.
    pub fn tables_in<'a>(&'a self, place: &'a Name) -> impl Iterator<Item = &'a Name> {
        self.tables.range(place..).map(|(name, _)| name).take_while(|name| name.is_within(place))
    }

    pub fn kind_of(&self, table: &Name) -> Option<TableKind> {
        self.tables.get(table).copied().flatten()
    }

    /// A principal and all that has been granted to it, directly or not.
    pub fn below(&self, principal: &Grantee) -> Chains {
        walk(principal, |it| neighbours(&self.held, it))
    }

    /// The same with PUBLIC, which gives all that a session of it can use.
    pub fn usable_by(&self, principal: &Grantee) -> Chains {
        walk(principal, |it| {
            let public = (it == principal && holds_public(it)).then(Grantee::public);
            neighbours(&self.held, it).into_iter().chain(public).collect()
        })
    }

    /// A role and all that hold it, directly or not.
    pub fn above(&self, role: &Grantee) -> Chains {
        let mut chains = walk(role, |it| match *it == Grantee::public() {
            true => self.principals.iter().filter(|it| holds_public(it)).cloned().collect(),
            false => neighbours(&self.holders, it),
        });
        chains.values_mut().for_each(|chain| chain.reverse());
        chains
    }

    /// The grants on a table, a schema or a database, and on what it is in.
    fn grants_around(&self, name: &Name) -> impl Iterator<Item = &Grant> {
        let places = BTreeSet::from([None, Some(name.database()), Some(name.schema()), Some(name.clone())]);
        places.into_iter().filter_map(|place| self.by_place.get(&place)).flatten()
    }

    /// The grants that let a principal enter a database or a schema.
    pub fn entries_to<'a>(&'a self, container: &'a Name) -> impl Iterator<Item = &'a Grant> {
        self.grants_around(container)
            .filter(|grant| grant.enters(container) || self.opens_import(grant, container))
    }

    fn opens_import(&self, grant: &Grant, name: &Name) -> bool {
        matches!(&grant.on, Securable::Database(it) if name.is_within(it) && self.imported.contains(it))
            && !matches!(grant.to, Grantee::DatabaseRole(_))
    }

    /// The grants that give SELECT on a table.
    pub fn reads_of<'a>(&'a self, table: &'a Name) -> impl Iterator<Item = &'a Grant> {
        let kind = self.kind_of(table);
        self.grants_around(table)
            .filter(move |grant| grant.gives_on_table(SELECT, table, kind) || self.opens_import(grant, table))
    }

    /// The future grants that will give SELECT on tables in a schema or a database.
    pub fn future_reads_in<'a>(&'a self, place: &'a Name) -> impl Iterator<Item = &'a Grant> {
        let within = self.by_place.range(Some(place.clone())..);
        let within = within.take_while(|(it, _)| it.as_ref().is_some_and(|it| it.is_within(place)));
        within.flat_map(|(_, grants)| grants).filter(|grant| {
            let is_on_rows = match &grant.on {
                Securable::Future { kind, .. } => TableKind::named(kind).is_some(),
                on => on.is_future(),
            };
            is_on_rows && [SELECT, crate::OWNERSHIP].contains(&grant.privilege.as_str())
        })
    }

    /// These principals and all that hold one, directly or not. The holders of one that `is_followed` refuses are left out.
    pub(crate) fn holding<'a>(
        &'a self,
        roles: impl IntoIterator<Item = &'a Grantee>,
        is_followed: impl Fn(&Grantee) -> bool,
    ) -> HashSet<&'a Grantee> {
        let (mut open, mut found, public) = (Vec::from_iter(roles), HashSet::new(), Grantee::public());
        while let Some(role) = open.pop() {
            if found.insert(role) && is_followed(role) {
                match *role == public {
                    true => open.extend(self.principals.iter().filter(|it| holds_public(it))),
                    false => open.extend(self.holders.get(role).into_iter().flatten()),
                }
            }
        }
        found
    }

    /// The principals that can enter a schema and its database, through any of their roles.
    pub fn entering_schema(&self, schema: &Name) -> HashSet<Grantee> {
        let database = schema.database();
        let [outer, inner] =
            [&database, schema].map(|it| self.holding(self.entries_to(it).map(|it| &it.to), |_| true));
        inner.intersection(&outer).map(|it| (*it).clone()).collect()
    }

    /// Every way to these tables: one for each principal and each grant that gives SELECT.
    pub fn paths_to<'a>(&self, tables: impl IntoIterator<Item = &'a Name>) -> Vec<Path> {
        let (mut above, mut entering) = (BTreeMap::new(), BTreeMap::new());
        let mut paths = Vec::new();
        for table in tables {
            let inside = entering.entry(table.schema()).or_insert_with_key(|it| self.entering_schema(it));
            for grant in self.reads_of(table) {
                let chains = above.entry(grant.to.clone()).or_insert_with_key(|it| self.above(it));
                paths.extend(chains.iter().map(|(principal, chain)| Path {
                    chain: chain.clone(),
                    grant: grant.clone(),
                    table: table.clone(),
                    exposure: if inside.contains(principal) { Exposure::Live } else { Exposure::Latent },
                }));
            }
        }
        paths
    }

    /// Every way to the tables that are yet to be made in a schema or a database.
    pub fn future_paths_in(&self, place: &Name) -> Vec<Path> {
        let paths = |grant: &Grant| {
            let (grant, table) = (grant.clone(), grant.on.path().unwrap_or(place).clone());
            let chains = self.above(&grant.to).into_values();
            chains.map(move |chain| Path {
                chain,
                grant: grant.clone(),
                table: table.clone(),
                exposure: Exposure::Future,
            })
        };
        self.future_reads_in(place).flat_map(paths).collect()
    }

    /// The schemas at or below a name that a grant is on, or that have a table.
    pub fn schemas_in(&self, place: &Name) -> BTreeSet<Name> {
        let granted = self.by_place.range(Some(place.clone())..).map_while(|(it, _)| it.as_ref());
        let known = granted.take_while(|it| it.is_within(place)).chain([place]).chain(self.tables_in(place));
        known.filter(|it| it.parts().len() > 1).map(Name::schema).collect()
    }
}
