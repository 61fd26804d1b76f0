use evergrant_model::view::{Filter, Queued};

use super::sync::place_in_queue;
use crate::api::Api;
use crate::args::OfApp;
use crate::exit::Outcome;
use crate::output::{self, Output};
use crate::wait::Wait;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    of: OfApp,
    /// Only the resource with this id
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    wait: Wait,
}

pub async fn run(Args { of, id, wait }: Args, out: &Output) -> Outcome {
    let (api, filter) = (Api::from_env()?, Filter { id, ..of.into() });
    let queued: Queued = api.post(&["retry"], &filter).await?;
    let summary = match queued.resources {
        0 => "Nothing that matches is failed.".to_owned(),
        failed => format!("Trying {} again. {}", output::count(failed, "resource"), place_in_queue(&queued)),
    };
    wait.finish(&api, out, (&queued, summary), filter, |_| true).await
}
