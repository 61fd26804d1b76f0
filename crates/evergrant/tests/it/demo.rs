use std::path::Path;

use tempfile::TempDir;

use crate::binary::{Running, evergrant};
use crate::chromium;
use crate::stack::Client;

fn start_demo(temporary: &TempDir) -> Running {
    // A setting meant for a real server must not reach the demo.
    Running::start(
        evergrant(&["demo", "--listen", "127.0.0.1:0"])
            .env("TMPDIR", temporary.path())
            .env("EVERGRANT_SYNC__MODE", "observe"),
    )
}

fn is_empty(folder: &TempDir) -> bool {
    std::fs::read_dir(folder.path()).unwrap().next().is_none()
}

#[test]
fn the_demo_carries_an_operators_day_in_the_browser_and_leaves_nothing_behind_on_ctrl_c() {
    let temporary = TempDir::new().unwrap();
    let mut demo = start_demo(&temporary);
    let client =
        Client { url: demo.after("export EVERGRANT_URL="), key: demo.after("export EVERGRANT_API_KEY=") };
    let folder = demo.after("evergrant sql --data ");
    chromium::run(
        &client,
        Path::new(folder.split(' ').next().unwrap()),
        &["--project", "browser", "demo"],
        &[],
    );
    demo.signal("INT").exits(0).prints(&format!("{}/config/sync/overview", client.url));
    assert!(is_empty(&temporary));
}

#[test]
fn the_demo_stops_cleanly_on_sigterm_while_it_is_still_setting_up() {
    let temporary = TempDir::new().unwrap();
    let mut demo = start_demo(&temporary);
    demo.after("Provisioning");
    assert!(!is_empty(&temporary));
    demo.signal("TERM").exits(0);
    assert!(is_empty(&temporary));
}
