//! Which of a run's statements wait for which. Each round costs a run one trip to Snowflake, however quick dbt is.

use std::{collections::VecDeque, sync::Mutex};

use axum::{body::Body, extract::Request, response::Response};
use regex::Regex;
use tokio::{net::TcpListener, sync::watch};

use super::*;

type Rounds = &'static [&'static [&'static str]];

/// The pre-flight's statements pass unchecked, and so do the reads of slices, which look the same.
const BEFORE_DBT: Rounds = &[
    &["INFORMATION_SCHEMA.TABLES", "^SELECT COUNT", "OBJECTS IN .*DEFAULT__WORK", "OBJECTS IN .*POS__WORK"],
    &["^DROP TABLE .*MINE", "^CREATE OR REPLACE VIEW .*SALES"],
];
/// These are all that the engine sends until the run has ended.
const AFTER_DBT: Rounds = &[
    &[
        "TABLES IN .*__WORK",
        "^SHOW VIEWS .*SLICES",
        "^DESC TABLE",
        "GRANTS TO .*RUNNER",
        "INFORMATION_SCHEMA.TABLES",
        "^SELECT COUNT",
    ],
    &["^SHOW SCHEMAS", "GRANTS ON SCHEMA", "TABLES IN .*DEFAULT ", "TABLES IN .*__WORK"],
    &["^CREATE SCHEMA"],
    &["__NEXT.MINE CLONE .*__WORK"],
    &["TABLES IN .*__WORK", "^GRANT SELECT .*READER", "^GRANT SELECT .*RUNNER"],
    &["^GRANT USAGE .*READER", "^GRANT USAGE .*RUNNER"],
    &["SWAP WITH"],
    &["^SHOW SCHEMAS", "GRANTS ON SCHEMA", "TABLES IN .*DEFAULT ", "TABLES IN .*__NEXT"],
    &["^REVOKE USAGE .*READER"],
    &["__NEXT.MINE CLONE .*COPY GRANTS"],
    &["GRANTS TO .*READER", "GRANTS TO .*RUNNER"],
    &["^GRANT USAGE .*READER"],
    &["SWAP WITH"],
    &["^SHOW SCHEMAS", "OBJECTS IN .*__NEXT"],
];

/// Holds each statement of a round until the others have come, so one that waits for another never gets its answer.
struct Turnstile {
    target: String,
    http: reqwest::Client,
    awaited: Mutex<VecDeque<Vec<&'static str>>>,
    rounds_left: watch::Sender<usize>,
    /// What came after dbt and is in no round.
    strays: Mutex<Vec<String>>,
}

impl Turnstile {
    /// Returns how many rounds are left once its own is complete.
    fn admit(&self, sql: &str) -> Option<usize> {
        let mut awaited = self.awaited.lock().unwrap();
        let (left, round) = (awaited.len(), awaited.front_mut()?);
        let Some(at) = round.iter().position(|it| Regex::new(it).unwrap().is_match(sql)) else {
            self.strays.lock().unwrap().extend((left <= AFTER_DBT.len()).then(|| sql.to_owned()));
            return None;
        };
        round.remove(at);
        if round.is_empty() {
            awaited.pop_front();
            self.rounds_left.send_replace(left - 1);
        }
        Some(left - 1)
    }

    async fn pass(self: Arc<Self>, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        match json["statement"].as_str() {
            // The run must end without it.
            Some(sql) if sql.starts_with("DROP SCHEMA") => std::future::pending().await,
            Some(sql) if let Some(left) = self.admit(sql) => {
                _ = self.rounds_left.subscribe().wait_for(|now| *now <= left).await;
            }
            None if head.method == "GET" => self.strays.lock().unwrap().push("a poll".into()),
            _ => {}
        }
        let request = self.http.request(head.method, format!("{}{}", self.target, head.uri));
        let reply = request.headers(head.headers).body(body).send().await.unwrap();
        let head = Response::builder().status(reply.status()).header("content-type", "application/json");
        head.body(Body::from(reply.bytes().await.unwrap())).unwrap()
    }
}

const LOOKS_FOR_AN_ABSENT_SOURCE: &str = "
{% set gone = source('crm', 'leads') %}
select mark || '{{ '?' if adapter.get_relation(gone.database, gone.schema, 'leads') else '!' }}' as mark
from {{ source('pos', 'sales') }}";

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_run_takes_two_rounds_before_dbt_and_fourteen_after_it_whatever_the_accounts_parameters() {
    let mut shop = Shop::empty(Setup { parameters: Some(AWKWARD), ..Setup::default() }).await;
    let more: Files = &[
        (
            "p/models/sources.yml",
            "sources: [{name: pos, tables: [{name: sales}]}, {name: crm, tables: [{name: leads}]}]",
        ),
        ("p/models/marts/mine.sql", LOOKS_FOR_AN_ABSENT_SOURCE),
    ];
    shop.ship(files_of(&[("{pos.sales: ", "{crm.leads: null, pos.sales: ")], more)).await;
    shop.account
        .fail_with("(?i)show objects in \\S*(ABSENT|CRM)", "an error that dbt does not know", 9)
        .await;
    shop.assert_runs(ACME).await;
    shop.sell("a2").await;

    let awaited = VecDeque::from_iter(BEFORE_DBT.iter().chain(AFTER_DBT).map(|it| it.to_vec()));
    let turnstile = Arc::new(Turnstile {
        target: shop.account.url(),
        http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        rounds_left: watch::Sender::new(awaited.len()),
        awaited: awaited.into(),
        strays: Mutex::default(),
    });
    let (listener, shared) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), turnstile.clone());
    shop.world.engine = shop.replica(&format!("http://{}", listener.local_addr().unwrap())).await;
    // A new engine asks the account who it is.
    let checked = std::mem::take(&mut *turnstile.awaited.lock().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().fallback(move |it| shared.pass(it))).into_future(),
    );
    shop.observe().await;
    *turnstile.awaited.lock().unwrap() = checked;

    let run = shop.start(ACME).await;
    let ended = async {
        _ = turnstile.rounds_left.subscribe().wait_for(|left| *left == 0).await;
        while shop.reread(&run).await.finished_at.is_none() {}
    };
    // The limit only turns a hang into a failure.
    let has_ended = tokio::select! {
        _ = tokio::time::timeout(MINUTE * 2, shop.engine.work_off()) => false,
        () = ended => true,
    };
    let run = shop.reread(&run).await;
    assert!(has_ended, "{:?} waits for {:?}", run.error, turnstile.awaited.lock().unwrap().front());
    assert_eq!(*turnstile.strays.lock().unwrap(), [""; 0]);
    assert_eq!((run.status, run.models[0].rows), (RunStatus::Succeeded, Some(2)));
    assert_eq!(shop.seen("MINE").await, "a1! a2!");
}
