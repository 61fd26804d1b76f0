//! Runs a SQL file's template, which leaves holes where names and values go.

mod engine;
mod lint;
mod tokens;

use std::{ops::Range, sync::Arc};

use evergrant_model::catalog::{Piece, SqlKind, SqlOutline, Template};
use minijinja::{OutputSpan, OutputSpanKind};

use crate::{
    Problem,
    places::{Span, TextFile},
};

pub struct Rendered {
    /// Present whenever the template ran to its end, even with problems.
    pub template: Option<Template>,
    /// Each hole, with the call that left it.
    pub calls: Vec<(Piece, Span)>,
    pub problems: Vec<Problem>,
}

pub fn render(file: &Arc<TextFile>, kind: SqlKind) -> Rendered {
    let lint = lint::lint(file);
    let (output, mut problems) = (engine::run(file, &lint), lint.problems);
    let output = match output {
        Ok(output) => output,
        Err(problem) => {
            // After a call that we lack, a failure is most likely its doing.
            if problems.is_empty() {
                problems.push(*problem);
            }
            return Rendered { template: None, calls: Vec::new(), problems };
        }
    };
    let mut outline =
        SqlOutline::new(&output.sql, output.holes.iter().map(|(_, bytes)| bytes.clone()).collect());
    let end = outline.trim();
    if problems.is_empty() {
        let flaws = outline.flaws(kind).into_iter();
        problems
            .extend(flaws.map(|flaw| origin(file, &output.spans, flaw.at).problem(flaw.message, flaw.help)));
    }
    let (mut pieces, mut calls, mut sql, mut from) = (Vec::new(), Vec::new(), String::new(), 0);
    for (piece, Range { start, end: next }) in output.holes.into_iter().filter(|(_, bytes)| bytes.start < end)
    {
        sql.push_str(&outline.with_plain_spaces(&output.sql, from..start));
        from = next;
        if outline.is_comment(start) {
            // A line that is commented out neither needs its call's table nor binds its value.
            sql.push('…');
        } else {
            calls.push((piece.clone(), origin(file, &output.spans, start)));
            pieces.extend([Piece::Sql(std::mem::take(&mut sql)), piece]);
        }
    }
    pieces.push(Piece::Sql(sql + &outline.with_plain_spaces(&output.sql, from.min(end)..end)));
    if let Piece::Sql(first) = &mut pieces[0] {
        *first = first.trim_start().into();
    }
    pieces.retain(|piece| !matches!(piece, Piece::Sql(text) if text.is_empty()));
    Rendered { template: Some(Template { text: file.text.clone(), pieces }), calls, problems }
}

/// The text in the file that wrote byte `at` of the output.
fn origin(file: &Arc<TextFile>, spans: &[OutputSpan], at: usize) -> Span {
    let bytes = match spans.get(spans.partition_point(|span| span.output_range().end <= at)) {
        Some(span) if span.kind() == OutputSpanKind::Raw => {
            let start = span.source_range().start + at.saturating_sub(span.output_range().start);
            start..start + 1
        }
        Some(span) => span.source_range(),
        None => 0..0,
    };
    Span::new(file, bytes)
}
