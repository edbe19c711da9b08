//! `atomicc report`.

use std::fs;

use atomicc_e2e::sandbox::{Outcome, Sandbox};
use atomicc_e2e::toolchain;
use serde_json::Value;

use super::{Entry, write_source};
use crate::{Suite, only};

/// Every field and lowering of version 1, as its first release wrote them. It must never be edited.
const VERSION_1: &str = include_str!("version-1.json");

pub fn register(suite: &mut Suite) {
    suite.add("reports::build", only(&[19]), build);
    suite.add("reports::baseline", only(&[19]), baseline);
    suite.add("reports::stored-format", only(&[19]), stored_format);
    suite.add("reports::ten-thousand-files", only(&[19]), ten_thousand_files);
}

fn json(outcome: Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"))
}

/// Also checks it against the standard's schema.
fn sarif(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    let outcome = sandbox.atomicxx(&format!("report {arguments} --format sarif"));
    sandbox.write("log.sarif", &outcome.stdout);
    let schema = toolchain::root().join("crates/report-readers/vendor/serde-sarif/src/schema.json");
    Outcome::of(
        &sandbox.command("/usr/bin/python3", &format!("-m jsonschema -i log.sarif {}", schema.display())),
    )
    .success();
    json(outcome)["runs"][0]["results"].as_array().unwrap().clone()
}

const HEADER: &str = "\
#pragma once
__device__ inline void tally(float *p) { atomicAdd(p, 1.f); }
template <class T> __global__ void shared_kernel(T *p) { atomicAdd(p, T(1)); }
template __global__ void shared_kernel(double *);
";

fn build(sandbox: &Sandbox) {
    sandbox.write("my include/tally.h", HEADER);
    write_source(
        sandbox,
        "a/k.hip",
        "#include \"tally.h\"\nKERNEL a(float *p, int *q) {\n  atomicAdd(q, 1);\n  tally(p);\n}\n",
    );
    write_source(
        sandbox,
        "b/k.hip",
        "#include \"tally.h\"\nKERNEL b(float *p, int *q) {\n  tally(p);\n  for (; *q; ++q) atomicAdd(p + *q, 1.f);\n}\n",
    );
    let build = |flags_of_b: &str| {
        let common = "-x hip --cuda-device-only -nogpuinc -nogpulib -std=c++17 --offload-arch=gfx90a --offload-arch=gfx942 -O2 -S";
        let script = format!(
            "(cd a && atomicc $CLANG {common} -I'../my include' -fatomic-report=../r k.hip) &
             atomicc $CLANG {common} -I'my include' -fatomic-report=r {flags_of_b} b/k.hip && wait $!"
        );
        Outcome::of(&sandbox.shell(&script)).clean();
        json(sandbox.atomicxx("report r --format json"))
    };
    let summary = build("");
    assert_eq!(
        (&summary["version"], &summary["compiles"], &summary["conflicts"]),
        (&1.into(), &2.into(), &Value::Array(Vec::new()))
    );
    let entries: Vec<Entry> = serde_json::from_value(summary["atomics"].clone()).unwrap();
    let ranked = entries
        .iter()
        .filter(|entry| entry.arch == "gfx90a")
        .map(|entry| (&*entry.function, &*entry.lowering, entry.in_loop));
    let expected = [
        ("b", "cas-loop", true),
        ("tally", "cas-loop", false),
        ("shared_kernel", "cas-loop", false),
        ("a", "native", false),
    ];
    assert_eq!((Vec::from_iter(ranked), entries.len()), (expected.into(), 8));

    let text = sandbox.atomicxx("report r").clean();
    assert!(
        text.starts_with(
            "b/k.hip:5:19: gfx90a: atomicAdd (fadd float, agent, relaxed) in b, in a loop\n  CAS loop: "
        ),
        "{text}"
    );
    assert!(text.contains("\n8 atomics in 2 compiles\n"), "{text}");

    let summary = build("-fatomic=no_fine_grained_memory:on");
    let [conflict] = &summary["conflicts"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!(
        [&conflict["kernel"], &conflict["arch"], &summary["compiles"]],
        [&Value::from("shared_kernel"), &"gfx90a".into(), &2.into()]
    );
    let text = sandbox.atomicxx("report r").clean();
    assert!(
        text.contains(
            "my include/tally.h:3:58: warning: kernel 'shared_kernel' is compiled differently for gfx90a"
        ),
        "{text}"
    );
    let results = sarif(sandbox, "r");
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(
        [&results[0]["ruleId"], &place["artifactLocation"]["uri"]],
        ["kernel-conflict", "my%20include/tally.h"]
    );
    assert_eq!(results.len(), summary["atomics"].as_array().unwrap().len() + 1);
}

const BEFORE: &str = "\
KERNEL k(float *p, double *d, int *q) {
  atomicAdd(q, 1);
  [[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]] {
    atomicAdd(p, 1.f);
  }
  atomicAdd(p + 1, 1.f);
  atomicAdd(d, 1.);
  __atomic_store_n(q + 1, 1, __ATOMIC_RELEASE);
}
";

fn baseline(sandbox: &Sandbox) {
    let compile = |version: u32, folder: &str, source: &str| {
        write_source(sandbox, &format!("{folder}/src/k.hip"), source);
        let command =
            format!("%bare --offload-arch=gfx90a -O2 -S -fatomic-report={folder}/r {folder}/src/k.hip");
        sandbox
            .run(
                &sandbox
                    .command(atomicc_e2e::sandbox::BINARIES.join("atomicxx"), &command)
                    .env("ATOMICC_CLANG", toolchain::clang(version).tool("clang")),
            )
            .clean();
    };
    let regressions = |version: u32, source: &str| {
        compile(version, "new", source);
        let outcome = sandbox.atomicxx("report new/r --baseline old/r --format json");
        let code = outcome.code;
        let describe = |found: &Value| {
            format!(
                "{} {} {}",
                found["before"]["line"],
                found["after"]["line"],
                found["change"].as_str().unwrap()
            )
        };
        let found = Vec::from_iter(json(outcome)["regressions"].as_array().unwrap().iter().map(describe));
        assert_eq!(code, Some((!found.is_empty()).into()));
        found
    };
    compile(19, "old", BEFORE);
    let shifted = format!("\n\nKERNEL added(float *p) {{ atomicAdd(p, 2.f); }}\n{BEFORE}");
    assert_eq!(regressions(16, &shifted), [""; 0]);
    let promised = shifted
        .replace("atomicAdd(d, 1.);", "[[clang::atomic(no_fine_grained_memory)]] { atomicAdd(d, 1.); }");
    assert_eq!(regressions(19, &promised), [""; 0]);
    // Clang 22 assumes what nobody promised.
    assert_eq!(regressions(22, &shifted), ["8 11 less-safe"]);
    let edited = shifted
        .replace(", ignore_denormal_mode", "")
        .replace("(p, 1.f)", "(p, 3.f)")
        .replace("RELEASE", "RELAXED");
    assert_eq!(regressions(19, &edited), ["5 8 slower", "9 12 less-safe"]);

    let text = sandbox.atomicxx("report new/r --baseline old/r");
    assert!(text.code == Some(1) && text.stdout.starts_with("new/src/k.hip:8:5: slower: "), "{text:?}");
    let results = sarif(sandbox, "new/r --baseline old/r");
    assert!(results.len() == 2 && results.iter().all(|result| result["level"] == "error"));
    sandbox.write("kept.json", sandbox.atomicxx("report old/r --format json").clean());
    assert_eq!(sandbox.atomicxx("report new/r --baseline kept.json"), text);
}

fn stored_format(sandbox: &Sandbox) {
    let saved: Value = serde_json::from_str(VERSION_1).unwrap();
    let with_later_field = VERSION_1.replacen("\"line\"", "\"later\": [1], \"line\"", 1);
    sandbox
        .write("r/k.json", format!("\u{feff}{}", with_later_field.replace('\n', "\r\n")))
        .write("r/notes.txt", "not a report");
    let read = json(sandbox.atomicxx("report r --format json"));
    let [saved, read] = [&saved, &read].map(|report| report["atomics"].as_array().unwrap());
    assert_eq!(saved.len(), read.len());
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reports.md")).unwrap();
    for atomic in saved {
        let keeps_all =
            |found: &&Value| atomic.as_object().unwrap().iter().all(|(key, value)| found[key] == *value);
        let found = read.iter().find(keeps_all).unwrap_or_else(|| panic!("{atomic} is lost"));
        found
            .as_object()
            .unwrap()
            .keys()
            .for_each(|key| assert!(manual.contains(&format!("`{key}`")), "{key}"));
    }

    fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.write("newer.json", r#"{"version": 2, "atomics": {}}"#).write("cut.json", &VERSION_1[..300]);
    for (arguments, complaint) in [
        ("empty", "'empty' holds no report"),
        ("r --baseline missing", "cannot read 'missing'"),
        ("newer.json", "a report of version 2"),
        ("cut.json", "cannot read 'cut.json': it is not a report"),
        ("r --format xml", "possible values: text, json, sarif, html"),
    ] {
        let outcome = sandbox.atomicxx(&format!("report {arguments}"));
        assert!(
            outcome.code == Some(2) && outcome.stdout.is_empty() && outcome.stderr.contains(complaint),
            "{outcome:?}"
        );
    }
}

fn ten_thousand_files(sandbox: &Sandbox) {
    let report: Value = serde_json::from_str(VERSION_1).unwrap();
    let (text, count) = (report.to_string(), report["atomics"].as_array().unwrap().len());
    for index in 0..10_000 {
        sandbox.write(format!("r/{index}.json"), text.replace("push.hip", &format!("push{index}.hip")));
    }
    let text = sandbox.atomicxx("report r").clean();
    assert!(text.contains(&format!("\n{} atomics in 10000 compiles\n", count * 10_000)));
}
