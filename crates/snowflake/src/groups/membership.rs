//! Which role goes into which group role, so that each group's listing stays under Snowflake's 10,000 rows.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_access::group_role;
use evergrant_catalog::Platform;
use evergrant_core::{Ident, Scope};
use serde::{Deserialize, Serialize};

use crate::{Answer, Detail, Object, Securable, sql};

/// The runners and viewers of a hundred orgs.
const MOST_MEMBERS: usize = 200;
/// If even so few have too many rows, those are probably PUBLIC's, which every listing has.
const FEWEST_MEMBERS: usize = 8;
/// A group takes members up to the first count of rows, and gives some up beyond the second.
const FULL_ROWS: usize = 6_500;
const OVERFULL_ROWS: usize = 8_500;

/// A group role, as SHOW ROLES has it.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupRow {
    pub name: Ident,
    pub members: usize,
    /// Someone holds it, and would get all that it gains.
    pub is_held: bool,
}

/// The size of a group's listing when it was last read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupSize {
    pub members: usize,
    pub rows: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub members: BTreeSet<Ident>,
    pub is_held: bool,
    pub size: Option<GroupSize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GroupChange {
    Create(Ident),
    Add(Ident, Vec<Ident>),
    Remove(Ident, Vec<Ident>),
    Drop(Ident),
}

/// The engine's own among the answer to [`Query::GroupRoles`](crate::Query::GroupRoles).
pub fn own_groups(answer: Option<&Answer>, platform: &Platform, engine_role: &Ident) -> Vec<GroupRow> {
    let Some(Answer::GroupRoles(all)) = answer else { return Vec::new() };
    let own = |(name, object): (&Ident, &Object)| {
        let Detail::Role { holders, holds, .. } = object.detail else { return None };
        (object.owner.as_ref() == Some(engine_role) && platform.scope_of_role(name).is_none())
            .then(|| GroupRow { name: name.clone(), members: holds as usize, is_held: holders > 0 })
    };
    all.iter().filter_map(own).collect()
}

/// The roles below which all that a runner or a viewer reads is granted. No runner holds the proxy of a sliced source.
pub fn top_roles(platform: &Platform) -> BTreeMap<Ident, Scope> {
    let of_orgs = platform.catalog.orgs.keys().flat_map(|org| {
        platform.service_users(org).into_iter().map(move |(_, role)| (role, Scope::Org(org.clone())))
    });
    let sliced = platform.sources_in_use().filter(|table| platform.catalog.is_sliced(table));
    let proxies =
        sliced.cloned().map(Scope::Source).filter_map(|scope| Some((platform.proxy_of(&scope)?, scope)));
    of_orgs.chain(proxies).collect()
}

impl GroupSize {
    pub fn is_overfull(&self) -> bool {
        self.rows > OVERFULL_ROWS
    }
}

impl Group {
    /// How many members like its present ones make this many rows.
    fn members_for(&self, rows: usize) -> usize {
        let measured = self.size.filter(|it| it.members > 0).map(|it| rows * it.members / it.rows.max(1));
        measured.map_or(MOST_MEMBERS, |count| count.clamp(FEWEST_MEMBERS, MOST_MEMBERS))
    }
}

/// The changes that put each of `wanted` into a group, and none of `unwanted`. `is_taken` rules out a name.
pub fn regroup(
    groups: &BTreeMap<Ident, Group>,
    wanted: &BTreeSet<Ident>,
    unwanted: &BTreeSet<Ident>,
    engine_role: &Ident,
    is_taken: impl Fn(&Ident) -> bool,
) -> Vec<GroupChange> {
    let (mut missing, mut kept, mut changes) = (wanted.clone(), Vec::new(), Vec::new());
    for (name, group) in groups {
        let mut staying = Vec::from_iter(group.members.difference(unwanted));
        if staying.len() > group.members_for(OVERFULL_ROWS) {
            let excess = staying.len() - group.members_for(FULL_ROWS);
            let leaving = BTreeSet::from_iter(
                staying.iter().rev().copied().filter(|it| wanted.contains(it)).take(excess),
            );
            staying.retain(|it| !leaving.contains(it));
        }
        staying.iter().for_each(|it| _ = missing.remove(it));
        let leaving = Vec::from_iter(group.members.iter().filter(|it| !staying.contains(it)).cloned());
        kept.push((name, group, staying.len(), leaving));
    }
    // A group that is new, or has yet to be listed, is probably like the largest one that was.
    let largest = groups.values().max_by_key(|it| it.size.map(|size| size.members));
    let usual = largest.map_or(MOST_MEMBERS, |it| it.members_for(FULL_ROWS));
    let mut missing = missing.into_iter();
    for (name, group, staying, leaving) in kept {
        let full = group.size.map_or(usual, |_| group.members_for(FULL_ROWS));
        let room = if group.is_held { 0 } else { full.saturating_sub(staying) };
        let joining = Vec::from_iter(missing.by_ref().take(room));
        if staying == 0 && joining.is_empty() {
            changes.push(GroupChange::Drop(name.clone()));
            continue;
        }
        changes.extend((!leaving.is_empty()).then(|| GroupChange::Remove(name.clone(), leaving)));
        changes.extend((!joining.is_empty()).then(|| GroupChange::Add(name.clone(), joining)));
    }
    let names = (1..).map(|number| group_role(engine_role, number)).filter(|it| !is_taken(it));
    for (joining, name) in Vec::from_iter(missing).chunks(usual).zip(names) {
        changes.extend([GroupChange::Create(name.clone()), GroupChange::Add(name, joining.into())]);
    }
    changes
}

impl GroupChange {
    pub fn group(&self) -> &Ident {
        let (GroupChange::Create(group)
        | GroupChange::Add(group, _)
        | GroupChange::Remove(group, _)
        | GroupChange::Drop(group)) = self;
        group
    }

    pub fn members(&self) -> &[Ident] {
        match self {
            GroupChange::Add(_, members) | GroupChange::Remove(_, members) => members,
            GroupChange::Create(_) | GroupChange::Drop(_) => &[],
        }
    }

    /// Snowflake documents a list of roles for GRANT only, so a removal takes a statement for each.
    pub fn statements(&self) -> Vec<String> {
        let group = sql::object(&Securable::Role(self.group().clone()));
        match self {
            GroupChange::Create(_) => vec![format!(
                "CREATE {group} COMMENT = 'Lets evergrant list grants in bulk. Grant it to nobody.'"
            )],
            GroupChange::Add(name, members) => vec![sql::grant_roles(members, name)],
            GroupChange::Remove(_, members) => {
                members.iter().map(|it| format!("REVOKE ROLE {} FROM {group}", sql::ident(it))).collect()
            }
            GroupChange::Drop(_) => vec![format!("DROP {group}")],
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    fn roles(numbers: Range<usize>) -> BTreeSet<Ident> {
        numbers.map(|number| Ident::exact(&format!("R{number:03}"))).collect()
    }

    #[test]
    fn groups_are_filled_split_and_dropped_and_one_that_someone_holds_gains_nothing() {
        let engine = Ident::exact("E");
        let group = |members, rows: Option<usize>, is_held| {
            let members = roles(members);
            Some(Group {
                size: rows.map(|rows| GroupSize { members: members.len(), rows }),
                members,
                is_held,
            })
        };
        let split = Group {
            members: roles(0..32),
            size: Some(GroupSize { members: 100, rows: 20_000 }),
            is_held: false,
        };
        for (first, wanted, unwanted, changes) in [
            (None, 0..0, 0..0, ""),
            (None, 0..250, 0..0, "create 1, add 200 to 1, create 2, add 50 to 2"),
            (group(0..4, None, false), 0..4, 0..0, ""),
            (group(0..4, Some(100), false), 0..6, 0..0, "add 2 to 1"),
            (group(0..4, Some(100), true), 0..6, 0..0, "create 2, add 2 to 2"),
            (group(0..10, Some(7_000), false), 0..12, 0..0, "create 2, add 2 to 2"),
            (
                group(0..100, Some(20_000), false),
                0..100,
                0..0,
                "remove 68 from 1, create 2, add 32 to 2, create 3, add 32 to 3, create 4, add 4 to 4",
            ),
            (Some(split), 0..32, 0..0, ""),
            (group(0..100, Some(20_000), false), 0..0, 0..0, ""),
            (group(0..8, Some(20_000), false), 0..8, 0..0, ""),
            (group(0..4, None, false), 0..2, 3..4, "remove 1 from 1"),
            (group(0..2, None, false), 0..0, 0..2, "drop 1"),
        ] {
            let groups = BTreeMap::from_iter(first.map(|it| (group_role(&engine, 1), it)));
            let found =
                regroup(&groups, &roles(wanted), &roles(unwanted), &engine, |it| groups.contains_key(it));
            let describe = |it: &GroupChange| {
                let (number, count) =
                    (it.group().as_str().trim_start_matches("E__GROUP_"), it.members().len());
                match it {
                    GroupChange::Create(_) => format!("create {number}"),
                    GroupChange::Add(..) => format!("add {count} to {number}"),
                    GroupChange::Remove(..) => format!("remove {count} from {number}"),
                    GroupChange::Drop(_) => format!("drop {number}"),
                }
            };
            assert_eq!(Vec::from_iter(found.iter().map(describe)).join(", "), changes);
        }
    }

    #[test]
    fn while_roles_keep_coming_no_group_is_overfilled_however_seldom_the_groups_are_listed() {
        let (engine, rows_each) = (Ident::exact("E"), 60);
        let size = |members: usize| Some(GroupSize { members, rows: members * rows_each });
        for (arriving, listed_each_round) in [(30, 0), (250, 0), (250, 1), (700, 2), (700, 50)] {
            let first = Group { members: roles(0..100), size: size(100), is_held: false };
            let mut groups = BTreeMap::from([(group_role(&engine, 1), first)]);
            for round in 1..=8 {
                let wanted = roles(0..100 + round * arriving);
                for change in regroup(&groups, &wanted, &[].into(), &engine, |it| groups.contains_key(it)) {
                    assert!(matches!(change, GroupChange::Create(_) | GroupChange::Add(..)), "{change:?}");
                    groups
                        .entry(change.group().clone())
                        .or_default()
                        .members
                        .extend(change.members().to_vec());
                }
                for group in groups.values_mut().filter(|it| it.size.is_none()).take(listed_each_round) {
                    group.size = size(group.members.len());
                }
                let counts = Vec::from_iter(groups.values().map(|it| it.members.len()));
                assert_eq!(counts.iter().sum::<usize>(), wanted.len());
                assert!(counts.iter().all(|count| count * rows_each <= FULL_ROWS), "{counts:?}");
            }
        }
    }
}
