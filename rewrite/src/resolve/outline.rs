//! Finds the block that each instruction lies in, and takes the markers out.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::iter::Peekable;

use atomicc_parser::Options;

use super::cleanups;
use super::graph::Graph;
use crate::ir::lex::{replace_symbols, symbols};
use crate::ir::{Function, Kind, Module, Patch, label, opcode, targets};
use crate::marker::{self, Marker};
use crate::tagging::Written;
use crate::{Error, Location, marks};

pub struct Block {
    pub parent: Option<usize>,
    /// With those of the blocks around it.
    pub options: Options,
    pub location: Location,
}

/// A function without its markers, and with the gaps that they leave among its numbered values.
pub struct Outline<'a> {
    pub function: Function<'a>,
    pub blocks: Vec<Block>,
    /// The innermost block of each line.
    pub block_at: Vec<Option<usize>>,
    /// By line, for the atomics that had a mark.
    pub written: HashMap<usize, Written>,
    new_numbers: HashMap<usize, usize>,
}

/// The outlines of the functions that have blocks or marks, by entity.
pub struct Outlines<'a> {
    pub by_entity: BTreeMap<usize, Outline<'a>>,
    /// How often the markers mention each string and intrinsic.
    marker_data: HashMap<&'a str, usize>,
}

impl<'a> Outlines<'a> {
    /// `relevant` cuts each block's options down to those that matter.
    pub fn read(module: &Module<'a>, relevant: impl Fn(Options) -> Options) -> Result<Outlines<'a>, Error> {
        let mut outlines = Outlines { by_entity: BTreeMap::new(), marker_data: HashMap::new() };
        let has_label_addresses = module.has_label_addresses();
        for (index, entity) in module.entities.iter().enumerate() {
            if entity.kind == Kind::Function && entity.text.contains(marker::INTRINSIC) {
                let mut has_ours = false;
                let mut removed = |line: &'a str| {
                    has_ours = true;
                    symbols(line, b'@')
                        .for_each(|name| *outlines.marker_data.entry(&line[name]).or_default() += 1);
                };
                let mut outline = Outline::read(entity.text, module, &relevant, &mut removed)?;
                outline.written = marks::take(&mut outline.function, module, removed)?;
                if has_label_addresses {
                    outline.new_numbers = outline.function.clone().renumber();
                }
                outlines.by_entity.extend(has_ours.then_some((index, outline)));
            }
        }
        Ok(outlines)
    }

    /// A variable's text, with the labels in its `blockaddress(@function, %12)` as they are now.
    pub fn renumber_label_addresses<'t>(&self, text: &'t str, module: &Module) -> Cow<'t, str> {
        replace_symbols(text, b'%', |label| {
            let (before, function) = text[..label.start].strip_suffix(", ")?.rsplit_once('(')?;
            let outline = self
                .by_entity
                .get(&module.index_of(function).filter(|_| before.ends_with("blockaddress"))?)?;
            Some(format!("%{}", outline.new_numbers.get(&text[label][1..].parse().ok()?)?))
        })
    }

    /// Drops the strings and the declaration that only markers used.
    pub fn remove_marker_data(&self, graph: &Graph, patch: &mut Patch) {
        for (name, &mentions) in &self.marker_data {
            if let Some(index) =
                graph.module.index_of(name).filter(|&index| graph.mentions[index] == mentions)
            {
                patch.replace(&graph.module.entities[index], String::new());
            }
        }
    }
}

impl<'a> Outline<'a> {
    /// A function that has no blocks.
    pub fn plain(text: &'a str) -> Outline<'a> {
        let function = Function::parse(text);
        Outline {
            block_at: vec![None; function.lines.len()],
            blocks: Vec::new(),
            written: HashMap::new(),
            new_numbers: HashMap::new(),
            function,
        }
    }

    pub fn block(&self, line: usize) -> Option<&Block> {
        self.block_at[line].map(|index| &self.blocks[index])
    }

    pub fn options(&self, line: usize) -> Options {
        self.block(line).map(|block| block.options).unwrap_or_default()
    }

    /// `block` and the blocks around it.
    pub fn ancestry(&self, block: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(block, |&index| self.blocks[index].parent)
    }

    fn read(
        text: &'a str,
        module: &Module,
        relevant: impl Fn(Options) -> Options,
        mut removed: impl FnMut(&'a str),
    ) -> Result<Outline<'a>, Error> {
        let mut lines = text.lines().filter(|line| !line.is_empty()).peekable();
        let header = lines.next().unwrap_or_default();
        let mut outline = Outline {
            function: Function { header: header.into(), lines: Vec::new() },
            blocks: Vec::new(),
            new_numbers: HashMap::new(),
            block_at: Vec::new(),
            written: HashMap::new(),
        };
        let mut open: Vec<(usize, &str)> = Vec::new();
        let mut starts = HashMap::new();
        let mut seams = HashSet::new();
        while let Some(line) = lines.next() {
            open.pop_if(|(_, end)| label(line) == Some(end));
            open.extend(label(line).and_then(|label| starts.remove(label)));
            let parent = open.last().map(|&(block, _)| block);
            let Some(Marker { options, location }) = Marker::read(line, module)? else {
                outline.push(line.into(), parent);
                continue;
            };
            removed(line);
            let (start, end) = skip_scaffolding(&mut lines).ok_or_else(|| Error::unreadable(line))?;
            outline.push(format!("  br label %{start}").into(), parent);

            seams.extend([start, end]);
            starts.insert(start, (outline.blocks.len(), end));
            let options = relevant(options)
                .over(parent.map(|parent| outline.blocks[parent].options).unwrap_or_default());
            outline.blocks.push(Block { parent, options, location });
        }
        if !open.is_empty() || !starts.is_empty() {
            return Err(Error::unreadable(header));
        }
        outline.close_seams(&seams);
        cleanups::withhold_promises(&mut outline);
        outline.function.lines.shrink_to_fit();
        outline.block_at.shrink_to_fit();
        Ok(outline)
    }

    fn push(&mut self, line: Cow<'a, str>, block: Option<usize>) {
        self.function.lines.push(line);
        self.block_at.push(block);
    }

    /// Joins the basic blocks that only the scaffolding kept apart.
    fn close_seams(&mut self, seams: &HashSet<&str>) {
        let mut jumps: HashMap<String, usize> = HashMap::new();
        for target in self.function.lines.iter().flat_map(|line| targets(line)) {
            *jumps.entry(target.to_owned()).or_default() += 1;
        }
        let mut current = self.function.entry_label();
        let mut joined = HashMap::new();
        let lines = std::mem::take(&mut self.function.lines);
        for (line, block) in lines.into_iter().zip(std::mem::take(&mut self.block_at)) {
            if let Some(name) = label(&line) {
                let falls_in = self
                    .function
                    .lines
                    .last()
                    .is_some_and(|last| last.starts_with("  br label ") && targets(last).eq([name]));
                if falls_in && seams.contains(name) && jumps[name] == 1 {
                    self.function.lines.pop();
                    self.block_at.pop();
                    joined.insert(name.to_owned(), current.clone());
                    continue;
                }
                current = name.to_owned();
            }
            self.push(line, block);
        }
        self.function.rename_predecessors(&joined);
    }
}

/// Consumes the test and the empty branch that follow a marker. Returns the block's first label, and the one after it.
fn skip_scaffolding<'a>(lines: &mut Peekable<impl Iterator<Item = &'a str>>) -> Option<(&'a str, &'a str)> {
    let start = targets(lines.find(|line| opcode(line) == "br")?).nth(1)?;
    loop {
        // Coverage counters have basic blocks of their own, which fall through.
        let target = targets(lines.find(|line| line.starts_with("  br label "))?).next()?;
        if label(lines.peek()?) != Some(target) {
            return Some((start, target));
        }
    }
}
