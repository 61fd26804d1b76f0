//! The client against the sandbox, which shares no code with it.

use std::sync::Arc;
use std::time::Duration;

use evergrant_harness::{ACCOUNT, Account, TestClock};
use evergrant_sqlapi::{Binding, Client, Credential, Error, KeyPair, Login, Options, Rows, Statement};
use uuid::Uuid;

const INIT: &str =
    "CREATE WAREHOUSE W; USE WAREHOUSE W; CREATE DATABASE D; CREATE TABLE D.PUBLIC.T (N NUMBER)";
const INSERT: &str = "INSERT INTO D.PUBLIC.T VALUES (1)";

struct World {
    account: Account,
    clock: Arc<TestClock>,
    client: Client,
    admin: Login,
}

impl World {
    async fn new() -> Self {
        let clock = TestClock::new();
        let account = Account::start(clock.clone(), &[], &[INIT]).await;
        let client = Client::new(Options::new(account.url(), ACCOUNT.to_lowercase()), clock.clone()).unwrap();
        let admin = Login::new("ADMIN", Credential::Token(account.admin_token().into())).warehouse("W");
        Self { account, clock, client, admin }
    }

    async fn run(&self, sql: &str) -> Result<Rows, Error> {
        self.client.execute(&self.admin, &Statement::new(sql)).await
    }

    async fn inserted(&self) -> usize {
        self.run("SELECT N FROM D.PUBLIC.T").await.unwrap().len()
    }
}

#[tokio::test]
async fn a_key_pair_logs_in_for_hours_and_another_key_never() {
    let (world, key) = (World::new().await, KeyPair::generate().unwrap());
    world
        .run(&format!("CREATE USER ETL TYPE = SERVICE RSA_PUBLIC_KEY = '{}'", key.public_key()))
        .await
        .unwrap();
    let (login, who) = (Login::new("etl", Credential::KeyPair(key)), Statement::new("SELECT CURRENT_USER()"));
    for _ in 0..3 {
        assert_eq!(world.client.execute(&login, &who).await.unwrap().first().unwrap().at(0), Some("ETL"));
        world.clock.advance(Duration::from_secs(7200));
    }
    let other_key = Login::new("etl", Credential::KeyPair(KeyPair::generate().unwrap()));
    for refused in [other_key, login.role("SYSADMIN"), Login::new("", Credential::Token("wrong".into()))] {
        let error = world.client.execute(&refused, &who).await.unwrap_err();
        assert!(matches!(error, Error::Login { .. }), "{error:?}");
    }
}

#[tokio::test]
async fn bound_values_come_back_unchanged() {
    let world = World::new().await;
    let text = "o'k; \\ -- $$ ? é\n";
    let values = [
        Binding::Text(text.into()),
        Binding::Integer(i64::MIN),
        Binding::Real(0.25),
        Binding::Boolean(true),
        Binding::Null,
    ];
    let statement = values
        .into_iter()
        .fold(Statement::new("SELECT ? AS T, ? AS I, ? AS R, ? AS B, ? AS X"), Statement::bind);
    let rows = world.client.execute(&world.admin, &statement).await.unwrap();
    let row = rows.first().unwrap();
    assert_eq!(
        (row.get("t"), row.integer("i"), row.flag("b"), row.get("x")),
        (Some(text), Some(i64::MIN), true, None)
    );
    assert_eq!(row.get("r").unwrap().parse(), Ok(0.25));
}

#[tokio::test]
async fn show_rows_carry_times_and_sql_errors_their_codes() {
    let world = World::new().await;
    let before = world.clock.now().as_millisecond();
    world.run("CREATE ROLE R").await.unwrap();
    let created =
        world.run("SHOW ROLES LIKE 'R'").await.unwrap().first().unwrap().timestamp("created_on").unwrap();
    assert!((before..before + 1000).contains(&created.as_millisecond()), "{created}");
    let error = world.run("CREATE ROLE R").await.unwrap_err();
    assert!(
        matches!(&error, Error::Sql { code, sql_state, query_id: Some(_), .. } if code == "002002" && sql_state == "42710"),
        "{error:?}"
    );
}

#[tokio::test]
async fn a_large_result_arrives_whole_and_in_order() {
    let world = World::new().await;
    let values: Vec<String> = (0..160).map(|n| format!("({n})")).collect();
    world.run(&format!("INSERT INTO D.PUBLIC.T VALUES {}", values.join(", "))).await.unwrap();
    let rows = world
        .run("SELECT A.N * 160 + B.N AS N FROM D.PUBLIC.T A CROSS JOIN D.PUBLIC.T B ORDER BY 1")
        .await
        .unwrap();
    assert!(rows.iter().map(|row| row.integer("n").unwrap()).eq(0..25_600));
}

#[tokio::test]
async fn a_write_happens_once_through_rate_limits_errors_and_lost_replies() {
    let world = World::new().await;
    for (fail, expected) in ["http_429", "http_503", "lost_reply"].into_iter().zip(1..) {
        world.account.fault("INSERT", fail, 1).await;
        world.run(INSERT).await.unwrap();
        assert_eq!(world.inserted().await, expected, "{fail}");
    }
}

#[tokio::test]
async fn a_submission_whose_reply_was_lost_is_found_again_by_its_id() {
    let (world, statement, id) = (World::new().await, Statement::new(INSERT), Uuid::new_v4());
    world.account.fault("INSERT", "lost_reply", 1).await;
    let error = world.client.submit(&world.admin, &statement, id).await.unwrap_err();
    assert!(matches!(error, Error::OutcomeUnknown(_)), "{error:?}");
    let handle = world.client.resubmit(&world.admin, &statement, id).await.unwrap();
    assert_eq!(world.client.wait(&world.admin, &handle).await.unwrap().query_id(), handle);
    assert_eq!(world.inserted().await, 1);
}

#[tokio::test]
async fn a_hanging_statement_times_out_or_can_be_cancelled() {
    let world = World::new().await;
    world.account.fault("INSERT", "hang", 2).await;
    assert_eq!(world.run(INSERT).await.unwrap_err(), Error::TimedOut);

    let handle = world.client.submit(&world.admin, &Statement::new(INSERT), Uuid::new_v4()).await.unwrap();
    assert!(world.client.poll(&world.admin, &handle).await.unwrap().is_none());
    world.client.cancel(&world.admin, &handle).await.unwrap();
    assert!(world.client.poll(&world.admin, &handle).await.unwrap_err().to_string().starts_with("000604"));
    assert_eq!(world.inserted().await, 0);
}

#[tokio::test]
async fn the_client_outlives_an_outage() {
    let world = World::new().await;
    world.run("SHOW ROLES").await.unwrap();
    world.account.stop().await;
    assert!(matches!(world.run(INSERT).await, Err(Error::Unavailable(_))));
    world.account.resume().await;
    assert_eq!(world.inserted().await, 0);
}
