//! The variants whose last run failed, grouped as their alerts are.

use evergrant_model::view::{Alert, FailureGroup, Filter, Run, RunBrief, RunStatus};

use crate::{Access, Engine, Error, Result, access::key};

impl Engine {
    /// The largest first. A variant that the catalog has dropped is left out.
    pub async fn failures(&self, access: &Access, filter: &Filter) -> Result<Vec<FailureGroup>> {
        let (orgs, sight) = (access.among(filter.org.as_deref())?, self.sight(access).await?);
        let app = filter.app.as_deref().map(|app| key("app", app)).transpose()?;
        let platform = &sight.platform;
        let counts = |run: &Run| {
            run.status == RunStatus::Failed
                && app.as_ref().is_none_or(|app| app.as_str() == run.app)
                && run.target().is_ok_and(|target| platform.catalog.runnable(&target).is_some())
        };
        let mut groups = Vec::<FailureGroup>::new();
        for run in self.store.last_runs(&orgs, true).await?.into_iter().filter(counts) {
            let (id, run) = (Alert::run_failed(&run).cause.id, &sight.run(run));
            let diagnosis = run.diagnosis.as_deref();
            match groups.iter_mut().find(|group| group.id == id) {
                Some(group) => group.runs.push(run.into()),
                None => groups.push(FailureGroup {
                    id,
                    cause: diagnosis.map(|it| it.cause),
                    summary: diagnosis.map(|it| it.summary.clone()),
                    contact: diagnosis.and_then(|it| it.contact.clone()),
                    retry_helps: diagnosis.is_some_and(|it| it.retry_helps),
                    runs: vec![run.into()],
                }),
            }
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.runs.len()));
        Ok(groups)
    }

    /// Runs each variant of one group again.
    pub async fn rerun_group(&self, access: &Access, id: &str, filter: &Filter) -> Result<Vec<Run>> {
        let group = self.failures(access, filter).await?.into_iter().find(|group| group.id == id);
        let group = group
            .ok_or_else(|| Error::NotFound(format!("no variant's last run failed for the cause `{id}`")))?;
        let target = |run: &RunBrief| format!("{}/{}/{}", run.org, run.app, run.variant).parse().ok();
        self.run_again(access, group.runs.iter().filter_map(target).collect()).await
    }
}
