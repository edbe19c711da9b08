//! The real Enzyme, in the two forms that a compile can use.

use crate::sandbox::{BINARIES, Sandbox};
use crate::toolchain;

/// The clangs whose IR a packaged Enzyme reads.
pub const PAIRED: &[u32] = &[20, 23];

/// The one of them whose headers are installed.
pub const HAS_PLUGIN: u32 = 20;

/// The argument that runs what [`write_filter`] writes.
pub const FILTER: &str = "-fatomic-enzyme=./enzyme";

pub fn write_filter(sandbox: &Sandbox) {
    let package = toolchain::root().join(format!("pip/enzyme-for-{}", sandbox.clang.version));
    assert!(package.is_dir(), "{} is missing; run `cargo run --bin install-toolchains`", package.display());
    let filter = BINARIES.join("packaged-enzyme");
    sandbox.write_script("enzyme", &format!("exec '{}' '{}' \"$@\"", filter.display(), package.display()));
}

/// Builds `plugin.so`, which runs the filter.
pub fn build_plugin(sandbox: &Sandbox) {
    write_filter(sandbox);
    sandbox.write("plugin.cpp", include_str!("enzyme-plugin.cpp"));
    let build = r#"$CLANG --gcc-toolchain=/usr --ld-path=/usr/bin/ld -shared -fPIC -fno-rtti -DENZYME="\"$PWD/enzyme\"" \
        -isystem "$TOOLCHAINS/conda/clang-$VERSION/include" plugin.cpp -o plugin.so"#;
    sandbox.run(&sandbox.shell(build)).clean();
}
