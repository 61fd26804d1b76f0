//! Files as people really save and type them give the same catalog.

use std::fs;

use crate::folder::*;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    type Save = fn(&str) -> Vec<u8>;
    let saves: [Save; 6] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("{text}\u{1a}").into(),
        |text| utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    for (number, save) in saves.iter().enumerate() {
        let folder = Folder::sample();
        for path in files_under(&folder.root) {
            fs::write(&path, save(&fs::read_to_string(&path).unwrap())).unwrap();
        }
        assert_eq!(folder.catalog(), Folder::sample().catalog(), "form {number}");
    }
}

#[test]
fn a_legacy_encoding_is_refused_at_the_letter_that_shows_it() {
    let folder = Folder::sample();
    let latin1: Vec<u8> = folder.read(ORGS).chars().map(|c| c as u8).collect();
    folder.write(ORGS, latin1).only_fault("orgs.yaml:16:14 this file is not UTF-8");
}

#[test]
fn utf_16_without_a_byte_order_mark_is_refused() {
    let folder = Folder::sample();
    let unmarked = utf16(&folder.read(ORGS), u16::to_le_bytes);
    folder.write(ORGS, unmarked).only_fault("orgs.yaml:1:2 this file is not UTF-8");
}

#[test]
fn other_ways_to_type_the_same_thing_make_no_difference() {
    let clean = Folder::sample().catalog();
    for (file, from, to) in [
        (ORGS, "version: 2", "Version: \"2\"   # the latest"),
        (ORGS, "version: 2", "version: v2"),
        (ORGS, "Alpine Cold Chain", "Alpine Cold Chain # 1 of 4"),
        (ORGS, "weekly", "weekly #1 day in 7"),
        (ORGS, "orgs:\n  alpine:", "%YAML 1.2\n---\nORGS:\n  alpine:"),
        (ORGS, "fuel_cost:", "Fuel-Cost:"),
        (ORGS, "default: {}", "default:"),
        (ORGS, "min_hours: 6", "MIN_HOURS: '6'"),
        (ORGS, "size: small, auto_suspend: 120", "size: Small, auto-suspend: '120'"),
        (ORGS, "weekly", "WEEKLY"),
        (ORGS, "\"15 5 * * 1-5\"", "15  5 * * 1-5"),
        (ORGS, "Europe/Oslo", "europe/oslo"),
        (ORGS, "Alpine Cold Chain", ">\n      Alpine Cold\n      Chain"),
        (ORGS, "  prairie:", "...\n---\n---\norgs:\n  prairie:"),
        (ORGS, "        version: 2\n", "        <<: [{version: 2, variants: ~}, {version: 9}]\n"),
        (ORGS, "orgs:\n  alpine:\n", "usual: &usual {Title: Unnamed}\norgs:\n  alpine:\n    <<: *usual\n"),
        (SOURCES, "format: 1", "format: '1'"),
        (SOURCES, "FREIGHT.TRACKING.LANES", "'\"FREIGHT\".tracking.Lanes'"),
        (SOURCES, "[tidewater]", "Tidewater"),
        (SOURCES, "[select, insert]", "\n    - INSERT\n    - Select"),
        (SOURCES, "shared_writes: true", "shared_writes: Yes"),
        (SOURCES, "ESTIMATES_WRITER", "estimates_writer"),
        (DELAYS, "models: v2/", "models: .\\v2\\"),
        (DELAYS, "      2:", "      \"2\":"),
        (FUEL, "language: sql", "language: SQL"),
    ] {
        assert_eq!(Folder::sample().edit(file, from, to).catalog(), clean, "{to}");
    }
}

#[test]
fn a_key_or_a_value_that_looks_like_another_type_is_read_as_its_own() {
    let org = |key: &str| format!("  {key}: {{title: {key}, installs: {{delays: {{version: \"10\"}}}}}}\n");
    let keys = ["no", "on", "true", "007", "1e3", "2026-01-01"];
    let more = format!(
        "sources: {{A.B.C: {{only_orgs: [{}]}}}}\norgs:\n{}",
        keys.join(", "),
        keys.map(org).concat()
    );
    let catalog = Folder::sample()
        .edit(
            DELAYS,
            "    versions:\n",
            "    versions:\n      10: {models: v1, sources: {shipments: A.B.C}}\n",
        )
        .write("more.yml", more)
        .catalog();
    for key in keys {
        let org = &catalog.orgs[&key.parse::<evergrant_core::Key>().unwrap()];
        assert_eq!((org.title.as_deref(), org.installs[&"delays".parse().unwrap()].version), (Some(key), 10));
    }
}

#[test]
fn text_that_yaml_would_take_for_a_comment_is_refused_until_it_has_quotes() {
    for (key, text) in [("contact", "#data-team"), ("title", "#1 Freight"), ("title", "Store #12")] {
        let with =
            |text: &str| Folder::sample().write("more.yaml", format!("orgs:\n  ridge:\n    {key}: {text}\n"));
        with(text).only_fault(&format!("more.yaml:3:5 YAML takes the `#` in `{key}`"));
        let org =
            &with(&format!("'{text}'")).catalog().orgs[&"ridge".parse::<evergrant_core::Key>().unwrap()];
        assert_eq!(org.title.as_deref().or(org.contact.as_deref()), Some(text));
        with("# later").catalog();
    }
}
