//! What the ledger has and the catalog has dropped: revoke it, drop it, or keep it for its data.

use jiff::Timestamp;

use super::{
    Reviewer, audit,
    decide::{Decision, Standing},
    look::Look,
    measure::{Measure, Reading},
};
use crate::{
    Ident, Name,
    inventory::{Content, ListingKey, Object},
    ledger::{Entry, Record},
    resource::{Grant, Grantee, Need, OWNERSHIP, Resource, ResourceId, Scope, Securable, Spec},
    step::Verb,
    view::{EventKind, Finding, FindingKind, Impact, State},
};

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Runner,
    Stranger,
}

/// What decides whether one thing may go now.
struct Leave {
    holder: Option<Holder>,
    granting: bool,
    revoking: Vec<(Grant, Standing)>,
    /// The departing databases and schemas so far, and whether each still exists.
    containers: Vec<(Name, bool)>,
}

impl Reviewer<'_> {
    pub(super) fn retire(&mut self) {
        let is_leaving = |id: &&ResourceId| !self.readings.contains_key(id.as_str());
        let mut leaving: Vec<ResourceId> = self.out.ledger.keys().filter(is_leaving).cloned().collect();
        // Grants first: an object goes only when the grants that name it have gone.
        leaving.sort_by_key(|id| self.out.ledger[id].spec.grant().is_none());
        let granting = !self.out.steps.is_empty() && !self.facts.ask.preview;
        let mut leave =
            Leave { holder: self.last_holder(), granting, revoking: Vec::new(), containers: Vec::new() };
        for id in leaving {
            let Some(Entry { spec, mut record }) = self.out.ledger.remove(&id) else { continue };
            let resource = Resource::new(spec, Impact::None, record.needed_by.as_slice().into());
            let standing = self.retire_one(&resource, &mut record, &leave);
            if let Spec::Database(name) | Spec::Schema { name, .. } = &resource.spec {
                leave.containers.push((name.clone(), standing.is_some()));
            }
            if let Some(standing) = standing {
                leave.revoking.extend(resource.spec.grant().map(|grant| (grant.clone(), standing)));
                self.out.ledger.insert(id, Entry { spec: resource.spec, record });
            }
        }
    }

    /// Returns `None` once there is nothing left to remember.
    fn retire_one(&mut self, resource: &Resource, record: &mut Record, leave: &Leave) -> Option<Standing> {
        let holds_data = matches!(resource.spec, Spec::Database(_) | Spec::Schema { .. } | Spec::Table(_));
        let keeps_data = holds_data && !record.condemned;
        let is_ownership = resource.spec.grant().is_some_and(|grant| grant.privilege == OWNERSHIP);
        if !record.made || is_ownership || (record.foreign && !holds_data) {
            return None;
        }
        let object = resource.spec.object();
        let path = object.as_ref().and_then(Securable::path);
        let container = leave
            .containers
            .iter()
            .find(|(name, _)| path.is_some_and(|path| path.is_within(name)))
            .map(|(_, kept)| *kept);
        let holder = leave.holder.filter(|_| !record.condemned);
        let is_needed = record.needed_by.iter().any(|need| self.outlives_upgrade(need));
        let outlives = is_needed || holder.is_some();
        let wait = leave.granting.then(|| "the new grants to be made first".to_owned());
        let floor = if container == Some(false) || record.condemned || record.releasing {
            self.facts.ask.repair_since
        } else if keeps_data || outlives || wait.is_some() {
            Timestamp::MIN
        } else {
            self.facts.ask.write_since
        };
        let (exists, mut evidence) = self.look.gather(floor, |look| look.still_exists(resource, record));
        let (lost, rights) = self.look.gather(Timestamp::MIN, |look| look.lost_rights(None));
        evidence.stale |= rights.stale || !lost.is_empty();
        let reading = Reading { measure: Measure::Differs("still there".into()), object: None, evidence };

        if reading.evidence.stale {
            return Some(if keeps_data {
                Standing::Ready
            } else {
                self.conclude(resource, record, &reading, Decision::Unknown)
            });
        }
        if exists == Some(false) {
            if record.writing {
                self.tell(EventKind::Removed, &resource.spec, "in place".into(), "removed".into());
            }
            return None;
        }
        if keeps_data {
            // What a run or an old version still uses cannot be purged yet.
            record.retained = !is_needed;
            if let Some(name) = path.filter(|_| record.retained && container.is_none()) {
                let detail = format!(
                    "Nothing in the catalog needs the {} any more. It is kept until `evergrant purge {name}`.",
                    resource.spec
                );
                let finding =
                    audit::finding(FindingKind::RetainedData, &record.born, resource.id.clone(), detail);
                self.out.findings.push(Finding { orgs: self.orgs(), ..finding });
            }
            return Some(Standing::Ready);
        }
        if outlives {
            if holder != Some(Holder::Stranger) {
                self.show(resource, record, State::Synced).0.verified_at = reading.evidence.oldest;
            }
            return Some(Standing::Blocked);
        }

        self.judge_reply(record, &reading.measure, false);
        // Should the catalog ask for it again, its absence is no drift.
        (record.placed_at, record.drifted_at) = (None, None);
        let naming = leave
            .revoking
            .iter()
            .filter(|(grant, _)| [Some(&grant.on), Some(&grant.to.securable())].contains(&object.as_ref()));
        let blocker =
            naming.clone().find(|(_, standing)| *standing == Standing::Blocked).map(|(grant, _)| grant.id());
        let decision = if !self.may_write(record) {
            Decision::Wait(State::Pending, "repair mode, to be removed".into())
        } else if let Some(what) = wait.or(blocker) {
            Decision::Wait(State::Pending, what)
        } else if let Some(decision) = self.weigh_tries(resource, record, |look| look.conditions(resource)) {
            decision
        } else if let Some(grant) = resource.spec.grant() {
            match self.look.gather(Timestamp::MIN, |look| look.via(&grant.on)) {
                (_, evidence) if evidence.stale => Decision::Unknown,
                (via, _) if record.cascade && grant.role().is_none() => {
                    Decision::Step(Verb::Cascade(via), Vec::new())
                }
                (via, _) => Decision::Step(Verb::Revoke(via), Vec::new()),
            }
        } else if let Some(verb) =
            self.look.gather(Timestamp::MIN, |look| look.handing_back(resource, record)).0.flatten()
        {
            Decision::Step(verb, Vec::new())
        } else {
            Decision::Step(Verb::Drop, naming.map(|(grant, _)| grant.id()).collect())
        };
        Some(self.conclude(resource, record, &reading, decision))
    }

    /// An old version keeps its access until its last run has ended and the new one has succeeded.
    pub(super) fn outlives_upgrade(&self, old: &Need) -> bool {
        let runs = self.facts.runs;
        let org = self.facts.platform.catalog.orgs.get(&old.org);
        let new = org
            .and_then(|org| org.installs.get(&old.app))
            .filter(|_| old.is_install())
            .map(|install| Need { version: install.version, ..old.clone() });
        runs.active.contains(old)
            || new.is_some_and(|new| new != *old && !runs.successes.iter().any(|run| run.install == new))
    }

    /// Who still holds a source's departing proxy role, and would lose access with it.
    fn last_holder(&mut self) -> Option<Holder> {
        let Scope::Source(_) = self.scope else { return None };
        let departing = |(id, entry): (&ResourceId, &Entry)| match &entry.spec {
            Spec::Role(role)
                if entry.record.made && !entry.record.foreign && !self.readings.contains_key(id.as_str()) =>
            {
                Some(role.clone())
            }
            _ => None,
        };
        let roles: Vec<Ident> = self.out.ledger.iter().filter_map(departing).collect();
        let mut last = None;
        for role in roles {
            let (rows, evidence) =
                self.look.gather(Timestamp::MIN, |look| look.of_role(&role, ListingKey::Holders, None));
            let holders = audit::grants_of(rows)
                .filter(|grant| !matches!(&grant.to, Grantee::Role(role) if role.is_system_role()));
            let (runners, strangers): (Vec<&Grant>, Vec<&Grant>) =
                holders.partition(|grant| self.facts.platform.is_runner_role(grant.to.name()));
            // A plan shows the runners letting go, and so what follows.
            if evidence.stale || (!runners.is_empty() && !self.facts.ask.preview) {
                last = Some(Holder::Runner);
            } else if !strangers.is_empty() {
                let names = audit::listed(strangers.iter().map(|grant| grant.to.securable().to_string()));
                let detail = format!(
                    "The catalog no longer needs role {role}. It is kept, with its grants, while others hold it: {names}."
                );
                let finding = audit::finding(
                    FindingKind::UnexpectedGrant,
                    &strangers,
                    Securable::Role(role).id(),
                    detail,
                );
                self.out.findings.push(finding.showing(strangers, std::iter::empty()));
                last = last.or(Some(Holder::Stranger));
            }
        }
        last
    }
}

impl Look<'_> {
    /// `Some` for an adopted user that is being released, with what is left to do.
    fn handing_back(&mut self, resource: &Resource, record: &Record) -> Option<Option<Verb>> {
        let Spec::User { name, .. } = &resource.spec else { return None };
        (record.releasing && record.adopted).then(|| self.way_out(name, record))
    }

    fn still_exists(&mut self, resource: &Resource, record: &Record) -> Option<bool> {
        if let Some(verb) = self.handing_back(resource, record) {
            return Some(verb.is_some());
        }
        match &resource.spec {
            Spec::Grant(grant @ Grant { on: Securable::AllTables(schema), .. }) => {
                let rows = self.of_role(grant.to.name(), ListingKey::GrantsTo, None)?;
                let mut grants = rows.into_iter().flatten().map(|row| &row.grant);
                Some(grants.any(|row| {
                    row.privilege == grant.privilege
                        && matches!(&row.on, Securable::Table(table) if table.is_within(schema))
                }))
            }
            // A stranger's own grants may be hidden from the engine; the holders of our role are not.
            Spec::Grant(grant)
                if record.condemned
                    && let Some(role) = grant.role()
                    && self.facts.platform.scope_of_role(grant.to.name()).is_none()
                    && !grant.to.name().is_public() =>
            {
                Some(
                    audit::grants_of(Some(self.of_role(role, ListingKey::Holders, None)?))
                        .any(|row| row == grant),
                )
            }
            Spec::Table(name) => match &self.listing(ListingKey::TablesIn(name.schema()), None)?.content {
                Content::Tables(tables) => {
                    Some(tables.get(name.last()).is_some_and(|table| Some(table.created_on) == record.born))
                }
                _ => Some(false),
            },
            Spec::Grant(_) | Spec::Procedure { .. } => match self.measure(resource, record).0 {
                Measure::Unread => None,
                measure => Some(measure != Measure::Missing),
            },
            // An object that someone else has put under the name since is not ours to drop.
            spec => {
                let object = self.object(spec.object()?)?;
                let engine = &self.facts.platform.setup.engine_role;
                let known = |object: &Object| match record.born {
                    Some(born) => born == object.created_on,
                    None => object.owner.as_ref() == Some(engine),
                };
                Some(object.is_some_and(known))
            }
        }
    }
}
