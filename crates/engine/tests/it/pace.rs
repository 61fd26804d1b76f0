//! The daily budget.

use evergrant_core::*;

use crate::world::*;

#[tokio::test]
async fn the_budget_slows_pulse_and_sweep_and_says_by_how_much() {
    let setup = Setup::with(|settings| (settings.sweep, settings.statements_per_day) = (HOUR, 1000));
    let world = World::green(setup, &["fjord"]).await;
    world.pass(MINUTE * 2).await;
    let budget = world.status().await.budget;
    assert!(budget.pulse_seconds > 300 && budget.sweep_seconds > 3600, "{budget:?}");
    let mark = world.mark().await;

    // The test clock starts at 09:00.
    world.pass(HOUR * 15 - MINUTE * 5).await;
    let used = world.status().await.budget.statements_today;
    assert!((500..=1000).contains(&used), "{used}");
    assert_eq!(used - budget.statements_today, world.sent(mark).await.len() as u64);
    assert_eq!(world.not_green().await, [].into(), "green lasts as long as the stretched sweep needs");
}

#[tokio::test]
async fn a_spent_budget_holds_up_nothing_that_a_person_asks_for() {
    let world = World::green(Setup::with(|settings| settings.statements_per_day = 10), &["fjord"]).await;
    world.pass(MINUTE * 2).await;
    let mark = world.mark().await;
    world.rebuild_shipments().await;
    world.pass(HOUR).await;
    assert_eq!(world.sent(mark).await, []);

    world.engine.sync(&admin(), &org("fjord")).await.unwrap();
    world.settle().await;
    assert_eq!(world.events(EventKind::Repaired).await.len(), 1);
}

#[tokio::test]
async fn runs_edits_and_what_people_ask_for_leave_the_budget_to_the_search_for_drift() {
    let world = World::green(Setup::with(|settings| settings.pulse = HOUR), &["fjord"]).await;
    let (before, mark) = (world.status().await.budget.statements_today, world.mark().await);
    world.assert_runs("fjord/delays/default").await;
    world.apply(sample(&["fjord", "prairie"])).await;
    world.observe().await;
    assert!(world.sent(mark).await.len() > 100);
    assert_eq!(world.status().await.budget.statements_today, before);

    world.pulse().await;
    assert!(world.status().await.budget.statements_today > before);
}

#[tokio::test]
async fn one_costly_pulse_does_not_delay_the_next_and_two_in_a_row_do() {
    let setup = Setup { parameters: None, ..Setup::with(|settings| settings.statements_per_day = 10_000) };
    let world = World::new(setup).await;
    world.apply(crate::groups::orgs(6)).await;
    world.pass(MINUTE * 3).await;
    for (failures, is_slowed) in [(1, false), (2, true)] {
        world.account.fault("^SHOW ROLES LIMIT", "sql_error", failures).await;
        let mark = world.mark().await;
        world.pass(MINUTE * failures as u32).await;
        assert_eq!(world.sent(mark).await.iter().filter(|it| !it.ok).count() as u64, failures);
        let budget = world.status().await.budget;
        assert_eq!(budget.pulse_seconds > 60, is_slowed, "{budget:?}");
        world.pass(MINUTE).await;
    }
}

#[tokio::test]
async fn a_sweep_that_the_budget_stretches_gets_longer_as_orgs_are_added() {
    let setup = Setup::with(|settings| (settings.sweep, settings.statements_per_day) = (HOUR, 1000));
    let (world, mut seconds) = (World::new(Setup { parameters: None, ..setup }).await, Vec::new());
    for count in [2, 8] {
        world.apply(crate::groups::orgs(count)).await;
        // The budget has slowed the pulse too.
        world.pass(MINUTE * 25).await;
        seconds.push(world.status().await.budget.sweep_seconds);
    }
    assert!(3600 < seconds[0] && seconds[0] * 2 < seconds[1], "{seconds:?}");
}
