//! Finds the header and the rows in a file as spreadsheets save it.

use std::{collections::BTreeMap, fmt};

use evergrant_core::spreadsheet::unescape;
use serde::Serialize;
use strum::VariantArray;

use super::Column;
use crate::{check::MOST_ORGS, nearest};

/// The header is looked for among this many rows that are not empty.
const MOST_TITLE_ROWS: usize = 20;
/// Empty rows do not count.
const MOST_ROWS: usize = MOST_ORGS;
/// As many as Excel has.
const MOST_COLUMNS: usize = 16_384;
/// A last line of our own. It goes missing if a quote is left open.
const END: &str = "\u{1}";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SheetFault {
    /// As a spreadsheet numbers it.
    pub row: Option<usize>,
    /// Its name in the header, or else its number.
    pub column: Option<String>,
    pub message: String,
}

impl SheetFault {
    pub(super) fn at(row: usize, column: impl ToString, message: impl Into<String>) -> SheetFault {
        SheetFault { row: Some(row), column: Some(column.to_string()), message: message.into() }
    }
}

impl fmt::Display for SheetFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.row, &self.column) {
            (Some(row), Some(column)) => write!(f, "row {row}, column {column}: {}", self.message),
            (Some(row), None) => write!(f, "row {row}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

pub(super) struct Row {
    pub number: usize,
    /// Without the empty ones.
    pub cells: BTreeMap<Column, String>,
}

type Record = (usize, Vec<String>);

/// The records that are not empty, each with its row's number. One that is too wide ends just past the limit.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(text.as_bytes());
    // Then the first record is one like any other. With `has_headers(false)` the reader would keep two copies of it.
    reader.set_headers(csv::StringRecord::new());
    let (mut row, mut record) = (0, csv::StringRecord::new());
    std::iter::from_fn(move || {
        while reader.read_record(&mut record).ok()? {
            // The reader passes over empty lines, which a spreadsheet counts.
            let start = record.position().map_or(0, |it| it.byte() as usize);
            row += 1 + text.as_bytes()[start..].iter().take_while(|it| **it == b'\n').count();
            if !record.as_slice().trim().is_empty() {
                let cells = record.iter().take(MOST_COLUMNS + 1).map(|cell| cell.trim().to_owned());
                return Some((row, Vec::from_iter(cells)));
            }
        }
        None
    })
}

/// Why the header and the records after it cannot be read as a table.
fn misshapen(records: impl Iterator<Item = Record>) -> Option<SheetFault> {
    let whole_row = |row, message| Some(SheetFault { row: Some(row), column: None, message });
    let mut unclosed = None;
    for (place, (row, cells)) in records.enumerate() {
        let is_end = cells == [END];
        if cells.len() > MOST_COLUMNS {
            return whole_row(row, format!("it is over the limit of {MOST_COLUMNS} columns"));
        }
        if place > MOST_ROWS && !is_end {
            return whole_row(row, format!("the file is over the limit of {MOST_ROWS} rows"));
        }
        unclosed = (!is_end).then_some((row, cells.len()));
    }
    unclosed.map(|(row, column)| SheetFault::at(row, column, "a quote is opened here and never closed"))
}

/// The delimiter, and the place of the first record that names `org` and the most other columns.
fn find_header(text: &str) -> Option<(u8, usize)> {
    let candidates = [b',', b';', b'\t'].into_iter().flat_map(|delimiter| {
        records(text, delimiter).take(MOST_TITLE_ROWS).enumerate().filter_map(move |(place, (_, cells))| {
            let known = Vec::from_iter(cells.iter().filter_map(|cell| cell.parse::<Column>().ok()));
            known.contains(&Column::Org).then_some((
                std::cmp::Reverse((known.len(), cells.len())),
                place,
                delimiter != b',',
                delimiter,
            ))
        })
    });
    candidates.min().map(|(_, place, _, delimiter)| (delimiter, place))
}

/// The rows, and a warning for each column that is not read.
pub(super) fn read(text: &str) -> Result<(Vec<Row>, Vec<String>), Vec<SheetFault>> {
    let (text, names) =
        (format!("{text}\n{END}"), Vec::from_iter(Column::VARIANTS.iter().map(Column::to_string)));
    let Some((delimiter, place)) = find_header(&text) else {
        let message = format!(
            "none of the first {MOST_TITLE_ROWS} rows is a header; it needs the column `org`, and may have {}",
            names[1..].join(", ")
        );
        return Err(vec![SheetFault { row: None, column: None, message }]);
    };
    if let Some(fault) = misshapen(records(&text, delimiter).skip(place)) {
        return Err(vec![fault]);
    }
    let mut all = records(&text, delimiter).skip(place).filter(|(_, cells)| *cells != [END]);
    let ((header_row, header), mut faults, mut warnings) =
        (all.next().expect("the header was found there"), Vec::new(), Vec::new());
    let columns = Vec::from_iter(header.iter().map(|cell| cell.parse::<Column>().ok()));
    for (at, name) in header.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let fault = |message| SheetFault::at(header_row, at + 1, message);
        match (columns[at], nearest(name, &names)) {
            (Some(column), _) if columns[..at].contains(&Some(column)) => {
                faults.push(fault(format!("`{column}` is in the header twice")))
            }
            (Some(_), _) => {}
            (None, Some(near)) => {
                faults.push(fault(format!("there is no column `{name}`; did you mean `{near}`?")))
            }
            (None, None) => {
                warnings.push(format!("column `{name}` is not read; those that are: {}", names.join(", ")))
            }
        }
    }
    let mut rows = Vec::new();
    for (number, cells) in all.filter(|(_, cells)| *cells != header) {
        let filled = cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
        let stray = filled.clone().find(|(at, _)| header.get(*at).is_none_or(String::is_empty));
        faults.extend(stray.map(|(at, _)| {
            let advice = format!(
                "name the column, or put quotes around a value that holds {:?}",
                char::from(delimiter)
            );
            SheetFault::at(number, at + 1, format!("it has a value and no header; {advice}"))
        }));
        let cells =
            BTreeMap::from_iter(filled.filter_map(|(at, cell)| Some(((*columns.get(at)?)?, unescape(cell)))));
        rows.extend((!cells.is_empty()).then_some(Row { number, cells }));
    }
    if faults.is_empty() { Ok((rows, warnings)) } else { Err(faults) }
}
