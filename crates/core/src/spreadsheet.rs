//! Cells that a spreadsheet must take for text. Such a cell gets an apostrophe, which reading takes off again.

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const CELL_ENDS: [char; 4] = [';', '\t', '\r', '\n'];

/// Where a cell may begin. That includes text after a semicolon, a tab or a line break, for a spreadsheet that does
/// not split at commas.
fn formula_places(text: &str) -> impl Iterator<Item = usize> {
    let mut at_start = true;
    text.char_indices().filter_map(move |(at, char)| {
        let is_formula =
            at_start && text[at..].trim_start_matches('\'').starts_with(|it| "=+-@＝＋－＠".contains(it));
        at_start = CELL_ENDS.contains(&char)
            || (at_start && (char.is_whitespace() || char.is_control() || char == '"'));
        is_formula.then_some(at)
    })
}

/// Whether a spreadsheet would turn it into a number, a date or a truth value.
fn looks_like_a_value(text: &str) -> bool {
    let text = text.trim_start_matches('\'').trim().to_lowercase();
    let is_letter = |it: char| it.is_alphabetic();
    let mut words = text.split(|it| !is_letter(it)).filter(|it| !it.is_empty());
    let is_of_a_value = |word: &str| {
        ["e", "am", "pm"].contains(&word) || MONTHS.iter().any(|it| word.starts_with(it) && word.len() < 10)
    };
    ["true", "false"].contains(&text.as_str())
        || (text.contains(|it: char| it.is_ascii_digit()) && !text.contains('_') && words.all(is_of_a_value))
}

fn marked_places(text: &str) -> Vec<usize> {
    if !looks_like_a_value(text) {
        return formula_places(text).collect();
    }
    // The apostrophe at its start serves until another cell may begin.
    let first_end = text.find(CELL_ENDS).unwrap_or(text.len());
    [0].into_iter().chain(formula_places(text).filter(|at| *at > first_end)).collect()
}

fn with_apostrophes(text: &str, places: Vec<usize>) -> String {
    let (mut marked, mut places) = (String::new(), places.into_iter().peekable());
    for (at, char) in text.char_indices() {
        marked.extend(places.next_if_eq(&at).map(|_| '\''));
        marked.push(char);
    }
    marked
}

/// For a report, whose numbers and dates are meant as such.
pub fn escape_formulas(text: &str) -> String {
    with_apostrophes(text, formula_places(text).collect())
}

/// Also keeps `007` from becoming 7.
pub fn escape(text: &str) -> String {
    with_apostrophes(text, marked_places(text))
}

pub fn unescape(cell: &str) -> String {
    let mut places = marked_places(cell).into_iter().peekable();
    let kept = cell.char_indices().filter(|(at, char)| places.next_if_eq(at).is_none() || *char != '\'');
    kept.map(|(_, char)| char).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_stays_text_is_otherwise_unchanged_and_reads_back_as_it_was() {
        for (text, written) in [
            ("=1+1", "'=1+1"),
            ("+1", "'+1"),
            ("-1", "'-1"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("＝A", "'＝A"),
            ("  =A", "  '=A"),
            ("\t=A", "\t'=A"),
            ("a;=1", "a;'=1"),
            ("a\r\n=1", "a\r\n'=1"),
            (r#""=1".B"#, r#""'=1".B"#),
            ("'=A", "''=A"),
            ("007", "'007"),
            ("'007", "''007"),
            ("1E5", "'1E5"),
            (" -5", "' -5"),
            (r#""@5"#, r#"'"@5"#),
            ("1\n -5", "'1\n '-5"),
            ("\t-5", "'\t'-5"),
            ("Sept 2", "'Sept 2"),
            ("True", "'True"),
            ("'t Hoekje", "'t Hoekje"),
            ("7oaks", "7oaks"),
            ("a-b, c=d@e \"Ø\"", "a-b, c=d@e \"Ø\""),
            ("", ""),
        ] {
            assert_eq!((escape(text), unescape(written)), (written.into(), text.into()));
        }
        assert_eq!(["=1", "2026-03-01"].map(escape_formulas), ["'=1", "2026-03-01"]);
    }
}
