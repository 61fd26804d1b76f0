//! The smallest provider: boxes of some size, vaults that hold data, and links between two of those.

use std::{collections::BTreeSet, fmt, time::Duration};

use evergrant_core::{Finding, Impact, Key, Mode, Need, RemoteId, ResourceId, Scope, WritePolicy};
use evergrant_reconcile::*;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Name {
    Box(u8),
    /// Vault 1 contains vaults 10 to 19.
    Vault(u8),
    /// From a box to a vault. It goes when either does.
    Link(u8, u8),
}

impl Name {
    pub fn id(self) -> ResourceId {
        ResourceId::new("toy", "item", format_args!("{self:?}"))
    }

    pub fn ends(self) -> Vec<Name> {
        if let Name::Link(from, to) = self { vec![Name::Box(from), Name::Vault(to)] } else { Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub name: Name,
    pub size: u8,
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.name)
    }
}

impl ResourceSpec for Item {
    fn id(&self) -> ResourceId {
        self.name.id()
    }

    fn kind(&self) -> &str {
        "item"
    }

    fn name(&self) -> String {
        self.to_string()
    }

    fn is_grant(&self) -> bool {
        matches!(self.name, Name::Link(..))
    }

    fn links(&self) -> Vec<ResourceId> {
        self.name.ends().into_iter().map(Name::id).collect()
    }

    fn holds_data(&self) -> bool {
        matches!(self.name, Name::Vault(_))
    }

    fn contains(&self, other: &Item) -> bool {
        matches!((self.name, other.name), (Name::Vault(1), Name::Vault(10..20)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub serial: u32,
    pub size: u8,
    pub by_engine: bool,
}

impl Stored {
    fn id(self) -> RemoteId {
        RemoteId(self.serial.to_string())
    }
}

impl InventoryQuery for Name {
    type Answer = Option<Stored>;

    fn is_shared(&self) -> bool {
        matches!(self, Name::Vault(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Create(Item),
    Resize(Item),
    Drop(Name),
}

#[derive(Clone)]
pub struct Toy {
    pub items: BTreeSet<Item>,
    pub policy: WritePolicy,
    pub lag: Duration,
    /// What a write runs against.
    pub conditions: Option<u8>,
    pub traits: BTreeSet<Trait>,
    /// These three stand in for the usual answers.
    pub disposal: Option<Disposal>,
    pub presence: Option<Presence>,
    pub dependent: Option<Dependent>,
    /// What it finds once it has nothing to write.
    pub findings: Vec<Finding>,
}

/// Ways in which it behaves as the real providers do at times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trait {
    Watched,
    NeededByNoRun,
    WithoutIds,
    Polled,
    Suspended,
    Rebuilt,
    Maintained,
    /// Its login has its rights while [`RIGHTS`] exists.
    NeedsRights,
    /// A write also rests on the listing of [`EXTRA`].
    ReadsMore,
}

pub const RIGHTS: Name = Name::Box(100);
pub const EXTRA: Name = Name::Box(101);
pub const POLL: Duration = Duration::from_secs(30);

pub fn need() -> Need {
    Need { org: "acme".parse().unwrap(), app: "app".parse().unwrap(), version: 1 }
}

impl Toy {
    pub fn new() -> Toy {
        let policy = WritePolicy { mode: Mode::Repair, is_frozen: false };
        let (items, lag, traits, disposal, presence, dependent, findings) = Default::default();
        Toy { items, policy, lag, conditions: Some(0), traits, disposal, presence, dependent, findings }
    }

    fn is(&self, it: Trait) -> bool {
        self.traits.contains(&it)
    }

    fn read_more(&self, cx: &mut ContextOf<Toy>) {
        if self.is(Trait::ReadsMore) {
            cx.reader.answer(EXTRA, None);
        }
    }
}

fn origin(record: &Record, found: Stored) -> Origin {
    record.owner.origin(&found.id(), record.write.is_open() && found.by_engine)
}

impl Scopes for Toy {
    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Org(need().org)]
    }

    fn has(&self, _: &Scope) -> bool {
        !self.items.is_empty()
    }

    fn orgs_of(&self, _: &Scope) -> BTreeSet<Key> {
        [need().org].into()
    }

    fn policy(&self, _: &Scope) -> WritePolicy {
        self.policy
    }

    fn suspended(&self, _: &Scope) -> Vec<ResourceId> {
        Vec::from_iter(self.is(Trait::Suspended).then(|| Name::Box(1).id()))
    }
}

impl Provider for Toy {
    type Spec = Item;
    type Query = Name;
    type Op = Op;

    fn name(&self) -> &str {
        "Toy"
    }

    fn resources(&self, _: &Scope) -> Vec<Resource<Item>> {
        let impact = if self.is(Trait::NeededByNoRun) { Impact::None } else { Impact::Run };
        self.items
            .iter()
            .map(|item| Resource {
                after: item.links(),
                managed: !self.is(Trait::Watched),
                ..Resource::new(*item, impact, [need()].into())
            })
            .collect()
    }

    fn observe(&self, cx: &mut ContextOf<Toy>, resource: &Resource<Item>, record: &Record) -> Observation {
        let Item { name, size } = resource.spec;
        let Some(found) = cx.reader.answer(name, None) else { return Comparison::Unread.into() };
        let Some(found) = *found else {
            let was_there = resource.spec.holds_data() && record.owner.id().is_some();
            return Observation {
                lock: was_there.then(|| "It was dropped.".into()),
                ..Comparison::Absent.into()
            };
        };
        let if_accepted =
            Ownership::Foreign { id: Some(found.id()), audit: Audit::Passed, former_owner: None };
        let owner = match origin(record, found) {
            _ if record.owner.id() == Some(&found.id()) || self.is(Trait::WithoutIds) => OwnerChange::None,
            Origin::Ours => OwnerChange::To(record.owner.created(Some(found.id()))),
            _ => OwnerChange::NameTaken { if_accepted, advice: "" },
        };
        let comparison = Comparison::of_differences([(found.size != size).then(|| "another size".into())]);
        Observation {
            owner,
            replaced: (origin(record, found) == Origin::Recreated).then(|| "replaced".into()),
            ..comparison.into()
        }
    }

    fn plan(
        &self,
        cx: &mut ContextOf<Toy>,
        resource: &Resource<Item>,
        _: &Record,
    ) -> Result<WriteOf<Toy>, Blocker> {
        let item = resource.spec;
        self.read_more(cx);
        Ok(match cx.reader.answer(item.name, None).ok_or(Blocker::Unread)? {
            Some(_) => Write::new(Action::Alter, Op::Resize(item), vec![item.name]),
            None => Write::new(Action::Create, Op::Create(item), vec![item.name]),
        })
    }

    fn presence(
        &self,
        cx: &mut ContextOf<Toy>,
        resource: &Resource<Item>,
        record: &Record,
        _: Disposal,
    ) -> Presence {
        match cx.reader.answer(resource.spec.name, None) {
            _ if let Some(presence) = &self.presence => presence.clone(),
            None => Presence::Unread,
            Some(Some(found)) if origin(record, *found) == Origin::Ours => {
                Presence::Present(Some(found.id()))
            }
            Some(_) => Presence::Gone,
        }
    }

    fn remove(
        &self,
        cx: &mut ContextOf<Toy>,
        resource: &Resource<Item>,
        _: &Record,
        _: Disposal,
    ) -> Option<WriteOf<Toy>> {
        self.read_more(cx);
        Some(Write::new(Action::Drop, Op::Drop(resource.spec.name), vec![resource.spec.name]))
    }

    fn lag(&self, _: &Item, _: &Record) -> Duration {
        self.lag
    }

    fn conditions(&self, _: &mut ContextOf<Toy>, _: &Resource<Item>, _: &Record) -> Option<Vec<String>> {
        Some(vec![self.conditions?.to_string()])
    }

    fn dependent(&self, cx: &mut ContextOf<Toy>, _: &Resource<Item>, _: &Record) -> Option<Dependent> {
        cx.input.runs.active.contains(&need()).then_some(Dependent::Run).or(self.dependent)
    }

    fn change_detection(&self, _: &ContextOf<Toy>) -> ChangeDetection {
        if self.is(Trait::Polled) { ChangeDetection::Polling(POLL) } else { ChangeDetection::Pulse }
    }

    fn adopt(&self, cx: &mut ContextOf<Toy>, resource: &Resource<Item>, record: &mut Record) {
        match cx.reader.answer(resource.spec.name, None) {
            Some(Some(found)) => record.owner = Ownership::Adopted { id: found.id(), former_owner: None },
            _ => record.lifecycle = Lifecycle::Adopting,
        }
    }

    fn missing_rights(&self, cx: &mut ContextOf<Toy>, after: Option<&ReadSet<Name>>) -> Option<String> {
        self.is(Trait::NeedsRights).then_some(())?;
        cx.reader.answer(RIGHTS, after.and_then(|it| it.newest))?.is_none().then(|| "its rights".into())
    }

    fn was_rebuilt(&self, _: &mut ContextOf<Toy>, _: &Resource<Item>, _: Timestamp) -> bool {
        self.is(Trait::Rebuilt)
    }

    fn was_replaced(&self, _: &mut ContextOf<Toy>, _: &Item, _: Timestamp) -> bool {
        self.is(Trait::Rebuilt)
    }

    fn inspect(&self, cx: &mut ContextOf<Toy>) {
        if !cx.is_writing() {
            cx.findings.extend(self.findings.clone());
        }
    }

    fn disposal(&self, _: &mut ContextOf<Toy>, spec: &Item, record: &Record) -> Disposal {
        match self.disposal {
            Some(disposal) if spec.name != Name::Vault(10) => disposal,
            _ if !record.owner.is_created() => Disposal::Forget,
            _ if spec.holds_data() => Disposal::Retain,
            _ => Disposal::Remove,
        }
    }

    fn maintain(&self, _: &mut ContextOf<Toy>) -> Vec<(ResourceId, WriteOf<Toy>)> {
        let items = self.items.iter().filter(|_| self.is(Trait::Maintained));
        items.map(|item| (item.id(), Write::new(Action::Alter, Op::Resize(*item), Vec::new()))).collect()
    }
}
