//! Repair must not spread a leak, so a role is looked over before it is filled or handed out.

use std::collections::BTreeSet;

use evergrant_core::{Finding, FindingKind, Ident, Scope};
use evergrant_reconcile::{Audit, Origin, Record};

pub use super::undeclared::Depth;
use super::{assess, undeclared};
use crate::{
    Grant, Grantee, Object, Query, Securable,
    plan::{
        holders::declared_holders,
        object::origin,
        reader::{Reader, grants_of},
    },
};

#[derive(Debug, Default)]
pub struct RoleAudit {
    /// Someone else created the role, so any surprise in it is a reason to stop.
    is_foreign: bool,
    of_privileges: Vec<Finding>,
    of_holders: Vec<Finding>,
}

impl RoleAudit {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.of_privileges.iter().chain(&self.of_holders)
    }

    /// The finding that forbids filling the role or handing it out.
    pub fn objection(&self, reader: &Reader) -> Option<Finding> {
        let all = Vec::from_iter(self.findings().cloned());
        first_leak(all.clone(), reader)
            .or_else(|| first_open(all.into_iter().filter(|_| self.is_foreign), reader))
    }
}

fn first_open(mut findings: impl Iterator<Item = Finding>, reader: &Reader) -> Option<Finding> {
    let open = findings.find(|finding| !reader.inventory.accepted.cover(finding))?;
    Some(Finding { blocks_repair: true, ..open })
}

fn first_leak(findings: Vec<Finding>, reader: &Reader) -> Option<Finding> {
    first_open(findings.into_iter().filter(|it| it.kind == FindingKind::CrossOrgAccess), reader)
}

/// Whether someone else made this role again, and its own scope has since found it safe.
pub fn has_passed(reader: &Reader, record: &Record, role: &Object) -> bool {
    origin(reader, record, role) == Origin::Foreign && record.owner.audit() == Some(Audit::Passed)
}

pub fn audit(reader: &mut Reader, role: &Ident, depth: Depth) -> RoleAudit {
    let platform = reader.platform;
    let Some(scope) = platform.scope_of_role(role) else { return RoleAudit::default() };
    let object = reader.object(Securable::Role(role.clone())).flatten();
    let is_watched = platform.is_watched_role(role);
    let record = reader.saved_role(role);
    let is_ours = |object| record.is_some_and(|record| origin(reader, record, object) == Origin::Ours);
    let is_foreign = object.is_some_and(|object| is_watched || !is_ours(object));

    let direct = grants_of(reader.of_role(role, Query::GrantsTo, None));
    let future = is_foreign.then(|| reader.of_role(role, Query::FutureGrantsTo, None)).flatten();
    let extras = undeclared::privileges(reader, scope, direct.chain(grants_of(future)));
    // Otherwise each of a source's orgs would list all the others again.
    let is_trusted = depth == Depth::BeforeHandingOut
        && object.zip(record).is_some_and(|(object, record)| has_passed(reader, record, object));
    let is_suspect = (is_foreign && !is_trusted) || !extras.is_empty();
    let strangers = match object.filter(|_| !is_watched) {
        Some(object) => undeclared::holders(reader, role, object, is_suspect, depth),
        None => BTreeSet::new(),
    };
    let mut of_privileges = assess::findings(reader, extras, &[]);
    if let Scope::Source(table) = scope {
        of_privileges.extend(assess::of_import(reader, role, table));
    }
    RoleAudit { is_foreign, of_privileges, of_holders: assess::findings(reader, strangers, &[]) }
}

/// Why `grant` must not be made, if it must not.
pub fn objection_to(reader: &mut Reader, grant: &Grant) -> Option<Finding> {
    let platform = reader.platform;
    let mut objections = Vec::new();
    if let Grantee::Role(role) = &grant.to {
        objections.push(audit(reader, role, Depth::BeforeWrite).objection(reader));
        // What a role gains, its holders gain. A source that any org may read harms nobody.
        let public = matches!(platform.scope_of_role(role), Some(Scope::Source(table)) if platform.private_at(table).is_empty());
        for holder in
            if public { BTreeSet::new() } else { declared_holders(platform, reader.engine_role(), role) }
        {
            if let Grantee::Role(holder) = holder {
                objections.push(first_leak(audit(reader, &holder, Depth::BeforeWrite).of_holders, reader));
            }
        }
    }
    if let Some(role) = grant.role().filter(|_| *grant.to.name() != reader.settings.engine_role) {
        objections.push(audit(reader, role, Depth::BeforeHandingOut).objection(reader));
        // Whoever gets a role also gets the roles that it holds.
        for held in grants_of(reader.of_role(role, Query::GrantsTo, None)).filter_map(Grant::role) {
            objections.push(first_leak(audit(reader, held, Depth::BeforeHandingOut).of_privileges, reader));
        }
    }
    objections.into_iter().flatten().next()
}
