//! The files that a compile read. It lists them as a by-product, in a form that no user's depfile shares.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::cc1::Cc1;

pub const LIST_FLAG: &str = "-dependency-dot";
pub const LIST_END: &[u8] = b"\n}\n";

/// Where the user keeps other projects' headers.
const LIBRARY_FOLDER_FLAGS: [&str; 2] = ["-isystem", "-idirafter"];

pub const SYSTEM_FOLDER_FLAGS: [&str; 4] =
    ["-isystem", "-internal-isystem", "-internal-externc-isystem", "-idirafter"];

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

/// The file that `-E` reads in place of a precompiled header, which the list leaves out.
pub fn precompiled_source(preprocessed: &[u8]) -> impl Iterator<Item = Vec<PathBuf>> {
    let mut markers = preprocessed.lines().filter_map(marked_file);
    // Clang's own text comes first, up to the return to the main file.
    let main_file = markers.next();
    let names = markers.take_while(move |name| Some(*name) != main_file);
    names.filter(|name| !name.starts_with(b"<")).map(|name| vec![unescape(name).into()])
}

/// The source that preprocessed text was made from, and that clang names its output after.
pub fn first_marked_file(preprocessed: &[u8]) -> Option<PathBuf> {
    Some(unescape(marked_file(preprocessed.lines().next()?)?).into())
}

fn marked_file(line: &[u8]) -> Option<&[u8]> {
    Some(line.strip_prefix(b"# ")?.split_once_str(" \"")?.1.rsplit_once_str("\"")?.0)
}

/// Where the files of `-include` and `-imacros` may be. The list leaves them out.
pub fn forced(job: &Cc1) -> Vec<PathBuf> {
    let names = job.values("-include").chain(job.values("-imacros"));
    names.filter_map(|name| find(job, name, Some(Path::new(".")), &SYSTEM_FOLDER_FLAGS)).collect()
}

/// The headers, other than the C and C++ libraries', that `text`, the file at `path`, seems to include.
/// This is a guess, since it knows no macro: a right one saves a compile.
pub fn guessed(job: &Cc1, path: &Path, text: &[u8]) -> Vec<PathBuf> {
    let own_folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let header = |at: usize| {
        let (&opener, rest) = text[at + "#include".len()..].trim_ascii_start().split_first()?;
        let name = &rest[..rest.find_byteset(b"\">\n")?];
        let system: &[_] =
            if name.starts_with(b"hip/") { &SYSTEM_FOLDER_FLAGS } else { &LIBRARY_FOLDER_FLAGS };
        b"\"<"
            .contains(&opener)
            .then(|| find(job, OsStr::from_bytes(name), (opener == b'"').then_some(own_folder), system))?
    };
    text.find_iter("#include").filter_map(header).collect()
}

/// `own_folder` is given for a name in quotes.
fn find(job: &Cc1, name: &OsStr, own_folder: Option<&Path>, system_folder_flags: &[&str]) -> Option<PathBuf> {
    let flags =
        own_folder.map(|_| "-iquote").into_iter().chain(["-I"]).chain(system_folder_flags.iter().copied());
    let folders = own_folder.into_iter().chain(flags.flat_map(|flag| job.values(flag).map(Path::new)));
    folders.map(|folder| folder.join(name)).find(|path| job.locate(path).is_file())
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
