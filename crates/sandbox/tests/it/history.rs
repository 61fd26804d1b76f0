//! What INFORMATION_SCHEMA's history says of statements that wait, hang or are stopped, and to whom.

use evergrant_sandbox::Options;
use serde_json::{Value, json};

use crate::support::{Account, Reply, STATEMENTS};

const PROCEDURE: &str =
    "USE ROLE OWNER; CREATE PROCEDURE D.S.P(N INT) RETURNS INT AS $$ BEGIN SELECT 1 / :N; RETURN 7; END $$";

fn call(tag: &str, argument: i64) -> Value {
    json!({"statement": format!("CALL D.S.P({argument})"), "role": "OWNER", "warehouse": "W", "timeout": 600, "parameters": {"query_tag": tag}})
}

async fn find(account: &Account, tag: &str) -> Reply {
    let sql = "SELECT query_id, execution_status, error_code, error_message, DATEDIFF(second, start_time, end_time) AS took
        FROM TABLE(D.INFORMATION_SCHEMA.QUERY_HISTORY_BY_USER(RESULT_LIMIT => 10000))
        WHERE query_tag = ? AND query_type = 'CALL' ORDER BY start_time";
    let bindings = json!({"1": {"type": "TEXT", "value": tag}});
    account
        .post(STATEMENTS, json!({"statement": sql, "role": "A", "warehouse": "W", "bindings": bindings}))
        .await
}

async fn state(account: &Account, tag: &str) -> String {
    let found = find(account, tag).await;
    [found.column("EXECUTION_STATUS"), found.column("ERROR_CODE")].concat().join(" ")
}

#[tokio::test]
async fn a_call_is_found_by_its_tag_under_its_handle() {
    let account = Account::start(PROCEDURE).await;
    for (tag, argument, expected) in [("good", 1, "SUCCESS NULL"), ("bad", 0, "FAILED_WITH_ERROR 100051")] {
        let sent = account.post(STATEMENTS, call(tag, argument)).await;
        assert_eq!(find(&account, tag).await.column("QUERY_ID"), [sent.text("statementHandle")]);
        assert_eq!(state(&account, tag).await, expected);
    }
}

#[tokio::test]
async fn a_hung_call_is_running_until_it_is_cancelled_or_times_out_unwatched() {
    let account = Account::start(PROCEDURE).await;
    account.fault(json!({"match": "^CALL", "fail": "hang", "times": 2})).await;
    let cancelled = account.post(STATEMENTS, call("cancelled", 1)).await;
    account.post(STATEMENTS, call("late", 1)).await;
    assert_eq!(find(&account, "cancelled").await.column("QUERY_ID"), [cancelled.text("statementHandle")]);
    assert_eq!(state(&account, "cancelled").await, "RUNNING NULL");

    account.post(&format!("{}/cancel", cancelled.path()), json!({})).await;
    assert_eq!(state(&account, "cancelled").await, "FAILED_WITH_ERROR 604");
    assert_eq!(find(&account, "cancelled").await.column("ERROR_MESSAGE"), ["SQL execution canceled"]);
    assert_eq!(state(&account, "late").await, "RUNNING NULL");

    account.clock.advance(5000);
    assert_eq!(state(&account, "late").await, "FAILED_WITH_ERROR 630");
    assert_eq!(find(&account, "late").await.column("TOOK"), ["600"]);
}

#[tokio::test]
async fn of_a_batch_only_the_statement_that_was_reached_is_running() {
    let account = Account::start(PROCEDURE).await;
    account.fault(json!({"match": r"P\(2\)", "fail": "hang"})).await;
    let mut batch = call("batch", 1);
    batch["statement"] = "CALL D.S.P(1); CALL D.S.P(2); CALL D.S.P(3)".into();
    batch["parameters"]["multi_statement_count"] = 3.into();
    account.post(STATEMENTS, batch).await;
    let found = find(&account, "batch").await;
    let mut states = found.column("EXECUTION_STATUS");
    states.sort_unstable();
    assert_eq!(states, ["RUNNING", "SUCCESS"]);
}

#[tokio::test]
async fn another_users_statements_take_a_privilege_on_their_warehouse() {
    let account = Account::start("CREATE USER U LOGIN_NAME = 'ROBOT'").await;
    let token = account.token_of("U", "").await;
    account.fault(json!({"match": "^SELECT 2", "fail": "hang"})).await;
    for sql in ["SELECT 1", "SELECT 2"] {
        account.with_token(&token, json!({"statement": sql, "warehouse": "W"})).await;
    }
    let seen = async |role: &str, call: &str| {
        let sql = format!("SELECT 1 AS N FROM TABLE(D.INFORMATION_SCHEMA.{call}) WHERE USER_NAME = 'U'");
        account.sql(role, &sql).await.column("N").len()
    };
    for (role, privilege) in [("A", "MONITOR"), ("B", "OPERATE")] {
        let calls = [
            "QUERY_HISTORY()",
            "QUERY_HISTORY_BY_USER(USER_NAME => 'u')",
            "QUERY_HISTORY_BY_USER(USER_NAME => 'robot')",
        ];
        for call in calls {
            assert_eq!(seen(role, call).await, 0, "{call}");
        }
        account.sql("ACCOUNTADMIN", &format!("GRANT {privilege} ON WAREHOUSE W TO ROLE {role}")).await;
        for call in calls {
            assert_eq!(seen(role, call).await, 2, "{call}");
        }
        assert_eq!(seen(role, "QUERY_HISTORY_BY_USER()").await, 0);
    }
}

#[tokio::test]
async fn a_hundred_statements_are_listed_unless_more_are_asked_for() {
    let account = Account::start(&"SELECT 1;".repeat(120)).await;
    for (arguments, count) in [("", "100"), ("RESULT_LIMIT => 110", "110")] {
        let sql = format!("SELECT COUNT(*) AS N FROM TABLE(D.INFORMATION_SCHEMA.QUERY_HISTORY({arguments}))");
        assert_eq!(account.sql("A", &sql).await.column("N"), [count]);
    }
}

#[tokio::test]
async fn a_restart_keeps_the_times_of_tables_and_a_cancelled_call() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { data: Some(folder.path().into()), ..Options::default() };
    let tables = "SELECT * FROM D.INFORMATION_SCHEMA.TABLES WHERE LAST_ALTERED > CREATED";
    let before = Account::start_with(options.clone(), PROCEDURE).await;
    before.clock.advance(60);
    before.sql("OWNER", "DELETE FROM D.S.T").await;
    let listed = before.sql("OWNER", tables).await;
    assert_eq!(listed.column("LAST_ALTERED"), ["1772442060.000000000"]);
    before.fault(json!({"match": "^CALL", "fail": "hang"})).await;
    let hung = before.post(STATEMENTS, call("cancelled", 1)).await;
    before.post(&format!("{}/cancel", hung.path()), json!({})).await;
    before.stop().await;

    let after = Account::start_with(options, "").await;
    assert_eq!(after.sql("OWNER", tables).await.body["data"], listed.body["data"]);
    assert_eq!(state(&after, "cancelled").await, "FAILED_WITH_ERROR 604");
}
