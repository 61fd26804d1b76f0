//! The grants to, of and on one thing.

use evergrant_core::{Failure, Obstacle};
use evergrant_sqlapi::Row;

use super::rows;
use crate::{
    Answer, Grant, GrantRow, Grantee, OWNERSHIP, Query, Securable, TableKind, USAGE, client::Session, sql,
};

const TO: &[&str] = &["privilege", "granted_on", "name"];
const OF: &[&str] = &["granted_to", "grantee_name"];
pub(super) const ON: &[&str] = &["privilege", "granted_on", "granted_to", "grantee_name", "grant_option"];
pub(super) const FUTURE: &[&str] = &["privilege", "grant_on", "name", "grantee_name"];

fn statement(key: &Query) -> Option<(String, &'static [&'static str])> {
    let future = |role| format!("SHOW FUTURE GRANTS TO ROLE {}", sql::ident(role));
    Some(match key {
        Query::GrantsTo(role) => (format!("SHOW GRANTS TO ROLE {}", sql::ident(role)), TO),
        Query::Privileges(grantee) => (format!("SHOW GRANTS TO {}", sql::grantee(grantee)), TO),
        Query::FutureGrantsTo(role) => (future(role), FUTURE),
        Query::FutureGrantsUnder(role) => (future(role) + " INCLUDE HIERARCHY", FUTURE),
        Query::Holders(role) => (format!("SHOW GRANTS OF ROLE {}", sql::ident(role)), OF),
        Query::DatabaseRoleHolders(role) => (format!("SHOW GRANTS OF DATABASE ROLE {}", sql::name(role)), OF),
        Query::GrantsOn(what) => (format!("SHOW GRANTS ON {}", sql::object(what)), ON),
        _ => return None,
    })
}

fn grant_row(row: Row, on: Securable, to: Grantee) -> GrantRow {
    let kind = row.get("granted_on").filter(|_| matches!(on, Securable::Table(_)));
    GrantRow {
        grant: Grant { privilege: row.get("privilege").unwrap_or(USAGE).into(), on, to },
        grant_option: row.flag("grant_option"),
        created_on: row.timestamp("created_on"),
        by: row.text("granted_by").map(rows::ident),
        table_kind: kind.and_then(|kind| TableKind::named(&rows::noun(kind))),
        expires_on: row.timestamp("expires_on"),
    }
}

/// A row that names both ends of its grant.
pub(super) fn whole_row(row: Row) -> Option<GrantRow> {
    let on = rows::granted_on(row)?;
    let to = rows::grantee(row, &on)?;
    Some(grant_row(row, on, to))
}

fn row_of(key: &Query, row: Row) -> Option<GrantRow> {
    let (on, to) = match key {
        Query::GrantsTo(role) | Query::FutureGrantsTo(role) => {
            (rows::granted_on(row)?, Some(Grantee::Role(role.clone())))
        }
        Query::Privileges(grantee) => (rows::granted_on(row)?, Some(grantee.clone())),
        Query::Holders(role) => (Securable::Role(role.clone()), None),
        Query::DatabaseRoleHolders(role) => (Securable::DatabaseRole(role.clone()), None),
        // Only who may pass a privilege on matters here, and the rest changes with every org.
        Query::GrantsOn(on) if row.flag("grant_option") || row.get("privilege") == Some(OWNERSHIP) => {
            (on.clone(), None)
        }
        Query::GrantsOn(_) => return None,
        _ => return whole_row(row),
    };
    let to = to.or_else(|| rows::grantee(row, &on))?;
    Some(grant_row(row, on, to))
}

impl Session {
    pub(super) async fn grants(&self, key: &Query) -> Result<Answer, Failure> {
        let (statement, columns) = statement(key).ok_or_else(|| Failure {
            cause: Obstacle::Unreadable,
            message: format!("no statement answers {key:?}"),
        })?;
        match self.show_whole(&statement, columns).await {
            Ok(Some(found)) => Ok(Answer::Grants(found.iter().filter_map(|row| row_of(key, row)).collect())),
            Ok(None) => Ok(Answer::Absent),
            // Other people's roles often have that many, and no later read would do better.
            Err(Failure { cause: Obstacle::CutOff, .. }) if matches!(key, Query::Privileges(_)) => {
                Ok(Answer::CutOff)
            }
            Err(failure) => Err(failure),
        }
    }
}
