//! The worker's side: this same program, started again to hold one kernel.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};
use std::{env, mem};

use fathomline_cases::Case;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::abilities::Abilities;
use crate::error::Error;
use crate::library::Probe;
use crate::library::signature::Signatures;
use crate::observation::{Detail, Observation};
use crate::progress::{self, Progress};
use crate::spec::KernelSpec;

const WORKER_ARGUMENT: &str = "--kernel-worker";

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// Always the first.
    Open {
        kernel: String,
        signatures: Signatures,
    },
    TrySignature(String),
    Observe(Cow<'a, [Case]>, Detail),
}

#[derive(Serialize, Deserialize)]
pub enum Response {
    Opened(Abilities),
    NotAKernel(String),
    Signatures(Signatures),
    Observed(Vec<Observation>),
    ScratchUnusable(String),
}

pub fn command(scratch: &Path) -> io::Result<Command> {
    // The link still leads to this program after a build has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("fathomline").arg(WORKER_ARGUMENT).arg(scratch);
    Ok(command)
}

/// A message with its length before it.
pub fn frame(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(message, vec![0; 8]).expect("a message is plain data");
    let length = bytes.len() as u64 - 8;
    bytes[..8].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// Takes the message out of `inbox` once it is whole. It is `None` if the kernel has overwritten it.
pub fn unframe<T: DeserializeOwned>(inbox: &mut Vec<u8>) -> Option<Option<T>> {
    let (length, body) = inbox.split_first_chunk()?;
    (body.len() as u64 >= u64::from_le_bytes(*length)).then(|| postcard::from_bytes(&mem::take(inbox)[8..]).ok())
}

/// Call this first in `main`. In a worker process it does not return.
///
/// `coverage` runs after each case, and adds the features of a kernel's own instrumentation.
pub fn serve_if_worker(coverage: fn(Detail, &mut Vec<u32>)) {
    keep_freed_memory();
    let mut arguments = env::args_os().skip(1);
    if let (Some(first), Some(scratch)) = (arguments.next(), arguments.next())
        && first == WORKER_ARGUMENT
    {
        let ended = serve(scratch.as_ref(), coverage);
        process::exit(ended.inspect_err(|error| eprintln!("{error}")).is_err().into());
    }
}

/// By default glibc returns large buffers to the system, and faulting them in again is a third of a large case's time.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 96 << 20);
    }
}

fn serve(scratch: &Path, coverage: fn(Detail, &mut Vec<u32>)) -> io::Result<()> {
    // The pipes move aside, so that nothing a kernel reads or prints can disturb them.
    let mut requests = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut responses = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Progress::attach(scratch)?;

    let mut probe = None;
    let (mut length, mut body) = ([0; 8], Vec::new());
    while requests.read_exact(&mut length).is_ok() {
        body.resize(u64::from_le_bytes(length) as usize, 0);
        requests.read_exact(&mut body)?;
        let response = match (postcard::from_bytes(&body).map_err(io::Error::other)?, &mut probe) {
            (Request::Open { kernel, signatures }, _) => {
                let spec: KernelSpec = kernel.parse().map_err(io::Error::other)?;
                Probe::with_signatures(&spec, scratch, signatures)
                    .map(|it| Response::Opened(probe.insert(it).abilities()))
            }
            (Request::TrySignature(function), Some(probe)) => probe.try_signature(&function).map(Response::Signatures),
            (Request::Observe(cases, detail), Some(probe)) => {
                let observe = |(number, case)| {
                    progress::begin_case(number);
                    let mut observation = probe.observe(case, detail)?;
                    coverage(detail, &mut observation.features);
                    Ok(observation)
                };
                cases.iter().enumerate().map(observe).collect::<Result<_, _>>().map(Response::Observed)
            }
            (_, None) => return Err(io::Error::other("no kernel is open")),
        };
        responses.write_all(&frame(&match response {
            Ok(response) => response,
            Err(Error::Scratch { cause, .. }) => Response::ScratchUnusable(cause.to_string()),
            Err(Error::NotAKernel { cause, .. }) => Response::NotAKernel(cause),
            Err(other) => return Err(io::Error::other(other)),
        }))?;
    }
    Ok(())
}
