//! What one key sees of the platform.

use std::sync::Arc;

use super::{Orgs, Veil};
use crate::{platform::Platform, view::Role};

/// Every reply that may tell of another org, or that goes to a customer, passes through it.
#[derive(Clone)]
pub struct Sight {
    /// Its part of the platform.
    pub platform: Arc<Platform>,
    pub(super) actor: String,
    pub(super) role: Role,
    pub(super) orgs: Orgs,
    veil: Veil,
}

impl Sight {
    pub fn new(whole: Arc<Platform>, actor: &str, role: Role, orgs: &Orgs) -> Sight {
        let (platform, veil) = if orgs.is_all() {
            (whole, Veil::default())
        } else {
            let part = orgs.part_of(&whole.catalog);
            let veil = Veil::new(&whole.catalog, &part, orgs);
            (Arc::new(Platform::new(part, whole.setup.clone())), veil)
        };
        Sight { platform, actor: actor.into(), role, orgs: orgs.clone(), veil }
    }

    pub(super) fn echoing(&self, said: &str) -> Sight {
        Sight { veil: self.veil.echoing(said), ..self.clone() }
    }

    pub(super) fn hiding<'a>(&self, orgs: impl Iterator<Item = &'a String>) -> Sight {
        Sight { veil: self.veil.hiding(orgs), ..self.clone() }
    }

    pub fn text(&self, text: &str) -> String {
        self.veil.text(text)
    }

    pub fn may_read(&self, text: &str) -> bool {
        self.veil.may_read(text)
    }

    pub fn prose(&self, text: &str) -> String {
        self.veil.prose(text)
    }
}
