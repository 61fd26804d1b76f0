//! What a single plan makes of a given record and given listings, with no worker to fetch what it lacks.

mod freshness;
mod placing;
mod removing;
mod timing;

use std::time::Duration;

use evergrant_core::{Attempt, EventKind, FindingKind, Mode, State};
use evergrant_reconcile::*;
use jiff::{SignedDuration, Timestamp};

use crate::{toy::Trait::*, toy::*, world::*};

/// The vault that is inside [`VAULT`].
const INNER: Name = Name::Vault(10);

/// A chain of changes to a world in which some resources have been in place for a week.
struct Case(World);

fn case(names: &[Name]) -> Case {
    let mut world = World::new(names);
    world.create(RIGHTS, 1, false);
    world.settle();
    world.pass(Duration::from_hours(168));
    world.input.options = PlanOptions::since(Timestamp::MIN, Purpose::Routine);
    Case(world).read(RIGHTS, 0)
}

impl Case {
    fn ago(&self, seconds: i64) -> Timestamp {
        self.0.input.now - SignedDuration::from_secs(seconds)
    }

    fn with(mut self, change: impl FnOnce(&mut World)) -> Case {
        change(&mut self.0);
        self
    }

    fn is(self, it: Trait) -> Case {
        self.with(|world| _ = world.toy.traits.insert(it))
    }

    fn observing(self) -> Case {
        self.with(|world| world.toy.policy.mode = Mode::Observe)
    }

    fn purpose(self, purpose: Purpose) -> Case {
        self.with(|world| world.input.options.purpose = purpose)
    }

    fn wanting(self, names: &[Name]) -> Case {
        self.with(|world| world.want(names))
    }

    /// Its listing shows the service as it is, and was read so many seconds ago.
    fn read(self, name: Name, seconds: i64) -> Case {
        let listing = Listing::following(None, self.0.service.get(&name).copied(), self.ago(seconds));
        self.with(|world| _ = world.input.inventory.insert(name, listing))
    }

    fn gone(self, name: Name) -> Case {
        self.with(|world| _ = world.service.remove(&name)).read(name, 0)
    }

    fn unread(self, name: Name) -> Case {
        self.with(|world| world.input.inventory.get_mut(&name).unwrap().is_invalidated = true)
    }

    fn without_rights(self) -> Case {
        self.is(NeedsRights).gone(RIGHTS)
    }

    /// `change` gets a function that gives the time so many seconds ago.
    fn record(mut self, name: Name, change: impl FnOnce(&mut Record, &dyn Fn(i64) -> Timestamp)) -> Case {
        let now = self.ago(0);
        let ago = |seconds| now - SignedDuration::from_secs(seconds);
        change(&mut self.0.ledger().get_mut(&name.id()).unwrap().record, &ago);
        self
    }

    fn lifecycle(self, name: Name, lifecycle: Lifecycle) -> Case {
        self.record(name, |it, _| it.lifecycle = lifecycle)
    }

    fn unknown(self, name: Name) -> Case {
        self.record(name, |it, _| *it = Record::default())
    }

    /// An earlier plan has seen its drift.
    fn drifted(self, name: Name) -> Case {
        self.record(name, |it, ago| {
            it.sync = SyncState::Drifted { was: it.sync.placement().unwrap(), at: ago(500) }
        })
    }

    fn failed(self, name: Name, cause: FailureCause) -> Case {
        self.drifted(name)
            .record(name, |it, _| it.retry = RetryState::Failed { reason: "earlier".into(), cause })
    }

    fn accepted(self, name: Name, seconds: i64) -> Case {
        self.record(name, |it, ago| it.write = WriteState::Accepted { at: ago(seconds) })
    }

    fn plan(&self) -> PlanOf<Toy> {
        plan(&self.0.toy, &self.0.input, &scope(), &self.0.toy.resources(&scope()))
    }
}

fn record(plan: &PlanOf<Toy>, name: Name) -> &Record {
    &plan.ledger[&name.id()].record
}

/// Each resource's state, then each step, then each event, such as `Transient, Place Box(1), Drift`.
fn summary(plan: &PlanOf<Toy>) -> String {
    let states = plan.statuses.iter().map(|it| format!("{:?}", it.state));
    let steps =
        plan.steps.iter().map(|it| format!("{:?} {}", it.intent, it.resource.rsplit(':').next().unwrap()));
    let events = plan.events.iter().map(|it| format!("{:?}", it.event.kind));
    Vec::from_iter(states.chain(steps).chain(events)).join(", ")
}

fn assert_summaries<const N: usize>(cases: [(&str, Case, &str); N]) {
    for (reason, case, wanted) in cases {
        assert_eq!(summary(&case.plan()), wanted, "{reason}");
    }
}
