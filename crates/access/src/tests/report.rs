use super::*;

const VIEWER: &str = "ACME__F_APPS_VIEWER";
/// The viewer reads acme's table, and so does whoever holds IN and has SELECT.
const USUAL: &str =
    "ACME__F_APPS_VIEWER SELECT ACME__DB.S.T, ACME__F_APPS_VIEWER>IN, IN USAGE ACME__DB, IN USAGE ACME__DB.S";

fn report_with(granted: &str, more: Vec<Fact>, sees_all: bool) -> AccessReport {
    let survey = survey(&["ACME__DB"], [facts(USUAL), facts(granted), more].concat());
    expecting(&platform(), |it| survey.report(&Question::Org(key("acme")), it, sees_all))
}

fn report(granted: &str) -> AccessReport {
    report_with(granted, vec![Fact::Complete(Coverage::On(name("ACME__DB")))], true)
}

/// Those who can read, then those who cannot yet. `!` marks the unexpected.
fn who(report: &AccessReport) -> [String; 2] {
    let marked =
        |it: &Reader| format!("{}{}", if it.expected { "" } else { "!" }, it.name().replace(VIEWER, "V"));
    [&report.readers, &report.latent].map(|list| words(list.iter().map(marked)))
}

#[test]
fn a_report_has_the_unexpected_first_and_those_who_cannot_read_yet_apart() {
    for (granted, readers, latent) in [
        ("", "V", ""),
        ("user:U>ACME__F_APPS_VIEWER", "!U V", ""),
        ("Z SELECT ACME__DB.S.T, Z>IN", "!Z V", ""),
        ("Z SELECT ACME__DB.S.T", "V", "!Z"),
        ("Z SELECT tables+ACME__DB.S", "V", "!Z"),
        ("Z SELECT OTHER.S.T, Z>IN", "V", ""),
        ("ACME__DB.R SELECT ACME__DB.S.T, share:Z>ACME__DB.R", "V", "!Z"),
    ] {
        assert_eq!(who(&report(granted)), [readers, latent], "{granted}");
    }
    let shared = report("ACME__DB.R SELECT ACME__DB.S.T, share:Z>ACME__DB.R");
    assert_eq!(shared.latent[0].paths[0].through, ["ACME__DB.R"]);
    let [_, latent] = who(&report("PUBLIC SELECT ACME__DB.HIDDEN.T"));
    assert!(latent.ends_with(" ENGINE") && latent.contains("!GLOBEX__RUNNER"), "{latent}");
}

#[test]
fn over_a_span_of_time_whoever_could_read_at_any_moment_is_a_reader() {
    const LATENT: &str = "Z SELECT ACME__DB.S.T";
    const OWNS: &str = "Z>KEEPER, KEEPER SELECT ACME__DB.S.T, Z>IN";
    for (first, second, readers, latent) in [
        (LATENT, "", "V", "!Z"),
        (LATENT, "Z SELECT ACME__DB.S.T, Z>IN", "!Z V", ""),
        (OWNS, OWNS, "V Z", "KEEPER"),
        (OWNS, LATENT, "V Z", "KEEPER"),
        (OWNS, "Z SELECT ACME__DB.S.T, Z>IN", "!Z V", "KEEPER"),
    ] {
        for (one, other) in [(first, second), (second, first)] {
            let mut merged = report(one);
            merged.merge(report(other));
            assert_eq!(who(&merged), [readers, latent], "{one} and then {other}");
            assert_eq!(merged.readers.iter().find(|it| it.principal == VIEWER).unwrap().paths.len(), 1);
            assert_eq!(merged.covers, ["ACME__DB"]);
        }
    }
}

#[test]
fn a_report_names_each_gap_in_what_was_read() {
    use Coverage::*;
    use Fact::{Complete, Unread};
    let (z, database) = (|| grantee("Z"), || Complete(On(name("ACME__DB"))));
    const Z: &str = "Z SELECT ACME__DB.S.T";
    const HIDDEN: &str = "Grants to roles and users that the engine may not see";
    for (granted, more, sees_all, wanted) in [
        (Z, vec![database()], true, &[][..]),
        (Z, vec![], true, &["The grants on these databases: ACME__DB."]),
        (Z, vec![database(), Unread(Holders(z()))], true, &["Who holds these roles: Z."]),
        (Z, vec![database(), Unread(To(z()))], true, &["All the grants to these: role Z."]),
        (Z, vec![database(), Complete(Holders(z()))], false, &[HIDDEN]),
        (Z, vec![database()], false, &["Who holds these roles: Z.", HIDDEN]),
        ("user:Z SELECT ACME__DB.S.T", vec![database()], false, &[HIDDEN]),
        ("D.Z SELECT ACME__DB.S.T", vec![database()], false, &["Who holds these roles: D.Z.", HIDDEN]),
        (
            "WATCHED__S__T__ROLE SELECT ACME__DB.S.T",
            vec![database()],
            false,
            &["Who holds these roles: WATCHED", HIDDEN],
        ),
    ] {
        let unread = report_with(granted, more, sees_all).unread;
        assert_eq!(unread.len(), wanted.len(), "{unread:?}");
        assert!(unread.iter().zip(wanted).all(|(it, start)| it.starts_with(start)), "{unread:?}");
    }
}

#[test]
fn a_readers_own_views_and_procedures_elsewhere_are_named_as_not_followed() {
    let kinds = [("E.S.V", TableKind::View), ("E.S.T", TableKind::Table), ("ACME__DB.S.V", TableKind::View)];
    for (granted, wanted) in [
        ("Z OWNERSHIP E.S.V", "view E.S.V, of role Z"),
        ("Z OWNERSHIP E.S.P()", "procedure E.S.P(), of role Z"),
        ("Z SELECT E.S.V, Z OWNERSHIP E.S.T, Z OWNERSHIP ACME__DB.S.V, Z OWNERSHIP E.S", ""),
        ("NO_READER OWNERSHIP E.S.V, ENGINE>Z, ENGINE OWNERSHIP E.S.P()", ""),
    ] {
        let tables = kinds.map(|(table, kind)| Fact::Table(name(table), kind)).into();
        let report = report_with(&format!("Z SELECT ACME__DB.S.T, {granted}"), tables, true);
        assert_eq!(words(&report.not_followed), wanted, "{granted}");
        assert_eq!(report.remarks().contains(&format!("Not followed: {wanted}.")), !wanted.is_empty());
    }
}

#[test]
fn what_is_hidden_from_an_auditor_cannot_be_counted() {
    let leaks = report("user:X1>R1, user:X2>R2, R1>ACME__F_APPS_VIEWER, R2>ACME__F_APPS_VIEWER");
    let hidden = leaks.redacted(|text| text.replace(['1', '2'], "?"));
    assert_eq!(who(&hidden), ["!X? !R? V", ""]);
    assert_eq!(hidden.readers[0].paths[0].through, ["R?", VIEWER]);
}

#[test]
fn the_markdown_has_a_row_for_each_path_and_a_reason_only_where_all_is_as_expected() {
    let granted = "Z>KEEPER, KEEPER SELECT ACME__DB.S.T, Z SELECT tables@ACME__DB, Z>IN";
    let text = report(granted).markdown();
    let (head, tables) = text.split_once("\n\n## ").unwrap();
    assert!(
        head.starts_with("# Who can read the data of acme\n\n- This is as of 2027-01-15 08:00:50 UTC."),
        "{head}"
    );
    assert!(
        head.contains("is from 2027-01-15 08:00:05 UTC or later") && head.contains("- It covers ACME__DB."),
        "{head}"
    );
    let rows = Vec::from_iter(
        tables.lines().filter(|it| !it.is_empty() && !it.starts_with("| principal") && !it.starts_with("|-")),
    );
    assert_eq!(
        rows,
        [
            "Can read",
            "| Z | role | no |  | live |  | SELECT on inherited tables in ACME__DB | ACME__DB.S.T |",
            "| Z | role | yes |  | live | KEEPER | SELECT | ACME__DB.S.T |",
            "| ACME__F_APPS_VIEWER | role | yes | the customer's apps and dashboards | live |  | SELECT | ACME__DB.S.T |",
            "## Cannot read yet, but have a grant",
            "| KEEPER | role | yes | owner of the database | latent |  | SELECT | ACME__DB.S.T |",
        ]
    );
    assert!(report("").markdown().ends_with("Nobody was found.\n"));
}
