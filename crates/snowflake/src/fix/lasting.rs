//! Advice on keeping a source's grants through its rebuilds. It is a comment, since it changes a pipeline or reaches other tables.

use evergrant_core::{Ident, Name};

use super::FixStatement;
use crate::{Grant, GrantForm, Securable, sql};

/// For a `fix` that restores `privilege` on `table`. Only the engine is offered a future grant: one to a proxy role or
/// an org's role would open every table of the schema to that role's holders.
pub fn lasting_advice(table: &Name, privilege: &str, fix: &[String], engine: &Ident) -> Option<String> {
    fix.iter().find(|it| it.starts_with("GRANT "))?;
    let option = |on: Securable| {
        let grant = Grant::to_role(privilege, on, engine);
        FixStatement::Grant { grant, form: GrantForm::default(), grant_option: true }.sql()
    };
    let mut text = format!(
        "To make it last, have the pipeline keep grants when it rebuilds:\n  CREATE OR REPLACE TABLE {} COPY GRANTS AS ...",
        sql::name(table)
    );
    if fix.contains(&option(Securable::Table(table.clone()))) {
        text += &format!(
            "\nor, if the engine may have every table of the schema, grant ahead as SECURITYADMIN:\n  {};",
            option(Securable::FutureTables(table.schema()))
        );
    }
    Some(sql::comment(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_future_grant_is_offered_to_the_engine_and_to_no_other_role() {
        const OPTION: &str = "GRANT SELECT ON TABLE D.S.T TO ROLE ENGINE WITH GRANT OPTION";
        const TO_PROXY: &str = "GRANT SELECT ON TABLE D.S.T TO ROLE PROXY";
        const TO_RUNNER: &str = "GRANT ROLE PROXY TO ROLE ACME__RUNNER";
        const FUTURE: &str =
            "--   GRANT SELECT ON FUTURE TABLES IN SCHEMA D.S TO ROLE ENGINE WITH GRANT OPTION;";
        for (fix, wanted) in [
            (&[][..], None),
            (&["UNDROP TABLE D.S.T"], None),
            (&[TO_PROXY], Some(vec![])),
            (&[TO_PROXY, TO_RUNNER], Some(vec![])),
            (&["GRANT SELECT ON VIEW D.S.T TO ROLE ENGINE WITH GRANT OPTION"], Some(vec![])),
            (&[OPTION], Some(vec![FUTURE])),
            (&[OPTION, TO_PROXY, TO_RUNNER], Some(vec![FUTURE])),
        ] {
            let fix = Vec::from_iter(fix.iter().map(|it| it.to_string()));
            let advice = lasting_advice(&"D.S.T".parse().unwrap(), "SELECT", &fix, &Ident::exact("ENGINE"));
            let future =
                advice.as_ref().map(|it| Vec::from_iter(it.lines().filter(|it| it.contains("FUTURE"))));
            assert_eq!(future, wanted, "{fix:?}");
        }
    }
}
