use evergrant_model::Key;
use serde_json::{Map, Value, json};

use super::{Editor, Flags, assignment, expect, given, keys, params};
use crate::exit::{Outcome, bad_input};
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Install an app in an org, by default its highest version
    Add(Fields),
    /// Change an install's version or tables
    Set(Fields),
    /// Uninstall; the outputs are kept until they are purged
    Remove(Named),
}

#[derive(clap::Args)]
pub struct Named {
    #[arg(value_name = "ORG/APP", value_parser = keys::<2>)]
    path: [Key; 2],
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Fields {
    #[command(flatten)]
    named: Named,
    /// Parameters that this version lacks are dropped
    #[arg(long, value_name = "N")]
    version: Option<u32>,
    /// Another table for one of the version's aliases; an empty one unsets
    #[arg(long, value_name = "ALIAS=TABLE", value_parser = assignment)]
    source: Vec<(Key, String)>,
    /// Set on every variant
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    param: Vec<(Key, String)>,
}

pub async fn run(action: Action, out: &Output) -> Outcome {
    let editor = Editor::open().await?;
    let (Action::Add(Fields { named, .. }) | Action::Set(Fields { named, .. }) | Action::Remove(named)) =
        &action;
    let ([org, app], catalog) = (&named.path, &editor.catalog);
    expect(&format!("org {org}"), false, catalog.orgs.contains_key(org))?;
    let install = catalog.orgs[org].installs.get(app);
    expect(&format!("install {org}/{app}"), matches!(action, Action::Add(_)), install.is_some())?;

    let mut change = Value::Null;
    if let Action::Add(it) | Action::Set(it) = &action {
        let versions = catalog.apps.get(app).map(|app| &app.versions);
        let highest = versions.and_then(|versions| versions.keys().next_back().copied());
        let number = it
            .version
            .or(install.map(|it| it.version))
            .or(highest)
            .ok_or_else(|| bad_input(format!("the catalog has no app {app}")))?;
        let version = versions.and_then(|versions| versions.get(&number));
        let mut variants = Map::new();
        for (key, variant) in
            install.map_or([(Key::default_variant(), Default::default())].into(), |it| it.all_variants())
        {
            let mut values = params(&it.param, version);
            let dropped = variant
                .params
                .keys()
                .filter(|key| version.is_some_and(|version| !version.params.contains_key(key)));
            values.extend(dropped.map(|key| (key.to_string(), Value::Null)));
            variants.extend((!values.is_empty()).then(|| (key.to_string(), json!({ "params": values }))));
        }
        let sources: Map<_, _> = it
            .source
            .iter()
            .map(|(alias, table)| (alias.to_string(), json!((!table.is_empty()).then_some(table))))
            .collect();
        change = given([
            ("version", Some(number.into())),
            ("sources", Some(sources.into())),
            ("variants", Some(variants.into())),
        ]);
    }
    editor.patch(out, &named.flags, &["orgs", org.as_str(), "installs", app.as_str()], change).await
}
