//! Prints the example kernels' atomics as plain clang and as atomicc compile them.

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::toolchain;

const SOURCE: &str = include_str!("../../../examples/scatter.hip");
const WIDTH: usize = 56;

fn main() {
    let sandbox = Sandbox::new(toolchain::clang(19));
    let arguments = "%hip --offload-arch=gfx90a --cuda-device-only -O2 -w -S -o - scatter.hip";
    let before = Functions::parse(&sandbox.write("scatter.hip", SOURCE).clangxx(arguments).clean());
    let after = Functions::parse(&sandbox.atomicxx(arguments).clean());

    println!("{SOURCE}");
    for kernel in ["scatter_add", "report_minimum"] {
        let [before, after] =
            [&before, &after].map(|functions| atomic_part(&functions.reachable_from(kernel)));
        println!(
            "{kernel} on gfx90a\n  {:WIDTH$}atomicxx over clang++ 19\n  {}",
            "clang++ 19",
            "-".repeat(2 * WIDTH - 8)
        );
        for row in 0..before.len().max(after.len()) {
            let [left, right] = [&before, &after].map(|lines| lines.get(row).map_or("", String::as_str));
            println!("{}", format!("  {left:WIDTH$}{right}").trim_end());
        }
        println!();
    }
}

/// The loop if there is one, else the instruction.
fn atomic_part(code: &str) -> Vec<String> {
    let lines: Vec<_> = code.lines().filter(|line| !line.is_empty()).collect();
    let start =
        lines.iter().position(|line| line.starts_with(".LBB") || line.contains("_atomic_")).unwrap_or(0);
    let end = lines
        .iter()
        .rposition(|line| line.starts_with("s_cbranch") || line.contains("_atomic_"))
        .unwrap_or(start);
    lines[start..=end].iter().map(|&line| line.to_owned()).collect()
}
