//! Which alerts a route gets, and how much of each.

use std::collections::BTreeSet;

use evergrant_api::{Alert, AlertCause, AlertHit, AlertKind, Orgs, Redactor};
use evergrant_catalog::Catalog;
use evergrant_core::Key;

const CONFIDENTIAL: &str =
    "Something in Snowflake needs a decision by the platform's operators, who have the details.";

/// An alert has to match each of these that is not empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    pub orgs: BTreeSet<Key>,
    pub apps: BTreeSet<Key>,
    /// The contacts of orgs, apps or sources, as the catalog has them.
    pub contacts: BTreeSet<String>,
    pub kinds: BTreeSet<AlertKind>,
}

impl Route {
    pub fn wants(&self, kind: AlertKind) -> bool {
        if self.kinds.is_empty() { kind != AlertKind::Cleared } else { self.kinds.contains(&kind) }
    }

    fn is_for(&self, contact: Option<&String>) -> bool {
        contact.is_some_and(|contact| self.contacts.iter().any(|it| it.eq_ignore_ascii_case(contact.trim())))
    }

    /// The only orgs that it may hear of: those that it lists, or else those whose contact it is for.
    fn confines(&self, catalog: &Catalog) -> Option<BTreeSet<Key>> {
        if !self.orgs.is_empty() {
            return Some(self.orgs.clone());
        }
        let own = catalog.orgs.iter().filter(|(_, org)| self.is_for(org.contact.as_ref()));
        Some(own.map(|(key, _)| key.clone()).collect()).filter(|orgs: &BTreeSet<Key>| !orgs.is_empty())
    }

    fn matches(&self, hit: &AlertHit, alert: &Alert, catalog: &Catalog) -> bool {
        let app = hit.app.as_ref().and_then(|app| app.parse::<Key>().ok());
        let org = hit.org.parse::<Key>().ok().and_then(|org| catalog.orgs.get(&org));
        let contacts = [
            alert.contact.as_ref(),
            org.and_then(|org| org.contact.as_ref()),
            app.as_ref().and_then(|app| catalog.apps.get(app)?.contact.as_ref()),
        ];
        (self.apps.is_empty() || app.is_some_and(|app| self.apps.contains(&app)))
            && (self.contacts.is_empty() || contacts.into_iter().any(|contact| self.is_for(contact)))
    }

    /// The alert as this route may see it. All that a route is ever told has passed through here.
    pub fn view(&self, alert: &Alert, catalog: &Catalog) -> Option<Alert> {
        let is_personal = !self.orgs.is_empty() || !self.contacts.is_empty();
        if !is_personal && self.apps.is_empty() {
            return Some(alert.clone());
        }
        // An org's contact is often the customer, who is not to learn what it costs.
        if alert.kind == AlertKind::Quota
            && !self.contacts.is_empty()
            && !self.kinds.contains(&AlertKind::Quota)
        {
            return None;
        }
        // A recovery names no contact, and must reach the one who was told of the failure.
        let is_wanted = |hit: &&AlertHit| alert.kind.is_an_end() || self.matches(hit, alert, catalog);
        let mut hits: Vec<AlertHit> = alert.hits.iter().filter(is_wanted).cloned().collect();
        let confines = if hits.is_empty() { None } else { self.confines(catalog) };
        if let Some(orgs) = &confines {
            hits.retain(|hit| orgs.iter().any(|org| org.as_str() == hit.org));
        }
        if hits.is_empty() {
            return None;
        }
        let mut seen = Alert { hits, ..alert.clone() };
        if is_personal && alert.confidential {
            (seen.name, seen.text) = ("access".into(), CONFIDENTIAL.into());
        }
        let Some(orgs) = confines else { return Some(seen) };
        let orgs = Orgs(Some(orgs));
        let redactor = Redactor::new(catalog, &orgs.part_of(catalog), &orgs);
        let safe = |text: &String| redactor.text(text);
        Some(Alert {
            name: safe(&seen.name),
            text: safe(&seen.text),
            cause: AlertCause { object: seen.cause.object.as_ref().map(safe), ..seen.cause },
            contact: seen.contact.filter(|contact| redactor.may_read(contact)),
            run_as: seen.run_as.as_ref().map(safe),
            next_step: seen.next_step.as_ref().map(safe),
            fix_sql: seen.fix_sql.into_iter().filter(|sql| redactor.may_read(sql)).collect(),
            ..seen
        })
    }
}
