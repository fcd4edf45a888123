//! Reads a block back, and checks it without a chain.

use std::collections::HashMap;

use fathomline_cases::{BlockCase, Network};
use fathomline_interface::*;

use super::handle::{CallError, Owned, Read, attempt, call, copied, handle, lend, lent, owned, written};
use super::recorder::Recorder;
use super::tx::txid_bytes;
use crate::field::Field;
use crate::trace;

/// A header and no transaction.
const INVALID: [u8; 81] = [0; 81];

/// The parameters of the public networks, which take longer to make than a block takes to check.
#[derive(Default)]
pub struct Networks(HashMap<Network, Read<Owned<ChainParameters>>>);

impl Networks {
    pub fn parameters(&mut self, kernel: &Table, network: &Network) -> Read<*const ChainParameters> {
        if !self.0.contains_key(network) {
            self.0.retain(|network, _| !matches!(network, Network::CustomSignet(_)));
            self.0.insert(network.clone(), create_parameters(kernel, network));
        }
        // A kernel without parameters for a network abstains on it.
        handle(&self.0[network]).map(<*mut _>::cast_const).map_err(|_| CallError::Missing)
    }
}

fn create_parameters(kernel: &Table, network: &Network) -> Read<Owned<ChainParameters>> {
    let of = |chain_type| {
        let parameters = owned!(kernel.chain_parameters_create(chain_type), chain_parameters_destroy);
        Ok(copied!(kernel.chain_parameters_copy(parameters.get()), chain_parameters_destroy).unwrap_or(parameters))
    };
    match network {
        Network::Mainnet => of(ChainType::MAINNET),
        Network::Testnet3 => of(ChainType::TESTNET),
        Network::Testnet4 => of(ChainType::TESTNET_4),
        Network::Signet => of(ChainType::SIGNET),
        Network::Regtest => of(ChainType::REGTEST),
        Network::CustomSignet(challenge) => lend(challenge, |bytes, len| {
            Ok(owned!(kernel.chain_parameters_create_signet(bytes, len), chain_parameters_destroy))
        }),
    }
}

pub fn observe(kernel: &Table, networks: &mut Networks, case: &BlockCase, recorder: &mut Recorder) -> Read {
    let original = recorder.created(Field::Parsed, parse(kernel, &case.block))?;
    let block = original.get().cast_const();
    // The fields are still read from a kernel that cannot check.
    let _ = check(kernel, networks, case, block, recorder);
    trace::pause();

    recorder.serialization(|writer, data| Ok(call!(kernel.block_to_bytes(block, writer, data))));
    recorder.bytes(Field::Hash, || block_hash(kernel, block));
    let count = attempt(|| Ok(call!(kernel.block_count_transactions(block))));
    recorder.number(Field::TransactionCount, || Ok(count? as i64));
    recorder.bytes_of_each(Field::Txids, &count.map(|count| (0..count).collect()), |at| {
        txid_bytes(kernel, lent!(kernel.transaction_get_txid(lent!(kernel.block_get_transaction_at(block, at)))))
    });

    let header = attempt(|| Ok(owned!(kernel.block_get_header(block), block_header_destroy)));
    let header = copied!(kernel.block_header_copy(handle(&header)?), block_header_destroy).or(header);
    let copy = copied!(kernel.block_copy(block), block_destroy);
    drop(original);
    recorder.bytes(Field::Copy, || Ok(written!(kernel.block_to_bytes(handle(&copy)?))));
    recorder.bytes(Field::Header, || header_bytes(kernel, handle(&header)?));
    recorder.list(Field::HeaderFields, |items| {
        let header = handle(&header)?;
        items.number(call!(kernel.block_header_get_version(header)));
        items.bytes(&hash_bytes(kernel, lent!(kernel.block_header_get_prev_hash(header)))?);
        items.number(call!(kernel.block_header_get_timestamp(header)));
        items.number(call!(kernel.block_header_get_bits(header)));
        items.number(call!(kernel.block_header_get_nonce(header)));
        items.bytes(&hash_bytes(kernel, owned!(kernel.block_header_get_hash(header), block_hash_destroy).get())?);
        Ok(())
    });
    Ok(())
}

fn check(
    kernel: &Table,
    networks: &mut Networks,
    case: &BlockCase,
    block: *const Block,
    recorder: &mut Recorder,
) -> Read {
    let consensus = lent!(kernel.chain_parameters_get_consensus_params(networks.parameters(kernel, &case.network)?));
    let flags = BlockCheckFlags(
        (u32::from(case.check_proof_of_work) * BlockCheckFlags::POW.0)
            | (u32::from(case.check_merkle_root) * BlockCheckFlags::MERKLE.0),
    );
    let state = new_state(kernel)?;
    recorder.answers.set_code(Field::Valid, call!(kernel.block_check(block, consensus, flags, state.get())));
    trace::pause();
    let copy = copied!(kernel.block_validation_state_copy(state.get()), block_validation_state_destroy);
    read_state(kernel, handle(&copy).unwrap_or(state.get()), recorder);

    // A second check of a large block would double its cost and show nothing more.
    if case.block.len() < 1000 {
        recorder.list(Field::StateReplaced, |items| {
            let invalid = parse(kernel, &INVALID).map_err(|_| CallError::Missing)?;
            call!(kernel.block_check(invalid.get(), consensus, BlockCheckFlags::BASE, state.get()));
            items.number(call!(kernel.block_check(block, consensus, flags, state.get())));
            items.number(mode(kernel, state.get())?.0);
            items.number(result(kernel, state.get())?.0);
            Ok(())
        });
        recorder.code(Field::Rechecked, || {
            let fresh = parse(kernel, &case.block)?;
            let in_full = |block| Ok(call!(kernel.block_check(block, consensus, BlockCheckFlags::ALL, state.get())));
            Ok(in_full(block)? != in_full(fresh.get().cast_const())?)
        });
    }
    Ok(())
}

pub fn parse(kernel: &Table, bytes: &[u8]) -> Read<Owned<Block>> {
    lend(bytes, |bytes, len| Ok(owned!(kernel.block_create(bytes, len), block_destroy)))
}

pub fn new_state(kernel: &Table) -> Read<Owned<BlockValidationState>> {
    Ok(owned!(kernel.block_validation_state_create(), block_validation_state_destroy))
}

pub fn mode(kernel: &Table, state: *const BlockValidationState) -> Read<ValidationMode> {
    Ok(call!(kernel.block_validation_state_get_validation_mode(state)))
}

pub fn result(kernel: &Table, state: *const BlockValidationState) -> Read<BlockValidationResult> {
    Ok(call!(kernel.block_validation_state_get_block_validation_result(state)))
}

pub fn read_state(kernel: &Table, state: *const BlockValidationState, recorder: &mut Recorder) {
    recorder.code(Field::Mode, || Ok(mode(kernel, state)?.0));
    recorder.code(Field::BlockResult, || Ok(result(kernel, state)?.0));
}

pub fn hash_bytes(kernel: &Table, hash: *const BlockHash) -> Read<[u8; 32]> {
    let mut bytes = [0; 32];
    call!(kernel.block_hash_to_bytes(hash, bytes.as_mut_ptr()));
    Ok(bytes)
}

pub fn block_hash(kernel: &Table, block: *const Block) -> Read<[u8; 32]> {
    hash_bytes(kernel, owned!(kernel.block_get_hash(block), block_hash_destroy).get())
}

pub fn header_bytes(kernel: &Table, header: *const BlockHeader) -> Read<[u8; 80]> {
    let mut bytes = [0; 80];
    if call!(kernel.block_header_to_bytes(header, bytes.as_mut_ptr())) == 0 {
        Ok(bytes)
    } else {
        Err(CallError::Failed)
    }
}
