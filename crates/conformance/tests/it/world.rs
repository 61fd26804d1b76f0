use evergrant_conformance::{CaseReport, Error, Options, Report, Status, run};
use evergrant_harness::{ACCOUNT, Account, Switch, TestClock};
use evergrant_sqlapi::{Client, Credential, Login};
use tokio_util::sync::CancellationToken;

pub struct World {
    pub account: Account,
    pub login: Login,
    pub stop: CancellationToken,
    client: Client,
}

impl World {
    pub async fn new(switches: &[Switch], init: &str) -> Self {
        let clock = TestClock::new();
        let account = Account::start(clock.clone(), switches, &[init]).await;
        let client = Client::new(evergrant_sqlapi::Options::new(account.url(), ACCOUNT), clock).unwrap();
        let login = Login::new("ADMIN", Credential::Token(account.admin_token().into()));
        Self { account, login, stop: CancellationToken::new(), client }
    }

    pub async fn run(&self, options: Options) -> Result<Report, Error> {
        self.watch(options, |_| {}).await
    }

    pub async fn watch(&self, options: Options, progress: impl FnMut(&CaseReport)) -> Result<Report, Error> {
        run(&self.client, &self.login, &options, &self.stop, progress).await
    }

    /// Every object in the account, and every grant on it or to a role in it.
    pub async fn contents(&self) -> Vec<String> {
        let mut contents = Vec::new();
        for kind in ["DATABASES", "WAREHOUSES", "USERS", "ROLES"] {
            for object in self.account.sql("ACCOUNTADMIN", &format!("SHOW {kind}")).await {
                let name = object["name"].clone().unwrap();
                let grants = match kind {
                    "ROLES" => format!("SHOW GRANTS TO ROLE \"{name}\""),
                    "USERS" => format!("SHOW GRANTS TO USER \"{name}\""),
                    _ => "SHOW GRANTS ON ACCOUNT".into(),
                };
                contents.push(format!("{kind} {name} {:?}", self.account.sql("ACCOUNTADMIN", &grants).await));
            }
        }
        contents
    }
}

pub fn only(name: &str) -> Options {
    Options { only: vec![name.into()], ..Options::default() }
}

pub fn not_holding(report: &Report) -> Vec<(&'static str, Status)> {
    report
        .cases
        .iter()
        .filter(|case| case.status != Status::Holds)
        .map(|case| (case.name, case.status))
        .collect()
}
