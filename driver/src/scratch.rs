//! One private folder for all of a run's temporary files, clang's own included.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};

use crate::process::{self, Unfinished};

pub struct Scratch {
    folder: Unfinished,
    files: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Result<Scratch> {
        process::handle_signals()?;
        let create = || {
            Ok(tempfile::Builder::new()
                .prefix("atomicc-")
                .permissions(fs::Permissions::from_mode(0o700))
                .tempdir()?
                .keep())
        };
        let folder = Unfinished::create(create).context("cannot make a temporary folder")?;
        Ok(Scratch { folder, files: AtomicUsize::new(0) })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A path that no other call returns.
    pub fn reserve(&self, name: &str) -> PathBuf {
        self.path().join(format!("{}.{name}", self.files.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let write = |file: &mut dyn Write| file.write_all(contents).context("cannot write a temporary file");
        Ok(self.write_with(name, write)?.0)
    }

    /// Returns the new file, and what `write` returns.
    pub fn write_with<T>(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<(PathBuf, T)> {
        let path = self.reserve(name);
        let complaint = || format!("cannot write '{}'", path.display());
        let mut file = BufWriter::with_capacity(1 << 16, fs::File::create(&path).with_context(complaint)?);
        let result = write(&mut file)?;
        file.flush().with_context(complaint)?;
        Ok((path, result))
    }
}

/// As clang does it: a regular file appears whole or not at all, and anything else is written to.
pub fn replace(place: &Path, bytes: &[u8]) -> io::Result<()> {
    if place.metadata().is_ok_and(|found| !found.is_file()) {
        return fs::write(place, bytes);
    }
    let partial = Unfinished::create(|| {
        let mut builder = tempfile::Builder::new();
        let file =
            builder.permissions(fs::Permissions::from_mode(0o666)).tempfile_in(place.with_file_name("."))?;
        Ok(file.keep()?.1)
    })?;
    fs::OpenOptions::new().write(true).open(partial.path())?.write_all(bytes)?;
    fs::rename(partial.path(), place)?;
    partial.keep();
    Ok(())
}
