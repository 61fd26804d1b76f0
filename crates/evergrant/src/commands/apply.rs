use std::path::{Path, PathBuf};

use anyhow::Result;
use evergrant_api::{Applied, Edit, Filter, Goal, ResourceView, StoredCatalog};
use evergrant_catalog::{Catalog, Loaded, Report};
use evergrant_core::{Key, State};
use evergrant_server::Failure;
use serde::de::DeserializeOwned;

use crate::{
    api::Api,
    dbt,
    exit::{Exit, Outcome},
    output::{self, Output},
    wait::{Expected, Wait},
};

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file or a folder of them; each source, app and org in it replaces its stored namesake
    path: PathBuf,
    /// Also remove what PATH leaves out
    #[arg(long)]
    prune: bool,
    /// Approve what `plan` lists as needing it, such as removing an org
    #[arg(long)]
    yes: bool,
    /// Approve editing a version that is installed, and overwriting edits made since the last apply
    #[arg(long)]
    force: bool,
    /// Refuse unless the stored catalog is still at this revision, which `plan` printed
    #[arg(long, value_name = "REVISION")]
    base: Option<u64>,
    #[command(flatten)]
    wait: Wait,
}

pub async fn run(Args { path, prune, yes, force, base, wait }: Args, out: &Output) -> Outcome {
    let loaded = read(&path, prune)?;
    let api = Api::from_env()?;
    if !loaded.projects.is_empty() {
        let StoredCatalog { catalog: stored, .. } = api.get(&["catalog"], &Filter::default()).await?;
        output::warn(&[dbt::check(&loaded, &stored).await?, loaded.catalog.member_warnings()].concat());
        let known = stored.dbt_projects();
        dbt::upload(
            &api,
            loaded.projects.iter().filter(|(digest, _)| !known.contains(*digest)).map(|(_, it)| it),
        )
        .await?;
    }
    let applied: Applied =
        send(&api, "apply", &loaded, Edit { prune, yes, force, parent: base, ..Edit::default() }).await?;
    let keeps = |resource: &ResourceView| prune || concerns(&loaded.catalog, resource);
    finish(
        &wait,
        &api,
        out,
        &applied,
        Expected { goal: Goal::InPlace, filter: Filter::default(), keeps: &keeps },
    )
    .await
}

/// Prints what came of an edit. A wait for removals that observe mode has left undone fails.
pub async fn finish(
    wait: &Wait,
    api: &Api,
    out: &Output,
    applied: &Applied,
    expected: Expected<'_>,
) -> Outcome {
    output::warn(&applied.warnings);
    let exit = wait.finish(api, out, (applied, summary(applied)), expected).await?;
    Ok(if wait.is_set() && applied.resources_left > 0 { Exit::Failed } else { exit })
}

fn summary(applied: &Applied) -> String {
    let Applied { revision, changed, resources_added, resources_removed, resources_left, .. } = applied;
    if !changed {
        return format!("The catalog is unchanged, at revision {revision}.");
    }
    let left = match resources_left {
        0 => String::new(),
        count => format!(", {count} left as they are because of observe mode"),
    };
    format!(
        "Stored revision {revision}: {} added, {resources_removed} removed{left}.",
        output::count(*resources_added, "resource")
    )
}

/// With `prune` the files are the whole catalog, so all their faults can be found here, at once.
pub fn read(path: &Path, prune: bool) -> Result<Loaded, Report> {
    if prune { evergrant_catalog::validate(path) } else { evergrant_catalog::load(path) }
}

/// Sends the files as an edit.
pub async fn send<T: DeserializeOwned>(api: &Api, route: &str, loaded: &Loaded, flags: Edit) -> Result<T> {
    locate(loaded, api.post(&[route], &Edit { catalog: loaded.catalog.clone(), ..flags }).await)
}

/// Gives the faults that the server has found their places in the files back.
pub fn locate<T>(loaded: &Loaded, answer: Result<T>) -> Result<T> {
    answer.map_err(|error| match error.downcast_ref::<Failure>() {
        Some(failure) if !failure.faults.is_empty() => loaded.locate(failure.faults.clone()).into(),
        _ => error,
    })
}

/// Whether an edit answers for a resource: one org's file does not fail for another org's red.
/// An edit of sources answers for their resources, and for the reds among each org's own, since any org may read them.
fn concerns(edit: &Catalog, resource: &ResourceView) -> bool {
    let keys = |names: &[String]| names.iter().filter_map(|name| name.parse().ok()).collect::<Vec<Key>>();
    let is_edited = |table: &String| {
        table.parse::<evergrant_core::Name>().is_ok_and(|table| edit.sources.contains_key(&table))
    };
    resource.source.as_ref().map_or(!edit.sources.is_empty() && resource.state == State::Failed, is_edited)
        || resource.orgs.is_empty()
        || keys(&resource.orgs).iter().any(|org| edit.orgs.contains_key(org))
        || keys(&resource.apps).iter().any(|app| edit.apps.contains_key(app))
}
