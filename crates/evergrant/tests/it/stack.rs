//! A `sandbox` with the sample's tables and a `serve`, each a process that is killed on drop.

use std::path::{Path, PathBuf};
use std::process::Command;

use evergrant_harness::{Account, Logged};
use serde_json::Value;
use tempfile::TempDir;

use crate::binary::{Ended, Running, evergrant};

pub const ADMIN_KEY: &str = "the-admin-key-of-the-tests";
pub const CATALOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/catalog");
pub const WAREHOUSE_SQL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/warehouse.sql");
/// The flags of a sandbox whose engine has no MANAGE GRANTS.
pub const LEAST_PRIVILEGE: &[&str] = &[
    "--least-privilege",
    "--init",
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/least-privilege.sql"),
];

/// For a server that should give up on an outage soon.
pub const ONE_RESEND: (&str, &str) = ("EVERGRANT_SNOWFLAKE__RESENDS", "1");

pub struct Sandbox {
    pub process: Running,
    pub account: Account,
    /// Its `--data`.
    pub folder: TempDir,
}

impl Sandbox {
    pub fn start(flags: &[&str]) -> Sandbox {
        Sandbox::start_in(TempDir::new().unwrap(), flags)
    }

    pub fn start_in(folder: TempDir, flags: &[&str]) -> Sandbox {
        let mut command = evergrant(&["sandbox", "--listen", "127.0.0.1:0", "--init", WAREHOUSE_SQL]);
        let mut process = Running::start(command.args(flags).arg("--data").arg(folder.path()));
        let url = process.after("listening on");
        let account = attach(folder.path());
        assert_eq!(account.url(), url);
        Sandbox { process, account, folder }
    }

    pub fn settings(&self) -> PathBuf {
        self.folder.path().join("evergrant.toml")
    }

    /// `serve` on the settings that the sandbox wrote, with short waits between tries.
    pub fn serve_command(&self) -> Command {
        let mut command = evergrant(&["serve", "--listen", "127.0.0.1:0", "--config"]);
        command
            .arg(self.settings())
            .env("EVERGRANT_ADMIN_KEY", ADMIN_KEY)
            .env("EVERGRANT_SYNC__RETRY_SECONDS", "0.05");
        command
    }

    pub fn serve(&self, env: &[(&str, &str)]) -> Server {
        let mut process = Running::start(self.serve_command().envs(env.iter().copied()));
        Server { client: Client { url: process.after("listening on"), key: ADMIN_KEY.to_owned() }, process }
    }

    /// The statements so far that are not reads, other than the tests' own.
    pub async fn writes(&self) -> Vec<Logged> {
        let is_read = |sql: &str| {
            ["SHOW ", "DESC", "SELECT "].iter().any(|verb| sql.trim_start().to_uppercase().starts_with(verb))
        };
        self.account
            .log(0)
            .await
            .into_iter()
            .filter(|entry| entry.user != "ADMIN" && !is_read(&entry.sql))
            .collect()
    }
}

/// The account of the sandbox that wrote its files to `folder`.
pub fn attach(folder: &Path) -> Account {
    let ready: Value = serde_json::from_slice(&std::fs::read(folder.join("sandbox.json")).unwrap()).unwrap();
    Account::attach(text(&ready["snowflake_url"]), text(&ready["admin_token"]))
}

pub struct Server {
    pub process: Running,
    pub client: Client,
}

/// Runs client commands against one server.
#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub key: String,
}

impl Client {
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = evergrant(args);
        command.env("EVERGRANT_URL", &self.url).env("EVERGRANT_API_KEY", &self.key);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ended {
        Ended::of(&mut self.command(args))
    }

    /// What a command that must succeed prints under `--json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        Ended::of(self.command(args).arg("--json")).exits(0).json()
    }

    #[track_caller]
    pub fn list(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_value(self.json(args)).unwrap()
    }

    #[track_caller]
    pub fn assert_all_green(&self) {
        let resources = self.list(&["resources"]);
        let is_green =
            |resource: &&Value| resource["state"] == "synced" && resource["verified_at"].is_string();
        let others: Vec<&Value> = resources.iter().filter(|resource| !is_green(resource)).collect();
        assert!(others.is_empty() && !resources.is_empty(), "not green: {others:#?}");
    }
}

pub struct Stack {
    pub client: Client,
    pub server: Running,
    pub sandbox: Sandbox,
}

impl Stack {
    /// With no catalog yet. `flags` go to the sandbox, and `env` to the server.
    pub fn start(flags: &[&str], env: &[(&str, &str)]) -> Stack {
        let sandbox = Sandbox::start(flags);
        let Server { process, client } = sandbox.serve(env);
        Stack { client, server: process, sandbox }
    }

    /// With the sample's catalog in place.
    pub fn provisioned(flags: &[&str], env: &[(&str, &str)]) -> Stack {
        let stack = Stack::start(flags, env);
        stack.client.run(&["apply", CATALOG, "--wait"]).exits(0);
        stack
    }

    /// Saves a file for the test's lifetime, and returns its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        save(&self.sandbox.folder, name, text)
    }
}

pub fn save(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) -> String {
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path.to_str().unwrap().to_owned()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}
