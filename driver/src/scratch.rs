//! One private folder for all of a run's temporary files, clang's own included.

use std::fs;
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
        use std::os::unix::fs::PermissionsExt;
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
        let path = self.reserve(name);
        fs::write(&path, contents).with_context(|| format!("cannot write '{}'", path.display()))?;
        Ok(path)
    }
}
