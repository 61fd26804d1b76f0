//! Sigma: links, drift, upgrades and outages. Its lists lag by two seconds throughout.

use std::time::Duration;

use evergrant_api::*;
use evergrant_catalog::{Catalog, Dashboard};
use evergrant_core::*;
use evergrant_engine::Error;
use evergrant_sandbox::{Options, Switch};
use serde_json::{Value, json};

use crate::world::*;

const ANA: &str = "ana@fjord.example";
const BO: &str = "bo@tidewater.example";
const FJORD: &str = "<td>Coast</td><td>18</td>";
const TIDEWATER: &str = "<td>Coast</td><td>9</td>";

/// Each version of `delays` has a tag of one workbook, and each org a member.
async fn prepare(orgs: &[&str], switches: &[Switch]) -> (World, Catalog, String) {
    let sandbox =
        Options { sigma_lag: Duration::from_secs(2), switches: switches.to_vec(), ..Options::default() };
    let world = World::new(Setup { sigma: true, sandbox, ..Setup::default() }).await;
    let workbook = world.account.sigma().publish("Delays", &["v1", "v2"]).await;
    world.clock.advance(MINUTE);
    let mut catalog = sample(orgs);
    for (number, version) in &mut catalog.apps.get_mut(&key("delays")).unwrap().versions {
        version.dashboard = Some(Dashboard {
            workbook: workbook.clone(),
            tag: Some(format!("v{number}")),
            database_attribute: "org_db".into(),
        });
    }
    for (name, org) in &mut catalog.orgs {
        org.members.insert(if name.as_str() == "tidewater" { BO } else { ANA }.into());
    }
    (world, catalog, workbook)
}

async fn fjord(switches: &[Switch]) -> (World, String) {
    let (world, catalog, workbook) = prepare(&["fjord"], switches).await;
    world.apply(catalog).await;
    world.assert_green().await;
    world.assert_runs("fjord/delays/default").await;
    (world, workbook)
}

impl World {
    async fn link(&self, org: &str, member: &str) -> Result<Embed, Error> {
        self.engine
            .embed(
                &admin(),
                &EmbedRequest { org: org.into(), app: "delays".into(), variant: None, member: member.into() },
            )
            .await
    }

    async fn page(&self, org: &str, member: &str) -> String {
        let (status, page) = self.account.sigma().open(&self.link(org, member).await.unwrap().url).await;
        assert_eq!(status, 200, "{page}");
        page
    }

    pub async fn id_of(&self, list: &str, name: &str, field: &str) -> String {
        let all = self.account.sigma().list(list).await;
        all.iter().find(|it| it["name"] == name || it["email"] == name).unwrap_or_else(|| panic!("{all:?}"))
            [field]
            .as_str()
            .unwrap()
            .into()
    }

    pub async fn team(&self) -> String {
        self.id_of("/v2.1/teams", "FJORD__TEAM", "teamId").await
    }

    pub async fn connection(&self) -> String {
        format!(
            "/v2/connections/{}",
            self.id_of("/v2/connections", "FJORD__CONNECTION", "connectionId").await
        )
    }

    /// Connections (archived ones too), teams, attributes, active embed members, and teams' grants.
    async fn census(&self) -> [usize; 5] {
        let sigma = self.account.sigma();
        let teams = sigma.list("/v2.1/teams").await;
        let mut grants = 0;
        for team in &teams {
            grants +=
                sigma.list(&format!("/v2/grants?teamId={}", team["teamId"].as_str().unwrap())).await.len();
        }
        let members = sigma.list("/v2.1/members").await.iter().filter(|it| it["userKind"] == "embed").count();
        [
            sigma.list("/v2/connections?includeArchived=true").await.len(),
            teams.len(),
            sigma.list("/v2/user-attributes").await.len(),
            members,
            grants,
        ]
    }

    /// Lets an outside change reach the lists, and has everything reread.
    async fn look_again(&self) {
        self.clock.advance(MINUTE / 10);
        self.observe().await;
    }

    async fn broken_link(&self) -> Option<String> {
        let request = WhyRequest {
            org: Some("fjord".into()),
            app: Some("delays".into()),
            member: Some(ANA.into()),
            ..WhyRequest::default()
        };
        self.clock.advance(MINUTE / 10);
        let diagnosis = self.ask(request).await;
        let broken =
            diagnosis.dashboard.iter().find(|link| link.ok != Some(true)).map(|link| link.link.clone());
        assert_eq!(
            diagnosis.cause,
            if broken.is_some() { Cause::ReaderAccessMissing } else { Cause::None },
            "{diagnosis:#?}"
        );
        broken
    }

    async fn sigma_writes(&self) -> usize {
        self.account
            .sigma()
            .log(0)
            .await
            .iter()
            .filter(|it| it.method != "GET" && it.path != "/v2/auth/token")
            .count()
    }
}

#[tokio::test]
async fn a_link_shows_a_member_their_own_numbers_once_and_nobody_else_gets_one() {
    let (world, catalog, _) = prepare(&["fjord", "tidewater"], &[]).await;
    let plan =
        world.engine.plan(&admin(), &Edit { catalog: catalog.clone(), ..Edit::default() }).await.unwrap();
    assert_eq!((plan.held, world.sigma_writes().await), (vec![], 0));
    world.apply(catalog.clone()).await;
    world.assert_green().await;
    world.apply(catalog).await;
    world.look_again().await;
    assert_eq!(
        world.sigma_writes().await,
        plan.steps.iter().filter(|step| step.sql.starts_with("-- Sigma: ")).count()
    );
    let in_sigma = world.resources().await.into_iter().filter(|view| view.id.starts_with("sigma:"));
    assert_eq!(
        in_sigma.filter(|view| view.kind.starts_with("sigma_") && view.impact == Impact::Dashboard).count(),
        4 + 2 * 6
    );

    assert_eq!(world.broken_link().await.unwrap(), "output_table");
    world.assert_runs("fjord/delays/default").await;
    world.assert_runs("tidewater/delays/default").await;
    let (ours, theirs) = (world.page("fjord", " Ana@Fjord.example").await, world.page("tidewater", BO).await);
    assert!(
        ours.contains(FJORD)
            && !ours.contains("TIDEWATER")
            && theirs.contains(TIDEWATER)
            && !theirs.contains("FJORD"),
        "{ours}{theirs}"
    );
    assert!(matches!(world.link("tidewater", ANA).await, Err(Error::NotFound(_))));
    let (sigma, link) = (world.account.sigma(), world.link("fjord", ANA).await.unwrap());
    assert_eq!((sigma.open(&link.url).await.0, sigma.open(&link.url).await.0), (200, 401));

    // Even with the other org's database as its value, the team has only its own connection.
    let values = format!(
        "/v2/user-attributes/{}/teams",
        world.id_of("/v2/user-attributes", "org_db", "userAttributeId").await
    );
    sigma.call("POST", &values, json!({"assignments": [{"teamId": world.team().await, "value": {"type": "string", "val": "TIDEWATER__DB"}}]})).await;
    let (status, page) = sigma.open(&world.link("fjord", ANA).await.unwrap().url).await;
    assert!(status == 502 && !page.contains(TIDEWATER), "{page}");
    world.look_again().await;

    // A connection that someone points at another user is signed for by nobody.
    let stranger = evergrant_sqlapi::KeyPair::generate().unwrap();
    let (public, private) =
        (stranger.public_key(), secrecy::ExposeSecret::expose_secret(&stranger.to_pem()).to_owned());
    world.outside(ADMIN, &format!("CREATE USER SPY TYPE = SERVICE RSA_PUBLIC_KEY = '{public}'; GRANT ROLE TIDEWATER__F_APPS_VIEWER TO USER SPY")).await;
    let details = json!({"type": "snowflake", "authType": "key-pair", "account": evergrant_sandbox::ACCOUNT, "user": "SPY",
        "role": "TIDEWATER__F_APPS_VIEWER", "warehouse": "TIDEWATER__WH", "privateKey": private});
    sigma
        .call("PUT", &world.connection().await, json!({"name": "FJORD__CONNECTION", "details": details}))
        .await;
    assert!(matches!(world.link("fjord", ANA).await, Err(Error::Conflict(_))));
    world.settle().await;
    assert!(world.page("fjord", ANA).await.contains(FJORD));
    world.outside(ADMIN, "DROP USER SPY").await;

    // One person in two orgs is another member in each.
    world.patch(json!({"orgs": {"tidewater": {"members": [ANA]}}})).await;
    assert!(
        world.page("tidewater", ANA).await.contains(TIDEWATER)
            && world.page("fjord", ANA).await.contains(FJORD)
    );
    assert!(matches!(world.link("tidewater", BO).await, Err(Error::NotFound(_))));
    assert_eq!(world.census().await, [2, 2, 1, 2, 2]);

    world.patch(json!({"orgs": {"fjord": {"suspended": true}}})).await;
    world.look_again().await;
    assert!(matches!(world.link("fjord", ANA).await, Err(Error::Conflict(why)) if why.contains("suspended")));
    world.assert_green().await;
    world.patch(json!({"orgs": {"fjord": {"suspended": false}, "tidewater": {"members": [BO]}}})).await;
    assert!(
        world.page("fjord", ANA).await.contains(FJORD)
            && world.page("tidewater", BO).await.contains(TIDEWATER)
    );
    assert_eq!(world.findings().await, []);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn each_outside_change_is_named_by_why_and_then_mended_without_a_duplicate() {
    let (world, _) = fjord(&[]).await;
    let sigma = world.account.sigma();
    let changes = [
        "sigma_team",
        "sigma_connection",
        "sigma_grant",
        "sigma_attribute_value",
        "sigma_team_member",
        "renamed",
        "attribute",
        "reader_role",
    ];
    for change in changes {
        let (team, attribute) =
            (world.team().await, world.id_of("/v2/user-attributes", "org_db", "userAttributeId").await);
        let (method, path, body, broken) = match change {
            "sigma_team" => ("DELETE", format!("/v2/teams/{team}"), Value::Null, change),
            "sigma_connection" => ("DELETE", world.connection().await, Value::Null, change),
            "sigma_grant" => {
                let grant = sigma.list(&format!("/v2/grants?teamId={team}")).await.remove(0);
                ("DELETE", format!("/v2/grants/{}", grant["grantId"].as_str().unwrap()), Value::Null, change)
            }
            "sigma_attribute_value" => {
                let body =
                    json!({"assignments": [{"teamId": team, "value": {"type": "string", "val": "OTHER"}}]});
                ("POST", format!("/v2/user-attributes/{attribute}/teams"), body, change)
            }
            "sigma_team_member" => (
                "PATCH",
                format!("/v2/teams/{team}/members"),
                json!({"remove": [world.id_of("/v2.1/members", ANA, "memberId").await]}),
                change,
            ),
            "renamed" => (
                "PATCH",
                format!("/v2/teams/{team}"),
                json!({"name": "Friends", "visibility": "public"}),
                "sigma_team",
            ),
            "attribute" => {
                ("DELETE", format!("/v2/user-attributes/{attribute}"), Value::Null, "sigma_attribute_value")
            }
            _ => {
                world
                    .outside(ADMIN, "REVOKE ROLE FJORD__DELAYS_APP__2__READER FROM ROLE FJORD__F_APPS_VIEWER")
                    .await;
                ("GET", "/v2/whoami".into(), Value::Null, change)
            }
        };
        sigma.call(method, &path, body).await;
        assert_eq!(world.broken_link().await.as_deref(), Some(broken), "{change}");
        let drifts = world.events(EventKind::Drift).await.len();
        world.look_again().await;
        world.assert_green().await;
        assert!(world.events(EventKind::Drift).await.len() > drifts, "{change}");
        assert_eq!(
            (world.census().await, world.broken_link().await, world.findings().await),
            ([1; 5], None, vec![]),
            "{change}"
        );
        assert!(world.page("fjord", ANA).await.contains(FJORD), "{change}");
    }
    assert_eq!(world.events(EventKind::Failed).await, []);
    let drift = world.events(EventKind::Drift).await.pop().unwrap();
    assert_eq!((&*drift.resource, drift.attribution), ("sigma:team:fjord", Some(Attribution::NoHistory)));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn what_only_a_person_can_mend_is_one_red() {
    let (world, workbook) = fjord(&[]).await;
    let sigma = world.account.sigma();

    sigma.delete(&format!("/v2/files/{workbook}")).await;
    world.look_again().await;
    let red = world.the_one_red().await;
    assert_eq!((&*red.kind, red.contact.as_deref()), ("sigma_workbook", Some("analytics@example.com")));
    assert_eq!(world.broken_link().await.unwrap(), "sigma_workbook");
    sigma.call("PATCH", &format!("/v2/files/{workbook}"), json!({"restore": true})).await;
    world.pass(MINUTE * 2).await;
    world.assert_green().await;

    sigma.delete(&format!("/v2/members/{}", world.id_of("/v2.1/members", ANA, "memberId").await)).await;
    world.look_again().await;
    assert_eq!(world.the_one_red().await.kind, "sigma_member");
    assert!(world.link("fjord", ANA).await.is_err());
    world.unlock(ANA).await;
    world.assert_green().await;

    // The connection fails its test, and is not the cause.
    world.outside(ADMIN, "ALTER USER FJORD__VIEWER SET DISABLED = TRUE").await;
    world.look_again().await;
    assert_eq!(world.the_one_red().await.kind, "user");
    world.unlock("FJORD__VIEWER").await;
    world.assert_green().await;
    assert!(world.page("fjord", ANA).await.contains(FJORD), "it has the new key");

    sigma.delete(&format!("/v2/teams/{}", world.team().await)).await;
    let outsider = sigma
        .call("POST", "/v2/members", json!({"email": BO, "firstName": "B", "lastName": "O"}))
        .await["memberId"]
        .clone();
    sigma.call("POST", "/v2/teams", json!({"name": "FJORD__TEAM", "members": [outsider]})).await;
    world.look_again().await;
    assert_eq!((&*world.the_one_red().await.kind, world.census().await[4]), ("sigma_team", 0));
    assert!(world.link("fjord", ANA).await.is_err());
    world.accept(&world.the_one_finding(FindingKind::NameTaken).await).await;
    world.assert_green().await;
    assert!(
        world.the_one_finding(FindingKind::UnexpectedGrant).await.detail.contains(outsider.as_str().unwrap())
    );
}

#[tokio::test]
async fn a_lost_reply_to_each_kind_of_creation_makes_no_duplicate_and_removal_leaves_nothing() {
    let (world, catalog, _) = prepare(&["fjord"], &[]).await;
    for path in ["connections", "teams", "members", "user-attributes", "grants", "user-attributes/.+/teams"] {
        world.account.fault(&format!("^SIGMA POST /v2/{path}$"), "lost_reply", 1).await;
    }
    world.apply(catalog).await;
    world.pass(MINUTE * 3).await;
    world.assert_green().await;
    assert_eq!(
        (world.census().await, world.events(EventKind::Failed).await, world.findings().await),
        ([1; 5], vec![], vec![])
    );

    world.patch(json!({"orgs": {"fjord": null}})).await;
    world.look_again().await;
    assert_eq!(
        (world.census().await, world.account.sigma().list("/v2/connections").await),
        ([1, 0, 0, 0, 0], vec![])
    );
    assert_eq!((world.resources().await, world.plan().await.steps), (vec![], vec![]));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_upgrade_moves_the_team_after_the_first_success_and_never_leaves_it_without() {
    for switches in [&[][..], &[Switch::SigmaOneGrant]] {
        let (world, _) = fjord(switches).await;
        let shown = async || {
            (world.link("fjord", ANA).await.unwrap().version, world.page("fjord", ANA).await.contains("(v1)"))
        };
        world.patch(json!({"orgs": {"fjord": {"installs": {"delays": {"version": 1}}}}})).await;
        assert_eq!((shown().await, world.census().await[4]), ((2, false), 1));

        world.account.fail_with("^SIGMA POST /v2/grants", "not now", 100).await;
        world.assert_runs("fjord/delays/default").await;
        assert_eq!(shown().await, (2, false), "the old grant stays for as long as the new cannot be made");

        world.account.clear_faults().await;
        world.look_again().await;
        world.assert_green().await;
        assert_eq!((shown().await, world.census().await), ((1, true), [1; 5]));
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn with_either_service_down_the_other_goes_on_and_nothing_turns_red() {
    let (world, _) = fjord(&[]).await;
    world.account.fault("^SIGMA", "http_503", 1_000_000).await;
    world.rebuild_shipments().await;
    world.pulse().await;
    assert!(world.can_read("FJORD__F_APPS_RUNNER", SHIPMENTS).await);
    world.patch(json!({"orgs": {"cove": {"members": [BO], "installs": {"delays": {"version": 1}}}}})).await;
    world.assert_runs("cove/delays/default").await;
    world.look_again().await;
    assert_eq!(world.causes().await, ["sigma_unreachable"]);
    assert!(
        world
            .not_green()
            .await
            .iter()
            .all(|(id, (state, _))| id.starts_with("sigma:") && *state == State::Pending),
        "{:#?}",
        world.not_green().await
    );
    world.account.clear_faults().await;
    world.pass(MINUTE * 3).await;
    world.assert_green().await;

    world.account.fault("^SHOW|^DESC", "http_503", 1_000_000).await;
    world.account.sigma().delete(&format!("/v2/teams/{}", world.team().await)).await;
    world.look_again().await;
    assert_eq!((world.census().await, world.in_state(State::Failed).await), ([2, 2, 1, 2, 2], vec![]));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_dashboard_works_all_through_a_rotation_even_if_sigma_takes_the_new_key_late() {
    let (world, _) = fjord(&[]).await;
    let old = world.keys_of("FJORD__VIEWER").await;
    world.account.fault("^SIGMA PUT /v2/connections", "http_503", 1000).await;
    world.rotate().await;
    for _ in 0..3 {
        assert!(world.page("fjord", ANA).await.contains(FJORD));
        world.pass(MINUTE * 5).await;
    }
    assert_eq!(world.rotations().await, [RotationState::Current, RotationState::Overlapping]);

    world.account.clear_faults().await;
    for _ in 0..4 {
        world.pass(MINUTE * 3).await;
        assert!(world.page("fjord", ANA).await.contains(FJORD));
    }
    let new = world.keys_of("FJORD__VIEWER").await;
    assert!(new.len() == 1 && new != old, "{:?}", world.rotations().await);
    assert_eq!(world.events(EventKind::Drift).await, []);
    world.assert_green().await;
}

#[tokio::test]
async fn a_link_is_signed_only_for_an_embed_member_of_the_expected_account_type() {
    let (world, _) = fjord(&[]).await;
    let sigma = world.account.sigma();
    let others = [
        ("admin@vendor.example", "internal", "Admin"),
        ("staff@vendor.example", "internal", "View"),
        ("other@vendor.example", "embed", "Admin"),
    ];
    for (email, kind, account_type) in others {
        let member = json!({"email": email, "firstName": "A", "lastName": "B", "userKind": kind, "memberType": account_type});
        sigma.call("POST", "/v2/members", member).await;
    }
    let leaver = world.id_of("/v2.1/members", "staff@vendor.example", "memberId").await;
    sigma.delete(&format!("/v2/members/{leaver}")).await;
    world.clock.advance(MINUTE);
    let members = || sigma.list("/v2.1/members?includeArchived=true");
    let before = members().await;
    world.patch(json!({"orgs": {"fjord": {"members": [ANA, others[0].0, others[1].0, others[2].0]}}})).await;
    for (email, ..) in others {
        world.retry(Filter { id: Some(format!("sigma:member:{email}")), ..Filter::default() }).await;
        assert!(matches!(world.link("fjord", email).await, Err(Error::Conflict(_))), "{email}");
    }
    let findings = world.findings().await;
    assert_eq!(Vec::from_iter(findings.iter().map(|it| it.kind)), [FindingKind::UnfitMember; 3]);
    assert!(world.engine.accept(&admin(), &findings[0].id, None).await.is_err());
    world.patch(json!({"orgs": {"fjord": {"members": [ANA]}}})).await;
    assert_eq!(members().await, before);

    // One of the engine's own members is made an Admin, and asks for a link before any sweep.
    let ana = format!("/v2/members/{}", world.id_of("/v2.1/members", ANA, "memberId").await);
    sigma.call("PATCH", &ana, json!({"memberType": "Admin"})).await;
    assert!(world.link("fjord", ANA).await.unwrap_err().to_string().contains("Admin instead of View"));
    world.clock.advance(MINUTE);
    world.observe().await;
    assert_eq!(sigma.get(&ana).await["memberType"], "View");
    assert!(world.page("fjord", ANA).await.contains(FJORD));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_removed_org_leaves_in_sigma_a_team_that_was_adopted_and_all_that_observe_mode_covers() {
    let (world, catalog, _) = prepare(&["fjord", "tidewater"], &[]).await;
    world.account.sigma().call("POST", "/v2/teams", json!({"name": "FJORD__TEAM"})).await;
    world.clock.advance(MINUTE);
    world.apply(catalog).await;
    world.accept(&world.the_one_finding(FindingKind::NameTaken).await).await;
    world.patch(json!({"orgs": {"tidewater": {"mode": "observe"}}})).await;
    assert_eq!(world.census().await, [2, 2, 1, 2, 2]);

    world.patch(json!({"orgs": {"fjord": null, "tidewater": null}, "sources": {PRIVATE: null}})).await;
    world.observe().await;
    assert_eq!(world.census().await[1..], [2, 1, 1, 1]);
    for finding in world.findings().await.iter().filter(|it| it.kind == FindingKind::LeftInPlace) {
        world.engine.remove_left(&admin(), &finding.id).await.unwrap();
    }
    world.settle().await;
    assert_eq!(world.census().await[1..], [1, 0, 0, 0]);
    world.team().await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn each_variant_shows_the_dashboard_of_the_version_that_made_its_publication() {
    let (world, mut catalog, _) = prepare(&["fjord"], &[]).await;
    catalog.orgs.get_mut(&key("fjord")).unwrap().installs.insert(
        key("delays"),
        serde_json::from_value(json!({"version": 1, "variants": {"a": {}, "b": {}}})).unwrap(),
    );
    world.apply(catalog).await;
    let shown = async || {
        let mut shown = Vec::new();
        for variant in ["a", "b"] {
            let request = EmbedRequest {
                org: "fjord".into(),
                app: "delays".into(),
                variant: Some(variant.into()),
                member: ANA.into(),
            };
            let link = world.engine.embed(&admin(), &request).await.unwrap();
            let (_, page) = world.account.sigma().open(&link.url).await;
            assert!(
                page.contains(&format!("(v{})", link.version))
                    && page.contains("LATE_BY_DATE") == (link.version == 1),
                "{page}"
            );
            shown.push(link.version);
        }
        (shown, world.census().await[4])
    };
    world.assert_runs("fjord/delays/a").await;
    world.assert_runs("fjord/delays/b").await;
    world.patch(json!({"orgs": {"fjord": {"installs": {"delays": {"version": 2}}}}})).await;
    world.assert_runs("fjord/delays/a").await;
    world.look_again().await;
    assert_eq!(shown().await, (vec![2, 1], 2));
    world.assert_runs("fjord/delays/b").await;
    world.look_again().await;
    assert_eq!(shown().await, (vec![2, 2], 1));

    world.account.fail_with("^CALL", "no refresh", 100).await;
    world
        .engine
        .roll_back(&admin(), &RollbackRequest { org: "fjord".into(), app: "delays".into(), yes: false })
        .await
        .unwrap();
    world.settle().await;
    assert_eq!(shown().await.0, [1, 1]);
}

#[tokio::test]
async fn why_explains_a_member_whose_address_has_an_underscore() {
    let (world, member) = (fjord(&[]).await.0, "ana_b@example.com");
    world.patch(json!({"orgs": {"fjord": {"members": [member]}}})).await;
    world.assert_runs("fjord/delays/default").await;
    assert!(world.link("fjord", member).await.is_err());
    let request = WhyRequest {
        org: Some("fjord".into()),
        app: Some("delays".into()),
        member: Some(member.into()),
        ..WhyRequest::default()
    };
    let found = world.ask(request).await;
    assert_eq!((found.cause, found.retry_helps), (Cause::ReaderAccessMissing, false));
    assert!(
        found.summary.contains("underscore") && found.next_step.contains("another address"),
        "{found:#?}"
    );
}
