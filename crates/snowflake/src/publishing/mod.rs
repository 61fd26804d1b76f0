//! The statements that replace one publication with the next.
//!
//! Only a swap of schemas changes several tables at once, and it takes along all else that is in the schema. So there
//! are two swaps. The first puts a stand-in that holds the new tables under the output schema's name. The output
//! schema, set aside, then gets the same tables, and the second swap brings it back, with whatever others keep in it.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use evergrant_catalog::{
    VariantSchemas, is_previous_table, previous_table, set_aside_table, state_table, table_behind_state,
};
use evergrant_core::{Ident, Name, Publication};
use jiff::Timestamp;

use crate::{
    Answer, Detail, Grant, GrantForm, Grantee, Object, RowKind, SELECT, Securable, TableRow, TableRows,
    USAGE, sql,
};

pub const STAND_IN_COMMENT: &str = "Made by evergrant while it publishes";

/// Which schema has which name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// There is no stand-in.
    Normal,
    /// The stand-in is beside the output schema.
    Staged,
    /// The stand-in has the output schema's name.
    Swapped,
    /// The same, and someone has dropped the output schema that was set aside.
    StandInOnly,
    NoOutput,
    /// Someone else's schema has the name that the stand-in needs.
    NameTaken,
}

pub fn is_stand_in(schema: &Object, engine: &Ident) -> bool {
    schema.detail == Detail::StandInSchema && schema.owner.as_ref() == Some(engine)
}

impl Layout {
    pub fn of(output: Option<&Object>, next: Option<&Object>, engine: &Ident) -> Layout {
        match [output, next].map(|found| found.map(|schema| is_stand_in(schema, engine))) {
            [None, _] => Layout::NoOutput,
            [Some(false), None] => Layout::Normal,
            [Some(false), Some(true)] => Layout::Staged,
            [Some(true), Some(false)] => Layout::Swapped,
            [Some(true), None] => Layout::StandInOnly,
            [Some(false), Some(false)] | [Some(true), Some(true)] => Layout::NameTaken,
        }
    }
}

/// Release 0.1.0 built each model in the output schema under such a name, and a failed run left it there.
pub fn is_unfinished_model(table: &Ident) -> bool {
    table.as_str().ends_with("__NEXT")
}

/// The table of the output schema that has what runs have built up under this name.
pub fn state_holder(table: &Ident, output: &TableRows) -> Option<Ident> {
    [state_table(table), table.clone()].into_iter().find(|it| output.contains_key(it))
}

pub(crate) fn clone_table(from: &Name, to: &Name, like: &TableRow) -> String {
    format!("CREATE OR REPLACE {} {} CLONE {}", keyword(like), sql::name(to), sql::name(from))
}

fn keyword(table: &TableRow) -> &'static str {
    if table.kind == RowKind::Transient { "TRANSIENT TABLE" } else { "TABLE" }
}

pub(crate) fn drop_table(table: &Name) -> String {
    format!("DROP TABLE IF EXISTS {}", sql::name(table))
}

fn grant(privilege: &str, on: Securable, to: &Grantee) -> String {
    sql::grant(&Grant { privilege: privilege.into(), on, to: to.clone() }, GrantForm::default())
}

fn revoke(privilege: &str, on: Securable, to: &Grantee) -> String {
    sql::revoke(&Grant { privilege: privilege.into(), on, to: to.clone() }, GrantForm::default())
}

/// A share takes a table only once it has the table's schema. A role is let in last, when all is there.
fn is_share(reader: &&Grantee) -> bool {
    matches!(reader, Grantee::Share(_))
}

fn grants_in(answer: &Answer) -> impl Iterator<Item = &Grant> {
    let rows = if let Answer::Grants(rows) = answer { Some(rows) } else { None };
    rows.into_iter().flatten().map(|row| &row.grant)
}

/// One variant's schemas, and who may enter its output. The statements in each list may be sent side by side.
#[derive(Debug)]
pub struct Publisher<'a> {
    schemas: &'a VariantSchemas,
    engine: &'a Ident,
    pub runner: Grantee,
    /// Reader roles and shares. One that the engine has held back from the output schema gets nothing here either.
    pub readers: BTreeSet<Grantee>,
    /// Roles that someone else has let in.
    others: BTreeSet<Grantee>,
}

impl<'a> Publisher<'a> {
    /// `entering` have USAGE on the schema that has the output's name now.
    pub fn new(
        schemas: &'a VariantSchemas,
        [engine, runner]: [&'a Ident; 2],
        declared: &BTreeSet<Grantee>,
        entering: &BTreeSet<Grantee>,
    ) -> Self {
        let is_other = |it: &&Grantee| {
            it.role().is_some_and(|role| ![engine, runner].contains(&role) && !role.is_built_in_role())
        };
        let others = entering.difference(declared).filter(is_other).cloned().collect();
        Publisher {
            schemas,
            engine,
            runner: Grantee::Role(runner.clone()),
            readers: entering & declared,
            others,
        }
    }

    /// Whether a run or the engine has made this table.
    pub fn owns(&self, table: &TableRow) -> bool {
        table.owner.as_ref().is_some_and(|owner| owner == self.engine || owner == self.runner.name())
    }

    fn next(&self, table: &Ident) -> Name {
        self.schemas.next.child(table.clone())
    }

    /// The rounds of statements that fill the stand-in. `sources` has the table that each is a clone of.
    pub fn fill_stand_in(
        &self,
        sources: &[(&Ident, Name, &TableRow)],
        next: &Publication,
        output: &TableRows,
    ) -> [Vec<String>; 3] {
        let create = format!(
            "CREATE SCHEMA IF NOT EXISTS {} WITH MANAGED ACCESS COMMENT = {}",
            sql::name(&self.schemas.next),
            sql::literal(STAND_IN_COMMENT)
        );
        let (mut with_grants, mut clones) = (Vec::new(), Vec::new());
        for (table, source, row) in sources {
            let mut clone = clone_table(source, &self.next(table), row);
            // An empty likeness carries other people's grants over, so that they can read meanwhile too.
            if !self.others.is_empty() && next.readable.contains(table) && output.contains_key(table) {
                let (to, from) =
                    (sql::name(&self.next(table)), sql::name(&self.schemas.output.child((*table).clone())));
                with_grants.push(format!("CREATE OR REPLACE {} {to} LIKE {from} COPY GRANTS", keyword(row)));
                clone.push_str(" COPY GRANTS");
            }
            clones.push(clone);
        }
        [vec![create], with_grants, clones]
    }

    /// The rounds that open the stand-in. USAGE is last, so that whoever can enter finds it whole.
    /// After the first round, nobody can read a table yet.
    pub fn open_stand_in(&self, next: &Publication) -> [Vec<String>; 3] {
        let all = Securable::AllTables(self.schemas.next.clone());
        let readable = match next.readable == next.tables {
            true => vec![all.clone()],
            false => next.readable.iter().map(|table| Securable::Table(self.next(table))).collect(),
        };
        let selects = |of_shares: bool| {
            let readers = self.readers.iter().filter(move |it| is_share(it) == of_shares);
            readers.flat_map(|role| readable.iter().map(move |on| grant(SELECT, on.clone(), role)))
        };
        let others = self.let_in(self.others.iter().chain([&self.runner]));
        [
            selects(false).chain([grant(SELECT, all, &self.runner)]).chain(self.let_shares_in()).collect(),
            selects(true).collect(),
            [self.let_readers_in(), others].concat(),
        ]
    }

    fn let_in<'g>(&self, grantees: impl Iterator<Item = &'g Grantee>) -> Vec<String> {
        grantees.map(|it| grant(USAGE, Securable::Schema(self.schemas.next.clone()), it)).collect()
    }

    pub fn let_shares_in(&self) -> Vec<String> {
        self.let_in(self.readers.iter().filter(is_share))
    }

    pub fn let_readers_in(&self) -> Vec<String> {
        self.let_in(self.readers.iter().filter(|it| !is_share(it)))
    }

    /// Copies a publication into the work schema, where the engine owns it and nobody else has a grant on it.
    /// `None` if one of its tables is gone.
    pub fn keep(&self, current: &Publication, output: &TableRows) -> Option<Vec<String>> {
        let copy = |table: &Ident| {
            let (from, to) =
                (self.schemas.output.child(table.clone()), self.schemas.work.child(previous_table(table)));
            Some(clone_table(&from, &to, output.get(table)?))
        };
        current.tables.iter().map(copy).collect()
    }

    /// Copies tables that runs have built on, and that are about to be replaced, to names without grants.
    pub fn set_aside(&self, tables: &BTreeSet<Ident>, output: &TableRows, at: Timestamp) -> Vec<String> {
        let in_output = |name: Ident| self.schemas.output.child(name);
        let copy = |name: &Ident| {
            let holder = state_holder(name, output).filter(|it| self.owns(&output[it]))?;
            Some(clone_table(
                &in_output(holder.clone()),
                &in_output(set_aside_table(name, at)),
                &output[&holder],
            ))
        };
        tables.iter().filter_map(copy).collect()
    }

    pub fn drop_kept(&self, work: &TableRows) -> Vec<String> {
        let kept = work.iter().filter(|(name, table)| is_previous_table(name) && self.owns(table));
        kept.map(|(name, _)| drop_table(&self.schemas.work.child(name.clone()))).collect()
    }

    pub fn swap(&self) -> String {
        format!(
            "ALTER SCHEMA {} SWAP WITH {}",
            sql::name(&self.schemas.output),
            sql::name(&self.schemas.next)
        )
    }

    /// The rounds that give the schema which is set aside the stand-in's tables. Readers are shut out of it first.
    pub fn refill(&self, stand_in: &TableRows, aside: &TableRows) -> [Vec<String>; 2] {
        let shut =
            self.readers.iter().map(|role| revoke(USAGE, Securable::Schema(self.schemas.next.clone()), role));
        let clone = |(table, row): (&Ident, &TableRow)| {
            let clone = clone_table(&self.schemas.output.child(table.clone()), &self.next(table), row);
            if aside.contains_key(table) { clone + " COPY GRANTS" } else { clone }
        };
        let superseded = aside.iter().filter(|(name, row)| {
            let is_replaced_state = table_behind_state(name).is_some_and(|it| stand_in.contains_key(&it));
            (is_unfinished_model(name) || is_replaced_state) && self.owns(row) && !stand_in.contains_key(name)
        });
        let clones = stand_in.iter().filter(|(_, row)| self.owns(row)).map(clone);
        [shut.collect(), clones.chain(superseded.map(|(name, _)| drop_table(&self.next(name)))).collect()]
    }

    /// What a role lacks in the schema that is set aside, and what it has there too much, going by the stand-in.
    pub fn align_grants(&self, role: &Grantee, held: &Answer, aside: &TableRows) -> Vec<String> {
        let selects_in = |schema: &Name| {
            let table =
                |it: &Grant| if let Securable::Table(table) = &it.on { Some(table.clone()) } else { None };
            let tables = grants_in(held).filter(|it| it.privilege == SELECT).filter_map(table);
            BTreeSet::from_iter(
                tables.filter(|table| table.is_within(schema)).map(|table| table.last().clone()),
            )
        };
        let (wanted, has) = (selects_in(&self.schemas.output), selects_in(&self.schemas.next));
        let on = |table: &Ident| Securable::Table(self.next(table));
        let extra = has
            .difference(&wanted)
            .filter(|it| *role != self.runner && aside.get(it).is_some_and(|it| self.owns(it)));
        wanted
            .difference(&has)
            .map(|it| grant(SELECT, on(it), role))
            .chain(extra.map(|it| revoke(SELECT, on(it), role)))
            .collect()
    }

    /// The rounds that do away with the stand-in. If someone has put something into it, it stays, under a new name.
    pub fn discard_stand_in(&self, contents: &TableRows, stamp: i64) -> [Vec<String>; 2] {
        let schema = sql::name(&self.schemas.next);
        if contents.values().all(|it| self.owns(it)) {
            return [vec![format!("DROP SCHEMA IF EXISTS {schema}")], Vec::new()];
        }
        let kept = self.schemas.next.database().child(Ident::exact(&format!("EVERGRANT_KEPT_{stamp}")));
        let ours =
            contents.iter().filter(|(_, it)| self.owns(it)).map(|(name, _)| drop_table(&self.next(name)));
        [ours.collect(), vec![format!("ALTER SCHEMA {schema} RENAME TO {}", sql::name(&kept))]]
    }

    /// Makes the stand-in an ordinary schema, for when there is no other to go back to.
    pub fn promote_stand_in(&self) -> String {
        format!("ALTER SCHEMA {} SET {}", sql::name(&self.schemas.output), sql::COMMENT)
    }
}
