//! The planner: observe each resource, decide on each, then remove what the catalog has dropped.

mod conclude;
mod decide;
mod observe;
mod remove;
mod retry;
mod state;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{ResourceId, Scope};

use self::state::Planner;
use crate::{
    Comparison, Context, Entry, Gather, InputOf, Intent, Lifecycle, PlanOf, Provider, Record, RecordLookup,
    ResourceOf, Step, SyncState, Wanted,
};

/// `resources` are the provider's for this scope. They are passed in because one scope is planned many times in a row.
pub fn plan<P: Provider>(
    provider: &P,
    input: &InputOf<P>,
    scope: &Scope,
    resources: &[ResourceOf<P>],
) -> PlanOf<P> {
    let mut planner = Planner::new(provider, Context::new(input, scope, provider.policy(scope), resources));
    if planner.cx.ledger.values().any(|entry| entry.record.lifecycle == Lifecycle::Releasing) {
        planner.remove_dropped();
        // Once all is given back, the scope is read as any that the engine only observes.
        planner.out.next_try = planner.out.next_try.or(planner.cx.ledger.is_empty().then_some(input.now));
        planner.out.is_complete = false;
        return planner.finish();
    }
    let (mut blockers, doubts) = (Vec::new(), observe::doubted_since(resources, &planner.cx.ledger));
    for resource in resources {
        let doubted_since = doubts.get(&resource.id).copied();
        blockers.push(
            planner.with_record(resource, |planner, record| planner.observe(resource, record, doubted_since)),
        );
    }
    for (resource, blocker) in resources.iter().zip(blockers) {
        planner.with_record(resource, |planner, record| planner.decide(resource, record, blocker));
    }
    planner.cx.has_steps = !planner.out.steps.is_empty();
    // A provider may put off its findings until the writes are done.
    planner.out.is_complete &= !planner.cx.has_steps;
    provider.inspect(&mut planner.cx);
    planner.remove_dropped();
    planner.maintain();
    planner.finish()
}

/// Whether each of these resources is in place, for a plan of another provider that relies on them.
pub fn verify<P: Provider>(
    provider: &P,
    input: &InputOf<P>,
    scope: &Scope,
    ids: &BTreeSet<ResourceId>,
) -> (BTreeMap<ResourceId, bool>, Wanted<P::Query>) {
    let resources = provider.resources(scope);
    let mut cx = Context::new(input, scope, provider.policy(scope), &resources);
    let mut is_in_place = |id: &ResourceId| {
        let (resource, record) = (resources.iter().find(|it| it.id == *id)?, cx.ledger.record(id)?.clone());
        Some(cx.gather_any(|cx| provider.observe(cx, resource, &record)).0.comparison == Comparison::InPlace)
    };
    let found = ids.iter().map(|id| (id.clone(), is_in_place(id) == Some(true))).collect();
    (found, cx.reader.into_wanted())
}

impl<P: Provider> Planner<'_, P> {
    /// Lends out the record of a resource that the catalog asks for.
    fn with_record<T>(
        &mut self,
        resource: &ResourceOf<P>,
        work: impl FnOnce(&mut Self, &mut Record) -> T,
    ) -> T {
        let (spec, mut record) = match self.cx.ledger.remove(&resource.id) {
            Some(Entry { spec, record }) if spec == resource.spec => (spec, record),
            Some(Entry { mut record, .. }) => {
                record.sync = SyncState::Unplaced;
                record.retry.restart(record.retry.round());
                (resource.spec.clone(), record)
            }
            None => (resource.spec.clone(), Record::default()),
        };
        if self.cx.scope.org().is_some() && *record.needed_by != *resource.needed_by {
            record.needed_by = resource.needed_by.to_vec();
        }
        if !(resource.managed && matches!(record.lifecycle, Lifecycle::ToAdopt | Lifecycle::Adopting)) {
            record.lifecycle = Lifecycle::Wanted;
        }
        record.owner = std::mem::take(&mut record.owner).with_management(resource.managed);
        let result = work(self, &mut record);
        self.cx.ledger.insert(resource.id.clone(), Entry { spec, record });
        result
    }

    fn maintain(&mut self) {
        let is_idle = self.out.is_complete && self.cx.reader.wanted.is_empty() && self.out.steps.is_empty();
        if is_idle && self.cx.policy.may_write() && !self.options().is_preview() {
            for (resource, write) in self.provider.maintain(&mut self.cx) {
                let (intent, after) = (Intent::Maintain, Vec::new());
                self.out.steps.push(Step { resource, write, intent, overrides_mode: false, after });
            }
        }
    }
}
