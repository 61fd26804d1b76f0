//! What a statement from the history could have undone, judged by its words.

use evergrant_core::{ChangedBy, Ident, Name};
use sqlparser::{
    dialect::SnowflakeDialect,
    tokenizer::{Token, Tokenizer},
};

use crate::{Grant, Securable, Spec};

/// An event keeps this much of a statement.
const KEPT_CHARS: usize = 2000;

/// A statement from the history, reduced to its words and dotted names.
pub struct Change {
    pub by: ChangedBy,
    names: Vec<Name>,
}

pub(crate) fn path(what: &Securable) -> Option<Name> {
    match what {
        Securable::Role(name)
        | Securable::User(name)
        | Securable::Warehouse(name)
        | Securable::Share(name) => Some(name.clone().into()),
        _ => what.path().cloned(),
    }
}

/// The objects whose loss would take `spec` with them: those that it names, and their containers.
pub(crate) fn concerned(spec: &Spec) -> Vec<Securable> {
    let named = spec.grants().iter().flat_map(|grant| [grant.on.clone(), grant.to.securable()]);
    let mut all: Vec<Securable> = named.chain(spec.object()).collect();
    for inner in all.clone().iter().filter_map(Securable::path) {
        all.push(Securable::Database(inner.database()));
        all.extend((inner.parts().len() > 1).then(|| Securable::Schema(inner.schema())));
    }
    all
}

fn is(name: &Name, word: &str) -> bool {
    name.parts().len() == 1 && name.first().as_str() == word
}

impl Change {
    pub fn new(mut by: ChangedBy) -> Change {
        let tokens = Tokenizer::new(&SnowflakeDialect, &by.sql).tokenize().unwrap_or_default();
        let mut names: Vec<Name> = Vec::new();
        let mut dotted = false;
        for token in &tokens {
            match token {
                Token::Word(word) => {
                    let part = Ident::exact(&if word.quote_style.is_some() {
                        word.value.clone()
                    } else {
                        word.value.to_uppercase()
                    });
                    let name = names
                        .pop_if(|_| dotted)
                        .map_or_else(|| part.clone().into(), |head| head.child(part.clone()));
                    names.push(name);
                }
                Token::SingleQuotedString(text) if names.pop_if(|last| is(last, "IDENTIFIER")).is_some() => {
                    names.extend(text.parse())
                }
                _ => {}
            }
            dotted = *token == Token::Period;
        }
        by.sql = by.sql.chars().take(KEPT_CHARS).collect();
        Change { by, names }
    }

    fn has(&self, words: &[&str]) -> bool {
        self.names.windows(words.len()).any(|run| run.iter().zip(words).all(|(name, word)| is(name, word)))
    }

    /// A statement may leave out the database and the schema of its session.
    pub(crate) fn mentions(&self, what: &Securable) -> bool {
        path(what).is_some_and(|full| self.names.iter().any(|name| full.parts().ends_with(name.parts())))
    }

    /// Whether it may have changed `what`. A CREATE of something else only reads it.
    pub(crate) fn touches(&self, what: &Securable) -> bool {
        match self.names.first() {
            Some(verb) if is(verb, "CREATE") => self.is_about(what),
            _ => self.mentions(what),
        }
    }

    /// The kind that a CREATE, DROP or ALTER is about, and the names that it gives or takes.
    fn subjects(&self) -> Option<(&'static str, Vec<&Name>)> {
        const KINDS: [&str; 9] =
            ["DATABASE", "SCHEMA", "TABLE", "VIEW", "WAREHOUSE", "ROLE", "USER", "PROCEDURE", "SHARE"];
        let kind_at = |(at, name)| KINDS.into_iter().find(|kind| is(name, kind)).map(|kind| (at, kind));
        let (at, kind) = self.names.iter().take(7).enumerate().find_map(kind_at)?;
        let first = self.names[at + 1..].iter().find(|name| !is(name, "IF") && !is(name, "EXISTS"))?;
        let moves = |run: &&[Name]| {
            (is(&run[0], "SWAP") && is(&run[1], "WITH")) || (is(&run[0], "RENAME") && is(&run[1], "TO"))
        };
        let others = self.names.windows(3).filter(moves).map(|run| &run[2]);
        Some((if kind == "VIEW" { "TABLE" } else { kind }, others.chain([first]).collect()))
    }

    fn is_about(&self, what: &Securable) -> bool {
        let (Some((kind, names)), Some(full)) = (self.subjects(), path(what)) else { return false };
        match what {
            Securable::AllTables(schema) => {
                kind == "TABLE" && names.iter().any(|name| name.is_within(schema))
            }
            _ => {
                kind.eq_ignore_ascii_case(what.kind())
                    && names.iter().any(|name| full.parts().ends_with(name.parts()))
            }
        }
    }

    fn is_on(&self, grant: &Grant) -> bool {
        let inside = |path: &Name| match grant.on {
            Securable::AllTables(_) => self.names.iter().any(|name| name.is_within(path)),
            _ => false,
        };
        let in_bulk = |path: &Name| {
            let containers = [Securable::Schema(path.schema()), Securable::Database(path.database())];
            (self.has(&["ON", "ALL"]) || self.has(&["IMPORTED"]))
                && containers.iter().any(|container| self.mentions(container))
        };
        self.mentions(&grant.on) || grant.on.path().is_some_and(|path| inside(path) || in_bulk(path))
    }

    /// Whether it grants something to a role, a user or a share of this name.
    pub(crate) fn grants_to(&self, grantee: &Ident) -> bool {
        let mut after_to = self.names.iter().skip_while(|name| !is(name, "TO"));
        self.names.first().is_some_and(|verb| is(verb, "GRANT"))
            && after_to.any(|name| name.last() == grantee)
    }

    /// Whether this statement could have put `spec` out of place.
    pub fn explains(&self, spec: &Spec) -> bool {
        let about_any = || concerned(spec).iter().any(|what| self.is_about(what));
        let object = spec.object();
        match self.names.first().map_or("", |verb| verb.first().as_str()) {
            "DROP" => about_any(),
            "CREATE" => {
                about_any()
                    && !self.has(&["IF", "NOT", "EXISTS"])
                    && (object.is_some() || !self.has(&["COPY", "GRANTS"]))
            }
            "ALTER" if self.has(&["SWAP", "WITH"]) || self.has(&["RENAME", "TO"]) => about_any(),
            "ALTER" => object.is_some_and(|object| self.is_about(&object)),
            "GRANT" => {
                self.has(&["GRANT", "OWNERSHIP"]) && spec.grants().iter().any(|grant| self.is_on(grant))
            }
            "REVOKE" => spec.grants().iter().any(|grant| {
                let words: Vec<&str> = grant.privilege.split(' ').collect();
                let takes_it = grant.role().is_some()
                    || self.has(&words)
                    || self.has(&["REVOKE", "ALL"])
                    || self.has(&["IMPORTED"]);
                takes_it
                    && self.is_on(grant)
                    && (self.mentions(&grant.to.securable()) || self.has(&["CASCADE"]))
            }),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn change(sql: &str) -> Change {
        Change::new(ChangedBy {
            user: "U".into(),
            role: "R".into(),
            at: Timestamp::UNIX_EPOCH,
            sql: sql.into(),
        })
    }

    #[test]
    fn a_statement_that_only_reads_a_table_is_not_in_its_history() {
        for (sql, expected) in [
            ("CREATE OR REPLACE TABLE D.S.SALES COPY GRANTS AS SELECT 1", true),
            ("create or alter table sales (a int)", true),
            ("ALTER TABLE D.S.SALES ADD COLUMN B INT", true),
            ("GRANT SELECT ON TABLE D.S.SALES TO ROLE R", true),
            ("CREATE OR REPLACE TABLE D.S.OTHER AS SELECT * FROM D.S.SALES", false),
            ("create table acme.work.sales as (with sales as (select 1) select * from sales)", false),
            ("CREATE TABLE D.S.COPY CLONE D.S.SALES", false),
        ] {
            assert_eq!(
                change(sql).touches(&Securable::Table("D.S.SALES".parse().unwrap())),
                expected,
                "{sql}"
            );
        }
    }

    #[test]
    fn only_a_statement_that_could_have_taken_a_grant_is_blamed() {
        let grant =
            Grant::to_role("SELECT", Securable::Table("D.S.SALES".parse().unwrap()), &Ident::exact("PROXY"));
        let cases = [
            ("revoke select on d.s.sales from role proxy", true),
            ("/* dbt */ create or replace transient table \"D\".\"S\".\"SALES\" as select 1", true),
            ("CREATE OR REPLACE VIEW sales AS SELECT 1", true),
            ("CREATE OR REPLACE TABLE IDENTIFIER('d.s.sales') (a int)", true),
            ("ALTER TABLE D.S.STAGED SWAP WITH D.S.SALES", true),
            ("DROP ROLE IF EXISTS PROXY", true),
            ("DROP SCHEMA D.S", true),
            ("REVOKE ALL ON ALL TABLES IN SCHEMA D.S FROM ROLE PROXY", true),
            ("REVOKE SELECT ON TABLE D.S.SALES FROM ROLE ENGINE CASCADE", true),
            ("GRANT OWNERSHIP ON TABLE D.S.SALES TO ROLE X REVOKE CURRENT GRANTS", true),
            ("CREATE OR REPLACE TABLE D.S.SALES COPY GRANTS AS SELECT 1", false),
            ("CREATE OR REPLACE TABLE D.S.OTHER AS SELECT * FROM D.S.SALES", false),
            ("CREATE OR REPLACE TABLE E.S.SALES (A INT)", false),
            ("CREATE ROLE IF NOT EXISTS PROXY", false),
            ("ALTER TABLE D.S.SALES ADD COLUMN B INT", false),
            ("REVOKE INSERT ON TABLE D.S.SALES FROM ROLE PROXY", false),
            ("REVOKE SELECT ON TABLE D.S.SALES FROM ROLE PROXY_2", false),
            ("COMMENT ON ROLE X IS 'DROP ROLE PROXY'", false),
        ];
        for (sql, expected) in cases {
            assert_eq!(change(sql).explains(&grant.clone().into()), expected, "{sql}");
        }
    }
}
