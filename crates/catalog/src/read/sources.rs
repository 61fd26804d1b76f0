//! The `sources` section.

use std::collections::BTreeMap;

use evergrant_model::{
    Key, Name,
    catalog::{Keeping, Source, TablePrivilege},
};

use super::{Reader, fields::Item, scalars::given};

const PROXIES: [(&str, Keeping); 2] = [("managed", Keeping::Managed), ("watched", Keeping::Watched)];
const PRIVILEGES: [(&str, TablePrivilege); 6] = [
    ("select", TablePrivilege::Select),
    ("insert", TablePrivilege::Insert),
    ("update", TablePrivilege::Update),
    ("delete", TablePrivilege::Delete),
    ("truncate", TablePrivilege::Truncate),
    ("references", TablePrivilege::References),
];

impl Reader {
    pub(super) fn source(&mut self, item: &Item) -> Option<Source> {
        let [contact, proxy, role, privileges, only_orgs, shared_writes] =
            self.fields(item, ["contact", "proxy", "role", "privileges", "only_orgs", "shared_writes"])?;
        let usual = Source::default();
        let privileges =
            privileges.and_then(|list| self.list(&list, |reader, one| reader.choice(one, &PRIVILEGES)));
        // An empty `only_orgs` or `proxy` is a fault: taken as absent, it would open the table or hand it to the engine.
        let only_orgs = only_orgs.and_then(|list| self.list(&list, Reader::allowed_org));
        Some(Source {
            contact: self.label(&contact),
            proxy: proxy.and_then(|proxy| self.choice(&proxy, &PROXIES)).unwrap_or(usual.proxy),
            role: given(&role).and_then(|role| {
                self.parsed(role, "write one role's name; for exact spelling, '\"My Role\"'")
            }),
            privileges: privileges.map_or(usual.privileges, FromIterator::from_iter),
            only_orgs: only_orgs.map(FromIterator::from_iter),
            shared_writes: given(&shared_writes)
                .and_then(|flag| self.flag(flag))
                .unwrap_or(usual.shared_writes),
        })
    }

    fn allowed_org(&mut self, item: &Item) -> Option<Key> {
        let org: Key = self.parsed(item, "list the keys of orgs: `[one, another]`")?;
        self.places.0.insert(item.path.at(&org), item.span.clone());
        Some(org)
    }

    /// The `sources` of a version or an install.
    pub(super) fn aliases(&mut self, item: &Option<Item>) -> BTreeMap<Key, Name> {
        let help = "write DATABASE.SCHEMA.TABLE, with double quotes around a part that needs them";
        self.entries(item.as_ref(), |reader, table| reader.parsed(table, help))
    }
}
