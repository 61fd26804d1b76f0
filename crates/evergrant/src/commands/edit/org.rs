use evergrant_model::Key;
use evergrant_model::catalog::Size;
use serde_json::{Value, json};

use super::{Editor, Flags, expect, given};
use crate::exit::Outcome;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Add an org
    Add(Fields),
    /// Change an org; an empty value unsets
    Set(Fields),
    /// Remove an org; its database is kept until it is purged
    Remove(Named),
    /// Take its service users' roles away and run nothing, keeping all else
    Suspend(Named),
    /// Undo a suspension
    Resume(Named),
}

#[derive(clap::Args)]
pub struct Named {
    org: Key,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Fields {
    #[command(flatten)]
    named: Named,
    #[arg(long)]
    title: Option<String>,
    #[arg(long)]
    contact: Option<String>,
    /// Overrides the sync.mode setting
    #[arg(long, value_parser = ["repair", "observe", ""])]
    mode: Option<String>,
    /// The warehouse's size
    #[arg(long)]
    size: Option<Size>,
    /// Idle seconds before the warehouse stops
    #[arg(long, value_name = "SECONDS")]
    auto_suspend: Option<u32>,
}

pub async fn run(action: Action, out: &Output) -> Outcome {
    let is_new = matches!(action, Action::Add(_));
    let (Named { org, flags }, change) = match action {
        Action::Add(it) | Action::Set(it) => {
            let warehouse = given([
                ("size", it.size.map(|size| json!(size))),
                ("auto_suspend", it.auto_suspend.map(Value::from)),
            ]);
            let [title, contact, mode] = [it.title, it.contact, it.mode].map(|text| text.map(Value::from));
            (
                it.named,
                given([
                    ("title", title),
                    ("contact", contact),
                    ("mode", mode),
                    ("warehouse", Some(warehouse)),
                ]),
            )
        }
        Action::Remove(named) => (named, Value::Null),
        Action::Suspend(named) => (named, json!({ "suspended": true })),
        Action::Resume(named) => (named, json!({ "suspended": false })),
    };
    let editor = Editor::open().await?;
    expect(&format!("org {org}"), is_new, editor.catalog.orgs.contains_key(&org))?;
    editor.patch(out, &flags, &["orgs", org.as_str()], change).await
}
