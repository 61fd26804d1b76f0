//! One round of reads, from both services.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_model::{
    inventory::{Content, Failure, ListingKey},
    resource::Service,
};
use evergrant_snowflake::Session;
use futures::future::join_all;
use jiff::Timestamp;

use crate::Engine;

/// What one batch of reads found.
#[derive(Default)]
pub(crate) struct Batch {
    pub began: Timestamp,
    pub found: BTreeMap<ListingKey, Content>,
    pub failed: BTreeMap<ListingKey, Failure>,
}

impl Batch {
    pub async fn read(engine: &Engine, session: &Session, keys: &BTreeSet<ListingKey>) -> Batch {
        let mut batch = Batch { began: engine.now(), ..Batch::default() };
        let ask_sigma = async |key: &ListingKey| {
            let ListingKey::Sigma(question) = key else { return None };
            Some((key.clone(), async { engine.sigma()?.read(question).await }.await))
        };
        let statements = keys.iter().filter(|key| key.service() == Service::Snowflake).cloned().collect();
        let (rows, replies) = tokio::join!(session.read(&statements), join_all(keys.iter().map(ask_sigma)));
        for (key, answer) in rows.into_iter().chain(replies.into_iter().flatten()) {
            match answer {
                Ok(content) => _ = batch.found.insert(key, content),
                Err(failure) => _ = batch.failed.insert(key, failure),
            }
        }
        batch
    }
}
