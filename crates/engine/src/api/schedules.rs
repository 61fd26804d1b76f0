//! Schedules, their pauses, and a pipeline's word that its tables are loaded.

use std::collections::BTreeSet;

use evergrant_model::{
    Name,
    catalog::{AFTER_SOURCES, Mode},
    platform::Platform,
    resource::Scope,
    runs::{Rule, Target, fits, is_within},
    view::{
        Filter, Loaded, LoadedProgress, LoadedProgressRequest, Pause, PauseRequest, Run, RunStatus,
        ScheduleTimes, Scheduled, State, Trigger,
    },
};
use evergrant_store::{Job, Reason, Request};

use super::{not_found, note_fits, runs::runnable};
use crate::{Access, Engine, Error, Result, access::key, jobs::schedule::may_start};

const LONGEST_SCHEDULE: usize = 1000;

fn shown(path: &str) -> &str {
    if path.is_empty() { "everything" } else { path }
}

impl Engine {
    /// The variants that have a schedule.
    pub async fn schedules(&self, access: &Access, filter: &Filter) -> Result<Vec<Scheduled>> {
        let (orgs, sight) = (access.among(filter.org.as_deref())?, self.sight(access).await?);
        let (platform, slots, pauses) =
            (sight.platform.clone(), self.store.slots_of(orgs.one()).await?, self.store.pauses().await?);
        let mut found = Vec::new();
        let chosen = platform.catalog.orgs.keys().filter(|org| orgs.has(org.as_str()));
        for it in chosen.flat_map(|org| platform.catalog.runnables_of(org)) {
            let Some(schedule) = it.variant.schedule.clone() else { continue };
            let next_at = match slots
                .get(&it.target)
                .filter(|slot| Some(&slot.rule) == Rule::text(&it.variant).as_ref())
            {
                Some(slot) => slot.next_at,
                None => Rule::of(&it.variant).and_then(|rule| rule.next_after(self.now())),
            };
            let Target { org, app, variant } = &it.target;
            found.push(Scheduled {
                org: org.to_string(),
                app: app.to_string(),
                variant: variant.to_string(),
                schedule,
                timezone: it.variant.timezone.unwrap_or("UTC".into()),
                next_at: next_at.filter(|_| may_start(&it.target, &platform, &pauses)),
                paused: pauses
                    .iter()
                    .find(|pause| is_within(&it.target.to_string(), &pause.target))
                    .map(|pause| sight.pause(pause.clone())),
                observe_only: platform.mode_of(org) == Mode::Observe,
            });
        }
        Ok(found)
    }

    /// When a schedule would start runs. One that is not valid is an answer too, since a form asks as it is typed.
    pub fn schedule_times(
        &self,
        _: &Access,
        schedule: &str,
        timezone: Option<&str>,
    ) -> Result<ScheduleTimes> {
        if schedule.len().max(timezone.map_or(0, str::len)) > LONGEST_SCHEDULE {
            return Err(Error::BadRequest(format!("schedule, timezone: over {LONGEST_SCHEDULE} bytes")));
        }
        Ok(ScheduleTimes::of(schedule, timezone.unwrap_or("UTC"), self.now()))
    }

    pub async fn pause(&self, access: &Access, request: &PauseRequest) -> Result<Pause> {
        note_fits(&request.note)?;
        let target = path(access, request)?;
        self.must_exist(access, &target).await?;
        let pause = Pause { target, at: self.now(), by: access.actor.clone(), note: request.note.clone() };
        self.store.pause(&pause).await?;
        Ok(pause)
    }

    /// Lifts the pauses at and below a target, and returns them. Slots that they skipped stay skipped.
    pub async fn resume(&self, access: &Access, request: &PauseRequest) -> Result<Vec<Pause>> {
        let (target, mut pauses) = (path(access, request)?, self.store.pauses().await?);
        if let Some(wider) =
            pauses.iter().find(|pause| pause.target != target && is_within(&target, &pause.target))
        {
            return Err(Error::Conflict(format!(
                "{target} is paused along with {}; resume that",
                shown(&wider.target)
            )));
        }
        pauses.retain(|pause| is_within(&pause.target, &target));
        if pauses.is_empty() {
            self.must_exist(access, &target).await?;
        }
        self.store.lift(&pauses).await?;
        let sight = self.sight(access).await?;
        Ok(pauses.into_iter().map(|pause| sight.pause(pause)).collect())
    }

    async fn must_exist(&self, access: &Access, path: &str) -> Result<()> {
        let catalog = &self.sight(access).await?.platform.catalog;
        if let Ok(target) = path.parse() {
            return runnable(catalog, &target).map(drop);
        }
        let mut keys = path.split('/').filter_map(|key| key.parse().ok());
        let Some(org) = keys.next() else { return Ok(()) };
        let installs = &catalog
            .orgs
            .get(&org)
            .ok_or_else(|| not_found("the catalog has no org", &org, catalog.orgs.keys()))?
            .installs;
        match keys.next().filter(|app| !installs.contains_key(app)) {
            Some(app) => Err(not_found(&format!("{org} has not installed"), &app, installs.keys())),
            None => Ok(()),
        }
    }

    /// Repairs the matching sources' grants at once, and starts what waits for them.
    pub async fn sources_loaded(&self, access: &Access, pattern: &str) -> Result<Loaded> {
        let (revision, sight) = self.current_sight(access).await?;
        let platform = sight.platform.clone();
        let tables = fitting(&platform, pattern)?;
        let in_use = tables.iter().filter(|table| !platform.needs(table).is_empty());
        self.ask(access, in_use.map(|table| (Scope::Source((*table).clone()), Vec::new())).collect()).await?;

        let (pauses, open) = (self.store.pauses().await?, self.store.open_runs(None).await?);
        let waiting: BTreeSet<Target> =
            open.iter().filter(|record| record.patient).filter_map(|record| record.target().ok()).collect();
        let (mut runs, mut nudges) = (Vec::new(), Vec::new());
        for it in platform
            .catalog
            .runnables()
            .filter(|it| it.install.tables(it.version).values().any(|table| tables.contains(table)))
        {
            if it.variant.schedule.as_deref() == Some(AFTER_SOURCES)
                && may_start(&it.target, &platform, &pauses)
            {
                // One that is under way may have read the old rows.
                let record = self.new_run(&it, revision, Trigger::SourcesLoaded, &access.actor);
                runs.push(
                    self.queue_run(record, |open| {
                        open.run.status == RunStatus::Queued && open.cancelled_by.is_none()
                    })
                    .await?,
                );
            }
            nudges.extend(
                waiting
                    .contains(&it.target)
                    .then(|| Request::new(Job::Run(it.target), Reason::Loaded, self.now())),
            );
        }
        self.queue(&nudges).await?;
        let runs = runs.into_iter().map(|run| sight.run(run)).collect();
        Ok(Loaded { sources: tables.iter().map(ToString::to_string).collect(), runs })
    }

    /// What has come of `sources_loaded`, for a key that may read nothing else.
    pub async fn loaded_progress(
        &self,
        access: &Access,
        request: &LoadedProgressRequest,
    ) -> Result<LoadedProgress> {
        let sight = self.sight(access).await?;
        let tables = fitting(&sight.platform, &request.pattern)?;
        let follows = |run: &Run| {
            let runnable = run.target().ok().and_then(|target| sight.platform.catalog.runnable(&target));
            run.trigger == Trigger::SourcesLoaded
                || runnable.is_some_and(|it| it.variant.schedule.as_deref() == Some(AFTER_SOURCES))
        };
        let mut runs = Vec::new();
        for id in distinct(&request.runs) {
            let run = Some(self.record(access, id).await?.run).filter(follows);
            runs.push(sight.run(run.ok_or_else(|| Error::NotFound(format!("there is no run `{id}`")))?));
        }
        let scopes: BTreeSet<Scope> = tables.iter().map(|table| Scope::Source((*table).clone())).collect();
        let users: BTreeSet<Scope> =
            scopes.iter().flat_map(|scope| sight.platform.orgs_of(scope)).map(Scope::Org).collect();
        // The queue is read first: once it is empty, what is read after it is the outcome.
        let awaited = self.store.awaited(&access.orgs).await?;
        let is_busy = awaited.iter().any(
            |(job, _)| matches!(job, Job::Sync(scope) if scopes.contains(scope) || users.contains(scope)),
        );
        let mut held_up = self.store.troubles(&access.orgs).await?;
        held_up.retain(|(job, _)| matches!(job, Job::Sync(scope) if scopes.contains(scope)));
        let mut failed =
            self.resources(access, &Filter { state: Some(State::Failed), ..Filter::default() }).await?;
        failed.retain(|red| tables.iter().any(|table| red.source == Some(table.to_string())));
        let idle = !is_busy && runs.iter().all(|run| run.finished_at.is_some());
        Ok(LoadedProgress { idle, runs, failed, troubles: self.troubles(&sight, held_up).await? })
    }
}

fn distinct(ids: &[String]) -> impl Iterator<Item = &String> {
    let mut seen = BTreeSet::new();
    ids.iter().filter(move |id| seen.insert(id.trim()))
}

fn fitting<'a>(platform: &'a Platform, pattern: &str) -> Result<BTreeSet<&'a Name>> {
    let tables: BTreeSet<&Name> =
        platform.catalog.sources.keys().filter(|table| fits(table, pattern)).collect();
    if tables.is_empty() {
        return Err(Error::NotFound(format!(
            "no source fits `{pattern}`; write DATABASE.SCHEMA.TABLE, with * for any text"
        )));
    }
    Ok(tables)
}

/// ORG, ORG/APP or ORG/APP/VARIANT in its one spelling; empty for all.
fn path(access: &Access, request: &PauseRequest) -> Result<String> {
    let parts: Vec<&str> = match (&request.target, request.all) {
        (None, true) => access.must_have_all_orgs("`all`").map(|()| Vec::new())?,
        (Some(target), false) if target.split('/').count() <= 3 => target.split('/').collect(),
        _ => {
            return Err(Error::BadRequest(
                "give either a target (ORG, ORG/APP or ORG/APP/VARIANT) or `all`".into(),
            ));
        }
    };
    let keys: Vec<String> =
        parts.into_iter().map(|part| Ok(key("target", part)?.to_string())).collect::<Result<_>>()?;
    access.org(keys.first().map(String::as_str))?;
    Ok(keys.join("/"))
}
