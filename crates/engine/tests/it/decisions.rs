//! What the engine plans, writes and shows through a broad set of histories, as snapshots.
//!
//! A change to one of these files is a change to a decision. Review it with `cargo insta review`.

use std::{collections::BTreeSet, sync::LazyLock, time::Duration};

use evergrant_api::*;
use evergrant_catalog::{Catalog, Dashboard};
use evergrant_core::{Mode, *};
use evergrant_sandbox::Options;
use regex::Regex;
use serde_json::{Value, json};

use crate::world::*;

const ANA: &str = "ana@fjord.example";

/// What differs between two runs of one history.
static VARYING: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
    [
        (r"(?s)\$\$.*\$\$", "<body>"),
        (r"'MII[^']*'", "<key>"),
        (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC", "<time>"),
        (r"[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{22,24}\b", "<id>"),
        (r"\s+", " "),
    ]
    .map(|(pattern, stand_in)| (Regex::new(pattern).unwrap(), stand_in))
});

fn steady(text: &str) -> String {
    VARYING.iter().fold(text.into(), |text, (regex, stand_in)| regex.replace_all(&text, *stand_in).into())
}

struct History {
    world: World,
    text: String,
    statements_seen: u64,
    requests_seen: u64,
    events_seen: usize,
}

impl History {
    async fn of(world: World) -> History {
        let mut history =
            History { world, text: String::new(), statements_seen: 0, requests_seen: 0, events_seen: 0 };
        history.outcome().await;
        history.text.clear();
        history
    }

    async fn green(setup: Setup, orgs: &[&str]) -> History {
        History::of(World::green(setup, orgs).await).await
    }

    /// Sorted, since scopes are worked on side by side.
    fn list(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        let mut lines = Vec::from_iter(lines.into_iter().map(|line| steady(&line)));
        lines.sort();
        lines.iter().for_each(|line| self.text += &format!("{label}: {line}\n"));
    }

    async fn preview(&mut self, title: &str, edit: &Edit) {
        self.text += &format!("\n# {title}\n");
        let plan = self.world.engine.plan(&admin(), edit).await.unwrap();
        self.steps("plan", plan.steps);
        self.list(
            "held",
            plan.held.iter().map(|it| format!("{} | {} {:?}", it.resource, it.reason, it.held_by)),
        );
        self.list("approve", plan.approvals);
    }

    fn steps(&mut self, label: &str, steps: Vec<PlanStep>) {
        self.list(label, steps.iter().map(|it| format!("{} | {} | after {:?}", it.action, it.sql, it.after)));
    }

    async fn outcome(&mut self) {
        self.world.settle().await;
        let writes = self.world.writes(self.statements_seen).await;
        self.statements_seen = self.world.mark().await;
        self.list("wrote", writes);
        let requests = self.world.account.sigma().log(self.requests_seen).await;
        self.requests_seen = requests.last().map_or(self.requests_seen, |it| it.seq);
        let writes = requests.iter().filter(|it| it.method != "GET" && it.path != "/v2/auth/token");
        self.list("wrote", writes.map(|it| format!("{} {}", it.method, it.path)));

        let resources = self.world.resources().await;
        let open = resources.iter().filter(|it| it.state != State::Synced);
        self.list(
            "state",
            open.map(|it| {
                let ResourceView { id, state, held_by, waiting_for, detail, fix_sql, .. } = it;
                format!("{id} | {state} {held_by:?} {waiting_for:?} {detail:?} {fix_sql:?}")
            }),
        );
        self.text += &format!("resources: {}\n", resources.len());
        let findings = self.world.findings().await;
        self.list(
            "finding",
            findings.iter().map(|it| {
                // An acceptance is stored under the id. These ids rest on nothing that varies.
                let is_steady = matches!(it.kind, FindingKind::CrossOrgAccess | FindingKind::UnexpectedGrant)
                    && !it.grants.is_empty();
                let id = if is_steady { &it.id[..8] } else { "" };
                format!("{} {id} {:?} blocks {} | {}", it.kind, it.orgs, it.blocks_repair, it.detail)
            }),
        );
        let events = self.world.engine.events(&admin(), &Filter::default()).await.unwrap();
        let new = &events[..events.len() - self.events_seen];
        self.events_seen = events.len();
        self.list(
            "event",
            new.iter().map(|it| format!("{} {} | {} > {}", it.kind, it.name, it.before, it.after)),
        );
    }

    async fn edit(&mut self, title: &str, edit: Edit) {
        let edit = Edit { yes: true, force: true, ..edit };
        self.preview(title, &edit).await;
        self.world.engine.apply(&admin(), &edit).await.unwrap();
        self.outcome().await;
    }

    async fn apply(&mut self, title: &str, catalog: Catalog) {
        self.edit(title, Edit { catalog, prune: true, ..Edit::default() }).await;
    }

    async fn patch(&mut self, title: &str, patch: Value) {
        self.edit(title, Edit { patch: Some(patch), ..Edit::default() }).await;
    }

    /// Plans, and then has everything reread.
    async fn reread(&mut self, title: &str) {
        self.world.clock.advance(MINUTE / 10);
        self.preview(title, &Edit::default()).await;
        self.world.engine.observe(&admin()).await.unwrap();
        self.outcome().await;
    }

    async fn outside(&mut self, script: &str) {
        self.world.outside(ADMIN, script).await;
        self.reread(&steady(script)).await;
    }

    async fn in_sigma(&mut self, title: &str, method: &str, path: String, body: Value) {
        self.world.account.sigma().call(method, &path, body).await;
        self.requests_seen = self.world.account.sigma().log(0).await.last().unwrap().seq;
        self.reread(title).await;
    }

    async fn after(&mut self, title: &str, action: impl AsyncFnOnce(&World)) {
        self.text += &format!("\n# {title}\n");
        action(&self.world).await;
        self.outcome().await;
    }

    async fn accept(&mut self, kind: FindingKind) {
        self.after(&format!("accept {kind}"), async |world| {
            for finding in world.findings().await.iter().filter(|it| it.kind == kind) {
                world.engine.accept(&admin(), &finding.id, None).await.unwrap();
            }
        })
        .await;
    }

    async fn unlock(&mut self, name: &str) {
        self.after(&format!("unlock {name}"), async |world| world.unlock(name).await).await;
    }

    async fn run(&mut self, path: &str) {
        self.after(&format!("run {path}"), async |world| world.assert_runs(path).await).await;
    }

    fn check(self, name: &str) {
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, self.text.trim());
        });
    }
}

#[tokio::test]
async fn an_org_is_set_up_changed_and_removed() {
    let mut history = History::of(World::new(Setup::default()).await).await;
    history.apply("set up", sample(&["prairie"])).await;
    history.run("prairie/delays/default").await;
    history.run("prairie/fuel_cost/heavy").await;
    let change = |change: Value| json!({"orgs": {"prairie": change}});
    history.patch("resize", change(json!({"warehouse": {"size": "medium"}}))).await;
    history.patch("upgrade", change(json!({"installs": {"delays": {"version": 2}}}))).await;
    history.run("prairie/delays/default").await;
    history
        .patch("drop a variant", change(json!({"installs": {"fuel_cost": {"variants": {"heavy": null}}}})))
        .await;
    history.patch("uninstall", change(json!({"installs": {"fuel_cost": null}}))).await;
    history.patch("suspend", change(json!({"suspended": true}))).await;
    history.patch("resume", change(json!({"suspended": false}))).await;
    history.patch("remove", change(Value::Null)).await;
    let purge = PurgeRequest { name: "prairie".into(), confirm: "prairie".into() };
    history.after("purge", async |world| _ = world.engine.purge(&admin(), &purge).await.unwrap()).await;
    history.check("lifecycle");
}

#[tokio::test]
async fn each_kind_of_drift_is_repaired() {
    let mut history = History::green(Setup::default(), &["fjord"]).await;
    history.run("fjord/delays/default").await;
    for script in [
        "REVOKE USAGE ON WAREHOUSE FJORD__WH FROM ROLE FJORD__F_APPS_RUNNER",
        "ALTER WAREHOUSE FJORD__WH SET WAREHOUSE_SIZE = LARGE AUTO_RESUME = FALSE",
        "DROP WAREHOUSE FJORD__WH",
        "ALTER USER FJORD__VIEWER SET DEFAULT_ROLE = PUBLIC",
        "DROP USER FJORD__VIEWER",
        "DROP ROLE FJORD__DELAYS_APP__2__READER",
        "DROP ROLE FJORD__F_APPS_RUNNER",
        "ALTER SCHEMA FJORD__DB.DELAYS__DEFAULT DISABLE MANAGED ACCESS",
        "REVOKE SELECT ON ALL TABLES IN SCHEMA FJORD__DB.DELAYS__DEFAULT FROM ROLE FJORD__DELAYS_APP__2__READER",
        "DROP SCHEMA FJORD__DB.DELAYS",
        &format!("CREATE OR REPLACE ROLE {PROXY}"),
        &format!("CREATE OR REPLACE TABLE {SHIPMENTS} AS SELECT * FROM {SHIPMENTS}"),
    ] {
        history.outside(script).await;
    }
    history.check("drift");
}

#[tokio::test]
async fn what_a_person_may_have_meant_stays_until_it_is_unlocked() {
    let mut history = History::green(Setup::default(), &["fjord"]).await;
    for (script, name) in [
        ("ALTER USER FJORD__RUNNER SET DISABLED = TRUE", "FJORD__RUNNER"),
        ("ALTER USER FJORD__VIEWER UNSET RSA_PUBLIC_KEY", "FJORD__VIEWER"),
        ("DROP SCHEMA FJORD__DB.DELAYS__DEFAULT", "FJORD__DB.DELAYS__DEFAULT"),
        ("DROP DATABASE FJORD__DB", "FJORD__DB"),
    ] {
        history.outside(script).await;
        history.after("retry", async |world| world.retry(Filter::default()).await).await;
        history.unlock(name).await;
    }
    history.run("fjord/delays/default").await;
    history.check("locks");
}

#[tokio::test]
async fn a_name_that_is_taken_waits_for_a_person() {
    let mut history = History::of(World::new(Setup::default()).await).await;
    let taken = format!(
        "CREATE DATABASE COVE__DB; CREATE WAREHOUSE COVE__WH; CREATE ROLE COVE__F_APPS_VIEWER; CREATE ROLE {PROXY};
         GRANT USAGE ON DATABASE TIDEWATER_TMS TO ROLE {PROXY}"
    );
    history.world.outside(ADMIN, &taken).await;
    history
        .patch("set up", json!({"sources": {SHIPMENTS: {}}, "orgs": {"cove": {"reads": [SHIPMENTS]}}}))
        .await;
    history.accept(FindingKind::NameTaken).await;
    history.accept(FindingKind::UnexpectedGrant).await;
    history.patch("remove", json!({"orgs": {"cove": null}})).await;
    history.check("taken_names");
}

#[tokio::test]
async fn a_repair_that_would_spread_a_leak_is_held() {
    let mut history = History::green(Setup::default(), &["fjord", "tidewater"]).await;
    let private = "TIDEWATER_TMS__EXPORT__SHIPMENTS__ROLE";
    history.outside(&format!("GRANT ROLE {private} TO ROLE FJORD__F_APPS_RUNNER")).await;
    history.outside(&format!("REVOKE SELECT ON TABLE {PRIVATE} FROM ROLE {private}")).await;
    history
        .after("revoke", async |world| {
            let finding = world.findings().await.into_iter().find(|it| !it.grants.is_empty()).unwrap();
            world.engine.revoke(&admin(), &finding.id, &RevokeRequest::default()).await.unwrap();
            world.settle().await;
            world.observe().await;
        })
        .await;
    history.outside(&format!("GRANT SELECT ON TABLE {PRIVATE} TO ROLE PUBLIC")).await;
    history
        .outside("GRANT ROLE EVERGRANT TO ROLE SYSADMIN; GRANT ROLE FJORD__F_APPS_VIEWER TO ROLE USERADMIN")
        .await;
    history.check("leaks");
}

#[tokio::test]
async fn a_source_is_lost_and_comes_back() {
    let mut history = History::green(Setup::default(), &["alpine"]).await;
    history.outside(&format!("ALTER TABLE {SHIPMENTS} RENAME TO FREIGHT.TRACKING.AWAY")).await;
    history.after("the grace ends", async |world| world.pass(HOUR).await).await;
    history.outside(&format!("CREATE TABLE {SHIPMENTS} AS SELECT * FROM FREIGHT.TRACKING.AWAY")).await;
    history
        .outside("REVOKE SELECT ON TABLE FREIGHT.PRICES.DIESEL FROM ROLE FREIGHT__PRICES__DIESEL__ROLE")
        .await;
    history.outside("DROP ROLE ESTIMATES_WRITER").await;
    history.outside("CREATE ROLE ESTIMATES_WRITER").await;
    history.check("sources");
}

#[tokio::test]
async fn without_manage_grants_a_rebuilt_shared_needs_its_owner() {
    let mut history = History::green(Setup::least_privilege(), &["fjord"]).await;
    history.world.rebuild_shipments().await;
    history.reread("rebuild").await;
    history
        .world
        .outside(OWNER, &format!("GRANT SELECT ON TABLE {SHIPMENTS} TO ROLE EVERGRANT WITH GRANT OPTION"))
        .await;
    history.reread("the owner grants").await;
    history.outside("REVOKE CREATE ROLE ON ACCOUNT FROM ROLE EVERGRANT; DROP WAREHOUSE FJORD__WH").await;
    history.outside("GRANT CREATE ROLE ON ACCOUNT TO ROLE EVERGRANT").await;
    history.check("least_privilege");
}

#[tokio::test]
async fn a_refused_write_gets_three_tries_and_a_flapping_grant_a_pause() {
    let mut history = History::green(Setup::default(), &["fjord"]).await;
    history.world.account.fail_with("^GRANT USAGE ON WAREHOUSE", "no", 3).await;
    let revoke = "REVOKE USAGE ON WAREHOUSE FJORD__WH FROM ROLE FJORD__F_APPS_RUNNER";
    history.outside(revoke).await;
    history.after("retry", async |world| world.retry(Filter::default()).await).await;
    history.run("fjord/delays/default").await;
    history.outside(revoke).await;
    history.outside(revoke).await;
    history.world.account.fail_with("^DROP WAREHOUSE", "no", 3).await;
    history.patch("remove", json!({"orgs": {"fjord": null}})).await;
    history.after("retry", async |world| world.retry(Filter::default()).await).await;
    history.check("tries");
}

#[tokio::test]
async fn observe_mode_and_a_freeze_write_nothing() {
    let mut history = History::green(Setup::default(), &["fjord"]).await;
    history.patch("observe", json!({"orgs": {"fjord": {"mode": Mode::Observe}}})).await;
    history.outside("DROP WAREHOUSE FJORD__WH").await;
    history
        .patch("uninstall", json!({"orgs": {"fjord": {"installs": {"delays": null}, "suspended": true}}}))
        .await;
    history
        .after("freeze", async |world| _ = world.engine.freeze(&admin(), Default::default()).await.unwrap())
        .await;
    history.patch("repair", json!({"orgs": {"fjord": {"mode": null}}})).await;
    history.after("unfreeze", async |world| _ = world.engine.unfreeze(&admin(), None).await.unwrap()).await;
    history
        .after("remove what was left", async |world| {
            for left in world.findings().await.iter().filter(|it| it.kind == FindingKind::LeftInPlace) {
                world.engine.remove_left(&admin(), &left.id).await.unwrap();
                world.settle().await;
            }
        })
        .await;
    history.check("modes");
}

#[tokio::test]
async fn an_org_is_adopted_released_adopted_and_removed() {
    let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
    let key = evergrant_sqlapi::KeyPair::generate().unwrap().public_key();
    let legacy = format!(
        "CREATE DATABASE FJORD__DB; CREATE SCHEMA FJORD__DB.DELAYS__DEFAULT; CREATE WAREHOUSE FJORD__WH;
         CREATE ROLE FJORD__F_APPS_RUNNER; CREATE USER FJORD__RUNNER TYPE = SERVICE RSA_PUBLIC_KEY = '{key}';
         GRANT ROLE FJORD__F_APPS_RUNNER TO USER FJORD__RUNNER; GRANT USAGE ON DATABASE FJORD__DB TO ROLE FJORD__F_APPS_RUNNER"
    );
    world.outside(ADMIN, &legacy).await;
    let mut catalog = sample(&["fjord"]);
    catalog.orgs.iter_mut().for_each(|(_, org)| org.mode = Some(Mode::Observe));
    let mut history = History::of(world).await;
    history.apply("observe", catalog).await;
    for repair in [false, true] {
        let request = AdoptRequest {
            account: Default::default(),
            orgs: vec!["fjord".into()],
            all: false,
            repair,
            yes: true,
        };
        history.text += &format!("\n# adopt, with repair {repair}\n");
        let adoption = history.world.engine.adopt(&admin(), &request).await.unwrap();
        history.list("object", adoption.objects);
        history.steps("takeover", adoption.takeover);
        history.steps("repair", adoption.repairs);
        history.outcome().await;
        if !repair {
            let request = ReleaseRequest { org: "fjord".into() };
            history
                .after("release", async |world| _ = world.engine.release(&admin(), &request).await.unwrap())
                .await;
        }
    }
    history.patch("remove", json!({"orgs": {"fjord": null}})).await;
    history.check("adoption");
}

/// Fjord, with a member and a dashboard for each version.
async fn with_sigma() -> (History, Catalog) {
    let sandbox = Options { sigma_lag: Duration::from_secs(2), ..Options::default() };
    let world = World::new(Setup { sigma: true, sandbox, ..Setup::default() }).await;
    let workbook = world.account.sigma().publish("Delays", &["v1", "v2"]).await;
    world.clock.advance(MINUTE);
    let mut catalog = sample(&["fjord"]);
    for (number, version) in &mut catalog.apps.get_mut(&key("delays")).unwrap().versions {
        let (workbook, tag) = (workbook.clone(), Some(format!("v{number}")));
        version.dashboard = Some(Dashboard { workbook, tag, database_attribute: "org_db".into() });
    }
    catalog.orgs.iter_mut().for_each(|(_, org)| org.members = BTreeSet::from([ANA.into()]));
    (History::of(world).await, catalog)
}

#[tokio::test]
async fn a_dashboard_is_set_up_changed_and_removed() {
    let (mut history, catalog) = with_sigma().await;
    history.apply("set up", catalog).await;
    history.run("fjord/delays/default").await;
    let change = |change: Value| json!({"orgs": {"fjord": change}});
    history.patch("another member", change(json!({"members": ["bo@fjord.example"]}))).await;
    history.patch("the first again", change(json!({"members": [ANA]}))).await;
    history.patch("another version", change(json!({"installs": {"delays": {"version": 1}}}))).await;
    history.run("fjord/delays/default").await;
    history
        .after("rotate", async |world| {
            world.engine.rotate_service_keys(&admin(), &RotateRequest::default()).await.unwrap();
        })
        .await;
    history.after("the overlap ends", async |world| world.pass(MINUTE * 11).await).await;
    history.patch("suspend", change(json!({"suspended": true}))).await;
    history.patch("resume", change(json!({"suspended": false}))).await;
    history.patch("remove", change(Value::Null)).await;
    history.check("dashboard_lifecycle");
}

#[tokio::test]
async fn each_kind_of_drift_in_sigma_is_repaired() {
    let (history, catalog) = with_sigma().await;
    history.world.apply(catalog).await;
    let mut history = History::of(history.world).await;
    let path = async |history: &History| format!("/v2/teams/{}", history.world.team().await);
    let renamed = json!({"name": "Friends", "visibility": "public"});
    history.in_sigma("rename the team", "PATCH", path(&history).await, renamed).await;
    history.in_sigma("delete the team", "DELETE", path(&history).await, Value::Null).await;
    history.in_sigma("archive the connection", "DELETE", history.world.connection().await, Value::Null).await;
    let attribute = history.world.id_of("/v2/user-attributes", "org_db", "userAttributeId").await;
    history
        .in_sigma("delete the attribute", "DELETE", format!("/v2/user-attributes/{attribute}"), Value::Null)
        .await;
    let member = history.world.id_of("/v2.1/members", ANA, "memberId").await;
    history.in_sigma("deactivate the member", "DELETE", format!("/v2/members/{member}"), Value::Null).await;
    history.unlock(ANA).await;
    history.outside("ALTER USER FJORD__VIEWER SET DISABLED = TRUE").await;
    history.unlock("FJORD__VIEWER").await;
    history.check("dashboard_drift");
}

#[tokio::test]
async fn what_others_made_in_sigma_is_used_and_never_removed() {
    let (history, mut catalog) = with_sigma().await;
    let sigma = history.world.account.sigma();
    sigma.call("POST", "/v2/teams", json!({"name": "FJORD__TEAM", "visibility": "private"})).await;
    sigma.call("POST", "/v2/user-attributes", json!({"name": "org_db"})).await;
    history.world.clock.advance(MINUTE);
    let versions = &mut catalog.apps.get_mut(&key("delays")).unwrap().versions;
    versions.get_mut(&2).unwrap().dashboard.as_mut().unwrap().tag = Some("v3".into());
    let mut history = History::of(history.world).await;
    history.apply("set up", catalog).await;
    history.accept(FindingKind::NameTaken).await;
    history.patch("observe", json!({"orgs": {"fjord": {"mode": "observe", "members": []}}})).await;
    history.patch("repair", json!({"orgs": {"fjord": {"mode": null}}})).await;
    history.patch("remove", json!({"orgs": {"fjord": null}})).await;
    history.check("dashboard_of_others");
}
