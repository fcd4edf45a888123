//! Reads a concluded walk off as a plan.

use std::collections::HashMap;
use std::rc::Rc;

use super::frame::Sequence;
use super::{Frame, Lock, Walk};
use crate::chain::{self, Argument, Ledger, Origin, Plan, Signing};
use crate::contract::Value;
use crate::solve::{Bytes, Digest, Hashed, Knowledge, Late, Opening, Piece, Source};

/// Preimages longer than this are scripts, which are public and never looked up.
pub(super) const LONGEST_SECRET: usize = 2048;

pub struct Realised {
    pub plan: Plan,
    /// The hashes that were made on the way.
    pub learnt: Knowledge,
    /// The constructor's values, if the walk was free to choose them.
    pub parameters: Vec<Value>,
    /// The messages that were signed, each with its key.
    pub messages: Vec<(Vec<u8>, Digest)>,
    /// For each transaction of the walk, the hashes whose preimages it shows.
    pub revealed: Vec<Vec<Digest>>,
}

struct Reader<'w, 'a> {
    walk: &'w Walk<'a>,
    plan: Plan,
    learnt: Knowledge,
    digests: HashMap<*const Hashed, Digest>,
    revealed: Vec<Vec<Digest>>,
}

impl Walk<'_> {
    /// `None` if some value depends on itself, or does not fit.
    pub fn realise(&self) -> Option<Realised> {
        let mut reader = Reader {
            walk: self,
            plan: self.past.clone(),
            learnt: Knowledge::default(),
            digests: HashMap::new(),
            revealed: Vec::new(),
        };
        for coin in &self.coins {
            let coin = chain::Coin {
                value: reader.amount(&coin.value)?,
                lock: reader.lock(&coin.lock)?,
                covenant_id: coin.id.as_ref().map_or(Some(Vec::new()), |id| reader.bytes(id))?,
                daa_score: reader.amount(&coin.daa)?,
                own: coin.own,
                beside: None,
            };
            reader.plan.coins.push(coin);
        }
        self.frames.iter().try_for_each(|frame| reader.step(frame))?;
        let parameters = self.parameters().iter().map(|value| reader.bytes(value)).collect::<Option<_>>()?;
        let signed =
            self.store.signatures.iter().filter_map(|signature| Some((&signature.key, signature.message.as_ref()?)));
        let messages = signed.map(|(key, message)| Some((reader.bytes(key)?, reader.bytes(message)?.try_into().ok()?)));
        let messages = messages.collect::<Option<_>>()?;
        Some(Realised { plan: reader.plan, learnt: reader.learnt, parameters, messages, revealed: reader.revealed })
    }
}

impl Reader<'_, '_> {
    fn amount(&self, lin: &crate::solve::Lin) -> Option<u64> {
        self.walk.store.ints.value(lin).try_into().ok()
    }

    fn step(&mut self, frame: &Frame) -> Option<()> {
        let mut inputs = Vec::new();
        for input in &frame.inputs {
            let sequence = match &input.sequence {
                Sequence::Lock(number) | Sequence::Idle(number) => self.amount(number)?,
                Sequence::Unread if !frame.void_lock => 0,
                _ => u64::MAX,
            };
            inputs.push(chain::Input {
                origin: input.coin.origin,
                entry: input.entry.unwrap_or_default(),
                arguments: vec![],
                sequence,
            });
        }
        let step = chain::Step {
            version: frame.version.as_ref().map_or(Some(1), |version| self.amount(version))? as u16,
            inputs,
            outputs: Vec::new(),
            lock_time: frame.lock_time.as_ref().map_or(Some(0), |lock_time| self.amount(lock_time))?,
            payload: frame.payload.as_ref().map_or(Some(Vec::new()), |payload| self.bytes(payload))?,
            daa_score: self.amount(&frame.daa)?,
            time: self.amount(&frame.time)?,
        };
        self.plan.steps.push(step);
        // A new covenant id follows from its output, and another output may hold that id.
        let blank = chain::Output { value: 0, lock: chain::Lock::Script(vec![0, 0]), binding: None };
        let kept: Vec<_> =
            frame.outputs.iter().filter(|made| !made.optional || self.amount(&made.coin.value) != Some(0)).collect();
        self.plan.steps.last_mut()?.outputs = vec![blank; kept.len()];
        let mut order: Vec<usize> = (0..kept.len()).collect();
        order.sort_by_key(|&index| kept[index].binding != Some(chain::Binding::Starts));
        for index in order {
            let made = kept[index];
            let output = chain::Output {
                value: self.amount(&made.coin.value)?,
                lock: self.lock(&made.coin.lock)?,
                binding: made.binding,
            };
            self.plan.steps.last_mut()?.outputs[index] = output;
        }
        for (index, input) in frame.inputs.iter().enumerate() {
            let arguments =
                input.arguments.iter().flat_map(|arguments| arguments.iter()).map(|argument| self.argument(argument));
            let arguments = arguments.collect::<Option<_>>()?;
            self.plan.steps.last_mut()?.inputs[index].arguments = arguments;
        }
        let revealed = frame.hashes.iter().filter_map(|hash| self.bytes(hash)?.try_into().ok()).collect();
        self.revealed.push(revealed);
        Some(())
    }

    fn lock(&mut self, lock: &Lock) -> Option<chain::Lock> {
        Some(match lock {
            Lock::Program { program, state } => chain::Lock::Program {
                program: *program,
                state: state.iter().map(|value| self.bytes(value)).collect::<Option<_>>()?,
            },
            other => chain::Lock::Script(self.bytes(&self.walk.script_public_key(other))?),
        })
    }

    fn argument(&mut self, bytes: &Bytes) -> Option<Argument> {
        let mut argument = Argument::default();
        for piece in self.walk.store.resolve(bytes).pieces() {
            match piece.source {
                Source::Signature(id) if self.walk.store.signatures[id].message.is_none() && piece.len == 65 => {
                    let signature = &self.walk.store.signatures[id];
                    let role = self.walk.deployment.keys.holder(&self.bytes(&signature.key)?)?.role.to_string();
                    argument.signatures.push(Signing { at: argument.bytes.len(), role, ecdsa: signature.ecdsa });
                    argument.bytes.extend([0; 65]);
                }
                _ => self.piece(piece, &mut argument.bytes)?,
            }
        }
        Some(argument)
    }

    fn bytes(&mut self, bytes: &Bytes) -> Option<Value> {
        let mut value = Vec::new();
        self.walk.store.resolve(bytes).pieces().iter().try_for_each(|piece| self.piece(piece, &mut value))?;
        Some(value)
    }

    fn piece(&mut self, piece: &Piece, into: &mut Vec<u8>) -> Option<()> {
        let (store, keys) = (&self.walk.store, &self.walk.deployment.keys);
        let whole = match &piece.source {
            Source::Constant(_) => piece.constant().map(|bytes| into.extend(bytes)).map(|()| None)?,
            Source::Number(number) => Some(number.encoded(store)?),
            Source::Hash(hash) => Some(self.digest(hash)?.to_vec()),
            Source::Free(atom) => Some(self.unknown(*atom)?),
            Source::Rest(atom) => self.unknown(*atom)?.get(piece.at..).map(|rest| into.extend(rest)).map(|()| None)?,
            Source::Signature(id) => {
                let signature = &store.signatures[*id];
                let digest = self.bytes(signature.message.as_ref()?)?.try_into().ok()?;
                Some(keys.holder(&self.bytes(&signature.key)?)?.sign(digest, signature.ecdsa).to_vec())
            }
            Source::Late(late) => Some(self.late(*late)?.to_vec()),
        };
        whole.iter().try_for_each(|whole| whole.get(piece.at..piece.at + piece.len).map(|part| into.extend(part)))
    }

    /// What fills an atom that nothing has bound. Anything that could be a key is one.
    fn unknown(&self, atom: usize) -> Option<Value> {
        let (len, keys) = (self.amount(&self.walk.store.atoms[atom].len)? as usize, &self.walk.deployment.keys);
        let role = self.walk.role_of(atom, 0);
        Some(match len {
            0..4 => vec![0; len],
            32 | 33 if self.walk.store.atoms[atom].stiffness >= crate::solve::Stiffness::Argument => {
                keys.of(&role).public(len == 33)
            }
            // Text is a safe filling for a string, and zeros are for numbers.
            _ if len % 8 == 0 && len < 32 => [1, 0, 0, 0, 0, 0, 0, 0].repeat(len / 8),
            _ => keys.noise(&role, len).iter().map(|byte| b'a' + byte % 26).collect(),
        })
    }

    fn digest(&mut self, hash: &Rc<Hashed>) -> Option<Digest> {
        if let Some(digest) = self.digests.get(&Rc::as_ptr(hash)) {
            return Some(*digest);
        }
        let (key, data) = (self.bytes(&hash.key)?, self.bytes(&hash.data)?);
        let digest = hash.algorithm.digest(&key, &data)?;
        if data.len() <= LONGEST_SECRET {
            self.learnt.learn(Opening { digest, algorithm: hash.algorithm, key: key.into(), data: data.into() });
        }
        self.digests.insert(Rc::as_ptr(hash), digest);
        Some(digest)
    }

    fn late(&self, late: Late) -> Option<Digest> {
        let (step, index) = match late {
            Late::TransactionId { step } => (step, 0),
            Late::NewCovenantId { step, output } => (step, output),
            Late::Signature => return None,
        };
        let mut ledger = Ledger::new(self.walk.deployment);
        self.plan.steps.get(..=step)?.iter().try_for_each(|step| ledger.outline(&self.plan, step).map(drop))?;
        let (outpoint, coin) = ledger.coin(&self.plan, Origin::Output { step, index })?;
        Some(
            if matches!(late, Late::TransactionId { .. }) { outpoint.transaction_id } else { coin.covenant_id? }
                .as_bytes(),
        )
    }
}
