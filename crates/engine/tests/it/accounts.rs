//! Accounts as Snowflake's documents have them: their parameters, editions, defaults and limits.

use evergrant_api::*;
use evergrant_core::*;
use evergrant_sandbox::{Options, Switch};
use evergrant_snowflake::{Answer, Query, Securable, Session};
use evergrant_sqlapi::{Client, Credential, Login, Priority};
use serde_json::json;

use crate::world::*;

const TABLE: &str = r#"FREIGHT.TRACKING."Mixed case""#;
/// It writes with DML, and names its scratch table without a schema.
const PROCEDURE: &str = "BEGIN CREATE TABLE SCRATCH (N INT); INSERT INTO SCRATCH SELECT N FROM {{ source('t') }}; \
    CREATE TABLE {{ output('t') }} AS SELECT * FROM SCRATCH; DROP TABLE SCRATCH; RETURN 'done'; END";

fn with_switch(switch: Switch, setup: Setup) -> Setup {
    Setup { sandbox: Options { switches: vec![switch], ..Options::default() }, ..setup }
}

/// The engine's client by itself, as ADMIN.
fn session(world: &World) -> Session {
    let options = evergrant_sqlapi::Options::new(world.account.url(), evergrant_harness::ACCOUNT);
    let client = Client::new(options, world.clock.clone()).unwrap();
    let login = Login::new("ADMIN", Credential::Token(world.account.admin_token().into()));
    Session::new(client, login, Ident::exact(ADMIN), Priority::Pulse)
}

async fn warehouse(world: &World) -> [String; 3] {
    let row = world.account.sql(ADMIN, "SHOW WAREHOUSES LIKE 'ACME%'").await.remove(0);
    ["generation", "enable_query_acceleration", "max_cluster_count"].map(|it| row[it].clone().unwrap())
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_accounts_parameters_change_no_result_and_doctor_names_them() {
    let world = World::new(Setup::with(|settings| settings.dbt.processes = 0)).await;
    world
        .outside(OWNER, &format!("CREATE TABLE {TABLE} AS SELECT * FROM VALUES (1), (2), (3) AS t (N)"))
        .await;
    let yaml = format!(
        "sources: {{'{TABLE}': {{}}}}\napps: {{a: {{versions: {{1: {{procedure: {{file: p.sql}}, sources: {{t: '{TABLE}'}}}}}}}}}}\n\
         orgs: {{acme: {{installs: {{a: {{version: 1}}}}}}}}"
    );
    world.apply(catalog_of(&[("c.yaml", &yaml), ("p.sql", PROCEDURE)])).await;
    // As release 0.1.0 left its users.
    let unpin = |user| format!("ALTER USER {user} UNSET AUTOCOMMIT, QUOTED_IDENTIFIERS_IGNORE_CASE");
    let runner = world.column("SHOW USERS LIKE 'ACME%RUNNER%'", "name").await.pop_first().unwrap();
    world.outside(ADMIN, &format!("{}; {AWKWARD}", unpin(&*runner))).await;
    world.observe().await;
    world.assert_green().await;
    world.assert_runs("acme/a/default").await;
    let viewer = world.column("SHOW ROLES LIKE 'ACME%VIEWER%'", "name").await.pop_first().unwrap();
    assert_eq!(world.account.sql_on(&viewer, "INGEST", "SELECT * FROM ACME__DB.A__DEFAULT.T").await.len(), 3);

    let parameters = async || {
        let checks = world.engine.checkup(None, false).await.unwrap();
        Vec::from_iter(checks.into_iter().filter(|it| it.name == "parameters"))
    };
    world.outside(ADMIN, "ALTER ACCOUNT SET ERROR_ON_NONDETERMINISTIC_MERGE = FALSE").await;
    let checks = parameters().await;
    assert_eq!(
        Vec::from_iter(checks.iter().map(|it| it.health)),
        [Health::Ok, Health::Warning, Health::Warning]
    );
    assert!(checks[2].detail.contains("ERROR_ON_NONDETERMINISTIC_MERGE = false"), "{checks:?}");
    world.outside(ADMIN, &unpin("EVERGRANT")).await;
    let failed = parameters().await.remove(0);
    assert_eq!(failed.health, Health::Failed);
    world.outside(ADMIN, &failed.fix_sql[0]).await;
    assert_eq!(parameters().await[0].health, Health::Ok);
}

#[tokio::test]
async fn a_warehouse_costs_what_the_catalog_says_on_every_edition() {
    let catalog = |yaml| catalog_of(&[("c.yaml", &format!("orgs: {{acme: {{warehouse: {yaml}}}}}"))]);
    let standard = World::new(with_switch(Switch::StandardEdition, Setup::default())).await;
    standard.apply(catalog("{}")).await;
    standard.assert_green().await;
    standard.patch(json!({"orgs": {"acme": {"warehouse": {"max_clusters": 2}}}})).await;
    assert!(standard.the_one_red().await.detail.unwrap().contains("MULTI_CLUSTER_WAREHOUSES"));

    let world = World::new(Setup::default()).await;
    world.apply(catalog("{}")).await;
    assert_eq!(warehouse(&world).await, ["1", "false", "1"]);
    let name = world.column("SHOW WAREHOUSES LIKE 'ACME%'", "name").await.pop_first().unwrap();
    for change in [
        "GENERATION = '2'",
        "ENABLE_QUERY_ACCELERATION = TRUE",
        "MIN_CLUSTER_COUNT = 2 MAX_CLUSTER_COUNT = 10",
    ] {
        world.outside(ADMIN, &format!("ALTER WAREHOUSE {name} SET {change}")).await;
        world.clock.advance(HOUR * 24);
        world.observe().await;
        assert_eq!(warehouse(&world).await, ["1", "false", "1"], "{change}");
    }
    world.apply(catalog("{generation: 2, query_acceleration: true, max_clusters: 3}")).await;
    assert_eq!(warehouse(&world).await, ["2", "true", "3"]);
    world.apply(catalog("{size: 6x-large}")).await;
    world.assert_green().await;
    let patch = json!({"orgs": {"acme": {"warehouse": {"generation": 2}}}});
    let refused = world.engine.apply(&admin(), &Edit { patch: Some(patch), ..Edit::default() }).await;
    assert!(format!("{refused:?}").contains("no size above 4x-large"), "{refused:?}");
}

#[tokio::test]
async fn least_privilege_works_where_the_accounts_grants_are_hidden() {
    World::green(with_switch(Switch::HiddenAccountGrants, Setup::least_privilege()), &["prairie"]).await;
}

#[tokio::test]
async fn a_login_name_that_someone_changed_is_put_back() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let runner = world.column("SHOW USERS LIKE 'FJORD%RUNNER%'", "name").await.pop_first().unwrap();
    world.outside(ADMIN, &format!("ALTER USER {runner} SET LOGIN_NAME = 'other@example.com'")).await;
    world.assert_runs("fjord/delays/default").await;
}

#[tokio::test]
async fn the_power_to_grant_is_a_finding_until_its_sql_has_run() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let runner = world.column("SHOW ROLES LIKE 'FJORD%APPS_RUNNER'", "name").await.pop_first().unwrap();
    world
        .outside(ADMIN, "ALTER ACCOUNT SET FEATURE_RBAC_INHERITED_GRANTS = 'ENABLED'; CREATE ROLE KEEPER")
        .await;
    for (grant, words) in [
        (format!("GRANT ROLE {PROXY} TO ROLE {runner} WITH GRANT OPTION"), "WITH GRANT OPTION"),
        (
            "GRANT MANAGE GRANTS ON DATABASE FJORD__DB TO ROLE KEEPER".into(),
            "MANAGE GRANTS on database FJORD__DB",
        ),
    ] {
        world.outside(ADMIN, &grant).await;
        world.observe().await;
        let finding = world.the_one_finding(FindingKind::UnexpectedGrant).await;
        assert!(finding.detail.contains(words), "{finding:?}");
        world.outside(ADMIN, &finding.fix_sql.join(";")).await;
        world.observe().await;
        assert_eq!(world.findings().await, []);
        world.assert_green().await;
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn listings_page_past_ten_thousand_tables_and_a_refused_one_is_not_sent_again() {
    let world = World::new(Setup::default()).await;
    let mut script = String::from(
        "BEGIN CREATE DATABASE BIG; CREATE SCHEMA BIG.S; CREATE SCHEMA BIG.T; CREATE TABLE BIG.T.ONE (N INT);",
    );
    script.extend(
        (0..10_050)
            .map(|n| format!("CREATE VIEW BIG.S.{}{n} AS SELECT 1 AS N;", if n < 3 { 'Z' } else { 'A' })),
    );
    world.account.sql_on(ADMIN, "INGEST", &(script + " END")).await;
    for (within, count) in [("BIG.S", 10_050), ("BIG", 10_051), ("BIG.S.Z1", 1)] {
        assert_eq!(world.engine.tables(&admin(), within, None).await.unwrap().len(), count, "{within}");
    }
    let views = ["BIG.S.A3", "BIG.S.Z2"].map(|name| Query::View(name.parse().unwrap()));
    let found = session(&world).read(&views.into()).await;
    assert!(matches!(&found[..], [(_, Ok(Answer::View { .. })), (_, Ok(Answer::View { .. }))]), "{found:?}");
    let yaml = "sources: {BIG.S.Z1: {}, BIG.T.ONE: {}}\norgs: {acme: {reads: [BIG.S.Z1, BIG.T.ONE]}}";
    world.apply(catalog_of(&[("c.yaml", yaml)])).await;
    world.pulse().await;
    let mark = world.mark().await;
    world.pulse().await;
    let sent = world.sent(mark).await;
    assert!(!sent.is_empty() && sent.iter().all(|it| it.ok), "{sent:#?}");
    world.assert_green().await;
}

#[tokio::test]
async fn an_adopted_user_with_other_parameters_or_another_login_name_is_red_until_its_sql_has_run() {
    for (parameters, login) in [(Some(AWKWARD), "COVE__RUNNER"), (None, "etl@example.com")] {
        let world = World::new(Setup { parameters, ..Setup::default() }).await;
        world
            .outside(ADMIN, &format!("CREATE USER COVE__RUNNER TYPE = SERVICE LOGIN_NAME = '{login}'"))
            .await;
        world.patch(json!({"orgs": {"cove": {"mode": "observe"}}})).await;
        world
            .engine
            .adopt(
                &admin(),
                &AdoptRequest {
                    account: Default::default(),
                    orgs: vec!["cove".into()],
                    repair: true,
                    yes: true,
                    all: false,
                },
            )
            .await
            .unwrap();
        world.settle().await;
        let detail = world.the_one_red().await.detail.unwrap();
        world.outside(ADMIN, detail.split_once("When none does: ").expect(&detail).1).await;
        world.observe().await;
        assert_eq!(world.in_state(State::Failed).await, []);
    }
}

#[tokio::test]
async fn doctor_names_each_parameter_that_is_left_to_apps_once_the_account_changes_it() {
    // Starting dbt would take seconds for each checkup.
    let without_dbt = Setup::with(|settings| settings.dbt.processes = 0);
    let world = World::new(Setup { parameters: None, ..without_dbt }).await;
    let warnings = async || {
        let checks = world.engine.checkup(None, false).await.unwrap().into_iter();
        Vec::from_iter(checks.filter(|it| it.name == "parameters" && it.health != Health::Ok))
    };
    let changes = [
        ("DATE_INPUT_FORMAT", "'DD/MM/YYYY'"),
        ("DATE_OUTPUT_FORMAT", "'DD.MM.YYYY'"),
        ("DEFAULT_DDL_COLLATION", "'en-ci'"),
        ("DEFAULT_NULL_ORDERING", "'FIRST'"),
        ("ERROR_ON_NONDETERMINISTIC_MERGE", "false"),
        ("TIMESTAMP_OUTPUT_FORMAT", "'DD.MM.YYYY HH24:MI'"),
        ("TIMESTAMP_TYPE_MAPPING", "'TIMESTAMP_LTZ'"),
        ("TWO_DIGIT_CENTURY_START", "1950"),
        ("WEEK_OF_YEAR_POLICY", "1"),
        ("WEEK_START", "7"),
    ];
    assert_eq!(changes.map(|it| it.0), evergrant_snowflake::parameters::LEFT_TO_APPS);
    for (name, value) in changes {
        world.outside(ADMIN, &format!("ALTER ACCOUNT SET {name} = {value}")).await;
        let found = warnings().await;
        let start = format!("the account has {name} = {}. These are not pinned", value.trim_matches('\''));
        assert!(
            matches!(&found[..], [it] if it.health == Health::Warning && it.detail.starts_with(&start)),
            "{found:?}"
        );
        world.outside(ADMIN, &format!("ALTER ACCOUNT UNSET {name}")).await;
    }
    assert!(warnings().await.is_empty());
}

#[tokio::test]
async fn schemas_past_ten_thousand_are_paged_and_a_refused_listing_is_not_sent_again() {
    let world = World::new(Setup::default()).await;
    let schemas = String::from_iter((0..10_050).map(|n| format!("CREATE SCHEMA BIG.A{n};")));
    // So many databases that one listing of the whole account seems cheaper.
    let small = String::from_iter((0..10).map(|n| format!("CREATE DATABASE D{n};")));
    world.account.sql(ADMIN, &format!("BEGIN CREATE DATABASE BIG; {schemas} {small} END")).await;
    let names =
        (0..10).map(|n| format!("D{n}.PUBLIC")).chain(["BIG.A0", "BIG.PUBLIC", "BIG.GONE"].map(Into::into));
    let keys = names.map(|name| Query::Object(Securable::Schema(name.parse().unwrap()))).collect();
    let session = session(&world);
    for expected in [vec!["SHOW SCHEMAS IN ACCOUNT"], vec![]] {
        let mark = world.mark().await;
        let answers = session.read(&keys).await.into_iter();
        let absent = answers.filter(|(_, it)| *it.as_ref().unwrap() == Answer::Absent).map(|it| it.0);
        assert_eq!(Vec::from_iter(absent), [Query::Object(Securable::Schema("BIG.GONE".parse().unwrap()))]);
        let log = world.account.log(mark).await;
        assert_eq!(Vec::from_iter(log.iter().filter(|it| !it.ok).map(|it| &*it.sql)), expected);
    }
}

#[tokio::test]
async fn information_schemas_views_are_no_tables_of_a_database() {
    let world = World::new(Setup::default()).await;
    world.outside(ADMIN, "CREATE DATABASE D; CREATE VIEW D.PUBLIC.TABLES AS SELECT 1 AS N").await;
    assert!(world.column("SHOW VIEWS IN DATABASE D", "schema_name").await.contains("INFORMATION_SCHEMA"));
    for (within, count) in [("D", 1), ("D.PUBLIC", 1), ("D.INFORMATION_SCHEMA", 0)] {
        assert_eq!(world.engine.tables(&admin(), within, None).await.unwrap().len(), count, "{within}");
    }
}
