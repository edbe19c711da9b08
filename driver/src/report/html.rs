//! A summary as one page that needs no other file and runs no script. Its filter is a style sheet.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use askama::Template;
use atomicc_rewrite::report::Entry;
use bstr::ByteSlice;

use super::sources::Lines;
use super::summary::{CONCERNS, Concern, Summary, position};
use super::{counted, shortened};

/// How many lines are shown on each side of an atomic's.
const CONTEXT: usize = 2;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    total: String,
    architectures: Vec<&'a str>,
    /// Each with the number of rows that have it.
    concerns: Vec<(Concern, usize)>,
    files: Vec<&'a str>,
    /// Regressions and conflicts, each after its place.
    alerts: Vec<(String, String)>,
    rows: Vec<Row<'a>>,
}

/// One place in the source.
struct Row<'a> {
    first: &'a Entry,
    /// An index into the page's files.
    file: usize,
    source: Vec<(usize, String)>,
    concerns: BTreeSet<Concern>,
    in_loop: bool,
    /// One for each architecture.
    cells: Vec<Vec<(Concern, &'a Entry)>>,
}

pub fn render(summary: &Summary, root: &Path) -> askama::Result<String> {
    let architectures = summary.architectures();
    let files =
        Vec::from_iter(BTreeSet::from_iter(summary.atomics.iter().map(|entry| shortened(&entry.file, root))));
    let (mut rows, mut numbers, lines) = (Vec::new(), HashMap::new(), Lines::default());
    for entry in &summary.atomics {
        let number = *numbers.entry(position(entry)).or_insert_with(|| {
            rows.push(Row {
                first: entry,
                file: files.partition_point(|&file| file < shortened(&entry.file, root)),
                source: excerpt(entry, &lines),
                concerns: BTreeSet::new(),
                in_loop: false,
                cells: vec![Vec::new(); architectures.len()],
            });
            rows.len() - 1
        });
        let (row, concern) = (&mut rows[number], Concern::of(entry));
        row.concerns.insert(concern);
        row.in_loop |= entry.in_loop;
        let cell = row.cells.iter_mut().zip(&architectures).find(|(_, name)| **name == entry.arch);
        cell.into_iter().for_each(|(cell, _)| cell.push((concern, entry)));
    }
    let count = |concern| rows.iter().filter(|row| row.concerns.contains(&concern)).count();
    let concerns = CONCERNS.iter().map(|row| (row.0, count(row.0))).filter(|&(_, count)| count > 0).collect();
    let place = |entry: &Entry| format!("{}:{}", shortened(&entry.file, root), entry.line);
    let regressions = summary
        .regressions
        .iter()
        .flatten()
        .map(|regression| (place(&regression.after), regression.message()));
    let conflicts = summary.conflicts.iter().map(|conflict| {
        (place(&conflict.variants[0].atomic), conflict.message(|file| shortened(file, root)))
    });
    let total =
        format!("{} in {}", counted(summary.atomics.len(), "atomic"), counted(summary.compiles, "compile"));
    Page { total, architectures, concerns, files, alerts: regressions.chain(conflicts).collect(), rows }
        .render()
}

/// Numbered lines without their common indentation. If the file has changed since, only the saved line is shown.
fn excerpt(entry: &Entry, lines: &Lines) -> Vec<(usize, String)> {
    let lines = lines.of(entry.file.as_ref());
    let line = |number: usize| Some((number, lines.get(number.checked_sub(1)?)?.to_str_lossy()));
    if !line(entry.line).is_some_and(|(_, text)| entry.text.is_empty() || text.trim() == entry.text) {
        return Vec::from_iter((!entry.text.is_empty()).then(|| (entry.line, entry.text.clone())));
    }
    let shown: Vec<_> =
        (entry.line.saturating_sub(CONTEXT)..=entry.line + CONTEXT).filter_map(line).collect();
    let indents =
        shown.iter().filter_map(|(_, text)| text.find(|character| !matches!(character, ' ' | '\t')));
    let indent = indents.min().unwrap_or(0);
    shown.iter().map(|(number, text)| (*number, text.get(indent..).unwrap_or_default().to_owned())).collect()
}
