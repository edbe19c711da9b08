//! Whether a file seems to use atomics. A wrong guess costs time, and changes no output.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

/// Each stands for an atomic, or for PTX that looks like one's.
const WORDS: [&str; 8] =
    ["Atomic", "__sync_", "__nvvm_atom", "fence", "volatile", "cub/", "thrust/", "cooperative_groups"];

/// How the names of CUDA's and HIP's headers start.
const VENDORS: [&str; 3] = ["cu", "__clang_", "hip"];

pub fn suggests_atomics(source: &[u8]) -> bool {
    // In prose it may be about atoms.
    let is_code = |at: usize| {
        source.get(at + "atomic".len()).is_some_and(|next| next.is_ascii_uppercase() || b"_<>".contains(next))
    };
    source.find_iter("atomic").any(is_code) || WORDS.iter().any(|word| source.contains_str(word))
}

/// These headers define atomics for every file, and use none.
pub fn is_vendors(header: &Path) -> bool {
    let name = header.file_name().unwrap_or_default().as_bytes();
    name.ends_with(b".h") && VENDORS.iter().any(|start| name.starts_with(start.as_bytes()))
}
