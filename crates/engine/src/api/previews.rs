//! Asking for a preview, and the dbt projects that previews and edits name.

use evergrant_api::{
    DbtProjectFiles, Preview, PreviewRequest, PreviewTrust, Role, Run, RunStatus, StoredDbtProject, Trigger,
    previewed, with_version,
};
use evergrant_catalog::{Catalog, Fault, version_path};
use evergrant_core::Mode;
use evergrant_store::{Job, PreviewRecord, PreviewStage, Reason, Request};

use crate::{Access, Engine, Error, Result, access::target, jobs::run::describe};

const MOST_OPEN_PREVIEWS: u64 = 100;

/// An admin of some orgs writes no apps, and so may not run code of their own either.
fn trust(access: &Access) -> Result<PreviewTrust> {
    if access.role == Role::Ci {
        return Ok(PreviewTrust::Ci);
    }
    access.orgs.must_be_all("running code that is not in the catalog")?;
    Ok(PreviewTrust::Admin)
}

fn view(PreviewRecord { run, diff, stage }: PreviewRecord) -> Preview {
    let Run { id, org, app, variant, version, status, waiting_for, failure, error, models, tests, .. } = run;
    let status = if matches!(stage, PreviewStage::Started { .. }) { RunStatus::Running } else { status };
    Preview { id, org, app, variant, version, status, waiting_for, failure, error, models, tests, diff }
}

impl Engine {
    pub async fn start_preview(&self, access: &Access, request: PreviewRequest) -> Result<Preview> {
        let (target, trust) = (target(&request.org, &request.app, &request.variant)?, trust(access)?);
        let org = &target.org;
        if trust == PreviewTrust::Ci && (access.orgs.is_all() || !access.orgs.has(org.as_str())) {
            return Err(Error::Forbidden(format!(
                "key `{}` previews only the orgs that it was made for, and {org} is not one",
                access.actor
            )));
        }
        let ((revision, stored), PreviewRequest { catalog: copy, params, version, .. }) =
            (self.current().await?, request);
        let copy = match version {
            Some(number) => with_version(&stored.catalog, copy, &target, number)?,
            None => copy,
        };
        let (platform, checked_target) = (stored.clone(), target.clone());
        let check = move || (previewed(&platform.catalog, &copy, &checked_target, trust), copy);
        let (catalog, copy) = tokio::task::spawn_blocking(check).await?;
        let catalog = catalog?;
        let runnable = catalog.find_variant(&target)?;
        if stored.mode_of(org) != Mode::Repair || stored.is_suspended(org) {
            return Err(Error::Conflict(format!(
                "a preview creates a user and a schema, and {org} is suspended, frozen or only observed"
            )));
        }
        if self.store.open_previews().await? >= MOST_OPEN_PREVIEWS {
            return Err(Error::Conflict(format!("{MOST_OPEN_PREVIEWS} previews have not ended yet")));
        }
        self.require_dbt_projects(&catalog, &stored.catalog).await?;

        let mut run = Run::queued(
            uuid::Uuid::new_v4().to_string(),
            &target,
            Trigger::Manual,
            &access.actor,
            self.now(),
        );
        run.account = self.in_account_of(org).await?.account.key.clone();
        run.one_off = runnable.one_off_params(&params)?;
        describe(&mut run, &runnable, revision);
        let is_dbt = runnable.version.logic.dbt().is_some();
        run.waiting_for = is_dbt.then(|| "a server with a free dbt process".into());
        let request = Request::new(
            Job::Preview(run.id.clone()),
            if is_dbt { Reason::Dbt } else { Reason::Person },
            self.now(),
        );
        let record = PreviewRecord { run, diff: Vec::new(), stage: PreviewStage::Queued { copy, trust } };
        self.store.in_account(&record.run.account).add_preview(&record, request).await?;
        self.work_queued.notify_one();
        Ok(view(record))
    }

    pub async fn find_preview(&self, access: &Access, id: &str) -> Result<Preview> {
        let sees_all = trust(access)? == PreviewTrust::Admin;
        let record =
            self.store.preview(id.trim()).await?.filter(|it| sees_all || it.run.actor == access.actor);
        record.map(view).ok_or_else(|| Error::NotFound(format!("there is no preview `{id}`")))
    }

    pub async fn add_dbt_project(
        &self,
        access: &Access,
        DbtProjectFiles { files }: DbtProjectFiles,
    ) -> Result<StoredDbtProject> {
        trust(access)?;
        if let Some(fault) = files.fault() {
            return Err(Error::BadRequest(format!("files: {fault}")));
        }
        let stored = StoredDbtProject { digest: files.digest(), files: files.digests() };
        self.store.add_dbt_project(&stored.digest, &files, self.now()).await?;
        Ok(stored)
    }

    /// A key for some orgs gets only those of the versions that it sees now.
    pub async fn dbt_project(&self, access: &Access, digest: &str) -> Result<DbtProjectFiles> {
        let may_see = access.orgs.is_all()
            || self.view(access).await?.providers.catalog.dbt_projects().contains(digest);
        let files = if may_see { self.store.dbt_project(digest).await? } else { None };
        files
            .map(|files| DbtProjectFiles { files })
            .ok_or_else(|| Error::NotFound(format!("there is no dbt project `{digest}`")))
    }

    /// Each version of `after` that differs from that of `before` must name a project that the store has.
    pub(super) async fn require_dbt_projects(&self, after: &Catalog, before: &Catalog) -> Result<()> {
        let mut faults = Vec::new();
        for (key, app) in &after.apps {
            for (number, version) in &app.versions {
                let old = before
                    .apps
                    .get(key)
                    .and_then(|app| app.versions.get(number))
                    .and_then(|it| it.logic.dbt());
                if let Some(project) = version.logic.dbt().filter(|it| Some(*it) != old)
                    && !self.store.has_dbt_project(&project.digest()).await?
                {
                    faults.push(Fault {
                        path: version_path(key, *number).at("dbt").0,
                        message: "the server does not have the files of this dbt project".into(),
                        help: Some("send them to `dbt-projects` first, as `evergrant apply` does".into()),
                        other_path: None,
                    });
                }
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(Error::Catalog(faults)) }
    }
}
