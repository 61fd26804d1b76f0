//! The first stage: compare each resource with the listings, and write what has changed into its record.

use std::collections::BTreeMap;

use evergrant_core::{EventKind, Finding, FindingKind, ResourceId};
use jiff::Timestamp;

use super::state::Planner;
use crate::{
    Blocker, Comparison, Gather, Lifecycle, OwnerChange, Provider, Purpose, Record, RecordLookup, Resource,
    ResourceOf, ResourceSpec, SyncState, WriteState, context::Reading,
};

/// All that a refused write rests on, with the time of the refusal. One of them may have gone since it was last read.
pub(super) fn doubted_since<'r, S>(
    resources: &'r [Resource<S>],
    ledger: &impl RecordLookup,
) -> BTreeMap<&'r ResourceId, Timestamp> {
    let mut doubted = BTreeMap::new();
    // A resource comes after those that it rests on.
    for resource in resources.iter().rev() {
        let refused_at = match ledger.record(&resource.id).map(|it| &it.write) {
            Some(WriteState::Refused { at, .. }) => Some(*at),
            _ => None,
        };
        let Some(since) = refused_at.max(doubted.get(&resource.id).copied()) else { continue };
        for id in &resource.after {
            doubted.entry(id).and_modify(|it| *it = since.max(*it)).or_insert(since);
        }
    }
    doubted
}

impl<'a, P: Provider> Planner<'a, P> {
    pub(super) fn read(
        &mut self,
        resource: &ResourceOf<P>,
        record: &Record,
        since: Timestamp,
    ) -> Reading<P::Query> {
        let (observation, evidence) = self.cx.gather(since, |cx| self.provider.observe(cx, resource, record));
        Reading { observation, evidence }
    }

    pub(super) fn observe(
        &mut self,
        resource: &'a ResourceOf<P>,
        record: &mut Record,
        doubted_since: Option<Timestamp>,
    ) -> Result<(), Blocker> {
        let reading = self.read_well_enough(resource, record, doubted_since);
        let result = if reading.evidence.is_stale {
            Err(Blocker::Unread)
        } else {
            self.update(resource, record, &reading)
        };
        self.cx.readings.insert(&resource.id, reading);
        result
    }

    /// Good news may rest on old listings. Bad news has to be confirmed.
    fn read_well_enough(
        &mut self,
        resource: &ResourceOf<P>,
        record: &mut Record,
        doubted_since: Option<Timestamp>,
    ) -> Reading<P::Query> {
        // Whatever took away the resources that it rests on has probably taken this one too.
        let drifts = resource.after.iter().filter_map(|id| self.cx.ledger.record(id)?.sync.drifted_at());
        let since = drifts.chain(doubted_since).max().unwrap_or(Timestamp::MIN);
        let is_adopted = record.lifecycle != Lifecycle::ToAdopt || self.adopt(resource, record);
        let mut reading = self.read(resource, record, since);
        // Without its rights the engine could confirm nothing, and their return wakes the scope.
        if reading.observation.is_amiss() && self.missing_rights(None).0.is_some() {
            reading.evidence.is_stale = true;
            return reading;
        }
        if let Some(fresher) = self.confirm_since(record, &reading) {
            reading = self.read(resource, record, fresher.max(since));
        }
        reading.evidence.is_stale |= !is_adopted;
        if reading.observation.is_amiss() {
            let is_news = (record.is_in_place() || record.write.is_answered()) && !reading.evidence.is_stale;
            reading.evidence.is_stale |= self.missing_rights(is_news.then_some(&reading.evidence)).1;
        }
        reading
    }

    /// Returns false while the listings, or what the resource rests on, leave open how to adopt it.
    fn adopt(&mut self, resource: &ResourceOf<P>, record: &mut Record) -> bool {
        let is_open = |id| self.cx.ledger.record(id).is_some_and(|it| it.lifecycle == Lifecycle::ToAdopt);
        let waits = resource.after.iter().any(|id| is_open(id));
        let mut adopted = Record { lifecycle: Lifecycle::Wanted, ..record.clone() };
        let since = self.options().write_since;
        let ((), evidence) = self.cx.gather(since, |cx| self.provider.adopt(cx, resource, &mut adopted));
        if !waits && !evidence.is_stale {
            *record = adopted;
        }
        record.lifecycle != Lifecycle::ToAdopt
    }

    /// How fresh a second reading must be, if the first is not enough.
    fn confirm_since(&self, record: &Record, reading: &Reading<P::Query>) -> Option<Timestamp> {
        let (options, is_amiss) = (self.options(), reading.observation.is_amiss());
        if record.is_in_place() {
            is_amiss.then_some(options.repair_since)
        } else if self.is_polled() {
            Some(if record.is_untouched() { options.write_since } else { options.repair_since })
        } else {
            // Whoever is waiting may have just repaired the cause, and a shared listing would not show that yet.
            (is_amiss && options.purpose == Purpose::Urgent).then_some(options.own_since)
        }
    }

    fn update(
        &mut self,
        resource: &ResourceOf<P>,
        record: &mut Record,
        reading: &Reading<P::Query>,
    ) -> Result<(), Blocker> {
        let observation = &reading.observation;
        let (has_worked, has_drifted) = match observation.comparison {
            Comparison::InPlace => (true, false),
            Comparison::Incomplete(_) => (record.write.refusal().is_none(), false),
            Comparison::Unread => (false, false),
            Comparison::Absent | Comparison::Different(_) => (false, true),
        };
        self.check_write(&resource.spec, record, &observation.comparison, has_worked)?;
        if has_drifted || observation.replaced.is_some() {
            self.record_drift(resource, record, reading);
        }
        match &observation.owner {
            OwnerChange::None => {}
            OwnerChange::To(owner) => record.owner = owner.clone(),
            OwnerChange::NameTaken { if_accepted, advice } => {
                let detail = format!("A {} exists that the engine did not create. {advice}", resource.spec);
                let finding = Finding::about(FindingKind::NameTaken, &resource.id, &if_accepted.id(), detail);
                if !self.cx.input.accepted.cover(&finding) {
                    return Err(Blocker::Finding(finding.into()));
                }
                (record.owner, record.key) = (if_accepted.clone(), None);
            }
        }
        Ok(())
    }

    fn record_drift(&mut self, resource: &ResourceOf<P>, record: &mut Record, reading: &Reading<P::Query>) {
        let SyncState::InPlace(placement) = record.sync else { return };
        record.sync.drift(reading.evidence.oldest.unwrap_or(self.cx.input.now));
        if resource.managed
            && resource.spec.is_grant()
            && !self.provider.was_rebuilt(&mut self.cx, resource, placement.at)
        {
            self.record_revocation(record);
        }
        let after =
            reading.observation.replaced.as_deref().unwrap_or(reading.observation.comparison.describe());
        self.emit_event(EventKind::Drift, &resource.spec, "in place", after).not_before = Some(placement.at);
    }
}

#[cfg(test)]
mod tests {
    use evergrant_core::Impact;

    use super::*;
    use crate::Records;

    #[test]
    fn a_refusal_casts_doubt_on_all_below_it_and_the_latest_counts() {
        let id = |name: char| ResourceId::new("toy", "item", name);
        let resource = |(name, after): (char, &str)| Resource {
            id: id(name),
            spec: (),
            managed: true,
            impact: Impact::None,
            needed_by: [].into(),
            variant: None,
            after: after.chars().map(id).collect(),
            contact: None,
        };
        let resources = [('a', ""), ('b', "a"), ('c', "b"), ('d', "a"), ('e', "cd")].map(resource);
        let at = |(name, second): &(char, i64)| (id(*name), Timestamp::from_second(*second).unwrap());
        for (refused, doubted) in [
            (vec![], vec![]),
            (vec![('a', 1)], vec![]),
            (vec![('c', 1)], vec![('a', 1), ('b', 1)]),
            (vec![('c', 1), ('d', 2)], vec![('a', 2), ('b', 1)]),
            (vec![('c', 2), ('d', 1)], vec![('a', 2), ('b', 2)]),
            (vec![('c', 2), ('e', 1)], vec![('a', 2), ('b', 2), ('c', 1), ('d', 1)]),
        ] {
            let record =
                |at| Record { write: WriteState::Refused { at, error: String::new() }, ..Record::default() };
            let ledger = Records::from_iter(refused.iter().map(at).map(|(id, at)| (id, record(at))));
            let found = doubted_since(&resources, &ledger).into_iter().map(|(id, at)| (id.clone(), at));
            assert_eq!(Vec::from_iter(found), Vec::from_iter(doubted.iter().map(at)), "{refused:?}");
        }
    }
}
