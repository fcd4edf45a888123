//! Contracts under their parameters, how they are linked, and the coins that they start with.
//! One contract is a system of one.

mod draft;
mod founding;
mod genesis;
mod lengths;
mod links;
mod member;
mod profile;
mod sources;
mod templates;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use draft::Layers;
use fathomline_contract::{Hole, Program, Result, Role, Value, suggestion};
use fathomline_ledger::{Chain, Coin};
use fathomline_semantics::{Bytes, Given, Opening, Script};
pub use genesis::AMPLE_BALANCE;
pub use links::{BINDS_LATE, READS};
pub use member::{Basis, Member, Parameter, compile, template_part};
pub use profile::Frame;
pub use sources::{Sources, read_texts};

use crate::config::{Config, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId {
    pub program: usize,
    pub entry: usize,
}

/// A covenant id, and the coins that descend from its genesis.
#[derive(Clone)]
pub struct Lineage {
    pub name: String,
    pub id: Value,
    /// The program of its first coin. `None` for a covenant of which the system knows only the id.
    pub program: Option<usize>,
}

/// A contract whose coins are owned and traded like money.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asset {
    pub program: usize,
    pub owner: usize,
    /// The field that counts tokens. With none, each coin is one unique item.
    pub amount: Option<usize>,
    /// The field that tells one such item from another.
    pub identity: Option<usize>,
}

/// A parameter that has a range, and its places in one program.
#[derive(Clone)]
pub struct Ranged {
    pub member: usize,
    pub parameter: usize,
    pub range: (i64, i64),
    pub holes: Vec<Hole>,
}

impl Ranged {
    /// One unknown, wherever it stands.
    pub fn unknown(&self) -> fathomline_smt::Term {
        let range = fathomline_smt::Range::new(self.range.0.into(), self.range.1.into());
        fathomline_smt::Term::apply(&format!("parameter {} of {}", self.parameter, self.member), &[], range)
    }

    pub fn open_in(&self, script: &mut Script) {
        script.fill(&self.holes, &Bytes::of_padded(self.unknown(), 8));
    }
}

#[derive(Clone)]
pub struct System<'s> {
    /// The program of each has the same index. Stand-ins and look-alikes come after them.
    pub members: Vec<Member<'s>>,
    pub chain: Chain,
    pub lineages: Vec<Lineage>,
    pub assets: Vec<Asset>,
    pub genesis: Vec<Coin>,
    /// The preimages of the parameters that are hashes. Whoever sees a call learns them.
    pub openings: Vec<Opening>,
    pub links: Vec<fathomline_evidence::Link>,
    /// What the sources leave ambiguous, each with the line of configuration that settles it.
    pub doubts: Vec<String>,
    pub trusted: Vec<Value>,
    /// What the user calls the holder of each key, by the key's own name.
    pub role_names: BTreeMap<String, String>,
    pub frame: Frame,
    /// The entrypoints that the compiler's own code never lets anyone call.
    pub dead: Vec<EntryId>,
    /// Those that allow no other input, with any arguments and in every deployment.
    pub solitary: Vec<EntryId>,
    pub forced: Vec<templates::Forced>,
    pub lengths: Vec<lengths::Lengths>,
    /// The places of each parameter that has a range.
    pub ranged: Vec<Ranged>,
    /// The configuration states the genesis, or the balance.
    pub states_genesis: bool,
    pub states_balance: bool,
}

impl System<'_> {
    pub fn programs(&self) -> &[Arc<Program>] {
        &self.chain.programs
    }

    pub fn program(&self, index: usize) -> &Program {
        &self.chain.programs[index]
    }

    pub fn is_member(&self, program: usize) -> bool {
        program < self.members.len()
    }

    fn scripts_with(&self, is_forced: fn(&&templates::Forced) -> bool) -> Vec<Script> {
        let mut scripts: Vec<Script> = self.programs().iter().map(Script::new).collect();
        for forced in self.forced.iter().filter(is_forced) {
            scripts[forced.entry.program].force(forced.entry.entry, forced.argument, forced.values(self));
        }
        scripts
    }

    /// The scripts as a search runs them.
    pub fn scripts(&self) -> Vec<Script> {
        let mut scripts = self.scripts_with(|_| true);
        for lengths::Lengths { entry, argument, tried } in &self.lengths {
            scripts[entry.program].force(entry.entry, *argument, tried.iter().copied().map(Given::Length).collect());
        }
        scripts
    }

    /// The scripts as a proof runs them, with every ranged parameter left open within its range.
    pub fn general_scripts(&self) -> Vec<Script> {
        let mut scripts = self.scripts_with(|forced| forced.is_always);
        self.ranged.iter().for_each(|ranged| ranged.open_in(&mut scripts[ranged.member]));
        scripts
    }

    /// Runs `job` with terms of its own, in which the given preimages are known.
    pub fn scope<T>(&self, openings: &[Opening], job: impl FnOnce() -> T) -> T {
        fathomline_semantics::scope(self.programs(), openings, job)
    }

    pub fn entries_of(&self, program: usize) -> impl Iterator<Item = EntryId> + '_ {
        (0..self.program(program).entries.len())
            .map(move |entry| EntryId { program, entry })
            .filter(|entry| !self.dead.contains(entry))
    }

    /// Those of every member, siblings included.
    pub fn entries(&self) -> Vec<EntryId> {
        (0..self.members.len()).flat_map(|program| self.entries_of(program)).collect()
    }

    pub fn audited(&self) -> usize {
        self.members.iter().filter(|member| member.role == Role::Audited).count()
    }

    /// `name`, led by its contract's where there are several.
    pub fn qualified(&self, program: usize, name: &str) -> String {
        if self.audited() == 1 && program == 0 {
            name.to_owned()
        } else {
            format!("{}.{name}", self.program(program).name)
        }
    }

    pub fn label(&self, EntryId { program, entry }: EntryId) -> String {
        self.qualified(program, &self.program(program).entries[entry].name)
    }

    /// The line of an operation of an entrypoint, or else its first.
    pub fn place(&self, entry: EntryId, op: Option<usize>) -> fathomline_evidence::Place {
        let program = self.program(entry.program);
        self.members[entry.program]
            .contract
            .text
            .place(op.map_or(program.entries[entry.entry].line, |op| program.ops[op].line))
    }

    /// The entrypoint of this name, which needs its contract's in front only if others share it.
    pub fn find_entry(&self, name: &str) -> std::result::Result<EntryId, String> {
        let all = (0..self.members.len())
            .flat_map(|program| (0..self.program(program).entries.len()).map(move |entry| EntryId { program, entry }));
        let all: Vec<EntryId> = all.collect();
        let is_named = |entry: &&EntryId| {
            let program = self.program(entry.program);
            name.strip_prefix(&format!("{}.", program.name)).unwrap_or(name) == program.entries[entry.entry].name
        };
        let labels = |entries: &[EntryId]| entries.iter().map(|entry| self.label(*entry)).collect::<Vec<_>>();
        match &all.iter().filter(is_named).copied().collect::<Vec<_>>()[..] {
            [only] => Ok(*only),
            [] => Err(format!(
                "the contract has no entrypoint `{name}`{}",
                suggestion(name, labels(&all).iter().map(String::as_str))
            )),
            [first, ..] if self.label(*first) == name => Ok(*first),
            several => Err(format!(
                "several contracts have an entrypoint `{name}`; write `{}`",
                labels(several).join("` or `")
            )),
        }
    }

    pub fn entry(&self, config: &Config, name: &Words) -> Result<EntryId> {
        self.find_entry(name.get_ref()).map_err(|cause| config.error(name, cause))
    }

    pub fn find_member(&self, name: &str) -> std::result::Result<usize, String> {
        let advice = || suggestion(name, self.members.iter().map(Member::name));
        self.members
            .iter()
            .position(|member| member.name() == name)
            .ok_or_else(|| format!("no contract is called `{name}`{}", advice()))
    }

    /// One of the audit's keys.
    pub fn key(&self, name: &str) -> Value {
        self.chain.keys.even(name).public(false)
    }

    /// The keys that hold no role. There are two, so that a stranger can pose as two people.
    pub fn stranger_keys(&self) -> [Value; 2] {
        [crate::trace::STRANGER, crate::trace::ACCOMPLICE].map(|name| self.key(name))
    }

    /// Whoever can spend the coins of a covenant of which only the id is known.
    pub fn outside_holder(&self, lineage: &Lineage) -> Value {
        self.key(&format!("the covenant {}", lineage.name))
    }

    /// Compiles again after parameters have changed, and carries the changes into the states at genesis.
    pub fn rebuild(&mut self) -> Result<()> {
        let old = self.chain.programs.clone();
        let stand_ins: Vec<_> = old.iter().filter(|program| program.role == Role::StandIn).cloned().collect();
        self.chain.programs = compile(&mut self.members, &stand_ins, &old)?;
        self.add_look_alikes();
        for coin in &mut self.genesis {
            let fathomline_ledger::Lock::Program { program, state } = &mut coin.lock else { continue };
            let (was, is) = (old[*program].genesis(), self.chain.programs[*program].genesis());
            state
                .iter_mut()
                .zip(was.into_iter().zip(is))
                .filter(|(value, (was, _))| *value == was)
                .for_each(|(value, (_, is))| *value = is);
        }
        Ok(())
    }

    /// `readInputState` believes any script of the right length, so an attacker may bring one of his own.
    fn add_look_alikes(&mut self) {
        for member in 0..self.members.len() {
            if self.members[member].contract.mentions("readInputState") {
                let look_alike = self.program(member).look_alike();
                self.chain.programs.push(Arc::new(look_alike));
            }
        }
    }

    /// The same system with some checks of one program dropped. No offset moves, but its template's hash does.
    pub fn without(&self, program: usize, checks: &[usize]) -> (Self, Vec<(Value, Value)>) {
        let mut mutant = self.clone();
        mutant.chain.programs[program] = Arc::new(self.program(program).without(checks));
        let mut swaps: Vec<(Value, Value)> = Vec::new();
        for _ in 0..self.members.len() {
            for at in 0..self.members.len() {
                let mut changed =
                    if at == program { self.program(at).without(checks) } else { self.program(at).clone() };
                swaps.iter().for_each(|(old, new)| changed.swap(old, new));
                for part in [fathomline_contract::TemplatePart::Suffix, fathomline_contract::TemplatePart::Hash] {
                    let (old, new) = (template_part(self.program(at), part), template_part(&changed, part));
                    swaps.retain(|swap| swap.0 != old);
                    swaps.extend((old != new).then_some((old, new)));
                }
                mutant.chain.programs[at] = Arc::new(changed);
            }
        }
        (mutant, swaps)
    }
}
