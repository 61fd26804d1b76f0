//! `preview`, as a pull request's job uses it.

use serde_json::json;

use crate::stack::*;

const PLATFORM: &str = "
sources: {FREIGHT.TRACKING.LANES: {}, FREIGHT.TRACKING.SHIPMENTS: {}}
apps: {shop: {versions: {1: {models: m, sources: {lanes: FREIGHT.TRACKING.LANES}}}}}
orgs: {acme: {installs: {shop: {version: 1}}}, birch: {installs: {shop: {version: 1}}}}
";

#[test]
fn a_ci_key_gets_a_preview_as_markdown_and_each_is_audited_whether_allowed_or_refused() {
    let stack = Stack::start(&[], &[]);
    std::fs::create_dir(stack.sandbox.folder.path().join("m")).unwrap();
    stack.file("m/mine.sql", "SELECT 'secret' AS OLD FROM {{ source('lanes') }} LIMIT 1");
    let (admin, catalog) = (&stack.client, stack.file("c.yaml", PLATFORM));
    admin.run(&["apply", &catalog, "--wait"]).exits(0);
    admin.run(&["run", "acme/shop", "--wait"]).exits(0);
    let ci = admin.with_key("pulls", "ci", &["acme"]);
    let preview = |target| ci.run(&["preview", &catalog, target, "--format", "markdown"]);

    stack.file("m/mine.sql", "SELECT 'secret' AS NEW FROM {{ source('lanes') }} LIMIT 2");
    let shown = preview("acme/shop")
        .exits(0)
        .prints("### evergrant preview: acme/shop/default (version 1): succeeded\n\nModels built: 1 of 1.")
        .prints("|---|--:|--:|---|---|\n| `mine` | `1` | `2` | `NEW` | `OLD` |\n");
    assert!(!shown.stdout.contains("secret"), "{}", shown.stdout);

    stack.file("m/mine.sql", "SELECT GONE FROM {{ source('lanes') }}");
    preview("acme/shop").exits(1).prints("(version 1): failed").prints("```text\n").prints("GONE");

    preview("birch/shop").exits(2).complains("birch");
    stack.file(
        "c.yaml",
        &PLATFORM.replace("lanes: FREIGHT.TRACKING.LANES", "lanes: FREIGHT.TRACKING.SHIPMENTS"),
    );
    preview("acme/shop").exits(2).complains("only an admin's key can preview that");

    let log = admin.list(&["audit", "--actor", "pulls", "--action", "start_preview"]);
    assert_eq!(
        json!(Vec::from_iter(log.iter().rev().map(|it| [&it["orgs"][0], &it["status"]]))),
        json!([["acme", 200], ["acme", 200], ["birch", 403], ["acme", 403]])
    );
}

#[test]
fn a_version_that_no_org_has_yet_is_previewed_as_a_rollout_would_install_it() {
    const APP: &str = "
sources: {FREIGHT.TRACKING.LANES: {}, FREIGHT.TRACKING.SHIPMENTS: {}}
apps:
  shop:
    versions:
      1: {models: m1, params: {n: {type: integer}, old: {type: integer}}}
      2: {models: m2, params: {n: {type: integer}}}
      3: {models: m2, params: {n: {type: integer}}, sources: {lanes: FREIGHT.TRACKING.LANES}}
";
    const ACME: &str =
        "orgs: {acme: {installs: {shop: {version: 1, variants: {default: {params: {n: 7, old: 1}}}}}}}";
    let stack = Stack::start(&[], &[]);
    for (folder, column) in [("m1", "OLD"), ("m2", "NEW")] {
        std::fs::create_dir(stack.sandbox.folder.path().join(folder)).unwrap();
        stack.file(&format!("{folder}/mine.sql"), &format!("SELECT {{{{ param('n') }}}} AS {column}"));
    }
    let (admin, app, all) =
        (&stack.client, stack.file("app.yaml", APP), stack.file("all.yaml", &[APP, ACME].concat()));
    admin.run(&["preview", &all, "acme/shop"]).exits(2).complains("apply the org first");
    admin.run(&["apply", &all, "--wait"]).exits(0);
    admin.run(&["preview", &all, "acme/shop"]).exits(0).prints("OLD").complains("add `--version 3`");

    let ci = admin.with_key("pulls", "ci", &["acme"]);
    for files in [&app, &all] {
        let preview = |version| ci.run(&["preview", files, "acme/shop", "--version", version]);
        preview("2").exits(0).prints("NEW").prints("(version 2): succeeded");
        preview("3").exits(2).complains("only an admin's key can preview that");
        preview("4").exits(2).complains("the files have no version 4 of `shop`");
    }
    assert_eq!(admin.json(&["org", "list"])["acme"]["installs"]["shop"]["version"], 1);
}
