//! Embed links, and the page that they show.

use evergrant_sandbox::{Clock, Options, Switch};
use jsonwebtoken::{EncodingKey, Header};
use reqwest::Method;
use serde_json::{Value, json};

use crate::sigma::{Sigma, connection, value};

/// A reads two variants of one app in database D. B reads nothing.
const OUTPUTS: &str = "
    CREATE SCHEMA D.APP__BULK; CREATE SCHEMA D.APP__DEFAULT; USE WAREHOUSE W;
    CREATE TABLE D.APP__BULK.T AS SELECT '<b>bulk' AS WORD; CREATE TABLE D.APP__DEFAULT.T AS SELECT 'plain' AS WORD;
    GRANT USAGE ON ALL SCHEMAS IN DATABASE D TO ROLE A; GRANT SELECT ON ALL TABLES IN DATABASE D TO ROLE A;
    CREATE DATABASE OTHER; CREATE TABLE OTHER.PUBLIC.T AS SELECT 'secret' AS WORD;";
const BOOK: &str = "/sandbox/workbook/Sales-book-abc123";

struct World {
    sigma: Sigma,
    book: Value,
    team: String,
    connection: String,
    values: String,
}

impl World {
    /// Team `acme` may view tag `v1`, and its attribute says D.
    async fn start(options: Options) -> World {
        let sigma = Sigma::start(options, &format!("GRANT ROLE OWNER TO ROLE SYSADMIN; {OUTPUTS}")).await;
        let book = sigma
            .publish(json!({"name": "Sales book", "workbookUrlId": "abc123", "tags": ["v1", "v2"]}))
            .await;
        assert_eq!(book["url"], format!("http://127.0.0.1:{}{BOOK}", sigma.account.port));
        let (team, connection) =
            (sigma.team("acme").await, sigma.make("/v2/connections", connection("A"), "connectionId").await);
        let attribute = sigma.make("/v2/user-attributes", json!({"name": "db"}), "userAttributeId").await;
        let values = format!("/v2/user-attributes/{attribute}/teams");
        sigma.make(&values, value(&team, "D"), "").await;
        let world = World { sigma, book, team, connection, values };
        world.grant(0).await;
        world
    }

    async fn grant(&self, tag: usize) -> String {
        let (book, tag) = (&self.book["workbookId"], &self.book["tags"][tag]["versionTagId"]);
        let grant =
            json!({"grantee": {"teamId": self.team}, "inodeId": book, "permission": "view", "tagId": tag});
        self.sigma.make("/v2/grants", grant, "grantId").await
    }

    fn sign(&self, changes: Value, kid: &str, secret: &str) -> String {
        let now = self.sigma.account.clock.now().as_second();
        let mut claims = json!({
            "sub": "a@example.com", "jti": uuid::Uuid::new_v4(), "iat": now, "exp": now + 60, "teams": ["acme"],
            "account_type": "View", "eval_connection_id": self.connection,
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let header = Header { kid: Some(kid.into()), ..Header::default() };
        jsonwebtoken::encode(&header, &claims, &EncodingKey::from_secret(secret.as_bytes()).unwrap()).unwrap()
    }

    fn link(&self, tag: &str, changes: Value) -> String {
        let (id, secret) = &self.sigma.account.client;
        format!("{BOOK}{tag}?:jwt={}&:embed=true", self.sign(changes, id, secret))
    }

    async fn assert_shows(&self, link: &str, status: u16, text: &str) -> String {
        let response = self.sigma.account.anonymous(Method::GET, link).send().await.unwrap();
        let (got, page) = (response.status().as_u16(), response.text().await.unwrap());
        assert!(got == status && page.contains(text) && page.contains("stand-in"), "{text}: {got} {page}");
        assert!(status == 200 || !page.contains("<table>"));
        page
    }
}

#[tokio::test]
async fn a_link_shows_the_variants_tables_through_its_connection_once() {
    let world = World::start(Options::default()).await;
    let (sigma, link) = (&world.sigma, world.link("/tag/v1", json!({})) + "&app=app&variant=bulk");
    assert!(!world.assert_shows(&link, 200, "<td>&lt;b&gt;bulk</td>").await.contains("plain"));
    world.assert_shows(&link, 401, "it has been used").await;
    let last = sigma.account.get("/sandbox/log").await.body.as_array().unwrap().last().unwrap().clone();
    assert_eq!((&last["user"], &last["role"]), (&json!("UA"), &json!("A")));
    assert_eq!(sigma.listed("/v2.1/members", "userKind").await, ["embed"]);
    assert_eq!(sigma.listed(&format!("/v2/teams/{}/members", world.team), "userId").await.len(), 1);

    let other = sigma.make("/v2/connections", connection("B"), "connectionId").await;
    for (changes, status, text) in [
        (json!({}), 200, "<td>plain</td>"),
        (json!({"eval_connection_id": other}), 200, "sees no such table"),
        (json!({"eval_connection_id": null}), 200, "names no connection"),
        (json!({"user_attributes": {"db": "OTHER"}}), 502, "does not exist or not authorized"),
    ] {
        assert!(!world.assert_shows(&world.link("/tag/v1", changes), status, text).await.contains("secret"));
    }
}

#[tokio::test]
async fn a_link_is_refused_unless_its_signature_and_claims_are_right() {
    let world = World::start(Options::default()).await;
    let (now, (id, secret)) = (world.sigma.account.clock.now().as_second(), &world.sigma.account.client);
    for (kid, key, text) in [(id, id, "signature is wrong"), (secret, secret, "kid")] {
        world
            .assert_shows(&format!("{BOOK}?:embed=true&:jwt={}", world.sign(json!({}), kid, key)), 401, text)
            .await;
    }
    world.assert_shows(&format!("{BOOK}?:embed=true"), 401, "no JWT").await;
    for (changes, status, text) in [
        (json!({"sub": "a_b@example.com"}), 401, "underscore"),
        (json!({"jti": null}), 401, "claims are bad"),
        (json!({"exp": now}), 401, "expired"),
        (json!({"exp": now + 2_592_001}), 401, "30 days"),
        (json!({"iat": now + 600, "exp": now + 660}), 401, "future"),
        (json!({"iss": "other"}), 401, "iss must be"),
        (json!({"ver": "1.1"}), 401, "aud"),
        (json!({"teams": [world.team]}), 404, "no team"),
        (json!({"sub": "b@example.com", "teams": []}), 403, "no grant"),
        (json!({"ver": "1.1", "aud": "sigmacomputing", "iss": id}), 200, "plain"),
    ] {
        world.assert_shows(&world.link("/tag/v1", changes), status, text).await;
    }
}

#[tokio::test]
async fn each_broken_link_in_the_chain_shows_no_rows() {
    let world = World::start(Options::default()).await;
    let (sigma, link) = (&world.sigma, || world.link("/tag/v1", json!({})));
    for (tag, status, text) in
        [("", 403, "no grant"), ("/tag/v2", 403, "no grant"), ("/tag/v3", 404, "tagged")]
    {
        world.assert_shows(&world.link(tag, json!({})), status, text).await;
    }
    sigma.account.sql("ACCOUNTADMIN", "REVOKE ROLE A FROM USER UA").await;
    world.assert_shows(&link(), 502, "not granted").await;
    let member = sigma.listed("/v2.1/members", "memberId").await.remove(0);
    for (path, status, text) in [
        (format!("{}/{}", world.values, world.team), 400, "no value"),
        (format!("/v2/connections/{}", world.connection), 404, "no connection"),
        (format!("/v2/grants/{}", world.grant(0).await), 403, "no grant"),
        ("/v2/files/abc123".into(), 409, "archived"),
        (format!("/v2/teams/{}", world.team), 404, "no team"),
        (format!("/v2/members/{}", member.as_str().unwrap()), 403, "deactivated"),
    ] {
        assert_eq!(sigma.ask(&format!("DELETE {path}")).await.status, 200);
        world.assert_shows(&link(), status, text).await;
    }
}

#[tokio::test]
async fn a_team_holds_two_tags_unless_the_switch_says_otherwise() {
    for (switches, old) in [(vec![], 200), (vec![Switch::SigmaOneGrant], 403)] {
        let world = World::start(Options { switches, ..Options::default() }).await;
        world.grant(1).await;
        world.assert_shows(&world.link("/tag/v2", json!({})), 200, "Sales book (v2)").await;
        world.assert_shows(&world.link("/tag/v1", json!({})), old, "").await;
    }
}

#[tokio::test]
async fn a_restart_keeps_the_objects_the_credentials_the_used_links_and_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { data: Some(folder.path().into()), ..Options::default() };
    let world = World::start(options.clone()).await;
    let [used, new] = [(); 2].map(|()| world.link("/tag/v1", json!({})));
    world.assert_shows(&used, 200, "plain").await;
    let log = world.sigma.account.get("/sandbox/sigma/log").await.body;
    world.sigma.account.stop().await;

    let world = World { sigma: Sigma::start(options, "").await, ..world };
    assert_eq!(world.sigma.account.get("/sandbox/sigma/log").await.body[5], log[5]);
    world.assert_shows(&used, 401, "it has been used").await;
    world.assert_shows(&new, 200, "plain").await;
}
