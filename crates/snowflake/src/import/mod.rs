//! From an account that is laid out by hand, or by another tool, to a catalog of it.

mod faults;
mod grants;
mod installs;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_catalog::{Catalog, NameKind, Naming, Org, ProxyMode, Source, TablePrivilege};
use evergrant_core::{Ident, Key, Mode, Name};
use jiff::Timestamp;
use serde::Serialize;

use crate::{Grant, Grantee, OWNERSHIP, Securable};

/// An account as its usage views show it.
#[derive(Debug, Default)]
pub struct Snapshot {
    /// With when each was created.
    pub roles: BTreeMap<Ident, Timestamp>,
    /// With when each was made. A procedure has no arguments here.
    pub grants: BTreeMap<Grant, Timestamp>,
    pub procedures: Vec<Procedure>,
}

#[derive(Debug)]
pub struct Procedure {
    pub name: Name,
    /// Names and canonical types.
    pub arguments: Vec<(String, String)>,
    pub body: String,
}

#[derive(Debug, Serialize)]
pub struct Import {
    #[serde(skip)]
    pub catalog: Catalog,
    /// What is wrong in the account.
    pub faults: Vec<ImportFault>,
    /// What the catalog does not describe, and why.
    pub unplaced: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ImportFault {
    /// A cause of `why`, or `cross_org_access`.
    pub kind: &'static str,
    pub detail: String,
}

struct Importer<'a> {
    snapshot: &'a Snapshot,
    by_role: BTreeMap<&'a Ident, Vec<&'a Grant>>,
    /// Each table that exists, and when its owner got it.
    tables: BTreeMap<&'a Name, Timestamp>,
    proxies: BTreeMap<Ident, Name>,
    /// The roles that belong to an org.
    own_roles: BTreeMap<Ident, Key>,
    out: Import,
}

/// Every org is in observe mode, every proxy role and procedure is watched, and nothing has a schedule.
pub fn import(snapshot: &Snapshot, names: &Naming) -> Import {
    let mut by_role = BTreeMap::<&Ident, Vec<&Grant>>::new();
    let mut tables = BTreeMap::new();
    for (grant, at) in &snapshot.grants {
        if let Grantee::Role(role) = &grant.to {
            by_role.entry(role).or_default().push(grant);
        }
        if let (OWNERSHIP, Securable::Table(table)) = (grant.privilege.as_str(), &grant.on) {
            tables.insert(table, *at);
        }
    }
    let out = Import {
        catalog: Catalog { names: names.clone(), ..Catalog::default() },
        faults: Vec::new(),
        unplaced: Vec::new(),
    };
    let mut importer =
        Importer { snapshot, by_role, tables, proxies: BTreeMap::new(), own_roles: BTreeMap::new(), out };
    importer.orgs();
    importer.sources();
    importer.installs();
    importer.holdings();
    importer.find_broken_proxies();
    importer.find_leaks();
    importer.declared_grants();
    let mut out = importer.out;
    // What nobody reads has no place in a catalog, and would only be noise there.
    let used: BTreeSet<Name> = out.catalog.orgs.keys().flat_map(|org| needs(&out.catalog, org)).collect();
    for table in Vec::from_iter(out.catalog.sources.keys().filter(|it| !used.contains(it)).cloned()) {
        out.catalog.sources.remove(&table);
        out.unplaced.push(format!("{table} has a proxy role that no org holds or seems to need."));
    }
    out
}

fn needs(catalog: &Catalog, org: &Key) -> BTreeSet<Name> {
    catalog.tables_read_by(&catalog.orgs[org])
}

impl<'a> Importer<'a> {
    fn grants_to(&self, role: &Ident) -> impl Iterator<Item = &'a Grant> + use<'a> {
        self.by_role.get(role).cloned().into_iter().flatten()
    }

    fn held_by(&self, role: &Ident) -> impl Iterator<Item = &'a Ident> + use<'a> {
        self.grants_to(role).filter_map(Grant::role)
    }

    fn org_keys(&self) -> Vec<Key> {
        self.out.catalog.orgs.keys().cloned().collect()
    }

    fn orgs(&mut self) {
        let catalog = &mut self.out.catalog;
        for role in self.snapshot.roles.keys() {
            let org = catalog
                .names
                .parse(NameKind::RunnerRole, role, &[])
                .and_then(|values| values.get("org")?.parse().ok());
            catalog.orgs.extend(org.map(|org| (org, Org { mode: Some(Mode::Observe), ..Org::default() })));
        }
        let owned: BTreeSet<&Securable> =
            self.snapshot.grants.keys().filter(|it| it.privilege == OWNERSHIP).map(|it| &it.on).collect();
        let mut missing = Vec::new();
        for org in catalog.orgs.keys() {
            let (names, upper) = (catalog.names_of(org), org.upper());
            let is_reader = |role: &&Ident| {
                role.as_str().contains(&upper)
                    && catalog.names.parse(NameKind::ReaderRole, role, &[("org", &upper)]).is_some()
            };
            let own = self
                .snapshot
                .roles
                .keys()
                .filter(is_reader)
                .cloned()
                .chain([names.runner_role(), names.viewer_role()]);
            // A reader of `big_co` may also fit `big`. The longer key comes later, and wins.
            self.own_roles.extend(own.map(|role| (role, org.clone())));
            let expected = [
                Securable::Database(names.database()),
                Securable::Warehouse(names.warehouse()),
                Securable::User(names.runner_user()),
            ];
            missing.extend(expected.into_iter().filter(|it| !owned.contains(it)).map(|it| (org.clone(), it)));
        }
        for (org, lacking) in missing {
            if !(matches!(lacking, Securable::Warehouse(_)) && self.own_warehouse(&org)) {
                self.out.unplaced.push(format!("Org {org} has no {lacking}. Name its own under the org's `names`, or `adopt` will create one."));
            }
        }
    }

    /// The org whose key is a word of the table's database or schema.
    fn owner_of(&self, table: &Name) -> Option<&Key> {
        let words = format!("_{}_{}_", table.first().as_str(), table.schema().last().as_str()).to_uppercase();
        self.out
            .catalog
            .orgs
            .keys()
            .filter(|org| words.contains(&format!("_{}_", org.upper())))
            .max_by_key(|org| org.as_str().len())
    }

    fn sources(&mut self) {
        let watched = Source { proxy: ProxyMode::Watched, ..Source::default() };
        let usual =
            self.tables.keys().map(|table| (self.out.catalog.proxy_role(table, &watched), (*table).clone()));
        let mut found: BTreeMap<Name, Ident> = usual
            .filter(|(role, _)| self.snapshot.roles.contains_key(role))
            .map(|(role, table)| (table, role))
            .collect();
        // Any other role that a runner holds and that opens just one table is a proxy named by hand.
        let runners = self.out.catalog.orgs.keys().map(|org| self.out.catalog.names_of(org).runner_role());
        let held: BTreeSet<&Ident> = runners
            .flat_map(|runner| self.held_by(&runner))
            .filter(|role| !self.own_roles.contains_key(*role))
            .collect();
        let taken: BTreeSet<Ident> = found.values().cloned().collect();
        for role in held.into_iter().filter(|role| {
            !taken.contains(*role) && !role.is_system_role() && self.held_by(role).next().is_none()
        }) {
            let tables: BTreeSet<&Name> = self
                .grants_to(role)
                .filter_map(|it| if let Securable::Table(table) = &it.on { Some(table) } else { None })
                .collect();
            if let [table] = Vec::from_iter(tables)[..] {
                found.entry(table.clone()).or_insert(role.clone());
            }
        }
        for (table, role) in found {
            let on = Securable::Table(table.clone());
            let has = |privilege: &TablePrivilege| {
                self.snapshot.grants.contains_key(&Grant::to_role(privilege.keyword(), on.clone(), &role))
            };
            let privileges: BTreeSet<_> = TablePrivilege::ALL.into_iter().filter(has).collect();
            let source = Source {
                role: (role != self.out.catalog.proxy_role(&table, &watched)).then(|| role.clone()),
                shared_writes: self.owner_of(&table).is_none() && privileges.iter().any(|it| it.writes()),
                privileges: if privileges.is_empty() { watched.privileges.clone() } else { privileges },
                only_orgs: self.owner_of(&table).map(|org| [org.clone()].into()),
                ..watched.clone()
            };
            self.proxies.insert(role, table.clone());
            self.out.catalog.sources.insert(table, source);
        }
    }

    /// What a runner holds that no install explains.
    fn holdings(&mut self) {
        for org in self.org_keys() {
            let (needed, runner) =
                (needs(&self.out.catalog, &org), self.out.catalog.names_of(&org).runner_role());
            for role in self.held_by(&runner) {
                match self.proxies.get(role) {
                    Some(table)
                        if !needed.contains(table) && self.out.catalog.sources[table].allows(&org) =>
                    {
                        self.out.catalog.orgs.entry(org.clone()).or_default().reads.insert(table.clone());
                    }
                    Some(_) => {}
                    None => self.out.unplaced.push(format!(
                        "Role {runner} holds role {role}, which is not the proxy of one table."
                    )),
                }
            }
        }
    }
}
