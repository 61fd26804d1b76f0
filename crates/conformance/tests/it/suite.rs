use std::collections::BTreeSet;

use evergrant_conformance::{Options, Status, cases};
use evergrant_harness::Switch;
use evergrant_sqlapi::{Credential, KeyPair, Login};

use crate::world::{World, not_holding, only};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/conformance.md");
const README: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/README.md");
const SAMPLE_DATA: &str = "
    CREATE DATABASE PROVIDER; CREATE SHARE SAMPLES; GRANT USAGE ON DATABASE PROVIDER TO SHARE SAMPLES;
    CREATE DATABASE SNOWFLAKE_SAMPLE_DATA FROM SHARE SFC_SAMPLES.SAMPLES;";

async fn assert_all_hold(world: &World, options: Options) {
    let before = world.contents().await;
    let report = world.run(options).await.unwrap();
    let failures: Vec<_> =
        report.cases.iter().filter_map(|case| Some((case.name, case.failure.as_ref()?))).collect();
    assert!(report.passed() && failures.is_empty(), "{failures:#?} {:#?}", report.left_behind);
    assert_eq!(report.count(Status::Holds), cases().len());
    assert_eq!(world.contents().await, before);
}

#[tokio::test]
async fn every_case_holds_on_the_sandbox_and_nothing_is_left_behind() {
    assert_all_hold(&World::new(&[], SAMPLE_DATA).await, Options::default()).await;
}

#[tokio::test]
async fn an_ordinary_user_with_secondary_roles_and_its_own_warehouse_can_run_every_case() {
    let key = KeyPair::generate().unwrap();
    let init = format!(
        r#"{SAMPLE_DATA} CREATE WAREHOUSE "my wh"; CREATE ROLE "check er"; CREATE USER PERSON RSA_PUBLIC_KEY = '{}';
        GRANT CREATE ROLE, CREATE USER, CREATE DATABASE, CREATE WAREHOUSE, CREATE SHARE, MANAGE GRANTS ON ACCOUNT TO ROLE "check er";
        GRANT DATABASE ROLE SNOWFLAKE.GOVERNANCE_VIEWER TO ROLE "check er";
        GRANT USAGE ON WAREHOUSE "my wh" TO ROLE "check er"; GRANT ROLE "check er" TO USER PERSON; GRANT ROLE SYSADMIN TO USER PERSON"#,
        key.public_key()
    );
    let mut world = World::new(&[], &init).await;
    world.login = Login::new("person", Credential::KeyPair(key)).role("check er");
    assert_all_hold(
        &world,
        Options { warehouse: Some("my wh".into()), prefix: "mine_".into(), ..Options::default() },
    )
    .await;
}

/// The caller's own user is left as it is, since a run may not change it.
async fn awkward() -> World {
    let init = format!(
        "{SAMPLE_DATA} ALTER ACCOUNT SET AUTOCOMMIT = FALSE QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE \
         ABORT_DETACHED_QUERY = TRUE ROWS_PER_RESULTSET = 1 TIMEZONE = 'Pacific/Kiritimati'"
    );
    World::new(&[], &init).await
}

#[tokio::test]
async fn the_cases_about_objects_hold_on_an_account_with_awkward_parameters() {
    assert_eq!(not_holding(&awkward().await.run(only("objects")).await.unwrap()), []);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn every_case_holds_on_an_account_with_awkward_parameters() {
    assert_all_hold(&awkward().await, Options::default()).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn every_switch_of_snowflake_fails_only_harmless_cases_which_the_manual_lists_under_it() {
    for switch in Switch::ALL.into_iter().filter(|it| *it != Switch::SigmaOneGrant) {
        let report = World::new(&[switch], SAMPLE_DATA).await.run(Options::default()).await.unwrap();
        let listed = harmless_in_manual().filter(|(_, cause)| *cause == switch.to_string());
        assert_eq!(not_holding(&report), Vec::from_iter(listed.map(|(case, _)| (case, Status::Fails))));
        assert!(report.left_behind.is_empty() && !report.passed(), "{switch:?}");
    }
}

#[tokio::test]
async fn hidden_account_grants_and_a_missing_explain_privileges_fail_as_harmless() {
    let world = World::new(&[Switch::HiddenAccountGrants, Switch::NoExplainPrivileges], "").await;
    for name in ["reading-account-privileges", "explain-privileges"] {
        let case = world.run(only(name)).await.unwrap().cases.remove(0);
        assert_eq!((case.status, case.otherwise.is_some()), (Status::Fails, true), "{name}");
    }
}

async fn assert_only_failure(switch: Switch, case: &str) {
    let world = World::new(&[switch], SAMPLE_DATA).await;
    let before = world.contents().await;
    let report = world.run(Options::default()).await.unwrap();
    assert_eq!(not_holding(&report), [(case, Status::Fails)]);
    assert!(!report.passed());
    assert_eq!(world.contents().await, before);
}

#[tokio::test]
async fn bundle_2026_08_fails_its_case_and_no_other() {
    assert_only_failure(Switch::Bundle2026_08, "replace-loses-grants").await;
}

#[tokio::test]
async fn a_grant_that_fails_as_a_row_fails_its_case_and_no_other() {
    assert_only_failure(Switch::GrantFailsAsRow, "refused-grant-is-an-error").await;
}

#[tokio::test]
async fn one_grant_for_all_tags_fails_its_case_and_no_other() {
    let report = World::new(&[Switch::SigmaOneGrant], "").await.run(only("sigma")).await.unwrap();
    assert_eq!(not_holding(&report), [("grants-on-two-tags", Status::Fails)]);
}

#[tokio::test]
async fn trouble_in_sigma_decides_nothing_and_what_stays_there_is_named() {
    let mut world = World::new(&[], "").await;
    world.account.fault("^SIGMA POST", "http_429", 3).await;
    world.account.fault("^SIGMA (GET|DELETE) /v2(.1)?/teams", "http_503", 2).await;
    let report = world.run(only("team-names-are-unique")).await.unwrap();
    assert_eq!(not_holding(&report), [("team-names-are-unique", Status::Undecided)]);
    assert!(matches!(&report.left_behind[..], [line] if line.contains("DELETE /v2/teams/")), "{report:?}");

    world.sigma.as_mut().unwrap().workbook = None;
    assert_eq!(world.run(only("workbook-grants")).await.unwrap().cases[0].status, Status::Skipped);
    world.sigma.as_mut().unwrap().client_secret = "hunter2".into();
    let refusal = world.run(only("members")).await.unwrap_err().to_string();
    assert_eq!(refusal, "cannot log in to Sigma: it answered 401, and gave no token");
    world.sigma = None;
    let report = world.run(only("sigma")).await.unwrap();
    assert!(report.passed() && report.count(Status::Skipped) == report.cases.len());
}

#[tokio::test]
async fn a_case_that_the_account_cannot_stage_is_skipped() {
    let report = World::new(&[], "").await.run(only("imported-database")).await.unwrap();
    assert_eq!(not_holding(&report), [("imported-database", Status::Skipped)]);
    assert!(report.passed());
}

#[tokio::test]
async fn a_broken_set_up_or_an_outage_decides_nothing() {
    let world = World::new(&[], "").await;
    for (statement, fail) in [("CREATE SCHEMA", "sql_error"), ("SWAP WITH", "http_503")] {
        world.account.fault(statement, fail, 99).await;
        let report = world.run(only("swap")).await.unwrap();
        assert_eq!(not_holding(&report), [("swap", Status::Undecided)]);
        assert!(!report.passed() && report.cases[0].failure.as_ref().unwrap().sql.contains(statement));
        world.account.clear_faults().await;
    }
}

#[test]
fn the_manual_lists_every_topic() {
    let mut topics = Vec::from_iter(cases().iter().map(|case| format!("`{}`", case.topic)));
    topics.dedup();
    let list = format!("these topics: {}.", topics.join(", "));
    assert!(std::fs::read_to_string(MANUAL).unwrap().contains(&list), "{MANUAL} lacks: {list}");
}

/// Each case of the README's table, with its switch.
fn harmless_in_manual() -> impl Iterator<Item = (&'static str, &'static str)> {
    let readme: &str = std::fs::read_to_string(README).unwrap().leak();
    let table = readme.lines().skip_while(|line| !line.starts_with("| Case | Fails where")).skip(2);
    table.take_while(|line| !line.is_empty()).map(|line| {
        let cells = Vec::from_iter(line.split('|').map(|cell| cell.trim_matches([' ', '`'])));
        (cells[1], cells[3])
    })
}

#[test]
fn the_manual_lists_exactly_the_harmless_cases_and_one_for_each_switch_of_snowflake() {
    let harmless = cases().iter().filter(|case| case.otherwise.is_some()).map(|case| case.name.as_str());
    assert_eq!(BTreeSet::from_iter(harmless_in_manual().map(|it| it.0)), BTreeSet::from_iter(harmless));
    for switch in Switch::ALL.into_iter().filter(|it| *it != Switch::SigmaOneGrant) {
        assert!(harmless_in_manual().any(|(_, cause)| cause == switch.to_string()), "{switch:?}");
    }
}

#[tokio::test]
async fn the_manual_names_the_cases_that_are_skipped_without_a_workbook() {
    let mut world = World::new(&[], "").await;
    world.sigma.as_mut().unwrap().workbook = None;
    let skipped = not_holding(&world.run(only("sigma")).await.unwrap());
    let page = std::fs::read_to_string(MANUAL).unwrap();
    let row = page.lines().find(|line| line.starts_with("| `skipped`")).unwrap();
    assert!(!skipped.is_empty());
    for (case, status) in skipped {
        assert!(status == Status::Skipped && row.contains(&format!("`{case}`")), "{case}");
    }
}
