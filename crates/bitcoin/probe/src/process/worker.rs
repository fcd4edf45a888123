//! A kernel in a process that is started again whenever it fails.

use std::borrow::Cow;
use std::process::Command;
use std::time::Duration;
use std::{io, slice, thread};

use fathomline_cases::{Case, Network, Target};

use super::adapter::{Adapter, Chain, NoAnswer};
use super::child::{Child, NoReply};
use super::limits::Limits;
use super::node::{Node, NotReady};
use super::outcome::{Ending, Failure, Outcome};
use super::scratch::Scratch;
use super::serve::{self, Request, Response};
use crate::abilities::Abilities;
use crate::error::Error;
use crate::library::signature::{PROCESS_HEADER, Signatures, VERIFY_SCRIPT};
use crate::observation::{Detail, Observation};
use crate::progress::Progress;
use crate::spec::KernelSpec;

/// A runtime may take longer to start than to answer.
const LEAST_START_TIME: Duration = Duration::from_secs(10);
const LEAST_NODE_START_TIME: Duration = Duration::from_secs(60);
const SHOWN_LINES: usize = 25;

pub struct Worker {
    spec: KernelSpec,
    pub limits: Limits,
    abilities: Abilities,
    signatures: Signatures,
    child: Option<Child>,
    adapter_chain: Chain,
    node: Option<Node>,
    progress: Progress,
    scratch: Scratch,
}

/// The case of a batch at which the kernel failed.
type Interruption = (usize, Failure);

impl Worker {
    /// The running program must call [`serve_if_worker`](crate::serve_if_worker).
    pub fn start(spec: &KernelSpec, limits: &Limits) -> Result<Self, Error> {
        let mut worker = Self::untried(spec, limits)?;
        if let KernelSpec::Library(_) = spec {
            [VERIFY_SCRIPT, PROCESS_HEADER].into_iter().try_for_each(|function| worker.try_signature(function))?;
        }
        Ok(worker)
    }

    /// Starts them side by side. Core spends 100 ms by the clock on seeding its random numbers: as a library when it is
    /// loaded, and built in with its first chain, which is therefore opened meanwhile.
    pub fn start_all(specs: &[&KernelSpec], limits: &Limits) -> Result<Vec<Self>, Error> {
        let has_library = specs.iter().any(|spec| matches!(spec, KernelSpec::Library(_)));
        let start = |spec: &KernelSpec| {
            let mut worker = Self::start(spec, limits)?;
            if has_library && *spec == KernelSpec::Core {
                worker.try_signature(PROCESS_HEADER)?;
            }
            Ok(worker)
        };
        thread::scope(|scope| {
            let starts: Vec<_> = specs.iter().map(|spec| scope.spawn(|| start(spec))).collect();
            starts.into_iter().map(|start| start.join().expect("starting does not panic")).collect()
        })
    }

    fn untried(spec: &KernelSpec, limits: &Limits) -> Result<Self, Error> {
        let scratch = Scratch::create()?;
        let mut worker = Self {
            spec: spec.clone(),
            limits: limits.clone(),
            abilities: Abilities::default(),
            signatures: Signatures::default(),
            child: None,
            adapter_chain: Chain::None,
            node: None,
            progress: Progress::create(scratch.path()).map_err(|cause| scratch.unusable(cause))?,
            scratch,
        };
        worker.spawn()?;
        Ok(worker)
    }

    pub fn spec(&self) -> &KernelSpec {
        &self.spec
    }

    pub fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    /// Fails if a kernel's trouble with a chain could be the disk's.
    pub fn check_room(&self) -> Result<(), Error> {
        self.scratch.check_room()
    }

    /// The error for a folder that has room now, and that kernels could not write to all the same.
    pub fn unwritable(&self) -> Error {
        self.scratch.unusable(io::Error::other("a kernel could not write its chain there"))
    }

    /// Runs one case, with its answers in full.
    pub fn run(&mut self, case: &Case) -> Result<Outcome, Error> {
        Ok(self.run_all(slice::from_ref(case), Detail::Full)?.remove(0))
    }

    /// One outcome for each case, up to the first that hangs or, for a command, the deadline. A chain does not survive a failure, and may be lost
    /// between calls; its next observation then has no steps.
    pub fn run_all(&mut self, cases: &[Case], detail: Detail) -> Result<Vec<Outcome>, Error> {
        if cases.iter().any(|case| matches!(case, Case::Chain(chain) if chain.start.is_some())) {
            self.check_room()?;
        }
        let mut outcomes = Vec::with_capacity(cases.len());
        // Memory adds up over a batch, so only a case that runs alone can be blamed for it.
        let mut singly_until = 0;
        while let rest @ [_, ..] = &cases[outcomes.len()..] {
            let batch = if outcomes.len() < singly_until || matches!(self.spec, KernelSpec::Node(_)) {
                &rest[..1]
            } else {
                rest
            };
            match self.observe(batch, detail)? {
                Ok(observations) if observations.len() < batch.len() => {
                    outcomes.extend(observations.into_iter().map(Ok));
                    break;
                }
                Ok(observations) => outcomes.extend(observations.into_iter().map(Ok)),
                Err((_, failure)) if failure.ending == Ending::OutOfMemory && batch.len() > 1 => {
                    singly_until = cases.len()
                }
                Err((at, failure)) => {
                    // The answers before the failure were lost with the process.
                    let before = &batch[..at.min(batch.len() - 1)];
                    let again = self.run_all(before, detail)?;
                    let whole = again.len() == before.len();
                    outcomes.extend(again.into_iter().chain(whole.then_some(Err(failure))));
                    if !whole || matches!(outcomes.last(), Some(Err(Failure { ending: Ending::Hang, .. }))) {
                        break;
                    }
                }
            }
        }
        Ok(outcomes)
    }

    fn observe(&mut self, cases: &[Case], detail: Detail) -> Result<Result<Vec<Observation>, Interruption>, Error> {
        if let KernelSpec::Node(_) = self.spec {
            return Ok(self.observe_node(&cases[0], detail)?.map(|seen| vec![seen]).map_err(|failure| (0, failure)));
        } else if self.child.is_none() {
            self.spawn()?;
        }
        let limits = self.limits.clone();
        let observed = if let KernelSpec::Command(_) = self.spec {
            let mut seen = Vec::new();
            let talked = self.converse(&limits, |adapter| {
                let mut in_time = cases.iter().enumerate().take_while(|(at, _)| *at == 0 || !limits.is_past_deadline());
                in_time.try_for_each(|(_, case)| adapter.observe(case, detail).map(|it| seen.push(it)))
            })?;
            talked.map_err(|failure| (seen.len(), failure)).map(|()| seen)
        } else {
            match self.request(&Request::Observe(Cow::Borrowed(cases), detail), &limits)? {
                Ok(Response::Observed(observations)) if observations.len() == cases.len() => Ok(observations),
                Ok(_) => return Err(self.not_a_kernel("its worker answered out of turn".into())),
                Err(failure) => Err((self.progress.place().0, failure)),
            }
        };
        match self.child.as_ref().map_or(0, Child::peak_memory) {
            peak if peak > limits.memory => return Ok(Err((0, self.fail(NoReply::OutOfMemory)?))),
            // A slow leak is no case's fault.
            peak if peak > limits.memory / 2 && !matches!(cases, [Case::Chain(_)]) => drop(self.end(NoReply::Gone)),
            _ => {}
        }
        Ok(observed)
    }

    /// A node has no way back to genesis but a new process.
    fn observe_node(&mut self, case: &Case, detail: Detail) -> Result<Outcome, Error> {
        let Case::Chain(chain) = case else {
            return Ok(Ok(Observation { steps: vec![Default::default()], features: Vec::new() }));
        };
        if chain.start.is_some()
            && (chain.start != Some(Network::Regtest) || self.node.as_ref().is_none_or(|node| !node.is_fresh))
        {
            self.end(NoReply::Hang);
            if chain.start == Some(Network::Regtest) {
                self.spawn()?;
            }
        }
        let mut seen = Observation::default();
        let (Some(node), Some(child)) = (&mut self.node, &self.child) else { return Ok(Ok(seen)) };
        for (step, given) in chain.steps.iter().enumerate() {
            match node.observe(given, detail, child, &self.limits) {
                Ok(answers) => seen.steps.push(answers),
                Err(no_reply) => return Ok(Err(Failure { step, ..self.fail(no_reply)? })),
            }
        }
        Ok(Ok(seen))
    }

    fn spawn_node(&mut self, line: &str) -> Result<(), Error> {
        let (command, mut node) = Node::prepare(line, self.scratch.path()).map_err(Error::Process)?;
        let child = self.child.insert(Child::spawn(command).map_err(Error::Process)?);
        self.scratch.guard(Some(child.id()));
        let limits =
            Limits { time: self.limits.time.max(LEAST_NODE_START_TIME), deadline: None, ..self.limits.clone() };
        let (cause, output) = match node.await_start(child, &limits) {
            Ok(()) => {
                (self.node, self.abilities.targets) = (Some(node), vec![Target::Chain]);
                return Ok(());
            }
            Err(NotReady::Unusable(cause)) => (cause, self.fail(NoReply::Hang)?.output),
            Err(NotReady::Silent(no_reply, last_reply)) => {
                let Failure { ending, output, .. } = self.fail(no_reply)?;
                let cause = match (ending, last_reply) {
                    (Ending::Hang, None) => "it did not listen on {port} in time".into(),
                    (Ending::Hang, Some(reply)) => format!("it gave no tip in time, but `{reply:.200}`"),
                    _ => format!("it {ending} before its first answer; it must stay in the foreground"),
                };
                (cause, output)
            }
        };
        let lines: Vec<&str> = output.lines().collect();
        let end = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter().map(|line| format!("\n  | {line}"));
        let heading = if lines.is_empty() { ". It printed nothing" } else { ". The end of its output:" };
        Err(self.not_a_kernel(cause + heading + &end.collect::<String>()))
    }

    fn spawn(&mut self) -> Result<(), Error> {
        if let KernelSpec::Node(line) = &self.spec {
            return self.spawn_node(&line.clone());
        }
        let command = if let KernelSpec::Command(line) = &self.spec {
            let mut shell = Command::new("/bin/sh");
            shell.arg("-c").arg(line);
            Ok(shell)
        } else {
            serve::command(self.scratch.path())
        };
        let child = command.and_then(Child::spawn).map_err(Error::Process)?;
        self.scratch.guard(Some(child.id()));
        self.child = Some(child);

        let limits = Limits { time: self.limits.time.max(LEAST_START_TIME), deadline: None, ..self.limits.clone() };
        let opened = if let KernelSpec::Command(_) = self.spec {
            self.converse(&limits, |adapter| adapter.greet())?.map(Response::Opened)
        } else {
            self.request(&Request::Open { kernel: self.spec.to_string(), signatures: self.signatures }, &limits)?
        };
        match opened {
            Ok(Response::Opened(abilities)) => self.abilities = abilities,
            Ok(_) => return Err(self.not_a_kernel("its worker answered out of turn".into())),
            Err(Failure { ending, output, .. }) => {
                let said = output.lines().last().map(|line| format!("; it last printed `{line:.200}`"));
                let what = match (ending, &self.spec) {
                    (Ending::Hang, KernelSpec::Command(_)) => format!(
                        "it did not reply to `hello` within {} s, with a line that starts with `ok` and is flushed",
                        limits.time.as_secs_f64()
                    ),
                    _ => format!("it {ending} before its first answer"),
                };
                return Err(self.not_a_kernel(what + &said.unwrap_or_default()));
            }
        }
        Ok(())
    }

    fn try_signature(&mut self, function: &str) -> Result<(), Error> {
        let limits = Limits { deadline: None, ..self.limits.clone() };
        match self.request(&Request::TrySignature(function.into()), &limits)? {
            Ok(Response::Signatures(found)) if found == self.signatures => return Ok(()),
            Ok(Response::Signatures(found)) => self.signatures = found,
            // A trial is sound under every known signature. So a crash is the kernel's own, and the campaign will meet
            // it with a case to show; calling the function untested would hide it.
            _ => {}
        }
        // A call under the wrong signature may have damaged the process.
        self.end(NoReply::Hang);
        self.spawn()
    }

    fn request(&mut self, request: &Request, limits: &Limits) -> Result<Result<Response, Failure>, Error> {
        let child = self.child.as_mut().expect("a child is running");
        self.progress.reset();
        match child.exchange(&serve::frame(request), limits, || self.progress.place(), serve::unframe) {
            Ok(Some(Response::NotAKernel(cause))) => Err(self.not_a_kernel(cause)),
            Ok(Some(Response::ScratchUnusable(cause))) => Err(self.scratch.unusable(io::Error::other(cause))),
            Ok(Some(response)) => Ok(Ok(response)),
            Ok(None) => self.fail(NoReply::Gone).map(Err),
            Err(no_reply) => self.fail(no_reply).map(Err),
        }
    }

    fn converse<T>(
        &mut self,
        limits: &Limits,
        talk: impl FnOnce(&mut Adapter) -> Result<T, NoAnswer>,
    ) -> Result<Result<T, Failure>, Error> {
        let child = self.child.as_mut().expect("a child is running");
        match talk(&mut Adapter { child, chain: &mut self.adapter_chain, limits }) {
            Ok(answer) => Ok(Ok(answer)),
            Err(NoAnswer::Silent(no_reply, step)) => Ok(Err(Failure { step, ..self.fail(no_reply)? })),
            Err(NoAnswer::Malformed(cause)) => Err(Error::Protocol { kernel: self.spec.to_string(), cause }),
        }
    }

    fn fail(&mut self, no_reply: NoReply) -> Result<Failure, Error> {
        match self.end(no_reply) {
            _ if no_reply == NoReply::Overdue => Err(Error::Overdue { kernel: self.spec.to_string() }),
            Some((ending, output)) if no_reply != NoReply::Interrupted => {
                Ok(Failure { ending, function: self.progress.function(), step: self.progress.place().1, output })
            }
            _ => Err(Error::Interrupted),
        }
    }

    fn end(&mut self, no_reply: NoReply) -> Option<(Ending, String)> {
        let ended = match (self.child.take()?.end(no_reply), &self.spec) {
            // This is how the shell that started a node tells of a signal.
            ((Ending::Exit(status @ 129..=159), output), KernelSpec::Node(_)) => (Ending::Signal(status - 128), output),
            (ended, _) => ended,
        };
        self.scratch.guard(None);
        self.scratch.sweep();
        (self.adapter_chain, self.node) = (Chain::None, None);
        Some(ended)
    }

    fn not_a_kernel(&self, cause: String) -> Error {
        Error::NotAKernel { kernel: self.spec.to_string(), cause }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A node takes no notice of the end of its input.
        self.end(if self.node.is_some() { NoReply::Hang } else { NoReply::Gone });
    }
}
