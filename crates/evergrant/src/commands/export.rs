use std::fs;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use evergrant_model::edit::changes;
use evergrant_model::view::StoredCatalog;
use serde_json::json;

use crate::api::Api;
use crate::exit::{Exit, Outcome, bad_input};
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// A folder that is new or empty
    folder: PathBuf,
    /// An earlier revision
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
}

pub async fn run(Args { folder, revision }: Args, out: &Output) -> Outcome {
    let shown = folder.display();
    if folder.exists() && !fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(bad_input(format!("{shown} is not an empty folder; export overwrites nothing")));
    }
    let stored: StoredCatalog = Api::from_env()?.get(&["catalog"], &[("revision", revision)]).await?;
    let files = evergrant_catalog::export(&stored.catalog).map_err(|cause| anyhow!(cause))?;
    for (name, text) in &files {
        let path = folder.join(name);
        let written =
            fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let differences = changes(&stored.catalog, &evergrant_catalog::load(&folder)?.catalog);
    ensure!(
        differences.is_empty(),
        "the files in {shown} do not read back as stored: {}",
        differences.join("; ")
    );
    out.result(&json!({ "revision": stored.revision, "files": Vec::from_iter(files.keys()) }), || {
        format!(
            "Wrote revision {} to {shown}, in {}.",
            stored.revision,
            output::count(files.len() as u64, "file")
        )
    })?;
    Ok(Exit::Fine)
}
