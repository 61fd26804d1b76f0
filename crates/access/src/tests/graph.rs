use super::*;

#[test]
fn a_path_is_live_only_if_its_principal_also_enters_both_containers() {
    const ENTERS: &str = "E USAGE D, E MONITOR D.S";
    let table: Name = "D.S.T".parse().unwrap();
    for (grants, live, latent) in [
        ("R SELECT D.S.T", "", "R"),
        ("R SELECT D.S.T, R USAGE D", "", "R"),
        ("R SELECT D.S.T, R>E, user:U>R", "R U", ""),
        ("R SELECT D.S.T, user:U>R, user:U>E", "U", "R"),
        ("user:U SELECT D.S.T, PUBLIC>E", "U", ""),
        ("PUBLIC OWNERSHIP D.S.T, share:S USAGE D, share:S USAGE D.S", "E", "PUBLIC"),
        ("share:S SELECT D.S.T, PUBLIC>E", "", "S"),
        ("E INSERT D.S.T, E SELECT D.S.OTHER, E SELECT views@D", "", ""),
        ("E SELECT tables@", "E", ""),
        ("R SELECT tables@D.S, R USAGE D", "R", ""),
        ("R SELECT tables@D", "", "R"),
        ("R SELECT tables@D, R USAGE schemas@D", "R", ""),
        ("D.X SELECT D.S.T, D.Y>D.X, E>D.Y", "E", "X Y"),
        ("A>B, B>A, A SELECT D.S.T, B>E", "A B", ""),
    ] {
        let mut graph = Graph::default();
        grants.split(", ").chain(ENTERS.split(", ")).for_each(|it| graph.add(&grant(it)));
        graph.add_table(table.clone(), TableKind::Table);
        let paths = graph.paths_to([&table]);
        let found = [Exposure::Live, Exposure::Latent].map(|exposure| {
            let names =
                paths.iter().filter(|it| it.exposure == exposure).map(|it| it.chain[0].name().as_str());
            Vec::from_iter(BTreeSet::from_iter(names)).join(" ")
        });
        assert_eq!(found, [live, latent], "{grants}");
    }
}

#[test]
fn entering_an_imported_database_reads_all_of_it_and_owning_a_role_gives_nothing() {
    let (mut graph, table) = (Graph::default(), "D.S.T".parse().unwrap());
    graph.add_imported("D".parse().unwrap());
    graph.add(&grant(&format!("R {USAGE} D")));
    graph.add(&Grant { privilege: "OWNERSHIP".into(), ..grant("OWNER>R") });
    let found = Vec::from_iter(graph.paths_to([&table]).into_iter().map(|it| (it.chain, it.exposure)));
    assert_eq!(found, [(vec![grantee("R")], Exposure::Live)]);
}

#[test]
fn public_is_usable_by_roles_and_users_and_is_granted_to_nobody() {
    let graph = graph("user:U>A, A>B, PUBLIC>OPEN, share:S>D.R");
    let names = |chains: Chains| words(chains.keys().map(Grantee::name));
    for (principal, below, usable) in
        [("user:U", "A B U", "A B OPEN PUBLIC U"), ("B", "B", "B OPEN PUBLIC"), ("share:S", "R S", "R S")]
    {
        assert_eq!(names(graph.below(&grantee(principal))), below);
        assert_eq!(names(graph.usable_by(&grantee(principal))), usable);
    }
    assert_eq!(["B", "Z"].map(|it| graph.has_principal(&grantee(it))), [true, false]);
    let chain = &graph.usable_by(&grantee("user:U"))[&grantee("OPEN")];
    assert_eq!(Vec::from_iter(memberships(chain)), grants("PUBLIC>OPEN"));
    assert_eq!(
        Vec::from_iter(memberships(&graph.above(&grantee("B"))[&grantee("user:U")])),
        grants("user:U>A, A>B")
    );
}

#[test]
fn a_future_grant_is_a_path_if_it_will_give_rows_in_that_place() {
    for (granted, wanted) in [
        ("R SELECT tables+D", "R:D U:D"),
        ("R OWNERSHIP views+D.S", "R:D.S U:D.S"),
        ("R INSERT tables+D.S", ""),
        ("R OWNERSHIP stages+D.S", ""),
        ("R SELECT tables+E.S", ""),
        ("R SELECT D.S.T", ""),
    ] {
        let paths = graph(&format!("user:U>R, {granted}")).future_paths_in(&name("D"));
        assert!(paths.iter().all(|it| it.exposure == Exposure::Future));
        assert_eq!(
            words(paths.iter().map(|it| format!("{}:{}", it.chain[0].name(), it.table))),
            wanted,
            "{granted}"
        );
    }
}

#[test]
fn the_schemas_of_a_place_are_those_with_a_grant_or_a_table() {
    let mut graph = graph("R USAGE D, R USAGE D.A, R SELECT D.B.T, R USAGE E.A, R SELECT tables@");
    graph.add_table(name("D.C.T"), TableKind::View);
    for (place, wanted) in [("D", "D.A D.B D.C"), ("D.B.T", "D.B"), ("D.Z.T", "D.Z"), ("F", "")] {
        assert_eq!(words(graph.schemas_in(&name(place))), wanted);
    }
}

#[test]
fn only_an_imported_database_opens_its_tables_and_not_to_a_database_role() {
    let mut graph = graph("R USAGE D, D.OWN USAGE D, R USAGE E");
    graph.add_imported(name("D"));
    let readers = |table| words(graph.reads_of(&name(table)).map(|it| it.to.name().clone()));
    assert_eq!([readers("D.S.T"), readers("E.S.T")], ["R", ""]);
}
