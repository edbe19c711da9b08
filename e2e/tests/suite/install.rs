//! Each way to install gives a tool that works with no file of the repository.
//! They build for release, so they run only with `ATOMICC_EXHAUSTIVE`.

use atomicc_e2e::assembly::atomics;
use atomicc_e2e::sandbox::{BARE_HIP, Sandbox};

use crate::{Suite, is_exhaustive};

/// Each starts in a clone, and leaves the binaries in `../installed/bin`.
const WAYS: [(&str, &str); 3] = [
    ("git", r#"cargo install --quiet --locked --git "file://$PWD" --root ../installed atomicc"#),
    (
        "crates",
        r#"cargo package --quiet --workspace --exclude atomicc-e2e --no-verify
           mkdir ../crates && for crate in target/package/*.crate; do tar xf $crate -C ../crates; done
           cd ../crates && rm -r ../clone && mv atomicc-parser-* parser && mv atomicc-rewrite-* rewrite
           cargo install --quiet --path atomicc-* --root ../installed \
             --config "patch.crates-io.atomicc-parser.path='$PWD/parser'" \
             --config "patch.crates-io.atomicc-rewrite.path='$PWD/rewrite'""#,
    ),
    (
        "archive",
        r#"mkdir ../installed && tar xf "$(scripts/release)" -C ../installed --strip-components=1
           ldd ../installed/bin/atomicc 2>&1 | grep -q 'statically linked'
           grep -q 'no_remote_memory' ../installed/share/man/man1/atomicxx.1"#,
    ),
];

pub fn register(suite: &mut Suite) {
    for (name, script) in WAYS {
        let applies = |clang: &atomicc_e2e::toolchain::Clang| is_exhaustive() && clang.version == 19;
        suite.add(&format!("install::{name}"), applies, move |sandbox| install(sandbox, script));
    }
}

fn install(sandbox: &Sandbox, script: &str) {
    let repository = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let install =
        format!("set -e; git clone -q '{repository}' clone; (cd clone\n{script}\n); rm -rf clone crates");
    sandbox.run_leaky(&sandbox.shell(&install).env_remove("CARGO_TARGET_DIR")).success();
    let kernel = "__attribute__((global)) void k(float *p) {
        [[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]] {
          __hip_atomic_fetch_add(p + __builtin_amdgcn_workitem_id_x(), 1.f, 0, 4);
        }
      }";
    let bare = |arguments: &str| {
        let command = format!("env -i TMPDIR=$TMPDIR HOME=$PWD installed/bin/atomicc {arguments}");
        sandbox.run(&sandbox.shell(&command)).clean()
    };
    sandbox.write("k.hip", kernel);
    let assembly =
        bare(&format!("$CLANG {BARE_HIP} --offload-arch=gfx90a -O2 -S -o - k.hip -fatomic-report=report"));
    assert_eq!(atomics(&assembly), ["global_atomic_add_f32"]);
    assert!(bare("report report --format html").contains("global_atomic_add_f32"));
}
