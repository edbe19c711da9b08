//! What is to become of a read's gradient, and the source location that carries that through Enzyme.
//!
//! A mark is the discriminator of a scope made for it, so the read keeps its line. Where the optimiser merges two
//! locations, it takes the scope around both, which has no mark.

use std::collections::HashMap;

use atomicc_parser::Options;

use crate::ir::locations::field;
use crate::ir::{Function, Header, Module, Patch, attachment, opcode, with_attachment};

/// No discriminator of clang's is as large.
const FIRST: usize = 0x7A70_0000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// No other thread reads the element.
    Exclusive,
    Shared,
    /// It may be through an annotated pointer. The text says why we cannot tell.
    InDoubt(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mark {
    pub access: Access,
    pub options: Options,
}

#[derive(Default)]
pub struct Marks {
    all: Vec<Mark>,
    numbers: HashMap<Mark, usize>,
    /// The file and the compile unit of the subprograms that we add.
    unit: Option<(String, String)>,
}

impl Marks {
    /// `line` with a location that carries `mark`.
    pub fn put(&mut self, mark: Mark, line: &str, subprogram: &str, patch: &mut Patch) -> String {
        let number = *self.numbers.entry(mark).or_insert_with(|| {
            self.all.push(mark);
            self.all.len() - 1
        });
        let location =
            attachment(line, "!dbg").and_then(|reference| patch.metadata(reference)).unwrap_or_default();
        let scope = field(location, "scope").unwrap_or(subprogram);
        let copy =
            |node, name| field(node, name).map(|value| format!("{name}: {value}, ")).unwrap_or_default();
        let file = copy(patch.metadata(scope).unwrap_or_default(), "file");
        let place = ["line", "column", "inlinedAt"].map(|name| copy(location, name)).concat();
        let scope = patch.add_metadata(&format!(
            "!DILexicalBlockFile(scope: {scope}, {file}discriminator: {})",
            FIRST + number
        ));
        with_attachment(
            line,
            "!dbg",
            Some(&patch.add_metadata(&format!("!DILocation({place}scope: {scope})"))),
        )
    }

    /// With its number.
    pub fn get(&self, line: &str, module: &Module) -> Option<(usize, Mark)> {
        let location = module.metadata(attachment(line, "!dbg")?)?;
        let number = number(module.metadata(field(location, "scope")?)?)?;
        Some((number, *self.all.get(number)?))
    }

    /// Returns the function's subprogram, which it is given if it has none, as from a producer other than clang.
    pub fn subprogram(&mut self, function: &mut Function, patch: &mut Patch) -> String {
        if let Some(subprogram) = Header(&function.header).subprogram() {
            return subprogram.to_owned();
        }
        let (file, unit) = self.unit.get_or_insert_with(|| add_unit(patch));
        let subprogram = patch.add_metadata(&format!(
            "distinct !DISubprogram(file: {file}, type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, unit: {unit})"
        ));
        let location = patch.add_metadata(&format!("!DILocation(scope: {subprogram})"));
        function.header =
            format!("{} !dbg {subprogram} {{", function.header.trim_end_matches('{').trim_end()).into();
        // What was inlined here has locations in other subprograms.
        let has_locations = function.lines.iter().any(|line| line.contains(", !dbg "));
        for line in &mut function.lines {
            if line.trim_start().starts_with("#dbg_") || line.contains(" @llvm.dbg.") {
                *line = "".into();
            }
            let is_call = opcode(line) == "call" || line.trim_start().starts_with("to label ");
            *line = with_attachment(line, "!dbg", is_call.then_some(&location)).into();
            if has_locations {
                *line = with_attachment(line, "!llvm.loop", None).into();
            }
        }
        subprogram
    }
}

fn number(scope: &str) -> Option<usize> {
    let scope = Some(scope).filter(|scope| scope.contains("!DILexicalBlockFile("))?;
    field(scope, "discriminator")?.parse::<usize>().ok()?.checked_sub(FIRST)
}

fn add_unit(patch: &mut Patch) -> (String, String) {
    const VERSION: &str = "!\"Debug Info Version\"";
    let file = patch.add_metadata("!DIFile(filename: \"unknown\", directory: \"\")");
    let unit = patch.add_metadata(&format!(
        "distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: NoDebug)"
    ));
    // A second definition of named metadata adds to the first.
    patch.append(format!("!llvm.dbg.cu = !{{{unit}}}"));
    if !patch.module.all_metadata().iter().any(|node| node.contains(VERSION)) {
        let flag = patch.add_metadata(&format!("!{{i32 2, {VERSION}, i32 3}}"));
        patch.append(format!("!llvm.module.flags = !{{{flag}}}"));
    }
    (file, unit)
}

/// Leaves the locations as they were.
pub fn remove(patch: &mut Patch) {
    for node in patch.module.all_metadata() {
        if let Some(number) = number(node) {
            patch.redefine(
                node,
                node.replace(&format!("discriminator: {}", FIRST + number), "discriminator: 0"),
            );
        }
    }
}
