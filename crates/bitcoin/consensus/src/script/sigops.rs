//! Counting signature operations, without running anything.

use super::opcode::*;
use super::{Flags, MAX_MULTISIG_KEYS, Script, WitnessProgram};
use crate::rules::Plain;
use crate::transaction::{Input, Output, Transaction};

/// Outside a witness, a byte or a signature operation counts this many times (BIP 141).
const LEGACY_FACTOR: usize = 4;

impl Script<'_> {
    /// Every multisig counts as 20.
    #[inline]
    pub fn legacy_sigops(self) -> usize {
        self.sigops(|_| None)
    }

    /// A multisig that follows OP_1 to OP_16 counts as that many (BIP 16).
    pub fn accurate_sigops(self) -> usize {
        self.sigops(Opcode::small_number)
    }

    #[inline(always)]
    fn sigops(self, keys_after: impl Fn(Opcode) -> Option<u8>) -> usize {
        let mut previous = OP_0;
        let counts = self.instructions().map(|instruction| {
            let previous = std::mem::replace(&mut previous, instruction.opcode);
            match instruction.opcode {
                OP_CHECKSIG | OP_CHECKSIGVERIFY => 1,
                OP_CHECKMULTISIG | OP_CHECKMULTISIGVERIFY => {
                    keys_after(previous).map_or(MAX_MULTISIG_KEYS as usize, usize::from)
                }
                _ => 0,
            }
        });
        counts.sum()
    }
}

impl Transaction {
    /// Those in the transaction's own input and output scripts.
    pub fn legacy_sigops(&self) -> usize {
        let in_inputs: usize = self.inputs().map(|input| input.script.legacy_sigops()).sum();
        in_inputs + self.outputs().map(|output| output.script.legacy_sigops()).sum::<usize>()
    }

    /// The cost under BIP 141, given the spent outputs. A coinbase has none.
    pub fn sigop_cost<'a>(&self, spent: impl IntoIterator<Item = Output<'a>>, flags: Flags) -> usize {
        let revealed = self.inputs().zip(spent).map(|(input, output)| revealed_cost(input, output.script, flags));
        LEGACY_FACTOR * self.legacy_sigops() + revealed.sum::<usize>()
    }
}

/// The cost of the redeem script and the witness script that an input reveals.
fn revealed_cost(input: Input<'_>, spent: Script<'_>, flags: Flags) -> usize {
    let redeem_script = (flags.contains(Flags::P2SH) && spent.is_script_hash() && input.script.is_push_only())
        .then(|| Script(input.script.instructions().last().map_or(&[], |push| push.data)));
    let program = redeem_script.unwrap_or(spent).witness_program(&mut Plain).filter(|_| flags.contains(Flags::WITNESS));
    let in_witness = match program {
        Some(WitnessProgram { version: 0, program }) if program.len() == 20 => 1,
        Some(WitnessProgram { version: 0, program }) if program.len() == 32 => {
            input.witness.last().map_or(0, |script| Script(script).accurate_sigops())
        }
        _ => 0,
    };
    LEGACY_FACTOR * redeem_script.map_or(0, Script::accurate_sigops) + in_witness
}
