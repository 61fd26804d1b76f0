use std::fs::File;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::binary::{Ended, evergrant};
use crate::stack::{Sandbox, save};

const SCRIPT: &str = "-- a comment; with a semicolon
USE ROLE SYSADMIN;
CREATE WAREHOUSE SCRATCH_WH;
CREATE DATABASE SCRATCH;
CREATE TABLE NOTES (BODY VARCHAR, DONE BOOLEAN, DUE DATE);
INSERT INTO NOTES VALUES ('a;b é', TRUE, '2021-03-19'), (NULL, FALSE, NULL);
SELECT CURRENT_ROLE() AS ACTING, BODY, DONE, DUE
FROM NOTES ORDER BY DONE DESC;
";

fn sql(sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = evergrant(&["sql", "--data"]);
    command.arg(sandbox.folder.path()).args(args);
    command
}

#[test]
fn a_script_keeps_its_session_and_prints_tables() {
    let sandbox = Sandbox::start(&[]);
    let file = save(&sandbox.folder, "script.sql", SCRIPT);
    Ended::of(&mut sql(&sandbox, &[&file]))
        .exits(0)
        .prints("line 4: Database SCRATCH successfully created.\n")
        .prints("line 7: 2 rows\nACTING    BODY   DONE   DUE\nSYSADMIN  a;b é  true   2021-03-19\nSYSADMIN  NULL   false  NULL\n");

    let select = "SELECT DONE FROM SCRATCH.PUBLIC.NOTES WHERE BODY IS NULL";
    Ended::of(&mut sql(&sandbox, &[select])).exits(1).complains("Pass --warehouse");
    let ended =
        Ended::of(&mut sql(&sandbox, &["--role", "sysadmin", "--warehouse", "scratch_wh", select])).exits(0);
    assert_eq!(ended.stdout, "DONE\nfalse\n(1 row)\n");
}

#[test]
fn piped_utf_16_with_crlf_runs_and_json_holds_every_result() {
    let sandbox = Sandbox::start(&[]);
    let bytes: Vec<u8> = format!("\u{feff}{}", SCRIPT.replace('\n', " \r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let input = File::open(save(&sandbox.folder, "script.sql", bytes)).unwrap();
    let results = Ended::of(sql(&sandbox, &["--json"]).stdin(input)).exits(0).json()["results"].take();
    assert_eq!(results.as_array().unwrap().len(), 6);
    assert_eq!(results[5]["columns"], json!(["ACTING", "BODY", "DONE", "DUE"]));
    assert_eq!(
        results[5]["rows"],
        json!([["SYSADMIN", "a;b é", "true", "2021-03-19"], ["SYSADMIN", null, "false", null]])
    );
}

#[test]
fn a_comment_ends_with_its_line_however_lines_end() {
    let sandbox = Sandbox::start(&[]);
    for end in ["\n", "\r\n", "\r"] {
        let file = save(&sandbox.folder, "s.sql", ["SELECT 1; -- one", "// two", "SELECT 2"].join(end));
        Ended::of(&mut sql(&sandbox, &[&file])).exits(0).prints("line 3: 1 row");
    }
}

#[tokio::test]
async fn an_error_names_its_line_and_stops_the_script() {
    let sandbox = Sandbox::start(&[]);
    let file = save(
        &sandbox.folder,
        "s.sql",
        "CREATE ROLE X_ONE;\nUSE ROLE PUBLIC;\n\nCREATE ROLE X_TWO;\nUSE ROLE USERADMIN; CREATE ROLE X_THREE",
    );
    let ended = Ended::of(&mut sql(&sandbox, &["--file", &file, "--json"])).exits(1);
    let value =
        ended.complains("s.sql, line 4: 003001 (42501)").complains("after 2 of its 5 statements").json();
    assert_eq!((&value["line"], value["results"].as_array().unwrap().len()), (&json!(4), 2));

    Ended::of(&mut sql(&sandbox, &["CREATE ROLE X_FOUR;\nSELECT 'open"]))
        .exits(2)
        .complains("line 2")
        .complains("Nothing was run");
    assert_eq!(sandbox.account.sql("ACCOUNTADMIN", "SHOW ROLES LIKE 'X%'").await.len(), 1);
}

#[tokio::test]
async fn a_statement_whose_reply_is_lost_is_not_sent_again() {
    let sandbox = Sandbox::start(&[]);
    sandbox.account.fault("ONCE", "lost_reply", 1).await;
    Ended::of(&mut sql(&sandbox, &["CREATE ROLE ONCE"])).exits(1).complains("may have run");
    assert_eq!(sandbox.account.log(0).await.iter().filter(|entry| entry.sql.contains("ONCE")).count(), 1);
}

#[test]
fn what_cannot_be_run_gets_a_clear_refusal() {
    let mut sandbox = Sandbox::start(&[]);
    for (args, code, complaint) in [
        (&[][..], 2, "standard input holds no SQL"),
        (&[" ; "], 2, "holds no SQL"),
        (&["--file", "missing.sql"], 2, "cannot read missing.sql"),
        (&["missing.sql"], 2, "cannot read missing.sql"),
        (&["--role", "a b", "SELECT 1"], 2, "double quotes"),
        (&["--role", "nobody", "SELECT 1"], 1, "NOBODY"),
        (&["--warehouse", "nowhere", "SELECT 1"], 1, "cannot use warehouse NOWHERE"),
    ] {
        Ended::of(&mut sql(&sandbox, args)).exits(code).complains(complaint);
    }
    sandbox.process.signal("TERM");
    Ended::of(&mut sql(&sandbox, &["SELECT 1"])).complains("sandbox").exits(1);
}

#[test]
fn a_folder_that_is_no_sandboxs_is_refused_without_showing_a_token() {
    let folder = TempDir::new().unwrap();
    let run = || {
        Ended::of(evergrant(&["sql", "SELECT 1", "--data"]).arg(folder.path()))
            .exits(2)
            .complains("sandbox.json")
    };
    run();
    for text in [r#""hunter2""#, r#"{"snowflake_url": "hunter2", "admin_token": "hunter2"}"#] {
        save(&folder, "sandbox.json", text);
        assert!(!run().stderr.contains("hunter2"));
    }
}
