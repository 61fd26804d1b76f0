use evergrant_harness::Postgres;
use sqlx::{Connection, Executor, PgConnection};

#[tokio::test]
async fn each_database_starts_empty() {
    for database in [Postgres::start(), Postgres::start()] {
        let mut connection = PgConnection::connect(&database.url()).await.unwrap();
        connection.execute("CREATE TABLE only_once (n BIGINT)").await.unwrap();
        assert!(connection.execute("CREATE TABLE only_once (n BIGINT)").await.is_err());
    }
}
