//! What it takes to spend an output: the original rules, P2SH (BIP 16) and version 0 witnesses (BIP 141).

use super::machine::Machine;
use super::opcode::*;
use super::{Flags, Item, MAX_ITEM_SIZE, Script, SighashCache, Version, WitnessProgram};
use crate::hash::sha256;
use crate::rules::{Place, Quirk, Rule, Rules, Verdict};
use crate::transaction::{Input, Output, Transaction};
use crate::units::Amount;

/// One input of a transaction, and all that its signatures can sign.
#[derive(Clone, Copy)]
pub struct Spend<'a> {
    pub tx: &'a Transaction,
    /// The transaction must have this input.
    pub index: usize,
    pub amount: Amount,
    /// One for each input, or none. Without them no taproot signature is valid.
    pub spent_outputs: &'a [Output<'a>],
    /// It serves one transaction with one list of spent outputs.
    pub cache: &'a SighashCache,
}

/// A transaction with the output that each of its inputs spends.
pub struct Spending<'a> {
    pub tx: &'a Transaction,
    spent_outputs: Vec<Output<'a>>,
    cache: SighashCache,
}

impl<'a> Spending<'a> {
    /// # Panics
    /// Unless there is one output for each input.
    pub fn new(tx: &'a Transaction, spent_outputs: Vec<Output<'a>>) -> Self {
        assert_eq!(spent_outputs.len(), tx.input_count());
        Self { tx, spent_outputs, cache: SighashCache::default() }
    }

    pub fn spend(&self, index: usize) -> Spend<'_> {
        let Self { tx, spent_outputs, cache } = self;
        Spend { tx, index, amount: spent_outputs[index].amount, spent_outputs, cache }
    }

    pub fn verify_input(&self, index: usize, flags: Flags, rules: &mut impl Rules) -> Verdict {
        rules.enter(Place::Input(index));
        self.spend(index).verify(self.spent_outputs[index].script, flags, rules)
    }

    pub fn verify(&self, flags: Flags, rules: &mut impl Rules) -> Verdict {
        (0..self.tx.input_count()).try_for_each(|index| self.verify_input(index, flags, rules))
    }
}

impl<'a> Spend<'a> {
    pub fn input(&self) -> Input<'a> {
        self.tx.input(self.index)
    }

    /// Runs one script on `stack`, and leaves there what the script left. A tapscript has no leaf and no budget here.
    pub fn run<'s>(
        &self,
        script: Script<'s>,
        version: Version,
        flags: Flags,
        stack: &mut Vec<Item<'s>>,
        rules: &mut impl Rules,
    ) -> Verdict {
        Machine::new(self, version, flags, stack, rules).run(script)
    }

    /// Whether this input may spend an output that is locked by `script`.
    pub fn verify(&self, script: Script<'_>, flags: Flags, rules: &mut impl Rules) -> Verdict {
        let input = self.input();
        let mut stack = Vec::with_capacity(8);
        self.run(input.script, Version::Legacy, flags, &mut stack, rules)?;
        let redeem_script = stack.last().copied().filter(|_| flags.contains(Flags::P2SH) && script.is_script_hash());
        self.run(script, Version::Legacy, flags, &mut stack, rules)?;
        ends_true(Rule::ScriptEndsTrue, &stack, rules)?;

        if let Some(redeem_script) = &redeem_script {
            rules.holds(Rule::P2shPushOnly, input.script.is_push_only())?;
            // The script hash replaced the redeem script with its verdict, and touched nothing below.
            stack.pop();
            self.run(Script(redeem_script), Version::Legacy, flags, &mut stack, rules)?;
            ends_true(Rule::P2shEndsTrue, &stack, rules)?;
        }

        if !flags.contains(Flags::WITNESS) {
            return Ok(());
        }
        let innermost = redeem_script.as_deref().map_or(script, Script);
        let Some(program) = innermost.witness_program(rules) else {
            return rules.holds(Rule::WitnessExpected, input.witness.is_empty());
        };
        let wrapped = redeem_script.is_some();
        if wrapped {
            let exact = input.script.split_first() == Some((&(innermost.len() as u8), innermost.0));
            rules.holds(Rule::WitnessWrappedScriptExact, exact)?;
        } else {
            rules.at_most(Rule::WitnessNativeScriptEmpty, input.script.len(), 0)?;
        }
        self.verify_program(program, wrapped, flags, rules)
    }

    fn verify_program(
        &self,
        found: WitnessProgram<'_>,
        wrapped: bool,
        flags: Flags,
        rules: &mut impl Rules,
    ) -> Verdict {
        match (found.version, found.program.try_into()) {
            (0, _) => self.verify_version_0(found.program, flags, rules),
            (1, Ok(key))
                if flags.contains(Flags::TAPROOT) && !(wrapped && rules.follows(Quirk::WrappedTaprootIsUnknown)) =>
            {
                self.verify_taproot(key, flags, rules)
            }
            _ => passes_as(Quirk::UnknownWitnessProgramsPass, rules),
        }
    }

    fn verify_version_0(&self, program: &[u8], flags: Flags, rules: &mut impl Rules) -> Verdict {
        rules.holds(Rule::WitnessV0ProgramSize, matches!(program.len(), 20 | 32))?;
        let witness = self.input().witness;
        let mut key_hash_script = [0; 25];
        let (script, operands) = match program.len() {
            20 => {
                rules.holds(Rule::WitnessKeyHashItems, witness.len() == 2)?;
                key_hash_script[..3].copy_from_slice(&[OP_DUP.0, OP_HASH160.0, 20]);
                key_hash_script[3..23].copy_from_slice(program);
                key_hash_script[23..].copy_from_slice(&[OP_EQUALVERIFY.0, OP_CHECKSIG.0]);
                (&key_hash_script[..], witness.len().min(2))
            }
            32 => {
                rules.at_least(Rule::WitnessScriptPresent, witness.len(), 1)?;
                let Some(script) = witness.last() else { return Ok(()) };
                rules.holds(Rule::WitnessScriptMatches, sha256(script) == program)?;
                (script, witness.len() - 1)
            }
            _ => return Ok(()),
        };
        let mut stack = self.witness_stack(operands);
        Machine::new(self, Version::WitnessV0, flags, &mut stack, rules).run_from_witness(Script(script))
    }

    /// The first `count` items of the witness.
    pub(super) fn witness_stack(&self, count: usize) -> Vec<Item<'a>> {
        let mut stack = Vec::with_capacity(count + 4);
        stack.extend(self.input().witness.items().take(count).map(Item::from));
        stack
    }
}

impl<'a, R: Rules> Machine<'a, '_, R> {
    pub(super) fn run_from_witness(&mut self, script: Script<'a>) -> Verdict {
        for item in self.stack.iter() {
            self.rules.at_most(Rule::WitnessItemSize, item.len(), MAX_ITEM_SIZE)?;
        }
        self.run(script)?;
        self.rules.at_most(Rule::WitnessCleanStack, self.stack.len(), 1)?;
        ends_true(Rule::WitnessEndsTrue, self.stack, self.rules)
    }
}

fn ends_true(rule: Rule, stack: &[Item<'_>], rules: &mut impl Rules) -> Verdict {
    let top_is_true = stack.last().is_some_and(|top| top.is_true(rules));
    rules.holds(rule, top_is_true)
}

/// A spend that consensus leaves undefined, for a later soft fork, counts as one that ended true.
pub(super) fn passes_as(quirk: Quirk, rules: &mut impl Rules) -> Verdict {
    if rules.follows(quirk) { Ok(()) } else { rules.holds(Rule::WitnessEndsTrue, false) }
}
