//! The connections that Snowflake's own tools keep in `connections.toml` or `config.toml`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::{Table, Value};

use crate::exit::bad_input;
use crate::{files, settings};

pub struct Connection {
    pub name: String,
    keys: Table,
}

fn folder() -> Option<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let config = env::var_os("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);
    let usual = [
        home.join(".snowflake"),
        config.join("snowflake"),
        home.join("Library/Application Support/snowflake"),
    ];
    env::var_os("SNOWFLAKE_HOME").map(PathBuf::from).into_iter().chain(usual).find(|folder| folder.is_dir())
}

fn table(path: &Path) -> Result<Option<Table>> {
    if !path.exists() {
        return Ok(None);
    }
    let name = path.display().to_string();
    let text =
        files::read_text(path, 1).map_err(|cause| bad_input(format!("cannot read {name}: {cause}")))?;
    text.parse().map(Some).map_err(|error| bad_input(settings::syntax_fault(&name, &text, &error)))
}

impl Connection {
    /// Without a name, the default one, or the only one, if there is such.
    pub fn find(asked: Option<&str>) -> Result<Option<Connection>> {
        let folder = folder();
        let read = |name: &str| folder.as_ref().map_or(Ok(None), |folder| table(&folder.join(name)));
        let config = read("config.toml")?.unwrap_or_default();
        let mut all = read("connections.toml")?
            .or_else(|| config.get("connections")?.as_table().cloned())
            .unwrap_or_default();
        let in_file = [&config, &all]
            .into_iter()
            .find_map(|table| table.get("default_connection_name")?.as_str())
            .map(String::from);
        all.retain(|_, value| value.is_table());
        let only = all.keys().next().filter(|_| all.len() == 1).cloned();
        let usual = env::var("SNOWFLAKE_DEFAULT_CONNECTION_NAME")
            .ok()
            .or(in_file)
            .or(only)
            .unwrap_or("default".into());
        let name = asked.map_or(usual, String::from);
        match all.remove(&name) {
            Some(Value::Table(keys)) => Ok(Some(Connection { name, keys })),
            _ if asked.is_none() => Ok(None),
            _ if all.is_empty() => Err(bad_input(
                "Snowflake's tools have no connections here; SNOWFLAKE_HOME says where their files are",
            )),
            _ => Err(bad_input(format!(
                "there is no connection `{name}`; there are: {}",
                Vec::from_iter(all.keys().cloned()).join(", ")
            ))),
        }
    }

    /// The environment overrides the file, as it does for Snowflake's CLI.
    pub fn get(&self, key: &str) -> Option<String> {
        let in_file = || {
            let value = self.keys.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1;
            Some(value.as_str().map_or_else(|| value.to_string(), String::from))
        };
        env::var(format!("SNOWFLAKE_CONNECTIONS_{}_{key}", self.name).to_uppercase())
            .ok()
            .or_else(in_file)
            .filter(|text| !text.is_empty())
    }

    fn path(&self, key: &str) -> Option<String> {
        let text = self.get(key)?;
        let path = text
            .strip_prefix("~/")
            .zip(env::home_dir())
            .map_or(PathBuf::from(&text), |(rest, home)| home.join(rest));
        Some(std::path::absolute(path).ok()?.display().to_string())
    }

    pub fn url(&self) -> Option<String> {
        let (scheme, port) =
            (self.get("protocol").unwrap_or("https".into()), self.get("port").map(|port| format!(":{port}")));
        Some(format!("{scheme}://{}{}", self.get("host")?, port.unwrap_or_default()))
    }

    /// Its credential as our settings. Empty for a password or a browser, which the SQL API does not take.
    pub fn credential(&self) -> Vec<(&'static str, String)> {
        let authenticator = self.get("authenticator").unwrap_or_default().to_lowercase();
        let key = self.path("private_key_file").or_else(|| self.path("private_key_path"));
        let token = self
            .path("token_file_path")
            .map(|path| ("token_file", path))
            .or_else(|| self.get("token").map(|token| ("token", token)));
        match (authenticator.as_str(), token, key) {
            ("oauth", Some(token), _) => vec![token, ("token_type", "oauth".into())],
            ("programmatic_access_token", Some(token), _) => vec![token],
            (.., Some(key)) => [("private_key_file", key)]
                .into_iter()
                .chain(self.get("private_key_file_pwd").map(|it| ("private_key_passphrase", it)))
                .collect(),
            _ => Vec::new(),
        }
    }
}
