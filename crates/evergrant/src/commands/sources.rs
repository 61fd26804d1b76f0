use evergrant_model::view::{Filter, Loaded, LoadedRequest, ResourceView, State};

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
    let mut loaded: Loaded = api.post(&["sources", "loaded"], &LoadedRequest { pattern }).await?;
    let mut problems = Vec::new();
    if wait {
        wait::until_all_ended(&api, &mut loaded.runs).await?;
        let troubles = wait::until_idle(&api, None).await?.troubles;
        let is_ours = |scope: &String| {
            scope.strip_prefix("source:").is_some_and(|table| loaded.sources.iter().any(|it| it == table))
        };
        let troubles =
            troubles.iter().filter(|trouble| trouble.scopes.is_empty() || trouble.scopes.iter().any(is_ours));
        let reds: Vec<ResourceView> =
            api.get(&["resources"], &Filter { state: Some(State::Failed), ..Filter::default() }).await?;
        let reds =
            reds.iter().filter(|red| red.source.as_ref().is_some_and(|table| loaded.sources.contains(table)));
        problems.extend(reds.map(wait::failure).chain(troubles.map(wait::trouble)));
    }
    out.result(&loaded, || {
        let checked = if wait { "Checked" } else { "Checking" };
        let runs = output::listing(&loaded.runs, "No variant starts after them.", table);
        format!("{checked} the grants on {}.\n{runs}", output::count(loaded.sources.len() as u64, "source"))
    })?;
    problems.iter().for_each(|problem| output::note(problem));
    Ok(if problems.is_empty() { outcome(&loaded.runs) } else { Exit::Failed })
}
