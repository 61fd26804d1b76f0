//! Sigma as the planner sees it. What differs from kind to kind is in `kinds`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use evergrant_catalog::{Dashboard, Platform};
use evergrant_core::{
    Finding, FindingKind, Hold, Key, Need, RemoteId, ResourceId, Scope, WritePolicy, later, semicolon_list,
};
use evergrant_reconcile::{
    Blocker, ChangeDetection, Comparison, Context, Dependent, Disposal, Followers, Gather, Ledger, Lifecycle,
    Observation, OwnerChange, Ownership, Presence, Provider, Record, Resource, ResourceSpec, Scopes, Wakes,
};

use super::{
    AttributeSpec, SigmaResource, TeamSpec, expand,
    kind::{Concern, Kind, Lookup, Write},
    reader::{Reader, known_id},
    settings::{Settings, ViewerLogin},
    upgrade,
};
use crate::{Query, Request};

type Cx<'a> = Context<'a, SigmaResource, Query>;
type SharedIndex = BTreeMap<ResourceId, (SigmaResource, Arc<[Need]>)>;

/// An org's failed resource is looked at again after this many pulses. One that orgs share is after each.
const RECHECK_PULSES: u32 = 5;

/// One Sigma organization, at one revision of the catalog.
#[derive(Clone, Debug)]
pub struct Sigma {
    pub platform: Arc<Platform>,
    pub settings: Settings,
    login: ViewerLogin,
    /// What orgs share, each with the installs that need it.
    shared: Arc<SharedIndex>,
}

impl Sigma {
    pub fn new(platform: Arc<Platform>, settings: Settings, login: ViewerLogin) -> Sigma {
        let mut by_version = BTreeMap::<(Key, u32), (&Dashboard, Vec<Need>)>::new();
        for (need, dashboard) in
            platform.catalog.orgs.keys().flat_map(|org| expand::dashboards(&platform, org))
        {
            by_version
                .entry((need.app.clone(), need.version))
                .or_insert((dashboard, Vec::new()))
                .1
                .push(need);
        }
        let mut needs = BTreeMap::<SigmaResource, Vec<Need>>::new();
        for (dashboard, installs) in by_version.into_values() {
            for spec in expand::shared_by(dashboard, &settings) {
                needs.entry(spec).or_default().extend_from_slice(&installs);
            }
        }
        needs.values_mut().for_each(|it| it.sort());
        let shared = needs.into_iter().map(|(spec, needs)| (spec.id(), (spec, needs.into())));
        Sigma { shared: Arc::new(shared.collect()), platform, settings, login }
    }

    pub fn shared_scopes(&self) -> impl Iterator<Item = Scope> {
        self.shared.keys().cloned().map(Scope::Shared)
    }

    /// The scopes that an org's dashboards, or those of one app, rely on.
    pub fn scopes_of(&self, org: &Key, app: Option<&Key>) -> Vec<Scope> {
        let chosen = expand::dashboards(&self.platform, org)
            .filter(|(need, _)| app.is_none_or(|app| *app == need.app));
        let shared = chosen.flat_map(|(_, dashboard)| expand::shared_by(dashboard, &self.settings));
        shared.map(|spec| Scope::Shared(spec.id())).chain([Scope::Dashboards(org.clone())]).collect()
    }

    fn needs(&self, scope: &Scope) -> &[Need] {
        let Scope::Shared(id) = scope else { return &[] };
        self.shared.get(id).map_or(&[], |(_, needs)| needs)
    }

    fn reader<'r, 'a>(&'r self, cx: &'r mut Cx<'a>) -> Reader<'r, 'a> {
        let Sigma { platform, settings, login, .. } = self;
        Reader { platform, settings, login: *login, inventory: &mut cx.reader, ledger: &cx.ledger }
    }

    pub(super) fn look_up(&self, cx: &mut Cx, spec: &SigmaResource, record: &Record) -> Option<Lookup> {
        spec.as_kind().look_up(&mut self.reader(cx), record)
    }

    fn concern(&self, cx: &mut Cx, spec: &SigmaResource, record: &Record) -> Option<Concern> {
        cx.gather_any(|cx| self.look_up(cx, spec, record)).0?.concern
    }
}

/// What follows a write needs the id that it brings, which a preview makes up.
fn in_order(cx: &Cx, write: Write) -> Write {
    Write {
        followers: if cx.input.options.is_preview() { Followers::AtOnce } else { Followers::AfterReadBack },
        ..write
    }
}

fn owner_change(found: &Lookup, record: &Record) -> OwnerChange {
    match found.id.clone().map(RemoteId) {
        id if id.as_ref() == record.owner.id() => OwnerChange::None,
        Some(id) if found.concern == Some(Concern::Foreign) => OwnerChange::NameTaken {
            if_accepted: Ownership::Adopted { id, former_owner: None },
            advice: "Accept this finding to adopt it.",
        },
        Some(id) if !record.write.may_have_worked() => OwnerChange::To(Ownership::External { id }),
        id if record.owner.is_managed() => OwnerChange::To(record.owner.created(id)),
        _ => OwnerChange::To(Ownership::Unknown),
    }
}

impl Scopes for Sigma {
    /// What orgs share, then every org's dashboards.
    fn scopes(&self) -> Vec<Scope> {
        let orgs = self.platform.catalog.orgs.keys().cloned().map(Scope::Dashboards);
        self.shared_scopes().chain(orgs).collect()
    }

    fn has(&self, scope: &Scope) -> bool {
        self.platform.has(scope, self.needs(scope))
    }

    fn orgs_of(&self, scope: &Scope) -> BTreeSet<Key> {
        scope.org().into_iter().chain(self.needs(scope).iter().map(|need| &need.org)).cloned().collect()
    }

    fn policy(&self, scope: &Scope) -> WritePolicy {
        self.platform.policy(scope, self.needs(scope))
    }
}

impl Provider for Sigma {
    type Spec = SigmaResource;
    type Query = Query;
    type Op = Request;

    fn name(&self) -> &str {
        "Sigma"
    }

    fn resources(&self, scope: &Scope) -> Vec<Resource<SigmaResource>> {
        match scope {
            Scope::Shared(id) => Vec::from_iter(
                self.shared.get(id).map(|(spec, needs)| expand::shared(&self.platform, spec, needs)),
            ),
            Scope::Dashboards(org) => expand::org(&self.platform, org),
            Scope::Account | Scope::Dbt | Scope::Source(_) | Scope::Org(_) => Vec::new(),
        }
    }

    fn observe(&self, cx: &mut Cx, resource: &Resource<SigmaResource>, record: &Record) -> Observation {
        let Some(found) = self.look_up(cx, &resource.spec, record) else { return Comparison::Unread.into() };
        // A connection that was made with no reply shows as one that lacks its key.
        let has_just_shown = record.write.is_in_doubt() && record.owner.id().is_none() && found.id.is_some();
        Observation {
            owner: owner_change(&found, record),
            replaced: (found.concern == Some(Concern::Foreign)).then(|| "replaced".into()),
            lock: if let Some(Concern::Locked(what)) = found.concern { Some(what) } else { None },
            comparison: match found.comparison {
                Comparison::Different(how) if has_just_shown => Comparison::Incomplete(how),
                comparison => comparison,
            },
        }
    }

    fn plan(
        &self,
        cx: &mut Cx,
        resource: &Resource<SigmaResource>,
        record: &Record,
    ) -> Result<Write, Blocker> {
        let write =
            self.look_up(cx, &resource.spec, record).and_then(|found| found.mend).ok_or(Blocker::Unread)?;
        Ok(in_order(cx, write))
    }

    fn presence(
        &self,
        cx: &mut Cx,
        resource: &Resource<SigmaResource>,
        record: &Record,
        _: Disposal,
    ) -> Presence {
        let Some(found) = self.look_up(cx, &resource.spec, record) else { return Presence::Unread };
        // What someone else has since put under the name is not the engine's to remove.
        let is_ours = found.id.as_ref() == known_id(record)
            || (record.owner.id().is_none() && record.write.may_have_worked());
        match (found.remove.is_some() && is_ours, record.owner.id()) {
            (true, _) => Presence::Present(found.id.map(RemoteId)),
            (false, Some(_)) => Presence::Gone,
            (false, None) => Presence::NeverSeen,
        }
    }

    fn remove(
        &self,
        cx: &mut Cx,
        resource: &Resource<SigmaResource>,
        record: &Record,
        _: Disposal,
    ) -> Option<Write> {
        let write = self.look_up(cx, &resource.spec, record)?.remove?;
        Some(in_order(cx, write))
    }

    fn change_detection(&self, cx: &Cx) -> ChangeDetection {
        ChangeDetection::Polling(
            cx.input.timing.pulse * if cx.scope.org().is_some() { RECHECK_PULSES } else { 1 },
        )
    }

    fn lag(&self, spec: &SigmaResource, record: &Record) -> Duration {
        spec.as_kind().lag(record)
    }

    fn check(
        &self,
        cx: &mut Cx,
        resource: &Resource<SigmaResource>,
        record: &mut Record,
    ) -> Result<(), Blocker> {
        let is_different =
            matches!(cx.comparison(&resource.id), Some(Comparison::Different(_) | Comparison::Incomplete(_)));
        let Some(Concern::Unfit(finding)) =
            is_different.then(|| self.concern(cx, &resource.spec, record)).flatten()
        else {
            return Ok(());
        };
        let reason = finding.detail.clone();
        cx.findings.push(finding.concerning(cx.scope.org()));
        Err(Blocker::needs_person(reason))
    }

    fn report_watched(&self, cx: &mut Cx, Resource { spec, .. }: &Resource<SigmaResource>) -> Blocker {
        match cx.gather_any(|cx| self.look_up(cx, spec, &Record::default())).0 {
            Some(Lookup { concern: Some(Concern::Lacks(id)), .. }) => Blocker::waiting_for(id),
            Some(Lookup { comparison: Comparison::Different(how), .. }) => {
                Blocker::needs_person(format!("The {spec} is {how}. Publish it without that."))
            }
            _ => Blocker::needs_person(format!(
                "The {spec} does not exist, or is archived. The engine only watches it."
            )),
        }
    }

    fn prerequisites(
        &self,
        cx: &mut Cx,
        resource: &Resource<SigmaResource>,
        record: &Record,
    ) -> Result<Vec<ResourceId>, Blocker> {
        let options = cx.input.options;
        match self.concern(cx, &resource.spec, record) {
            Some(Concern::Awaits(id)) if options.is_preview() => return Ok(vec![id]),
            Some(Concern::Awaits(id) | Concern::Lacks(id)) => return Err(Blocker::waiting_for(id)),
            Some(Concern::Foreign | Concern::Locked(_) | Concern::Unfit(_)) | None => {}
        }
        if let Some(version) = upgrade::unproved_version(cx, resource, record) {
            return Err(Blocker::held(
                Hold::FirstRun,
                format!("the first successful run of version {version}"),
            ));
        }
        let since = if record.is_untouched() { options.write_since } else { options.repair_since };
        let (found, evidence) =
            self.reader(cx).gather(since, |reader| resource.spec.as_kind().prerequisites(reader));
        if evidence.is_stale {
            return Err(Blocker::Unread);
        }
        // What a fresh read showed amiss in another scope may come right before that scope notices, and wakes this one.
        if matches!(found, Err(Blocker::Wait { hold: None, .. })) {
            cx.check_again_at(later(cx.input.now, cx.input.timing.pulse * RECHECK_PULSES));
        }
        found
    }

    /// Once the request names another object, it is worth a new round of tries.
    fn conditions(
        &self,
        cx: &mut Cx,
        resource: &Resource<SigmaResource>,
        record: &Record,
    ) -> Option<Vec<String>> {
        let found = self.look_up(cx, &resource.spec, record)?;
        let write = if cx.is_leaving(&resource.id) { found.remove } else { found.mend }?;
        Some([vec![write.op.describe()], resource.spec.as_kind().conditions(&mut self.reader(cx))].concat())
    }

    fn inspect(&self, cx: &mut Cx) {
        let Scope::Dashboards(org) = cx.scope else { return };
        let team = TeamSpec::of(self.platform.names(org));
        let strangers = self.reader(cx).gather_any(|reader| team.strangers(reader)).0.unwrap_or_default();
        if !strangers.is_empty() {
            let list = semicolon_list(strangers.iter().cloned());
            let detail =
                format!("The Sigma team {} has what the catalog does not ask for: {list}.", team.name);
            cx.findings.push(
                Finding::about(FindingKind::UnexpectedGrant, &team.id(), &strangers, detail)
                    .concerning([org]),
            );
        }
    }

    fn disposal(&self, cx: &mut Cx, spec: &SigmaResource, record: &Record) -> Disposal {
        // What others made is remembered through an upgrade too, since it says which version is shown.
        let is_remembered = record.owner.is_created()
            || (record.lifecycle != Lifecycle::Left
                && upgrade::outlives_upgrade(&self.platform, cx, spec, record));
        if is_remembered && !spec.as_kind().is_reused(&self.reader(cx), record) {
            Disposal::Remove
        } else {
            Disposal::Forget
        }
    }

    fn dependent(
        &self,
        cx: &mut Cx,
        Resource { spec, .. }: &Resource<SigmaResource>,
        record: &Record,
    ) -> Option<Dependent> {
        if upgrade::outlives_upgrade(&self.platform, cx, spec, record) {
            return Some(Dependent::Outgoing);
        }
        let would_go =
            record.lifecycle != Lifecycle::Left && (cx.policy.repairs() || record.lifecycle.overrides_mode());
        (would_go && spec.as_kind().is_used_by_others(&mut self.reader(cx))).then_some(Dependent::Outsider)
    }

    /// An attribute that is leaving the catalog waits until no team has a value for it.
    fn wakes(
        &self,
        _: &Scope,
        before: &Ledger<SigmaResource>,
        after: &Ledger<SigmaResource>,
    ) -> Wakes<Query> {
        let gone = before.iter().filter(|(id, _)| !after.contains_key(*id));
        let attributes = gone.filter_map(|(_, entry)| {
            let SigmaResource::Value(value) = &entry.spec else { return None };
            Some(Scope::Shared(AttributeSpec(value.attribute.clone()).id()))
        });
        Wakes { scopes: attributes.collect(), users_of: BTreeSet::new() }
    }
}
