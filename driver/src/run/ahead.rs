//! A compile that starts before its turn writes only temporary files. They take their places in clang's order,
//! so the files that a command leaves are the same as if its jobs had run one by one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use atomicc_rewrite::embed;

use crate::cc1::Cc1;
use crate::jobs::Job;
use crate::scratch::{Scratch, replace};

/// With these, more of an object than one section depends on the device code.
const READ_DEVICE_CODE: [&str; 4] = ["-fsanitize=", "-mcmodel=", "-fembed-bitcode=", "-ffat-lto-objects"];

/// How a compile gets by without the device code that is still being made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StandIn {
    /// It runs to the end, and the code is put into its object afterwards.
    Placeholder,
    /// It waits after its front end, until the code comes on its standard input.
    Pipe,
}

impl StandIn {
    pub fn for_job(job: &Cc1) -> Option<StandIn> {
        let is_plain_object = job.has("-emit-obj")
            && job.triple().contains("-linux")
            && !READ_DEVICE_CODE.iter().any(|flag| job.has_prefixed(flag))
            && job.job.output().is_some_and(|output| !is_stream(output));
        let reads_standard_input = job.input().is_none_or(|input| input == "-" || input.starts_with("/dev"));
        if is_plain_object {
            Some(StandIn::Placeholder)
        } else {
            (!reads_standard_input).then_some(StandIn::Pipe)
        }
    }
}

/// Several jobs may write these at once: the first is captured, and the second discards.
fn is_stream(path: &Path) -> bool {
    path == "-" || path == "/dev/null"
}

/// What remains to be done when the compile's turn comes.
#[derive(Default)]
pub struct Delivery {
    /// Each is a temporary file and its place.
    side_outputs: Vec<(PathBuf, PathBuf)>,
    output: Option<(PathBuf, PathBuf)>,
    /// For the placeholder.
    device_code: Option<PathBuf>,
}

impl Delivery {
    /// Also returns the job to run in place of `job`.
    pub fn arrange(job: &Cc1, stand_in: Option<StandIn>, scratch: &Scratch) -> Result<(Job, Delivery)> {
        let mut delivery = Delivery::default();
        let device_code = match stand_in {
            Some(StandIn::Placeholder) => {
                delivery.device_code = job.device_code().map(Path::to_owned);
                Some(scratch.write("placeholder", embed::PLACEHOLDER)?)
            }
            Some(StandIn::Pipe) => Some("/dev/stdin".into()),
            None => None,
        };
        let moved = job.with_files(device_code.as_deref(), |place, is_output| {
            let needs_placeholder_replaced = is_output && delivery.device_code.is_some();
            if is_stream(place) || (place.starts_with(scratch.path()) && !needs_placeholder_replaced) {
                return place.to_owned();
            }
            let pair = (scratch.reserve("ahead"), job.locate(place));
            let temporary = pair.0.clone();
            if is_output {
                delivery.output = Some(pair)
            } else {
                delivery.side_outputs.push(pair)
            }
            temporary
        });
        Ok((moved, delivery))
    }

    pub fn holds_output(&self) -> bool {
        self.output.is_some()
    }

    /// After an error the job is run again, so that clang has the last word.
    pub fn deliver(&self, has_succeeded: bool) -> Result<()> {
        for (temporary, place) in self.side_outputs.iter().filter(|(temporary, _)| temporary.exists()) {
            fs::write(place, fs::read(temporary)?)?;
        }
        let Some((temporary, place)) = self.output.as_ref().filter(|_| has_succeeded) else { return Ok(()) };
        let mut bytes = fs::read(temporary)?;
        if let Some(path) = &self.device_code {
            bytes = embed::replace_placeholder(&bytes, &fs::read(path)?).context("an unknown layout")?;
        }
        Ok(replace(place, &bytes)?)
    }
}
