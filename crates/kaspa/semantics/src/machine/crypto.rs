//! The operations that hash, and that check signatures and proofs.

use fathomline_ledger::{Algorithm, RECENT_BLOCK_KEY};
use fathomline_smt::{Range, Term, all, any};
use kaspa_txscript::MAX_PUB_KEYS_PER_MUTLTISIG;
use kaspa_txscript::opcodes::codes::*;

use super::{Abort, Flow, Step};
use crate::{Bytes, SignatureCheck, signature, theory};

const GROTH16: i32 = 0x20;
const SUCCINCT_RISC0: i32 = 0x21;
const RISC0_OPERANDS: usize = 8;
const LONGEST_BLAKE2B_KEY: usize = 64;

impl Step<'_> {
    fn push_hash(&mut self, algorithm: Algorithm, key: &Bytes) -> Flow {
        let preimage = self.pop()?;
        let digest = preimage.hash(algorithm, key);
        self.transaction.note_hash(&digest);
        self.run.hashes.push((self.path.reached, digest.clone(), preimage));
        self.push(digest)
    }

    /// Whether the signature is good, where `tried` says that the engine looks at it.
    fn verify(&mut self, tried: Term, signature: &Bytes, key: &Bytes, message: Option<&Bytes>, ecdsa: bool) -> Term {
        let (check, readable) = signature::check(signature, key, message, ecdsa, self.input);
        let (valid, reached) = (check.passed, self.path.reached & tried);
        self.require(tried.implies(readable));
        self.run.signatures.push(SignatureCheck {
            op: self.op,
            made: reached & check.made,
            passed: reached & valid,
            ..check
        });
        valid
    }

    fn conclude(&mut self, code: u8, valid: Term) -> Flow {
        match code {
            OpCheckSigVerify | OpCheckMultiSigVerify => {
                self.require(valid);
                Ok(())
            }
            _ => self.push(Bytes::of_truth(valid)),
        }
    }

    /// Each signature is tried on the keys after the last one that matched, while enough keys are left.
    fn several_signatures(&mut self, code: u8, keys: &[Bytes], count: usize) -> Flow {
        let signatures = self.pop_several(count)?;
        // By position among the keys, the condition under which the next signature starts there.
        let mut starts: Vec<Term> = (0..=keys.len()).map(|at| (at == 0).into()).collect();
        for (index, signature) in signatures.iter().enumerate() {
            let (mut next, mut tried) = (vec![Term::FALSE; keys.len() + 1], Term::FALSE);
            for at in index..=keys.len() - (count - index) {
                tried = tried | starts[at] & signature.len().gt(0);
                let valid = self.verify(tried, signature, &keys[at], None, code == OpCheckMultiSigECDSA);
                (next[at + 1], tried) = (tried & valid, tried & !valid);
            }
            starts = next;
        }
        let valid = any(starts);
        self.require(valid | all(signatures.iter().map(|signature| signature.len().is(0))));
        self.conclude(code, valid)
    }

    fn proof(&mut self) -> Flow {
        let tag = self.pop()?;
        self.need(tag.len().is(1))?;
        self.require(theory::free("whether a zero-knowledge proof is valid"));
        self.each_value(tag.word() - GROTH16, (SUCCINCT_RISC0 - GROTH16) as usize, |step, system| {
            let accept =
                |step: &mut Step<'_>, operands| step.pop_several(operands).and_then(|_| step.push(Bytes::of_number(1)));
            if system > 0 {
                return accept(step, RISC0_OPERANDS);
            }
            step.pop_several(2)?;
            let inputs = step.pop_number()?;
            step.each_value(inputs, step.path.stack.len(), accept)
        })
    }

    pub(super) fn cryptography(&mut self, code: u8) -> Flow {
        let no_key = Bytes::constant(&[]);
        match code {
            OpSHA256 => self.push_hash(Algorithm::Sha256, &no_key),
            OpBlake2b => self.push_hash(Algorithm::Blake2b, &no_key),
            OpBlake3 => self.push_hash(Algorithm::Blake3, &no_key),
            OpBlake2bWithKey | OpBlake3WithKey => {
                let (key, is_blake3) = (self.pop()?, code == OpBlake3WithKey);
                self.need(if is_blake3 { key.len().is(32) } else { key.len().le(LONGEST_BLAKE2B_KEY) })?;
                self.push_hash(if is_blake3 { Algorithm::Blake3 } else { Algorithm::Blake2b }, &key)
            }
            OpChainblockSeqCommit => {
                theory::note_free("which blocks are recent, and what they commit to");
                let block = self.path.stack.last().ok_or(Abort)?.bytes.clone();
                self.need(block.len().is(32))?;
                self.push_hash(Algorithm::Blake3, &Bytes::constant(RECENT_BLOCK_KEY))?;
                // Only the ledger's own blocks commit to this hash. A real commitment is one that a script can open.
                let (own, real) =
                    (self.pop()?, Term::apply("commitment", &[block.slice(0, 32).word()], Range::NATURAL));
                self.push(Bytes::either(theory::exact(), &own, &Bytes::of_word(real, 32)))
            }
            OpCheckSig | OpCheckSigVerify | OpCheckSigECDSA => {
                let items = self.pop_several(2)?;
                let valid = self.verify(Term::TRUE, &items[0], &items[1], None, code == OpCheckSigECDSA);
                self.conclude(code, valid)
            }
            OpCheckSigFromStack | OpCheckSigFromStackECDSA => {
                let items = self.pop_several(3)?;
                let valid =
                    self.verify(Term::TRUE, &items[0], &items[2], Some(&items[1]), code == OpCheckSigFromStackECDSA);
                self.conclude(code, valid)
            }
            OpCheckMultiSig | OpCheckMultiSigVerify | OpCheckMultiSigECDSA => {
                let keys = self.pop_number()?;
                self.each_value(keys, self.path.stack.len().min(MAX_PUB_KEYS_PER_MUTLTISIG as usize), |step, keys| {
                    let (keys, count) = (step.pop_several(keys)?, step.pop_number()?);
                    step.each_value(count, keys.len(), |step, count| step.several_signatures(code, &keys, count))
                })
            }
            OpZkPrecompile => self.proof(),
            _ => Err(Abort),
        }
    }
}
