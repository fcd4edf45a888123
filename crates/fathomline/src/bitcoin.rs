//! `fathomline fuzz` and `fathomline rules`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint, value_parser};
use fathomline_consensus::Flags;
use fathomline_evidence::{Replayed, Run, SavedFinding};
use fathomline_fuzz::{Broker, KernelSpec, Limits, Options, Severity, Target};
use fathomline_probe::protocol;

use crate::exit::Exit;
use crate::session::Session;
use crate::signals;

/// How long a campaign runs when it is given no limit.
const DEFAULT_TIME: Duration = Duration::from_secs(60);

const FUZZ_EXAMPLES: &str = "\
Examples:
  fathomline fuzz --target tx --runs 100000
  fathomline fuzz --subject ./libkernel.so --time 600
  fathomline fuzz --subject 'exec:python3 adapter.py' --fail-fast
  fathomline fuzz --fail-on split --subject 'node:bitcoind -regtest -connect=0 -listen=0 -dnsseed=0 \\
    -datadir={datadir} -rpcport={port} -rpcuser={user} -rpcpassword={password}'
  fathomline fuzz --self-check";

const RULES_EXAMPLES: &str = "\
Examples:
  fathomline rules
  fathomline rules --subject ./libkernel.so";

/// Find where a Bitcoin implementation differs from Bitcoin Core
#[derive(Args)]
#[command(after_help = FUZZ_EXAMPLES)]
pub struct Fuzz {
    /// The kernel under test: core, model, a shared library, exec:COMMAND or node:COMMAND
    #[arg(long, value_name = "KERNEL", default_value = "model")]
    subject: KernelSpec,
    /// The kernel to compare it with
    #[arg(long, value_name = "KERNEL", default_value = "core")]
    reference: KernelSpec,
    /// What to compare; may be repeated [default: all four]
    #[arg(long, ignore_case = true, value_parser = targets())]
    target: Vec<Target>,
    /// Stop after this many cases over all targets [default: stop after 60 seconds]
    #[arg(long, value_name = "N")]
    runs: Option<u64>,
    /// Where cases are kept between runs [default: OUT/corpus]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    corpus: Option<PathBuf>,
    /// Stop at the first difference
    #[arg(long)]
    fail_fast: bool,
    /// Plant each fault in the model in turn, and report how soon a campaign notices; --runs then limits each campaign
    #[arg(long, conflicts_with_all = ["subject", "corpus", "known", "broker", "join", "fail_fast", "fail_on", "lacks"])]
    self_check: bool,
    /// A saved finding, or a folder of them, whose cause is not to fail the run; may be repeated
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    known: Vec<PathBuf>,
    /// Let other campaigns join this one, on this loopback port [default: a free one]
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "0")]
    broker: Option<u16>,
    /// Join the campaign whose broker is on this loopback port, which may be the end of a tunnel
    #[arg(long, value_name = "PORT", value_parser = loopback, conflicts_with = "broker")]
    join: Option<SocketAddr>,
    #[command(flatten)]
    shared: KernelOptions,
}

#[derive(Args)]
struct KernelOptions {
    /// The least severity of a finding that fails the run
    #[arg(long, value_name = "SEVERITY", ignore_case = true, default_value = "interface", value_parser = severities())]
    fail_on: Severity,
    /// Soft forks that a kernel does not have, such as TAPROOT; no case then depends on them
    #[arg(long, value_name = "LIST", value_parser = protocol::parse_lacks)]
    lacks: Option<Flags>,
    /// Real headers and blocks, for the rules of the public networks
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    chain_data: Option<PathBuf>,
    /// How long a kernel may take over one case, or one step of a chain
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::DEFAULT_SECONDS as f64, value_parser = timeout)]
    timeout: f64,
    /// How much resident memory a kernel may use
    #[arg(long, value_name = "MiB", default_value_t = Limits::DEFAULT_MEMORY, value_parser = value_parser!(u64).range(Limits::LEAST_MEMORY..))]
    memory: u64,
}

/// Measure each consensus rule's boundary on a Bitcoin implementation
#[derive(Args)]
#[command(after_help = RULES_EXAMPLES)]
pub struct Rules {
    /// The kernel under test: core, model, a shared library, exec:COMMAND or node:COMMAND
    #[arg(long, value_name = "KERNEL", default_value = "core")]
    subject: KernelSpec,
    #[command(flatten)]
    shared: KernelOptions,
}

fn targets() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::ALL.map(Target::name)).try_map(|name| name.parse::<Target>())
}

fn severities() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(Severity::ALL.map(Severity::name)).try_map(|name| name.parse::<Severity>())
}

fn timeout(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| Limits::SECONDS.contains(seconds)).ok_or("expected seconds, from 0.05 to 86400")
}

/// A broker has no authentication and no encryption, so a tunnel must carry it between machines.
fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let port = ["127.0.0.1:", "localhost:", ""].iter().find_map(|host| text.strip_prefix(host)?.parse().ok());
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into())
        .ok_or("expected a port on 127.0.0.1; reach another machine through a tunnel")
}

impl KernelOptions {
    /// From here on a first Ctrl-C ends the run with a report, and a second ends it at once.
    fn with_signals(&self, subject: &KernelSpec) -> Result<Options> {
        let limits = Limits { time: Duration::from_secs_f64(self.timeout), memory: self.memory, ..Limits::default() };
        signals::catch(&limits.interrupted)?;
        let (subject, chain_data, lacks) = (subject.clone(), self.chain_data.clone(), self.lacks.unwrap_or_default());
        Ok(Options { subject, chain_data, lacks, fail_on: self.fail_on, limits, ..Options::default() })
    }
}

impl Fuzz {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        let folder = session.folder()?;
        let hosted = self.broker.map(fathomline_fuzz::host_broker).transpose()?;
        if let Some(address) = hosted {
            eprintln!("The broker listens on {address}. Join with: fathomline fuzz --join {}", address.port());
        }
        let options = Options {
            reference: self.reference.clone(),
            targets: self.target.clone(),
            runs: self.runs,
            corpus: Some(self.corpus.clone().unwrap_or_else(|| folder.path().join("corpus"))),
            known: self.known.clone(),
            folder: Some(folder),
            fail_fast: self.fail_fast,
            broker: hosted.map(Broker::Hosted).or(self.join.map(Broker::Joined)),
            ..self.shared.with_signals(&self.subject)?
        };
        if self.self_check {
            return session.publish(fathomline_fuzz::self_check(&options, &session.run)?);
        }
        let time = session.run.time.or(self.runs.is_none().then_some(DEFAULT_TIME));
        session.publish(fathomline_fuzz::fuzz(&options, &Run { time, ..session.run.clone() })?)
    }
}

impl Rules {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        session.folder()?;
        session.publish(fathomline_fuzz::audit_rules(&self.shared.with_signals(&self.subject)?, &session.run)?)
    }
}

pub fn replay(saved: &SavedFinding, subject: Option<&str>, reference: Option<&str>, _: &Session) -> Result<Replayed> {
    Ok(fathomline_fuzz::replay(&saved.finding, subject, reference)?)
}

/// Stands in for Core's `RandomInit`, which would spin for 100 ms before `main` in every command and worker.
/// Core seeds its generator in the same way when it first draws from it.
// SAFETY: `build.rs` has the linker call this name, which nothing else defines.
#[unsafe(no_mangle)]
extern "C" fn __wrap__Z10RandomInitv() {}
