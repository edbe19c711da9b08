//! The files in a report folder: one for each source and output, so that a rebuild replaces its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomicc_rewrite::report::{Report, VERSION};
use serde::Deserialize;

use crate::scratch;

const EXTENSION: &str = "json";

/// Where the report of one compile goes. Both paths are absolute.
pub fn path(folder: &Path, source: &Path, output: &Path) -> PathBuf {
    const LONGEST_STEM: usize = 40;
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    let stem: String = name.chars().take(LONGEST_STEM).collect();
    let key = [source, output].map(|path| path.as_os_str().as_encoded_bytes()).join(&0);
    folder.join(format!("{stem}-{:.16}.{EXTENSION}", format!("{:x}", md5::compute(key))))
}

pub fn write(path: &Path, report: &Report) -> Result<()> {
    let text = serde_json::to_string(report)? + "\n";
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| scratch::replace(path, text.as_bytes()))
        .with_context(|| format!("cannot write '{}'", path.display()))
}

/// The reports in a folder, or the one in a file. Finding none is an error, so that no gate passes by mistake.
pub fn read(path: &Path) -> Result<Vec<Report>> {
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        files = entries.with_context(|| format!("cannot read '{}'", path.display()))?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
        files.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    }
    ensure!(!files.is_empty(), "'{0}' holds no report; compile with -fatomic-report={0}", path.display());
    let read = |file: &PathBuf| read_one(file).with_context(|| format!("cannot read '{}'", file.display()));
    files.iter().map(read).collect()
}

fn read_one(file: &Path) -> Result<Report> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let bytes = fs::read(file)?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let report = serde_json::from_slice::<Report>(text);
    let version = report.as_ref().map(|report| report.version);
    let version = version.or_else(|_| serde_json::from_slice(text).map(|found: Versioned| found.version));
    let version = version.context("it is not a report")?;
    ensure!(
        version == VERSION,
        "it is a report of version {version}, and this atomicc reads version {VERSION}"
    );
    let report = report?;
    let mut indices = report.kernels.iter().flat_map(|kernel| &kernel.atomics);
    ensure!(indices.all(|&index| index < report.atomics.len()), "a kernel names an atomic that is not there");
    Ok(report)
}
