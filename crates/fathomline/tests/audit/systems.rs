//! Whole applications from the shared data: contracts of realistic size, and systems of several.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Ended, Place, ROOT, each, shared};

fn quick_pairs(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let mut pairs: Vec<_> =
        paths.filter(|path| path.is_dir() && !SLOW.iter().any(|name| path.ends_with(name))).collect();
    pairs.sort();
    pairs
}

fn audit(subject: &Path, more: &[&str]) -> Ended {
    Place::with("", "").run(&[&["audit", subject.to_str().unwrap()], more].concat())
}

/// `make bench-accuracy` scores every pair. These take minutes each, since they multiply unknowns.
const SLOW: [&str; 7] =
    ["amm-pool", "capped-mint", "token-sale", "curve-passes", "investment-club", "queued-vault", "voucher-amm"];

#[test]
fn the_supply_of_the_reserve_is_proved() {
    let ended = audit(&Path::new(ROOT).join("examples/reserve"), &[]);
    assert_eq!((ended.status, ended.each("claims", "status")), (0, vec!["proved"]), "{:?}", ended.findings());
}

#[test]
fn the_shared_systems_are_told_apart_with_no_configuration() {
    let Some(folder) = shared("systems") else { return };
    let systems = quick_pairs(&folder);
    let verdicts = each(&systems, |system| ["holed", "sound"].map(|twin| audit(&system.join(twin), &[]).status));
    assert_eq!(verdicts, [[1, 0]; 4], "{systems:?}");
}

#[test]
fn a_sample_of_the_shared_applications_has_its_claims_decided_and_its_holes_found() {
    let Some(folder) = shared("applications") else { return };
    let pairs: Vec<PathBuf> = quick_pairs(&folder).into_iter().step_by(3).collect();
    let outcomes = each(&pairs, |pair| {
        let claims = pair.join("claims.toml");
        let [holed, sound] =
            ["holed.sil", "sound.sil"].map(|twin| audit(&pair.join(twin), &["--config", claims.to_str().unwrap()]));
        assert_eq!(sound.findings(), [], "{}", pair.display());
        assert!(holed.each("claims", "status").contains(&"violated"), "{}", pair.display());
        let open = sound.each("claims", "status").into_iter().filter(|status| *status != "proved").count();
        (open, holed.each("findings", "kind").iter().any(|kind| *kind != "violated-claim"))
    });
    let open: usize = outcomes.iter().map(|outcome| outcome.0).sum();
    let unaided = outcomes.iter().filter(|outcome| outcome.1).count();
    assert!(outcomes.len() == 6 && open <= 1, "{open} claims are not proved");
    assert!(unaided >= 4, "only {unaided} holes are found by a property");
}
