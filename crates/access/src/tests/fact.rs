use super::*;

#[test]
fn a_grant_is_covered_by_the_reads_of_both_its_ends() {
    use Coverage::*;
    let (r, d) = (|| grantee("R"), || name("D"));
    for (granted, wanted) in [
        ("R>HELD", vec![To(r()), Holders(grantee("HELD"))]),
        ("R SELECT D.S.T", vec![To(r()), On(name("D.S.T")), Within(d())]),
        ("R SELECT tables+D.S", vec![FutureTo(r()), Within(d())]),
        ("R SELECT tables@D.S", vec![To(r()), Within(d())]),
        ("R SELECT tables@", vec![To(r())]),
        ("R USAGE ~W", vec![To(r())]),
    ] {
        assert_eq!(Coverage::of(&grant(granted)), wanted, "{granted}");
    }
}

#[test]
fn a_record_gives_each_fact_to_whoever_asks_for_its_subject() {
    const ANYONE: &str = "";
    let granted = |text| Fact::Grant(grant(text));
    let cases = [
        (granted("R>HELD"), "role HELD"),
        (granted("R SELECT tables@"), "account"),
        (granted("R SELECT D.S.T"), "database D"),
        (granted("R OWNERSHIP D.S.T"), "database D"),
        (granted("R SELECT D.S.V"), "database D"),
        (Fact::Table(name("D.S.T"), TableKind::Table), "database D"),
        (Fact::Imported(name("E")), "database E"),
        (Fact::Principal(grantee("R")), "role PUBLIC"),
        (Fact::Complete(Coverage::Holders(grantee("HELD"))), "role HELD"),
        (Fact::Unread(Coverage::On(name("E.S"))), "database E"),
        (Fact::Unread(Coverage::To(grantee("R"))), "account"),
        (Fact::Complete(Coverage::To(grantee("R"))), ANYONE),
        (Fact::Table(name("D.S.V"), TableKind::View), ANYONE),
        (granted("R OWNERSHIP D.S.V"), ANYONE),
        (granted("R OWNERSHIP D.S.P()"), ANYONE),
    ];
    assert!(cases.iter().all(|(fact, _)| fact.matters()) && !granted("R USAGE ~W").matters());
    let record = FactRecord::new(&cases.iter().map(|(fact, _)| fact.clone()).collect()).unwrap();
    let subjects = record.subjects();
    assert_eq!(words(&subjects), "account database D database E role HELD role PUBLIC");
    for asked in subjects {
        let wanted =
            cases.iter().filter(|(_, it)| [ANYONE, &asked].contains(it)).map(|(fact, _)| fact.clone());
        let found = record.facts(&[asked.clone()].into()).unwrap();
        assert_eq!(BTreeSet::from_iter(found), wanted.collect(), "{asked}");
    }
}
