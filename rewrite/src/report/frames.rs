//! Where an instruction was written, and the calls that were inlined on the way to it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use super::Sources;
use crate::api::{Api, display_name};
use crate::ir::lex::bare_name;
use crate::ir::locations::Node;
use crate::ir::{Call, Entity, Kind, Module};
use crate::resolve::performs_atomic;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Frame {
    /// With its `@`.
    pub symbol: String,
    /// What the user calls that function.
    pub function: String,
    /// `None` in a function that has no locations.
    pub place: Option<Place>,
}

impl Frame {
    fn without_place(symbol: &str) -> Frame {
        Frame { symbol: symbol.into(), function: function_name(symbol, ""), place: None }
    }
}

/// A function's name as debug information has it, its file and its line. Inlining leaves no more of it.
type Signature<'a> = [&'a str; 3];

/// The calls and atomics at each line and column.
type Lines<'a> = HashMap<(usize, usize), Vec<&'a str>>;

pub struct Frames<'a> {
    unoptimised: &'a Module<'a>,
    optimised: &'a Module<'a>,
    sources: &'a dyn Sources,
    functions: HashMap<Signature<'a>, &'a Entity<'a>>,
    /// For each unoptimised function that has been looked into.
    lines: RefCell<HashMap<&'a str, Lines<'a>>>,
}

impl<'a> Frames<'a> {
    pub fn new(unoptimised: &'a Module<'a>, optimised: &'a Module<'a>, sources: &'a dyn Sources) -> Self {
        let signed = |entity| Some((signature(&Node::subprogram_of(unoptimised, entity)?), entity));
        let functions = unoptimised.entities.iter().filter_map(signed).collect();
        Frames { unoptimised, optimised, sources, functions, lines: RefCell::default() }
    }

    /// From the innermost. `function` is the symbol to name if the line has no location.
    pub fn of(&self, line: &str, function: &str) -> Vec<Frame> {
        // An instruction that has lost its location is put at the head of its function.
        let head = || Node::subprogram_of(self.optimised, self.optimised.entity(function)?);
        let first = Node::location_of(self.optimised, line).or_else(head);
        let mut frames = Vec::new();
        for location in std::iter::successors(first, |location| location.child("inlinedAt")) {
            let Some(subprogram) = location.scopes().find(|scope| scope.text.contains("!DISubprogram("))
            else {
                continue;
            };
            let original = self.functions.get(&signature(&subprogram));
            let name = subprogram.string("name");
            // Enzyme's gradients have no original.
            let symbol = original.map_or_else(|| format!("@{name}"), |original| original.name.to_owned());
            // The optimiser gives line 0 to an instruction that stands for those of several lines.
            let is_merged = location.number("line") == 0;
            let place = location.file().map(|file| Place {
                file: self.sources.locate(&file),
                line: if is_merged { subprogram.number("line") } else { location.number("line") },
                column: location.number("column"),
            });
            let innermost = original.zip(place.as_ref()).filter(|_| frames.is_empty());
            let hidden = innermost.and_then(|(original, place)| self.hidden_callee(original, place));
            let is_inlined = |hidden: &&str| !line.contains(bare_name(hidden));
            frames.extend(hidden.filter(is_inlined).map(Frame::without_place));
            frames.push(Frame { function: function_name(&symbol, &name), symbol, place });
        }
        if frames.is_empty() { vec![Frame::without_place(function)] } else { frames }
    }

    /// The call of `callee` that a frame stood at before the optimiser ran.
    pub fn call_at(&self, frame: &Frame, callee: &str) -> Option<&'a str> {
        let mut calls = self.calls_at(self.unoptimised.entity(&frame.symbol)?, frame.place.as_ref()?);
        calls.find(|(_, found)| found.name == callee).map(|(line, _)| line)
    }

    /// The places in a frame's function that called `callee` before the optimiser ran, or else that had any atomic.
    pub fn atomics_beside(&self, frame: &Frame, callee: Option<&Frame>) -> Vec<Frame> {
        let fits = |line: &&str| match (callee, Call::parse(line)) {
            (Some(callee), call) => call.is_some_and(|call| call.callee == callee.symbol),
            (None, call) => performs_atomic(line) || call.is_some_and(|call| Api::of(call.callee).is_some()),
        };
        let lines =
            self.unoptimised.entity(&frame.symbol).into_iter().flat_map(|function| function.text.lines());
        let at = |line| {
            let location = Node::location_of(self.unoptimised, line)?;
            let place = Place {
                line: location.number("line"),
                column: location.number("column"),
                ..frame.place.clone()?
            };
            Some(Frame { place: Some(place), ..frame.clone() })
        };
        lines.filter(fits).filter_map(at).collect()
    }

    /// Code takes the call's location if it is inlined from a function without any, such as a device library's, or
    /// if it replaces an atomic API's loop.
    fn hidden_callee(&self, caller: &'a Entity, place: &Place) -> Option<&'a str> {
        let is_hidden =
            |callee: &&Entity| !callee.first_line().contains(" !dbg ") || Api::of(callee.name).is_some();
        self.calls_at(caller, place).map(|(_, callee)| callee).find(is_hidden).map(|callee| callee.name)
    }

    /// The calls of defined functions. There are none where an atomic stands, as one can in a macro with calls.
    fn calls_at(
        &self,
        caller: &'a Entity,
        place: &Place,
    ) -> impl Iterator<Item = (&'a str, &'a Entity<'a>)> + use<'a> {
        let module = self.unoptimised;
        let index = || {
            let mut lines: Lines = HashMap::new();
            for line in caller.text.lines().filter(|line| line.contains("call ") || performs_atomic(line)) {
                let Some(at) = Node::location_of(module, line) else { continue };
                lines.entry((at.number("line"), at.number("column"))).or_default().push(line);
            }
            lines
        };
        let mut indexed = self.lines.borrow_mut();
        let lines = indexed.entry(caller.name).or_insert_with(index).get(&(place.line, place.column));
        let lines = lines.filter(|lines| !lines.iter().any(|line| performs_atomic(line))).cloned();
        lines.into_iter().flatten().filter_map(move |line| {
            Some((
                line,
                module.entity(Call::parse(line)?.callee).filter(|callee| callee.kind == Kind::Function)?,
            ))
        })
    }
}

fn signature<'a>(subprogram: &Node<'a>) -> Signature<'a> {
    let file = subprogram.child("file").map_or("", |file| file.field("filename"));
    [subprogram.field("name"), file, subprogram.field("line")]
}

/// A name without template arguments, which clangs spell differently. `own` is the last part, if that is known.
pub fn function_name(symbol: &str, own: &str) -> String {
    let bare = bare_name(symbol);
    if let Some(enclosing) = bare.strip_prefix("_ZZ") {
        let kind = if own.starts_with("operator()") || own.is_empty() { "lambda" } else { own };
        return format!("{kind} in {}", display_name(&format!("_Z{}", enclosing.trim_start_matches('Z'))));
    }
    // After the prefix come the device's number, the file's, the function, and `_l` with the line.
    let region =
        bare.strip_prefix("__omp_offloading_").and_then(|rest| rest.splitn(3, '_').nth(2)?.rsplit_once("_l"));
    if let Some((enclosing, _)) = region {
        return format!("target region in {}", display_name(enclosing));
    }
    let arguments = own.find('<').filter(|_| own.ends_with('>') && !own.ends_with("->"));
    let (outer, own) = (display_name(symbol), &own[..arguments.unwrap_or(own.len())]);
    match outer.rsplit("::").next() {
        Some("") => own.into(),
        Some(last) if last != own && !own.is_empty() && bare.starts_with("_Z") => format!("{outer}::{own}"),
        _ => outer,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_as_the_user_knows_them() {
        for (symbol, own, name) in [
            ("@_Z1kIfEvPT_i", "k<float>", "k"),
            ("@_ZZN2ns1kIfEEvPT_iENKUlvE_clEv", "operator()", "lambda in ns::k"),
            ("@_ZNSt13__atomic_baseIjEppEi", "operator++", "std::__atomic_base::operator++"),
            ("@_ZN4GridIfE3addEi", "add", "Grid::add"),
            ("@__omp_offloading_fe01_1a2b__Z4pushPf_l12_omp_outlined", "", "target region in push"),
            ("@plain", "plain", "plain"),
        ] {
            assert_eq!(super::function_name(symbol, own), name);
        }
    }
}
