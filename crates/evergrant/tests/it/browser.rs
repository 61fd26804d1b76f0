//! The console in real Chromium. Each test sets a platform up, and runs one file of `console/web/tests/browser` on it.

use serde_json::json;

use crate::chromium;
use crate::stack::{CATALOG, LEAST_PRIVILEGE, ONE_RESEND, Sandbox, Stack};

const MARKUP: &str = "<img src=x onerror=alert(1)> <i>Ltd</i> &amp;";

fn in_chromium(stack: &Stack, file: &str) {
    let env = [("EVERGRANT_TEST_CATALOG", CATALOG), ("EVERGRANT_TEST_MARKUP", MARKUP)];
    chromium::run(&stack.client, stack.sandbox.folder.path(), &["--project", "browser", file], &env);
}

#[tokio::test]
async fn the_overview_shows_what_the_api_says() {
    let stack = Stack::start(LEAST_PRIVILEGE, &[]);
    let (client, account) = (&stack.client, &stack.sandbox.account);
    account.sql("FREIGHT_DATA", "DROP TABLE TIDEWATER_TMS.EXPORT.SHIPMENTS").await;
    client.run(&["apply", CATALOG, "--wait"]).exits(1);

    let installs = json!({ "delays": { "version": 2 }, "fuel_cost": { "version": 1 } });
    for mode in ["repair", "observe"] {
        let orgs = json!({ "orgs": {
            "markup": { "title": MARKUP, "installs": installs },
            "watchful": { "mode": mode, "installs": installs },
        }});
        client.run(&["apply", &stack.file("more.yaml", &orgs.to_string()), "--wait"]).exits(0);
    }
    account.sql("ACCOUNTADMIN", "REVOKE ROLE ESTIMATES_WRITER FROM ROLE WATCHFUL__F_APPS_RUNNER").await;
    client.run(&["sync", "--org", "watchful", "--wait"]).prints("1 observed");
    in_chromium(&stack, "reading");
}

#[test]
#[ignore = "slow: scripts/test-slow runs it"]
fn the_overviews_buttons_act_on_the_platform() {
    in_chromium(&Stack::start(&[], &[ONE_RESEND]), "acting");
}

/// The path of a catalog with a dashboard, whose orgs `cove` and `dune` have one member in common.
async fn catalog_with_dashboards(sandbox: &Sandbox) -> String {
    let workbook = sandbox.account.sigma().publish("Distances", &[]).await;
    let save = |name: &str, text: &str| crate::stack::save(&sandbox.folder, name, text);
    std::fs::create_dir(sandbox.folder.path().join("km")).unwrap();
    save("km/trips.sql", "SELECT KM FROM {{ source('trips') }}");
    save("km/total.sql", "SELECT SUM(KM) AS KM, {{ param('batch') }} AS BATCH FROM {{ ref('trips') }}");
    save("km/schema.yml", "models: [{name: total, columns: [{name: KM, tests: [not_null]}]}]");
    let version = json!({
        "models": "km", "publish": ["total"], "sources": {"trips": "FREIGHT.TRACKING.SHIPMENTS"},
        "params": {"batch": {"type": "integer", "default": 1}}, "dashboard": {"workbook": workbook, "database_attribute": "db"},
    });
    let installs = json!({"km": {"version": 1, "variants": {"default": {"schedule": "0 0 29 2 *"}}}});
    let catalog = json!({
        "sources": {"FREIGHT.TRACKING.SHIPMENTS": {}},
        "apps": {"km": {"versions": {"1": version}}},
        "orgs": {
            "cove": {"title": "Côte de Tromsø", "members": ["desk@cove.example", "both@cove.example"], "installs": installs},
            "dune": {"members": ["both@cove.example"], "installs": installs},
        },
    });
    save("km.yaml", &catalog.to_string())
}

#[tokio::test]
async fn people_sign_in_through_a_real_provider() {
    // On another site than the server, as a real one is. Nothing listens there until the test file says so.
    let (sandbox, issuer) =
        (Sandbox::start(&[]), format!("http://localhost:{}", evergrant_harness::reserve_port()));
    let catalog = catalog_with_dashboards(&sandbox).await;
    let oidc = format!(
        "\n[oidc]\nissuer = '{issuer}'\nclient_id = 'evergrant'\nclient_secret = 'the-client-secret'\ncheck_seconds = 1\n\
         [oidc.groups]\n'Data.Admins' = {{role = 'admin'}}\non-call = {{role = 'operator', orgs = ['cove']}}\ncustomers = {{role = 'customer'}}"
    );
    std::fs::write(sandbox.settings(), std::fs::read_to_string(sandbox.settings()).unwrap() + &oidc).unwrap();
    let server = sandbox.serve(&[]);
    server.client.run(&["apply", &catalog, "--wait"]).exits(0);
    let env = [("EVERGRANT_TEST_ISSUER", &*issuer)];
    chromium::run(&server.client, sandbox.folder.path(), &["--project", "browser", "sso"], &env);
    let log = server.process.log();
    assert!(
        log.contains("a sign-in was refused")
            && !log.contains("the-client-secret")
            && !log.contains("evl_")
            && !log.contains("eyJ")
    );
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn the_console_holds_up_in_daily_use() {
    let (sandbox, port) = (Sandbox::start(&[]), evergrant_harness::reserve_port().to_string());
    let catalog = catalog_with_dashboards(&sandbox).await;
    // The test file relays to Sigma, and stops doing so.
    let server = sandbox.serve(&[("EVERGRANT_SIGMA__URL", &format!("http://127.0.0.1:{port}"))]);
    let env = [("EVERGRANT_TEST_CATALOG", &*catalog), ("EVERGRANT_TEST_RELAY_PORT", &port)];
    chromium::run(&server.client, sandbox.folder.path(), &["--project", "browser", "daily"], &env);
}

#[test]
#[ignore = "slow: scripts/test-slow runs it"]
fn the_console_tells_two_accounts_apart() {
    let (home, eu) = std::thread::scope(|scope| {
        let eu = scope.spawn(|| Sandbox::start(&[]));
        (Sandbox::start(&[]), eu.join().unwrap())
    });
    let read = |it: &Sandbox| std::fs::read_to_string(it.settings()).unwrap().parse::<toml::Table>().unwrap();
    let (mut settings, section) = (read(&home), read(&eu).remove("snowflake").unwrap());
    // With no dashboards, the second account needs no Sigma connection.
    settings.remove("sigma");
    settings.insert("accounts".into(), toml::Table::from_iter([("eu".into(), section)]).into());
    std::fs::write(home.settings(), settings.to_string()).unwrap();
    let server = home.serve(&[("EVERGRANT_ACCOUNTS__EU__RESENDS", "1")]);

    let save = |name: &str, text: &str| crate::stack::save(&home.folder, name, text);
    std::fs::create_dir(home.folder.path().join("fuel")).unwrap();
    save("fuel/prices.sql", "SELECT CENTS_PER_LITRE FROM {{ source('diesel') }}");
    let installs = json!({"fuel": {"version": 1}});
    let catalog = json!({
        "sources": {"FREIGHT.PRICES.DIESEL": {"proxy": "watched", "accounts": ["default", "eu"]}},
        "apps": {"fuel": {"versions": {"1": {"models": "fuel", "sources": {"diesel": "FREIGHT.PRICES.DIESEL"}}}}},
        "orgs": {
            "cove": {"credit_quota": 50, "installs": installs},
            "fjord": {"account": "eu", "title": MARKUP, "credit_quota": 50, "installs": installs},
        },
    });
    server.client.run(&["apply", &save("fuel.yaml", &catalog.to_string()), "--wait"]).exits(0);
    let ready = eu.folder.path().join("sandbox.json");
    let env = [("EVERGRANT_TEST_EU_SANDBOX", ready.to_str().unwrap())];
    chromium::run(&server.client, home.folder.path(), &["--project", "browser", "accounts"], &env);
}
