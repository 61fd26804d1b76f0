//! The questions that a diagnosis puts to Snowflake, and what follows from the answers.
//!
//! Throughout, `None` means that the evidence does not say.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_access::{Grantee, Graph};
use evergrant_api::Exhibit;
use evergrant_core::{Ident, Name};
use evergrant_snowflake::{
    Answer, GrantForm, HeldGrant, MANAGE_GRANTS, OWNERSHIP, Probe, ProbeResult, ProbedObject, RESOLVE_ALL,
    SELECT, Securable, Traits, USAGE,
};

#[derive(Clone, Debug)]
pub struct Evidence {
    pub engine: Ident,
    pub answers: BTreeMap<Probe, ProbeResult>,
    pub exhibits: Vec<Exhibit>,
}

/// For each role that one holds, directly or not, the roles on the way there, both ends included.
pub(super) type RoleChains = BTreeMap<Grantee, Vec<Ident>>;

pub(super) fn public() -> Ident {
    Ident::exact("PUBLIC")
}

pub(super) fn containers(table: &Name) -> [Securable; 2] {
    [Securable::Database(table.database()), Securable::Schema(table.schema())]
}

impl Evidence {
    pub fn new(engine: Ident) -> Evidence {
        Evidence { engine, answers: BTreeMap::new(), exhibits: Vec::new() }
    }

    pub(super) fn rows(&self, probe: &Probe) -> Option<&[HeldGrant]> {
        if let ProbeResult::Grants(rows) = self.answers.get(probe)? { Some(rows) } else { None }
    }

    pub(super) fn objects_of(&self, probe: &Probe) -> Option<&BTreeMap<Ident, ProbedObject>> {
        if let ProbeResult::Objects(objects) = self.answers.get(probe)? { Some(objects) } else { None }
    }

    pub(super) fn definition(&self, probe: &Probe) -> Option<&Answer> {
        if let ProbeResult::Definition(answer) = self.answers.get(probe)? { Some(answer) } else { None }
    }

    /// What EXPLAIN_PRIVILEGES says that a role lacks to read a table.
    pub(super) fn missing_privileges(&self, role: &Ident, table: &Name) -> Option<&[(String, Securable)]> {
        let answer = self.answers.get(&Probe::MissingPrivileges(role.clone(), table.clone()))?;
        if let ProbeResult::MissingPrivileges(missing) = answer { Some(missing) } else { None }
    }

    pub(super) fn is_refused(&self, probe: &Probe) -> bool {
        self.answers.get(probe) == Some(&ProbeResult::Refused)
    }

    fn is_answered(&self, probe: &Probe) -> bool {
        !matches!(self.answers.get(probe), None | Some(ProbeResult::Failed { .. }))
    }

    /// Each failed statement's message, and whether Snowflake was away.
    pub(super) fn failures(&self) -> impl Iterator<Item = (bool, &str)> {
        self.answers.values().filter_map(|answer| match answer {
            ProbeResult::Failed { outage, message } => Some((*outage, message.as_str())),
            _ => None,
        })
    }

    pub(super) fn all_rows(&self) -> impl Iterator<Item = &HeldGrant> {
        self.answers.keys().filter_map(|probe| self.rows(probe)).flatten()
    }

    fn role_probes<'a>(&'a self, role: &Ident) -> impl Iterator<Item = &'a Probe> {
        self.answers
            .keys()
            .filter(move |it| matches!(it, Probe::Roles(start) if role.as_str().starts_with(start)))
    }

    /// Whether a listing has been asked for that would have this role.
    pub(super) fn lists(&self, role: &Ident) -> bool {
        self.role_probes(role).next().is_some()
    }

    pub(super) fn listed_roles(&self) -> impl Iterator<Item = &Ident> {
        let listings = self.answers.keys().filter(|it| matches!(it, Probe::Roles(_)));
        listings.filter_map(|it| self.objects_of(it)).flat_map(BTreeMap::keys)
    }

    fn roles_around(&self, role: &Ident) -> Option<&BTreeMap<Ident, ProbedObject>> {
        self.role_probes(role).find_map(|probe| self.objects_of(probe))
    }

    pub(super) fn object_of(&self, what: &Securable) -> Option<&ProbedObject> {
        match what {
            Securable::Role(role) => self.roles_around(role)?.get(role),
            Securable::Warehouse(name) | Securable::User(name) => {
                self.objects_of(&Probe::Object(what.clone()))?.get(name)
            }
            _ => self.objects_of(&Probe::Object(what.clone()))?.get(what.path()?.last()),
        }
    }

    pub(super) fn traits(&self, what: &Securable) -> Option<&Traits> {
        self.object_of(what).map(|object| &object.traits)
    }

    /// Whether the engine can see it. Only to one that sees all does `false` mean that it is gone.
    pub(super) fn is_visible(&self, what: &Securable) -> Option<bool> {
        let is_proof = |row: &HeldGrant| match (what, row.grant.on.path()) {
            (Securable::Database(path) | Securable::Schema(path), Some(inner)) => inner.is_within(path),
            _ => row.grant.on == *what,
        };
        let listed = matches!(what, Securable::Schema(schema) if self.objects_of(&Probe::TablesIn(schema.clone())).is_some());
        if listed || self.object_of(what).is_some() || self.all_rows().any(is_proof) {
            return Some(true);
        }
        let is_unlisted = match what {
            Securable::Role(role) => self.roles_around(role).is_some(),
            Securable::Schema(schema) if self.is_refused(&Probe::TablesIn(schema.clone())) => true,
            _ => self.is_answered(&Probe::Object(what.clone())),
        };
        is_unlisted.then_some(false)
    }

    pub(super) fn is_gone(&self, what: &Securable) -> bool {
        self.sees_all() && self.is_visible(what) == Some(false)
    }

    pub(super) fn owner(&self, what: &Securable) -> Option<&Ident> {
        let owning =
            || self.all_rows().find(|row| row.grant.privilege == OWNERSHIP && row.grant.on == *what)?.role();
        self.object_of(what).and_then(|object| object.owner.as_ref()).or_else(owning)
    }

    pub(super) fn is_ours(&self, role: &Ident) -> bool {
        *role == self.engine
            || matches!(
                self.traits(&Securable::Role(role.clone())),
                Some(Traits::Role { inherited: true, .. })
            )
    }

    pub(super) fn engine_may(&self, account_privilege: &str) -> Option<bool> {
        let rows = self.rows(&Probe::AccountGrants)?;
        let is_it = |row: &HeldGrant| {
            row.grant.privilege == account_privilege && row.role().is_some_and(|role| self.is_ours(role))
        };
        let mut grantees =
            rows.iter().filter(|row| row.grant.privilege == account_privilege).filter_map(HeldGrant::role);
        if rows.iter().any(is_it) {
            Some(true)
        } else {
            grantees.all(|role| self.roles_around(role).is_some()).then_some(false)
        }
    }

    /// Asks whether the engine's role holds the roles that could give it a right which it lacks itself.
    pub(super) fn inheritance_probes(&self) -> Vec<Probe> {
        let rows = self.rows(&Probe::AccountGrants).unwrap_or_default();
        let mut roles = Vec::new();
        for privilege in [MANAGE_GRANTS, RESOLVE_ALL, "CREATE ROLE"] {
            let is_needed = privilege != RESOLVE_ALL || self.engine_may(MANAGE_GRANTS) != Some(true);
            if is_needed && self.engine_may(privilege).is_none() {
                roles.extend(
                    rows.iter().filter(|row| row.grant.privilege == privilege).filter_map(HeldGrant::role),
                );
            }
        }
        if self.engine_may(MANAGE_GRANTS) == Some(false) {
            let passes = |row: &&HeldGrant| row.grant_option || row.grant.privilege == OWNERSHIP;
            let on_objects = self.answers.keys().filter(|it| matches!(it, Probe::GrantsOn(_)));
            roles.extend(
                on_objects
                    .filter_map(|it| self.rows(it))
                    .flatten()
                    .filter(passes)
                    .filter_map(HeldGrant::role),
            );
            let objects = self.answers.keys().filter(|it| matches!(it, Probe::Object(_)));
            let objects = objects.filter_map(|it| self.objects_of(it)).flat_map(BTreeMap::values);
            roles.extend(objects.filter_map(|it| it.owner.as_ref()));
        }
        roles.retain(|role| **role != self.engine && !self.lists(role));
        roles.into_iter().map(|role| Probe::Roles(role.as_str().into())).collect()
    }

    pub(super) fn sees_all(&self) -> bool {
        [MANAGE_GRANTS, RESOLVE_ALL].into_iter().any(|it| self.engine_may(it) == Some(true))
    }

    pub(super) fn is_imported(&self, path: &Name) -> bool {
        self.traits(&Securable::Database(path.database())) == Some(&Traits::Database { imported: true })
    }

    /// Whether a row gives it to this very role.
    pub(super) fn has(&self, role: &Ident, privilege: &str, on: &Securable) -> Option<bool> {
        let own = match on {
            _ if on.is_future() => Probe::FutureGrantsTo(role.clone()),
            _ => Probe::GrantsTo(role.clone()),
        };
        let probes = [own, Probe::GrantsOn(on.clone())];
        let mut rows = probes.iter().filter_map(|probe| self.rows(probe)).flatten();
        if rows.any(|row| row.role() == Some(role) && row.gives(privilege, on)) {
            return Some(true);
        }
        if let Some(path) = on.path().filter(|path| self.is_imported(path) && path.parts().len() > 1) {
            // A share is granted whole, and is read-only.
            let whole = self.has(role, USAGE, &Securable::Database(path.database()))?;
            return Some(whole && [USAGE, SELECT].contains(&privilege));
        }
        let is_listed = probes.iter().any(|probe| self.rows(probe).is_some());
        (is_listed || self.is_gone(&Securable::Role(role.clone()))).then_some(false)
    }

    pub(super) fn reach(&self, from: &Ident) -> RoleChains {
        let mut graph = Graph::default();
        graph.extend(self.all_rows().map(|row| &row.grant).filter(|grant| grant.held().is_some()));
        let names = |chain: Vec<Grantee>| chain.iter().map(|role| role.name().clone()).collect();
        graph
            .usable_by(&Grantee::Role(from.clone()))
            .into_iter()
            .map(|(role, chain)| (role, names(chain)))
            .collect()
    }

    /// Every chain of roles within `reach` that ends in this privilege, the shortest first.
    pub(super) fn routes<'r>(
        &self,
        reach: &'r RoleChains,
        privilege: &str,
        on: &Securable,
    ) -> Vec<&'r Vec<Ident>> {
        let rows = self.all_rows().filter(|row| row.gives(privilege, on));
        let mut routes: Vec<_> = rows.filter_map(|row| reach.get(&row.grant.to)).collect();
        routes.sort_by_key(|chain| (chain.len(), *chain));
        routes.dedup();
        routes
    }

    /// The imported database or the schema with managed access whose owner alone may grant on it.
    pub(super) fn reserved_for(&self, on: &Securable) -> Option<Securable> {
        let path = on.path()?;
        let schema = Securable::Schema(path.schema());
        match on {
            _ if self.is_imported(path) => Some(Securable::Database(path.database())),
            Securable::Table(_) => {
                (*self.traits(&schema)? == Traits::Schema { managed_access: true }).then_some(schema)
            }
            _ => None,
        }
    }

    /// Layer 1, for one privilege.
    pub(super) fn may_pass_on(&self, privilege: &str, on: &Securable) -> Option<bool> {
        if self.engine_may(MANAGE_GRANTS)? {
            return Some(true);
        }
        if let Some(container) = self.reserved_for(on) {
            return Some(self.owner(&container).is_some_and(|role| self.is_ours(role)));
        }
        let passes = |row: &HeldGrant| {
            let enough =
                row.grant.privilege == OWNERSHIP || (row.grant.privilege == privilege && row.grant_option);
            enough && row.grant.on == *on && row.role().is_some_and(|role| self.is_ours(role))
        };
        if self.all_rows().any(passes) {
            return Some(true);
        }
        self.is_answered(&Probe::GrantsOn(on.clone())).then_some(false)
    }

    pub(super) fn form(&self, on: &Securable) -> GrantForm {
        match self.traits(on) {
            _ if on.path().is_some_and(|path| self.is_imported(path)) => GrantForm::ImportedPrivileges,
            Some(Traits::Table(kind)) => GrantForm::Kind(*kind),
            _ => GrantForm::default(),
        }
    }

    /// A table of the same schema that `table` may be a slip for, or may have been renamed to.
    pub(super) fn near_name(&self, table: &Name) -> Option<Name> {
        let listings = [Probe::Object(Securable::Table(table.clone())), Probe::TablesIn(table.schema())];
        let names = listings.iter().filter_map(|probe| self.objects_of(probe)).flat_map(BTreeMap::keys);
        let names: Vec<&str> = names.filter(|name| *name != table.last()).map(Ident::as_str).collect();
        let own = table.last().as_str();
        let renamed = || {
            names
                .iter()
                .find(|name| name.to_uppercase().contains(&own.to_uppercase()))
                .map(ToString::to_string)
        };
        evergrant_catalog::nearest(own, &names)
            .or_else(renamed)
            .map(|near| table.schema().child(Ident::exact(&near)))
    }

    /// The exhibits, each cut down to a few rows: those that hold one of `names`, if it has many.
    pub(super) fn shown(&self, names: &BTreeSet<String>) -> Vec<Exhibit> {
        const MOST_ROWS: usize = 16;
        let cut = |exhibit: &Exhibit| {
            let matters = |row: &&Vec<String>| {
                exhibit.rows.len() <= MOST_ROWS / 2 || row.iter().any(|cell| names.contains(cell))
            };
            let rows = exhibit.rows.iter().filter(matters).take(MOST_ROWS).cloned().collect();
            let Exhibit { sql, columns, row_count, error, .. } = exhibit;
            Exhibit {
                sql: sql.clone(),
                columns: columns.clone(),
                rows,
                row_count: *row_count,
                error: error.clone(),
            }
        };
        self.exhibits.iter().map(cut).collect()
    }
}
