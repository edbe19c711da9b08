//! Compiler caches hit on a rebuild, and never after anything that shapes the code has changed.

use atomicc_e2e::sandbox::Sandbox;
use regex::Regex;

use crate::builds::copy_project;
use crate::programs::{assert_atomics, disassemble};
use crate::reports::saved;
use crate::{Suite, only};

struct Cache {
    /// Shell commands that set it up, and put in `$COMPILE` how it compiles with `./clang++`.
    setup: &'static str,
    statistics: &'static str,
    hits: &'static str,
}

const CCACHE_STATISTICS: (&str, &str) =
    ("ccache --print-stats", r"(?m)^(?:direct|preprocessed)_cache_hit\s+(\d+)");

const CACHES: [(&str, Cache); 3] = [
    (
        "ccache",
        Cache { setup: "COMPILE='atomicc ccache ./clang++'", statistics: CCACHE_STATISTICS.0, hits: CCACHE_STATISTICS.1 },
    ),
    (
        "ccache-in-front",
        Cache {
            setup: "export ATOMICC_CLANG=$PWD/clang++ CCACHE_COMPILERTYPE=clang CCACHE_COMPILERCHECK='%compiler% --atomicc-identity'
                    COMPILE='ccache atomicxx'",
            statistics: CCACHE_STATISTICS.0,
            hits: CCACHE_STATISTICS.1,
        },
    ),
    (
        "sccache",
        Cache { setup: "COMPILE='atomicc sccache ./clang++'", statistics: "sccache --show-stats", hits: r"(?m)^Cache hits\s+(\d+)" },
    ),
];

const OWN_STATE: &str = "export CCACHE_DIR=$PWD/cache SCCACHE_DIR=$PWD/cache SCCACHE_SERVER_UDS=$PWD/socket SCCACHE_IDLE_TIMEOUT=60";

pub fn register(suite: &mut Suite) {
    for (name, cache) in &CACHES {
        suite.add(&format!("caches::{name}"), only(&[19]), move |sandbox| check(sandbox, cache));
    }
}

/// Stops the sandbox's sccache server, if there is one, however the test ends.
struct Server<'a>(&'a Sandbox);

impl Drop for Server<'_> {
    fn drop(&mut self) {
        _ = self
            .0
            .shell(&format!("{OWN_STATE}; test -S socket && sccache --stop-server"))
            .stdout_null()
            .run();
    }
}

fn check(sandbox: &Sandbox, cache: &Cache) {
    let _server = Server(sandbox);
    let run = |script: &str| {
        let command = sandbox.shell(&format!("set -e; {OWN_STATE}; {}\n{script}", cache.setup));
        atomicc_e2e::sandbox::Outcome::of(&command).success()
    };
    let hits = || -> u32 {
        let statistics = run(cache.statistics);
        Regex::new(cache.hits)
            .unwrap()
            .captures_iter(&statistics)
            .map(|found| found[1].parse::<u32>().unwrap())
            .sum()
    };
    let compile = |flags: &str, is_hit: bool, by_block: &str, by_flag: &str| {
        let before = hits();
        run(&format!(
            "rm -f kernels.o; $COMPILE $HIP_SDK -O2 -Iinclude -x hip --offload-arch=gfx90a {flags} -c kernels.hip -o kernels.o"
        ));
        assert_eq!(hits() - before, u32::from(is_hit), "hits with '{flags}'");
        let functions = disassemble(sandbox, "kernels.o", "gfx90a");
        assert_atomics(&functions, "by_block", &[by_block]);
        assert_atomics(&functions, "by_flag", &[by_flag]);
    };
    copy_project(sandbox);
    // Caches distrust files that are as new as the compile.
    run("ln -s $CLANG clang++; touch --date=yesterday kernels.hip include/*");
    if cache.statistics.starts_with("sccache") {
        run("sccache --start-server > /dev/null 2>&1");
    }

    compile("", false, "add_f32", "smin");
    compile("", true, "add_f32", "smin");
    compile("-fatomic=no_remote_memory:off", false, "add_f32", "cmpswap");
    compile("-fatomic=no_remote_memory:off", true, "add_f32", "cmpswap");
    run(
        "sed -i s/no_fine_grained_memory/fine_grained_memory/ include/tally.h; touch --date='-1 hour' include/*",
    );
    compile("", false, "cmpswap", "smin");
    run("ln -sf $TOOLCHAINS/clang/16/clang++ clang++");
    compile("", false, "cmpswap", "smin");
    assert!(run("strings -a kernels.o").contains("clang version 16"));
    compile("", true, "cmpswap", "smin");

    // A hit would leave the build's report without this file.
    for _ in 0..2 {
        run("rm -rf report");
        compile("-MD -fatomic-report=report", false, "cmpswap", "smin");
        assert_eq!(
            saved(sandbox, "report").concat().iter().filter(|entry| entry.file.ends_with("tally.h")).count(),
            1
        );
        run("! grep atomicc kernels.d");
    }
    if cache.setup.contains("'ccache ") {
        let refused = run(
            "! CCACHE_DEPEND=1 $COMPILE $HIP_SDK -Iinclude -x hip -MD -fatomic-report=report -c kernels.hip 2>&1",
        );
        assert!(refused.contains("put atomicc before ccache"), "{refused}");
    }
}
