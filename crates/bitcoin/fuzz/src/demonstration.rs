//! The part of a saved finding that is run again. Every later release must open it.

use std::collections::BTreeSet;

use fathomline_cases::{Case, ChainCase, Target};
use fathomline_evidence::Finding;
use fathomline_probe::Limits;
use serde::{Deserialize, Serialize};

use crate::symptom::Symptom;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Demonstration {
    pub version: u32,
    pub subject: String,
    pub reference: String,
    pub cause: StoredCause,
    pub case: Case,
    /// All that the fault was seen to need. Without it, that is read from the case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<BTreeSet<String>>,
    /// A chain that holds the case, and on which the kernels part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<ChainCase>,
    /// Other ways in which the same fault shows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
    /// The limits that a hang or an excess of memory broke.
    pub seconds: f64,
    pub memory: u64,
    /// The end of what a failing kernel printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCause {
    pub target: Target,
    pub symptom: Symptom,
    /// The most telling of what the case involves.
    pub traits: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub symptom: Symptom,
    pub case: Case,
    pub needs: Option<BTreeSet<String>>,
}

impl Demonstration {
    /// Its own case first.
    pub fn all_variants(&self) -> impl Iterator<Item = Variant> {
        let own = Variant { symptom: self.cause.symptom.clone(), case: self.case.clone(), needs: self.needs.clone() };
        [own].into_iter().chain(self.variants.iter().cloned())
    }

    pub fn of(finding: &Finding) -> Result<Self, String> {
        let saved = match finding.demonstration.get("version").and_then(|version| version.as_u64()) {
            Some(version) if version > VERSION.into() => Err(format!(
                "its case is of format version {version}, and this release reads {VERSION}; upgrade Fathomline"
            )),
            _ => {
                Self::deserialize(&finding.demonstration).map_err(|cause| format!("it holds no readable case: {cause}"))
            }
        }?;
        let sound = Limits::SECONDS.contains(&saved.seconds) && saved.memory >= Limits::LEAST_MEMORY;
        sound.then_some(saved).ok_or("its limit of time or of memory is one that no run can have".into())
    }
}

#[cfg(test)]
mod tests {
    use fathomline_evidence::SavedFinding;
    use fathomline_probe::{Detail, KernelSpec, Probe};
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::describe::describe;

    /// One for each target, as the first release stored them.
    const STORED: [&str; 4] = [
        include_str!("../tests/findings/tx.json"),
        include_str!("../tests/findings/script.json"),
        include_str!("../tests/findings/block.json"),
        include_str!("../tests/findings/chain.json"),
    ];

    fn read(bytes: &[u8]) -> Option<Demonstration> {
        Demonstration::of(&SavedFinding::decode(bytes).ok()?.finding).ok()
    }

    #[test]
    fn findings_of_the_first_format_still_open() {
        assert_eq!(STORED.map(|text| read(text.as_bytes()).unwrap().case.target()), fathomline_cases::Target::ALL);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_damaged_finding_is_refused_or_its_case_runs(
            text in select(&STORED[..]), place: Index, cut in 0..3usize, damage in "[0-9a-f]{0,2}|[-*\",:{}\\[\\] ]|99999999999"
        ) {
            let mut bytes = text.as_bytes().to_vec();
            let at = place.index(bytes.len() - cut);
            bytes.splice(at..at + cut, damage.bytes());
            if let Some(saved) = read(&bytes) {
                let mut model = Probe::open(&KernelSpec::Model, &std::env::temp_dir()).unwrap();
                prop_assert!(model.observe(&saved.case, Detail::Full).is_ok() && !describe(&saved.case).is_empty());
            }
        }
    }
}
