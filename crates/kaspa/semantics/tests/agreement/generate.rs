//! Random scripts whose operands mostly suit their operations, and come from arguments more than from constants.

use fastrand::Rng;
use fathomline_contract::{Count, Element, Slot, encode_number};
use fathomline_ledger::{Argument, Derived, Keys, Lock, Recipe};
use fathomline_semantics::FIRST_DATE;
use kaspa_txscript::opcodes::codes::*;
use kaspa_txscript::serialize_i64;

use crate::case::{Case, IDS, noise, one_of, plain, program, push, signature, slot};
use crate::watch::watch;

#[derive(Clone, Copy)]
enum Operand {
    Number,
    /// A number up to this, or now and then just outside.
    UpTo(i64),
    Any,
    Wide(usize),
    Id,
}
use Operand::*;

const ROLES: [&str; 3] = ["ann", "bob", "cat"];
const MOST_LEFT_OVER: usize = 40;

/// The operations that leave one item, by whether that is a number.
fn yields_number(code: u8) -> Option<bool> {
    match code {
        OpSize | OpEqual | Op1Add | Op1Sub | OpNegate..=OpMod | OpBoolAnd..=OpNumEqual | OpNumNotEqual..=OpWithin => {
            Some(true)
        }
        OpTxVersion..=OpTxLockTime | OpTxInputIndex | OpTxInputSeq | OpTxInputAmount | OpTxOutputAmount => Some(true),
        OpNum2Bin | OpBin2Num | OpOutputAuthorizingInput | OpCovInputCount | OpCovOutputCount | OpIf | OpNotIf => {
            Some(true)
        }
        OpCat | OpSubstr | OpInvert..=OpXor | OpSHA256 | OpBlake2b | OpBlake3 | OpBlake2bWithKey => Some(false),
        OpTxSubnetId | OpTxPayloadSubstr | OpTxInputSpk | OpTxOutputSpk | OpInputCovenantId | OpOutputCovenantId => {
            Some(false)
        }
        _ => None,
    }
}

pub struct Writer {
    pub rng: Rng,
    keys: Keys,
    code: Vec<u8>,
    arguments: Vec<(Slot, Argument)>,
    derived: Vec<Derived>,
    field: (Slot, Vec<u8>),
    /// It reads no bytes of open length, of which the formula knows only what it is asked.
    pub is_tight: bool,
}

fn edgy(rng: &mut Rng) -> i64 {
    let edge =
        one_of(rng, &[0, 0, 2, 5, 127, 255, 1_000, 1 << 15, 1 << 31, 1 << 32, FIRST_DATE as i64, 1 << 62, i64::MAX]);
    edge.saturating_add(rng.i64(-1..=1)) * one_of(rng, &[1, 1, -1])
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let field = (Slot::number("own"), encode_number(edgy(&mut rng)));
        Self {
            rng,
            keys: Keys::new(0),
            code: Vec::new(),
            arguments: Vec::new(),
            derived: Vec::new(),
            field,
            is_tight: true,
        }
    }

    fn argument(&mut self, slot: Slot, argument: Argument) {
        self.arguments.push((slot, argument));
        self.code.extend([OpDepth, OpData1, self.arguments.len() as u8, OpSub, OpPick]);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        match self.rng.u8(..8) {
            0 | 1 => self.code.extend(push(bytes)),
            2 => {
                self.is_tight = false;
                self.argument(slot(Element::Bytes(1), Count::Any), plain(bytes));
            }
            _ => self.argument(slot(Element::Bytes(bytes.len()), Count::One), plain(bytes)),
        }
    }

    /// In any encoding, a negative zero included.
    fn number(&mut self, value: i64) {
        let shortest = serialize_i64(value, None).expect("it fits").len();
        let len = if self.rng.bool() { shortest } else { self.rng.usize(shortest..=8) };
        let mut bytes = serialize_i64(value, Some(len)).expect("it fits").to_vec();
        if value == 0 && len > 0 && self.rng.bool() {
            bytes[len - 1] = 0x80;
        }
        if self.rng.u8(..3) == 0 { self.bytes(&bytes) } else { self.argument(Slot::number("number"), plain(&bytes)) }
    }

    fn operand(&mut self, kind: Operand, depth: usize) {
        let nests = depth > 0 && self.rng.u8(..4) > 0;
        match kind {
            Number | Any if nests => {
                let suits = |code: &u8| yields_number(*code).is_some_and(|number| number || matches!(kind, Any));
                let mut codes: Vec<u8> = (0..=255).filter(suits).collect();
                if matches!(kind, Any) && self.rng.bool() {
                    codes = vec![OpCat, OpCat, OpSubstr, OpIf, OpNum2Bin, OpBlake2b];
                }
                let code = one_of(&mut self.rng, &codes);
                self.operation(code, depth - 1);
                self.code.extend((code == OpSize).then_some(OpNip));
            }
            Number if self.rng.u8(..8) == 0 => self.code.extend([OpFromAltStack, OpDup, OpToAltStack]),
            Number => {
                let value = edgy(&mut self.rng);
                self.number(value);
            }
            UpTo(most) => {
                let value = if self.rng.u8(..10) == 0 {
                    one_of(&mut self.rng, &[-1, most + 1, 1 << 32])
                } else {
                    self.rng.i64(0..=most)
                };
                self.number(value);
            }
            Any if self.rng.u8(..4) == 0 => self.operand(Number, 0),
            Any => {
                let len = one_of(&mut self.rng, &[1, 2, 4, 8, 9, 20, 32, 33, 65, 70]);
                self.operand(Wide(len), 0);
            }
            Wide(len) => {
                let bytes = if self.rng.u8(..6) == 0 {
                    [vec![0; len - 1], vec![0x80]].concat()
                } else {
                    noise(&mut self.rng, len)
                };
                self.bytes(&bytes);
            }
            Id => {
                let id = one_of(&mut self.rng, &[IDS[0], IDS[0], IDS[0], IDS[1], [0; 32]]);
                self.bytes(&id);
            }
        }
    }

    fn key(&mut self, role: &str, ecdsa: bool) {
        let key = self.keys.of(role).public(ecdsa);
        if self.rng.u8(..12) == 0 { self.code.extend(push(&vec![0xff; key.len()])) } else { self.bytes(&key) }
    }

    fn signature(&mut self, role: &str, ecdsa: bool) {
        let hash_type = one_of(&mut self.rng, &[1, 2, 4, 0x81, 0x82, 0x84]);
        match self.rng.u8(..10) {
            0 => self.code.push(OpFalse),
            1 => self.bytes(&[&[1; 64][..], &[hash_type + 2]].concat()),
            _ => self.argument(slot(Element::Bytes(65), Count::One), signature(role, ecdsa, hash_type)),
        }
    }

    fn signed(&mut self, code: u8) {
        let ecdsa = matches!(code, OpCheckSigECDSA | OpCheckMultiSigECDSA | OpCheckSigFromStackECDSA);
        let signer = one_of(&mut self.rng, &["ann", "ann", "bob"]);
        match code {
            OpCheckSig | OpCheckSigVerify | OpCheckSigECDSA => self.signature(signer, ecdsa),
            OpCheckSigFromStack | OpCheckSigFromStackECDSA => {
                let bytes = self.keys.of(signer).sign([3; 32], ecdsa, 0).to_vec();
                self.bytes(&bytes);
                self.derived.push(Derived {
                    bytes,
                    from: Recipe::Signature { role: signer.into(), digest: vec![3; 32], ecdsa, nonce: 0 },
                });
                let digest = one_of(&mut self.rng, &[[3; 32], [3; 32], [4; 32]]);
                self.bytes(&digest);
            }
            _ => {
                let signers =
                    one_of(&mut self.rng, &[&[][..], &["bob"], &["ann", "cat"], &["bob", "cat"], &["bob", "ann"]]);
                signers.iter().for_each(|role| self.signature(role, ecdsa));
                self.code.extend(push(&[signers.len() as u8]));
                ROLES.iter().for_each(|role| self.key(role, ecdsa));
                return self.code.push(Op3);
            }
        }
        self.key("ann", ecdsa);
    }

    /// Writes the operation after its operands, which are operations themselves down to `depth`.
    pub fn operation(&mut self, code: u8, depth: usize) {
        let width = one_of(&mut self.rng, &[1, 2, 8, 9]);
        let (start, end) = (UpTo(1), UpTo(8));
        let operands: &[Operand] = match code {
            OpData1..=OpData75 => return self.code.extend(push(&noise(&mut self.rng, code.into()))),
            OpPushData1..=OpPushData4 => {
                let digits = 1 << (code - OpPushData1);
                return self.code.extend([&[code], &2u32.to_le_bytes()[..digits], &[5, 0]].concat());
            }
            OpIf | OpNotIf => return self.branch(code, depth),
            OpCheckMultiSigECDSA
            | OpCheckSigECDSA..=OpCheckMultiSigVerify
            | OpCheckSigFromStack
            | OpCheckSigFromStackECDSA => {
                self.signed(code);
                &[]
            }
            OpEqual | OpEqualVerify | OpNumEqualVerify if self.rng.bool() => {
                // The same value twice, under different unknowns.
                let (kind, rng) = (if code == OpNumEqualVerify { Number } else { Any }, self.rng.clone());
                self.operand(kind, depth);
                self.rng = rng;
                &[kind]
            }
            OpPick | OpRoll => &[Any, Number, Any, UpTo(2)],
            Op2Drop..=Op2Swap | OpNip..=OpTuck => &[Wide(1), Wide(2), Wide(3), Wide(4), Number, Any],
            OpVerify | OpToAltStack | OpIfDup..=OpDup | OpSize | OpInvert | OpSHA256 | OpBlake2b | OpBlake3 => &[Any],
            OpCat | OpEqual | OpEqualVerify | OpBlake2bWithKey => &[Any, Any],
            OpSubstr => &[Any, start, end],
            OpAnd..=OpXor if self.rng.u8(..4) == 0 => &[Number, Number],
            OpAnd..=OpXor => &[Wide(width), Wide(width)],
            Op1Add..=Op0NotEqual | OpBin2Num => &[Number],
            OpAdd..=OpMax => &[Number, Number],
            OpWithin => &[Number, Number, Number],
            OpNum2Bin => &[Number, UpTo(8)],
            OpCheckLockTimeVerify | OpCheckSequenceVerify => &[one_of(&mut self.rng, &[Number, UpTo(3), UpTo(3)])],
            OpBlake3WithKey => &[Any, Wide(32)],
            OpChainblockSeqCommit => &[Wide(32)],
            OpTxPayloadSubstr => &[start, end],
            OpTxInputScriptSigSubstr | OpTxInputSpkSubstr | OpTxOutputSpkSubstr => &[UpTo(1), start, end],
            OpAuthOutputIdx => &[UpTo(1), UpTo(0)],
            OpCovInputCount | OpCovOutputCount => &[Id],
            OpCovInputIdx | OpCovOutputIdx => &[Id, UpTo(1)],
            OpTxPayloadLen => &[],
            OpOutpointTxId..=OpAuthOutputCount | OpInputCovenantId | OpOutputCovenantId | OpOutputAuthorizingInput => {
                &[UpTo(1)]
            }
            _ => &[],
        };
        self.is_tight &= !matches!(code, OpTxPayloadSubstr | OpTxOutputSpkSubstr | OpTxInputSpkSubstr);
        // The forms of the pushes cannot be pinned from outside.
        self.is_tight &= !matches!(code, OpTxInputScriptSigLen | OpTxInputScriptSigSubstr);
        operands.iter().for_each(|kind| self.operand(*kind, depth));
        self.code.push(code);
    }

    /// Its arms may leave stacks of different heights, which are then made level.
    fn branch(&mut self, code: u8, depth: usize) {
        self.operand(UpTo(1), 0);
        let (uneven, kind) = (self.rng.u8(..4) == 0, one_of(&mut self.rng, &[Number, Any]));
        self.code.push(code);
        self.operand(kind, depth);
        self.code.extend(if uneven { &[OpDup, OpTrue][..] } else { &[] });
        self.code.push(OpElse);
        self.operand(kind, depth);
        self.code.extend(if uneven { &[OpFalse, OpEndIf, OpIf, OpCat, OpEndIf][..] } else { &[OpEndIf] });
    }

    /// Writes an opcode in an arm that the arguments do not take.
    pub fn skipped(&mut self, code: u8) {
        self.argument(Slot::number("never"), plain(&[]));
        self.code.push(OpIf);
        self.operation(code, 0);
        self.code.push(OpEndIf);
    }

    /// A random transaction whose script goes on to check all that the engine computed, and one whose script
    /// expects something else. Where the engine aborts, the only script takes whatever is left.
    pub fn cases(&mut self) -> Vec<Case> {
        let mut case = Case::spending(self.arguments.clone(), &[]);
        case.chain.programs[0] =
            program(self.field.0.clone(), case.chain.programs[0].entries[0].arguments.clone(), &self.code);
        case.plan.coins[0].lock = Lock::Program { program: 0, state: vec![self.field.1.clone()] };
        case.plan.derived = self.derived.clone();
        case.surround(&mut self.rng);
        let built = case.chain.judge_last(&case.plan).expect("it can be built").built;
        let ending = |ending: Vec<u8>| case.with_body(&[&self.code[..], &ending, &[OpTrue]].concat());
        let Some(stack) = watch(&built, case.own_input()).stack else {
            return vec![ending([OpDepth, OpIf, OpDrop, OpEndIf].repeat(MOST_LEFT_OVER))];
        };
        let results = stack.get(self.arguments.len()..).unwrap_or_default();
        let drops = vec![OpDrop; stack.len() - results.len()];
        let each = results
            .iter()
            .rev()
            .flat_map(|item| [push(item), vec![OpEqual, OpFromAltStack, OpBoolAnd, OpToAltStack]].concat());
        let compared = [vec![OpTrue, OpToAltStack], each.collect(), drops, vec![OpFromAltStack]].concat();
        [&[OpVerify][..], &[OpNot, OpVerify]].map(|verdict| ending([&compared, verdict].concat())).into()
    }
}
