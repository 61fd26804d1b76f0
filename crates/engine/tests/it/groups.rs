//! Group roles: what the pulse finds through them, what they save, and that nothing depends on them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use axum::{
    body::Bytes,
    http::{HeaderMap, Method, Uri, header},
};
use evergrant_catalog::Catalog;
use evergrant_core::*;
use serde_json::json;

use crate::world::*;

const REVOKE: &str = "REVOKE USAGE ON WAREHOUSE FJORD__WH FROM ROLE FJORD__F_APPS_VIEWER";

fn shop() -> Catalog {
    let catalog = "
sources: {FREIGHT.TRACKING.SHIPMENTS: {}, FREIGHT.TRACKING.SALES: {tenant_column: BRAND}}
apps: {shop: {versions: {1: {models: v1, sources: {all: FREIGHT.TRACKING.SHIPMENTS, own: FREIGHT.TRACKING.SALES}}}}}
orgs: {acme: {tenant: a, installs: {shop: {version: 1}}}}";
    let model = "SELECT BRAND, (SELECT COUNT(*) FROM {{ source('all') }}) AS N FROM {{ source('own') }}";
    catalog_of(&[("c.yaml", catalog), ("v1/mine.sql", model)])
}

/// `org0` and on, each with one app.
pub fn orgs(count: usize) -> Catalog {
    let orgs =
        String::from_iter((0..count).map(|n| format!("\n  org{n}: {{installs: {{a: {{version: 1}}}}}}")));
    let apps = "apps: {a: {versions: {1: {models: v1, sources: {s: FREIGHT.TRACKING.SHIPMENTS}}}}}";
    let catalog = format!("sources: {{{SHIPMENTS}: {{}}}}\n{apps}\norgs:{orgs}");
    catalog_of(&[("c.yaml", &catalog), ("v1/m.sql", "SELECT 1 AS N")])
}

impl World {
    /// As `PRIVILEGE ON KIND NAME FROM GRANTEE`, all that a user or a role has, directly or not.
    async fn revocable(&self, grantee: &str) -> BTreeSet<String> {
        let rows = self.account.sql(ADMIN, &format!("SHOW GRANTS TO {grantee} INCLUDE HIERARCHY")).await;
        let grant = |row: &evergrant_harness::Record| {
            let [privilege, kind, name, to, grantee] =
                ["privilege", "granted_on", "name", "granted_to", "grantee_name"]
                    .map(|it| row[it].clone().unwrap());
            let what =
                if kind == "ROLE" { format!("ROLE {name}") } else { format!("{privilege} ON {kind} {name}") };
            (privilege != "OWNERSHIP" && kind != "PROCEDURE" && grantee != "PUBLIC")
                .then(|| format!("{what} FROM {to} {grantee}"))
        };
        rows.iter().filter_map(grant).collect()
    }

    async fn members(&self, group: &str) -> BTreeSet<String> {
        self.column(&format!("SHOW GRANTS TO ROLE {group}"), "name").await
    }

    async fn sql_during(&self, work: impl Future<Output = ()>) -> Vec<String> {
        let mark = self.mark().await;
        work.await;
        self.sent(mark).await.into_iter().map(|it| it.sql).collect()
    }
}

#[tokio::test]
async fn each_grant_by_which_a_runner_or_a_viewer_reads_is_mended_by_the_next_pulse() {
    for mut setup in [Setup::default(), Setup::least_privilege()] {
        setup.settings.snowflake.history_warehouse = None;
        let world = World::new(setup).await;
        let sales = "CREATE TABLE FREIGHT.TRACKING.SALES AS SELECT 'a' AS BRAND;
            GRANT SELECT ON TABLE FREIGHT.TRACKING.SALES TO ROLE EVERGRANT WITH GRANT OPTION";
        world.outside(OWNER, sales).await;
        world.apply(shop()).await;
        world.assert_runs("acme/shop/default").await;
        let all = async || {
            let mut all = BTreeSet::new();
            for grantee in ["USER ACME__RUNNER", "USER ACME__VIEWER", "ROLE FREIGHT__TRACKING__SALES__ROLE"] {
                all.extend(world.revocable(grantee).await);
            }
            all
        };
        let grants = all().await;
        assert!(grants.len() > 20, "{grants:#?}");
        for grant in &grants {
            world.outside(ADMIN, &format!("REVOKE {grant}")).await;
            assert!(!all().await.contains(grant), "{grant}");
            let sent = world.sql_during(world.pass(MINUTE)).await;
            assert_eq!(all().await, grants, "{grant}");
            let needs_no_warehouse =
                |sql: &&String| ["SHOW", "DESC", "GRANT"].iter().any(|it| sql.starts_with(it));
            assert_eq!(sent.iter().find(|it| !needs_no_warehouse(it)), None);
        }
        assert!(world.can_read("ACME__F_APPS_VIEWER", "ACME__DB.SHOP__DEFAULT.MINE").await);
        assert_eq!(world.findings().await, []);
        assert_eq!(world.status().await.budget.grants_seconds, Some(60));
        world.assert_green().await;
    }
}

#[tokio::test]
async fn a_role_or_a_privilege_that_crosses_orgs_is_reported_by_the_next_pulse() {
    let world = World::green(Setup::default(), &["alpine", "fjord"]).await;
    for what in ["ROLE ALPINE__F_APPS_VIEWER", "CREATE SCHEMA ON DATABASE ALPINE__DB"] {
        for to in ["FJORD__F_APPS_VIEWER", "FJORD__F_APPS_RUNNER"] {
            world.outside(ADMIN, &format!("GRANT {what} TO ROLE {to}")).await;
            world.pass(MINUTE).await;
            world.the_one_finding(FindingKind::CrossOrgAccess).await;
            world.outside(ADMIN, &format!("REVOKE {what} FROM ROLE {to}")).await;
            world.pass(MINUTE).await;
            assert_eq!(world.findings().await, [], "{what} to {to}");
        }
    }
}

#[tokio::test]
async fn a_future_grant_across_orgs_is_reported_within_one_sweep_whenever_it_is_made() {
    let world = World::green(Setup::sweeping(), &["alpine", "fjord"]).await;
    world.pass(HOUR * 2).await;
    let what = "SELECT ON FUTURE TABLES IN SCHEMA ALPINE__DB.DELAYS__DEFAULT";
    for minutes in [1, 20, 20] {
        world.pass(MINUTE * minutes).await;
        world.outside(ADMIN, &format!("GRANT {what} TO ROLE FJORD__F_APPS_VIEWER")).await;
        world.pass(HOUR).await;
        world.the_one_finding(FindingKind::CrossOrgAccess).await;
        world.outside(ADMIN, &format!("REVOKE {what} FROM ROLE FJORD__F_APPS_VIEWER")).await;
        world.pass(HOUR).await;
        assert_eq!(world.findings().await, []);
    }
}

#[tokio::test]
async fn a_pulse_takes_four_statements_and_a_check_six_more_for_each_org_with_one_app() {
    let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
    let mut counts = Vec::new();
    for count in [3, 7] {
        world.apply(orgs(count)).await;
        world.pass(MINUTE * 2).await;
        world.observe().await;
        let pulse = world.sql_during(world.pass(MINUTE)).await;
        assert_eq!(pulse.len(), 4, "{pulse:#?}");
        world.clock.advance(std::time::Duration::from_secs(1));
        let mut check = world.sql_during(world.observe()).await;
        // Objects are listed org by org only in an account of a few.
        check.retain(|sql| {
            !["DATABASES", "SCHEMAS", "TABLES", "USERS", "WAREHOUSES"]
                .contains(&sql.split(' ').nth(1).unwrap())
        });
        counts.push(check);
    }
    // The division leaves out the reads that are sampled.
    assert_eq!((counts[1].len() - counts[0].len()) / 4, 6, "{counts:#?}");
}

#[tokio::test]
async fn a_group_that_someone_holds_is_a_finding_and_gains_no_org() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let before = world.members(GROUP).await;
    world.outside(ADMIN, &format!("GRANT ROLE {GROUP} TO ROLE {OWNER}")).await;
    world.apply(sample(&["alpine", "fjord"])).await;
    assert_eq!(world.members(GROUP).await, before);
    assert_eq!(world.members("EVERGRANT__GROUP_2").await.len(), 2);
    world.pulse().await;
    let finding = world.the_one_finding(FindingKind::EngineRoleHeld).await;
    world.outside(ADMIN, &finding.fix_sql.join(";")).await;
    world.pulse().await;
    assert_eq!(world.findings().await, []);
}

#[tokio::test]
async fn someone_elses_role_with_a_groups_name_is_given_nothing_and_is_not_exempt() {
    for setup in [Setup::default(), Setup::least_privilege()] {
        let world = World::new(setup).await;
        world.outside(ADMIN, &format!("CREATE ROLE {GROUP}")).await;
        world.apply(sample(&["fjord"])).await;
        world.pulse().await;
        assert_eq!(world.members(GROUP).await, [].into());
        world.outside(ADMIN, &format!("GRANT ROLE FJORD__F_APPS_VIEWER TO ROLE {GROUP}")).await;
        world.pulse().await;
        world.the_one_finding(FindingKind::UnexpectedGrant).await;
    }
}

#[tokio::test]
async fn a_dropped_group_comes_back_unless_the_engine_may_not_write_and_goes_with_its_last_org() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let members = world.members(GROUP).await;
    assert_eq!(members, ["FJORD__F_APPS_RUNNER", "FJORD__F_APPS_VIEWER"].map(String::from).into());
    world.outside(ADMIN, &format!("DROP ROLE {GROUP}")).await;
    world.pulse().await;
    assert_eq!(world.members(GROUP).await, members);

    world.patch(json!({"orgs": {"fjord": {"mode": "observe"}}})).await;
    let mark = world.mark().await;
    world.outside(ADMIN, &format!("DROP ROLE {GROUP}")).await;
    world.pass(MINUTE * 3).await;
    assert_eq!(world.writes(mark).await, [""; 0]);
    assert_eq!(world.status().await.budget.grants_seconds, None);

    world.patch(json!({"orgs": {"fjord": {"mode": "repair"}}})).await;
    assert_eq!(world.members(GROUP).await, members);
    world.patch(json!({"orgs": {"fjord": null}})).await;
    world.pulse().await;
    assert_eq!(world.column("SHOW ROLES LIKE '%GROUP%'", "name").await, [].into());
}

#[tokio::test]
async fn where_a_group_cannot_be_made_or_listed_the_sweep_finds_the_loss_and_nothing_is_red() {
    for refused in
        ["^CREATE ROLE EVERGRANT__GROUP", "^GRANT .* TO ROLE EVERGRANT__GROUP", "^SHOW GRANTS .* HIERARCHY"]
    {
        let world = World::new(Setup::sweeping()).await;
        world.account.fault(refused, "sql_error", u64::MAX).await;
        world.apply(sample(&["fjord"])).await;
        world.pass(HOUR + MINUTE * 6).await;
        let mark = world.mark().await;
        world.pass(MINUTE * 30).await;
        assert_eq!(world.writes(mark).await, [""; 0], "{refused} is tried once a sweep");
        world.outside(ADMIN, REVOKE).await;
        world.pass(HOUR).await;
        assert_eq!(world.events(EventKind::Repaired).await.len(), 1, "{refused}");
        world.assert_green().await;
    }
}

/// The address of a proxy for `url`, which answers each listing of a group role as it did the first time.
async fn with_stale_group_listings(url: String) -> String {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let first_replies = Arc::new(Mutex::new(BTreeMap::new()));
    let forward = move |method: Method, uri: Uri, mut headers: HeaderMap, body: Bytes| async move {
        let request = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
        let sql = request["statement"].as_str().unwrap_or_default().to_owned();
        headers.remove(header::ACCEPT_ENCODING);
        let reply = client.request(method, format!("{url}{uri}")).headers(headers).body(body);
        let reply = reply.send().await.unwrap();
        let reply = (reply.status(), reply.bytes().await.unwrap());
        if sql.starts_with("SHOW") && sql.contains(&format!("{GROUP} INCLUDE HIERARCHY")) {
            return first_replies.lock().unwrap().entry(sql).or_insert(reply).clone();
        }
        reply
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    address
}

#[tokio::test]
async fn a_groups_listing_that_disagrees_with_a_sample_of_its_roles_confirms_nothing() {
    let mut world = World::green(Setup::default(), &["fjord"]).await;
    world.engine = world.replica(&with_stale_group_listings(world.account.url()).await).await;
    world.observe().await;

    // Each role changes, so that any sample shows the listing to be out of date.
    world.outside(ADMIN, &format!("CREATE DATABASE OTHER; {REVOKE}")).await;
    let roles = world.column(&format!("SHOW GRANTS TO ROLE {GROUP} INCLUDE HIERARCHY"), "grantee_name").await;
    for role in roles.iter().filter(|it| !["PUBLIC", GROUP].contains(&it.as_str())) {
        for what in ["USAGE ON DATABASE OTHER", "SELECT ON FUTURE VIEWS IN DATABASE OTHER"] {
            world.outside(ADMIN, &format!("GRANT {what} TO ROLE {role}")).await;
        }
    }
    world.pass(MINUTE * 2).await;
    assert_eq!(world.events(EventKind::Repaired).await.len(), 0, "the stale listing hides the loss");
    world.observe().await;
    assert_eq!(world.events(EventKind::Repaired).await.len(), 1);
}

#[tokio::test]
async fn a_group_whose_listing_is_cut_off_is_split_until_the_pulse_sees_all_again() {
    let world = World::new(Setup::default()).await;
    world.apply(orgs(6)).await;
    let privileges = "SELECT, INSERT, UPDATE, DELETE, TRUNCATE";
    let tables = String::from_iter((0..210).map(|n| format!("CREATE TABLE WIDE.PUBLIC.T{n} (A INT);")));
    world.outside(ADMIN, &format!("CREATE DATABASE WIDE; {tables}")).await;
    for role in world.members(GROUP).await.iter().filter(|it| !it.starts_with("ORG0")) {
        world
            .outside(ADMIN, &format!("GRANT {privileges} ON ALL TABLES IN SCHEMA WIDE.PUBLIC TO ROLE {role}"))
            .await;
    }
    world.pass(MINUTE * 2).await;
    assert_eq!((world.members(GROUP).await.len(), world.members("EVERGRANT__GROUP_2").await.len()), (8, 4));
    world.outside(ADMIN, &REVOKE.replace("FJORD", "ORG0")).await;
    world.pass(MINUTE).await;
    assert_eq!(world.events(EventKind::Repaired).await.len(), 1);
}

#[tokio::test]
async fn an_orgs_proxy_roles_are_granted_in_one_statement_and_one_by_one_if_that_is_refused() {
    for is_refused in [false, true] {
        let world = World::green(Setup::default(), &["fjord"]).await;
        let proxies =
            world.members("FJORD__F_APPS_RUNNER").await.into_iter().filter(|it| it.ends_with("__ROLE"));
        let proxies = Vec::from_iter(proxies);
        assert!(proxies.len() > 1);
        world.account.fault("^GRANT ROLE .*,", "sql_error", is_refused.into()).await;
        let revokes = proxies.iter().map(|it| format!("REVOKE ROLE {it} FROM ROLE FJORD__F_APPS_RUNNER;"));
        world.outside(ADMIN, &String::from_iter(revokes)).await;
        let sent = world.sql_during(world.pass(MINUTE)).await;
        assert_eq!(
            sent.iter().filter(|it| is_write(it)).count(),
            1 + usize::from(is_refused) * proxies.len()
        );
        world.assert_green().await;
    }
}
