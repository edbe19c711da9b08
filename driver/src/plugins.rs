//! The plugins that a job loads, judged by the names in their code.

use std::ffi::{OsStr, OsString};
use std::fs;

use bstr::ByteSlice;

use crate::cc1::Cc1;

/// Enzyme's own clean-up merges atomics, and loses what tells them apart.
pub const ENZYME_CLEAN_UP: &str = "enzyme-postopt";

pub struct Plugin {
    pub path: OsString,
    /// It has passes, but `-fplugin=` adds them only to a compile of source.
    pub is_idle_on_ir: bool,
    pub is_enzyme: bool,
    pub has_clean_up: bool,
}

impl Plugin {
    /// Those that have passes.
    pub fn all(job: &Cc1) -> Vec<Plugin> {
        let named: Vec<_> = job.values("-fpass-plugin=").collect();
        let loaded = job.values("-load").filter(|path| !named.contains(path));
        let read = |path: &OsStr| {
            let code = fs::read(job.locate(path.as_ref())).unwrap_or_default();
            let is_named = named.contains(&path);
            (is_named || code.contains_str("llvmGetPassPluginInfo")).then(|| Plugin {
                path: path.to_owned(),
                is_idle_on_ir: !is_named,
                is_enzyme: [path.as_encoded_bytes(), &code].iter().any(|text| text.contains_str("nzyme")),
                has_clean_up: code.contains_str(ENZYME_CLEAN_UP),
            })
        };
        named.iter().copied().chain(loaded).filter_map(read).collect()
    }

    /// The argument that runs its passes.
    pub fn for_passes(&self) -> OsString {
        ["-fpass-plugin=".as_ref(), &*self.path].join(OsStr::new(""))
    }
}
