//! The engine is cut off at each write of a provisioning, and a new one takes over.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use axum::{body::Bytes, extract::Request, http::StatusCode};
use futures::StreamExt;
use tokio::{net::TcpListener, sync::Mutex};
use tokio_util::sync::CancellationToken;

use crate::world::*;

/// Passes requests on to Snowflake one at a time, until write number `last`.
struct Wire {
    target: String,
    http: Mutex<reqwest::Client>,
    writes: AtomicUsize,
    last: usize,
    /// Whether that write still arrives.
    arrives: bool,
    cut: CancellationToken,
}

impl Wire {
    async fn pass(self: Arc<Wire>, request: Request) -> (StatusCode, Bytes) {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let json: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let http = self.http.lock().await;
        let is_last =
            json["statement"].as_str().is_some_and(is_write) && self.writes.fetch_add(1, SeqCst) == self.last;
        if !self.cut.is_cancelled() && (!is_last || self.arrives) {
            let request =
                http.request(head.method, format!("{}{}", self.target, head.uri)).headers(head.headers);
            let reply = request.body(body).send().await.unwrap();
            if !is_last {
                return (reply.status(), reply.bytes().await.unwrap());
            }
        }
        self.cut.cancel();
        std::future::pending().await
    }
}

fn catalog() -> evergrant_model::catalog::Catalog {
    let mut catalog = sample(&["prairie"]);
    catalog.orgs.get_mut(&key("prairie")).unwrap().installs.remove(&key("fuel_cost"));
    catalog
}

async fn outcome(world: &World) -> (BTreeSet<String>, Vec<String>) {
    world.assert_green().await;
    let (snapshot, writes) = (world.snapshot().await, world.writes(0).await);
    // Only a run shows that the key in the store is the one in Snowflake.
    world.assert_runs("prairie/delays/default").await;
    assert_eq!(
        (world.findings().await, world.engine.events(&admin(), &Default::default()).await.unwrap()),
        (vec![], vec![])
    );
    (snapshot, writes)
}

async fn crash_at_each_write(arrives: bool) {
    let clean = World::new(Setup::default()).await;
    clean.apply(catalog()).await;
    let (expected, writes) = outcome(&clean).await;
    let count = writes.iter().filter(|sql| !sql.contains(" ON ALL TABLES ")).count();
    assert!(count > 25);

    let crash_at = async |last| {
        let world = World::new(Setup::default()).await;
        let http = Mutex::new(reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap());
        let wire = Arc::new(Wire {
            target: world.account.url(),
            http,
            writes: 0.into(),
            last,
            arrives,
            cut: CancellationToken::new(),
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let doomed = world.replica(&format!("http://{}", listener.local_addr().unwrap())).await;
        let cut = wire.cut.clone();
        let proxy = tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(move |request| wire.pass(request)))
                .into_future(),
        );

        world.submit(catalog()).await;
        assert!(cut.run_until_cancelled(doomed.work_off()).await.is_none(), "write {last} never came");
        world.settle().await;
        let (snapshot, writes) = outcome(&world).await;
        assert_eq!(&snapshot ^ &expected, BTreeSet::new(), "write {last}");
        assert_eq!(BTreeSet::from_iter(&writes).len(), writes.len(), "write {last}: {writes:#?}");
        proxy.abort();
    };
    futures::stream::iter(0..count).for_each_concurrent(2, crash_at).await;
}

#[tokio::test]
async fn a_crash_before_any_write_ends_as_a_clean_run_does() {
    crash_at_each_write(false).await;
}

#[tokio::test]
async fn a_crash_after_any_write_ends_as_a_clean_run_does() {
    crash_at_each_write(true).await;
}
