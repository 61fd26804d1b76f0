//! What an error says, after traces, chat tools and clipboards have had their way with it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{Ident, Name};

/// Longer than any error of Snowflake's, trace and all.
pub const LONGEST_ERROR_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Clue {
    pub complaint: Complaint,
    pub named: Option<Mention>,
    /// The outermost view that failed to expand.
    pub view: Option<Mention>,
    /// The whole text, tidied and in upper case.
    text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Complaint {
    /// "Does not exist or not authorized".
    Unseen,
    /// The object is visible, and this privilege on it is missing.
    Denied(Option<String>),
    Warehouse {
        over_quota: bool,
    },
    Login,
    Late,
    Blip,
    /// Any other failure of SQL or Python.
    Code,
    Unrecognized,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Table,
    Schema,
    Database,
    Procedure,
    Role,
    Other,
}

/// A name, or as much of it as there is.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub kind: Kind,
    pub text: String,
    lost_start: bool,
    lost_end: bool,
}

macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}

/// Undoes what JSON, HTML, Markdown, Slack and word processors do to text, and puts it on one line.
fn tidy(pasted: &str) -> String {
    const SWAPS: [(&str, &str); 27] = [
        ("\\r", " "),
        ("\\n", "\n"),
        ("\\t", " "),
        ("\\u0027", "'"),
        ("\\'", "'"),
        ("\\\"", "\""),
        ("\\_", "_"),
        ("\\.", "."),
        ("&#39;", "'"),
        ("&#x27;", "'"),
        ("&apos;", "'"),
        ("&quot;", "\""),
        ("&gt;", ">"),
        ("&lt;", "<"),
        ("&nbsp;", " "),
        ("<br>", " "),
        ("‘", "'"),
        ("’", "'"),
        ("“", "\""),
        ("”", "\""),
        ("⏎", " "),
        ("…", "..."),
        ("\u{200b}", ""),
        ("\u{ad}", ""),
        ("\u{feff}", ""),
        ("`", ""),
        ("*", ""),
    ];
    let text = SWAPS.iter().fold(pasted.to_owned(), |text, (from, to)| text.replace(from, to));
    // Slack takes a dotted name for an address.
    let text = pattern!(r"<https?://[^|>]*\|([^>]*)>").replace_all(&text, "$1");
    let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(['>', '|', '│', ' ', '\t']));
    let text = lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    pattern!(r"(?i) ?(\.\.\.|[\[(]truncated[\])]|show more)+$").replace(&text, "").into()
}

/// Without the spaces that a line break left in it, or the quotes of a trace that was cut.
fn rejoined(name: &str) -> String {
    let parts = name.split('"').enumerate();
    let parts: Vec<String> =
        parts.map(|(at, part)| if at % 2 == 0 { part.replace(' ', "") } else { part.into() }).collect();
    parts.join("\"")
}

fn kind(word: &str) -> Kind {
    match word.to_uppercase().as_str() {
        "OBJECT" | "TABLE" | "VIEW" => Kind::Table,
        "SCHEMA" => Kind::Schema,
        "DATABASE" => Kind::Database,
        "PROCEDURE" | "FUNCTION" => Kind::Procedure,
        "ROLE" => Kind::Role,
        _ => Kind::Other,
    }
}

fn mention(kind: Kind, text: &str, lost_end: bool) -> Option<Mention> {
    let text = rejoined(text);
    (!text.is_empty()).then_some(Mention { kind, text, lost_start: false, lost_end })
}

/// The name in the newer wording's hint, which is whole where the sentence before it may be short.
fn hinted(text: &str) -> Option<Mention> {
    let hint = pattern!(
        r#"(?i)granted on (?:(?:dynamic|external|iceberg|materialized) )?([a-z]+) ((?:"[^"]*"|[A-Z0-9_$.])+)( |"|'|\(|$)"#
    );
    let found = hint.captures_iter(text).last()?;
    let name = found[2].trim_end_matches('.');
    let kind = kind(&found[1]);
    let parts =
        [Kind::Database, Kind::Schema, Kind::Table].iter().position(|it| *it == kind).map_or(1, |at| at + 1);
    let is_short = name.parse::<Name>().map_or(true, |name| name.parts().len() < parts);
    mention(kind, name, is_short || (found[3].is_empty() && name == &found[2]))
}

fn quoted(text: &str) -> Option<(Complaint, Mention)> {
    let of = |found: Captures| mention(kind(&found[1]), &found[2], found.get(3).is_none());
    let denied = pattern!(r"(?i)operate on (?:[a-z]+ )?([a-z]+) '([^']*)(')?");
    if let Some(named) = denied.captures_iter(text).last().and_then(of) {
        let privilege = pattern!(r"(?i)must have ([A-Z ]+?) granted on")
            .captures(text)
            .map(|found| found[1].to_uppercase());
        return Some((Complaint::Denied(privilege), named));
    }
    // What follows the name may stop anywhere. A trace may hold earlier errors, so the last one counts.
    let unseen = pattern!(
        r"(?i)(?-u:\b)(object|table|view|schema|database|role|warehouse|procedure|function|user|stage) '([^']*)(?:$|(') ?(?:does|do?e?$|$|specified in))"
    );
    let function = pattern!(
        r#"(?i)unknown (?:user-defined )?(?:table )?(function|procedure) ((?:"[^"]*"|[A-Z0-9_$.])+)"#
    );
    let called = || {
        function.captures(text).and_then(|found| {
            mention(
                Kind::Procedure,
                found[2].trim_end_matches('.'),
                text.ends_with(&found[2]) && !text.ends_with('.'),
            )
        })
    };
    let headless = || {
        let found =
            pattern!(r#"(?i)(')?((?:"[^"]*"|[A-Z0-9_$.])+)'? (?:does not exist or not|doesn't exist or)"#)
                .captures(text)?;
        Some(Mention {
            lost_start: found.get(1).is_none(),
            ..mention(Kind::Table, found[2].trim_start_matches('.'), false)?
        })
    };
    let named = unseen.captures_iter(text).last().and_then(of).or_else(called).or_else(headless)?;
    Some((Complaint::Unseen, named))
}

fn complaint(upper: &str) -> Complaint {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| upper.contains(phrase));
    const BLIPS: [&str; 19] = [
        "INTERNAL ERROR",
        "; INCIDENT",
        "PROCESSING ABORTED",
        "000603",
        "(57014)",
        "TIMEOUT OF",
        "TIMED OUT",
        "TIME-OUT",
        "EXECUTION CANCELED",
        "HAS LOCKED TABLE",
        "SNOWFLAKE IS UNAVAILABLE",
        "SERVICE UNAVAILABLE",
        "TOO MANY REQUESTS",
        "UNKNOWN WHETHER",
        "CONNECTION RESET",
        "CONNECTION ABORTED",
        "CONNECTION REFUSED",
        "CONNECTION CLOSED",
        "FAILED TO CONNECT",
    ];
    if says(&["RESOURCE MONITOR '", "EXCEEDED ITS QUOTA", "CANNOT BE RESUMED", "090073"]) {
        Complaint::Warehouse { over_quota: true }
    } else if says(&["NO ACTIVE WAREHOUSE", "000606 "]) {
        Complaint::Warehouse { over_quota: false }
    } else if says(&[
        "REFUSED THE LOGIN",
        "JWT TOKEN IS INVALID",
        "USER ACCESS DISABLED",
        "HAS NOT CREATED USER",
    ]) {
        Complaint::Login
    } else if says(&["DATA HAD NOT ARRIVED"]) {
        Complaint::Late
    } else if says(&BLIPS) {
        Complaint::Blip
    } else if says(&["NOT AUTHORIZED", "OBJECT DOES NOT EXIST", "002003", "002043", "002141"]) {
        Complaint::Unseen
    } else if says(&["INSUFFICIENT PRIVILEGES", "ACCESS CONTROL ERROR"]) {
        Complaint::Denied(None)
    } else if says(&[
        "SQL COMPILATION ERROR",
        "SQL EXECUTION ERROR",
        "UNCAUGHT EXCEPTION",
        "TRACEBACK",
        "DIVISION BY ZERO",
        "INVALID IDENTIFIER",
        "IS NOT RECOGNIZED",
        "SYNTAX ERROR",
    ]) || pattern!(r"[0-9]{5} \([0-9A-Z]{5}\)").is_match(upper)
    {
        Complaint::Code
    } else {
        Complaint::Unrecognized
    }
}

/// The three-part names in any text.
pub(super) fn tables_in(text: &str) -> impl Iterator<Item = Name> + '_ {
    let name = pattern!(r#"(?:"[^"]+"|[A-Za-z_][A-Za-z0-9_$]*)(?:\.(?:"[^"]+"|[A-Za-z_][A-Za-z0-9_$]*))+"#);
    name.find_iter(text)
        .filter_map(|found| found.as_str().parse::<Name>().ok())
        .filter(|name| name.parts().len() == 3)
}

impl Clue {
    pub fn read(pasted: &str) -> Clue {
        let text = tidy(pasted);
        let upper = text.to_uppercase();
        let view = pattern!(r"(?i)expansion of view '([^']*)(')?").captures(&text);
        let view = view.and_then(|found| mention(Kind::Table, &found[1], found.get(2).is_none()));
        let (complaint, named) = match (quoted(&text), hinted(&text)) {
            (Some((complaint, short)), Some(hint))
                if !hint.lost_end && hint.text.len() >= short.text.len() =>
            {
                (complaint, Some(hint))
            }
            (Some((complaint, named)), _) => (complaint, Some(named)),
            (None, Some(hint)) => (Complaint::Unseen, Some(hint)),
            (None, None) => (complaint(&upper), None),
        };
        let complaint = match complaint {
            Complaint::Unseen if upper.contains("WAREHOUSE '") => {
                Complaint::Warehouse { over_quota: upper.contains("CANNOT BE") }
            }
            Complaint::Code | Complaint::Unrecognized if view.is_some() && !upper.contains("': ") => {
                Complaint::Unseen
            }
            other => other,
        };
        Clue { complaint, named, view, text: upper }
    }

    pub fn is_about_access(&self) -> bool {
        matches!(self.complaint, Complaint::Unseen | Complaint::Denied(_))
    }

    /// Whether this identifier stands anywhere in the text, as a whole word.
    pub fn speaks_of(&self, ident: &Ident) -> bool {
        let wanted = ident.as_str().to_uppercase();
        self.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == wanted)
    }

    pub fn speaks_of_table(&self, table: &Name) -> bool {
        self.text.contains(&table.to_string().to_uppercase())
    }
}

impl Mention {
    /// `None` for a fragment that is no name.
    pub fn name(&self) -> Option<Name> {
        self.text.parse().ok()
    }

    pub fn is_whole(&self) -> bool {
        !self.lost_start && !self.lost_end
    }

    /// Whether this could be how an error spells `name`, which may leave out its database and schema.
    pub fn fits(&self, name: &Name) -> bool {
        if let Some(own) = self.name().filter(|_| self.is_whole()) {
            if name.parts().ends_with(own.parts()) {
                return true;
            }
            if self.text.contains('"') {
                return false;
            }
        }
        // Markdown takes `__` for bold.
        let loose = |text: &str| text.to_uppercase().replace('"', "").replace("__", "");
        let (own, full) = (loose(&self.text), loose(&name.to_string()));
        let mut tails = full.match_indices('.').map(|(at, _)| &full[at + 1..]).chain([full.as_str()]);
        match (self.lost_start, self.lost_end) {
            (true, _) => full.ends_with(&own),
            (_, true) => tails.any(|tail| tail.starts_with(&own)),
            _ => tails.any(|tail| tail == own),
        }
    }

    /// Whether it is `table`, or the schema or database that holds it.
    pub fn covers(&self, table: &Name) -> bool {
        match self.kind {
            Kind::Table => self.fits(table),
            Kind::Schema => self.fits(&table.schema()),
            Kind::Database => self.fits(&table.database()),
            Kind::Procedure | Kind::Role | Kind::Other => false,
        }
    }

    pub fn is_data(&self) -> bool {
        matches!(self.kind, Kind::Table | Kind::Schema | Kind::Database)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const OLD: &str =
        "002003 (42S02): SQL compilation error:\nObject 'RAW.POS.SALES' does not exist or not authorized.";
    const HINT: &str =
        " Your primary role A__RUNNER must have at least one privilege granted on TABLE RAW.POS.SALES.";

    fn points_at(text: &str, table: &str) -> bool {
        let clue = Clue::read(text);
        clue.is_about_access() && clue.named.is_some_and(|named| named.covers(&table.parse().unwrap()))
    }

    #[test]
    fn every_way_of_pasting_an_error_names_the_same_table() {
        let python = format!(
            "100357 (P0000): Python Interpreter Error:\nTraceback (most recent call last):\n  File \"_udf_code.py\", line 7, in run\n    \
             session.table('LOOKUP').collect()\nsnowflake.snowpark.exceptions.SnowparkSQLException: (1304): 01b2-03: {OLD}\n in function P with handler run"
        );
        let texts = [
            OLD.to_owned(),
            format!("{OLD}{HINT}"),
            HINT.to_owned(),
            format!("Uncaught exception of type 'STATEMENT_ERROR' on line 3 at position 2 : {OLD}"),
            serde_json::json!({"error": python}).to_string(),
            python,
            OLD.to_lowercase(),
            OLD.replacen('\'', "‘", 1).replace('\'', "’").replace(' ', "\u{a0}"),
            OLD.replace('\'', "&#39;"),
            OLD.replace('\'', ""),
            OLD.replace('\'', "`"),
            format!("> {}", OLD.replace(' ', "\r\n> ")),
            format!("```{}```", OLD.replace("POS.SA", "POS.\nSA")),
            OLD.replace("RAW.POS.SALES", "<http://RAW.POS.SALES|RAW.POS.SALES>"),
            "Object 'RAW.POS.SAL…".into(),
            "...OS.SALES' does not exist or not authorized.".into(),
            "Table 'SALES' does not exist or not authorized.".into(),
            "SQL access control error:\nInsufficient privileges to operate on table 'SALES'.".into(),
            format!("Failure during expansion of view 'V': {OLD}"),
        ];
        for text in texts {
            assert!(points_at(&text, "RAW.POS.SALES") && !points_at(&text, "RAW.POS.STORES"), "{text}");
        }
    }

    #[test]
    fn an_error_cut_anywhere_after_the_name_begins_still_fits_it() {
        let whole = format!("{OLD}{HINT}");
        for end in whole.find("RAW").unwrap() + 1..=whole.len() {
            assert!(points_at(&whole[..end], "RAW.POS.SALES"), "{}", &whole[..end]);
        }
    }

    #[test]
    fn a_container_covers_its_tables_and_a_quoted_name_keeps_its_case() {
        assert!(points_at("Schema 'RAW.POS' does not exist or not authorized.", "RAW.POS.SALES"));
        assert!(!points_at("Schema 'RAW.POS' does not exist or not authorized.", "RAW.WEB.SALES"));
        assert!(points_at("Database 'RAW' does not exist or not authorized.", "RAW.WEB.SALES"));
        assert!(points_at("Object 'ADB.XY.T' does not exist or not authorized.", "A__DB.X__Y.T"));
        let spaced = "Object 'RAW.\"Point of sale\".\"sales\"' does not exist or not authorized.";
        assert!(
            points_at(spaced, "RAW.\"Point of sale\".\"sales\"")
                && !points_at(spaced, "RAW.\"Point of sale\".SALES")
        );
    }

    #[test]
    fn errors_that_are_not_about_access_are_told_apart() {
        let cases = [
            (
                "000603 (XX000): SQL execution internal error:\nProcessing aborted due to error 300010:1; incident 2.",
                Complaint::Blip,
            ),
            (
                "Statement reached its statement or warehouse timeout of 5 second(s) and was canceled.",
                Complaint::Blip,
            ),
            (
                "Statement '1' has locked table 'T' in transaction 2 and this lock has not yet been released.",
                Complaint::Blip,
            ),
            (
                "Warehouse 'W' cannot be resumed because resource monitor 'M' has exceeded its quota.",
                Complaint::Warehouse { over_quota: true },
            ),
            (
                "No active warehouse selected in the current session.",
                Complaint::Warehouse { over_quota: false },
            ),
            ("Warehouse 'W' does not exist or not authorized.", Complaint::Warehouse { over_quota: false }),
            ("100051 (22012): Division by zero", Complaint::Code),
            ("SQL compilation error:\nObject 'T' already exists.", Complaint::Code),
            ("SQL compilation error: invalid identifier 'INCIDENT'", Complaint::Code),
            ("the dashboard looks odd", Complaint::Unrecognized),
        ];
        for (text, complaint) in cases {
            assert_eq!(Clue::read(text).complaint, complaint, "{text}");
        }
        let call =
            Clue::read("002141 (42601): SQL compilation error:\nUnknown user-defined function D.S.P_10.")
                .named
                .unwrap();
        assert_eq!((call.kind, call.text.as_str()), (Kind::Procedure, "D.S.P_10"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn noise_before_an_error_never_hides_its_table(noise in "[a-zé'\".: \n\\\\<|>]{0,60}") {
            let text = format!("{noise}\n{OLD}");
            prop_assert!(points_at(&text, "RAW.POS.SALES"));
        }
    }
}
