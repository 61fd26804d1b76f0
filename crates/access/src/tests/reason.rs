use evergrant_catalog::SupportGrant;

use super::*;
use crate::Reason::*;

const ACMES: &str = "ACME__DB.S.T";
const GLOBEXS: &str = "GLOBEX__DB.S.T";
const OPEN: &str = "OPEN.S.T";
/// Only globex may read it.
const PRIVATE: &str = "ERP.X.ORDERS";
const SLICED: &str = "ALL.S.SALES";
const ALL_ROWS_WORK: &str = "ACME__DB.MARKET__DEFAULT__WORK__ALL_ROWS.T";

fn assert_reasons(platform: &Platform, cases: &[(&str, &str, Option<Reason>)]) {
    for (chain, table, wanted) in cases {
        let path = Path {
            chain: chain.split('>').map(grantee).collect(),
            grant: grant(&format!("{} SELECT {table}", chain.rsplit('>').next().unwrap())),
            table: name(table),
            exposure: Exposure::Live,
        };
        assert_eq!(expecting(platform, |it| it.reason(&path)), *wanted, "{chain} reads {table}");
    }
}

#[test]
fn an_orgs_principals_are_expected_only_on_what_the_catalog_gives_them() {
    assert_reasons(
        &platform(),
        &[
            ("user:ACME__VIEWER>ACME__F_APPS_VIEWER", ACMES, Some(Org)),
            ("user:ACME__VIEWER>ACME__F_APPS_VIEWER", GLOBEXS, None),
            ("ACME__F_APPS_RUNNER>OPEN__S__T__ROLE", OPEN, Some(Org)),
            ("GLOBEX__F_APPS_RUNNER>ERP__X__ORDERS__ROLE", PRIVATE, Some(Org)),
            ("ACME__F_APPS_RUNNER>ERP__X__ORDERS__ROLE", PRIVATE, None),
            ("share:ACME__SHARE__ORG__PROD", ACMES, Some(Share)),
            ("share:ACME__SHARE__ORG__PROD", GLOBEXS, None),
            ("ACME__PREVIEW_1", ACMES, Some(Org)),
            ("ACME__PREVIEW_1", GLOBEXS, None),
            ("ACME__SALES_APP__9__READER", ACMES, Some(Org)),
            ("user:ACME__SALES_APP__9__READER", ACMES, None),
            ("ACME__F_APPS_RUNNER", "HAND.S.READ", Some(Org)),
            ("ACME__F_APPS_RUNNER", "HAND.S.WRITTEN", None),
            ("GLOBEX__F_APPS_RUNNER", "HAND.S.READ", None),
        ],
    );
}

#[test]
fn only_an_install_with_all_rows_is_expected_on_a_whole_sliced_table_and_on_what_it_builds() {
    assert_reasons(
        &platform(),
        &[
            ("ACME__F_APPS_RUNNER__MARKET", SLICED, Some(Org)),
            ("user:ACME__RUNNER__MARKET>ACME__F_APPS_RUNNER__MARKET", SLICED, Some(Org)),
            ("ACME__F_APPS_RUNNER__MARKET", ALL_ROWS_WORK, Some(Org)),
            ("ACME__F_APPS_RUNNER__MARKET", "ALL.S.COSTS", None),
            ("ACME__F_APPS_RUNNER", SLICED, None),
            ("ACME__F_APPS_RUNNER", ALL_ROWS_WORK, None),
        ],
    );
}

#[test]
fn others_are_expected_as_the_engine_an_admin_an_owner_or_the_sources_team() {
    assert_reasons(
        &platform(),
        &[
            ("ENGINE", ACMES, Some(Engine)),
            ("user:BOT>ENGINE", ACMES, Some(Engine)),
            ("ENGINE__GROUP_1>ACME__F_APPS_RUNNER", ACMES, Some(Engine)),
            ("user:OTHER>ENGINE", ACMES, None),
            ("user:OTHER>ENGINE", OPEN, None),
            ("ACCOUNTADMIN>PUBLIC", ACMES, Some(AccountAdmin)),
            ("user:BOSS>ACCOUNTADMIN>ENGINE", ACMES, Some(AccountAdmin)),
            ("OPEN__S__T__ROLE", OPEN, Some(Proxy)),
            ("OPEN__S__T__ROLE", PRIVATE, None),
            ("user:U>KEEPER", ACMES, Some(DatabaseOwner)),
            ("user:U>KEEPER", GLOBEXS, None),
            ("TEAM", ACMES, None),
            ("TEAM", "ACME__DB.IN.SOURCE", Some(SourceTeam)),
            ("TEAM", PRIVATE, Some(SourceTeam)),
            ("TEAM>ERP__X__ORDERS__ROLE", PRIVATE, None),
            ("SYSADMIN>ERP__X__ORDERS__ROLE", PRIVATE, Some(SourceTeam)),
            ("TEAM>WATCHED__S__T__ROLE", "WATCHED.S.T", Some(SourceTeam)),
            ("ACME__F_APPS_RUNNER>PUBLIC", OPEN, Some(SourceTeam)),
            ("TEAM>PUBLIC>OPEN__S__T__ROLE", OPEN, None),
            ("TEAM>PUBLIC", PRIVATE, None),
            ("TEAM>PUBLIC", SLICED, None),
        ],
    );
}

#[test]
fn support_access_is_expected_of_its_own_user_on_its_own_org_until_it_ends() {
    let support = |id: &str, granted, expires| SupportGrant {
        id: id.into(),
        org: key("acme"),
        user: Ident::exact("HELPER"),
        role: Ident::exact(id),
        note: String::new(),
        by: String::new(),
        granted_at: at(granted),
        expires_at: at(expires),
        ended_at: None,
    };
    let platform =
        platform().with_support(vec![support("OPEN", 0, 99), support("OVER", 0, 10), support("NEW", 51, 99)]);
    assert_reasons(
        &platform,
        &[
            ("user:HELPER>OPEN>ACME__F_APPS_VIEWER", ACMES, Some(Support)),
            ("user:HELPER>NEW>ACME__F_APPS_VIEWER", ACMES, Some(Support)),
            ("OVER>ACME__F_APPS_VIEWER", ACMES, Some(Support)),
            ("user:HELPER>OVER>ACME__F_APPS_VIEWER", ACMES, None),
            ("user:HELPER>OPEN", GLOBEXS, None),
            ("user:OTHER>OPEN>ACME__F_APPS_VIEWER", ACMES, None),
        ],
    );
}

#[test]
fn an_org_is_unexpected_on_a_source_only_if_it_can_read_it_now() {
    const READS: &str = "P SELECT ERP.X.ORDERS, GLOBEX__F_APPS_RUNNER>P, ACME__F_APPS_RUNNER>P, P USAGE ERP";
    for (more, wanted) in [("", ""), ("P USAGE ERP.X", "acme")] {
        let graph = graph(&format!("{READS}, {more}"));
        assert_eq!(words(unexpected_orgs(&platform(), &graph, &name(PRIVATE))), wanted);
    }
}
