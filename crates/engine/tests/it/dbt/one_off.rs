//! `--param`, `--date` and `--full-refresh` for the versions that are no dbt project.

use super::*;

/// It divides by zero on the 13th.
const APPENDS: &str = "BEGIN
  CREATE TABLE IF NOT EXISTS {{ output('mine') }} (MARK VARCHAR);
  INSERT INTO {{ output('mine') }} SELECT {{ param('label') }} || (DAY({{ run_date() }}) + 0 / (DAY({{ run_date() }}) - 13))::INT;
END";

async fn shop(logic: &str) -> Shop {
    let edits: Files = &[
        ("dbt: p", logic),
        ("pos.sales", "sales"),
        ("default: usual}", "default: '+'}, run_date: {type: date}"),
        ("[marts]", "[mine]"),
        ("orgs:", "  copy: {versions: {1: {models: c, sources: {t: {app: shop, model: mine}}}}}\norgs:"),
        (
            "{version: 1}}",
            "{version: 1, variants: {default: {timezone: Pacific/Kiritimati}}}, copy: {version: 1}}",
        ),
    ];
    let more: Files = &[
        ("appends.sql", APPENDS),
        (
            "m/mine.sql",
            "SELECT {{ param('label') }} || {{ run_date() }} || ' ' || {{ param('run_date') }} AS MARK",
        ),
        ("c/copied.sql", "SELECT * FROM {{ source('t') }}"),
    ];
    Shop::with(files_of(edits, more)).await
}

#[tokio::test]
async fn models_get_one_off_values_and_the_runs_date_and_no_other_app_builds_on_those() {
    let shop = shop("models: m").await;
    let run = shop.succeeds_with(json!({"params": {"LABEL": "it's "}, "date": "2026-01-05"})).await;
    assert_eq!(json!(run.one_off), json!({"label": "it's ", "run_date": "2026-01-05"}));
    assert_eq!(shop.seen("MINE").await, "it's 2026-01-05 2026-01-05");
    shop.assert_runs("acme/copy/default").await;
    let today = shop.runs().await.pop().unwrap().queued_at.in_tz("Pacific/Kiritimati").unwrap().date();
    assert_eq!(shop.marks(VIEWER, "ACME__DB.COPY__DEFAULT.COPIED").await, format!("+{today} {today}"));

    for (params, why) in
        [(json!({"lable": "x"}), "did you mean `label`"), (json!({"run_date": "soon"}), "takes a date")]
    {
        let request = RunRequest { params: serde_json::from_value(params).unwrap(), ..run_request(ACME) };
        assert!(shop.engine.start_run(&admin(), &request).await.unwrap_err().to_string().contains(why));
    }
}

#[tokio::test]
async fn a_scheduled_runs_date_is_its_slots_however_late_it_starts() {
    let shop = shop("models: m").await;
    shop.patch(json!({"orgs": {"acme": {"installs": {"shop": {"variants": {"default": {"schedule": "30 23 1 * *"}}}}}}})).await;
    let slot = shop.engine.schedules(&admin(), &org("acme")).await.unwrap().remove(0).next_at.unwrap();
    shop.advance_to(slot + HOUR * 30);
    shop.settle().await;
    shop.finish_open_runs().await;
    let day = slot.in_tz("Pacific/Kiritimati").unwrap().date();
    assert_eq!((day.day(), shop.seen("MINE").await), (1, format!("+{day} {day}")));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_backfill_runs_in_order_and_stops_at_a_failure_and_a_procedure_keeps_its_state_through_one_off_params()
 {
    let shop = shop("procedure: {file: appends.sql}").await;
    let request = RunRequest { date: Some("2026-01-11..2026-01-14".into()), ..run_request(ACME) };
    shop.engine.start_backfill(&admin(), &request).await.unwrap();
    shop.finish_open_runs().await;
    let ends =
        Vec::from_iter(shop.runs().await.iter().map(|run| format!("{} {}", &run.run_date[8..], run.status)));
    assert_eq!(
        (ends.join(", "), &*shop.seen("MINE").await),
        ("11 succeeded, 12 succeeded, 13 failed, 14 cancelled".into(), "+11 +12")
    );

    for label in ["?", "@"] {
        shop.succeeds_with(json!({"date": "2026-01-20", "params": {"label": label}})).await;
        assert_eq!(shop.seen("MINE").await, format!("+11 +12 {label}20"));
    }
    assert_eq!(shop.retained().await, [""; 0]);
    shop.succeeds_with(json!({"date": "2026-01-21"})).await;
    assert_eq!((&*shop.seen("MINE").await, shop.retained().await.len()), ("+11 +12 +21", 0));

    shop.succeeds_with(json!({"date": "2026-01-22", "full_refresh": true})).await;
    let [kept] = &shop.retained().await[..] else { panic!("{:?}", shop.findings().await) };
    assert_eq!(
        [shop.seen("MINE").await, shop.marks("EVERGRANT", &format!("{OUTPUT}.{kept}")).await],
        ["+22", "+11 +12 +21"]
    );
    shop.assert_green().await;
}
