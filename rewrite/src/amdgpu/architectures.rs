//! What each architecture's memory atomics can do, as LLVM 22 describes it.

use super::assembly::{self, Dialect};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// Below system scope, every atomic works on fine-grained and remote memory.
    CoherentAtAgentScope,
    /// The float add keeps denormals.
    KeepsDenormals,
    /// The adds of a float and of a pair of halves exist, but return nothing.
    AddWithoutResult,
    AddF32,
    AddF16Pair,
    AddBf16Pair,
    /// The 32-bit adds take a generic pointer too.
    FlatAdd,
    AddF64,
    MinMaxF32,
    MinMaxF64,
}

#[derive(Debug)]
pub struct Architecture {
    /// With spaces between them.
    names: &'static str,
    features: &'static [Feature],
    /// Needed where instructions carry their scope, or where some backend has to be given assembly.
    pub dialect: Option<&'static Dialect>,
}

use Feature::*;

const ARCHITECTURES: [Architecture; 7] = [
    Architecture {
        names: "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c gfx9-generic",
        features: &[],
        dialect: None,
    },
    Architecture { names: "gfx908", features: &[AddWithoutResult], dialect: None },
    Architecture { names: "gfx90a", features: &[AddF32, AddF16Pair, AddF64, MinMaxF64], dialect: None },
    Architecture {
        names: "gfx940 gfx941 gfx942 gfx950 gfx9-4-generic",
        features: &[
            CoherentAtAgentScope,
            KeepsDenormals,
            AddF32,
            AddF16Pair,
            AddBf16Pair,
            FlatAdd,
            AddF64,
            MinMaxF64,
        ],
        dialect: Some(&assembly::GFX940),
    },
    Architecture {
        names: "gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic \
                gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic",
        features: &[MinMaxF32, MinMaxF64],
        dialect: None,
    },
    Architecture {
        names: "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx11-generic",
        features: &[KeepsDenormals, AddF32, FlatAdd, MinMaxF32],
        dialect: Some(&assembly::GFX11),
    },
    Architecture {
        names: "gfx1200 gfx1201 gfx12-generic",
        features: &[
            CoherentAtAgentScope,
            KeepsDenormals,
            AddF32,
            AddF16Pair,
            AddBf16Pair,
            FlatAdd,
            MinMaxF32,
        ],
        dialect: Some(&assembly::GFX12),
    },
];

/// All that we assume of any other architecture.
const UNKNOWN: Architecture = Architecture { names: "", features: &[], dialect: None };

impl Architecture {
    pub fn named(name: &str) -> &'static Architecture {
        ARCHITECTURES
            .iter()
            .find(|architecture| architecture.names.split(' ').any(|known| known == name))
            .unwrap_or(&UNKNOWN)
    }

    pub fn is_known(&self) -> bool {
        !self.names.is_empty()
    }

    /// Whether it has a minimum and a maximum of this floating-point type.
    pub fn has_extremes(&self, ty: &str) -> bool {
        (ty == "float" && self.has(MinMaxF32)) || (ty == "double" && self.has(MinMaxF64))
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
