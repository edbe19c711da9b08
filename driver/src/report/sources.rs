//! The source files that a report speaks of.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use atomicc_rewrite::report::Sources;
use bstr::ByteSlice;
use path_clean::PathClean;

use crate::cc1::Cc1;
use crate::includes::SYSTEM_FOLDER_FLAGS;

const PREFIX_MAP: &str = "-fdebug-prefix-map=";

/// Reads each file once.
#[derive(Default)]
pub struct Lines(RefCell<HashMap<PathBuf, Rc<[Vec<u8>]>>>);

impl Lines {
    /// There are none unless it is a regular file.
    pub fn of(&self, file: &Path) -> Rc<[Vec<u8>]> {
        let read = || {
            let text = file.is_file().then(|| fs::read(file).ok()).flatten().unwrap_or_default();
            text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).lines().map(<[u8]>::to_vec).collect()
        };
        self.0.borrow_mut().entry(file.to_owned()).or_insert_with(read).clone()
    }
}

pub struct JobSources<'a> {
    job: &'a Cc1<'a>,
    pub input: PathBuf,
    system_folders: Vec<PathBuf>,
    located: RefCell<HashMap<PathBuf, PathBuf>>,
    system_headers: RefCell<HashMap<PathBuf, bool>>,
    lines: Lines,
}

/// One name for a file however it was reached, so that the compiles of a build agree on it.
pub fn absolute(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned()).clean()
}

impl<'a> JobSources<'a> {
    pub fn new(job: &'a Cc1) -> Self {
        let find = |path: &Path| absolute(&job.locate(path));
        let input = find(job.input().unwrap_or(Path::new("-")));
        let folders = SYSTEM_FOLDER_FLAGS.iter().flat_map(|flag| job.values(flag));
        let system_folders = folders.map(|folder| find(folder.as_ref())).collect();
        JobSources {
            job,
            input,
            system_folders,
            located: RefCell::default(),
            system_headers: RefCell::default(),
            lines: Lines::default(),
        }
    }

    /// The paths that `recorded` may have been before `-ffile-prefix-map` changed it.
    fn unmapped(&self, recorded: &Path) -> impl Iterator<Item = PathBuf> {
        let maps = self
            .job
            .job
            .arguments
            .iter()
            .rev()
            .filter_map(|argument| argument.as_bytes().strip_prefix(PREFIX_MAP.as_bytes()));
        maps.filter_map(|map| map.split_once_str("=")).filter_map(move |(old, new)| {
            let rest = recorded.as_os_str().as_bytes().strip_prefix(new)?;
            Some(OsStr::from_bytes(&[old, b"/", rest].concat()).into())
        })
    }
}

impl Sources for JobSources<'_> {
    fn locate(&self, recorded: &Path) -> PathBuf {
        let find = || {
            let mut candidates =
                self.unmapped(recorded).chain([recorded.to_owned()]).map(|path| self.job.locate(&path));
            absolute(&candidates.find(|path| path.is_file()).unwrap_or_else(|| recorded.to_owned()))
        };
        self.located.borrow_mut().entry(recorded.to_owned()).or_insert_with(find).clone()
    }

    /// A folder that holds the input is the user's, whatever flag names it.
    fn is_system_header(&self, file: &Path) -> bool {
        let is_pragma = |line: &Vec<u8>| {
            line.trim_start().starts_with(b"#")
                && line.contains_str("pragma")
                && line.contains_str("system_header")
        };
        let judge = || {
            self.system_folders
                .iter()
                .any(|folder| file.starts_with(folder) && !self.input.starts_with(folder))
                || (file != self.input && self.lines.of(file).iter().any(is_pragma))
        };
        *self.system_headers.borrow_mut().entry(file.to_owned()).or_insert_with(judge)
    }

    fn line(&self, file: &Path, number: usize) -> Option<Vec<u8>> {
        self.lines.of(file).get(number.checked_sub(1)?).cloned()
    }
}
