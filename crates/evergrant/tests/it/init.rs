//! `init` on the connections of Snowflake's tools, and `doctor` on what it writes.

use std::process::Command;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use evergrant_harness::{ACCOUNT, Receiver, SECRET_PATH};
use serde_json::json;
use tempfile::TempDir;

use crate::binary::{Ended, evergrant, on_a_terminal};
use crate::stack::*;

/// A folder to work in, which is also where Snowflake's files are looked for.
struct Home(TempDir);

impl Home {
    fn with(name: &str, bytes: impl AsRef<[u8]>) -> Home {
        let home = Home(TempDir::with_prefix("Données de l'été").unwrap());
        save(&home.0, name, bytes);
        home
    }

    fn command(&self, line: &str) -> Command {
        let mut command = evergrant(&Vec::from_iter(line.split(' ')));
        command.current_dir(self.0.path()).env("SNOWFLAKE_HOME", self.0.path());
        command
    }

    fn run(&self, line: &str) -> Ended {
        Ended::of(&mut self.command(line))
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The section that `init` wrote into `folder`.
    fn snowflake(&self, folder: &str) -> toml::Value {
        self.read(&format!("{folder}/evergrant.toml")).parse::<toml::Table>().unwrap()["snowflake"].clone()
    }
}

const PROD: &str = "# Ours\n[prod]\naccount = 'o-a'\nuser = 'ann'\nhost = '127.0.0.1'\nport = 10\nauthenticator = 'oauth'\ntoken = 'hunter2'\n";

#[test]
fn a_connection_gives_the_same_settings_however_it_was_saved_or_typed() {
    let expected = toml::toml! {
        account = "o-a"
        user = "ann"
        role = "EVERGRANT"
        history_warehouse = "EVERGRANT_WH"
        url = "https://127.0.0.1:10"
        token = "hunter2"
        token_type = "oauth"
    };
    let windows = format!("\u{feff}{}", PROD.replace('\n', "\r\n"));
    let mut homes = vec![
        Home::with("connections.toml", Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes))),
        Home::with("connections.toml", windows),
        Home::with("config.toml", PROD.replace("[prod]", "[Connections.prod]")),
    ];
    save(&homes[2].0, "connections.toml", "");
    homes.extend(
        [
            ("\n", "\r"),
            ("[prod]", "[connections.prod]"),
            ("[prod]", "[other]\n[DEFAULT]"),
            ("[prod]", "Default_Connection_Name = 'PROD'\n[default]\n[prod]"),
            ("account = 'o-a'", "ACCOUNT = \" o-a \" # ours"),
            ("'oauth'", "'OAuth'"),
            ("10", "\"10\""),
            ("'127.0.0.1'", "'https://127.0.0.1/'"),
        ]
        .map(|(from, to)| Home::with("connections.toml", PROD.replace(from, to))),
    );
    for home in homes {
        assert!(!home.run("init a").exits(0).stdout.contains("hunter2"));
        assert_eq!(home.snowflake("a").as_table(), Some(&expected));
    }
}

#[test]
fn a_connection_that_could_be_misread_is_refused_and_nothing_is_written() {
    for (from, to, flags, cause) in [
        ("user", "Account = 'o-b'\nuser", "", "sets account twice"),
        ("'ann'", "''", "", "`prod` has no `user`"),
        ("account", "acount", "", "`prod` has no `account`"),
        ("[prod]", "default_connection_name = 'gone'\n[prod]", "", "no connection `gone`; there are: prod"),
        ("[prod]", "[Prod]\n[prod]", " --connection PROD", "could be Prod or prod"),
        ("[prod]", "[test]\n[prod]", "", "one of your connections (prod, test)"),
        ("'hunter2'", "hunter2", "", "connections.toml:8:9: not valid TOML"),
        (PROD, "", " --connection prod", "SNOWFLAKE_HOME"),
    ] {
        let home = Home::with("connections.toml", PROD.replace(from, to));
        assert!(!home.run(&format!("init a{flags}")).exits(2).complains(cause).stderr.contains("hunter2"));
        assert!(!home.0.path().join("a").exists());
    }
}

#[test]
fn at_a_terminal_init_asks_and_it_makes_a_key_where_there_is_only_a_password() {
    let home = Home::with(
        "connections.toml",
        format!("{PROD}[typed]\naccount = 'o-b'\nuser = 'ann'\npassword = 'hunter2'"),
    );
    let answer = |typed| on_a_terminal(&home.command("init a"), typed);
    for nothing in ["\n", "\u{4}", "my account\n"] {
        answer(nothing)
            .exits(2)
            .prints("your connections (prod, typed)")
            .prints("expected an account identifier");
    }
    answer("Typed\n").exits(0).prints("has no key or token").prints("evergrant.p8");
    assert_eq!(home.snowflake("a")["account"].as_str(), Some("o-b"));
    assert!(!home.read("a/evergrant.toml").contains("hunter2"));
    assert!(home.read("a/setup.sql").contains("CREATE USER IF NOT EXISTS EVERGRANT"));

    on_a_terminal(&home.command("init b"), " o-c \n").exits(0);
    assert_eq!(home.snowflake("b")["account"].as_str(), Some("o-c"));
}

/// The sandbox has no OAuth. This stands before it, and lets the one OAuth token `fresh` act as a user of its own.
async fn oauth_gate(State((url, user)): State<(String, String)>, request: Request) -> (StatusCode, Vec<u8>) {
    const KIND: &str = "x-snowflake-authorization-token-type";
    let (head, body) = request.into_parts();
    if head.headers["authorization"] != "Bearer fresh" || head.headers[KIND] != "OAUTH" {
        let refusal = json!({"code": "390303", "message": "Invalid OAuth access token."});
        return (StatusCode::UNAUTHORIZED, refusal.to_string().into());
    }
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = http.request(head.method, format!("{url}{}", head.uri)).bearer_auth(user);
    let request =
        request.header(KIND, "PROGRAMMATIC_ACCESS_TOKEN").header("content-type", "application/json");
    let reply = request.body(axum::body::to_bytes(body, usize::MAX).await.unwrap()).send().await.unwrap();
    (reply.status(), reply.bytes().await.unwrap().into())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_oauth_token_of_a_connection_logs_in_until_it_lapses_and_again_once_its_file_is_renewed() {
    let sandbox = Sandbox::start(&[]);
    sandbox.account.sql("ACCOUNTADMIN", "CREATE USER ANN").await;
    let ann =
        sandbox.account.sql("ACCOUNTADMIN", "ALTER USER ANN ADD PAT GATE").await[0]["token_secret"].clone();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let common = format!(
        "account = '{ACCOUNT}'\nuser = 'ann'\nhost = '127.0.0.1'\nport = {}\nprotocol = 'http'\nauthenticator = 'oauth'",
        listener.local_addr().unwrap().port()
    );
    let gate = axum::Router::new().fallback(oauth_gate).with_state((sandbox.account.url(), ann.unwrap()));
    tokio::spawn(axum::serve(listener, gate).into_future());
    let home = Home::with(
        "connections.toml",
        format!("[default]\n{common}\ntoken = 'fresh'\n[filed]\n{common}\ntoken_file_path = 'token'"),
    );

    home.run("init").exits(0);
    assert!(!home.read("setup.sql").contains("CREATE USER"));
    Ended::of(home.command("sql setup.sql").env("EVERGRANT_SANDBOX", sandbox.folder.path())).exits(0);
    // The sandbox's own user for the engine is now a stranger.
    sandbox.account.sql("ACCOUNTADMIN", "REVOKE ROLE EVERGRANT FROM USER EVERGRANT").await;
    home.run("doctor").exits(0).prints("only user ANN and ACCOUNTADMIN");
    assert!(sandbox.account.log(0).await.iter().any(|it| it.user == "ANN" && it.ok));

    home.run("init filed --connection filed").exits(0);
    save(&home.0, "token", "hunter2\n");
    let lapsed =
        home.run("doctor --config filed/evergrant.toml").exits(1).prints("Invalid OAuth access token");
    assert!(!lapsed.stdout.contains("hunter2"));
    save(&home.0, "token", Vec::from_iter("\u{feff}fresh\r\n".encode_utf16().flat_map(u16::to_le_bytes)));
    home.run("doctor --config filed/evergrant.toml").exits(0).prints("logged in, with role EVERGRANT");
}

#[test]
#[ignore = "slow: scripts/test-slow runs it"]
fn doctor_tries_sigma_and_each_alert_channel_and_names_what_fails() {
    let (sandbox, slack, hook) = (Sandbox::start(&[]), Receiver::start(), Receiver::start());
    let (slack_url, hook_url) = (slack.url(), hook.url());
    let channels = [
        ("EVERGRANT_ALERTS__SLACK_WEBHOOK", slack_url.as_str()),
        ("EVERGRANT_ALERTS__WEBHOOK", hook_url.as_str()),
        ("EVERGRANT_ALERTS__WEBHOOK_SECRET", "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="),
    ];
    let doctor = |flags: &[&str], env: &[(&str, &str)], code, starts: &[&str]| {
        let mut command = evergrant(&[&["doctor", "--json"], flags].concat());
        // Trying dbt takes seconds each time.
        command.env("EVERGRANT_DBT__PROCESSES", "0");
        let ended =
            Ended::of(command.current_dir(sandbox.folder.path()).envs(env.iter().copied())).exits(code);
        assert!(!ended.stdout.contains(SECRET_PATH) && !ended.stdout.contains("hunter2"), "{ended:?}");
        let checks = ended.json();
        let lines =
            String::from_iter(checks.as_array().unwrap().iter().map(|it| {
                format!("\n{} {}: {}", text(&it["name"]), text(&it["health"]), text(&it["detail"]))
            }));
        starts
            .iter()
            .for_each(|start| assert!(lines.contains(&format!("\n{start}")), "{start} is not in{lines}"));
        lines
    };
    doctor(
        &[],
        &[],
        0,
        &[
            "sigma ok: logged in",
            "sigma links warning: links are signed with the API's",
            "alerts warning: no channel",
        ],
    );
    doctor(&["--no-alerts"], &channels, 0, &[]);
    doctor(&[], &channels, 0, &["alerts ok: default/slack took", "alerts ok: default/webhook took"]);
    assert_eq!((slack.requests().len(), hook.requests().len()), (1, 1));
    slack.answer(404, &[]);
    let lines = doctor(&[], &channels, 1, &["alerts failed: default/slack", "alerts ok: default/webhook"]);
    assert!(lines.contains("channel_not_found"), "{lines}");

    doctor(&[], &[("EVERGRANT_SIGMA__CLIENT_SECRET", "hunter2")], 1, &["sigma failed", "snowflake ok"]);
    doctor(
        &[],
        &[("EVERGRANT_SIGMA__ACCOUNT_TYPE", "Guest")],
        1,
        &["sigma failed: it has no account type `Guest`"],
    );
    let weak = "CREATE ROLE WEAK; GRANT ROLE WEAK TO USER EVERGRANT";
    Ended::of(evergrant(&["sql", weak]).env("EVERGRANT_SANDBOX", sandbox.folder.path())).exits(0);
    doctor(&[], &[("EVERGRANT_SNOWFLAKE__ROLE", "WEAK")], 1, &["privileges failed: without CREATE ROLE"]);
    doctor(&[], &[("EVERGRANT_STORE__URL", "evergrant.p8")], 1, &["store failed"]);
}

#[tokio::test]
async fn every_ordinary_form_of_a_connection_logs_in() {
    let (sandbox, keys) = (Sandbox::start(&[]), TempDir::new().unwrap());
    let path = |name: &str| keys.path().join(name).display().to_string();
    let openssl = |line: &str| {
        Ended::of(Command::new("openssl").args(line.split(' ')).current_dir(keys.path())).exits(0).stdout
    };
    openssl("genrsa -out plain.p8 2048");
    let locked = "-v2 aes256 -passout pass:hunter2";
    for (name, flags) in [
        ("locked.p8", locked),
        ("plain.der", "-nocrypt -outform DER"),
        ("locked.der", &format!("{locked} -outform DER")),
    ] {
        openssl(&format!("pkcs8 -topk8 -in plain.p8 -out {name} {flags}"));
    }
    let [plain, locked] = ["plain.p8", "locked.p8"].map(|name| std::fs::read_to_string(path(name)).unwrap());
    let bare = |pem: &str| String::from_iter(pem.lines().filter(|line| !line.starts_with('-')));
    let public = bare(&openssl("rsa -in plain.p8 -pubout"));
    let admin = async |sql: &str| sandbox.account.sql("ACCOUNTADMIN", sql).await;
    admin(&format!("CREATE USER ANN LOGIN_NAME = 'ann@example.com' RSA_PUBLIC_KEY = '{public}'")).await;
    admin("GRANT ROLE EVERGRANT TO USER ANN").await;
    admin("REVOKE ROLE EVERGRANT FROM USER EVERGRANT").await;
    let token = admin("ALTER USER ANN ADD PAT T").await[0]["token_secret"].clone().unwrap();
    let port = sandbox.account.url().rsplit(':').next().unwrap().to_owned();
    let place = format!("host = '127.0.0.1'\nport = {port}\nprotocol = 'http'");
    let who = format!("account = '{ACCOUNT}'\nuser = 'ann@example.com'");
    let file = |name| format!("{who}\nprivate_key_file = '{}'", path(name));
    let (plain_path, pat) = (path("plain.p8"), "authenticator = 'PROGRAMMATIC_ACCESS_TOKEN'");
    let general = [("SNOWFLAKE_ACCOUNT", ACCOUNT), ("SNOWFLAKE_USER", "ann@example.com")];
    let forms: Vec<(String, Vec<(&str, &str)>)> = vec![
        (file("plain.p8"), vec![]),
        (file("plain.der"), vec![]),
        (file("locked.der") + "\nprivate_key_password = 'hunter2'", vec![]),
        (file("locked.p8") + "\nprivate_key_file_pwd = 'hunter2'", vec![]),
        (file("locked.p8") + "\nprivate_key_passphrase = 'hunter2'", vec![]),
        (file("locked.p8") + "\nprivate_key_passphrase = 'old'", vec![("PRIVATE_KEY_PASSPHRASE", "hunter2")]),
        (file("gone"), vec![("SNOWFLAKE_CONNECTIONS_DEFAULT_PRIVATE_KEY_PATH", &plain_path)]),
        (file("plain.p8"), vec![("SNOWFLAKE_USER", "other"), ("SNOWFLAKE_PRIVATE_KEY_FILE", "gone")]),
        (format!("{who}\nprivate_key_raw = '''{plain}'''"), vec![]),
        (format!("{who}\nprivate_key = '{}'", bare(&plain)), vec![]),
        (who.clone(), vec![("SNOWFLAKE_PRIVATE_KEY_RAW", &locked), ("PRIVATE_KEY_PASSPHRASE", "hunter2")]),
        (format!("private_key_path = '{plain_path}'"), general.into()),
        (file("plain.p8").replace("account", "accountname").replace("user =", "username ="), vec![]),
        (format!("{who}\n{pat}\ntoken = '{token}'"), vec![]),
        (format!("{who}\n{pat}\npassword = '{token}'"), vec![]),
        (format!("{who}\npassword = '{token}'"), vec![]),
        (format!("{who}\nauthenticator = 'snowflake'"), vec![("SNOWFLAKE_PASSWORD", &token)]),
        (format!("{who}\n{pat}"), vec![("SNOWFLAKE_TOKEN", &token)]),
        // No file at all.
        (
            String::new(),
            [
                &general[..],
                &[
                    ("SNOWFLAKE_PRIVATE_KEY_FILE", &plain_path),
                    ("SNOWFLAKE_HOST", "127.0.0.1"),
                    ("SNOWFLAKE_PORT", &port),
                    ("SNOWFLAKE_PROTOCOL", "http"),
                ],
            ]
            .concat(),
        ),
    ];
    for (keys, env) in &forms {
        let home = Home::with(
            "connections.toml",
            if keys.is_empty() { String::new() } else { format!("[default]\n{place}\n{keys}") },
        );
        let ended = Ended::of(home.command("init").envs(env.iter().copied())).exits(0);
        assert!(!format!("{ended:?}").contains("hunter2") && !ended.stderr.contains("no key"), "{keys}");
        // Starting dbt would take seconds for each form.
        let doctor = Ended::of(home.command("doctor").env("EVERGRANT_DBT__PROCESSES", "0"));
        doctor.exits(0).prints("only user ANN and ACCOUNTADMIN");
    }

    let shaped = sandbox.account.admin_token();
    let home = Home::with("connections.toml", format!("[default]\n{who}\npassword = '{shaped}'"));
    home.run("init a").exits(0);
    assert_eq!(home.snowflake("a")["token"].as_str(), Some(&*shaped));
    openssl("pkcs8 -topk8 -in plain.p8 -out old.p8 -v1 PBE-SHA1-3DES -passout pass:hunter2");
    for (keys, cause) in [
        (file("old.p8") + "\nprivate_key_password = 'hunter2'", "openssl pkcs8 -topk8 -v2 aes256"),
        (file("locked.p8"), "no passphrase was given"),
        (file("locked.der") + "\nprivate_key_password = 'x'", "does not decrypt"),
        (file("gone"), "cannot read"),
    ] {
        let home = Home::with("connections.toml", format!("[default]\n{keys}"));
        home.run("init a").exits(2).complains("the key of connection `default`").complains(cause);
        assert!(!home.0.path().join("a").exists());
    }
}
