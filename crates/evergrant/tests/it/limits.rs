//! Input past each limit. Caps on memory and on CPU time, which no other load can use up, turn a slow or greedy refusal into a signal.

use std::process::Command;

use tempfile::TempDir;

use crate::binary::Ended;
use crate::stack::{ADMIN_KEY, Stack, save};

const APP: &str = "apps: {a: {versions: {1: {models: m}}}}";
const MEMORY_KIB: u32 = 512 << 10;

/// With `--release`, every case has one second. Without, reading a million values takes many.
fn assert_refused(files: &[(&str, String)], debug_seconds: u32, says: &str) {
    let folder = TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("m")).unwrap();
    files.iter().for_each(|(name, text)| _ = save(&folder, name, text));
    let seconds = if cfg!(debug_assertions) { debug_seconds } else { 1 };
    let capped = format!("ulimit -d {MEMORY_KIB}; ulimit -t {seconds}; exec \"$0\" validate --json \"$1\"");
    let mut command = Command::new("sh");
    command
        .args(["-c", &capped, env!("CARGO_BIN_EXE_evergrant")])
        .arg(folder.path())
        .env("TOKIO_WORKER_THREADS", "1");
    let ended = Ended::of(&mut command);
    assert!(
        ended.code == Some(2) && ended.stdout.contains(says),
        "{says}: {:?} {:.600}",
        ended.code,
        ended.stdout
    );
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn yaml_past_a_limit_is_refused() {
    let laughs = |levels| {
        format!(
            "x_0: &a0 ha\n{}",
            lines(levels, |n| format!("x_{0}: &a{0} [{1}]", n + 1, format!("*a{n},").repeat(9)))
        )
    };
    let ladder = format!("x_0: &a0 ha\n{}", lines(5000, |n| format!("x_{0}: &a{0} [*a{n}]", n + 1)));
    for (text, seconds, says) in [
        ("#".repeat((16 << 20) + 1), 2, "limit of 16 MiB"),
        ("[".repeat(100_000), 2, "over 64 levels"),
        ("- ".repeat(100_000), 2, "over 64 levels"),
        (ladder, 2, "over 64 levels"),
        (laughs(30), 2, "over 1000000 values"),
        ((laughs(5) + "---\n").repeat(1000), 2, "over 1000000 values"),
        (format!("x_0: [{}]", "1,".repeat(1_000_000)), 60, "over 1000000 values"),
        (format!("orgs:\n{}", lines(20_001, |n| format!("  o{n}:"))), 10, "limit is 20000"),
    ] {
        assert_refused(&[("c.yaml", text)], seconds, says);
    }
    assert_refused(&["a.yaml", "b.yaml", "c.yaml"].map(|name| (name, "#".repeat(11 << 20))), 2, "or 32 MiB");
}

#[test]
fn a_template_past_a_limit_is_refused() {
    let chain = |link: &str| format!("{{{{ 1{} }}}}", link.repeat(5000));
    let nested = (0..40).fold("1".to_owned(), |inner, _| format!("[{inner}, 1]{}", "~1".repeat(400)));
    for (sql, says) in [
        (" ".repeat((1 << 20) + 1), "limit of 1 MiB"),
        (
            "{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}".into(),
            "too much work",
        ),
        (
            "{% set n = namespace(s='x') %}{% for i in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}"
                .into(),
            "too much work",
        ),
        ("{{ ([1] * 90000000) | list | length }}".into(), "too much work"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "recursion limit"),
        (format!("{{% if 1 %}}{}{{% endif %}}", "{% elif 1 %}".repeat(5000)), "over 500 `elif`"),
        ("{% if 1 %}".repeat(5000), "recursion limit"),
        (chain("+1"), "over 500 operators"),
        (chain("|int"), "over 500 operators"),
        (chain("[0]"), "over 500 operators"),
        (chain("(1, 2)"), "over 500 operators"),
        (chain(" and 1"), "over 500 operators"),
        (format!("{{{{ {nested} }}}}"), "over 500 operators"),
    ] {
        assert_refused(&[("c.yaml", APP.into()), ("m/m.sql", sql)], 3, says);
    }
}

#[tokio::test]
async fn a_request_past_a_limit_is_refused_and_the_server_goes_on() {
    let stack = Stack::start(&[], &[("EVERGRANT_SERVER__REQUESTS_PER_SECOND", "1")]);
    let (client, viewer) = (&stack.client, stack.client.with_key("busy", "viewer", &[]));
    if cfg!(target_os = "linux") {
        let cap = [format!("--pid={}", stack.server.id()), format!("--data={}", u64::from(MEMORY_KIB) << 11)];
        Ended::of(Command::new("prlimit").args(cap)).exits(0);
    }
    let orgs = lines(20_001, |n| format!("{}\"o{n}\": {{}}", if n > 0 { "," } else { "" }));
    for (body, says) in [
        (format!("{{\"x\": [{}1]}}", "{\"\\\\\":1},".repeat(7_000_000)), "2000000 values"),
        (format!("{{\"x\": \"\\\"{}\"}}", ",".repeat(2_100_000)), "unknown field"),
        (format!("{{\"catalog\": {{\"orgs\": {{{orgs}}}}}}}"), "limit is 20000"),
    ] {
        let reply =
            client.request("POST", "/api/v1/apply").bearer_auth(ADMIN_KEY).body(body).send().await.unwrap();
        let text = reply.text().await.unwrap();
        assert!(text.contains(says), "{says}: {text:.300}");
    }

    let ask = || viewer.request("GET", "/api/v1/status").bearer_auth(&viewer.key).send();
    let mut replies = Vec::new();
    while replies.last().is_none_or(|reply: &reqwest::Response| reply.status() == 200) && replies.len() < 500
    {
        replies.push(ask().await.unwrap());
    }
    let refusal = replies.pop().unwrap();
    assert!(
        replies.len() >= 10 && refusal.status() == 429 && refusal.headers()["retry-after"] == "1",
        "{refusal:?}"
    );
    assert_eq!(client.json(&["status"])["revision"], 0, "another key has its own allowance");
}
