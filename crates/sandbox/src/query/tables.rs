//! INFORMATION_SCHEMA.TABLES, and the sizes that it shares with SHOW TABLES.

use super::{Relation, Translator};
use crate::{
    access::Purpose,
    account::{Body, Id, Kind, Object, ROOT},
    value::{Rows, Value},
};

const COLUMNS: &str = "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, TABLE_OWNER, TABLE_TYPE, IS_TRANSIENT, CLUSTERING_KEY, \
    ROW_COUNT:n, BYTES:n, RETENTION_TIME:n, SELF_REFERENCING_COLUMN_NAME, REFERENCE_GENERATION, USER_DEFINED_TYPE_CATALOG, \
    USER_DEFINED_TYPE_SCHEMA, USER_DEFINED_TYPE_NAME, IS_INSERTABLE_INTO, IS_TYPED, COMMIT_ACTION, CREATED:ts, \
    LAST_ALTERED:ts, LAST_DDL:ts, LAST_DDL_BY, AUTO_CLUSTERING_ON, COMMENT, IS_TEMPORARY, IS_ICEBERG, IS_DYNAMIC, \
    IS_IMMUTABLE, IS_HYBRID";

const BYTES_PER_CELL: i64 = 16;

/// Snowflake's figure depends on its compression, so only its rise and fall can be modelled.
pub fn bytes(table: &Object, rows: Option<i64>) -> Option<i64> {
    rows.map(|rows| rows * table.columns().len() as i64 * BYTES_PER_CELL)
}

pub fn yes_no(flag: bool) -> Value {
    if flag { "YES" } else { "NO" }.into()
}

impl Translator<'_> {
    /// `None` for a view, an external table, and a dynamic table whose query fails.
    pub fn row_count_of(&self, table: &Object) -> Option<i64> {
        let account = self.access.account;
        match table.kind {
            Kind::Table | Kind::IcebergTable => account.row_count(table.id),
            // Its query may read TABLES, which would count it again.
            Kind::DynamicTable if !self.is_counting => {
                let fresh = Translator::new(self.access, self.session, self.variables);
                let rows =
                    Translator { is_counting: true, depth: self.depth, ..fresh }.contents(table).ok()?;
                match account.select(&format!("SELECT count(*) FROM ({})", rows.sql)).ok()?.concat()[..] {
                    [Value::Int(count)] => Some(count),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Unlike SHOW, INFORMATION_SCHEMA reveals nothing more to a holder of MANAGE GRANTS.
    pub(super) fn visible(&self, parent: Id, kind: Kind) -> impl Iterator<Item = &Object> {
        self.access
            .account
            .children(parent, kind, "")
            .filter(|child| self.access.sees(child.id, Purpose::Use))
    }

    pub(super) fn visible_tables(&self, information_schema: Id) -> impl Iterator<Item = &Object> {
        let (access, account) = (self.access, self.access.account);
        let database = account.get(information_schema).parent;
        // A tenant sees a few of thousands of tables, and this rules out the rest more quickly than `sees` does.
        let granted = access.roles().granted_objects(account);
        let granted = granted.filter(|_| account.imported_database(database).is_none());
        let tables = self.visible(database, Kind::Schema).flat_map(move |schema| {
            let is_covered =
                [ROOT, database, schema.id].iter().any(|it| account.standing_grants(*it).next().is_some());
            account.children(schema.id, Kind::Table, "").map(move |table| (table, is_covered))
        });
        tables
            .filter(move |(table, is_covered)| {
                *is_covered
                    || granted.as_ref().is_none_or(|it| it.contains(&table.id))
                    || access.owns(table.id)
            })
            .map(|(table, _)| table)
            .filter(move |table| access.sees(table.id, Purpose::Use))
    }

    /// The provider's original of an imported table, and any other table itself.
    pub(super) fn provided<'t>(&'t self, table: &'t Object) -> &'t Object {
        if let Body::Imported(original) = table.body { self.access.account.get(original) } else { table }
    }

    pub(super) fn tables(&self, information_schema: Id) -> Relation {
        let account = self.access.account;
        let own_schema = account.get(information_schema);
        let database = account.get(own_schema.parent);
        let mut rows = Rows::with_header(COLUMNS);
        rows.push_with(|column| match column {
            "TABLE_CATALOG" => database.name.as_str().into(),
            "TABLE_SCHEMA" => own_schema.name.as_str().into(),
            "TABLE_NAME" => "TABLES".into(),
            "TABLE_TYPE" => "VIEW".into(),
            _ => Value::Null,
        });
        for table in self.visible_tables(information_schema) {
            self.add_table(&mut rows, table);
        }
        Relation::of_values(&rows)
    }

    fn add_table(&self, rows: &mut Rows, table: &Object) {
        let account = self.access.account;
        let original = self.provided(table);
        let (path, count, is_view) =
            (account.path(table.id), self.row_count_of(original), table.kind == Kind::View);
        rows.push_with(|column| match column {
            "TABLE_CATALOG" => path[0].as_str().into(),
            "TABLE_SCHEMA" => path[1].as_str().into(),
            "TABLE_NAME" => table.name.as_str().into(),
            "TABLE_OWNER" => account.owner(table.id).map(|owner| account.get(owner).name.as_str()).into(),
            "TABLE_TYPE" if is_view => "VIEW".into(),
            "TABLE_TYPE" if table.kind == Kind::ExternalTable => "EXTERNAL TABLE".into(),
            "TABLE_TYPE" if table.session.is_some() => "TEMPORARY TABLE".into(),
            "TABLE_TYPE" => "BASE TABLE".into(),
            "IS_TRANSIENT" if !is_view => yes_no(account.inherited(original.id, "TRANSIENT") == Some("true")),
            "CLUSTERING_KEY" => original.property("CLUSTER BY").into(),
            "ROW_COUNT" => count.into(),
            "BYTES" => bytes(original, count).into(),
            "RETENTION_TIME" if !is_view => account.retention_days(original.id).into(),
            "IS_INSERTABLE_INTO" | "IS_TYPED" => yes_no(true),
            "CREATED" => original.created.into(),
            "LAST_ALTERED" => original.altered.into(),
            "LAST_DDL" => original.last_ddl.into(),
            "LAST_DDL_BY" => table.last_ddl_by.clone().into(),
            "COMMENT" => original.property("COMMENT").into(),
            "IS_ICEBERG" => yes_no(table.kind == Kind::IcebergTable),
            "IS_DYNAMIC" => yes_no(table.kind == Kind::DynamicTable),
            "AUTO_CLUSTERING_ON" => yes_no(original.reclusters()),
            "IS_TEMPORARY" => yes_no(table.session.is_some()),
            "IS_IMMUTABLE" | "IS_HYBRID" => yes_no(false),
            _ => Value::Null,
        });
    }
}
