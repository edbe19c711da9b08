//! A summary for the terminal. Each finding starts as a compiler's does, so that editors jump to it.

use std::io::{self, Write};
use std::path::Path;

use atomicc_rewrite::report::Entry;
use tabwriter::TabWriter;

use super::summary::{CONCERNS, Concern, Summary};
use super::{counted, shortened};

pub fn render(summary: &Summary, root: &Path) -> io::Result<String> {
    let place = |entry: &Entry| format!("{}:{}:{}", shortened(&entry.file, root), entry.line, entry.column);
    let mut lines = Vec::new();
    for entry in summary.atomics.iter().filter(|_| summary.regressions.is_none()) {
        let in_loop = if entry.in_loop { ", in a loop" } else { "" };
        lines.push(format!(
            "{}: {}: {} in {}{in_loop}",
            place(entry),
            entry.arch,
            entry.subject(),
            entry.function
        ));
        lines.push(format!("  {}", entry.cause()));
        lines.extend((!entry.remedy.is_empty()).then(|| format!("  remedy: {}", entry.remedy)));
    }
    for regression in summary.regressions.iter().flatten() {
        lines.push(format!("{}: {}", place(&regression.after), regression.message()));
    }
    for conflict in &summary.conflicts {
        let message = conflict.message(|file| shortened(file, root));
        lines.push(format!("{}: warning: {message}", place(&conflict.variants[0].atomic)));
    }
    lines.extend((!lines.is_empty()).then(String::new));
    let total =
        format!("{} in {}", counted(summary.atomics.len(), "atomic"), counted(summary.compiles, "compile"));
    lines.push(match summary.regressions.as_ref().zip(summary.compared) {
        Some((regressions, compared)) => {
            format!("{total}, {compared} of them in the baseline: {} slower or less safe", regressions.len())
        }
        None => total,
    });
    // A report's text must not drive the terminal.
    let printable = |line: &String| line.replace(char::is_control, "\u{fffd}") + "\n";
    Ok(lines.iter().map(printable).collect::<String>() + &totals(summary)?)
}

fn totals(summary: &Summary) -> io::Result<String> {
    let architectures = summary.architectures();
    let mut rows = Vec::new();
    for (concern, _, heading, _) in CONCERNS {
        let count = |architecture: &&str| {
            summary
                .atomics
                .iter()
                .filter(|entry| entry.arch == *architecture && Concern::of(entry) == concern)
                .count()
        };
        let counts: Vec<_> = architectures.iter().map(count).collect();
        if counts.iter().any(|&count| count > 0) {
            rows.push([heading.to_owned()].into_iter().chain(counts.iter().map(usize::to_string)).collect());
        }
    }
    if !rows.is_empty() {
        rows.insert(
            0,
            [""].into_iter().chain(architectures).map(|name| name.replace(char::is_control, "")).collect(),
        );
    }
    table(&rows)
}

/// Indented, with its columns lined up.
pub fn table(rows: &[Vec<String>]) -> io::Result<String> {
    let mut text = Vec::new();
    let mut table = TabWriter::new(&mut text);
    rows.iter().try_for_each(|row| writeln!(table, "  {}", row.join("\t")))?;
    table.flush()?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
