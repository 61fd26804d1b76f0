use evergrant_catalog::{Alias, App, Install, ParamName};
use evergrant_core::Key;
use serde_json::{Map, Value, json};

use super::{Action, Editor, Flags, Named, Part, assignment, expect, find, given, params, path};
use crate::{
    exit::{Outcome, bad_input},
    output::Output,
};

impl Part for Fields {
    type Name = Which;
    const ADD: &str = "Install an app in an org, by default its highest version";
    const SET: &str = "Change an install's version or tables";
    const REMOVE: &str = "Uninstall; the outputs are kept until they are purged";
}

#[derive(clap::Args)]
pub struct Which {
    /// The org and the app; in `set`, the org may be * for all that have it
    #[arg(value_name = "ORG/APP", value_parser = path::<1>)]
    path: (Option<Key>, [Key; 1]),
}

#[derive(clap::Args)]
pub struct Fields {
    /// Parameters that this version lacks are dropped
    #[arg(long, value_name = "N")]
    version: Option<u32>,
    /// Another table for one of the version's aliases; an empty one unsets
    #[arg(long, value_name = "ALIAS=TABLE", value_parser = assignment::<Alias>)]
    source: Vec<(Alias, String)>,
    /// Set on every variant; where their values differ, that needs --yes
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment::<ParamName>)]
    param: Vec<(ParamName, String)>,
}

pub async fn run(action: Action<Fields>, out: &Output) -> Outcome {
    let (Named { name, flags }, is_new, fields) = action.split();
    let editor = Editor::of_org(name.path.0.as_ref(), false).await?;
    let ((org, [app]), catalog) = (&name.path, &editor.catalog);
    let change = |fields, install: Option<&Install>| {
        changed_keys(fields, app, find("app", app, &catalog.apps)?, install, &flags)
    };
    let Some(org) = org else {
        let fields =
            fields.as_ref().filter(|_| !is_new).ok_or_else(|| bad_input("only `set` takes * for the org"))?;
        return editor.patch_all(out, &flags, (app, None), |install| change(fields, Some(install))).await;
    };
    let install = find("org", org, &catalog.orgs)?.installs.get(app);
    expect(&format!("install {org}/{app}"), is_new, install.is_some())?;
    let change = fields.as_ref().map_or(Ok(Value::Null), |fields| change(fields, install))?;
    editor.patch(out, &flags, &["orgs", org.as_str(), "installs", app.as_str()], change).await
}

fn changed_keys(
    it: &Fields,
    key: &Key,
    app: &App,
    install: Option<&Install>,
    flags: &Flags,
) -> anyhow::Result<Value> {
    let number = it.version.or(install.map(|it| it.version)).or(app.versions.keys().next_back().copied());
    let number = number.ok_or_else(|| bad_input(format!("app {key} has no version")))?;
    let version = app.versions.get(&number);
    let flattened = install.map(|install| differing_values(install, &it.param)).unwrap_or_default();
    if !flattened.is_empty() && !flags.yes && !flags.plan {
        return Err(bad_input(format!(
            "this gives every variant one value, where they now differ: {}.\nNothing was stored. Use `variant set`, or repeat the command with --yes.",
            flattened.join("; ")
        )));
    }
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
    let is_overridden = |alias| install.is_some_and(|it| it.sources.contains_key(alias));
    let sources = it.source.iter().filter(|(alias, table)| !table.is_empty() || is_overridden(alias));
    let sources =
        sources.map(|(alias, table)| (alias.to_string(), json!((!table.is_empty()).then_some(table))));
    Ok(given([
        ("version", (it.version.is_some() || install.is_none()).then(|| number.into())),
        ("sources", Some(Map::from_iter(sources).into())),
        ("variants", Some(variants.into())),
    ]))
}

/// The variants' own values of those parameters on which they do not all agree.
fn differing_values(install: &Install, assignments: &[(ParamName, String)]) -> Vec<String> {
    let mut found = Vec::new();
    for (name, _) in assignments {
        let values =
            Vec::from_iter(install.variants.iter().map(|(key, variant)| (key, variant.params.get(name))));
        if values.windows(2).any(|pair| pair[0].1 != pair[1].1) {
            found.extend(
                values.iter().filter_map(|(key, value)| Some(format!("{key} has {name} = {}", (*value)?))),
            );
        }
    }
    found
}
