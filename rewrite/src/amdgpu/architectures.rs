//! What each architecture's memory atomics can do, as LLVM 22 describes it.

use super::assembly::{self, Dialect};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// Below system scope, every atomic works on fine-grained and remote memory.
    CoherentAtAgentScope,
    /// The float add keeps denormals.
    KeepsDenormals,
    AddF32WithoutResult,
    AddF32,
    /// The float add takes a generic pointer too.
    FlatAddF32,
    AddF64,
    MinMaxF32,
    MinMaxF64,
}

#[derive(Debug)]
pub struct Architecture {
    names: &'static [&'static str],
    features: &'static [Feature],
    /// Needed where instructions carry their scope, or where some backend has to be given assembly.
    pub dialect: Option<&'static Dialect>,
}

use Feature::*;

const ARCHITECTURES: [Architecture; 7] = [
    Architecture {
        names: &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"],
        features: &[],
        dialect: None,
    },
    Architecture { names: &["gfx908"], features: &[AddF32WithoutResult], dialect: None },
    Architecture { names: &["gfx90a"], features: &[AddF32, AddF64, MinMaxF64], dialect: None },
    Architecture {
        names: &["gfx942", "gfx950"],
        features: &[CoherentAtAgentScope, KeepsDenormals, AddF32, FlatAddF32, AddF64, MinMaxF64],
        dialect: Some(&assembly::GFX940),
    },
    Architecture {
        names: &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"],
        features: &[MinMaxF32, MinMaxF64],
        dialect: None,
    },
    Architecture {
        names: &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"],
        features: &[KeepsDenormals, AddF32, FlatAddF32, MinMaxF32],
        dialect: Some(&assembly::GFX11),
    },
    Architecture {
        names: &["gfx1200", "gfx1201"],
        features: &[CoherentAtAgentScope, KeepsDenormals, AddF32, FlatAddF32, MinMaxF32],
        dialect: Some(&assembly::GFX12),
    },
];

/// All that we assume of any other architecture.
const UNKNOWN: Architecture = Architecture { names: &[], features: &[], dialect: None };

impl Architecture {
    pub fn named(name: &str) -> &'static Architecture {
        ARCHITECTURES.iter().find(|architecture| architecture.names.contains(&name)).unwrap_or(&UNKNOWN)
    }

    pub fn is_known(&self) -> bool {
        !self.names.is_empty()
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
