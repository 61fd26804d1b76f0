//! How many statements work takes, and the reads that sessions share. Times are for `bench/`.

use std::collections::BTreeSet;

use evergrant_core::Ident;
use evergrant_snowflake::{Pool, Session};
use evergrant_sqlapi::Priority;
use futures::{FutureExt, future::join_all};

use crate::{groups::orgs, world::*};

async fn sql_since(world: &World, mark: u64) -> Vec<String> {
    world.sent(mark).await.into_iter().map(|entry| entry.sql).collect()
}

#[tokio::test]
async fn an_org_is_added_without_a_word_on_the_others_and_a_check_reads_nothing_twice() {
    let world = World::green(Setup { parameters: None, ..Setup::default() }, &["alpine", "tidewater"]).await;
    let mark = world.mark().await;
    world.apply(sample(&["alpine", "tidewater", "fjord"])).await;
    let sent = sql_since(&world, mark).await;
    let naming = |org| Vec::from_iter(sent.iter().filter(|sql| sql.contains(org)));
    assert_eq!([naming("ALPINE"), naming("TIDEWATER")].concat(), [""; 0]);
    assert!(!naming("FJORD").is_empty());

    let mark = world.mark().await;
    world.observe().await;
    let sent = sql_since(&world, mark).await;
    assert_eq!(BTreeSet::from_iter(&sent).len(), sent.len(), "{sent:#?}");
}

/// The writes, and the reads other than the listings that scopes share if they happen to ask together.
async fn own_statements(world: &World, mark: u64) -> (usize, usize) {
    let shared = ["ROLES", "USERS", "DATABASES", "SCHEMAS", "TABLES", "WAREHOUSES", "GRANTS ON ACCOUNT"];
    let mut sent = sql_since(world, mark).await;
    sent.retain(|sql| !shared.iter().any(|it| sql.starts_with(&format!("SHOW {it}"))));
    let writes = sent.iter().filter(|sql| is_write(sql)).count();
    (writes, sent.len() - writes)
}

#[tokio::test]
async fn provisioning_and_the_repair_of_a_proxy_role_keep_within_their_statements() {
    let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
    world.apply(orgs(1)).await;
    let mark = world.mark().await;
    world.apply(orgs(4)).await;
    let (writes, reads) = own_statements(&world, mark).await;
    assert!(writes == 3 * 29 + 1 && reads <= 3 * 25, "three orgs take {writes} writes and {reads} reads");

    world.pass(MINUTE * 2).await;
    world.outside(ADMIN, &format!("CREATE OR REPLACE ROLE {PROXY}")).await;
    let mark = world.mark().await;
    world.pulse().await;
    let (writes, reads) = own_statements(&world, mark).await;
    // The shared listings come on top, so only the benchmark holds a repair to its 36 statements.
    assert!(writes == 3 + 4 && reads <= 26, "the repair takes {writes} writes and {reads} reads");
    world.assert_green().await;
}

/// Sessions of one pool, in an account whose roles are `R0__X` and on.
async fn with_roles(count: usize) -> (World, impl Fn() -> Session) {
    let world = World::new(Setup::default()).await;
    world.outside(ADMIN, &String::from_iter((0..count).map(|n| format!("CREATE ROLE R{n}__X;")))).await;
    let (parts, pool) =
        (parts(&world.settings, &world.store, &world.clock, &world.account.url()), Pool::default());
    let session = move || {
        Session::new(
            parts.client.clone(),
            parts.login.clone(),
            parts.settings.snowflake.role.clone(),
            Priority::Sync,
        )
        .pooled(&pool)
    };
    (world, session)
}

async fn role_exists(session: Session, number: usize) -> bool {
    let key = evergrant_snowflake::Query::role(&Ident::exact(&format!("R{number}__X")));
    let mut answers = session.read(&[key.clone()].into()).await;
    assert_eq!(Vec::from_iter(answers.iter().map(|(key, _)| key)), [&key]);
    answers.remove(0).1.unwrap() != evergrant_snowflake::Answer::Absent
}

#[tokio::test]
async fn sessions_that_ask_together_share_a_statement_and_get_their_own_answers() {
    let (world, session) = with_roles(9).await;
    // The account's size is unknown at first, so only many questions are worth a listing of it all.
    for (asking, statements) in [(3, 3), (10, 1), (3, 1), (1, 1)] {
        let mark = world.mark().await;
        let found = join_all((10 - asking..10).map(|number| role_exists(session(), number))).await;
        assert_eq!(found, Vec::from_iter((10 - asking..10).map(|number| number < 9)));
        let sent = sql_since(&world, mark).await;
        assert_eq!((sent.len(), sent[0].contains("LIKE")), (statements, asking == statements), "{sent:?}");
    }
}

#[tokio::test]
async fn a_shared_read_outlives_whoever_began_it_and_takes_no_question_once_it_is_under_way() {
    let (world, session) = with_roles(1).await;
    let [mut first, mut second] = [0, 0].map(|number| role_exists(session(), number).boxed());
    assert_eq!((&mut first).now_or_never(), None);
    assert_eq!((&mut second).now_or_never(), None);
    drop(first);
    assert!(second.await);
    assert_eq!(role_exists(session(), 0).now_or_never(), None, "all who asked give up");

    let (mark, mut early) = (world.mark().await, role_exists(session(), 1).boxed());
    let counting = session();
    let mut early_too = role_exists(counting.clone(), 0).boxed();
    assert_eq!((&mut early_too).now_or_never(), None);
    while counting.take_count() == 0 {
        assert_eq!((&mut early).now_or_never(), None);
        tokio::task::yield_now().await;
    }
    let (_, _, late) = tokio::join!(early, early_too, role_exists(session(), 0));
    let about_it = sql_since(&world, mark).await.into_iter().filter(|sql| sql.contains("'R0"));
    assert_eq!((late, about_it.count()), (true, 2));
}
