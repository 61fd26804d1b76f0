//! Typed reads of Snowflake's listings, beside the catalog and the scope's ledger.

use std::collections::BTreeSet;

use evergrant_access::is_group_role;
use evergrant_catalog::{Platform, is_among_slices};
use evergrant_core::{Ident, Key, Name, Scope};
use evergrant_reconcile::{Context, Gather, InventoryReader, Record, RecordLookup, Runs};
use jiff::Timestamp;

use super::settings::Settings;
use crate::{
    Answer, Detail, Grant, GrantForm, GrantRow, Grantee, OWNERSHIP, Object, Query, ROW_CAP, Rights,
    Securable, TableKind,
};

/// `None` means unread, and `Some(None)` absent.
pub type Seen<T> = Option<Option<T>>;

pub struct Reader<'r, 'a> {
    pub platform: &'r Platform,
    pub settings: &'r Settings,
    pub scope: &'r Scope,
    pub runs: &'a Runs,
    pub inventory: &'r mut InventoryReader<'a, Query>,
    /// The scope's ledger, as far as the plan has come.
    pub ledger: &'r dyn RecordLookup,
}

impl<'a> Gather<'a, Query> for Reader<'_, 'a> {
    fn reader(&mut self) -> &mut InventoryReader<'a, Query> {
        self.inventory
    }
}

pub fn grants_of(rows: Seen<&BTreeSet<GrantRow>>) -> impl Iterator<Item = &Grant> {
    rows.flatten().into_iter().flatten().map(|row| &row.grant)
}

pub fn contains(rows: Seen<&BTreeSet<GrantRow>>, grant: &Grant) -> Option<bool> {
    Some(rows?.is_some_and(|rows| GrantRow::of(rows, grant).next().is_some()))
}

impl<'r, 'a> Reader<'r, 'a> {
    pub fn new<S>(platform: &'r Platform, settings: &'r Settings, cx: &'r mut Context<'a, S, Query>) -> Self {
        Reader {
            platform,
            settings,
            scope: cx.scope,
            runs: &cx.input.runs,
            inventory: &mut cx.reader,
            ledger: &cx.ledger,
        }
    }

    pub fn engine_role(&self) -> &'r Ident {
        &self.settings.engine_role
    }

    pub fn engine_owns(&self, object: &Object) -> bool {
        object.owner.as_ref() == Some(self.engine_role())
    }

    /// Whether it is one of the engine's own group roles. The pulse keeps its row current, so the stored one will do.
    pub fn is_own_group(&mut self, role: &Ident) -> bool {
        if !is_group_role(self.engine_role(), role) {
            return false;
        }
        let (row, _) = self.as_stored(|it| it.gather_any(|it| it.object(Securable::Role(role.clone()))));
        row.is_none_or(|found| found.is_some_and(|it| self.engine_owns(it)))
    }

    /// Runs `work` without the plan's demand for listings that are newly read.
    pub fn as_stored<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let options = self.inventory.options;
        (self.inventory.options.own_since, self.inventory.options.shared_since) =
            (Timestamp::MIN, Timestamp::MIN);
        let found = work(self);
        self.inventory.options = options;
        found
    }

    pub fn orgs(&self) -> BTreeSet<Key> {
        self.platform.orgs_of(self.scope)
    }

    /// The record of an object of this scope.
    pub fn record(&self, what: &Securable) -> Option<&'r Record> {
        self.ledger.record(&what.id())
    }

    /// The record that a role's own scope has saved for it.
    pub fn saved_role(&mut self, role: &Ident) -> Option<&'a Record> {
        self.inventory.saved_record(self.platform.scope_of_role(role)?, &Securable::Role(role.clone()).id())
    }

    pub fn rights(&mut self, since: Option<Timestamp>) -> Option<&'a Rights> {
        if let Answer::Rights(rights) = self.inventory.answer(Query::Rights, since)? {
            Some(rights)
        } else {
            None
        }
    }

    /// Its result is no evidence for the conclusion in progress.
    pub fn has_rights(&mut self, test: fn(&Rights) -> bool) -> bool {
        self.gather_any(|reader| reader.rights(None)).0.is_some_and(test)
    }

    pub fn object(&mut self, what: Securable) -> Seen<&'a Object> {
        let answer = self.inventory.answer(Query::Object(what), None)?;
        Some(if let Answer::Object(object) = answer { Some(object) } else { None })
    }

    pub fn rows(&mut self, query: Query, since: Option<Timestamp>) -> Seen<&'a BTreeSet<GrantRow>> {
        let answer = self.inventory.answer(query, since)?;
        Some(if let Answer::Grants(rows) = answer { Some(rows) } else { None })
    }

    /// One of a role's own listings. It counts as stale once the role's row, which the pulse keeps current, shows
    /// another role under that name, or a count that the listing does not have.
    pub fn of_role(
        &mut self,
        role: &Ident,
        query: fn(Ident) -> Query,
        since: Option<Timestamp>,
    ) -> Seen<&'a BTreeSet<GrantRow>> {
        let row = self.inventory.listing(Query::role(role), None)?;
        let query = query(role.clone());
        let counted = match (&row.answer, &query) {
            (Answer::Object(Object { detail: Detail::Role { holds, .. }, .. }), Query::GrantsTo(_)) => {
                Some(*holds)
            }
            (Answer::Object(Object { detail: Detail::Role { holders, .. }, .. }), Query::Holders(_)) => {
                Some(*holders)
            }
            (Answer::Absent, _) if !row.is_invalidated => return Some(None),
            _ => None,
        };
        let listed = match self.inventory.peek(&query).map(|listing| &listing.answer) {
            Some(Answer::Grants(rows)) => {
                let memberships = rows.iter().map(|row| &row.grant).filter(|grant| grant.role().is_some());
                Some(BTreeSet::from_iter(memberships).len() as u64)
            }
            _ => None,
        };
        let disagrees = counted.is_some() && counted != listed;
        self.rows(query, since.max(row.replaced_at).max(disagrees.then_some(row.read_at)))
    }

    /// Whether a role may have more holders than Snowflake lists. They are then read from each holder's side.
    /// The count is as old as the last pulse, and a large apply adds hundreds of holders meanwhile, so it leaves a margin.
    pub fn has_too_many_holders(&mut self, role: &Ident) -> bool {
        let detail = self.object(Securable::Role(role.clone())).flatten().map(|it| &it.detail);
        matches!(detail, Some(Detail::Role { holders, .. }) if *holders >= ROW_CAP as u64 * 9 / 10)
    }

    /// What has been granted to a principal of any kind.
    pub fn grants_to(&mut self, to: &Grantee, since: Option<Timestamp>) -> Seen<&'a BTreeSet<GrantRow>> {
        let replaced_at = match to {
            Grantee::Role(role) => return self.of_role(role, Query::GrantsTo, since),
            Grantee::DatabaseRole(_) => None,
            Grantee::User(_) | Grantee::Share(_) => {
                let row = self.inventory.listing(Query::Object(to.securable()), None)?;
                if row.answer == Answer::Absent && !row.is_invalidated {
                    return Some(None);
                }
                row.replaced_at
            }
        };
        self.rows(Query::Privileges(to.clone()), since.max(replaced_at))
    }

    /// When a read last showed another object under this name, or none.
    pub fn replaced_at(&mut self, what: Securable) -> Option<Timestamp> {
        self.inventory.listing(Query::Object(what), None)?.replaced_at
    }

    /// How fresh a listing of what is inside a schema must be, if the schema exists.
    pub fn schema_replaced_at(&mut self, schema: &Name) -> Seen<Option<Timestamp>> {
        let row = self.inventory.listing(Query::Object(Securable::Schema(schema.clone())), None)?;
        Some((row.answer != Answer::Absent || row.is_invalidated).then_some(row.replaced_at))
    }

    pub fn is_imported(&mut self, database: &Name) -> Option<bool> {
        let found = self.object(Securable::Database(database.clone()))?;
        Some(found.is_some_and(|object| object.detail == Detail::Database { imported: true }))
    }

    pub fn grant_form(&mut self, on: &Securable) -> GrantForm {
        let (Securable::Database(name) | Securable::Schema(name) | Securable::Table(name)) = on else {
            return GrantForm::default();
        };
        if is_among_slices(name) {
            return GrantForm::Kind(TableKind::View);
        }
        if self.is_imported(&name.database()) == Some(true) {
            return GrantForm::ImportedPrivileges;
        }
        match matches!(on, Securable::Table(_)).then(|| self.object(on.clone())) {
            Some(Some(Some(Object { detail: Detail::Table(kind), .. }))) => GrantForm::Kind(*kind),
            _ => GrantForm::default(),
        }
    }

    /// Whether the engine's role may give this privilege to others.
    pub fn may_pass_on(&mut self, grant: &Grant) -> Option<bool> {
        if self.rights(None)?.manages_grants() {
            return Some(true);
        }
        let Answer::Roles(held) = self.inventory.answer(Query::HeldRoles, None)? else { return None };
        let engine = self.engine_role();
        let is_ours = |role: &Ident| role == engine || held.contains(role);
        let owns =
            |object: Option<&Object>| object.and_then(|object| object.owner.as_ref()).is_some_and(is_ours);
        if let Some(path) = grant.on.path() {
            if self.is_imported(&path.database())? {
                return Some(owns(self.object(Securable::Database(path.database()))?));
            }
            if matches!(grant.on, Securable::Table(_)) {
                let schema = self.object(Securable::Schema(path.schema()))?;
                if schema.is_some_and(|schema| schema.detail == Detail::Schema { managed_access: true }) {
                    return Some(owns(schema));
                }
            }
        }
        let row = self.inventory.listing(Query::Object(grant.on.clone()), None)?;
        let passes = |row: &GrantRow| {
            let is_enough = row.grant.privilege == OWNERSHIP
                || (row.grant.privilege == grant.privilege && row.grant_option);
            is_enough && matches!(&row.grant.to, Grantee::Role(role) if is_ours(role))
        };
        let rows = self.rows(Query::GrantsOn(grant.on.clone()), row.replaced_at)?;
        Some(rows.is_some_and(|rows| rows.iter().any(passes)))
    }

    /// A grant's rows in the listings that this plan has used.
    pub fn rows_of(&self, grant: &Grant) -> impl Iterator<Item = &'a GrantRow> {
        let used =
            listings_of(self.platform, grant).into_iter().filter(|query| self.inventory.has_used(query));
        let listed = used.filter_map(|query| match &self.inventory.peek(&query)?.answer {
            Answer::Grants(rows) => Some(rows),
            _ => None,
        });
        listed.flat_map(|rows| GrantRow::of(rows, grant))
    }
}

/// Every listing that may show a grant.
pub fn listings_of(platform: &Platform, grant: &Grant) -> Vec<Query> {
    let mut all = match (&grant.to, grant.on.is_future()) {
        (Grantee::Role(role), true) => {
            let orgs = platform.scope_of_role(role).map(|it| platform.orgs_of(it)).unwrap_or_default();
            let above = orgs.iter().flat_map(|org| platform.service_users(org));
            above
                .map(|(_, it)| Query::FutureGrantsUnder(it))
                .chain([Query::FutureGrantsTo(role.clone())])
                .collect()
        }
        (Grantee::Role(role), false) if platform.scope_of_role(role).is_some() => {
            vec![Query::GrantsTo(role.clone())]
        }
        (to, _) => vec![Query::grants_to(to), Query::Privileges(to.clone())],
    };
    match (&grant.on, grant.on.path().filter(|path| platform.org_of_path(path).is_some())) {
        (Securable::Role(role), _) => all.push(Query::Holders(role.clone())),
        (Securable::DatabaseRole(role), _) => all.push(Query::DatabaseRoleHolders(role.clone())),
        (Securable::Database(_) | Securable::Inherited { .. }, Some(path)) => {
            all.extend([Query::Entrants(path.database()), Query::GrantsWithin(path.database())]);
        }
        (_, Some(path)) => all.push(Query::GrantsWithin(path.database())),
        (_, None) => {}
    }
    all
}
