//! Clang names a HIP or CUDA file's symbols after a hash of the command line, `-###` included.
//!
//! To give the bytes of a real run, that hash is worked out again without what we added. A model of
//! clang's hashing is used only where it first reproduces the hash that clang gave.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use crate::args::takes_a_value;

/// Clang hashes these with a space before the value, however they were written.
const SEPARATED: [&str; 14] = [
    "-D",
    "-U",
    "-I",
    "-B",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-x",
    "-o",
];

/// What clang may put first because of the name that it was called by.
const IMPLIED_MODES: [&[&str]; 2] = [&[], &["--driver-mode=g++"]];

const ARCHITECTURE_OPTIONS: [&str; 2] = ["--offload-arch=", "--cuda-gpu-arch="];

/// The ways in which clang may have hashed a command line, each cut where our additions go.
pub struct Readings(Vec<(Vec<u8>, Vec<u8>)>);

impl Readings {
    /// `configured` are the arguments from configuration files.
    pub fn new(configured: &[OsString], given: &[OsString], is_input: impl Fn(&Path) -> bool) -> Readings {
        let layouts = IMPLIED_MODES.iter().flat_map(|mode| {
            let mode: Vec<_> = mode.iter().map(OsString::from).collect();
            let options = hashed_options(&[configured, &mode, given].concat(), &is_input);
            [(options.concat(), Vec::new()), with_architectures_last(&options)]
        });
        Readings(layouts.collect())
    }

    /// The identifier for `input`, if `listed` is the one with `added` on the command line.
    pub fn without_additions(&self, listed: &str, input: &Path, added: &[&str]) -> Option<String> {
        // Newer clangs hash the path as given, and older ones the real path, if there is one.
        let paths = [input.to_owned(), input.canonicalize().unwrap_or_default()];
        let mut candidates = paths.iter().flat_map(|path| self.0.iter().map(move |reading| (path, reading)));
        candidates.find_map(|(path, (before, after))| {
            let identifier = |added: &[&str]| {
                hash(&[path.as_os_str().as_bytes(), before, added.concat().as_bytes(), after].concat())
            };
            (identifier(added) == listed).then(|| identifier(&[]))
        })
    }
}

/// The form that an identifier takes in symbols' names.
pub fn in_symbols(identifier: &str) -> String {
    hash(identifier.as_bytes())
}

fn hash(bytes: &[u8]) -> String {
    format!("{:x}", u128::from_le_bytes(md5::compute(bytes).0) as u64)
}

/// Each option as clang hashes it.
fn hashed_options(arguments: &[OsString], is_input: impl Fn(&Path) -> bool) -> Vec<Vec<u8>> {
    let mut options: Vec<Vec<u8>> = Vec::new();
    let mut arguments = arguments.iter().map(|argument| argument.as_bytes());
    while let Some(argument) = arguments.next() {
        let joined = SEPARATED
            .iter()
            .find_map(|option| Some([option.as_bytes(), argument.strip_prefix(option.as_bytes())?]));
        if takes_a_value(&OsStr::from_bytes(argument).to_string_lossy()) {
            options.push([argument, arguments.next().unwrap_or_default()].join(&b' '));
        } else if let Some(parts) = joined {
            options.push(parts.join(&b' '));
        } else if argument.starts_with(b"-") && argument != b"-" {
            options.push(argument.to_vec());
        } else if let Some(option) =
            options.last_mut().filter(|_| !is_input(OsStr::from_bytes(argument).as_ref()))
        {
            option.extend([b" ", argument].concat());
        }
    }
    options.retain(|option| !option.starts_with(b"--config ") && !option.starts_with(b"--config="));
    options
}

/// From version 22 on, the driver moves the architectures to the end, sorted and each with its target.
fn with_architectures_last(options: &[Vec<u8>]) -> (Vec<u8>, Vec<u8>) {
    let mut others = Vec::new();
    let mut architectures = BTreeSet::new();
    for option in options {
        match ARCHITECTURE_OPTIONS.iter().find_map(|name| option.strip_prefix(name.as_bytes())) {
            Some(list) => architectures.extend(list.split_str(",").map(<[u8]>::to_str_lossy)),
            None => others.extend(option),
        }
    }
    let target = |architecture: &str| if architecture.starts_with("sm_") { "nvptx64" } else { "amdgcn" };
    (
        others,
        architectures
            .iter()
            .flat_map(|name| format!("-Xarch_{} --offload-arch={name}", target(name)).into_bytes())
            .collect(),
    )
}
