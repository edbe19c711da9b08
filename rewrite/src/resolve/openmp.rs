//! Blocks around `#pragma omp target`. Only the host's IR has their markers.

use std::collections::HashMap;

use atomicc_parser::Options;

use super::outline::{Outline, Outlines};
use crate::Error;
use crate::api;
use crate::ir::Module;
use crate::ir::lex::symbols;

/// The options around each target region, by the name of its kernel.
#[derive(Debug, Default, Clone)]
pub struct TargetRegions(HashMap<String, Options>);

impl TargetRegions {
    pub(super) fn around(&self, kernel: &str) -> Options {
        self.0.get(kernel).copied().unwrap_or_default()
    }
}

pub fn target_regions(host_ir: &str) -> Result<TargetRegions, Error> {
    let module = Module::parse(host_ir);
    let outlines = Outlines::read(&module, |block| block)?;
    let mut regions = TargetRegions::default();
    let mut visited: HashMap<usize, Options> = HashMap::new();
    let mut pending: Vec<_> = outlines.by_entity.keys().map(|&entity| (entity, Options::default())).collect();
    while let Some((entity, around)) = pending.pop() {
        // An outlined function has one parent, so its options only ever gain keys.
        let known = visited.get(&entity).copied();
        let around = around.over(known.unwrap_or_default());
        if known == Some(around) {
            continue;
        }
        visited.insert(entity, around);
        let plain = Outline::plain(module.entities[entity].text);
        let outline = outlines.by_entity.get(&entity).unwrap_or(&plain);
        for (index, line) in outline.function.lines.iter().enumerate() {
            let options = outline.options(index).over(around);
            for name in symbols(line, b'@').map(|name| &line[name]) {
                if let Some(kernel) = name.strip_prefix("@.").and_then(|name| name.strip_suffix(".region_id"))
                {
                    regions.0.insert(format!("@{kernel}"), options);
                } else if api::is_outlined(name) {
                    pending.extend(module.index_of(name).map(|outlined| (outlined, options)));
                }
            }
        }
    }
    Ok(regions)
}
