//! The console on a large platform: `cargo bench -p evergrant --bench console`.
//!
//! The orgs are observe-only, which spares making them. No resource is then green, so no org folds away.

#![allow(dead_code)]

#[path = "../tests/it/binary.rs"]
mod binary;
#[path = "../tests/it/chromium.rs"]
mod chromium;
#[path = "../tests/it/stack.rs"]
mod stack;

use serde_json::{Map, json};
use stack::Stack;

const ORGS: usize = 1000;

fn main() {
    let stack = Stack::provisioned(&[], &[]);
    let variants =
        Map::from_iter((0..5).map(|number| (format!("v{number}"), json!({ "schedule": "daily" }))));
    let installs = json!({ "delays": { "version": 2, "variants": variants }, "fuel_cost": { "version": 1, "variants": variants } });
    let org = |number| (format!("org{number}"), json!({ "mode": "observe", "installs": installs }));
    let more = json!({ "orgs": Map::from_iter((0..ORGS).map(org)) });
    stack.client.run(&["apply", &stack.file("more.yaml", &more.to_string())]).exits(0);
    while stack.client.json(&["status"])["backlog"] != 0 {
        std::thread::sleep(std::time::Duration::from_secs(5));
    }
    let folder = stack.sandbox.folder.path();
    print!("{}", chromium::run(&stack.client, folder, &["--project", "bench"], &[]));
}
