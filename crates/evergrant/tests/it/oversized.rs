//! Input past each limit. The tests check the refusals, and `benches/limits.rs` times them.

use std::process::Command;

use tempfile::TempDir;

use crate::binary::Ended;
use crate::stack::{ADMIN_KEY, Stack, save};

const COMMAND_MEMORY_MIB: u64 = 512;
const SERVER_MEMORY_MIB: u64 = 1024;

/// The binary under a cap on memory. `wrapper` is shell text that goes before it.
fn capped(wrapper: &str) -> Command {
    let script = format!("ulimit -d {}; exec {wrapper} \"$0\" \"$@\"", COMMAND_MEMORY_MIB << 10);
    let mut command = Command::new("sh");
    // Each thread's stack counts against the cap.
    command.args(["-c", &script, env!("CARGO_BIN_EXE_evergrant")]).env("TOKIO_WORKER_THREADS", "1");
    command
}

pub struct Catalog {
    pub name: &'static str,
    files: Vec<(String, String)>,
    says: &'static str,
}

impl Catalog {
    pub fn assert_refused(&self, wrapper: &str) -> Ended {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("m")).unwrap();
        self.files.iter().for_each(|(name, text)| _ = save(&folder, name, text));
        let ended = Ended::of(capped(wrapper).args(["validate", "--json"]).arg(folder.path()));
        let Ended { code, stdout, stderr } = &ended;
        assert!(
            *code == Some(2) && stdout.contains(self.says),
            "{}: {code:?} {stdout:.600} {stderr:.600}",
            self.name
        );
        ended
    }
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

fn section(name: &str, count: usize, key: &str) -> String {
    format!("{name}:\n{}", lines(count, |n| format!("  {key}{n}:")))
}

/// An app whose versions all name the folder `m`.
fn app(versions: usize) -> (String, String) {
    let versions = lines(versions, |n| format!("   {}: {{models: m}}", n + 1));
    ("c.yaml".into(), format!("apps:\n a:\n  versions:\n{versions}"))
}

pub fn yaml() -> impl Iterator<Item = Catalog> {
    let laughs = |levels| {
        format!(
            "x_0: &a0 ha\n{}",
            lines(levels, |n| format!("x_{0}: &a{0} [{1}]", n + 1, format!("*a{n},").repeat(9)))
        )
    };
    let ladder = format!("x_0: &a0 ha\n{}", lines(5000, |n| format!("x_{0}: &a{0} [*a{n}]", n + 1)));
    [
        ("a YAML file's size", "#".repeat((16 << 20) + 1), "limit of 16 MiB"),
        ("nested brackets", "[".repeat(100_000), "over 64 levels"),
        ("nested dashes", "- ".repeat(100_000), "over 64 levels"),
        ("nested aliases", ladder, "over 64 levels"),
        ("aliases that multiply", laughs(30), "over 1000000 values"),
        ("aliases in many documents", (laughs(5) + "---\n").repeat(1000), "over 1000000 values"),
        ("values", format!("x_0: [{}]", "1,".repeat(1_000_000)), "over 1000000 values"),
        ("orgs", section("orgs", 20_001, "o"), "20001 orgs, and the limit is 20000"),
        ("apps", section("apps", 5_001, "a"), "5001 apps, and the limit is 5000"),
        ("sources", section("sources", 50_001, "D.S.T"), "50001 sources, and the limit is 50000"),
    ]
    .into_iter()
    .map(|(name, text, says)| Catalog { name, files: vec![("c.yaml".into(), text)], says })
}

pub fn orgs() -> impl Iterator<Item = Catalog> {
    let list = |key: &str, count, item: fn(usize) -> String| {
        format!("orgs:\n o:\n  {key}:\n{}", lines(count, |n| format!("   - {}", item(n))))
    };
    let grant = |n| format!("{{privileges: [select], on: table O__DB.S.T{n}, to: runner}}");
    [
        ("members", list("members", 10_001, |n| format!("m{n}@example.com")), "the limit is 10000"),
        ("tenant values", list("tenant", 1_001, |n| format!("t{n}")), "the limit is 1000"),
        ("a tenant value's length", list("tenant", 1, |_| "t".repeat(256)), "255"),
        ("grants", list("grants", 2_001, grant), "the limit is 2000"),
        ("accounts to share with", list("share_with", 11, |n| format!("O.A{n}")), "the limit is 10"),
    ]
    .into_iter()
    .map(|(name, text, says)| Catalog { name, files: vec![("c.yaml".into(), text)], says })
}

pub fn dbt_projects() -> impl Iterator<Item = Catalog> {
    let project = |files: Vec<(String, String)>| {
        let app = ("c.yaml".into(), "apps: {a: {versions: {1: {dbt: m}}}}".into());
        [vec![app, ("m/dbt_project.yml".into(), "name: p\nmodel-paths: [.]".into())], files].concat()
    };
    [
        ("a dbt project's size", vec![("m/big.csv".into(), " ".repeat(49 << 20))]),
        (
            "a dbt project's files",
            Vec::from_iter((0..20_000).map(|n| (format!("m/m{n}.sql"), String::new()))),
        ),
    ]
    .into_iter()
    .map(move |(name, files)| Catalog { name, files: project(files), says: "20000 files or 48 MiB" })
}

pub fn folders() -> impl Iterator<Item = Catalog> {
    let many = |count: usize, extension: &str, text: &str| {
        Vec::from_iter((0..count).map(|n| (format!("m/m{n}.{extension}"), text.to_owned())))
    };
    [
        ("the size of all YAML", many(3, "yaml", &"#".repeat(11 << 20))),
        ("the size of all SQL", [many(1, "sql", &" ".repeat(1 << 20)), vec![app(33)]].concat()),
        ("files in a folder", many(50_001, "yaml", "")),
        ("files that versions name", [many(500, "sql", "SELECT 1"), vec![app(100)]].concat()),
    ]
    .into_iter()
    .map(|(name, files)| Catalog { name, files, says: "over the limit of 50000 files or 32 MiB" })
}

pub fn templates() -> impl Iterator<Item = Catalog> {
    let chain = |link: &str| format!("{{{{ 1{} }}}}", link.repeat(5000));
    let nested = (0..40).fold("1".to_owned(), |inner, _| format!("[{inner}, 1]{}", "~1".repeat(400)));
    let loops = "{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}";
    let doubling =
        "{% set n = namespace(s='x') %}{% for i in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}";
    [
        ("a SQL file's size", " ".repeat((1 << 20) + 1), "limit of 1 MiB"),
        ("a template's output", "{{ '1' * 2000000 }}".into(), "1 MiB"),
        ("loops", loops.into(), "too much work"),
        ("a text that doubles", doubling.into(), "too much work"),
        ("a long list", "{{ ([1] * 90000000) | list | length }}".into(), "too much work"),
        (
            "a macro that calls itself",
            "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(),
            "recursion limit",
        ),
        ("nested blocks", "{% if 1 %}".repeat(5000), "recursion limit"),
        (
            "a chain of elif",
            format!("{{% if 1 %}}{}{{% endif %}}", "{% elif 1 %}".repeat(5000)),
            "over 500 `elif`",
        ),
        ("a chain of sums", chain("+1"), "over 500 operators"),
        ("a chain of filters", chain("|int"), "over 500 operators"),
        ("a chain of indexes", chain("[0]"), "over 500 operators"),
        ("a chain of calls", chain("(1, 2)"), "over 500 operators"),
        ("a chain of conditions", chain(" and 1"), "over 500 operators"),
        ("chains within lists", format!("{{{{ {nested} }}}}"), "over 500 operators"),
    ]
    .into_iter()
    .map(|(name, sql, says)| Catalog { name, files: vec![app(1), ("m/m.sql".into(), sql)], says })
}

/// A file for `org import`.
pub struct Table {
    pub name: &'static str,
    text: String,
    says: &'static str,
}

impl Table {
    pub fn assert_refused(&self, stack: &Stack, wrapper: &str) -> Ended {
        let (folder, mut command) = (TempDir::new().unwrap(), capped(wrapper));
        command.args(["org", "import"]).arg(save(&folder, "orgs.csv", &self.text));
        command
            .env("EVERGRANT_URL", &stack.client.url)
            .env("EVERGRANT_API_KEY", ADMIN_KEY)
            .env("NO_PROXY", "*");
        let ended = Ended::of(&mut command);
        let Ended { code, stderr, .. } = &ended;
        assert!(*code == Some(2) && stderr.contains(self.says), "{}: {code:?} {stderr:.600}", self.name);
        ended
    }
}

pub fn tables() -> impl Iterator<Item = Table> {
    [
        ("a table's size", "#".repeat((16 << 20) + 1), "limit of 16 MiB"),
        ("a table's rows", format!("org\n{}", "a\n".repeat(8_000_000)), "limit of 20000 rows"),
        ("a table's columns", format!("org{}", ",".repeat(16_000_000)), "limit of 16384 columns"),
    ]
    .into_iter()
    .map(|(name, text, says)| Table { name, text, says })
}

pub struct Request {
    pub name: &'static str,
    route: &'static str,
    body: String,
    says: &'static str,
}

impl Request {
    pub async fn assert_refused(self, stack: &Stack) {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = http.post(format!("{}/api/v1/{}", stack.client.url, self.route));
        let reply = request.bearer_auth(ADMIN_KEY).body(self.body).send().await.unwrap();
        let (status, text) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_client_error() && text.contains(self.says), "{}: {status} {text:.300}", self.name);
    }
}

pub fn requests() -> impl Iterator<Item = Request> {
    let orgs = lines(20_001, |n| format!("{}\"o{n}\": {{}}", if n > 0 { "," } else { "" }));
    [
        ("a request's size", "apply", " ".repeat((64 << 20) + 1), "limit of 64 MiB"),
        (
            "a request's values",
            "apply",
            format!("{{\"x\": [{}1]}}", "{\"\\\\\":1},".repeat(7_000_000)),
            "2000000 values",
        ),
        (
            "commas that are only text",
            "apply",
            format!("{{\"x\": \"\\\"{}\"}}", ",".repeat(2_100_000)),
            "unknown field",
        ),
        ("a request's nesting", "apply", format!("{{\"patch\": {}", "[".repeat(128)), "recursion limit"),
        ("a request's orgs", "apply", format!("{{\"catalog\": {{\"orgs\": {{{orgs}}}}}}}"), "limit is 20000"),
        (
            "a pasted error",
            "why",
            format!("{{\"error\": \"{}\"}}", "x".repeat((256 << 10) + 1)),
            "over 256 KiB",
        ),
    ]
    .into_iter()
    .map(|(name, route, body, says)| Request { name, route, body, says })
}

/// A server under a cap on memory, where the system can set one from outside.
pub fn capped_server(env: &[(&str, &str)]) -> Stack {
    let stack = Stack::start(&[], env);
    if cfg!(target_os = "linux") {
        let cap = [format!("--pid={}", stack.server.id()), format!("--data={}", SERVER_MEMORY_MIB << 20)];
        Ended::of(Command::new("prlimit").args(cap)).exits(0);
    }
    stack
}
