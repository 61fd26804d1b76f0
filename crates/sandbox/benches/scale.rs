//! What a statement costs, over HTTP and with the account kept in a folder, as the account grows a hundredfold.

use std::time::Instant;

use evergrant_sandbox::{Options, Sandbox, Script};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

const SOURCES_PER_ORG: usize = 20;
const REPEATS: usize = 200;

/// Each is run as the engine's role. `#` stands for the repeat.
const STATEMENTS: &[&str] = &[
    "CREATE ROLE NEW#",
    "GRANT USAGE ON DATABASE SRC TO ROLE NEW#",
    "GRANT ROLE NEW# TO ROLE O1__RUNNER",
    "REVOKE ROLE NEW# FROM ROLE O1__RUNNER",
    "DROP ROLE NEW#",
    "SHOW ROLES LIKE 'O1\\\\_\\\\_RUNNER'",
    "SHOW GRANTS TO ROLE O1__RUNNER",
    "SHOW TABLES IN DATABASE O1",
    "CREATE DATABASE NEW#",
    "CREATE OR REPLACE TABLE O1.PUBLIC.T0 AS SELECT A.N FROM O1.PUBLIC.T1 A JOIN O1.PUBLIC.T2 B ON A.N = B.N",
];

/// For each org: a database of five tables, and a runner with twenty proxies of four grants each.
fn account(orgs: usize) -> String {
    let mut sql =
        "CREATE ROLE ENGINE; GRANT CREATE ROLE, CREATE DATABASE, MANAGE GRANTS ON ACCOUNT TO ROLE ENGINE;
        CREATE WAREHOUSE W; GRANT USAGE ON WAREHOUSE W TO ROLE ENGINE;
        CREATE DATABASE SRC; CREATE TABLE SRC.PUBLIC.T (N INT); USE ROLE ENGINE;"
            .to_string();
    for org in 0..orgs {
        sql += &format!(
            "CREATE DATABASE O{org}; CREATE ROLE O{org}__RUNNER; GRANT ROLE O{org}__RUNNER TO ROLE ENGINE;"
        );
        sql.extend((0..5).map(|table| format!("CREATE TABLE O{org}.PUBLIC.T{table} AS SELECT 1 AS N;")));
        for proxy in (0..SOURCES_PER_ORG).map(|source| format!("P{org}_{source}")) {
            sql += &format!(
                "CREATE ROLE {proxy}; GRANT ROLE {proxy} TO ROLE O{org}__RUNNER; GRANT USAGE ON DATABASE SRC TO ROLE {proxy};
                GRANT USAGE ON SCHEMA SRC.PUBLIC TO ROLE {proxy}; GRANT SELECT ON TABLE SRC.PUBLIC.T TO ROLE {proxy};"
            );
        }
    }
    sql
}

/// The median for each statement, in milliseconds.
async fn measure(orgs: usize) -> Result<Vec<f64>, Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let options = Options { data: Some(folder.path().into()), ..Options::default() };
    let sandbox = Sandbox::open(options, &[Script { name: "the account".into(), sql: account(orgs) }])?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let (url, token) =
        (format!("http://{}/api/v2/statements", listener.local_addr()?), sandbox.admin_token());
    let shutdown = CancellationToken::new();
    let _stop = shutdown.clone().drop_guard();
    tokio::spawn(async move { sandbox.serve(listener, shutdown).await });
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let mut medians = Vec::new();
    for statement in STATEMENTS {
        let mut times = Vec::new();
        for repeat in 0..REPEATS {
            let body = json!({"statement": statement.replace('#', &repeat.to_string()), "role": "ENGINE", "warehouse": "W"});
            let start = Instant::now();
            http.post(&url).bearer_auth(&token).json(&body).send().await?.error_for_status()?.bytes().await?;
            times.push(start.elapsed());
        }
        times.sort();
        medians.push(times[REPEATS / 2].as_secs_f64() * 1000.0);
    }
    Ok(medians)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (small, large) = (measure(10).await?, measure(1000).await?);
    println!("  10 orgs  1,000 orgs  (median ms)");
    for ((statement, small), large) in STATEMENTS.iter().zip(small).zip(large) {
        println!("{small:9.2} {large:11.2}  {statement}");
    }
    Ok(())
}
