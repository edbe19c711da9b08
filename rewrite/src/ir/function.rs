//! A function as lines, and the edits that have to keep its labels and numbers consistent.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::instruction::{opcode, operands, split_result};
use super::lex::{parenthesised, replace_symbols, split_list, split_type, symbols};
use super::module::Linkage;

/// The `define` line.
pub struct Header<'a>(pub &'a str);

impl<'a> Header<'a> {
    /// The text before the name, the name, and the text after it.
    fn parts(&self) -> (&'a str, &'a str, &'a str) {
        let name = symbols(self.0, b'@').next().unwrap_or_default();
        (&self.0[..name.start], &self.0[name.clone()], &self.0[name.end..])
    }

    pub(super) fn has_kernel_convention(&self) -> bool {
        self.parts().0.split(' ').any(|word| matches!(word, "amdgpu_kernel" | "ptx_kernel"))
    }

    pub fn parameters(&self) -> Vec<&'a str> {
        parenthesised(self.parts().2).map(|(parameters, _)| parameters).unwrap_or_default()
    }

    /// The header with `group` as its function attributes.
    pub fn with_attributes(&self, group: &str) -> String {
        let rest = parenthesised(self.parts().2).map_or("", |(_, rest)| rest);
        let mut words = split_list(rest, b' ');
        words.retain(|word| !word.starts_with('#'));
        let precedes = |word: &&&str| word.ends_with("unnamed_addr") || word.starts_with("addrspace(");
        words.insert(words.iter().take_while(precedes).count(), group);
        format!("{} {}", &self.0[..self.0.len() - rest.len()], words.join(" "))
    }

    /// The reference to its debug information.
    pub fn subprogram(&self) -> Option<&'a str> {
        self.0.rsplit_once(" !dbg ")?.1.split(' ').next()
    }

    /// The type of a typed pointer to this function.
    pub fn pointer_type(&self) -> String {
        function_pointer_type(self.parts().0, &self.parameters())
    }

    /// The header of a copy that only this file sees.
    pub fn file_local(&self, name: &str) -> String {
        let (before, _, after) = self.parts();
        format!(
            "define internal {} {name}{}",
            without_visibility(before.trim_start_matches("define")),
            without_comdat(after)
        )
    }
}

/// The type in the text before a function's name, where it is defined or called.
pub fn result_type(before_name: &str) -> String {
    let words = split_list(before_name, b' ');
    // A type's later words start with a bracket or an address space; an attribute's never do.
    let start =
        words.iter().rposition(|word| !word.starts_with('(') && !word.starts_with("addrspace(")).unwrap_or(0);
    words[start..].join(" ")
}

/// The typed pointer to a function, from the text before its name and from its parameters or arguments.
pub fn function_pointer_type(before_name: &str, parameters: &[&str]) -> String {
    let result = result_type(before_name);
    if result.ends_with(')') {
        return result + "*";
    }
    let types: Vec<_> = parameters.iter().map(|parameter| split_type(parameter).0).collect();
    format!("{result} ({})*", types.join(", "))
}

fn without_visibility(text: &str) -> String {
    let is_visibility = |word: &&str| {
        Linkage::of_word(word).is_some() || matches!(*word, "dso_local" | "hidden" | "protected")
    };
    split_list(text, b' ').into_iter().skip_while(is_visibility).collect::<Vec<_>>().join(" ")
}

fn without_comdat(text: &str) -> String {
    let mut words = split_list(text, b' ');
    words.retain(|word| *word != "comdat" && !word.starts_with("comdat("));
    words.join(" ")
}

#[derive(Clone)]
pub struct Function<'a> {
    pub header: Cow<'a, str>,
    /// Up to and with the closing brace.
    pub lines: Vec<Cow<'a, str>>,
}

pub struct UsedValues<'a>(HashSet<&'a str>);

impl UsedValues<'_> {
    pub fn has_result_of(&self, line: &str) -> bool {
        split_result(line).0.is_some_and(|result| self.0.contains(result))
    }
}

/// The label that a line defines, without its `%`.
pub fn label(line: &str) -> Option<&str> {
    match line.as_bytes().first()? {
        b' ' | b';' | b'}' => None,
        b'"' => Some(&line[..=line.find("\":")?]),
        _ => Some(line.split_once(':')?.0),
    }
}

/// The labels that a terminator names, without their `%`.
pub fn targets(line: &str) -> impl Iterator<Item = &str> {
    symbols(line, b'%').filter(|name| line[..name.start].ends_with("label ")).map(|name| &line[name][1..])
}

impl<'a> Function<'a> {
    pub fn parse(text: &'a str) -> Function<'a> {
        let mut lines = text.lines().filter(|line| !line.is_empty()).map(Cow::Borrowed);
        Function { header: lines.next().unwrap_or_default(), lines: lines.collect() }
    }

    pub fn text(&self) -> String {
        Vec::from_iter(std::iter::once(&self.header).chain(&self.lines).flat_map(|line| [line, "\n"]))
            .concat()
    }

    fn numbered_parameters(&self) -> usize {
        let is_numbered = |parameter: &&&str| {
            parameter.rsplit_once(" %").is_some_and(|(_, name)| name.parse::<usize>().is_ok())
        };
        Header(&self.header).parameters().iter().filter(is_numbered).count()
    }

    pub fn entry_label(&self) -> String {
        let written = self.lines.first().and_then(|line| label(line));
        written.map_or_else(|| self.numbered_parameters().to_string(), str::to_owned)
    }

    /// The values that some instruction reads. Debug information does not count.
    pub fn used_values(&self) -> UsedValues<'_> {
        let is_code =
            |line: &&Cow<str>| !line.trim_start().starts_with("#dbg_") && !line.contains(" @llvm.dbg.");
        UsedValues(self.lines.iter().filter(is_code).flat_map(|line| operands(line)).collect())
    }

    /// Puts new text in the place of some lines, by index. The text may end in a new basic block.
    pub fn replace_lines(&mut self, mut replacements: HashMap<usize, String>) {
        let mut block = self.entry_label();
        let mut last_blocks = HashMap::new();
        for (index, line) in self.lines.iter_mut().enumerate() {
            if let Some(label) = label(line) {
                block = label.to_owned();
            } else if let Some(text) = replacements.remove(&index) {
                last_blocks
                    .extend(text.lines().rev().find_map(label).map(|last| (block.clone(), last.to_owned())));
                *line = text.into();
            }
        }
        self.rename_predecessors(&last_blocks);
    }

    /// Makes every phi name the new predecessor in place of the old one.
    pub fn rename_predecessors(&mut self, renamed: &HashMap<String, String>) {
        for line in self.lines.iter_mut().filter(|line| !renamed.is_empty() && opcode(line) == "phi") {
            let rename =
                |name: std::ops::Range<usize>| renamed.get(&line[name][1..]).map(|label| format!("%{label}"));
            *line = replace_symbols(line, b'%', rename).into_owned().into();
        }
    }

    /// Closes the gaps that removed lines leave among numbered values, which LLVM 18 and earlier reject.
    /// Returns the new number for each old one.
    pub fn renumber(&mut self) -> HashMap<usize, usize> {
        let first = self.numbered_parameters()
            + usize::from(self.lines.first().and_then(|line| label(line)).is_none());
        let defined =
            self.lines.iter().filter_map(|line| label(line).or_else(|| Some(&split_result(line).0?[1..])));
        let numbers: HashMap<usize, usize> =
            defined.filter_map(|name| name.parse().ok()).zip(first..).collect();
        let renumbered = |name: &str| numbers.get(&name.parse().ok()?);
        for line in &mut self.lines {
            *line = match label(line).and_then(renumbered) {
                Some(number) => format!("{number}:"),
                None => replace_symbols(line, b'%', |name| {
                    let number = renumbered(&line[name.clone()][1..])?;
                    (!is_type_position(&line[..name.start], &line[name.end..])).then(|| format!("%{number}"))
                })
                .into_owned(),
            }
            .into();
        }
        numbers
    }
}

/// Unnamed struct types are spelled like numbered values, so only the words around one tell which it is.
fn is_type_position(before: &str, after: &str) -> bool {
    const BEFORE_TYPE: [&str; 15] = [
        " alloca ",
        " load ",
        " volatile ",
        " getelementptr ",
        " inbounds ",
        " nuw ",
        " x ",
        " to ",
        " phi ",
        "byval(",
        "byref(",
        "sret(",
        "elementtype(",
        " store ",
        " insertvalue ",
    ];
    const AFTER_TYPE: [&str; 4] = ["*", " %", " @", " addrspace("];
    BEFORE_TYPE.iter().any(|word| before.ends_with(word))
        || AFTER_TYPE.iter().any(|word| after.starts_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renumbering_tells_values_from_unnamed_types() {
        let mut function = Function::parse(
            "define void @f(ptr %0) {\n  %4 = load %4, ptr %0\n  br label %7\n7: ; preds\n  store %4 %4, ptr %0\n}\n",
        );
        function.renumber();
        assert_eq!(
            function.text(),
            "define void @f(ptr %0) {\n  %2 = load %4, ptr %0\n  br label %3\n3:\n  store %4 %2, ptr %0\n}\n"
        );
    }

    #[test]
    fn a_split_block_is_named_by_its_last_part_in_phis() {
        let mut function =
            Function::parse("define i32 @f() {\n  op\n  br label %1\n1:\n  %2 = phi i32 [ 0, %0 ]\n}\n");
        function.replace_lines(HashMap::from([(0, "  br label %a\na:\n  op".to_owned())]));
        assert!(function.text().contains("phi i32 [ 0, %a ]"));
    }

    #[test]
    fn a_file_local_copy_leaves_its_comdat() {
        let header = Header(
            "define linkonce_odr hidden noundef i8 addrspace(1)* @f(i32 noundef %0) #1 comdat($g) align 2 {",
        );
        assert_eq!(
            header.file_local("@f.1"),
            "define internal noundef i8 addrspace(1)* @f.1(i32 noundef %0) #1 align 2 {"
        );
        assert_eq!(header.pointer_type(), "i8 addrspace(1)* (i32)*");
    }
}
