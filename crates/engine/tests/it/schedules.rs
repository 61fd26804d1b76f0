//! Slots, on a clock that starts on Monday 2 March 2026 at 09:00 UTC.

use std::time::Duration;

use evergrant_api::*;
use evergrant_core::Mode;
use evergrant_engine::Error;

use crate::world::*;

/// One org, with a variant of one small app for each of `variants`.
async fn scheduled(variants: &str) -> World {
    let yaml = format!(
        "apps: {{a: {{versions: {{1: {{models: m}}}}}}}}\norgs: {{o: {{installs: {{a: {{version: 1, variants: {{{variants}}}}}}}}}}}"
    );
    let world = World::new(Setup::with(|settings| settings.pulse = HOUR * 100_000)).await;
    world.apply(catalog_of(&[("c.yaml", &yaml), ("m/one.sql", "SELECT 1 AS ONE")])).await;
    world
}

impl World {
    async fn pass_until(&self, time: &str) {
        self.pass(self.clock.now().duration_until(format!("2026-{time}Z").parse().unwrap()).unsigned_abs())
            .await;
    }

    /// No engine runs until then.
    async fn down_until(&mut self, time: &str) {
        self.advance_to(format!("2026-{time}Z").parse().unwrap());
        self.restart().await;
        self.pass(MINUTE).await;
    }

    /// Each scheduled run's start, in UTC. All have succeeded.
    async fn starts(&self) -> Vec<String> {
        let runs = self.runs().await;
        assert!(runs.iter().all(|run| run.status == RunStatus::Succeeded), "{runs:#?}");
        let scheduled = runs.iter().filter(|run| run.trigger == Trigger::Scheduled);
        scheduled.map(|run| run.queued_at.strftime("%m-%dT%H:%M").to_string()).collect()
    }
}

#[tokio::test]
async fn only_a_variant_with_slots_has_a_next_run() {
    let world = scheduled("v: {schedule: weekly}, w: {schedule: never}, x: {}").await;
    let next = world.engine.schedules(&admin(), &Filter::default()).await.unwrap();
    assert_eq!(Vec::from_iter(next.iter().map(|it| it.next_at.is_some())), [true, false]);
}

#[tokio::test]
async fn a_time_that_the_clock_change_skips_or_repeats_runs_once() {
    let world = scheduled("v: {schedule: '30 2 28-30 3 *', timezone: Europe/Oslo}, w: {schedule: '30 2 24-26 10 *', timezone: Europe/Oslo}").await;
    world.pass_until("11-01T00:00").await;
    assert_eq!(
        world.starts().await,
        ["03-28T01:30", "03-29T01:00", "03-30T00:30", "10-24T00:30", "10-25T00:30", "10-26T01:30"]
    );
}

#[tokio::test]
async fn a_restart_between_the_two_repeated_hours_adds_no_run() {
    for (up_until, start) in [("10-25T00:45", "10-25T00:30"), ("10-25T00:15", "10-25T01:10")] {
        let mut world = scheduled("v: {schedule: '30 2 25 10 *', timezone: Europe/Oslo}").await;
        world.pass_until(up_until).await;
        world.down_until("10-25T01:10").await;
        world.pass_until("10-26T00:00").await;
        assert_eq!(world.starts().await, [start]);
    }
}

#[tokio::test]
async fn months_end_where_they_do() {
    let cases = [
        ("'0 23 L * *'", vec!["03-31T23:00", "04-30T23:00", "05-31T23:00"]),
        ("'0 6 31 * *'", vec!["03-31T06:00", "05-31T06:00"]),
        ("monthly, timezone: Pacific/Auckland", vec!["03-31T11:00", "04-30T12:00", "05-31T12:00"]),
    ];
    for (schedule, starts) in cases {
        let world = scheduled(&format!("v: {{schedule: {schedule}}}")).await;
        world.pass_until("06-02T00:00").await;
        assert_eq!(world.starts().await, starts, "{schedule}");
    }
}

#[tokio::test]
async fn slots_missed_in_downtime_become_one_run() {
    let mut world = scheduled("v: {schedule: daily}").await;
    world.down_until("03-07T10:00").await;
    world.pass_until("03-08T10:00").await;
    assert_eq!(world.starts().await, ["03-07T10:00", "03-08T00:00"]);
    let late = world.runs().await.remove(0);
    assert_eq!(
        (late.missed_slots, late.slot.unwrap().to_string().as_str(), late.actor.as_str()),
        (4, "2026-03-07T00:00:00Z", "schedule")
    );
}

#[tokio::test]
async fn slots_that_come_during_a_long_run_leave_one_run_waiting() {
    let world = scheduled("v: {schedule: '* * * * *'}").await;
    world.account.fault("^CALL", "hang", 1).await;
    world.pass(MINUTE * 5 + Duration::from_secs(10)).await;
    assert_eq!(
        Vec::from_iter(world.runs().await.iter().map(|run| run.status)),
        [RunStatus::Running, RunStatus::Queued]
    );
}

#[tokio::test]
async fn a_pause_outlasts_edits_and_restarts_and_its_slots_are_not_made_up_for() {
    let mut world = scheduled("v: {schedule: daily}").await;
    let of = |target: &str| PauseRequest { target: Some(target.into()), ..PauseRequest::default() };
    assert!(matches!(world.engine.pause(&admin(), &of("o/b")).await, Err(Error::NotFound(_))));
    assert!(matches!(
        world.engine.pause(&admin(), &PauseRequest::default()).await,
        Err(Error::BadRequest(_))
    ));
    world.engine.pause(&admin(), &of("O")).await.unwrap();
    let mut catalog = world.store.catalog(1).await.unwrap();
    catalog.orgs.get_mut(&key("o")).unwrap().title = Some("Edited".into());
    world.apply(catalog).await;
    world.down_until("03-04T10:00").await;
    world.assert_runs("o/a/v").await;
    let listed = world.engine.schedules(&admin(), &org("o")).await.unwrap().remove(0);
    assert_eq!((listed.next_at, listed.paused.unwrap().target.as_str()), (None, "o"));

    assert!(matches!(world.engine.resume(&admin(), &of("o/a/v")).await, Err(Error::Conflict(_))));
    assert_eq!(
        world
            .engine
            .resume(&admin(), &PauseRequest { all: true, ..PauseRequest::default() })
            .await
            .unwrap()
            .len(),
        1
    );
    world.pass_until("03-05T10:00").await;
    assert_eq!(world.starts().await, ["03-05T00:00"]);

    world.settings.mode = Mode::Observe;
    world.down_until("03-07T10:00").await;
    world.assert_runs("o/a/v").await;
    assert_eq!(world.starts().await.len(), 1, "observe mode starts no scheduled run");
}

#[tokio::test]
async fn two_engines_start_one_run_for_a_slot() {
    let world = scheduled("v: {schedule: daily}").await;
    let other = world.replica(&world.account.url()).await;
    world.clock.advance(HOUR * 15);
    let (first, second) = tokio::join!(world.engine.work_off(), other.work_off());
    first.and(second).unwrap();
    world.pass(MINUTE).await;
    assert_eq!((world.starts().await.len(), world.calls().await.len()), (1, 1));
}

#[tokio::test]
async fn runs_that_are_due_together_line_up_one_org_after_another() {
    let mut catalog = sample(&["alpine", "fjord"]);
    for (_, org) in catalog.orgs.iter_mut() {
        let variants = org.installs.get_mut(&key("delays")).unwrap().variants.values_mut();
        variants.for_each(|it| (it.schedule, it.timezone) = (Some("5 9 * * *".into()), None));
    }
    let world = World::new(Setup::with(|settings| settings.runs.limits.in_all = 1)).await;
    world.apply(catalog).await;
    world.pass(MINUTE * 6).await;
    let runs = world.runs().await;
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run.org)), ["alpine", "fjord", "alpine"]);
    assert!(runs.iter().all(|run| run.status == RunStatus::Succeeded));
}
