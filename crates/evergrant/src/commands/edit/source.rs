use anyhow::Result;
use evergrant_model::runs::fits;
use evergrant_model::view::TableView;
use evergrant_model::{Key, Name};
use serde_json::{Map, Value, json};

use super::{Editor, Flags, expect, given, period};
use crate::exit::{Outcome, bad_input};
use crate::output::{self, Output};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Register a table, or all that Snowflake has under a pattern such as DB.SCHEMA.*
    Add(Fields),
    /// Change the sources that fit a pattern; an empty value unsets
    Set(Fields),
    /// Remove the sources that fit a pattern; no table is touched
    Remove(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// DATABASE.SCHEMA.TABLE, with * for any text; quote it for the shell
    pattern: String,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Fields {
    #[command(flatten)]
    named: Named,
    /// The only orgs that may read it; may be repeated
    #[arg(long, value_delimiter = ',')]
    org: Vec<Key>,
    /// Let any org read it
    #[arg(long, conflicts_with = "org")]
    any_org: bool,
    #[arg(long)]
    contact: Option<String>,
    #[arg(long, value_parser = ["managed", "watched"])]
    proxy: Option<String>,
    /// A hand-picked name for the proxy role
    #[arg(long)]
    role: Option<String>,
    #[arg(long, value_delimiter = ',', value_parser = ["select", "insert", "update", "delete", "truncate", "references"])]
    privileges: Vec<String>,
    /// Whether several orgs may write to it
    #[arg(long, value_name = "true|false")]
    shared_writes: Option<bool>,
    #[arg(long, value_name = "TIME", value_parser = period)]
    fresh_within: Option<Value>,
}

pub async fn run(action: Action, out: &Output) -> Outcome {
    let editor = Editor::open().await?;
    let (Action::Add(Fields { named, .. }) | Action::Set(Fields { named, .. }) | Action::Remove(named)) =
        &action;
    let pattern = named.pattern.trim();
    let tables = match action {
        Action::Add(_) => unregistered(&editor, pattern).await?,
        _ if pattern.contains('*') => {
            editor.catalog.sources.keys().filter(|table| fits(table, pattern)).cloned().collect()
        }
        _ => Vec::from_iter(pattern.parse().ok().filter(|table| editor.catalog.sources.contains_key(table))),
    };
    expect(&format!("source that fits {pattern}"), false, !tables.is_empty())?;
    let change = match &action {
        Action::Add(it) | Action::Set(it) => given([
            (
                "only_orgs",
                if it.any_org { Some(json!("")) } else { (!it.org.is_empty()).then(|| json!(it.org)) },
            ),
            ("contact", it.contact.as_deref().map(Value::from)),
            ("proxy", it.proxy.as_deref().map(Value::from)),
            ("role", it.role.as_deref().map(Value::from)),
            ("privileges", (!it.privileges.is_empty()).then(|| json!(it.privileges))),
            ("shared_writes", it.shared_writes.map(Value::from)),
            ("fresh_within", it.fresh_within.clone()),
        ]),
        Action::Remove(_) => Value::Null,
    };
    out.step(&Vec::from_iter(tables.iter().map(|table| output::line(&table.to_string()))).join("\n"))?;
    let each: Map<_, _> = tables.iter().map(|table| (table.to_string(), change.clone())).collect();
    editor.patch(out, &named.flags, &["sources"], each.into()).await
}

async fn unregistered(editor: &Editor, pattern: &str) -> Result<Vec<Name>> {
    let sources = &editor.catalog.sources;
    let Some((fixed, _)) = pattern.split_once('*') else {
        let table: Name = pattern.parse().map_err(|cause| bad_input(format!("{pattern}: {cause}")))?;
        return expect(&format!("source {table}"), true, sources.contains_key(&table)).map(|()| vec![table]);
    };
    let (within, _) =
        fixed.rsplit_once('.').ok_or_else(|| bad_input("a pattern starts with its database: DB.SCHEMA.*"))?;
    let found: Vec<TableView> = editor.api.get(&["tables"], &[("within", within)]).await?;
    let fitting =
        found.iter().filter_map(|table| table.name.parse().ok()).filter(|table| fits(table, pattern));
    let (known, new): (Vec<Name>, Vec<Name>) = fitting.partition(|table| sources.contains_key(table));
    known.iter().for_each(|table| {
        output::note(&format!("warning: {table} is a source already, and is left as it is"))
    });
    if new.is_empty() {
        Err(bad_input(format!("the engine's role sees no new table that fits {pattern}")))
    } else {
        Ok(new)
    }
}
