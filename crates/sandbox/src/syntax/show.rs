//! SHOW. Each listing takes only the clauses that Snowflake documents for it, in Snowflake's order.

use super::{Cursor, GrantListing, Listed, Show, Statement, Target};
use crate::account::Kind;
use crate::failure::Outcome;

impl Cursor<'_> {
    pub(super) fn show(&mut self) -> Outcome<Statement> {
        if self.sees("GRANTS") || self.sees("FUTURE GRANTS") {
            let of = self.grant_listing()?;
            return Ok(Statement::ShowGrants {
                of,
                limit: self.eat("LIMIT").then(|| self.number()).transpose()?,
            });
        }
        if self.eat("PARAMETERS") {
            let like = self.string_after("LIKE", true)?;
            let is_object = self.eat_any(&["IN", "FOR"]).is_some() && !self.eat("SESSION");
            return Ok(Statement::ShowParameters {
                like,
                of: is_object.then(|| self.securable()).transpose()?,
            });
        }
        let terse = self.eat("TERSE");
        let what = self.listed()?;
        let (nested, paged) = match what {
            Listed::Kind(Kind::Warehouse | Kind::ResourceMonitor | Kind::Share) => (false, false),
            Listed::Kind(Kind::Procedure | Kind::Function) | Listed::UserProcedures | Listed::Keys => {
                (true, false)
            }
            Listed::Kind(kind) => (kind.container() != Kind::Account, true),
            Listed::Objects => (true, true),
        };
        let like = self.string_after("LIKE", true)?;
        let within = match self.eat(if nested { "IN" } else { "IN ACCOUNT" }) {
            true if nested => Some(self.container(what)?),
            _ => None,
        };
        let starts_with = self.string_after("STARTS WITH", paged)?;
        let limit = (paged && self.eat("LIMIT")).then(|| self.number()).transpose()?;
        let from = self.string_after("FROM", limit.is_some())?;
        Ok(Statement::Show(Show { what, terse, like, within, starts_with, limit, from }))
    }

    fn string_after(&mut self, phrase: &str, allowed: bool) -> Outcome<Option<String>> {
        (allowed && self.eat(phrase)).then(|| self.string()).transpose()
    }

    fn listed(&mut self) -> Outcome<Listed> {
        let others = [
            "OBJECTS",
            "USER PROCEDURES",
            "USER FUNCTIONS",
            "EXTERNAL FUNCTIONS",
            "PRIMARY KEYS",
            "UNIQUE KEYS",
            "IMPORTED KEYS",
        ];
        // Plain SHOW FUNCTIONS would have to list every built-in.
        self.refuse(&["FUNCTIONS", "ACCOUNTS"]).map_err(|_| self.unsupported(1))?;
        let what = match self.eat_any(&others) {
            Some("OBJECTS") => Listed::Objects,
            Some("USER PROCEDURES") => Listed::UserProcedures,
            Some("USER FUNCTIONS" | "EXTERNAL FUNCTIONS") => Listed::Kind(Kind::Function),
            Some(_) => Listed::Keys,
            None if self.is_done() => return Err(self.unexpected()),
            None => Listed::Kind(self.plural_kind().ok_or_else(|| self.unsupported(2))?),
        };
        if self.sees("HISTORY") { Err(self.unsupported(1)) } else { Ok(what) }
    }

    fn container(&mut self, what: Listed) -> Outcome<Target> {
        let in_database = matches!(what, Listed::Kind(kind) if kind.container() == Kind::Database);
        let kind = match self.eat_any(&["ACCOUNT", "DATABASE"]) {
            Some("ACCOUNT") => return self.target(Kind::Account),
            Some(_) => Kind::Database,
            None if in_database => return self.target(Kind::Database),
            None if self.eat("SCHEMA") => Kind::Schema,
            None => return self.target(Kind::Schema),
        };
        if self.is_done() || self.sees("STARTS WITH") || self.sees("LIMIT") {
            return Ok(Target::new(kind, Vec::new()));
        }
        self.target(kind)
    }

    fn grant_listing(&mut self) -> Outcome<GrantListing> {
        let future = self.eat("FUTURE");
        self.expect("GRANTS")?;
        let words: &[&str] = if future { &["TO", "IN"] } else { &["TO", "OF", "ON"] };
        Ok(match (future, self.eat_any(words)) {
            (true, Some("TO")) => GrantListing::FutureTo(self.grantee()?),
            (true, Some(_)) if self.sees("DATABASE") || self.sees("SCHEMA") => {
                GrantListing::FutureIn(self.securable()?)
            }
            (true, _) => return Err(self.unexpected()),
            (false, Some("TO")) => GrantListing::To(Some(self.grantee()?)),
            (false, Some("OF")) if self.sees("ROLE") || self.sees("DATABASE ROLE") => {
                GrantListing::Of(self.grantee()?)
            }
            (false, Some("OF")) => return Err(self.unexpected()),
            (false, Some(_)) => GrantListing::On(self.securable()?),
            (false, None) => GrantListing::To(None),
        })
    }
}
