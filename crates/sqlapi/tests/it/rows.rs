use evergrant_sqlapi::{Column, Rows};

fn cell(kind: &str, value: &str) -> Rows {
    Rows::new(
        vec![Column { name: "v".into(), kind: kind.into() }],
        vec![vec![Some(value.into())]],
        String::new(),
    )
}

#[test]
fn every_encoding_of_a_time_is_read_and_shown() {
    let cases = [
        ("TIMESTAMP_LTZ", "1616173619.250000000", "2021-03-19T17:06:59.25Z", "2021-03-19T17:06:59.25+00:00"),
        ("timestamp_ntz", "1616173619.250", "2021-03-19T17:06:59.25Z", "2021-03-19T17:06:59.25"),
        ("timestamp_ntz", "1616173619", "2021-03-19T17:06:59Z", "2021-03-19T17:06:59"),
        (
            "timestamp_ntz",
            "1616173619000000001",
            "2021-03-19T17:06:59.000000001Z",
            "2021-03-19T17:06:59.000000001",
        ),
        ("timestamp_ntz", "-0.500000000", "1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.5"),
        ("timestamp_tz", "1616173619.000000000 1500", "2021-03-19T17:06:59Z", "2021-03-19T18:06:59+01:00"),
        ("timestamp_tz", "1616173619000000000 960", "2021-03-19T17:06:59Z", "2021-03-19T09:06:59-08:00"),
        ("date", "18705", "2021-03-19T00:00:00Z", "2021-03-19"),
        ("date", "-1", "1969-12-31T00:00:00Z", "1969-12-31"),
        ("time", "82919.000000000", "1970-01-01T23:01:59Z", "23:01:59"),
        ("text", "2021-03-19 10:06:59.000 -0700", "2021-03-19T17:06:59Z", "2021-03-19 10:06:59.000 -0700"),
    ];
    for (kind, value, instant, shown) in cases {
        let rows = cell(kind, value);
        assert_eq!(rows.first().unwrap().timestamp("V").unwrap().to_string(), instant, "{value}");
        assert_eq!(rows.first().unwrap().display(0).unwrap(), shown);
    }
}

#[test]
fn a_cell_that_is_no_time_is_shown_as_it_came() {
    for value in
        ["", "null", ".", "1.é", "1 2 3", "1.0 65535", "999999999999", &"9".repeat(38), &"9".repeat(60)]
    {
        for kind in ["timestamp_tz", "date"] {
            let rows = cell(kind, value);
            assert_eq!(rows.first().unwrap().timestamp("v"), None, "{kind} {value}");
            assert_eq!(rows.first().unwrap().display(0).unwrap(), value);
        }
    }
}

#[test]
fn flags_numbers_and_nothing_are_read_in_all_their_spellings() {
    for (value, flag, integer, is_text) in [
        ("Y", true, None, true),
        ("true", true, None, true),
        ("ON", true, None, true),
        ("N", false, None, true),
        ("false", false, None, true),
        ("-12", false, Some(-12), true),
        ("12.00", false, Some(12), true),
        ("12.5", false, None, true),
        ("", false, None, false),
        ("null", false, None, false),
    ] {
        let rows = cell("text", value);
        let row = rows.first().unwrap();
        assert_eq!(
            (row.flag("v"), row.integer("v"), row.text("v").is_some()),
            (flag, integer, is_text),
            "{value}"
        );
        assert_eq!((row.get("v"), row.get("other"), row.at(1)), (Some(value), None, None));
    }
}
