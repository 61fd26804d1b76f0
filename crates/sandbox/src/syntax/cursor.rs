//! The parser's position in a statement, and the small things that every statement is made of.

use sqlparser::ast::Expr;
use sqlparser::dialect::SnowflakeDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::{Lexeme, Name, Piece, Setting, Target};
use crate::account::Kind;
use crate::failure::{Failure, Outcome};
use crate::value::Type;

/// Words that are names only in quotes.
const RESERVED: &str = "ALL ALTER AND ANY AS BETWEEN BY CHECK COLUMN CONNECT CREATE CURRENT DELETE DISTINCT DROP ELSE \
    EXISTS FOLLOWING FOR FROM GRANT GROUP HAVING ILIKE IN INCREMENT INSERT INTERSECT INTO IS LIKE MINUS NOT NULL OF ON OR \
    ORDER QUALIFY REGEXP REVOKE RLIKE ROW ROWS SAMPLE SELECT SET SOME START TABLE TABLESAMPLE THEN TO TRIGGER UNION \
    UNIQUE UPDATE VALUES WHENEVER WHERE WITH";

const MAX_CHAIN: usize = 10_000;

/// sqlparser limits nesting, but not a run such as `1 + 1 + …`, whose tree would overflow the stack when dropped.
fn has_overlong_chain(lexemes: &[Lexeme]) -> bool {
    // For each open bracket, the tokens since its last comma.
    let (mut outer, mut run, mut total) = (Vec::new(), 0, 0);
    lexemes.iter().any(|lexeme| {
        match lexeme.token {
            Token::Comma => total -= std::mem::take(&mut run),
            Token::LParen | Token::LBracket | Token::LBrace => outer.push(std::mem::take(&mut run)),
            Token::RParen | Token::RBracket | Token::RBrace => {
                total -= std::mem::replace(&mut run, outer.pop().unwrap_or(0))
            }
            // These chain across commas.
            _ if lexeme.is_any(&["UNION", "INTERSECT", "EXCEPT", "MINUS"]) => total += 2,
            _ => (run, total) = (run + 1, total + 1),
        }
        total > MAX_CHAIN
    })
}

pub struct Cursor<'a> {
    pub piece: &'a Piece,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(piece: &'a Piece) -> Self {
        Self { piece, at: 0 }
    }

    /// Reads all of `text` with `parse`.
    pub fn whole<T>(text: &str, parse: impl FnOnce(&mut Cursor) -> Outcome<T>) -> Outcome<T> {
        let piece = Piece::read(text)?;
        let mut cursor = Cursor::new(&piece);
        let parsed = parse(&mut cursor)?;
        cursor.finish().map(|()| parsed)
    }

    /// The name that IDENTIFIER() makes of a value.
    pub fn name_in(text: &str) -> Outcome<Name> {
        Self::whole(text, |cursor| cursor.name()).map_err(|_| Failure::invalid_identifier(text))
    }

    pub fn rest(&self) -> &'a [Lexeme] {
        self.piece.lexemes.get(self.at..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<&'a Token> {
        self.rest().first().map(|next| &next.token)
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn finish(&self) -> Outcome<()> {
        if self.is_done() { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn unexpected(&self) -> Failure {
        match self.rest().first() {
            Some(next) => Failure::syntax(
                next.span.start.line,
                next.span.start.column,
                &self.piece.source[next.bytes.clone()],
            ),
            None => {
                let end = self.piece.lexemes.last().map_or(Location::new(1, 1), |last| last.span.end);
                Failure::syntax(end.line, end.column, "<EOF>")
            }
        }
    }

    /// Refuses the statement by its first words, up to and including the next `more`.
    pub fn unsupported(&self, more: usize) -> Failure {
        let words = self.piece.lexemes.iter().take(self.at + more).map_while(Lexeme::word);
        Failure::unsupported(words.collect::<Vec<_>>().join(" ").to_uppercase())
    }

    /// Fails by name if one of `phrases` is next.
    pub fn refuse(&self, phrases: &[&str]) -> Outcome<()> {
        phrases
            .iter()
            .find(|phrase| self.sees(phrase))
            .map_or(Ok(()), |phrase| Err(Failure::unsupported(phrase)))
    }

    /// Whether these space-separated keywords are next.
    pub fn sees(&self, phrase: &str) -> bool {
        let mut rest = self.rest().iter();
        phrase.split(' ').all(|keyword| rest.next().is_some_and(|next| next.is(keyword)))
    }

    pub fn eat(&mut self, phrase: &str) -> bool {
        let seen = self.sees(phrase);
        if seen {
            self.at += phrase.split(' ').count();
        }
        seen
    }

    pub fn eat_any(&mut self, phrases: &[&'static str]) -> Option<&'static str> {
        phrases.iter().copied().find(|phrase| self.eat(phrase))
    }

    pub fn expect(&mut self, phrase: &str) -> Outcome<()> {
        phrase
            .split(' ')
            .try_for_each(|keyword| if self.eat(keyword) { Ok(()) } else { Err(self.unexpected()) })
    }

    pub fn eat_token(&mut self, token: Token) -> bool {
        let seen = self.peek() == Some(&token);
        self.at += usize::from(seen);
        seen
    }

    pub fn expect_token(&mut self, token: Token) -> Outcome<()> {
        if self.eat_token(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Any unquoted word, in upper case.
    pub fn word(&mut self) -> Outcome<String> {
        let word = self.rest().first().and_then(Lexeme::word).ok_or_else(|| self.unexpected())?;
        self.at += 1;
        Ok(word.to_uppercase())
    }

    pub fn identifier(&mut self) -> Outcome<String> {
        match self.peek() {
            Some(Token::Word(word)) if word.quote_style == Some('"') && !word.value.is_empty() => {
                self.at += 1;
                Ok(word.value.clone())
            }
            _ if self.rest().first().is_some_and(|next| RESERVED.split(' ').any(|word| next.is(word))) => {
                Err(self.unexpected())
            }
            _ => self.word(),
        }
    }

    pub fn name(&mut self) -> Outcome<Name> {
        let mut parts = vec![self.identifier()?];
        while self.eat_token(Token::Period) {
            if parts.len() == 1 && self.eat_token(Token::Period) {
                parts.push("PUBLIC".into());
            }
            parts.push(self.identifier()?);
        }
        Ok(parts)
    }

    pub fn string(&mut self) -> Outcome<String> {
        let Some(Token::SingleQuotedString(text)) = self.peek() else { return Err(self.unexpected()) };
        self.at += 1;
        Ok(text.clone())
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Outcome<T> {
        let Some(Token::Number(digits, _)) = self.peek() else { return Err(self.unexpected()) };
        let number = digits.parse().map_err(|_| self.unexpected())?;
        self.at += 1;
        Ok(number)
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_token(Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `( item, … )`, which may be empty.
    pub fn bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        self.expect_token(Token::LParen)?;
        let items = if self.peek() == Some(&Token::RParen) { Vec::new() } else { self.list(item)? };
        self.expect_token(Token::RParen).map(|()| items)
    }

    /// Steps over a bracket and all inside it.
    pub fn skip_brackets(&mut self) -> Outcome<()> {
        self.expect_token(Token::LParen)?;
        let mut depth = 1;
        while depth > 0 {
            match self.peek().ok_or_else(|| self.unexpected())? {
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        Ok(())
    }

    /// The source text that `parse` reads.
    pub fn text_of<T>(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<String> {
        let from = self.at;
        parse(self)?;
        Ok(self.piece.part(&self.piece.lexemes[from..self.at]).text().into())
    }

    pub fn kind(&mut self) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| self.eat(kind.name()))
    }

    pub fn plural_kind(&mut self) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| self.eat(&format!("{}S", kind.name())))
    }

    /// A name, with the argument types if it is a procedure's.
    pub fn target(&mut self, kind: Kind) -> Outcome<Target> {
        let name = if kind == Kind::Account { Vec::new() } else { self.name()? };
        let signature = match kind {
            Kind::Procedure | Kind::Function => self.bracketed(Self::data_type)?,
            _ => Vec::new(),
        };
        Ok(Target { kind, name, signature })
    }

    pub fn data_type(&mut self) -> Outcome<Type> {
        let phrases = [
            "DOUBLE PRECISION",
            "TIMESTAMP WITH LOCAL TIME ZONE",
            "TIMESTAMP WITH TIME ZONE",
            "TIMESTAMP WITHOUT TIME ZONE",
        ];
        let name = match self.eat_any(&phrases) {
            Some(phrase) => phrase.into(),
            None => self.word()?,
        };
        let varying = self.eat("VARYING");
        let sizes: Vec<u32> =
            if self.peek() == Some(&Token::LParen) { self.bracketed(Self::number)? } else { Vec::new() };
        let size = |index: usize, default| sizes.get(index).copied().unwrap_or(default);
        Ok(match name.as_str() {
            "NUMBER" | "DECIMAL" | "DEC" | "NUMERIC" => match (size(0, 38), size(1, 0)) {
                (precision @ 1..=38, scale) if scale <= precision => {
                    Type::Fixed(precision as u8, scale as u8)
                }
                _ => return Err(Failure::invalid("Invalid number precision or scale.")),
            },
            "INT" | "INTEGER" | "BIGINT" | "SMALLINT" | "TINYINT" | "BYTEINT" => Type::INTEGER,
            "FLOAT" | "FLOAT4" | "FLOAT8" | "DOUBLE" | "DOUBLE PRECISION" | "REAL" => Type::Real,
            "CHAR" | "CHARACTER" | "NCHAR" if !varying => Type::Text(size(0, 1)),
            "VARCHAR" | "STRING" | "TEXT" | "NVARCHAR" | "CHAR" | "CHARACTER" => {
                Type::Text(size(0, Type::MAX_LENGTH))
            }
            "BOOLEAN" => Type::Boolean,
            "DATE" => Type::Date,
            "TIMESTAMP" | "DATETIME" | "TIMESTAMP_NTZ" | "TIMESTAMPNTZ" | "TIMESTAMP WITHOUT TIME ZONE" => {
                Type::TimestampNtz
            }
            "TIMESTAMP_LTZ" | "TIMESTAMPLTZ" | "TIMESTAMP WITH LOCAL TIME ZONE" => Type::TimestampLtz,
            "TIMESTAMP_TZ" | "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => Type::TimestampTz,
            "VARIANT" => Type::Variant,
            "OBJECT" => Type::Object,
            "ARRAY" => Type::Array,
            "BINARY" | "VARBINARY" => Type::Binary,
            "TIME" => Type::Time,
            "GEOGRAPHY" | "GEOMETRY" | "VECTOR" | "MAP" | "DECFLOAT" | "RESULTSET" | "CURSOR" => {
                return Err(Failure::unsupported(format!("type {name}")));
            }
            _ => return Err(Failure::compilation(2040, "42601", format!("Unsupported data type '{name}'."))),
        })
    }

    pub fn sees_setting(&self) -> bool {
        matches!(self.rest(), [key, sign, ..] if key.word().is_some() && sign.token == Token::Eq)
    }

    /// `KEY = value`, any number of times, with or without commas.
    pub fn settings(&mut self) -> Outcome<Vec<(String, Setting)>> {
        let mut settings = Vec::new();
        while self.sees_setting() {
            let key = self.word()?;
            self.at += 1;
            settings.push((key, self.setting()?));
            if self.eat_token(Token::Comma) && !self.sees_setting() {
                return Err(self.unexpected());
            }
        }
        Ok(settings)
    }

    fn setting(&mut self) -> Outcome<Setting> {
        Ok(match self.peek() {
            Some(Token::SingleQuotedString(_)) => Setting::Text(self.string()?),
            Some(Token::Number(..)) => Setting::Text(self.number()?),
            Some(Token::Minus) => {
                self.at += 1;
                Setting::Text(format!("-{}", self.number::<String>()?))
            }
            Some(Token::LParen) if self.rest().get(2).is_some_and(|third| third.token == Token::Eq) => {
                Setting::Text(self.text_of(Self::skip_brackets)?)
            }
            Some(Token::LParen) => {
                Setting::List(self.bracketed(|list| list.string().or_else(|_| list.identifier()))?)
            }
            Some(Token::AtSign) => Setting::Text(self.text_of(Self::stage_path)?),
            _ if self.eat("NULL") => Setting::Null,
            _ => Setting::Text(self.name()?.join(".")),
        })
    }

    /// `@stage/path` runs to the next space.
    fn stage_path(&mut self) -> Outcome<()> {
        self.at += 1;
        while self
            .rest()
            .first()
            .is_some_and(|next| next.bytes.start == self.piece.lexemes[self.at - 1].bytes.end)
        {
            self.at += 1;
        }
        Ok(())
    }

    pub fn expression(&mut self) -> Outcome<Expr> {
        self.delegate(|parser| parser.parse_expr())
    }

    /// Hands the rest to sqlparser, and goes on from where that stops.
    pub fn delegate<T>(&mut self, parse: impl FnOnce(&mut Parser) -> Result<T, ParserError>) -> Outcome<T> {
        let statement =
            self.rest().split(|lexeme| lexeme.token == Token::SemiColon).next().unwrap_or_default();
        if has_overlong_chain(statement) {
            return Err(Failure::unsupported("SQL nested this deeply"));
        }
        let tokens =
            statement.iter().map(|lexeme| TokenWithSpan::new(lexeme.token.clone(), lexeme.span)).collect();
        let mut parser = Parser::new(&SnowflakeDialect).with_tokens_with_locations(tokens);
        let parsed = parse(&mut parser);
        let stopped = self.at + parser.index();
        let names = |lexeme: &Lexeme, text: &str| text.ends_with(&lexeme.span.start.to_string());
        self.at = match &parsed {
            Ok(_) => stopped,
            Err(ParserError::RecursionLimitExceeded) => {
                return Err(Failure::unsupported("SQL nested this deeply"));
            }
            Err(error) => {
                let text = error.to_string();
                self.rest()
                    .iter()
                    .position(|lexeme| names(lexeme, &text))
                    .map_or(stopped, |index| self.at + index)
            }
        };
        parsed.map_err(|_| self.unexpected())
    }
}
