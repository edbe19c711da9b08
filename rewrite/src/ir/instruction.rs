//! Instructions, their operands, and calls.

use std::fmt;

use super::lex::{parenthesised, split_list, split_type, symbols};

/// The name that an instruction defines, and the instruction.
pub fn split_result(line: &str) -> (Option<&str>, &str) {
    let line = line.trim_start();
    let name = line.starts_with('%').then(|| symbols(line, b'%').next()).flatten();
    match name.and_then(|name| Some((&line[name.clone()], line[name.end..].strip_prefix(" = ")?))) {
        Some((name, instruction)) => (Some(name), instruction),
        None => (None, line),
    }
}

/// The names of the values that an instruction reads, with those of any labels and types among them.
pub fn operands(line: &str) -> impl Iterator<Item = &str> {
    let instruction = split_result(line).1;
    symbols(instruction, b'%').map(|name| &instruction[name])
}

pub fn opcode(line: &str) -> &str {
    let mut words = split_result(line).1.split(' ');
    words.find(|word| !matches!(*word, "tail" | "musttail" | "notail")).unwrap_or_default()
}

/// The attachment that gives an instruction's place in the source.
pub fn location(line: &str) -> Option<&str> {
    split_list(line, b',').into_iter().find(|part| part.starts_with("!dbg "))
}

/// The reference that an instruction has for a kind of metadata such as `!noalias`.
pub fn attachment<'a>(line: &'a str, kind: &str) -> Option<&'a str> {
    let parts = line.contains(kind).then(|| split_list(line, b','))?;
    parts.into_iter().find_map(|part| part.strip_prefix(kind)?.strip_prefix(' '))
}

/// `line` with this reference for that kind, or with none.
pub fn with_attachment(line: &str, kind: &str, reference: Option<&str>) -> String {
    let new = reference.map(|reference| format!(", {kind} {reference}")).unwrap_or_default();
    match attachment(line, kind) {
        Some(old) => line.replacen(&format!(", {kind} {old}"), &new, 1),
        None => format!("{line}{new}"),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Operand {
    pub ty: String,
    pub value: String,
}

impl Operand {
    pub fn new(ty: &str, value: &str) -> Operand {
        Operand { ty: ty.into(), value: value.into() }
    }

    /// Reads a type, and takes all that follows for the value.
    pub fn typed(text: &str) -> Operand {
        let (ty, value) = split_type(text);
        Operand::new(ty, value)
    }

    /// Reads a type and a value. Parameter attributes between them are dropped.
    pub fn parse(text: &str) -> Operand {
        let (ty, rest) = split_type(text);
        let words = split_list(rest, b' ');
        let is_constant_expression = |word: &&str| {
            matches!(*word, "addrspacecast" | "bitcast" | "getelementptr" | "inttoptr" | "ptrtoint")
        };
        let start = if rest.ends_with(')') {
            words.iter().position(is_constant_expression).unwrap_or(0)
        } else {
            words.len().saturating_sub(1)
        };
        Operand::new(ty, &words[start..].join(" "))
    }

    pub fn is_pointer(&self) -> bool {
        self.ty.starts_with("ptr") || self.is_typed_pointer()
    }

    /// Whether this pointer's type names its element, as up to LLVM 14 and in some producers' IR.
    pub fn is_typed_pointer(&self) -> bool {
        self.ty.ends_with('*')
    }

    pub fn address_space(&self) -> u32 {
        let qualified = self.ty.strip_suffix('*').unwrap_or(&self.ty).strip_suffix(')');
        qualified.and_then(|ty| ty.rsplit_once("addrspace(")?.1.parse().ok()).unwrap_or(0)
    }

    /// A pointer type in the dialect of this pointer.
    pub fn pointer_type(&self, element: &str, address_space: u32) -> String {
        let qualifier =
            if address_space == 0 { String::new() } else { format!(" addrspace({address_space})") };
        if self.is_typed_pointer() { format!("{element}{qualifier}*") } else { format!("ptr{qualifier}") }
    }

    /// The width of an integer or floating-point value, or of a vector of them.
    pub fn bits(&self) -> Option<u32> {
        let vector = self.ty.strip_prefix('<').and_then(|ty| ty.strip_suffix('>')?.split_once(" x "));
        let (count, element) = vector.unwrap_or(("1", &self.ty));
        let element_bits = match element {
            "half" | "bfloat" => 16,
            "float" => 32,
            "double" => 64,
            _ => element.strip_prefix('i')?.parse().ok()?,
        };
        count.parse::<u32>().ok()?.checked_mul(element_bits)
    }

    /// The integer type that is as wide.
    pub fn integer_type(&self) -> String {
        format!("i{}", self.bits().unwrap_or_default())
    }

    /// This operand's type as the name of an overloaded intrinsic spells it.
    pub fn overload(&self) -> String {
        let element = |ty: &str| match ty {
            "half" => "f16".to_owned(),
            "bfloat" => "bf16".to_owned(),
            "float" => "f32".to_owned(),
            "double" => "f64".to_owned(),
            _ => ty.to_owned(),
        };
        if self.ty.starts_with("ptr") {
            format!("p{}", self.address_space())
        } else if self.is_typed_pointer() {
            let pointee = self.ty.trim_end_matches('*').split(" addrspace(").next().unwrap_or_default();
            format!("p{}{}", self.address_space(), Operand::new(pointee, "").overload())
        } else if let Some((count, ty)) = self.ty.trim_matches(['<', '>']).split_once(" x ") {
            format!("v{count}{}", element(ty))
        } else {
            element(&self.ty)
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.ty, self.value)
    }
}

/// A `call` or `invoke` of a function, a pointer or inline assembly.
#[derive(Debug)]
pub struct Call<'a> {
    /// `@function`, `%pointer`, or `asm` with its strings.
    pub callee: &'a str,
    /// Where the callee starts in the line.
    pub callee_at: usize,
    pub arguments: Vec<&'a str>,
}

impl<'a> Call<'a> {
    pub fn parse(line: &'a str) -> Option<Call<'a>> {
        if !matches!(opcode(line), "call" | "invoke") {
            return None;
        }
        let named =
            symbols(line, b'@').chain(symbols(line, b'%')).find(|name| line[name.end..].starts_with('('));
        let callee = named.or_else(|| {
            let start = line.find(" asm ")? + 1;
            Some(start..line.match_indices('"').filter(|&(index, _)| index > start).nth(3)?.0 + 1)
        })?;
        Some(Call {
            callee_at: callee.start,
            arguments: parenthesised(&line[callee.end..])?.0,
            callee: &line[callee],
        })
    }

    pub fn is_indirect(&self) -> bool {
        self.callee.starts_with('%')
    }

    pub fn inline_assembly(&self) -> Option<&'a str> {
        self.callee.strip_prefix("asm ")?.split('"').nth(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_callee() {
        let callee = |line| Call::parse(line).unwrap().callee;
        assert_eq!(callee("  %2 = tail call noundef %struct.S (i32, ...) @f(ptr @g, i32 %1) #3"), "@f");
        assert_eq!(callee("  call void %\"a b\"(ptr byval(%struct.S) @g)"), "%\"a b\"");
        assert_eq!(
            Call::parse("  call void asm sideeffect \"op @x(%y)\", \"v\"(i32 %1)").unwrap().inline_assembly(),
            Some("op @x(%y)")
        );
    }
}
