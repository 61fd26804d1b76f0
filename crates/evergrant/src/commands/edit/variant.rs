use evergrant_catalog::{Install, ParamName, Version};
use evergrant_core::Key;
use serde_json::{Value, json};

use super::{Action, Editor, Named, Part, assignment, expect, find, given, params, path, period};
use crate::{
    exit::{Outcome, bad_input},
    output::Output,
};

impl Part for Fields {
    type Name = Which;
    const ADD: &str = "Add a variant to an install";
    const SET: &str = "Change a variant; an empty value unsets, except in --param";
    const REMOVE: &str = "Remove a variant; its outputs are kept until they are purged";
}

#[derive(clap::Args)]
pub struct Which {
    /// The org, the app and the variant; in `set`, the org may be * for all that have it
    #[arg(value_name = "ORG/APP/VARIANT", value_parser = path::<2>)]
    path: (Option<Key>, [Key; 2]),
}

#[derive(clap::Args)]
pub struct Fields {
    /// A parameter's value; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment::<ParamName>)]
    param: Vec<(ParamName, String)>,
    /// Put a parameter back to its default
    #[arg(long, value_name = "KEY")]
    unset: Vec<ParamName>,
    /// Cron, daily, weekly, monthly, never or after_sources
    #[arg(long)]
    schedule: Option<String>,
    /// An IANA name, such as Europe/Oslo
    #[arg(long)]
    timezone: Option<String>,
    /// How long a run may take, such as 90m
    #[arg(long, value_name = "TIME", value_parser = period)]
    timeout: Option<Value>,
    /// How long a scheduled run waits for late data
    #[arg(long, value_name = "TIME", value_parser = period)]
    wait_for_data: Option<Value>,
}

pub async fn run(action: Action<Fields>, out: &Output) -> Outcome {
    let (Named { name, flags }, is_new, fields) = action.split();
    let editor = Editor::of_org(name.path.0.as_ref(), false).await?;
    let ((org, [app, variant]), catalog) = (&name.path, &editor.catalog);
    let change = |install: &Install| {
        let change = fields
            .as_ref()
            .map_or(Value::Null, |it| changed_keys(it, install, variant, catalog.version_of(app, install)));
        json!({ "variants": { variant.as_str(): change } })
    };
    let Some(org) = org else {
        if is_new || fields.is_none() {
            return Err(bad_input("only `set` takes * for the org"));
        }
        return editor.patch_all(out, &flags, (app, Some(variant)), |install| Ok(change(install))).await;
    };
    let install = find("org", org, &catalog.orgs)?.installs.get(app);
    let install = install.ok_or_else(|| bad_input(format!("the catalog has no install {org}/{app}")))?;
    expect(&format!("variant {org}/{app}/{variant}"), is_new, install.all_variants().contains_key(variant))?;
    if let Some(unset) = fields.iter().flat_map(|it| &it.unset).find(|key| !is_set(install, variant, key)) {
        return Err(bad_input(format!("{org}/{app}/{variant} does not set parameter {unset}")));
    }
    editor.patch(out, &flags, &["orgs", org.as_str(), "installs", app.as_str()], change(install)).await
}

fn is_set(install: &Install, variant: &Key, param: &ParamName) -> bool {
    install.variants.get(variant).is_some_and(|it| it.params.contains_key(param))
}

fn changed_keys(it: &Fields, install: &Install, variant: &Key, version: Option<&Version>) -> Value {
    let mut values = params(&it.param, version);
    values.extend(
        it.unset.iter().filter(|key| is_set(install, variant, key)).map(|key| (key.to_string(), Value::Null)),
    );
    given([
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
    ])
}
