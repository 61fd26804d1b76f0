//! Declared grants: none may reach another org's data, or what the engine keeps.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Ident, Key, Name};

use super::{Checker, KeyPath, limits::MOST_GRANTS};
use crate::{DeclaredGrant, GrantTarget, OrgRole, RunsAs, TargetKind};

/// Whose each database and warehouse is, and which sources not every org may read whole.
struct Owners<'a> {
    databases: BTreeMap<Name, &'a Key>,
    warehouses: BTreeMap<Ident, &'a Key>,
    private: BTreeMap<Name, BTreeSet<Key>>,
}

/// Whether it lets a role read or write rows or files, and not merely enter or look.
fn touches_data(grant: &DeclaredGrant) -> bool {
    !matches!(
        grant.on.kind,
        TargetKind::Database
            | TargetKind::Schema
            | TargetKind::Warehouse
            | TargetKind::Sequence
            | TargetKind::FileFormat
    )
}

fn writes(grant: &DeclaredGrant) -> bool {
    let is_write = |it: &String| {
        it.starts_with("CREATE") || ["INSERT", "UPDATE", "DELETE", "TRUNCATE", "WRITE"].contains(&it.as_str())
    };
    // USAGE on an external stage both reads and writes.
    grant.privileges.iter().any(is_write)
        || (grant.on.kind == TargetKind::Stage && grant.privileges.contains("USAGE"))
}

impl Checker<'_> {
    pub(super) fn grants(&mut self) {
        let catalog = self.catalog;
        // Too many are a fault already, and would take long to check.
        let most = catalog.orgs.values().map(|org| org.grants.len()).max().unwrap_or(0);
        if most == 0 || most > MOST_GRANTS {
            return;
        }
        let owners = Owners {
            databases: catalog.orgs.keys().map(|org| (catalog.names_of(org).database(), org)).collect(),
            warehouses: catalog.orgs.keys().map(|org| (catalog.names_of(org).warehouse(), org)).collect(),
            private: catalog.private_sources(),
        };
        let mut outside = BTreeMap::<&Name, BTreeMap<&Key, &DeclaredGrant>>::new();
        for (key, org) in &catalog.orgs {
            let kept = self.kept_schemas(key);
            for grant in &org.grants {
                match self.grant_fault(key, grant, &owners, &kept) {
                    Some((message, help)) => self.fault(&path_of(key, grant), message, help),
                    None if (touches_data(grant) || writes(grant))
                        && !owners.databases.contains_key(&grant.on.name.database()) =>
                    {
                        let noted = outside.entry(&grant.on.name).or_default().entry(key).or_insert(grant);
                        *noted = if writes(grant) { grant } else { noted };
                    }
                    None => {}
                }
            }
        }
        self.channels(&outside);
    }

    /// The schemas whose grants the engine keeps, since they hold an org's slices, builds and publications.
    fn kept_schemas(&self, org: &Key) -> BTreeSet<Name> {
        let (catalog, names) = (self.catalog, self.catalog.names_of(org));
        let mut kept = BTreeSet::from([names.slice_schema()]);
        for (app, install) in &catalog.orgs[org].installs {
            let Some(version) = catalog.version_of(app, install).filter(|it| !it.logic.is_watched()) else {
                continue;
            };
            for variant in install.all_variants().keys() {
                let schemas = names.schemas(app, variant);
                kept.extend(version.dbt_sources().iter().map(|it| schemas.dbt_source(it, version.runs_as())));
                kept.extend([schemas.work_of(RunsAs::Install), schemas.output, schemas.work, schemas.next]);
            }
        }
        kept
    }

    fn grant_fault(
        &self,
        org: &Key,
        grant: &DeclaredGrant,
        owners: &Owners,
        kept: &BTreeSet<Name>,
    ) -> Option<(String, String)> {
        let (catalog, DeclaredGrant { privileges, on, to }) = (self.catalog, grant);
        let GrantTarget { kind, name } = on;
        let crossing = |other: &Key| {
            let help = "one org gets nothing of another's; to share a table, declare it under `sources`";
            Some((format!("{on} is of org `{other}`"), help.into()))
        };
        let known = format!("the privileges here are {}", kind.privileges().join(", ").to_lowercase());
        if privileges.is_empty() {
            return Some((format!("the grant on {on} has no privileges"), known));
        }
        if let Some(unknown) = privileges.iter().find(|it| !kind.privileges().contains(&it.as_str())) {
            return Some((
                format!("`{}` cannot be declared on {on}", unknown.to_lowercase().escape_debug()),
                known,
            ));
        }
        if let OrgRole::Reader(app) = to
            && !catalog.orgs[org].installs.contains_key(app)
            && self.was_read(&super::install_path(org, app))
        {
            let help = self.suggestion(app.as_str(), catalog.orgs[org].installs.keys(), "write `to: viewer`");
            return Some((format!("org `{org}` has no install of `{app}`"), help));
        }
        if *kind == TargetKind::Warehouse {
            let is_own = catalog.names_of(org).warehouse() == *name.first();
            return crossing(owners.warehouses.get(name.first()).filter(|_| !is_own)?);
        }
        if let Some(other) = owners.databases.get(&name.database()).filter(|other| **other != org) {
            return crossing(other);
        }
        if name.parts().len() > 1 && kept.contains(&name.schema()) {
            let help = "readers get what the version's `publish` names";
            return Some((format!("the engine keeps the grants in {}", name.schema()), help.into()));
        }
        let mut within = catalog.sources.range(name.clone()..).take_while(|(table, _)| table.is_within(name));
        let (source, _) = within.find(|(table, _)| {
            let is_barred =
                catalog.is_sliced(table) || owners.private.get(table).is_some_and(|it| !it.contains(org));
            touches_data(grant) && (is_barred || writes(grant))
        })?;
        let help =
            "an org gets a source through an install or through `reads`, as the source's own keys allow";
        Some((
            format!("the grant on {on} would open the source {source} past the catalog's rules"),
            help.into(),
        ))
    }

    /// What one org writes outside its own database, no other may have.
    fn channels(&mut self, outside: &BTreeMap<&Name, BTreeMap<&Key, &DeclaredGrant>>) {
        for (name, orgs) in outside {
            let containers = [name.database(), name.schema()].into_iter().filter(|it| it != *name);
            let above = containers.filter_map(|it| outside.get(&it)).flatten();
            let all = Vec::from_iter(orgs.iter().chain(above));
            let Some((writer, written)) = all.iter().find(|(_, grant)| writes(grant)) else { continue };
            if let Some((other, grant)) = all.iter().find(|(org, _)| org != writer) {
                let message = format!("`{other}` would reach what `{writer}` writes to {name}");
                let help = "give each org its own; or declare a source, with `shared_writes: true`";
                self.clash(&path_of(other, grant), &path_of(writer, written), message, help);
            }
        }
    }
}

fn path_of(org: &Key, grant: &DeclaredGrant) -> KeyPath {
    KeyPath::of("orgs", org).at("grants").at(&grant.on)
}
