//! Signet (BIP 325): a block is signed as if it were a spend of the network's challenge.

use super::{Block, merkle_root};
use crate::hash::Hash;
use crate::rules::{Plain, Rule, Rules, Verdict};
use crate::script::opcode::{OP_0, OP_RETURN};
use crate::script::{Flags, Script, Spending, push_data};
use crate::transaction::{Draft, DraftInput, DraftOutput, OutPoint};
use crate::units::Amount;
use crate::wire::{Reader, Sink};

/// Marks the push, in the witness commitment's script, that holds the solution.
pub const SOLUTION_PREFIX: [u8; 4] = [0xec, 0xc7, 0xda, 0xa2];

pub(super) fn check_solution(block: &Block, challenge: &[u8], rules: &mut impl Rules) -> Verdict {
    let spend = spend_of(block, challenge, rules)?;
    let challenge = DraftOutput { amount: Amount::ZERO, script: challenge.to_vec() };
    let flags = Flags::SIGNET;
    let verdict = spend.build().and_then(|tx| Spending::new(&tx, vec![challenge.view()]).verify(flags, &mut Plain));
    rules.holds(Rule::SignetSolutionValid, verdict.is_ok())
}

/// The transaction that a block's solution signs, with that solution, if there is one, in its only input.
pub fn spend_of(block: &Block, challenge: &[u8], rules: &mut impl Rules) -> Verdict<Draft> {
    let mut txids: Vec<Hash> = block.transactions().iter().map(|tx| tx.txid().0).collect();
    let mut input = DraftInput::default();
    let commitment = block.stated_commitment(rules);
    rules.holds(Rule::SignetHasCommitment, commitment.is_some())?;

    if let Some((index, _)) = commitment {
        let mut coinbase = Draft::from(&block.transactions()[0]);
        if let Some((unsigned, solution)) = split_solution(Script(&coinbase.outputs[index].script)) {
            let mut reader = Reader::new(solution);
            let parses = read_solution(&mut reader, &mut input).is_ok() && reader.rest().is_empty();
            rules.holds(Rule::SignetSolutionParses, parses)?;
            coinbase.outputs[index].script = unsigned;
            txids[0] = coinbase.build()?.txid().0;
        }
    }

    let header = block.header();
    let mut signed = header.version.to_le_bytes().to_vec();
    signed.put(&header.previous.0).put(&merkle_root(txids)).put_u32(header.time);
    let mut announcement = DraftInput { out_point: OutPoint::NULL, script: vec![OP_0.0], ..DraftInput::default() };
    push_data(&mut announcement.script, &signed);

    input.out_point = OutPoint { txid: *transfer(announcement, challenge).build()?.txid(), index: 0 };
    Ok(transfer(input, &[OP_RETURN.0]))
}

fn transfer(input: DraftInput, script: &[u8]) -> Draft {
    let output = DraftOutput { amount: Amount::ZERO, script: script.to_vec() };
    Draft { inputs: vec![input], outputs: vec![output], ..Draft::default() }
}

/// The script without its first solution, and that solution. The script is encoded afresh on the way, which shortens
/// length fields, drops that of an empty push, and drops a last push that is cut short.
fn split_solution(script: Script<'_>) -> Option<(Vec<u8>, &[u8])> {
    let (mut unsigned, mut solution) = (Vec::new(), None);
    for instruction in script.instructions() {
        match instruction.data.strip_prefix(&SOLUTION_PREFIX) {
            Some(rest @ [_, ..]) if solution.is_none() => {
                solution = Some(rest);
                push_data(&mut unsigned, &SOLUTION_PREFIX);
            }
            _ if instruction.data.is_empty() => unsigned.push(instruction.opcode.0),
            _ => push_data(&mut unsigned, instruction.data),
        }
    }
    Some((unsigned, solution?))
}

fn read_solution(reader: &mut Reader<'_>, input: &mut DraftInput) -> Verdict {
    input.script = reader.sized(&mut Plain)?.to_vec();
    for _ in 0..reader.size(&mut Plain)? {
        input.witness.push(reader.sized(&mut Plain)?.to_vec());
    }
    Ok(())
}
