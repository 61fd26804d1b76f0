//! States, counts and the timeline.

use std::collections::BTreeMap;

use evergrant_model::{
    Key, pace,
    resource::Scope,
    view::{Budget, Event, Filter, OrgStatus, Progress, ResourceView, Status, Sweep, Trouble},
};
use evergrant_store::{Job, Reason, Selection};

use crate::{
    Access, Engine, Result,
    access::key,
    notes::{Cycle, SWEEP},
};

impl Engine {
    pub async fn status(&self, _: &Access) -> Result<Status> {
        let (revision, platform) = self.current().await?;
        let (pace, now) = (self.pace().await?, self.now());
        // An org that the catalog has dropped stays listed while something of it is left to remove.
        let mut counts = self.store.counts(pace.green_since(now)).await?;
        platform.catalog.orgs.keys().for_each(|org| _ = counts.entry(org.clone()).or_default());
        let org_status = |(org, counts): (Key, _)| OrgStatus {
            org: org.to_string(),
            title: platform.catalog.orgs.get(&org).and_then(|org| org.title.clone()),
            suspended: platform.is_suspended(&org),
            mode: platform.mode_of(&org),
            counts,
        };
        let seconds = |period: std::time::Duration| period.as_secs_f64().round().max(1.0) as u64;
        Ok(Status {
            revision,
            mode: self.settings.mode,
            orgs: counts.into_iter().map(org_status).collect(),
            apps: platform.catalog.apps.keys().map(Key::to_string).collect(),
            totals: self.store.totals(None, pace.green_since(now)).await?,
            troubles: self.troubles(self.store.troubles(None).await?).await?,
            backlog: self.store.backlog(now).await?.len() as u64,
            sweep: self.sweep(platform.scopes().count()).await?,
            findings_partial: self.rights().await?.is_some_and(|rights| !rights.manages_grants()),
            budget: Budget {
                statements_today: self.store.statements_sent(pace::day(now)).await?,
                statements_per_day: self.settings.statements_per_day,
                pulse_seconds: seconds(pace.pulse),
                sweep_seconds: seconds(pace.sweep),
            },
        })
    }

    /// An `observe` that is under way is shown in the sweep's place.
    async fn sweep(&self, scopes: usize) -> Result<Sweep> {
        let observing = self.store.queued_for(Reason::Observe).await?;
        let left = match observing.len() {
            _ if observing.contains(&Job::Survey) => scopes,
            0 => self.store.queued_for(Reason::Sweep).await?.len(),
            left => left,
        };
        let started_at = self.store.note::<Cycle>(SWEEP).await?.map(|cycle| cycle.started_at);
        Ok(Sweep { started_at, done: scopes.saturating_sub(left) as u64, total: scopes as u64 })
    }

    pub async fn progress(&self, access: &Access, filter: &Filter) -> Result<Progress> {
        let org = access.org(filter.org.as_deref())?;
        // The queue is read first: once it is empty, what is read after it is the outcome.
        let awaited = self.store.awaited(org.as_ref()).await?;
        let mut troubles = self.store.troubles(org.as_ref()).await?;
        troubles.retain(|(job, _)| matches!(job, Job::Sync(_)));
        Ok(Progress {
            idle: awaited.is_empty(),
            scopes_left: awaited.iter().filter(|(job, _)| matches!(job, Job::Sync(_))).count() as u64,
            counts: self.store.totals(org.as_ref(), self.green_since().await?).await?,
            troubles: self.troubles(troubles).await?,
        })
    }

    /// One item for each cause, however many jobs it holds up.
    async fn troubles(&self, held_up: Vec<(Job, Trouble)>) -> Result<Vec<Trouble>> {
        let mut by_cause = BTreeMap::<String, Trouble>::new();
        for (job, trouble) in held_up {
            by_cause.entry(trouble.cause.clone()).or_insert(trouble).scopes.push(job.to_string());
        }
        let lost = self.rights_finding().await?;
        let lost = lost.map(|finding| Trouble {
            cause: finding.kind.to_string(),
            message: finding.detail,
            scopes: Vec::new(),
        });
        Ok(lost.into_iter().chain(by_cause.into_values()).collect())
    }

    pub async fn resources(&self, access: &Access, filter: &Filter) -> Result<Vec<ResourceView>> {
        Ok(self.select(access, filter).await?.into_iter().map(|(_, view)| view).collect())
    }

    pub(super) async fn select(
        &self,
        access: &Access,
        filter: &Filter,
    ) -> Result<Vec<(Scope, ResourceView)>> {
        let app = filter.app.as_deref().map(|app| key("app", app)).transpose()?;
        let org = access.org(filter.org.as_deref())?;
        let selection = Selection {
            org: org.clone(),
            id: filter.id.clone(),
            state: filter.state,
            limit: filter.limit.filter(|_| app.is_none()),
        };
        let mut found = self.store.resources(&selection, self.green_since().await?).await?;
        if let Some(app) = app {
            // A shared source may serve this app in another org only.
            let platform = self.platform().await?;
            let scopes = org.map(|org| platform.scopes_of(&org, Some(&app)));
            found.retain(|(scope, view)| {
                view.apps.iter().any(|it| it == app.as_str())
                    && scopes.as_ref().is_none_or(|scopes| scopes.contains(scope))
            });
            found.truncate(filter.limit.map_or(usize::MAX, |limit| limit as usize));
        }
        Ok(found)
    }

    pub async fn events(&self, access: &Access, filter: &Filter) -> Result<Vec<Event>> {
        let org = access.org(filter.org.as_deref())?;
        Ok(self.store.events(org.as_ref(), filter.id.as_deref(), filter.limit).await?)
    }
}
