//! `-fatomic-report`, `-Watomic-cas-loop`, `atomicc report` and `atomicc doctor`.

mod browser;
mod compiles;
mod doctor;
mod summaries;
pub mod truth;

use std::fs;

use atomicc_e2e::sandbox::Sandbox;
use serde::Deserialize;

use crate::Suite;

pub fn register(suite: &mut Suite) {
    truth::register(suite);
    compiles::register(suite);
    summaries::register(suite);
    browser::register(suite);
    doctor::register(suite);
}

/// An atomic of a saved report, as `docs/reports.md` describes it.
#[derive(Debug, Clone, Deserialize)]
pub struct Entry {
    pub file: String,
    pub line: usize,
    pub function: String,
    pub arch: String,
    pub op: String,
    pub scope: String,
    pub order: String,
    pub lowering: String,
    pub remedy: String,
    pub instructions: Vec<String>,
    pub fences: Vec<String>,
    pub needs: Vec<String>,
    pub assumes: Vec<String>,
    pub in_loop: bool,
    pub at_link_time: bool,
}

#[derive(Deserialize)]
struct Report {
    version: u32,
    atomics: Vec<Entry>,
}

/// The atomics of each file in a folder.
pub fn saved(sandbox: &Sandbox, folder: &str) -> Vec<Vec<Entry>> {
    let mut files: Vec<_> =
        fs::read_dir(sandbox.path(folder)).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let read = |file| {
        let report: Report = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        assert_eq!(report.version, 1);
        report.atomics
    };
    files.into_iter().map(read).collect()
}

/// What a source needs to be device code with no SDK. It takes one line.
const PRELUDE: &str = "#include \"prelude.h\"\n";

fn write_source(sandbox: &Sandbox, name: &str, body: &str) {
    let prelude = sandbox.path(name).with_file_name("prelude.h");
    sandbox.write(prelude, include_str!("prelude.h")).write(name, [PRELUDE, body].concat());
}
