//! The QUERY_HISTORY table functions of INFORMATION_SCHEMA.

use sqlparser::ast::{Function, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::scope::Sql;
use super::{Relation, Translator, folded, numbered};
use crate::account::{Entry, Kind, ROOT, dotted};
use crate::clock::{DAY, Micros};
use crate::failure::{Failure, Outcome};
use crate::syntax::Cursor;
use crate::value::{Rows, Type, Value};

const COLUMNS: &str = "QUERY_ID, QUERY_TEXT, DATABASE_NAME, SCHEMA_NAME, QUERY_TYPE, SESSION_ID:n, USER_NAME, ROLE_NAME, \
    WAREHOUSE_NAME, QUERY_TAG, EXECUTION_STATUS, ERROR_CODE:n, ERROR_MESSAGE, START_TIME:ts, END_TIME:ts";

const KEPT: Micros = 7 * DAY;
const DEFAULT_LIMIT: i64 = 100;
const MAX_LIMIT: i64 = 10_000;
/// In characters.
const MAX_TEXT: usize = 100_000;

/// What a function of the family picks statements by.
#[derive(Clone, Copy, PartialEq)]
pub enum Dimension {
    Time,
    Session,
    User,
    Warehouse,
}

impl Dimension {
    pub fn of(function: &str) -> Option<Self> {
        match function {
            "QUERY_HISTORY" => Some(Self::Time),
            "QUERY_HISTORY_BY_SESSION" => Some(Self::Session),
            "QUERY_HISTORY_BY_USER" => Some(Self::User),
            "QUERY_HISTORY_BY_WAREHOUSE" => Some(Self::Warehouse),
            _ => None,
        }
    }

    /// The name of both its argument and its column.
    fn key(self) -> Option<&'static str> {
        match self {
            Self::Time => None,
            Self::Session => Some("SESSION_ID"),
            Self::User => Some("USER_NAME"),
            Self::Warehouse => Some("WAREHOUSE_NAME"),
        }
    }
}

struct Arguments {
    /// What the dimension's column must hold.
    wanted: Value,
    from: Option<Micros>,
    to: Option<Micros>,
    limit: i64,
}

fn literal(value: impl Into<Value>) -> String {
    Sql::literal(&value.into(), Type::Null).text
}

/// How a column is read from the history's table, which has the words and types of ACCOUNT_USAGE.
fn ended_cell(column: &str) -> String {
    match column {
        "QUERY_TEXT" => format!("substr(query_text, 1, {MAX_TEXT})"),
        "EXECUTION_STATUS" => "CASE execution_status WHEN 'FAIL' THEN 'FAILED_WITH_ERROR' \
            WHEN 'INCIDENT' THEN 'FAILED_WITH_INCIDENT' ELSE execution_status END"
            .into(),
        "ERROR_CODE" => "CAST(error_code AS INTEGER)".into(),
        _ => column.into(),
    }
}

fn running_cell(entry: &Entry, column: &str) -> Value {
    match column {
        "QUERY_ID" => entry.query_id.as_str().into(),
        "QUERY_TEXT" => entry.text.chars().take(MAX_TEXT).collect::<String>().into(),
        "DATABASE_NAME" => entry.database.clone().into(),
        "SCHEMA_NAME" => entry.schema.clone().into(),
        "QUERY_TYPE" => entry.query_type.as_str().into(),
        "SESSION_ID" => entry.session.into(),
        "USER_NAME" => entry.user.as_str().into(),
        "ROLE_NAME" => entry.role.as_str().into(),
        "WAREHOUSE_NAME" => entry.warehouse.clone().into(),
        "QUERY_TAG" => entry.tag.as_str().into(),
        "EXECUTION_STATUS" => "RUNNING".into(),
        "START_TIME" => entry.started.into(),
        // Snowflake gives the epoch, not NULL.
        "END_TIME" => Value::Int(0),
        _ => Value::Null,
    }
}

impl Translator<'_> {
    pub(super) fn query_history(
        &mut self,
        name: &[String],
        dimension: Dimension,
        call: &Function,
    ) -> Outcome<Relation> {
        if self.information_schema(name)?.is_none() {
            return Err(Failure::compilation(2004, "42601", format!("Invalid identifier {}", dotted(name))));
        }
        if self.session.as_owner {
            let text = "Stored procedure execution error: Requested information on the current user is not accessible in stored procedure.";
            return Err(Failure::new(90234, "42601", text));
        }
        let Arguments { wanted, from, to, limit } = self.history_arguments(dimension, call)?;
        self.reads_tables = true;
        let account = self.access.account;
        let user = self.user_name();
        // A user sees all its own statements, and an account may have thousands of warehouses to look through.
        let is_own = dimension == Dimension::User && wanted == Value::from(user.as_str());
        let warehouses = if is_own { Vec::new() } else { self.watched_warehouses() };

        // Those that still run come first, then those that ended last.
        let is_listed = |entry: &&Entry| {
            to.is_none()
                && (entry.user == user
                    || entry.warehouse.as_deref().is_some_and(|name| warehouses.contains(&name)))
                && dimension
                    .key()
                    .is_none_or(|key| wanted != Value::Null && running_cell(entry, key) == wanted)
        };
        let mut entries: Vec<&Entry> =
            account.running.iter().rev().map(AsRef::as_ref).filter(is_listed).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.started));
        let mut running = Rows::with_header(COLUMNS);
        for entry in entries.into_iter().take(limit as usize) {
            running.push_with(|column| running_cell(entry, column));
        }
        let ended = format!(
            "SELECT {} FROM history WHERE end_time BETWEEN {} AND {} AND (user_name = {} OR warehouse_name IN ({})){} \
             ORDER BY end_time DESC, rowid DESC LIMIT {}",
            numbered(running.columns.iter().map(|column| ended_cell(&column.name))),
            from.unwrap_or(account.wall_time() - KEPT),
            to.unwrap_or(Micros::MAX),
            literal(user),
            warehouses.into_iter().map(literal).collect::<Vec<_>>().join(", "),
            dimension.key().map(|key| format!(" AND {key} = {}", literal(wanted))).unwrap_or_default(),
            limit - running.data.len() as i64,
        );
        let Relation { sql, columns } = Relation::of_values(&running);
        Ok(Relation { sql: format!("{sql} UNION ALL SELECT * FROM ({ended})"), columns })
    }

    fn user_name(&self) -> String {
        self.access.account.try_get(self.session.user).map(|user| user.name.clone()).unwrap_or_default()
    }

    /// Those on which other users' statements can be seen.
    fn watched_warehouses(&self) -> Vec<&str> {
        let (access, manages) = (self.access, self.access.has(ROOT, "MANAGE WAREHOUSES"));
        let all = access.account.children(ROOT, Kind::Warehouse, "");
        all.filter(|each| manages || access.has(each.id, "MONITOR") || access.has(each.id, "OPERATE"))
            .map(|each| each.name.as_str())
            .collect()
    }

    fn history_arguments(&mut self, dimension: Dimension, call: &Function) -> Outcome<Arguments> {
        let given = match &call.args {
            FunctionArguments::List(list) if list.clauses.is_empty() => &list.args,
            _ => return Err(Failure::unsupported(call)),
        };
        let wanted = match dimension {
            Dimension::Time => Value::Null,
            Dimension::Session => self.session.id.into(),
            Dimension::User => self.user_name().into(),
            Dimension::Warehouse => self.session.warehouse.clone().into(),
        };
        let mut found = Arguments { wanted, from: None, to: None, limit: DEFAULT_LIMIT };
        let mut seen = Vec::new();
        for argument in given {
            let FunctionArg::Named { name, arg: FunctionArgExpr::Expr(expr), .. } = argument else {
                return Err(Failure::unsupported(format!("{} with an argument that has no name", call.name)));
            };
            let (name, (of, value)) = (folded(name), self.evaluate(expr)?);
            if seen.contains(&name) {
                return Err(Failure::invalid(format!(
                    "duplicate argument '{name}' for function {}",
                    call.name
                )));
            }
            let text = value.text(of, &self.zone);
            let invalid = || Failure::invalid_value(text.as_deref().unwrap_or("NULL"), &name);
            let number = |to| match value.clone().cast(of, to, &self.zone) {
                Ok(Value::Int(number)) => Ok(number),
                _ => Err(invalid()),
            };
            match name.as_str() {
                "END_TIME_RANGE_START" => found.from = Some(number(Type::TimestampLtz)?),
                "END_TIME_RANGE_END" => found.to = Some(number(Type::TimestampLtz)?),
                "RESULT_LIMIT" => match number(Type::INTEGER)? {
                    limit @ 1..=MAX_LIMIT => found.limit = limit,
                    _ => return Err(invalid()),
                },
                // No statement here is generated by a client.
                "INCLUDE_CLIENT_GENERATED_STATEMENT" => drop(number(Type::Boolean)?),
                key if dimension.key() != Some(key) => {
                    return Err(Failure::invalid(format!(
                        "invalid argument '{name}' for function {}",
                        call.name
                    )));
                }
                "SESSION_ID" => found.wanted = number(Type::INTEGER)?.into(),
                _ => {
                    let parts =
                        Cursor::name_in(text.as_deref().ok_or_else(invalid)?).map_err(|_| invalid())?;
                    let [named] = parts.as_slice() else { return Err(invalid()) };
                    found.wanted =
                        if dimension == Dimension::User { self.user_called(named) } else { named }.into();
                }
            }
            seen.push(name);
        }
        if [found.from, found.to].into_iter().flatten().any(|at| at <= self.access.account.now() - KEPT) {
            return Err(Failure::invalid("Cannot retrieve data from more than 7 days ago."));
        }
        Ok(found)
    }

    /// The argument is documented as a login name, yet its default is the user's own name, so both are taken.
    fn user_called<'n>(&'n self, name: &'n str) -> &'n str {
        let account = self.access.account;
        let user = account.child(ROOT, Kind::User, name).or_else(|| account.user_by_login(name));
        user.map_or(name, |user| &user.name)
    }
}
