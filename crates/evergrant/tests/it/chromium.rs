//! Running the console's own tests against a server.

use std::path::Path;
use std::process::Command;

use crate::stack::Client;

const WEB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../console/web");

/// Returns what Vitest printed, if it passed. `folder` is the sandbox's.
pub fn run(client: &Client, folder: &Path, arguments: &[&str], env: &[(&str, &str)]) -> String {
    let vitest = Path::new(WEB).join("node_modules/.bin/vitest");
    assert!(vitest.exists(), "the console's test tools are missing: run `npm ci` in {WEB}, or scripts/test");
    let output = Command::new(vitest)
        .arg("run")
        .args(arguments)
        .current_dir(WEB)
        .env("NO_COLOR", "1")
        .env("EVERGRANT_URL", &client.url)
        .env("EVERGRANT_API_KEY", &client.key)
        .env("EVERGRANT_TEST_BINARY", env!("CARGO_BIN_EXE_evergrant"))
        .env("EVERGRANT_TEST_SANDBOX", folder.join("sandbox.json"))
        .envs(env.iter().copied())
        .output()
        .expect("Node.js is installed");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    said
}
