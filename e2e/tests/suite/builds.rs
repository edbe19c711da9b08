//! `e2e/project`, built with each build system and judged by the GPU code in the program.

use atomicc_e2e::sandbox::{Outcome, Sandbox};

use crate::libraries::nvidia_code;
use crate::programs::{assert_atomics, disassemble};
use crate::{Suite, is_in_share, only};

const AS_COMPILER: &str = "export ATOMICC_CLANG=$CLANG; COMPILER=atomicxx LAUNCHER=";
const AS_LAUNCHER: &str = "COMPILER=$CLANG LAUNCHER=atomicc";

/// HIP's CMake package looks for clang's runtime beside the compiler.
const CMAKE: &str = r#"export CMAKE_LIBRARY_PATH=$($CLANG -print-resource-dir)/lib/linux
    cmake -S . -B . -G "$GENERATOR" -DCMAKE_BUILD_TYPE=RelWithDebInfo -DKERNELS=$KERNELS \
      -DCMAKE_CXX_COMPILER=$COMPILER -DCMAKE_CXX_COMPILER_LAUNCHER=$LAUNCHER \
      -DCMAKE_${KERNELS}_COMPILER=$COMPILER -DCMAKE_${KERNELS}_COMPILER_LAUNCHER=$LAUNCHER"#;

const CMAKE_LANGUAGES: [(&str, &str); 3] = [
    ("CXX", r#""-DCMAKE_CXX_FLAGS=$HIP_SDK -Qunused-arguments""#),
    ("HIP", r#""-DCMAKE_HIP_FLAGS=$HIP_SDK" -DCMAKE_HIP_ARCHITECTURES=gfx90a"#),
    (
        "CUDA",
        r#""-DCMAKE_CUDA_FLAGS=$CUDA_SDK" -DCUDAToolkit_ROOT=$TOOLCHAINS/cuda "-DCMAKE_CUDA_ARCHITECTURES=70;80""#,
    ),
];

const FLAGS: &str = r#"export CXXFLAGS="$HIP_SDK -O2 -Qunused-arguments""#;

pub fn register(suite: &mut Suite) {
    let generators = [("ninja", "Ninja"), ("make", "Unix Makefiles")];
    let roles = [("compiler", AS_COMPILER), ("launcher", AS_LAUNCHER)];
    for (row, (generator_name, generator)) in generators.into_iter().enumerate() {
        for (column, (role_name, role)) in roles.into_iter().enumerate() {
            // Half of them still have each pair of generator, role and language.
            let languages = CMAKE_LANGUAGES.into_iter().enumerate();
            for (_, (language, settings)) in
                languages.filter(|(layer, _)| is_in_share(row + column + layer, 2))
            {
                let environment = format!("{role} KERNELS={language} GENERATOR='{generator}'");
                let name = format!("builds::cmake-{generator_name}-{}-{role_name}", language.to_lowercase());
                suite.add(&name, only(&[19]), move |sandbox| {
                    let build = Build { environment: &environment, command: "cmake --build . -j3" };
                    build.check(sandbox, &format!("{CMAKE} {settings}"));
                });
            }
        }
    }
    suite.add("builds::cmake-scanner-and-lto", only(&[19, 22]), cmake_scanner_and_lto);
    suite.add("builds::meson", only(&[16, 22]), |sandbox| {
        let environment = &format!("{FLAGS} ATOMICC_CLANG=$CLANG CXX=atomicxx");
        Build { environment, command: "ninja -C out && cp -u out/app ." }.check(sandbox, "meson setup out");
    });
    suite.add("builds::make", only(&[15, 22]), |sandbox| {
        Build { environment: FLAGS, command: r#"make -j3 "CXX=atomicc $CLANG""# }.check(sandbox, "true");
    });
    suite.add("builds::make-with-a-link-on-path", only(&[19]), |sandbox| {
        let environment = &format!("{FLAGS} PATH=$PWD/links:$(dirname $CLANG):$PATH");
        let link = "mkdir links && ln -s $(command -v atomicc) links/clang++";
        Build { environment, command: "make CXX=clang++" }.check(sandbox, link);
    });
    suite.add("builds::make-with-hipcc", only(&[15]), |sandbox| {
        let environment = "export HCC_AMDGPU_TARGET=gfx90a";
        Build { environment, command: r#"make "CXX=atomicc hipcc" CXXFLAGS=-O2"# }.check(sandbox, "true");
    });
}

struct Build<'a> {
    /// Shell commands that come before each step.
    environment: &'a str,
    /// Leaves the program in `app`.
    command: &'a str,
}

impl Build<'_> {
    #[track_caller]
    fn run(&self, sandbox: &Sandbox, script: &str) -> String {
        sandbox.run_leaky(&sandbox.shell(&format!("set -e; {}\n{script}", self.environment))).success()
    }

    /// Builds, builds again for nothing, and builds once more after the block in a header is changed.
    fn check(&self, sandbox: &Sandbox, configure: &str) {
        copy_project(sandbox);
        self.run(sandbox, configure);
        let build = || {
            self.run(sandbox, self.command);
            assert_eq!(Outcome::of(&sandbox.shell("./app")).clean(), "atomicc 1\n");
            sandbox.path("app").metadata().unwrap().modified().unwrap()
        };
        let assert_code = |add: &str| {
            if self.environment.contains("KERNELS=CUDA") {
                for architecture in ["sm_70", "sm_80"] {
                    assert!(nvidia_code(sandbox, "app", architecture).contains(".ADD.F32"));
                }
            } else {
                let functions = disassemble(sandbox, "app", "gfx90a");
                assert_atomics(&functions, "by_block", &[add]);
                assert_atomics(&functions, "by_flag", &["cmpswap"]);
            }
        };
        let first = build();
        assert_code("add_f32");
        assert_eq!(build(), first, "the second build did something");
        self.run(sandbox, "sed -i s/no_fine_grained_memory/fine_grained_memory/ include/tally.h");
        assert_ne!(build(), first, "the header was not a dependency");
        assert_code("cmpswap");
    }
}

pub fn copy_project(sandbox: &Sandbox) {
    let project = concat!(env!("CARGO_MANIFEST_DIR"), "/project/.");
    duct::cmd!("cp", "--recursive", project, sandbox.path("")).run().unwrap();
}

/// CMake gives the flags of C++20 files to clang's scanner too.
fn cmake_scanner_and_lto(sandbox: &Sandbox) {
    let environment = &format!("{AS_COMPILER} KERNELS=CXX GENERATOR=Ninja");
    let configure = format!(
        r#"ln -s $(command -v atomicc) clang-scan-deps; {CMAKE} -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON \
           "-DCMAKE_CXX_FLAGS=$HIP_SDK -Qunused-arguments -fatomic=ignore_denormal_mode:on" \
           -DCMAKE_CXX_COMPILER_CLANG_SCAN_DEPS=$PWD/clang-scan-deps"#
    );
    Build { environment, command: "cmake --build ." }.check(sandbox, &configure);
}
