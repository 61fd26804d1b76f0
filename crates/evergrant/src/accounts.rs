//! Naming the Snowflake account in text, wherever there is more than one.

use std::collections::BTreeSet;

use anyhow::Result;
use evergrant_api::{Filter, Status};
use evergrant_core::{AccountKey, comma_list};
use evergrant_snowflake::sql::comment;

use crate::{api::Api, exit::bad_input, output};

/// Whether a text has to say which account it means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accounts {
    One,
    Several,
}

impl Accounts {
    /// As far as the items that are shown tell.
    pub fn among<'a>(shown: impl IntoIterator<Item = &'a AccountKey>) -> Accounts {
        if shown.into_iter().all(AccountKey::is_default) { Accounts::One } else { Accounts::Several }
    }

    pub fn of(status: &Status) -> Accounts {
        let orgs = status.orgs.iter().map(|it| &it.account);
        if status.accounts.is_empty() { Accounts::among(orgs) } else { Accounts::Several }
    }

    /// For what a person acts on, where the default account needs naming too. It asks the server if `shown` leaves that open.
    pub async fn ask<'a>(api: &Api, shown: impl IntoIterator<Item = &'a AccountKey>) -> Accounts {
        let shown = Vec::from_iter(shown);
        if shown.is_empty() || shown.iter().any(|it| !it.is_default()) {
            return Accounts::among(shown);
        }
        // The answer is at hand already, and is not to be lost over a label.
        Accounts::among(
            &api.get::<Vec<AccountKey>>(&["accounts"], &Filter::default()).await.unwrap_or_default(),
        )
    }

    /// Ends a title.
    pub fn suffix(self, account: &AccountKey) -> String {
        match self {
            Accounts::One => String::new(),
            Accounts::Several => format!(" in account {account}"),
        }
    }

    /// With several, the second column is the account.
    pub fn table<Row: IntoIterator<Item = String>>(
        self,
        header: &[&str],
        rows: impl IntoIterator<Item = (impl ToString, Row)>,
    ) -> String {
        if self == Accounts::One {
            return output::table(header, rows.into_iter().map(|(_, row)| row));
        }
        let rows = rows.into_iter().map(|(account, row)| {
            let mut cells = Vec::from_iter(row);
            cells.insert(1, account.to_string());
            cells
        });
        output::table(&[&header[..1], &["ACCOUNT"], &header[1..]].concat(), rows)
    }

    /// Where two accounts have statements, all are comments: run as one script, they would make one account's orgs in the other.
    pub fn scripts(self, scripts: &[(&AccountKey, String)]) -> String {
        let runs = |script: &str| script.lines().any(|line| !line.is_empty() && !line.starts_with("--"));
        let is_mixed = scripts.iter().filter(|(_, script)| runs(script)).count() > 1;
        let part = |(account, script): &(&AccountKey, String)| match self {
            Accounts::One => script.clone(),
            Accounts::Several if is_mixed => {
                let title = format!(
                    "For the Snowflake account `{account}`. `--account {account}` prints this as a script that runs."
                );
                let lines = script.lines().map(|line| comment(line.strip_prefix("-- ").unwrap_or(line)));
                comment(&title) + &String::from_iter(lines)
            }
            Accounts::Several => comment(&format!("Run this in the Snowflake account `{account}`.")) + script,
        };
        Vec::from_iter(scripts.iter().map(part)).join("\n")
    }
}

/// Each once, the default one first.
pub fn each<'a>(all: impl IntoIterator<Item = &'a AccountKey>) -> Vec<&'a AccountKey> {
    let mut each = Vec::from_iter(BTreeSet::from_iter(all));
    each.sort_by_key(|it| !it.is_default());
    each
}

pub fn unknown<'a>(name: &AccountKey, known: impl IntoIterator<Item = &'a AccountKey>) -> anyhow::Error {
    bad_input(format!("--account: there is no `{name}`; the settings have {}", comma_list(each(known))))
}

/// For a name that no route checks. A misspelt one would give an empty list, which passes for good news.
pub async fn must_exist(api: &Api, name: &AccountKey) -> Result<()> {
    let (status, default): (Status, _) =
        (api.get(&["status"], &Filter::default()).await?, AccountKey::default());
    let known = each(status.accounts.iter().map(|it| &it.account).chain([&default]));
    if known.contains(&name) { Ok(()) } else { Err(unknown(name, known)) }
}
