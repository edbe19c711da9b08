//! Which of a listing's jobs wait for which.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::cc1::Cc1;
use crate::jobs::Job;

pub struct Step<'a> {
    pub job: &'a Job,
    pub cc1: Option<Cc1<'a>>,
    pub output: Option<&'a Path>,
    /// The earlier steps whose outputs it reads.
    pub needs: Vec<usize>,
    /// The one of those that makes the device code which this step only copies into its output.
    pub embeds: Option<usize>,
    /// It may start before all earlier steps are through.
    pub may_run_ahead: bool,
    /// Clang's driver skips it after any failure, and not only after one that it depends on.
    pub is_offloading: bool,
}

pub fn steps<'a>(jobs: &'a [Job], temporaries: &Path) -> Vec<Step<'a>> {
    let mut makers: HashMap<PathBuf, usize> = HashMap::new();
    let mut steps: Vec<Step> = Vec::new();
    let mut has_offloading = false;
    for (index, job) in jobs.iter().enumerate() {
        let cc1 = job.is_cc1().then(|| Cc1::parse(job));
        let output = job.output();

        let mut needs: Vec<_> = job
            .paths()
            .filter(|&path| Some(path) != output)
            .filter_map(|path| makers.get(path).copied())
            .collect();
        needs.sort_unstable();
        needs.dedup();
        let embeds = cc1.as_ref().and_then(Cc1::device_code).and_then(|path| makers.get(path).copied());
        let may_run_ahead = match &cc1 {
            Some(cc1) => cc1.has_movable_outputs(),
            None => job.names_all_inputs() && output.is_some_and(|path| path.starts_with(temporaries)),
        };
        has_offloading |= cc1.as_ref().is_some_and(Cc1::is_cuda_or_hip);
        let is_offloading =
            has_offloading && (embeds.is_some() || cc1.as_ref().is_none_or(Cc1::is_cuda_or_hip));
        makers.extend(
            output.filter(|&path| path != "-" && path != "/dev/null").map(|path| (path.to_owned(), index)),
        );
        steps.push(Step { job, cc1, output, needs, embeds, may_run_ahead, is_offloading });
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn architectures_are_independent_and_the_host_only_embeds() {
        let jobs = [
            "clang -cc1 -fcuda-is-device -S -o /t/70.s -x cuda a.cu",
            "ptxas --output-file /t/70.o /t/70.s",
            "clang -cc1 -fcuda-is-device -S -o /t/80.s -x cuda a.cu",
            "ptxas --output-file /t/80.o /t/80.s",
            "fatbinary --create /t/all --image=profile=sm_70,file=/t/70.o --image=file=/t/80.o,sm=80",
            "clang -cc1 -emit-obj -fcuda-include-gpubinary /t/all -o /t/a.o -x cuda a.cu",
            "ld -o /t/app /t/a.o",
        ]
        .map(|line| {
            let (program, arguments) = line.split_once(' ').unwrap();
            Job::new(program.into(), arguments.split(' ').map(Into::into).collect())
        });
        let steps = steps(&jobs, "/t".as_ref());
        let needs: Vec<_> = steps.iter().map(|step| &step.needs[..]).collect();
        assert_eq!(needs, [&[][..], &[0], &[], &[2], &[1, 3], &[4], &[5]]);
        assert_eq!(steps[5].embeds, Some(4));
        assert!(steps[..6].iter().all(|step| step.may_run_ahead) && !steps[6].may_run_ahead);
    }
}
