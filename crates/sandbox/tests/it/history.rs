//! What INFORMATION_SCHEMA's history says of statements that wait, hang or are stopped, and to whom.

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
