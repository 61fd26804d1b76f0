//! Snowflake Scripting, without loops or cursors.

use sqlparser::ast::Expr;
use sqlparser::tokenizer::{Location, Token};

use super::tokens::opens_block;
use super::{Cursor, Piece};
use crate::failure::{Failure, Outcome};
use crate::value::Type;

const MAX_NESTING: usize = 16;

pub struct Block {
    /// The declarations, then the body.
    pub steps: Vec<Step>,
    /// The exceptions that each handler takes, and its steps.
    pub handlers: Vec<(Vec<String>, Vec<Step>)>,
}

pub struct Step {
    pub at: Location,
    pub kind: StepKind,
}

pub enum StepKind {
    Declare {
        name: String,
        of: Option<Type>,
        value: Option<Expr>,
    },
    DeclareException {
        name: String,
        code: i32,
        message: String,
    },
    Assign(String, Expr),
    Return(Option<Expr>),
    /// A branch without a condition is the ELSE.
    If(Vec<(Option<Expr>, Vec<Step>)>),
    Raise(Option<String>),
    Block(Block),
    /// Parsed when it runs, since IDENTIFIER() needs its variable's value. `into` is from SELECT … INTO.
    Sql {
        piece: Piece,
        into: Vec<String>,
    },
    Nothing,
}

impl Block {
    /// Parses a procedure's body.
    pub fn parse(code: &str) -> Outcome<Block> {
        Cursor::whole(code, |cursor| {
            let block = cursor.block(0)?;
            cursor.eat_token(Token::SemiColon);
            Ok(block)
        })
    }
}

impl Cursor<'_> {
    pub(super) fn block(&mut self, depth: usize) -> Outcome<Block> {
        let mut steps = Vec::new();
        if self.eat("DECLARE") {
            while !self.sees("BEGIN") {
                steps.push(self.step(Self::declaration)?);
            }
        }
        self.expect("BEGIN")?;
        steps.extend(self.steps(depth)?);
        let mut handlers = Vec::new();
        if self.eat("EXCEPTION") {
            while self.eat("WHEN") {
                let mut names = vec![self.identifier()?];
                while self.eat("OR") {
                    names.push(self.identifier()?);
                }
                self.refuse(&["CONTINUE"])?;
                self.eat("EXIT");
                self.expect("THEN")?;
                handlers.push((names, self.steps(depth)?));
            }
        }
        self.expect("END")?;
        Ok(Block { steps, handlers })
    }

    fn step(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<StepKind>) -> Outcome<Step> {
        let at = self.rest().first().ok_or_else(|| self.unexpected())?.span.start;
        let kind = parse(self)?;
        self.expect_token(Token::SemiColon)?;
        Ok(Step { at, kind })
    }

    fn steps(&mut self, depth: usize) -> Outcome<Vec<Step>> {
        if depth > MAX_NESTING {
            return Err(Failure::unsupported(format!("blocks nested over {MAX_NESTING} deep")));
        }
        let ends = |cursor: &Self| {
            ["END", "EXCEPTION", "ELSE", "ELSEIF", "WHEN"].iter().any(|word| cursor.sees(word))
        };
        if ends(self) {
            return Err(self.unexpected());
        }
        let mut steps = Vec::new();
        while !ends(self) {
            steps.push(self.step(|cursor| cursor.instruction(depth + 1))?);
        }
        Ok(steps)
    }

    fn declaration(&mut self) -> Outcome<StepKind> {
        let name = self.identifier()?;
        if self.eat("EXCEPTION") {
            let (mut code, mut message) = (-20000, String::new());
            if self.eat_token(Token::LParen) {
                self.expect_token(Token::Minus)?;
                code = -self.number::<i32>()?;
                self.expect_token(Token::Comma)?;
                message = self.string()?;
                self.expect_token(Token::RParen)?;
            }
            return Ok(StepKind::DeclareException { name, code, message });
        }
        let assigns = |cursor: &Self| cursor.sees("DEFAULT") || cursor.peek() == Some(&Token::Assignment);
        let of = (!assigns(self)).then(|| self.data_type()).transpose()?;
        let has_value = self.eat("DEFAULT") || self.eat_token(Token::Assignment);
        Ok(StepKind::Declare { name, of, value: has_value.then(|| self.expression()).transpose()? })
    }

    fn instruction(&mut self, depth: usize) -> Outcome<StepKind> {
        if self.rest().get(1).is_some_and(|next| next.token == Token::Assignment) {
            let name = self.identifier()?;
            self.at += 1;
            return Ok(StepKind::Assign(name, self.expression()?));
        }
        if opens_block(self.rest()) {
            return self.block(depth).map(StepKind::Block);
        }
        self.refuse(&[
            "FOR",
            "WHILE",
            "LOOP",
            "REPEAT",
            "CASE",
            "OPEN",
            "FETCH",
            "CLOSE",
            "ASYNC",
            "AWAIT",
            "RETURN TABLE",
        ])?;
        let goes_on = |cursor: &Self| cursor.peek() != Some(&Token::SemiColon);
        Ok(match self.eat_any(&["LET", "RETURN", "RAISE", "IF", "NULL"]) {
            Some("LET") => self.declaration()?,
            Some("RETURN") => StepKind::Return(goes_on(self).then(|| self.expression()).transpose()?),
            Some("RAISE") => StepKind::Raise(goes_on(self).then(|| self.identifier()).transpose()?),
            Some("IF") => self.branches(depth)?,
            Some(_) => StepKind::Nothing,
            None => self.sql()?,
        })
    }

    fn branches(&mut self, depth: usize) -> Outcome<StepKind> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("ELSEIF") {
            self.expect_token(Token::LParen)?;
            let condition = self.expression()?;
            self.expect_token(Token::RParen)?;
            self.expect("THEN")?;
            branches.push((Some(condition), self.steps(depth)?));
        }
        if self.eat("ELSE") {
            branches.push((None, self.steps(depth)?));
        }
        self.expect("END IF").map(|()| StepKind::If(branches))
    }

    fn sql(&mut self) -> Outcome<StepKind> {
        let returns_row = self.sees("SELECT") || self.sees("WITH") || self.sees("CALL");
        let (mut lexemes, mut into) = (Vec::new(), Vec::new());
        while let Some(next) = self.rest().first().filter(|next| next.token != Token::SemiColon) {
            if returns_row && self.eat("INTO") {
                into = self.list(|list| {
                    list.eat_token(Token::Colon);
                    list.identifier()
                })?;
            } else {
                lexemes.push(next.clone());
                self.at += 1;
            }
        }
        if lexemes.is_empty() {
            return Err(self.unexpected());
        }
        Ok(StepKind::Sql { piece: Piece { source: self.piece.source.clone(), lexemes }, into })
    }
}
