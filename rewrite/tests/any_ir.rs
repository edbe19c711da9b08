//! Seeded damage to a module: every pass gives IR or an error, and never panics.
//! `ATOMICC_EXHAUSTIVE=1` tries fifty times as many.

use std::panic;

use atomicc_rewrite::amdgpu::{self, Backend, Probe, Verdict};
use atomicc_rewrite::enzyme::Presence;
use atomicc_rewrite::{Error, Flags, Settings, Target, TargetRegions, nvptx, resolve};

const SAMPLE: &str = include_str!("any_ir/sample.ll");

struct Capricious(fastrand::Rng);

impl Backend for Capricious {
    fn judge(&mut self, _: &str, probes: &[Probe]) -> Vec<Verdict> {
        probes
            .iter()
            .map(|_| [Verdict::Native, Verdict::Loop, Verdict::Rejected][self.0.usize(..3)])
            .collect()
    }
}

/// With a few words, or a few lines, dropped or taken from elsewhere.
fn damaged(rng: &mut fastrand::Rng) -> String {
    let separators: &[char] = if rng.bool() { &['\n'] } else { &[' ', ',', '(', ')', '"', '\n'] };
    let mut parts: Vec<_> = SAMPLE.split_inclusive(separators).collect();
    for _ in 0..rng.usize(1..4) {
        let [at, from] = [(); 2].map(|()| rng.usize(..parts.len()));
        match rng.u8(..3) {
            0 => _ = parts.remove(at),
            1 => parts[at] = parts[from],
            _ => parts.insert(at, parts[from]),
        }
    }
    parts.concat()
}

fn compile(ir: &str, seed: u64) -> Result<String, Error> {
    let target = match seed % 2 {
        0 => Target::Nvptx(nvptx::Target { architecture: 70, ptx_version: 70, shows_ir: false }),
        _ => Target::Amdgpu(amdgpu::Target {
            architecture: "gfx90a".into(),
            is_linked_as_ir: true,
            ir_input: None,
        }),
    };
    let settings = Settings {
        flags: Flags::default(),
        is_whole_program: false,
        target: &target,
        target_regions: &TargetRegions::default(),
        enzyme: Presence::OnRequest,
    };
    let (mut resolved, mut lowered) = (Vec::new(), Vec::new());
    let gradients = resolve(ir, &settings, &mut resolved)?.gradients;
    let mut ir = String::from_utf8(resolved).unwrap();
    if let Some(mut gradients) = gradients {
        let held = gradients.hold(&ir);
        let marked = gradients.mark(&held);
        ir = gradients.finish(&marked, &target)?.ir;
    }
    target.lower(&ir, &mut Capricious(fastrand::Rng::with_seed(seed)), &mut lowered)?;
    Ok(String::from_utf8(lowered).unwrap())
}

#[test]
fn damaged_ir_is_compiled_or_refused() {
    let whole = compile(SAMPLE, 0).unwrap();
    assert!(whole.contains("match.any") && whole.contains("add.acquire.sys.f32"), "{whole}");
    let rounds = if std::env::var_os("ATOMICC_EXHAUSTIVE").is_some() { 150_000 } else { 3_000 };
    let outcome = |seed| {
        let ir = damaged(&mut fastrand::Rng::with_seed(seed));
        panic::catch_unwind(|| compile(&ir, seed).is_ok()).map_err(|_| seed)
    };
    let outcomes: Vec<_> = (0..rounds).map(outcome).collect();
    let panicked = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.err()));
    assert!(panicked.is_empty(), "these seeds panic: {panicked:?}");
    assert!(outcomes.contains(&Ok(true)) && outcomes.contains(&Ok(false)));
}
