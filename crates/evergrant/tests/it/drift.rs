//! Finding drift, repairing it, and the commands that tell of it.

use serde_json::{Value, json};

use crate::binary::eventually;
use crate::stack::{CATALOG, Client, LEAST_PRIVILEGE, ONE_RESEND, Stack, text};

const PROXY: &str = "FREIGHT__TRACKING__LANES__ROLE";
const REVOKE: &str = "REVOKE SELECT ON TABLE FREIGHT.TRACKING.LANES FROM ROLE FREIGHT__TRACKING__LANES__ROLE";
const REBUILD: &str = "CREATE OR REPLACE TABLE FREIGHT.TRACKING.LANES (LANE_ID NUMBER, CORRIDOR VARCHAR)";
const QUICK_PULSE: (&str, &str) = ("EVERGRANT_OBSERVE__PULSE_SECONDS", "0.3");
const NO_CAP: (&str, &str) = ("EVERGRANT_OBSERVE__STATEMENTS_PER_DAY", "0");

fn await_event(client: &Client, what: &str, is_it: impl Fn(&Value) -> bool) -> Value {
    eventually(what, || client.list(&["events"]).into_iter().find(&is_it))
}

fn state_of(client: &Client, id: &str) -> Value {
    client.json(&["resources", "--id", id])[0]["state"].take()
}

#[tokio::test]
async fn the_pulse_mends_a_recreated_proxy_and_the_event_names_who_did_it() {
    let stack = Stack::provisioned(&[], &[QUICK_PULSE, NO_CAP]);
    let (client, account, statement) =
        (&stack.client, &stack.sandbox.account, format!("CREATE OR REPLACE ROLE {PROXY}"));
    account.sql("ACCOUNTADMIN", &statement).await;

    let drift = await_event(client, "a drift has a culprit", |event| {
        event["kind"] == "drift" && event["changed_by"].is_object()
    });
    let by = &drift["changed_by"];
    assert_eq!([&by["user"], &by["role"], &by["sql"]], ["ADMIN", "ACCOUNTADMIN", &statement]);
    for org in ["ALPINE", "FJORD", "TIDEWATER"] {
        let runner = format!("{org}__F_APPS_RUNNER");
        await_event(client, "the runner holds the proxy again", |event| {
            event["kind"] == "repaired" && text(&event["resource"]).ends_with(&runner)
        });
    }
    await_event(client, "the proxy has SELECT again", |event| {
        event["kind"] == "repaired" && text(&event["resource"]).contains(":SELECT:")
    });
    client.run(&["run", "fjord/delays", "--wait"]).exits(0);
    client
        .run(&["events", "--org", "fjord"])
        .exits(0)
        .prints("user ADMIN as role ACCOUNTADMIN")
        .prints(&statement);
    assert_eq!(client.json(&["events", "--org", "prairie"]), json!([]));
    assert_eq!(client.list(&["events", "--limit", "1"]).len(), 1);
}

#[tokio::test]
async fn observe_mends_a_revoke_and_events_say_why_the_culprit_is_not_known() {
    let no_warehouse = [("EVERGRANT_SNOWFLAKE__HISTORY_WAREHOUSE", "")];
    for (flags, env, why) in [
        (&["--history-lag-seconds", "2700"][..], &[][..], "query history lags"),
        (&[], &no_warehouse, "set snowflake.history_warehouse"),
    ] {
        let stack = Stack::provisioned(flags, env);
        stack.sandbox.account.sql("ACCOUNTADMIN", REVOKE).await;
        stack.client.run(&["plan", "--check"]).exits(3).prints("GRANT SELECT");
        stack.client.run(&["observe", "--wait"]).exits(0);
        stack
            .sandbox
            .account
            .sql_on("FJORD__F_APPS_RUNNER", "FJORD__WH", "SELECT * FROM FREIGHT.TRACKING.LANES")
            .await;
        stack.client.run(&["events"]).exits(0).prints("repaired").prints(why);
    }
}

#[tokio::test]
async fn observe_only_mode_shows_drift_and_writes_nothing() {
    let Stack { mut server, sandbox, .. } = Stack::provisioned(&[], &[]);
    server.signal("TERM").exits(0);
    let (server, written) = (sandbox.serve(&[("EVERGRANT_SYNC__MODE", "observe")]), sandbox.writes().await);
    sandbox.account.sql("ACCOUNTADMIN", REVOKE).await;
    server.client.run(&["observe", "--wait"]).exits(0).prints("1 observed");
    server.client.run(&["status"]).exits(0).prints("observe-only");
    assert_eq!(sandbox.writes().await, written);
}

#[tokio::test]
async fn without_manage_grants_fix_sql_takes_a_rebuilt_table_from_red_to_yellow_and_a_run_to_green() {
    let stack = Stack::provisioned(
        LEAST_PRIVILEGE,
        &[QUICK_PULSE, NO_CAP, ("EVERGRANT_OBSERVE__GRACE_SECONDS", "0")],
    );
    let (client, account) = (&stack.client, &stack.sandbox.account);
    client.run(&["fix-sql"]).exits(0).prints("-- Nothing to run.");
    account.sql("FREIGHT_DATA", REBUILD).await;
    client
        .run(&["observe", "--wait"])
        .exits(1)
        .prints("freight-data@example.com")
        .prints("WITH GRANT OPTION;");
    let [red] = &client.list(&["resources", "--state", "failed"])[..] else { panic!("not exactly one red") };
    let id = text(&red["id"]);
    client.run(&["retry", "--id", id, "--wait"]).exits(1).prints("Trying 1 resource again");

    assert_eq!(client.json(&["fix-sql", "--contact", "pricing@example.com"]), json!([]));
    assert_eq!(client.json(&["fix-sql", "--org", "prairie"]), json!([]));
    let script = client
        .run(&["fix-sql", "--contact", "freight-data@example.com"])
        .exits(0)
        .prints("COPY GRANTS")
        .stdout;
    let statements = evergrant_sandbox::split_script(&script).unwrap();
    for statement in statements.iter().filter(|statement| !statement.sql.starts_with("USE ROLE")) {
        account.sql("FREIGHT_DATA", &statement.sql).await;
    }
    eventually("the engine has mended it by itself", || {
        let now = client.json(&["resources", "--id", id])[0].take();
        (now["state"] == "transient" && client.json(&["plan"])["steps"] == json!([])).then_some(())
    });
    client.run(&["run", "alpine/delays", "--wait"]).exits(0);
    assert_eq!(state_of(client, id), "synced");
}

#[tokio::test]
async fn a_retry_mends_what_failed_three_times() {
    let stack = Stack::start(&[], &[]);
    let (client, account) = (&stack.client, &stack.sandbox.account);
    account.fault("CREATE WAREHOUSE.*FJORD__WH", "sql_error", 3).await;
    let waited = client.run(&["apply", CATALOG, "--wait", "--json"]).exits(1).json();
    let id = text(&waited["failed"][0]["id"]);
    client.run(&["retry", "--org", "alpine", "--wait"]).exits(0).prints("Nothing that matches is failed");
    assert_eq!(state_of(client, id), "failed");
    assert_eq!(client.json(&["retry", "--org", "fjord", "--wait"])["resources"], 1);
    assert_eq!(state_of(client, id), "transient");
    client.run(&["run", "fjord/delays", "--wait"]).exits(0);
    client.assert_all_green();
}

#[tokio::test]
async fn a_proxy_recreated_with_another_orgs_table_is_held_until_its_finding_is_accepted() {
    let stack = Stack::provisioned(&[], &[]);
    let (client, account) = (&stack.client, &stack.sandbox.account);
    account.sql("ACCOUNTADMIN", &format!("CREATE OR REPLACE ROLE {PROXY}")).await;
    account
        .sql("ACCOUNTADMIN", &format!("GRANT SELECT ON TABLE TIDEWATER_TMS.EXPORT.SHIPMENTS TO ROLE {PROXY}"))
        .await;
    let holders = async || account.sql("ACCOUNTADMIN", &format!("SHOW GRANTS OF ROLE {PROXY}")).await.len();
    client.run(&["observe", "--wait"]).exits(1);
    assert_eq!(holders().await, 0);

    let blocking = || {
        client
            .list(&["findings"])
            .into_iter()
            .filter(|finding| finding["blocks_repair"] == true && finding["accepted"].is_null())
    };
    let finding = blocking().next().unwrap();
    assert!(
        finding["kind"].is_string()
            && finding["orgs"].is_array()
            && text(&finding["detail"]).contains("TIDEWATER_TMS"),
        "{finding}"
    );
    let id = text(&finding["id"]);
    client.run(&["findings"]).exits(0).prints(&format!("evergrant findings accept {id}"));
    client.run(&["findings", "accept", id, "mistyped"]).exits(2).complains("no finding mistyped");
    assert_eq!(blocking().count(), 1);

    let accepted = client.run(&["findings", "accept", id, "--note", "agreed\u{1b}[2J\nwith them"]).exits(0);
    accepted.prints("agreed\\u{1b}[2J with them");
    client.run(&["sync", "--wait"]).exits(0);
    assert_eq!(holders().await, 3);
}

#[tokio::test]
async fn with_snowflake_down_nothing_turns_red_and_status_names_the_cause() {
    let stack = Stack::provisioned(&[], &[ONE_RESEND]);
    stack.sandbox.account.fault(".", "http_503", 1_000_000).await;
    stack
        .client
        .run(&["sync", "--org", "fjord", "--wait"])
        .exits(1)
        .prints("Trouble: unreachable")
        .prints("0 failed");
    stack.client.run(&["status"]).exits(0).prints("Trouble: unreachable");
    stack.sandbox.account.clear_faults().await;
    stack.client.run(&["sync", "--wait"]).exits(0);
    stack.client.assert_all_green();
}
