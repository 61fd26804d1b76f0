use std::path::PathBuf;

use evergrant_api::{
    Filter, ModelDiff, ModelStatus, Preview, PreviewRequest, RunRequest, RunStatus, TestStatus,
};
use evergrant_catalog::{Catalog, ParamName};

use super::{apply, edit::assignment, run, runs};
use crate::{
    api::Api,
    dbt,
    exit::{Exit, Outcome},
    output::{self, Output, fenced},
    wait,
};

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file or a folder of them, with the app as it is to be
    path: PathBuf,
    /// As whom to build it; without a variant, `default`
    #[arg(value_name = "ORG/APP/VARIANT", value_parser = run::request)]
    target: RunRequest,
    /// Build this version in place of the one that the org has, as a rollout would
    #[arg(long, value_name = "N")]
    version: Option<u32>,
    /// A parameter's value; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment::<ParamName>)]
    param: Vec<(ParamName, String)>,
    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    /// For a comment on a pull request
    Markdown,
}

pub async fn run(Args { path, target, version, param, format }: Args, out: &Output) -> Outcome {
    let (loaded, api) = (evergrant_catalog::load(&path)?, Api::from_env()?);
    let RunRequest { org, app, variant, .. } = target;
    let catalog = part_for(&loaded.catalog, &org, &app, version);
    dbt::upload(&api, catalog.dbt_projects().iter().map(|digest| &loaded.projects[digest])).await?;
    let request = PreviewRequest { org, app, variant, version, catalog, params: run::one_off(param) };
    let Preview { id, .. } = apply::locate(&loaded, api.post(&["previews"], &request).await)?;
    let (path, filter) = (["previews", &id], Filter::default());
    let has_ended = |it: &Preview| !matches!(it.status, RunStatus::Queued | RunStatus::Running);
    let preview = wait::repeat(|| api.get(&path, &filter), has_ended).await?;
    let newest =
        preview.app.parse().ok().and_then(|app| loaded.catalog.find_app(&app).ok()?.versions.keys().max());
    if let Some(newest) = newest.filter(|it| version.is_none() && **it > preview.version) {
        output::warn(&[format!(
            "this built version {}, which the org has; add `--version {newest}` to preview the newest",
            preview.version
        )]);
    }
    out.result(&preview, || match format {
        Format::Table => describe(&preview),
        Format::Markdown => markdown(&preview),
    })?;
    Ok(if preview.status == RunStatus::Succeeded { Exit::Fine } else { Exit::Failed })
}

/// The org, and the app with only the version that is `asked` for, or else that the org has in these files.
fn part_for(files: &Catalog, org: &str, app: &str, asked: Option<u32>) -> Catalog {
    let mut part = files.clone().with_orgs(|key| org.parse().as_ref() == Ok(key));
    part.apps = part.apps.into_iter().filter(|(key, _)| app.parse().as_ref() == Ok(key)).collect();
    for (key, app) in &mut part.apps {
        let installed = part.orgs.values().find_map(|org| Some(org.installs.get(key)?.version));
        app.versions.retain(|number, _| asked.or(installed).is_none_or(|wanted| wanted == *number));
    }
    part
}

fn title(it: &Preview) -> String {
    format!("{}/{}/{} (version {}): {}", it.org, it.app, it.variant, it.version, it.status)
}

const DIFF_COLUMNS: [&str; 5] = ["Published", "Rows now", "Rows after", "Columns added", "Columns removed"];

fn diff_cells(it: &ModelDiff) -> [String; 5] {
    let [before, after] =
        [it.rows_before, it.rows_after].map(|rows| rows.map_or("-".into(), |rows| rows.to_string()));
    [it.model.clone(), before, after, it.columns_added.join(", "), it.columns_removed.join(", ")]
}

fn describe(preview: &Preview) -> String {
    let mut parts = runs::steps(&preview.models, &preview.tests);
    let headings = DIFF_COLUMNS.map(str::to_uppercase);
    let diff =
        || output::table(&headings.each_ref().map(String::as_str), preview.diff.iter().map(diff_cells));
    parts.extend((!preview.diff.is_empty()).then(diff));
    parts.push(output::entry(
        &format!("Preview of {}", title(preview)),
        [("error", preview.error.clone().unwrap_or_default())],
    ));
    parts.join("\n\n")
}

/// Names come from the author's SQL, so they stand as code, where they can neither format nor mention anyone.
fn cell(text: &str) -> String {
    let plain = output::line(text).replace('`', "'").replace('\\', "/").replace('|', "\\|");
    if plain.is_empty() { plain } else { format!("`{plain}`") }
}

fn markdown(preview: &Preview) -> String {
    let built = preview.models.iter().filter(|it| it.status == ModelStatus::Succeeded).count();
    let passed = preview.tests.iter().filter(|it| it.status == TestStatus::Passed).count();
    let mut parts = vec![
        format!("### evergrant preview: {}", title(preview)),
        format!(
            "Models built: {built} of {}. Tests passed: {passed} of {}.",
            preview.models.len(),
            preview.tests.len()
        ),
    ];
    parts.extend(preview.error.as_ref().map(|error| fenced("text", error)));
    let rows =
        preview.diff.iter().map(|it| format!("\n| {} |", diff_cells(it).map(|it| cell(&it)).join(" | ")));
    let table =
        || format!("| {} |\n|---|--:|--:|---|---|{}", DIFF_COLUMNS.join(" | "), String::from_iter(rows));
    parts.extend((!preview.diff.is_empty()).then(table));
    let steps = runs::steps(&preview.models, &preview.tests).join("\n\n");
    let details = || {
        format!("<details><summary>Models and tests</summary>\n\n{}\n\n</details>", fenced("text", &steps))
    };
    parts.extend((!steps.is_empty()).then(details));
    parts.join("\n\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_name_leaves_its_cell() {
        assert_eq!(super::cell("a`|\n@all\\|"), "`a'\\| @all/\\|`");
    }
}
