//! `--wait`: following the engine until it has nothing left that it can do.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::Result;
use evergrant_api::{
    Filter, Goal, ModelStatus, Progress, ResourceView, Rollout, RolloutState, RolloutStatus, Run, RunStatus,
    TestStatus, Trouble,
};
use evergrant_core::{AccountKey, Hold, State};
use evergrant_server::{Failure, FailureKind};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::{Serialize, de::DeserializeOwned};
use strum::VariantArray;

use crate::{
    accounts::Accounts,
    api::Api,
    exit::{Exit, Outcome},
    output::{self, Output},
};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const USUAL_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The work goes on while a server restarts, so the wait does too.
const OUTAGE_LIMIT: Duration = Duration::from_secs(15);
/// A list names this many, and counts the rest.
const NAMED: usize = 5;

/// A command's result after `--wait`: its own fields, and how the work ended.
#[derive(Serialize)]
struct Waited<'a, T> {
    #[serde(flatten)]
    queued: &'a T,
    #[serde(flatten)]
    progress: &'a Progress,
    failed: &'a [ResourceView],
    unverified: &'a [ResourceView],
}

/// The flag, for the commands that queue work.
#[derive(clap::Args)]
pub struct Wait {
    /// Wait until the work is done; exit 1 unless reading it back shows that all of it succeeded
    #[arg(long)]
    wait: bool,
}

/// What a command answers for: that the resources which match `filter`, and which `keeps` keeps, meet `goal`.
pub struct Expected<'a> {
    pub goal: Goal,
    pub filter: Filter,
    pub keeps: &'a dyn Fn(&ResourceView) -> bool,
}

/// How the work ended.
pub struct Ending {
    progress: Progress,
    failed: Vec<ResourceView>,
    /// Not failed, and not read back either.
    unverified: Vec<ResourceView>,
    accounts: Accounts,
}

impl Expected<'_> {
    pub fn all(goal: Goal, filter: Filter) -> Expected<'static> {
        Expected { goal, filter, keeps: &|_| true }
    }

    /// Waits until the engine has nothing left that it can do.
    pub async fn ending(&self, api: &Api) -> Result<Ending> {
        let Filter { org, account, .. } = self.filter.clone();
        let of_org = Filter { org, account, ..Filter::default() };
        let look = async || {
            let progress = until_idle_in(api, &of_org).await?;
            let mut open = Vec::<ResourceView>::new();
            for state in State::VARIANTS
                .iter()
                .filter(|state| **state != State::Synced && progress.counts.of(**state) > 0)
            {
                let filter = Filter { state: Some(*state), account: None, ..self.filter.clone() };
                open.extend(api.get::<Vec<_>>(&["resources"], &filter).await?);
            }
            open.retain(|it| !it.meets(self.goal) && (self.keeps)(it));
            let (failed, unverified): (_, Vec<_>) =
                open.into_iter().partition(|it| it.state == State::Failed);
            // Someone else's request may have begun since, and a removal goes on when the run that it waits for ends.
            let is_over = unverified.is_empty()
                || (api.get::<Progress>(&["progress"], &of_org).await? == progress
                    && unverified.iter().all(|it| it.held_by != Some(Hold::OpenRun)));
            Ok((progress, failed, unverified, is_over))
        };
        let (progress, failed, unverified, _) = repeat(&look, |(.., is_over)| *is_over).await?;
        let accounts = accounts_of(api, failed.iter().chain(&unverified), &progress.troubles).await;
        Ok(Ending { progress, failed, unverified, accounts })
    }
}

impl Ending {
    pub fn exit(&self) -> Exit {
        if self.problems().is_empty() { Exit::Fine } else { Exit::Failed }
    }

    /// One entry each.
    pub fn problems(&self) -> Vec<String> {
        problems(&self.failed, &self.unverified, &self.progress.troubles, self.accounts)
    }

    /// For work in one account, which another's troubles do not hold up.
    pub fn in_account(mut self, account: &AccountKey) -> Ending {
        self.progress.troubles.retain(|it| it.account == *account || is_shared(it));
        self
    }

    /// Like `report`, for a command that no trouble elsewhere concerns once its own resources have been read back.
    pub fn report_own(&self) -> Exit {
        if self.failed.is_empty() && self.unverified.is_empty() { Exit::Fine } else { self.report() }
    }

    /// Prints the problems on standard error.
    pub fn report(&self) -> Exit {
        self.problems().iter().for_each(|problem| output::note(problem));
        self.exit()
    }
}

impl Wait {
    pub fn is_set(&self) -> bool {
        self.wait
    }

    /// Prints what was queued and, if asked to wait, how it ended.
    pub async fn finish(
        &self,
        api: &Api,
        out: &Output,
        (queued, summary): (&impl Serialize, String),
        expected: Expected<'_>,
    ) -> Outcome {
        if !self.wait {
            out.result(queued, || summary)?;
            return Ok(Exit::Fine);
        }
        out.step(&summary)?;
        let ending = expected.ending(api).await?;
        let Ending { progress, failed, unverified, .. } = &ending;
        out.result(&Waited { queued, progress, failed, unverified }, || {
            let entries = ending.problems().into_iter().map(|entry| format!("\n{entry}\n\n"));
            let elsewhere = match progress.counts.failed > 0 && failed.is_empty() {
                true => {
                    "\nNo failure concerns this command. `evergrant resources --state failed` lists them."
                }
                false => "",
            };
            entries.collect::<String>().replace("\n\n\n", "\n\n")
                + &output::counts(&progress.counts)
                + elsewhere
        })?;
        Ok(ending.exit())
    }
}

pub async fn until_idle(api: &Api, org: Option<String>) -> Result<Progress> {
    until_idle_in(api, &Filter { org, ..Filter::default() }).await
}

async fn until_idle_in(api: &Api, filter: &Filter) -> Result<Progress> {
    let bar = bar("{bar:30} {pos}/{len} synced, {msg} [{elapsed}]");
    poll(api, &["progress"], filter, |progress: &Progress| {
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
            None => progress(run),
        });
        !matches!(run.status, RunStatus::Queued | RunStatus::Running)
    })
    .await
}

fn progress(run: &Run) -> String {
    let models = run
        .models
        .iter()
        .map(|it| (&it.name, it.status == ModelStatus::Running, it.status == ModelStatus::Queued));
    let tests = run
        .tests
        .iter()
        .map(|it| (&it.name, it.status == TestStatus::Running, it.status == TestStatus::Queued));
    let steps = Vec::from_iter(models.chain(tests));
    let ended = steps.iter().filter(|(_, is_running, is_queued)| !is_running && !is_queued).count();
    match steps.iter().find(|(_, is_running, _)| *is_running) {
        Some((name, ..)) => format!("{name}, {} of {} models and tests", ended + 1, steps.len()),
        None => run.status.to_string(),
    }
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
        let asked = Instant::now();
        match ask().await {
            Ok(value) if is_done(&value) => return Ok(value),
            Ok(_) => answered = Instant::now(),
            Err(error) if may_pass(&error) && answered.elapsed() < OUTAGE_LIMIT => {}
            Err(error) => return Err(error),
        }
        tokio::time::sleep(pause(began.elapsed(), asked.elapsed())).await;
    }
}

/// The wait is at most a twentieth longer than the work. An answer about thousands of orgs takes the server's time
/// from that work, so a slow one is asked for less often.
fn pause(waited: Duration, last_answer: Duration) -> Duration {
    (waited / 20).clamp(FIRST_PAUSE, (last_answer * 20).clamp(USUAL_PAUSE, LONGEST_PAUSE))
}

fn may_pass(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_none_or(|failure| {
        matches!(failure.error, FailureKind::StoreUnavailable | FailureKind::TooManyRequests)
    })
}

pub async fn accounts_of(
    api: &Api,
    resources: impl IntoIterator<Item = &ResourceView>,
    troubles: &[Trouble],
) -> Accounts {
    let shown = resources.into_iter().map(|it| &it.account).chain(troubles.iter().map(|it| &it.account));
    Accounts::ask(api, shown).await
}

/// One entry each.
pub fn problems(
    failed: &[ResourceView],
    open: &[ResourceView],
    troubles: &[Trouble],
    accounts: Accounts,
) -> Vec<String> {
    let entries = failed.iter().map(|it| failure(it, accounts)).chain(unverified(open, accounts));
    entries.chain(troubles.iter().map(|it| trouble(it, accounts))).collect()
}

fn failure(resource: &ResourceView, accounts: Accounts) -> String {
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
    for (label, text) in
        [("next step", &resource.next_step), ("contact", &resource.contact), ("run as", &resource.run_as)]
    {
        details.push((label.to_owned(), text.clone().unwrap_or_default()));
    }
    details.extend(
        resource.fix_sql.iter().map(|sql| ("fix".to_owned(), format!("{};", sql.trim_end_matches(';')))),
    );
    let place = accounts.suffix(&resource.account);
    output::entry(&format!("Failed: {} {}{place}", resource.kind, resource.name), details)
}

/// One entry for each thing that these resources wait for.
fn unverified(resources: &[ResourceView], accounts: Accounts) -> Vec<String> {
    let mut by_cause = BTreeMap::<(&AccountKey, &str), Vec<String>>::new();
    for resource in resources {
        by_cause
            .entry((&resource.account, resource.waiting_for.as_deref().unwrap_or_default()))
            .or_default()
            .push(resource.name.clone());
    }
    let entry = |((account, cause), names): ((&AccountKey, &str), Vec<String>)| {
        let title = format!(
            "Not read back: {}{}",
            output::count(names.len() as u64, "resource"),
            accounts.suffix(account)
        );
        output::entry(&title, [("waits for", cause.to_owned()), ("which", some(&names))])
    };
    by_cause.into_iter().map(entry).collect()
}

fn some(names: &[String]) -> String {
    let more = names.len().saturating_sub(NAMED);
    names[..names.len() - more].join(", ")
        + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// Sigma, the store, the alert channels and the OpenID provider are no account's, though their troubles are filed under the default one.
fn is_shared(trouble: &Trouble) -> bool {
    trouble.account.is_default() && !trouble.is_of_snowflake()
}

pub fn place_of(trouble: &Trouble, accounts: Accounts) -> String {
    if is_shared(trouble) { String::new() } else { accounts.suffix(&trouble.account) }
}

pub fn trouble(trouble: &Trouble, accounts: Accounts) -> String {
    output::entry(
        &format!("Trouble: {}{}", trouble.cause, place_of(trouble, accounts)),
        [("why", trouble.message.clone()), ("holds up", some(&trouble.scopes))],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_grows_with_the_wait_and_with_the_time_of_an_answer() {
        for (reason, waited, last_answer, millis) in [
            ("just begun", 0, 1, 20),
            ("a short wait", 4_000, 1, 200),
            ("a long wait", 600_000, 1, 500),
            ("a slow answer", 600_000, 100, 2_000),
            ("a slow answer early on", 4_000, 100, 200),
            ("an answer that timed out", 600_000, 60_000, 5_000),
        ] {
            let pause = pause(Duration::from_millis(waited), Duration::from_millis(last_answer));
            assert_eq!(pause.as_millis(), millis, "{reason}");
        }
    }
}
