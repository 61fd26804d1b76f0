//! `--wait`: following the engine until it has nothing left that it can do.

use std::time::{Duration, Instant};

use anyhow::Result;
use evergrant_model::view::{
    Filter, Progress, ResourceView, Rollout, RolloutState, RolloutStatus, Run, RunStatus, State, Trouble,
};
use evergrant_server::{Failure, FailureKind};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::Api;
use crate::exit::{Exit, Outcome};
use crate::output::{self, Output};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// The work goes on while a server restarts, so the wait does too.
const OUTAGE_LIMIT: Duration = Duration::from_secs(15);
const SCOPES_NAMED: usize = 5;

/// A command's result after `--wait`: its own fields, and how the work ended.
#[derive(Serialize)]
struct Waited<'a, T> {
    #[serde(flatten)]
    queued: &'a T,
    #[serde(flatten)]
    progress: &'a Progress,
    failed: &'a [ResourceView],
}

/// The flag, for the commands that queue work.
#[derive(clap::Args)]
pub struct Wait {
    /// Return when the engine has nothing left that it can do; exit 1 if something is failed or unreachable
    #[arg(long)]
    wait: bool,
}

impl Wait {
    /// Prints what was queued and, if asked to wait, how it ended. The command answers for the
    /// resources that match `filter` and that `in_scope` keeps.
    pub async fn finish(
        &self,
        api: &Api,
        out: &Output,
        (queued, summary): (&impl Serialize, String),
        filter: Filter,
        in_scope: impl Fn(&ResourceView) -> bool,
    ) -> Outcome {
        if !self.wait {
            out.result(queued, || summary)?;
            return Ok(Exit::Fine);
        }
        out.step(&summary)?;
        let progress = until_idle(api, filter.org.clone()).await?;
        let mut failed: Vec<ResourceView> =
            api.get(&["resources"], &Filter { state: Some(State::Failed), ..filter }).await?;
        failed.retain(in_scope);
        out.result(&Waited { queued, progress: &progress, failed: &failed }, || {
            let entries = failed.iter().map(failure).chain(progress.troubles.iter().map(trouble));
            entries.map(|entry| format!("\n{entry}\n\n")).collect::<String>().replace("\n\n\n", "\n\n")
                + &output::counts(&progress.counts)
        })?;
        Ok(if failed.is_empty() && progress.troubles.is_empty() { Exit::Fine } else { Exit::Failed })
    }
}

pub async fn until_idle(api: &Api, org: Option<String>) -> Result<Progress> {
    let bar = bar("{bar:30} {pos}/{len} synced, {msg} [{elapsed}]");
    poll(api, &["progress"], &Filter { org, ..Filter::default() }, |progress: &Progress| {
        bar.set_length(progress.counts.total());
        bar.set_position(progress.counts.synced);
        bar.set_message(format!(
            "{} failed, {} left",
            progress.counts.failed,
            output::count(progress.scopes_left, "scope")
        ));
        progress.idle
    })
    .await
}

pub async fn until_ended(api: &Api, run: &Run) -> Result<Run> {
    let bar = bar("{spinner} {msg} [{elapsed}]");
    poll(api, &["runs", &run.id], &Filter::default(), |run: &Run| {
        bar.set_message(match &run.waiting_for {
            Some(what) => format!("waits for {}", output::line(what)),
            None => run.status.to_string(),
        });
        !matches!(run.status, RunStatus::Queued | RunStatus::Running)
    })
    .await
}

pub async fn until_rolled(api: &Api, app: &str) -> Result<Rollout> {
    let bar = bar("{bar:30} {pos}/{len} orgs proved [{elapsed}]");
    poll(api, &["rollouts", app], &Filter::default(), |rollout: &Rollout| {
        bar.set_length(rollout.orgs.len() as u64);
        bar.set_position(rollout.orgs.iter().filter(|org| org.state == RolloutState::Proved).count() as u64);
        !matches!(rollout.status, RolloutStatus::Running | RolloutStatus::RollingBack)
    })
    .await
}

pub async fn until_all_ended(api: &Api, runs: &mut [Run]) -> Result<()> {
    for run in runs {
        *run = until_ended(api, run).await?;
    }
    Ok(())
}

/// Drawn on standard error, and only if that is a terminal.
fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("our templates are valid");
    ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear)
}

async fn poll<T: DeserializeOwned>(
    api: &Api,
    path: &[&str],
    filter: &Filter,
    is_done: impl Fn(&T) -> bool,
) -> Result<T> {
    repeat(|| api.get(path, filter), is_done).await
}

/// Asks until the answer `is_done`, through a short outage.
pub async fn repeat<T, Asking: Future<Output = Result<T>>>(
    ask: impl Fn() -> Asking,
    is_done: impl Fn(&T) -> bool,
) -> Result<T> {
    let (began, mut answered) = (Instant::now(), Instant::now());
    loop {
        match ask().await {
            Ok(value) if is_done(&value) => return Ok(value),
            Ok(_) => answered = Instant::now(),
            Err(error) if may_pass(&error) && answered.elapsed() < OUTAGE_LIMIT => {}
            Err(error) => return Err(error),
        }
        // So the wait is at most a twentieth longer than the work.
        tokio::time::sleep((began.elapsed() / 20).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
    }
}

fn may_pass(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_none_or(|failure| {
        matches!(failure.error, FailureKind::StoreUnavailable | FailureKind::TooManyRequests)
    })
}

pub fn failure(resource: &ResourceView) -> String {
    // The tries show Snowflake's error, so the reason need not repeat it.
    let last_error = resource.attempts.last().map_or("", |last| &last.error);
    let why = resource.detail.as_ref().map(|detail| detail.replacen(last_error, "", 1));
    let mut details = vec![
        ("id".to_owned(), resource.id.clone()),
        ("orgs".to_owned(), resource.orgs.join(", ")),
        ("apps".to_owned(), resource.apps.join(", ")),
        ("why".to_owned(), why.unwrap_or_default()),
    ];
    let mut first = 1;
    for alike in resource.attempts.chunk_by(|one, next| one.error == next.error) {
        let last = first + alike.len() - 1;
        let label = if first == last { format!("try {first}") } else { format!("tries {first}-{last}") };
        details.push((label, alike[0].error.clone()));
        first = last + 1;
    }
    details.push(("contact".to_owned(), resource.contact.clone().unwrap_or_default()));
    details.extend(
        resource.fix_sql.iter().map(|sql| ("fix".to_owned(), format!("{};", sql.trim_end_matches(';')))),
    );
    output::entry(&format!("Failed: {} {}", resource.kind, resource.name), details)
}

pub fn trouble(trouble: &Trouble) -> String {
    let mut scopes = trouble.scopes[..trouble.scopes.len().min(SCOPES_NAMED)].join(", ");
    if trouble.scopes.len() > SCOPES_NAMED {
        scopes += &format!(" and {} more", trouble.scopes.len() - SCOPES_NAMED);
    }
    output::entry(
        &format!("Trouble: {}", trouble.cause),
        [("why", trouble.message.clone()), ("holds up", scopes)],
    )
}
