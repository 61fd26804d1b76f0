//! The red, `fix-sql`, `why` and the alerts print one fix, and it is the narrowest that works.

use std::time::Duration;

use evergrant_api::{AlertKind, Cause, Edit, Filter, Run, WhyRequest};
use evergrant_core::{FindingKind, Name, State};
use evergrant_sandbox::{Options, Switch};

use super::*;

const REBUILD: &str = "CREATE OR REPLACE TABLE MARKET.POS.SALES AS SELECT * FROM MARKET.POS.SALES";
const RENAME_COLUMN: &str = "ALTER TABLE MARKET.POS.SALES RENAME COLUMN UNITS TO QUANTITY";

impl World {
    /// Lets the engine notice, fails a run, and returns the diagnosis whose fix all four agree on.
    async fn agreed_fix(&self, path: &str) -> Diagnosis {
        self.observe().await;
        self.pass(HOUR).await;
        let (kept, found) = (self.failure_of(path).await, self.why(path).await);
        let (fix, role) = (&found.fix_sql, &found.run_as);
        assert_eq!((&kept.fix_sql, &kept.run_as), (fix, role));
        let reds = self.in_state(State::Failed).await;
        assert!(
            !reds.is_empty()
                && reds.iter().all(|it| (&it.fix_sql, &it.run_as) == (fix, role) && it.next_step.is_some()),
            "{fix:?} {role:?} {reds:#?}"
        );
        let alerts = self.alerts().await;
        for kind in [AlertKind::Red, AlertKind::RunFailed] {
            let alert = alerts.iter().find(|it| it.kind == kind).unwrap();
            assert_eq!(
                (&alert.fix_sql, &alert.run_as, &alert.contact),
                (fix, role, &found.contact),
                "{kind:?}"
            );
        }
        self.assert_fix_sql_prints(&found).await;
        found
    }

    async fn assert_fix_sql_prints(&self, found: &Diagnosis) {
        let scripts = self.engine.fixes(&admin(), &Filter::default()).await.unwrap();
        let [script] = &scripts[..] else { panic!("{}: {scripts:#?}", found.summary) };
        let statements =
            evergrant_sandbox::split_script(&script.script).unwrap().into_iter().map(|it| it.sql);
        assert_eq!(
            (&Vec::from_iter(statements), &script.run_as, &script.contact),
            (&found.fix_sql, &found.run_as, &found.contact)
        );
    }

    /// Unlike `run`, it leaves the engine wherever it has come to in its tries.
    async fn run_without_settling(&self, path: &str) -> Run {
        let run = self.start(path).await;
        for _ in 0..100 {
            let now = self.clock.now();
            self.engine.work_off().await.unwrap();
            match self.reread(&run).await {
                run if run.finished_at.is_some() => return run,
                _ => self.advance_to(self.store.due_after(now).await.unwrap().unwrap()),
            }
        }
        panic!("{path} does not end");
    }

    async fn assert_mended_by(&self, found: &Diagnosis, path: &str) {
        self.run_fix(found).await;
        self.pulse().await;
        self.assert_runs(path).await;
        self.assert_green().await;
    }
}

#[tokio::test]
async fn all_four_print_the_same_sql_and_role_and_it_mends() {
    let option = "GRANT SELECT ON TABLE MARKET.POS.SALES TO ROLE EVERGRANT WITH GRANT OPTION";
    let watched = "GRANT SELECT ON TABLE FREIGHT.PRICES.DIESEL TO ROLE FREIGHT__PRICES__DIESEL__ROLE";
    for (setup, app, staged, fix, role) in [
        (
            Setup::least_privilege(),
            "report",
            "REVOKE SELECT ON TABLE MARKET.POS.SALES FROM ROLE EVERGRANT CASCADE",
            option,
            "SECURITYADMIN",
        ),
        (
            Setup::default(),
            "fuel",
            "REVOKE SELECT ON TABLE FREIGHT.PRICES.DIESEL FROM ROLE FREIGHT__PRICES__DIESEL__ROLE",
            watched,
            OWNER,
        ),
        (Setup::default(), "report", "DROP DATABASE MARKET", "UNDROP DATABASE MARKET", OWNER),
        (Setup::least_privilege(), "report", "DROP DATABASE MARKET", "UNDROP DATABASE MARKET", OWNER),
        (Setup::default(), "report", "DROP DATABASE ACME__DB", "UNDROP DATABASE ACME__DB", "EVERGRANT"),
        (
            Setup::least_privilege(),
            "report",
            "ALTER TABLE MARKET.POS.SALES RENAME TO MARKET.POS.TAKINGS",
            "ALTER TABLE MARKET.POS.TAKINGS RENAME TO MARKET.POS.SALES",
            OWNER,
        ),
    ] {
        let (world, path) = (
            World::reporting(setup, &Vec::from_iter((app != "report").then_some(app))).await,
            format!("acme/{app}/default"),
        );
        world.outside(ADMIN, staged).await;
        let found = world.agreed_fix(&path).await;
        assert_eq!(
            (found.fix_sql.join("; ").as_str(), found.run_as.as_deref()),
            (fix, Some(role)),
            "{staged}"
        );
        world.assert_mended_by(&found, &path).await;
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn with_no_red_fix_sql_prints_a_failed_runs_fix_until_it_is_run_and_a_rerun_at_once_succeeds() {
    let policy = "CREATE NETWORK POLICY OFFICE ALLOWED_IP_LIST = ('203.0.113.0/24'); ALTER USER ACME__RUNNER SET NETWORK_POLICY = OFFICE";
    let rename_view = "ALTER VIEW MARKET.GEO.STORES RENAME TO MARKET.GEO.SHOPS";
    for (setup, app, role, staged, step) in [
        (Setup::least_privilege(), "report", OWNER, REBUILD, "run the fix"),
        (Setup::least_privilege(), "stores", OWNER, rename_view, "rename it back"),
        (Setup::default(), "report", OWNER, RENAME_COLUMN, "the source's owner"),
        (Setup::default(), "report", ADMIN, policy, "Ask an account admin"),
    ] {
        let world = World::reporting(setup, &Vec::from_iter((app != "report").then_some(app))).await;
        let path = &format!("acme/{app}/default");
        world.outside(role, staged).await;
        let found = world.run_without_settling(path).await.diagnosis.unwrap();
        assert!(found.next_step.contains(step), "{staged}: {}", found.next_step);
        assert_eq!(world.in_state(State::Failed).await, [], "{staged}");
        world.assert_fix_sql_prints(&found).await;

        world.run_fix(&found).await;
        // A finding stays until its source has been read again.
        if staged != RENAME_COLUMN {
            assert_eq!(world.engine.fixes(&admin(), &Filter::default()).await.unwrap(), [], "{staged}");
        }
        assert!(world.why(path).await.retry_helps, "{staged}");
        world.assert_runs(path).await;
        assert_eq!(world.engine.fixes(&admin(), &Filter::default()).await.unwrap(), [], "{staged}");
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_retry_that_is_said_to_help_does_so_however_many_tries_the_engine_has_used() {
    let lose = "REVOKE SELECT ON TABLE MARKET.POS.SALES FROM ROLE MARKET__POS__SALES__ROLE";
    let said = async |has_right: bool, wait| {
        let world = World::reporting(Setup::least_privilege(), &[]).await;
        if has_right {
            world.outside(ADMIN, lose).await;
            world.account.fault("^GRANT SELECT ON TABLE MARKET", "sql_error", 1000).await;
        } else {
            world.outside(OWNER, REBUILD).await;
        }
        let found = world.run_without_settling(REPORT).await.diagnosis.unwrap();
        assert_eq!(world.in_state(State::Failed).await, []);
        world.pass(wait).await;
        world.account.clear_faults().await;
        if !has_right {
            assert_eq!(found.cause, Cause::RegrantRightMissing);
            world.run_fix(&found).await;
        }
        let (helps, rerun) = (world.why(REPORT).await.retry_helps, world.run(REPORT).await);
        assert_eq!((helps, rerun.earlier_attempts.len()), (rerun.error.is_none(), 0), "{has_right} {wait:?}");
        helps
    };
    assert!(said(false, Duration::ZERO).await && said(false, MINUTE * 15).await);
    assert!(said(true, Duration::ZERO).await);
    assert!(!said(true, MINUTE * 15).await, "its tries are used up, and it sees nothing that has changed");
}

#[tokio::test]
async fn a_renamed_columns_finding_has_the_fix_before_any_run_fails() {
    let world = World::reporting(Setup::default(), &[]).await;
    world.outside(OWNER, RENAME_COLUMN).await;
    world.observe().await;
    let (found, finding) = (world.why(REPORT).await, world.the_one_finding(FindingKind::SourceChanged).await);
    assert_eq!(finding.fix_sql, ["ALTER TABLE MARKET.POS.SALES RENAME COLUMN QUANTITY TO UNITS"]);
    let alert = world.alerts().await.into_iter().find(|it| it.kind == AlertKind::Finding).unwrap();
    assert_eq!((&alert.fix_sql, alert.run_as.as_deref()), (&finding.fix_sql, Some(OWNER)));
    assert_eq!(found.fix_sql, finding.fix_sql);
    world.assert_fix_sql_prints(&found).await;

    world.accept(&finding).await;
    assert_eq!(world.engine.fixes(&admin(), &Filter::default()).await.unwrap(), []);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_orgs_renamed_database_or_output_schema_is_renamed_back_and_no_other_is_taken_for_it() {
    for (setup, kind, name, new) in [
        (Setup::least_privilege(), "DATABASE", "ACME__DB", "ACME_OLD"),
        (Setup::default(), "SCHEMA", "ACME__DB.REPORT__DEFAULT", "ACME__DB.OLD"),
    ] {
        let world = World::reporting(setup, &[]).await;
        world.outside(ADMIN, &format!("ALTER {kind} {name} RENAME TO {new}")).await;
        let found = world.agreed_fix(REPORT).await;
        assert_eq!(found.fix_sql, [format!("ALTER {kind} {new} RENAME TO {name}")]);
        let red = world.the_one_red().await;
        for text in [&found.summary, &red.detail.unwrap()] {
            assert!(text.contains(&format!("renamed to {new}")), "{text}");
        }
        assert_eq!(red.next_step.as_ref(), Some(&found.next_step));
        assert!(found.next_step.contains("an empty one"), "{}", found.next_step);
        world.assert_mended_by(&found, REPORT).await;

        let other = format!(
            "DROP {kind} {name}; CREATE {kind} {new}; GRANT USAGE ON {kind} {new} TO ROLE ACME__F_APPS_RUNNER"
        );
        world.outside(ADMIN, &other).await;
        assert_eq!(world.why(REPORT).await.fix_sql, [format!("UNDROP {kind} {name}")]);
    }
}

#[tokio::test]
async fn a_renamed_tables_new_name_in_the_catalog_works_as_its_next_step_says() {
    let world = World::reporting(Setup::default(), &[]).await;
    world.outside(OWNER, "ALTER TABLE MARKET.POS.SALES RENAME TO MARKET.POS.TAKINGS").await;
    let step = world.failure_of(REPORT).await.next_step;
    assert!(step.contains("--force"), "{step}");

    let (mut catalog, new) = (catalog(MODEL, &[]), "MARKET.POS.TAKINGS".parse::<Name>().unwrap());
    let source = catalog.sources.remove(&SALES.parse::<Name>().unwrap()).unwrap();
    catalog.sources.insert(new.clone(), source);
    let version = catalog.apps.get_mut(&key("report")).unwrap().versions.get_mut(&1).unwrap();
    version.sources.insert("sales".parse().unwrap(), new);
    let unforced = Edit { catalog: catalog.clone(), prune: true, yes: true, ..Edit::default() };
    let refusal = world.engine.apply(&admin(), &unforced).await.unwrap_err().to_string();
    assert!(refusal.contains("edits version 1 of report"), "{refusal}");
    world.apply(catalog).await;
    world.assert_runs(REPORT).await;
    assert_eq!(world.in_state(State::Failed).await, []);
}

#[tokio::test]
async fn under_managed_access_the_schemas_owner_grants_to_the_proxy_and_that_is_enough() {
    let world = World::reporting(Setup::least_privilege(), &[]).await;
    let staged = "ALTER SCHEMA MARKET.POS ENABLE MANAGED ACCESS; REVOKE SELECT ON TABLE MARKET.POS.SALES FROM ROLE MARKET__POS__SALES__ROLE";
    world.outside(ADMIN, staged).await;
    let found = world.agreed_fix(REPORT).await;
    assert_eq!(found.fix_sql, ["GRANT SELECT ON TABLE MARKET.POS.SALES TO ROLE MARKET__POS__SALES__ROLE"]);
    for text in [&found.summary, &world.the_one_red().await.detail.unwrap()] {
        assert!(text.contains("MARKET.POS has managed access, so only its owner, FREIGHT_DATA,"), "{text}");
    }
    world.assert_mended_by(&found, REPORT).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_renamed_table_has_its_new_name_and_both_ways_out_and_no_other_is_taken_for_it() {
    let world = World::reporting(Setup::default(), &[]).await;
    world.outside(OWNER, "ALTER TABLE MARKET.POS.SALES RENAME TO MARKET.POS.TAKINGS").await;
    world.agreed_fix(REPORT).await;
    let red = world.the_one_red().await;
    assert!(red.detail.as_ref().unwrap().contains("renamed to MARKET.POS.TAKINGS"), "{red:#?}");
    assert!(
        ["rename it back", "new name in the catalog"].iter().all(|it| red
            .next_step
            .as_ref()
            .unwrap()
            .contains(it)),
        "{red:#?}"
    );

    // Renaming this one would hand its rows to every org of the source.
    world.outside(OWNER, "GRANT SELECT ON TABLE MARKET.GEO.BASE TO ROLE MARKET__POS__SALES__ROLE; DROP TABLE MARKET.POS.TAKINGS").await;
    let found = world.why(REPORT).await;
    assert_eq!((found.cause, found.fix_sql), (Cause::TableMissing, vec![]));
}

#[tokio::test]
async fn a_revoke_that_a_passed_on_grant_blocks_names_who_got_it() {
    let world = World::reporting(Setup::default(), &["stores"]).await;
    let staged = "CREATE ROLE GUEST; GRANT USAGE ON SCHEMA ACME__DB.STORES TO ROLE ACME__F_APPS_RUNNER WITH GRANT OPTION";
    world.outside(ADMIN, staged).await;
    world.outside("ACME__F_APPS_RUNNER", "GRANT USAGE ON SCHEMA ACME__DB.STORES TO ROLE GUEST").await;
    world.apply(catalog(MODEL, &[])).await;
    let red = world.the_one_red().await;
    assert!(
        red.detail.as_ref().unwrap().contains("revoke is blocked")
            && red.detail.as_ref().unwrap().contains("role GUEST"),
        "{red:#?}"
    );
    world.outside(&red.run_as.unwrap(), &red.fix_sql.join("; ")).await;
    world.pulse().await;
    assert_eq!(world.not_green().await, Default::default());
    assert!(world.column("SHOW GRANTS TO ROLE GUEST", "name").await.is_empty());
}

async fn why_role(world: &World, role: &str, table: &str) -> Diagnosis {
    world
        .ask(WhyRequest { role: Some(role.into()), table: Some(table.into()), ..WhyRequest::default() })
        .await
}

#[tokio::test]
async fn a_schemas_future_grant_is_named_as_overriding_and_the_fix_gives_no_more_than_was_meant() {
    let world = World::reporting(Setup::default(), &[]).await;
    let staged = "CREATE ROLE R; CREATE ROLE S; GRANT SELECT ON TABLE MARKET.GEO.BASE TO ROLE S;
        GRANT USAGE ON DATABASE MARKET TO ROLE R; GRANT USAGE ON ALL SCHEMAS IN DATABASE MARKET TO ROLE R;
        GRANT USAGE ON DATABASE MARKET TO ROLE S; GRANT USAGE ON ALL SCHEMAS IN DATABASE MARKET TO ROLE S;
        GRANT SELECT ON FUTURE TABLES IN DATABASE MARKET TO ROLE R; GRANT SELECT ON FUTURE TABLES IN SCHEMA MARKET.POS TO ROLE S";
    world.outside(ADMIN, staged).await;
    world.outside(OWNER, "CREATE TABLE MARKET.POS.RETURNS (N NUMBER)").await;
    let found = why_role(&world, "R", "MARKET.POS.RETURNS").await;
    assert_eq!((found.cause, found.retry_helps), (Cause::FutureGrantOverridden, false));
    assert!(
        found.summary.contains("schema MARKET.POS has future grants of its own, to S"),
        "{}",
        found.summary
    );
    world.run_fix(&found).await;
    world.outside(OWNER, "CREATE TABLE MARKET.POS.REFUNDS (N NUMBER)").await;
    for (table, is_meant) in [
        ("MARKET.POS.RETURNS", true),
        ("MARKET.POS.REFUNDS", true),
        ("MARKET.GEO.BASE", false),
        (SALES, false),
    ] {
        assert_eq!(world.can_read("R", table).await, is_meant, "{table}");
    }
}

#[tokio::test]
async fn explain_privileges_settles_what_the_listings_cannot_where_the_account_has_it() {
    for (switches, answers) in [
        (vec![], [Cause::ProxySelectMissing, Cause::None]),
        (vec![Switch::NoExplainPrivileges], [Cause::Unknown; 2]),
    ] {
        let world = World::reporting(
            Setup { sandbox: Options { switches, ..Options::default() }, ..Setup::default() },
            &[],
        )
        .await;
        world.outside(ADMIN, "CREATE ROLE R; CREATE ROLE INNER_ROLE; GRANT ROLE INNER_ROLE TO ROLE R").await;
        world.account.fault("^SHOW GRANTS (TO|ON) ROLE", "sql_error", 1000).await;
        let before = why_role(&world, "R", "MARKET.GEO.BASE").await.cause;
        world.outside(ADMIN, &format!("GRANT ROLE {OWNER} TO ROLE INNER_ROLE")).await;
        assert_eq!([before, why_role(&world, "R", "MARKET.GEO.BASE").await.cause], answers);
    }
}
