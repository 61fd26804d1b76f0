//! Grants, indexed so that no question costs more than its answer, and the role hierarchy.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Account, Before, Grant, Id, Kind, PUBLIC, ROOT, Reach};

/// Two ids to look up by, then the grant's own.
#[derive(Default)]
struct Index(BTreeSet<(Id, Id, Id)>);

impl Index {
    fn set(&mut self, first: Id, second: Id, grant: Id, present: bool) {
        if present {
            self.0.insert((first, second, grant))
        } else {
            self.0.remove(&(first, second, grant))
        };
    }

    fn under(&self, first: Id) -> impl Iterator<Item = Id> {
        self.0.range((first, 0, 0)..(first + 1, 0, 0)).map(|key| key.2)
    }

    fn at(&self, first: Id, second: Id) -> impl Iterator<Item = Id> {
        self.0.range((first, second, 0)..(first, second + 1, 0)).map(|key| key.2)
    }
}

#[derive(Default)]
pub(super) struct Grants {
    pub(super) all: HashMap<Id, Grant>,
    direct: Index,
    /// The direct ones that have the grant option.
    delegated: Index,
    /// Future and inherited grants, by container.
    standing: Index,
    by_grantee: Index,
    by_grantor: Index,
    by_holder: Index,
    owners: HashMap<Id, Id>,
}

impl Grants {
    pub(super) fn involving(&self, id: Id) -> Vec<Id> {
        [&self.direct, &self.standing, &self.by_grantee, &self.by_grantor]
            .iter()
            .flat_map(|index| index.under(id))
            .collect()
    }

    fn link(&mut self, grant: &Grant, on_role: bool, present: bool) {
        let Grant { id, on, to, .. } = *grant;
        self.by_grantee.set(to, on, id, present);
        if let Some(by) = grant.by {
            self.by_grantor.set(by, on, id, present);
        }
        if grant.reach != Reach::Direct {
            return self.standing.set(on, to, id, present);
        }
        self.direct.set(on, to, id, present);
        self.delegated.set(on, to, id, present && grant.option);
        match (grant.is_ownership(), present) {
            (true, true) => drop(self.owners.insert(on, to)),
            (true, false) => drop(self.owners.remove(&on)),
            (false, _) => self.by_holder.set(to, on, id, present && on_role),
        }
    }
}

impl Account {
    /// Every question passes through here, so an expired grant is gone without anything having to remove it.
    fn fetch(&self, ids: impl Iterator<Item = Id>) -> impl Iterator<Item = &Grant> {
        ids.map(|id| &self.grants.all[&id])
            .filter(|grant| grant.expires.is_none_or(|at| self.wall_time() < at))
    }

    pub fn grants_on(&self, on: Id) -> impl Iterator<Item = &Grant> {
        self.fetch(self.grants.direct.under(on))
    }

    pub fn grant_options_on(&self, on: Id) -> impl Iterator<Item = &Grant> {
        self.fetch(self.grants.delegated.under(on))
    }

    /// The future and inherited grants in a container.
    pub fn standing_grants(&self, container: Id) -> impl Iterator<Item = &Grant> {
        self.fetch(self.grants.standing.under(container))
    }

    pub fn takes_inherited_grants(&self) -> bool {
        self.get(ROOT).property("FEATURE_RBAC_INHERITED_GRANTS") == Some("ENABLED")
    }

    /// The inherited grants that cover an object. None reaches into an imported database.
    pub fn inherited_by(&self, id: Id) -> impl Iterator<Item = &Grant> {
        let object = self.get(id);
        let containers = self.lineage(object.parent).map(|container| container.id).chain([ROOT]);
        containers.flat_map(|container| self.standing_grants(container)).filter(move |grant| {
            grant.reach == Reach::Inherited(object.kind) && self.imported_database(id).is_none()
        })
    }

    /// Of every reach.
    pub fn grants_to(&self, to: Id) -> impl Iterator<Item = &Grant> {
        self.fetch(self.grants.by_grantee.under(to))
    }

    /// Of every reach.
    pub fn grants_between(&self, on: Id, to: Id) -> impl Iterator<Item = &Grant> {
        self.fetch(self.grants.by_grantee.at(to, on))
    }

    /// What `by` has granted on `on`.
    pub fn grants_by(&self, by: Id, on: Id) -> impl Iterator<Item = &Grant> {
        self.fetch(self.grants.by_grantor.at(by, on))
    }

    pub fn roles_held_by(&self, holder: Id) -> impl Iterator<Item = &Grant> {
        self.fetch(self.grants.by_holder.under(holder))
    }

    /// A grantee and every role that it holds, however far down. Only a database role lacks PUBLIC.
    pub fn hierarchy(&self, grantee: Id) -> BTreeSet<Id> {
        let mut queue = vec![grantee];
        queue.extend((self.get(grantee).kind != Kind::DatabaseRole).then_some(PUBLIC));
        let mut found = BTreeSet::new();
        while let Some(holder) = queue.pop() {
            if self.is_live(holder) && found.insert(holder) {
                queue.extend(self.roles_held_by(holder).map(|grant| grant.on));
            }
        }
        found
    }

    pub fn holders_of(&self, role: Id) -> impl Iterator<Item = &Grant> {
        self.grants_on(role).filter(|grant| !grant.is_ownership())
    }

    pub fn owner(&self, id: Id) -> Option<Id> {
        self.grants.owners.get(&id).copied()
    }

    /// A repeat from the same grantor adds no row, though it may add the grant option or a longer life.
    pub fn grant(&mut self, new: Grant) {
        let same = |old: &&Grant| old.privilege == new.privilege && old.reach == new.reach;
        let repeats = |old: &&Grant| old.by == new.by || new.reach != Reach::Direct;
        let old = self.grants_between(new.on, new.to).filter(same).find(repeats).cloned();
        match old {
            Some(old) if new.option && !old.option => self.rewrite(Grant { option: true, ..old }),
            Some(old) if old.expires.is_some_and(|at| new.expires.is_none_or(|later| at < later)) => {
                self.rewrite(Grant { expires: new.expires, ..old })
            }
            Some(_) => {}
            None => {
                let (id, created) = (self.next_id(), self.now() / 1000 * 1000);
                self.rewrite(Grant { id, created, ..new });
            }
        }
    }

    pub fn rewrite(&mut self, grant: Grant) {
        self.write_grant(grant.id, Some(grant));
    }

    pub fn revoke_all(&mut self, grants: Vec<Id>) {
        grants.into_iter().for_each(|id| self.write_grant(id, None));
    }

    /// Makes `to` the only owner.
    pub fn set_owner(&mut self, on: Id, to: Id) {
        if let Some(owner) = self.owner(on) {
            let old = self
                .grants_between(on, owner)
                .filter(|grant| grant.is_ownership() && grant.reach == Reach::Direct);
            self.revoke_all(old.map(|grant| grant.id).collect());
        }
        self.grant(Grant::new(super::OWNERSHIP, on, to, Some(to)));
    }

    fn write_grant(&mut self, id: Id, grant: Option<Grant>) {
        let before = self.index_grant(id, grant);
        self.undo.push(Before::Grant(id, before));
    }

    pub(super) fn index_grant(&mut self, id: Id, grant: Option<Grant>) -> Option<Grant> {
        let before = self.grants.all.remove(&id);
        if let Some(before) = &before {
            self.grants.link(before, false, false);
        }
        if let Some(grant) = grant {
            let on_role = self.try_get(grant.on).is_some_and(|object| object.kind.is_role());
            self.grants.link(&grant, on_role, true);
            self.grants.all.insert(id, grant);
        }
        before
    }
}

/// Past this many roles, a set is no longer spelled out.
const FEW: usize = 128;

/// Some roles and all that they hold.
///
/// A role that holds every tenant's roles would cost a walk of the account per statement. So a large set
/// answers `has` by walking up from the role in question, which is short.
pub struct Roles {
    found: HashSet<Id>,
    complete: bool,
    asked: RefCell<HashMap<Id, bool>>,
}

impl Roles {
    /// A root may be a user. PUBLIC is always included.
    pub fn under(account: &Account, roots: &[Id]) -> Self {
        Self::granted_to(account, roots.iter().copied().chain([PUBLIC]).collect())
    }

    /// As `under`, by grants alone.
    pub fn granted_to(account: &Account, mut queue: Vec<Id>) -> Self {
        let mut found: HashSet<Id> = queue.iter().copied().collect();
        let mut next = 0;
        while next < queue.len() && found.len() <= FEW {
            let held = account.roles_held_by(queue[next]).map(|grant| grant.on);
            queue.extend(held.filter(|role| found.insert(*role)).take(FEW + 1));
            next += 1;
        }
        Self { complete: found.len() <= FEW, found, asked: RefCell::default() }
    }

    pub fn has(&self, account: &Account, role: Id) -> bool {
        if self.found.contains(&role) || self.complete {
            return self.found.contains(&role);
        }
        let mut asked = self.asked.borrow_mut();
        if let Some(answer) = asked.get(&role) {
            return *answer;
        }
        let mut seen = HashSet::from([role]);
        let mut path = vec![account.holders_of(role)];
        while let Some(holders) = path.last_mut() {
            let Some(holder) = holders.next().map(|grant| grant.to) else {
                path.pop();
                continue;
            };
            match asked.get(&holder).copied().or(self.found.contains(&holder).then_some(true)) {
                Some(true) => {
                    asked.insert(role, true);
                    return true;
                }
                None if seen.insert(holder) => path.push(account.holders_of(holder)),
                _ => {}
            }
        }
        asked.extend(seen.into_iter().map(|outside| (outside, false)));
        false
    }

    /// The objects on which these roles have any grant. `None` if the roles are too many to go through.
    pub fn granted_objects(&self, account: &Account) -> Option<BTreeSet<Id>> {
        let grants = self.found.iter().flat_map(|role| account.grants_to(*role));
        self.complete.then(|| grants.map(|grant| grant.on).collect())
    }

    /// A direct grant on the object to one of these roles, of those that `wanted` accepts.
    pub fn find<'a>(
        &self,
        account: &'a Account,
        on: Id,
        wanted: impl Fn(&Grant) -> bool,
    ) -> Option<&'a Grant> {
        if self.complete && account.grants.direct.under(on).nth(self.found.len()).is_some() {
            let own = self.found.iter().flat_map(|role| account.fetch(account.grants.direct.at(on, *role)));
            return own.filter(|grant| wanted(grant)).min_by_key(|grant| grant.id);
        }
        account.grants_on(on).find(|grant| wanted(grant) && self.has(account, grant.to))
    }
}
