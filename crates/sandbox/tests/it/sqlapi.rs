use std::time::Duration;

use evergrant_sandbox::{Clock, Options, Switch};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Account, STATEMENTS, send};

fn batch(sql: &str, count: usize) -> Value {
    json!({"statement": sql, "role": "OWNER", "warehouse": "W", "parameters": {"MULTI_STATEMENT_COUNT": count.to_string()}})
}

#[tokio::test]
async fn a_bad_request_runs_nothing() {
    let account = Account::start("").await;
    for body in [
        json!({}),
        json!({"statement": "SELECT 1", "rol": "A"}),
        json!({"statement": "SELECT 1", "parameters": {"autocommit": true}}),
    ] {
        assert_eq!(account.post(STATEMENTS, body).await.outcome(), (400, "390142"));
    }
    assert_eq!(send(account.admin(Method::POST, STATEMENTS).body("SELECT 1")).await.status, 415);
    assert_eq!(account.get(STATEMENTS).await.status, 405);
    assert_eq!(
        account.post(STATEMENTS, json!({"statement": "SELECT 1", "role": "owner"})).await.outcome(),
        (400, "390189")
    );
    assert_eq!(account.attempt("A", "USE ROLE B").await.outcome(), (422, "391911"));
}

#[tokio::test]
async fn bindings_stay_values_of_their_type() {
    let account = Account::start("").await;
    let cases = [
        ("TEXT", json!("'; DROP TABLE D.S.T; -- \\ \u{0} ?"), json!("'; DROP TABLE D.S.T; -- \\ \u{0} ?")),
        ("FIXED", json!("-12.50"), json!("-12.50")),
        ("REAL", json!("0.25"), json!("0.25")),
        ("BOOLEAN", json!("true"), json!("true")),
        ("DATE", json!("172800000"), json!("2")),
        ("TIMESTAMP_NTZ", json!("1500000000"), json!("1.500000000")),
        ("TEXT", Value::Null, Value::Null),
    ];
    let select = |of: &str, value: Value| json!({"statement": "SELECT ?", "bindings": {"1": {"type": of, "value": value}}});
    for (of, value, expected) in cases {
        assert_eq!(
            account.post(STATEMENTS, select(of, value)).await.body["data"],
            json!([[expected]]),
            "{of}"
        );
    }
    assert_eq!(account.post(STATEMENTS, select("FIXED", json!("many"))).await.outcome(), (422, "100037"));
    assert_eq!(
        account.post(&format!("{STATEMENTS}?nullable=false"), select("TEXT", Value::Null)).await.body["data"],
        json!([["null"]])
    );
}

#[tokio::test]
async fn a_long_result_comes_in_partitions() {
    let values: Vec<String> = (2..=5500).map(|n| format!("({n})")).collect();
    let account = Account::start(&format!(
        "USE ROLE OWNER; USE WAREHOUSE W; INSERT INTO D.S.T VALUES {}",
        values.join(",")
    ))
    .await;
    let first = account.sql("OWNER", "SELECT N FROM D.S.T ORDER BY N").await;
    let parts = first.body["resultSetMetaData"]["partitionInfo"].as_array().unwrap();
    let mut rows = first.body["data"].as_array().unwrap().clone();
    for (number, part) in parts.iter().enumerate().skip(1) {
        let more = account.get(&format!("{}?partition={number}", first.path())).await.body["data"].take();
        assert_eq!(part["rowCount"], more.as_array().unwrap().len());
        rows.extend(more.as_array().unwrap().clone());
    }
    assert_eq!((parts.len(), &first.body["resultSetMetaData"]["numRows"]), (3, &json!(5500)));
    assert_eq!(rows, (1..=5500).map(|n| json!([n.to_string()])).collect::<Vec<_>>());
}

#[tokio::test]
async fn large_results_do_not_push_out_one_whose_partitions_a_client_is_still_fetching() {
    let values = Vec::from_iter((2..=450).map(|n| format!("({n})"))).join(",");
    let account =
        Account::start(&format!("USE ROLE OWNER; USE WAREHOUSE W; INSERT INTO D.S.T VALUES {values}")).await;
    // This has over 2,000,000 cells.
    let large = format!("SELECT {} FROM D.S.T A, D.S.T B", ["A.N"; 10].join(", "));
    let second_partition = format!("{}?partition=1", account.sql("OWNER", &large).await.path());
    for (seconds, status) in [(59, 200), (1, 422)] {
        account.clock.advance(seconds);
        account.sql("OWNER", "SELECT 1").await;
        assert_eq!(account.get(&second_partition).await.status, status);
    }
}

#[tokio::test]
async fn a_query_that_runs_away_is_stopped_and_the_next_statements_run() {
    let values = Vec::from_iter((2..=1000).map(|n| format!("({n})"))).join(",");
    let account =
        Account::start(&format!("USE ROLE OWNER; USE WAREHOUSE W; INSERT INTO D.S.T VALUES {values}")).await;
    let sql = "SELECT COUNT(*) FROM D.S.T A, D.S.T B, D.S.T C";
    let stopped =
        account.post(STATEMENTS, json!({"statement": sql, "role": "OWNER", "warehouse": "W"})).await;
    assert!(stopped.body.to_string().contains("over 200 million steps"), "{}", stopped.body);
    assert_eq!(account.sql("OWNER", "SHOW DATABASES").await.status, 200);
    assert_eq!(account.count().await, 1000);
}

#[tokio::test]
async fn a_batch_needs_its_count_and_a_warehouse_and_stops_at_its_first_error() {
    let account = Account::start("").await;
    let wrong = account.post(STATEMENTS, batch("SELECT 1; SELECT 2; SELECT 3", 1)).await;
    assert_eq!(
        wrong.text("message"),
        "Actual statement count 3 did not match the desired statement count 1."
    );
    let cold = json!({"statement": "SELECT 1; SELECT 2", "parameters": {"multi_statement_count": 0}});
    assert_eq!(account.post(STATEMENTS, cold).await.outcome(), (422, "000606"));

    let done = account.post(STATEMENTS, batch("USE SCHEMA D.S; SELECT N FROM T", 0)).await;
    assert_eq!(
        account
            .get(&format!("{STATEMENTS}/{}", done.body["statementHandles"][1].as_str().unwrap()))
            .await
            .column("N"),
        ["1"]
    );

    let failed = account
        .post(STATEMENTS, batch("INSERT INTO D.S.T VALUES (2);\nDROP ROLE X;\nDELETE FROM D.S.T", 3))
        .await;
    assert_eq!(failed.outcome(), (422, "100132"));
    assert!(failed.text("message").contains(
        "\"DROP ROLE X\" (at line 2, position 0).\nSQL compilation error:\nRole 'X' does not exist"
    ));
    assert_eq!(account.count().await, 2);
}

#[tokio::test]
async fn latency_applies_to_each_statement_and_counts_towards_the_time_out() {
    let account =
        Account::start_with(Options { latency: Duration::from_secs(2), ..Options::default() }, "").await;
    let start = account.clock.now();
    assert_eq!(account.post(STATEMENTS, batch("SELECT 1; SELECT 2; SELECT 3", 3)).await.status, 200);
    assert_eq!(account.clock.now().duration_since(start).as_secs(), 6);
    let hasty = json!({"statement": "DELETE FROM D.S.T", "role": "OWNER", "warehouse": "W", "timeout": 1});
    assert_eq!(account.post(STATEMENTS, hasty).await.outcome(), (408, "000630"));
    assert_eq!(account.count().await, 1);
}

#[tokio::test]
async fn a_slow_statement_takes_ten_times_the_latency() {
    let account =
        Account::start_with(Options { latency: Duration::from_secs(2), ..Options::default() }, "").await;
    account.fault(json!({"match": "^SELECT 2", "fail": "slow", "times": 2})).await;
    let start = account.clock.now();
    assert_eq!(account.post(STATEMENTS, batch("SELECT 1; SELECT 2; SELECT 3", 3)).await.status, 200);
    assert_eq!(account.clock.now().duration_since(start).as_secs(), 24);
    let hasty = json!({"statement": "SELECT 2", "timeout": 19});
    assert_eq!(account.post(STATEMENTS, hasty).await.outcome(), (408, "000630"));
}

#[tokio::test]
async fn a_resend_runs_again_without_retry_or_with_the_switch() {
    for (switches, retry, rows) in
        [(vec![], true, 2), (vec![], false, 3), (vec![Switch::ResendRunsTwice], true, 3)]
    {
        let account = Account::start_with(Options { switches, ..Options::default() }, "").await;
        let path = format!("{STATEMENTS}?requestId={}", uuid::Uuid::new_v4());
        for path in [path.clone(), format!("{path}&retry={retry}")] {
            assert_eq!(account.post(&path, batch("INSERT INTO D.S.T VALUES (2)", 1)).await.status, 200);
        }
        assert_eq!(account.count().await, rows);
    }
}

#[tokio::test]
async fn quoted_names_fold_when_the_account_says_so() {
    let account = Account::start("ALTER ACCOUNT SET QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE").await;
    assert_eq!(account.sql("OWNER", r#"SELECT "n" FROM "d"."s"."t""#).await.column("N"), ["1"]);
}

#[tokio::test]
async fn a_time_zone_holds_for_its_request_alone() {
    let account = Account::start("ALTER USER ADMIN SET TIMEZONE = 'Europe/Oslo'").await;
    let sql = "SELECT HOUR(CURRENT_TIMESTAMP()) AS H";
    let in_zone = |zone| json!({"statement": sql, "parameters": {"timezone": zone}});
    assert_eq!(account.post(STATEMENTS, in_zone("Asia/Tokyo")).await.column("H"), ["18"]);
    assert_eq!(account.sql("A", sql).await.column("H"), ["10"]);
    assert_eq!(account.post(STATEMENTS, in_zone("asia/tokyo")).await.outcome(), (400, "001008"));
}

#[tokio::test]
async fn the_current_time_stands_still_within_a_statement() {
    let account =
        Account::start_in_real_time("USE ROLE OWNER; CREATE VIEW D.S.V AS SELECT CURRENT_TIMESTAMP() AS T")
            .await;
    // Creations put the account's time ahead of the clock, which must first catch up.
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    let sql = "SELECT T = CURRENT_TIMESTAMP() AND T = CURRENT_TIMESTAMP() AS SAME FROM D.S.V";
    assert_eq!(account.sql("OWNER", sql).await.column("SAME"), ["true"]);
}
