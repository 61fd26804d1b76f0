use std::time::Duration;

use evergrant_alerts::{Channel, Secret};
use evergrant_harness::{Receiver, SECRET_PATH};
use serde_json::Value;

use crate::{HOSTILE, message, now};

/// The bytes 0 to 31.
const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

fn channels(url: &str) -> [Channel; 2] {
    [Channel::Slack(url.into()), Channel::Webhook(url.into(), SECRET.parse().unwrap())]
}

async fn to_slack(name: &str, text: &str) -> Value {
    let receiver = Receiver::start();
    Channel::Slack(receiver.url().into()).send("msg_1", &message(name, text), now()).await.unwrap();
    receiver.accepted().remove(0)
}

fn unescaped(text: &Value) -> String {
    text.as_str().unwrap().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[tokio::test]
async fn slack_gets_other_peoples_text_only_as_escaped_plain_text() {
    let body = to_slack(HOSTILE, HOSTILE).await;
    let (link, blocks) = body["blocks"].as_array().unwrap().split_last().unwrap();
    assert_eq!(link["text"]["text"], "<https://grants.example/config/sync/overview|Open in evergrant>");
    assert!(blocks.iter().all(|block| block["text"]["type"] == "plain_text"), "{body:#}");
    assert_eq!(body.to_string().matches(['<', '>']).count(), 2, "only the link has brackets: {body:#}");
    assert_eq!(unescaped(&blocks[1]["text"]["text"]), HOSTILE.replace('\r', ""));
    assert!(!unescaped(&blocks[0]["text"]["text"]).contains('\n'));
    assert_eq!(body["mrkdwn"], false);
    assert!(unescaped(&body["text"]).ends_with("QUIT ø\nhttps://grants.example/config/sync/overview"));
}

#[tokio::test]
async fn slack_gets_a_long_text_whole_and_within_its_limits() {
    for unit in ["&", "a<", "ø😀>"] {
        let text = unit.repeat(4000 / unit.chars().count());
        let body = to_slack(&text, &text).await;
        let blocks = body["blocks"].as_array().unwrap();
        let length = |block: &Value| block["text"]["text"].as_str().unwrap().encode_utf16().count();
        assert!(length(&blocks[0]) <= 150 && blocks.iter().all(|block| (1..=3000).contains(&length(block))));
        let pieces = blocks[1..blocks.len() - 1].iter().map(|block| unescaped(&block["text"]["text"]));
        assert_eq!(pieces.collect::<String>(), text);
    }
}

#[tokio::test]
async fn a_webhook_is_signed_over_the_bytes_that_are_sent() {
    let secret: Secret = SECRET.parse().unwrap();
    let known = "v1,FVLMQ2GJlvckMW24xkUnP2Ftuk4Jt3QOpCQHwAVaJww=";
    assert_eq!(secret.sign("msg_1", 1_700_000_000, r#"{"type":"run.failed"}"#), known);
    let both: Secret = format!("whsec_{} {SECRET}", "A".repeat(32)).parse().unwrap();
    assert_eq!(both.sign("msg_1", 1_700_000_000, r#"{"type":"run.failed"}"#).split(' ').nth(1), Some(known));

    let receiver = Receiver::start();
    channels(&receiver.url())[1].send("msg_2", &message("a", HOSTILE), now()).await.unwrap();
    let request = receiver.requests().remove(0);
    assert_eq!(
        (&*request.headers["webhook-id"], &*request.headers["webhook-timestamp"]),
        ("msg_2", "1700000000")
    );
    assert_eq!(request.headers["webhook-signature"], secret.sign("msg_2", 1_700_000_000, &request.body));
    let body = receiver.accepted().remove(0);
    assert_eq!((&body["type"], &body["data"]["text"]), (&"report".into(), &HOSTILE.into()));
}

#[tokio::test]
async fn each_refusal_says_whether_to_try_again_and_never_shows_the_address() {
    let (receiver, elsewhere) = (Receiver::start(), Receiver::start());
    let moved = format!("Location: {}", elsewhere.url());
    let cases = [
        (429, "Retry-After: 7", [false, false], Some(7)),
        (429, "Retry-After: Sun, 06 Nov 1994 08:49:37 GMT", [false, false], Some(0)),
        (500, "A: b", [false, false], None),
        (404, "A: b", [true, false], None),
        (410, "A: b", [true, true], None),
        (307, &moved, [true, false], None),
    ];
    for (status, header, finals, wait) in cases {
        for (channel, is_final) in channels(&receiver.url()).iter().zip(finals) {
            receiver.answer(status, &[header]);
            let refusal = channel.send("msg_1", &message("a", "b"), now()).await.unwrap_err();
            assert_eq!(
                (refusal.is_final, refusal.retry_after),
                (is_final, wait.map(Duration::from_secs)),
                "{status}"
            );
            assert!(refusal.error.contains(&status.to_string()), "{refusal:?}");
            assert_eq!(refusal.error.ends_with(": channel_not_found"), status == 404);
            assert!(!format!("{refusal:?} {channel:?}").contains(SECRET_PATH));
        }
    }
    assert!(elsewhere.requests().is_empty());

    // Bound but not listening, so nobody else can have the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for channel in channels(&format!("http://{}{SECRET_PATH}", closed.local_addr().unwrap())) {
        let refusal = channel.send("msg_1", &message("a", "b"), now()).await.unwrap_err();
        assert!(!refusal.is_final && !refusal.error.contains(SECRET_PATH), "{refusal:?}");
    }
}
