//! SQL files and their Jinja.

use evergrant_catalog::{Logic, Piece};

use crate::folder::*;

/// The model that `text` gives, with its holes in angle brackets.
fn model(text: &str) -> String {
    let catalog = Folder::sample()
        .edit("apps/delays/app.yaml", "models: v2/", "models: v2/\n        publish: late_by_lane")
        .write(LANE, text)
        .catalog();
    let Logic::Models(models) =
        &catalog.apps[&"delays".parse::<evergrant_core::Key>().unwrap()].versions[&2].logic
    else {
        panic!()
    };
    let template = &models[&"late_by_lane".parse().unwrap()];
    assert_eq!(template.text, text);
    let show = |piece: &Piece| {
        if let Piece::Sql(sql) = piece {
            sql.clone()
        } else {
            format!("<{piece:?}>").replace("Alias(\"", "").replace("ParamName(\"", "").replace("\")", "")
        }
    };
    template.pieces.iter().map(show).collect()
}

#[test]
fn plain_jinja_runs_and_calls_become_holes() {
    for (text, sql) in [
        ("SELECT {{org()}}, {{- param(\"Min-Hours\") -}} ::INT", "SELECT <Org>,<Param(min_hours)>::INT"),
        (
            "{# {{ config() }} #}\n{% set t = source('lanes') %}\nselect * from {{ t }}",
            "select * from <Source(lanes)>",
        ),
        (
            "{% for t in ['lanes', 'shipments'] %}SELECT 1 FROM {{ source(t) }}{{ ' UNION ' if not loop.last }}{% endfor %}",
            "SELECT 1 FROM <Source(lanes)> UNION SELECT 1 FROM <Source(shipments)>",
        ),
        (
            "{% macro all(t) %}SELECT * FROM {{ t }}{% endmacro %}{{ all(source('lanes')) }}",
            "SELECT * FROM <Source(lanes)>",
        ),
        (
            "{% set n %}{{ param('min_hours') }}{% endset %}SELECT {{ n }}, {{ n }}",
            "SELECT <Param(min_hours)>, <Param(min_hours)>",
        ),
        ("{% for target in ['a'] %}SELECT {{ target | upper }}{% endfor %}", "SELECT A"),
        ("{% if true %}{% set config = {'a': {'b': 1}} %}{% endif %}SELECT {{ config.a.b }}", "SELECT 1"),
        (
            "{% set names = {'a': 'b'} %}SELECT {% for x, y in names.items() %}{{ x }} {{ y.upper() }}{% endfor %}",
            "SELECT a B",
        ),
        ("SELECT {% raw %}'{{ var(1) }}'{% endraw %}, {{ '1 < 2' }}", "SELECT '{{ var(1) }}', 1 < 2"),
        ("(WITH a AS (SELECT 1) SELECT * FROM a)", "(WITH a AS (SELECT 1) SELECT * FROM a)"),
    ] {
        assert_eq!(model(text), sql);
    }
}

#[test]
fn what_follows_the_query_is_dropped() {
    for tail in [
        ";",
        " ;\n\n",
        "; -- it's done",
        ";;\n/* done; */\n",
        " // done",
        "\n-- ;\n;",
        ";\n-- {{ ref('gone') }}",
        "\u{a0}\n",
    ] {
        assert_eq!(
            model(&format!("SELECT * FROM {{{{ source('lanes') }}}}{tail}")),
            "SELECT * FROM <Source(lanes)>"
        );
    }
}

#[test]
fn marks_inside_quotes_and_comments_are_text() {
    let sql = "-- it's; (\nSELECT 'a;''--', 'b\\';', \"c;(\", $$d';$$, e$$f /* ; */, 'é;'";
    assert_eq!(model(sql), sql);
}

#[test]
fn a_no_break_space_is_a_space_outside_quotes() {
    assert_eq!(model("\u{a0}SELECT\u{a0}'1\u{a0}kg'"), "SELECT '1\u{a0}kg'");
}

#[test]
fn a_call_in_a_comment_leaves_no_hole() {
    let text = "SELECT 1\n-- WHERE N > {{ param('gone') }}\n/* {{ org() }} */ FROM {{ source('lanes') }}";
    assert_eq!(model(text), "SELECT 1\n-- WHERE N > …\n/* … */ FROM <Source(lanes)>");
}

#[test]
fn each_thing_that_a_template_cannot_do_is_one_fault_at_its_line() {
    let (hours, table) = ("{{ param('min_hours') }}", "{{ source('shipments') }}");
    let faults = one_fault_each(&[
        (LANE, "SELECT", "{{ config(materialized='view') }} SELECT", "dbt's `config`"),
        (LANE, hours, "{{ var('min_hours', 1) }}", "dbt's `var`"),
        (LANE, hours, "{{ env_var('HOURS') | int }}", "dbt's `env_var`"),
        (LANE, table, "{{ this }}", "dbt's `this`"),
        (LANE, "GROUP", "{% if is_incremental() %}AND 1{% endif %} GROUP", "dbt's `is_incremental`"),
        (LANE, "GROUP", "{% if false %}{{ target.name }}{% endif %} GROUP", "dbt's `target`"),
        (LANE, table, "{{ source('freight', 'shipments') }}", "source('alias')"),
        (LANE, table, "{{ ref('late', v=2) }}", "this version only"),
        (LANE, "LANE_ID", "{{ dbt_utils.star(source('lanes')) }}", "`dbt_utils.star` is a package's macro"),
        (LANE, hours, "{{ to_hours('x') }}", "unknown macro"),
        (LANE, table, "{{ sources('shipments') }}", "did you mean `source`"),
        (LANE, table, "{{ source(shipments) }}", "one name, in quotes"),
        (LANE, table, "{{ source() }}", "takes one name"),
        (LANE, table, "{{ source('a b') }}", "only the letters"),
        (LANE, table, "{{ source('shipments') | upper }}", "cannot test, filter"),
        (LANE, table, "{% set t = source('shipments') %}{{ t[1:] }}", "alters"),
        (LANE, table, "{{ source('shipments') }", "syntax error"),
        (LANE, table, "{% include 'other.sql' %}", "stands alone"),
        (LANE, table, "{{ source('shipments') }}_OLD", "against a name"),
        (LANE, hours, "{{\u{a0}org() }}", "no-break space"),
        (LANE, hours, "{{ min_hours }}", "undefined"),
        (LANE, hours, "{{ org }}", "call it"),
        (LANE, hours, "{{ none }}", "no value"),
        (LANE, hours, "'{{ param('min_hours') }}'", "inside quotes"),
        (LANE, hours, "$$ of {{ org() }} $$", "inside quotes"),
        (LANE, hours, "{{ param('min_hours') + 1 }}", "must stand alone"),
        (LANE, hours, "{{ org() | upper }}", "must stand alone"),
        (LANE, hours, "{% if org() == 'alpine' %}1{% else %}2{% endif %}", "must stand alone"),
        (LANE, hours, "{% set n = param('min_hours') %}{{ 1 if n > 5 else 2 }}", "must stand alone"),
        (
            LANE,
            hours,
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "too much work",
        ),
        (LANE, hours, "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        (LANE, hours, "{{ '1' * 2000000 }}", "1 MiB"),
        (LANE, hours, "'one", "never closed"),
        (LANE, "COUNT(*)", "COUNT(*", "never closed"),
        (LANE, "\nGROUP", "; SELECT 1\nGROUP", "several statements"),
        (LANE, "SELECT", "CREATE TABLE T AS SELECT", "not a query"),
        (ESTIMATE, "BEGIN", "CREATE PROCEDURE P() AS BEGIN", "does not start with BEGIN"),
        (ESTIMATE, "END", "", "does not end with END"),
    ]);
    insta::assert_snapshot!(faults);
}

#[test]
fn a_model_of_comments_alone_is_empty() {
    Folder::sample().write(LANE, "-- later\n").only_fault("this model is empty");
}
