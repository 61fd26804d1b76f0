use evergrant_model::Key;
use serde_json::Value;

use super::{Editor, Flags, assignment, expect, given, keys, params, period};
use crate::exit::Outcome;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Add a variant to an install
    Add(Fields),
    /// Change a variant; an empty value unsets, except in --param
    Set(Fields),
    /// Remove a variant; its outputs are kept until they are purged
    Remove(Named),
}

#[derive(clap::Args)]
pub struct Named {
    #[arg(value_name = "ORG/APP/VARIANT", value_parser = keys::<3>)]
    path: [Key; 3],
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Fields {
    #[command(flatten)]
    named: Named,
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    param: Vec<(Key, String)>,
    /// Put a parameter back to its default
    #[arg(long, value_name = "KEY")]
    unset: Vec<Key>,
    /// Cron, daily, weekly, monthly, never or after_sources
    #[arg(long)]
    schedule: Option<String>,
    /// An IANA name, such as Europe/Oslo
    #[arg(long)]
    timezone: Option<String>,
    #[arg(long, value_name = "TIME", value_parser = period)]
    timeout: Option<Value>,
    #[arg(long, value_name = "TIME", value_parser = period)]
    wait_for_data: Option<Value>,
}

pub async fn run(action: Action, out: &Output) -> Outcome {
    let editor = Editor::open().await?;
    let (Action::Add(Fields { named, .. }) | Action::Set(Fields { named, .. }) | Action::Remove(named)) =
        &action;
    let [org, app, variant] = &named.path;
    let install = editor.catalog.orgs.get(org).and_then(|org| org.installs.get(app));
    expect(&format!("install {org}/{app}"), false, install.is_some())?;
    let exists = install.is_some_and(|install| install.all_variants().contains_key(variant));
    expect(&format!("variant {org}/{app}/{variant}"), matches!(action, Action::Add(_)), exists)?;

    let mut change = Value::Null;
    if let Action::Add(it) | Action::Set(it) = &action {
        let mut values =
            params(&it.param, install.and_then(|install| editor.catalog.version_of(app, install)));
        values.extend(it.unset.iter().map(|key| (key.to_string(), Value::Null)));
        change = given([
            ("params", Some(values.into())),
            (
                "schedule",
                it.schedule.as_deref().map(|text| evergrant_catalog::usual_schedule(text.trim()).into()),
            ),
            (
                "timezone",
                it.timezone.as_deref().map(|name| evergrant_catalog::usual_zone(name.trim().into()).into()),
            ),
            ("timeout", it.timeout.clone()),
            ("wait_for_data", it.wait_for_data.clone()),
        ]);
    }
    editor
        .patch(
            out,
            &named.flags,
            &["orgs", org.as_str(), "installs", app.as_str(), "variants", variant.as_str()],
            change,
        )
        .await
}
