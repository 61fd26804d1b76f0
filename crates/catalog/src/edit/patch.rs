//! A change to any part of a catalog, as a JSON merge patch (RFC 7386) on its JSON form.

use std::str::FromStr;

use evergrant_core::{Key, Name};
use serde_json::{Map, Value};

use crate::{Alias, Catalog, Delta, OrdMap, ParamName};

/// The mappings whose keys have several spellings.
const KEYED: [&str; 8] = ["apps", "orgs", "installs", "variants", "params", "sources", "shared", "models"];

/// A null removes a key. Removing something that the catalog does not have is refused, as a likely slip.
pub fn patched(catalog: &Catalog, patch: &Value) -> Result<Catalog, String> {
    let Value::Object(patch) = patch else { return Err("patch: must be an object".into()) };
    // Only the entries that the patch names go through JSON.
    let part = Catalog {
        names: catalog.names.clone(),
        sources: named(&catalog.sources, patch.get("sources")),
        apps: named(&catalog.apps, patch.get("apps")),
        orgs: named(&catalog.orgs, patch.get("orgs")),
    };
    let mut json = serde_json::to_value(&part).map_err(|error| error.to_string())?;
    merge(&mut json, patch, "", false)?;
    let mut changed: Catalog = serde_json::from_value(json).map_err(|error| format!("patch: {error}"))?;
    // A key declares a new org, and only refers to one that is there.
    for typed in patch.get("orgs").and_then(Value::as_object).into_iter().flat_map(Map::keys) {
        let new = typed.parse::<Key>().ok().filter(|key| !part.orgs.contains_key(key));
        if let Some(org) = new.and_then(|key| changed.orgs.get_mut(&key)) {
            org.note_spelling(typed);
        }
    }
    let mut catalog = catalog.clone();
    Delta::between(&part, &changed).apply_to(&mut catalog);
    Ok(catalog)
}

fn named<K: Ord + Clone + FromStr, V: Clone>(section: &OrdMap<K, V>, patch: Option<&Value>) -> OrdMap<K, V> {
    match patch {
        None => OrdMap::new(),
        Some(Value::Object(patch)) => {
            let entries = patch.keys().filter_map(|key| section.get_key_value(&key.parse::<K>().ok()?));
            entries.map(|(key, value)| (key.clone(), value.clone())).collect()
        }
        Some(_) => section.clone(),
    }
}

fn merge(target: &mut Value, patch: &Map<String, Value>, path: &str, is_keyed: bool) -> Result<(), String> {
    let lists_variants = is_keyed && path.ends_with(".variants");
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { Map::new() };
    // An install that lists no variant has `default`, which adding another must not take away.
    if lists_variants && fields.is_empty() && !patch.is_empty() {
        fields.insert(Key::default_variant().to_string(), Map::new().into());
    }
    for (written, change) in patch {
        let key = if is_keyed { canonical(path, written)? } else { written.clone() };
        let place = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        match change {
            Value::Null if fields.remove(&key).is_none() && is_keyed => {
                return Err(format!("the catalog has no {place}"));
            }
            Value::Null => {}
            Value::Object(inner) => {
                let holds_keys = !is_keyed && KEYED.contains(&key.as_str());
                merge(fields.entry(key).or_insert(Value::Null), inner, &place, holds_keys)?;
            }
            value => _ = fields.insert(key, value.clone()),
        }
    }
    if lists_variants && fields.is_empty() && !patch.is_empty() {
        return Err(format!("{path}: an install keeps at least one variant; remove the install instead"));
    }
    *target = fields.into();
    Ok(())
}

fn canonical(path: &str, key: &str) -> Result<String, String> {
    fn spelled_as<T: FromStr<Err: ToString> + ToString>(key: &str) -> Result<String, String> {
        key.parse::<T>().map(|it| it.to_string()).map_err(|error| error.to_string())
    }
    let spelled = match path.rsplit_once('.').map(|(_, last)| last) {
        None if path == "sources" => spelled_as::<Name>(key),
        Some("sources" | "shared") => spelled_as::<Alias>(key),
        Some("params" | "models") => spelled_as::<ParamName>(key),
        _ => spelled_as::<Key>(key),
    };
    spelled.map_err(|cause| format!("{path}: {cause}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_changes_only_what_it_names_in_any_spelling() {
        let start = json!({"sources": {"d.s.t": {}}, "orgs": {"Big-Co": {"title": "B", "installs": {"params": {"version": 1}}}}});
        let catalog = patched(&Catalog::default(), &start).unwrap();
        let install = |change: Value| json!({"orgs": {"BIG_CO": {"installs": {"params": change}}}});
        let after = patched(&catalog, &install(json!({"variants": {"Bulk": {}}}))).unwrap();
        let org = after.orgs.values().next().unwrap();
        let variants =
            Vec::from_iter(org.installs.values().flat_map(|it| it.variants.keys().map(Key::as_str)));
        assert_eq!(
            (after.orgs.len(), org.title.as_deref(), variants),
            (1, Some("B"), vec!["bulk", "default"])
        );
        assert!(patched(&catalog, &json!({"sources": {"D.S.\"T\"": null}})).unwrap().sources.is_empty());

        let local =
            json!({"sources": {"POS.Sales": "D.S.T"}, "variants": {"default": {"params": {"a__b": 1}}}});
        let after = json!(patched(&catalog, &install(local)).unwrap());
        let after = &after["orgs"]["big_co"]["installs"]["params"];
        assert_eq!(
            (&after["sources"], &after["variants"]["default"]["params"]),
            (&json!({"pos.sales": "D.S.T"}), &json!({"a__b": 1}))
        );

        let refused = [
            (json!({"orgs": {"bigco": null}}), "no orgs.bigco"),
            (json!({"orgs": {"a__b": {}}}), "two separators"),
            (install(json!({"variants": {"default": null}})), "at least one variant"),
            (install(json!({"verison": 2})), "unknown field `verison`"),
            (json!([]), "must be an object"),
        ];
        for (patch, words) in refused {
            assert!(patched(&catalog, &patch).unwrap_err().contains(words), "{patch}");
        }
    }
}
