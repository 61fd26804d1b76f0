use evergrant_core::text::decode;

use super::*;
use crate::{check, patched, testing::*};

fn imported(before: &Catalog, text: &str) -> Result<Catalog, String> {
    let faults = |all: Vec<SheetFault>| Vec::from_iter(all.iter().map(SheetFault::to_string)).join("\n");
    let import = Import::read(&decode(text.as_bytes()).unwrap(), before, &Org::default()).map_err(faults)?;
    let after = patched(before, &json!({"orgs": import.patches})).unwrap();
    let broken = Vec::from_iter(check(&after).iter().map(|it| import.locate(it)));
    if broken.is_empty() { Ok(after) } else { Err(faults(broken)) }
}

#[test]
fn a_file_as_any_spreadsheet_saves_it_gives_the_clean_files_orgs() {
    let before = catalog(json!({"orgs": {"acme": {"title": "Acme", "tenant": ["a"]}}}));
    let after = catalog(json!({"orgs": {
        "acme": {"title": "Acme", "tenant": ["a"], "warehouse": {"size": "small"}},
        "ben_jo": {"title": "Ben; Jo, \"B\"", "tenant": ["007"], "members": ["a@x.example", "b@x.example"]},
    }}));
    let title = r#""Ben; Jo, ""B""""#;
    for text in [
        format!(
            "org,title,tenant,members,size\nacme,,,,small\nben_jo,{title},007,a@x.example b@x.example,\n"
        ),
        format!(
            "\u{feff}Org;Title;TENANT;Members;Size\r\nACME;;;;S\r\nBen-Jo;{title};007;\"A@x.example; b@x.example\";\r\n"
        ),
        format!(
            "Customers, 2026\n\n\t\t\nsize\t org \ttenant\ttitle\tmembers\tNotes\t\n\nSmall\tacme\n\t\t\n\tben_jo\t'007\t{title}\t\"a@x.example\nb@x.example\"\tnew"
        ),
        format!(
            "sep=;\nOrg;;\norg;title;tenant;members;size\nacme;;a;;small\norg;title;tenant;members;size\nben_jo;{title}; 007 ;a@x.example,b@x.example"
        ),
    ] {
        let mut after = after.clone();
        after.orgs.get_mut(&key("ben_jo")).unwrap().typed_as =
            text.contains("Ben-Jo").then(|| "Ben-Jo".into());
        assert_eq!(imported(&before, &text), Ok(after), "{text}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused_with_its_row_and_column() {
    let before = catalog(json!({"orgs": {"acme": {"tenant": ["007"]}}}));
    for (text, fault) in [
        ("", "none of the first 20 rows is a header"),
        ("name,title\nx,y", "none of the first 20 rows is a header"),
        ("org,tennant\nx,y", "row 1, column 2: there is no column `tennant`; did you mean `tenant`?"),
        ("org,title,Title\nx,y,z", "row 1, column 3: `title` is in the header twice"),
        ("org,title\n\nx,Acme, Inc", "row 3, column 3: it has a value and no header"),
        ("org,tenant\nx,\"a\ny,b", "row 2, column 2: a quote is opened here and never closed"),
        ("org,tenant\nx,\"a\nb\"\n\nX,c", "row 4, column org: `x` is in row 2 too"),
        ("org,title\n,Acme", "row 2, column org: it is empty"),
        ("org\nAcme Corp", "row 2, column org: key `Acme Corp` holds ' '"),
        ("org,account\nx,Acme Corp", "row 2, column account: key `Acme Corp` holds ' '"),
        ("org,size\nx,huge", "row 2, column size: `huge` is not a warehouse size"),
        ("org,tenant\nacme,7", "row 2, column tenant: `7` is probably `007`"),
        ("org;tenant\nx;1,23E+11", "row 2, column tenant: `1,23E+11` is probably a long code"),
        ("org,members\nx,\ny,nobody", "row 3, column members: "),
        ("org,tenant\nx,007", "row 2, column tenant: "),
    ] {
        let found = imported(&before, text).unwrap_err();
        assert!(found.starts_with(fault), "{text:?}: {found}");
    }
}

#[test]
fn a_table_is_read_up_to_its_limits() {
    let (rows, columns) = (|count| "x\n,\n".repeat(count), |count| ",".repeat(count));
    for (text, outcome) in [
        (format!("org\n{}", rows(20_000)), Ok(20_000)),
        (format!("org\n{}", rows(20_001)), Err("row 40002: the file is over the limit of 20000 rows")),
        (format!("org\nx{}", columns(16_383)), Ok(1)),
        (format!("org\nx{}", columns(16_384)), Err("row 2: it is over the limit of 16384 columns")),
        (format!("org,title\n{}x", columns(20_000)), Err("row 2: it is over the limit of 16384 columns")),
    ] {
        let found = sheet::read(&text).map(|(rows, _)| rows.len()).map_err(|faults| faults[0].to_string());
        assert_eq!(found, outcome.map_err(str::to_owned));
    }
}

#[test]
fn what_is_written_stays_text_and_reads_as_no_change() {
    let before = catalog(json!({"orgs": {
        "acme": {"title": "=SUM(A1);@x", "contact": "'t Hoekje", "tenant": ["007", " b ", "-c"], "members": ["a@x.example", "b@x.example"]},
        "globex": {"tenant": {"BRAND": ["g"]}, "warehouse": {"size": "large"}},
        "1e5": {"title": "'1", "tenant": ["0012"]},
        "org": {},
    }}));
    let text = decode(&write(&before.orgs)).unwrap();
    assert!(text.contains("'1e5,''1,,'0012,,XSMALL") && text.contains("acme,'=SUM(A1);'@x,"), "{text}");
    assert_eq!(Import::read(&text, &before, &Org::default()).unwrap().patches, Map::new());
}

#[test]
fn the_account_has_a_column_only_if_some_org_has_one() {
    let before = catalog(json!({"orgs": {"acme": {}}}));
    assert!(decode(&write(&before.orgs)).unwrap().starts_with("org,title,contact,tenant,members,size\n"));
    let file = "org,Account\nacme,\nfjord,EU\nbirch,\n";
    let after = imported(&before, file).unwrap();
    assert_eq!(after, catalog(json!({"orgs": {"acme": {}, "birch": {}, "fjord": {"account": "eu"}}})));
    let warnings = Import::read(file, &before, &Org::default()).unwrap().warnings;
    assert_eq!(warnings, ["row 4 has no account, so birch goes to account default"]);

    let text = decode(&write(&after.orgs)).unwrap();
    assert!(text.contains("birch,,,,,XSMALL,default\nfjord,,,,,XSMALL,eu\n"), "{text}");
    assert_eq!(Import::read(&text, &after, &Org::default()).unwrap().patches, Map::new());
}

#[test]
fn a_copy_has_the_installs_and_settings_and_no_way_to_the_models_data() {
    let variants = json!({"bulk": {"schedule": "daily"}, "default": {}});
    let model = json!({
        "title": "Globex", "contact": "g@x.example", "tenant": ["G"], "members": ["g@x.example"], "shares_tenant_with": ["acme"],
        "share_with": ["G.PROD"], "suspended": true, "names": {"database": "G"}, "reads": ["OPEN.S.T", "ERP.X.ORDERS"],
        "credit_quota": 5, "warehouse": {"size": "small"},
        "installs": {"erp": null, "sales": {"version": 1, "sources": {"t": "ERP.X.ORDERS"}, "variants": variants, "custom": {"note": "n"}}},
    });
    let (before, globex) = (catalog(json!({"orgs": {"globex": model}})), key("globex"));
    let (copy, warnings) = like(&before, &globex, &before.orgs[&globex]).unwrap();
    let installs = json!({"sales": {"version": 1, "variants": variants}});
    let wanted = json!({"reads": ["OPEN.S.T"], "credit_quota": 5, "warehouse": {"size": "small"}, "installs": installs});
    assert_eq!((copy, warnings.len()), (serde_json::from_value(wanted).unwrap(), 1));

    let filtered = json!({"orgs": {"globex": {"installs": {"sales": {"variants": {"bulk": {"params": {"brand": "g"}}}}}}}});
    let before = patched(&before, &filtered).unwrap();
    assert!(like(&before, &globex, &before.orgs[&globex]).unwrap_err().contains("parameter brand"));
}
