//! Which customer an org's key stood for at each revision.
//!
//! A key can be used again after a purge. Restoring an older revision must then not give the earlier customer the
//! later one's database.

use std::collections::BTreeMap;

use evergrant_catalog::Catalog;
use evergrant_core::Key;
use serde::{Deserialize, Serialize};

use crate::{Engine, Result};

/// From each of these revisions on, the key stood for the customer that was first added at the second one.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Customers(Vec<(u64, u64)>);

impl Customers {
    fn at(&self, revision: u64) -> u64 {
        self.0.iter().rfind(|(from, _)| *from <= revision).map_or(0, |(_, customer)| *customer)
    }

    /// The list once revision `next` has added the org or has `restored` it, if the key then means another customer.
    fn changed(mut self, next: u64, restored: Option<u64>) -> Option<Customers> {
        let customer = restored.map_or(next, |revision| self.at(revision));
        (customer != self.at(next)).then(|| {
            self.0.push((next, customer));
            self
        })
    }
}

pub(crate) fn note_name(org: &Key) -> String {
    format!("customers:{org}")
}

impl Engine {
    /// The orgs whose keys stand for another customer from revision `next` on.
    pub(crate) async fn new_customers(
        &self,
        [before, after]: [&Catalog; 2],
        next: u64,
        restored: Option<u64>,
    ) -> Result<BTreeMap<Key, Customers>> {
        let orgs = Vec::from_iter(
            after.orgs.keys().filter(|org| restored.is_some() || !before.orgs.contains_key(*org)),
        );
        let mut stored =
            self.store.notes::<Customers>(&Vec::from_iter(orgs.iter().map(|org| note_name(org)))).await?;
        let changed = |org: &Key| {
            Some((org.clone(), stored.remove(&note_name(org)).unwrap_or_default().changed(next, restored)?))
        };
        Ok(orgs.into_iter().filter_map(changed).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_restore_from_the_time_of_the_same_customer_keeps_the_customer() {
        // Added at 2 and again at 5. The first one was restored at 8.
        let history = || Customers(vec![(2, 2), (5, 5), (8, 2)]);
        for (restored, is_another) in [(None, true), (Some(3), false), (Some(6), true), (Some(8), false)] {
            assert_eq!(history().changed(10, restored).is_some(), is_another, "{restored:?}");
        }
        assert_eq!(Customers::default().changed(10, Some(3)), None);
    }
}
