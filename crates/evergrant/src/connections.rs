//! The connections that Snowflake's own tools keep in `connections.toml` or `config.toml`.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::{Table, Value};

use crate::exit::bad_input;
use crate::{files, settings};

pub struct Connections {
    all: Table,
    /// The default connection, if the files or the environment name one.
    named_default: Option<String>,
}

pub struct Connection {
    pub name: String,
    keys: BTreeMap<String, String>,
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

fn value<'a>(table: &'a Table, key: &str) -> Option<&'a Value> {
    table.iter().find(|(name, _)| settings::fold(name) == key).map(|(_, value)| value)
}

impl Connections {
    pub fn read() -> Result<Connections> {
        let read = |name| folder().map_or(Ok(Table::new()), |folder| files::read_table(&folder.join(name)));
        let (own, config) = (read("connections.toml")?, read("config.toml")?);
        let tables =
            |table: &Table| Table::from_iter(table.clone().into_iter().filter(|(_, it)| it.is_table()));
        // `[connections.NAME]` is config.toml's form, which people also paste into the other file.
        let nested =
            |file| value(file, "connections").and_then(Value::as_table).map(tables).unwrap_or_default();
        let mut all = nested(&own);
        all.extend(tables(&own).into_iter().filter(|(name, _)| settings::fold(name) != "connections"));
        let in_file =
            [&config, &own].into_iter().find_map(|file| value(file, "default_connection_name")?.as_str());
        let in_env = env::var("SNOWFLAKE_DEFAULT_CONNECTION_NAME").ok().filter(|name| !name.is_empty());
        Ok(Connections {
            named_default: in_env.or(in_file.map(String::from)),
            all: if all.is_empty() { nested(&config) } else { all },
        })
    }

    pub fn names(&self) -> Vec<&str> {
        self.all.keys().map(String::as_str).collect()
    }

    /// The one that is named as the default, or is called `default`, or is the only one.
    pub fn usual(&self) -> Result<Option<Connection>> {
        match (&self.named_default, &self.names()[..]) {
            (Some(name), _) => self.named(name).map(Some),
            (None, [only]) => self.find(only),
            (None, _) => self.find("default"),
        }
    }

    pub fn named(&self, name: &str) -> Result<Connection> {
        self.find(name)?.ok_or_else(|| match self.names().join(", ").as_str() {
            "" => bad_input(format!("there is no connection `{name}`, nor any other; SNOWFLAKE_HOME says where Snowflake's files are")),
            names => bad_input(format!("there is no connection `{name}`; there are: {names}")),
        })
    }

    /// Letter case counts only where it tells two connections apart.
    pub fn find(&self, asked: &str) -> Result<Option<Connection>> {
        let mut alike = self.names();
        alike.retain(|name| name.eq_ignore_ascii_case(asked));
        let name = match alike[..] {
            [] => return Ok(None),
            [only] => only,
            _ if alike.contains(&asked) => asked,
            _ => return Err(bad_input(format!("connection `{asked}` could be {}", alike.join(" or ")))),
        };
        let mut keys = BTreeMap::new();
        for (key, value) in self.all[name].as_table().into_iter().flatten() {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            if keys.insert(settings::fold(key), text).is_some() {
                return Err(bad_input(format!(
                    "connection `{name}` sets {} twice; keep one",
                    settings::fold(key)
                )));
            }
        }
        Ok(Some(Connection { name: name.into(), keys }))
    }
}

impl Connection {
    /// The environment overrides the file, as it does for Snowflake's CLI.
    fn exact(&self, key: &str) -> Option<String> {
        let in_env = env::var(format!("SNOWFLAKE_CONNECTIONS_{}_{key}", self.name).to_uppercase()).ok();
        in_env.or_else(|| self.keys.get(key).cloned()).filter(|text| !text.trim().is_empty())
    }

    pub fn get(&self, key: &str) -> Option<String> {
        Some(self.exact(key)?.trim().into())
    }

    pub fn require(&self, key: &str) -> Result<String> {
        let advice = "add it, or give --account in place of the connection";
        self.get(key).ok_or_else(|| bad_input(format!("connection `{}` has no `{key}`; {advice}", self.name)))
    }

    fn path(&self, key: &str) -> Option<String> {
        let path = files::typed_path(&self.get(key)?, Path::new(""));
        Some(std::path::absolute(path).ok()?.display().to_string())
    }

    pub fn url(&self) -> Option<String> {
        let (host, protocol) = (self.get("host")?, self.get("protocol").unwrap_or("https".into()));
        let (scheme, host) = host.split_once("://").unwrap_or((&protocol, &host));
        let port = self.get("port").map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{scheme}://{}{port}", host.trim_end_matches('/')).to_lowercase())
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
                .chain(self.exact("private_key_file_pwd").map(|it| ("private_key_passphrase", it)))
                .collect(),
            _ => Vec::new(),
        }
    }
}
