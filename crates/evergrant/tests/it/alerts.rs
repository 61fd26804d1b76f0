//! Alerts, from the settings to real receivers.

use evergrant_harness::{Mailpit, Receiver, SECRET_PATH};
use serde_json::Value;

use crate::binary::eventually;
use crate::stack::*;

const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const CATALOG: &str = "
sources: {FREIGHT.TRACKING.LANES: {}}
apps: {app: {versions: {1: {models: m, sources: {lanes: FREIGHT.TRACKING.LANES}}}}}
orgs:
  acme: {contact: acme@example.com, installs: {app: {version: 1}}}
  globex: {contact: globex@example.com}
";
/// Snowflake's error quotes the column.
const MODEL: &str = "SELECT \"<!channel> it's\nBcc: x@example.com\" FROM {{ source('lanes') }}";

#[tokio::test]
async fn a_failed_run_reaches_slack_mail_and_a_webhook_as_text() {
    let (mailpit, slack, hook) =
        (Mailpit::start(&["--smtp-require-starttls"]).await, Receiver::start(), Receiver::start());
    for receiver in [&slack, &hook] {
        receiver.answer(429, &["Retry-After: 1"]);
        receiver.answer(500, &[]);
    }
    let (port, certificate) = (mailpit.port.to_string(), mailpit.certificate());
    let stack = Stack::start(
        &[],
        &[
            ("EVERGRANT_ALERTS__SLACK_WEBHOOK", &slack.url()),
            ("EVERGRANT_ALERTS__EMAIL", "ops@example.com"),
            ("EVERGRANT_ALERTS__EMAIL_CONTACTS", "true"),
            ("EVERGRANT_ALERTS__ROUTES__ACME__ORGS", "acme"),
            ("EVERGRANT_ALERTS__ROUTES__ACME__WEBHOOK", &hook.url()),
            ("EVERGRANT_ALERTS__ROUTES__ACME__WEBHOOK_SECRET", SECRET),
            ("EVERGRANT_SMTP__HOST", "127.0.0.1"),
            ("EVERGRANT_SMTP__PORT", &port),
            ("EVERGRANT_SMTP__USER", Mailpit::USER),
            ("EVERGRANT_SMTP__PASSWORD", Mailpit::PASSWORD),
            ("EVERGRANT_SMTP__FROM", "alerts@example.com"),
            ("EVERGRANT_SMTP__CA_FILE", certificate.to_str().unwrap()),
        ],
    );
    let client = &stack.client;
    std::fs::create_dir(stack.sandbox.folder.path().join("m")).unwrap();
    stack.file("m/out.sql", MODEL);
    client.run(&["apply", &stack.file("c.yaml", CATALOG), "--wait"]).exits(0);
    let run = client.run(&["run", "acme/app", "--wait", "--json"]).exits(1).json();
    let error = text(&run["error"]);
    assert!(error.contains("<!channel> it") && error.contains("\nBcc"), "{error}");

    let is_done =
        |outbox: &Vec<Value>| !outbox.is_empty() && outbox.iter().all(|it| it["status"] != "waiting");
    let outbox = eventually("all is sent", || Some(client.list(&["alerts", "outbox"])).filter(is_done));
    assert_eq!(Vec::from_iter(outbox.iter().map(|it| text(&it["status"]))), ["sent"; 4], "{outbox:#?}");
    let (link, data) =
        (format!("{}/runs/{}", client.url, text(&run["id"])), hook.accepted().remove(0)["data"].take());
    assert!(text(&data["text"]).contains(error) && text(&data["link"]).starts_with(&link), "{data:#}");
    let posted = slack.accepted().remove(0).to_string();
    assert!(
        posted.contains("&lt;!channel&gt;") && !posted.contains("<!") && posted.contains(&link),
        "{posted}"
    );
    let mut recipients = Vec::new();
    for mail in mailpit.mails().await {
        assert!(
            text(&mail["Text"]).replace('\r', "").contains(error) && mail["Bcc"][0].is_null(),
            "{mail:#}"
        );
        recipients.push(text(&mail["To"][0]["Address"]).to_owned());
    }
    recipients.sort();
    assert_eq!(recipients, ["acme@example.com", "ops@example.com"]);
    client.run(&["alerts"]).exits(0).prints("run_failed  acme/app/default");
    assert_eq!(client.list(&["alerts", "--org", "globex"]).len(), 0);

    client.run(&["alerts", "test"]).exits(0).prints("default/ops@example.com");
    assert_eq!((slack.accepted().len(), hook.accepted().len(), mailpit.mails().await.len()), (2, 2, 3));
    slack.answer(404, &[]);
    let refused = client.run(&["alerts", "test", "--route", "default"]).exits(1).prints("channel_not_found");
    client.run(&["alerts", "test", "--route", "acne"]).exits(2).complains("did you mean `acme`");
    let shown = format!("{outbox:?} {refused:?} {}", stack.server.log());
    assert!([SECRET_PATH, SECRET, Mailpit::PASSWORD].iter().all(|secret| !shown.contains(secret)), "{shown}");
}

#[test]
fn silences_are_made_listed_and_lifted() {
    let stack = Stack::start(&[], &[]);
    let client = &stack.client;
    client.run(&["alerts", "test"]).exits(2).complains("has no channel");
    client.run(&["alerts", "silence", "--until", "soon"]).exits(2).complains("until: expected a span");
    client.run(&["alerts", "silence", "--until", "2020-01-01"]).exits(2).complains("has passed");
    client
        .run(&["alerts", "silence", "--until", "1h", "--org", "nobody"])
        .exits(2)
        .complains("no org `nobody`");
    let made = client.json(&["alerts", "silence", "table_missing", "--until", "2h", "--note", "known"]);
    assert_eq!(client.list(&["alerts", "silences"]), std::slice::from_ref(&made));
    client.run(&["alerts", "silences"]).exits(0).prints("cause table_missing");
    client.run(&["alerts", "lift", text(&made["id"])]).exits(0);
    client.run(&["alerts", "lift", text(&made["id"])]).exits(2).complains("there is no silence");
    client.run(&["alerts", "silences"]).exits(0).prints("No silences.");
}
