//! A place in the user's source.

/// Where a block or an instruction is written, or where the macro that holds it is used.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: Vec<u8>,
    pub line: usize,
    /// Known for an instruction, but not for a block.
    pub column: Option<usize>,
    /// Where its option list ends, which tells apart the blocks of one line.
    pub(crate) end_column: usize,
}

impl Location {
    pub(crate) fn of_line(file: Vec<u8>, line: usize) -> Location {
        Location { file, line, column: None, end_column: 0 }
    }

    pub(crate) fn with_column(self, column: Option<usize>) -> Location {
        Location { column, ..self }
    }
}
