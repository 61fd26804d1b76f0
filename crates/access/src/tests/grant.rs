use super::*;

/// The store keeps these ids.
#[test]
fn a_grant_has_a_lasting_id_a_sentence_and_two_objects_that_it_needs() {
    for (granted, id, sentence, needed) in [
        ("R SELECT D.S.T", "SELECT:table:D.S.T:role:R", "SELECT on table D.S.T to role R", "table:D.S.T"),
        ("user:U>R", "USAGE:role:R:user:U", "USAGE on role R to user U", "role:R"),
        (
            "share:S>D.R",
            "USAGE:database_role:D.R:share:S",
            "USAGE on database role D.R to share S",
            "database role:D.R",
        ),
        (
            "R SELECT tables+D.S",
            "SELECT:future_tables_in:D.S:role:R",
            "SELECT on future tables in D.S to role R",
            "schema:D.S",
        ),
        (
            "R SELECT views+D.S",
            "SELECT:future:views in D.S:role:R",
            "SELECT on future views in D.S to role R",
            "schema:D.S",
        ),
        (
            "R USAGE D.S.P()",
            "USAGE:procedure:D.S.P():role:R",
            "USAGE on procedure D.S.P() to role R",
            "procedure:D.S.P()",
        ),
    ] {
        let grant = grant(granted);
        assert_eq!(grant.id().to_string(), format!("snowflake:grant:{id}"));
        assert_eq!(grant.to_string(), sentence);
        let [on, to] = grant.objects();
        assert_eq!((on.id().to_string(), to), (format!("snowflake:{needed}"), grant.to.securable()));
    }
}

#[test]
fn what_has_no_path_of_its_own_still_has_a_name() {
    let stage =
        Securable::Other { kind: "stage".into(), name: "D.S.FILES".into(), within: Some(name("D.S")) };
    assert_eq!(words([securable("tables@"), stage]), "inherited tables in the account stage D.S.FILES");
}

#[test]
fn only_usage_hands_a_role_out() {
    for held in ["R", "D.R"] {
        let membership = grant(&format!("A>{held}"));
        assert_eq!(membership.held(), Some(grantee(held)));
        assert_eq!(Grant { privilege: OWNERSHIP.into(), ..membership }.held(), None);
    }
}

#[test]
fn a_grant_enters_the_container_that_it_is_on_or_inherited_by() {
    for (on, entered) in [
        ("D", "D"),
        ("D.S", "D.S"),
        ("D.S.T", ""),
        ("tables@D", "D"),
        ("tables@D.S", "D.S"),
        ("schemas@D", "D D.S"),
        ("schemas@E", ""),
        ("schemas@", "D.S"),
        ("databases@", "D"),
        ("tables@", ""),
    ] {
        let grant = grant(&format!("R USAGE {on}"));
        assert_eq!(words(["D", "D.S"].into_iter().filter(|it| grant.enters(&name(it)))), entered, "{on}");
    }
}

#[test]
fn an_inherited_grant_gives_its_privilege_on_tables_of_its_kind_in_its_place() {
    use TableKind::{Table, View};
    for (granted, kind, wanted) in [
        ("SELECT tables@D", Some(Table), true),
        ("SELECT tables@D", Some(View), false),
        ("SELECT views@D", None, true),
        ("SELECT stages@D", None, false),
        ("SELECT tables@E", Some(Table), false),
        ("INSERT tables@D", Some(Table), false),
        ("SELECT D.S.U", Some(Table), false),
        ("OWNERSHIP D.S.T", Some(View), true),
    ] {
        assert_eq!(
            grant(&format!("R {granted}")).gives_on_table(SELECT, &name("D.S.T"), kind),
            wanted,
            "{granted}"
        );
    }
}

#[test]
fn each_noun_for_something_with_rows_has_its_kind() {
    use TableKind::*;
    for (noun, kind) in [
        ("table", Some(Table)),
        ("hybrid table", Some(Table)),
        ("view", Some(View)),
        ("materialized view", Some(MaterializedView)),
        ("dynamic table", Some(Dynamic)),
        ("external table", Some(External)),
        ("iceberg table", Some(Iceberg)),
        ("stage", None),
    ] {
        assert_eq!(TableKind::named(noun), kind);
    }
}

#[test]
fn a_group_role_is_the_engines_role_with_a_number() {
    let engine = Ident::exact("E");
    assert_eq!(group_role(&engine, 12).as_str(), "E__GROUP_12");
    for (role, wanted) in
        [("E__GROUP_12", true), ("E__GROUP_", false), ("E__GROUP_1X", false), ("F__GROUP_1", false)]
    {
        assert_eq!(is_group_role(&engine, &Ident::exact(role)), wanted, "{role}");
    }
}
