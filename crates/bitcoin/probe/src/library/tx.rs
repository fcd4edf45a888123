//! Reads a transaction back through every getter, and checks it.

use fathomline_interface::*;

use super::handle::{CallError, Owned, Read, attempt, call, copied, handle, lend, lent, owned, written};
use super::recorder::Recorder;
use crate::field::Field;
use crate::observation::Items;
use crate::trace;

/// One input and one output.
pub const VALID: [u8; 60] = {
    let mut tx = [0; 60];
    (tx[0], tx[4], tx[5], tx[46], tx[47]) = (1, 1, 1, 1, 1);
    tx
};
/// No input and no output.
const INVALID: [u8; 10] = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0];

pub fn observe(kernel: &Table, bytes: &[u8], recorder: &mut Recorder) -> Read {
    let original = recorder.created(Field::Parsed, parse(kernel, bytes))?;
    let tx = original.get().cast_const();
    let state = new_state(kernel);
    if let Ok(state) = &state {
        recorder.code(Field::Valid, || Ok(call!(kernel.transaction_check(tx, state.get()))));
        if recorder.answers.get(Field::Valid).is_some() {
            recorder.code(Field::Mode, || mode(kernel, state));
            recorder.code(Field::TxResult, || result(kernel, state));
        }
    }
    trace::pause();
    recorder.serialization(|writer, data| Ok(call!(kernel.transaction_to_bytes(tx, writer, data))));
    read_fields(kernel, tx, recorder);

    let copies = Copies::of(kernel, tx);
    if let Ok(state) = &state {
        recorder.list(Field::StateCleared, |items| check(kernel, parse(kernel, &VALID)?.get(), state, items));
        recorder.list(Field::StateReplaced, |items| {
            let invalid = parse(kernel, &INVALID).or_else(|_| parse(kernel, &negative_amount()))?;
            call!(kernel.transaction_check(invalid.get(), state.get()));
            check(kernel, tx, state, items)
        });
    }
    drop(original);
    // Another transaction is likely to take the memory that a shallow copy would still point to.
    let _successor = parse(kernel, &VALID);
    copies.read(kernel, recorder);
    Ok(())
}

/// For a kernel that refuses to parse a transaction without inputs.
fn negative_amount() -> [u8; 60] {
    let mut tx = VALID;
    tx[54] = 0x80;
    tx
}

pub fn parse(kernel: &Table, bytes: &[u8]) -> Read<Owned<Transaction>> {
    lend(bytes, |bytes, len| Ok(owned!(kernel.transaction_create(bytes, len), transaction_destroy)))
}

fn new_state(kernel: &Table) -> Read<Owned<TxValidationState>> {
    Ok(owned!(kernel.tx_validation_state_create(), tx_validation_state_destroy))
}

fn mode(kernel: &Table, state: &Owned<TxValidationState>) -> Read<u8> {
    Ok(call!(kernel.tx_validation_state_get_validation_mode(state.get())).0)
}

fn result(kernel: &Table, state: &Owned<TxValidationState>) -> Read<u32> {
    Ok(call!(kernel.tx_validation_state_get_tx_validation_result(state.get())).0)
}

fn check(kernel: &Table, tx: *const Transaction, state: &Owned<TxValidationState>, items: &mut Items) -> Read {
    items.number(call!(kernel.transaction_check(tx, state.get())));
    items.number(mode(kernel, state)?);
    items.number(result(kernel, state)?);
    Ok(())
}

pub fn txid_bytes(kernel: &Table, txid: *const Txid) -> Read<[u8; 32]> {
    let mut bytes = [0; 32];
    call!(kernel.txid_to_bytes(txid, bytes.as_mut_ptr()));
    Ok(bytes)
}

pub fn output_script(kernel: &Table, output: *const TransactionOutput) -> Read<Vec<u8>> {
    Ok(written!(kernel.script_pubkey_to_bytes(lent!(kernel.transaction_output_get_script_pubkey(output)))))
}

fn inputs(kernel: &Table, tx: *const Transaction) -> Read<Vec<*const TransactionInput>> {
    (0..call!(kernel.transaction_count_inputs(tx)))
        .map(|at| Ok(lent!(kernel.transaction_get_input_at(tx, at))))
        .collect()
}

fn outputs(kernel: &Table, tx: *const Transaction) -> Read<Vec<*const TransactionOutput>> {
    let count = call!(kernel.transaction_count_outputs(tx));
    (0..count).map(|at| Ok(lent!(kernel.transaction_get_output_at(tx, at)))).collect()
}

fn witness_items(kernel: &Table, witness: *const WitnessStack, items: &mut Items) -> Read {
    for at in 0..call!(kernel.witness_stack_count_items(witness)) {
        items.bytes(&written!(kernel.witness_stack_get_item_at(witness, at)));
    }
    Ok(())
}

fn read_fields(kernel: &Table, tx: *const Transaction, recorder: &mut Recorder) {
    let txid = || Ok(lent!(kernel.transaction_get_txid(tx)));
    recorder.bytes(Field::Txid, || txid_bytes(kernel, txid()?));
    recorder.number(Field::LockTime, || Ok(call!(kernel.transaction_get_locktime(tx))));
    recorder.number(Field::InputCount, || Ok(call!(kernel.transaction_count_inputs(tx)) as i64));
    recorder.number(Field::OutputCount, || Ok(call!(kernel.transaction_count_outputs(tx)) as i64));

    let inputs = inputs(kernel, tx);
    let out_point = |input| Ok(lent!(kernel.transaction_input_get_out_point(input)));
    let previous = |input| Ok(lent!(kernel.transaction_out_point_get_txid(out_point(input)?)));
    let witness = |input| Ok(lent!(kernel.transaction_input_get_witness_stack(input)));
    recorder.bytes_of_each(Field::PreviousTxids, &inputs, |input| txid_bytes(kernel, previous(input)?));
    recorder.number_of_each(Field::PreviousIndexes, &inputs, |input| {
        Ok(call!(kernel.transaction_out_point_get_index(out_point(input)?)))
    });
    recorder.number_of_each(Field::Sequences, &inputs, |input| Ok(call!(kernel.transaction_input_get_sequence(input))));
    recorder.bytes_of_each(Field::InputScripts, &inputs, |input| {
        Ok(written!(kernel.transaction_input_get_script_sig(input)))
    });
    recorder.number_of_each(Field::WitnessCounts, &inputs, |input| {
        Ok(call!(kernel.witness_stack_count_items(witness(input)?)) as i64)
    });
    if kernel.witness_stack_get_item_at.is_some() {
        recorder.each(Field::WitnessItems, &inputs, |input, items| witness_items(kernel, witness(input)?, items));
    }
    recorder.each(Field::TxidEquality, &inputs, |input, items| {
        let first = previous(inputs.as_ref().map_err(|error| *error)?[0])?;
        items.number(call!(kernel.txid_equals(previous(input)?, first)) != 0);
        items.number(call!(kernel.txid_equals(previous(input)?, txid()?)) != 0);
        Ok(())
    });

    let outputs = outputs(kernel, tx);
    recorder.number_of_each(Field::Amounts, &outputs, |output| Ok(call!(kernel.transaction_output_get_amount(output))));
    recorder.bytes_of_each(Field::OutputScripts, &outputs, |output| output_script(kernel, output));
}

/// Copies of a transaction and of its last input and output.
struct Copies {
    tx: Read<Owned<Transaction>>,
    txid: Read<Owned<Txid>>,
    input: Read<Owned<TransactionInput>>,
    out_point: Read<Owned<TransactionOutPoint>>,
    witness: Read<Owned<WitnessStack>>,
    output: Read<Owned<TransactionOutput>>,
    script: Read<Owned<ScriptPubkey>>,
}

impl Copies {
    fn of(kernel: &Table, tx: *const Transaction) -> Self {
        let last = |count: usize| count.checked_sub(1).ok_or(CallError::Missing);
        let input =
            || Ok(lent!(kernel.transaction_get_input_at(tx, last(call!(kernel.transaction_count_inputs(tx)))?)));
        let output =
            || Ok(lent!(kernel.transaction_get_output_at(tx, last(call!(kernel.transaction_count_outputs(tx)))?)));
        Self {
            tx: copied!(kernel.transaction_copy(tx), transaction_destroy),
            txid: copied!(kernel.txid_copy(lent!(kernel.transaction_get_txid(tx))), txid_destroy),
            input: copied!(kernel.transaction_input_copy(input()?), transaction_input_destroy),
            out_point: attempt(|| {
                let out_point = lent!(kernel.transaction_input_get_out_point(input()?));
                Ok(owned!(kernel.transaction_out_point_copy(out_point), transaction_out_point_destroy))
            }),
            witness: attempt(|| {
                let witness = lent!(kernel.transaction_input_get_witness_stack(input()?));
                Ok(owned!(kernel.witness_stack_copy(witness), witness_stack_destroy))
            }),
            output: copied!(kernel.transaction_output_copy(output()?), transaction_output_destroy),
            script: attempt(|| {
                let script = lent!(kernel.transaction_output_get_script_pubkey(output()?));
                Ok(owned!(kernel.script_pubkey_copy(script), script_pubkey_destroy))
            }),
        }
    }

    fn read(self, kernel: &Table, recorder: &mut Recorder) {
        recorder.bytes(Field::Copy, || Ok(written!(kernel.transaction_to_bytes(handle(&self.tx)?))));
        recorder.bytes(Field::TxidCopy, || txid_bytes(kernel, handle(&self.txid)?));
        recorder.number(Field::InputCopy, || Ok(call!(kernel.transaction_input_get_sequence(handle(&self.input)?))));
        recorder.number(Field::OutPointCopy, || {
            Ok(call!(kernel.transaction_out_point_get_index(handle(&self.out_point)?)))
        });
        recorder.list(Field::WitnessCopy, |items| witness_items(kernel, handle(&self.witness)?, items));
        recorder.number(Field::OutputCopy, || Ok(call!(kernel.transaction_output_get_amount(handle(&self.output)?))));
        recorder.bytes(Field::ScriptCopy, || Ok(written!(kernel.script_pubkey_to_bytes(handle(&self.script)?))));
    }
}
