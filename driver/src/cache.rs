//! The user's cache folder. Anything in it may be deleted at any time.

use std::fs::DirBuilder;
use std::io::Write;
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

/// A file with these contents that outlives this run, and whose time never changes.
pub fn lasting_file(kind: &str, contents: &[u8]) -> Result<PathBuf> {
    let path = file(kind, contents)?;
    if !std::fs::read(&path).is_ok_and(|found| found == contents) {
        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        new.write_all(contents)?;
        new.as_file().set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1))?;
        new.persist(&path)?;
    }
    Ok(path)
}
