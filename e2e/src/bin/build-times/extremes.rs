//! Files that are large in one way each, for seeing that time and memory grow no faster than they do.

use atomicc_e2e::sandbox::Sandbox;

use crate::sources::BLOCK;

/// What is large, how large at most, and what writes such a file and returns the arguments for it.
pub type Extreme = (&'static str, usize, fn(&Sandbox, usize) -> &'static str);

pub const EXTREMES: [Extreme; 6] = [
    ("kernels with a block", 10_000, |sandbox, count| {
        hip(sandbox, repeated(count, |n| kernel(n, &format!("{BLOCK} {{ {} }}", add(n)))))
    }),
    ("blocks in one kernel", 10_000, |sandbox, count| {
        hip(sandbox, kernel(0, &repeated(count, |n| format!("{BLOCK} {{ {} }}", add(n)))))
    }),
    ("blocks within blocks", 250, |sandbox, count| {
        hip(sandbox, kernel(0, &(repeated(count, |n| format!("{BLOCK} {{ {}", add(n))) + &"}".repeat(count))))
    }),
    ("headers, a tenth with a block", 5_000, headers),
    ("levels of two `through_calls` calls", 400, calls),
    ("MB of IR", 200, ir),
];

const DEVICE: &str = "__attribute__((device))";

fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| part(n) + "\n").collect()
}

fn add(n: usize) -> String {
    format!("__hip_atomic_fetch_add(p + {n}, 1.f, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);")
}

fn kernel(n: usize, body: &str) -> String {
    format!("__attribute__((global)) void k{n}(float *p) {{ {body} }}")
}

fn hip(sandbox: &Sandbox, source: String) -> &'static str {
    sandbox.write("large.hip", source);
    "%bare --offload-arch=gfx90a large.hip"
}

fn headers(sandbox: &Sandbox, count: usize) -> &'static str {
    let include = |n: usize| {
        let block = if n.is_multiple_of(10) { BLOCK } else { "" };
        sandbox.write(
            format!("headers/{n}.h"),
            format!("{DEVICE} inline void f{n}(float *p) {{ {block} {{ {} }} }}", add(n)),
        );
        format!("#include \"headers/{n}.h\"")
    };
    hip(sandbox, repeated(count, include) + &kernel(0, "f0(p); f1(p);"))
}

/// It has two to the power of `count` paths.
fn calls(sandbox: &Sandbox, count: usize) -> &'static str {
    let function =
        |n, body: &str| format!("{DEVICE} __attribute__((noinline)) void f{n}(float *p) {{ {body} }}");
    let level = |n: usize| {
        let promise = ["no_fine_grained_memory", "no_remote_memory", "ignore_denormal_mode"][n % 3];
        let call = |sign| format!("[[clang::atomic(through_calls, {sign}{promise})]] {{ f{n}(p); }}");
        function(n + 1, &["", "!"].map(call).concat())
    };
    hip(sandbox, function(0, &add(0)) + &repeated(count, level) + &kernel(0, &format!("f{count}(p);")))
}

fn ir(sandbox: &Sandbox, megabytes: usize) -> &'static str {
    let step = |n: usize| format!("  %value{} = fmul contract float %value{n}, %value0", n + 1);
    let body =
        repeated(400, step) + "  %old = atomicrmw fadd ptr %p, float %value400 monotonic\n  ret void\n";
    let function = |n| format!("define void @f{n}(ptr %p, float %value0) {{\n{body}}}");
    let functions = repeated(megabytes * 1_000_000 / body.len(), function);
    sandbox.write("large.ll", format!("target triple = \"amdgcn-amd-amdhsa\"\n{functions}"));
    "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -fatomic=no_fine_grained_memory:on large.ll"
}
