//! Errors as operators have really met them.

use std::collections::BTreeSet;

use evergrant_api::Cause;

use super::*;

struct RealError {
    cause: Cause,
    whose: &'static str,
    wrapper: &'static str,
    text: &'static str,
}

fn real_errors() -> Vec<RealError> {
    let entry = |entry: &'static str| {
        let (heading, text) = entry.split_once('\n').unwrap();
        let [cause, whose, wrapper] = Vec::from_iter(heading.split(' ')).try_into().unwrap();
        RealError { cause: cause.parse().unwrap(), whose, wrapper, text }
    };
    include_str!("real_errors.txt").split("\n=== ").skip(1).map(entry).collect()
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn no_real_error_gets_a_wrong_answer_with_or_without_a_lost_grant_beside_it() {
    let (world, errors) = (World::reporting(Setup::default(), &[]).await, real_errors());
    let wrappers = BTreeSet::from_iter(errors.iter().map(|it| it.wrapper));
    assert!(errors.len() > 150 && ["dbt", "python", "jdbc"].iter().all(|it| wrappers.contains(it)));
    let mut wrong = Vec::new();
    for RealError { cause, whose, text, .. } in &errors {
        let found = world.why_error("acme", text).await;
        let blames_wrongly = found.cause == Cause::AppError && !["app", "unclear"].contains(whose);
        let retries_wrongly =
            found.retry_helps && found.cause != Cause::None && !["passing", "unclear"].contains(whose);
        if found.cause != *cause || blames_wrongly || retries_wrongly || found.next_step.is_empty() {
            wrong.push(format!("{cause} {whose}, but {}: {text:?}: {}", found.cause, found.summary));
        }
    }

    world.outside(ADMIN, "REVOKE SELECT ON TABLE MARKET.POS.SALES FROM ROLE MARKET__POS__SALES__ROLE").await;
    for RealError { text, .. } in &errors {
        let words = text.replace('\n', " ").to_lowercase();
        let is_about_access = ["not exist", "privileges"].iter().any(|it| words.contains(it));
        let names_it = words.contains("'market.pos.sales' does not exist or not authorized")
            && !words.contains("expansion");
        let is_blamed = world.why_error("acme", text).await.cause == Cause::ProxySelectMissing;
        if (is_blamed && !is_about_access) || (names_it && !is_blamed) {
            wrong.push(format!("the lost grant is blamed: {is_blamed}: {text:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Numbers, names and the wrapper's line breaks differ from case to case.
fn wording(error: &str) -> String {
    let error = error.replace("SQL compilation error:", "");
    let words = error
        .split(['\'', '"', '[', ']'])
        .step_by(2)
        .flat_map(|part| part.split(|c: char| !c.is_alphabetic()));
    Vec::from_iter(words.filter(|word| word.chars().any(char::is_lowercase))).join(" ")
}

#[tokio::test]
async fn the_sandbox_words_its_errors_as_the_service_does() {
    let (world, errors) = (World::new(Setup::default()).await, real_errors());
    world.outside(OWNER, MARKET).await;
    let staged = "CREATE SECURE VIEW MARKET.GEO.SECRET AS SELECT * FROM MARKET.GEO.NOTES; GRANT SELECT ON VIEW MARKET.GEO.SECRET TO ROLE PUBLIC;
        CREATE VIEW MARKET.GEO.OPEN AS SELECT * FROM MARKET.GEO.NOTES; DROP TABLE MARKET.GEO.NOTES; ALTER TABLE MARKET.GEO.BASE ADD COLUMN CITY VARCHAR;
        GRANT USAGE ON DATABASE MARKET TO ROLE PUBLIC; GRANT USAGE ON SCHEMA MARKET.GEO TO ROLE PUBLIC; CREATE TRANSIENT TABLE MARKET.GEO.T (N NUMBER NOT NULL, S VARCHAR(1));
        GRANT SELECT ON TABLE MARKET.GEO.T TO ROLE USERADMIN WITH GRANT OPTION";
    world.outside(OWNER, staged).await;
    world.outside("USERADMIN", "GRANT SELECT ON TABLE MARKET.GEO.T TO ROLE PUBLIC").await;
    let mut wrong = Vec::new();
    for (role, statement) in [
        (OWNER, "SELECT * FROM MARKET.GEO.STORES"),
        ("PUBLIC", "SELECT * FROM MARKET.GEO.SECRET"),
        (OWNER, "SELECT * FROM MARKET.GEO.OPEN"),
        (OWNER, "SELECT * FROM MARKET.GEO.NOTHING"),
        (OWNER, "SELECT STORE FROM MARKET.POS.SALES, MARKET.GEO.BASE"),
        (OWNER, "SELECT UNTIS FROM MARKET.POS.SALES"),
        (OWNER, "SELECT 1 UNION SELECT 1, 2"),
        (OWNER, "SELECT UNITS / 0 FROM MARKET.POS.SALES"),
        (OWNER, "SELECT STORE::NUMBER FROM MARKET.POS.SALES"),
        (OWNER, "SELECT STORE::DATE FROM MARKET.POS.SALES"),
        (OWNER, "SELECT STORE::TIMESTAMP FROM MARKET.POS.SALES"),
        (OWNER, "SELECT STORE::BOOLEAN FROM MARKET.POS.SALES"),
        (OWNER, "SELECT (SELECT 1 UNION SELECT 2)"),
        (OWNER, "INSERT INTO MARKET.GEO.T VALUES (NULL, 'a')"),
        (OWNER, "INSERT INTO MARKET.GEO.T VALUES (1, 'abc')"),
        (OWNER, "INSERT INTO MARKET.GEO.T VALUES (1)"),
        (OWNER, "CREATE TABLE MARKET.GEO.T (N NUMBER)"),
        (OWNER, "CREATE OR REPLACE VIEW MARKET.GEO.T AS SELECT 1 AS N"),
        (OWNER, "CREATE TABLE MARKET.GEO.U AS SELECT 1 AS N, 2 AS N"),
        (OWNER, "CREATE TABLE MARKET.GEO.U CLONE MARKET.GEO.T"),
        (OWNER, "ALTER TABLE MARKET.GEO.T ALTER COLUMN N SET DATA TYPE FLOAT"),
        (OWNER, "REVOKE SELECT ON TABLE MARKET.GEO.T FROM ROLE USERADMIN"),
        ("PUBLIC", "CREATE TABLE MARKET.GEO.U (N NUMBER)"),
    ] {
        let error = world.account.try_sql_on(role, "INGEST", statement).await.unwrap_err();
        // Only some accounts add the sentence about roles.
        let (code, own) = (
            &error[..6],
            wording(
                error
                    .replace(" This executable", " Your primary role")
                    .split(" Your primary role")
                    .next()
                    .unwrap(),
            ),
        );
        if !errors.iter().any(|it| it.text.contains(code) && wording(it.text).contains(&own)) {
            wrong.push(format!("{statement}: {error:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
