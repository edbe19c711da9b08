//! `@file` arguments, in clang's quoting.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// `arguments` with each readable `@file` replaced by what it holds.
/// One that is missing or includes itself stays, for clang to report.
pub fn expand(arguments: &[OsString]) -> Vec<OsString> {
    let mut expanded = Vec::new();
    expand_into(arguments, &mut Vec::new(), &mut expanded);
    expanded
}

fn expand_into(arguments: &[OsString], open: &mut Vec<PathBuf>, expanded: &mut Vec<OsString>) {
    for argument in arguments {
        let unread = file_of(argument).filter(|path| !open.iter().any(|other| other == path));
        match unread.and_then(|path| Some((path, std::fs::read(path).ok()?))) {
            Some((path, text)) => {
                open.push(path.to_owned());
                expand_into(&split(&text), open, expanded);
                open.pop();
            }
            None => expanded.push(argument.clone()),
        }
    }
}

/// The arguments in a configuration file, which has comments, and names other files from its own folder.
pub fn configuration(path: &Path) -> Vec<OsString> {
    // `Path::parent` would drop a final `.`, which clang keeps.
    let folder =
        Path::new(OsStr::from_bytes(path.as_os_str().as_bytes().rsplit_once_str("/").unwrap_or_default().0));
    let text = std::fs::read(path).unwrap_or_default().replace("\\\n", "");
    let lines = text.lines().filter(|line| !line.trim_ascii_start().starts_with(b"#"));
    let words = lines
        .flat_map(split)
        .map(|word| OsString::from_vec(word.as_bytes().replace("<CFGDIR>", folder.as_os_str().as_bytes())));
    // Clang has read these files already, so they include no cycle.
    words
        .flat_map(|word| {
            file_of(&word).map(|name| configuration(&folder.join(name))).unwrap_or_else(|| vec![word])
        })
        .collect()
}

pub fn file_of(argument: &OsStr) -> Option<&Path> {
    argument.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)))
}

fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).iter().copied();
    let mut words = vec![Vec::new()];
    let mut quote = None;
    while let Some(byte) = bytes.next() {
        let last = words.len() - 1;
        match byte {
            b'\\' => words[last].push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.push(Vec::new()),
            _ => words[last].push(byte),
        }
    }
    words.into_iter().filter(|word| !word.is_empty()).map(OsString::from_vec).collect()
}

/// An argument between double quotes, as clang prints it and as it reads it back.
pub fn quoted(argument: &OsStr) -> Vec<u8> {
    let escaped = argument
        .as_bytes()
        .iter()
        .flat_map(|&byte| b"\"\\$".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    [&b"\""[..], &Vec::from_iter(escaped), b"\""].concat()
}

/// The text of a response file that holds `arguments`.
pub fn join(arguments: &[OsString]) -> Vec<u8> {
    arguments.iter().map(|argument| quoted(argument)).collect::<Vec<_>>().join(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_clangs_quoting_and_its_own() {
        let words = split(b"-DS=\"a b\" 'c \"d\"'\r\n e\\ f\\\\");
        assert_eq!(words, ["-DS=a b", "c \"d\"", "e f\\"]);
        assert_eq!(split(&join(&words)), words);
    }
}
