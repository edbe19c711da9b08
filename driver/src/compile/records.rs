//! The files in which a compile tells of itself. Each stage writes its own, and they are joined at the end.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde_json::Value;

use crate::cc1::{Cc1, Stage};

#[derive(Default)]
pub struct Records {
    traces: Vec<Value>,
    remarks: Vec<Vec<u8>>,
}

impl Records {
    /// Takes in what a stage has just written.
    pub fn collect(&mut self, job: &Cc1, stage: Stage) {
        let read = |path: Option<PathBuf>| fs::read(path.filter(|path| path.is_file())?).ok();
        let output = match stage {
            Stage::Front(output) => {
                *self = Records::default();
                Some(output)
            }
            Stage::Optimise(output) | Stage::OptimiseExactly(output) => Some(output),
            Stage::Back { .. } => job.job.output(),
            Stage::Whole | Stage::Diagnose | Stage::Expand | Stage::Print(_) => return,
            Stage::Simplify(_) | Stage::Differentiate(_) => return,
        };
        self.traces.extend(read(trace_path(job, output)).and_then(|text| serde_json::from_slice(&text).ok()));
        self.remarks.extend(read(remarks_path(job)).filter(|text| !text.is_empty()));
    }

    pub fn join(self, job: &Cc1) -> Result<()> {
        let write = |path: PathBuf, text: Vec<u8>| {
            fs::write(&path, text).with_context(|| format!("cannot write '{}'", path.display()))
        };
        if let Some(path) = remarks_path(job).filter(|_| !self.remarks.is_empty()) {
            ensure!(
                job.values("-opt-record-format").all(|format| format == "yaml"),
                "the optimisation record of a compile with atomic options can only be YAML"
            );
            write(path, self.remarks.concat())?;
        }
        if let Some(path) = job
            .values("-stack-usage-file")
            .last()
            .map(|path| job.locate(path.as_ref()))
            .filter(|path| path.is_file())
        {
            // Older clangs start each line with the name of the file that the IR was read from.
            let source = job.input().unwrap_or(&path).as_os_str().as_encoded_bytes();
            write(path.clone(), fs::read(&path)?.replace("<stdin>", source))?;
        }
        match (trace_path(job, job.job.output()), self.traces.into_iter().reduce(append_trace)) {
            (Some(path), Some(trace)) => write(path, trace.to_string().into_bytes()),
            _ => Ok(()),
        }
    }
}

fn remarks_path(job: &Cc1) -> Option<PathBuf> {
    job.values("-opt-record-file").last().map(|path| job.locate(path.as_ref()))
}

/// Up to version 16, clang names the trace after the output.
fn trace_path(job: &Cc1, output: Option<&Path>) -> Option<PathBuf> {
    let derived = output.filter(|_| job.has("-ftime-trace")).map(|output| output.with_extension("json"));
    job.values("-ftime-trace=").last().map(PathBuf::from).or(derived).map(|path| job.locate(&path))
}

/// As if one process had done both.
fn append_trace(mut trace: Value, mut later: Value) -> Value {
    let number = |value: &Value| value.as_i64().unwrap_or(0);
    let delay = number(&later["beginningOfTime"]) - number(&trace["beginningOfTime"]);
    let (Some(events), Value::Array(added)) =
        (trace["traceEvents"].as_array_mut(), later["traceEvents"].take())
    else {
        return trace;
    };
    let process = events.first().map_or(0, |event| number(&event["pid"]));
    for mut event in added.into_iter().filter(|event| event["ph"] != "M") {
        // A total has a thread of its own, and starts at zero.
        let is_total = event["name"].as_str().is_some_and(|name| name.starts_with("Total "));
        if let Some(total) =
            is_total.then(|| events.iter_mut().rfind(|other| other["name"] == event["name"])).flatten()
        {
            let (time, count) = (
                number(&total["dur"]) + number(&event["dur"]),
                number(&total["args"]["count"]) + number(&event["args"]["count"]),
            );
            total["dur"] = time.into();
            total["args"] = serde_json::json!({ "count": count, "avg ms": time / count.max(1) / 1000 });
            continue;
        }
        event["pid"] = process.into();
        event["tid"] = (process + if is_total { events.len() as i64 } else { 0 }).into();
        event["ts"] = (number(&event["ts"]) + if is_total { 0 } else { delay }).into();
        events.push(event);
    }
    trace
}
