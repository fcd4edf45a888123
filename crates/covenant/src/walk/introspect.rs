//! The operations that look at the transaction.

use kaspa_txscript::opcodes::codes::*;

use super::frame::{Seat, Sequence};
use super::machine::Item;
use super::{Lock, Walk, Wish};
use crate::chain::{Ledger, Origin};
use crate::contract::{Count, push_prefix};
use crate::solve::{Bytes, Condition, Late, Lin, Relation, Solved, Source, Stiffness, Stop};

impl Walk<'_> {
    pub(super) fn introspect(&mut self, code: u8) -> Solved {
        if matches!(code, OpTxPayloadSubstr | OpTxInputScriptSigSubstr | OpTxInputSpkSubstr | OpTxOutputSpkSubstr) {
            let (end, start) = (self.pop_number()?, self.pop_number()?);
            let bytes = self.string_of(code)?;
            return self.substring(&bytes, &start, &end);
        }
        let item = match code {
            OpTxPayloadLen | OpTxInputScriptSigLen | OpTxInputSpkLen | OpTxOutputSpkLen => {
                let bytes = self.string_of(code)?;
                Item::Number(self.store.len(&bytes))
            }
            OpTxInputSpk | OpTxOutputSpk | OpTxInputSeq | OpOutpointTxId | OpInputCovenantId | OpOutputCovenantId
            | OpTxSubnetId => Item::Bytes(self.string_of(code)?),
            _ => Item::Number(self.number_of(code)?),
        };
        self.push(item);
        Ok(())
    }

    fn pop_input(&mut self) -> Solved<usize> {
        let index = self.pop_number()?;
        self.input_at(&index)
    }

    fn pop_seat(&mut self) -> Solved<&Seat> {
        let (index, reader) = (self.pop_number()?, self.run().input);
        let seat = self.seat_at(&index)?;
        let seat = &mut self.frame_mut().seats[seat];
        seat.readers |= 1 << reader;
        Ok(seat)
    }

    fn string_of(&mut self, code: u8) -> Solved<Bytes> {
        match code {
            OpTxSubnetId => return Ok([0; 20][..].into()),
            OpTxPayloadLen | OpTxPayloadSubstr => {
                let payload = self.frame().payload.clone().unwrap_or_else(|| {
                    let len = self.store.ints.fresh(0, 10_000, 0, Stiffness::Transaction);
                    self.store.atom("payload", len, Stiffness::Transaction)
                });
                return Ok(self.frame_mut().payload.insert(payload).clone());
            }
            OpTxOutputSpk | OpTxOutputSpkLen | OpTxOutputSpkSubstr => {
                return self.pop_seat().map(|seat| seat.script.clone());
            }
            OpOutputCovenantId => return self.output_id(),
            _ => {}
        }
        let input = self.pop_input()?;
        let coin = self.frame().inputs[input].coin.clone();
        Ok(match code {
            OpTxInputScriptSigLen | OpTxInputScriptSigSubstr => self.signature_script(input)?,
            OpInputCovenantId => coin.id.clone().unwrap_or_else(|| self.no_id()),
            OpOutpointTxId => match coin.origin {
                Origin::Coin(coin) => Ledger::outpoint_of_coin(self.past, coin).transaction_id.as_bytes()[..].into(),
                Origin::Output { step, .. } if step >= self.past.steps.len() => {
                    Bytes::whole(Source::Late(Late::TransactionId { step }), 32)
                }
                made => {
                    let coin =
                        self.past_ledger().and_then(|ledger| ledger.coin(self.past, made)).ok_or(Stop::Impossible)?;
                    coin.0.transaction_id.as_bytes()[..].into()
                }
            },
            OpTxInputSeq => self.sequence_bytes(input),
            _ => self.script_public_key(&coin.lock),
        })
    }

    fn sequence_bytes(&mut self, input: usize) -> Bytes {
        const HALF: i128 = 1 << 32;
        if matches!(self.frame().inputs[input].sequence, Sequence::Unread) {
            let kind = self.store.choose(4);
            let mut number = |low, high| self.store.ints.fresh(low, high, low, Stiffness::Transaction);
            let sequence = match kind {
                0 => Sequence::Unread,
                1 => Sequence::Final,
                2 => Sequence::Idle(&number(1, HALF / 2 - 1) * HALF),
                _ => Sequence::Idle(&number(HALF / 2, HALF - 2) * HALF + number(0, HALF - 1)),
            };
            self.frame_mut().inputs[input].sequence = sequence;
        }
        match (self.relative_lock(input), &self.frame().inputs[input].sequence) {
            (Some(lock), _) => Bytes::number(lock, 8, true),
            (None, Sequence::Idle(whole)) => Bytes::number(whole.clone(), 8, false),
            (None, _) => [0xff; 8][..].into(),
        }
    }

    /// The same bytes that building the plan will give.
    fn signature_script(&mut self, input: usize) -> Solved<Bytes> {
        let script =
            self.frame().inputs[input].script.clone().map_or_else(|| self.assemble_signature_script(input), Ok)?;
        let by_another = input != self.run().input;
        let read = &mut self.frame_mut().inputs[input];
        read.inspected |= by_another;
        Ok(read.script.insert(script).clone())
    }

    fn assemble_signature_script(&mut self, input: usize) -> Solved<Bytes> {
        let pushed = |bytes: &Bytes| Bytes::join([&push_prefix(bytes.known_len())[..].into(), bytes]);
        let coin = self.frame().inputs[input].coin.clone();
        let (Lock::Program { program: index, state }, Some((program, entry, arguments))) =
            (&coin.lock, self.call(input)?)
        else {
            return Ok(pushed(&Bytes::whole(Source::Late(Late::Signature), 65)));
        };
        let entry = &program.entries[entry];
        let mut parts: Vec<Bytes> = Vec::new();
        for (slot, argument) in entry.arguments.iter().zip(arguments.iter()) {
            match slot.count {
                Count::Any => parts.extend([
                    [OpPushData2][..].into(),
                    Bytes::number(self.store.len(argument), 2, false),
                    argument.clone(),
                ]),
                _ => parts.push(pushed(argument)),
            }
        }
        parts.extend((!entry.tag.is_empty()).then(|| pushed(&entry.tag[..].into())));
        parts.push(pushed(&self.redeem_script(*index, state)));
        Ok(Bytes::join(&parts))
    }

    fn output_id(&mut self) -> Solved<Bytes> {
        let index = self.pop_number()?;
        self.seat_at(&index)?;
        let is_here = |other: &Lin| Condition::compare(&index, Relation::Equal, other);
        let mut starts = None;
        for (other, its_own) in self.frame().unbound.clone() {
            starts = starts.or(self.store.decide(&is_here(&other))?.then_some(its_own));
        }
        for group in (0..self.frame().groups.len()).filter(|_| starts.is_none()) {
            for other in self.bound_indices(group)? {
                if self.store.decide(&is_here(&other))? {
                    return Ok(self.frame().groups[group].id.clone());
                }
            }
        }
        let starts = starts.unwrap_or_else(|| self.store.choose(2) == 0);
        self.frame_mut().unbound.push((index.clone(), starts));
        if !starts {
            return Ok(self.no_id());
        }
        let (step, output) = (self.past.steps.len() + self.frames.len() - 1, self.store.concrete(&index)? as usize);
        Ok(Bytes::whole(Source::Late(Late::NewCovenantId { step, output }), 32))
    }

    fn number_of(&mut self, code: u8) -> Solved<Lin> {
        Ok(match code {
            OpTxInputIndex => self.run().input.into(),
            OpTxInputCount => self.frame().inputs.len().into(),
            OpTxGas => 0.into(),
            OpTxLockTime => self.lock_time(),
            OpTxOutputCount => {
                self.frame_mut().output_count_read = true;
                self.frame().output_count.clone()
            }
            OpTxVersion => {
                let version =
                    self.frame().version.clone().unwrap_or_else(|| self.store.ints.fresh(0, 2, 1, Stiffness::Clock));
                self.wish(Stiffness::Parameter, Wish::Number(version.clone(), 1.into()));
                self.frame_mut().version.insert(version).clone()
            }
            OpTxOutputAmount => self.pop_seat()?.value.clone(),
            OpTxInputAmount | OpTxInputDaaScore | OpTxInputIsCoinbase | OpOutpointIndex => {
                let input = self.pop_input()?;
                match (code, &*self.frame().inputs[input].coin) {
                    (OpTxInputAmount, coin) => coin.value.clone(),
                    (OpTxInputDaaScore, coin) => coin.daa.clone(),
                    (OpOutpointIndex, super::Coin { origin: Origin::Output { index, .. }, .. }) => (*index).into(),
                    (OpOutpointIndex, super::Coin { origin: Origin::Coin(coin), .. }) => {
                        (Ledger::outpoint_of_coin(self.past, *coin).index as usize).into()
                    }
                    _ => 0.into(),
                }
            }
            OpAuthOutputCount | OpAuthOutputIdx | OpCovInputCount..=OpCovOutputIdx => self.covenant_number(code)?,
            // A proof or a block's commitment cannot be made up.
            _ => return Err(Stop::GaveUp),
        })
    }

    /// The length of one of the covenant lists, or one of its elements.
    fn covenant_number(&mut self, code: u8) -> Solved<Lin> {
        let nth =
            matches!(code, OpAuthOutputIdx | OpCovInputIdx | OpCovOutputIdx).then(|| self.pop_number()).transpose()?;
        let (group, input) = match code {
            OpAuthOutputCount | OpAuthOutputIdx => self.pop_input().map(|input| (self.group_of(input), Some(input)))?,
            _ => (self.pop_bytes().and_then(|id| self.group_with(&id))?, None),
        };
        let list: Vec<Lin> = match (group, input) {
            (None, _) => Vec::new(),
            (Some(group), _) if matches!(code, OpCovInputCount | OpCovInputIdx) => {
                self.frame().groups[group].inputs.iter().map(|&input| input.into()).collect()
            }
            (Some(group), Some(input)) if self.frame().groups[group].inputs.len() > 1 => {
                self.authorised_by(group, input)?
            }
            (Some(group), _) => {
                let count = self.bound_count(group)?;
                let Some(nth) = nth else { return Ok(count) };
                self.need_within(&nth, count)?;
                let nth = self.store.concrete(&nth)?;
                return self.bound_index(group, nth as usize);
            }
        };
        let Some(nth) = nth else { return Ok(list.len().into()) };
        self.need_within(&nth, list.len().into())?;
        Ok(list[self.store.concrete(&nth)? as usize].clone())
    }
}
