//! One child process, spoken to through pipes and held to its limits.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getrlimit, kill_process_group, setrlimit, waitid,
};

use super::limits::Limits;
use super::outcome::Ending;
use super::usage;

/// How often a silent child is looked at.
pub const TICK: Duration = Duration::from_millis(25);
/// How long a child has to leave by itself, which a build with coverage needs in order to write its counts.
const GRACE: Duration = Duration::from_secs(2);
const PATIENCE_PAST_DEADLINE: Duration = Duration::from_secs(2);
const KEPT_OUTPUT: usize = 2000;
const PIPE_SIZE: usize = 1 << 20;

/// Why no reply came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoReply {
    Gone,
    Hang,
    OutOfMemory,
    Interrupted,
    /// The run's time is up, before the kernel's is.
    Overdue,
}

/// How long an answer has been waited for.
pub struct Wait<P> {
    place: P,
    looked: Instant,
    waited: Duration,
    queued_before: Option<Duration>,
}

impl<P> Wait<P> {
    pub fn begin(place: P) -> Self {
        Self { place, looked: Instant::now(), waited: Duration::ZERO, queued_before: None }
    }
}

pub struct Child {
    process: process::Child,
    input: Option<ChildStdin>,
    output: ChildStdout,
    /// Read from the child and not yet taken.
    pub inbox: Vec<u8>,
    printed: Arc<Mutex<Vec<u8>>>,
    drain: JoinHandle<()>,
}

impl Child {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // In a group of its own, it does not get the terminal's Ctrl-C, and its descendants can be ended with it.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Children inherit this, and a campaign may crash one thousands of times.
        setrlimit(Resource::Core, Rlimit { current: Some(0), ..getrlimit(Resource::Core) })?;
        let mut process = command.spawn()?;
        let piped = "the stream is piped";
        let (input, output) = (process.stdin.take().expect(piped), process.stdout.take().expect(piped));
        let errors = process.stderr.take().expect(piped);
        for pipe in [input.as_fd(), output.as_fd()] {
            rustix::io::ioctl_fionbio(pipe, true)?;
            // A small pipe only costs time.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(pipe, PIPE_SIZE);
        }
        let printed = Arc::default();
        let drain = thread::Builder::new().spawn({
            let printed = Arc::clone(&printed);
            move || keep_end(errors, &printed)
        })?;
        Ok(Self { process, input: Some(input), output, inbox: Vec::new(), printed, drain })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Sends `request` and reads until `take` finds a reply in the inbox. The time limit starts again whenever
    /// `place` changes.
    pub fn exchange<T, P: PartialEq>(
        &mut self,
        mut request: &[u8],
        limits: &Limits,
        place: impl Fn() -> P,
        mut take: impl FnMut(&mut Vec<u8>) -> Option<T>,
    ) -> Result<T, NoReply> {
        let mut wait = Wait::begin(place());
        loop {
            if !request.is_empty() {
                match self.input.as_mut().ok_or(NoReply::Gone)?.write(request) {
                    Ok(written) => request = &request[written..],
                    Err(error) if is_transient(&error) => {}
                    Err(_) => return Err(NoReply::Gone),
                }
            }
            self.wait_for_pipes(!request.is_empty());
            let open = match (&mut self.output).take(PIPE_SIZE as u64).read_to_end(&mut self.inbox) {
                Ok(read) => read == PIPE_SIZE,
                Err(error) => is_transient(&error),
            };
            if request.is_empty()
                && let Some(reply) = take(&mut self.inbox)
            {
                return Ok(reply);
            }
            if !open {
                return Err(NoReply::Gone);
            }
            self.keep_waiting(&mut wait, place(), limits)?;
        }
    }

    /// Says why an answer that has not come yet is not to be waited for.
    pub fn keep_waiting<P: PartialEq>(&self, wait: &mut Wait<P>, place: P, limits: &Limits) -> Result<(), NoReply> {
        if limits.interrupted.load(Ordering::Relaxed) {
            return Err(NoReply::Interrupted);
        } else if wait.looked.elapsed() < TICK {
            return Ok(());
        }
        // Time for which we ourselves were stopped, as by Ctrl-Z, is not the kernel's.
        wait.waited += wait.looked.elapsed().min(20 * TICK);
        wait.looked = Instant::now();
        if place != wait.place {
            *wait = Wait::begin(place);
        }
        let queued = usage::time_without_a_core(self.id());
        let starved = queued.saturating_sub(*wait.queued_before.get_or_insert(queued));
        match () {
            () if self.has_ended() => Err(NoReply::Gone),
            () if self.peak_memory() > limits.memory => Err(NoReply::OutOfMemory),
            () if wait.waited > (limits.time + starved).min(limits.longest_wait()) => Err(NoReply::Hang),
            () if wait.waited > PATIENCE_PAST_DEADLINE + starved && limits.is_past_deadline() => Err(NoReply::Overdue),
            () => Ok(()),
        }
    }

    /// Ends its input, which tells it to leave.
    pub fn dismiss(&mut self) {
        self.input = None;
    }

    /// Counts these bytes among what it printed.
    pub fn note_printed(&self, bytes: &[u8]) {
        keep_end(bytes, &self.printed);
    }

    fn wait_for_pipes(&self, writing: bool) {
        let mut pipes = vec![PollFd::new(&self.output, PollFlags::IN)];
        pipes.extend(self.input.as_ref().filter(|_| writing).map(|input| PollFd::new(input, PollFlags::OUT)));
        // A signal only ends the wait early.
        let _ = poll(&mut pipes, Timespec::try_from(TICK).ok().as_ref());
    }

    /// The most that it and its descendants have held, in MiB.
    pub fn peak_memory(&self) -> u64 {
        usage::peak_kibibytes(self.id()) >> 10
    }

    /// Leaves it unreaped, so that its number still names its group.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(Pid::from_child(&self.process)), options), Ok(None))
    }

    /// Ends it and its descendants, and says how it ended and what it printed last.
    pub fn end(mut self, no_reply: NoReply) -> (Ending, String) {
        self.dismiss();
        let left = no_reply == NoReply::Gone && within(GRACE, || self.has_ended());
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.kill();
        let ending = match self.process.wait() {
            Ok(status) if left => status.signal().map_or(Ending::Exit(status.code().unwrap_or(0)), Ending::Signal),
            _ if no_reply == NoReply::OutOfMemory => Ending::OutOfMemory,
            _ => Ending::Hang,
        };
        within(4 * TICK, || self.drain.is_finished());
        let printed = self.printed.lock().map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
        (ending, printed.unwrap_or_default())
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

fn within(time: Duration, done: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !done() && started.elapsed() < time {
        thread::sleep(Duration::from_micros(500));
    }
    done()
}

fn keep_end(mut stream: impl Read, kept: &Mutex<Vec<u8>>) {
    let mut buffer = [0; 1 << 14];
    while let Ok(read @ 1..) = stream.read(&mut buffer)
        && let Ok(mut kept) = kept.lock()
    {
        kept.extend_from_slice(&buffer[..read]);
        let excess = kept.len().saturating_sub(KEPT_OUTPUT);
        kept.drain(..excess);
    }
}
