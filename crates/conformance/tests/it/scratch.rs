use evergrant_conformance::{Error, Options, Status};

use crate::world::{World, only};

#[tokio::test]
async fn a_prefix_in_use_is_refused_and_its_objects_are_untouched() {
    for kind in ["ROLE", "USER", "DATABASE", "WAREHOUSE"] {
        let world = World::new(&[], &format!("CREATE {kind} EVERGRANT_CHECK_01_DB")).await;
        let before = world.contents().await;
        let error = world.run(Options::default()).await.unwrap_err();
        assert!(
            error.to_string().contains(&format!("in use by {} EVERGRANT_CHECK_01_DB,", kind.to_lowercase())),
            "{error}"
        );
        assert_eq!(world.contents().await, before);
    }
}

#[tokio::test]
async fn names_that_only_resemble_the_prefix_are_left_alone() {
    let init = r#"CREATE ROLE EVERGRANT_CHECK; CREATE ROLE EVERGRANTXCHECK_01_A; CREATE DATABASE "evergrant_check_01_db""#;
    let world = World::new(&[], init).await;
    let before = world.contents().await;
    assert!(world.run(only("creator-owns")).await.unwrap().passed());
    assert_eq!(world.contents().await, before);
}

#[tokio::test]
async fn of_two_runs_with_one_prefix_only_one_starts() {
    let world = World::new(&[], "").await;
    // The lock stays, so that the first cannot be over before the second begins.
    world.account.fault("^DROP ROLE .*_LOCK", "sql_error", 1).await;
    let (first, second) = tokio::join!(world.run(only("api")), world.run(only("api")));
    let (winner, loser) = if first.is_ok() { (first, second) } else { (second, first) };
    assert!(winner.unwrap().cases.iter().all(|case| case.failure.is_none()));
    assert!(matches!(loser, Err(Error::PrefixInUse { .. })), "{loser:?}");
}

#[tokio::test]
async fn bad_options_are_refused_before_any_statement() {
    let world = World::new(&[], "").await;
    let prefixes = ["", "1A", "A B", "A'; DROP ROLE X", "A%", "É", &"A".repeat(65)];
    for options in prefixes
        .map(|prefix| Options { prefix: prefix.into(), ..Options::default() })
        .into_iter()
        .chain([only("nonsense")])
    {
        assert!(world.run(options).await.unwrap_err().is_bad_input());
    }
    assert_eq!(world.account.log(0).await, []);
}

#[tokio::test]
async fn a_missing_warehouse_or_a_weak_role_stops_the_run_and_leaves_nothing() {
    let mut world = World::new(&[], "").await;
    let before = world.contents().await;
    let error =
        world.run(Options { warehouse: Some("NOPE".into()), ..Options::default() }).await.unwrap_err();
    assert!(error.to_string().contains("Warehouse 'NOPE' does not exist"), "{error}");
    for role in ["PUBLIC", "SECURITYADMIN"] {
        world.login = world.login.role(role);
        assert!(
            world.run(Options::default()).await.unwrap_err().to_string().contains("Insufficient privileges")
        );
    }
    assert_eq!(world.contents().await, before);
}

#[tokio::test]
async fn an_interrupted_run_cleans_up() {
    let world = World::new(&[], "").await;
    let before = world.contents().await;
    let report = world.watch(Options::default(), |_| world.stop.cancel()).await.unwrap();
    assert!(report.count(Status::Holds) > 0 && report.count(Status::Interrupted) > 0 && !report.passed());
    assert_eq!(world.contents().await, before);
}

#[tokio::test]
async fn a_failed_drop_is_tried_again_and_then_handed_over() {
    let world = World::new(&[], "").await;
    let before = world.contents().await;
    world.account.fault("DROP DATABASE", "sql_error", 1).await;
    assert!(world.run(only("swap")).await.unwrap().passed());

    world.account.fault("DROP DATABASE", "sql_error", 99).await;
    let report = world.run(only("swap")).await.unwrap();
    assert!(!report.passed());
    world.account.clear_faults().await;
    for statement in &report.left_behind {
        world.account.sql("ACCOUNTADMIN", statement).await;
    }
    assert_eq!(world.contents().await, before);
}
