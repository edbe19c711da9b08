//! Clang names a HIP or CUDA file's symbols after a hash of the command line, `-###` included.
//!
//! To give the bytes of a real run, that hash is worked out again without what we added. The model
//! of clang's hashing is used only where it first reproduces the hash that clang gave.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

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
const IMPLIED_MODES: [&str; 2] = ["", "--driver-mode=g++"];

/// The identifier for `input` under `arguments`, if `listed` is the one with `added` after them.
pub fn without_additions(
    listed: &str,
    input: &Path,
    arguments: &[OsString],
    added: &[&str],
) -> Option<String> {
    let options = hashed_options(arguments);
    // Newer clangs hash the path as given, and older ones the real path.
    let paths = [Some(input.to_owned()), input.canonicalize().ok()];
    paths.iter().flatten().flat_map(|path| IMPLIED_MODES.map(|mode| (path, mode))).find_map(|(path, mode)| {
        let identifier = |added: &[&str]| {
            hash(
                &[path.as_os_str().as_bytes(), mode.as_bytes(), &options, added.concat().as_bytes()].concat(),
            )
        };
        (identifier(added) == listed).then(|| identifier(&[]))
    })
}

/// The form that an identifier takes in symbols' names.
pub fn in_symbols(identifier: &str) -> String {
    hash(identifier.as_bytes())
}

fn hash(bytes: &[u8]) -> String {
    format!("{:x}", u128::from_le_bytes(md5::compute(bytes).0) as u64)
}

fn hashed_options(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut arguments = arguments.iter().map(|argument| argument.as_bytes());
    while let Some(argument) = arguments.next() {
        let joined = SEPARATED
            .iter()
            .find_map(|option| Some([option.as_bytes(), argument.strip_prefix(option.as_bytes())?]));
        if takes_a_value(&OsStr::from_bytes(argument).to_string_lossy()) {
            text.extend([argument, arguments.next().unwrap_or_default()].join(&b' '));
        } else if let Some(parts) = joined {
            text.extend(parts.join(&b' '));
        } else if argument.starts_with(b"-") && argument != b"-" {
            text.extend(argument);
        }
    }
    text
}
