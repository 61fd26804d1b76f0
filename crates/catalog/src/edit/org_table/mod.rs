//! Orgs as the rows of a spreadsheet.

mod like;
mod sheet;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{AccountKey, Key, spreadsheet::escape};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use self::sheet::Row;
pub use self::{like::like, sheet::SheetFault};
use crate::{Catalog, Fault, Org, Size, Tenant};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Column {
    Org,
    Title,
    Contact,
    Tenant,
    Members,
    Size,
    Account,
}

/// What a file asks for.
#[derive(Debug, Default)]
pub struct Import {
    /// A merge patch for each org that is new or changes.
    pub patches: Map<String, Value>,
    pub warnings: Vec<String>,
    rows: BTreeMap<Key, usize>,
}

/// An org's cell. Tenant values by column have none, since an empty cell changes nothing.
fn cell_of(key: &Key, org: &Org, column: Column) -> String {
    match (column, &org.tenant) {
        (Column::Org, _) => key.to_string(),
        (Column::Title, _) => org.title.clone().unwrap_or_default(),
        (Column::Contact, _) => org.contact.clone().unwrap_or_default(),
        (Column::Tenant, Some(Tenant::Values(values))) => Vec::from_iter(values.iter().cloned()).join("\n"),
        (Column::Tenant, _) => String::new(),
        (Column::Members, _) => Vec::from_iter(org.members.iter().cloned()).join(" "),
        (Column::Size, _) => org.warehouse.size.to_string(),
        (Column::Account, _) => org.account.to_string(),
    }
}

/// With the byte-order mark by which Excel knows UTF-8.
pub fn write(orgs: &crate::OrdMap<Key, Org>) -> Vec<u8> {
    let mut csv =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::from("\u{feff}"));
    let has_accounts = orgs.values().any(|org| !org.account.is_default());
    let columns =
        Vec::from_iter(Column::VARIANTS.iter().copied().filter(|it| has_accounts || *it != Column::Account));
    let header = Vec::from_iter(columns.iter().map(Column::to_string));
    let row = |(key, org)| columns.iter().map(|column| escape(&cell_of(key, org, *column))).collect();
    for record in [header].into_iter().chain(orgs.iter().map(row)) {
        csv.write_record(record).expect("rows have one length, and go to memory");
    }
    csv.into_inner().expect("writing to memory cannot fail")
}

fn lines(cell: &str) -> BTreeSet<&str> {
    cell.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// A spreadsheet takes digits for a number, and another number is another customer's rows.
fn check_tenant(values: &BTreeSet<&str>, now: &BTreeSet<&str>) -> Result<(), String> {
    for value in values.difference(now) {
        let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
        let was = now.difference(values).find(|old| number(old).is_some() && number(old) == number(value));
        let advice = "format the column as text in the spreadsheet, and type the value again";
        if let Some(old) = was {
            return Err(format!("`{value}` is probably `{old}`, turned into a number; {advice}"));
        }
        if value.to_uppercase().contains("E+") && number(value).is_some() {
            return Err(format!("`{value}` is probably a long code that has lost digits; {advice}"));
        }
    }
    Ok(())
}

/// The key and the value that a cell sets, unless the org has that already.
fn change(key: &Key, org: &Org, column: Column, cell: &str) -> Result<Option<(String, Value)>, String> {
    let now = cell_of(key, org, column);
    if lines(cell) == lines(&now) {
        return Ok(None);
    }
    let value = match column {
        Column::Org => return Ok(None),
        Column::Title | Column::Contact => json!(Vec::from_iter(cell.lines().map(str::trim)).join(" ")),
        Column::Tenant => check_tenant(&lines(cell), &lines(&now)).map(|()| json!(lines(cell)))?,
        Column::Members => {
            let addresses =
                cell.split(|it: char| it.is_whitespace() || ",;".contains(it)).filter(|it| !it.is_empty());
            json!(BTreeSet::from_iter(addresses.map(str::to_lowercase)))
        }
        Column::Account => json!(cell.parse::<AccountKey>().map_err(|cause| format!("{cause}"))?),
        Column::Size => {
            let size: Size = cell.parse().map_err(|cause| format!("{cause}"))?;
            return Ok(Some(("warehouse".into(), json!({ "size": size }))));
        }
    };
    Ok(Some((column.to_string(), value)))
}

impl Import {
    /// An org that the catalog lacks starts as `template`.
    pub fn read(text: &str, catalog: &Catalog, template: &Org) -> Result<Import, Vec<SheetFault>> {
        let (rows, warnings) = sheet::read(text)?;
        let (mut import, mut faults) = (Import { warnings, ..Import::default() }, Vec::new());
        for row in &rows {
            faults.extend(import.add(row, catalog, template).err());
        }
        // A cell that was skipped by mistake would put a customer's data in the wrong place.
        let (named, unnamed): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| row.cells.contains_key(&Column::Account));
        for row in unnamed.into_iter().filter(|_| !named.is_empty()) {
            let key = row.cells.get(&Column::Org).and_then(|it| it.parse::<Key>().ok());
            import.warnings.extend(key.filter(|key| !catalog.orgs.contains_key(key)).map(|key| {
                format!("row {} has no account, so {key} goes to account {}", row.number, template.account)
            }));
        }
        if faults.is_empty() { Ok(import) } else { Err(faults) }
    }

    fn add(&mut self, row: &Row, catalog: &Catalog, template: &Org) -> Result<(), SheetFault> {
        let fault = |column: Column, message: String| SheetFault::at(row.number, column, message);
        let typed = row
            .cells
            .get(&Column::Org)
            .ok_or_else(|| fault(Column::Org, "it is empty, and the row is not".into()))?;
        let key: Key = typed.parse().map_err(|cause| fault(Column::Org, format!("{cause}")))?;
        if let Some(first) = self.rows.insert(key.clone(), row.number) {
            return Err(fault(Column::Org, format!("`{key}` is in row {first} too; give each org one row")));
        }
        let stored = catalog.orgs.get(&key);
        let new = || {
            let mut org = template.clone();
            org.note_spelling(typed);
            json!(org)
        };
        let mut patch = if stored.is_some() { json!({}) } else { new() };
        for (column, cell) in &row.cells {
            match change(&key, stored.unwrap_or(template), *column, cell)
                .map_err(|why| fault(*column, why))?
            {
                Some((name, Value::Object(inner))) => {
                    inner.into_iter().for_each(|(key, value)| patch[&name][key] = value)
                }
                Some((name, value)) => patch[name] = value,
                None => {}
            }
        }
        if patch != json!({}) {
            self.patches.insert(key.to_string(), patch);
        }
        Ok(())
    }

    /// A fault of the catalog at its cell, or else at its row.
    pub fn locate(&self, fault: &Fault) -> SheetFault {
        let place = |path: &[String]| match path {
            [section, org, rest @ ..] if section == "orgs" => Some((
                *self.rows.get(&org.parse().ok()?)?,
                rest.first().and_then(|it| it.parse::<Column>().ok()),
            )),
            _ => None,
        };
        let found = place(&fault.path).or_else(|| place(fault.other_path.as_ref()?));
        let column = found.and_then(|(_, column)| column);
        let path = if column.is_some() { String::new() } else { fault.path.join(" > ") + ": " };
        let help = fault.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        SheetFault {
            row: found.map(|(row, _)| row),
            column: column.map(|it| it.to_string()),
            message: format!("{path}{}{help}", fault.message),
        }
    }
}
