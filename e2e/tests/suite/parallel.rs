//! Jobs run side by side as far as they may, and a failure or a signal ends them all.
//!
//! The jobs block on a header that is a pipe, so the tests can count them without timing anything.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use atomicc_e2e::sandbox::{BINARIES, Outcome, Sandbox};
use duct::unix::HandleExt;

use crate::fidelity::{shell, write_sources};
use crate::{Suite, every, only};

pub fn register(suite: &mut Suite) {
    suite.add("parallel::limits", only(&[19]), limits);
    suite.add("parallel::under-make", only(&[19]), under_make);
    suite.add("parallel::host-runs-once", every, host_runs_once);
    suite.add("parallel::failure-ends-the-others", only(&[14, 22]), failure_ends_the_others);
    suite.add("parallel::signals", only(&[19]), signals);
    suite.add("parallel::crash", only(&[14, 19, 22]), crash);
}

const BLOCKED: &str = "exec $CXX -c $GPU -DMARK=$PWD k.hip";

/// `condition` picks the jobs that never end.
fn write_blocking_source(sandbox: &Sandbox, condition: &str) {
    write_sources(sandbox, "[[clang::atomic(remote_memory)]]");
    let source = fs::read_to_string(sandbox.path("k.hip")).unwrap();
    sandbox.write("k.hip", format!("#if {condition}\n#include \"never.h\"\n#endif\n{source}"));
    duct::cmd!("mkfifo", sandbox.path("never.h")).run().unwrap();
}

fn ours(sandbox: &Sandbox, script: &str) -> duct::Expression {
    shell(sandbox, &BINARIES.join("atomicxx"), script).unchecked()
}

/// The front ends that run in this sandbox.
fn compilers(sandbox: &Sandbox) -> usize {
    let mark = format!("MARK={}", sandbox.path("").components().as_path().display());
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let command_lines =
        processes.filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok());
    command_lines.filter(|line| line.contains("\0-cc1\0") && line.contains(&mark)).count()
}

/// Waits until that many have run for a while. A count can be met in passing, between two stages of a job.
#[track_caller]
fn assert_compilers(sandbox: &Sandbox, expected: usize) {
    let start = Instant::now();
    let mut steady_since = start;
    loop {
        let found = compilers(sandbox);
        if found != expected {
            assert!(start.elapsed() < Duration::from_secs(60), "{found} compilers run, not {expected}");
            steady_since = Instant::now();
        } else if steady_since.elapsed() > Duration::from_millis(300) {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
fn assert_runs_at_once(sandbox: &Sandbox, command: &duct::Expression, expected: usize) {
    let running = command.stderr_capture().start().unwrap();
    assert_compilers(sandbox, expected);
    running.send_signal(libc::SIGTERM).unwrap();
    // Make complains of a token that was not given back.
    let stderr = String::from_utf8_lossy(&running.wait().unwrap().stderr).into_owned();
    assert!(!stderr.contains("jobserver tokens"), "{stderr}");
    assert_compilers(sandbox, 0);
}

fn limits(sandbox: &Sandbox) {
    write_blocking_source(sandbox, "1");
    for (flags, tokens, expected) in [
        ("-parallel-jobs=1", None, 1),
        ("-parallel-jobs=2", None, 2),
        ("-parallel-jobs=9", None, 3),
        ("", Some(1), 1),
        ("", Some(2), 2),
        ("", Some(9), 3),
        ("-parallel-jobs=2", Some(9), 2),
        ("-parallel-jobs=9", Some(2), 2),
    ] {
        let command = ours(sandbox, &format!("{BLOCKED} {flags}"));
        assert_runs_at_once(
            sandbox,
            &tokens.map_or(command.clone(), |jobs| sandbox.with_jobserver(jobs, &command)),
            expected,
        );
    }
    assert_runs_at_once(
        sandbox,
        &ours(
            sandbox,
            &BLOCKED.replace(
                "exec",
                "exec taskset -c $(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)",
            ),
        ),
        1,
    );
    let refused = Outcome::of(&ours(sandbox, "$CXX -c a.cpp -parallel-jobs=0"));
    assert!(refused.code == Some(1) && refused.stderr.contains("expected a number from 1"), "{refused:?}");
}

fn under_make(sandbox: &Sandbox) {
    write_blocking_source(sandbox, "1");
    sandbox.write("Makefile", format!("k.o:\n\t+@{}\n", BLOCKED.replace('$', "$$")));
    for (jobs, expected) in [(1, 1), (2, 2), (8, 3)] {
        assert_runs_at_once(sandbox, &ours(sandbox, &format!("exec make -j{jobs}")), expected);
    }
    write_sources(sandbox, "");
    sandbox.write("Makefile", ".PHONY: all\nall: 1.o 2.o 3.o\n%.o:\n\t+@$$CXX -c $$GPU k.hip -o $@\n");
    sandbox.run(&ours(sandbox, "make -j4")).clean();
}

/// If the device code could not be put into the host's object, the bytes would be right but the host compiled twice.
fn host_runs_once(sandbox: &Sandbox) {
    write_sources(sandbox, "");
    // Each run adds its target to a file.
    let count = "-Xclang -load -Xclang ./count.so";
    sandbox.write(
        "count.c",
        r#"#include <stdio.h>
           __attribute__((constructor)) void count(int n, char **words) {
             FILE *f = fopen("runs", "a"); fprintf(f, "%s\n", words[n > 3 ? 3 : 0]); fclose(f);
           }"#,
    );
    sandbox.run(&sandbox.shell("cc -shared -fPIC count.c -o count.so")).clean();
    for flags in
        ["$GPU -O0 -g", "$GPU -O2 -fPIC -ffunction-sections -fdata-sections", "$CUDA -O2", "$GPU -flto"]
    {
        let command = ours(
            sandbox,
            &format!("$CXX -c {flags} {count} -parallel-jobs=3 k.hip && grep -c x86 runs && rm runs"),
        );
        assert_eq!(sandbox.run(&command).success(), "1\n", "{flags}");
    }
}

fn failure_ends_the_others(sandbox: &Sandbox) {
    write_blocking_source(sandbox, "!__gfx906__");
    for flags in ["", "-flto"] {
        let outcome =
            sandbox.run(&ours(sandbox, &format!("{BLOCKED} {flags} -DBREAK_DEVICE -parallel-jobs=3")));
        assert!(
            outcome.code == Some(1) && outcome.stderr.ends_with("when compiling for gfx906.\n"),
            "{outcome:?}"
        );
        assert_eq!((compilers(sandbox), sandbox.files().len()), (0, 3));
    }
}

fn signals(sandbox: &Sandbox) {
    write_blocking_source(sandbox, "__gfx90a__");
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGKILL] {
        // Under LTO the host's job waits for the device code too.
        let running = ours(sandbox, &format!("{BLOCKED} -MD -flto -parallel-jobs=3")).start().unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        while !sandbox.path("k.d").exists() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_compilers(sandbox, 2);
        running.send_signal(signal).unwrap();
        assert_eq!(running.wait().unwrap().status.signal(), Some(signal));
        assert_compilers(sandbox, 0);
        fs::remove_file(sandbox.path("k.d")).unwrap();
        assert_eq!(sandbox.files().len(), 3);
        assert!(signal == libc::SIGKILL || fs::read_dir(sandbox.temporaries()).unwrap().count() == 0);
    }
}

fn crash(sandbox: &Sandbox) {
    for block in ["", "[[clang::atomic(remote_memory)]]"] {
        write_sources(sandbox, block);
        let script = "export LLVM_DISABLE_SYMBOLIZATION=1; echo '#pragma clang __debug crash' | tee -a a.cpp >> k.hip
                      for input in a.cpp \"$GPU k.hip\"; do $CXX -fno-crash-diagnostics -c $input 2> log; echo $?; grep error: log; done; ls";
        let ours = sandbox.run(&ours(sandbox, script));
        write_sources(sandbox, block);
        assert_eq!(ours, sandbox.run_leaky(&shell(sandbox, &sandbox.clang.tool("clang++"), script)));
    }
}
