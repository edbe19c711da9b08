//! The user's cache folder. Anything in it may be deleted at any time.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// The path of the entry for `key`. Its folder exists, and is private.
pub fn file(kind: &str, key: &[u8]) -> Result<PathBuf> {
    let folder = dirs::cache_dir().context("there is no home folder")?.join("atomicc");
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .with_context(|| format!("cannot make '{}'", folder.display()))?;
    Ok(folder.join(format!("{kind}-{:x}", md5::compute(key))))
}
