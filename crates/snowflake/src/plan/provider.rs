//! Snowflake as the planner sees it. What differs from kind to kind is in `kinds`.

use crate::Grant;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use evergrant_catalog::{Platform, is_among_slices};
use evergrant_core::{Hold, Key, ResourceId, Scope, WritePolicy, plain_time};
use evergrant_reconcile::{
    Advice, Audit, Blocker, Comparison, Context, Dependent, Disposal, Gather, Ledger, Observation, Presence,
    Provider, ReadSet, Record, Resource, Scopes, Wakes, just_after,
};
use jiff::Timestamp;

use super::{
    SliceSpec, Spec,
    access::{
        self,
        audit::{self, Depth},
    },
    adopt, advice, expand, holders,
    kind::{Subject, Write},
    kinds::share,
    leftovers,
    reader::Reader,
    removal, results, rights, rotation,
    settings::Settings,
    source::{self, ProxyDelay},
    wakes,
};
use crate::{Answer, Query, Rights, Securable, SqlWrite, fix};

type Cx<'a> = Context<'a, Spec, Query>;

/// One account, at one revision of the catalog.
#[derive(Clone, Debug)]
pub struct Snowflake {
    pub platform: Arc<Platform>,
    pub settings: Settings,
    /// The account privileges that the engine's role is known to have had.
    pub expected_rights: BTreeSet<String>,
}

fn subject<'s>(cx: &Cx, resource: &'s Resource<Spec>, record: &'s Record) -> Subject<'s> {
    Subject {
        managed: resource.managed,
        needed_by: &resource.needed_by,
        record,
        may_write: cx.may_write(record),
    }
}

impl Snowflake {
    pub fn new(platform: Arc<Platform>, settings: Settings) -> Snowflake {
        Snowflake { platform, settings, expected_rights: BTreeSet::new() }
    }

    fn reader<'r, 'a>(&'r self, cx: &'r mut Cx<'a>) -> Reader<'r, 'a> {
        Reader::new(&self.platform, &self.settings, cx)
    }

    /// What each resource of a scope rests on directly, and the same for the sources that it is given.
    pub fn dependencies(&self, scope: &Scope) -> BTreeMap<ResourceId, Vec<ResourceId>> {
        let resources = self.resources(scope);
        let mut found = BTreeMap::from_iter(resources.iter().map(|it| (it.id.clone(), it.after.clone())));
        for Resource { id, spec, after, .. } in &resources {
            let (grant, mut direct) = (spec.grant(), after.clone());
            let source = match spec {
                Spec::Slice(SliceSpec(slice)) => Some(Scope::Source(slice.source.clone())),
                _ => grant.and_then(Grant::role).and_then(|role| self.platform.scope_of_role(role)).cloned(),
            };
            // A slice, or holding a proxy role, is worth only what the role holds. Its last grant follows the others.
            if let Some(source) = source.as_ref().filter(|it| *it != scope) {
                direct.extend(
                    self.resources(source).into_iter().rfind(|it| it.spec.grant().is_some()).map(|it| it.id),
                );
                found.extend(self.dependencies(source));
            }
            direct.extend(
                grant.map(|grant| grant.on.id()).filter(|on| found.contains_key(on) && !direct.contains(on)),
            );
            found.insert(id.clone(), direct);
        }
        found
    }

    /// Reports what a role has and who has it. The engine goes on with someone else's role only once that is safe.
    fn check_role(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &mut Record) -> Result<(), Blocker> {
        let mut reader = self.reader(cx);
        let exists = |role: &&_| matches!(reader.inventory.peek(&Query::role(role)), Some(it) if it.answer != Answer::Absent);
        let Some(role) = resource.spec.role().filter(exists) else { return Ok(()) };
        let is_pending = record.owner.audit() == Some(Audit::Pending);
        let (found, evidence) = reader.gather_any(|reader| audit::audit(reader, role, Depth::Routine));
        if evidence.is_stale {
            return if is_pending { Err(Blocker::Unread) } else { Ok(()) };
        }
        let objection = found.objection(&reader).filter(|_| is_pending);
        cx.findings.extend(found.findings().cloned());
        if let Some(finding) = objection {
            cx.reader.watch(&evidence);
            return Err(Blocker::Finding(finding.into()));
        }
        record.owner.pass_audit();
        Ok(())
    }
}

impl Scopes for Snowflake {
    /// dbt if an org runs it, every source in use, then every org.
    fn scopes(&self) -> Vec<Scope> {
        let orgs = self.platform.catalog.orgs.keys().cloned().map(Scope::Org);
        let dbt = self.has(&Scope::Dbt).then_some(Scope::Dbt);
        dbt.into_iter()
            .chain(self.platform.sources_in_use().cloned().map(Scope::Source))
            .chain(orgs)
            .collect()
    }

    fn has(&self, scope: &Scope) -> bool {
        self.platform.has(scope, self.platform.shared_needs(scope))
    }

    fn orgs_of(&self, scope: &Scope) -> BTreeSet<Key> {
        self.platform.orgs_of(scope)
    }

    fn policy(&self, scope: &Scope) -> WritePolicy {
        self.platform.policy(scope, self.platform.shared_needs(scope))
    }

    fn suspended(&self, scope: &Scope) -> Vec<ResourceId> {
        holders::suspended(&self.platform, scope)
    }
}

impl Provider for Snowflake {
    type Spec = Spec;
    type Query = Query;
    type Op = Vec<SqlWrite>;

    fn name(&self) -> &str {
        "Snowflake"
    }

    fn resources(&self, scope: &Scope) -> Vec<Resource<Spec>> {
        expand::scope(&self.platform, &self.settings, scope)
    }

    fn observe(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &Record) -> Observation {
        let subject = subject(cx, resource, record);
        resource.spec.as_kind().observe(&mut self.reader(cx), subject)
    }

    fn plan(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &Record) -> Result<Write, Blocker> {
        let subject = subject(cx, resource, record);
        let mut reader = self.reader(cx);
        let write = resource.spec.as_kind().plan(&mut reader, subject);
        let Some(finding) = resource.spec.grant().and_then(|grant| audit::objection_to(&mut reader, grant))
        else {
            return write;
        };
        reader.inventory.watch_evidence();
        // One cause is one failure, so the orgs of a source wait for it.
        let failed = source::proxy_of(&reader, resource)
            .and_then(|proxy| source::failed_for(&mut reader, proxy, &finding));
        Err(failed.map_or(Blocker::Finding(finding.into()), Blocker::waiting_for))
    }

    fn presence(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &Record, how: Disposal) -> Presence {
        let subject = subject(cx, resource, record);
        if matches!(resource.spec, Spec::Share(_)) && !share::can_list(&mut self.reader(cx)) {
            return Presence::Unread;
        }
        match resource.spec.as_kind().remains(&mut self.reader(cx), subject, how) {
            None => Presence::Unread,
            Some(true) => Presence::Present(None),
            Some(false) => Presence::Gone,
        }
    }

    fn remove(
        &self,
        cx: &mut Cx,
        resource: &Resource<Spec>,
        record: &Record,
        how: Disposal,
    ) -> Option<Write> {
        resource.spec.as_kind().remove(&mut self.reader(cx), record, how)
    }

    fn adopt(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &mut Record) {
        adopt::adopt(&mut self.reader(cx), resource, record);
    }

    fn missing_rights(&self, cx: &mut Cx, after: Option<&ReadSet<Query>>) -> Option<String> {
        rights::missing(&mut self.reader(cx), &self.expected_rights, after)
    }

    fn was_rebuilt(&self, cx: &mut Cx, resource: &Resource<Spec>, placed_at: Timestamp) -> bool {
        let Some(grant) = resource.spec.grant() else { return false };
        let on = match (cx.scope, &grant.on) {
            (_, on @ Securable::Role(_)) => Some(on.clone()),
            (Scope::Org(_), on @ Securable::Table(name)) if !is_among_slices(name) => Some(on.clone()),
            (Scope::Source(table), _) => Some(Securable::Table(table.clone())),
            _ => None,
        };
        let named = Vec::from_iter(on.into_iter().chain([grant.to.securable()]).map(Query::Object));
        let (rows, evidence) = cx.gather(cx.input.options.repair_since, |cx| {
            Vec::from_iter(named.into_iter().filter_map(|query| cx.reader.listing(query, None)))
        });
        // `replaced_at` is by the engine's clock, as `placed_at` is. Snowflake's may be ahead of it.
        let is_rebuilt =
            rows.iter().any(|row| row.answer == Answer::Absent || row.replaced_at > Some(placed_at));
        let mut earlier = resource.after.iter().filter_map(|id| cx.ledger.get(id));
        evidence.is_stale
            || is_rebuilt
            || earlier.any(|it| it.spec.grant().is_none() && !it.record.is_in_place())
    }

    fn was_replaced(&self, cx: &mut Cx, spec: &Spec, since: Timestamp) -> bool {
        let (Scope::Source(table), Some(_)) = (cx.scope, spec.grant()) else { return false };
        let row = cx.gather(just_after(since), |cx| {
            cx.reader.listing(Query::Object(Securable::Table(table.clone())), None)
        });
        row.0.is_some_and(|it| it.replaced_at > Some(since))
    }

    fn check(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &mut Record) -> Result<(), Blocker> {
        self.check_role(cx, resource, record)?;
        if cx.comparison(&resource.id) == Some(&Comparison::InPlace) {
            return Ok(());
        }
        if self.reader(cx).has_rights(Rights::is_blind) {
            return Err(Blocker::held(
                Hold::Unread,
                "a role that may see it, as one with MANAGE GRANTS does",
            ));
        }
        if self.reader(cx).has_rights(Rights::is_read_only)
            && (cx.may_write(record) || !resource.spec.is_listed())
        {
            return Err(Blocker::held(Hold::Unread, "a role with more than the observe-only set-up"));
        }
        let waits_for_mode = resource.managed && !cx.may_write(record);
        let grace =
            (!waits_for_mode).then(|| source::grace(&self.platform, &self.settings, cx, resource, record));
        let Some(until) = grace.flatten() else { return Ok(()) };
        cx.check_again_at(until);
        Err(Blocker::waiting_for(format!("the source to be rebuilt, until {}", plain_time(until))))
    }

    fn report_watched(&self, cx: &mut Cx, resource: &Resource<Spec>) -> Blocker {
        source::report_watched(&self.platform, &self.settings, cx, resource)
    }

    fn prerequisites(
        &self,
        cx: &mut Cx,
        resource: &Resource<Spec>,
        _: &Record,
    ) -> Result<Vec<ResourceId>, Blocker> {
        let mut reader = self.reader(cx);
        if let Spec::Share(_) = resource.spec {
            share::check_rights(&mut reader)?;
        }
        let Some(proxy) = source::proxy_of(&reader, resource) else { return Ok(Vec::new()) };
        let role = Securable::Role(proxy.clone()).id();
        match reader.gather_any(|reader| source::proxy_delay(reader, proxy)) {
            (_, evidence) if evidence.is_stale => Err(Blocker::Unread),
            (Some(ProxyDelay::NotCreated), _) if cx.input.options.is_preview() => Ok(vec![role]),
            (Some(_), _) => Err(Blocker::waiting_for(role)),
            (None, _) => Ok(Vec::new()),
        }
    }

    /// The engine's privileges and, for a grant, which object it is on.
    fn conditions(&self, cx: &mut Cx, resource: &Resource<Spec>, _: &Record) -> Option<Vec<String>> {
        let mut reader = self.reader(cx);
        let mut conditions = Vec::from_iter(reader.rights(None)?.account.iter().cloned());
        if let Some(grant) = resource.spec.grant()
            && matches!(
                grant.on,
                Securable::Database(_)
                    | Securable::Schema(_)
                    | Securable::Table(_)
                    | Securable::Role(_)
                    | Securable::Warehouse(_)
            )
            && !grant.on.path().is_some_and(is_among_slices)
        {
            let (object, may) = (reader.object(grant.on.clone()), reader.may_pass_on(grant));
            conditions.push(object??.id().0);
            may?.then_some(())?;
        }
        Some(conditions)
    }

    fn explain_failure(
        &self,
        cx: &mut Cx,
        resource: &Resource<Spec>,
        record: &Record,
        error: &str,
    ) -> String {
        let (error, is_leaving) = (error.trim(), cx.is_leaving(&resource.id));
        let grant = match &resource.spec {
            Spec::Consumer(consumer) => return consumer.explain(error),
            spec if let Some(grant) = spec.grant() => grant,
            _ => return error.into(),
        };
        if is_leaving {
            return match self.reader(cx).gather_any(|reader| advice::dependents(reader, grant, record)).0 {
                dependents if dependents.is_empty() => format!("It could not be revoked: {error}"),
                dependents => advice::blocked_revoke(grant, &dependents),
            };
        }
        let note = match (cx.scope, &grant.on) {
            (Scope::Source(table), Securable::Table(_)) => {
                self.reader(cx).gather_any(|reader| fix::managed_access_note(reader, table)).0
            }
            _ => String::new(),
        };
        format!("{error}{}{note}", source::absence(&self.platform, &self.settings, cx))
    }

    fn advice(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &Record) -> Option<Advice> {
        let advise = if cx.is_leaving(&resource.id) { advice::of_removal } else { advice::of_resource };
        self.reader(cx).gather_any(|reader| advise(reader, resource, record)).0
    }

    fn inspect(&self, cx: &mut Cx) {
        let is_settled = !cx.resources.is_empty() && !cx.is_writing() && !cx.input.options.is_preview();
        let mut reader = self.reader(cx);
        let mut findings = access::inspect(&mut reader, is_settled);
        findings.extend(results::findings(&reader));
        cx.findings.extend(findings);
        leftovers::record_leftovers(&self.settings.engine_role, cx);
        rotation::report_stopped(&self.platform, cx);
    }

    fn disposal(&self, cx: &mut Cx, spec: &Spec, record: &Record) -> Disposal {
        spec.as_kind().disposal(&mut self.reader(cx), record)
    }

    fn dependent(&self, cx: &mut Cx, resource: &Resource<Spec>, record: &Record) -> Option<Dependent> {
        removal::dependent(&self.platform, &self.settings, cx, resource, record)
    }

    fn maintain(&self, cx: &mut Cx) -> Vec<(ResourceId, Write)> {
        rotation::rotate_keys(&self.platform, &self.settings, cx)
    }

    fn wakes(&self, scope: &Scope, before: &Ledger<Spec>, after: &Ledger<Spec>) -> Wakes<Query> {
        wakes::wakes(&self.platform, &self.settings, scope, [before, after])
    }

    fn is_affected(&self, before: &Snowflake, scope: &Scope) -> bool {
        let [old, new] = [&before.platform, &self.platform];
        let tenant =
            |platform: &Platform, org| platform.catalog.orgs.get(org).and_then(|it| it.tenant.clone());
        match scope {
            // Whether an imported database may be granted depends on its other sources.
            Scope::Source(table) => old.private_at(&table.database()) != new.private_at(&table.database()),
            // An outgoing version's slice and results go by the tenant values too.
            Scope::Org(org) if tenant(old, org) != tenant(new, org) => true,
            // Which tables a version writes, and who may read them, is in no spec.
            Scope::Org(org) => new.needs_of(org).any(|need| {
                let facts = |it: &Platform| (it.catalog.reach(org, &need.app), it.withheld(&need));
                old.version(&need) != new.version(&need) || facts(old) != facts(new)
            }),
            Scope::Account | Scope::Dbt | Scope::Shared(_) | Scope::Dashboards(_) => false,
        }
    }
}
