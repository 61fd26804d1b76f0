//! Runs and schedules, through the commands.

use serde_json::json;

use crate::binary::eventually;
use crate::stack::*;

#[tokio::test]
async fn a_run_outlives_a_killed_server_and_runs_once() {
    let Stack { server, mut sandbox, .. } = Stack::provisioned(&[], &[]);
    drop(server);
    sandbox.process.signal("TERM");
    let sandbox = Sandbox::start_in(sandbox.folder, &["--latency-ms", "1000"]);
    let mut first = sandbox.serve(&[]);
    let id = text(&first.client.json(&["run", "prairie/fuel_cost"])["id"]).to_owned();
    let run = |client: &Client| client.list(&["runs"]).remove(0);
    eventually("the CALL to be sent", || run(&first.client)["query_id"].as_str().map(drop));
    first.process.signal("KILL");

    let second = sandbox.serve(&[]);
    let ended = eventually("the run to end", || {
        Some(run(&second.client)).filter(|run| run["finished_at"].is_string())
    });
    assert_eq!((text(&ended["id"]), text(&ended["status"])), (id.as_str(), "succeeded"));
    let logged =
        sandbox.account.sql_on("FREIGHT_DATA", "INGEST", "SELECT * FROM RESEARCH.LOGS.ESTIMATES").await;
    assert_eq!(logged.len(), 1);
}

#[tokio::test]
async fn runs_can_be_cancelled_rerun_paused_and_started_by_a_pipeline() {
    let stack = Stack::provisioned(&[], &[]);
    let (client, account) = (&stack.client, &stack.sandbox.account);

    account.fault("^CALL", "hang", 1).await;
    let id = text(&client.json(&["run", "alpine/delays"])["id"]).to_owned();
    eventually("the CALL to be sent", || client.list(&["runs"])[0]["query_id"].as_str().map(drop));
    client.run(&["cancel", &id, "--wait"]).exits(0).prints("alpine/delays/default: cancelled");
    client.run(&["cancel", "no-such-run"]).exits(2);
    client.run(&["rerun", "--wait"]).exits(0).prints("Nothing to rerun");
    let again = client.list(&["rerun", "--status", "cancelled", "--wait"]);
    assert_eq!(
        json!([again.len(), again[0]["trigger"], again[0]["status"]]),
        json!([1, "rerun", "succeeded"])
    );

    let org =
        "orgs: {fjord: {installs: {delays: {version: 2, variants: {default: {schedule: After-Sources}}}}}}";
    client.run(&["apply", &stack.file("fjord.yaml", org), "--wait"]).exits(0);
    client.run(&["schedule", "pause", "fjord", "--note", "moving house"]).exits(0);
    client.run(&["schedule"]).exits(0).prints("moving house").prints("weekly");
    client.run(&["schedule", "pause"]).exits(2);
    client.run(&["schedule", "resume", "fjrod"]).exits(2).complains("did you mean `fjord`");
    assert_eq!(client.json(&["sources", "loaded", "FREIGHT.*"])["runs"], json!([]));
    client.run(&["schedule", "resume", "--all"]).exits(0).prints("fjord");
    let loaded = client.json(&["sources", "loaded", "freight.tracking.lanes", "--wait"]);
    assert_eq!(
        json!([loaded["runs"][0]["trigger"], loaded["runs"][0]["status"]]),
        json!(["sources_loaded", "succeeded"])
    );

    account
        .sql(
            "FREIGHT_DATA",
            "REVOKE SELECT ON TABLE FREIGHT.PRICES.DIESEL FROM ROLE FREIGHT__PRICES__DIESEL__ROLE",
        )
        .await;
    client
        .run(&["sources", "loaded", "FREIGHT.PRICES.*", "--wait"])
        .exits(1)
        .complains("pricing@example.com");
    client.run(&["sources", "loaded", "TIDEWATER*", "--wait"]).exits(0);
    client.run(&["sources", "loaded", "NOWHERE.*"]).exits(2);
}
