use std::path::PathBuf;

use serde_json::json;

use crate::exit::{Exit, Outcome};
use crate::output::{Output, count};

#[derive(clap::Args)]
pub struct Args {
    /// A whole catalog: one YAML file, or a folder of them
    path: PathBuf,
}

pub fn run(args: Args, out: &Output) -> Outcome {
    let catalog = evergrant_catalog::validate(&args.path)?.catalog;
    let [sources, apps, orgs] =
        [catalog.sources.len(), catalog.apps.len(), catalog.orgs.len()].map(|size| size as u64);
    out.result(&json!({ "faults": [], "sources": sources, "apps": apps, "orgs": orgs }), || {
        format!(
            "The catalog is valid: {}, {}, {}.",
            count(sources, "source"),
            count(apps, "app"),
            count(orgs, "org")
        )
    })?;
    Ok(Exit::Fine)
}
