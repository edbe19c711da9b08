//! Gathers the reports of a command's jobs into one file for each of its inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use atomicc_rewrite::report::Report;

use super::plan::Step;
use crate::args::{CommandLine, Reporting};
use crate::cc1::{Action, Cc1};
use crate::report::saved;
use crate::report::sources::absolute;

pub struct Reports {
    /// For each step, the file that still waits for its report.
    places: Vec<Option<PathBuf>>,
    files: BTreeMap<PathBuf, Report>,
}

impl Reports {
    /// Removes the files that an earlier build left, which would be stale if this one failed.
    pub fn new(steps: &[Step], command_line: &CommandLine) -> Reports {
        let output =
            Path::new(command_line.values("-o").last().filter(|&path| path != "-").unwrap_or(".".as_ref()));
        let is_named_by_architecture = command_line.values("-o").next().is_none()
            && command_line.options().any(|option| option.ends_with("-device-only"));
        let jobs = steps.iter().filter_map(|step| step.cc1.as_ref());
        let architectures = Vec::from_iter(BTreeSet::from_iter(jobs.map(Cc1::architecture)));
        let mut files = BTreeMap::new();
        let mut place = |step: &Step| {
            let job = step.cc1.as_ref().filter(|job| job.action() == Action::GenerateCode)?;
            let Reporting::Folder(folder) = command_line.for_job(job).reporting else { return None };
            // With `-save-temps` a job reads what an earlier one made of the source.
            let maker = |step: &&Step| {
                steps.iter().find(|other| {
                    other.output.is_some()
                        && other.output == step.cc1.as_ref().and_then(|job| job.input())
                        && !std::ptr::eq(*other, *step)
                })
            };
            let first = std::iter::successors(Some(step), maker).take(steps.len()).last()?.cc1.as_ref()?;
            // The output may not exist yet, and its name must not depend on that.
            let output = std::path::absolute(job.locate(output)).ok()?;
            let mut output = absolute(output.parent()?).join(output.file_name().unwrap_or_default());
            output.extend(is_named_by_architecture.then(|| architectures.join(",")));
            let source = absolute(&first.locate(first.input()?));
            let path = saved::path(&job.locate(&folder), &source, &output);
            let [source, output] = [source, output].map(|path| path.to_string_lossy().into_owned());
            files.entry(path.clone()).or_insert_with(|| Report { source, output, ..Report::default() });
            Some(path)
        };
        let places = steps.iter().map(&mut place).collect();
        files.keys().for_each(|path| _ = fs::remove_file(path));
        Reports { places, files }
    }

    /// For a step that succeeded.
    pub fn add(&mut self, step: usize, report: Report) {
        if let Some(file) = self.places[step].take().and_then(|path| self.files.get_mut(&path)) {
            file.append(report);
        }
    }

    /// A file that lacks one of its jobs is not written.
    pub fn save(mut self) -> Result<()> {
        self.places.iter().flatten().for_each(|path| _ = self.files.remove(path));
        self.files.iter().try_for_each(|(path, report)| saved::write(path, report))
    }
}
