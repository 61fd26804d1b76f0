//! What the command line says of tests, emptied sources and rollbacks is what the viewer sees.

use super::*;

#[tokio::test]
async fn run_lists_its_models_and_tests_and_exits_1_when_nothing_was_published() {
    let stack = Stack::start(&[], &[]);
    let catalog = stack.catalog(&[]);
    let test = "models: [{name: totals, columns: [{name: n, tests: [{accepted_values: {values: [0, 5], quote: false}}]}]}]";
    stack.file("models/schema.yml", test);
    stack.admin("INSERT OVERWRITE INTO FREIGHT.TRACKING.SHIPMENTS SELECT * FROM FREIGHT.TRACKING.SHIPMENTS LIMIT 5").await;
    stack.ok(&format!("apply {catalog} --wait"));
    stack
        .ok("run acme/sales --wait")
        .prints("totals  succeeded  1")
        .prints("accepted_values_totals_n  passed  0");

    stack
        .admin("INSERT INTO FREIGHT.TRACKING.SHIPMENTS SELECT * FROM FREIGHT.TRACKING.SHIPMENTS LIMIT 1")
        .await;
    let run = stack.ends(1, "run acme/sales --wait --json").json();
    assert_eq!(
        [&run["failure"], &run["tests"][0]["status"], &run["models"][0]["status"]],
        ["check_failed", "failed", "succeeded"]
    );
    stack.ok("why acme/sales").prints("Test accepted_values_totals_n failed, with 1 bad row.");

    stack.admin("TRUNCATE TABLE FREIGHT.TRACKING.SHIPMENTS").await;
    stack.ends(1, "run acme/sales --wait").prints("--allow-empty");
    assert_eq!(stack.seen_by("ACME", "N").await, "5");
    stack.ok("run acme/sales --allow-empty --wait");
    assert_eq!(stack.seen_by("ACME", "N").await, "0");
}

#[tokio::test]
async fn rollback_returns_when_viewers_read_the_old_results_and_with_no_copy_waits_for_a_run() {
    let stack = Stack::two_orgs();
    stack.ok("run acme/sales --wait");
    stack.ok("rollout sales --to 2 --param store=9 --overwrite --yes --wait");
    stack.sandbox.account.fail_with("^CALL", "the old version is broken", 100).await;

    // Only acme had run version 1.
    stack.ok("rollback sales").complains("birch/sales/default still shows the results of version 2");
    assert_eq!([stack.seen_by("ACME", "STORE").await, stack.seen_by("BIRCH", "STORE").await], ["1", "9"]);
    stack.ends(1, "rollback sales --wait").complains("the old version is broken");

    stack.sandbox.account.clear_faults().await;
    stack.ok("install set birch/sales --version 2 --wait");
    stack.ok("rollback sales --org birch --wait");
    assert_eq!(stack.seen_by("BIRCH", "STORE").await, "2");
}

#[tokio::test]
async fn a_rollout_and_its_rollback_do_not_fail_for_an_org_that_they_leave_alone() {
    let stack = Stack::two_orgs();
    stack.admin("ALTER USER BIRCH__RUNNER SET DISABLED = TRUE").await;
    stack.ends(1, "sync --org birch --wait");
    stack.ok("rollout sales --to 2 --org acme --wait");
    stack.ok("rollback sales --wait").prints("No failure concerns this command.");
    assert_eq!(stack.seen_by("ACME", "STORE").await, "1");
}
