//! The options, and their three spellings: in a block, in `-fatomic=` and as clang 21's flags.

use std::fmt;

use crate::lex::{Token, closing_paren, lex, spells};

/// An on/off option, named for its "on" state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    NoRemoteMemory,
    NoFineGrainedMemory,
    IgnoreDenormalMode,
    ThroughCalls,
}

struct Spelling {
    key: Key,
    on: &'static str,
    off: &'static str,
    /// Clang 21's flags for on and off. A key without them exists in blocks only.
    flags: Option<[&'static str; 2]>,
}

const SPELLINGS: [Spelling; 4] = [
    Spelling {
        key: Key::NoRemoteMemory,
        on: "no_remote_memory",
        off: "remote_memory",
        flags: Some(["-fno-atomic-remote-memory", "-fatomic-remote-memory"]),
    },
    Spelling {
        key: Key::NoFineGrainedMemory,
        on: "no_fine_grained_memory",
        off: "fine_grained_memory",
        flags: Some(["-fno-atomic-fine-grained-memory", "-fatomic-fine-grained-memory"]),
    },
    Spelling {
        key: Key::IgnoreDenormalMode,
        on: "ignore_denormal_mode",
        off: "no_ignore_denormal_mode",
        flags: Some(["-fatomic-ignore-denormal-mode", "-fno-atomic-ignore-denormal-mode"]),
    },
    Spelling { key: Key::ThroughCalls, on: "through_calls", off: "no_through_calls", flags: None },
];

/// Names that are set aside for options which this version cannot honour.
const RESERVED: [&str; 4] = ["scope", "order", "aggregate", "no_aggregate"];

impl Key {
    /// The keys that make a promise when on, and ask for safety when off.
    pub const PROMISES: [Key; 3] = [Key::NoRemoteMemory, Key::NoFineGrainedMemory, Key::IgnoreDenormalMode];
    /// The promises about where the memory lives.
    pub const MEMORY: [Key; 2] = [Key::NoRemoteMemory, Key::NoFineGrainedMemory];

    /// What one of clang 21's flags sets.
    pub fn of_clang_flag(flag: &str) -> Option<(Key, bool)> {
        SPELLINGS.iter().find_map(|spelling| {
            let index = spelling.flags?.iter().position(|&known| known == flag)?;
            Some((spelling.key, index == 0))
        })
    }

    pub(crate) fn of_block_word(word: &[u8]) -> Option<(Key, bool)> {
        SPELLINGS.iter().find_map(|spelling| {
            let index = [spelling.on, spelling.off].iter().position(|known| known.as_bytes() == word)?;
            Some((spelling.key, index == 0))
        })
    }
}

/// What a block or the flags say. A key that they do not name is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Options([Option<bool>; SPELLINGS.len()]);

/// Why an attribute or a flag is rejected.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    /// The word to point at.
    pub culprit: Option<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

impl Options {
    pub fn get(self, key: Key) -> Option<bool> {
        self.0[key as usize]
    }

    pub fn set(&mut self, key: Key, value: Option<bool>) {
        self.0[key as usize] = value;
    }

    pub fn is_empty(self) -> bool {
        self == Options::default()
    }

    /// Whether any promise is made or refused.
    pub fn names_a_promise(self) -> bool {
        Key::PROMISES.iter().any(|&key| self.get(key).is_some())
    }

    pub fn asks_for_safe_memory(self) -> bool {
        Key::MEMORY.iter().any(|&key| self.get(key) == Some(false))
    }

    /// These options, with the keys that they leave open taken from `weaker`.
    #[must_use]
    pub fn over(self, weaker: Options) -> Options {
        Options(std::array::from_fn(|index| self.0[index].or(weaker.0[index])))
    }

    /// These options, less any promise among `keys`. Requests for safety stay.
    #[must_use]
    pub fn without_promises(mut self, keys: &[Key]) -> Options {
        for &key in keys {
            self.set(key, self.get(key).filter(|&on| !on));
        }
        self
    }

    /// Reads what stands between an attribute's parentheses.
    pub fn parse_block(text: &str) -> Result<Options, Problem> {
        Options::from_tokens(&lex(text.as_bytes()).code)
    }

    pub(crate) fn from_tokens(tokens: &[Token]) -> Result<Options, Problem> {
        let mut options = Options::default();
        let mut at = 0;
        loop {
            let negated = spells(tokens, at, &["!"]);
            at += usize::from(negated);
            let Some(word) = tokens.get(at).filter(|token| token.is_word()) else {
                return Err(expected_option(tokens.get(at)));
            };
            let name = word.lossy();
            let Some((key, on)) = Key::of_block_word(&word.text) else {
                let known = SPELLINGS.iter().flat_map(|spelling| [spelling.on, spelling.off]);
                return Err(unknown_option(&name, known));
            };
            options.set(key, Some(on != negated));
            match tokens.get(at + 1) {
                None => return Ok(options),
                Some(next) if next.is(",") => at += 2,
                Some(_) if closing_paren(tokens, at + 1).is_some() => {
                    return Err(error(format!("atomic option '{name}' takes no value"), &name));
                }
                Some(next) => {
                    let message = format!("expected ',' or ')' after atomic option '{name}'");
                    return Err(error(message, &next.lossy()));
                }
            }
        }
    }

    /// Reads the `key:value,...` of `-fatomic=`.
    pub fn parse_flag(text: &str) -> Result<Options, Problem> {
        let mut options = Options::default();
        for item in text.split(',') {
            let (name, value) = item.split_once(':').unwrap_or((item, ""));
            let key = flag_key(name.trim())?;
            let on = match value.trim() {
                "on" => true,
                "off" => false,
                "" => return Err(error(format!("atomic option '{name}' needs ':on' or ':off'"), name)),
                other => {
                    let meant = nearest_value(other);
                    let message = format!(
                        "invalid value '{other}' for atomic option '{name}'; did you mean '{meant}'?"
                    );
                    return Err(error(message, other));
                }
            };
            options.set(key, Some(on));
        }
        Ok(options)
    }
}

fn flag_key(name: &str) -> Result<Key, Problem> {
    let in_flags = || SPELLINGS.iter().filter(|spelling| spelling.flags.is_some());
    if name.is_empty() {
        return Err(error("expected an atomic option, such as 'no_remote_memory:on'".into(), name));
    }
    let Some((key, on)) = Key::of_block_word(name.as_bytes()) else {
        return Err(unknown_option(name, in_flags().map(|spelling| spelling.on)));
    };
    let message = match in_flags().find(|spelling| spelling.key == key) {
        Some(_) if on => return Ok(key),
        Some(spelling) => {
            format!("unknown atomic option '{name}'; did you mean '{}' with the opposite value?", spelling.on)
        }
        None => format!("atomic option '{name}' can only be given in a block"),
    };
    Err(error(message, name))
}

fn error(message: String, culprit: &str) -> Problem {
    Problem { message, culprit: Some(culprit.into()) }
}

fn expected_option(found: Option<&Token>) -> Problem {
    let unquoted = found.map(|token| token.lossy().replace('"', ""));
    let example = unquoted.as_deref().filter(|word| Key::of_block_word(word.as_bytes()).is_some());
    Problem {
        message: format!("expected an atomic option, such as '{}'", example.unwrap_or("no_remote_memory")),
        culprit: found.map(|token| token.lossy().into_owned()),
    }
}

fn unknown_option<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Problem {
    if RESERVED.contains(&name) {
        return error(format!("atomic option '{name}' is not supported by this version of atomicc"), name);
    }
    let meant = nearest(name, known);
    error(format!("unknown atomic option '{name}'; did you mean '{meant}'?"), name)
}

fn nearest_value(value: &str) -> &'static str {
    match value {
        "true" | "yes" | "1" => "on",
        "false" | "no" | "0" => "off",
        _ => nearest(value, ["on", "off"].into_iter()),
    }
}

/// Prefers a name that `word` abbreviates: by edits alone, `no_remote` is nearer to its opposite.
fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let word = word.to_lowercase();
    known.min_by_key(|name| (!name.starts_with(&word), strsim::osa_distance(&word, name))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(parsed: Result<Options, Problem>) -> String {
        parsed.unwrap_err().message
    }

    #[test]
    fn the_dialects_agree_and_the_last_mention_wins() {
        let block = Options::parse_block("remote_memory, !no_fine_grained_memory, !remote_memory").unwrap();
        assert_eq!(block.get(Key::NoRemoteMemory), Some(true));
        assert_eq!(block.get(Key::NoFineGrainedMemory), Some(false));
        assert_eq!(block.get(Key::IgnoreDenormalMode), None);
        let flag = "no_remote_memory:off,no_fine_grained_memory:off,no_remote_memory:on";
        assert_eq!(Options::parse_flag(flag), Ok(block));
        assert_eq!(Key::of_clang_flag("-fatomic-remote-memory"), Some((Key::NoRemoteMemory, false)));
    }

    #[test]
    fn errors_name_the_nearest_spelling() {
        assert!(message(Options::parse_block("no_remote")).ends_with("'no_remote_memory'?"));
        assert!(message(Options::parse_block("fine_graned_memory")).ends_with("'fine_grained_memory'?"));
        assert!(message(Options::parse_flag("no_remote_memory:false")).ends_with("'off'?"));
        assert!(message(Options::parse_flag("remote_memory:on")).contains("'no_remote_memory'"));
        assert!(message(Options::parse_flag("through_calls:on")).ends_with("in a block"));
    }

    #[test]
    fn malformed_lists_are_errors() {
        for text in [
            "",
            ",",
            "remote_memory,",
            "!",
            "!!remote_memory",
            "remote_memory(1)",
            "remote_memory x",
            "\"remote_memory\"",
        ] {
            assert!(Options::parse_block(text).is_err(), "{text}");
        }
        for text in ["", ",", "no_remote_memory", "no_remote_memory:on,", ":on"] {
            assert!(Options::parse_flag(text).is_err(), "{text}");
        }
    }
}
