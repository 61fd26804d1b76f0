//! What the planner does about one resource, case by case.

use std::time::Duration;

use evergrant_core::{
    Acceptance,
    EventKind::*,
    FindingKind::*,
    Hold, Key, Mode,
    State::{self, Observed, Pending, Synced, Transient},
};
use evergrant_reconcile::*;

use crate::{toy::*, world::*};

type Change = fn(&mut World);

#[test]
fn a_change_outside_is_repaired_unless_something_forbids_that() {
    let resize: Change = |world| world.service.get_mut(&BOX).unwrap().size = 2;
    let cases: [(&str, Change, Change, _, _, _, &[_]); 9] = [
        ("nothing has changed", |_| (), |_| (), "", BOX, (Synced, None), &[]),
        ("it differs", resize, |_| (), "~Box(1)", BOX, (Synced, None), &[Drift, Repaired]),
        (
            "it took its link along",
            |it| it.delete(BOX),
            |_| (),
            "+Box(1) +Link(1, 1)",
            LINK,
            (Synced, None),
            &[Drift, Drift, Repaired, Repaired],
        ),
        (
            "observe mode",
            resize,
            |it| it.toy.policy.mode = Mode::Observe,
            "",
            BOX,
            (Observed, Some(Hold::ObserveMode)),
            &[Drift],
        ),
        ("a freeze", resize, |it| it.toy.policy.is_frozen = true, "", BOX, (Observed, None), &[Drift]),
        (
            "unreadable is not absent",
            |it| it.delete(LINK),
            |it| _ = it.unreadable.insert(LINK),
            "",
            LINK,
            (Synced, None),
            &[],
        ),
        (
            "someone may have meant it",
            |it| it.delete(VAULT),
            |_| (),
            "",
            VAULT,
            (State::Failed, Some(Hold::Lock)),
            &[Drift, Drift, Failed],
        ),
        (
            "what rests on a failure waits",
            |it| it.delete(VAULT),
            |_| (),
            "",
            LINK,
            (Pending, None),
            &[Drift, Drift, Failed],
        ),
        (
            "another's stands in its place",
            |it| it.create(BOX, 2, false),
            |_| (),
            "",
            BOX,
            (State::Failed, None),
            &[Drift, Failed],
        ),
    ];
    for (reason, change, setting, writes, name, shown, events) in cases {
        let mut world = World::synced();
        change(&mut world);
        setting(&mut world);
        let plan = world.settle();
        assert_eq!(
            (&*world.writes(), state(&plan, name), &*world.events),
            (writes, Some(shown), events),
            "{reason}"
        );
    }
}

#[test]
fn what_the_catalog_drops_is_removed_only_if_it_is_the_engines_and_nothing_needs_it() {
    let cases: [(&str, Change, _, _, &[_]); 8] = [
        ("links go first, and data stays", |_| (), "-Link(1, 1) -Box(1)", None, &[RetainedData]),
        ("it is gone already", |it| it.delete(BOX), "", None, &[RetainedData]),
        ("its data is gone too", |it| it.service.clear(), "", None, &[]),
        (
            "another's stands in its place",
            |it| it.create(BOX, 1, false),
            "-Link(1, 1)",
            None,
            &[RetainedData],
        ),
        (
            "a run needs it",
            |it| _ = it.input.runs.active.insert(need()),
            "",
            Some((Pending, Some(Hold::OpenRun))),
            &[],
        ),
        ("observe mode", |it| it.toy.policy.mode = Mode::Observe, "", None, &[RetainedData, LeftInPlace]),
        ("a freeze", |it| it.toy.policy.is_frozen = true, "", Some((Pending, None)), &[RetainedData]),
        (
            "its link cannot be removed",
            |it| it.faults = vec![Some(Fault::Refused); 3],
            "",
            Some((Pending, None)),
            &[RetainedData],
        ),
    ];
    for (reason, change, writes, shown, found) in cases {
        let mut world = World::synced();
        world.want(&[]);
        change(&mut world);
        let plan = world.settle();
        assert_eq!(
            (&*world.writes(), state(&plan, BOX), &*findings(&plan)),
            (writes, shown, found),
            "{reason}"
        );
    }
}

#[test]
fn a_write_gets_three_tries_and_one_without_an_answer_uses_none() {
    use Fault::*;
    for (faults, shown, attempts) in [
        (&[Refused, Ignored][..], Synced, 2),
        (&[Refused, Refused, Refused], State::Failed, 3),
        (&[Ignored, Ignored, Ignored], State::Failed, 3),
        (&[Lost, Lost, Lost, Lost], Synced, 0),
        (&[Unanswered], Synced, 0),
    ] {
        let mut world = World::new(&[BOX]);
        world.faults = faults.iter().copied().map(Some).collect();
        let plan = (0..5).map(|_| world.settle()).last().unwrap();
        assert_eq!(
            (state(&plan, BOX).unwrap().0, plan.statuses[0].attempts.len()),
            (shown, attempts),
            "{faults:?}"
        );
        assert_eq!(world.writes(), if shown == Synced { "+Box(1)" } else { "" }, "{faults:?}");
    }
}

#[test]
fn the_wait_between_tries_doubles() {
    let mut world = World::new(&[BOX]);
    world.faults = vec![Some(Fault::Refused); 3];
    for wait in [RETRY, RETRY * 2] {
        let due = world.turn().next_try.unwrap();
        assert_eq!(world.input.now.duration_until(due).as_secs_f64().round(), wait.as_secs_f64());
        world.input.now = due;
    }
    assert_eq!(world.turn().next_try, None);
}

#[test]
fn someone_who_waits_gets_one_try_at_once_and_it_uses_none_up() {
    for used in [1, 2] {
        let mut world = World::new(&[BOX]);
        world.faults = vec![Some(Fault::Refused); used + 4];
        let mut due = world.turn().next_try;
        if used == 2 {
            world.input.now = due.unwrap();
            due = world.turn().next_try;
        }
        world.input.options.purpose = Purpose::Urgent;
        for left in (0..4).rev() {
            let plan = world.turn();
            assert_eq!(
                (world.faults.len(), plan.next_try, plan.statuses[0].attempts.len()),
                (left, due, used)
            );
        }
        assert_eq!(state(&world.turn(), BOX), Some((Synced, None)));
        assert!(Some(world.input.now) < due);
    }
}

#[test]
fn a_failure_starts_over_when_something_has_changed_and_then_waits_for_a_run_to_prove_it() {
    let cases: [(&str, Change, _); 4] = [
        ("nothing has changed", |_| (), State::Failed),
        ("a person asks", |it| it.command(Command::Retry(vec![BOX.id()])), Transient),
        ("what it ran against has changed", |it| it.toy.conditions = Some(1), Transient),
        (
            "the catalog asks for something else",
            |it| it.toy.items = [Item { name: BOX, size: 2 }].into(),
            Transient,
        ),
    ];
    for (reason, change, shown) in cases {
        let mut world = World::new(&[BOX]);
        world.faults = vec![Some(Fault::Refused); 3];
        world.settle();
        change(&mut world);
        assert_eq!(state(&world.settle(), BOX).unwrap().0, shown, "{reason}");
        world.pass(RETRY);
        world.input.runs.successes.insert(need(), [(Key::default_variant(), world.input.now)].into());
        assert_eq!(
            state(&world.settle(), BOX).unwrap().0,
            if shown == Transient { Synced } else { shown },
            "{reason}"
        );
    }
}

#[test]
fn a_write_is_not_judged_while_the_listings_may_lag() {
    let mut world = World::new(&[BOX]);
    (world.toy.lag, world.faults) = (RETRY, vec![Some(Fault::Ignored)]);
    let plan = world.turn();
    assert_eq!((state(&plan, BOX), plan.statuses[0].attempts.len()), (Some((Transient, None)), 0));
    world.create(BOX, 1, true);
    let plan = world.settle();
    assert_eq!((state(&plan, BOX), &*world.writes()), (Some((Synced, None)), ""));
}

#[test]
fn a_link_that_keeps_being_removed_is_left_alone_until_someone_is_waiting() {
    let mut world = World::synced();
    let mut remove_link = || {
        world.delete(LINK);
        world.settle()
    };
    let plans = [remove_link(), remove_link(), remove_link()];
    assert_eq!(plans.each_ref().map(|plan| state(plan, LINK).unwrap().0), [Synced, Synced, Observed]);
    assert_eq!(findings(&plans[2]), [Flapping]);
    world.input.options.purpose = Purpose::Urgent;
    assert_eq!(state(&world.settle(), LINK), Some((Synced, None)));
}

#[test]
fn an_accepted_name_is_kept_as_the_catalog_says_and_never_dropped() {
    let mut world = World::new(&[BOX]);
    world.create(BOX, 2, false);
    let finding = world.settle().findings.remove(0);
    let acceptance = Acceptance { at: world.input.now, by: "admin".into(), note: None, granted_at: None };
    world.input.accepted.all.insert(finding.id, acceptance);
    world.settle();
    world.want(&[]);
    assert!(world.settle().ledger.is_empty());
    assert_eq!(world.writes(), "~Box(1)");
}

#[test]
fn bad_news_is_reread_when_it_is_new_or_someone_is_waiting() {
    for (purpose, shown) in [(Purpose::Routine, State::Failed), (Purpose::Urgent, Transient)] {
        let mut world = World::synced();
        let vault = world.service[&VAULT];
        world.delete(VAULT);
        world.settle();
        world.service.insert(VAULT, vault);
        world.pass(RETRY);
        // As for a run's pre-flight, which takes shared listings as they are.
        world.input.options = PlanOptions {
            shared_since: jiff::Timestamp::MIN,
            ..PlanOptions::since(world.input.now, purpose)
        };
        assert_eq!(state(&world.plan(), VAULT).unwrap().0, shown);
    }
}

#[test]
fn a_time_from_a_clock_that_is_ahead_does_not_make_every_read_too_old() {
    let mut world = World::synced();
    world.toy.policy.mode = Mode::Observe;
    world.pass(Duration::from_hours(1));
    world.delete(BOX);
    world.settle();
    (world.input.now, world.toy.policy.mode) = (world.input.now - Duration::from_mins(30), Mode::Repair);
    world.input.inventory.clear();
    world.settle();
    assert_eq!(world.writes(), "+Box(1) +Link(1, 1)");
}

#[test]
fn a_key_goes_only_once_its_resource_is_read_back_as_gone() {
    let mut world = World::new(&[BOX]);
    world.settle();
    world.ledger().get_mut(&BOX.id()).unwrap().record.key =
        Some(KeyRecord { fingerprint: "f".into(), since: None, rotation: None });
    world.want(&[]);
    world.faults = vec![Some(Fault::Refused)];
    assert_eq!(world.turn().key_changes, []);
    assert_eq!(
        world.settle().key_changes,
        [KeyChange::Delete { resource: BOX.id(), fingerprint: "f".into() }]
    );
}
