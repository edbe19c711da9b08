//! The arguments that make clang read our text under a file's name.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use atomicc_rewrite::source;
use bstr::ByteSlice;

use crate::cc1::Cc1;
use crate::scratch::Scratch;

/// Clang leaves a file of this name out of depfiles.
const PRELUDE_NAME: &str = "<built-in>";

const ALLOW_LINE_MARKERS: &str = "#if __has_warning(\"-Wgnu-line-marker\")\n#pragma clang diagnostic ignored \"-Wgnu-line-marker\"\n#endif\n";

pub struct Remaps<'a> {
    pub arguments: Vec<OsString>,
    pub scratch: &'a Scratch,
}

impl Remaps<'_> {
    fn add(&mut self, name: &Path, replacement: &Path) {
        self.arguments.extend([
            "-remap-file".into(),
            [name.as_os_str(), replacement.as_os_str()].join(OsStr::new(";")),
        ]);
    }

    /// The text may have any length, and clang takes the file to be from 1970.
    pub fn add_virtual(&mut self, name: &Path, text: &[u8]) -> Result<()> {
        self.add(name, &self.scratch.write("source", text)?);
        Ok(())
    }

    /// The file keeps its time, for `__TIMESTAMP__` and for precompiled headers.
    pub fn add_real(&mut self, job: &Cc1, path: &Path, text: &[u8]) -> Result<()> {
        let mut name = path.to_owned();
        // Any name of the same file will do.
        if has_separator(path) {
            name = self.scratch.reserve("link");
            std::os::unix::fs::symlink(std::path::absolute(job.locate(path))?, &name)?;
        }
        // As a replacement it is looked up on disk, and clang keeps what it finds there.
        self.add(&name, path);
        self.add_virtual(&name, text)
    }

    pub fn add_prelude(&mut self, job: &Cc1, definitions: &[(String, String)]) -> Result<()> {
        // A precompiled header or module would depend on the file, but keeps the text of its command line.
        if job.precompiles() {
            self.arguments.extend(definitions.iter().map(|(name, body)| format!("-D{name}={body}").into()));
            return Ok(());
        }
        let mut prelude = source::prelude(definitions);
        if job.language_before_preprocessing().is_some() {
            prelude += ALLOW_LINE_MARKERS;
        }
        self.add_virtual(&Path::new(".").join(PRELUDE_NAME), prelude.as_bytes())?;
        self.arguments.extend(["-include".into(), PRELUDE_NAME.into()]);
        Ok(())
    }
}

/// Whether diagnostics point into the prelude, or into the options that stand in for it.
pub fn mentions_prelude(diagnostics: &[u8]) -> bool {
    diagnostics.contains_str(format!("./{PRELUDE_NAME}:")) || diagnostics.contains_str(source::MARKS_WITNESS)
}

/// The flag splits its value there.
pub fn has_separator(path: &Path) -> bool {
    path.as_os_str().as_bytes().contains(&b';')
}
