//! What needs a person: findings to accept, and SQL for a contact to run.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_model::{
    inventory::Rights,
    resource::Scope,
    view::{Acceptance, Filter, Finding, Fix, ResourceView, State},
};
use evergrant_store::{Job, Reason, Request};

use crate::{Access, Engine, Error, Result, notes::EXPECTED_RIGHTS};

impl Engine {
    pub async fn findings(&self, access: &Access, filter: &Filter) -> Result<Vec<Finding>> {
        let (orgs, sight) = (access.among(filter.org.as_deref())?, self.sight(access).await?);
        let mut found: Vec<Finding> =
            self.store.findings().await?.into_iter().map(|(finding, _)| finding).collect();
        found.retain(|finding| orgs.is_all() || finding.orgs.iter().any(|org| orgs.has(org)));
        found.extend(self.rights_finding().await?);
        found.sort_by_key(|finding| (!finding.blocks_repair, finding.accepted.is_some(), finding.kind));
        Ok(found.into_iter().filter_map(|finding| sight.finding(finding)).collect())
    }

    pub(crate) async fn rights_finding(&self) -> Result<Option<Finding>> {
        Ok(Rights::loss(&self.settings.role, self.lost_rights().await?))
    }

    pub async fn accept(&self, access: &Access, id: &str, note: Option<String>) -> Result<Finding> {
        super::note_fits(&note)?;
        let acceptance = Acceptance { at: self.now(), by: access.actor.clone(), note };
        let (finding, scopes) = match self.rights_finding().await?.filter(|finding| finding.id == id) {
            Some(finding) => {
                self.store
                    .set_note(EXPECTED_RIGHTS, &(&self.expected_rights().await? - &self.lost_rights().await?))
                    .await?;
                (finding, self.all_scopes().await?)
            }
            None => self.stored_finding(id).await?,
        };
        // Read afresh: the person has accepted what they saw, and nothing that has been added since.
        let request = |scope| Request::new(Job::Sync(scope), Reason::Person, acceptance.at).reading_all();
        self.store.accept(id, &acceptance, &Vec::from_iter(scopes.into_iter().map(request))).await?;
        self.bell.notify_one();
        Ok(Finding { accepted: Some(acceptance), blocks_repair: false, ..finding })
    }

    /// With the scopes that it may be holding up.
    async fn stored_finding(&self, id: &str) -> Result<(Finding, BTreeSet<Scope>)> {
        let found = self.store.findings().await?.into_iter().find(|(finding, _)| finding.id == id);
        let (finding, raised_by) = found.ok_or_else(|| {
            Error::NotFound(format!("there is no finding `{id}`; `findings` lists the ids"))
        })?;
        let platform = self.platform().await?;
        let orgs = raised_by.iter().flat_map(|scope| platform.orgs_of(scope)).map(Scope::Org);
        Ok((finding, orgs.chain(raised_by.iter().cloned()).collect()))
    }

    pub async fn fixes(&self, access: &Access, filter: &Filter) -> Result<Vec<Fix>> {
        let reds = self.resources(access, &Filter { state: Some(State::Failed), ..filter.clone() }).await?;
        let mut by_contact = BTreeMap::<Option<&str>, Vec<&ResourceView>>::new();
        for red in reds.iter().filter(|red| red.contact.is_some() || !red.fix_sql.is_empty()) {
            by_contact.entry(red.contact.as_deref()).or_default().push(red);
        }
        let fix = |(contact, reds): (Option<&str>, Vec<&ResourceView>)| Fix {
            contact: contact.map(Into::into),
            script: evergrant_snowflake::fix_script(contact, &reds),
        };
        Ok(by_contact.into_iter().map(fix).collect())
    }
}
