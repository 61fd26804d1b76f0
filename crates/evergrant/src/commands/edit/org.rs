use std::io::Write;

use evergrant_catalog::{OrdMap, Org, Size, org_table};
use evergrant_core::{AccountKey, Credits, Key, KeyError};
use evergrant_server::{Failure, FailureKind};
use serde_json::{Value, json};

use super::{Editor, Named, Part, expect, find, given, org_import};
use crate::{
    accounts::Accounts,
    exit::{Exit, Outcome, bad_input},
    output::{self, Output},
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the orgs, with what each has installed
    List {
        /// Print a file for a spreadsheet, which `org import` reads
        #[arg(long)]
        format: Option<Format>,
    },
    /// Add or change an org for each row of a CSV file, in one revision
    Import(org_import::Args),
    #[command(flatten)]
    Edit(Box<super::Action<Fields>>),
    /// Stop an org's runs and take its service users' roles away; its data is kept
    Suspend(Named<Fields>),
    /// Undo a suspension
    Resume(Named<Fields>),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Csv,
}

impl Part for Fields {
    type Name = Which;
    const ADD: &str = "Add an org";
    const SET: &str = "Change an org; an empty value unsets";
    const REMOVE: &str = "Remove an org; its database is kept until it is purged";
}

#[derive(clap::Args)]
pub struct Which {
    /// The org's key, such as north_east
    #[arg(value_parser = typed_key)]
    org: (Key, String),
}

/// The server keeps a new org's key as it was typed.
fn typed_key(text: &str) -> Result<(Key, String), KeyError> {
    Ok((text.parse()?, text.into()))
}

#[derive(clap::Args)]
pub struct Fields {
    /// Its name for people
    #[arg(long)]
    title: Option<String>,
    /// Whom to tell when its runs fail
    #[arg(long)]
    contact: Option<String>,
    /// The Snowflake account that it lives in, by its name in the settings; it cannot be changed later
    #[arg(long, value_name = "NAME")]
    account: Option<AccountKey>,
    /// Overrides the sync.mode setting
    #[arg(long, value_parser = ["repair", "observe", ""])]
    mode: Option<String>,
    /// Let this person see its dashboards; may be repeated
    #[arg(long, value_name = "EMAIL", value_delimiter = ',')]
    add_member: Vec<String>,
    /// Take its dashboards from this person; may be repeated
    #[arg(long, value_name = "EMAIL", value_delimiter = ',')]
    remove_member: Vec<String>,
    /// What shared tables call it; may be repeated, and replaces the values that it has
    #[arg(long, value_name = "VALUE")]
    tenant: Vec<String>,
    /// The warehouse's size
    #[arg(long)]
    size: Option<Size>,
    /// Idle seconds before the warehouse stops
    #[arg(long, value_name = "SECONDS")]
    auto_suspend: Option<u32>,
    /// The credits that it may use in a calendar month
    #[arg(long, value_name = "CREDITS", value_parser = quota)]
    credit_quota: Option<Value>,
    /// Spell its key as org() gives it, in lower case and with _ for -
    #[arg(long)]
    respell: bool,
}

fn quota(text: &str) -> Result<Value, &'static str> {
    if text.is_empty() { Ok(json!("")) } else { text.parse::<Credits>().map(|it| json!(it)) }
}

pub async fn run(action: Action, out: &Output) -> Outcome {
    let (Named { name: Which { org: (org, typed) }, flags }, is_new, fields, change) = match action {
        Action::List { format: None } => return list(&Editor::open().await?.catalog.orgs, out),
        Action::List { .. } if out.is_json() => return Err(bad_input("give --format or --json, not both")),
        Action::List { format: Some(Format::Csv) } => {
            std::io::stdout().write_all(&org_table::write(&Editor::open().await?.catalog.orgs))?;
            return Ok(Exit::Fine);
        }
        Action::Import(args) => return org_import::run(args, &Editor::open().await?, out).await,
        Action::Edit(action) => {
            let (named, is_new, fields) = action.split();
            (named, is_new, fields, Value::Null)
        }
        Action::Suspend(named) => (named, false, None, json!({ "suspended": true })),
        Action::Resume(named) => (named, false, None, json!({ "suspended": false })),
    };
    loop {
        let editor = Editor::of_org(Some(&org), is_new).await?;
        if !is_new {
            find("org", &org, &editor.catalog.orgs)?;
        }
        expect(&format!("org {org}"), is_new, editor.catalog.orgs.contains_key(&org))?;
        let change =
            fields.as_ref().map_or(Ok(change.clone()), |fields| changed_keys(&editor, &org, fields))?;
        // The members are sent as a whole list, which must not undo what someone else has done to it meanwhile.
        let parent = change.get("members").map(|_| editor.revision);
        let spelled = if fields.as_ref().is_some_and(|it| it.respell) { org.as_str() } else { &typed };
        match editor.patch_at(parent, out, &flags, &["orgs", spelled], change).await {
            Err(error)
                if parent.is_some()
                    && error.downcast_ref().is_some_and(|it: &Failure| it.error == FailureKind::Conflict) =>
            {
                continue;
            }
            outcome => return outcome,
        }
    }
}

fn list(orgs: &OrdMap<Key, Org>, out: &Output) -> Outcome {
    let row = |(key, org): &(&Key, &Org)| {
        let installs = org.installs.iter().map(|(app, install)| format!("{app} {}", install.version));
        let [title, contact] = [&org.title, &org.contact].map(|text| text.clone().unwrap_or_default());
        [key.to_string(), title, Vec::from_iter(installs).join(", "), contact]
    };
    out.result(orgs, || {
        output::listing(&Vec::from_iter(orgs), "No orgs yet: `evergrant org add ORG` adds one.", |all| {
            Accounts::among(orgs.values().map(|it| &it.account)).table(
                &["ORG", "TITLE", "INSTALLS", "CONTACT"],
                all.iter().map(|it| (&it.1.account, row(it))),
            )
        })
    })?;
    Ok(Exit::Fine)
}

fn changed_keys(editor: &Editor, org: &Key, it: &Fields) -> anyhow::Result<Value> {
    let warehouse = given([
        ("size", it.size.map(|size| json!(size))),
        ("auto_suspend", it.auto_suspend.map(Value::from)),
    ]);
    let members = members(editor, org, it)?;
    let tenant = match it.tenant.as_slice() {
        [] => None,
        [only] if only.is_empty() => Some(json!("")),
        values => Some(json!(values)),
    };
    let [title, contact, mode] =
        [&it.title, &it.contact, &it.mode].map(|text| text.as_deref().map(Value::from));
    Ok(given([
        ("typed_as", it.respell.then(|| json!(""))),
        ("title", title),
        ("contact", contact),
        ("account", it.account.as_ref().map(|account| json!(account))),
        ("mode", mode),
        ("members", members),
        ("tenant", tenant),
        ("credit_quota", it.credit_quota.clone()),
        ("warehouse", Some(warehouse)),
    ]))
}

/// The whole list, if it is to change: a patch cannot add to one.
fn members(editor: &Editor, org: &Key, fields: &Fields) -> anyhow::Result<Option<Value>> {
    let mut members = editor.catalog.orgs.get(org).map(|org| org.members.clone()).unwrap_or_default();
    for email in &fields.remove_member {
        expect(&format!("member {email} in {org}"), false, members.remove(&email.trim().to_lowercase()))?;
    }
    members.extend(fields.add_member.iter().map(|email| email.trim().to_lowercase()));
    Ok((fields.add_member.len() + fields.remove_member.len() > 0).then(|| json!(members)))
}
