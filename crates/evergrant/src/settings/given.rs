//! What the file and the environment say, as text with its place. No message here quotes a
//! value, since any of them may be a secret, or a secret typed into the wrong setting.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{AccountKey, Key};
use toml::de::{DeTable, DeValue};

use crate::{
    exit::bad_input,
    toml_error::{place, syntax_fault},
};

pub const KEYS: &[&str] = &[
    "server.listen",
    "server.admin_key",
    "server.public_url",
    "server.drain_seconds",
    "server.tls_cert_file",
    "server.tls_key_file",
    "server.proxy_hops",
    "server.requests_per_second",
    "store.url",
    "store.audit_retention_days",
    "store.retention_days",
    "snowflake.url",
    "snowflake.account",
    "snowflake.user",
    "snowflake.role",
    "snowflake.private_key_file",
    "snowflake.private_key_passphrase",
    "snowflake.token",
    "snowflake.token_file",
    "snowflake.token_type",
    "snowflake.history_warehouse",
    "snowflake.runner_network_policy",
    "snowflake.viewer_network_policy",
    "snowflake.timeout_seconds",
    "snowflake.resends",
    "snowflake.concurrency",
    "snowflake.identity",
    "sigma.url",
    "sigma.client_id",
    "sigma.client_secret",
    "sigma.embed_client_id",
    "sigma.embed_secret",
    "sigma.account_type",
    "sigma.snowflake_account",
    "sigma.link_seconds",
    "sigma.timeout_seconds",
    "oidc.issuer",
    "oidc.client_id",
    "oidc.client_secret",
    "oidc.scopes",
    "oidc.groups_claim",
    "oidc.trust_email",
    "oidc.check_seconds",
    "secrets.key",
    "secrets.key_file",
    "secrets.other_key",
    "secrets.other_key_file",
    "secrets.user_key_days",
    "sync.mode",
    "sync.retry_seconds",
    "observe.pulse_seconds",
    "observe.sweep_seconds",
    "observe.costs_seconds",
    "observe.grace_seconds",
    "observe.statements_per_day",
    "dbt.command",
    "dbt.processes",
    "runs.per_org",
    "runs.in_all",
    "runs.timeout_seconds",
    "runs.wait_for_data_seconds",
    "runs.retention_days",
    "alerts.slack_webhook",
    "alerts.webhook",
    "alerts.webhook_secret",
    "alerts.email",
    "alerts.email_contacts",
    "alerts.kinds",
    "alerts.outage_seconds",
    "alerts.follow_up_seconds",
    "alerts.remind_seconds",
    "smtp.host",
    "smtp.port",
    "smtp.tls",
    "smtp.user",
    "smtp.password",
    "smtp.from",
    "smtp.ca_file",
];

/// Each further Snowflake account has a section below this, with the keys of `[snowflake]` and this one.
pub const ACCOUNTS: &str = "accounts.";
pub const SIGMA_ACCOUNT: &str = "sigma_account";

/// Each route has a section of its own below this, with these keys.
pub const ROUTES: &str = "alerts.routes.";
const ROUTE_KEYS: [&str; 8] =
    ["orgs", "apps", "contacts", "kinds", "slack_webhook", "webhook", "webhook_secret", "email"];
/// Each of the identity provider's groups has one below this. Its name is spelled exactly, since two may differ only in case.
pub const GROUPS: &str = "oidc.groups.";
const GROUP_KEYS: [&str; 3] = ["role", "orgs", "name"];
/// Left empty these do not count as unset: a route would get every org's alerts, and the engine would start to write.
const NEVER_EMPTY: [&str; 4] = ["orgs", "apps", "contacts", "mode"];
const LISTS: [&str; 6] = ["scopes", "orgs", "apps", "contacts", "kinds", "email"];
/// Ends each item of a TOML array, whose items may hold commas.
const ITEM_END: char = '\u{1f}';

/// Two ways to say one thing. The environment's choice replaces the file's.
const RIVALS: [[&str; 2]; 2] =
    [["secrets.other_key", "secrets.other_key_file"], ["secrets.key", "secrets.key_file"]];
/// The same, in the section of each account.
const LOGIN_RIVALS: [[&str; 2]; 3] =
    [["private_key_file", "token"], ["private_key_file", "token_file"], ["token", "token_file"]];
const PREFIX: &str = "EVERGRANT_";
const ADMIN_KEY: &str = "EVERGRANT_ADMIN_KEY";
const MODE: &str = "EVERGRANT_SYNC__MODE";
/// Other names without `__` are passed over. To pass over these would have the engine write when it was told not to.
const MISSPELLED_MODES: [&str; 2] = ["EVERGRANT_MODE", "EVERGRANT_SYNC_MODE"];

struct Value {
    text: String,
    place: String,
    from_env: bool,
}

/// Collects faults as it is read, so that one start reports them all.
pub struct Given {
    file: String,
    values: BTreeMap<String, Value>,
    pub faults: Vec<String>,
}

impl Given {
    /// Fails if the file is not TOML at all.
    pub fn new(file: &str, text: &str, env: &BTreeMap<String, String>) -> Result<Given, String> {
        let mut given = Given { file: file.to_owned(), values: BTreeMap::new(), faults: Vec::new() };
        let table = DeTable::parse(text).map_err(|error| syntax_fault(file, text, &error))?;
        given.read_table("", table.get_ref(), text);
        given.read_env(env);
        given.values.retain(|key, value| !value.text.trim().is_empty() || NEVER_EMPTY.contains(&leaf(key)));
        RIVALS.into_iter().for_each(|rivals| given.choose(rivals));
        let others = given.sections(ACCOUNTS).into_iter().map(|name| format!("{ACCOUNTS}{name}"));
        for section in Vec::from_iter(["snowflake".to_owned()].into_iter().chain(others)) {
            for rivals in LOGIN_RIVALS.map(|pair| pair.map(|key| format!("{section}.{key}"))) {
                given.choose(rivals.each_ref().map(String::as_str));
            }
        }
        Ok(given)
    }

    fn read_table(&mut self, prefix: &str, table: &DeTable<'_>, source: &str) {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in entries {
            let spelled = if prefix == GROUPS { key.get_ref().to_string() } else { fold(key.get_ref()) };
            let (name, place) = (format!("{prefix}{spelled}"), place(&self.file, source, key.span().start));
            let is_section = KEYS.iter().any(|known| known.starts_with(&format!("{name}.")));
            match (known(&name), value.get_ref()) {
                (Some(known), DeValue::Array(list)) if LISTS.contains(&leaf(&name)) => {
                    let item = |item: &toml::Spanned<DeValue<'_>>| {
                        format!(
                            "{}{ITEM_END}",
                            item.get_ref().as_str().unwrap_or_else(|| &source[item.span()])
                        )
                    };
                    self.keep(known, list.iter().map(item).collect(), place);
                }
                (Some(_), DeValue::Table(_) | DeValue::Array(_)) => {
                    self.faults.push(format!("{place}: {name} takes a single value"))
                }
                (Some(known), single) => {
                    let text = single.as_str().unwrap_or_else(|| &source[value.span()]).to_owned();
                    self.keep(known, text, place);
                }
                (None, DeValue::Table(inner)) if is_section || !inner.is_empty() => {
                    self.read_table(&format!("{name}."), inner, source)
                }
                (None, _) if is_section => {
                    self.faults.push(format!("{place}: {name} is a section; write [{name}] above its keys"))
                }
                (None, _) => self
                    .faults
                    .push(format!("{place}: unknown setting {name}{}", advice(&name, str::to_owned))),
            }
        }
    }

    /// TOML refuses a repeated key, but not one that is spelled another way.
    fn keep(&mut self, key: String, text: String, place: String) {
        if let Some(first) = self.values.get(&key) {
            self.faults.push(format!("{place}: {key} is also set at {}; keep one", first.place));
        }
        self.values.insert(key, Value { text, place, from_env: false });
    }

    fn read_env(&mut self, env: &BTreeMap<String, String>) {
        let value = |variable: &str, text: &str| Value {
            text: text.to_owned(),
            place: variable.to_owned(),
            from_env: true,
        };
        for (variable, text) in env {
            let Some(name) = variable.strip_prefix(PREFIX).filter(|name| name.contains("__")) else {
                continue;
            };
            let name = name.to_ascii_lowercase().replace("__", ".");
            match known(&name) {
                Some(known) => drop(self.values.insert(known, value(variable, text))),
                None => {
                    self.faults.push(format!("{variable}: unknown setting{}", advice(&name, variable_of)))
                }
            }
        }
        for variable in MISSPELLED_MODES.iter().filter(|it| env.contains_key(**it) && !env.contains_key(MODE))
        {
            self.faults.push(format!("{variable}: unknown setting; did you mean {MODE}?"));
        }
        if let Some(key) = env.get(ADMIN_KEY).filter(|key| !key.trim().is_empty()) {
            self.values.insert("server.admin_key".into(), value(ADMIN_KEY, key));
        }
    }

    fn choose(&mut self, [one, other]: [&str; 2]) {
        let (Some(first), Some(second)) = (self.values.get(one), self.values.get(other)) else { return };
        if first.from_env == second.from_env {
            self.faults.push(format!(
                "{}: {other} and {one} ({}) are both set; keep one",
                second.place, first.place
            ));
        }
        self.values.remove(if second.from_env { one } else { other });
    }

    /// The names of the routes, the groups or the accounts that have any setting.
    pub fn sections(&self, below: &str) -> BTreeSet<String> {
        self.values
            .keys()
            .filter_map(|key| Some(key.strip_prefix(below)?.rsplit_once('.')?.0.to_owned()))
            .collect()
    }

    pub fn has_section(&self, prefix: &str) -> bool {
        self.values.keys().any(|key| key.starts_with(prefix))
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// The setting exactly as given, blanks and all.
    pub fn exact(&self, key: &str) -> Option<&str> {
        debug_assert!(known(key).is_some(), "{key} is not listed");
        self.values.get(key).map(|value| value.text.as_str())
    }

    /// The setting as `parse` reads it; `None` if it is not given, or is faulty.
    pub fn read<T, E: AsRef<str>>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let parsed = parse(self.exact(key)?.trim());
        parsed
            .map_err(|why| self.faults.push(format!("{}: {key}: {}", self.values[key].place, why.as_ref())))
            .ok()
    }

    pub fn refusal(&self) -> anyhow::Error {
        bad_input(format!("the settings cannot be used\n  {}", self.faults.join("\n  ")))
    }

    /// Notes a fault unless one of `keys` is given.
    pub fn require(&mut self, keys: &[&str], advice: &str) {
        if !keys.iter().any(|key| self.has(key)) {
            self.faults.push(format!("{}: {} is not set; {advice}", self.file, keys.join(" or ")));
        }
    }
}

/// The one spelling of a key.
pub fn fold(key: &str) -> String {
    key.to_lowercase().replace('-', "_")
}

/// The setting that `name` stands for. A route's name is a key, so the environment can spell it too.
fn known(name: &str) -> Option<String> {
    let of_route = || {
        let (route, leaf) = name.strip_prefix(ROUTES)?.split_once('.')?;
        let route = route.parse::<Key>().ok().filter(|_| ROUTE_KEYS.contains(&leaf))?;
        Some(format!("{ROUTES}{route}.{leaf}"))
    };
    let of_account = || {
        let (account, leaf) = name.strip_prefix(ACCOUNTS)?.split_once('.')?;
        let account = account.parse::<AccountKey>().ok().filter(|it| !it.is_default())?;
        (leaf == SIGMA_ACCOUNT || KEYS.contains(&&*format!("snowflake.{leaf}")))
            .then(|| format!("{ACCOUNTS}{account}.{leaf}"))
    };
    let in_group = name.strip_prefix(GROUPS).and_then(|rest| rest.rsplit_once('.'));
    (KEYS.contains(&name) || in_group.is_some_and(|(_, leaf)| GROUP_KEYS.contains(&leaf)))
        .then(|| name.to_owned())
        .or_else(of_route)
        .or_else(of_account)
}

fn leaf(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or_default()
}

/// The items of a list, which is a TOML array or a text with commas.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(if text.contains(ITEM_END) { ITEM_END } else { ',' })
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

fn variable_of(key: &str) -> String {
    format!("{PREFIX}{}", key.replace('.', "__").to_ascii_uppercase())
}

/// Suggests the nearest setting, which may be the same key in another section.
fn advice(name: &str, spell: fn(&str) -> String) -> String {
    if format!("{name}.").starts_with(ROUTES) {
        return format!("; a route is a section [{ROUTES}NAME] with the keys {}", ROUTE_KEYS.join(", "));
    }
    if format!("{name}.").starts_with(GROUPS) {
        return format!("; a group is a section [{GROUPS}NAME] with the keys {}", GROUP_KEYS.join(", "));
    }
    if format!("{name}.").starts_with(ACCOUNTS) {
        return format!(
            "; a further account is a section [{ACCOUNTS}NAME] with the keys of [snowflake], whose own name is `default`"
        );
    }
    let likeness = |key: &str| {
        let whole = strsim::normalized_damerau_levenshtein(name, key);
        strsim::jaro_winkler(leaf(name), leaf(key)) * 0.7 + whole * 0.3
    };
    let nearest = KEYS.iter().map(|key| (likeness(key), key)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest.filter(|(likeness, _)| *likeness > 0.72) {
        Some((_, key)) => format!("; did you mean {}?", spell(key)),
        None => "; docs/reference/settings.md lists them all".to_owned(),
    }
}
