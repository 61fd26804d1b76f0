use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use evergrant_sandbox::{Clock, Options, Sandbox, Script};
use futures::future::BoxFuture;
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub const STATEMENTS: &str = "/api/v2/statements";

/// OWNER owns D, D.S and D.S.T. A and B may enter both, and everyone may use W.
const FIXTURE: &str = "
    CREATE ROLE OWNER; CREATE ROLE A; CREATE ROLE B;
    GRANT CREATE DATABASE ON ACCOUNT TO ROLE OWNER;
    CREATE WAREHOUSE W; GRANT USAGE ON WAREHOUSE W TO ROLE PUBLIC;
    USE ROLE OWNER;
    CREATE DATABASE D; CREATE SCHEMA D.S; CREATE TABLE D.S.T (N NUMBER); INSERT INTO D.S.T VALUES (1);
    GRANT USAGE ON DATABASE D TO ROLE A; GRANT USAGE ON SCHEMA D.S TO ROLE A;
    GRANT USAGE ON DATABASE D TO ROLE B; GRANT USAGE ON SCHEMA D.S TO ROLE B;";

/// Starts on 2 March 2026 at 09:00 UTC, and moves only when it is advanced or slept on.
pub struct StillClock(AtomicI64);

impl StillClock {
    pub fn advance(&self, seconds: u64) {
        self.0.fetch_add(seconds as i64 * 1000, Ordering::SeqCst);
    }
}

impl Clock for StillClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.0.load(Ordering::SeqCst)).unwrap()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        self.0.fetch_add(duration.as_millis() as i64, Ordering::SeqCst);
        Box::pin(async {})
    }
}

pub struct Account {
    pub port: u16,
    pub token: String,
    /// Sigma's client id and secret.
    pub client: (String, String),
    pub was_fresh: bool,
    pub clock: Arc<StillClock>,
    http: reqwest::Client,
    shutdown: CancellationToken,
    serving: JoinHandle<()>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

pub async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    Reply { status, body: serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default() }
}

impl Reply {
    pub fn text(&self, key: &str) -> &str {
        self.body[key].as_str().unwrap_or_default()
    }

    pub fn outcome(&self) -> (u16, &str) {
        (self.status, self.text("code"))
    }

    pub fn path(&self) -> String {
        format!("{STATEMENTS}/{}", self.text("statementHandle"))
    }

    pub fn columns(&self) -> Vec<&str> {
        let types = self.body["resultSetMetaData"]["rowType"].as_array().into_iter().flatten();
        types.map(|column| column["name"].as_str().unwrap()).collect()
    }

    /// Of the first partition.
    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<&str> {
        let at = self
            .columns()
            .iter()
            .position(|each| *each == name)
            .unwrap_or_else(|| panic!("no {name} in {self:?}"));
        self.body["data"].as_array().unwrap().iter().map(|row| row[at].as_str().unwrap_or("NULL")).collect()
    }
}

impl Account {
    pub async fn start(init: &str) -> Self {
        Self::start_with(Options::default(), init).await
    }

    /// Runs `init` after the fixture, on a clock that stands still.
    pub async fn start_with(options: Options, init: &str) -> Self {
        let clock = Arc::new(StillClock(AtomicI64::new(1_772_442_000_000)));
        Self::serve(Options { clock: clock.clone(), ..options }, init, clock).await
    }

    /// For programs that sign with the real time.
    pub async fn start_in_real_time(init: &str) -> Self {
        Self::serve(Options::default(), init, Arc::new(StillClock(AtomicI64::new(0)))).await
    }

    async fn serve(options: Options, init: &str, clock: Arc<StillClock>) -> Self {
        let scripts = [("fixture", FIXTURE), ("init", init)]
            .map(|(name, sql)| Script { name: name.into(), sql: sql.into() });
        let sandbox = Sandbox::open(options, &scripts).unwrap_or_else(|error| panic!("{error}"));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let shutdown = CancellationToken::new();
        Self {
            port: listener.local_addr().unwrap().port(),
            token: sandbox.admin_token(),
            client: (sandbox.sigma_client_id(), sandbox.sigma_client_secret()),
            was_fresh: sandbox.was_fresh(),
            clock,
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
            shutdown: shutdown.clone(),
            serving: tokio::spawn(async move { sandbox.serve(listener, shutdown).await.unwrap() }),
        }
    }

    pub async fn stop(self) {
        self.shutdown.cancel();
        self.serving.await.unwrap();
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("http://127.0.0.1:{}{path}", self.port))
    }

    pub fn admin(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Reply {
        send(self.admin(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        send(self.admin(Method::POST, path).json(&body)).await
    }

    /// As user ADMIN, on warehouse W.
    pub async fn attempt(&self, role: &str, sql: &str) -> Reply {
        self.post(STATEMENTS, json!({"statement": sql, "role": role, "warehouse": "W"})).await
    }

    pub async fn sql(&self, role: &str, sql: &str) -> Reply {
        let reply = self.attempt(role, sql).await;
        assert_eq!(reply.status, 200, "{sql}: {}", reply.text("message"));
        reply
    }

    pub async fn with_token(&self, token: &str, body: Value) -> Reply {
        send(self.anonymous(Method::POST, STATEMENTS).bearer_auth(token).json(&body)).await
    }

    pub async fn token_of(&self, user: &str, settings: &str) -> String {
        let added = self.sql("ACCOUNTADMIN", &format!("ALTER USER {user} ADD PAT TOKEN {settings}")).await;
        added.column("token_secret")[0].into()
    }

    /// How many rows D.S.T has.
    pub async fn count(&self) -> usize {
        self.sql("OWNER", "SELECT N FROM D.S.T").await.column("N").len()
    }

    pub async fn fault(&self, fault: Value) {
        assert_eq!(self.post("/sandbox/faults", fault).await.status, 200);
    }
}
