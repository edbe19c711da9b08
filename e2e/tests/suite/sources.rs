//! Sources as users really save them, and the ways in which they reach the compiler.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use atomicc_e2e::assembly::atomics;
use atomicc_e2e::sandbox::Sandbox;

use crate::{Suite, every};

pub fn register(suite: &mut Suite) {
    suite.add("sources::encodings", every, encodings);
    suite.add("sources::paths", every, paths);
    suite.add("sources::streams", every, streams);
    suite.add("sources::preprocessed", every, preprocessed);
    suite.add("sources::precompiled-header", every, precompiled_header);
    suite.add("sources::depfile", every, depfile);
    suite.add("sources::computed-includes", every, computed_includes);
}

const DEVICE: &str = "%bare --offload-arch=gfx90a -O2 -S -o -";

const HEADER: &str = "#define FAST \\
  [[clang::atomic(no_fine_grained_memory, \\
                  ignore_denormal_mode)]]
__attribute__((device)) inline void add(float *p) {
#if __has_extension(clang_atomic_attributes)
  FAST
#endif
  { __atomic_fetch_add(p + __builtin_amdgcn_workitem_id_x(), 1.f, __ATOMIC_RELAXED); }
}
";
const KERNEL: &str = "__attribute__((global)) void k(float *p) { add(p); }\n";

#[track_caller]
fn assert_native(assembly: &str) {
    assert_eq!(atomics(assembly), ["global_atomic_add_f32"]);
}

fn encodings(sandbox: &Sandbox) {
    let clean = [HEADER, KERNEL].concat();
    let variants = [
        [b"\xEF\xBB\xBF", clean.as_bytes()].concat(),
        clean.replace('\n', "\r\n").into_bytes(),
        [b"// caf\xE9\n/* \xFC */ ", clean.trim_end().as_bytes()].concat(),
        clean.replace("clang::atomic", "cla\\\nng\t::\x0Cato\\\r\nmic ").into_bytes(),
    ];
    let expected = sandbox.write("k.hip", &clean).atomicxx(&format!("{DEVICE} k.hip")).clean();
    assert_native(&expected);
    for variant in variants {
        assert_eq!(sandbox.write("k.hip", &variant).atomicxx(&format!("{DEVICE} k.hip")).clean(), expected);
        assert_eq!(sandbox.files(), [("k.hip".into(), variant)]);
    }
}

fn paths(sandbox: &Sandbox) {
    for folder in ["my dir", "semi;colon", "{é}|$x'"] {
        sandbox
            .write(format!("{folder}/a b.h"), HEADER)
            .write(format!("{folder}/k.hip"), format!("#include \"a b.h\"\n{KERNEL}"));
        assert_native(&sandbox.atomicxx(&format!("{DEVICE} {}/k.hip", folder.replace(' ', "\\ "))).clean());
    }
    sandbox.write(OsStr::from_bytes(b"caf\xE9/add.h"), format!("#pragma once\n{HEADER}"));
    std::os::unix::fs::symlink(OsStr::from_bytes(b"caf\xE9"), sandbox.path("link")).unwrap();
    sandbox.write(
        "k.hip",
        [b"#include <caf\xE9/add.h>\n#include \"link/../link/add.h\"\n", KERNEL.as_bytes()].concat(),
    );
    assert_native(&sandbox.atomicxx(&format!("{DEVICE} -I. k.hip")).clean());
    assert_native(
        &sandbox
            .write("forced.hip", KERNEL)
            .atomicxx(&format!("{DEVICE} -Ilink -include add.h forced.hip"))
            .clean(),
    );
}

fn streams(sandbox: &Sandbox) {
    sandbox.write("add.h", HEADER);
    for source in [[HEADER, KERNEL].concat(), format!("#include <add.h>\n{KERNEL}")] {
        for input in ["-", "/dev/stdin"] {
            let command = sandbox.wrapper("atomicxx", &format!("{DEVICE} -I. {input}"));
            assert_native(&sandbox.run(&command.stdin_bytes(source.clone())).clean());
        }
    }
}

fn preprocessed(sandbox: &Sandbox) {
    sandbox.write("k.hip", [HEADER, KERNEL].concat());
    let text = sandbox.atomicxx("%bare --offload-arch=gfx90a -E -o - k.hip").clean();
    assert!(text.contains("[[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]]"), "{text}");
    assert_native(&sandbox.write("expanded.hip", text).atomicxx(&format!("{DEVICE} expanded.hip")).clean());
    assert_native(&sandbox.atomicxx(&format!("{DEVICE} -save-temps k.hip")).clean());
}

fn precompiled_header(sandbox: &Sandbox) {
    sandbox.write("add.h", format!("#ifndef ADD\n#define ADD\n{HEADER}#endif\n")).write("k.hip", KERNEL);
    sandbox.atomicxx("%bare --offload-arch=gfx90a -O2 -S -Xclang -emit-pch -o add.pch add.h").clean();
    for also in ["", "-Xclang -include -Xclang add.h"] {
        assert_native(
            &sandbox.atomicxx(&format!("{DEVICE} -Xclang -include-pch -Xclang add.pch {also} k.hip")).clean(),
        );
    }
}

/// Neither include is what it seems to be without a preprocessor.
fn computed_includes(sandbox: &Sandbox) {
    sandbox
        .write("outer.h", "#if __has_attribute(atomic)\n#  include INNER\n#endif\n")
        .write("inner.h", HEADER);
    sandbox.write(
        "k.hip",
        format!("#define OUTER \"outer.h\"\n#define INNER \"inner.h\"\n#include OUTER\n{KERNEL}"),
    );
    assert_native(&sandbox.atomicxx(&format!("{DEVICE} k.hip")).clean());

    sandbox.write("k.hip", "#if 0\n#include \"inner.h\"\n#endif\n__attribute__((global)) void k(int *p) { while (*p) ++p; *p = 1; }\n");
    let arguments = format!("{DEVICE} -g k.hip");
    assert_eq!(sandbox.atomicxx(&arguments), sandbox.clangxx(&arguments));
}

fn depfile(sandbox: &Sandbox) {
    sandbox.write("a b.h", HEADER).write("k.hip", "#include <stddef.h>\n#include \"a b.h\"\n");
    for kind in ["-MD", "-MMD -MP"] {
        let arguments = format!("-x hip --cuda-host-only -nogpuinc -nogpulib -w -c {kind} k.hip");
        let read = || std::fs::read_to_string(sandbox.path("k.d")).unwrap();
        let ours = (sandbox.atomicxx(&arguments).clean(), read());
        assert_eq!(ours, (sandbox.clangxx(&arguments).clean(), read()));
    }
}
