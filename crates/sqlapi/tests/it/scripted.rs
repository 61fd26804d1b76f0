//! A server that gives prepared replies in order, for what the sandbox cannot stage.

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::Query;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use evergrant_harness::TestClock;
use evergrant_sqlapi::{Client, Credential, Error, Login, Options, Rows, Statement};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

pub enum Reply {
    Json(u16, Value),
    Text(u16, &'static str),
    Header(u16, &'static str, &'static str),
    Gzip(Value),
    /// The connection breaks part way through the reply.
    Cut,
    /// Succeeds once the sender is dropped.
    Held(oneshot::Receiver<()>),
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub line: String,
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    pub body: Value,
    pub at: Timestamp,
}

pub struct Scripted {
    pub client: Client,
    pub clock: Arc<TestClock>,
    seen: watch::Receiver<Vec<Seen>>,
}

impl Scripted {
    pub async fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::with(replies, |_| {}).await
    }

    pub async fn with(replies: impl IntoIterator<Item = Reply>, adjust: impl FnOnce(&mut Options)) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::from_iter(replies)));
        let (record, seen) = watch::channel(Vec::new());
        let clock = TestClock::new();
        let time = clock.clone();
        let app = axum::Router::new().fallback(
            move |method: Method, uri: Uri, Query(query), headers, body: String| {
                let (line, body) =
                    (format!("{method} {}", uri.path()), serde_json::from_str(&body).unwrap_or_default());
                record.send_modify(|seen| seen.push(Seen { line, query, headers, body, at: time.now() }));
                respond(
                    replies.lock().unwrap().pop_front().unwrap_or(Reply::Text(418, "one request too many")),
                )
            },
        );
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut options = Options::new(format!("http://{}/", listener.local_addr().unwrap()), "myorg-acct");
        adjust(&mut options);
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { client: Client::new(options, clock.clone()).unwrap(), clock, seen }
    }

    pub async fn run(&self) -> Result<Rows, Error> {
        self.client.execute(&token(), &Statement::new("SELECT 1")).await
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.borrow().clone()
    }

    pub async fn until_seen(&self, count: usize) {
        self.seen.clone().wait_for(|seen| seen.len() >= count).await.unwrap();
    }
}

async fn respond(reply: Reply) -> Response {
    let response = Response::builder();
    match reply {
        Reply::Json(status, body) => response.status(status).body(body.to_string().into()),
        Reply::Text(status, body) => response.status(status).body(body.into()),
        Reply::Header(status, name, value) => response.status(status).header(name, value).body(Body::empty()),
        Reply::Gzip(body) => {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            gzip.write_all(body.to_string().as_bytes()).unwrap();
            response.header("content-encoding", "gzip").body(gzip.finish().unwrap().into())
        }
        Reply::Cut => response.body(Body::from_stream(futures::stream::iter([Ok("{"), Err("cut")]))),
        Reply::Held(release) => {
            release.await.ok();
            response.body(result(1, 1).to_string().into())
        }
    }
    .unwrap()
}

pub fn token() -> Login {
    Login::new("", Credential::Token("s3cret\n".into()))
}

/// A first partition with one row.
pub fn result(total: usize, partitions: usize) -> Value {
    json!({
        "code": "090001", "statementHandle": "h1", "data": [["a"]],
        "resultSetMetaData": {
            "numRows": total, "rowType": [{ "name": "N", "type": "TEXT" }], "partitionInfo": vec![json!({}); partitions],
        },
    })
}

pub fn done() -> Reply {
    Reply::Json(200, result(1, 1))
}

pub fn running() -> Reply {
    refusal(202, "333334")
}

pub fn refusal(status: u16, code: &str) -> Reply {
    Reply::Json(
        status,
        json!({ "code": code, "sqlState": "42000", "message": "why", "statementHandle": "h1" }),
    )
}
