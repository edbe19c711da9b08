//! The user's cache folder. Anything in it may be deleted at any time.

use std::fs::{DirBuilder, Metadata};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// It changes whenever a file is written or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version([u64; 2], [i64; 2]);

impl Version {
    pub fn of(file: &Metadata) -> Version {
        Version([file.ino(), file.len()], [file.ctime(), file.ctime_nsec()])
    }
}

/// The path of the entry for `key`. Its folder exists, and is private.
pub fn file(kind: &str, key: &[u8]) -> Result<PathBuf> {
    let folder = dirs::cache_dir().context("there is no home folder")?.join("atomicc");
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .with_context(|| format!("cannot make '{}'", folder.display()))?;
    // Its entries choose instructions, and some are run.
    let found = folder.metadata()?;
    let is_private = found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o022 == 0;
    ensure!(is_private, "'{}' is not used, since another user can write there", folder.display());
    Ok(folder.join(format!("{kind}-{:x}", md5::compute(key))))
}
