//! The files that a compile read. It lists them as a by-product, in a form that no user's depfile shares.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::cc1::Cc1;

pub const LIST_FLAG: &str = "-dependency-dot";

/// Each file in the list that [`LIST_FLAG`] wrote, as the paths that its entry may mean.
pub fn listed(list: &[u8], job: &Cc1) -> Vec<Vec<PathBuf>> {
    // Clang cuts the system root, by default `/`, off the front of a name.
    let root = job.values("-isysroot").last().unwrap_or("/".as_ref());
    let labels = list.lines().filter_map(|line| line.split_once_str("label=\"")?.1.strip_suffix(b"\"];"));
    let meanings = |label: &[u8]| {
        let name = unescape(label);
        vec![[root, &name].join(OsStr::new("")).into(), name.into()]
    };
    labels.map(meanings).collect()
}

/// Where the files of `-include` and `-imacros` may be. The list leaves them out.
pub fn forced(job: &Cc1) -> Vec<PathBuf> {
    const FOLDER_FLAGS: [&str; 6] =
        ["-iquote", "-I", "-isystem", "-internal-isystem", "-internal-externc-isystem", "-idirafter"];
    let folders =
        || [OsStr::new(".")].into_iter().chain(FOLDER_FLAGS.iter().flat_map(|flag| job.values(flag)));
    let find =
        |name| folders().map(|folder| Path::new(folder).join(name)).find(|path| job.locate(path).is_file());
    job.values("-include").chain(job.values("-imacros")).filter_map(find).collect()
}

fn unescape(label: &[u8]) -> OsString {
    let mut bytes = label.iter().copied();
    OsString::from_vec(
        std::iter::from_fn(|| {
            bytes.next().map(|byte| if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte })
        })
        .collect(),
    )
}
