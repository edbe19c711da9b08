//! The promises as metadata on an `atomicrmw`.

use atomicc_parser::Key;

use super::rules;
use crate::ir::Atomic;
use crate::request::Promises;

const KINDS: [(Key, &str); 3] = [
    (Key::NoFineGrainedMemory, "!amdgpu.no.fine.grained.memory"),
    (Key::NoRemoteMemory, "!amdgpu.no.remote.memory"),
    (Key::IgnoreDenormalMode, "!amdgpu.ignore.denormal.mode"),
];

/// What LLVM's bitcode reader makes of `"amdgpu-unsafe-fp-atomics"` from version 20, and its backend ignores.
const UPGRADED_ATTRIBUTE: &str = "!amdgpu.no.fine.grained.host.memory";

/// Removes the promises that `rmw` carries, and returns them.
pub fn take(rmw: &mut Atomic) -> Promises {
    let upgraded =
        Promises::default().with(Key::NoFineGrainedMemory, rmw.attachment(UPGRADED_ATTRIBUTE).is_some());
    let promises = KINDS
        .iter()
        .fold(upgraded, |promises, &(key, kind)| promises.with(key, rmw.attachment(kind).is_some()));
    rmw.attachments.retain(|attachment| !KINDS.iter().any(|(_, kind)| attachment.starts_with(kind)));
    promises
}

/// Attaches the promises that clang 22 would. `empty_node` refers to a `!{}`.
pub fn attach(rmw: &mut Atomic, promises: Promises, empty_node: &str) {
    let applies =
        |key| promises.has(key) && (key != Key::IgnoreDenormalMode || rules::may_flush_denormals(rmw));
    let attachments: Vec<_> = KINDS
        .iter()
        .filter(|(key, _)| applies(*key))
        .map(|(_, kind)| format!("{kind} {empty_node}"))
        .collect();
    rmw.attachments.extend(attachments);
}
