//! The store, when the way to it fails or leads through a pooler, and what a clean stop leaves.

use std::time::Instant;

use evergrant_harness::{Outage, PgBouncer, Postgres, Relay};

use crate::{binary::eventually, operations::get, stack::*};

#[test]
#[ignore = "slow: scripts/test-slow runs it"]
fn a_connection_that_goes_silent_in_a_query_fails_readiness_and_is_given_up() {
    let (sandbox, relay) = (Sandbox::start(&[]), Relay::before(&Postgres::start().url()));
    let Server { client, process } = sandbox.serve(&[("EVERGRANT_STORE__URL", relay.url())]);
    client.run(&["sync", "--wait"]).exits(0);
    // An idle server's queries are its worker's, but a pulse may come first.
    let mut silenced = Instant::now();
    let stalled = (0..3).any(|_| {
        let before = process.log().matches("PostgreSQL gave no answer within 15 seconds").count();
        relay.set(Some(Outage::OneQuery));
        eventually("a query is lost", || relay.outage().is_none().then_some(()));
        silenced = Instant::now();
        eventually("it is noticed", || match get(&client, "/readyz") {
            (503, why) if why == "the worker is stalled\n" => Some(true),
            _ => (process.log().matches("PostgreSQL gave no answer").count() > before).then_some(false),
        })
    });
    assert!(stalled);
    let noticed = silenced.elapsed();
    client.run(&["apply", &save(&sandbox.folder, "c.yaml", "orgs: {acme: {}}"), "--wait"]).exits(0);
    println!(
        "readiness failed after {noticed:.1?}, and a new org was green after {:.1?}",
        silenced.elapsed()
    );
    client.assert_all_green();
    assert_eq!(get(&client, "/readyz").0, 200);
    assert!(process.log().contains("PostgreSQL gave no answer within 15 seconds"));
}

#[test]
fn a_server_works_through_a_stock_pgbouncer() {
    let (sandbox, bouncer) = (Sandbox::start(&[]), PgBouncer::before(&Postgres::start()));
    let Server { client, process: _process } = sandbox.serve(&[("EVERGRANT_STORE__URL", &bouncer.url)]);
    client.run(&["apply", CATALOG, "--wait"]).exits(0);
    client.run(&["run", "alpine/delays", "--wait"]).exits(0);
}

#[test]
fn after_a_clean_stop_the_one_sqlite_file_is_the_whole_store() {
    let Stack { sandbox, mut server, client } = Stack::start(&[], &[]);
    for title in ["one", "two"] {
        let catalog = save(&sandbox.folder, "c.yaml", format!("orgs: {{acme: {{title: {title}}}}}"));
        client.run(&["apply", &catalog]).exits(0);
    }
    server.signal("TERM").exits(0);
    let copy =
        save(&sandbox.folder, "copy.db", std::fs::read(sandbox.folder.path().join("evergrant.db")).unwrap());
    let status = sandbox.serve(&[("EVERGRANT_STORE__URL", &copy)]).client.json(&["status"]);
    assert_eq!((&status["revision"], &status["orgs"][0]["title"]), (&2.into(), &"two".into()));
}
