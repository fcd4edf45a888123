//! Runs a campaign's jobs.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, mpsc};
use std::time::Duration;
use std::{panic, thread};

use fathomline_evidence::{Report, Run};
use fathomline_probe::Error as ProbeError;

use crate::error::Error;
use crate::generators::Generators;
use crate::job::Job;
use crate::options::Options;
use crate::peers::Peers;
use crate::report::report;
use crate::shared::Shared;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Compares two kernels until `options.runs` or `run.time` is reached; with neither, until it is interrupted.
pub fn fuzz(options: &Options, run: &Run) -> Result<Report, Error> {
    let untested_chains = Generators::open(options.chain_data.as_deref())?.untested();
    let shared = Shared::new(options, run)?;
    let errors = run_jobs(&shared, Peers::link(run.jobs.max(1), options.broker)?);
    let (mut tally, findings) = shared.finish();
    for error in errors {
        match error {
            Error::Probe(ProbeError::Interrupted) => {}
            Error::Probe(ProbeError::Scratch { .. } | ProbeError::Overdue { .. }) => {
                _ = tally.incomplete.insert(error.to_string())
            }
            _ if findings.iter().all(|finding| finding.accepted.is_some()) => return Err(error),
            _ => _ = tally.incomplete.insert(error.to_string()),
        }
    }
    if options.limits.interrupted.load(Relaxed) {
        tally.incomplete.insert("the run was interrupted before its limit".into());
    }
    Ok(report(options, run, tally, findings, untested_chains))
}

fn run_jobs(shared: &Shared, peers: Vec<Peers>) -> Vec<Error> {
    let ready = Once::new();
    thread::scope(|scope| {
        let (running, all_done) = mpsc::channel::<()>();
        let mut jobs = Vec::new();
        for (number, peers) in peers.into_iter().enumerate() {
            let (running, ready) = (running.clone(), &ready);
            jobs.push(scope.spawn(move || {
                let _running = running;
                Job::start(shared, number, peers, ready).and_then(Job::run).err().inspect(|_| shared.stop())
            }));
        }
        drop(running);
        while all_done.recv_timeout(WATCH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
            shared.watch();
        }
        jobs.into_iter().filter_map(|job| job.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
    })
}
