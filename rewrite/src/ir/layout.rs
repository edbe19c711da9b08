//! Where the parts of a value lie in memory, on a target that aligns each scalar and vector to its size.

use super::instruction::Operand;
use super::lex::split_list;
use super::module::Module;

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: usize,
    pub align: usize,
}

impl Module<'_> {
    pub fn layout(&self, ty: &str) -> Option<Layout> {
        let ty = self.type_definition(ty).unwrap_or(ty);
        let scalar = Operand::new(ty, "");
        let bits =
            if scalar.is_pointer() { Some(self.pointer_bits(scalar.address_space())) } else { scalar.bits() };
        if let Some(bits) = bits {
            let size = (bits.div_ceil(8) as usize).next_power_of_two();
            return Some(Layout { size, align: size });
        }
        if let Some((count, element)) = sequence(ty) {
            let Layout { size, align } = self.layout(element)?;
            return Some(Layout { size: size.checked_mul(count)?, align });
        }
        Some(self.fields(ty)?.1)
    }

    /// The offset and the type of one element of a structure, an array or a vector.
    pub fn element<'t>(&'t self, ty: &'t str, index: usize) -> Option<(usize, &'t str)> {
        let ty = self.type_definition(ty).unwrap_or(ty);
        match sequence(ty) {
            Some((_, element)) => Some((self.layout(element)?.size.checked_mul(index)?, element)),
            None => self.fields(ty)?.0.get(index).copied(),
        }
    }

    fn fields<'t>(&self, ty: &'t str) -> Option<(Vec<(usize, &'t str)>, Layout)> {
        let packed = ty.strip_prefix('<').and_then(|ty| ty.strip_suffix('>'));
        let mut whole = Layout { size: 0, align: 1 };
        let mut fields = Vec::new();
        for field in split_list(packed.unwrap_or(ty).strip_prefix('{')?.strip_suffix('}')?, b',') {
            let Layout { size, align } = self.layout(field)?;
            let align = if packed.is_some() { 1 } else { align };
            let offset = whole.size.next_multiple_of(align);
            fields.push((offset, field));
            whole = Layout { size: offset.checked_add(size)?, align: whole.align.max(align) };
        }
        Some((fields, Layout { size: whole.size.next_multiple_of(whole.align), ..whole }))
    }
}

/// The length and the element type of an array or a vector.
pub fn sequence(ty: &str) -> Option<(usize, &str)> {
    let (count, element) = ty.strip_prefix(['[', '<'])?.strip_suffix([']', '>'])?.split_once(" x ")?;
    Some((count.parse().ok()?, element))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_aligned_unless_packed() {
        let module = Module::parse(
            "target datalayout = \"e-p5:32:32\"\n%a = type { i8, [3 x <2 x half>], ptr addrspace(5), double }\n%\"b c\" = type <{ i8, %a }>\n",
        );
        let sizes = ["i1", "%a", "%\"b c\"", "%a*", "{}"].map(|ty| module.layout(ty).unwrap().size);
        assert_eq!(sizes, [1, 32, 33, 8, 0]);
        assert_eq!(
            [module.element("%a", 2), module.element("%\"b c\"", 1)],
            [Some((16, "ptr addrspace(5)")), Some((1, "%a"))]
        );
    }
}
