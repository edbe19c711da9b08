//! Each row is a shell script, run with atomicxx and with plain clang, on sources with and without blocks.
//! The exit status, both streams, and the names and bytes of the files made must be the same.
//!
//! The blocks govern integer adds, which no option changes, so clang is right to ignore them.
//! On NVPTX, where every atomic changes, they govern none.
//!
//! Each row runs on one clang, or on all with `ATOMICC_EXHAUSTIVE` set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use atomicc_e2e::sandbox::{BINARIES, Sandbox};
use regex::bytes::Regex;

use crate::Suite;

const HEADER: &str = r#"#pragma once
#if defined(__HIP__) || defined(__CUDA__)
#define BOTH __attribute__((host, device))
#else
#define BOTH
#endif
#ifdef __CUDA_ARCH__
#define ADD(p, v) (*(p) += v)
#else
#define ADD(p, v) __atomic_fetch_add(p, v, __ATOMIC_RELAXED)
#endif
BOTH static inline int bump(int *p, int n) {
  BLOCK { return ADD(p + n, n); }
}
inline const char *header_name() { return __FILE__ " " __TIMESTAMP__; }
"#;

const CPU_SOURCE: &str = r#"#include "a.h"
int sum(int *p, int n) {
  int total = 0, unused;
  for (int i = 0; i < n; ++i) BLOCK { total += bump(p, i); }
  return total;
}
int main() { int cells[2] = {}; return sum(cells, 2) + !*header_name() + !*__FILE__; }
"#;

const GPU_SOURCE: &str = r#"#include "a.h"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" __attribute__((global)) void k(int *p, int n) {
  int unused;
  BLOCK { ADD(p, bump(p, n)); }
#if defined(BREAK_DEVICE) && (defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__))
  broken;
#endif
}
const char *host(int *p) { bump(p, 1); return header_name(); }
#if defined(BREAK_HOST) && !defined(__HIP_DEVICE_COMPILE__) && !defined(__CUDA_ARCH__)
broken;
#endif
"#;

struct Row {
    name: &'static str,
    /// The first clang that it applies to.
    since: u32,
    /// `$GPU` compiles for the host and two GPUs, `$CUDA` likewise, and `$DEVICE` for one AMD GPU alone.
    script: &'static str,
    /// With blocks, the bytes of files whose names hold one of these may differ. `docs/drop-in.md` says why.
    rewritten: &'static [&'static str],
}

const fn row(name: &'static str, script: &'static str) -> Row {
    Row { name, since: 14, script, rewritten: &[] }
}

const ROWS: &[Row] = &[
    row(
        "arguments-stay-whole",
        r#"echo 'S T' > s.cpp; $CXX -E -P '-DS="a b",$HOME' "-DT=$(printf 'x\\"\t;')" '' s.cpp a.cpp
           $CXX -c $GPU '-DS="a b",$HOME' "-I$(printf 'new\nline')" k.hip"#,
    ),
    row(
        "response-files",
        r#"printf '%s\r\n' "-DS='a b'" @inner > outer; echo '-c a.cpp -o "o o.o"' > inner; echo @loop > loop
           $CXX @outer; $CXX -c @missing; echo $?; $CXX -c a.cpp @loop; echo $?
           echo -c a.cpp -o piped.o | $CXX @/dev/stdin"#,
    ),
    row(
        "megabytes-of-arguments",
        r#"seq -f '-DA_RATHER_LONG_NAME_TO_MAKE_THE_COMMAND_LINE_LONGER_THAN_ANY_LIMIT_%g="a b"' 40000 > big
           $CXX -c @big a.cpp; seq -f '-Wl,--defsym=a_rather_long_name_for_a_symbol_that_nothing_uses_%g=0' 4000 > big
           $CXX $LINK @big a.cpp -o app; ./app"#,
    ),
    row("values-like-options", "$CXX -MD -MT -o -MF -fatomic=x -c a.cpp; $CXX -I -x -c -o b.o -- a.cpp"),
    row(
        "languages",
        r#"cp a.cpp a.txt; echo nop > s.s; echo '/* [[clang::atomic(wrong)]] */ nop' > p.S; echo 'int c;' > c.x
           $CXX -c -x c++ a.txt -x none s.s p.S -x c c.x; $CXX -S -emit-llvm -x c c.x; $CXX -c c.ll -o ir.o"#,
    ),
    row(
        "several-inputs",
        r#"mkdir d; echo 'int other;' > d/a.cpp; echo broken > bad.cpp; echo nop > s.s
           $CXX $LINK a.cpp d/a.cpp -o app; $CXX -Wall $LINK bad.cpp a.cpp bad.cpp -o never; echo $?
           $CXX -c bad.cpp a.cpp s.s; echo $?; cp k.hip l.hip; $CXX -c $GPU k.hip l.hip"#,
    ),
    row(
        "other-actions",
        r#"$CXX -c a.cpp -Xclang -fsyntax-only; $CXX --analyze a.cpp -Xclang -analyzer-output=text
           $CXX -S $DEVICE k.hip -Xclang -ast-list | grep -c bump; $CXX -Wall -fsyntax-only $GPU k.hip
           echo '// expected-no-diagnostics' >> k.hip; $CXX -S $DEVICE -Xclang -verify k.hip"#,
    ),
    row(
        "per-side-macros",
        r#"sed 's/bump/other/; s/header_name/other_name/' a.h > b.h; echo '#include WHICH' >> k.hip
           $CXX -c $GPU -MD -Xarch_host '-DWHICH="a.h"' -Xarch_device '-DWHICH="b.h"' k.hip"#,
    ),
    row(
        "driver-diagnostics",
        r#"$CXX -c a.cpp -lm; $CXX -c $GPU k.hip -lm; $CXX -Werror -c a.cpp -lm -o b.o; echo $?
           $CXX -c missing.cpp; echo $?; $CXX -c a.cpp -fno-such-flag -o c.o; echo $?; $CXX; echo $?"#,
    ),
    row("standard-input", "$CXX -g -c -x c++ - < a.cpp; cat k.hip | $CXX -S $DEVICE - -o k.s"),
    row(
        "standard-output",
        "$CXX -S a.cpp -o -; $CXX -c $GPU k.hip -o - | cat > k.o; $CXX -S $DEVICE k.hip -o -",
    ),
    row(
        "closed-pipe",
        "seq 200000 > n.cpp; { $CXX -E n.cpp 2>/dev/null; test $? -gt 1; echo $? >&2; } | head -1",
    ),
    row(
        "null-device",
        r#"$CXX -c -x c++ /dev/null -o e.o; $CXX -c $GPU k.hip -o /dev/null -MD -MF /dev/null; test -c /dev/null; echo $?
           mkfifo pipe; cat pipe > got.o & $CXX -c $GPU k.hip -o pipe; wait; rm pipe"#,
    ),
    row(
        "unwritable-output",
        "$CXX -c $GPU k.hip -o no/k.o; echo $?; $CXX -c $GPU k.hip -MD -MF no/k.d; echo $?",
    ),
    row(
        "warnings",
        "$CXX -Weverything -Wno-unknown-attributes -Wno-c++98-compat -c a.cpp; $CXX -Wall -pedantic -c $GPU k.hip; $CXX -Wall -c $CUDA k.hip",
    ),
    row(
        "depfiles",
        r#"mkdir 'o $'; cp a.h 'o $/b #.h'; $CXX -MD -c a.cpp -o 'o $/x.o'; $CXX -Wp,-MD,kernel.d -c a.cpp
           echo '#include <stddef.h>' >> k.hip; $CXX -MMD -MP -MQ 'a$' -MT b -MF k.dep -c $GPU k.hip
           : > e.cpp; $CXX -MD -include 'o $/b #.h' -imacros stddef.h -c e.cpp; $CXX -MD -c $CUDA k.hip -o c.o"#,
    ),
    row("listing-headers", "$CXX -M a.cpp; $CXX -MM $GPU k.hip; $CXX -H -c a.cpp; $CXX -H -c $GPU k.hip"),
    row(
        "preprocess-then-compile",
        r#"$CXX -E a.cpp -o a.ii; $CXX -gdwarf-4 -c a.ii; test $VERSION -ge 22 || $CXX -g -c a.ii -o g.o; $CXX -E -frewrite-includes a.cpp -o r.cpp; touch -r a.h r.cpp; $CXX -c r.cpp
           $CXX -E $GPU k.hip; $CXX -E $DEVICE k.hip -o d.hip; $CXX -S $DEVICE d.hip"#,
    ),
    row(
        "precompiled-headers",
        r#"$CXX -w -x c++-header a.h -o a.h.pch; $CXX -include a.h -c a.cpp -g
               $CXX -Winvalid-pch -Xclang -include-pch -Xclang a.h.pch -Xclang -include -Xclang a.h -MD -c a.cpp -o b.o
               touch a.h; $CXX -include a.h -c a.cpp -o stale.o 2>&1 | grep -c 'has been modified'; rm a.h.pch"#,
    ),
    Row {
        since: 16,
        ..row(
            "c++20-modules",
            r#"{ echo 'module;'; echo '#include "a.h"'; echo 'export module m;'; grep -v -e main -e include a.cpp | sed 's/^int/export int/'; } > m.cppm
               printf 'import m;\nint main() { int cells[2] = {}; return sum(cells, 2); }' > u.cpp; CXX="$CXX -std=c++20"
               $CXX --precompile m.cppm; $CXX -c m.pcm; $CXX -c -fmodule-output=n.pcm m.cppm -o n.o
               $CXX -c -fmodule-file=m=n.pcm u.cpp; $CXX $LINK u.o m.o -o app; ./app; rm m.pcm n.pcm"#,
        )
    },
    row(
        "header-modules",
        r#"echo 'module a { header "outer.h" export * }' > module.modulemap; echo '#include "a.h"' > outer.h
           sed -i s/a.h/outer.h/ a.cpp k.hip; CXX="$CXX -fmodules -fmodules-cache-path=cache"
           $CXX -c a.cpp; $CXX -c a.cpp -o again.o; $CXX -O1 -S $DEVICE k.hip; rm -rf cache"#,
    ),
    row(
        "file-system-overlay",
        r#"mkdir real; mv a.h real/hidden.h
           for names in true false; do
             echo "{'version': 0, 'use-external-names': $names, 'roots': [{'type': 'file', 'name': '$PWD/virtual/a.h', 'external-contents': '$PWD/real/hidden.h'}]}" > vfs.yaml
             $CXX -ivfsoverlay vfs.yaml -I$PWD/virtual -MD -g -c a.cpp -o $names.o; $CXX -ivfsoverlay vfs.yaml -I$PWD/virtual -S $DEVICE k.hip -o $names.s
           done"#,
    ),
    row(
        "one-header-by-several-names",
        r#"test $VERSION = 14 && exit; mkdir first second; ln -s second link; mv a.h second; echo '#include_next <a.h>' > first/a.h
           echo '#include "link/../second/a.h"' >> a.cpp; echo '#include "link/a.h"' >> a.cpp; $CXX -Ifirst -Isecond -c a.cpp"#,
    ),
    Row {
        rewritten: &[".bc"],
        ..row("save-temps", "$CXX -O2 -save-temps -c a.cpp; $CXX -O2 -save-temps -c $GPU k.hip")
    },
    row(
        "split-dwarf",
        "$CXX -g -gsplit-dwarf -O1 -c a.cpp; $CXX -Xarch_host -g -Xarch_host -gsplit-dwarf -c $GPU k.hip",
    ),
    row(
        "debug-information",
        "$CXX -O2 -g -c a.cpp; $CXX -O2 -g -gz -c a.cpp -o z.o; $CXX -g -S a.cpp; $CXX -O2 -g -c $GPU k.hip",
    ),
    row(
        "coverage",
        r#"$CXX --coverage -c a.cpp; test $VERSION -ge 21 || $CXX -fprofile-instr-generate -fcoverage-mapping -c a.cpp -o m.o
           $CXX -Xarch_host --coverage -c $GPU k.hip"#,
    ),
    row(
        "sanitizers",
        "$CXX -O1 -fsanitize=address,undefined -c a.cpp; $CXX -w -O1 -Xarch_host -fsanitize=address -c $GPU k.hip; $CXX -w -fsanitize=address -c $CUDA k.hip -o c.o",
    ),
    row("compilation-database", "$CXX -MJ a.json -c a.cpp; $CXX -MJ k.json -c $GPU k.hip"),
    row(
        "serialized-diagnostics",
        r#"$CXX -Wall --serialize-diagnostics a.dia -c a.cpp; $CXX -Wall --serialize-diagnostics d.dia -S $DEVICE k.hip
           $CXX -Wall --serialize-diagnostics k.dia -c $GPU k.hip; $CXX --serialize-diagnostics bad.dia -DBREAK_DEVICE -c $GPU k.hip -o bad.o"#,
    ),
    row(
        "stack-usage-and-records",
        r#"CXX="$CXX -O2 -fstack-usage -fsave-optimization-record -foptimization-record-passes=inline"
           $CXX -c a.cpp; $CXX -S $DEVICE k.hip -o d.s; $CXX -c $GPU k.hip"#,
    ),
    row(
        "remarks",
        "$CXX -O2 -Rpass=inline -Wframe-larger-than=1 -c a.cpp; $CXX -O2 -Rpass=inline -fno-caret-diagnostics -S $DEVICE k.hip",
    ),
    row(
        "link-time-optimisation",
        "$CXX -O2 -flto -c a.cpp; $CXX -O2 -flto=thin -c a.cpp -o t.o; $CXX -O2 -flto -c $GPU k.hip
         : > empty.index; $CXX -O2 -fthinlto-index=empty.index -c -x ir t.o -o backend.o",
    ),
    row("embedded-bitcode", "$CXX -O2 -fembed-bitcode=bitcode -c a.cpp"),
    Row {
        rewritten: &["k.o"],
        ..row("relocatable-device-code", "test $VERSION = 23 || $CXX -O2 -fgpu-rdc -c $GPU k.hip")
    },
    row(
        "every-level",
        "for level in 0 1 3 s; do $CXX -O$level -c $GPU k.hip -o $level.o; done; $CXX -O2 -fPIC -ffunction-sections -fdata-sections -c $CUDA k.hip",
    ),
    row(
        "assembly-and-ir",
        "$CXX -O2 -S -emit-llvm a.cpp; $CXX -O2 -c -emit-llvm a.cpp; $CXX -O2 -S $CUDA k.hip",
    ),
    row(
        "reproducible",
        r#"mkdir d t; ln -s d link; cd link; CXX="$CXX -g -O1 -ffile-prefix-map=$PWD=/src"
           $CXX -c ../a.cpp; $CXX -c $GPU ../k.hip -o k.o; cp k.o first.o; TMPDIR=$PWD/../t $CXX -c $GPU ../k.hip -o k.o; rm -r ../t"#,
    ),
    row(
        "recorded-command-line",
        "$CXX -frecord-command-line -c a.cpp; $CXX -g -grecord-command-line -c a.cpp -o g.o; $CXX -frecord-command-line -c $GPU k.hip",
    ),
    row(
        "configuration",
        r#"printf '# mine\n-DFOLDER=<CFGDIR> @more.cfg' > my.cfg; echo -Wall > more.cfg; $CXX --config ./my.cfg -c a.cpp; $CXX --config ./my.cfg -c $GPU k.hip; CCC_OVERRIDE_OPTIONS='+-Wall' $CXX -c a.cpp -o b.o
           $CXX --driver-mode=gcc -c a.cpp -o c.o; $BARE -cc1 -Wno-unknown-attributes -emit-obj a.cpp -o d.o"#,
    ),
    row(
        "queries",
        r#"for query in --version -v -dumpversion -dumpmachine -print-search-dirs -print-resource-dir -print-prog-name=ld '-### -c a.cpp'; do
             $CXX $query
           done; $CXX -v -c a.cpp 2>&1 | grep -v -e -cc1; $CXX -c a.cpp; $CXX $LINK a.o -o app"#,
    ),
    row(
        "failures",
        r#"for side in DEVICE HOST; do
             echo stale > $side.o; $CXX -Wall -MD -DBREAK_$side -c $GPU k.hip -o $side.o; echo $?
           done; $CXX -DBREAK_HOST -DBREAK_DEVICE -c $CUDA k.hip; echo $?; $CXX -c $CUDA -fno-crash-diagnostics -Xcuda-ptxas --no-such k.hip; echo $?
           echo 'int g(); int h = g();' >> a.cpp; $CXX $LINK a.cpp 2>&1 | tail -1"#,
    ),
    row(
        "bytes-in-names",
        r#"folder=$(printf 'caf\351 "a;b"'); mkdir "$folder"; mv a.cpp a.h k.hip "$folder"
           CXX="$CXX -Wunused -Wno-invalid-source-encoding"; $CXX -g -MD -c "$folder/a.cpp"; $CXX -c $GPU "$folder/k.hip" -o "$folder/k.o""#,
    ),
    row(
        "terminal",
        r#"export TERM=xterm-256color
           for flags in "-Wall -c a.cpp -lm" "-Wall -fno-color-diagnostics -c a.cpp" "-Wall -c $GPU k.hip -lm" "-c $CUDA -fno-crash-diagnostics -Xcuda-ptxas --no-such k.hip"; do
             script --quiet --command "stty cols 50; $CXX $flags" /dev/null < /dev/null
           done"#,
    ),
];

pub fn register(suite: &mut Suite) {
    for row in ROWS {
        suite.add_on_one(
            &format!("fidelity::{}", row.name),
            |clang| clang.version >= row.since,
            move |sandbox| {
                compare(sandbox, row, "", &[]);
                compare(sandbox, row, "[[clang::atomic(remote_memory)]]", row.rewritten);
            },
        );
    }
}

/// Writes `a.h`, `a.cpp` and `k.hip` into an empty folder.
pub fn write_sources(sandbox: &Sandbox, block: &str) {
    std::fs::remove_dir_all(sandbox.path("")).unwrap();
    for (name, text) in [("a.h", HEADER), ("a.cpp", CPU_SOURCE), ("k.hip", GPU_SOURCE)] {
        sandbox.write(name, text.replace("BLOCK", block));
    }
    // `__TIMESTAMP__` and NVIDIA's line tables record these times.
    sandbox.shell("touch --date=2020-02-02 a.h k.hip").run().unwrap();
}

/// The script's command. It sees `compiler` as `$BARE`, and with the flags that every compile needs as `$CXX`.
pub fn shell(sandbox: &Sandbox, compiler: &Path, script: &str) -> duct::Expression {
    let root = atomicc_e2e::toolchain::root();
    let root = root.display();
    let cuda = format!(
        "-x cuda -nocudainc -nocudalib --cuda-path={root}/cuda -Wno-unknown-cuda-version --cuda-gpu-arch=sm_70 --cuda-gpu-arch=sm_80"
    );
    let hip =
        format!("-x hip -nogpuinc -nogpulib -fhip-new-launch-api -B{root}/bundler --offload-arch=gfx90a");
    // Clang 23 comes with no linker for AMD GPUs.
    let gpu = if sandbox.clang.version < 23 { format!("{hip} --offload-arch=gfx906") } else { cuda.clone() };
    (sandbox.shell(script))
        .env("ATOMICC_CLANG", sandbox.clang.tool("clang"))
        .env("BARE", compiler)
        .env("CXX", format!("{} --gcc-toolchain=/usr -Wno-unknown-attributes", compiler.display()))
        .env("LINK", "--ld-path=/usr/bin/ld")
        .env("DEVICE", format!("{hip} --cuda-device-only"))
        .env("GPU", gpu)
        .env("CUDA", cuda)
}

fn compare(sandbox: &Sandbox, row: &Row, block: &str, rewritten: &[&str]) {
    let [mut ours, mut plain] = [BINARIES.join("atomicxx"), sandbox.clang.tool("clang++")].map(|compiler| {
        write_sources(sandbox, block);
        let command = sandbox.with_jobserver(3, &shell(sandbox, &compiler, row.script));
        let outcome = if compiler.starts_with(&*BINARIES) {
            sandbox.run(&command)
        } else {
            sandbox.run_leaky(&command)
        };
        assert!(
            !outcome.stderr.lines().any(|line| line.starts_with("sh: ")),
            "the script is at fault: {}",
            outcome.stderr
        );
        let streams = [
            ("(status)", format!("{:?}", outcome.code)),
            ("(stdout)", outcome.stdout),
            ("(stderr)", outcome.stderr),
        ];
        let mut seen: BTreeMap<PathBuf, _> =
            streams.map(|(name, text)| (name.into(), text.into_bytes())).into();
        seen.extend(sandbox.files());
        seen
    });
    for (name, bytes) in ours.iter_mut().chain(&mut plain) {
        static TEMPORARY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"/e2e-\w+/tmp/[\w/.-]+"#).unwrap());
        let is_rewritten = rewritten.iter().any(|part| name.to_string_lossy().contains(part));
        *bytes = if is_rewritten { Vec::new() } else { TEMPORARY.replace_all(bytes, b"/temporary").into() };
    }
    let differences: Vec<_> = (ours.keys().chain(plain.keys().filter(|name| !ours.contains_key(*name))))
        .filter(|&name| ours.get(name) != plain.get(name))
        .map(|name| match [&plain, &ours].map(|side| side.get(name).map(|bytes| str::from_utf8(bytes))) {
            [Some(Ok(plain)), Some(Ok(ours))] => {
                format!(
                    "{name:?}\n{}",
                    similar::TextDiff::from_lines(plain, ours).unified_diff().context_radius(0)
                )
            }
            sides => {
                format!("{name:?}: made by clang and by atomicc: {:?}", sides.map(|side| side.is_some()))
            }
        })
        .collect();
    assert!(differences.is_empty(), "with block '{block}':\n{}", differences.join("\n"));
}
