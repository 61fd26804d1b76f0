//! What an operator meets: a store in trouble, backups, probes, logs and completions.

use std::process::Command;

use evergrant_harness::{OwnPostgres, Postgres};
use serde_json::Value;

use crate::binary::{Ended, Running, eventually, evergrant};
use crate::stack::*;

const ORG: &str = "orgs: {acme: {title: TITLE}}";

/// The status and the body of a GET, with the admin key.
pub fn get(client: &Client, path: &str) -> (u16, String) {
    let ask = async {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let response =
            http.get(format!("{}{path}", client.url)).bearer_auth(&client.key).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(ask)
}

fn retitle(sandbox: &Sandbox, client: &Client, title: &str) -> Ended {
    client.run(&["apply", &save(&sandbox.folder, "org.yaml", ORG.replace("TITLE", title)), "--json"])
}

fn wait_for_readiness(client: &Client, status: u16) {
    eventually("/readyz changes", || (get(client, "/readyz").0 == status).then_some(()));
    assert_eq!(get(client, "/healthz").0, 200);
}

#[test]
fn a_second_server_on_sqlite_is_refused_and_the_first_logs_json() {
    let stack = Stack::start(&[], &[("EVERGRANT_LOG_FORMAT", "json")]);
    Ended::of(&mut stack.sandbox.serve_command())
        .exits(1)
        .complains("another evergrant server")
        .complains("PostgreSQL");
    retitle(&stack.sandbox, &stack.client, "A").exits(0);
    stack.client.run(&["sync", "--wait"]).exits(0);
    let (status, metrics) = get(&stack.client, "/metrics");
    assert!(
        status == 200
            && metrics.contains("evergrant_resources{state=\"synced\"}")
            && !metrics.contains("acme"),
        "{metrics}"
    );
    assert_eq!(get(&Client { key: "wrong".into(), ..stack.client.clone() }, "/metrics").0, 401);

    let Stack { mut server, sandbox, .. } = stack;
    let log = server.signal("TERM").exits(0).stderr;
    let lines = Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(
        lines
            .iter()
            .any(|it| it["level"] == "INFO" && it["message"] == "stopping" && it["timestamp"].is_string()),
        "{log}"
    );
    Ended::of(sandbox.serve_command().env("EVERGRANT_LOG_FORMAT", "xml")).exits(2).complains("text or json");
}

#[test]
#[ignore = "slow: scripts/test-slow runs it"]
fn while_postgresql_is_away_requests_say_so_and_then_service_resumes() {
    let (postgres, sandbox) = (OwnPostgres::start(), Sandbox::start(&[]));
    let Server { client, process: _process } =
        sandbox.serve(&[("EVERGRANT_STORE__URL", &postgres.database().url())]);
    retitle(&sandbox, &client, "before").exits(0);
    client.run(&["sync", "--wait"]).exits(0);
    postgres.crash_for(|| {
        wait_for_readiness(&client, 503);
        let refused = retitle(&sandbox, &client, "lost").exits(1).complains("the store cannot be reached");
        assert_eq!(refused.json()["error"], "store_unavailable");
    });
    wait_for_readiness(&client, 200);
    assert_eq!(retitle(&sandbox, &client, "after").exits(0).json()["revision"], 2);
    client.run(&["sync", "--wait"]).exits(0);
}

/// A limit on the size of its files stands in for the full disk, and can be lifted from outside.
#[cfg(target_os = "linux")]
#[test]
fn while_the_disk_is_full_edits_are_refused_whole_and_then_service_resumes() {
    let Stack { sandbox, server, client } = Stack::start(&[], &[]);
    retitle(&sandbox, &client, "before").exits(0);
    client.run(&["sync", "--wait"]).exits(0);
    let limit = |size: &str| {
        Ended::of(
            Command::new("prlimit").args([format!("--pid={}", server.id()), format!("--fsize={size}:")]),
        )
        .exits(0)
    };
    limit("1");
    wait_for_readiness(&client, 503);
    retitle(&sandbox, &client, "lost").exits(1).complains("its disk is full");
    assert_eq!(client.json(&["status"])["revision"], 1, "reading goes on");
    limit("unlimited");
    wait_for_readiness(&client, 200);
    assert_eq!(retitle(&sandbox, &client, "after").exits(0).json()["revision"], 2);
    client.run(&["sync", "--wait"]).exits(0);

    drop(server);
    assert_eq!(sandbox.serve(&[]).client.json(&["status"])["orgs"][0]["title"], "after");
}

#[test]
fn a_backup_of_a_live_sqlite_store_moves_it_to_postgresql() {
    let Stack { sandbox, server, client } = Stack::provisioned(&[], &[]);
    let (postgres, file) =
        (Postgres::start().url(), sandbox.folder.path().join("backup.gz").display().to_string());
    let offline = |command, file: &str, url: &str| {
        Ended::of(
            evergrant(&[command, file, "--config"]).arg(sandbox.settings()).env("EVERGRANT_STORE__URL", url),
        )
    };
    client.run(&["run", "alpine/delays", "--wait"]).exits(0);
    offline("backup", &file, "").exits(0).prints("secrets key");
    offline("backup", &file, "typo.db").exits(1).complains("typo.db");
    offline("backup", sandbox.settings().to_str().unwrap(), "").exits(2).complains("not an earlier backup");
    offline("restore", &file, "").exits(2).complains("has been used");
    assert!(!sandbox.folder.path().join("typo.db").exists());
    drop(server);

    let mut bytes = std::fs::read(&file).unwrap();
    *bytes.iter_mut().rev().nth(6).unwrap() ^= 1;
    offline("restore", &save(&sandbox.folder, "damaged.gz", bytes), &postgres)
        .exits(2)
        .complains("not a whole backup");
    offline("restore", &file, &postgres).exits(0).prints("Restored revision 1");
    let Server { client, process: _process } = sandbox.serve(&[("EVERGRANT_STORE__URL", &postgres)]);
    client.run(&["plan", "--check"]).exits(0);
    client.run(&["run", "alpine/delays", "--wait"]).exits(0);
    assert_eq!(client.list(&["runs"]).len(), 2);
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = Ended::of(&mut evergrant(&["completions", "bash"])).exits(0).stdout;
    let folder = tempfile::TempDir::new().unwrap();
    let ask = "source \"$0\"; COMP_WORDS=(evergrant serve --conf); COMP_CWORD=2; _evergrant evergrant --conf serve; echo \"${COMPREPLY[*]}\"";
    let mut bash = Running::start(Command::new("bash").args(["-c", ask, &save(&folder, "script", script)]));
    assert_eq!(bash.wait().stdout, "--config\n");
}

#[test]
fn the_systemd_units_command_serves_stops_cleanly_and_is_not_restarted_on_bad_settings() {
    let sandbox = Sandbox::start(&[]);
    let unit = include_str!("../../../../deploy/evergrant.service")
        .replace("/var/lib/evergrant", sandbox.folder.path().to_str().unwrap());
    let value = |key: &str| unit.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).unwrap();
    let mut command = evergrant(&Vec::from_iter(value("ExecStart").split(' ').skip(1)));
    command.envs(value("Environment").split_once('=')).env("EVERGRANT_SERVER__LISTEN", "127.0.0.1:0");
    let mut server = Running::start(&mut command);
    server.after("listening on");
    server.signal("TERM").exits(0).complains(r#""message":"stopping""#);
    Ended::of(command.env("EVERGRANT_SYNC__MODE", "fix"))
        .exits(value("RestartPreventExitStatus").parse().unwrap());
}
