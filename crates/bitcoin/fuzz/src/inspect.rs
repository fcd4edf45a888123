//! What `explain` asks about a saved finding.

use fathomline_cases::Case;
use fathomline_consensus::{Plain, Verdict};
use fathomline_evidence::Finding;
use fathomline_probe::{Detail, KernelSpec, Probe};
use tempfile::TempDir;

use crate::demonstration::Demonstration;
use crate::error::Error;
use crate::model::Prepared;

pub fn case_of(finding: &Finding) -> Result<Case, Error> {
    Ok(Demonstration::of(finding).map_err(Error::Replay)?.case)
}

/// For a chain, the model's verdict on its last step, and Core's.
pub fn verdicts_in_chain(case: &Case) -> Result<Option<(Verdict, Option<bool>)>, Error> {
    let in_chain = Prepared::of(case, usize::MAX).filter(|_| matches!(case, Case::Chain(_)));
    let Some(verdict) = in_chain.and_then(|prepared| prepared.run(&mut Plain)) else { return Ok(None) };
    let (_scratch, mut core) = open_core()?;
    Ok(Some((verdict, core.observe(case, Detail::Brief)?.accepted())))
}

/// Core in this process, with the folder for its chains.
pub(crate) fn open_core() -> Result<(TempDir, Probe), Error> {
    let scratch =
        tempfile::tempdir().map_err(|cause| Error::Input { path: std::env::temp_dir(), cause: cause.to_string() })?;
    Probe::open(&KernelSpec::Core, scratch.path()).map(|core| (scratch, core)).map_err(Into::into)
}
