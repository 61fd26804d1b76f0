//! Who changed what, from the account's query history.

use std::collections::BTreeSet;

use evergrant_core::{ChangedBy, Failure, Ident, Name};
use evergrant_sqlapi::{Binding, Statement};
use jiff::Timestamp;

use crate::{
    Answer, RoleSpec, Securable, Spec, TableSpec,
    change::{Change, concerned, path},
    client::{Session, read::definitions::show_view},
    view_text::tables_read,
};

/// The search beneath broken views ends at this many names. Each costs a statement.
const MOST_NAMES: usize = 30;

impl Session {
    /// Other users' successful changes in a span of time that may concern `specs`, newest first.
    pub async fn history(
        &self,
        warehouse: &Ident,
        specs: &[&Spec],
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Vec<Change>, Failure> {
        let named: Vec<Securable> = specs.iter().flat_map(|spec| concerned(spec)).collect();
        let words: BTreeSet<String> =
            named.iter().filter_map(path).map(|name| format!("%{}%", name.last().as_str())).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT user_name, role_name, start_time, query_text FROM SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY \
             WHERE start_time >= TO_TIMESTAMP_LTZ(?) AND start_time <= TO_TIMESTAMP_LTZ(?) AND user_name <> CURRENT_USER() \
             AND UPPER(execution_status) = 'SUCCESS' \
             AND query_type NOT IN ('SELECT', 'SHOW', 'DESCRIBE', 'INSERT', 'UPDATE', 'DELETE', 'MERGE', 'COPY', 'CALL', 'USE') \
             AND ({}) ORDER BY start_time DESC LIMIT 10000",
            vec!["query_text ILIKE ?"; words.len()].join(" OR ")
        );
        let values = [format!("{from:.6}"), format!("{to:.6}")].into_iter().chain(words);
        let statement = values
            .map(Binding::Text)
            .fold(Statement::new(sql).warehouse(warehouse.as_str()), Statement::bind);
        let rows = self
            .execute(statement)
            .await
            .map_err(|error| crate::client::failure(&error, "Reading QUERY_HISTORY"))?;
        let change = |row: evergrant_sqlapi::Row| {
            let (user, role) =
                (row.get("user_name")?.into(), row.get("role_name").unwrap_or_default().into());
            Some(Change::new(ChangedBy {
                user,
                role,
                at: row.timestamp("start_time")?,
                sql: row.get("query_text")?.into(),
            }))
        };
        Ok(rows.iter().filter_map(change).collect())
    }

    /// The tables that a view's text names. `None` if it is no view, or its text cannot be read.
    async fn beneath(&self, view: &Name) -> Option<Vec<Name>> {
        let (statement, columns) = (view.parts().len() == 3).then(|| show_view(view))?;
        let shown = self.show_whole(&statement, columns).await.ok()??;
        let text = shown.iter().find(|row| row.get("name") == Some(view.last().as_str()))?.get("text")?;
        Some(tables_read(view, text))
    }

    /// `given`, and all beneath a view among them that does not compile, since what broke it does not name the view.
    async fn with_all_beneath(&self, given: &[Name]) -> Vec<Name> {
        let (mut names, mut next) = (given.to_vec(), 0);
        while let Some(name) = names.get(next).filter(|_| names.len() < MOST_NAMES) {
            // The engine may query only the views that are sources.
            if let Some(tables) = self.beneath(name).await
                && (next >= given.len() || matches!(self.compiles(name).await, Ok(Answer::Fault(Some(_)))))
            {
                for table in tables {
                    names.extend((names.len() < MOST_NAMES && !names.contains(&table)).then_some(table));
                }
            }
            next += 1;
        }
        names
    }

    /// Those of them that change one of `names` or what a broken view among them reads, or that drop or replace what it is in.
    pub async fn changes_to(
        &self,
        warehouse: &Ident,
        names: &[Name],
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Vec<ChangedBy>, Failure> {
        let names = self.with_all_beneath(names).await;
        let spec = |name: &Name| {
            if name.parts().len() == 1 {
                Spec::Role(RoleSpec(name.first().clone()))
            } else {
                Spec::Table(TableSpec(name.clone()))
            }
        };
        let specs: Vec<Spec> = names.iter().map(spec).collect();
        let changes = self.history(warehouse, &Vec::from_iter(&specs), from, to).await?;
        let concerns = |change: &Change| {
            specs
                .iter()
                .any(|spec| change.explains(spec) || spec.object().is_some_and(|what| change.touches(&what)))
        };
        Ok(changes.into_iter().filter(concerns).map(|change| change.by).collect())
    }
}
