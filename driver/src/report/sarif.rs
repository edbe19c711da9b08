//! A summary as SARIF 2.1.0, which code review tools show beside the source.

use std::path::Path;

use atomicc_rewrite::report::Entry;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::shortened;
use super::summary::{CONCERNS, Concern, Summary};

const CONFLICT: (&str, &str) = ("kernel-conflict", "A kernel that two files compiled differently.");
const REGRESSION: (&str, &str) =
    ("regression", "An atomic that is slower or less safe than in the baseline.");

const ROOT: &str = "SRCROOT";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// With a baseline, its regressions take the place of the list of atomics.
pub fn log(summary: &Summary, root: &Path) -> Value {
    let result = |rule: &str, level: &str, message: String, entry: &Entry| {
        json!({
            "ruleId": rule,
            "kind": if level == "none" { "informational" } else { "fail" },
            "level": level,
            "message": { "text": message },
            "locations": [location(entry, root)],
            "properties": { "arch": entry.arch, "lowering": entry.lowering, "inLoop": entry.in_loop },
        })
    };
    let atomics = summary.atomics.iter().filter(|_| summary.regressions.is_none()).map(|entry| {
        let level = match Concern::of(entry) {
            Concern::AvoidableLoop | Concern::Unpromised => "warning",
            Concern::Loop | Concern::Fenced | Concern::Assembly => "note",
            Concern::None => "none",
        };
        result(Concern::of(entry).name(), level, entry.message(), entry)
    });
    let regressions = summary.regressions.iter().flatten();
    let regressions =
        regressions.map(|regression| result(REGRESSION.0, "error", regression.message(), &regression.after));
    let conflicts = summary.conflicts.iter().map(|conflict| {
        result(
            CONFLICT.0,
            "warning",
            conflict.message(|file| shortened(file, root)),
            &conflict.variants[0].atomic,
        )
    });
    let rules = CONCERNS.iter().map(|row| (row.1, row.3)).chain([CONFLICT, REGRESSION]);
    let rules = rules.map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    let folder = root.join("");
    let mut log = json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "atomicc", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules) } },
            "originalUriBaseIds": { ROOT: { "uri": uri(&folder.to_string_lossy()) } },
        }],
    });
    // Inside `json!` they would be copied at each level.
    log["runs"][0]["results"] = Value::from_iter(regressions.chain(conflicts).chain(atomics));
    log
}

fn uri(path: &str) -> String {
    format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(path, ESCAPED))
}

fn location(entry: &Entry, root: &Path) -> Value {
    let file = shortened(&entry.file, root);
    let mut physical = json!({ "artifactLocation": { "uri": uri(file) } });
    if !file.starts_with('/') {
        physical["artifactLocation"]["uriBaseId"] = ROOT.into();
    }
    if entry.line > 0 {
        physical["region"] = json!({ "startLine": entry.line });
        // Our columns count bytes, and SARIF's characters.
        if entry.column > 0 && entry.text.is_ascii() {
            physical["region"]["startColumn"] = entry.column.into();
        }
    }
    json!({ "physicalLocation": physical, "logicalLocations": [{ "name": entry.function, "kind": "function" }] })
}
