use evergrant_model::view::{Loaded, LoadedProgress, LoadedProgressRequest, LoadedRequest};

use super::edit::source;
use super::runs::{outcome, table};
use crate::api::Api;
use crate::exit::{Exit, Outcome};
use crate::output::{self, Output};
use crate::wait;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    #[command(flatten)]
    Edit(Box<source::Action>),
    /// Repair these tables' grants now, and start the variants that are scheduled `after_sources`
    Loaded {
        /// DATABASE.SCHEMA.TABLE, with * for any text; quote it for the shell
        pattern: String,
        /// Return when repairs and runs have ended; exit 1 if one of them failed
        #[arg(long)]
        wait: bool,
    },
}

pub async fn run(args: Args, out: &Output) -> Outcome {
    match args.action {
        Action::Edit(action) => source::run(*action, out).await,
        Action::Loaded { pattern, wait } => loaded(pattern, wait, out).await,
    }
}

async fn loaded(pattern: String, wait: bool, out: &Output) -> Outcome {
    let api = Api::from_env()?;
    let mut loaded: Loaded =
        api.post(&["sources", "loaded"], &LoadedRequest { pattern: pattern.clone() }).await?;
    let mut problems = Vec::new();
    if wait {
        let request =
            LoadedProgressRequest { pattern, runs: loaded.runs.iter().map(|run| run.id.clone()).collect() };
        let ended = wait::repeat(
            || api.post(&["sources", "loaded", "progress"], &request),
            |it: &LoadedProgress| it.idle,
        )
        .await?;
        problems
            .extend(ended.failed.iter().map(wait::failure).chain(ended.troubles.iter().map(wait::trouble)));
        loaded.runs = ended.runs;
    }
    out.result(&loaded, || {
        let checked = if wait { "Checked" } else { "Checking" };
        let runs = output::listing(&loaded.runs, "No variant starts after them.", table);
        format!("{checked} the grants on {}.\n{runs}", output::count(loaded.sources.len() as u64, "source"))
    })?;
    problems.iter().for_each(|problem| output::note(problem));
    Ok(if problems.is_empty() { outcome(&loaded.runs) } else { Exit::Failed })
}
