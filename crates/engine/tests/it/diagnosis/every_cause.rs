//! Every cause through the same steps: stage it, get its name and its contact, do as the answer says, and run again.

use std::collections::BTreeSet;

use evergrant_api::{
    Cause::{self, *},
    Filter, RunStatus,
};
use strum::VariantArray;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Act {
    /// As the admin.
    Sql(&'static str),
    /// Every CALL fails with this, until the faults are cleared.
    Error(&'static str),
    /// The app's model becomes this.
    Model(&'static str),
    ClearFaults,
    Unlock(&'static str),
    RunTheFix,
}

use Act::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum MendedBy {
    Engine,
    Person,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    cause: Cause,
    app: &'static str,
    stage: Act,
    contact: Option<&'static str>,
    says: &'static str,
    /// The role that the fix is for, where that is the point.
    run_as: Option<&'static str>,
    mended_by: MendedBy,
    remedy: Act,
}

const fn engine(cause: Cause, contact: Option<&'static str>, script: &'static str) -> Case {
    Case {
        cause,
        app: "report",
        stage: Sql(script),
        contact,
        says: "",
        run_as: Option::None,
        mended_by: MendedBy::Engine,
        remedy: RunTheFix,
    }
}

const fn person(
    cause: Cause,
    contact: Option<&'static str>,
    stage: Act,
    says: &'static str,
    remedy: Act,
) -> Case {
    Case {
        cause,
        app: "report",
        stage,
        contact,
        says,
        run_as: Option::None,
        mended_by: MendedBy::Person,
        remedy,
    }
}

const NOBODY: Option<&str> = Option::None;
const OFFICE_ONLY: &str = "CREATE NETWORK POLICY OFFICE ALLOWED_IP_LIST = ('203.0.113.0/24'); ALTER USER ACME__RUNNER SET NETWORK_POLICY = OFFICE";

#[rustfmt::skip]
const CASES: &[Case] = &[
    Case { run_as: Some("ACCOUNTADMIN"), ..person(NetworkPolicy, NOBODY, Sql(OFFICE_ONLY), "policy OFFICE", RunTheFix) },
    person(LoginRefused, NOBODY, Sql("ALTER USER ACME__RUNNER SET DISABLED = TRUE"), "disabled", Unlock("ACME__RUNNER")),
    engine(LoginRefused, NOBODY, "REVOKE ROLE ACME__F_APPS_RUNNER FROM USER ACME__RUNNER"),
    person(AccountProblem, NOBODY, Error("Your account is suspended due to lack of payment method."), "billing", ClearFaults),
    person(DatabaseMissing, NOBODY, Sql("DROP DATABASE ACME__DB"), "UNDROP", RunTheFix),
    person(DatabaseMissing, NOBODY, Sql("ALTER DATABASE ACME__DB RENAME TO ACME_OLD"), "renamed to ACME_OLD", RunTheFix),
    person(UndeclaredSource, Some(APP), Model("SELECT STORE FROM MARKET.GEO.BASE"), "does not declare", Model(MODEL)),
    person(TableMissing, Some(POS), Sql("DROP DATABASE MARKET"), "The database MARKET does not exist: it was dropped", RunTheFix),
    person(TableMissing, Some(POS), Sql("DROP TABLE MARKET.POS.SALES"), "UNDROP", RunTheFix),
    person(TableMissing, Some(POS), Sql("ALTER TABLE MARKET.POS.SALES RENAME TO MARKET.GEO.TAKINGS"), "renamed to MARKET.GEO.TAKINGS", RunTheFix),
    person(TableMissing, Some(POS), Sql("ALTER SCHEMA MARKET.POS RENAME TO MARKET.TILLS"), "renamed to MARKET.TILLS", RunTheFix),
    person(RegrantRightMissing, Some(POS), Sql("REVOKE SELECT ON TABLE MARKET.POS.SALES FROM ROLE EVERGRANT CASCADE"), "may not grant", RunTheFix),
    engine(ProxyRoleMissing, Some(POS), "DROP ROLE MARKET__POS__SALES__ROLE"),
    engine(ProxyRoleRecreated, Some(POS), "CREATE OR REPLACE ROLE MARKET__POS__SALES__ROLE"),
    engine(ContainerUsageMissing, Some(POS), "REVOKE USAGE ON SCHEMA MARKET.POS FROM ROLE MARKET__POS__SALES__ROLE"),
    engine(ProxySelectMissing, Some(POS), "REVOKE SELECT ON TABLE MARKET.POS.SALES FROM ROLE MARKET__POS__SALES__ROLE"),
    Case { app: "fuel", ..person(ProxySelectMissing, Some("fuel@example.com"), Sql("REVOKE SELECT ON TABLE FREIGHT.PRICES.DIESEL FROM ROLE FREIGHT__PRICES__DIESEL__ROLE"), "lacks SELECT", RunTheFix) },
    engine(RunnerGrantMissing, Some(POS), "REVOKE ROLE MARKET__POS__SALES__ROLE FROM ROLE ACME__F_APPS_RUNNER"),
    Case { app: "spend", ..engine(SliceBroken, Some(APP), "DROP SCHEMA ACME__DB._SLICES") },
    engine(ProcedureMissing, Some(APP), "DROP PROCEDURE ACME__DB.REPORT.REPORT_1(VARCHAR, VARCHAR, VARCHAR)"),
    Case { app: "notes", ..engine(DeclaredGrantMissing, Some("acme@example.com"), "REVOKE SELECT ON TABLE ACME__DB.HAND.T FROM ROLE ACME__F_APPS_RUNNER") },
    engine(RunnerPrivilegeMissing, NOBODY, "REVOKE CREATE TABLE ON SCHEMA ACME__DB.REPORT__DEFAULT__WORK FROM ROLE ACME__F_APPS_RUNNER"),
    engine(WarehouseUnavailable, Some("acme@example.com"), "DROP WAREHOUSE ACME__WH"),
    Case { app: "stores", ..person(SourceBroken, Some("geo@example.com"), Sql("ALTER TABLE MARKET.GEO.BASE ADD COLUMN CITY VARCHAR"), "its owner, FREIGHT_DATA",
        Sql("CREATE OR REPLACE VIEW MARKET.GEO.STORES COPY GRANTS AS SELECT * FROM MARKET.GEO.BASE")) },
    Case { app: "stores", ..person(SourceBroken, Some("geo@example.com"), Sql("GRANT OWNERSHIP ON TABLE MARKET.GEO.BASE TO ROLE USERADMIN"), "lacks SELECT", RunTheFix) },
    person(SourceChanged, Some(POS), Sql("ALTER TABLE MARKET.POS.SALES RENAME COLUMN UNITS TO QUANTITY"), "column UNITS is gone and QUANTITY", RunTheFix),
    person(SourceChanged, Some(POS), Sql("CREATE OR REPLACE TABLE MARKET.POS.SALES COPY GRANTS AS SELECT STORE, 'four' AS UNITS, DAYS, CODE, NOTE FROM MARKET.POS.SALES"), "column UNITS",
        Sql("CREATE OR REPLACE TABLE MARKET.POS.SALES COPY GRANTS AS SELECT STORE, 4 AS UNITS, DAYS, CODE, NOTE FROM MARKET.POS.SALES")),
    person(SourceLate, Some(POS), Sql("DELETE FROM MARKET.POS.SALES"), "is empty", Sql("INSERT INTO MARKET.POS.SALES VALUES ('south', 1, 1, '1', '')")),
    person(ServiceBlip, NOBODY, Error("SQL execution internal error:\nProcessing aborted due to error 300010:7; incident 9."), "both attempts", ClearFaults),
    person(LimitReached, Some(APP), Error("Function available memory exhausted."), "larger warehouse", ClearFaults),
    person(CheckFailed, Some(APP), Sql("UPDATE MARKET.POS.SALES SET STORE = NULL"), "Nothing was published", Sql("UPDATE MARKET.POS.SALES SET STORE = 'north'")),
    person(DataError, Some(POS), Sql("UPDATE MARKET.POS.SALES SET CODE = 'n/a'"), "the data has changed", Sql("UPDATE MARKET.POS.SALES SET CODE = '8'")),
    person(AppError, Some(APP), Model("SELECT STORE, UNTIS FROM {{ source('sales') }}"), "has never run well", Model(MODEL)),
    engine(ReaderAccessMissing, Some(APP), "REVOKE SELECT ON TABLE ACME__DB.REPORT__DEFAULT.RATES FROM ROLE ACME__REPORT_APP__1__READER"),
    person(Unknown, NOBODY, Error("SQL execution error: something that nobody has seen."), "The engine checked", ClearFaults),
];

/// These stop no run, or take a server without dbt. `fixes` and `dbt::failures` stage them.
const ELSEWHERE: [Cause; 3] = [None, FutureGrantOverridden, DbtUnavailable];

async fn act(world: &World, act: Act, found: Option<&Diagnosis>) {
    match act {
        Sql(script) => world.outside(ADMIN, script).await,
        Error(text) => world.fail_calls(text, 1000).await,
        Model(text) => world.apply(catalog(text, &[])).await,
        ClearFaults => world.account.clear_faults().await,
        Unlock(name) => world.unlock(name).await,
        RunTheFix => {
            assert!(found.is_some_and(|it| !it.fix_sql.is_empty()), "{found:#?}");
            world.run_fix(found.unwrap()).await
        }
    }
    world.clock.advance(MINUTE / 60);
}

async fn play(case: &Case) {
    let Case { cause, app, stage, contact, says, run_as, mended_by, remedy } = *case;
    let setup = if cause == RegrantRightMissing { Setup::least_privilege() } else { Setup::default() };
    let world = World::reporting(setup, &Vec::from_iter((app != "report").then_some(app))).await;
    let path = &format!("acme/{app}/default");
    let check = |found: &Diagnosis| {
        let answer = (found.cause, found.contact.as_deref(), found.retry_helps);
        assert_eq!(
            answer,
            (cause, contact, mended_by == MendedBy::Engine),
            "{stage:?}: {} {}",
            found.summary,
            found.next_step
        );
        assert!(
            !found.next_step.is_empty() && format!("{} {}", found.summary, found.next_step).contains(says),
            "{stage:?}: {} {}",
            found.summary,
            found.next_step
        );
        assert!(run_as.is_none() || found.run_as.as_deref() == run_as, "{stage:?}: {:?}", found.run_as);
    };

    act(&world, stage, Option::None).await;
    if mended_by == MendedBy::Person {
        check(&world.failure_of(path).await);
        world.retry(Filter::default()).await;
        assert_eq!(
            world.run(path).await.status,
            RunStatus::Failed,
            "{stage:?}: it said that a retry would not help"
        );
    }
    let found = world.why(path).await;
    check(&found);
    act(&world, remedy, Some(&found)).await;
    if mended_by == MendedBy::Engine {
        let mended = world.why(path).await;
        assert_eq!(mended.cause, None, "{stage:?}: the fix alone leaves {}", mended.summary);
    }
    let rerun = world.run(path).await;
    assert_eq!(rerun.error, Option::None, "{stage:?}");

    if mended_by == MendedBy::Engine {
        act(&world, stage, Option::None).await;
        world.retry(Filter::default()).await;
        let rerun = world.run(path).await;
        assert_eq!(rerun.error, Option::None, "{stage:?}: it said that a retry would help");
    }
    let reader = format!("ACME__{}_APP__1__READER", app.to_uppercase());
    let model = match app {
        "report" => "RATES",
        "notes" => "NOTES",
        _ => "EVERYTHING",
    };
    assert!(world.can_read(&reader, &format!("ACME__DB.{app}__DEFAULT.{model}")).await, "{stage:?}");
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn every_cause_is_named_with_its_contact_and_what_it_advises_works() {
    let staged = BTreeSet::from_iter(CASES.iter().map(|case| case.cause).chain(ELSEWHERE));
    assert_eq!(staged, Cause::VARIANTS.iter().copied().collect());
    let mut failed = Vec::new();
    for case in CASES {
        failed.extend(tokio::spawn(play(case)).await.err().map(|_| case.stage));
    }
    assert!(failed.is_empty(), "{failed:#?}");
}
