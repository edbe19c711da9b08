//! Saves each compile's report, and sums up a build's.

mod baseline;
mod html;
mod sarif;
pub mod saved;
pub mod sources;
mod summary;
mod text;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::diagnostics;
use summary::Summary;
pub use text::table;

#[derive(Args)]
pub struct Arguments {
    /// The folder that -fatomic-report=DIR filled, or one JSON file
    #[arg(value_name = "DIR")]
    reports: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// List the atomics that are slower or less safe than in this earlier report, and exit with 1 if there are any
    #[arg(long, value_name = "OLD_DIR")]
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Html,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let mut summary = Summary::of(saved::read(&arguments.reports)?);
    if let Some(path) = &arguments.baseline {
        let (regressions, compared) =
            baseline::regressions(&Summary::of(saved::read(path)?).atomics, &summary.atomics);
        (summary.regressions, summary.compared) = (Some(regressions), Some(compared));
    }
    let root = std::env::current_dir().unwrap_or_default();
    let output = match arguments.format {
        Format::Text => text::render(&summary, &root)?,
        Format::Json => serde_json::to_string_pretty(&summary)? + "\n",
        Format::Sarif => serde_json::to_string_pretty(&sarif::log(&summary, &root))? + "\n",
        Format::Html => html::render(&summary, &root)?,
    };
    diagnostics::print_to_stdout(output.as_bytes())?;
    Ok(summary.regressions.is_some_and(|regressions| !regressions.is_empty()).into())
}

/// `file` as seen from the folder `root`, if it lies there.
pub fn shortened<'a>(file: &'a str, root: &Path) -> &'a str {
    Path::new(file)
        .strip_prefix(root)
        .ok()
        .filter(|_| root.parent().is_some())
        .and_then(Path::to_str)
        .unwrap_or(file)
}

/// Such as `1 atomic` and `2 atomics`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use atomicc_rewrite::report::Report;
    use serde_json::json;

    use super::*;

    #[test]
    fn any_report_is_shown_and_is_no_worse_than_itself() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut entry = |_| {
                let line = [0, 1, 2, usize::MAX][rng.usize(..4)];
                let mut any = |words: &[&'static str]| words[rng.usize(..words.len())];
                json!({
                    "file": any(&["", "/", "a.h", "/b/a.h", "Cargo.toml", "\0"]), "line": line, "column": line,
                    "function": any(&["", "f"]), "arch": any(&["", "gfx90a", "<i>"]), "op": any(&["add", "fence"]),
                    "type": any(&["i32", "float"]), "scope": any(&["agent", "system", "?"]),
                    "order": any(&["relaxed", "seq_cst"]), "lowering": any(&["native", "cas-loop", "removed"]),
                    "reason": "<script>", "remedy": any(&["", "\u{1b}"]), "text": any(&["", "x"]),
                })
            };
            let kernels = [json!({ "symbol": "k", "name": "k", "arch": "gfx90a", "atomics": [0, 3] })];
            let report = |_| json!({ "version": 1, "atomics": Vec::from_iter((0..4).map(&mut entry)), "kernels": kernels });
            let reports = (0..2).map(report).map(|report| serde_json::from_value::<Report>(report).unwrap());
            let (summary, root) = (Summary::of(reports.collect()), Path::new("/b"));
            assert!(!text::render(&summary, root).unwrap().contains('\u{1b}'));
            assert!(!html::render(&summary, root).unwrap().contains("<script>"));
            assert!(sarif::log(&summary, root).is_object());
            assert!(baseline::regressions(&summary.atomics, &summary.atomics).0.is_empty());
        }
    }
}
