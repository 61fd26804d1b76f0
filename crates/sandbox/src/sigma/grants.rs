//! Grants to teams and members.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::wire::{Fields, new_id};
use super::{Answer, Call, Refusal, Sigma};
use crate::Switch;
use crate::account::Account;

#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    id: String,
    pub inode: String,
    pub team: Option<String>,
    pub member: Option<String>,
    pub tag: Option<String>,
    permission: String,
    /// The permission's place among those of its kind of object, weakest first.
    rank: usize,
}

impl Grant {
    /// No read shows the tag.
    fn json(&self) -> Value {
        json!({
            "grantId": self.id, "inodeId": self.inode, "teamId": self.team, "memberId": self.member,
            "permission": self.permission,
        })
    }
}

impl Sigma {
    /// Weakest first. A workbook's short id is no inode's.
    fn permissions(&self, inode: &str) -> Answer<&'static [&'static str]> {
        if self.workbook(inode).is_ok_and(|workbook| workbook.id == inode) {
            return self.live_workbook(inode).and(Ok(&["view", "explore", "edit"]));
        }
        match self.workspace(inode) {
            Ok(_) => Ok(&["view", "explore", "organize", "edit"]),
            Err(_) if self.connection(inode, false).is_ok() => Ok(&["usage", "annotate"]),
            Err(refusal) if refusal.status == 404 => Err(Refusal::missing("inode", inode)),
            Err(refusal) => Err(refusal),
        }
    }

    fn read_grant(&self, inode: &str, fields: &Fields) -> Answer<Grant> {
        let grantee = fields.object("grantee", &["teamId", "memberId"])?;
        let (team, member) = (grantee.optional("teamId")?, grantee.optional("memberId")?);
        match (&team, &member) {
            (Some(team), None) => drop(self.team(team)?),
            (None, Some(member)) => drop(self.member(member)?),
            _ => return Err(Refusal::invalid("grantee must have either teamId or memberId.")),
        }
        let (permissions, permission) = (self.permissions(inode)?, fields.text("permission")?);
        let rank = (permissions.iter().position(|it| *it == permission)).ok_or_else(|| {
            Refusal::invalid(format!("permission must be one of {}.", permissions.join(", ")))
        })?;
        let tag = fields.optional("tagId")?;
        if let Some(tag) = &tag {
            let tagging = self.taggings.find(|it| it.workbook == inode && it.tag == *tag);
            tagging.ok_or_else(|| Refusal::missing("tag on this workbook with the id", tag))?;
        }
        Ok(Grant { id: new_id(), inode: inode.into(), team, member, tag, permission, rank })
    }

    /// A repeat keeps the grant's id, and only ever raises its permission.
    fn put_grant(&mut self, account: &Account, call: &Call, new: Grant) -> Grant {
        let is_same = |it: &Grant| {
            (&it.inode, &it.team, &it.member) == (&new.inode, &new.team, &new.member)
                && (it.tag == new.tag || account.options.has(Switch::SigmaOneGrant))
        };
        let Some(old) = self.grants.find(is_same).cloned() else {
            self.grants.add(call.now, new.clone());
            return new;
        };
        let merged =
            if old.rank < new.rank { Grant { id: old.id, ..new } } else { Grant { tag: new.tag, ..old } };
        self.grants.change(call.now, |it| it.id == merged.id, |it| *it = merged.clone());
        merged
    }

    pub(super) fn create_grant(&mut self, account: &Account, call: &Call) -> Answer {
        let fields = call.fields(&["grantee", "inodeId", "permission", "tagId"])?;
        let grant = self.read_grant(&fields.text("inodeId")?, &fields)?;
        Ok(self.put_grant(account, call, grant).json())
    }

    pub(super) fn create_grants_on(&mut self, account: &Account, call: &Call, inode: &str) -> Answer {
        let asked = call.fields(&["grants"])?.objects("grants", &["grantee", "permission", "tagId"])?;
        for grant in asked.iter().map(|fields| self.read_grant(inode, fields)).collect::<Answer<Vec<_>>>()? {
            self.put_grant(account, call, grant);
        }
        Ok(json!({}))
    }

    pub(super) fn list_grants(&self, call: &Call) -> Answer {
        let [inode, team, user] = ["inodeId", "teamId", "userId"].map(|name| call.param(name));
        let is_in = |team: &String, user: &str| {
            self.memberships.find(|it| it.team == *team && it.member == user).is_some()
        };
        let reaches = |it: &Grant, user: &str| {
            it.member.as_deref() == Some(user)
                || !call.flag("directGrantsOnly") && it.team.iter().any(|team| is_in(team, user))
        };
        let found = self.grants.as_of(call.listed).filter(|(_, it)| {
            inode.is_none_or(|inode| it.inode == inode)
                && (team.is_none() || it.team.as_deref() == team)
                && user.is_none_or(|user| reaches(it, user))
        });
        call.page(found.map(|(place, it)| (place, it.json())))
    }

    pub(super) fn get_grant(&self, id: &str) -> Answer {
        self.grants.find(|it| it.id == id).map(Grant::json).ok_or_else(|| Refusal::missing("grant", id))
    }

    pub(super) fn delete_grant(&mut self, call: &Call, inode: Option<&str>, id: &str) -> Answer {
        let removed =
            self.grants.remove(call.now, |it| it.id == id && inode.is_none_or(|inode| it.inode == inode));
        removed.then(|| json!({})).ok_or_else(|| Refusal::missing("grant", id))
    }
}
