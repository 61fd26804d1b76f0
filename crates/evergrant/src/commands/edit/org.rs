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
    /// Let this person see its dashboards; may be repeated
    #[arg(long, value_name = "EMAIL", value_delimiter = ',')]
    add_member: Vec<String>,
    #[arg(long, value_name = "EMAIL", value_delimiter = ',')]
    remove_member: Vec<String>,
    /// The warehouse's size
    #[arg(long)]
    size: Option<Size>,
    /// Idle seconds before the warehouse stops
    #[arg(long, value_name = "SECONDS")]
    auto_suspend: Option<u32>,
}

pub async fn run(action: Action, out: &Output) -> Outcome {
    let (editor, is_new) = (Editor::open().await?, matches!(action, Action::Add(_)));
    let (Named { org, flags }, change) = match action {
        Action::Add(it) | Action::Set(it) => {
            let warehouse = given([
                ("size", it.size.map(|size| json!(size))),
                ("auto_suspend", it.auto_suspend.map(Value::from)),
            ]);
            let members = members(&editor, &it)?;
            let [title, contact, mode] = [it.title, it.contact, it.mode].map(|text| text.map(Value::from));
            (
                it.named,
                given([
                    ("title", title),
                    ("contact", contact),
                    ("mode", mode),
                    ("members", members),
                    ("warehouse", Some(warehouse)),
                ]),
            )
        }
        Action::Remove(named) => (named, Value::Null),
        Action::Suspend(named) => (named, json!({ "suspended": true })),
        Action::Resume(named) => (named, json!({ "suspended": false })),
    };
    expect(&format!("org {org}"), is_new, editor.catalog.orgs.contains_key(&org))?;
    editor.patch(out, &flags, &["orgs", org.as_str()], change).await
}

/// The whole list, if it is to change: a patch cannot add to one.
fn members(editor: &Editor, fields: &Fields) -> anyhow::Result<Option<Value>> {
    let org = &fields.named.org;
    let mut members = editor.catalog.orgs.get(org).map(|org| org.members.clone()).unwrap_or_default();
    for email in &fields.remove_member {
        expect(&format!("member {email} in {org}"), false, members.remove(&email.trim().to_lowercase()))?;
    }
    members.extend(fields.add_member.iter().map(|email| email.trim().to_lowercase()));
    Ok((fields.add_member.len() + fields.remove_member.len() > 0).then(|| json!(members)))
}
