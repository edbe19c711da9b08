//! Stands in for `clang`.

fn main() -> std::process::ExitCode {
    atomicc::main(atomicc::Language::C)
}
