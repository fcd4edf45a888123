//! Signed signet blocks, on a signet whose challenge is any spend.
//!
//! A solution is checked only together with proof of work, which is too dear to make for each case. But the solution
//! signs the transactions themselves, so with the merkle check off, one mined header serves every block.

use fathomline_consensus::block::COMMITMENT_PREFIX;
use fathomline_consensus::block::signet::{SOLUTION_PREFIX, spend_of};
use fathomline_consensus::script::opcode::*;
use fathomline_consensus::transaction::{Draft, DraftOutput};
use fathomline_consensus::wire::Sink;
use fathomline_consensus::{Amount, Block, Plain};
use serde::{Deserialize, Serialize};

use super::plan::BuiltBlock;
use crate::blob::{Blob, Edit, edited};
use crate::dice::Dice;
use crate::script::generate::{self, signatures};
use crate::script::spend::Spend;
use crate::script::token::{PushForm, Token, assemble, code};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Solution {
    pub challenge: Spend,
    /// The rest of the commitment's script, around the solution.
    pub before: Vec<Token>,
    pub after: Vec<Token>,
    pub form: PushForm,
    /// Changes the pushed data, prefix included, after signing.
    pub edit: Option<Edit>,
    pub omitted: bool,
}

impl Solution {
    pub(super) fn any(dice: &mut Dice) -> Self {
        let version = signatures::ecdsa_version(dice);
        let mut solution = Self { challenge: signatures::standard_as(dice, version), ..Self::default() };
        let marked = |rest: &[u8]| Token::from(Blob::of([&SOLUTION_PREFIX, rest].concat()));
        let long_push = Token::Push(Blob::filled(dice.below(3)), dice.pick(&PushForm::LONG));
        let neighbours =
            [marked(&[]), marked(&[0, 0]), marked(&[9]), long_push, OP_0.into(), OP_NOP.into(), Blob::filled(6).into()];
        match dice.below(12) {
            0 => solution.challenge = generate::spend(dice),
            1 | 2 => solution.challenge = generate::soft_forks::violation(dice),
            3 => solution.before = vec![dice.pick(&neighbours)],
            4 => solution.after = vec![dice.pick(&neighbours)],
            5 => solution.after = code![Token::Raw(Blob::of([dice.pick(&[2, 0x4c, 0x4d]), 7]))],
            6 => solution.form = dice.pick(&PushForm::LONG),
            7 => {
                solution.edit = Some(dice.pick(&[
                    Edit::append([0]),
                    Edit::Remove(-1),
                    Edit::Cut(4),
                    Edit::Cut(5),
                    Edit::Xor(0, 1),
                    Edit::Xor(3, 1),
                ]))
            }
            8 => solution.edit = Some(Edit::any(dice)),
            9 => solution.omitted = true,
            _ => {}
        }
        // With a challenge that anything meets, only the form of the solution decides.
        if (solution.omitted || solution.edit.is_some()) && dice.one_in(2) {
            solution.challenge = Spend::open();
        }
        solution
    }

    /// Signs `block` in its last commitment, if it has one, and gives the challenge.
    pub(super) fn sign(&self, block: &mut BuiltBlock) -> Option<Vec<u8>> {
        let lock = self.challenge.lock()?;
        let mut coinbase = Draft::from(block.txs.first()?);
        let place = coinbase.outputs.iter().rposition(|output| output.script.starts_with(&COMMITMENT_PREFIX));
        let Some(place) = place.filter(|_| !self.omitted) else { return Some(lock.script) };
        let commitment = coinbase.outputs[place].script.clone();
        let mut insert = |block: &mut BuiltBlock, data: Vec<u8>| {
            let mut script = [commitment.clone(), assemble(&self.before)].concat();
            self.form.write(&mut script, &data);
            coinbase.outputs[place].script = [script, assemble(&self.after)].concat();
            block.txs[0] = coinbase.build().ok()?;
            Some(())
        };

        insert(block, [&SOLUTION_PREFIX[..], &[0, 0]].concat())?;
        let unsigned = Block::assemble(&block.header, &block.txs).ok()?;
        // A malformed solution that comes first leaves nothing to sign.
        let Ok(mut spend) = spend_of(&unsigned, &lock.script, &mut Plain) else { return Some(lock.script) };
        let mut spent = [DraftOutput { amount: Amount::ZERO, script: lock.script.clone() }];
        self.challenge.unlock(&lock, &mut spend, 0, &mut spent)?;
        let (input, mut data) = (&spend.inputs[0], SOLUTION_PREFIX.to_vec());
        input
            .witness
            .iter()
            .fold(data.put_sized(&input.script).put_size(input.witness.len()), |data, item| data.put_sized(item));
        insert(block, edited(data, &self.edit))?;
        Some(lock.script)
    }
}
