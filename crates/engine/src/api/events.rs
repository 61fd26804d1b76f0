//! The timeline, and searching all of it.

use evergrant_model::view::{Event, Filter};

use crate::{Access, Engine, Result};

fn mentions(event: &Event, words: &[&str]) -> bool {
    let who = event.changed_by.iter().flat_map(|by| [&by.user, &by.role, &by.sql]);
    let texts =
        Vec::from_iter([&event.name, &event.after].into_iter().chain(who).map(|it| it.to_lowercase()));
    words.iter().all(|word| texts.iter().any(|text| text.contains(word)))
}

impl Engine {
    /// Newest first.
    pub async fn events(&self, access: &Access, filter: &Filter) -> Result<Vec<Event>> {
        let (orgs, sight) = (access.among(filter.org.as_deref())?, self.sight(access).await?);
        let text = super::search_text(filter.q.as_deref())?.to_lowercase();
        let words = Vec::from_iter(text.split_whitespace());
        let (wanted, mut window) = (filter.limit.map_or(usize::MAX, |limit| limit as usize), filter.limit);
        loop {
            let likely =
                self.store.likely_events(&orgs, filter.id.as_deref(), filter.kind, &words, window).await?;
            let is_all = window.is_none_or(|window| likely.len() < window as usize);
            // Only what the caller may see is searched, or a match would tell of what is hidden.
            let seen = likely.into_iter().filter_map(|event| sight.event(event));
            let found = Vec::from_iter(seen.filter(|event| mentions(event, &words)).take(wanted));
            if is_all || found.len() == wanted {
                return Ok(found);
            }
            window = window.and_then(|window| window.checked_mul(8));
        }
    }
}
