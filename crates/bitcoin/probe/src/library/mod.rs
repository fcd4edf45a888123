//! Calls a kernel through the C interface, in this process. No other module does.

#![expect(
    clippy::unit_arg,
    reason = "`call!` returns early on a missing function, so `Ok(call!(..))` is the whole attempt"
)]

mod block;
mod callbacks;
mod chain;
pub(crate) mod handle;
mod inputs;
mod recorder;
mod script;
pub(crate) mod signature;
mod signature_trial;
mod spent;
mod tx;

use std::io;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Once;

use fathomline_cases::{Case, ChainCase, Network, Step, Target};
use fathomline_interface::{Table, c_void, linked_table};
// Named only so that Core is linked in.
use libbitcoinkernel_sys as _;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use self::block::Networks;
use self::chain::Node;
use self::handle::{CallError, Read, attempt, call, owned};
use self::recorder::Recorder;
use self::signature::{HeaderSignature, Signatures};
use crate::abilities::Abilities;
use crate::error::Error;
use crate::fault::Fault;
use crate::fault::{self, Faulty};
use crate::field::Field;
use crate::observation::{Answers, Detail, Observation};
use crate::progress;
use crate::spec::KernelSpec;
use crate::trace::{self, Traced};

/// A kernel in this process. Its crash is ours.
pub struct Probe {
    node: Option<Node>,
    networks: Networks,
    kernel: Table,
    fault: Option<Fault>,
    /// The built-in model is watched, and its faults are planted, on this thread alone.
    may_use_threads: bool,
    signatures: Signatures,
    scratch: PathBuf,
}

impl Probe {
    /// Chains are kept under `scratch`. A library is taken to have the header's signatures.
    pub fn open(spec: &KernelSpec, scratch: &Path) -> Result<Self, Error> {
        Self::with_signatures(spec, scratch, Signatures::default())
    }

    pub(crate) fn with_signatures(spec: &KernelSpec, scratch: &Path, signatures: Signatures) -> Result<Self, Error> {
        let unusable = |cause| Error::NotAKernel { kernel: spec.to_string(), cause };
        let mut kernel = match spec {
            KernelSpec::Core => {
                static PREPARED: Once = Once::new();
                let core = linked_table!();
                PREPARED.call_once(|| prepare(&core));
                core
            }
            KernelSpec::Model => fathomline_kernel::table::<Traced>(),
            KernelSpec::Faulty(_) => fathomline_kernel::table::<Faulty>(),
            KernelSpec::Library(path) => load(path).inspect(prepare).map_err(unusable)?,
            KernelSpec::Command(_) | KernelSpec::Node(_) => {
                return Err(unusable("a command runs only in a worker".into()));
            }
        };
        if matches!(spec, KernelSpec::Model | KernelSpec::Faulty(_)) {
            let _ = attempt(|| Ok(call!(kernel.logging_disable())));
        }
        kernel.script_pubkey_verify.take_if(|_| signatures.verify_script_is_unknown);
        let fault = if let KernelSpec::Faulty(fault) = spec { Some(*fault) } else { None };
        let may_use_threads = matches!(spec, KernelSpec::Core | KernelSpec::Library(_));
        Ok(Self {
            node: None,
            may_use_threads,
            networks: Networks::default(),
            kernel,
            fault,
            signatures,
            scratch: scratch.into(),
        })
    }

    pub fn abilities(&self) -> Abilities {
        let kernel = &self.kernel;
        let able = |target: &Target| match target {
            Target::Tx => kernel.transaction_create.is_some(),
            Target::Script => kernel.transaction_create.is_some() && kernel.script_pubkey_verify.is_some(),
            Target::Block => kernel.block_create.is_some(),
            Target::Chain => kernel.chainstate_manager_create.is_some(),
        };
        let named = |name: &str, holds: bool| holds.then(|| name.to_owned());
        let Signatures { process_header, verify_script_is_unknown } = self.signatures;
        let changed = [
            named(signature::VERIFY_SCRIPT, verify_script_is_unknown),
            named(signature::PROCESS_HEADER, process_header == HeaderSignature::Unknown),
        ];
        let changed: Vec<String> = changed.into_iter().flatten().collect();
        let missing = kernel.presence().filter_map(|(name, present)| named(name, !present));
        Abilities {
            targets: Target::ALL.into_iter().filter(able).collect(),
            missing: missing.filter(|name| !changed.contains(name)).collect(),
            adapted: named(signature::PROCESS_HEADER, process_header == HeaderSignature::FillsState)
                .into_iter()
                .collect(),
            changed,
            lacks: 0,
        }
    }

    /// A chain's observation ends early where the kernel could not be given a step, and that chain is then lost.
    pub fn observe(&mut self, case: &Case, detail: Detail) -> Result<Observation, Error> {
        fault::plant(self.fault);
        let (kernel, target) = (&self.kernel, case.target());
        let steps = match case {
            Case::Tx(bytes) => vec![answer(target, detail, |recorder| tx::observe(kernel, bytes, recorder)).0],
            Case::Script(case) => vec![answer(target, detail, |recorder| script::observe(kernel, case, recorder)).0],
            Case::Block(case) => {
                vec![answer(target, detail, |recorder| block::observe(kernel, &mut self.networks, case, recorder)).0]
            }
            Case::Chain(case) => self.observe_chain(case, detail)?,
        };
        Ok(Observation { steps, features: trace::take_features(detail == Detail::Feedback) })
    }

    /// Removes the live chain and its folder.
    pub fn close_chain(&mut self) {
        self.node = None;
    }

    fn observe_chain(&mut self, case: &ChainCase, detail: Detail) -> Result<Vec<Answers>, Error> {
        let mut steps = Vec::new();
        if let Some(network) = &case.start
            && self.open_chain(network, self.may_use_threads && is_threaded(case))? == Err(CallError::Failed)
        {
            let mut answers = Answers::default();
            answers.set_code(Field::Opened, false);
            return Ok(vec![answers]);
        }
        for (number, step) in case.steps.iter().enumerate() {
            let Some(node) = &self.node else { break };
            progress::begin_step(number);
            let (mut answers, given) =
                answer(Target::Chain, detail, |recorder| node.observe(&self.kernel, step, recorder));
            if given.is_err() {
                self.node = None;
                break;
            }
            if number == 0 && case.start.is_some() {
                answers.set_code(Field::Opened, true);
            }
            steps.push(answers);
        }
        Ok(steps)
    }

    fn open_chain(&mut self, network: &Network, threaded: bool) -> Result<Read, Error> {
        self.node = None;
        let unusable = |cause: io::Error| Error::Scratch { path: self.scratch.clone(), cause };
        let folder = tempfile::tempdir_in(&self.scratch).map_err(unusable)?;
        let parameters = self.networks.parameters(&self.kernel, network);
        let node = parameters
            .and_then(|them| Node::open(&self.kernel, them, folder, self.signatures.process_header, threaded));
        Ok(node.map(|node| self.node = Some(node)))
    }

    /// Tries the function named, which may crash this process.
    pub(crate) fn try_signature(&mut self, function: &str) -> Result<Signatures, Error> {
        let mut found = self.signatures;
        if function == signature::VERIFY_SCRIPT {
            found.verify_script_is_unknown = signature_trial::try_verify_script(&self.kernel) == Ok(true);
        } else if self.open_chain(&Network::Regtest, false)?.is_ok()
            && let Some(node) = &self.node
        {
            found.process_header = signature_trial::try_process_header(&self.kernel, node).unwrap_or_default();
        }
        self.close_chain();
        Ok(found)
    }
}

/// One chain in four checks scripts on a worker thread. Its first step decides, so that a replay does the same.
fn is_threaded(case: &ChainCase) -> bool {
    const MERKLE_ROOT: usize = 36;
    matches!(case.steps.first(), Some(Step::Block(block)) if block.get(MERKLE_ROOT).is_some_and(|byte| byte % 4 == 0))
}

fn answer(target: Target, detail: Detail, observe: impl FnOnce(&mut Recorder) -> Read) -> (Answers, Read) {
    let mut recorder = Recorder::new(detail);
    trace::begin(target);
    let read = observe(&mut recorder);
    recorder.answers.trace = trace::finish();
    (recorder.answers, read)
}

/// Core buffers its log until it is told what to do with it, and picks its fast SHA-256 with its first context.
fn prepare(kernel: &Table) {
    let _ = attempt(|| Ok(call!(kernel.logging_disable())));
    let _ = attempt(|| {
        let options = owned!(kernel.context_options_create(), context_options_destroy);
        Ok(owned!(kernel.context_create(options.get()), context_destroy))
    });
}

fn load(path: &Path) -> Result<Table, String> {
    // A bare file name would send the loader searching the system's folders.
    let path = path
        .canonicalize()
        .map_err(|cause| format!("{cause}; a kernel is core, model, a shared library, exec:COMMAND or node:COMMAND"))?;
    // SAFETY: loading runs the library's own code, as the user asked by naming it.
    let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) }.map_err(|cause| cause.to_string())?;
    let library = &*Box::leak(Box::new(library));
    // SAFETY: the library is never unloaded, and the symbols are the header's. Workers try those known to have changed.
    let kernel =
        unsafe { Table::load(|name| NonNull::new(library.get::<*mut c_void>(name.as_bytes()).ok()?.into_raw())) };
    if kernel.presence().any(|(_, present)| present) { Ok(kernel) } else { Err("it exports no btck_* function".into()) }
}
