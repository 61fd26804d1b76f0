//! Schedules, their pauses, and a pipeline's word that its tables are loaded.

use std::collections::BTreeSet;

use evergrant_model::{
    Name,
    catalog::{AFTER_SOURCES, Mode},
    resource::Scope,
    runs::{Rule, Target, fits, is_within},
    view::{Filter, Loaded, Pause, PauseRequest, RunStatus, ScheduleTimes, Scheduled, Trigger},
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
        let org = access.org(filter.org.as_deref())?;
        let (platform, slots, pauses) =
            (self.platform().await?, self.store.slots().await?, self.store.pauses().await?);
        let mut found = Vec::new();
        for it in
            platform.catalog.runnables().filter(|it| org.as_ref().is_none_or(|org| *org == it.target.org))
        {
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
                paused: pauses.iter().find(|pause| is_within(&it.target.to_string(), &pause.target)).cloned(),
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
        let target = path(request)?;
        self.must_exist(&target).await?;
        let pause = Pause { target, at: self.now(), by: access.actor.clone(), note: request.note.clone() };
        self.store.pause(&pause).await?;
        Ok(pause)
    }

    /// Lifts the pauses at and below a target, and returns them. Slots that they skipped stay skipped.
    pub async fn resume(&self, _: &Access, request: &PauseRequest) -> Result<Vec<Pause>> {
        let (target, mut pauses) = (path(request)?, self.store.pauses().await?);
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
            self.must_exist(&target).await?;
        }
        self.store.lift(&pauses).await?;
        Ok(pauses)
    }

    async fn must_exist(&self, path: &str) -> Result<()> {
        let catalog = &self.platform().await?.catalog;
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
        let (revision, platform) = self.current().await?;
        let tables: BTreeSet<&Name> =
            platform.catalog.sources.keys().filter(|table| fits(table, pattern)).collect();
        if tables.is_empty() {
            return Err(Error::NotFound(format!(
                "no source fits `{pattern}`; write DATABASE.SCHEMA.TABLE, with * for any text"
            )));
        }
        let in_use = tables.iter().filter(|table| !platform.needs(table).is_empty());
        self.ask(in_use.map(|table| (Scope::Source((*table).clone()), Vec::new())).collect()).await?;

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
        Ok(Loaded { sources: tables.iter().map(ToString::to_string).collect(), runs })
    }
}

/// ORG, ORG/APP or ORG/APP/VARIANT in its one spelling; empty for all.
fn path(request: &PauseRequest) -> Result<String> {
    let parts: Vec<&str> = match (&request.target, request.all) {
        (None, true) => Vec::new(),
        (Some(target), false) if target.split('/').count() <= 3 => target.split('/').collect(),
        _ => {
            return Err(Error::BadRequest(
                "give either a target (ORG, ORG/APP or ORG/APP/VARIANT) or `all`".into(),
            ));
        }
    };
    Ok(parts
        .into_iter()
        .map(|part| key("target", part).map(|key| key.to_string()))
        .collect::<Result<Vec<_>>>()?
        .join("/"))
}
