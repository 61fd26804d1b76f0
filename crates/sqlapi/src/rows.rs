//! Results, read by column name: Snowflake adds and moves SHOW columns without notice.

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::Deserialize;

pub(crate) type Cells = Vec<Option<String>>;

const NANOS: i128 = 1_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Column {
    pub name: String,
    /// Snowflake's wire type in lower case, such as `text`, `fixed` or `timestamp_ltz`.
    #[serde(rename = "type", default)]
    pub kind: String,
}

#[derive(Clone, Debug, Default)]
pub struct Rows {
    columns: Vec<Column>,
    data: Vec<Cells>,
    query_id: String,
}

impl Rows {
    /// Cells are in the wire's encoding.
    pub fn new(mut columns: Vec<Column>, data: Vec<Vec<Option<String>>>, query_id: String) -> Self {
        columns.iter_mut().for_each(|column| column.kind.make_ascii_lowercase());
        Self { columns, data, query_id }
    }

    pub fn len(&self) -> usize {
        self.data.len()
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn has_column(&self, name: &str) -> bool {
        position(&self.columns, name).is_some()
    }

    /// Also the statement's handle.
    pub fn query_id(&self) -> &str {
        &self.query_id
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + DoubleEndedIterator + Clone {
        self.data.iter().map(|cells| Row { columns: &self.columns, cells })
    }

    pub fn first(&self) -> Option<Row<'_>> {
        self.iter().next()
    }
}

fn position(columns: &[Column], name: &str) -> Option<usize> {
    let exact = columns.iter().position(|column| column.name == name);
    exact.or_else(|| columns.iter().position(|column| column.name.eq_ignore_ascii_case(name)))
}

#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    columns: &'a [Column],
    cells: &'a [Option<String>],
}

impl<'a> Row<'a> {
    /// The cell as sent. `name` may be in any case. None for NULL, or if there is no such column.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.at(position(self.columns, name)?)
    }

    pub fn at(&self, index: usize) -> Option<&'a str> {
        self.cells.get(index)?.as_deref()
    }

    /// Like `get`, but also None for SHOW's other ways to say nothing: `''` and the text `null`.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.get(name).filter(|text| !matches!(*text, "" | "null"))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|text| {
            ["y", "yes", "true", "on", "1"].iter().any(|yes| text.eq_ignore_ascii_case(yes))
        })
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        let text = self.get(name)?;
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
    }

    /// A DATE counts as its midnight, and a timestamp without a zone as UTC.
    pub fn timestamp(&self, name: &str) -> Option<Timestamp> {
        let index = position(self.columns, name)?;
        decode_time(&self.columns[index].kind, self.at(index)?).map(|(instant, _)| instant)
    }

    /// The cell for people to read, with dates and times decoded. None for NULL.
    pub fn display(&self, index: usize) -> Option<String> {
        let (cell, kind) = (self.at(index)?, self.columns.get(index)?.kind.as_str());
        let format = match kind {
            "date" => "%Y-%m-%d",
            "time" => "%H:%M:%S%.f",
            "timestamp_ntz" => "%Y-%m-%dT%H:%M:%S%.f",
            "timestamp_ltz" | "timestamp_tz" => "%Y-%m-%dT%H:%M:%S%.f%:z",
            _ => return Some(cell.into()),
        };
        Some(match decode_time(kind, cell) {
            Some((instant, offset)) => {
                instant.to_zoned_datetime(offset.to_time_zone()).strftime(format).to_string()
            }
            None => cell.into(),
        })
    }
}

fn decode_time(kind: &str, cell: &str) -> Option<(Timestamp, Offset)> {
    let decoded = match kind {
        "date" => cell.parse::<i32>().ok().map(|days| (i128::from(days) * 86_400 * NANOS, Offset::UTC)),
        _ => since_epoch(cell),
    };
    match decoded {
        Some((nanos, offset)) => {
            let seconds = i64::try_from(nanos / NANOS).ok()?;
            Some((Timestamp::new(seconds, (nanos % NANOS) as i32).ok()?, offset))
        }
        // A few SHOW columns hold a time as text: `2026-03-19 10:06:59.000 -0700`.
        None => Some((cell.replace(" -", "-").replace(" +", "+").parse().ok()?, Offset::UTC)),
    }
}

/// Reads seconds with decimals, or whole nanoseconds, then maybe the zone's minutes plus 1440.
fn since_epoch(cell: &str) -> Option<(i128, Offset)> {
    let (number, zone) = cell.split_once(' ').unwrap_or((cell, "1440"));
    let offset = Offset::from_seconds((i32::from(zone.parse::<u16>().ok()?) - 1440) * 60).ok()?;
    let nanos = match number.split_once('.') {
        Some(("", _)) => return None,
        Some((seconds, fraction)) => format!("{seconds}{fraction:0<9.9}").parse().ok()?,
        // As seconds, 13 digits would lie past the year 9999.
        None if number.trim_start_matches('-').len() > 12 => number.parse().ok()?,
        None => number.parse::<i128>().ok()? * NANOS,
    };
    Some((nanos, offset))
}
