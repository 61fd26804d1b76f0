//! Each cause, staged from outside while the engine only observes, so that no repair hides a wrong answer.

use evergrant_api::{Cause::*, Diagnosis, RunStatus, WhyRequest};
use evergrant_core::Mode;

use crate::world::*;

pub const DELAYS: &str = "alpine/delays/default";
pub const FUEL: &str = "alpine/fuel_cost/default";
pub const LANES: &str = "FREIGHT.TRACKING.LANES";
const DIESEL: &str = "FREIGHT.PRICES.DIESEL";
const DATA: &str = "freight-data@example.com";
const PRICING: &str = "pricing@example.com";
const APP: &str = "analytics@example.com";
const ORG: &str = "alpine@example.com";

/// Spells out the names that the scripts abbreviate.
pub fn script(text: &str) -> String {
    let names = [
        ("$shipments", SHIPMENTS),
        ("$lanes", LANES),
        ("$diesel", DIESEL),
        ("$proxy", PROXY),
        ("$watched", "FREIGHT__PRICES__DIESEL__ROLE"),
        ("$runner", "ALPINE__F_APPS_RUNNER"),
        ("$reader", "ALPINE__DELAYS_APP__2__READER"),
        ("$procedure", "ALPINE__DB.DELAYS.DELAYS_2(VARCHAR, VARCHAR, VARCHAR, NUMBER)"),
    ];
    names.iter().fold(text.into(), |text: String, (short, name)| text.replace(short, name))
}

pub fn layers(diagnosis: &Diagnosis) -> String {
    assert_eq!(Vec::from_iter(diagnosis.layers.iter().map(|it| it.layer)), [1, 2, 3]);
    diagnosis.layers.iter().map(|layer| layer.ok.map_or('?', |ok| if ok { '+' } else { '-' })).collect()
}

impl World {
    /// Alpine and fjord, set up, run once and then only observed.
    pub async fn observing(setup: Setup) -> World {
        let mut world = World::green(setup, &["alpine", "fjord"]).await;
        world.assert_runs(DELAYS).await;
        world.stop_repairing().await;
        world
    }

    pub async fn stop_repairing(&mut self) {
        self.settings.mode = Mode::Observe;
        self.restart().await;
        self.settle().await;
    }

    pub async fn fail_calls(&self, error: &str, times: u64) {
        self.account.fail_with("^CALL [A-Z_]+[.]", error, times).await;
    }

    pub async fn ask(&self, request: WhyRequest) -> Diagnosis {
        self.engine.why(&admin(), &request).await.unwrap()
    }

    pub async fn why(&self, path: &str) -> Diagnosis {
        let [org, app, variant] =
            Vec::from_iter(path.split('/').map(|part| Some(part.to_owned()))).try_into().unwrap();
        self.ask(WhyRequest { org, app, variant, ..WhyRequest::default() }).await
    }

    pub async fn why_run(&self, id: &str) -> Diagnosis {
        self.ask(WhyRequest { run: Some(id.into()), ..WhyRequest::default() }).await
    }

    pub async fn why_error(&self, org: &str, error: &str) -> Diagnosis {
        self.ask(WhyRequest { org: Some(org.into()), error: Some(error.into()), ..WhyRequest::default() })
            .await
    }

    /// Each statement as it is printed, as the role that is named.
    pub async fn run_fix(&self, diagnosis: &Diagnosis) {
        for statement in &diagnosis.fix_sql {
            self.account.sql(diagnosis.run_as.as_ref().unwrap(), statement).await;
        }
    }
}

struct Stage {
    variant: &'static str,
    /// Run as the admin.
    script: &'static str,
    cause: evergrant_api::Cause,
    table: Option<&'static str>,
    layers: &'static str,
    contact: &'static str,

    /// In the summary or a note.
    says: &'static str,
    /// Set where no fix is expected.
    undo: Option<&'static str>,
}

const LAYER_2: Stage = Stage {
    variant: DELAYS,
    script: "",
    cause: ProxySelectMissing,
    table: Some(SHIPMENTS),
    layers: "+-+",
    contact: DATA,

    says: "",
    undo: Option::None,
};
const WATCHED: Stage = Stage { variant: FUEL, table: Some(DIESEL), contact: PRICING, ..LAYER_2 };
const OWN: Stage = Stage { table: Option::None, layers: "+++", contact: APP, ..LAYER_2 };

/// What looks the same with and without MANAGE GRANTS.
const ANYWHERE: &[Stage] = &[
    Stage { script: "REVOKE SELECT ON TABLE $shipments FROM ROLE $proxy", says: "lacks SELECT", ..LAYER_2 },
    Stage { script: "REVOKE SELECT ON TABLE $diesel FROM ROLE $watched", ..WATCHED },
    Stage {
        script: "REVOKE INSERT ON TABLE RESEARCH.LOGS.ESTIMATES FROM ROLE ESTIMATES_WRITER",
        table: Some("RESEARCH.LOGS.ESTIMATES"),
        contact: "research@example.com",
        says: "lacks INSERT",
        ..WATCHED
    },
    Stage {
        script: "REVOKE USAGE ON SCHEMA FREIGHT.PRICES FROM ROLE $watched",
        cause: ContainerUsageMissing,
        ..WATCHED
    },
    Stage {
        variant: FUEL,
        script: "REVOKE USAGE ON SCHEMA FREIGHT.TRACKING FROM ROLE $proxy; REVOKE USAGE ON SCHEMA FREIGHT.TRACKING FROM ROLE FREIGHT__TRACKING__LANES__ROLE",
        cause: ContainerUsageMissing,
        ..LAYER_2
    },
    Stage {
        script: "DROP ROLE $proxy",
        says: "Version 1 of delays reads",
        cause: ProxyRoleMissing,
        layers: "+--",
        ..LAYER_2
    },
    Stage {
        script: "REVOKE ROLE $proxy FROM ROLE $runner",
        cause: RunnerGrantMissing,
        layers: "++-",
        says: "still held by fjord",
        ..LAYER_2
    },
    Stage {
        script: "REVOKE ROLE $proxy FROM ROLE $runner; REVOKE SELECT ON TABLE $shipments FROM ROLE $proxy",
        layers: "+--",
        says: "does not hold",
        ..LAYER_2
    },
    Stage { script: "DROP PROCEDURE $procedure", cause: ProcedureMissing, says: "does not exist", ..OWN },
    Stage {
        script: "REVOKE USAGE ON PROCEDURE $procedure FROM ROLE $runner",
        cause: ProcedureMissing,
        says: "lacks USAGE",
        ..OWN
    },
    Stage { script: "DROP WAREHOUSE ALPINE__WH", cause: WarehouseUnavailable, contact: ORG, ..OWN },
    Stage {
        script: "REVOKE SELECT ON TABLE ALPINE__DB.DELAYS__DEFAULT.LATE_BY_LANE FROM ROLE $reader",
        cause: ReaderAccessMissing,
        ..OWN
    },
];

const WITH_MANAGE_GRANTS: &[Stage] = &[
    Stage {
        script: "CREATE OR REPLACE TABLE $shipments AS SELECT * FROM $shipments",
        says: "was rebuilt",
        ..LAYER_2
    },
    Stage {
        script: "CREATE OR REPLACE ROLE $proxy",
        says: "CREATE ROLE IF NOT EXISTS",
        cause: ProxyRoleRecreated,
        layers: "+--",
        ..LAYER_2
    },
    // A role that was recreated long ago is not why a grant has gone today.
    Stage {
        script: "REVOKE ROLE $proxy FROM ROLE $runner",
        cause: RunnerGrantMissing,
        layers: "++-",
        ..LAYER_2
    },
    Stage { script: "CREATE OR REPLACE ROLE $watched", cause: ProxyRoleRecreated, layers: "+--", ..WATCHED },
    Stage { script: "DROP ROLE $watched", cause: ProxyRoleMissing, layers: "+--", ..WATCHED },
    Stage {
        script: "ALTER TABLE $lanes RENAME TO FREIGHT.TRACKING.\"lanes\"",

        cause: TableMissing,
        table: Some(LANES),
        says: "renamed to FREIGHT.TRACKING.\"lanes\"",
        ..LAYER_2
    },
    Stage {
        script: "CREATE RESOURCE MONITOR CAP WITH CREDIT_QUOTA = 0 TRIGGERS ON 100 PERCENT DO SUSPEND; ALTER WAREHOUSE ALPINE__WH SET RESOURCE_MONITOR = CAP",
        undo: Some("ALTER WAREHOUSE ALPINE__WH UNSET RESOURCE_MONITOR"),
        cause: WarehouseUnavailable,
        contact: ORG,
        says: "quota",
        ..OWN
    },
    Stage {
        script: "CREATE OR REPLACE ROLE $runner",
        cause: LoginRefused,
        layers: "++-",
        contact: "",
        ..OWN
    },
];

const BARRED: Stage = Stage { cause: RegrantRightMissing, ..LAYER_2 };
const WITHOUT_MANAGE_GRANTS: &[Stage] = &[
    Stage {
        script: "CREATE OR REPLACE TABLE $shipments AS SELECT * FROM $shipments",
        layers: "--+",
        says: "cannot tell whether",
        ..BARRED
    },
    Stage {
        variant: FUEL,
        script: "REVOKE ROLE $watched FROM ROLE EVERGRANT CASCADE",
        table: Some(DIESEL),
        contact: PRICING,
        layers: "-?-",
        ..BARRED
    },
    // Layer 1 is broken, but not where the engine needs it now.
    Stage {
        script: "REVOKE SELECT ON TABLE $shipments FROM ROLE EVERGRANT CASCADE; GRANT SELECT ON TABLE $shipments TO ROLE $proxy;
            REVOKE ROLE $proxy FROM ROLE $runner",
        cause: RunnerGrantMissing,
        layers: "-+-",
        ..LAYER_2
    },
];

async fn play(setup: Setup, stages: &[Stage]) {
    let world = World::observing(setup).await;
    for stage in stages {
        let Stage { variant, script: staged, cause, .. } = *stage;
        // Snowflake shows times to the millisecond, so the change must come later than that after the last read.
        world.clock.advance(MINUTE / 60);
        world.outside(ADMIN, &script(staged)).await;
        let mark = world.mark().await;
        let found = world.why(variant).await;
        let sent = world.sent(mark).await;
        assert!(
            sent.len() < 16 + 7 * found.sources.len() && !sent.iter().any(|it| is_write(&it.sql)),
            "{staged}: {sent:#?}"
        );
        assert_eq!(
            (
                found.cause,
                found.table.as_deref(),
                layers(&found).as_str(),
                found.contact.as_deref(),
                found.retry_helps,
                found.custom
            ),
            (
                cause,
                stage.table,
                stage.layers,
                Some(stage.contact).filter(|it| !it.is_empty()),
                false,
                variant == FUEL
            ),
            "{staged}: {found:#?}"
        );
        assert!(
            found.notes.iter().chain([&found.summary]).any(|text| text.contains(stage.says)),
            "{staged}: {found:#?}"
        );
        assert_eq!(
            (found.fix_sql.is_empty(), found.engine_agreed),
            (stage.undo.is_some(), stage.says == "quota"),
            "{staged}"
        );

        if cause != ReaderAccessMissing {
            let run = world.run(variant).await;
            assert_eq!(
                (run.status, run.diagnosis.map(|it| it.cause), run.earlier_attempts),
                (RunStatus::Failed, Some(cause), vec![]),
                "{staged}"
            );
            let pasted = world.why_error("alpine", &run.error.unwrap()).await;
            assert_eq!(pasted.cause, cause, "{staged}: {pasted:#?}");
            let seen = world.why(variant).await;
            assert_eq!(
                (seen.cause, seen.disagreements),
                (cause, vec![]),
                "{staged}: after the pre-flight has seen it"
            );
        }
        world.run_fix(&found).await;
        world.outside(ADMIN, &script(stage.undo.unwrap_or_default())).await;
        // The sandbox's times run a little ahead of a clock that stands still.
        world.clock.advance(MINUTE / 60);
        let mended = world.why(variant).await;
        assert_eq!((mended.cause, layers(&mended).as_str()), (None, "+++"), "{staged}: {mended:#?}");
        world.assert_runs(variant).await;
        if staged.contains("LANES__ROLE") {
            world.run_fix(&world.why(DELAYS).await).await;
        }
        world.observe().await;
    }
}

#[tokio::test]
async fn each_cause_is_named_and_its_fix_works() {
    play(Setup::default(), ANYWHERE).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn each_cause_is_named_and_its_fix_works_without_manage_grants() {
    play(Setup::least_privilege(), ANYWHERE).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn manage_grants_tells_what_is_gone_from_what_was_made_anew() {
    play(Setup::default(), WITH_MANAGE_GRANTS).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_lost_right_is_the_cause_only_where_it_stops_the_repair() {
    play(Setup::least_privilege(), WITHOUT_MANAGE_GRANTS).await;
}

#[tokio::test]
async fn the_causes_that_only_an_error_shows_are_named() {
    let world = World::observing(Setup::default()).await;
    let incident = "SQL execution internal error:\nProcessing aborted due to error 300010:7; incident 9.";
    let foreign = "SQL compilation error:\nObject 'FREIGHT.PRICES.DIESEL' does not exist or not authorized.";
    let cases = [
        (incident, ServiceBlip, Option::None, Option::None),
        (foreign, UndeclaredSource, Some(DIESEL), Some(APP)),
        ("Division by zero", AppError, Option::None, Some(APP)),
    ];
    for (error, cause, table, contact) in cases {
        world.fail_calls(error, 2).await;
        let run = world.run(DELAYS).await;
        world.account.clear_faults().await;
        for found in [*run.diagnosis.unwrap(), world.why(DELAYS).await, world.why_run(&run.id).await] {
            let verdict = (found.cause, found.table.as_deref(), found.contact.as_deref(), found.retry_helps);
            assert_eq!(verdict, (cause, table, contact, false), "{error}");
            assert_eq!(
                (layers(&found).as_str(), found.fix_sql.len(), found.engine_agreed),
                ("+++", 0, true),
                "{error}"
            );
        }
    }
    assert_eq!(world.why_error("alpine", "the numbers look odd").await.cause, Unknown);
}
