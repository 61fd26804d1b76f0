use evergrant_model::view::{Filter, Run, RunStatus};

use crate::api::Api;
use crate::exit::{Exit, Outcome};
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// Only those of this org
    #[arg(long)]
    org: Option<String>,
    /// Only those of this app
    #[arg(long)]
    app: Option<String>,
    /// Only queued, running, succeeded, failed or cancelled
    #[arg(long)]
    status: Option<RunStatus>,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

pub async fn run(Args { org, app, status, limit }: Args, out: &Output) -> Outcome {
    let runs: Vec<Run> =
        Api::from_env()?.list("runs", &Filter { org, app, status, limit, ..Filter::default() }).await?;
    let header = ["QUEUED", "VARIANT", "VERSION", "TRIGGER", "STATUS", "TOOK", "ID", "ERROR"];
    out.result(&runs, || {
        output::listing(&runs, "No runs match.", |all| output::table(&header, all.iter().map(row)))
    })?;
    Ok(Exit::Fine)
}

fn row(run: &Run) -> [String; 8] {
    let (queued, error) = (output::time(run.queued_at), run.error.clone().unwrap_or_default());
    [
        queued,
        target(run),
        run.version.to_string(),
        run.trigger.clone(),
        run.status.to_string(),
        duration(run),
        run.id.clone(),
        error,
    ]
}

pub fn target(run: &Run) -> String {
    format!("{}/{}/{}", run.org, run.app, run.variant)
}

/// Empty until the run has both started and ended.
pub fn duration(run: &Run) -> String {
    match run.started_at.zip(run.finished_at).map(|(start, end)| end.duration_since(start).as_secs_f64()) {
        None => String::new(),
        Some(seconds) if seconds < 60.0 => format!("{seconds:.1} s"),
        Some(seconds) => output::span(seconds as u64),
    }
}
