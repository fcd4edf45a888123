//! Whole applications from the shared data: contracts of realistic size, and systems of several.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Ended, Place, shared};

fn folders(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.is_dir()).collect()
}

fn audit(subject: &Path, more: &[&str]) -> Ended {
    Place::with("", "").run(&[&["audit", subject.to_str().unwrap()], more].concat())
}

#[test]
fn the_shared_systems_are_told_apart_with_no_configuration() {
    let Some(folder) = shared("systems") else { return };
    let verdicts = |system: &PathBuf| ["holed", "sound"].map(|twin| audit(&system.join(twin), &[]).status);
    let systems = folders(&folder);
    let wrong: Vec<_> =
        systems.iter().map(|system| (verdicts(system), system)).filter(|pair| pair.0 != [1, 0]).collect();
    assert_eq!((systems.len(), wrong), (7, Vec::new()));
}

#[test]
fn the_shared_applications_have_their_claims_decided_and_their_holes_found() {
    let Some(folder) = shared("applications") else { return };
    let (mut statuses, mut unaided) = (Vec::new(), 0);
    for pair in folders(&folder) {
        let claims = pair.join("claims.toml");
        let [holed, sound] =
            ["holed.sil", "sound.sil"].map(|twin| audit(&pair.join(twin), &["--config", claims.to_str().unwrap()]));
        assert_eq!(sound.findings(), [], "{}", pair.display());
        assert!(holed.each("claims", "status").contains(&"violated"), "{}", pair.display());
        statuses.extend(sound.each("claims", "status").into_iter().map(str::to_owned));
        unaided += usize::from(holed.each("findings", "kind").iter().any(|kind| *kind != "violated-claim"));
    }
    let proved = statuses.iter().filter(|status| *status == "proved").count();
    assert!(statuses.len() == 100 && proved >= 95, "{proved} of {} claims are proved", statuses.len());
    assert!(unaided >= 18, "only {unaided} holes are found by a property");
}
