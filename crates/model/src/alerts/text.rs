//! Errors as text: what two of them have in common, and what of them an org may read.

use crate::{Key, catalog::Catalog};

const LONGEST: usize = 4000;
pub(crate) const WITHHELD: &str = "[withheld]";

fn is_in_name(letter: char) -> bool {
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

/// Cuts the middle out of a long text, since a trace has what matters at either end.
pub(super) fn shorten(text: &str) -> String {
    let letters: Vec<char> = text.trim().chars().collect();
    if letters.len() <= LONGEST {
        return letters.into_iter().collect();
    }
    let (head, tail) = (
        String::from_iter(&letters[..LONGEST / 2]),
        String::from_iter(&letters[letters.len() - LONGEST / 2..]),
    );
    // Half a name would not be recognised as another org's.
    format!("{}\n[…]\n{}", head.trim_end_matches(is_in_name), tail.trim_start_matches(is_in_name))
}

/// The text without what differs when one cause hits twice: the org's name, numbers, times and ids.
pub(super) fn gist(text: &str, org: &str) -> String {
    let (org, prefix) = (org.to_uppercase(), format!("{}__", org.to_uppercase()));
    map_words(&text.to_uppercase(), |word| {
        let is_number = word.contains(|letter: char| letter.is_ascii_digit())
            && word.chars().all(|letter| letter.is_ascii_hexdigit() || "-.TZ".contains(letter));
        let word = word.replace('"', "");
        Some(match word.strip_prefix(&prefix) {
            Some(rest) => format!("*__{rest}"),
            None if is_number || word == org => "*".into(),
            None => word,
        })
    })
}

/// The same without the names of objects, so that one mistake on two hundred tables is one cause.
pub(super) fn gist_without_names(text: &str, org: &str) -> String {
    map_words(&gist(text, org), |word| (word.contains("__") || word.contains('.')).then(|| "*".into()))
}

/// Withholds each name that holds the key of an org that `is_own` refuses, or is a source closed to all that it accepts.
pub(super) fn withhold(text: &str, catalog: &Catalog, is_own: impl Fn(&Key) -> bool) -> String {
    let is_closed = |word: &str| {
        let readers = word.parse().ok().and_then(|table| catalog.sources.get(&table)?.only_orgs.as_ref());
        readers.is_some_and(|orgs| !orgs.iter().any(&is_own))
    };
    map_words(text, |word| {
        (!orgs_in(word, catalog).iter().all(&is_own) || is_closed(word)).then(|| WITHHELD.into())
    })
}

/// The longest key wins, so that `ACME_EU__DB` names `acme_eu` and not `acme`.
pub(crate) fn orgs_in(word: &str, catalog: &Catalog) -> Vec<Key> {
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
