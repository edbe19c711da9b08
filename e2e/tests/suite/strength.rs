//! Agent scope and relaxed order on AMD GPUs, for each operation and type: what the IR says, and what is left in the assembly.

use atomicc_e2e::assembly::{self, Functions};
use atomicc_e2e::sandbox::Sandbox;
use regex::Regex;

use crate::{Suite, every};

const INTEGERS: &[&str] = &["int", "long", "unsigned", "ulong"];
const FLOATS: &[&str] = &["float", "double"];

/// A name, its types, its statement, and the first clang that has it.
const OPERATIONS: [(&str, &[&str], &str, u32); 15] = [
    ("add", INTEGERS, "__atomic_fetch_add(p, v, SC)", 14),
    ("min", INTEGERS, "__atomic_fetch_min(p, v, SC)", 14),
    ("max", INTEGERS, "__atomic_fetch_max(p, v, SC)", 14),
    ("and", INTEGERS, "__atomic_fetch_and(p, v, SC)", 14),
    ("or", INTEGERS, "__sync_fetch_and_or(p, v)", 14),
    ("xor", INTEGERS, "*out = __atomic_xor_fetch(p, v, SC)", 14),
    ("exchange", INTEGERS, "*out = __atomic_exchange_n(p, v, SC)", 14),
    ("load", INTEGERS, "*out = __atomic_load_n(p, SC)", 14),
    ("store", FLOATS, "__atomic_store(p, &v, SC)", 14),
    ("add", FLOATS, "__atomic_fetch_add(p, v, SC)", 14),
    ("sub", FLOATS, "__atomic_fetch_sub(p, v, SC)", 14),
    ("min", FLOATS, "__atomic_fetch_min(p, v, SC)", 17),
    ("max", FLOATS, "*out = __atomic_fetch_max(p, v, SC)", 17),
    (
        "multiply",
        FLOATS,
        "auto old = v, next = v; __atomic_load(p, &old, SC); do next = old * v; while (!__atomic_compare_exchange(p, &old, &next, true, SC, SC))",
        14,
    ),
    ("nand", &["int", "short"], "__atomic_fetch_nand(p, v, SC)", 14),
];

/// Each architecture, the keys that it needs besides scope and order, and the kernels that have to be loops even so.
const TARGETS: [(&str, &[&str], &str); 4] = [
    ("gfx90a", &["no_fine_grained_memory", "ignore_denormal_mode"], "(min|max)_float"),
    ("gfx942", &[], "(min|max)_float"),
    ("gfx1100", &["no_fine_grained_memory"], "(add|sub|min|max)_double"),
    ("gfx1200", &[], "(add|sub|min|max)_double"),
];

pub fn register(suite: &mut Suite) {
    for (architecture, promises, loops) in TARGETS {
        suite.add(
            &format!("strength::{architecture}"),
            |clang| clang.architectures.iter().any(|known| known == architecture),
            move |sandbox| {
                let keys: String = promises.iter().map(|key| format!(",{key}:on")).collect();
                check(sandbox, architecture, "", &format!("-fatomic=scope:agent,order:relaxed{keys}"), loops);
                let block =
                    format!("[[clang::atomic(scope(agent), order(relaxed){})]]", keys.replace(":on", ""));
                check(sandbox, architecture, &block, "", loops);
            },
        );
    }
    suite.add("strength::cpu-code-ignores-the-flag", every, cpu_code_ignores_the_flag);
}

fn source(version: u32, block: &str) -> String {
    let mut text = "#define SC __ATOMIC_SEQ_CST\nusing ulong = unsigned long;\n".to_owned();
    for (name, types, statement, _) in OPERATIONS.iter().filter(|row| row.3 <= version) {
        for ty in *types {
            text += &format!(
                "extern \"C\" KERNEL void {name}_{ty}({ty} *p, {ty} *out, {ty} v) {{ p += LANE; {block} {{ {statement}; }} }}\n"
            );
        }
    }
    text
}

fn check(sandbox: &Sandbox, architecture: &str, block: &str, flag: &str, loops: &str) {
    sandbox.write("k.hip", source(sandbox.clang.version, block));
    let arguments = format!(
        "%bare --offload-arch={architecture} -DKERNEL=__attribute__((global)) -DLANE=__builtin_amdgcn_workitem_id_x() -O2 {flag} -S -o - k.hip"
    );
    let [ir, assembly] = ["-emit-llvm", ""]
        .map(|form| Functions::parse(&sandbox.atomicxx(&format!("{arguments} {form}")).clean()));
    let atomic = Regex::new(r"(atomicrmw|cmpxchg|load atomic|store atomic|fence) .*").unwrap();
    let is_loop = Regex::new(&format!("multiply|nand|{loops}")).unwrap();
    let flush =
        Regex::new(r"buffer_wb|buffer_inv|buffer_gl|global_wb|global_inv|SCOPE_SYS|_atomic_.* sc1|sc0 sc1")
            .unwrap();
    assert_eq!(ir.iter().count(), source(sandbox.clang.version, "").matches("KERNEL").count());
    for (name, text) in ir.iter() {
        let lines: Vec<_> = atomic.find_iter(text).map(|found| found.as_str()).collect();
        assert!(
            lines
                .iter()
                .all(|line| line.contains("syncscope(\"agent\") monotonic") && !line.contains("seq_cst")),
            "{name}: {lines:?}"
        );
        let code = assembly.reachable_from(name);
        assert!(!flush.is_match(&code), "{name}:\n{code}");
        if is_loop.is_match(name) {
            assert!(lines[0].starts_with("load atomic") && assembly::has_loop(&code), "{name}: {lines:?}");
        } else {
            let expected = usize::from(!name.starts_with("load") && !name.starts_with("store"));
            assert!(
                assembly::atomics(&code).len() == expected && !assembly::has_loop(&code),
                "{name}:\n{code}"
            );
        }
    }
}

fn cpu_code_ignores_the_flag(sandbox: &Sandbox) {
    sandbox.write("k.cpp", source(sandbox.clang.version, ""));
    for language in ["-x c++", "-x hip --cuda-host-only -nogpuinc -nogpulib"] {
        let arguments = format!("{language} -DKERNEL= -DLANE=1 -O2 -g -S -o - k.cpp");
        let ours = sandbox.atomicxx(&format!("{arguments} -fatomic=scope:agent,order:relaxed")).clean();
        assert!(ours == sandbox.clangxx(&arguments).clean(), "{language}");
    }
}
