//! A block changes nothing but its atomics. The reference is plain clang on the same file with blanks for attributes.

use atomicc_e2e::sandbox::Sandbox;
use regex::Regex;

use crate::{Suite, every};

pub fn register(suite: &mut Suite) {
    suite.add("unchanged::code", every, code);
    suite.add("unchanged::strings", every, strings);
    suite.add("unchanged::diagnostics", every, diagnostics);
    suite.add("unchanged::late-diagnostics", every, late_diagnostics);
    suite.add("unchanged::debug-checksums", every, debug_checksums);
}

/// A trace of our machinery in a compiler's output or diagnostics.
pub fn scaffolding_in(output: &str) -> Option<&'static str> {
    let words =
        ["atomicc:", "atomicc=", "atomicc.instance", "__atomicc_", "__AT", "llvm.annotation", "/atomicc-"];
    let output = output.replace("__ATOMIC", "").replace("/atomicc-toolchains", "");
    words.into_iter().find(|word| output.contains(word))
}

#[track_caller]
fn assert_same(ours: &str, plain: &str, arguments: &str) {
    assert!(
        ours == plain,
        "{arguments}\n{}",
        similar::TextDiff::from_lines(plain, ours).unified_diff().context_radius(1)
    );
}

fn without_attributes(source: &str) -> String {
    let attribute = Regex::new(r"(?s)\[\[clang::atomic\(.*?\)\]\]").unwrap();
    attribute
        .replace_all(source, |found: &regex::Captures| found[0].replace(|character| character != '\n', " "))
        .into_owned()
}

/// Its atomics are integer adds, which no option changes.
const BUSY: &str = r#"
#define BOTH __attribute__((host, device))
#define BLOCK [[clang::atomic(remote_memory)]]
struct Tally { int *at; BOTH ~Tally() { *at += 1; } };
extern "C" BOTH __attribute__((used)) int work(int *p, const int *q, int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i) BLOCK {
    Tally tally{&sum};
    if (q[i] < 0) continue;
    [[clang::atomic(no_fine_grained_memory)]] {
      switch (q[i] & 3) {
        case 0: sum += __atomic_fetch_add(p + q[i], i, __ATOMIC_RELAXED); break;
        case 1: sum ^= q[i + 1] && q[i + 2]; break;
        default: if (sum > 99) return sum;
      }
    }
  }
  if (n > 7) BLOCK { __atomic_fetch_add(p, sum, __ATOMIC_SEQ_CST); }
  return sum;
}
"#;

fn code(sandbox: &Sandbox) {
    for side in ["--cuda-device-only", "--cuda-host-only"] {
        for level in ["-O0", "-O1", "-O2", "-O3"] {
            let arguments = format!(
                "-x hip {side} --offload-arch=gfx90a -nogpuinc -nogpulib -cuid=same {level} -S -o - busy.hip"
            );
            let plain = sandbox.write("busy.hip", without_attributes(BUSY)).clangxx(&arguments).clean();
            let ours = sandbox.write("busy.hip", BUSY).atomicxx(&arguments).clean();
            assert_same(&ours, &plain, &arguments);
        }
    }
    let ir = sandbox.atomicxx("%bare --offload-arch=gfx90a -O0 -g -S -emit-llvm -o - busy.hip").clean();
    assert_eq!(scaffolding_in(&ir), None);
    assert!(ir.starts_with("; ModuleID = 'busy.hip'"), "{}", &ir[..40]);
}

const NOISY: &str = "#define BOTH __attribute__((host, device))
#define BLOCK(code) [[clang::atomic(remote_memory)]] { code; 1 << 99; }
BOTH int f(int *p, int n) {
\t[[clang::atomic(no_remote_memory)]] { int unused; } /* é */ n == 1;
  [[clang::atomic(no_remote_memory,
                  ignore_denormal_mode)]] { unsigned u = n < 2u; }
  BLOCK(++*p)
  if (n) [[clang::atomic(remote_memory)]] { ++*p; }
  if (n) if (*p) [[clang::atomic(remote_memory)]] { ++*p; } else { --*p; }
  switch (n) { case 1: [[clang::atomic(remote_memory)]] { return 1; } default: break; }
  
  while (true) [[clang::atomic(remote_memory)]] { if (*p) break; }
#ifdef BROKEN
  [[clang::atomic(remote_memory)]] { return missing; }
#endif
  [[clang::atomic(remote_memory)]] { return 0; }
}
consteval int g() { [[clang::atomic(remote_memory)]] { return 1; } }
constexpr int h() { [[clang::atomic(remote_memory)]] { return g(); } }
";

fn diagnostics(sandbox: &Sandbox) {
    let blanked = without_attributes(NOISY);
    for flags in ["--cuda-device-only", "--cuda-device-only -DBROKEN", "--cuda-host-only -fsyntax-only"] {
        let arguments = format!(
            "-x hip --offload-arch=gfx90a -nogpuinc -nogpulib -std=c++20 -Weverything -Wno-c++98-compat-pedantic {flags} -S -o /dev/null noisy.hip"
        );
        let mut plain = sandbox.write("noisy.hip", &blanked).clangxx(&arguments);
        for (original, blanked) in
            NOISY.lines().zip(blanked.lines()).filter(|(_, blanked)| !blanked.trim().is_empty())
        {
            plain.stderr =
                plain.stderr.replace(blanked.trim_start_matches('\t'), original.trim_start_matches('\t'));
        }
        let ours = sandbox.write("noisy.hip", NOISY).atomicxx(&arguments);
        assert!(ours.stderr.contains("-Wunused-variable") || flags.contains("BROKEN"));
        assert_same(&ours.stderr, &plain.stderr, &arguments);
        assert_eq!(ours.code, plain.code);
    }
    let coloured = sandbox
        .atomicxx(
            "%bare --offload-arch=gfx90a -std=c++20 -Wall -fcolor-diagnostics -S -o /dev/null noisy.hip",
        )
        .stderr;
    let visible = Regex::new("\x1b\\[[0-9;]*m").unwrap().replace_all(&coloured, "");
    assert!(
        visible != coloured && visible.contains("[[clang::atomic(no_remote_memory)]] { int unused; }"),
        "{coloured}"
    );
}

fn strings(sandbox: &Sandbox) {
    let source = "#include \"text.h\"\nconst char *kernel = TEXT(\n  void f() { [[clang::atomic(remote_memory)]] { g(); } });\n\
                  void h(int *p) { SAME([[clang::atomic(remote_memory)]] { ++*p; }) }\n";
    sandbox
        .write("text.h", "#define TEXT(...) #__VA_ARGS__\n#define SAME(code) code\n")
        .write("a.cpp", source);
    let assembly = sandbox.atomicxx("-Wall -S -o - a.cpp").clean();
    assert!(assembly.contains("void f() { [[clang::atomic(remote_memory)]] { g(); } }"), "{assembly}");
}

fn late_diagnostics(sandbox: &Sandbox) {
    let source = "__attribute__((global)) void k(int *p) {\n  [[clang::atomic(remote_memory)]] { __atomic_fetch_or(p, 1, 0); }\n  asm volatile(\"no_such_instruction\");\n}\n";
    let arguments = "%bare --offload-arch=gfx90a -O2 -c -o late.o late.hip";
    let plain = sandbox.write("late.hip", without_attributes(source)).clangxx(arguments);
    assert!(plain.stderr.starts_with("late.hip:3:"), "{}", plain.stderr);
    assert_eq!(sandbox.write("late.hip", source).atomicxx(arguments), plain);
    assert!(!sandbox.path("late.o").exists());
}

/// Debuggers compare these with the files on disk.
fn debug_checksums(sandbox: &Sandbox) {
    sandbox.write("busy.h", BUSY).write("main.hip", "#include \"busy.h\"\n");
    let digest = duct::cmd!("md5sum", sandbox.path("busy.h")).read().unwrap();
    for side in ["--cuda-device-only", "--cuda-host-only"] {
        let arguments = format!(
            "-x hip {side} --offload-arch=gfx90a -nogpuinc -nogpulib -gdwarf-5 -O1 -w -S -o - main.hip"
        );
        let assembly = sandbox.atomicxx(&arguments).clean();
        assert!(assembly.contains(&format!("busy.h\" md5 0x{}", &digest[..32])), "{side}");
        assert_eq!(scaffolding_in(&assembly), None);
        let files = |assembly: &str| {
            assembly.lines().filter(|line| line.contains(".file")).map(str::to_owned).collect::<Vec<_>>()
        };
        assert_eq!(files(&assembly), files(&sandbox.clangxx(&arguments).clean()));
    }
}
