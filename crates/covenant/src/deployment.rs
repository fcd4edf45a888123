//! A contract under one set of parameters, with the other programs that its transactions need.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::chain::Keys;
use crate::contract::{
    Contract, FEES, Meaning, OWN_TEMPLATE, Program, Role, Slot, TemplatePart, Value, decode_number, encode_number,
    name_says,
};
use crate::error::{Result, Text};
use crate::solve::{Algorithm, Knowledge, Opening};

pub const PUPPET_PROGRAM: usize = 1;
pub const LOOK_ALIKE_PROGRAM: usize = 2;
pub const FIRST_FOREIGN_PROGRAM: usize = 3;

pub const KAS: i64 = 100_000_000;
/// The balance is this many times the largest amount in the contract, so that no cap explains a large loss.
const BALANCE_OVER_CAPS: i64 = 10_000;
/// It is ten times that again, as far as it can still be multiplied by basis points.
const ROOMY_BALANCE: i64 = 1_000_000 * KAS;
const LARGEST_BALANCE: i64 = 500_000_000 * KAS;

#[derive(Clone)]
pub struct Deployment {
    pub slots: Vec<Slot>,
    pub values: Vec<Value>,
    /// Which values the user chose. Nothing changes those.
    pub pinned: Vec<bool>,
    /// The audited contract comes first.
    pub programs: Vec<Arc<Program>>,
    pub siblings: Arc<[Sibling]>,
    pub knowledge: Arc<Knowledge>,
    pub keys: Arc<Keys>,
    pub balance: i64,
    /// The largest amount that the source or a parameter states.
    pub largest_cap: i64,
    /// The most that a call can lose and still pass for a fee.
    pub fee_allowance: i128,
    /// That comes from a constant or a parameter that is called a fee.
    pub names_fee: bool,
    pub covenant_id: Arc<[u8]>,
    /// What a script reads where there is no covenant id.
    pub no_id: Arc<[u8]>,
    /// What the user calls the holder of each key.
    pub role_names: BTreeMap<String, String>,
    cases: Arc<AtomicU64>,
}

/// Another contract, whose real source takes the place of a stand-in.
#[derive(Clone)]
pub struct Sibling {
    /// The struct by which the audited contract reads its state.
    pub layout: String,
    pub source: Text,
    pub deployment: Arc<Deployment>,
}

impl Sibling {
    fn program(&self) -> Program {
        Program { name: self.layout.clone(), role: Role::Sibling, ..self.deployment.subject().clone() }
    }
}

impl Deployment {
    /// Slots with no value get placeholders. `siblings` take the place of stand-ins of the same name.
    pub fn new(
        contract: &Contract<'_>,
        slots: Vec<Slot>,
        given: Vec<Option<Value>>,
        siblings: &[Sibling],
        keys: Arc<Keys>,
    ) -> Result<Self> {
        let mut knowledge = Knowledge::default();
        siblings.iter().for_each(|sibling| knowledge.absorb(&sibling.deployment.knowledge));
        let foreign = contract.foreign_layouts().into_iter().filter_map(|layout| {
            siblings
                .iter()
                .find(|sibling| sibling.layout == layout)
                .map(Sibling::program)
                .or_else(|| contract.stand_in(layout))
        });
        let programs = [Program::puppet(), Program::puppet(), Program::puppet()].into_iter().chain(foreign);
        let blank = Self {
            pinned: given.iter().map(Option::is_some).collect(),
            values: slots.iter().zip(given).map(|(slot, given)| given.unwrap_or_else(|| slot.placeholder())).collect(),
            slots,
            programs: programs.map(Arc::new).collect(),
            knowledge: Arc::new(knowledge),
            siblings: siblings.into(),
            covenant_id: keys.noise("covenant", 32).into(),
            keys,
            balance: 0,
            largest_cap: 0,
            fee_allowance: 0,
            names_fee: false,
            no_id: [0; 32].into(),
            role_names: BTreeMap::new(),
            cases: Arc::default(),
        };
        let program = contract.compile(&blank.slots, &blank.values)?;
        blank.settled(contract, program)
    }

    pub fn subject(&self) -> &Program {
        &self.programs[0]
    }

    pub fn count_case(&self) {
        self.cases.fetch_add(1, Ordering::Relaxed);
    }

    /// How many transactions the engine has judged for this deployment and those made from it.
    pub fn cases(&self) -> u64 {
        self.cases.load(Ordering::Relaxed)
    }

    pub fn with_values(&self, contract: &Contract<'_>, values: Vec<Value>, learnt: &Knowledge) -> Result<Self> {
        let mut changed = Self { values, ..self.clone() };
        Arc::make_mut(&mut changed.knowledge).absorb(learnt);
        let program = contract.recompile(self.subject(), &changed.slots, &changed.values)?;
        changed.settled(contract, program)
    }

    /// The same parameters in an edited contract. Unless `mapped`, it can only be run, and is quicker to make.
    pub fn with_contract(&self, edited: &Contract<'_>, mapped: bool) -> Result<Self> {
        let mut changed = self.clone();
        changed.unpin_derived();
        let balance = self.balance;
        let program = if mapped {
            edited.compile(&self.slots, &self.values)
        } else {
            edited.unmapped(self.subject(), &self.slots, &self.values)
        };
        changed.settled(edited, program?).map(|changed| Self { balance, ..changed })
    }

    /// The same deployment with these checks dropped.
    pub fn without(&self, checks: &[usize]) -> Self {
        let mut mutant = self.clone();
        mutant.unpin_derived();
        mutant.install(self.subject().without(checks));
        mutant
    }

    /// A value that the user pinned to what would have been derived follows a mutant too.
    pub fn unpin_derived(&mut self) {
        for index in 0..self.slots.len() {
            self.pinned[index] &= self.derived(index, self.subject()).as_ref() != Some(&self.values[index]);
        }
    }

    /// The value that follows from the programs, if the parameter is of that kind.
    pub fn derived(&self, parameter: usize, subject: &Program) -> Option<Value> {
        let slot = &self.slots[parameter];
        let Meaning::Template(part, of) = &slot.meaning else { return None };
        let program =
            if of == OWN_TEMPLATE { subject } else { self.programs.iter().find(|program| program.name == *of)? };
        match part {
            TemplatePart::PrefixLen if slot.is_int() => Some(encode_number(program.prefix().len() as i64)),
            TemplatePart::SuffixLen if slot.is_int() => Some(encode_number(program.suffix().len() as i64)),
            TemplatePart::Hash if slot.width() == Some(32) => Some(program.template_hash().to_vec()),
            _ => None,
        }
    }

    /// Updates the derived values, and says whether any changed.
    fn derive(&mut self, subject: &Program) -> bool {
        let before = self.values.clone();
        for index in (0..self.slots.len()).filter(|&index| !self.pinned[index]).collect::<Vec<_>>() {
            self.values[index] = self.derived(index, subject).unwrap_or_else(|| before[index].clone());
        }
        self.values != before
    }

    /// The lengths are compiled into the code that they measure, so this recompiles until they stop moving.
    fn settled(mut self, contract: &Contract<'_>, mut program: Program) -> Result<Self> {
        for _ in 0..6 {
            if !self.derive(&program) {
                break;
            }
            program = contract.recompile(&program, &self.slots, &self.values)?;
        }
        self.programs[0] = Arc::new(program.clone());
        self.install(program);
        let amounts =
            self.slots.iter().zip(&self.values).filter(|(slot, _)| slot.is_int() && slot.meaning != Meaning::Time);
        let caps = amounts.map(|(_, value)| decode_number(value)).chain([contract.largest_literal(), KAS]);
        self.largest_cap = caps.filter(|&cap| cap < LARGEST_BALANCE / 10).max().unwrap_or(KAS);
        let least = self.largest_cap.saturating_mul(BALANCE_OVER_CAPS).min(LARGEST_BALANCE);
        self.balance = least.saturating_mul(10).min(ROOMY_BALANCE).max(least);
        let named = self
            .slots
            .iter()
            .zip(&self.values)
            .filter(|(slot, _)| slot.is_int())
            .map(|(slot, value)| (&slot.name[..], decode_number(value)));
        let fees = named.chain(contract.constants()).filter(|(name, _)| name_says(name, FEES)).map(|(_, fee)| fee);
        let fee = fees.max().filter(|&fee| fee > 0);
        (self.fee_allowance, self.names_fee) = (fee.unwrap_or(KAS / 10).max(KAS / 20).into(), fee.is_some());
        Ok(self)
    }

    /// Puts `program` in the subject's place, with its own template hash wherever its state had the old one's.
    fn install(&mut self, mut program: Program) {
        let (old, new) = (self.subject().template_hash(), program.template_hash());
        let state: Vec<Value> =
            program.genesis().into_iter().map(|value| if value == old { new.to_vec() } else { value }).collect();
        program.code = program.with_state(&state).into();
        self.derive(&program);
        self.programs[LOOK_ALIKE_PROGRAM] = Arc::new(program.look_alike());
        self.programs[0] = Arc::new(program);
        for program in &self.programs {
            let (digest, data) = (program.template_hash(), program.template().into());
            Arc::make_mut(&mut self.knowledge).learn(Opening {
                digest,
                algorithm: Algorithm::Blake3,
                key: Arc::default(),
                data,
            });
        }
    }

    /// The least loss from a coin of `value` that no cap in the contract explains.
    pub fn large(&self, value: i64) -> i128 {
        i128::from((10 * self.largest_cap).max(self.balance / 1_000).min(value / 2).max(KAS / 2))
    }
}
