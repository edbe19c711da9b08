//! Puts the device code into a host object that was compiled around a placeholder.
//!
//! The result is the object that LLVM writes when it has the device code from the start.

use object::elf::{FileHeader64, SHT_NOBITS, SHT_SYMTAB};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, bytes_of, bytes_of_slice};

pub const PLACEHOLDER: &[u8] = b"atomicc: the device code goes here, once it has been compiled...";

const TABLE_ALIGNMENT: usize = 8;

/// `None` if `object` is not laid out as expected.
pub fn replace_placeholder(object: &[u8], device_code: &[u8]) -> Option<Vec<u8>> {
    let is_understood = lay_out(object, PLACEHOLDER)? == object;
    is_understood.then(|| lay_out(object, device_code))?
}

/// LLVM writes one section after another, each aligned, and then their table.
fn lay_out(object: &[u8], device_code: &[u8]) -> Option<Vec<u8>> {
    let mut header = *FileHeader64::<LE>::parse(object).ok()?;
    header.endian().ok()?;
    let table = header.sections(LE, object).ok()?;
    let mut sections: Vec<_> = table.iter().copied().collect();
    let contents: Vec<_> =
        sections.iter().map(|section| section.data(LE, object).ok()).collect::<Option<_>>()?;
    let holder = contents.iter().position(|bytes| bytes.starts_with(PLACEHOLDER))?;

    // Only a final NUL may follow, and no symbol may measure it.
    let rest = &contents[holder][PLACEHOLDER.len()..];
    let symbols = table.symbols(LE, object, SHT_SYMTAB).ok()?;
    let is_measured = symbols.enumerate().any(|(index, symbol)| {
        let section = symbols.symbol_section(LE, symbol, index).ok().flatten();
        section.is_some_and(|section| section.0 == holder)
            && (symbol.st_size(LE), symbol.st_value(LE)) != (0, 0)
    });
    if !matches!(rest, [] | [0]) || is_measured {
        return None;
    }

    let mut order: Vec<_> = (1..sections.len()).collect();
    order.sort_by_key(|&index| (sections[index].sh_offset(LE), contents[index].len()));
    let mut file = vec![0; size_of_val(&header)];
    let align =
        |file: &mut Vec<u8>, alignment: usize| file.resize(file.len().next_multiple_of(alignment.max(1)), 0);
    for index in order {
        let section = &mut sections[index];
        align(&mut file, usize::try_from(section.sh_addralign(LE)).ok()?);
        let start = file.len();
        let parts = if index == holder { [device_code, rest] } else { [contents[index], &[]] };
        parts.iter().for_each(|part| file.extend_from_slice(part));
        section.sh_offset.set(LE, start as u64);
        if section.sh_type(LE) != SHT_NOBITS {
            section.sh_size.set(LE, (file.len() - start) as u64);
        }
    }
    align(&mut file, TABLE_ALIGNMENT);
    header.e_shoff.set(LE, file.len() as u64);
    file.extend_from_slice(bytes_of_slice(&sections));
    file[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
    Some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declines_what_is_not_an_object() {
        for bytes in [&b""[..], b"\x7fELF\x02\x01\x01", PLACEHOLDER] {
            assert_eq!(replace_placeholder(bytes, b"code"), None);
        }
    }
}
