//! A folder to compile in, with either the wrapper or plain clang.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::toolchain::{self, Clang};

/// HIP device code that needs no SDK.
pub const BARE_HIP: &str = "-x hip --cuda-device-only -nogpuinc -nogpulib -std=c++17";

/// CUDA device code that needs no SDK.
const BARE_CUDA: &str = "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=/nonexistent -Xclang -target-feature -Xclang +ptx70";

/// The folder with `atomicc` and `atomicxx`, built in the profile of this program.
pub static BINARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let build = duct::cmd!(
        env!("CARGO"),
        "build",
        "--quiet",
        "--workspace",
        "--bin=atomicc",
        "--bin=atomicxx",
        "--bin=packaged-enzyme",
        "--profile",
        profile
    );
    build.dir(env!("CARGO_MANIFEST_DIR")).run().expect("the wrapper builds");
    let own = std::env::current_exe().expect("this program has a path");
    own.ancestors()
        .find(|folder| folder.join("atomicxx").is_file())
        .expect("it lies in cargo's target folder")
        .to_owned()
});

#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &duct::Expression) -> Outcome {
        let output = command.stdout_capture().stderr_capture().unchecked().run().expect("the command starts");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// The standard output of a run that succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.code == Some(0), "exit status {:?}\n{}{}", self.code, self.stdout, self.stderr);
        self.stdout
    }

    /// The standard output of a run that succeeded without a diagnostic.
    #[track_caller]
    pub fn clean(self) -> String {
        assert!(
            self.code == Some(0) && self.stderr.is_empty(),
            "exit status {:?}\n{}",
            self.code,
            self.stderr
        );
        self.stdout
    }
}

pub struct Sandbox {
    pub clang: &'static Clang,
    root: TempDir,
}

impl Sandbox {
    pub fn new(clang: &'static Clang) -> Sandbox {
        let sandbox = Sandbox { clang, root: TempDir::with_prefix("e2e-").expect("a temporary folder") };
        for folder in [sandbox.path(""), sandbox.temporaries()] {
            fs::create_dir(folder).expect("a folder in it");
        }
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    /// The `TMPDIR` of its commands.
    pub fn temporaries(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("it is in a folder"))
            .and_then(|()| fs::write(path, contents))
            .expect("the file is written");
        self
    }

    pub fn write_script(&self, name: &str, commands: &str) -> &Self {
        // Another thread's child could inherit a file that we have open for writing, which then cannot be run.
        let write = duct::cmd!("sh", "-c", "cat > \"$0\" && chmod +x \"$0\"", self.path(name));
        write.stdin_bytes(format!("#!/bin/sh\n{commands}\n")).run().expect("the script is written");
        self
    }

    /// The regular files in it, with their contents.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.path("")).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        files
            .filter_map(|path| {
                Some((path.strip_prefix(self.path("")).ok()?.to_owned(), fs::read(&path).ok()?))
            })
            .collect()
    }

    /// `arguments` are split at spaces, but not at `\ `. `%bare` is [`BARE_HIP`], `%ptx` is its like for CUDA,
    /// and `%hip` and `%cuda` are the real SDKs' flags.
    pub fn command(&self, program: impl AsRef<Path>, arguments: &str) -> duct::Expression {
        let protected = arguments.replace("%bare", BARE_HIP).replace("%ptx", BARE_CUDA).replace("\\ ", "\0");
        let expand = |word: &str| match word {
            "%hip" => self.clang.hip_flags(),
            "%cuda" => toolchain::sdk_flags("cuda"),
            _ => vec![word.replace('\0', " ")],
        };
        self.inside(&duct::cmd(program.as_ref().as_os_str(), protected.split_whitespace().flat_map(expand)))
    }

    /// The script finds the wrapper and the build systems on its `PATH`, and the SDKs' flags in `$HIP_SDK` and `$CUDA_SDK`.
    pub fn shell(&self, script: &str) -> duct::Expression {
        let inherited = std::env::var("PATH").unwrap_or_default();
        let path =
            format!("{}:{}:{inherited}", BINARIES.display(), toolchain::root().join("tools").display());
        (self.inside(&duct::cmd!("sh", "-c", script)))
            .env("PATH", path)
            .env("TOOLCHAINS", toolchain::root())
            .env("CLANG", self.clang.tool("clang++"))
            .env("VERSION", self.clang.version.to_string())
            .env("HIP_SDK", self.clang.hip_flags().join(" "))
            .env("CUDA_SDK", toolchain::sdk_flags("cuda").join(" "))
    }

    fn inside(&self, command: &duct::Expression) -> duct::Expression {
        command
            .dir(self.path(""))
            .env("TMPDIR", self.temporaries())
            .env("XDG_CACHE_HOME", BINARIES.join("e2e-cache"))
    }

    /// Lets `command` run this many jobs at once, whatever else the machine is doing.
    pub fn with_jobserver(&self, jobs: usize, command: &duct::Expression) -> duct::Expression {
        let path = self.root.path().join("jobserver");
        _ = fs::remove_file(&path);
        duct::cmd!("mkfifo", &path).run().expect("a pipe is made");
        let mut pipe = fs::File::options().read(true).write(true).open(&path).expect("it opens");
        pipe.write_all(&vec![b'+'; jobs - 1]).expect("it takes the tokens");
        // The tokens last as long as the command holds the pipe open.
        let holder = command.before_spawn(move |_| pipe.metadata().map(drop));
        holder.env("MAKEFLAGS", format!("-j{jobs} --jobserver-auth=fifo:{}", path.display()))
    }

    /// `name` is `atomicc` or `atomicxx`.
    pub fn wrapper(&self, name: &str, arguments: &str) -> duct::Expression {
        self.command(BINARIES.join(name), arguments).env("ATOMICC_CLANG", self.clang.tool("clang"))
    }

    /// Also checks that no temporary file is left.
    #[track_caller]
    pub fn run(&self, command: &duct::Expression) -> Outcome {
        let outcome = Outcome::of(command);
        let left: Vec<_> = fs::read_dir(self.temporaries())
            .expect("it is readable")
            .flatten()
            .map(|entry| entry.file_name())
            .collect();
        assert!(left.is_empty(), "temporary files are left: {left:?}");
        outcome
    }

    #[track_caller]
    pub fn atomicxx(&self, arguments: &str) -> Outcome {
        self.run(&self.wrapper("atomicxx", arguments))
    }

    pub fn clangxx(&self, arguments: &str) -> Outcome {
        self.plain("clang++", arguments)
    }

    /// Runs one of the compiler's own tools.
    pub fn plain(&self, tool: &str, arguments: &str) -> Outcome {
        self.run_leaky(&self.command(self.clang.tool(tool), arguments))
    }

    /// For a command that clang's driver runs to the end: older ones leave temporary folders.
    pub fn run_leaky(&self, command: &duct::Expression) -> Outcome {
        let outcome = Outcome::of(command);
        fs::remove_dir_all(self.temporaries())
            .and_then(|()| fs::create_dir(self.temporaries()))
            .expect("the folder is emptied");
        outcome
    }
}
