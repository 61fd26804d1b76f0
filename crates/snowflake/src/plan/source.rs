//! Trouble with a source, which other people own: how long to wait, what to report, and what its contact can run.

use super::access::audit;
use evergrant_catalog::Platform;
use evergrant_core::{Finding, FindingKind, Ident, Mode, Name, ResourceId, Scope, later};
use evergrant_reconcile::{
    Blocker, Comparison, Context, FailureCause, Gather, Origin, Purpose, Record, RecordLookup, Resource,
};
use jiff::Timestamp;

use super::Spec;

use super::object::origin;
use super::reader::Reader;
use super::reader::contains;
use super::settings::Settings;
use crate::{Grant, Grantee, Query, Rights, Securable, created_on, fix::Missing};

type Cx<'a> = Context<'a, Spec, Query>;

fn source_of<'a>(cx: &Cx<'a>) -> Option<&'a Name> {
    cx.scope.source()
}

fn is_absent(cx: &Cx) -> bool {
    source_of(cx).is_some_and(|table| {
        cx.comparison(&Securable::Table(table.clone()).id()) == Some(&Comparison::Absent)
    })
}

/// The end of the time in which a source's absence, or what its rebuild took, is routine.
pub fn grace(
    platform: &Platform,
    settings: &Settings,
    cx: &mut Cx,
    resource: &Resource<Spec>,
    record: &Record,
) -> Option<Timestamp> {
    let (table, purpose, retry) =
        (Securable::Table(source_of(cx)?.clone()), cx.input.options.purpose, &record.retry);
    let has_begun_trying = retry.failures() > 0 || retry.failure_reason().is_some() || retry.is_requested();
    if resource.spec.role().is_some() || has_begun_trying || purpose == Purpose::Preview {
        return None;
    }
    let (id, is_absent) = (table.id(), is_absent(cx));
    let rebuilt_at = cx.reader.peek(&Query::Object(table))?.replaced_at;
    let began = if is_absent {
        if resource.id == id { record } else { cx.ledger.record(&id)? }.sync.drifted_at()
    } else {
        // The pipeline that rebuilt the table may be about to grant on it.
        rebuilt_at.filter(|_| {
            !resource.managed
                && !matches!(resource.spec, Spec::Column(_))
                && record.sync.drifted_at().is_some()
                && rebuilt_at > record.sync.placed_at()
        })
    };
    // Without MANAGE GRANTS, a table that was rebuilt without the engine's grant looks absent too.
    let is_certain = is_absent && Reader::new(platform, settings, cx).has_rights(Rights::manages_grants);
    let until = later(began?, cx.input.timing.grace);
    (until > cx.input.now && (is_certain || purpose == Purpose::Routine)).then_some(until)
}

/// A sentence, after a space, if the scope's source is absent.
pub fn absence(platform: &Platform, settings: &Settings, cx: &mut Cx) -> String {
    let Some(table) = source_of(cx).filter(|_| is_absent(cx)) else { return String::new() };
    match Reader::new(platform, settings, cx).gather_any(missing_source).0 {
        Some(missing) => format!(" {}", missing.describe()),
        None => format!(" The source {table} does not exist, or the engine's role has no privilege on it."),
    }
}

/// A watched resource fails only where the engine has no step of its own left to try, so one cause is one failure.
pub fn report_watched(
    platform: &Platform,
    settings: &Settings,
    cx: &mut Cx,
    resource: &Resource<Spec>,
) -> Blocker {
    let earlier = cx.resources.iter().take_while(|other| other.id != resource.id && source_of(cx).is_some());
    let mut causes =
        earlier.filter(|other| !cx.is_ready(&other.id) && (cx.policy.may_write() || !other.managed));
    if let Some(cause) = causes.next() {
        return Blocker::waiting_for(&cause.id);
    }
    if let Some(proxy) = resource.spec.role().or_else(|| resource.spec.grants().first()?.role()) {
        match Reader::new(platform, settings, cx).gather_any(|reader| membership_to_make(reader, proxy)) {
            (_, evidence) if evidence.is_stale => return Blocker::Unread,
            (Some(membership), _) => return Blocker::waiting_for(membership.id()),
            (None, _) => {}
        }
    }
    let (spec, absence) = (&resource.spec, absence(platform, settings, cx));
    Blocker::needs_person(if let Spec::Right(right) = spec {
        right.complaint()
    } else if let (Spec::Column(column), Some(comparison)) = (spec, cx.comparison(&resource.id)) {
        column.complaint(comparison)
    } else if let (Spec::Dbt(_), Some(comparison)) = (spec, cx.comparison(&resource.id)) {
        comparison.describe().into()
    } else if let Spec::Table(_) = spec {
        absence.trim().into()
    } else {
        let how = cx.comparison(&resource.id).map_or("", Comparison::describe);
        format!("The {spec} is {how}. The engine only watches it.{absence}")
    })
}

/// A membership of `proxy` that is not in place and that some org's sync will try to make.
fn membership_to_make(reader: &mut Reader, proxy: &Ident) -> Option<Grant> {
    // A membership matters here only for making the role visible, which so many others have done.
    if reader.has_too_many_holders(proxy) {
        return None;
    }
    let (platform, holders) = (reader.platform, reader.of_role(proxy, Query::Holders, None)?);
    let scope @ Scope::Source(table) = platform.scope_of_role(proxy)? else { return None };
    let orgs = platform.orgs_of(scope).into_iter().filter(|org| platform.mode_of(org) == Mode::Repair);
    let roles = orgs.flat_map(|org| platform.proxy_holders_in(&org, table));
    let mut memberships = roles.map(|role| Grant::membership(proxy, Grantee::Role(role)));
    memberships.find(|membership| contains(Some(holders), membership) != Some(true))
}

/// The role of another scope that a resource hands out.
pub fn proxy_of<'r>(reader: &Reader, resource: &'r Resource<Spec>) -> Option<&'r Ident> {
    resource.spec.grant()?.role().filter(|role| reader.platform.scope_of_role(role) != Some(reader.scope))
}

/// Why an org cannot be given a proxy role until the source's own scope has done its work.
#[derive(Clone, Copy, PartialEq)]
pub enum ProxyDelay {
    NotCreated,
    /// Someone else made it, and it has not been accepted or found safe.
    NotTrusted,
}

pub fn proxy_delay(reader: &mut Reader, proxy: &Ident) -> Option<ProxyDelay> {
    let (role, is_watched) = (Securable::Role(proxy.clone()), reader.platform.is_watched_role(proxy));
    let Some(found) = reader.object(role.clone())? else {
        return (!is_watched).then_some(ProxyDelay::NotCreated);
    };
    let record = reader.saved_role(proxy);
    let origin = record.map_or(Origin::Taken, |record| origin(reader, record, found));
    if origin == Origin::Taken && !is_watched {
        let finding = Finding::about(FindingKind::NameTaken, &role.id(), &found.id(), String::new());
        if !reader.inventory.accepted.cover(&finding) {
            return Some(ProxyDelay::NotTrusted);
        }
    }
    let has_passed = record.is_some_and(|record| audit::has_passed(reader, record, found));
    let is_in_doubt = origin != Origin::Ours && !has_passed;
    (is_in_doubt && audit::audit(reader, proxy, audit::Depth::Routine).objection(reader).is_some())
        .then_some(ProxyDelay::NotTrusted)
}

/// The resource in the scope of `proxy` that has already failed for this finding.
pub fn failed_for(reader: &mut Reader, proxy: &Ident, finding: &Finding) -> Option<ResourceId> {
    let mut records = reader.inventory.saved(reader.platform.scope_of_role(proxy)?)?.records();
    let cause = FailureCause::Finding(finding.id.clone());
    records.find(|(_, record)| record.retry.cause() == Some(&cause)).map(|(id, _)| id.clone())
}

/// What has become of the scope's source, if it is not there.
pub fn missing_source(reader: &mut Reader) -> Option<Missing> {
    let scope @ Scope::Source(table) = reader.scope else { return None };
    let record = reader.inventory.saved_record(scope, &Securable::Table(table.clone()).id());
    let (proxy, created) =
        (reader.platform.proxy_of(scope)?, record.and_then(|it| created_on(it.owner.id()?)));
    Missing::of_table(reader, table, created.map(|created| (&proxy, created)))
}
