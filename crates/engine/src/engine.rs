//! The engine's parts, and the current catalog.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    sync::Arc,
};

use evergrant_catalog::{Catalog, Platform};
use evergrant_core::{AccountKey, Clock, Failure, Obstacle};
use evergrant_dbt::Dbt;
use evergrant_sqlapi::{Client, KeyPair, Login};
use evergrant_store::{Edition, Store};
use jiff::Timestamp;
use secrecy::SecretString;
use tokio::sync::{Mutex, Notify, Semaphore};

use crate::{
    Error, KeyMaker, Result, Settings,
    account::{AccountParts, SnowflakeAccount},
    identity::IdentityCheck,
    notes,
    providers::Providers,
    vault::Vault,
};

pub struct Parts {
    pub settings: Settings,
    pub store: Store,
    /// These two are for the default account. The login is that of the engine's own user.
    pub client: Client,
    pub login: Login,
    pub other_accounts: BTreeMap<AccountKey, AccountParts>,
    pub clock: Arc<dyn Clock>,
    pub secrets_key: SecretString,
}

/// Clones are handles on one engine, with the whole catalog. Several engines may share a store.
#[derive(Clone)]
pub struct Engine(Arc<Inner>);

pub struct Inner {
    pub(crate) settings: Settings,
    pub(crate) store: Store,
    pub(crate) accounts: BTreeMap<AccountKey, Arc<SnowflakeAccount>>,
    sigma: Option<evergrant_sigma::Client>,
    pub(crate) oidc: Option<evergrant_oidc::Transport>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) vault: Vault,
    pub(crate) dbt: Dbt,
    /// When dbt last started here, unless a try has failed since.
    pub(crate) dbt_worked_at: Mutex<Option<Timestamp>>,
    /// Notified when this process queues work. What other replicas queue is found by polling.
    pub(crate) work_queued: Notify,
    pub(crate) metrics: crate::metrics::Metrics,
    /// When the worker last read the queue, in real time. `None` before it has started.
    pub(crate) polled_at: std::sync::Mutex<Option<std::time::Instant>>,
    /// Keys are made one for each core, in order, so that the first org to ask does not wait for the last.
    pub(crate) key_makers: Semaphore,
    current: Mutex<Option<(Edition, Arc<Providers>)>>,
}

impl Deref for Engine {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

impl Engine {
    /// For looking on beside a server: it queues nothing.
    pub async fn open(parts: Parts) -> Result<Engine> {
        let Parts { settings, store, client, login, mut other_accounts, clock, secrets_key } = parts;
        let vault = Vault::new(&secrets_key, settings.other_secrets_key.as_ref())?;
        let proof = store.first_note(notes::SECRETS_PROOF, &vault.seal(notes::SECRETS_PROOF, &[])?).await?;
        if vault.open(notes::SECRETS_PROOF, &proof).is_none() {
            let message = "the secrets key is not the one that this store's secrets are sealed with; \
                give that one as secrets.key, or as secrets.other_key to rotate it";
            return Err(Error::BadRequest(message.into()));
        }
        let sigma = settings
            .sigma
            .as_ref()
            .map(|sigma| evergrant_sigma::Client::new(sigma.client.clone(), clock.clone()));
        let sigma = sigma.transpose().map_err(|cause| Error::BadRequest(format!("sigma.url: {cause}")))?;
        let oidc = settings.oidc.as_ref().map(|it| evergrant_oidc::Transport::to(&it.issuer));
        let oidc = oidc.transpose().map_err(|cause| Error::BadRequest(format!("oidc.issuer: {cause}")))?;
        other_accounts.insert(
            AccountKey::default(),
            AccountParts { settings: settings.snowflake.clone(), client, login },
        );
        let metrics = crate::metrics::Metrics::default();
        let keys = BTreeSet::from_iter(other_accounts.keys().cloned());
        let account = |(key, parts): (AccountKey, AccountParts)| {
            let identity =
                IdentityCheck::new(key.clone(), &parts, keys.clone(), &store, metrics.statements.clone());
            (key.clone(), Arc::new(SnowflakeAccount::new(key, parts, identity)))
        };
        let accounts = other_accounts.into_iter().map(account).collect();
        let (work_queued, current) = Default::default();
        let engine = Engine(Arc::new(Inner {
            dbt: Dbt::new(settings.dbt.command.clone()),
            dbt_worked_at: Mutex::default(),
            polled_at: Default::default(),
            settings,
            store,
            accounts,
            sigma,
            oidc,
            clock,
            vault,
            work_queued,
            metrics,
            key_makers: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            current,
        }));
        Ok(engine)
    }

    /// In the store's resolution, so that a time compares the same before and after it is stored.
    pub(crate) fn now(&self) -> Timestamp {
        let now = self.clock.now();
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }

    /// The current revision and its catalog.
    pub(crate) async fn current(&self) -> Result<(u64, Arc<Providers>)> {
        let edition = self.store.edition(notes::FREEZE, notes::FROZEN_ACCOUNTS).await?;
        let mut cached = self.0.current.lock().await;
        let will_do = |it: &Edition| {
            it.revision >= edition.revision
                && it.support_changes >= edition.support_changes
                && (it.is_frozen, &it.frozen_accounts) == (edition.is_frozen, &edition.frozen_accounts)
        };
        if let Some((known, providers)) = cached.as_ref().filter(|(it, _)| will_do(it)) {
            return Ok((known.revision, providers.clone()));
        }
        let platform = match cached.as_ref() {
            Some((known, it)) => it
                .with_catalog(self.store.catalog_since(known.revision, &it.catalog, edition.revision).await?),
            None => Platform::new(self.store.catalog(edition.revision).await?, self.settings.mode, false),
        };
        let kept = self.store.note(&notes::identities(edition.revision)).await?.unwrap_or_default();
        let platform = if *platform.kept_identities() == kept { platform } else { platform.keeping(&kept) }
            .with_freeze(edition.is_frozen, edition.frozen_accounts.clone())
            .with_support(self.store.open_support_grants().await?);
        Ok((edition.revision, cached.insert((edition, self.providers(platform.into()))).1.clone()))
    }

    pub(crate) async fn platform(&self) -> Result<Arc<Providers>> {
        Ok(self.current().await?.1)
    }

    /// Another catalog in the place of `current`'s.
    pub(crate) fn platform_of(&self, catalog: Catalog, current: &Platform) -> Arc<Providers> {
        self.providers(Arc::new(current.with_catalog(catalog)))
    }

    pub(crate) fn providers(&self, platform: Arc<Platform>) -> Arc<Providers> {
        Providers::new(
            platform,
            &self.settings,
            self.accounts.iter().map(|(key, it)| (key, &it.settings)).collect(),
        )
    }

    pub(crate) fn sigma(&self) -> Result<&evergrant_sigma::Client, Failure> {
        self.sigma.as_ref().ok_or_else(|| Failure {
            cause: Obstacle::SigmaUnreachable,
            message: "the settings have no [sigma]".into(),
        })
    }

    pub(crate) async fn new_key(&self) -> Result<KeyPair> {
        let KeyMaker(make) = self.settings.key_maker.clone();
        let _permit = self.key_makers.acquire().await;
        tokio::task::spawn_blocking(move || make()).await?.map_err(|cause| Error::Internal(cause.to_string()))
    }

    pub(crate) async fn stored_key(&self, name: &str) -> Result<Option<KeyPair>> {
        self.store.secret(name).await?.map(|sealed| self.vault.open_key(name, &sealed)).transpose()
    }
}
