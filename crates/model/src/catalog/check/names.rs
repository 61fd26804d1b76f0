//! No two things may get one name in Snowflake, and no name may be too long for it.

use std::collections::{BTreeMap, btree_map::Entry};

use super::{Checker, KeyPath, install_path, version_path};
use crate::{
    Ident, Key, Name,
    catalog::{Install, Logic},
    name::MAX_IDENT_CHARS,
    naming::{OrgNames, output_table, proxy_role, staging_table},
};

/// The schemas that Snowflake makes in every database.
const BUILT_IN_SCHEMAS: [&str; 2] = ["PUBLIC", "INFORMATION_SCHEMA"];

/// Who asked for each name first, by the kind of object: names clash only within one kind.
type Claims = BTreeMap<(&'static str, Name), KeyPath>;

impl Checker<'_> {
    pub(super) fn names(&mut self) {
        let mut claims = Claims::new();
        for (table, source) in &self.catalog.sources {
            let path = KeyPath::of("sources", table);
            let role_path = if source.role.is_some() { path.at("role") } else { path.clone() };
            if table.parts().iter().all(|part| self.fits("table", part, &path, None)) {
                self.claim(&mut claims, &role_path, None, [("proxy role", proxy_role(table, source).into())]);
            }
        }
        for (key, app) in &self.catalog.apps {
            if BUILT_IN_SCHEMAS.contains(&key.upper().as_str()) {
                let message = format!(
                    "app `{key}` would get the schema {}, which Snowflake makes in every database",
                    key.upper()
                );
                self.fault(
                    &KeyPath::of("apps", key),
                    message,
                    "give the app another key; its `title` can be anything",
                );
            }
            for (number, version) in &app.versions {
                self.tables(&version_path(key, *number), &version.logic);
            }
        }
        // An org's roles are not set against proxy roles here: `sources` refuses every proxy named like one.
        for (key, org) in &self.catalog.orgs {
            let names = OrgNames(key);
            let own = [
                ("role", names.runner_role().into()),
                ("role", names.viewer_role().into()),
                ("user", names.runner_user().into()),
                ("user", names.viewer_user().into()),
                ("database", names.database()),
                ("warehouse", names.warehouse().into()),
            ];
            if self.claim(&mut claims, &KeyPath::of("orgs", key), None, own) {
                for (app, install) in &org.installs {
                    self.install_names(&mut claims, key, app, install);
                }
            }
        }
    }

    fn install_names(&mut self, claims: &mut Claims, org: &Key, app: &Key, install: &Install) {
        let (names, path, app_path) = (OrgNames(org), install_path(org, app), KeyPath::of("apps", app));
        let own = [
            ("role", names.reader_role(app, install.version).into()),
            ("schema", names.app_schema(app)),
            ("procedure", names.procedure(app, install.version)),
        ];
        if self.claim(claims, &path, Some(&app_path), own) {
            for variant in install.all_variants().keys() {
                let schema = [("schema", names.output_schema(app, variant))];
                self.claim(claims, &path.at("variants").at(variant), Some(&app_path), schema);
            }
        }
    }

    fn tables(&mut self, home: &KeyPath, logic: &Logic) {
        for key in logic.outputs().unwrap_or_default() {
            match logic {
                Logic::Models(_) => {
                    self.fits("staging table", &staging_table(&key), &home.at("models").at(&key), None)
                }
                _ => {
                    self.fits("table", &output_table(&key), &home.at("procedure").at("output").at(&key), None)
                }
            };
        }
    }

    /// Takes `names` for the thing at `path`, and stops at the first that it cannot have.
    fn claim(
        &mut self,
        claims: &mut Claims,
        path: &KeyPath,
        other: Option<&KeyPath>,
        names: impl IntoIterator<Item = (&'static str, Name)>,
    ) -> bool {
        names.into_iter().all(|(kind, name)| {
            self.fits(kind, name.last(), path, other)
                && match claims.entry((kind, name.clone())) {
                    Entry::Vacant(free) => {
                        free.insert(path.clone());
                        true
                    }
                    Entry::Occupied(taken) => {
                        let (one, another) = (&taken.get().0[1], &path.0[1]);
                        let message = format!("`{one}` and `{another}` would both get the {kind} `{name}`");
                        let help = "whoever may use one would get the other too; give one a name of its own (a source's is its `role`)";
                        self.clash(path, taken.get(), message, help);
                        false
                    }
                }
        })
    }

    fn fits(&mut self, kind: &str, name: &Ident, path: &KeyPath, other: Option<&KeyPath>) -> bool {
        let length = name.as_str().chars().count();
        if length <= MAX_IDENT_CHARS {
            return true;
        }
        let start: String = name.as_str().chars().take(40).collect();
        let message = format!(
            "the {kind} name `{start}…` has {length} characters, and Snowflake allows {MAX_IDENT_CHARS}"
        );
        let help = match kind {
            "proxy role" => "give the source a shorter `role`".into(),
            _ => format!("shorten what it is made of by {}", length - MAX_IDENT_CHARS),
        };
        match other {
            Some(other) => self.clash(path, other, message, help),
            None => self.fault(path, message, help),
        }
        false
    }
}
