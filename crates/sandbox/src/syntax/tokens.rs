//! Text to tokens, and tokens to statements.

use std::sync::Arc;

use sqlparser::dialect::SnowflakeDialect;
use sqlparser::tokenizer::{Location, Span, Token, Tokenizer};

use crate::failure::{Failure, Outcome};

const MAX_IDENTIFIER: usize = 255;

/// A token with its escapes resolved, and its place in the source.
#[derive(Clone, Debug)]
pub struct Lexeme {
    pub token: Token,
    pub span: Span,
    pub bytes: std::ops::Range<usize>,
}

impl Lexeme {
    /// The text of an unquoted word.
    pub fn word(&self) -> Option<&str> {
        match &self.token {
            Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
            _ => None,
        }
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.word().is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }

    pub fn is_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }

    /// Another token in the same place.
    pub fn replaced(&self, token: Token) -> Lexeme {
        Lexeme { token, span: self.span, bytes: self.bytes.clone() }
    }
}

/// A run of tokens from one source.
#[derive(Clone, Debug)]
pub struct Piece {
    pub source: Arc<str>,
    pub lexemes: Vec<Lexeme>,
}

impl Piece {
    pub fn read(source: &str) -> Outcome<Piece> {
        let piece = tokenize(source).map_err(|(at, cause)| {
            Failure::invalid(format!(
                "parse error line {} at position {}: {cause}.",
                at.line,
                at.column.saturating_sub(1)
            ))
        })?;
        for lexeme in &piece.lexemes {
            if let Token::Word(word) = &lexeme.token
                && word.value.chars().count() > MAX_IDENTIFIER
            {
                let start: String = word.value.chars().take(40).collect();
                return Err(Failure::invalid(format!(
                    "Object name '{start}…' exceeds maximum length limit of 255 characters."
                )));
            }
        }
        Ok(piece)
    }

    pub fn part(&self, lexemes: &[Lexeme]) -> Piece {
        Piece { source: self.source.clone(), lexemes: lexemes.to_vec() }
    }

    pub fn text(&self) -> &str {
        match (self.lexemes.first(), self.lexemes.last()) {
            (Some(first), Some(last)) => &self.source[first.bytes.start..last.bytes.end],
            _ => "",
        }
    }

    pub fn start(&self) -> Location {
        self.lexemes.first().map_or(Location::new(1, 1), |first| first.span.start)
    }

    /// The text with any password struck out, or `None` if it has none.
    pub fn masked(&self) -> Option<String> {
        let secrets =
            self.lexemes.windows(3).filter(|three| three[0].is("PASSWORD") && three[1].token == Token::Eq);
        let strike = |text: Option<String>, secret: &[Lexeme]| {
            let literal = &self.source[secret[2].bytes.clone()];
            Some(text.unwrap_or_else(|| self.text().into()).replace(literal, "'☺☺☺☺☺'"))
        };
        secrets.fold(None, strike)
    }

    /// Splits at the semicolons that are outside any scripting block.
    pub fn statements(&self) -> Vec<Piece> {
        let mut statements = Vec::new();
        let mut rest = self.lexemes.as_slice();
        while !rest.is_empty() {
            let length = statement_length(rest);
            if length > 0 {
                statements.push(self.part(&rest[..length]));
            }
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        statements
    }
}

/// Whether these tokens start a scripting block, as opposed to a transaction.
pub fn opens_block(lexemes: &[Lexeme]) -> bool {
    match lexemes {
        [first, ..] if first.is("DECLARE") => true,
        [first, next, ..] if first.is("BEGIN") => {
            next.token != Token::SemiColon && !next.is_any(&["TRANSACTION", "WORK", "NAME"])
        }
        _ => false,
    }
}

fn statement_length(lexemes: &[Lexeme]) -> usize {
    let is_procedure = lexemes.iter().take(5).any(|lexeme| lexeme.is("PROCEDURE"));
    let (mut scripting, mut declaring, mut depth) = (false, false, 0);
    for (index, lexeme) in lexemes.iter().enumerate() {
        let follows = |word| index > 0 && lexemes[index - 1].is(word);
        if opens_block(&lexemes[index..]) && (scripting || index == 0 || (is_procedure && follows("AS"))) {
            scripting = true;
            declaring = lexeme.is("DECLARE");
            depth += i32::from(!declaring);
        } else if scripting && lexeme.is("CASE") && !follows("END") {
            depth += 1;
        } else if scripting && lexeme.is("END") {
            let ends_other = lexemes
                .get(index + 1)
                .is_some_and(|next| next.is_any(&["IF", "FOR", "WHILE", "LOOP", "REPEAT"]));
            depth -= i32::from(!ends_other);
        } else if lexeme.token == Token::SemiColon && depth <= 0 && !declaring {
            return index;
        }
    }
    lexemes.len()
}

fn tokenize(source: &str) -> Result<Piece, (Location, String)> {
    let tokens = Tokenizer::new(&SnowflakeDialect, source).with_unescape(false).tokenize_with_location();
    let mut chars = source.chars();
    let (mut line, mut column, mut offset, mut marks) = (1, 1, 0, 0);
    let mut lexemes = Vec::new();
    for spanned in tokens.map_err(|error| (error.location, error.message))? {
        let start = offset;
        while (line, column) < (spanned.span.end.line, spanned.span.end.column)
            && let Some(next) = chars.next()
        {
            offset += next.len_utf8();
            (line, column) = if next == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        let token = match spanned.token {
            Token::Whitespace(_) => continue,
            Token::SingleQuotedString(raw) => Token::SingleQuotedString(unescape(&raw)),
            Token::DollarQuotedString(string) if string.tag.is_none() => {
                Token::SingleQuotedString(string.value)
            }
            Token::Word(word) if word.quote_style == Some('"') => {
                Token::make_word(&word.value.replace("\"\"", "\""), Some('"'))
            }
            Token::Placeholder(mark) if mark == "?" => {
                marks += 1;
                Token::Placeholder(format!("?{marks}"))
            }
            other => other,
        };
        lexemes.push(Lexeme { token, span: spanned.span, bytes: start..offset });
    }
    Ok(Piece { source: source.into(), lexemes })
}

/// Snowflake's escapes, which differ from the tokenizer's.
fn unescape(raw: &str) -> String {
    let mut text = String::with_capacity(raw.len());
    let mut chars = raw.chars();
    while let Some(next) = chars.next() {
        if next != '\\' {
            text.push(next);
            if next == '\'' {
                chars.next();
            }
            continue;
        }
        let rest = chars.as_str();
        let coded = |from: usize, to: usize, radix| {
            let digits =
                rest.get(from..to).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)))?;
            Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, to))
        };
        let Some(escaped) = rest.chars().next() else { break };
        let (meant, length) = match escaped {
            'x' => coded(1, 3, 16),
            'u' => coded(1, 5, 16),
            '0'..='7' => coded(0, 3, 8).or((escaped == '0').then_some(('\0', 1))),
            'b' => Some(('\u{8}', 1)),
            'f' => Some(('\u{c}', 1)),
            'n' => Some(('\n', 1)),
            'r' => Some(('\r', 1)),
            't' => Some(('\t', 1)),
            _ => None,
        }
        .unwrap_or((escaped, escaped.len_utf8()));
        text.push(meant);
        chars = rest[length..].chars();
    }
    text
}

/// One statement of a script, without its semicolon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptStatement {
    /// Where it starts, counting from 1.
    pub line: usize,
    pub sql: String,
}

/// A script with an unclosed string, name or comment.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ScriptError {
    pub line: usize,
    pub cause: String,
}

/// Splits a script at its semicolons, minding strings, comments and scripting blocks.
pub fn split_script(sql: &str) -> Result<Vec<ScriptStatement>, ScriptError> {
    // Where lines end in a lone CR, a line comment would otherwise swallow the rest of the script.
    let sql = if sql.contains('\n') { sql.into() } else { sql.replace('\r', "\n") };
    let script = tokenize(sql.trim_start_matches('\u{feff}'))
        .map_err(|(at, cause)| ScriptError { line: at.line as usize, cause })?;
    let statement =
        |piece: &Piece| ScriptStatement { line: piece.start().line as usize, sql: piece.text().into() };
    Ok(script.statements().iter().map(statement).collect())
}
