//! Snowflake's caps, and the sandbox's own.

use crate::support::Account;

fn repeated(count: usize, sql: &str) -> String {
    (0..count).map(|number| sql.replace('#', &format!("{number:05}"))).collect()
}

async fn rows(account: &Account, sql: &str) -> u64 {
    account.sql("ACCOUNTADMIN", sql).await.body["resultSetMetaData"]["numRows"].as_u64().unwrap()
}

#[tokio::test]
async fn past_ten_thousand_rows_a_listing_fails_or_is_cut_without_a_word() {
    let account = Account::start(&format!(
        "GRANT ROLE OWNER TO ROLE ACCOUNTADMIN; {}",
        repeated(10_001, "CREATE SCHEMA D.X#; CREATE WAREHOUSE X#;")
    ))
    .await;
    let long = account.attempt("ACCOUNTADMIN", "SHOW TERSE SCHEMAS IN DATABASE D").await;
    assert_eq!((long.text("code"), long.text("sqlState")), ("090153", "22000"));
    assert_eq!(account.attempt("ACCOUNTADMIN", "SHOW SCHEMAS IN DATABASE D LIMIT 10001").await.status, 422);
    assert_eq!(rows(&account, "SHOW TERSE SCHEMAS IN DATABASE D STARTS WITH 'X' LIMIT 10000").await, 10_000);
    assert_eq!(
        account
            .sql("ACCOUNTADMIN", "SHOW SCHEMAS IN DATABASE D LIMIT 10000 FROM 'X09999'")
            .await
            .column("name"),
        ["X10000"]
    );
    assert_eq!(rows(&account, "SHOW WAREHOUSES LIKE 'X%'").await, 10_000);
    assert_eq!(rows(&account, "SHOW GRANTS TO ROLE ACCOUNTADMIN").await, 10_000);
    assert_eq!(rows(&account, "SHOW GRANTS TO ROLE ACCOUNTADMIN LIMIT 3").await, 3);
}

#[tokio::test]
async fn a_role_that_holds_hundreds_has_what_each_has_and_no_more() {
    let roles = repeated(300, "CREATE ROLE R#; GRANT ROLE R# TO ROLE A;");
    let account = Account::start(&format!("{roles} GRANT SELECT ON TABLE D.S.T TO ROLE B")).await;
    assert_eq!(account.attempt("A", "SELECT N FROM D.S.T").await.outcome(), (422, "002003"));
    account.sql("ACCOUNTADMIN", "GRANT ROLE B TO ROLE R00299").await;
    assert_eq!(account.sql("A", "SELECT N FROM D.S.T").await.column("N"), ["1"]);
    assert!(
        account.attempt("ACCOUNTADMIN", "GRANT ROLE A TO ROLE B").await.text("message").contains("cycle")
    );
}

#[tokio::test]
async fn a_name_has_at_most_255_characters() {
    let account = Account::start("").await;
    for (letter, quote) in [("X", ""), ("é", "\"")] {
        account.sql("ACCOUNTADMIN", &format!("CREATE ROLE {quote}{}{quote}", letter.repeat(255))).await;
        let long = account
            .attempt("ACCOUNTADMIN", &format!("CREATE ROLE {quote}{}{quote}", letter.repeat(256)))
            .await;
        assert!(long.text("message").contains("limit of 255 characters"), "{long:?}");
    }
}

#[tokio::test]
async fn a_long_run_of_conditions_is_not_too_deep() {
    let sql = format!("SELECT N FROM D.S.T WHERE {}N = 1", repeated(2000, "N ILIKE 'x#' OR "));
    assert_eq!(Account::start("").await.sql("OWNER", &sql).await.column("N"), ["1"]);
}

#[tokio::test]
async fn outsize_sql_is_refused_and_the_sandbox_lives_on() {
    let account = Account::start("").await;
    for (sql, cause) in [
        (format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000)), "nested this deeply"),
        (format!("SELECT {}1", "1+".repeat(50_000)), "nested this deeply"),
        (format!("SELECT 1{}", " UNION ALL SELECT 1".repeat(20_000)), "nested this deeply"),
        (format!("SELECT {}1", "1+".repeat(4990)), "nested this deeply"),
        (format!("SELECT 1, 2{}", " UNION SELECT 1, 2".repeat(4990)), "nested this deeply"),
        (format!("SELECT 1, 2{}", " UNION SELECT 1, 2".repeat(20_000)), "nested this deeply"),
        (format!("SELECT 1{}", "::INT".repeat(50_000)), "nested this deeply"),
        (format!("{}NULL;{}", "BEGIN ".repeat(5000), "END;".repeat(5000)), "nested over 16 deep"),
        (format!("CREATE PROCEDURE D.S.P() RETURNS INT AS $$ {} $$", "x".repeat(1 << 20)), "limited to 1 MB"),
    ] {
        let reply = account.attempt("OWNER", &sql).await;
        assert!(reply.text("message").contains(cause), "{}: {reply:?}", &sql[..30]);
    }
    assert_eq!(account.count().await, 1);
}
