//! Seeded token soup: nothing panics, no byte moves, and every attribute that is found is overwritten.

use atomicc_parser::{
    MACRO_STEM, Options, Site, annotation_uses_are_valid, expansions, scan, uses_are_valid,
};
use atomicc_rewrite::source::{Substitution, restore_diagnostics, scaffold};

const PIECES: [&[u8]; 43] = [
    b"[[",
    b"]]",
    b"clang::",
    b"clang::atomic",
    b"atomic",
    b"__attribute__((",
    b"(",
    b")",
    b"))",
    b"using clang:",
    b",",
    b"!",
    b"{",
    b"}",
    b";",
    b"remote_memory",
    b"likely",
    b"enzyme::noatomic",
    b"using enzyme:",
    b"noatomic",
    b"annotate(\"enzyme_noatomic\")",
    b"struct ",
    b"#define A ",
    b"#if ",
    b"# 7 \"f\" 3\n",
    b"__has_cpp_attribute(",
    b"clang_atomic_attributes",
    b"__atomicc_block",
    b" ",
    b"\t",
    b"\n",
    b"\r\n",
    b"\\\n",
    b"\\",
    b"/*",
    b"*/",
    b"//",
    b"\"",
    b"'",
    b"R\"x(",
    b"\xE9",
    b"\xEF\xBB\xBF",
    b"[[clang::atomic(remote_memory)]]",
];

#[test]
fn any_source_is_scaffolded_in_place() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut sites = 0;
    for _ in 0..30_000 {
        let original: Vec<u8> =
            (0..rng.usize(..24)).flat_map(|_| PIECES[rng.usize(..PIECES.len())]).copied().collect();
        let shown = String::from_utf8_lossy(&original);
        let found = scan(&original);
        sites += found.sites.len();
        let scaffolded = scaffold(&original, &found);
        let line_lengths =
            |text: &[u8]| text.split(|&byte| byte == b'\n').map(<[u8]>::len).collect::<Vec<_>>();
        assert_eq!(line_lengths(&scaffolded), line_lengths(&original), "{shown:?}");
        // In garbage such as `[[ [[a]] b ]]`, blanking one pair of brackets can make an attribute of other text.
        let is_overwritten = |site: &Site| scaffolded[site.name.start..].starts_with(MACRO_STEM.as_bytes());
        assert!(found.sites.iter().all(is_overwritten), "{shown:?}");

        expansions(&original);
        uses_are_valid(&original, &["A", "likely"]);
        annotation_uses_are_valid(&original, &["A", "likely"]);
        restore_diagnostics(&scaffolded, &[Substitution { original: &original, scaffolded: &scaffolded }]);
        _ = (Options::parse_block(&shown), Options::parse_flag(&shown));
    }
    assert!(sites > 5_000, "{sites}");
}
