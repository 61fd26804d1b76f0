//! Two faults at once: the answer is the one that the error is about, or else the one that needs a person.

use evergrant_api::{Cause::*, WhyRequest};

use super::*;

const LOSE_FUEL: &str =
    "REVOKE SELECT ON TABLE FREIGHT.PRICES.DIESEL FROM ROLE FREIGHT__PRICES__DIESEL__ROLE";
const LOSE_SALES: &str = "REVOKE SELECT ON TABLE MARKET.POS.SALES FROM ROLE MARKET__POS__SALES__ROLE";

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn of_two_faults_a_run_gets_the_one_that_failed_it() {
    let rename = "ALTER TABLE MARKET.POS.SALES RENAME COLUMN UNITS TO QUANTITY";
    let viewers = "REVOKE USAGE ON WAREHOUSE ACME__WH FROM ROLE ACME__REPORT_APP__1__READER";
    for (one, other, cause) in [
        (LOSE_FUEL, "UPDATE MARKET.POS.SALES SET DAYS = 0", AppError),
        (
            "ALTER TABLE MARKET.POS.SALES DROP COLUMN NOTE",
            "UPDATE MARKET.POS.SALES SET CODE = 'n/a'",
            DataError,
        ),
        (viewers, rename, SourceChanged),
        (LOSE_SALES, "DROP WAREHOUSE ACME__WH", ProxySelectMissing),
        ("ALTER TABLE MARKET.POS.SALES DROP COLUMN NOTE", "DROP WAREHOUSE ACME__WH", WarehouseUnavailable),
        (rename, "REVOKE ROLE ACME__F_APPS_RUNNER FROM USER ACME__RUNNER", LoginRefused),
        (
            "REVOKE USAGE ON SCHEMA ACME__DB.REPORT FROM ROLE ACME__F_APPS_RUNNER",
            LOSE_SALES,
            ProcedureMissing,
        ),
    ] {
        let mut world = World::reporting(Setup::default(), &["fuel"]).await;
        // So that no repair hides one of them.
        world.stop_repairing().await;
        world.outside(ADMIN, &format!("{one}; {other}")).await;
        let found = world.failure_of(REPORT).await;
        assert_eq!((found.cause, found.retry_helps), (cause, false), "{one}; {other}: {}", found.summary);
    }
}

#[tokio::test]
async fn without_an_error_the_fault_that_needs_a_person_comes_first() {
    let world = World::reporting(Setup::default(), &[]).await;
    world
        .outside(
            ADMIN,
            "DROP WAREHOUSE ACME__WH; ALTER TABLE MARKET.POS.SALES RENAME COLUMN UNITS TO QUANTITY",
        )
        .await;
    let found = world.why(REPORT).await;
    assert_eq!(
        (found.cause, found.retry_helps, found.run_as.as_deref()),
        (SourceChanged, false, Some(OWNER))
    );
    assert!(
        found.notes.iter().any(|note| note.contains("warehouse ACME__WH does not exist")),
        "{:#?}",
        found.notes
    );
    world.run_fix(&found).await;
    world.assert_runs(REPORT).await;
}

#[tokio::test]
async fn a_pasted_error_is_not_blamed_on_a_grant_that_could_not_have_caused_it() {
    let world = World::reporting(Setup::default(), &["fuel"]).await;
    world.outside(ADMIN, LOSE_FUEL).await;
    let unnamed =
        "002043 (02000): SQL compilation error:\nObject does not exist, or operation cannot be performed.";
    for (app, error, cause) in [
        (Option::None, "100051 (22012): Division by zero", AppError),
        (Some("fuel"), "100051 (22012): Division by zero", AppError),
        (Option::None, "the numbers look odd", Unknown),
        (Option::None, "Object 'MARKET.POS.SALES' does not exist or not authorized.", None),
        (Some("report"), unnamed, Unknown),
        (Some("fuel"), unnamed, ProxySelectMissing),
    ] {
        let request = WhyRequest {
            org: Some("acme".into()),
            app: app.map(Into::into),
            error: Some(error.into()),
            ..WhyRequest::default()
        };
        let found = world.ask(request).await;
        assert_eq!(
            (found.cause, found.fix_sql.is_empty()),
            (cause, cause != ProxySelectMissing),
            "{app:?} {error}"
        );
    }
}

#[tokio::test]
async fn a_division_that_may_be_a_views_own_is_not_called_the_apps() {
    let world = World::reporting(Setup::default(), &["stores"]).await;
    let view = "CREATE OR REPLACE VIEW MARKET.GEO.STORES COPY GRANTS AS SELECT STORE FROM MARKET.GEO.BASE WHERE 1 / (LENGTH(STORE) - 5) > 0";
    world.outside(OWNER, view).await;
    let found = world.failure_of("acme/stores/default").await;
    assert_eq!((found.cause, found.contact.as_deref()), (DataError, Some("geo@example.com")));
}

#[tokio::test]
async fn a_time_out_gets_a_second_attempt_only_if_the_run_is_usually_quick() {
    let world = World::reporting(Setup::with(|it| it.runs.timeout = MINUTE), &[]).await;
    world.account.fault("^CALL", "hang", 1).await;
    let run = world.run(REPORT).await;
    assert_eq!(
        (run.status, run.earlier_attempts[0].diagnosis.as_ref().unwrap().cause),
        (RunStatus::Succeeded, ServiceBlip)
    );

    world.apply(catalog(&format!("{MODEL} ORDER BY 1"), &[])).await;
    world.account.fault("^CALL", "hang", 1).await;
    let run = world.run(REPORT).await;
    let found = run.diagnosis.unwrap();
    assert_eq!((found.cause, found.retry_helps, run.earlier_attempts.len()), (LimitReached, false, 0));
}

#[tokio::test]
async fn a_pasted_error_goes_to_an_apps_contact_only_if_it_must_be_that_contacts() {
    let world = World::reporting(Setup::default(), &["fuel"]).await;
    let bad_value = "100038 (22018): Numeric value 'x' is not recognized";
    let contact = async |app: Option<&str>, error: &str| {
        let (org, app, error) = (Some("acme".into()), app.map(Into::into), Some(error.into()));
        world.ask(WhyRequest { org, app, error, ..WhyRequest::default() }).await.contact.unwrap()
    };
    assert_eq!(contact(Option::None, bad_value).await, APP, "both apps have this one");

    let mut catalog = catalog(MODEL, &["fuel"]);
    catalog.apps.get_mut(&key("fuel")).unwrap().contact = Some("fuel-app@example.com".into());
    world.apply(catalog).await;
    for (error, of_report) in [
        (bad_value, POS),
        ("100051 (22012): Division by zero", APP),
        ("Function available memory exhausted.", APP),
    ] {
        assert_eq!(contact(Option::None, error).await, "acme@example.com", "{error}");
        assert_eq!(contact(Some("report"), error).await, of_report, "{error}");
    }
}
