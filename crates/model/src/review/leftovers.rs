//! The output tables that an upgrade leaves behind.

use jiff::Timestamp;

use super::Reviewer;
use crate::{
    Name,
    inventory::{Content, ListingKey},
    ledger::{Entry, Record},
    resource::{Grant, OWNERSHIP, Securable, Spec},
};

impl Reviewer<'_> {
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
