//! Reads source locations in debug information.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::function::Header;
use super::instruction::location;
use super::lex::{parenthesised, unescape};
use super::module::{Entity, Kind, Module};
use crate::Location;

/// A field of a node such as `!DILocation(line: 3, scope: !7)`.
pub fn field<'a>(node: &'a str, name: &str) -> Option<&'a str> {
    let (fields, _) = parenthesised(&node[node.find('(')?..])?;
    fields.into_iter().find_map(|field| field.strip_prefix(name)?.strip_prefix(": "))
}

/// A node of debug information.
#[derive(Clone)]
pub struct Node<'a> {
    module: &'a Module<'a>,
    pub text: &'a str,
}

impl<'a> Node<'a> {
    fn at(module: &'a Module<'a>, reference: &str) -> Option<Node<'a>> {
        Some(Node { module, text: module.metadata(reference)? })
    }

    pub fn location_of(module: &'a Module<'a>, line: &str) -> Option<Node<'a>> {
        Node::at(module, location(line)?.strip_prefix("!dbg ")?)
    }

    pub fn subprogram_of(module: &'a Module<'a>, function: &Entity) -> Option<Node<'a>> {
        Node::at(
            module,
            Header(function.first_line()).subprogram().filter(|_| function.kind == Kind::Function)?,
        )
    }

    pub fn field(&self, name: &str) -> &'a str {
        field(self.text, name).unwrap_or_default()
    }

    pub fn child(&self, name: &str) -> Option<Node<'a>> {
        Node::at(self.module, self.field(name))
    }

    pub fn number(&self, name: &str) -> usize {
        self.field(name).parse().unwrap_or(0)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        OsString::from_vec(unescape(self.field(name).trim_matches('"'))).into()
    }

    pub fn string(&self, name: &str) -> String {
        self.path(name).to_string_lossy().into_owned()
    }

    /// This node and the scopes around it.
    pub fn scopes(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        std::iter::successors(Some(self.clone()), |scope| scope.child("scope"))
    }

    /// Clang splits off the folder that a path shares with its own.
    pub fn file(&self) -> Option<PathBuf> {
        let file = self.scopes().find_map(|scope| scope.child("file"))?;
        Some(file.path("directory").join(file.path("filename")))
    }
}

/// Where an instruction was written.
pub fn of(module: &Module, line: &str) -> Option<Location> {
    let location = Node::location_of(module, line)?;
    // An instruction that was moved or merged has no line, but its scope does.
    let line = location.scopes().map(|scope| scope.number("line")).find(|&line| line > 0)?;
    let column = Some(location.number("column")).filter(|&column| column > 0);
    Some(Location::of_line(location.file()?.into_os_string().into_vec(), line).with_column(column))
}
