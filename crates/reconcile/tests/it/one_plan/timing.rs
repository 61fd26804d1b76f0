//! Lag, tries and back-offs, each on both sides of its limit.

use super::*;

const DAY: i64 = 86_400;

fn missing() -> Case {
    case(&[BOX]).gone(BOX).drifted(BOX)
}

/// It has one try on record, made so many seconds ago, and that many `failures` in this round.
fn tried(failures: u32, seconds: i64) -> Case {
    missing().record(BOX, |it, ago| {
        it.retry = RetryState::Retrying { failures, round: Round::First };
        it.attempts = vec![Attempt { at: ago(seconds), error: "no".into() }];
    })
}

#[test]
fn a_write_that_does_not_show_uses_a_try_once_it_could_have_shown() {
    let lagging = |case: Case| case.with(|it| it.toy.lag = Duration::from_secs(10));
    let refused = |case: Case| {
        case.record(BOX, |it, ago| it.write = WriteState::Refused { at: ago(1), error: "no".into() })
    };
    for (reason, case, attempts, shown) in [
        ("within the lag", lagging(missing()).accepted(BOX, 9), 0, State::Transient),
        ("at its end", lagging(missing()).accepted(BOX, 10), 1, State::Transient),
        (
            "a preview does not wait",
            lagging(missing()).accepted(BOX, 9).purpose(Purpose::Preview),
            1,
            State::Transient,
        ),
        ("it shows early", lagging(case(&[BOX]).drifted(BOX)).accepted(BOX, 9), 0, State::Synced),
        ("no lag, and a clock that is ahead", missing().accepted(BOX, -9), 1, State::Transient),
        ("refused, and yet in place", refused(case(&[BOX]).drifted(BOX)), 0, State::Synced),
        ("a rebuild got in its way", refused(missing()).is(Rebuilt), 0, State::Transient),
        ("a new round forgets the last", tried(0, 60).accepted(BOX, 1), 1, State::Transient),
        ("a second try when it was due", tried(1, 6).accepted(BOX, 1), 2, State::Transient),
        ("one before it was due", tried(1, 5).accepted(BOX, 1), 1, State::Transient),
    ] {
        let plan = case.plan();
        assert_eq!((plan.statuses[0].attempts.len(), plan.statuses[0].state), (attempts, shown), "{reason}");
    }
}

#[test]
fn a_try_is_made_when_it_is_due_or_someone_has_asked_since_the_last() {
    const TRIES: &str = "Transient, Place Box(1)";
    let asked = |seconds| {
        let at = missing().ago(seconds);
        tried(1, 2).with(|it| it.input.options.own_since = at)
    };
    let failed = |conditions| {
        let mut case = tried(3, 60);
        *case.0.ledger() = case.plan().ledger;
        case.with(|it| it.toy.conditions = conditions)
    };
    assert_summaries([
        ("not due", tried(1, 4), "Transient"),
        ("due", tried(1, 5), TRIES),
        ("a new round", tried(0, 1), TRIES),
        ("a preview", tried(3, 1).purpose(Purpose::Preview), TRIES),
        ("asked for since", asked(1).purpose(Purpose::Urgent), TRIES),
        ("asked for at that moment", asked(2).purpose(Purpose::Urgent), "Transient"),
        ("nobody is waiting", asked(1), "Transient"),
        ("no try is left", tried(3, 60), "Failed, Failed"),
        ("nothing has changed", failed(Some(0)), "Failed"),
        ("something has", failed(Some(1)), TRIES),
        ("it could not work now", failed(None), "Failed"),
    ]);
}

#[test]
fn only_the_loss_of_a_grant_that_the_engine_keeps_counts_as_a_revocation() {
    let lost = |name| case(&[BOX, VAULT, LINK]).gone(name);
    let after = |seconds| lost(LINK).record(LINK, |it, ago| it.revoked_at = vec![ago(seconds)]);
    for (reason, case, name, count) in [
        ("a grant", lost(LINK), LINK, 1),
        ("an object", lost(BOX), BOX, 0),
        ("a watched grant", lost(LINK).is(Watched), LINK, 0),
        ("a rebuild", lost(LINK).is(Rebuilt), LINK, 0),
        ("the second within a day", after(DAY - 1), LINK, 2),
        ("the second after a day", after(DAY), LINK, 1),
    ] {
        assert_eq!(record(&case.plan(), name).revoked_at.len(), count, "{reason}");
    }
}

#[test]
fn the_back_off_from_a_flapping_grant_doubles_and_ends() {
    let revoked = |times: &[i64]| {
        missing().record(BOX, |it, ago| it.revoked_at = times.iter().map(|it| ago(*it)).collect())
    };
    let placed_since = revoked(&[9, 9, 9]).record(BOX, |it, ago| {
        it.sync = SyncState::Drifted { was: Placement { at: ago(9), by_engine: true }, at: ago(1) }
    });
    let written = revoked(&[9, 9, 9]).record(BOX, |it, _| it.write = WriteState::Failed);
    for (reason, case, wait, is_flapping) in [
        ("twice", revoked(&[0, 0]), None, false),
        ("three times", revoked(&[DAY - 1, 0, 0]), Some(300), true),
        ("the first is a day old", revoked(&[DAY, 300, 300]), None, false),
        ("four times", revoked(&[0, 0, 0, 0]), Some(600), true),
        ("its last second", revoked(&[299, 299, 299]), Some(1), true),
        ("it is over", revoked(&[300, 300, 300]), None, true),
        ("it has been repaired since", placed_since, None, true),
        ("its repair has begun", written, None, true),
    ] {
        let plan = case.plan();
        assert_eq!(
            (plan.next_check, plan.steps.is_empty()),
            (wait.map(|it: i64| case.ago(-it)), wait.is_some()),
            "{reason}"
        );
        assert_eq!(findings(&plan) == [FindingKind::Flapping], is_flapping, "{reason}");
    }
}
