//! Times atomicc beside the clang that it wraps, and prints the tables of `docs/build-times.md`.
//! Arguments, if any, pick the rows that contain them all.

mod extremes;
mod sources;
mod timing;

use std::fs;

use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::{enzyme, toolchain};

use sources::{BLOCK, balanced, functions, gradients, kernels, without_atomics};
use timing::{Comparison, compare};

const HIP: &str = "%hip --offload-arch=gfx90a -O2 -w -c main.hip";
const CUDA: &str = "%cuda -x cuda --cuda-gpu-arch=sm_80 -O2 -w -c main.hip";
const PROMISES: &str = "-fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on";

/// A size's name, its number of kernels, and how many rounds are timed.
const SIZES: [(&str, usize, usize); 3] = [("tiny", 1, 3), ("usual", 40, 3), ("10x", 400, 1)];

struct Benchmark {
    sandbox: Sandbox,
    wanted: Vec<String>,
}

fn main() {
    let benchmark =
        Benchmark { sandbox: Sandbox::new(toolchain::clang(19)), wanted: std::env::args().skip(1).collect() };
    benchmark.passed_on();
    benchmark.one_at_a_time();
    benchmark.side_by_side();
    benchmark.reports();
    benchmark.summaries();
    benchmark.project();
    benchmark.memory();
    benchmark.extremes();
    Benchmark { sandbox: Sandbox::new(toolchain::clang(enzyme::HAS_PLUGIN)), ..benchmark }.enzyme();
}

fn header(columns: &[&str]) {
    let names = columns.join(" | ");
    println!("\n| {names} |\n|{}", "---|".repeat(names.split('|').count()));
}

const TIMES: &str = "clang, ms | CPU time | wall time | by the clock";

fn ratios(Comparison { plain_seconds, cpu, wall, clock }: &Comparison) -> String {
    format!("{:.0} | {cpu:.2}x | {wall:.2}x | {clock:.2}x", plain_seconds * 1e3)
}

impl Benchmark {
    fn wants(&self, row: &str) -> bool {
        self.wanted.iter().all(|word| row.contains(word))
    }

    fn plain(&self, arguments: &str) -> duct::Expression {
        self.sandbox.command(self.sandbox.clang.tool("clang++"), arguments)
    }

    fn compare(&self, rounds: usize, arguments: &str, our_flags: &str) -> Comparison {
        compare(
            rounds,
            || {},
            &self.plain(arguments),
            &self.sandbox.wrapper("atomicxx", &format!("{arguments} {our_flags}")),
        )
    }

    fn passed_on(&self) {
        header(&["command", "clang, ms", "added, ms"]);
        self.sandbox.write("empty.cpp", "int main() {}").clangxx("-c empty.cpp").clean();
        for (name, arguments) in [
            ("`--version`", "--version"),
            ("link", "empty.o -o app"),
            ("compile an empty file", "-c empty.cpp"),
        ] {
            if self.wants(&format!("passed on: {name}")) {
                let Comparison { plain_seconds, clock, .. } = self.compare(101, arguments, "");
                println!(
                    "| {name} | {:.0} | {:.1} |",
                    plain_seconds * 1e3,
                    plain_seconds * (clock - 1.0) * 1e3
                );
            }
        }
    }

    fn one_at_a_time(&self) {
        header(&["compile", "size", TIMES]);
        self.sandbox.write("fast.h", format!("#define FAST {BLOCK}\n"));
        for (size, count, rounds) in SIZES {
            let by_macro = format!("#include \"fast.h\"\n{}", kernels(count, "FAST"));
            for (name, file, source, arguments, our_flags) in [
                ("C++, nothing to do", "main.cpp", functions(count), "-O2 -c main.cpp", ""),
                ("HIP, nothing to do", "main.hip", kernels(count, ""), HIP, ""),
                ("HIP, `-fatomic=`", "main.hip", kernels(count, ""), HIP, PROMISES),
                ("HIP, blocks", "main.hip", kernels(count, BLOCK), HIP, ""),
                ("HIP, blocks, `-g`", "main.hip", kernels(count, BLOCK), &format!("{HIP} -g"), ""),
                ("HIP, blocks from a header's macro", "main.hip", by_macro, HIP, ""),
                ("CUDA, no atomics", "main.hip", without_atomics(count), CUDA, ""),
                ("CUDA, atomics", "main.hip", kernels(count, ""), CUDA, ""),
            ] {
                if self.wants(&format!("one at a time: {name} {size}")) {
                    self.sandbox.write(file, source);
                    let times = self.compare(rounds, arguments, &format!("{our_flags} -parallel-jobs=1"));
                    println!("| {name} | {size} | {} |", ratios(&times));
                }
            }
        }
    }

    fn side_by_side(&self) {
        header(&["compile", "size", TIMES, "against the floor", "against the chain"]);
        let two_gpus = &format!("{HIP} --offload-arch=gfx906");
        for (size, count, rounds) in SIZES {
            for (name, source, arguments) in [
                ("HIP, like jobs", balanced(count, ""), HIP),
                ("HIP, like jobs, blocks", balanced(count, BLOCK), HIP),
                ("HIP, kernels only, blocks", kernels(count, BLOCK), HIP),
                ("HIP, two GPUs, blocks", balanced(count, BLOCK), two_gpus),
                ("CUDA, atomics", kernels(count, ""), CUDA),
            ] {
                if self.wants(&format!("side by side: {name} {size}")) {
                    self.sandbox.write("main.hip", source);
                    let times = self.compare(rounds, arguments, "");
                    let floors: Vec<_> = (0..rounds).map(|_| self.floors(arguments)).collect();
                    let [floor, chain] =
                        [0, 1].map(|kind| times.wall / timing::median(floors.iter().map(|both| both[kind])));
                    println!("| {name} | {size} | {} | {floor:.2}x | {chain:.2}x |", ratios(&times));
                }
            }
        }
    }

    /// The least share of clang's time that any schedule takes: if no job waited for another, and as they do wait.
    fn floors(&self, arguments: &str) -> [f64; 2] {
        let report = self.sandbox.write("jobs.csv", "").path("jobs.csv");
        let total = timing::time(&self.plain(&format!("{arguments} -fproc-stat-report=jobs.csv"))).cpu;
        let text = fs::read_to_string(report).expect("clang reports its jobs");
        let microseconds = text.lines().filter_map(|line| line.rsplit(',').nth(2)?.parse::<f64>().ok());
        let jobs: Vec<_> = microseconds.map(|time| time / 1e6 / total).collect();
        // Each architecture has a compile, and then a linker or an assembler.
        let [devices @ .., bundler, host] = &jobs[..] else { panic!("there are too few jobs") };
        let chains = devices.chunks(2).map(|chain| chain.iter().sum::<f64>() + bundler);
        let spread = 1.0 / std::thread::available_parallelism().map_or(1, usize::from) as f64;
        [jobs.iter().copied().fold(spread, f64::max), chains.fold(spread.max(*host), f64::max)]
    }

    /// Against atomicc without a report, and not against clang.
    fn reports(&self) {
        header(&["compile", "size", "without, ms | CPU time | wall time | by the clock"]);
        for (size, count, rounds) in SIZES {
            for (name, block, arguments) in [
                ("HIP", "", HIP),
                ("HIP, blocks", BLOCK, HIP),
                ("CUDA", "", CUDA),
                ("HIP, `-fgpu-rdc`", "", &format!("{HIP} -fgpu-rdc")),
            ] {
                if self.wants(&format!("report: {name} {size}")) {
                    self.sandbox.write("main.hip", kernels(count, block));
                    let [without, with] = ["", "-fatomic-report=report"].map(|flag| {
                        self.sandbox.wrapper("atomicxx", &format!("{arguments} -parallel-jobs=1 {flag}"))
                    });
                    println!("| {name} | {size} | {} |", ratios(&compare(rounds, || {}, &without, &with)));
                }
            }
        }
    }

    fn summaries(&self) {
        header(&["`atomicc report` on 10,000 files of 6 atomics", "s"]);
        if !self.wants("summary") {
            return;
        }
        self.sandbox
            .write("main.hip", kernels(6, ""))
            .atomicxx(&format!("{HIP} -fatomic-report=one"))
            .clean();
        let file = fs::read_dir(self.sandbox.path("one")).ok().and_then(|mut files| files.next()?.ok());
        let report = fs::read_to_string(file.expect("the compile is reported").path()).expect("that is text");
        for n in 0..10_000 {
            self.sandbox.write(format!("many/{n}.json"), report.replace("main.", &format!("main{n}.")));
        }
        for format in ["text", "json", "sarif", "html"] {
            let command =
                self.sandbox.wrapper("atomicc", &format!("report many --format {format}")).stdout_null();
            println!("| `{format}` | {:.2} |", timing::median((0..5).map(|_| timing::time(&command).wall)));
        }
    }

    fn project(&self) {
        header(&["CMake and Ninja, 12 HIP and 12 C++ files", TIMES]);
        for (name, block, prepare) in [
            ("whole build, nothing to do", "", "touch project/*.hip project/*.cpp"),
            ("whole build, blocks in every HIP file", BLOCK, "touch project/*.hip project/*.cpp"),
            ("one HIP file edited, blocks", BLOCK, "touch project/6.hip"),
        ] {
            if !self.wants(&format!("project: {name}")) {
                continue;
            }
            self.sandbox.write("project/CMakeLists.txt", sources::CMAKE_LISTS);
            for n in 1..=12 {
                self.sandbox.write(format!("project/{n}.cpp"), functions(2 * n));
                self.sandbox.write(format!("project/{n}.hip"), balanced(6 * n, block));
            }
            let [plain, ours] = [("plain", ""), ("ours", "atomicc")].map(|(folder, launcher)| {
                let configure = format!(
                    r#"cmake -S project -B {folder} -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_HIP_ARCHITECTURES=gfx90a \
                       -DCMAKE_CXX_COMPILER=$(readlink -f $(dirname $CLANG))/clang++ -DCMAKE_HIP_COMPILER=$(readlink -f $(dirname $CLANG))/clang++ \
                       "-DCMAKE_HIP_FLAGS=$HIP_SDK -w" -DCMAKE_CXX_COMPILER_LAUNCHER={launcher} -DCMAKE_HIP_COMPILER_LAUNCHER={launcher} \
                       && ninja -C {folder}"#
                );
                timing::time(&self.sandbox.shell(&configure));
                self.sandbox.shell(&format!("ninja -C {folder}"))
            });
            let times = compare(1, || _ = timing::time(&self.sandbox.shell(prepare)), &plain, &ours);
            println!("| {name} | {} |", ratios(&times));
        }
    }

    fn enzyme(&self) {
        header(&["compile", "size", TIMES]);
        let with_plugin = &format!("{HIP} -fpass-plugin=./plugin.so");
        for (size, count, rounds) in SIZES {
            for (name, source, arguments, our_flags) in [
                ("no gradient, `-fatomic-enzyme=`", kernels(count, ""), HIP, enzyme::FILTER),
                ("gradients, plugin", gradients(count, ""), with_plugin, ""),
                ("gradients, plugin, annotated", gradients(count, "[[enzyme::noatomic]]"), with_plugin, ""),
            ] {
                if self.wants(&format!("Enzyme: {name} {size}")) {
                    if !self.sandbox.path("plugin.so").exists() {
                        enzyme::build_plugin(&self.sandbox);
                    }
                    self.sandbox.write("main.hip", source);
                    let times = self.compare(rounds, arguments, &format!("{our_flags} -parallel-jobs=1"));
                    println!("| {name} | {size} | {} |", ratios(&times));
                }
            }
        }
    }

    fn extremes(&self) {
        header(&[
            "input",
            "most",
            "CPU time of a tenth, s",
            "of all, s",
            "peak of a tenth, MB",
            "of all, MB",
        ]);
        for (name, most, write) in
            extremes::EXTREMES.into_iter().filter(|row| self.wants(&format!("scale: {}", row.0)))
        {
            let [tenth, all] = [most / 10, most].map(|count| {
                let arguments = format!("{} -O1 -S -emit-llvm -o /dev/null", write(&self.sandbox, count));
                let command = self.sandbox.wrapper("atomicxx", &arguments);
                (timing::peak_memory(&command) / 1e6, timing::time(&command).cpu)
            });
            println!("| {name} | {most} | {:.2} | {:.2} | {:.0} | {:.0} |", tenth.1, all.1, tenth.0, all.0);
        }
    }

    fn memory(&self) {
        header(&["HIP with blocks and `-g`", "IR, MB", "atomicc's peak, MB"]);
        for (size, count) in SIZES.map(|(size, count, _)| (size, count)).into_iter().chain([("100x", 4000)]) {
            if self.wants(&format!("memory: {size}")) {
                self.sandbox.write("main.hip", kernels(count, BLOCK));
                let front_end = "--cuda-device-only -S -emit-llvm -Xclang -disable-llvm-passes -o -";
                let ir = self.sandbox.clangxx(&format!("{} -g {front_end}", HIP.replace(" -c", ""))).clean();
                let peak = timing::peak_memory(&self.sandbox.wrapper("atomicxx", &format!("{HIP} -g")));
                println!("| {size} | {:.1} | {:.1} |", ir.len() as f64 / 1e6, peak / 1e6);
            }
        }
    }
}
