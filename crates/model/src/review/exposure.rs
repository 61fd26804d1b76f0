//! Findings that concern a scope's data, and none of its roles.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Reviewer,
    audit::{self, grants_of, listed},
    reach::Walk,
};
use crate::{
    Ident, Name,
    inventory::{Content, ListingKey},
    ledger::{Entry, Record},
    resource::{Grant, OWNERSHIP, Scope, Securable, Spec},
    view::{Finding, FindingKind},
};

impl Reviewer<'_> {
    /// Everyone holds PUBLIC, and no listing says so.
    pub(super) fn report_public_access(&mut self) {
        let platform = self.facts.platform;
        let own = match self.scope {
            Scope::Org(org) => Securable::Database(platform.names(org).database()),
            Scope::Source(table) => Securable::Table(table.clone()),
            _ => return,
        };
        let Some(name) =
            own.path().filter(|name| !self.resources.is_empty() && !platform.private_at(name).is_empty())
        else {
            return;
        };
        let public = Ident::exact("PUBLIC");
        let mut walk = Walk::from(&public);
        self.look.gather(Timestamp::MIN, |look| {
            // One of our own roles shows PUBLIC among its holders.
            let is_ours =
                |role: &Ident| platform.scope_of_role(role).is_some() && !platform.is_watched_role(role);
            let grants = grants_of(look.of_role(&public, ListingKey::GrantsTo, None))
                .filter(|grant| !grant.role().is_some_and(is_ours));
            grants.for_each(|grant| look.data_through(grant, &mut walk));
        });
        walk.found.retain(|private, _| private.name.is_within(name));
        if walk.found.is_empty() {
            return;
        }
        let first_links: BTreeSet<&Grant> = walk.found.values().filter_map(|chain| chain.first()).collect();
        let detail = format!(
            "Every role holds PUBLIC, and so every org would reach {}.",
            listed(walk.found.keys().map(|it| it.name.to_string()))
        );
        let finding = audit::finding(
            FindingKind::CrossOrgAccess,
            &Vec::from_iter(walk.found.values()),
            own.id(),
            detail,
        );
        self.out.findings.push(
            Finding { orgs: self.orgs(), ..finding }.showing(first_links, walk.found.values().cloned()),
        );
    }

    pub(super) fn report_shared_writes(&mut self) {
        let (Scope::Source(table), orgs) = (self.scope, self.orgs()) else { return };
        let source = self.facts.platform.catalog.sources.get(table);
        if orgs.len() > 1
            && source.is_some_and(|source| source.privileges.iter().any(|privilege| privilege.writes()))
        {
            let detail = format!(
                "{} orgs can write to {table}, and so can change each other's rows: {}.",
                orgs.len(),
                listed(orgs.iter().cloned())
            );
            let finding = audit::finding(
                FindingKind::SharedWrites,
                &orgs,
                Securable::Table(table.clone()).id(),
                detail,
            );
            self.out.findings.push(Finding { orgs, ..finding });
        }
    }

    /// Puts the tables that only an earlier version wrote into the ledger, where they are kept like a dropped schema.
    pub(super) fn note_leftovers(&mut self) {
        let leaving = self.out.ledger.iter().filter(|(id, entry)| {
            matches!(entry.spec, Spec::Procedure { .. }) && !self.readings.contains_key(id.as_str())
        });
        let being_dropped: Vec<bool> = leaving.map(|(_, entry)| entry.record.writing).collect();
        let is_upgrading = being_dropped.contains(&false);
        // No run outdates a listing, so the end of an upgrade has to ask what the old version left.
        let floor = if being_dropped.contains(&true) { self.facts.ask.repair_since } else { Timestamp::MIN };
        for resource in self.resources {
            let (Some(Grant { privilege, on: Securable::AllTables(schema), to }), Some(outputs)) =
                (resource.spec.grant(), &resource.outputs)
            else {
                continue;
            };
            if privilege != OWNERSHIP {
                continue;
            }
            let is_output = |table: &Name| table.is_within(schema) && outputs.contains(table.last());
            self.out.ledger.retain(|id, entry| {
                self.readings.contains_key(id.as_str())
                    || !matches!(&entry.spec, Spec::Table(table) if is_output(table))
            });
            let key = ListingKey::TablesIn(schema.clone());
            if is_upgrading || !self.facts.inventory.contains_key(&key) {
                continue;
            }
            let (listing, evidence) = self.look.gather(floor, |look| look.listing(key, None));
            let listing = listing.filter(|_| !evidence.stale);
            let Some(Content::Tables(tables)) = listing.map(|listing| &listing.content) else { continue };
            for (name, object) in tables
                .iter()
                .filter(|(name, object)| !outputs.contains(name) && object.owner.as_ref() == Some(to.name()))
            {
                let (spec, record) = (
                    Spec::Table(schema.child(name.clone())),
                    Record { made: true, born: Some(object.created_on), ..Record::default() },
                );
                self.out.ledger.entry(spec.id()).or_insert(Entry { spec, record });
            }
        }
    }
}
