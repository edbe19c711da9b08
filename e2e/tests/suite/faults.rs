//! When the machine misbehaves, a compile gives the right object or a clear failure, and leaves nothing behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use atomicc_e2e::assembly::atomics;
use atomicc_e2e::sandbox::{BARE_HIP, Outcome, Sandbox};
use atomicc_e2e::toolchain;

use crate::{Suite, only};

pub fn register(suite: &mut Suite) {
    suite.add("faults::full-disk", only(&[19]), full_disk);
    suite.add("faults::no-home", only(&[19]), no_home);
    suite.add("faults::bad-cache", only(&[19]), bad_cache);
    suite.add("faults::many-at-once", only(&[19]), many_at_once);
    suite.add("faults::replaced-compiler", only(&[19]), replaced_compiler);
    suite.add("faults::at-each-stage", only(&[19]), at_each_stage);
    suite.add("faults::edited-source", only(&[19]), edited_source);
}

/// Each instruction takes a probe of the backend, and is not what plain clang gives.
const KERNEL: &str = "__attribute__((global)) void k(float *p, int *q) {
  int lane = __builtin_amdgcn_workitem_id_x();
  [[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]] { __hip_atomic_fetch_add(p + lane, 1.f, 0, 4); }
  [[clang::atomic(remote_memory)]] { __hip_atomic_fetch_or(q + lane, 2, 0, 4); }
}
";
const RIGHT: [&str; 2] = ["global_atomic_add_f32", "global_atomic_cmpswap"];

/// The script has the kernel in `k.hip`, a cache of its own, and the flags that compile it in `$GPU`.
fn shell(sandbox: &Sandbox, script: &str) -> duct::Expression {
    let script = format!("export XDG_CACHE_HOME=$PWD/cache\n{script}");
    sandbox
        .write("k.hip", KERNEL)
        .shell(&script)
        .env("GPU", format!("{BARE_HIP} --offload-arch=gfx90a -O2 -S"))
}

#[track_caller]
fn assert_right(sandbox: &Sandbox, script: &str) {
    assert_eq!(atomics(&sandbox.run(&shell(sandbox, script)).clean()), RIGHT, "{script}");
}

const COMPILE: &str = "atomicc $CLANG $GPU k.hip -o -";

fn full_disk(sandbox: &Sandbox) {
    let succeeds = |blocks: &u32| {
        let script =
            format!("rm -rf cache k.s; trap '' XFSZ; ulimit -f {blocks}; atomicc $CLANG $GPU k.hip -o k.s");
        let Outcome { code, stderr, .. } =
            sandbox.run(&shell(sandbox, &script).env("LLVM_DISABLE_SYMBOLIZATION", "1"));
        match fs::read_to_string(sandbox.path("k.s")) {
            Ok(assembly) => assert!(code == Some(0) && atomics(&assembly) == RIGHT, "{blocks}: {stderr}"),
            Err(_) => assert!(code != Some(0) && stderr.contains("error"), "{blocks}: {stderr}"),
        }
        code == Some(0)
    };
    let enough = Vec::from_iter([0, 1, 4, 8, 12, 16, 1000].into_iter().filter(succeeds));
    assert!(!enough.contains(&0) && enough.contains(&1000), "{enough:?}");
}

fn no_home(sandbox: &Sandbox) {
    assert_right(sandbox, &format!("unset XDG_CACHE_HOME; HOME=/dev/null/home {COMPILE}"));
}

fn bad_cache(sandbox: &Sandbox) {
    assert_right(sandbox, COMPILE);
    let folder = sandbox.path("cache/atomicc");
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let verdicts = fs::read_to_string(&file).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = std::iter::repeat_with(|| rng.u8(..)).take(500).collect();
    let garbled = verdicts.replace("native", "loop");
    for damaged in [&verdicts.as_bytes()[..verdicts.len() / 2], &noise, garbled.as_bytes(), &[0; 4096]] {
        fs::write(&file, damaged).unwrap();
        assert_right(sandbox, COMPILE);
    }
    // A folder that others can write is neither read nor written.
    fs::remove_file(&file).unwrap();
    assert_right(sandbox, &format!("chmod 777 cache/atomicc; {COMPILE}"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

fn many_at_once(sandbox: &Sandbox) {
    let script = "for n in $(seq 64); do atomicc $CLANG $GPU k.hip -o - > $n.s & done; wait
                  for n in $(seq 64); do cmp 1.s $n.s >&2; done; cat 64.s";
    assert_right(sandbox, script);
}

fn replaced_compiler(sandbox: &Sandbox) {
    for version in [22, 14] {
        let clang = toolchain::clang(version).tool("clang++");
        assert_right(
            sandbox,
            &format!("ln -sf '{}' clang++; atomicc ./clang++ $GPU k.hip -o -", clang.display()),
        );
    }
}

/// Every stage loads this, and the one that `STAGE` numbers sends `SIGNAL` to itself or to the wrapper.
const SABOTEUR: &str = r#"#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void strike(void) {
  int stages = open("stages", O_WRONLY | O_APPEND | O_CREAT, 0600), signal = atoi(getenv("SIGNAL"));
  if (write(stages, ".", 1) != 1 || lseek(stages, 0, SEEK_CUR) != atoi(getenv("STAGE"))) return;
  kill(signal == SIGKILL ? getpid() : getppid(), signal);
  sleep(60);
}"#;

fn at_each_stage(sandbox: &Sandbox) {
    sandbox.write("strike.c", SABOTEUR).run(&sandbox.shell("cc -shared -fPIC strike.c -o strike.so")).clean();
    // A shell that does not wait on a terminal has its children ignore SIGINT.
    let script =
        "rm -f stages; exec env --default-signal atomicc $CLANG $GPU -fplugin=./strike.so k.hip -o k.s";
    for (stage, signal) in
        (1..=3).flat_map(|stage| [libc::SIGINT, libc::SIGTERM, libc::SIGKILL].map(|signal| (stage, signal)))
    {
        let command =
            shell(sandbox, script).env("STAGE", stage.to_string()).env("SIGNAL", signal.to_string());
        let output = command.unchecked().stderr_capture().run().unwrap();
        let is_told = match signal {
            libc::SIGKILL => {
                output.status.code() > Some(0) && String::from_utf8_lossy(&output.stderr).contains("error")
            }
            _ => output.status.signal() == Some(signal),
        };
        let is_tidy =
            !sandbox.path("k.s").exists() && fs::read_dir(sandbox.temporaries()).unwrap().count() == 0;
        assert!(is_told && is_tidy, "stage {stage}, signal {signal}: {output:?}");
    }
}

/// The header gets its blocks after atomicc has read it, while clang waits on a pipe.
fn edited_source(sandbox: &Sandbox) {
    sandbox.write("main.hip", "#include \"pipe.h\"\n#include \"late.h\"\n").write("late.h", "");
    let script = "mkfifo pipe.h; atomicc $CLANG $GPU main.hip -o - &
                  exec 3> pipe.h; rm pipe.h; : > pipe.h; cp k.hip late.h; exec 3>&-; wait $!";
    assert_right(sandbox, script);
}
