//! Many orgs at a time: from a spreadsheet to published results, one change for all, and what each has cost.

use serde_json::json;

use crate::stack::*;

const SALES: &str = "FREIGHT.TRACKING.SALES";
const MODEL: &str = "SELECT BRAND, UNITS * {{ param('factor') }} AS UNITS FROM {{ source('sales') }}";
const PLATFORM: &str = "
sources: {FREIGHT.TRACKING.SALES: {tenant_column: BRAND}}
apps: {shop: {versions: {1: {models: v1, sources: {sales: FREIGHT.TRACKING.SALES}, params: {factor: {type: integer, default: 1}}}}}}
orgs: {model: {tenant: m, credit_quota: 2, installs: {shop: {version: 1}}}}";

async fn from_a_spreadsheet_to_a_quota(count: usize) {
    let stack = Stack::start(&[], &[]);
    let (client, account) = (&stack.client, &stack.sandbox.account);
    let run = |line: &str| client.run(&Vec::from_iter(line.split(' ')));
    let rows = Vec::from_iter((0..count).map(|n| format!("('{n:03}', {n})"))).join(", ");
    let table = format!(
        "CREATE TABLE {SALES} (BRAND VARCHAR, UNITS NUMBER) AS SELECT * FROM VALUES ('m', 0), {rows}"
    );
    account.sql_on("ACCOUNTADMIN", "INGEST", &table).await;
    std::fs::create_dir(stack.sandbox.folder.path().join("v1")).unwrap();
    stack.file("v1/mine.sql", MODEL);
    client.run(&["apply", &stack.file("platform.yaml", PLATFORM), "--wait"]).exits(0);
    let revision = || client.list(&["history"])[0]["number"].as_u64().unwrap();

    let rows = String::from_iter((0..count).map(|n| format!("Shop-{n};\"Shop; no. {n}\";{n:03}\r\n")));
    let sheet = format!("\u{feff}New customers;;\r\n;;\r\nOrg;Title;Tenant\r\n{rows}");
    let import = |text: &str, flag| {
        client.run(&["org", "import", &stack.file("orgs.csv", text), "--like", "model", flag])
    };
    import(&format!("{sheet}late;;m\r\n"), "--wait")
        .exits(2)
        .complains(&format!("row {}, column tenant", count + 4));
    import(&sheet, "--plan").exits(0).prints("orgs.shop_0: added");
    assert_eq!(revision(), 1);
    import(&sheet, "--wait").exits(0);
    assert_eq!(revision(), 2);
    let listed = run("org list --format csv").exits(0).prints(",'000,").stdout;
    assert_eq!(import(&listed, "--json").exits(0).json()["changed"], false);

    let assert_units = async |factor: usize| {
        for n in 0..count {
            let sql = format!("SELECT BRAND, UNITS FROM SHOP_{n}__DB.SHOP__DEFAULT.MINE");
            let rows = account.sql_on(&format!("SHOP_{n}__F_APPS_VIEWER"), "INGEST", &sql).await;
            assert_eq!(json!(rows), json!([{"BRAND": format!("{n:03}"), "UNITS": (n * factor).to_string()}]));
        }
    };
    account.sql("ACCOUNTADMIN", "GRANT USAGE ON WAREHOUSE INGEST TO ROLE PUBLIC").await;
    run("org suspend model").exits(0);
    assert_eq!(
        run("run */shop --wait --json")
            .exits(0)
            .complains("model is left out")
            .json()
            .as_array()
            .unwrap()
            .len(),
        count
    );
    assert_units(1).await;

    run("variant set shop_1/shop/default --param factor=2").exits(0);
    let before = revision();
    for line in ["variant set */shop/default", "install set */shop", "run */shop"] {
        run(&format!("{line} --param factor=3")).exits(2).prints("shop_1").prints("unset").complains("--yes");
    }
    run("variant remove */shop/default").exits(2);
    run("run */shop --param factor=many --yes").exits(2);
    assert_eq!((revision(), client.list(&["runs"]).len()), (before, count));
    run("variant set */shop/default --param factor=3 --yes --wait").exits(0);
    assert_eq!(revision(), before + 1);
    // A minute of this size costs over two credits.
    run("org set shop_1 --size 4x-large --wait").exits(0);
    run("run */shop/default --wait").exits(0);
    assert_units(3).await;

    let costs = client.list(&["costs"]);
    let over = Vec::from_iter(
        costs
            .iter()
            .filter(|it| it["credits"].as_f64() >= it["quota"].as_f64())
            .map(|it| (&it["org"], &it["held"])),
    );
    assert_eq!((over, costs.len()), (vec![(&json!("shop_1"), &json!(true))], count + 1));
    let alerts = client.list(&["alerts"]);
    assert_eq!(
        Vec::from_iter(alerts.iter().filter(|it| it["kind"] == "quota").map(|it| &it["name"])),
        ["shop_1"]
    );
    run("costs --stored --org shop_1").exits(0).prints("SCHEDULED RUNS HELD").complains("hours late");
    run("costs --stored --format csv").exits(0).prints(r#""shop_1","runs","shop","default","1","2""#);
    run("costs --stored --org shop_1 --format sql").exits(0).prints("SET RESOURCE_MONITOR = SHOP_1__QUOTA;");
    run("costs --org nobody").exits(2);
}

#[tokio::test]
async fn two_orgs_go_from_a_spreadsheet_to_published_results_and_one_over_its_quota() {
    from_a_spreadsheet_to_a_quota(2).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn so_do_two_hundred() {
    from_a_spreadsheet_to_a_quota(200).await;
}
