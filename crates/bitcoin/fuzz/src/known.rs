//! Saved findings that are not to fail a run. Each is run first, and hides nothing unless it still reproduces.

use std::path::{Path, PathBuf};

use fathomline_consensus::Flags;
use fathomline_evidence::{Finding, SavedFinding};

use crate::cause::{Cause, Setting};
use crate::corpus::json_files;
use crate::demonstration::{Demonstration, Variant};
use crate::error::Error;
use crate::features::Tier;
use crate::kernels::Kernels;
use crate::severity::Severity;
use crate::symptom::Divergence;

pub struct Known {
    pub file: PathBuf,
    pub finding: Finding,
    /// Those of its variants that reproduce.
    pub causes: Vec<Cause>,
    demonstration: Demonstration,
}

impl Known {
    /// Each path is a finding or a folder of them.
    pub fn load_all(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        for path in paths {
            let files = if path.is_dir() { json_files(path) } else { Ok(vec![path.clone()]) };
            for file in files.map_err(|cause| Error::Input { path: path.clone(), cause: cause.to_string() })? {
                all.push(Self::load(&file).map_err(|cause| Error::Input { path: file, cause })?);
            }
        }
        Ok(all)
    }

    fn load(file: &Path) -> Result<Self, String> {
        let finding = SavedFinding::load(file).map_err(|error| format!("it {}", error.cause))?.finding;
        Ok(Self { file: file.into(), demonstration: Demonstration::of(&finding)?, finding, causes: Vec::new() })
    }

    /// A finding that was never ranked may have been a split.
    pub fn severity(&self) -> Severity {
        self.finding.severity.as_ref().and_then(|name| name.parse().ok()).unwrap_or(Severity::Split)
    }

    pub fn reproduce(&mut self, kernels: &mut Kernels, setting: Setting) -> Result<(), Error> {
        for Variant { symptom, case, needs } in self.demonstration.all_variants() {
            let execution = kernels.verify(&case)?;
            let is_same = |it: &Divergence| it.symptom.class() == symptom.class();
            let Some(divergence) = execution.divergences().into_iter().find(is_same) else { continue };
            // A case that was saved without its needs may lack flags by chance.
            let setting = if needs.is_none() { Setting { fullest: Flags::NONE, ..setting } } else { setting };
            let mut cause = Cause::of(&case, &execution, &divergence, setting);
            match needs {
                // A case that now fails for another reason stands for nothing.
                Some(needs) if !needs.iter().all(|name| cause.needs.has(name)) => continue,
                Some(needs) => cause.needs.retain(|name, _| needs.contains(name)),
                None => {
                    let least = cause.needs.highest().min(Tier::Operation);
                    cause.needs.retain(|_, tier| tier >= least);
                }
            }
            self.causes.push(cause);
        }
        Ok(())
    }
}
