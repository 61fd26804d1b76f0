//! Imported databases. The one account plays the provider too: a database made from any provider's share `S`
//! mirrors what has been granted to the local share `S`.

use std::collections::BTreeSet;

use super::Run;
use super::create::Draft;
use crate::account::{Body, Id, Kind, Object, Properties, ROOT, dotted};
use crate::failure::{Failure, Outcome};
use crate::syntax::Name;

impl Run<'_> {
    pub(super) fn draft_import(&self, name: &Name) -> Outcome<Draft> {
        let share = name
            .last()
            .filter(|_| name.len() > 1)
            .and_then(|share| self.account.child(ROOT, Kind::Share, share));
        let share = share.ok_or_else(|| self.access().missing(Kind::Share, "Share", name))?;
        if !self.account.grants_to(share.id).any(|grant| self.account.get(grant.on).kind == Kind::Database) {
            return Err(Failure::invalid(format!(
                "Share '{}' does not currently have a database.",
                share.name
            )));
        }
        Ok(Draft {
            body: Some(Body::Imported(share.id)),
            properties: [("ORIGIN".into(), dotted(name))].into(),
            ..Draft::default()
        })
    }

    /// The provider's object behind an imported one; otherwise the object itself.
    pub(super) fn original<'o>(&'o self, object: &'o Object) -> &'o Object {
        match object.body {
            Body::Imported(original) => self.account.try_get(original).unwrap_or(object),
            _ => object,
        }
    }

    /// Brings each imported database in line with its share.
    pub(super) fn mirror_shares(&mut self) -> Outcome<()> {
        for database in self.account.imports() {
            let Body::Imported(share) = self.account.get(database).body else { continue };
            let shared: BTreeSet<Id> = self
                .account
                .grants_to(share)
                .map(|grant| grant.on)
                .filter(|on| self.account.is_live(*on))
                .collect();
            let provided = shared.iter().copied().find(|id| self.account.get(*id).kind == Kind::Database);
            self.mirror(database, provided, &shared)?;
        }
        Ok(())
    }

    fn mirror(&mut self, image: Id, original: Option<Id>, shared: &BTreeSet<Id>) -> Outcome<()> {
        let mut wanted: BTreeSet<Id> =
            shared.iter().copied().filter(|id| Some(self.account.get(*id).parent) == original).collect();
        let mut pairs = Vec::new();
        for child in self.account.contents(image) {
            let Object { body: Body::Imported(source), name, .. } = self.account.get(child) else { continue };
            if wanted.contains(source) && self.account.get(*source).name == *name {
                wanted.remove(source);
                pairs.push((child, *source));
            } else {
                self.account.purge(child)?;
            }
        }
        for source in wanted {
            let Object { kind, name, .. } = self.account.get(source).clone();
            pairs.push((
                self.account.add(kind, image, &name, Properties::new(), Body::Imported(source))?,
                source,
            ));
        }
        pairs.retain(|(child, _)| self.account.get(*child).kind == Kind::Schema);
        pairs.into_iter().try_for_each(|(child, source)| self.mirror(child, Some(source), shared))
    }
}
