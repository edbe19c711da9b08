//! Runs the Enzyme in its makers' Python package as a filter, from textual IR to textual IR.
//!
//!     packaged-enzyme FOLDER [-enzyme-OPTION...]
//!
//! The package has no such interface, so this calls LLVM's C++ functions within it. They are found in its symbol
//! table, since it exports few. It suits the two versions of `toolchain.toml`, on x86-64.

use std::ffi::{CStr, CString, c_void};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs, mem};

use anyhow::{Context, Result, bail, ensure};
use elf::ElfStream;
use elf::endian::NativeEndian;
use regex::Regex;

const ENTRY: &CStr = c"PyInit_enzyme_call";

/// How the names start of the functions that make each pass, and their one argument.
const PASSES: [(&str, usize); 4] = [
    ("_ZN4llvm15callDefaultCtorIN12_GLOBAL__N_112PreserveNVVME", 0),
    ("_ZN4llvm29createAlwaysInlinerLegacyPass", 1),
    ("_ZN4llvm15callDefaultCtorIN12_GLOBAL__N_111EnzymeOldPME", 0),
    ("_ZN4llvm18createVerifierPassE", 1),
];

/// The passes need these, and do not register them.
const ANALYSES: [&str; 5] = [
    "TargetLibraryInfoWrapperPass",
    "AAResultsWrapperPass",
    "TargetTransformInfoWrapperPass",
    "AssumptionCacheTracker",
    "ProfileSummaryInfoWrapperPass",
];

struct Package {
    /// The functions of LLVM's namespace, with their addresses.
    functions: Vec<(String, usize)>,
}

impl Package {
    fn load(folder: &Path) -> Result<Package> {
        let path = folder.join("enzyme_ad/jax/enzyme_call.so");
        let file = fs::File::open(&path).with_context(|| format!("cannot read '{}'", path.display()))?;
        open(c"libpython3.11.so.1.0")?;
        // SAFETY: the handle is a library's, and the name ends in a zero.
        let entry =
            unsafe { libc::dlsym(open(&CString::new(path.as_os_str().as_bytes())?)?, ENTRY.as_ptr()) };
        let mut elf = ElfStream::<NativeEndian, _>::open_stream(file)?;
        let (symbols, names) = elf.symbol_table()?.context("it has no symbol table")?;
        let named = || {
            symbols.iter().filter_map(|symbol| {
                Some((names.get(symbol.st_name as usize).ok()?, symbol.st_value as usize))
            })
        };
        let base = entry.addr()
            - named().find(|row| row.0.as_bytes() == ENTRY.to_bytes()).context("it has no entry")?.1;
        let is_llvms = |name: &str| {
            (name.starts_with("_ZN4llvm") || name.starts_with("_ZNK4llvm")) && !name.contains('.')
        };
        Ok(Package {
            functions: named()
                .filter(|row| is_llvms(row.0))
                .map(|(name, offset)| (name.into(), base + offset))
                .collect(),
        })
    }

    /// Calls the function whose name starts so. Each argument is one word, and those that are left out are zero.
    fn call(&self, start: &str, arguments: &[usize]) -> Result<usize> {
        let found = self.functions.iter().find(|row| row.0.starts_with(start));
        let address = found.with_context(|| format!("this Enzyme has no {start}"))?.1;
        let [a, b, c, d, e, f, g, h] =
            std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        type Function = extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> usize;
        // SAFETY: callers pass what the function takes, and the caller clears up any arguments beyond those.
        Ok(unsafe { mem::transmute::<usize, Function>(address) }(a, b, c, d, e, f, g, h))
    }
}

fn open(name: &CStr) -> Result<*mut c_void> {
    // SAFETY: the name ends in a zero, as does the message after a failure.
    unsafe {
        let handle = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL);
        ensure!(!handle.is_null(), "{}", CStr::from_ptr(libc::dlerror()).to_string_lossy());
        Ok(handle)
    }
}

/// Zeroed room for any of the C++ objects used here.
fn object() -> &'static mut [usize] {
    vec![0; 512].leak()
}

fn address(object: &mut [usize]) -> usize {
    object.as_mut_ptr().expose_provenance()
}

/// An `SMDiagnostic`, whose three strings and one small vector start out pointing at their own storage.
fn empty_diagnostic() -> usize {
    let diagnostic = object();
    for word in [2, 8, 12, 19] {
        diagnostic[word] = address(&mut diagnostic[word + 2..]);
    }
    address(diagnostic)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let llvm =
        Package::load(arguments.first().context("name the folder that enzyme-ad is installed in")?.as_ref())?;
    let words: Vec<_> =
        arguments.iter().map(|word| Ok(CString::new(word.as_str())?.into_raw())).collect::<Result<_>>()?;
    llvm.call("_ZN4llvm2cl23ParseCommandLineOptionsE", &[words.len(), words.as_ptr().expose_provenance()])?;

    // The LLVM of the later package is ahead of every clang, and gives each alias domain one more operand.
    let is_ahead = llvm.functions.iter().any(|row| row.0.contains("AsmParserContext"));
    let domain = Regex::new(r#"(?m)^(!\d+ = distinct !\{!\d+)(, i1 false)?((, !"[^"]*")?\})$"#)?;
    let mut ir = String::new();
    io::stdin().read_to_string(&mut ir)?;
    let mut input = tempfile::NamedTempFile::new()?;
    input.write_all(
        if is_ahead { domain.replace_all(&ir, "$1, i1 false$3") } else { ir.as_str().into() }.as_bytes(),
    )?;

    let (context, module, diagnostic) = (address(object()), object(), empty_diagnostic());
    llvm.call("_ZN4llvm11LLVMContextC1Ev", &[context])?;
    let name = input.path().as_os_str().as_bytes();
    let parsing = [
        address(module),
        name.as_ptr().expose_provenance(),
        name.len(),
        diagnostic,
        context,
        address(object()),
    ];
    llvm.call("_ZN4llvm11parseIRFileE", &parsing)?;
    input.close()?;
    if module[0] == 0 {
        llvm.call(
            "_ZNK4llvm12SMDiagnostic5printE",
            &[diagnostic, 0, llvm.call("_ZN4llvm4errsEv", &[])?, 0, 1, 1],
        )?;
        bail!("Enzyme cannot read this IR");
    }

    let registry = llvm.call("_ZN4llvm12PassRegistry15getPassRegistryEv", &[])?;
    for analysis in ANALYSES {
        let name = format!("initialize{analysis}Pass");
        llvm.call(&format!("_ZN4llvm{}{name}E", name.len()), &[registry])?;
    }
    let passes = address(object());
    llvm.call("_ZN4llvm6legacy11PassManagerC1Ev", &[passes])?;
    for (constructor, argument) in PASSES {
        llvm.call("_ZN4llvm6legacy11PassManager3addE", &[passes, llvm.call(constructor, &[argument])?])?;
    }
    llvm.call("_ZN4llvm6legacy11PassManager3runE", &[passes, module[0]])?;
    let handler = llvm.call("_ZNK4llvm11LLVMContext17getDiagHandlerPtrEv", &[context])?;
    // SAFETY: a `DiagnosticHandler` has `HasErrors` after two pointers.
    ensure!(!unsafe { *std::ptr::with_exposed_provenance::<bool>(handler + 16) }, "Enzyme reported an error");

    let (mut output, stream) = (tempfile::tempfile()?, address(object()));
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&output) as usize;
    // The stream does not own the file. Its destructor flushes it.
    llvm.call("_ZN4llvm14raw_fd_ostreamC1Eibb", &[stream, descriptor, 0, 0])?;
    llvm.call("_ZNK4llvm6Module5printE", &[module[0], stream])?;
    llvm.call("_ZN4llvm14raw_fd_ostreamD1Ev", &[stream])?;
    ir.clear();
    io::Seek::rewind(&mut output)?;
    output.read_to_string(&mut ir)?;
    Ok(io::stdout().write_all(domain.replace_all(&ir, "$1$3").as_bytes())?)
}
