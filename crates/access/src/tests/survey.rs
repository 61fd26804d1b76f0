use super::*;

#[test]
fn a_grant_stands_unless_a_later_read_of_either_end_lacks_it() {
    let [held, holder] = ["HELD", "HOLDER"].map(|it| Grantee::Role(Ident::exact(it)));
    let platform = Platform::new(Default::default(), evergrant_core::Mode::Repair, false);
    for (other, at, stands) in [
        (Coverage::To(holder.clone()), 4, true),
        (Coverage::To(holder.clone()), 5, true),
        (Coverage::To(holder.clone()), 6, false),
        (Coverage::Holders(held.clone()), 6, false),
        (Coverage::FutureTo(holder.clone()), 6, true),
        (Coverage::To(held.clone()), 6, true),
    ] {
        let mut survey = Survey::new(Vec::new());
        survey.add("a".into(), reading(5, vec![Fact::Grant(Grant::of_held(&held, &holder))]));
        survey.add("b".into(), reading(at, vec![Fact::Complete(other.clone())]));
        assert_eq!(survey.graph(&platform).above(&held).contains_key(&holder), stands, "{other:?} at {at}");
    }
}

#[test]
fn the_data_of_an_org_includes_its_sources_and_that_of_a_table_its_slices() {
    for (question, wanted) in [
        (Question::Org(key("acme")), "ALL.S.SALES ACME__DB"),
        (Question::Org(key("globex")), "ERP.X.ORDERS GLOBEX__DB"),
        (Question::Table(name("OPEN.S.T")), "OPEN.S.T"),
        (Question::Table(name("ALL.S.SALES")), "ALL.S.SALES ACME__DB._SLICES.ALL__S__SALES"),
    ] {
        assert_eq!(words(question.places(&platform())), wanted);
    }
}

#[test]
fn a_survey_asks_once_for_the_holders_of_each_role_that_could_matter() {
    const PROXY: &str = "OPEN__S__T__ROLE";
    for (place, granted, wanted) in [
        ("D.S.T", "".to_owned(), ""),
        ("D.S.T", "R SELECT D.S.T, UP>R, user:U>UP, OTHER SELECT D.S.U".into(), "R UP"),
        ("D.S.T", "R SELECT tables@".into(), "R"),
        ("D.S", "R SELECT D.S.T, F SELECT tables+D.S, E USAGE D".into(), "E F R"),
        ("D.S.T", "PUBLIC SELECT D.S.T, A>B".into(), "PUBLIC"),
        // Who holds a proxy that only enters matters once a reader cannot enter by itself.
        ("D.S.T", format!("{PROXY} USAGE D, R SELECT D.S.T"), "OPEN__S__T__ROLE R"),
        ("D.S.T", format!("{PROXY} USAGE D, R SELECT D.S.T, R USAGE D, R USAGE D.S"), "R"),
        ("D.S.T", format!("{PROXY} USAGE D, R SELECT D.S.T, R>E, E USAGE D, E USAGE D.S"), "E R"),
        ("D.S.T", format!("{PROXY} USAGE D, R SELECT D.S.T, E USAGE D, E USAGE D.S"), "E OPEN__S__T__ROLE R"),
    ] {
        let mut survey = survey(&[place], facts(&granted));
        let roles = wanted.split_whitespace().map(|it| Subject::Role(grantee(it)));
        let wanted = BTreeSet::from_iter(roles.chain([Subject::Account, Subject::Database(name("D"))]));
        assert_eq!(survey.wanted(&platform()), wanted, "{granted}");
        assert_eq!(BTreeSet::from_iter(survey.asked().cloned()), wanted);
        assert_eq!(survey.wanted(&platform()), [].into());
    }
}

#[test]
fn a_survey_knows_whether_it_has_read_its_places() {
    for (granted, has_read, knows) in
        [("R SELECT D.S.T", true, true), ("R USAGE D", true, false), ("R USAGE E, A>R", false, false)]
    {
        let survey = survey(&["D.S.T"], facts(granted));
        assert_eq!((survey.has_read(), survey.knows(&name("D.S.T"))), (has_read, knows), "{granted}");
    }
}

#[test]
fn a_grant_to_public_reaches_the_catalogs_roles_and_users_and_a_stranger_that_was_listed() {
    let stranger = Fact::Principal(grantee("STRANGER"));
    let survey = survey(&["D"], [facts("PUBLIC SELECT D.S.T"), vec![stranger]].concat());
    let holders = survey.graph(&platform()).above(&Grantee::public());
    for principal in ["STRANGER", "GLOBEX__F_APPS_VIEWER", "user:ACME__RUNNER"] {
        assert!(holders.contains_key(&grantee(principal)), "{principal}");
    }
}
