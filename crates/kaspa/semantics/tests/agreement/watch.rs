//! Steps the real engine through a script, to see what it computes.

use fathomline_ledger::{Algorithm, Built, RECENT_BLOCK_KEY};
use fathomline_semantics::Opening;
use kaspa_consensus_core::Hash;
use kaspa_consensus_core::hashing::sighash::SigHashReusedValuesUnsync;
use kaspa_txscript::caches::Cache;
use kaspa_txscript::covenants::CovenantsContext;
use kaspa_txscript::opcodes::codes::*;
use kaspa_txscript::{EngineCtx, EngineFlags, SeqCommitAccessor, TxScriptEngine, parse_script};

/// A chain in which every block commits to its own hash under this key.
pub struct Blocks(pub &'static [u8; 32]);

impl SeqCommitAccessor for Blocks {
    fn is_chain_ancestor_from_pov(&self, _: Hash) -> Option<bool> {
        Some(true)
    }

    fn seq_commitment_within_depth(&self, block: Hash) -> Option<Hash> {
        Algorithm::Blake3.digest(self.0, &block.as_bytes()).map(Hash::from_bytes)
    }
}

#[derive(Default)]
pub struct Watched {
    /// `None` if the script aborts.
    pub stack: Option<Vec<Vec<u8>>>,
    pub openings: Vec<Opening>,
}

pub fn watch(built: &Built, input: usize) -> Watched {
    let (tx, mut watched) = (built.populated(), Watched::default());
    let (Some((_, script, arguments)), Ok(covenants)) = (&built.scripts[input], CovenantsContext::from_tx(&tx)) else {
        return watched;
    };
    let (reused, cache, blocks) = (SigHashReusedValuesUnsync::new(), Cache::new(0), Blocks(RECENT_BLOCK_KEY));
    let context = EngineCtx::new(&cache)
        .with_reused(&reused)
        .with_covenants_ctx(&covenants)
        .with_seq_commit_accessor_opt(Some(&blocks));
    let (spend, coin) = (&built.tx.inputs[input], &built.spent[input]);
    let mut engine = TxScriptEngine::from_transaction_input(&tx, spend, input, coin, context, EngineFlags::default());
    watched.openings.push(Opening { algorithm: Algorithm::Blake2b, key: Vec::new(), pieces: vec![script.clone()] });
    for opcode in parse_script(arguments).chain(parse_script(script)) {
        let opcode = opcode.expect("every push is whole");
        let hashed = match (opcode.value(), engine.stacks().dstack) {
            _ if !engine.is_executing() => None,
            (OpSHA256, [.., data]) => Some((Algorithm::Sha256, &[][..], data)),
            (OpBlake2b, [.., data]) => Some((Algorithm::Blake2b, &[][..], data)),
            (OpBlake3, [.., data]) => Some((Algorithm::Blake3, &[][..], data)),
            (OpBlake2bWithKey, [.., data, key]) => Some((Algorithm::Blake2b, &key[..], data)),
            (OpBlake3WithKey, [.., data, key]) => Some((Algorithm::Blake3, &key[..], data)),
            _ => None,
        };
        let opening =
            hashed.map(|(algorithm, key, data)| Opening { algorithm, key: key.to_vec(), pieces: vec![data.to_vec()] });
        watched.openings.extend(opening);
        if engine.execute_opcode(opcode).is_err() {
            return watched;
        }
    }
    watched.stack = Some(engine.stacks().dstack.iter().map(|item| item.to_vec()).collect());
    watched
}
