//! The names in a text, and withholding those that are other orgs'.

use crate::{Key, catalog::Catalog};

pub(super) const WITHHELD: &str = "[withheld]";

pub(crate) fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_$.-\"".contains(letter)
}

/// Rewrites each word, where a dotted name is one word.
pub(crate) fn map_words(text: &str, change: impl Fn(&str) -> Option<String>) -> String {
    let mut changed = String::with_capacity(text.len());
    for piece in text.split_inclusive(|letter| !is_in_name(letter)) {
        let word = piece.trim_end_matches(|letter| !is_in_name(letter)).trim_end_matches('.');
        changed += change(word).as_deref().unwrap_or(word);
        changed += &piece[word.len()..];
    }
    changed
}

/// Withholds each name that holds the key of an org that `is_own` refuses, or is a source closed to all that it accepts.
pub(crate) fn withhold(text: &str, catalog: &Catalog, is_own: impl Fn(&Key) -> bool) -> String {
    let is_closed = |word: &str| {
        let readers = word.parse().ok().and_then(|table| catalog.sources.get(&table)?.only_orgs.as_ref());
        readers.is_some_and(|orgs| !orgs.iter().any(&is_own))
    };
    map_words(text, |word| {
        (!orgs_in(word, catalog).iter().all(&is_own) || is_closed(word)).then(|| WITHHELD.into())
    })
}

/// The longest key wins, so that `ACME_EU__DB` names `acme_eu` and not `acme`.
pub(super) fn orgs_in(word: &str, catalog: &Catalog) -> Vec<Key> {
    const MOST_PARTS: usize = 12;
    let parts: Vec<&str> = word.split(|letter: char| !letter.is_alphanumeric()).collect();
    let (mut found, mut start) = (Vec::new(), 0);
    while start < parts.len() {
        let org_until = |end: usize| {
            let key: Key = parts[start..end].join("_").parse().ok()?;
            catalog.orgs.contains_key(&key).then_some((key, end))
        };
        let (key, end) = (start + 1..=parts.len().min(start + MOST_PARTS)).rev().find_map(org_until).unzip();
        found.extend(key);
        start = end.unwrap_or(start + 1);
    }
    found
}
