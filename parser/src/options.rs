//! The options, and their three spellings: in a block, in `-fatomic=` and as clang 21's flags.

use std::fmt;

use crate::lex::{Token, closing_paren, lex, spells};
use crate::strength::{Bounds, ORDERS, Order, SCOPES, Scope};

/// An on/off option, named for its "on" state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    NoRemoteMemory,
    NoFineGrainedMemory,
    IgnoreDenormalMode,
    Aggregate,
    ThroughCalls,
}

struct Spelling {
    key: Key,
    on: &'static str,
    off: &'static str,
    /// Clang 21's flags for on and off.
    flags: Option<[&'static str; 2]>,
}

const SPELLINGS: [Spelling; 5] = [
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
    Spelling { key: Key::Aggregate, on: "aggregate", off: "no_aggregate", flags: None },
    Spelling { key: Key::ThroughCalls, on: "through_calls", off: "no_through_calls", flags: None },
];

/// The options that take a scope or an order, each with an example.
const VALUED: [(&str, &str); 2] = [("scope", "agent"), ("order", "relaxed")];

/// Values that other languages use, and ours for them.
const FOREIGN_VALUES: [(&[&str], &str); 7] = [
    (&["true", "yes", "1"], "on"),
    (&["false", "no", "0"], "off"),
    (&["gpu", "grid"], "agent"),
    (&["cta"], "workgroup"),
    (&["singlethread"], "thread"),
    (&["monotonic"], "relaxed"),
    (&["consume"], "acquire"),
];

impl Key {
    /// The keys that choose the instruction. They make a promise when on, and ask for safety when off.
    pub const PROMISES: [Key; 3] = [Key::NoRemoteMemory, Key::NoFineGrainedMemory, Key::IgnoreDenormalMode];
    /// The promises about where the memory lives.
    pub const MEMORY: [Key; 2] = [Key::NoRemoteMemory, Key::NoFineGrainedMemory];

    /// How a block turns it on or off.
    pub fn word(self, on: bool) -> &'static str {
        if on { SPELLINGS[self as usize].on } else { SPELLINGS[self as usize].off }
    }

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
pub struct Options {
    switches: [Option<bool>; SPELLINGS.len()],
    pub scope: Bounds<Scope>,
    pub order: Bounds<Order>,
}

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
        self.switches[key as usize]
    }

    pub fn set(&mut self, key: Key, value: Option<bool>) {
        self.switches[key as usize] = value;
    }

    pub fn is_empty(self) -> bool {
        self == Options::default()
    }

    pub fn names_scope_or_order(self) -> bool {
        self.scope != Bounds::default() || self.order != Bounds::default()
    }

    pub fn makes_a_promise(self) -> bool {
        self != self.only_safety()
    }

    pub fn asks_for_safety(self) -> bool {
        self.only_safety().names_a_promise()
            || self.scope.floor > Some(Scope::Thread)
            || self.strengthens_order()
    }

    pub fn strengthens_order(self) -> bool {
        self.order.least() != Order::Relaxed
    }

    /// Whether any of [`Key::PROMISES`] is made or refused.
    pub fn names_a_promise(self) -> bool {
        Key::PROMISES.iter().any(|&key| self.get(key).is_some())
    }

    pub fn asks_for_safe_memory(self) -> bool {
        Key::MEMORY.iter().any(|&key| self.get(key) == Some(false))
    }

    /// These options, with the keys that they leave open taken from `weaker`.
    #[must_use]
    pub fn over(self, weaker: Options) -> Options {
        Options {
            switches: std::array::from_fn(|index| self.switches[index].or(weaker.switches[index])),
            scope: self.scope.over(weaker.scope),
            order: self.order.over(weaker.order),
        }
    }

    /// These options, less all that may make code less safe.
    #[must_use]
    pub fn only_safety(mut self) -> Options {
        (self.scope.ceiling, self.order.ceiling) = (None, None);
        self.without_promises(&Key::PROMISES).without_promises(&[Key::Aggregate])
    }

    /// `name` is one of [`VALUED`].
    fn set_valued(&mut self, name: &str, value: &str, is_block: bool) -> Result<(), Problem> {
        if name == "scope" {
            self.scope = Bounds::new(look_up(name, value, &SCOPES)?, is_block);
        } else {
            self.order = Bounds::new(look_up(name, value, &ORDERS)?, is_block);
        }
        Ok(())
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
            if let Some(example) = example_value(&name) {
                let has_value = spells(tokens, at + 1, &["("]) && spells(tokens, at + 3, &[")"]);
                if negated || !has_value {
                    let fault = if negated { "cannot be negated" } else { "needs one value" };
                    return Err(error(
                        format!("atomic option '{name}' {fault}; write it as in '{name}({example})'"),
                        &name,
                    ));
                }
                options.set_valued(&name, &tokens[at + 2].lossy(), true)?;
                at += 3;
            } else if let Some((key, on)) = Key::of_block_word(&word.text) {
                options.set(key, Some(on != negated));
            } else {
                let known = SPELLINGS.iter().flat_map(|spelling| [spelling.on, spelling.off]);
                return Err(unknown_option(&name, known));
            }
            match tokens.get(at + 1) {
                None => return Ok(options),
                Some(next) if next.is(",") => at += 2,
                Some(_) if example_value(&name).is_none() && closing_paren(tokens, at + 1).is_some() => {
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
            let (name, value) = (name.trim(), value.trim());
            match example_value(name) {
                Some(example) if value.is_empty() => {
                    return Err(error(
                        format!("atomic option '{name}' needs a value, as in '{name}:{example}'"),
                        name,
                    ));
                }
                Some(_) => options.set_valued(name, value, false)?,
                None => {
                    let key = flag_key(name)?;
                    if value.is_empty() {
                        return Err(error(format!("atomic option '{name}' needs ':on' or ':off'"), name));
                    }
                    options.set(key, Some(look_up(name, value, &[("on", true), ("off", false)])?));
                }
            }
        }
        Ok(options)
    }
}

fn flag_key(name: &str) -> Result<Key, Problem> {
    let in_flags = || SPELLINGS.iter().filter(|spelling| spelling.key != Key::ThroughCalls);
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
    let meant = nearest(name, known.chain(VALUED.map(|(name, _)| name)));
    error(format!("unknown atomic option '{name}'; did you mean '{meant}'?"), name)
}

fn example_value(name: &str) -> Option<&'static str> {
    VALUED.iter().find(|row| row.0 == name).map(|row| row.1)
}

fn look_up<T: Copy>(name: &str, value: &str, values: &[(&str, T)]) -> Result<T, Problem> {
    values.iter().find(|row| row.0 == value).map(|row| row.1).ok_or_else(|| {
        let ours = FOREIGN_VALUES.iter().find(|row| row.0.contains(&value)).map_or(value, |row| row.1);
        let meant = nearest(ours, values.iter().map(|row| row.0));
        error(format!("invalid value '{value}' for atomic option '{name}'; did you mean '{meant}'?"), value)
    })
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
    fn aggregate_is_a_promise_whose_opposite_asks_for_nothing() {
        let [on, off] = ["aggregate", "no_aggregate"].map(|text| Options::parse_block(text).unwrap());
        assert_eq!(["aggregate:on", "aggregate:off"].map(Options::parse_flag), [Ok(on), Ok(off)]);
        assert!(on.makes_a_promise() && !off.makes_a_promise() && !off.asks_for_safety());
    }

    #[test]
    fn errors_name_the_nearest_spelling() {
        assert!(message(Options::parse_block("no_remote")).ends_with("'no_remote_memory'?"));
        assert!(message(Options::parse_block("fine_graned_memory")).ends_with("'fine_grained_memory'?"));
        assert!(message(Options::parse_flag("no_remote_memory:false")).ends_with("'off'?"));
        assert!(message(Options::parse_flag("remote_memory:on")).contains("'no_remote_memory'"));
        assert!(message(Options::parse_block("scope(agnet)")).ends_with("'agent'?"));
        assert!(message(Options::parse_block("scop(agent)")).ends_with("'scope'?"));
        assert!(message(Options::parse_flag("order:monotonic")).ends_with("'relaxed'?"));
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
            "scope",
            "scope()",
            "scope(agent, system)",
            "!scope(agent)",
            "order(agent)",
            "order(relaxed)(x)",
            "scope:agent",
            "\"remote_memory\"",
        ] {
            assert!(Options::parse_block(text).is_err(), "{text}");
        }
        for text in
            ["", ",", "no_remote_memory", "no_remote_memory:on,", ":on", "scope", "order:on", "scope(agent)"]
        {
            assert!(Options::parse_flag(text).is_err(), "{text}");
        }
    }
}
