//! What an org's or a source's role has, and who has it, beyond what the catalog says.

use std::collections::BTreeSet;

use evergrant_access::ACCOUNTADMIN;
use evergrant_catalog::{VariantSchemas, is_all_rows_work, is_among_slices};
use evergrant_core::{Ident, Name, ResourceId, Scope};
use evergrant_reconcile::Record;

use super::outsiders;
use crate::{
    Detail, Grant, Grantee, OWNERSHIP, Object, Query, SELECT, Securable,
    plan::{
        expand,
        holders::declared_holders,
        reader::{Reader, grants_of},
    },
};

/// How far an audit goes to list a role's holders.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// A count of holders that adds up is enough.
    Routine,
    BeforeWrite,
    /// The role is about to be given to someone, which gives its other holders nothing.
    BeforeHandingOut,
}

/// Those of `rows` that neither the catalog nor the ledger of `scope` accounts for.
pub fn privileges<'g>(
    reader: &mut Reader,
    scope: &Scope,
    rows: impl Iterator<Item = &'g Grant>,
) -> BTreeSet<&'g Grant> {
    let mut rows = BTreeSet::from_iter(rows);
    if rows.is_empty() {
        return rows;
    }
    // The ledger also has what the catalog has dropped and the engine has yet to revoke.
    let ledger = reader.inventory.saved(scope);
    let is_accounted_for =
        |id: &str| ledger.and_then(|ledger| ledger.record(id)).is_some_and(Record::is_accounted_for);
    // Expanding a scope is costly, and the ledger usually settles it.
    let (platform, settings) = (reader.platform, reader.settings);
    let ids = std::cell::LazyCell::new(|| {
        BTreeSet::from_iter(expand::scope(platform, settings, scope).into_iter().map(|it| it.id))
    });
    let declared = |id: ResourceId| is_accounted_for(&id) || ids.contains(&id);
    let shared = match scope {
        Scope::Source(table) if reader.is_imported(&table.database()) == Some(true) => Some(table.database()),
        _ => None,
    };
    let is_in_share =
        |grant: &Grant| grant.on.path().zip(shared.as_ref()).is_some_and(|(path, it)| path.is_within(it));
    // While a publication is being replaced, a second schema has the output schema's grants.
    let output = |schema: Name| VariantSchemas::output_behind(&schema).unwrap_or(schema);
    let is_on_output = |grant: &Grant| {
        let is_declared_on = |on| declared(Grant { on, ..grant.clone() }.id());
        match &grant.on {
            Securable::Table(table) if [SELECT, OWNERSHIP].contains(&grant.privilege.as_str()) => {
                [table.schema(), output(table.schema())]
                    .map(Securable::AllTables)
                    .into_iter()
                    .any(is_declared_on)
            }
            Securable::Schema(schema) => is_declared_on(Securable::Schema(output(schema.clone()))),
            _ => false,
        }
    };
    // A runner goes on owning the tables of a variant that is gone.
    let is_kept = |grant: &Grant| {
        let (Scope::Org(org), Some(path), OWNERSHIP) = (scope, grant.on.path(), grant.privilege.as_str())
        else {
            return false;
        };
        let is_builder = match is_all_rows_work(path) {
            true => platform.install_runners(org).iter().any(|(it, _)| Some(&it.role) == grant.to.role()),
            false => grant.to.role() == Some(&platform.names(org).runner_role()) && !is_among_slices(path),
        };
        is_builder && path.is_within(&platform.names(org).database())
    };
    let is_by_future_grant = |grant: &Grant| {
        let (Scope::Org(_), Securable::Table(table)) = (scope, &grant.on) else { return false };
        let future = [
            Securable::FutureTables(table.schema()),
            Securable::Future { kind: "view".into(), within: table.schema() },
        ];
        future.into_iter().any(|on| declared(Grant { on, ..grant.clone() }.id()))
    };
    rows.retain(|grant| {
        !(is_in_share(grant)
            || is_on_output(grant)
            || is_kept(grant)
            || declared(grant.id())
            || is_by_future_grant(grant))
    });
    rows
}

/// `is_suspect` says that someone else made the role, or that it has a privilege that it should not.
pub fn holders<'a>(
    reader: &mut Reader<'_, 'a>,
    role: &Ident,
    object: &Object,
    is_suspect: bool,
    depth: Depth,
) -> BTreeSet<&'a Grant> {
    let platform = reader.platform;
    let Detail::Role { holders: count, .. } = object.detail else { return BTreeSet::new() };
    let is_public = matches!(platform.scope_of_role(role), Some(Scope::Source(table)) if platform.private_at(table).is_empty());
    // Whoever else holds our proxy for a source that any org may read, a write harms nobody.
    if count == 0 || (depth != Depth::Routine && is_public && !is_suspect) {
        return BTreeSet::new();
    }
    let declared = declared_holders(platform, reader.engine_role(), role);
    let is_orgs = matches!(platform.scope_of_role(role), Some(Scope::Org(_)));
    // Before a write, a count that adds up is not enough: one holder may have been swapped for another.
    if count == declared.len() as u64 && !is_suspect && depth == Depth::Routine {
        return BTreeSet::new();
    }
    // An org that holds the proxy unasked is found by its own scope, so only the others are looked for here.
    let of_outsiders = (is_public && reader.has_too_many_holders(role))
        .then(|| outsiders::memberships(reader, role))
        .flatten();
    let is_listed = of_outsiders.is_none();
    let mut rows =
        of_outsiders.unwrap_or_else(|| grants_of(reader.of_role(role, Query::Holders, None)).collect());
    rows.retain(|grant| {
        let name = grant.to.name();
        // The admins' roles usually read the sources anyway, and have no business in an org's data.
        let is_admin = if is_orgs { name.as_str() == ACCOUNTADMIN } else { name.is_system_role() };
        let exempt = matches!(grant.to, Grantee::Role(_))
            && (is_admin || *name == reader.settings.engine_role || reader.is_own_group(name));
        if exempt || declared.contains(&grant.to) {
            return false;
        }
        // The catalog no longer has the role of an install that has stopped running as its own user.
        let scope = platform
            .scope_of_role(name)
            .cloned()
            .or_else(|| platform.org_of_install_runner(name).map(Scope::Org));
        let scope = scope.or_else(|| platform.scope_of_role(role).filter(|_| is_orgs).cloned());
        let record = scope.and_then(|scope| reader.inventory.saved_record(&scope, &grant.id()));
        !record.is_some_and(Record::is_accounted_for)
    });
    // The listing is not read while the count adds up, so it may show an earlier stranger in place of the present one.
    if is_listed && !rows.is_empty() {
        let counted_at = reader.inventory.peek(&Query::role(role)).map(|it| it.read_at);
        reader.of_role(role, Query::Holders, counted_at);
    }
    rows
}
