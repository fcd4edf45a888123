//! From a model to a plan: its abstract hashes and keys become real ones.

use std::rc::Rc;

use fathomline_contract::{Value, encode_number};
use fathomline_ledger::{self as ledger, Argument, Binding, Derived, Keys, Origin, Recipe, Signing, Step};
use fathomline_smt::{IBig, Model, Term, UBig};
use foldhash::HashMap;

use crate::bytes::{Blob, Node, power_of_256};
use crate::call::PUSHES;
use crate::hash::{Hash, is_usual_digest};
use crate::signature::HASH_TYPES;
use crate::{Bytes, Coin, Input, Lock, Opening, SignatureCheck, Transaction, theory};

pub struct Realiser<'a> {
    model: &'a Model,
    keys: &'a Keys,
    /// What the keys that the model makes up are called, before a number.
    role: &'a str,
    /// By their value in the model.
    hashes: HashMap<IBig, Rc<Hash>>,
    words: HashMap<IBig, Value>,
    signatures: Vec<(IBig, SignatureCheck)>,
    derived: Vec<Derived>,
    /// Every preimage that the plan needed.
    pub openings: Vec<Opening>,
}

fn little_endian(value: &IBig, width: usize) -> Value {
    let modulus = power_of_256(width);
    let mut bytes =
        UBig::try_from((value % &modulus + &modulus) % modulus).unwrap_or_default().to_le_bytes().into_vec();
    bytes.resize(width, 0);
    bytes
}

impl<'a> Realiser<'a> {
    pub fn new(model: &'a Model, keys: &'a Keys, role: &'a str, transactions: &[&Transaction]) -> Self {
        let hashes =
            theory::with(|theory| theory.hashes.clone()).into_iter().filter(|hash| model.decides(hash.value()));
        let hashes = hashes.map(|hash| (model.value(hash.value()), hash)).collect();
        let (words, signatures, derived, openings) = Default::default();
        let mut realiser = Self { model, keys, role, hashes, words, signatures, derived, openings };
        let inputs: Vec<_> = transactions.iter().flat_map(|tx| tx.inputs()).collect();
        for input in inputs.iter().filter(|input| model.holds(input.used)) {
            let ways = input.invocations().filter(|way| model.holds(way.0));
            ways.for_each(|(_, invocation)| realiser.sign(&invocation.run().signatures));
            if input.call.is_none() && model.holds(input.coin.lock.is_key()) {
                realiser.give_key(input.coin.lock.word);
            }
        }
        realiser
    }

    /// Makes real keys and signatures for these checks.
    pub fn sign(&mut self, checks: &[SignatureCheck]) {
        for check in checks.iter().filter(|check| self.model.holds(check.made)) {
            self.give_key(check.key);
            self.signatures
                .extend(self.model.holds(check.passed).then(|| (self.model.value(check.signature), check.clone())));
        }
    }

    /// Makes a key of what the model has for `word`, unless that is a constant or a digest.
    pub fn give_key(&mut self, word: Term) {
        let value = self.model.value(word);
        let is_constant = value.is_zero() || theory::with(|theory| theory.words.contains(&value));
        if !is_constant && !self.hashes.contains_key(&value) && !self.words.contains_key(&value) {
            let key = self.keys.even(&format!("{} {}", self.role, self.words.len() + 1));
            self.words.insert(value, key.public(false));
        }
    }

    pub fn word(&mut self, word: Term) -> Value {
        let value = self.model.value(word);
        if let Some(hash) = self.hashes.remove(&value) {
            let digest = self.digest(&hash);
            self.words.insert(value.clone(), digest);
        }
        // Left as it is, a free word among the model's digests could pass for one in a later search.
        let is_stray = || is_usual_digest(&value) && !theory::with(|theory| theory.words.contains(&value));
        let noise = || is_stray().then(|| self.keys.noise(&format!("word {value}"), 32));
        self.words.get(&value).cloned().or_else(noise).unwrap_or_else(|| little_endian(&value, 32))
    }

    fn digest(&mut self, hash: &Hash) -> Value {
        let pieces: Vec<Value> = hash.preimage.pieces().iter().map(|piece| self.bytes(piece)).collect();
        let (algorithm, key, preimage) = (hash.algorithm, self.bytes(&hash.key), pieces.concat());
        let bytes = algorithm.digest(&key, &preimage).unwrap_or_default().to_vec();
        self.openings.push(Opening { algorithm, key: key.clone(), pieces });
        self.derived.push(Derived { bytes: bytes.clone(), from: Recipe::Hash { algorithm, key, preimage } });
        bytes
    }

    /// The role that made a signature, and which of its signatures of that message it is.
    fn signer(&mut self, check: &SignatureCheck) -> Option<(String, u8)> {
        let model = self.model;
        let subject = |check: &SignatureCheck| {
            (model.value(check.key), check.message.as_ref().map(|digest| model.value(digest.word())))
        };
        let mut alike: Vec<&IBig> =
            self.signatures.iter().filter(|other| subject(&other.1) == subject(check)).map(|other| &other.0).collect();
        alike.sort();
        alike.dedup();
        let nonce = alike.iter().position(|other| **other == model.value(check.signature))? as u8;
        let key = self.word(check.key);
        Some((self.keys.holder(&key)?.role.to_string(), nonce))
    }

    fn write_word(&mut self, word: Term, width: usize, into: &mut Argument) {
        let value = self.model.value(word);
        let check = self.signatures.iter().find(|known| width == 64 && known.0 == value).map(|known| known.1.clone());
        let signed = check.and_then(|check| Some((self.signer(&check)?, check)));
        let bytes = match signed {
            Some(((role, nonce), SignatureCheck { message: Some(message), ecdsa, .. })) => {
                let digest = self.bytes(&message);
                let bytes = self.keys.of(&role).sign(digest[..].try_into().unwrap_or_default(), ecdsa, nonce).to_vec();
                self.derived
                    .push(Derived { bytes: bytes.clone(), from: Recipe::Signature { role, digest, ecdsa, nonce } });
                bytes
            }
            Some(((role, nonce), SignatureCheck { ecdsa, .. })) => {
                into.signatures.push(Signing { at: into.bytes.len(), role, ecdsa, hash_type: 1, nonce });
                vec![0; 64]
            }
            None if width == 32 => self.word(word),
            None => little_endian(&value, width),
        };
        into.bytes.extend(bytes);
    }

    fn write_blob(&mut self, blob: &Blob, len: usize, into: &mut Argument) {
        let (model, start) = (self.model, into.bytes.len());
        let (mut reads, constants) = theory::with(|theory| (theory.reads.clone(), theory.long_constants.clone()));
        reads.retain(|read| read.blob == *blob && model.decides(read.value));
        reads.retain(|read| model.int(read.from) >= 0 && model.index(read.from + read.len) <= len);
        reads.sort_by_key(|read| (!read.is_code, model.index(read.len)));
        into.bytes.resize(start + len, 0);
        for read in reads {
            let (from, width, code) = (start + model.index(read.from), model.index(read.len), model.int(read.value));
            let mut part = Argument::default();
            match usize::try_from(-code - 1).ok().and_then(|known| constants.get(known)) {
                _ if !read.is_code => self.write_word(read.value, width, &mut part),
                Some(constant) if constant.len() == width => part.bytes = constant.to_vec(),
                _ => part.bytes = self.keys.noise(&format!("bytes {code}"), width),
            }
            into.bytes[from..from + width].copy_from_slice(&part.bytes);
            into.signatures.extend(part.signatures.into_iter().map(|signing| Signing { at: from, ..signing }));
        }
    }

    fn write(&mut self, bytes: &Bytes, into: &mut Argument) {
        let len = self.model.index(bytes.len());
        match bytes.node() {
            Node::Constant(known) => into.bytes.extend(&**known),
            Node::Word(word) | Node::ForeignHash(word) => self.write_word(*word, len, into),
            Node::Number(_) | Node::Numeral { .. } => {
                into.bytes.extend(little_endian(&self.model.value(bytes.word()), len))
            }
            Node::Digest(hash) => match hash.value.get().filter(|value| self.model.decides(**value)) {
                Some(value) => into.bytes.extend(self.word(*value)),
                None => into.bytes.extend(self.digest(hash)),
            },
            Node::Unusual(inner) => self.write(inner, into),
            Node::Deferred(made) => self.write(made, into),
            Node::Blob(blob) => self.write_blob(blob, len, into),
            Node::Part(source, from) => {
                into.bytes.extend(self.bytes(source).into_iter().skip(self.model.index(*from)).take(len))
            }
            Node::Join(pieces) => pieces.iter().for_each(|piece| self.write(piece, into)),
            Node::Choice(condition, a, b) => self.write(if self.model.holds(*condition) { a } else { b }, into),
        }
    }

    pub fn bytes(&mut self, bytes: &Bytes) -> Value {
        self.argument(bytes).bytes
    }

    fn argument(&mut self, bytes: &Bytes) -> Argument {
        let mut argument = Argument::default();
        self.write(bytes, &mut argument);
        let Argument { bytes, signatures } = &mut argument;
        // A signature that no check looks at can have the same value in the model as one that is good.
        signatures
            .retain(|signing| bytes.get(signing.at + 64).is_some_and(|last| HASH_TYPES.contains(&i32::from(*last))));
        signatures.iter_mut().for_each(|signing| signing.hash_type = bytes[signing.at + 64]);
        argument
    }

    /// A number in the eight bytes of a parameter.
    pub fn number(&self, value: Term) -> Value {
        encode_number(self.model.int(value) as i64)
    }

    fn unsigned(&self, value: Term) -> u64 {
        self.model.int(value) as u64
    }

    pub fn lock(&mut self, lock: &Lock) -> ledger::Lock {
        match (0..lock.states.len()).find(|&program| self.model.holds(lock.is_instance_of(program))) {
            Some(program) => ledger::Lock::Program {
                program,
                state: lock.state(program).iter().map(|field| self.bytes(field)).collect(),
            },
            None => ledger::Lock::Script(self.bytes(&lock.script())),
        }
    }

    /// A coin that is there before the first transaction.
    pub fn coin(&mut self, coin: &Coin, own: bool) -> ledger::Coin {
        let outpoint = self.model.decides(coin.transaction) || coin.transaction.constant().is_some();
        let transaction = match outpoint {
            true => self.word(coin.transaction),
            false => self.keys.noise(&format!("{} {:?}", self.role, coin.transaction), 32),
        };
        ledger::Coin {
            value: self.unsigned(coin.value),
            lock: self.lock(&coin.lock),
            covenant_id: Some(self.word(coin.id)).filter(|id| *id != [0; 32]).unwrap_or_default(),
            daa_score: self.unsigned(coin.born),
            own,
            beside: None,
            outpoint: transaction
                .try_into()
                .ok()
                .map(|transaction| ledger::Outpoint { transaction, index: self.model.index(coin.index) as u32 }),
            coinbase: self.model.holds(coin.coinbase),
        }
    }

    fn input(&mut self, input: &Input, origin: Origin) -> ledger::Input {
        let (model, sequence) = (self.model, self.unsigned(input.sequence()));
        let Some((_, invocation)) = input.invocations().find(|way| model.holds(way.0)) else {
            let key = self.word(input.coin.lock.word);
            let signing = self.keys.holder(&key).map(|key| Signing {
                at: 0,
                role: key.role.to_string(),
                ecdsa: false,
                hash_type: 1,
                nonce: 0,
            });
            let signature = Argument { bytes: vec![0; 65], signatures: signing.into_iter().collect() };
            let arguments = model.holds(input.coin.lock.is_key()).then_some(signature).into_iter().collect();
            return ledger::Input { origin, entry: 0, arguments, sequence, pushes: Vec::new() };
        };
        let arguments = invocation.arguments.iter().map(|argument| self.argument(argument)).collect();
        let pushes = invocation.pushes.iter().map(|form| PUSHES[model.index(*form)]).collect();
        ledger::Input { origin, entry: invocation.entry, arguments, sequence, pushes }
    }

    /// A closed transaction as a step. `origin` says where the coin comes from that stands at an index of its list.
    pub fn step(&mut self, tx: &Transaction, mut origin: impl FnMut(&mut Self, usize) -> Origin) -> Step {
        let model = self.model;
        let mut inputs: Vec<_> =
            tx.inputs().into_iter().enumerate().filter(|(_, input)| model.holds(input.used)).collect();
        inputs.sort_by_key(|(_, input)| model.index(input.position));
        let inputs = inputs.iter().map(|(slot, input)| {
            let origin = origin(self, *slot);
            self.input(input, origin)
        });
        let inputs = inputs.collect();
        let mut outputs = tx.outputs();
        outputs.retain(|output| model.holds(output.used));
        let planned = outputs.iter().map(|output| {
            let group = outputs.iter().position(|other| model.holds(other.id.is(output.id))).unwrap_or_default();
            let binding =
                usize::try_from(model.int(output.authority)).ok().map(|input| match model.holds(output.starts) {
                    true => Binding::Joins { input, group },
                    false => Binding::Continues(input),
                });
            ledger::Output { value: self.unsigned(output.value), lock: self.lock(&output.lock), binding }
        });
        Step {
            outputs: planned.collect(),
            inputs,
            version: self.unsigned(tx.version) as u16,
            lock_time: self.unsigned(tx.lock_time),
            payload: self.bytes(&tx.payload),
            subnetwork: Some(self.bytes(&tx.subnetwork())).filter(|id| *id != [0; 20]).unwrap_or_default(),
            gas: self.unsigned(tx.gas),
            daa_score: self.unsigned(tx.clock.daa),
            time: self.unsigned(tx.clock.time),
        }
    }

    /// How the hashes and signed messages come about that may stand in the plan, each after those that it holds.
    pub fn derived(&mut self) -> Vec<Derived> {
        let later = std::mem::take(&mut self.derived);
        theory::with(|theory| theory.opened.clone()).iter().for_each(|hash| _ = self.digest(hash));
        [std::mem::take(&mut self.derived), later].concat()
    }
}
