//! What the catalog asks for: its state, its events, its adoption and its findings.

use evergrant_core::{Finding, Key, Scope};

use super::*;

#[test]
fn only_a_change_to_what_was_in_place_is_a_drift() {
    let one = || case(&[BOX]);
    assert_summaries([
        ("it is gone", one().gone(BOX), "Transient, Place Box(1), Drift"),
        ("it is watched", one().gone(BOX).is(Watched), "Failed, Drift, Failed"),
        (
            "a like one stands there",
            one().with(|it| it.create(BOX, 1, false)).read(BOX, 0),
            "Failed, Drift, Failed",
        ),
        (
            "the catalog has changed",
            one().with(|it| it.toy.items = [Item { name: BOX, size: 2 }].into()),
            "Transient, Place Box(1)",
        ),
        ("it is back", one().drifted(BOX), "Synced, Repaired"),
        (
            "it has come at last",
            one().record(BOX, |it, _| (it.sync, it.retry) = (SyncState::Unplaced, RetryState::AwaitingRun)),
            "Transient, Repaired",
        ),
    ]);
    for (case, detail) in [(one().gone(BOX), Some("missing")), (one().gone(BOX).unknown(BOX), None)] {
        assert_eq!(case.observing().plan().statuses[0].detail.as_deref(), detail);
    }
}

#[test]
fn the_engine_is_credited_with_a_repair_only_if_its_write_may_have_made_it() {
    let one = || case(&[BOX]);
    for (case, by_engine) in [
        (one().drifted(BOX), false),
        (one().drifted(BOX).accepted(BOX, 1), true),
        (one().failed(BOX, FailureCause::NeedsPerson).accepted(BOX, 1), false),
    ] {
        assert_eq!(case.plan().statuses[0].placement.unwrap().by_engine, by_engine);
    }
}

#[test]
fn what_had_failed_awaits_a_later_run_if_the_engine_keeps_it_for_runs() {
    let back = || case(&[BOX]).failed(BOX, FailureCause::NeedsPerson).read(BOX, 10);
    let ran = |seconds| {
        let at = back().ago(seconds);
        back().with(|it| _ = it.input.runs.successes.insert(need(), [(Key::default_variant(), at)].into()))
    };
    assert_summaries([
        ("no run", back(), "Transient, Repaired"),
        ("an earlier run", ran(11), "Transient, Repaired"),
        ("a run at that moment", ran(10), "Transient, Repaired"),
        ("a later run", ran(9), "Synced, Repaired"),
        ("watched", back().is(Watched), "Synced, Repaired"),
        ("not for runs", back().is(NeededByNoRun), "Synced, Repaired"),
    ]);
}

#[test]
fn a_failure_has_a_next_step_and_is_looked_at_again() {
    let failing = || case(&[BOX]).gone(BOX).is(Watched);
    let (pulsed, polled) = (failing().plan(), failing().is(Polled));
    assert_eq!((pulsed.uses[&BOX], pulsed.next_check), (Reliance::Watched, None));
    assert_eq!(polled.plan().next_check, Some(polled.ago(0) + POLL));
    assert!(pulsed.statuses[0].advice.as_ref().unwrap().next_step.starts_with("Have its owner"));
}

#[test]
fn an_unlock_outlasts_a_wait_unless_that_is_for_a_change_of_mode() {
    let waiting = |round| {
        case(&[BOX]).gone(BOX).record(BOX, |it, _| it.retry = RetryState::Retrying { failures: 0, round })
    };
    let frozen = waiting(Round::Unlocked).with(|it| it.toy.policy.is_frozen = true);
    for (case, round) in [
        (frozen, Round::Unlocked),
        (waiting(Round::Unlocked).observing(), Round::Requested),
        (waiting(Round::First).observing(), Round::First),
    ] {
        assert_eq!(record(&case.plan(), BOX).retry.round(), round);
    }
}

#[test]
fn an_adoption_waits_for_its_listings_and_for_what_it_rests_on_and_writes_in_any_mode() {
    use Lifecycle::*;
    let all = || {
        [BOX, VAULT, LINK]
            .into_iter()
            .fold(case(&[BOX, VAULT, LINK]).observing(), |it, name| it.unknown(name).lifecycle(name, ToAdopt))
    };
    for (reason, case, shown, lifecycles, adopted) in [
        ("all is there", all(), "Synced, Synced, Synced", [Wanted, Wanted], true),
        (
            "the link is missing",
            all().gone(LINK),
            "Synced, Synced, Transient, Place Link(1, 1)",
            [Wanted, Adopting],
            true,
        ),
        ("the box is unread", all().unread(BOX), "Pending, Synced, Pending", [ToAdopt, ToAdopt], false),
        (
            "they are watched",
            all().is(Watched).is(WithoutIds),
            "Synced, Synced, Synced",
            [Wanted, Wanted],
            false,
        ),
    ] {
        let plan = case.plan();
        assert_eq!(summary(&plan), shown, "{reason}");
        assert_eq!([BOX, LINK].map(|it| record(&plan, it).lifecycle), lifecycles, "{reason}");
        assert_eq!(record(&plan, BOX).owner.is_adopted(), adopted, "{reason}");
    }
}

#[test]
fn what_appears_during_an_adoption_is_taken_back_by_a_release() {
    let found = || case(&[BOX]).is(WithoutIds);
    for (case, by_adoption) in [
        (found().unknown(BOX).lifecycle(BOX, Lifecycle::Adopting), true),
        (found().lifecycle(BOX, Lifecycle::Adopting), false),
        (found().unknown(BOX), false),
    ] {
        let plan = case.plan();
        assert_eq!(
            (record(&plan, BOX).owner.is_created_by_adoption(), record(&plan, BOX).lifecycle),
            (by_adoption, Lifecycle::Wanted)
        );
    }
}

#[test]
fn maintenance_waits_until_there_is_nothing_else_to_do() {
    let one = || case(&[BOX]).is(Maintained);
    for (reason, case, is_maintained, is_complete) in [
        ("idle", one(), true, true),
        ("a repair", one().gone(BOX), false, false),
        ("a removal", case(&[BOX, Name::Box(2)]).wanting(&[BOX]).is(Maintained), false, true),
        ("a listing is lacking", one().unread(BOX), false, false),
        ("no rights", one().gone(BOX).without_rights(), false, false),
        ("observe mode", one().observing(), false, true),
        ("a preview", one().purpose(Purpose::Preview), false, true),
    ] {
        let plan = case.plan();
        assert_eq!(
            (summary(&plan).contains("Maintain"), plan.is_complete),
            (is_maintained, is_complete),
            "{reason}"
        );
    }
}

#[test]
fn a_finding_is_reported_once_and_blocks_a_repair_if_any_report_of_it_does() {
    let taken = || case(&[BOX]).unknown(BOX);
    let blocking = taken().plan().findings.remove(0);
    assert_eq!((blocking.blocks_repair, &blocking.orgs[..]), (true, &["acme".to_owned()][..]));
    let named = |id: &str, blocks_repair| Finding { id: id.into(), blocks_repair, ..blocking.clone() };
    for (reported, wanted) in [
        ([named("a", false), named("a", true)], &[true][..]),
        ([named("a", true), named("a", false)], &[true]),
        ([named("a", false), named("a", false)], &[false]),
        ([named("b", true), named("a", false)], &[false, true]),
    ] {
        let case = case(&[BOX]).with(|it| it.toy.findings = reported.into());
        assert_eq!(Vec::from_iter(case.plan().findings.iter().map(|it| it.blocks_repair)), wanted);
        assert_eq!(case.gone(BOX).plan().findings, [], "they wait for the writes");
    }
}

#[test]
fn only_an_orgs_ledger_keeps_who_needs_a_resource() {
    let Case(mut world) = case(&[BOX]);
    for (scope, needs) in [(scope(), 1), (Scope::Account, 0)] {
        world.input.ledgers.insert(scope.clone(), Ledger::new());
        let plan = plan(&world.toy, &world.input, &scope, &world.toy.resources(&scope));
        assert_eq!(record(&plan, BOX).needed_by.len(), needs);
    }
}
