//! Reads AMDGPU assembly, PTX, a disassembly or LLVM IR by function.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

static START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:([A-Za-z_][\w.$]*):|[0-9a-f]+ <([\w.$]+)>:|define .*?@"?([\w.$]+)"?\(|(?:\.visible |\.weak )?\.(?:entry|func) +(?:\(.*?\) +)?([\w$]+)\()"#).unwrap()
});
static SYMBOL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([\w.$]+)@(?:gotpc)?rel32|@([\w.$]+)|(?m)^([\w$]+),$|\bcall\S*\s+(?:\(\w+\),\s+)?([\w$]+)")
        .unwrap()
});

pub struct Functions(BTreeMap<String, String>);

impl Functions {
    /// Comments are dropped. A name that recurs, as for several architectures, gets all of its code.
    pub fn parse(text: &str) -> Functions {
        let mut functions: BTreeMap<String, String> = BTreeMap::new();
        let mut current = None;
        for line in text.lines() {
            if let Some(name) = START
                .captures(line)
                .and_then(|found| found.iter().skip(1).flatten().next())
                .filter(|_| current.is_none() || line.ends_with(">:"))
            {
                current = Some(functions.entry(name.as_str().to_owned()).or_default());
            } else if line == "}"
                || line == ";"
                || line.starts_with(".Lfunc_end")
                || line.starts_with("\t.size")
            {
                current = None;
            } else if let Some(code) = &mut current {
                code.extend([
                    line.split(';')
                        .next()
                        .and_then(|code| code.split("//").next())
                        .unwrap_or_default()
                        .trim(),
                    "\n",
                ]);
            }
        }
        Functions(functions)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, code)| (name.as_str(), code.as_str()))
    }

    /// A function's code, followed by that of all which it names.
    #[track_caller]
    pub fn reachable_from(&self, name: &str) -> String {
        assert!(self.0.contains_key(name), "there is no function {name} among {:?}", self.0.keys());
        let mut seen = BTreeSet::new();
        let mut pending = vec![name];
        let mut text = String::new();
        while let Some(name) = pending.pop() {
            if let Some(code) = self.0.get(name).filter(|_| seen.insert(name)) {
                text += code;
                pending.extend(
                    SYMBOL
                        .captures_iter(code)
                        .filter_map(|found| found.iter().skip(1).flatten().next())
                        .map(|name| name.as_str()),
                );
            }
        }
        text
    }
}

/// The mnemonics of the atomic instructions on global or generic memory in `code`.
pub fn atomics(code: &str) -> Vec<&str> {
    code.split_whitespace()
        .filter(|word| word.starts_with("global_atomic_") || word.starts_with("flat_atomic_"))
        .collect()
}

pub fn has_loop(code: &str) -> bool {
    code.contains("_atomic_cmpswap")
}
