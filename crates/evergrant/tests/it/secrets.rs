//! A whole day's work at the most talkative log level, searched for every secret that it involves.

use evergrant_harness::{Mailpit, Receiver, SECRET_PATH};
use serde_json::Value;

use crate::binary::eventually;
use crate::http::answer;
use crate::stack::*;

const WEBHOOK_SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const MAIL_PASSWORD: &str = "a-password-that-the-mail-server-refuses";
const WRONG_KEY: &str = "a-key-that-is-nearly-the-right-one";
const SECRETS_KEYS: [&str; 2] = ["the-first-secrets-key-of-this-test", "the-second-secrets-key-of-this-test"];
/// How every RSA private key begins, as PEM, base64 and DER, and how every JWT does.
const SHAPES: [&[u8]; 5] = [
    b"PRIVATE KEY",
    b"ADANBgkqhkiG9w0BAQEFAASC",
    b"\x02\x01\x00\x30\x0d\x06\x09\x2a\x86\x48",
    b"eyJ0eXAi",
    b"eyJhbGci",
];

fn holds(haystack: &[u8], needle: &[u8]) -> bool {
    String::from_utf8_lossy(haystack).contains(&*String::from_utf8_lossy(needle))
}

#[tokio::test]
async fn no_secret_is_in_a_log_a_reply_or_the_store() {
    let (sandbox, slack, hook) = (Sandbox::start(&[]), Receiver::start(), Receiver::start());
    let mailpit = Mailpit::start(&["--smtp-require-starttls"]).await;
    slack.answer(404, &[]);
    let serve = |key: &str, other_key: &str| {
        sandbox.serve(&[
            ("EVERGRANT_LOG", "trace"),
            ("EVERGRANT_SECRETS__KEY", key),
            ("EVERGRANT_SECRETS__OTHER_KEY", other_key),
            ("EVERGRANT_OBSERVE__PULSE_SECONDS", "5"),
            ("EVERGRANT_ALERTS__SLACK_WEBHOOK", &slack.url()),
            ("EVERGRANT_ALERTS__WEBHOOK", &hook.url()),
            ("EVERGRANT_ALERTS__WEBHOOK_SECRET", WEBHOOK_SECRET),
            ("EVERGRANT_ALERTS__EMAIL", "ops@example.com"),
            ("EVERGRANT_SMTP__HOST", "127.0.0.1"),
            ("EVERGRANT_SMTP__PORT", &mailpit.port.to_string()),
            ("EVERGRANT_SMTP__USER", Mailpit::USER),
            ("EVERGRANT_SMTP__PASSWORD", MAIL_PASSWORD),
            ("EVERGRANT_SMTP__FROM", "alerts@example.com"),
            ("EVERGRANT_SMTP__CA_FILE", mailpit.certificate().to_str().unwrap()),
        ])
    };
    let workbook = sandbox.account.sigma().publish("Distances", &[]).await;
    save(
        &sandbox.folder,
        "total.sql",
        "BEGIN CREATE OR REPLACE TABLE {{ output('total') }} AS SELECT SUM(KM) AS KM FROM {{ source('trips') }}; END",
    );
    let version = format!(
        "procedure: {{file: total.sql}}, sources: {{trips: FREIGHT.TRACKING.SHIPMENTS}}, dashboard: {{workbook: {workbook}, database_attribute: db}}"
    );
    let orgs = "{cove: {members: [desk@cove.example], installs: {km: {version: 1}}}}";
    let catalog = save(
        &sandbox.folder,
        "km.yaml",
        format!(
            "sources: {{FREIGHT.TRACKING.SHIPMENTS: }}\napps: {{km: {{versions: {{1: {{{version}}}}}}}}}\norgs: {orgs}"
        ),
    );

    let mut said = String::new();
    let mut run = |client: &Client, args: &[&str], code| {
        let ended = client.run(&[args, &["--json"]].concat()).exits(code);
        said.extend([ended.stdout.as_str(), &ended.stderr]);
        ended.json()
    };
    let first = serve(SECRETS_KEYS[0], "");
    let admin = &first.client;
    sandbox.account.fault("^SIGMA POST /v2/connections$", "http_429", 1).await;
    sandbox.account.fault("^CREATE USER", "sql_error", 1).await;
    run(admin, &["plan", &catalog], 0);
    run(admin, &["apply", &catalog, "--wait"], 0);
    sandbox.account.fault("^CALL", "sql_error", 1).await;
    let failed = run(admin, &["run", "cove/km", "--wait"], 1);
    run(admin, &["why", "cove/km", "--history"], 0);
    run(admin, &["alerts", "test"], 1);
    run(admin, &["rotate", "users", "--overlap-seconds", "0", "--wait"], 0);
    let customer = admin.with_key("shop", "customer", &["cove"]);
    run(&customer, &["report", text(&failed["id"])], 0);
    run(&Client { key: WRONG_KEY.into(), ..admin.clone() }, &["status"], 2);
    let login = customer.request("POST", "/api/v1/session").bearer_auth(&customer.key).send().await.unwrap();
    let cookie = login.headers()["set-cookie"].to_str().unwrap().split(['=', ';']).nth(1).unwrap().to_owned();
    let mut logs = first.process.log();
    drop(first);

    let second = serve(SECRETS_KEYS[1], SECRETS_KEYS[0]);
    let (admin, customer) = (&second.client, Client { url: second.client.url.clone(), ..customer });
    assert_eq!(run(admin, &["rotate", "secrets"], 0)["resealed"], 2);
    run(admin, &["run", "cove/km", "--wait"], 0);
    let link = customer.json(&["embed", "cove/km", "--member", "desk@cove.example"]);
    assert_eq!(sandbox.account.sigma().open(text(&link["url"])).await.0, 200);
    eventually("an alert has been tried", || {
        admin.list(&["alerts", "outbox"]).iter().any(|it| it["tries"] != 0).then_some(())
    });
    let document: Value = serde_json::from_str(&evergrant_server::openapi()).unwrap();
    let reads = document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, path)| path["get"].is_object())
        .map(|(path, _)| path.as_str());
    for path in reads.chain(["/metrics"]) {
        said +=
            &answer(admin.request("GET", &path.replace("{id}", text(&failed["id"]))).bearer_auth(ADMIN_KEY))
                .await
                .1
                .to_string();
    }
    logs += &second.process.log();
    drop(second);

    let read = |name: &str| std::fs::read(sandbox.folder.path().join(name)).unwrap_or_default();
    let (store, ready) = (
        [read("evergrant.db"), read("evergrant.db-wal")].concat(),
        serde_json::from_slice::<Value>(&read("sandbox.json")).unwrap(),
    );
    let sent =
        String::from_iter(slack.requests().into_iter().chain(hook.requests()).map(|request| request.body));
    assert!(
        holds(&store, b"snowflake:user:COVE__RUNNER")
            && logs.contains("TRACE")
            && said.contains("rotate_service_keys")
            && !sent.is_empty()
    );
    assert!(
        SHAPES[..2].iter().all(|shape| holds(&read("evergrant.p8"), shape))
            && SHAPES[3..].iter().any(|shape| holds(link.to_string().as_bytes(), shape))
    );
    let given = [
        ADMIN_KEY,
        &customer.key[4..],
        WRONG_KEY,
        &cookie,
        &WEBHOOK_SECRET[6..],
        SECRET_PATH,
        MAIL_PASSWORD,
        text(&ready["sigma_client_secret"]),
    ];
    for (place, content) in [
        ("log", logs.as_bytes()),
        ("replies", said.as_bytes()),
        ("store", &store),
        ("alerts", sent.as_bytes()),
    ] {
        let content = String::from_utf8_lossy(content);
        for secret in given
            .into_iter()
            .chain(SECRETS_KEYS)
            .map(str::as_bytes)
            .chain(SHAPES)
            .map(String::from_utf8_lossy)
        {
            assert_eq!(
                content.lines().find(|line| line.contains(&*secret)),
                None,
                "{secret} is in the {place}"
            );
        }
    }
}
