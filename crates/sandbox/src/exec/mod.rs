//! Runs statements, with their privileges checked.

mod alter;
mod cancel;
mod clone;
mod columns;
mod consumers;
mod create;
mod credentials;
mod explain;
mod grant;
mod grantee;
mod import;
mod ownership;
mod procedure;
mod properties;
mod relation;
mod remove;
mod revoke;
mod role;
mod script;
mod share;
mod show;
mod transaction;
mod warehouse;
mod write;

use std::sync::Arc;

pub use properties::{digest, fingerprint, holds_loopback, public_key, set_parameters};
use sqlparser::tokenizer::Token;

use crate::{
    access::{Access, Purpose, Rights},
    account::{Account, Entry, Kind, USAGE},
    clock::Micros,
    failure::{Failure, Outcome},
    query::Translator,
    session::{Session, Variables, variable},
    syntax::{Cursor, Lexeme, Piece, Statement, Target},
    value::{Rows, Type},
    zone::Zone,
};

const MAX_CALL_DEPTH: usize = 8;

/// One statement to run.
pub struct Request {
    pub id: String,
    /// As the history shows it.
    pub text: String,
    /// An error here fails the statement, and is recorded like any other.
    pub piece: Outcome<Piece>,
    pub variables: Variables,
    /// False where there is no session for USE to change.
    pub has_session: bool,
}

impl Request {
    pub fn new(text: &str, piece: Outcome<Piece>) -> Self {
        let masked = match &piece {
            Ok(piece) => piece.masked(),
            // It cannot be told where a password ends in text that does not tokenize.
            Err(_) => {
                text.to_ascii_uppercase().find("PASSWORD").map(|at| format!("{}PASSWORD …", &text[..at]))
            }
        };
        let id = uuid::Uuid::new_v4().to_string();
        Self {
            id,
            text: masked.unwrap_or_else(|| text.into()),
            piece,
            variables: Variables::new(),
            has_session: true,
        }
    }

    pub fn plain(sql: &str) -> Self {
        Self::new(sql, Piece::read(sql))
    }
}

pub struct Done {
    pub rows: Arc<Rows>,
    pub query_type: String,
}

/// `started` is when it was sent.
pub fn execute(
    account: &mut Account,
    session: &mut Session,
    request: &Request,
    started: Micros,
) -> Outcome<Done> {
    execute_at(0, account, session, request, started)
}

fn entry(account: &Account, session: &Session, request: &Request, parsed: &Outcome<Statement>) -> Entry {
    let name = |id| account.try_get(id).map(|object| object.name.clone()).unwrap_or_default();
    Entry {
        query_id: request.id.clone(),
        text: request.text.clone(),
        database: session.database.clone(),
        schema: session.schema.clone(),
        query_type: parsed.as_ref().map_or("UNKNOWN".into(), Statement::query_type),
        session: session.id,
        user: name(session.user),
        role: name(session.role),
        warehouse: session.warehouse.clone(),
        tag: session.parameter(account, "QUERY_TAG").unwrap_or_default().into(),
        started: account.wall_time(),
        is_logged: false,
    }
}

/// How the history shows a statement that has just been sent.
pub fn announce(account: &Account, session: &Session, request: &Request) -> Arc<Entry> {
    Arc::new(entry(account, session, request, &parse(0, account, session, request)))
}

fn execute_at(
    depth: usize,
    account: &mut Account,
    session: &mut Session,
    request: &Request,
    started: Micros,
) -> Outcome<Done> {
    let parsed = parse(depth, account, session, request);
    let entry =
        Arc::new(Entry { started, is_logged: depth == 0, ..entry(account, session, request, &parsed) });
    account.enter_session(session.id);
    account.running.push(entry.clone());
    let rights = Rights::of_session(account, session);
    let mut run = Run { account, session, rights, variables: &request.variables, depth };
    let outcome = parsed.and_then(|statement| {
        run.check_session(&statement, request)?;
        run.statement(statement)
    });
    account.running.pop();
    account.record(&entry, outcome.as_ref().err(), account.wall_time())?;
    let mut rows = outcome?;
    let most = session.parameter(account, "ROWS_PER_RESULTSET").and_then(|it| it.parse().ok());
    rows.data.truncate(most.filter(|most| *most > 0 && depth == 0).unwrap_or(usize::MAX));
    let rows = Arc::new(rows);
    let result = (session.user, entry.started, rows.clone());
    account.results.insert(request.id.clone(), result, rows.cells(), entry.started);
    session.last_query = Some(request.id.clone());
    Ok(Done { rows, query_type: entry.query_type.clone() })
}

fn parse(depth: usize, account: &Account, session: &Session, request: &Request) -> Outcome<Statement> {
    if depth > MAX_CALL_DEPTH {
        return Err(Failure::unsupported(format!("calls nested over {MAX_CALL_DEPTH} deep")));
    }
    let piece = request.piece.as_ref().map_err(Clone::clone)?;
    let folds = session.parameter(account, "QUOTED_IDENTIFIERS_IGNORE_CASE") == Some("true");
    let has_block = piece.lexemes.iter().any(|lexeme| lexeme.is("BEGIN"))
        && piece.lexemes.iter().any(|each| each.token == Token::SemiColon);
    // A block's IDENTIFIER() calls wait for its own variables.
    let mut lexemes = if has_block {
        piece.lexemes.clone()
    } else {
        spell_out_identifiers(&piece.lexemes, &request.variables)?
    };
    for lexeme in lexemes.iter_mut().filter(|_| folds) {
        if let Token::Word(word) = &mut lexeme.token {
            word.value = word.value.to_uppercase();
        }
    }
    Statement::parse(&Piece { source: piece.source.clone(), lexemes })
}

/// One statement under way.
struct Run<'a> {
    account: &'a mut Account,
    session: &'a mut Session,
    rights: Rights,
    variables: &'a Variables,
    depth: usize,
}

impl AsMut<Account> for Run<'_> {
    fn as_mut(&mut self) -> &mut Account {
        self.account
    }
}

impl Run<'_> {
    fn access(&self) -> Access<'_> {
        Access { account: self.account, rights: &self.rights }
    }

    fn translator(&self) -> Translator<'_> {
        Translator::new(self.access(), self.session, self.variables)
    }

    fn zone(&self) -> Zone {
        self.session.zone(self.account)
    }

    fn check_session(&self, statement: &Statement, request: &Request) -> Outcome<()> {
        if self.account.try_get(self.session.user).is_none_or(|user| user.is("DISABLED")) {
            return Err(Failure::new(
                390111,
                "08003",
                "Session no longer exists.  New login required to access the service.",
            ));
        }
        if statement.needs_session() && !request.has_session {
            return Err(Failure::new(
                391911,
                "0A000",
                format!("Command not supported by SQL API: {}", statement.query_type()),
            ));
        }
        if statement.changes_session() && self.session.as_owner {
            let text = format!(
                "Stored procedure execution error: Unsupported statement type '{}'.",
                statement.query_type()
            );
            return Err(Failure::new(90236, "42601", text));
        }
        let changes_role = matches!(statement, Statement::Use(Target { kind: Kind::Role, .. }));
        if self.session.is_restricted
            && (changes_role || matches!(statement, Statement::UseSecondaryRoles(_)))
        {
            return Err(Failure::new(
                3107,
                "42501",
                "SQL execution error:\nCurrent session is restricted. USE ROLE not allowed.",
            ));
        }
        let keeps_role = match self.session.as_owner {
            true => self.account.try_get(self.session.role).is_some(),
            false => self.session.may_use(self.account, self.session.role),
        };
        if !changes_role && !keeps_role {
            let text = "The role that was previously activated in this session is no longer available to the executing user.  \
                        Login again to create a new session.";
            return Err(Failure::new(3048, "42501", text));
        }
        Ok(())
    }

    fn statement(&mut self, statement: Statement) -> Outcome<Rows> {
        match statement {
            // These are not atomic: each statement inside them commits by itself.
            Statement::Call { name, arguments } => self.call(&name, &arguments),
            Statement::Block(block) => self.anonymous_block(&block),
            Statement::ExecuteImmediate(text) => self.execute_immediate(&text),
            Statement::Pipe(stages) => self.pipe(&stages),
            // These write nothing.
            Statement::Show(show) => self.show(&show).map(|rows| self.as_listed(rows)),
            Statement::ShowGrants { of, limit } => {
                self.show_grants(&of, limit).map(|rows| self.as_listed(rows))
            }
            Statement::ShowCredentials { kind, user } => {
                self.show_credentials(kind, &user).map(|rows| self.as_listed(rows))
            }
            Statement::ShowParameters { like, of } => self.show_parameters(like.as_deref(), of.as_ref()),
            Statement::ShowColumns { like, within } => {
                self.show_columns(like.as_deref(), within.as_ref()).map(|rows| self.as_listed(rows))
            }
            Statement::Describe(target) => self.describe(&target),
            Statement::Explain(query) => self.explain(&query),
            Statement::Use(target) => self.use_object(&target),
            Statement::UseSecondaryRoles(names) => self.use_secondary_roles(names),
            Statement::AlterSession(settings) => {
                if settings.iter().any(|(key, _)| key == "AUTOCOMMIT") {
                    self.end_transaction(Account::commit_transaction)?;
                }
                set_parameters(&mut self.session.parameters, &settings).map(|()| Rows::done())
            }
            Statement::Commit => self.end_transaction(Account::commit_transaction),
            Statement::Rollback => self.end_transaction(Account::roll_back_transaction),
            other => {
                // The commit stands even if the DDL then fails.
                if other.is_ddl() {
                    self.end_transaction(Account::commit_transaction)?;
                }
                Account::atomically(self, |run| run.change(other))
            }
        }
    }

    fn change(&mut self, statement: Statement) -> Outcome<Rows> {
        match statement {
            Statement::Begin => self.begin_transaction().map(|()| Rows::done()),
            Statement::Query(query) => self.cancel(&query)?.map_or_else(|| self.query(&query), Ok),
            Statement::Insert(insert) => self.insert(&insert),
            Statement::Update(update) => self.update(&update),
            Statement::Delete(delete) => self.delete(&delete),
            Statement::Merge(merge) => self.merge(&merge),
            Statement::Truncate { name, if_exists } => self.truncate(name, if_exists),
            Statement::Create(create) => self.create(&create),
            Statement::Alter { target, if_exists, change } => self.alter(&target, if_exists, &change),
            Statement::Drop { target, if_exists } => self.drop_object(&target, if_exists),
            Statement::Undrop(target) => self.undrop(&target),
            Statement::Grant(granting) => self.grant(&granting),
            Statement::Revoke(granting) => self.revoke(&granting),
            other => Err(Failure::incident(format!("in routing {}", other.query_type()))),
        }
    }

    fn use_object(&mut self, target: &Target) -> Outcome<Rows> {
        let access = self.access();
        let found = match target.kind {
            Kind::Role => access.find_grantee(target),
            _ => access.find(target, Purpose::Use),
        };
        let found = found.map_err(|_| Failure::cannot_be_performed())?;
        let (id, mut path) = (found.id, self.account.path(found.id).into_iter());
        match target.kind {
            Kind::Role if self.session.may_use(self.account, id) => self.session.role = id,
            Kind::Role => {
                let text = format!(
                    "Requested role '{}' is not assigned to the executing user.  Specify another role to activate.",
                    found.name
                );
                return Err(Failure::new(3013, "42501", format!("SQL access control error:\n{text}")));
            }
            Kind::Warehouse if access.has(id, USAGE) => self.session.warehouse = path.next(),
            Kind::Warehouse => return Err(Failure::cannot_be_performed()),
            _ => (self.session.database, self.session.schema) = (path.next(), path.next()),
        }
        Ok(Rows::done())
    }

    fn use_secondary_roles(&mut self, names: Option<Vec<String>>) -> Outcome<Rows> {
        let find = |name: String| {
            let role = self.access().find_grantee(&Target::new(Kind::Role, vec![name]))?.id;
            self.session.may_use(self.account, role).then_some(role).ok_or_else(Failure::cannot_be_performed)
        };
        self.session.secondary = names.map(|names| names.into_iter().map(find).collect()).transpose()?;
        Ok(Rows::done())
    }

    /// Runs a statement on behalf of this one.
    fn nested(&mut self, piece: &Piece, variables: Variables) -> Outcome<Arc<Rows>> {
        let request = Request { variables, ..Request::new(piece.text(), Ok(piece.clone())) };
        let now = self.account.wall_time();
        execute_at(self.depth + 1, self.account, self.session, &request, now).map(|done| done.rows)
    }

    fn pipe(&mut self, stages: &[Piece]) -> Outcome<Rows> {
        let mut earlier: Vec<String> = Vec::new();
        let mut last = Arc::new(Rows::done());
        for stage in stages {
            let mut lexemes: Vec<Lexeme> = Vec::new();
            for lexeme in &stage.lexemes {
                let is_table = lexemes.last().is_some_and(|before| before.is_any(&["FROM", "JOIN"]));
                let back = match &lexeme.token {
                    Token::Placeholder(mark) if is_table => {
                        mark.strip_prefix('$').and_then(|back| back.parse::<usize>().ok())
                    }
                    _ => None,
                };
                match back.and_then(|back| earlier.iter().rev().nth(back.checked_sub(1)?)) {
                    Some(id) => {
                        let scan = Piece::read(&format!("TABLE(RESULT_SCAN('{id}'))"))?;
                        lexemes.extend(scan.lexemes.into_iter().map(|part| lexeme.replaced(part.token)));
                    }
                    None => lexemes.push(lexeme.clone()),
                }
            }
            last = self.nested(&stage.part(&lexemes), Variables::new())?;
            earlier.extend(self.session.last_query.clone());
        }
        Ok(Arc::unwrap_or_clone(last))
    }
}

/// Replaces each `IDENTIFIER(x)` by the name that `x` holds. Only a name can come out, never other SQL.
fn spell_out_identifiers(lexemes: &[Lexeme], variables: &Variables) -> Outcome<Vec<Lexeme>> {
    let mut spelled = Vec::with_capacity(lexemes.len());
    let mut rest = lexemes;
    while let Some((first, after)) = rest.split_first() {
        rest = after;
        if !first.is("IDENTIFIER") || after.first().is_none_or(|next| next.token != Token::LParen) {
            spelled.push(first.clone());
            continue;
        }
        let inside: Vec<&Token> = after.iter().skip(1).take(3).map(|lexeme| &lexeme.token).collect();
        let (value, length) = match inside.as_slice() {
            [Token::SingleQuotedString(text), Token::RParen, ..] => ((Type::TEXT, text.as_str().into()), 3),
            [Token::Placeholder(mark), Token::RParen, ..] => (variable(variables, mark)?, 3),
            [Token::Colon, Token::Word(word), Token::RParen] => {
                (variable(variables, &format!(":{}", word.value))?, 4)
            }
            _ => return Err(Failure::identifier_of_expression()),
        };
        for part in Cursor::name_in(&value.1.text(value.0, &Zone::UTC).unwrap_or_default())? {
            spelled.extend(
                [Token::make_word(&part, Some('"')), Token::Period].map(|token| first.replaced(token)),
            );
        }
        spelled.pop();
        if let Some(last) = spelled.last_mut() {
            last.bytes.end = after[length - 1].bytes.end;
        }
        rest = &after[length..];
    }
    Ok(spelled)
}
