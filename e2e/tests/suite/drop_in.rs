//! Finding the compiler, passing through what is not ours, and failing cleanly.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use atomicc_e2e::assembly::atomics;
use atomicc_e2e::sandbox::{BINARIES, Sandbox};
use duct::unix::HandleExt;

use crate::{Suite, every, only};

pub fn register(suite: &mut Suite) {
    suite.add("drop-in::same-as-clang", every, same_as_clang);
    suite.add("drop-in::predefined-macro", every, predefined_macro);
    suite.add("drop-in::finds-the-compiler", only(&[14, 23]), finds_the_compiler);
    suite.add("drop-in::never-calls-itself", only(&[19]), never_calls_itself);
    suite.add("drop-in::response-files", only(&[14, 23]), response_files);
    suite.add("drop-in::configuration-file", only(&[21]), configuration_file);
    suite.add("drop-in::links-no-llvm", only(&[19]), links_no_llvm);
    suite.add("drop-in::what-flags-cannot-reach", only(&[19, 23]), what_flags_cannot_reach);
    suite.add("drop-in::bad-flags", only(&[14, 23]), bad_flags);
    suite.add("drop-in::failure-leaves-no-output", every, failure_leaves_no_output);
    suite.add("drop-in::interruption", only(&[19]), interruption);
    suite.add("drop-in::no-cache-folder", only(&[19]), no_cache_folder);
    suite.add("drop-in::bitcode-input", only(&[16, 19, 20, 23]), bitcode_input);
    suite.add("drop-in::precompiled-builtins", only(&[19, 22]), precompiled_builtins);
    suite.add("drop-in::plugin-passes", only(&[19]), plugin_passes);
    suite.add("drop-in::no-temporary-folder", only(&[19]), no_temporary_folder);
    suite.add("drop-in::time-trace", only(&[14, 23]), time_trace);
    suite.add("drop-in::binary-records", only(&[19]), binary_records);
    suite.add("drop-in::saved-temporaries", only(&[15, 19, 22]), saved_temporaries);
    suite.add("drop-in::block-in-a-system-header", only(&[14, 22]), block_in_a_system_header);
}

const KERNEL: &str = "__attribute__((global)) void k(int *p) { __atomic_fetch_or(p + __builtin_amdgcn_workitem_id_x(), 1, 0); }\n";
const SAFELY: &str = "%bare --offload-arch=gfx90a -O2 -S -o - -fatomic=no_remote_memory:off k.hip";

fn same_as_clang(sandbox: &Sandbox) {
    let sources = [
        ("k.hip", KERNEL),
        ("a.cpp", "#include <atomic>\nstd::atomic<int> n;\nint main() { int unused; return n++; }\n"),
        ("bad.cpp", "int f() { return missing; }\n"),
        ("unlinked.cpp", "int g(); int main() { return g(); }\n"),
    ];
    let mut commands = vec![
        "--version",
        "-Wall -O2 -g -MD -c a.cpp",
        "-O1 a.cpp -o app",
        "-E a.cpp",
        "-c a.cpp -lm -MJ a.json",
        "-c bad.cpp a.cpp",
        "-c missing.cpp",
        "-c a.cpp -fno-such-flag",
        "%bare --offload-arch=gfx90a -O2 -g -S k.hip",
    ];
    commands.extend(sandbox.clang.links_hip.then_some(
        "%hip -nogpuinc -include hip/hip_runtime.h --offload-arch=gfx90a --offload-arch=gfx906 -DA -I . -MD -MFk.d -O2 -c k.hip -o k.o",
    ));
    for arguments in commands {
        let [ours, plain] = [Sandbox::atomicxx, Sandbox::clangxx].map(|compile| {
            sandbox.files().iter().for_each(|(name, _)| fs::remove_file(sandbox.path(name)).unwrap());
            sources.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
            (compile(sandbox, &format!("--gcc-toolchain=/usr {arguments}")), sandbox.files())
        });
        assert_eq!(ours.0, plain.0, "{arguments}");
        assert!(ours.1 == plain.1, "{arguments}: the files differ");
    }
    let last_line = |outcome: atomicc_e2e::sandbox::Outcome| {
        (outcome.code, outcome.stderr.lines().last().map(str::to_owned))
    };
    assert_eq!(last_line(sandbox.atomicxx("unlinked.cpp")), last_line(sandbox.clangxx("unlinked.cpp")));
}

fn predefined_macro(sandbox: &Sandbox) {
    let macros = sandbox.run(&sandbox.wrapper("atomicc", "-x c -E -dM /dev/null")).clean();
    assert_eq!(
        macros.replace("#define __atomicc__ 1\n", ""),
        sandbox.plain("clang", "-x c -E -dM /dev/null").clean()
    );
    assert!(macros.contains("__atomicc__"));
}

fn finds_the_compiler(sandbox: &Sandbox) {
    let clang = sandbox.clang;
    // A `.c` file is C++ only in clang++'s mode.
    sandbox.write("probe.c", "__clang_major__ __atomicc__ __cplusplus");
    let check = |command: duct::Expression, is_cxx: bool| {
        let text = sandbox.run(&command).clean();
        assert!(
            text.starts_with(&format!("{} 1 ", clang.version)) && text.contains("__cplusplus") != is_cxx,
            "{text}"
        );
    };
    let probe = "-w -E -P probe.c";
    let bare = |program: std::path::PathBuf, first: &str| {
        sandbox.command(program, &format!("{first} {probe}")).env("ATOMICC_CLANG", "")
    };
    let folder = clang.tool("clang").parent().unwrap().display().to_string();

    check(
        sandbox
            .command(BINARIES.join("atomicc"), &format!("{folder}/clang++ {probe}"))
            .env("ATOMICC_CLANG", "/nonexistent"),
        true,
    );
    check(sandbox.wrapper("atomicxx", probe), true);
    check(
        sandbox.command(BINARIES.join("atomicc"), probe).env("ATOMICC_CLANG", clang.tool("clang++")),
        false,
    );

    for folder in ["links", "versioned", "rocm/llvm/bin"] {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
    }
    symlink(BINARIES.join("atomicc"), sandbox.path("links/clang++")).unwrap();
    check(
        bare(sandbox.path("links/clang++"), "")
            .env("PATH", format!("{}:{folder}", sandbox.path("links").display())),
        true,
    );

    check(bare(BINARIES.join("atomicxx"), "").env("PATH", &folder), true);
    symlink(clang.tool("clang"), sandbox.path(format!("versioned/clang-{}", clang.version))).unwrap();
    check(bare(BINARIES.join("atomicxx"), "").env("PATH", sandbox.path("versioned")), true);
    symlink(clang.tool("clang"), sandbox.path("rocm/llvm/bin/clang")).unwrap();
    check(
        bare(BINARIES.join("atomicc"), "").env("PATH", "/nonexistent").env("ROCM_PATH", sandbox.path("rocm")),
        false,
    );

    let none = sandbox.run(
        &bare(BINARIES.join("atomicc"), "").env("PATH", "/nonexistent").env("ROCM_PATH", "/nonexistent"),
    );
    assert!(none.code == Some(1) && none.stderr.contains("set ATOMICC_CLANG"), "{none:?}");
}

fn never_calls_itself(sandbox: &Sandbox) {
    sandbox
        .write("clang", format!("#!/bin/sh\nexec {} \"$@\"\n", BINARIES.join("atomicc").display()))
        .write("a.c", "");
    fs::set_permissions(sandbox.path("clang"), fs::Permissions::from_mode(0o755)).unwrap();
    let outcome = sandbox.run(
        &sandbox.command(BINARIES.join("atomicc"), "-c a.c").env("ATOMICC_CLANG", sandbox.path("clang")),
    );
    assert!(outcome.code == Some(1) && outcome.stderr.contains("calls atomicc again"), "{outcome:?}");
}

fn response_files(sandbox: &Sandbox) {
    let many: String = (0..20_000).map(|index| format!("-DA_LONG_NAME_{index}=\"a b\"\n")).collect();
    sandbox
        .write("k.hip", KERNEL)
        .write("outer.rsp", format!("{many} @inner.rsp"))
        .write("inner.rsp", "'-fatomic=no_remote_memory:off'\r\n");
    let assembly = sandbox.atomicxx("%bare --offload-arch=gfx90a -O2 -S -o - @outer.rsp k.hip").clean();
    assert_eq!(atomics(&assembly), ["global_atomic_cmpswap"]);
}

fn configuration_file(sandbox: &Sandbox) {
    sandbox.write("k.hip", KERNEL).write("safe.cfg", "-fatomic-remote-memory\n");
    let assembly =
        sandbox.atomicxx("%bare --offload-arch=gfx90a -O2 -S -o - --config=./safe.cfg k.hip").clean();
    assert_eq!(atomics(&assembly), ["global_atomic_cmpswap"]);
}

fn links_no_llvm(_: &Sandbox) {
    let libraries = duct::cmd!("ldd", BINARIES.join("atomicc")).read().unwrap().to_lowercase();
    assert!(
        libraries.contains("libc.so") && !libraries.contains("llvm") && !libraries.contains("clang"),
        "{libraries}"
    );
}

fn what_flags_cannot_reach(sandbox: &Sandbox) {
    sandbox.write("k.hip", KERNEL);
    let spirv = sandbox
        .atomicxx("%bare --offload-arch=amdgcnspirv -S -emit-llvm -fatomic=no_remote_memory:off k.hip");
    assert!(spirv.code == Some(1) && spirv.stderr.contains("cannot be honoured for SPIR-V"), "{spirv:?}");

    sandbox.write(
        "k.hip",
        "__attribute__((global)) void k(int *p) { asm(\"flat_atomic_or %0, %1\" : : \"v\"(p), \"v\"(1)); }\n",
    );
    let by_hand = sandbox.atomicxx(SAFELY);
    assert!(
        by_hand.code == Some(0) && by_hand.stderr.contains("warning: 'flat_atomic_or' in 'k' is less safe"),
        "{by_hand:?}"
    );
}

fn bad_flags(sandbox: &Sandbox) {
    sandbox.write("k.hip", KERNEL);
    for (flag, message) in [
        ("-fatomic=no_remote_memroy:on", "did you mean 'no_remote_memory'?"),
        ("-fatomic=no_remote_memory:true", "did you mean 'on'?"),
        ("-fatomic=no_remote_memory", "needs ':on' or ':off'"),
        ("-fatomic=", "expected an atomic option"),
        ("-Xarch_device -fatomic=through_calls:on", "only be given in a block"),
        ("-fatomic=scope:gpu", "did you mean 'agent'?"),
        ("-fatomic=order", "needs a value"),
        ("-fatomic=no_aggregate:on", "'aggregate' with the opposite value"),
        ("-fatomic-nonsense", "unknown argument"),
    ] {
        let outcome = sandbox.atomicxx(&format!("%bare --offload-arch=gfx90a -S {flag} k.hip"));
        assert!(
            outcome.code == Some(1)
                && outcome.stderr.contains(" error: ")
                && outcome.stderr.contains(message),
            "{flag}: {outcome:?}"
        );
        assert_eq!(sandbox.files().len(), 1);
    }
}

/// The first run of these jobs knows nothing of the header, and may well succeed.
fn failure_leaves_no_output(sandbox: &Sandbox) {
    sandbox
        .write("bad.h", "inline void f() { [[clang::atomic(remote)]] {} }\n")
        .write("a.cpp", "#include \"bad.h\"\n")
        .write("a.o", "stale");
    let outcome = sandbox.atomicxx("-c a.cpp");
    assert!(
        outcome.code == Some(1)
            && outcome.stderr.starts_with("./bad.h:1:35: error: unknown atomic option 'remote'"),
        "{outcome:?}"
    );
    assert!(!sandbox.path("a.o").exists());
}

fn interruption(sandbox: &Sandbox) {
    // The compiler blocks on opening this header, so the signal finds it in mid-run.
    duct::cmd!("mkfifo", sandbox.path("never.h")).run().unwrap();
    sandbox.write("k.hip", format!("#include \"never.h\"\n{KERNEL}"));
    let marker = format!("-DMARK={}", sandbox.path("").display());
    let compilers = || {
        let command_lines = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok());
        command_lines.filter(|line| line.contains("-cc1") && line.contains(&marker[2..])).count()
    };
    const SIGTERM: i32 = 15;
    let wrapper = sandbox
        .wrapper("atomicxx", &format!("%bare --offload-arch=gfx90a -S -o k.s {marker} k.hip"))
        .unchecked()
        .start()
        .unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while compilers() == 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::sleep(Duration::from_millis(200));
    wrapper.send_signal(SIGTERM).unwrap();
    assert_eq!(wrapper.wait().unwrap().status.signal(), Some(SIGTERM));
    let entries = |folder| fs::read_dir(folder).unwrap().count();
    assert_eq!((compilers(), entries(sandbox.temporaries()), entries(sandbox.path(""))), (0, 0, 2));
}

fn no_cache_folder(sandbox: &Sandbox) {
    let command = sandbox.write("k.hip", KERNEL).command(
        "env",
        &format!("XDG_CACHE_HOME=/dev/null/cache {} {SAFELY}", BINARIES.join("atomicxx").display()),
    );
    assert_eq!(
        atomics(&sandbox.run(&command.env("ATOMICC_CLANG", sandbox.clang.tool("clang"))).clean()),
        ["global_atomic_cmpswap"]
    );
}

fn no_temporary_folder(sandbox: &Sandbox) {
    sandbox.write("k.hip", KERNEL);
    let outcome = sandbox.run(&sandbox.shell(&format!(
        "TMPDIR=/dev/null/tmp atomicc $CLANG {}",
        SAFELY.replace("%bare", atomicc_e2e::sandbox::BARE_HIP)
    )));
    assert!(outcome.code == Some(1) && outcome.stderr.contains("temporary folder"), "{outcome:?}");
}

fn time_trace(sandbox: &Sandbox) {
    let arguments = SAFELY.replace("-o -", "-o k.s -ftime-trace -ftime-trace-granularity=0");
    sandbox.write("k.hip", KERNEL).clangxx(&arguments.replace("-fatomic=no_remote_memory:off", "")).success();
    let Some((name, _)) =
        sandbox.files().into_iter().find(|(name, _)| name.extension() == Some("json".as_ref()))
    else {
        panic!("clang writes a trace")
    };
    fs::remove_file(sandbox.path(&name)).unwrap();
    sandbox.atomicxx(&arguments).success();
    assert_eq!(sandbox.files().len(), 3);
    let trace: serde_json::Value = serde_json::from_slice(&fs::read(sandbox.path(name)).unwrap()).unwrap();
    let count =
        |name| trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == name).count();
    assert!(count("CodeGen Function") > 0 && count("InstCombinePass") > 0 && count("CodeGenPasses") > 0);
    assert_eq!(count("Total ExecuteCompiler"), 1);
}

fn binary_records(sandbox: &Sandbox) {
    let arguments = SAFELY.replace("-o -", "-o k.s -fsave-optimization-record=bitstream");
    let outcome = sandbox.write("k.hip", KERNEL).atomicxx(&arguments);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("can only be YAML"), "{outcome:?}");
    assert!(!sandbox.path("k.s").exists());
}

/// Gfx908's float add is native only once the optimiser has found the pointer global and the result unused.
fn saved_temporaries(sandbox: &Sandbox) {
    sandbox.write("k.hip", KERNEL.replace("int *p", "float *p").replace("fetch_or", "fetch_add"));
    let arguments = "%bare --offload-arch=gfx908 -O2 -S -o k.s -fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on -save-temps k.hip";
    sandbox.atomicxx(arguments).clean();
    assert_eq!(atomics(&fs::read_to_string(sandbox.path("k.s")).unwrap()), ["global_atomic_add_f32"]);
}

/// Clang's driver gets such a compile whole, and its run does not stand.
fn block_in_a_system_header(sandbox: &Sandbox) {
    sandbox.write("system/vendor.h", "inline void f() { [[clang::atomic(remote)]] {} }\n");
    sandbox.write("a.cpp", "#include <vendor.h>\n");
    let outcome = sandbox.run(&sandbox.wrapper("atomicxx", "-c a.cpp").env("CPLUS_INCLUDE_PATH", "system"));
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("did you mean 'remote_memory'?"),
        "{outcome:?}"
    );
    assert!(!sandbox.path("a.o").exists());
}

/// From version 20, LLVM's bitcode reader turns the attribute into metadata that nothing reads.
fn bitcode_input(sandbox: &Sandbox) {
    let ir = "define void @f(float addrspace(1)* %p, float %v) \"amdgpu-unsafe-fp-atomics\"=\"true\" {
                %old = atomicrmw fadd float addrspace(1)* %p, float %v monotonic\n ret void }";
    sandbox.write("a.ll", ir).run(&sandbox.shell("$TOOLCHAINS/clang/14/llvm-as a.ll")).clean();
    let arguments = "--target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -w -O2 -S -o -";
    let from_pipe =
        sandbox.wrapper("atomicc", &format!("{arguments} -x ir -")).stdin_path(sandbox.path("a.bc"));
    for command in [sandbox.wrapper("atomicc", &format!("{arguments} a.bc")), from_pipe] {
        assert_eq!(atomics(&sandbox.run(&command).clean()), ["global_atomic_add_f32"]);
    }
    let with_nothing_asked = format!("{arguments} -g a.ll");
    sandbox.write("a.ll", ir.replace("true", "false"));
    assert_eq!(sandbox.atomicxx(&with_nothing_asked), sandbox.clangxx(&with_nothing_asked));
}

/// A plugin such as Enzyme adds passes when it is loaded, which a compile of IR would not run.
fn plugin_passes(sandbox: &Sandbox) {
    let plugin = r#"#include <stdio.h>
        struct Info { unsigned version; const char *name, *release; void (*add_passes)(void *); };
        static void add_passes(void *builder) { fputs("asked for passes\n", stderr); }
        struct Info llvmGetPassPluginInfo(void) { return (struct Info){1, "test", "1", add_passes}; }"#;
    sandbox.write("plugin.c", plugin).run(&sandbox.shell("cc -shared -fPIC plugin.c -o plugin.so")).clean();
    sandbox.write("k.cu", "__attribute__((global)) void k(int *p) { __nvvm_atom_add_gen_i(p, 1); }");
    let outcome = sandbox.atomicxx("%ptx --cuda-gpu-arch=sm_70 -O2 -fplugin=./plugin.so -S k.cu");
    assert!(outcome.code == Some(0) && outcome.stderr == "asked for passes\n", "{outcome:?}");
}

/// The file that uses a module or a precompiled header asks for more than that knew of.
fn precompiled_builtins(sandbox: &Sandbox) {
    let library = "inline int take(int *p) { return __scoped_atomic_fetch_add(p, 2, 0, __MEMORY_SCOPE_SYSTEM) + __sync_lock_test_and_set(p, 1); }";
    let target = "--target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -std=c++20 -O2";
    let user = "int f(int *p) { return take(p); }";
    sandbox.write("m.cppm", format!("export module m; export {library}")).write("m.h", library);
    sandbox.write("imports.cpp", format!("import m;\n{user}")).write("includes.cpp", user);
    sandbox.atomicxx(&format!("{target} --precompile m.cppm")).clean();
    sandbox.atomicxx(&format!("{target} -x c++-header m.h -o m.pch")).clean();
    let compile =
        |input: &str, flag: &str| sandbox.atomicxx(&format!("{target} {input} {flag} -S -emit-llvm -o -"));
    let flag = "-fatomic=scope:agent,order:relaxed";
    for input in ["-fmodule-file=m=m.pcm imports.cpp", "-include-pch m.pch includes.cpp"] {
        let ir = compile(input, flag).clean();
        assert!(
            ir.contains("i32 1 syncscope(\"agent\") acquire") && !ir.contains("i32 2 syncscope(\"agent"),
            "{ir}"
        );
        assert_eq!(crate::unchanged::scaffolding_in(&compile(input, "").clean()), None);
    }
    sandbox.clangxx(&format!("{target} -x c++-header m.h -o m.pch")).clean();
    let refused = compile("-include-pch m.pch includes.cpp", flag);
    assert!(refused.code == Some(1) && refused.stderr.contains("precompile it with atomicc"), "{refused:?}");
}
