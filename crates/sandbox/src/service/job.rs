//! A request's statements from submission to result, for both protocols.
//!
//! How long a job takes is known when it is submitted, so nothing here races a timer against real work.
//! That keeps a clock that jumps ahead on every sleep from timing out statements that take no time.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::http::StatusCode;
use tokio::sync::watch;

use super::{
    Service,
    faults::{SLOWDOWN, Trouble, strike},
    lock,
    plan::{Submission, batch_failure, requests, timeout},
};
use crate::{
    Switch,
    account::{Account, Entry, Id},
    clock::{DAY, Micros, micros},
    exec::{Done, Request, announce, execute},
    failure::{Failure, Outcome},
    recent::Recent,
    session::Session,
    value::{Rows, Type},
};

/// How long a plain request waits before it is answered with a handle.
const PATIENCE: Duration = Duration::from_secs(45);

pub struct Success {
    pub done: Done,
    /// The handles of a batch's statements.
    pub parts: Vec<String>,
}

#[derive(Clone)]
enum Progress {
    Running,
    Hung,
    Finished(Outcome<Arc<Success>>),
}

pub struct Job {
    pub handle: String,
    pub user: Id,
    pub session: i64,
    pub created: Micros,
    timeout: Duration,
    /// Until it finishes or hangs.
    busy: Duration,
    progress: watch::Sender<Progress>,
    /// The statement that waits or hangs. Whoever takes it, to run or to stop it, puts it in the history.
    waiting: Mutex<Option<Arc<Entry>>>,
}

#[derive(Default)]
pub struct Jobs {
    unfinished: HashMap<String, Arc<Job>>,
    finished: Recent<Arc<Job>>,
    handles_by_request: Recent<String>,
    /// Cancelled or timed out, with when, and not yet in the history.
    stopped: Vec<(Arc<Entry>, Failure, Micros)>,
}

pub struct Accepted {
    pub job: Arc<Job>,
    pub loses_reply: bool,
}

struct Planned {
    request: Arc<Request>,
    /// `None` if it hangs.
    latency: Option<Duration>,
}

impl Job {
    fn new(
        handle: String,
        session: &Session,
        created: Micros,
        timeout: Duration,
        busy: Duration,
    ) -> Arc<Self> {
        Arc::new(Self {
            handle,
            user: session.user,
            session: session.id,
            created,
            timeout,
            busy,
            progress: watch::Sender::new(Progress::Running),
            waiting: Mutex::default(),
        })
    }

    fn outcome(&self) -> Option<Outcome<Arc<Success>>> {
        if let Progress::Finished(outcome) = &*self.progress.borrow() { Some(outcome.clone()) } else { None }
    }

    async fn until(&self, reached: impl Fn(&Progress) -> bool) {
        // The sender lives in `self`, so this cannot fail.
        let _ = self.progress.subscribe().wait_for(reached).await;
    }

    async fn finished(&self) {
        self.until(|progress| matches!(progress, Progress::Finished(_))).await;
    }

    async fn settled(&self) {
        self.until(|progress| !matches!(progress, Progress::Running)).await;
    }
}

impl Service {
    /// The error is an HTTP status that a fault calls for.
    pub(super) fn submit(
        self: &Arc<Self>,
        account: &Account,
        submission: Submission,
    ) -> Result<Accepted, StatusCode> {
        let session = lock(&submission.session).clone();
        let request_key = submission.request_id.as_ref().map(|id| format!("{}/{id}", session.user));
        let looks_back = submission.is_retry && !self.options.has(Switch::ResendRunsTwice);
        let earlier = submission
            .request_id
            .as_ref()
            .filter(|_| looks_back)
            .and_then(|id| self.job_of_request(session.user, id));
        // Only a success is promised not to run again.
        if let Some(job) = earlier.filter(|job| self.status(job).is_none_or(|outcome| outcome.is_ok())) {
            return Ok(Accepted { job, loses_reply: false });
        }

        let (requests, is_batch) = requests(account, &session, &submission);
        let (mut plan, mut loses_reply) = (Vec::new(), false);
        for mut request in requests {
            let at =
                request.piece.as_ref().map_or((1, 0), |piece| (piece.start().line, piece.start().column - 1));
            let struck = strike(&mut lock(&self.faults), &request.text);
            let trouble = struck.as_ref().map(|(trouble, _)| *trouble);
            match struck {
                Some((Trouble::Http429, _)) => return Err(StatusCode::TOO_MANY_REQUESTS),
                Some((Trouble::Http503, _)) => return Err(StatusCode::SERVICE_UNAVAILABLE),
                Some((Trouble::SqlError, failure)) => request.piece = Err(failure),
                Some((Trouble::LostReply, _)) => loses_reply = true,
                Some((Trouble::Hang | Trouble::Slow, _)) | None => {}
            }
            let latency = match trouble {
                Some(Trouble::Hang) => None,
                Some(Trouble::Slow) => Some(self.options.latency.saturating_mul(SLOWDOWN)),
                _ => Some(self.options.latency),
            };
            plan.push((Planned { request: Arc::new(request), latency }, at));
            if matches!(trouble, Some(Trouble::Hang | Trouble::SqlError)) {
                break;
            }
        }

        let handle = if is_batch { uuid::Uuid::new_v4().to_string() } else { plan[0].0.request.id.clone() };
        let timeout = timeout(account, &session, submission.timeout);
        let latencies = plan.iter().filter_map(|(each, _)| each.latency);
        let busy = latencies.fold(Duration::ZERO, Duration::saturating_add).min(timeout);
        let job = Job::new(handle.clone(), &session, self.now(), timeout, busy);
        *lock(&job.waiting) = Some(announce(account, &session, &plan[0].0.request));
        let mut jobs = lock(&self.jobs);
        jobs.unfinished.insert(handle.clone(), job.clone());
        if let Some(key) = request_key {
            jobs.handles_by_request.insert(key, handle, 0, job.created);
        }
        tokio::spawn(self.clone().run(job.clone(), submission.session, plan, is_batch));
        Ok(Accepted { job, loses_reply })
    }

    async fn run(
        self: Arc<Self>,
        job: Arc<Job>,
        session: Arc<Mutex<Session>>,
        plan: Vec<(Planned, (u64, u64))>,
        is_batch: bool,
    ) {
        let (mut left, mut parts) = (job.timeout, Vec::new());
        let mut plan = plan.into_iter().peekable();
        while let Some((Planned { request, latency }, at)) = plan.next() {
            let Some(latency) = latency else {
                job.progress.send_if_modified(|progress| {
                    matches!(progress, Progress::Running).then(|| *progress = Progress::Hung).is_some()
                });
                return;
            };
            if !latency.is_zero() {
                self.sleep_unless_finished(&job, latency.min(left)).await;
            }
            let Some(still_left) = left.checked_sub(latency) else { return self.time_out(&job) };
            left = still_left;
            parts.push(request.id.clone());
            let (service, job, session) = (self.clone(), job.clone(), session.clone());
            let next = plan.peek().map(|(next, _)| next.request.clone());
            // Cancelling holds the account too, so a statement is either cancelled or run, never both.
            let step = move |account: &mut Account| {
                let waiting = lock(&job.waiting).take();
                let Some(waiting) = waiting.filter(|_| job.outcome().is_none()) else { return false };
                let mut session = lock(&session);
                let outcome = service
                    .catch_up(account)
                    .and_then(|()| execute(account, &mut session, &request, waiting.started))
                    .map(|done| Success { done, parts: Vec::new() });
                // Whoever hears of a cancellation or a dropped user must find the statements ended.
                if !account.cancelled.is_empty() || waiting.query_type == "DROP_USER" {
                    let _ = service.catch_up(account);
                }
                let goes_on = is_batch && outcome.is_ok();
                *lock(&job.waiting) = next.filter(|_| goes_on).map(|next| announce(account, &session, &next));
                match outcome {
                    Err(cause) if is_batch => service.finish(&job, Err(batch_failure(&request, at, &cause))),
                    part if is_batch => service.finish(
                        &Job::new(request.id.clone(), &session, job.created, job.timeout, Duration::ZERO),
                        part,
                    ),
                    whole => service.finish(&job, whole),
                }
                goes_on
            };
            if !self.with_account(step).await {
                return;
            }
        }
        let rows = Rows::single(
            "multiple statement execution",
            Type::TEXT,
            "Multiple statements executed successfully.".into(),
        );
        self.finish(
            &job,
            Ok(Success { done: Done { rows: Arc::new(rows), query_type: "MULTI_STATEMENT".into() }, parts }),
        );
    }

    /// The first outcome stands.
    fn finish(&self, job: &Arc<Job>, outcome: Outcome<Success>) {
        let mut jobs = lock(&self.jobs);
        if job.outcome().is_none() {
            if let (Some(entry), Err(failure)) = (lock(&job.waiting).take(), &outcome) {
                // A time-out may be noticed long after it struck.
                let deadline = job.created.saturating_add(micros(job.timeout)).max(entry.started);
                jobs.stopped.push((entry, failure.clone(), self.now().min(deadline)));
            }
            jobs.unfinished.remove(&job.handle);
            jobs.finished.insert(
                job.handle.clone(),
                job.clone(),
                outcome.as_ref().map_or(0, |success| success.done.rows.cells()),
                self.now(),
            );
            job.progress.send_replace(Progress::Finished(outcome.map(Arc::new)));
        }
    }

    /// Stops what was cancelled or has lost its user, ends the sessions that are over, and updates the history.
    fn catch_up(&self, account: &mut Account) -> Outcome<()> {
        let (unfinished, cancelled) = (self.unfinished(), std::mem::take(&mut account.cancelled));
        for job in unfinished.iter().filter(|job| self.status(job).is_none()) {
            let is_cancelled =
                lock(&job.waiting).as_ref().is_some_and(|entry| cancelled.contains(&entry.query_id));
            if is_cancelled || account.try_get(job.user).is_none() {
                self.finish(job, Err(Failure::cancelled()));
            }
        }
        let running = self.unfinished();
        self.end_sessions(account, |session| running.iter().any(|job| job.session == session))?;
        account.running = running.iter().filter_map(|job| lock(&job.waiting).clone()).collect();
        let stopped = std::mem::take(&mut lock(&self.jobs).stopped);
        stopped.iter().try_for_each(|(entry, failure, ended)| account.record(entry, Some(failure), *ended))
    }

    pub(super) fn unfinished(&self) -> Vec<Arc<Job>> {
        lock(&self.jobs).unfinished.values().cloned().collect()
    }

    fn time_out(&self, job: &Arc<Job>) {
        self.finish(job, Err(Failure::timed_out(job.timeout.as_secs())));
    }

    async fn sleep_unless_finished(&self, job: &Job, duration: Duration) {
        tokio::select! {
            biased;
            () = job.finished() => {}
            () = async { self.options.clock.sleep(duration).await } => {}
        }
    }

    /// Waits for the job as long as a request would. One that is not patient waits for no time to pass.
    pub(super) async fn wait(&self, job: &Arc<Job>, is_patient: bool) {
        if job.busy.is_zero() || (is_patient && job.busy <= PATIENCE) {
            job.settled().await;
        }
        if is_patient && job.outcome().is_none() {
            let already = if job.busy <= PATIENCE { job.busy } else { Duration::ZERO };
            self.sleep_unless_finished(job, PATIENCE.min(job.timeout).saturating_sub(already)).await;
            if job.timeout <= PATIENCE {
                self.time_out(job);
            }
        }
    }

    /// `None` while it runs. A hung job has no task, so its time-out is noticed here.
    pub(super) fn status(&self, job: &Arc<Job>) -> Option<Outcome<Arc<Success>>> {
        let is_hung = matches!(*job.progress.borrow(), Progress::Hung);
        if is_hung && self.now() - job.created >= micros(job.timeout) {
            self.time_out(job);
        }
        job.outcome()
    }

    /// Whether it was still running.
    pub(super) async fn cancel(self: &Arc<Self>, job: Arc<Job>) -> bool {
        let service = self.clone();
        self.with_account(move |account| {
            let was_running = service.status(&job).is_none();
            if was_running {
                service.finish(&job, Err(Failure::cancelled()));
                // So that a restart keeps it. The cancellation stands even if the history cannot be written.
                let _ = service.catch_up(account);
            }
            was_running
        })
        .await
    }

    /// A result is kept for a day, and only for the user who asked.
    pub(super) fn job(&self, user: Id, handle: &str) -> Option<Arc<Job>> {
        let jobs = lock(&self.jobs);
        let finished = || {
            jobs.finished.get(handle).filter(|job| {
                job.outcome().is_some_and(|outcome| outcome.is_err()) || self.now() - job.created < DAY
            })
        };
        jobs.unfinished.get(handle).or_else(finished).filter(|job| job.user == user).cloned()
    }

    pub(super) fn job_of_request(&self, user: Id, request_id: &str) -> Option<Arc<Job>> {
        let handle = lock(&self.jobs).handles_by_request.get(&format!("{user}/{request_id}"))?.clone();
        self.job(user, &handle)
    }
}
