//! `share_with`, judged by what the customer's own account sees.

use super::*;

const SHARE: &str = "ACME__SHARE__ACMEORG__PROD";

async fn share_with(world: &World, accounts: &[&str]) {
    world.patch(json!({"orgs": {"acme": {"share_with": accounts}}})).await;
}

async fn delivered(world: &World) -> Vec<String> {
    let tables = world.account.try_sql(ADMIN, "SHOW TABLES IN DATABASE THEIRS").await.unwrap_or_default();
    let name = |row: &evergrant_harness::Record| {
        format!("{}.{}", row["schema_name"].as_ref().unwrap(), row["name"].as_ref().unwrap())
    };
    tables.iter().map(name).collect()
}

#[tokio::test]
async fn the_share_has_only_the_published_tables_outlives_runs_and_is_mended() {
    for setup in [Setup::default(), Setup::least_privilege()] {
        let world = shops(setup).await;
        share_with(&world, &["acmeorg.prod"]).await;
        world.outside(ADMIN, &format!("CREATE DATABASE THEIRS FROM SHARE ACMEORG.PROD.{SHARE}")).await;
        world.outside(OWNER, &format!("INSERT INTO {SALES} VALUES ('a', 3)")).await;
        world.assert_runs(ACME).await;
        let sum =
            world.account.sql_on(ADMIN, "INGEST", "SELECT SUM(N) AS N FROM THEIRS.SHOP__DEFAULT.MINE").await;
        assert_eq!(
            (sum[0]["N"].as_deref(), delivered(&world).await),
            (Some("4"), vec!["SHOP__DEFAULT.MINE".into()])
        );
        world.observe().await;
        let share = world.readers("acme").await.readers.into_iter().find(|it| it.principal == SHARE).unwrap();
        assert_eq!(
            (share.reason, world.findings().await, world.events(EventKind::Drift).await.len()),
            (Some(Reason::Share), vec![], 0)
        );

        for change in [
            format!("REVOKE SELECT ON TABLE {MINE} FROM SHARE {SHARE}"),
            format!("ALTER SHARE {SHARE} ADD ACCOUNTS = OTHER.ONE"),
            opening("ACME__DB.SHOP__DEFAULT__WORK.STAGED", &format!("SHARE {SHARE}")),
            format!("CREATE TABLE {OUT}.NOTES (N INT); GRANT SELECT ON TABLE {OUT}.NOTES TO SHARE {SHARE}"),
        ] {
            world.after(&change).await;
            assert_eq!(delivered(&world).await, ["SHOP__DEFAULT.MINE"], "{change}");
            let mut accounts = world.column(&format!("SHOW SHARES LIKE '{SHARE}'"), "to").await;
            // The consumer's own row is in the same listing.
            accounts.remove("");
            assert_eq!(accounts, ["ACMEORG.PROD".to_owned()].into(), "{change}");
            world.assert_green().await;
        }
    }
}

#[tokio::test]
async fn a_suspension_a_removal_and_an_edit_each_end_the_share() {
    let world = shops(Setup::default()).await;
    for (end, undo) in [
        (json!({"share_with": []}), None),
        (json!({"suspended": true}), Some(json!({"suspended": false}))),
        (json!(null), None),
    ] {
        share_with(&world, &["ACMEORG.PROD"]).await;
        assert_eq!(world.column("SHOW SHARES LIKE 'ACME%'", "name").await.len(), 1);
        world.edit_acme(end.clone()).await;
        assert_eq!(world.column("SHOW SHARES LIKE 'ACME%'", "name").await.len(), 0, "{end}");
        assert_eq!(world.status().await.totals.failed, 0);
        if let Some(undo) = undo {
            world.patch(json!({"orgs": {"acme": undo}})).await;
        }
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn another_region_and_a_missing_privilege_are_each_one_red_that_says_so() {
    let world = shops(Setup::default()).await;
    world.account.place_elsewhere("ACMEORG.EU").await;
    share_with(&world, &["ACMEORG.PROD", "ACMEORG.EU"]).await;
    let red = world.the_one_red().await;
    assert!(red.detail.as_ref().unwrap().contains("ACMEORG.EU is in another region"), "{red:#?}");
    world.assert_runs(ACME).await;

    share_with(&world, &[]).await;
    world.after("REVOKE CREATE SHARE ON ACCOUNT FROM ROLE EVERGRANT").await;
    share_with(&world, &["ACMEORG.PROD"]).await;
    let (red, checks) = (world.the_one_red().await, world.engine.checkup(None, false).await.unwrap());
    let check = checks.iter().find(|it| it.name == "shares").unwrap();
    assert_eq!((check.health, &check.fix_sql), (Health::Failed, &red.fix_sql));
    world.outside(ADMIN, &red.fix_sql.join("; ")).await;
    world.pulse().await;
    world.assert_green().await;
}
