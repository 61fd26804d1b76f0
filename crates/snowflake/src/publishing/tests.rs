use evergrant_catalog::testing::{at, idents, name, publication};

use super::*;
use crate::GrantRow;

fn role(name: &str) -> Grantee {
    Grantee::Role(Ident::exact(name))
}

fn share() -> Grantee {
    Grantee::Share(Ident::exact("SH"))
}

/// `A` is the engine's, `A:RUNNER` has that owner, and one that begins with `T` is transient.
fn tables(list: &str) -> TableRows {
    let row = |word: &str| {
        let (table, owner) = word.split_once(':').unwrap_or((word, "ENGINE"));
        let kind = if table.starts_with('T') { RowKind::Transient } else { RowKind::Permanent };
        (
            Ident::exact(table),
            TableRow { owner: Some(Ident::exact(owner)), kind, rows: None, fingerprint: String::new() },
        )
    };
    list.split_whitespace().map(row).collect()
}

/// Role READER and share SH are its readers, and `others` have been let in besides. HELD_BACK has not.
fn with_publisher(others: &str, test: impl FnOnce(Publisher)) {
    let (schemas, [engine, runner]) =
        (VariantSchemas::of(name("D.O")), ["ENGINE", "RUNNER"].map(Ident::exact));
    let declared = [role("READER"), share(), role("HELD_BACK")].into();
    let usual = [
        role("READER"),
        share(),
        role("ENGINE"),
        role("RUNNER"),
        role("SYSADMIN"),
        Grantee::Share(Ident::exact("X")),
    ];
    let entering = usual.into_iter().chain(others.split_whitespace().map(role)).collect();
    test(Publisher::new(&schemas, [&engine, &runner], &declared, &entering));
}

#[test]
fn only_a_marked_schema_of_the_engines_is_a_stand_in() {
    let schema = |detail, owner| Some(Object { created_on: at(0), owner: Some(Ident::exact(owner)), detail });
    let (plain, stand_in) =
        (schema(Detail::Schema { managed_access: true }, "ENGINE"), schema(Detail::StandInSchema, "ENGINE"));
    for (output, next, wanted) in [
        (&plain, &None, Layout::Normal),
        (&plain, &stand_in, Layout::Staged),
        (&stand_in, &plain, Layout::Swapped),
        (&stand_in, &None, Layout::StandInOnly),
        (&None, &stand_in, Layout::NoOutput),
        (&plain, &plain, Layout::NameTaken),
        (&plain, &schema(Detail::StandInSchema, "OTHER"), Layout::NameTaken),
    ] {
        assert_eq!(Layout::of(output.as_ref(), next.as_ref(), &Ident::exact("ENGINE")), wanted);
    }
}

#[test]
fn other_peoples_grants_are_carried_over_only_on_tables_that_stay_readable() {
    let (built, next) = (tables("A B TC"), Publication { readable: idents("B TC"), ..publication("A B TC") });
    let sources =
        Vec::from_iter(built.iter().map(|(table, row)| (table, name("D.W").child(table.clone()), row)));
    for (others, likenesses, copies) in [
        ("", &[][..], ""),
        (
            "AUDITOR",
            &["CREATE OR REPLACE TRANSIENT TABLE D.O__NEXT.TC LIKE D.O.TC COPY GRANTS"],
            " COPY GRANTS",
        ),
    ] {
        with_publisher(others, |it| {
            let [create, first, clones] = it.fill_stand_in(&sources, &next, &tables("A TC"));
            assert!(create[0].starts_with("CREATE SCHEMA IF NOT EXISTS D.O__NEXT WITH MANAGED ACCESS"));
            assert_eq!(first, likenesses);
            assert_eq!(
                clones,
                [
                    "CREATE OR REPLACE TABLE D.O__NEXT.A CLONE D.W.A",
                    "CREATE OR REPLACE TABLE D.O__NEXT.B CLONE D.W.B",
                    &format!("CREATE OR REPLACE TRANSIENT TABLE D.O__NEXT.TC CLONE D.W.TC{copies}"),
                ]
            );
        });
    }
}

#[test]
fn readers_get_only_the_readable_tables_and_roles_are_let_in_last() {
    const ALL: &str = "ALL TABLES IN SCHEMA D.O__NEXT";
    let select = |on: &str, to: &str| format!("GRANT SELECT ON {on} TO {to}");
    let enter = |to: &str| format!("GRANT USAGE ON SCHEMA D.O__NEXT TO {to}");
    for (readable, on) in [("A B", ALL), ("B", "TABLE D.O__NEXT.B")] {
        with_publisher("AUDITOR", |it| {
            assert_eq!(
                it.open_stand_in(&Publication { readable: idents(readable), ..publication("A B") }),
                [
                    vec![select(on, "ROLE READER"), select(ALL, "ROLE RUNNER"), enter("SHARE SH")],
                    vec![select(on, "SHARE SH")],
                    vec![enter("ROLE READER"), enter("ROLE AUDITOR"), enter("ROLE RUNNER")],
                ]
            );
        });
    }
}

#[test]
fn a_refill_shuts_readers_out_first_and_drops_only_our_own_superseded_copies() {
    with_publisher("", |it| {
        let stand_in = tables("A B:RUNNER THEIRS:OTHER KEPT__NEXT");
        let aside = tables("A A$STATE B$STATE:OTHER GONE$STATE OLD M__NEXT:RUNNER N__NEXT:OTHER KEPT__NEXT");
        assert_eq!(
            it.refill(&stand_in, &aside),
            [
                &[
                    "REVOKE USAGE ON SCHEMA D.O__NEXT FROM ROLE READER",
                    "REVOKE USAGE ON SCHEMA D.O__NEXT FROM SHARE SH"
                ][..],
                &[
                    "CREATE OR REPLACE TABLE D.O__NEXT.A CLONE D.O.A COPY GRANTS",
                    "CREATE OR REPLACE TABLE D.O__NEXT.B CLONE D.O.B",
                    "CREATE OR REPLACE TABLE D.O__NEXT.KEPT__NEXT CLONE D.O.KEPT__NEXT COPY GRANTS",
                    "DROP TABLE IF EXISTS D.O__NEXT.A$STATE",
                    "DROP TABLE IF EXISTS D.O__NEXT.M__NEXT",
                ],
            ]
        );
        assert_eq!(it.swap(), "ALTER SCHEMA D.O SWAP WITH D.O__NEXT");
    });
}

#[test]
fn a_reader_ends_with_the_stand_ins_grants_and_keeps_those_on_other_peoples_tables() {
    let held =
        ["O.NEW", "O.BOTH", "O__NEXT.BOTH", "O__NEXT.OLD", "O__NEXT.THEIRS", "ELSE.X"].map(|it| (SELECT, it));
    let gain = |to| format!("GRANT SELECT ON TABLE D.O__NEXT.NEW TO ROLE {to}");
    for (to, wanted) in [
        ("READER", vec![gain("READER"), "REVOKE SELECT ON TABLE D.O__NEXT.OLD FROM ROLE READER".into()]),
        ("RUNNER", vec![gain("RUNNER")]),
    ] {
        let row = |(privilege, table): (&str, &str)| GrantRow {
            grant: Grant::to_role(
                privilege,
                Securable::Table(name(&format!("D.{table}"))),
                &Ident::exact(to),
            ),
            grant_option: false,
            created_on: None,
            by: None,
            table_kind: None,
            expires_on: None,
        };
        let held = Answer::Grants(held.into_iter().chain([("INSERT", "O.WRITTEN")]).map(row).collect());
        with_publisher("", |it| {
            assert_eq!(it.align_grants(&role(to), &held, &tables("NEW BOTH OLD THEIRS:OTHER")), wanted)
        });
    }
}

#[test]
fn copies_are_made_of_whole_publications_and_of_our_own_state() {
    with_publisher("", |it| {
        let output = tables("A B B$STATE C:OTHER");
        assert_eq!(
            it.keep(&publication("A"), &output).unwrap(),
            ["CREATE OR REPLACE TABLE D.O__WORK.A$PREV CLONE D.O.A"]
        );
        assert_eq!(it.keep(&publication("A GONE"), &output), None);
        assert_eq!(it.drop_kept(&tables("A A$PREV B$PREV:OTHER")), ["DROP TABLE IF EXISTS D.O__WORK.A$PREV"]);
        assert_eq!(
            it.set_aside(&idents("A B C GONE"), &output, at(0)),
            [
                "CREATE OR REPLACE TABLE D.O.A$UNTIL_20270115_080000000 CLONE D.O.A",
                "CREATE OR REPLACE TABLE D.O.B$UNTIL_20270115_080000000 CLONE D.O.B$STATE",
            ]
        );
    });
}

#[test]
fn a_stand_in_that_holds_someone_elses_table_is_renamed_and_not_dropped() {
    with_publisher("", |it| {
        assert_eq!(
            it.discard_stand_in(&tables("A B:RUNNER"), 7).concat(),
            ["DROP SCHEMA IF EXISTS D.O__NEXT"]
        );
        assert_eq!(
            it.discard_stand_in(&tables("A B:OTHER"), 7),
            [["DROP TABLE IF EXISTS D.O__NEXT.A"], ["ALTER SCHEMA D.O__NEXT RENAME TO D.EVERGRANT_KEPT_7"],]
        );
        assert_eq!(it.promote_stand_in(), "ALTER SCHEMA D.O SET COMMENT = 'Managed by evergrant'");
    });
}
