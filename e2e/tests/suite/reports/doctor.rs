//! `atomicc doctor` and `--help`.

use atomicc_e2e::sandbox::{Outcome, Sandbox};
use regex::Regex;

use crate::{Suite, is_exhaustive, only};

pub fn register(suite: &mut Suite) {
    suite.add("reports::doctor", |clang| is_exhaustive() || [14, 22].contains(&clang.version), doctor);
    suite.add("reports::help", only(&[19]), help);
}

fn doctor(sandbox: &Sandbox) {
    let version = sandbox.clang.version;
    let text = sandbox.atomicxx("doctor --arch gfx90a,sm_70 --arch gfx999").clean();
    let defaults = if version < 21 {
        "no promise is assumed"
    } else {
        "no_remote_memory and no_fine_grained_memory assumed"
    };
    assert!(text.contains(&format!("clang version {version}.")) && text.contains(defaults), "{text}");
    assert!(text.contains("gfx999: this compiler cannot build for it"), "{text}");
    let rows = |operation: &str| {
        let row = Regex::new(&format!(r"(?m)^  {operation}  +(.*)")).unwrap();
        Vec::from_iter(
            row.captures_iter(&text).map(|found| Vec::from_iter(found[1].split_whitespace()).join(" ")),
        )
    };
    let all_native = "native native native native native";
    assert_eq!(rows("int add"), [all_native; 2]);
    assert_eq!(rows("int min"), ["native* native native native loop", all_native]);
    assert_eq!(rows("float add"), ["loop loop loop native loop", all_native]);
    let double_add =
        if version < 21 { "loop loop native native loop" } else { "native* native* native native loop" };
    assert_eq!(rows("double add"), [double_add, all_native]);
    assert_eq!(rows("float min")[0], if version < 17 { "- - - - -" } else { "loop loop loop loop loop" });
    assert!(text.contains("costs fence.sc.sys."), "{text}");

    let other = sandbox.atomicxx("doctor gcc");
    assert!(other.code == Some(2) && other.stderr.contains("is not a clang"), "{other:?}");
}

fn help(sandbox: &Sandbox) {
    let ours = sandbox.atomicxx("--help").clean();
    let added = ours.strip_prefix(&sandbox.clangxx("--help").clean()).expect("clang's help comes first");
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/running.md")).unwrap();
    let flag = Regex::new(r"`-(?:[fW](?:\[no-\]|no-)?)?-?((?:atomic|parallel)[\w-]*)").unwrap();
    flag.captures_iter(&manual).for_each(|found| assert!(added.contains(&found[1]), "{}", &found[0]));
    let alone = Outcome::of(&sandbox.shell("ATOMICC_CLANG=/nonexistent atomicc --help")).clean();
    assert_eq!(alone.trim(), added.trim());
}
