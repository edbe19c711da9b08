//! `atomicc doctor`: compiles a table of atomics as a user's file, and shows its report.

use std::ffi::{OsStr, OsString};
use std::{env, panic, thread};

use anyhow::{Context, Result, ensure};
use atomicc_rewrite::report::{self, Entry, Lowering};
use bstr::ByteSlice;
use clap::Args;

use crate::locate::{Compiler, Language, wrap_option};
use crate::report::{saved, table};
use crate::scratch::Scratch;
use crate::{diagnostics, process};

#[derive(Args)]
pub struct Arguments {
    /// The compiler to examine, if not the one that atomicc would wrap
    compiler: Option<OsString>,
    /// A GPU to show, such as gfx90a or sm_80. Without any, the main ones are shown
    #[arg(long = "arch", visible_alias = "offload-arch", value_name = "NAME", value_delimiter = ',')]
    architectures: Vec<String>,
}

const ARCHITECTURES: [&str; 10] =
    ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "sm_70", "sm_90"];

/// How the names of a vendor's GPUs start, and what compiles for them with no SDK.
const VENDORS: [(&str, &str); 2] = [
    ("gfx", "-x hip -nogpuinc -nogpulib"),
    ("sm_", "-x cuda -nocudainc -nocudalib -Wno-unknown-cuda-version"),
];

/// Without an SDK clang assumes a PTX that is too old for these. The first row that a GPU reaches counts.
const PTX_VERSIONS: [(u32, &str); 5] =
    [(120, "+ptx87"), (100, "+ptx86"), (87, "+ptx78"), (86, "+ptx71"), (0, "+ptx70")];

/// Each row's heading, its type, and its atomic.
const OPERATIONS: [(&str, &str, &str); 14] = [
    ("int add", "int", "HIP(fetch_add, AGENT)"),
    ("int exchange", "int", "HIP(exchange, AGENT)"),
    ("int or", "int", "HIP(fetch_or, AGENT)"),
    ("int min", "int", "HIP(fetch_min, AGENT)"),
    ("64-bit int min", "long long", "HIP(fetch_min, AGENT)"),
    ("float add", "float", "HIP(fetch_add, AGENT)"),
    ("double add", "double", "HIP(fetch_add, AGENT)"),
    ("float min", "float", "HIP(fetch_min, AGENT)"),
    ("double min", "double", "HIP(fetch_min, AGENT)"),
    ("int add, system scope", "int", "HIP(fetch_add, SYSTEM)"),
    ("int min, system scope", "int", "HIP(fetch_min, SYSTEM)"),
    ("float add, system scope", "float", "HIP(fetch_add, SYSTEM)"),
    ("double add, system scope", "double", "HIP(fetch_add, SYSTEM)"),
    ("float subtract, system scope", "float", "__atomic_fetch_sub(p, v, __ATOMIC_RELAXED)"),
];

/// Each column's heading in two lines, and its block.
const PROMISES: [([&str; 2], &str); 5] = [
    (["", "no block"], ""),
    (["no_remote_", "memory"], "no_remote_memory"),
    (["no_fine_grained_", "memory"], "no_fine_grained_memory"),
    (["the same and", "ignore_denormal_mode"], "no_fine_grained_memory, ignore_denormal_mode"),
    (["remote_memory,", "fine_grained_memory"], "remote_memory, fine_grained_memory"),
];

const LEGEND: &str = "\
native*  rests on the compiler's default and not on a promise, and loses updates on host memory
loop     a compare-and-swap loop
-        this compiler has no builtin for it
Each atomic is relaxed, on global memory, at agent scope unless the row says otherwise, and its result is unused.
";

/// Overloading drops the atomics that an older front end rejects.
const PRELUDE: &str = "\
#define HIP(builtin, scope) __hip_atomic_##builtin(p, v, __ATOMIC_RELAXED, scope)
enum { AGENT = 4, SYSTEM = 5 };
#define DEVICE template <class T> __attribute__((device))
#define CELL(name, type, operation, ...) \\
  DEVICE auto name(T *p, T v, int) -> decltype((void)operation) { __VA_ARGS__ { operation; } } \\
  DEVICE void name(T *, T, long) {} \\
  __attribute__((global)) void name##_kernel(type *p, int *at, type v) { name(p + *at, v, 0); }
__attribute__((global)) void sequential(int *p, int v) { __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST); }
";

/// Its metadata shows what the front end assumes.
const ONE_ATOMIC: &str =
    "__attribute__((global)) void k(float *p) { __atomic_fetch_add(p, 1.f, __ATOMIC_RELAXED); }\n";

fn cell_name(row: usize, column: usize) -> String {
    format!("cell_{row}_{column}")
}

fn source() -> String {
    let mut text = PRELUDE.to_owned();
    for (row, (_, ty, operation)) in OPERATIONS.iter().enumerate() {
        for (column, (_, promises)) in PROMISES.iter().enumerate() {
            let block =
                if promises.is_empty() { String::new() } else { format!("[[clang::atomic({promises})]]") };
            text += &format!("CELL({}, {ty}, {operation}, {block})\n", cell_name(row, column));
        }
    }
    text
}

struct Doctor {
    compiler: Compiler,
    scratch: Scratch,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let named = arguments.compiler.as_ref().map(|name| {
        let program =
            which::which(name).with_context(|| format!("cannot find the compiler '{}'", name.display()))?;
        anyhow::Ok(wrap_option(&program))
    });
    let mut command = [OsString::new()].into_iter().chain(named.transpose()?).collect();
    let doctor =
        Doctor { compiler: Compiler::locate(Language::Cxx, &mut command)?, scratch: Scratch::new()? };
    let print = |text: String| diagnostics::print_to_stdout(text.as_bytes());
    print(doctor.introduction()?)?;

    let is_chosen = !arguments.architectures.is_empty();
    let architectures =
        if is_chosen { arguments.architectures.clone() } else { ARCHITECTURES.map(Into::into).into() };
    let mut works = Vec::new();
    for some in architectures.chunks(thread::available_parallelism().map_or(1, usize::from)) {
        let tables = thread::scope(|scope| {
            let threads: Vec<_> = some.iter().map(|name| scope.spawn(|| doctor.examine(name))).collect();
            Vec::from_iter(
                threads
                    .into_iter()
                    .map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))),
            )
        });
        for (name, table) in some.iter().zip(tables) {
            works.push(table.is_ok());
            print(table.unwrap_or_else(|error| {
                format!("\n{name}: this compiler cannot build for it: {error:#}\n")
            }))?;
        }
    }
    ensure!(works.contains(&true), "this compiler builds for none of these GPUs");
    print(format!("\n{LEGEND}"))?;
    Ok(0)
}

impl Doctor {
    fn introduction(&self) -> Result<String> {
        let version = self.atomicc(vec!["--version".into()])?;
        let version = version.lines().find(|line| line.contains("clang version"));
        let program = self.compiler.program.display();
        let version = version.with_context(|| format!("'{program}' is not a clang"))?;
        let defaults = match self
            .compile("gfx90a", ONE_ATOMIC, "-emit-llvm".into())
            .map(|ir| report::assumed_promises(&ir))
        {
            Ok(promises) if promises.is_empty() => "no promise is assumed".into(),
            Ok(promises) => format!("{} assumed on AMD GPUs", promises.join(" and ")),
            Err(_) => "none, since it does not build for AMD GPUs".into(),
        };
        Ok(format!(
            "atomicc {}\ncompiler: {program}\nversion:  {version}\ndefaults: {defaults}\n",
            env!("CARGO_PKG_VERSION")
        ))
    }

    fn examine(&self, architecture: &str) -> Result<String> {
        let folder = self.scratch.reserve("report");
        self.compile(
            architecture,
            &source(),
            ["-fatomic-report=".as_ref(), folder.as_os_str()].join(OsStr::new("")),
        )?;
        let entries: Vec<_> = saved::read(&folder)?.into_iter().flat_map(|report| report.atomics).collect();
        let of = |function: &str| Vec::from_iter(entries.iter().filter(|entry| entry.function == function));
        let heading = |line: usize| {
            [[architecture, ""][1 - line]].into_iter().chain(PROMISES.map(|column| column.0[line]))
        };
        let mut rows: Vec<Vec<String>> = [0, 1].map(|line| heading(line).map(Into::into).collect()).into();
        for (row, (operation, ty, _)) in OPERATIONS.iter().enumerate() {
            let cells = (0..PROMISES.len()).map(|column| verdict(&of(&cell_name(row, column)), ty));
            rows.push([*operation].into_iter().chain(cells).map(Into::into).collect());
        }
        let fences =
            Vec::from_iter(of("sequential").into_iter().flat_map(|entry| entry.fences.clone())).join(", ");
        let cost = if fences.is_empty() { "no cache operation" } else { &fences };
        Ok(format!("\n{}  A seq_cst add at system scope costs {cost}.\n", table(&rows)?))
    }

    /// Returns the assembly or IR.
    fn compile(&self, architecture: &str, source: &str, option: OsString) -> Result<String> {
        let vendor =
            VENDORS.iter().find_map(|(start, flags)| Some((architecture.strip_prefix(start)?, flags)));
        let (model, flags) = vendor.context("the name of a GPU starts with gfx or sm_")?;
        let mut words = format!("{flags} --cuda-device-only -std=c++17 -O2 -w -S -o -");
        if architecture.starts_with("sm_") {
            let number: u32 = model.trim_end_matches(char::is_alphabetic).parse().unwrap_or(0);
            let version = PTX_VERSIONS.iter().find(|row| number >= row.0).map_or("", |row| row.1);
            words += &format!(" --cuda-path=/nonexistent -Xclang -target-feature -Xclang {version}");
        }
        let file = self.scratch.write("source", source.as_bytes())?;
        let own = [format!("--offload-arch={architecture}").into(), option, file.into()];
        self.atomicc(words.split(' ').map(Into::into).chain(own).collect())
    }

    /// An error is the first that it prints.
    fn atomicc(&self, arguments: Vec<OsString>) -> Result<String> {
        let arguments = [vec![wrap_option(&self.compiler.program)], arguments].concat();
        let command = process::command(&env::current_exe()?, &arguments, &self.scratch)?;
        let output =
            process::run(command.env("TMPDIR", self.scratch.path()).stdout_capture().stderr_capture())?;
        let complaint = output.stderr.lines().find_map(|line| line.split_once_str("error: "));
        ensure!(
            output.status.success(),
            "{}",
            complaint.map_or(&output.stderr[..], |(_, text)| text).as_bstr()
        );
        Ok(output.stdout.to_str_lossy().into_owned())
    }
}

fn verdict(entries: &[&Entry], ty: &str) -> &'static str {
    match entries {
        [] => "-",
        // Older front ends compare the bits of floats as integers.
        [entry]
            if entry.op.ends_with("min") && entry.ty.starts_with('i') && matches!(ty, "float" | "double") =>
        {
            "-"
        }
        _ if entries.iter().any(|entry| entry.lowering == Lowering::CasLoop) => "loop",
        _ if entries.iter().any(|entry| !entry.assumes.is_empty()) => "native*",
        _ => "native",
    }
}
