//! Starting runs, and their history.

use evergrant_model::view::{Filter, Run, RunRequest, RunStatus};
use evergrant_store::{Job, Reason, Request, RunRecord};

use super::not_found;
use crate::{Access, Engine, Error, Result, access::key};

impl Engine {
    pub async fn start_run(&self, access: &Access, request: &RunRequest) -> Result<Run> {
        let (org, app, variant) =
            (key("org", &request.org)?, key("app", &request.app)?, key("variant", &request.variant)?);
        let (revision, platform) = self.current().await?;
        let orgs = &platform.catalog.orgs;
        let installs =
            &orgs.get(&org).ok_or_else(|| not_found("the catalog has no org", &org, orgs.keys()))?.installs;
        let install = installs
            .get(&app)
            .ok_or_else(|| not_found(&format!("{org} has not installed"), &app, installs.keys()))?;
        let variants = install.all_variants();
        if !variants.contains_key(&variant) {
            let known = Vec::from_iter(variants.keys().map(ToString::to_string)).join(", ");
            return Err(Error::NotFound(format!("{org}/{app} has no variant `{variant}`; it has {known}")));
        }
        let run = Run {
            id: uuid::Uuid::new_v4().to_string(),
            org: org.to_string(),
            app: app.to_string(),
            variant: variant.to_string(),
            version: install.version,
            revision,
            trigger: "manual".into(),
            actor: access.actor.clone(),
            status: RunStatus::Queued,
            error: None,
            diagnosis: None,
            query_id: None,
            queued_at: self.now(),
            started_at: None,
            finished_at: None,
        };
        let request = Request::new(Job::Run { org, app, variant }, Reason::Person, run.queued_at);
        self.store.add_run(&RunRecord { run: run.clone(), request_id: None }, request).await?;
        self.bell.notify_one();
        Ok(run)
    }

    pub async fn run(&self, _: &Access, id: &str) -> Result<Run> {
        let record = self.store.run(id).await?;
        record.map(|record| record.run).ok_or_else(|| Error::NotFound(format!("there is no run `{id}`")))
    }

    pub async fn runs(&self, access: &Access, filter: &Filter) -> Result<Vec<Run>> {
        let org = access.org(filter.org.as_deref())?;
        let app = filter.app.as_deref().map(|app| key("app", app)).transpose()?;
        Ok(self.store.runs(org.as_ref(), app.as_ref(), filter.status, filter.limit).await?)
    }
}
