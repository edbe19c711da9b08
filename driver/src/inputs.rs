//! What the jobs of one input file share.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

#[derive(Default)]
struct Input {
    drained: Option<Vec<u8>>,
    surprises: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Inputs(Mutex<HashMap<PathBuf, Input>>);

impl Inputs {
    fn with<T>(&self, input: &Path, action: impl FnOnce(&mut Input) -> T) -> T {
        action(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(input.to_owned()).or_default())
    }

    /// The text of an input that can be read only once.
    pub fn drain(&self, input: &Path, read: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        self.with(input, |known| {
            let text = known.drained.take().map_or_else(read, Ok)?;
            Ok(known.drained.insert(text).clone())
        })
    }

    /// The headers of ours that an earlier run met unforeseen.
    pub fn surprises(&self, input: &Path) -> Vec<PathBuf> {
        self.with(input, |known| known.surprises.clone())
    }

    pub fn add_surprise(&self, input: &Path, header: PathBuf) {
        self.with(input, |known| known.surprises.push(header));
    }
}
