//! What the engine removes only when a person asks: retained data, and grants that it did not make.

use std::collections::BTreeMap;

use evergrant_model::{
    Key, Name,
    inventory::Content,
    resource::{Grant, OWNERSHIP, Scope, Securable, Spec},
    view::{EventKind, FindingKind, FoundGrant, Purge, PurgeRequest, RevokeRequest, Revoking, TableView},
};
use evergrant_sqlapi::Priority;
use evergrant_store::{Details, Job, Reason, Request};

use crate::{Access, Engine, Error, Result};

fn receipt_name(name: &Name) -> String {
    format!("purge:{name}")
}

impl Engine {
    /// An org's key stands for its database, whose name only its ledger or its receipt may still know.
    async fn purgeable(&self, text: &str) -> Result<Name> {
        let name = text.trim().parse().map_err(|cause| Error::BadRequest(format!("name: {cause}")));
        let Ok(org) = text.parse::<Key>() else { return name };
        let ledger = self.store.ledgers(&[Scope::Org(org.clone())].into()).await?;
        let mut kept = ledger.values().flatten().filter(|(_, entry)| entry.record.retained);
        match kept.find_map(
            |(_, entry)| if let Spec::Database(name) = &entry.spec { Some(name.clone()) } else { None },
        ) {
            Some(database) => Ok(database),
            None => self.store.note(&format!("purged-org:{org}")).await?.map_or(name, Ok),
        }
    }

    /// The tables and views in a database or schema, read now.
    pub async fn tables(&self, _: &Access, within: &str) -> Result<Vec<TableView>> {
        let name = within.parse().map_err(|cause| Error::BadRequest(format!("within: {cause}")))?;
        self.contents(&name).await?.ok_or_else(|| {
            Error::NotFound(format!("{name} does not exist, or the engine's role may not see it"))
        })
    }

    async fn contents(&self, name: &Name) -> Result<Option<Vec<TableView>>> {
        let session = self.session(Priority::Sync);
        let found = session.contents(name).await;
        self.charge(&session).await?;
        Ok(found?.map(|tables| {
            tables.into_iter().map(|(name, rows)| TableView { name: name.to_string(), rows }).collect()
        }))
    }

    /// What purging a name would drop, or the receipt if that is done.
    pub async fn purge_of(&self, _: &Access, name: &str) -> Result<Purge> {
        let name = self.purgeable(name).await?;
        let receipt: Option<Purge> = self.store.note(&receipt_name(&name)).await?;
        match (self.retained(&name).await?, receipt) {
            (Some((_, preview)), _) => Ok(preview),
            (None, Some(receipt)) => {
                let events = self.store.events(None, Some(&receipt.resource), None).await?;
                let gone = events
                    .iter()
                    .rfind(|event| event.kind == EventKind::Removed && Some(event.at) > receipt.asked_at);
                Ok(Purge { verified_at: gone.map(|event| event.at), ..receipt })
            }
            (None, None) => Err(nothing_retained(&name)),
        }
    }

    async fn retained(&self, name: &Name) -> Result<Option<(Scope, Purge)>> {
        let is_around = |id: &String| {
            id.splitn(3, ':')
                .nth(2)
                .and_then(|kept| kept.parse().ok())
                .is_some_and(|kept| name.is_within(&kept))
        };
        let mut findings = self.store.findings().await?.into_iter();
        let found = findings.find(|(it, _)| {
            it.kind == FindingKind::RetainedData && it.resource.as_ref().is_some_and(is_around)
        });
        // After a purge that failed there is a red, and no finding any more.
        let receipt: Option<Purge> = self.store.note(&receipt_name(name)).await?;
        let scope = found
            .and_then(|(_, scopes)| scopes.into_iter().next())
            .or_else(|| receipt?.org.parse().ok().map(Scope::Org));
        let Some(scope @ Scope::Org(org)) = &scope else {
            return Ok(None);
        };
        let ledger = self.store.ledgers(&[scope.clone()].into()).await?.remove(scope).unwrap_or_default();
        let mut kept =
            ledger.values().filter(|entry| entry.record.retained).filter_map(|entry| entry.spec.object());
        let Some(object) = kept.find(|object| object.path() == Some(name)) else { return Ok(None) };
        let tables = self.contents(name).await?.unwrap_or_default();
        let (name, kind, org, resource) =
            (name.to_string(), object.kind().into(), org.to_string(), object.id());
        Ok(Some((
            scope.clone(),
            Purge { name, kind, org, resource, tables, asked_by: None, asked_at: None, verified_at: None },
        )))
    }

    pub async fn purge(&self, access: &Access, request: &PurgeRequest) -> Result<Purge> {
        let name = self.purgeable(&request.name).await?;
        if self.purgeable(&request.confirm).await.ok().as_ref() != Some(&name) {
            return Err(Error::BadRequest(format!("nothing was dropped: to confirm, type {name}")));
        }
        let (scope, preview) = self.retained(&name).await?.ok_or_else(|| nothing_retained(&name))?;
        if let Some(table) =
            self.platform().await?.catalog.sources.keys().find(|table| table.is_within(&name))
        {
            return Err(Error::Conflict(format!("{table} is a source of the catalog; remove that first")));
        }
        let receipt = Purge { asked_by: Some(access.actor.clone()), asked_at: Some(self.now()), ..preview };
        let request = self.removal(&scope, |details| details.purge = vec![receipt.resource.clone()]).await?;
        self.store.set_note(&receipt_name(&name), &receipt).await?;
        if name == name.database() {
            self.store.set_note(&format!("purged-org:{}", receipt.org), &name).await?;
        }
        self.queue(&[request]).await?;
        Ok(receipt)
    }

    /// Has a finding's grants revoked, and read back, by the scope that found them.
    pub async fn revoke(&self, _: &Access, id: &str, request: &RevokeRequest) -> Result<Revoking> {
        let found = self.store.findings().await?.into_iter().find(|(finding, _)| finding.id == id);
        let (finding, scopes) = found.ok_or_else(|| {
            Error::NotFound(format!("there is no finding `{id}`; `findings` lists the ids"))
        })?;
        if let Some(unknown) =
            request.grants.iter().find(|id| !finding.grants.iter().any(|grant| grant.id == **id))
        {
            return Err(Error::NotFound(format!("finding {id} has no grant `{unknown}`")));
        }
        let chosen: Vec<FoundGrant> = finding
            .grants
            .into_iter()
            .filter(|it| request.grants.is_empty() || request.grants.contains(&it.id))
            .collect();
        let Some(scope) = scopes.first().filter(|_| !chosen.is_empty()) else {
            return Err(Error::BadRequest(format!("finding {id} has no grant to revoke")));
        };
        let mut listed = BTreeMap::new();
        for listing in self.store.listings(self.store.uses(Some(scope)).await?.keys()).await?.into_values() {
            if let Content::Grants(rows) = listing.content {
                listed.extend(rows.into_iter().map(|row| (row.grant.id(), row.grant)));
            }
        }
        let grants: Vec<Grant> = chosen.iter().filter_map(|it| listed.remove(&it.id)).collect();
        if let Some(grant) =
            grants.iter().find(|it| it.privilege == OWNERSHIP || matches!(it.on, Securable::Other { .. }))
        {
            return Err(Error::BadRequest(format!(
                "the engine cannot revoke {grant}; do that by hand, or name the others with `grants`"
            )));
        }

        let (session, mut dependents) = (self.session(Priority::Sync), Vec::new());
        for grant in &grants {
            dependents.extend(session.dependents(grant).await?.iter().map(Grant::to_string));
        }
        self.charge(&session).await?;
        if !dependents.is_empty() && !request.cascade {
            return Err(Error::NeedsApproval {
                flag: "cascade",
                message: format!("these depend on it, and would go too: {}", dependents.join("; ")),
            });
        }
        // Without dependents now, one that appears before the write makes it fail and is not swept along.
        let request = self
            .removal(scope, |details| (details.revoke, details.cascade) = (grants, !dependents.is_empty()))
            .await?;
        self.queue(&[request]).await?;
        Ok(Revoking { grants: chosen, dependents })
    }

    async fn removal(&self, scope: &Scope, fill: impl FnOnce(&mut Details)) -> Result<Request> {
        if !self.platform().await?.may_write(scope) {
            return Err(Error::Conflict(format!(
                "{scope} is in observe mode, where the engine writes nothing"
            )));
        }
        let mut request = Request::new(Job::Sync(scope.clone()), Reason::Person, self.now()).reading_all();
        fill(&mut request.details);
        Ok(request)
    }
}

fn nothing_retained(name: &Name) -> Error {
    Error::NotFound(format!("{name} is not retained data; `findings` lists what can be purged"))
}
