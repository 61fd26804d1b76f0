//! The console in real Chromium. Each test sets a platform up, and runs one file of `console/web/tests/browser` on it.

use serde_json::json;

use crate::chromium;
use crate::stack::{CATALOG, LEAST_PRIVILEGE, ONE_RESEND, Stack};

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
fn the_overviews_buttons_act_on_the_platform() {
    in_chromium(&Stack::start(&[], &[ONE_RESEND]), "acting");
}
