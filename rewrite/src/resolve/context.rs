//! Who wins when blocks, callers, atomic APIs and flags disagree.

use atomicc_parser::{Key, Options};

use crate::api::Api;

/// What the command line says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags {
    /// From clang 21's flags. Any block overrides them.
    defaults: Options,
    /// From `-fatomic=`. They also override a block inside an atomic API.
    build_wide: Options,
}

impl Flags {
    pub fn set_default(&mut self, key: Key, on: bool) {
        self.defaults.set(key, Some(on));
        self.build_wide.set(key, None);
    }

    pub fn set_build_wide(&mut self, options: Options) {
        self.build_wide = options.over(self.build_wide);
    }

    fn without_promises(self) -> Flags {
        Flags { defaults: self.defaults.only_safety(), build_wide: self.build_wide.only_safety() }
    }

    pub fn names_scope_or_order(self) -> bool {
        self.build_wide.names_scope_or_order()
    }

    pub fn is_empty(self) -> bool {
        self == Flags::default()
    }
}

/// All that a function's atomics depend on besides its own text.
/// There are few of these, so a function has few copies however many paths lead to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// This copy may serve other files, so it takes no promise from this file's flags.
    pub is_shared: bool,
    /// What the caller's blocks say.
    pub caller: Options,
    /// The atomic API that we are inside, and what its own blocks have said on the way here.
    api: Option<(Api, Options)>,
}

impl Context {
    /// The context of code that no caller governs.
    pub fn unconstrained(is_shared: bool) -> Context {
        Context { is_shared, ..Context::default() }
    }

    /// The atomic API that we are inside, if any.
    pub fn api(self) -> Api {
        self.api.unwrap_or_default().0
    }

    pub fn is_in_api(self) -> bool {
        self.api.is_some()
    }

    /// The options of an atomic that is written inside `blocks`.
    pub fn options(self, blocks: Options, flags: Flags) -> Options {
        let flags = if self.is_shared { flags.without_promises() } else { flags };
        let Some((api, outer_blocks)) = self.api else {
            return blocks.over(self.caller).over(flags.build_wide).over(flags.defaults);
        };
        let withheld: &[Key] = if api.is_system { &Key::MEMORY } else { &[] };
        let mut caller = self.caller.over(flags.build_wide.without_promises(withheld));
        if api.is_unsafe {
            caller = caller.over(flags.defaults.without_promises(&Key::PROMISES));
        }
        let withdrawn: &[Key] = if caller.asks_for_safe_memory() { &Key::MEMORY } else { &[] };
        let mut options =
            caller.over(outer_blocks.over(blocks).without_promises(withdrawn)).over(flags.defaults);
        if api.is_safe && options.names_a_promise() {
            Key::PROMISES.iter().for_each(|&key| options.set(key, Some(false)));
        }
        options
    }

    /// The context of a function that is called from inside `blocks`.
    pub fn calling(self, callee: Option<Api>, blocks: Options, flags: Flags) -> Context {
        let mut here = blocks.over(self.caller);
        let context = match (self.api, callee) {
            (Some((api, outer_blocks)), _) => Context {
                api: Some((api.calling(callee.unwrap_or_default()), outer_blocks.over(blocks))),
                ..self
            },
            (None, Some(api)) => {
                here.set(Key::ThroughCalls, None);
                Context { caller: here, api: Some((api, Options::default())), ..self }
            }
            (None, None) if here.get(Key::ThroughCalls) == Some(true) => Context { caller: here, ..self },
            (None, None) => Context::unconstrained(self.is_shared),
        };
        let says_nothing =
            context.caller.is_empty() && context.api.is_some_and(|(_, blocks)| blocks.is_empty());
        if says_nothing && flags.is_empty() { Context::unconstrained(self.is_shared) } else { context }
    }

    /// The context of code that is written inside `blocks`, but that clang moved to a function of its own.
    pub fn continuing(self, blocks: Options) -> Context {
        Context { caller: blocks.over(self.caller), ..self }
    }
}
