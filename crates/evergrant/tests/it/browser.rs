//! The console in real Chromium. Each test sets a platform up, and runs one file of `console/web/tests/browser` on it.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::stack::{CATALOG, LEAST_PRIVILEGE, ONE_RESEND, Stack};

const WEB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../console/web");
const MARKUP: &str = "<img src=x onerror=alert(1)> <i>Ltd</i> &amp;";

fn in_chromium(stack: &Stack, file: &str) {
    let has_tools = Path::new(WEB).join("node_modules/.bin/vitest").exists();
    assert!(has_tools, "the console's test tools are missing: run `npm ci` in {WEB}, or scripts/test");
    let output = Command::new("npm")
        .args(["run", "--silent", "test:browser", "--", file])
        .current_dir(WEB)
        .env("NO_COLOR", "1")
        .env("EVERGRANT_URL", &stack.client.url)
        .env("EVERGRANT_API_KEY", &stack.client.key)
        .env("EVERGRANT_TEST_BINARY", env!("CARGO_BIN_EXE_evergrant"))
        .env("EVERGRANT_TEST_SANDBOX", stack.sandbox.folder.path().join("sandbox.json"))
        .env("EVERGRANT_TEST_CATALOG", CATALOG)
        .env("EVERGRANT_TEST_MARKUP", MARKUP)
        .output()
        .expect("npm is installed");
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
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
fn the_overviews_buttons_act_on_the_platform() {
    in_chromium(&Stack::start(&[], &[ONE_RESEND]), "acting");
}
