//! dbt's YAML beside the models, and `publish`.

use evergrant_catalog::{DataTest, Version};

use crate::folder::*;

const FILE: &str = "apps/delays/v2/schema.yml";
const OLD_FORM: &str = "version: 2
models:
  - name: late_by_lane
    description: '{{ doc(\"lanes\") }}'
    columns:
      - name: lane_id
        tests:
          - unique
          - not_null: {severity: warn, where: shipments > 1}
          - accepted_values: {values: [11, 'it''s']}
          - accepted_values: {name: numbers, values: [11, 2.5], quote: false}
          - relationships: {to: \"source('lanes')\", field: lane_id}
      - name: only_described
  - name: also_only_described
";

fn version(folder: &Folder) -> Version {
    folder.catalog().apps[&"delays".parse::<evergrant_core::Key>().unwrap()].versions[&2].clone()
}

fn tests_of(text: impl AsRef<[u8]>) -> Vec<(String, DataTest)> {
    version(&Folder::sample().write(FILE, text))
        .tests
        .into_iter()
        .map(|(name, test)| (name.to_string(), test))
        .collect()
}

#[test]
fn every_form_that_dbt_takes_gives_the_same_tests_and_an_export_gives_them_back() {
    let new_form = "x-warn: &warn {severity: WARN, where: shipments > 1, tags: [a]}
models:
  - name: Late-By-Lane
    data_tests:
      - unique: {arguments: {column_name: LANE_ID}}
      - {test_name: accepted_values, name: numbers, column_name: lane_id, values: [11, 2.5], quote: no}
      - dbt_utils.anything: {config: {enabled: false}}
    columns:
      - name: lane_id
        data_tests:
          - not_null: {config: *warn}
          - accepted_values: {arguments: {values: ['11', \"it's\"]}}
          - relationships: {arguments: {to: '{{ source( \"lanes\" ) }}', field: LANE_ID}}
";
    let wanted = tests_of(OLD_FORM);
    assert_eq!(wanted.len(), 5);
    assert_eq!(tests_of(new_form), wanted);
    assert_eq!(tests_of(format!("\u{feff}{}", OLD_FORM.replace('\n', "\r\n"))), wanted);

    let folder = Folder::sample().write(FILE, OLD_FORM).edit(
        "apps/delays/app.yaml",
        "models: v2/",
        "models: v2/\n        publish: late_by_lane",
    );
    assert_eq!(crate::export::round_trip(&folder.catalog()), folder.catalog());
}

#[test]
fn dbts_yaml_without_tests_is_skipped_wherever_it_is() {
    let clean = Folder::sample().catalog();
    for text in [
        "semantic_models:\n  - name: x\n",
        "version: 2\nmetrics: [{name: x}]\n",
        "models: [{name: gone, tests: []}]",
        "exposures: [{name: x, meta: {tests: many}}]",
    ] {
        for name in [FILE, "dbt/other.yml"] {
            assert_eq!(Folder::sample().write(name, text).catalog(), clean, "{name}: {text}");
        }
    }
}

#[test]
fn a_test_that_cannot_run_is_a_fault_at_its_line() {
    for (from, to, line, words) in [
        ("name: late_by_lane", "name: late_by_line", 3, "unknown model `late_by_line`"),
        (
            "name: lane_id\n        tests:\n          - unique\n",
            "name: lane\n        tests: [unique]\n      - name: lane_id\n        tests:\n",
            6,
            "has no column `LANE`",
        ),
        ("- unique", "- uniq", 8, "cannot run the test `uniq`"),
        ("- unique", "- dbt_utils.at_least_one", 8, "cannot run the test `dbt_utils.at_least_one`"),
        ("        tests:", "        test:", 7, "cannot run these `test`"),
        ("severity: warn", "severity: loud", 9, "cannot be `loud`"),
        ("severity: warn", "error_if: '>10'", 9, "with `error_if`"),
        ("shipments > 1", "'(shipments > 1'", 9, "not one SQL expression"),
        ("shipments > 1", "'1 = 1; DROP TABLE X'", 9, "not one SQL expression"),
        ("shipments > 1", "\"{{ var('x') }}\"", 9, "cannot hold a template"),
        ("values: [11, 'it''s']", "values: []", 10, "accepts no value"),
        ("[11, 2.5]", "[11, x]", 11, "a value is a number"),
        ("source('lanes')", "ref('lanes')", 12, "unknown model `lanes`"),
        ("source('lanes')", "source('raw', 'lanes')", 12, "names no model or source"),
        (
            "\"source('lanes')\", field: lane_id",
            "\"ref('late_by_corridor')\", field: lane_id",
            12,
            "has no column `LANE_ID`",
        ),
        ("version: 2", "unit_tests: [{name: x}]", 1, "cannot run these `unit_tests`"),
        (
            "version: 2",
            "sources: [{name: s, tables: [{name: t, columns: [{name: c, tests: [unique]}]}]}]",
            1,
            "cannot run these `tests`",
        ),
        ("- unique", "- [unique", 9, ""),
    ] {
        assert!(OLD_FORM.contains(from), "{from}");
        let report = serde_json::json!(Folder::sample().write(FILE, OLD_FORM.replacen(from, to, 1)).report());
        let fault = &report["faults"][0];
        let found = (
            fault["file"].as_str().unwrap().ends_with(FILE),
            fault["message"].as_str().unwrap().contains(words),
        );
        assert_eq!((found, &fault["line"]), ((true, true), &line.into()), "{to}: {report:#}");
    }
    Folder::sample().write("apps/delays/schema.yml", OLD_FORM).only_fault("these tests belong to no version");
}

#[test]
fn publish_names_models_of_its_version_and_a_models_name_may_have_two_underscores() {
    let publishing = |list: &str| {
        let folder = Folder::sample().write("apps/delays/v2/stg_till__sales.sql", "SELECT 1 AS N");
        folder.edit("apps/delays/app.yaml", "models: v2/", &format!("models: v2/\n        publish: {list}"))
    };
    assert_eq!(
        version(&publishing("[Stg_Till__Sales]")).publish.unwrap().first().unwrap().as_str(),
        "stg_till__sales"
    );
    assert!(
        publishing("[late_by_lane, late_by_date]")
            .only_fault("unknown model `late_by_date`")
            .contains("app.yaml:12")
    );
    publishing("").only_fault("takes a list");
}
