//! The definition of a slice, and how to tell that a view is exactly that.
//!
//! The engine's role owns each slice, and reads the source through its proxy role. No org holds either.

use evergrant_catalog::Slice;
use evergrant_core::{Ident, TenantFilter, digest_of};
use evergrant_reconcile::Comparison;
use sqlparser::{
    dialect::SnowflakeDialect,
    keywords::Keyword,
    tokenizer::{Token, Tokenizer},
};

use crate::{Answer, Column, ViewDefinition, sql};

/// A column's values as the text that tenant values are compared with. The table's own collation could ignore case.
pub(crate) fn as_text(column: &Ident) -> String {
    format!("COLLATE(CAST({} AS VARCHAR), 'utf8')", column.quoted())
}

pub(crate) fn condition(TenantFilter { column, values }: &TenantFilter) -> String {
    format!("{} IN ({})", as_text(column), sql::literals(values))
}

/// The columns are named, since a view of `*` breaks when they change in number, and mislabels them when they move.
pub(crate) fn create(slice: &Slice, columns: &str) -> String {
    format!(
        "CREATE OR REPLACE SECURE VIEW {} COPY GRANTS AS SELECT {columns} FROM {} WHERE {}",
        sql::name(&slice.name),
        sql::name(&slice.source),
        condition(&slice.tenant)
    )
}

pub(crate) fn column_list(columns: &[Column]) -> String {
    Vec::from_iter(columns.iter().map(|column| column.name.quoted())).join(", ")
}

/// Spacing and comments do not count. A select list that is more than quoted names counts as part of the query.
pub(crate) fn definition(statement: &str) -> ViewDefinition {
    let tokens = Tokenizer::new(&SnowflakeDialect, statement).tokenize().unwrap_or_default();
    let is_select = |token: &Token| matches!(token, Token::Word(word) if word.keyword == Keyword::SELECT);
    let tokens = tokens.into_iter().filter(|token| !matches!(token, Token::Whitespace(_) | Token::SemiColon));
    let tokens = Vec::from_iter(tokens.skip_while(|token| !is_select(token)).skip(1));
    let is_listed = |token: &&Token| match token {
        Token::Word(word) => word.quote_style.is_some(),
        other => **other == Token::Comma,
    };
    let (columns, query) = tokens.split_at(tokens.iter().take_while(is_listed).count());
    let digest = |tokens: &[Token]| digest_of(&Vec::from_iter(tokens.iter().map(Token::to_string)));
    ViewDefinition { columns: digest(columns), query: digest(query) }
}

/// Why a source cannot be sliced by `column`, as what follows the source's name.
pub fn unfit_column(columns: &[Column], column: &Ident) -> Option<String> {
    let Some(found) = columns.iter().find(|it| it.name == *column) else {
        return Some(format!("has no column {column}"));
    };
    // The text of any other type depends on parameters that an app can set.
    let is_fit = ["VARCHAR", "NUMBER"].contains(&found.data_type.as_str());
    (!is_fit).then(|| {
        format!("has {column} as a {}, and a tenant column must hold text or be a NUMBER", found.data_type)
    })
}

/// The source's columns, if they are known and it can be sliced.
pub fn usable_columns<'a>(slice: &Slice, answer: &'a Answer) -> Option<&'a [Column]> {
    let Answer::Columns(columns) = answer else { return None };
    unfit_column(columns, &slice.tenant.column).is_none().then_some(columns)
}

/// Without the source's `columns`, any list of names will do.
pub fn compare(slice: &Slice, view: &Answer, columns: Option<&[Column]>, engine: &Ident) -> Comparison {
    let Answer::View { object, is_secure, definition: found } = view else { return Comparison::Absent };
    // Only its owner sees the text of a secure view.
    if object.owner.as_ref() != Some(engine) {
        return Comparison::Different(format!(
            "owned by {}",
            object.owner.as_ref().map_or("nobody", Ident::as_str)
        ));
    }
    let wanted = definition(&create(slice, &column_list(columns.unwrap_or_default())));
    Comparison::of_differences([
        (found.query != wanted.query).then(|| "selecting other rows".into()),
        (columns.is_some() && found.columns != wanted.columns)
            .then(|| "without the source's present columns".into()),
        (!is_secure).then(|| "not secure".into()),
    ])
}

#[cfg(test)]
mod tests {
    use evergrant_catalog::testing::{at, name};

    use super::*;
    use crate::{Detail, Object, TableKind};

    #[test]
    fn any_change_to_what_a_view_selects_shows_and_spacing_does_not() {
        let tenant = TenantFilter { column: Ident::exact("BRAND"), values: ["Ben & Jo's".into()].into() };
        let (slice, engine) =
            (Slice { name: name("A._SLICES.V"), source: name("D.S.T"), tenant }, Ident::exact("ENGINE"));
        let columns = ["BRAND", "N"].map(|it| Column { name: Ident::exact(it), data_type: "VARCHAR".into() });
        let right = create(&slice, &column_list(&columns));
        let rows = "selecting other rows";
        for (old, new, wanted) in [
            (" FROM", " /* x */\n FROM", ""),
            ("'utf8'", "'en-ci'", rows),
            ("Ben", "ben", rows),
            ("s')", "s') OR TRUE", rows),
            ("D.S.T", "D.S.U", rows),
            ("AS SELECT", "AS WITH T AS (SELECT 1) SELECT", rows),
            ("\"N\"", "(SELECT MAX(N) FROM D.S.T) \"N\"", rows),
            ("\"BRAND\", \"N\"", "\"N\"", "without the source's present columns"),
        ] {
            let object = Object {
                created_on: at(0),
                owner: Some(engine.clone()),
                detail: Detail::Table(TableKind::View),
            };
            let view =
                Answer::View { object, is_secure: true, definition: definition(&right.replace(old, new)) };
            let found = compare(&slice, &view, Some(&columns), &engine);
            assert_eq!(found == Comparison::InPlace, wanted.is_empty(), "{new}");
            assert!(found.describe().contains(wanted), "{new}: {found:?}");
            assert_eq!(compare(&slice, &view, None, &engine) == Comparison::InPlace, wanted != rows, "{new}");
        }
    }

    fn slice() -> Slice {
        let tenant = TenantFilter { column: Ident::exact("BRAND"), values: ["a".into()].into() };
        Slice { name: name("A._SLICES.V"), source: name("D.S.T"), tenant }
    }

    #[test]
    fn a_slice_must_be_secure_and_the_engines_own() {
        let definition = definition(&create(&slice(), "\"N\""));
        for (owner, is_secure, wanted) in
            [("ENGINE", true, "in place"), ("ENGINE", false, "not secure"), ("OTHER", true, "owned by OTHER")]
        {
            let object = Object {
                created_on: at(0),
                owner: Some(Ident::exact(owner)),
                detail: Detail::Table(TableKind::View),
            };
            let view = Answer::View { object, is_secure, definition: definition.clone() };
            assert_eq!(compare(&slice(), &view, None, &Ident::exact("ENGINE")).describe(), wanted);
        }
    }

    #[test]
    fn only_a_column_of_text_or_a_number_slices_a_table() {
        for (column, data_type, fault) in [
            ("BRAND", "VARCHAR", None),
            ("BRAND", "NUMBER", None),
            ("BRAND", "DATE", Some("has BRAND as a DATE, and a tenant column must hold text or be a NUMBER")),
            ("SHOP", "VARCHAR", Some("has no column BRAND")),
        ] {
            let columns = vec![Column { name: Ident::exact(column), data_type: data_type.into() }];
            assert_eq!(unfit_column(&columns, &slice().tenant.column).as_deref(), fault);
            let answer = Answer::Columns(columns.clone());
            assert_eq!(usable_columns(&slice(), &answer), fault.is_none().then_some(&columns[..]));
        }
    }
}
