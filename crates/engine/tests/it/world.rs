//! An engine, its store and a sandbox account on one test clock, set up with the sample platform.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use evergrant_api::*;
use evergrant_catalog::Catalog;
use evergrant_core::{Ident, Key, *};
use evergrant_engine::{Access, Engine, KeyMaker, Parts, Settings};
use evergrant_harness::{Account, Logged, TestClock};
use evergrant_sandbox::Options;
use evergrant_snowflake::Strength;
use evergrant_sqlapi::{Client, Credential, KeyPair, Login};
use evergrant_store::Store;
use tempfile::TempDir;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const ADMIN: &str = "ACCOUNTADMIN";
/// The role that owns the sample's sources.
pub const OWNER: &str = "FREIGHT_DATA";
pub const SHIPMENTS: &str = "FREIGHT.TRACKING.SHIPMENTS";
pub const GROUP: &str = "EVERGRANT__GROUP_1";
/// Held by alpine, fjord and prairie.
pub const PROXY: &str = "FREIGHT__TRACKING__SHIPMENTS__ROLE";
pub const PRIVATE: &str = "TIDEWATER_TMS.EXPORT.SHIPMENTS";
pub const SELECT_SHIPMENTS: &str =
    "snowflake:grant:SELECT:table:FREIGHT.TRACKING.SHIPMENTS:role:FREIGHT__TRACKING__SHIPMENTS__ROLE";

/// Account parameters that change what statements mean. The tests' own user is spared them.
pub const AWKWARD: &str = "ALTER USER ADMIN SET AUTOCOMMIT = TRUE QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE ROWS_PER_RESULTSET = 0; \
    ALTER ACCOUNT SET AUTOCOMMIT = FALSE QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE ABORT_DETACHED_QUERY = TRUE \
    ROWS_PER_RESULTSET = 1 TIMEZONE = 'Pacific/Kiritimati'";

pub static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate().unwrap());

/// Every world gets the same keys in the same order, and none of them twice.
fn shared_keys() -> KeyMaker {
    static MADE: Mutex<Vec<KeyPair>> = Mutex::new(Vec::new());
    let taken = AtomicUsize::new(0);
    KeyMaker(Arc::new(move || {
        let (number, mut made) = (taken.fetch_add(1, Ordering::SeqCst), MADE.lock().unwrap());
        while made.len() <= number {
            made.push(KeyPair::generate()?);
        }
        Ok(made[number].clone())
    }))
}

fn sample_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../sample").join(name)
}

pub fn key(text: &str) -> Key {
    text.parse().unwrap()
}

/// The sample catalog with only these orgs, or with all.
pub fn sample(orgs: &[&str]) -> Catalog {
    let mut catalog = evergrant_catalog::load(&sample_file("catalog")).unwrap().catalog;
    catalog = catalog.with_orgs(|org| orgs.is_empty() || orgs.contains(&org.as_str()));
    // Slices have tests of their own.
    catalog.sources =
        catalog.sources.into_iter().filter(|(_, source)| source.tenant_column.is_none()).collect();
    catalog.apps.remove(&key("spend"));
    for (_, org) in catalog.orgs.iter_mut() {
        (_, org.tenant) = (org.installs.remove(&key("spend")), None);
    }
    if !catalog.orgs.contains_key(&key("tidewater")) {
        catalog.sources.remove(&PRIVATE.parse::<evergrant_core::Name>().unwrap());
    }
    catalog
}

/// A catalog from the text of its files, which go into one folder.
pub fn catalog_of(files: &[(&str, &str)]) -> Catalog {
    loaded_from(files).catalog
}

pub fn loaded_from(files: &[(&str, &str)]) -> evergrant_catalog::Loaded {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }
    evergrant_catalog::validate(folder.path()).unwrap_or_else(|report| panic!("{report}"))
}

pub fn org(org: &str) -> Filter {
    Filter { org: Some(org.into()), ..Filter::default() }
}

pub fn retry_of(Filter { org, app, id, .. }: Filter) -> RetryRequest {
    RetryRequest { org, app, id, ..RetryRequest::default() }
}

pub fn run_request(path: &str) -> RunRequest {
    let [org, app, variant] = path.split('/').map(Into::into).collect::<Vec<String>>().try_into().unwrap();
    RunRequest { org, app, variant, ..RunRequest::default() }
}

pub fn admin() -> Access {
    Access::admin()
}

/// `EVERGRANT_TEST_SEEDS=FROM..TO` tries other seeds than the `usual` ones.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(seeds) = std::env::var("EVERGRANT_TEST_SEEDS") else { return usual };
    let (from, to) = seeds.split_once("..").expect("EVERGRANT_TEST_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

pub fn is_write(sql: &str) -> bool {
    !["SHOW", "DESC", "SELECT", "EXPLAIN", "CALL EXPLAIN_PRIVILEGES"].iter().any(|verb| sql.starts_with(verb))
}

/// Which roles share a GRANT depends on timing.
pub fn one_role_each(sql: &str) -> Vec<String> {
    match sql.strip_prefix("GRANT ROLE ").and_then(|rest| rest.split_once(" TO ")) {
        Some((roles, to)) => roles.split(", ").map(|role| format!("GRANT ROLE {role} TO {to}")).collect(),
        None => vec![sql.into()],
    }
}

pub struct Setup {
    pub settings: Settings,
    pub manage_grants: bool,
    /// SQL that changes the account's parameters.
    pub parameters: Option<&'static str>,
    pub sigma: bool,
    pub sandbox: Options,
    pub store_url: Option<String>,
    pub clock: Arc<TestClock>,
    /// In place of `clock`.
    pub sandbox_clock: Option<Arc<dyn evergrant_sandbox::Clock>>,
}

impl Default for Setup {
    /// No sweep comes unless a test asks for one, so what is found was found by the pulse.
    fn default() -> Setup {
        let settings = Settings {
            sweep: HOUR * 100_000,
            costs: HOUR * 100_000,
            key_maker: shared_keys(),
            snowflake: evergrant_engine::AccountSettings {
                history_warehouse: Some(Ident::exact("EVERGRANT_WH")),
                ..Default::default()
            },
            ..Settings::default()
        };
        Setup {
            settings,
            manage_grants: true,
            parameters: std::env::var_os("EVERGRANT_TEST_AWKWARD_ACCOUNT").map(|_| AWKWARD),
            sigma: false,
            sandbox: Options::default(),
            store_url: None,
            clock: TestClock::new(),
            sandbox_clock: None,
        }
    }
}

impl Setup {
    pub fn sweeping() -> Setup {
        Setup::with(|settings| (settings.sweep, settings.pulse) = (HOUR, MINUTE * 5))
    }

    pub fn least_privilege() -> Setup {
        Setup { manage_grants: false, ..Setup::default() }
    }

    pub fn with(change: impl FnOnce(&mut Settings)) -> Setup {
        let mut setup = Setup::default();
        change(&mut setup.settings);
        setup
    }
}

pub struct World {
    pub clock: Arc<TestClock>,
    pub account: Account,
    pub engine: Engine,
    pub store: Store,
    pub settings: Settings,
    pub store_url: String,
    /// What a restart gives the engine besides the default account.
    pub other_accounts: BTreeMap<AccountKey, evergrant_engine::AccountParts>,
    _folder: TempDir,
}

pub fn parts(settings: &Settings, store: &Store, clock: &Arc<TestClock>, url: &str) -> Parts {
    let options = evergrant_sqlapi::Options {
        concurrency: settings.snowflake.concurrency,
        ..evergrant_sqlapi::Options::new(url, evergrant_sandbox::ACCOUNT)
    };
    Parts {
        other_accounts: Default::default(),
        settings: settings.clone(),
        store: store.clone(),
        client: Client::new(options, clock.clone()).unwrap(),
        login: Login::new("EVERGRANT", Credential::KeyPair(KEY.clone())),
        clock: clock.clone(),
        secrets_key: "a secrets key for the engine's tests".into(),
    }
}

impl World {
    pub async fn new(setup: Setup) -> World {
        let Setup {
            mut settings,
            manage_grants,
            parameters,
            sigma,
            sandbox,
            store_url,
            clock,
            sandbox_clock,
        } = setup;
        let folder = TempDir::new().unwrap();
        let script = |name| std::fs::read_to_string(sample_file(name)).unwrap();
        let role = &settings.snowflake.role;
        let init = [
            evergrant_snowflake::setup_sql(
                role,
                role,
                Some(&KEY.public_key()),
                if manage_grants { Strength::ManageGrants } else { Strength::LeastPrivilege },
                &Ident::exact("EVERGRANT_WH"),
            ),
            script("warehouse.sql"),
            "GRANT USAGE ON WAREHOUSE INGEST TO ROLE PUBLIC".into(),
            script("least-privilege.sql"),
        ];
        let init: Vec<&str> =
            init.iter().map(String::as_str).take(if manage_grants { 3 } else { 4 }).collect();

        let init = [init, Vec::from_iter(parameters)].concat();
        let account =
            Account::start_with(Options { clock: sandbox_clock.unwrap_or(clock.clone()), ..sandbox }, &init)
                .await;
        settings.sigma = sigma.then(|| {
            let api = evergrant_sigma::Credentials {
                id: account.sigma().client_id(),
                secret: account.sigma().client_secret().into(),
            };
            let organization = evergrant_sigma::Settings {
                other_accounts: Default::default(),
                account: evergrant_sandbox::ACCOUNT.into(),
                account_type: "View".into(),
            };
            evergrant_engine::SigmaSettings {
                client: evergrant_sigma::Options::new(account.url(), api),
                organization,
            }
        });
        let store_url =
            store_url.unwrap_or_else(|| format!("sqlite://{}", folder.path().join("store.db").display()));
        let store = Store::open(&store_url).await.unwrap();
        let engine = Engine::start(parts(&settings, &store, &clock, &account.url())).await.unwrap();
        World {
            clock,
            account,
            engine,
            store,
            settings,
            store_url,
            other_accounts: BTreeMap::new(),
            _folder: folder,
        }
    }

    /// With these orgs of the sample applied and green.
    pub async fn green(setup: Setup, orgs: &[&str]) -> World {
        let world = World::new(setup).await;
        world.apply(sample(orgs)).await;
        world.assert_green().await;
        world
    }

    /// A new process on the same store, which reaches Snowflake at `url`.
    pub async fn replica(&self, url: &str) -> Engine {
        let store = Store::open(&self.store_url).await.unwrap();
        let other_accounts = self.other_accounts.clone();
        Engine::start(Parts { other_accounts, ..parts(&self.settings, &store, &self.clock, url) })
            .await
            .unwrap()
    }

    /// Another installation, with an empty store, on the same account.
    pub async fn with_another_store(mut self) -> World {
        self.store_url = format!("sqlite://{}", self._folder.path().join("other.db").display());
        self.store = Store::open(&self.store_url).await.unwrap();
        self.restart().await;
        self
    }

    /// Goes on with a new store that has what `backup` has.
    pub async fn restore(&mut self, backup: &[u8]) {
        self.store_url =
            self._folder.path().join(format!("{}.db", uuid::Uuid::new_v4())).display().to_string();
        Store::restore(&self.store_url, self.clock.now(), backup).await.unwrap();
        self.store = Store::open(&self.store_url).await.unwrap();
        self.restart().await;
    }

    pub async fn restart(&mut self) {
        self.engine = self.replica(&self.account.url()).await;
    }

    pub async fn submit(&self, catalog: Catalog) -> Applied {
        self.engine
            .apply(&admin(), &Edit { catalog, prune: true, yes: true, force: true, ..Edit::default() })
            .await
            .unwrap()
    }

    pub async fn apply(&self, catalog: Catalog) {
        self.submit(catalog).await;
        self.settle().await;
    }

    pub async fn patch(&self, patch: serde_json::Value) -> Applied {
        let applied = self
            .engine
            .apply(&admin(), &Edit { patch: Some(patch), yes: true, ..Edit::default() })
            .await
            .unwrap();
        self.settle().await;
        applied
    }

    pub fn advance_to(&self, time: jiff::Timestamp) {
        self.clock.advance(self.clock.now().duration_until(time).try_into().unwrap_or_default());
    }

    /// What `--wait` does: works, through all tries, until the engine has nothing left that it can do.
    pub async fn settle(&self) {
        for _ in 0..200 {
            self.engine.work_off().await.unwrap();
            let Some(next) = self.store.awaited(None).await.unwrap().into_iter().map(|(_, due)| due).min()
            else {
                return;
            };
            self.advance_to(next.max(self.clock.now() + Duration::from_secs(1)));
        }
        panic!("the engine does not come to rest: {:?}", self.store.awaited(None).await);
    }

    /// Lets time pass, with the engine at work and nobody asking it anything.
    pub async fn pass(&self, time: Duration) {
        let end = self.clock.now() + time;
        loop {
            let now = self.clock.now();
            self.engine.work_off().await.unwrap();
            match self.store.due_after(now).await.unwrap().filter(|due| *due <= end) {
                Some(due) => self.advance_to(due),
                None => return self.advance_to(end),
            }
        }
    }

    pub async fn pulse(&self) {
        self.pass(self.settings.pulse).await;
        self.settle().await;
    }

    pub async fn observe(&self) {
        self.engine.observe(&admin()).await.unwrap();
        self.settle().await;
    }

    pub async fn retry(&self, filter: Filter) {
        self.engine.retry(&admin(), &retry_of(filter)).await.unwrap();
        self.settle().await;
    }

    /// A retry that also undoes a person's lock on this resource.
    pub async fn unlock(&self, name: &str) {
        self.engine
            .retry(&admin(), &RetryRequest { unlock: vec![name.into()], ..RetryRequest::default() })
            .await
            .unwrap();
        self.settle().await;
    }

    pub async fn accept(&self, finding: &Finding) {
        self.engine.accept(&admin(), &finding.id, None).await.unwrap();
        self.settle().await;
    }

    pub async fn start(&self, path: &str) -> Run {
        self.engine.start_run(&admin(), &run_request(path)).await.unwrap()
    }

    pub async fn reread(&self, run: &Run) -> Run {
        self.engine.run(&admin(), &run.id).await.unwrap()
    }

    /// Lets time pass until the run is over.
    pub async fn ended(&self, run: &Run) -> Run {
        for _ in 0..2000 {
            let now = self.clock.now();
            self.engine.work_off().await.unwrap();
            if self.reread(run).await.finished_at.is_some() {
                self.settle().await;
                return self.reread(run).await;
            }
            self.advance_to(self.store.due_after(now).await.unwrap().unwrap());
        }
        panic!("it does not end: {:#?}", self.reread(run).await);
    }

    pub async fn run(&self, path: &str) -> Run {
        self.ended(&self.start(path).await).await
    }

    /// Oldest first.
    pub async fn runs(&self) -> Vec<Run> {
        self.engine.runs(&admin(), &Filter::default()).await.unwrap().into_iter().rev().collect()
    }

    /// The CALLs that Snowflake has executed.
    pub async fn calls(&self) -> Vec<Logged> {
        self.account.log(0).await.into_iter().filter(|entry| entry.sql.starts_with("CALL")).collect()
    }

    pub async fn assert_runs(&self, path: &str) {
        let run = self.run(path).await;
        assert_eq!((run.status, run.error), (RunStatus::Succeeded, None), "{path}");
    }

    /// Someone else runs a script.
    pub async fn outside(&self, role: &str, script: &str) {
        for statement in evergrant_sandbox::split_script(script).unwrap() {
            self.account.sql_on(role, "INGEST", &statement.sql).await;
        }
    }

    pub async fn rebuild_shipments(&self) {
        self.outside(OWNER, &format!("CREATE OR REPLACE TABLE {SHIPMENTS} AS SELECT * FROM {SHIPMENTS}"))
            .await;
    }

    pub async fn can_read(&self, role: &str, table: &str) -> bool {
        self.account.try_sql_on(role, "INGEST", &format!("SELECT * FROM {table}")).await.is_ok()
    }

    pub async fn column(&self, sql: &str, column: &str) -> BTreeSet<String> {
        self.account.sql(ADMIN, sql).await.into_iter().filter_map(|mut row| row.remove(column)?).collect()
    }

    /// Without the engine's group role, which nobody holds.
    pub async fn holders(&self, role: &str) -> BTreeSet<String> {
        &self.column(&format!("SHOW GRANTS OF ROLE {role}"), "grantee_name").await - &[GROUP.into()].into()
    }

    /// Every role's privileges, every user's roles and every schema, as Snowflake lists them.
    pub async fn snapshot(&self) -> BTreeSet<String> {
        let mut statements = vec!["SHOW SCHEMAS IN ACCOUNT".to_owned(), "SHOW WAREHOUSES".to_owned()];
        for role in self.column("SHOW ROLES", "name").await {
            statements.extend([
                format!("SHOW GRANTS TO ROLE {role}"),
                format!("SHOW FUTURE GRANTS TO ROLE {role}"),
                format!("SHOW GRANTS OF ROLE {role}"),
            ]);
        }
        let mut facts = BTreeSet::new();
        for statement in statements {
            for row in self.account.sql(ADMIN, &statement).await {
                let cells = [
                    "privilege",
                    "granted_on",
                    "database_name",
                    "name",
                    "grantee_name",
                    "owner",
                    "options",
                    "size",
                ];
                facts
                    .insert(format!("{statement}: {:?}", cells.map(|cell| row.get(cell).cloned().flatten())));
            }
        }
        facts
    }

    /// The number of the last statement so far.
    pub async fn mark(&self) -> u64 {
        self.account.log(0).await.last().map_or(0, |entry| entry.seq)
    }

    pub async fn sent(&self, since: u64) -> Vec<Logged> {
        self.account.log(since).await.into_iter().filter(|entry| entry.user == "EVERGRANT").collect()
    }

    pub async fn writes(&self, since: u64) -> Vec<String> {
        self.sent(since)
            .await
            .iter()
            .filter(|it| is_write(&it.sql))
            .flat_map(|it| one_role_each(&it.sql))
            .collect()
    }

    pub async fn status(&self) -> Status {
        self.engine.status(&admin()).await.unwrap()
    }

    pub async fn causes(&self) -> Vec<String> {
        self.status().await.troubles.into_iter().map(|trouble| trouble.cause).collect()
    }

    pub async fn resources(&self) -> Vec<ResourceView> {
        let all = self.engine.resources(&admin(), &Filter::default()).await.unwrap();
        // So this holds of every red that any test looks at.
        let lacks_a_step = |it: &&ResourceView| {
            it.state == State::Failed && it.next_step.as_deref().unwrap_or_default().is_empty()
        };
        assert_eq!(all.iter().find(lacks_a_step), None);
        all
    }

    pub async fn resource(&self, id: &str) -> ResourceView {
        self.resources().await.into_iter().find(|view| view.id == id).unwrap_or_else(|| panic!("no {id}"))
    }

    pub async fn in_state(&self, state: State) -> Vec<ResourceView> {
        self.engine.resources(&admin(), &Filter { state: Some(state), ..Filter::default() }).await.unwrap()
    }

    pub async fn the_one_red(&self) -> ResourceView {
        let mut reds = self.in_state(State::Failed).await;
        assert_eq!(reds.len(), 1, "{:#?}", self.not_green().await);
        reds.remove(0)
    }

    pub async fn not_green(&self) -> BTreeMap<String, (State, Option<String>)> {
        let open = self.resources().await.into_iter().filter(|view| view.state != State::Synced);
        open.map(|view| (view.id, (view.state, view.detail.or(view.waiting_for)))).collect()
    }

    /// Without its revision, so that an empty plan is the default one.
    pub async fn plan(&self) -> PlanView {
        PlanView { revision: 0, ..self.engine.plan(&admin(), &Edit::default()).await.unwrap() }
    }

    /// The stored states say so, and so does a fresh look.
    pub async fn assert_green(&self) {
        assert_eq!((self.not_green().await, self.status().await.troubles), (BTreeMap::new(), vec![]));
        assert_eq!(self.plan().await, PlanView::default());
        assert!(self.status().await.totals.synced > 0);
    }

    pub async fn alerts(&self) -> Vec<Alert> {
        self.engine.alerts(&admin(), &Filter::default()).await.unwrap()
    }

    /// Without the one that the sample always has.
    pub async fn findings(&self) -> Vec<Finding> {
        let all = self.engine.findings(&admin(), &Filter::default()).await.unwrap();
        all.into_iter().filter(|finding| finding.kind != FindingKind::SharedWrites).collect()
    }

    pub async fn the_one_finding(&self, kind: FindingKind) -> Finding {
        let mut findings = self.findings().await;
        assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.kind)), [kind], "{findings:#?}");
        findings.remove(0)
    }

    /// Newest first.
    pub async fn events(&self, kind: EventKind) -> Vec<Event> {
        let events = self.engine.events(&admin(), &Filter::default()).await.unwrap();
        events.into_iter().filter(|event| event.kind == kind).collect()
    }
}
