//! An index of a module's top-level entities, and the edits to make to them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, Write};
use std::ops::Range;

use super::function::Header;
use super::lex::{split_list, symbols};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    Declaration,
    Variable,
    Alias,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// This file's definition, which other files may use.
    Strong,
    /// Seen by this file only.
    Local,
    /// Inline or a template: every file that uses it has a copy, and the linker keeps one.
    Inline,
    /// As `Inline`, but other files may count on this copy, as on an explicit instantiation.
    Instantiated,
    /// The linker may put a different definition in its place.
    Replaceable,
}

const LINKAGES: [(&str, Linkage); 7] = [
    ("private", Linkage::Local),
    ("internal", Linkage::Local),
    ("linkonce_odr", Linkage::Inline),
    ("available_externally", Linkage::Inline),
    ("weak_odr", Linkage::Instantiated),
    ("linkonce", Linkage::Replaceable),
    ("weak", Linkage::Replaceable),
];

impl Linkage {
    pub(super) fn of_word(word: &str) -> Option<Linkage> {
        LINKAGES.iter().find(|(known, _)| *known == word).map(|&(_, linkage)| linkage)
    }
}

#[derive(Debug)]
pub struct Entity<'a> {
    /// With its `@`.
    pub name: &'a str,
    pub kind: Kind,
    pub linkage: Linkage,
    /// Whole lines.
    pub text: &'a str,
    span: Range<usize>,
}

impl<'a> Entity<'a> {
    pub fn first_line(&self) -> &'a str {
        self.text.lines().next().unwrap_or_default()
    }
}

pub struct Module<'a> {
    text: &'a str,
    pub entities: Vec<Entity<'a>>,
    by_name: HashMap<&'a str, usize>,
    attribute_groups: HashMap<&'a str, &'a str>,
    types: HashMap<&'a str, &'a str>,
    metadata: Vec<&'a str>,
    /// Up to LLVM 19, NVPTX names its kernels in metadata.
    listed_kernels: HashSet<&'a str>,
    data_layout: &'a str,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Module<'a> {
        let mut module = Module {
            text,
            entities: Vec::new(),
            by_name: HashMap::new(),
            attribute_groups: HashMap::new(),
            types: HashMap::new(),
            metadata: Vec::new(),
            listed_kernels: HashSet::new(),
            data_layout: "",
        };
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            let terminator = if rest.starts_with("define ") { "\n}\n" } else { "\n" };
            let end = memchr::memmem::find(rest.as_bytes(), terminator.as_bytes());
            let item = end.map_or(rest, |end| &rest[..end + terminator.len()]);
            module.index(item, at..at + item.len());
            at += item.len();
        }
        module
    }

    fn index(&mut self, text: &'a str, span: Range<usize>) -> Option<()> {
        let (first_word, rest) = text.split_once(' ')?;
        if let Some(number) = first_word.strip_prefix('!') {
            // LLVM numbers nodes densely, so a number cannot exceed the size of the text.
            let number = number.parse::<usize>().ok().filter(|&number| number < self.text.len())?;
            self.metadata.resize(self.metadata.len().max(number + 1), "");
            self.metadata[number] = rest.strip_prefix("= ")?.trim_end();
            if rest.contains(", !\"kernel\", i32 1") {
                self.listed_kernels.insert(&rest[symbols(rest, b'@').next()?]);
            }
            return Some(());
        }
        if let Some(layout) = text.strip_prefix("target datalayout = ") {
            self.data_layout = layout.trim_end().trim_matches('"');
        }
        if first_word.starts_with('%') {
            self.types.extend(text.trim_end().split_once(" = type "));
        }
        if first_word == "attributes" {
            let (group, attributes) = rest.split_once(" = ")?;
            self.attribute_groups.insert(group, attributes);
            return Some(());
        }
        let is_global = first_word.starts_with('@');
        let name =
            symbols(text, b'@').next().filter(|_| is_global || matches!(first_word, "define" | "declare"))?;
        let mut keywords = if is_global { text[name.end..].strip_prefix(" = ")? } else { rest }.split(' ');
        let linkage = keywords.clone().next().and_then(Linkage::of_word).unwrap_or(Linkage::Strong);
        let kind = match first_word {
            "define" => Kind::Function,
            "declare" => Kind::Declaration,
            _ => match keywords.find(|word| matches!(*word, "global" | "constant" | "alias" | "ifunc"))? {
                "global" | "constant" => Kind::Variable,
                _ => Kind::Alias,
            },
        };
        let name = &text[name];
        self.by_name.insert(name, self.entities.len());
        self.entities.push(Entity { name, kind, linkage, text, span });
        Some(())
    }

    /// Those that it defines, with their indices.
    pub fn functions(&self) -> impl Iterator<Item = (usize, &Entity<'a>)> {
        self.entities.iter().enumerate().filter(|(_, entity)| entity.kind == Kind::Function)
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn entity(&self, name: &str) -> Option<&Entity<'a>> {
        self.index_of(name).map(|index| &self.entities[index])
    }

    /// The data layout and the types.
    pub fn preamble(&self) -> &'a str {
        &self.text[..self.entities.first().map_or(self.text.len(), |first| first.span.start)]
    }

    /// The entities that `text` names.
    pub fn mentions(&self, text: &str) -> Vec<usize> {
        symbols(text, b'@').filter_map(|name| self.index_of(&text[name])).collect()
    }

    pub fn is_kernel(&self, function: &Entity) -> bool {
        Header(function.first_line()).has_kernel_convention() || self.listed_kernels.contains(function.name)
    }

    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        let listed = |name: &str| {
            self.data_layout
                .split('-')
                .find_map(|entry| entry.strip_prefix(name)?.split(':').next()?.parse().ok())
        };
        listed(&format!("p{address_space}:")).or_else(|| listed("p:")).unwrap_or(64)
    }

    /// What a name such as `%struct.S` stands for.
    pub fn type_definition(&self, name: &str) -> Option<&'a str> {
        self.types.get(name).copied()
    }

    pub fn attributes_of(&self, function: &Entity) -> &'a str {
        self.attributes_on(function.first_line())
    }

    /// The group that a header or a call names.
    pub fn attributes_on(&self, line: &str) -> &'a str {
        line.split([' ', ',']).find_map(|word| self.attribute_groups.get(word)).copied().unwrap_or_default()
    }

    /// Judged by the functions' signatures and bodies, where one dialect never has the other's pointers.
    pub fn has_typed_pointers(&self) -> bool {
        let dialect = |word: &str| match word.trim_end_matches(',') {
            "ptr" => Some(false),
            word => word.ends_with('*').then_some(true),
        };
        let functions = self.entities.iter().filter(|entity| entity.kind == Kind::Function);
        functions
            .flat_map(|function| function.text.split('"').step_by(2).flat_map(|code| code.split([' ', '('])))
            .find_map(dialect)
            .unwrap_or(false)
    }

    pub fn has_attribute_anywhere(&self, attribute: &str) -> bool {
        self.attribute_groups.values().any(|group| group.contains(attribute))
    }

    pub fn has_label_addresses(&self) -> bool {
        self.text.contains("blockaddress(")
    }

    /// The definitions of the numbered nodes.
    pub fn all_metadata(&self) -> &[&'a str] {
        &self.metadata
    }

    /// The definition of a node such as `!12`.
    pub fn metadata(&self, reference: &str) -> Option<&'a str> {
        self.metadata.get(reference.strip_prefix('!')?.parse::<usize>().ok()?).copied()
    }
}

/// The items of a group such as `{ nounwind "a"="b" }`.
pub fn attribute_list(group: &str) -> Vec<&str> {
    split_list(group.trim().trim_start_matches('{').trim_end_matches('}'), b' ')
}

/// Whether a function's attributes flush float denormals, so that a flushing add loses nothing.
pub fn flushes_denormals(attributes: &str) -> bool {
    let value_of = |start: &str, end: char| Some(attributes.split_once(start)?.1.split_once(end)?.0);
    let mode = value_of("\"denormal-fp-math-f32\"=\"", '"')
        .or_else(|| value_of("\"denormal-fp-math\"=\"", '"'))
        .or_else(|| value_of("denormal_fpenv(", ')')?.rsplit("float: ").next());
    mode.is_some_and(|mode| {
        mode.split([',', '|']).all(|half| matches!(half, "preserve-sign" | "preservesign"))
    })
}

/// Edits to a module. What they do not name is copied through.
pub struct Patch<'a> {
    pub module: &'a Module<'a>,
    replacements: Vec<(Range<usize>, String)>,
    declarations: BTreeSet<String>,
    new_metadata: Vec<String>,
    new_groups: HashMap<String, usize>,
}

impl<'a> Patch<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        Patch {
            module,
            replacements: Vec::new(),
            declarations: BTreeSet::new(),
            new_metadata: Vec::new(),
            new_groups: HashMap::new(),
        }
    }

    pub fn replace(&mut self, entity: &Entity, mut text: String) {
        text.shrink_to_fit();
        self.replacements.push((entity.span.clone(), text));
    }

    /// Gives a new definition to a node, which is one of [`Module::all_metadata`].
    pub fn redefine(&mut self, node: &'a str, definition: String) {
        let start = node.as_ptr().addr() - self.module.text.as_ptr().addr();
        self.replacements.push((start..start + node.len(), definition));
    }

    /// Adds a line at the top level.
    pub fn append(&mut self, line: String) {
        self.declarations.insert(line);
    }

    /// The `#12` that stands for these function attributes.
    pub fn add_attributes(&mut self, attributes: &[&str]) -> String {
        // LLVM numbers groups densely, so none has a number as large as the text.
        let next = self.module.text.len() + self.new_groups.len();
        let number = *self.new_groups.entry(attributes.join(" ")).or_insert(next);
        self.append(format!("attributes #{number} = {{ {} }}", attributes.join(" ")));
        format!("#{number}")
    }

    /// As [`Module::metadata`], and for the nodes that were added too.
    pub fn metadata(&self, reference: &str) -> Option<&str> {
        let added =
            reference.strip_prefix('!')?.parse::<usize>().ok()?.checked_sub(self.module.metadata.len());
        match added {
            Some(index) => Some(self.new_metadata.get(index)?.split_once(" = ")?.1),
            None => self.module.metadata(reference),
        }
    }

    /// Adds each `declare` line whose function the module lacks.
    pub fn declare(&mut self, declarations: impl IntoIterator<Item = String>) {
        let is_new =
            |line: &String| symbols(line, b'@').all(|name| self.module.entity(&line[name]).is_none());
        self.declarations.extend(declarations.into_iter().filter(is_new));
    }

    /// The reference that the node added after `ahead` more will have.
    pub fn next_metadata(&self, ahead: usize) -> String {
        format!("!{}", self.module.metadata.len() + self.new_metadata.len() + ahead)
    }

    pub fn add_metadata(&mut self, definition: &str) -> String {
        let reference = self.next_metadata(0);
        self.new_metadata.push(format!("{reference} = {definition}"));
        reference
    }

    /// For a pass that edits no part twice.
    pub fn into_text(self) -> String {
        let mut text = Vec::with_capacity(self.module.text.len());
        self.write(&mut text).expect("no edits overlap");
        String::from_utf8(text).expect("it is made of strings") + "\n"
    }

    pub fn write(mut self, output: &mut dyn Write) -> io::Result<()> {
        self.replacements.sort_by_key(|(span, _)| span.start);
        let text = self.module.text.as_bytes();
        let mut copied = 0;
        for (span, replacement) in self.replacements {
            output.write_all(
                text.get(copied..span.start).ok_or_else(|| io::Error::other("two edits overlap"))?,
            )?;
            output.write_all(replacement.as_bytes())?;
            copied = span.end;
        }
        output.write_all(&text[copied..])?;
        self.declarations.iter().chain(&self.new_metadata).try_for_each(|line| write!(output, "\n{line}"))
    }
}
