//! The auditor beside the compile-sign-execute method of hand-written harnesses.

use std::path::Path;
use std::time::Instant;

use fathomline_covenant::yardstick::Yardstick;
use fathomline_evidence::Run;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
const ROUNDS: usize = 7;

/// The seconds that one case takes, over a tenth of a second of them.
fn time(case: &dyn Fn() -> bool) -> f64 {
    let (started, mut cases) = (Instant::now(), 0.0);
    while started.elapsed().as_millis() < 100 {
        assert!(case(), "the baseline is accepted");
        cases += 1.0;
    }
    started.elapsed().as_secs_f64() / cases
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, jobs) = (tempfile::tempdir()?, std::thread::available_parallelism()?.get());
    println!(
        "| Contract | Script bytes | Our cases a second | Harness cases a second | Ratio | Whole audit | In harness cases |\n|---|---:|---:|---:|---:|---:|---:|"
    );
    for name in [
        "gallery/pocket-money/sound.sil",
        "gallery/staged-vault/sound.sil",
        "gallery/loyalty-points/sound.sil",
        "grant/grant.sil",
    ] {
        let path = Path::new(EXAMPLES).join(name);
        let yardstick = Yardstick::new(&path)?;
        let harness = yardstick.compile_sign_execute()?;
        let rounds = (0..ROUNDS).map(|_| [time(&|| yardstick.splice_sign_execute()), time(&harness)]);
        let [ours, theirs] = rounds.fold([f64::MAX; 2], |best, round| [best[0].min(round[0]), best[1].min(round[1])]);

        // The default shape alone, with its claims, oracles and self-check.
        let mut config: toml::Table =
            std::fs::read_to_string(path.with_extension("toml")).unwrap_or_default().parse()?;
        config.remove("shapes");
        let config_path = folder.path().join("default.toml");
        std::fs::write(&config_path, config.to_string())?;
        let audit = fathomline_covenant::audit(&path, Some(&config_path), &Run::new(0, jobs))?.seconds;
        println!(
            "| {name} | {} | {:.0} | {:.1} | {:.0}x | {audit:.2} s | {:.0} |",
            yardstick.script_len(),
            1.0 / ours,
            1.0 / theirs,
            theirs / ours,
            audit / theirs
        );
    }
    Ok(())
}
