//! The instructions that we edit.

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

pub fn opcode(line: &str) -> &str {
    let mut words = split_result(line).1.split(' ');
    words.find(|word| !matches!(*word, "tail" | "musttail" | "notail")).unwrap_or_default()
}

pub fn is_atomic(line: &str) -> bool {
    let instruction = split_result(line).1;
    ["atomicrmw ", "cmpxchg ", "load atomic ", "store atomic "]
        .iter()
        .any(|start| instruction.starts_with(start))
}

/// `syncscope("agent") `, or nothing for system scope.
pub fn syncscope(scope: &str) -> String {
    if scope.is_empty() { String::new() } else { format!("syncscope(\"{scope}\") ") }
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
            format!(
                "p{}{}",
                self.address_space(),
                element(self.ty.split([' ', '*']).next().unwrap_or_default())
            )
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

/// An `atomicrmw`. It prints without its result's name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Rmw {
    pub volatile: bool,
    pub operation: String,
    pub pointer: Operand,
    pub value: Operand,
    /// Empty for system scope.
    pub scope: String,
    pub order: String,
    pub align: u32,
    /// Such as `!dbg !12`.
    pub attachments: Vec<String>,
}

impl Rmw {
    pub fn parse(line: &str) -> Option<Rmw> {
        let text = split_result(line).1.strip_prefix("atomicrmw ")?;
        let plain = text.strip_prefix("volatile ");
        let (operation, text) = plain.unwrap_or(text).split_once(' ')?;
        let [pointer, value, align, attachments @ ..] = &split_list(text, b',')[..] else { return None };
        let (value, order) = value.rsplit_once(' ')?;
        let scoped = value.strip_suffix("\")").and_then(|value| value.rsplit_once(" syncscope(\""));
        let (value, scope) = scoped.unwrap_or((value, ""));
        let operand = |text| {
            let (ty, value) = split_type(text);
            Operand::new(ty, value)
        };
        let pointer = Some(operand(pointer))
            .filter(|pointer| pointer.ty.starts_with("ptr") || pointer.is_typed_pointer())?;
        Some(Rmw {
            volatile: plain.is_some(),
            operation: operation.into(),
            pointer,
            value: operand(value),
            scope: scope.into(),
            order: order.into(),
            align: align.strip_prefix("align ")?.parse().ok()?,
            attachments: attachments.iter().map(|&attachment| attachment.into()).collect(),
        })
    }

    /// A relaxed, naturally aligned operation.
    pub fn relaxed(operation: &str, pointer: Operand, value: Operand, scope: &str) -> Rmw {
        let align = value.bits().unwrap_or(64) / 8;
        Rmw {
            volatile: false,
            operation: operation.into(),
            pointer,
            value,
            scope: scope.into(),
            order: "monotonic".into(),
            align,
            attachments: Vec::new(),
        }
    }

    pub fn is_floating_point(&self) -> bool {
        self.operation.starts_with('f')
    }

    pub fn attachment(&self, kind: &str) -> Option<&str> {
        self.attachments
            .iter()
            .map(String::as_str)
            .find(|attachment| attachment.split(' ').next() == Some(kind))
    }

    /// `volatile ` or nothing.
    pub fn volatility(&self) -> &'static str {
        if self.volatile { "volatile " } else { "" }
    }
}

impl fmt::Display for Rmw {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Rmw { operation, pointer, value, order, align, .. } = self;
        write!(
            formatter,
            "atomicrmw {}{operation} {pointer}, {value} {}{order}, align {align}",
            self.volatility(),
            syncscope(&self.scope)
        )?;
        self.attachments.iter().try_for_each(|attachment| write!(formatter, ", {attachment}"))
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
    fn an_atomic_prints_as_it_was_read() {
        for (text, address_space) in [
            (
                "atomicrmw volatile fadd ptr addrspace(1) %p, float 1.0 syncscope(\"agent\") seq_cst, align 4, !dbg !3",
                1,
            ),
            ("atomicrmw xchg i8 addrspace(1)** %p, i8 addrspace(1)* null monotonic, align 8", 0),
            (
                "atomicrmw fadd ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @\"a, b\" to ptr), i64 4), <2 x half> <half 0xH0, half 0xH0> acquire, align 4",
                0,
            ),
        ] {
            let rmw = Rmw::parse(&format!("  %1 = {text}")).unwrap();
            assert_eq!((rmw.to_string().as_str(), rmw.pointer.address_space()), (text, address_space));
        }
    }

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
