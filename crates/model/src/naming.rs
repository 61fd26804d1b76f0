//! The one builder of the names that a catalog expands to.

use crate::{Ident, Key, Name, catalog::Source};

/// The names of what belongs to one org.
#[derive(Clone, Copy, Debug)]
pub struct OrgNames<'a>(pub &'a Key);

impl OrgNames<'_> {
    fn named(self, suffix: &str) -> Ident {
        Ident::exact(&format!("{}__{suffix}", self.0.upper()))
    }

    pub fn database(self) -> Name {
        self.named("DB").into()
    }

    pub fn warehouse(self) -> Ident {
        self.named("WH")
    }

    pub fn runner_role(self) -> Ident {
        self.named("F_APPS_RUNNER")
    }

    pub fn viewer_role(self) -> Ident {
        self.named("F_APPS_VIEWER")
    }

    pub fn runner_user(self) -> Ident {
        self.named("RUNNER")
    }

    pub fn viewer_user(self) -> Ident {
        self.named("VIEWER")
    }

    /// In Sigma.
    pub fn connection(self) -> String {
        self.named("CONNECTION").as_str().into()
    }

    /// In Sigma.
    pub fn team(self) -> String {
        self.named("TEAM").as_str().into()
    }

    pub fn reader_role(self, app: &Key, version: u32) -> Ident {
        self.named(&format!("{}_APP__{version}__READER", app.upper()))
    }

    pub fn app_schema(self, app: &Key) -> Name {
        self.database().child(Ident::exact(&app.upper()))
    }

    pub fn procedure(self, app: &Key, version: u32) -> Name {
        self.app_schema(app).child(Ident::exact(&format!("{}_{version}", app.upper())))
    }

    pub fn output_schema(self, app: &Key, variant: &Key) -> Name {
        self.database().child(Ident::exact(&format!("{}__{}", app.upper(), variant.upper())))
    }
}

/// Whether a role has the name of some org's runner, a removed org's too.
pub fn is_runner_role(role: &Ident) -> bool {
    role.as_str().ends_with("__F_APPS_RUNNER")
}

pub fn proxy_role(table: &Name, source: &Source) -> Ident {
    source.role.clone().unwrap_or_else(|| {
        let parts: Vec<&str> = table.parts().iter().map(Ident::as_str).collect();
        Ident::exact(&format!("{}__ROLE", parts.join("__")))
    })
}

/// The table in which a model or a named output is published.
pub fn output_table(output: &Key) -> Ident {
    Ident::exact(&output.upper())
}

/// The table in which a model is built aside. No output can have this name: keys hold no `__`.
pub fn staging_table(model: &Key) -> Ident {
    Ident::exact(&format!("{}__NEXT", model.upper()))
}
