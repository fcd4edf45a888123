//! A script together with the stack that satisfies it.
//!
//! Clauses come first, and each leaves the stack as it would be without its own arguments. The computation comes
//! last, and its ending turns the stack that it leaves into a verdict, which is all that a kernel reports.

use fathomline_consensus::Script;
use fathomline_consensus::hash::hash160;
use fathomline_consensus::script::opcode::*;
use fathomline_consensus::script::{Version, push_data, push_number};
use serde::{Deserialize, Serialize};

use super::signature::{Key, KeyForm, Signature};
use super::signing::{Covered, Signing, predicted_stack};
use super::token::{PushForm, Token, assemble};
use crate::blob::Blob;
use crate::shrink::Simpler;

/// How many items an ending drops from a stack that it knows nothing about.
const SWEPT_ITEMS: usize = 10;
const MOST_SPARE_ITEMS: u32 = 600_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub clauses: Vec<Clause>,
    /// Empty items at the bottom of the first stack.
    pub spare_items: u32,
    /// The stack that `code` starts with.
    pub inputs: Vec<Blob>,
    pub code: Vec<Token>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// Requires exactly the stack that the model predicts. Where the model refuses the code, it takes any stack, so
    /// that a kernel which lacks the rule accepts.
    #[default]
    Predicted,
    True,
    False,
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clause {
    Code(Vec<Token>),
    Separator,
    Check(SignatureCheck),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignatureCheck {
    pub kind: CheckKind,
    pub keys: Vec<Key>,
    pub signatures: Vec<Signature>,
    pub expect: Expect,
    pub echo: Option<Echo>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckKind {
    #[default]
    Single,
    /// The key comes on the stack, and the script holds its hash.
    KeyHash,
    /// The same but for one opcode, so that the hash is dropped and not compared.
    IgnoredKeyHash,
    /// The key comes on the stack and is made to fit a fixed signature, which an output's script can therefore hold.
    RecoveredKey,
    /// One signature, checked this many times more.
    Repeated(u16),
    /// OP_CHECKSIGADD, with its counter padded to `width` bytes.
    Add { counter: i64, width: u8 },
    /// The counts replace the true ones.
    Multi { dummy: Option<Blob>, key_count: Option<Blob>, signature_count: Option<Blob> },
}

impl CheckKind {
    pub const MULTI: Self = Self::Multi { dummy: Some(Blob::EMPTY), key_count: None, signature_count: None };
}

/// What the script requires of a signature check's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expect {
    /// Uses the opcode's VERIFY form.
    #[default]
    Verified,
    True,
    False,
    /// Only that the check does not end the script.
    Anything,
    /// The result stays on the stack.
    Kept,
}

/// Pushes of a check's own signatures, inside the script that they sign. They are signed as if they were left out,
/// which is right only for a direct push in a legacy script.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Echo {
    pub form: PushForm,
    pub copies: u8,
    pub inside: Option<Container>,
    /// They are the last bytes of the script and stay on the stack. Otherwise they come before the check.
    #[serde(default)]
    pub ends_script: bool,
}

/// What a longer push holds besides one more byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Container {
    Signature,
    PushOfSignature,
}

impl Echo {
    fn code(&self, signatures: &[Vec<u8>]) -> Vec<u8> {
        let mut script = Vec::new();
        for signature in signatures.iter().flat_map(|signature| std::iter::repeat_n(signature, self.copies.into())) {
            let mut data = vec![OP_NOP.0; usize::from(self.inside.is_some())];
            match self.inside {
                Some(Container::PushOfSignature) => push_data(&mut data, signature),
                _ => data.extend(signature),
            }
            self.form.write(&mut script, &data);
        }
        script
    }
}

impl SignatureCheck {
    /// Everything but the pushes of an echo, which go before it.
    fn code(&self) -> Vec<u8> {
        let before = self.echo.as_ref().filter(|echo| !echo.ends_script);
        let echoes = before.map_or(0, |echo| usize::from(echo.copies) * self.signatures.len());
        let mut script = vec![OP_DROP.0; echoes];
        let key = self.keys.first().map(Key::bytes).unwrap_or_default();
        let mut counted = 0;
        let (plain, verifying) = match &self.kind {
            CheckKind::Single => {
                push_data(&mut script, &key);
                (OP_CHECKSIG, Some(OP_CHECKSIGVERIFY))
            }
            kind @ (CheckKind::KeyHash | CheckKind::IgnoredKeyHash) => {
                script.extend([OP_DUP.0, OP_HASH160.0]);
                push_data(&mut script, &hash160(&key));
                script.push(if *kind == CheckKind::KeyHash { OP_EQUALVERIFY } else { OP_2DROP }.0);
                (OP_CHECKSIG, Some(OP_CHECKSIGVERIFY))
            }
            CheckKind::RecoveredKey => (OP_CHECKSIG, Some(OP_CHECKSIGVERIFY)),
            CheckKind::Repeated(times) => {
                push_data(&mut script, &key);
                script.extend([OP_2DUP.0, OP_CHECKSIG.0, OP_DROP.0].repeat((*times).into()));
                (OP_CHECKSIG, Some(OP_CHECKSIGVERIFY))
            }
            CheckKind::Add { counter, width } => {
                counted = *counter;
                push_data(&mut script, &Blob::wide_number(counted, (*width).into()).bytes());
                push_data(&mut script, &key);
                (OP_CHECKSIGADD, None)
            }
            CheckKind::Multi { key_count, signature_count, .. } => {
                let count =
                    |stated: &Option<Blob>, real: usize| stated.clone().unwrap_or(Blob::number(real as i64)).bytes();
                PushForm::Number.write(&mut script, &count(signature_count, self.signatures.len()));
                self.keys.iter().for_each(|key| push_data(&mut script, &key.bytes()));
                PushForm::Number.write(&mut script, &count(key_count, self.keys.len()));
                (OP_CHECKMULTISIG, Some(OP_CHECKMULTISIGVERIFY))
            }
        };
        match (self.expect, verifying) {
            (Expect::Verified, Some(opcode)) => script.push(opcode.0),
            (Expect::Kept, _) => script.push(plain.0),
            (Expect::Anything, _) => script.extend([plain.0, OP_DROP.0]),
            (expect, _) => {
                script.push(plain.0);
                push_number(&mut script, counted.saturating_add((expect != Expect::False).into()));
                script.push(OP_EQUALVERIFY.0);
            }
        }
        script
    }

    fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        for signature in self.signatures.iter().take(4).filter(|_| self.kind != CheckKind::Single) {
            let key = self.keys.iter().find(|key| key.owner == signature.signer).or(self.keys.first());
            let (keys, signatures) = (key.into_iter().cloned().collect(), vec![signature.clone()]);
            simpler.with(|check| *check = Self { kind: CheckKind::Single, keys, signatures, ..check.clone() });
        }
        simpler.with(|check| {
            let long = check.keys.iter_mut().filter(|key| matches!(key.form, KeyForm::Uncompressed | KeyForm::Hybrid));
            long.for_each(|key| key.form = KeyForm::Compressed);
        });
        simpler.with(|check| check.expect = Expect::Verified);
        simpler.variants
    }

    fn arguments(&self, mut signatures: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        match &self.kind {
            CheckKind::KeyHash | CheckKind::IgnoredKeyHash => signatures.extend(self.keys.iter().map(Key::bytes)),
            CheckKind::Multi { dummy: Some(dummy), .. } => signatures.insert(0, dummy.bytes()),
            _ => {}
        }
        signatures
    }
}

/// A program's script, not yet signed: one piece for each clause, and one for the computation.
#[derive(Clone)]
pub(crate) struct Unsigned(Vec<Vec<u8>>);

impl Unsigned {
    pub fn script(&self) -> Vec<u8> {
        self.0.concat()
    }
}

/// A script and the stack that it starts with.
pub(crate) struct Signed {
    pub script: Vec<u8>,
    pub stack: Vec<Vec<u8>>,
}

impl Program {
    pub fn of(code: Vec<Token>, ending: Ending) -> Self {
        Self { code, ending, ..Self::default() }
    }

    /// A script that is nothing but this check, as in the standard outputs.
    pub fn template(check: SignatureCheck) -> Self {
        let clause = Clause::Check(SignatureCheck { expect: Expect::Kept, ..check });
        Self { clauses: vec![clause], ending: Ending::Nothing, ..Self::default() }
    }

    pub(crate) fn checks(&mut self) -> impl Iterator<Item = &mut SignatureCheck> {
        self.clauses.iter_mut().filter_map(|clause| if let Clause::Check(check) = clause { Some(check) } else { None })
    }

    fn first_stack(&self) -> Vec<Vec<u8>> {
        let mut stack = vec![Vec::new(); self.spare_items.min(MOST_SPARE_ITEMS) as usize];
        stack.extend(self.inputs.iter().map(Blob::bytes));
        stack
    }

    fn computation(&self, version: Version) -> Vec<u8> {
        let mut script = assemble(&self.code);
        match self.ending {
            Ending::Nothing => {}
            Ending::True => script.push(OP_1.0),
            Ending::False => script.push(OP_0.0),
            Ending::Predicted => {
                if let Some(stack) = predicted_stack(&script, &self.first_stack(), version) {
                    for item in stack.iter().rev() {
                        push_data(&mut script, item);
                        script.push(OP_EQUALVERIFY.0);
                    }
                } else {
                    script.extend([OP_DEPTH.0, OP_0NOTEQUAL.0, OP_IF.0, OP_DROP.0, OP_ENDIF.0].repeat(SWEPT_ITEMS));
                }
                script.extend([OP_DEPTH.0, OP_NOT.0]);
            }
        }
        script
    }

    pub(crate) fn unsigned(&self, version: Version) -> Unsigned {
        let clauses = self.clauses.iter().map(|clause| match clause {
            Clause::Code(tokens) => assemble(tokens),
            Clause::Separator => vec![OP_CODESEPARATOR.0],
            Clause::Check(check) => check.code(),
        });
        Unsigned(clauses.chain([self.computation(version)]).collect())
    }

    /// Signs the last check first, so that the earlier ones cover its echoes.
    pub(crate) fn sign(&self, Unsigned(mut pieces): Unsigned, signing: &Signing) -> Option<Signed> {
        let mut stack = self.first_stack();
        for (index, clause) in self.clauses.iter().enumerate().rev() {
            let Clause::Check(check) = clause else { continue };
            let separator = self.clauses[..index].iter().rposition(|clause| *clause == Clause::Separator);
            let instructions = |pieces: &[Vec<u8>]| Script(&pieces.concat()).instructions().count() as u32;
            let covered = Covered {
                code: pieces[separator.map_or(0, |separator| separator + 1)..].concat(),
                separator: separator.map(|separator| instructions(&pieces[..separator])),
            };
            let (signatures, key) = if check.kind == CheckKind::RecoveredKey {
                let [signature, key] =
                    check.signatures.first()?.with_recovered_key(|kind| signing.ecdsa_digest(kind, &covered))?;
                (vec![signature], Some(key))
            } else {
                (
                    check
                        .signatures
                        .iter()
                        .map(|signature| signing.sign(signature, &covered))
                        .collect::<Option<_>>()?,
                    None,
                )
            };
            match &check.echo {
                Some(echo) if echo.ends_script => pieces.last_mut()?.extend(echo.code(&signatures)),
                Some(echo) => drop(pieces[index].splice(..0, echo.code(&signatures))),
                None => {}
            }
            stack.extend(check.arguments(signatures).into_iter().chain(key));
        }
        Some(Signed { script: pieces.concat(), stack })
    }

    pub(crate) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.without(|program| &mut program.clauses);
        simpler.without(|program| &mut program.code);
        // A probe is a few operands and their opcode, and stands or falls as a whole.
        for length in 2..=4 {
            for start in 0..self.code.len().saturating_sub(length - 1).min(64) {
                simpler.with(|program| drop(program.code.drain(start..start + length)));
            }
        }
        simpler.without(|program| &mut program.inputs);
        // Each operand becomes a small number of its own, so that the order of the stack still shows.
        for index in 0..self.code.len().min(24) {
            if let Token::Push(..) = self.code[index] {
                simpler.with(|program| program.code[index] = Blob::number(1 + index as i64 % 16).into());
            }
        }
        for index in 0..self.inputs.len().min(8) {
            simpler.with(|program| program.inputs[index] = Blob::number(17 + index as i64));
        }
        simpler.with(|program| program.spare_items = 0);
        simpler.with(|program| program.checks().for_each(|check| check.echo = None));
        for (index, clause) in self.clauses.iter().enumerate() {
            let variants = match clause {
                Clause::Check(check) => check.simpler().into_iter().map(Clause::Check).collect(),
                Clause::Code(tokens) => {
                    let mut shorter = Simpler::than(tokens);
                    shorter.without(|tokens| tokens);
                    shorter.variants.into_iter().map(Clause::Code).collect()
                }
                Clause::Separator => Vec::new(),
            };
            simpler.within(variants, |program| &mut program.clauses[index]);
        }
        if self.ending == Ending::Predicted {
            simpler.with(|program| program.ending = Ending::True);
        }
        let resets: [fn(&mut Signature); 6] = [
            |signature| signature.hash_type = None,
            |signature| signature.hash_type = signature.hash_type.map(|kind| kind & 0x7f),
            |signature| signature.der.high_s = false,
            |signature| signature.der = Default::default(),
            |signature| signature.nonce = Default::default(),
            |signature| signature.edit = None,
        ];
        for reset in resets {
            simpler.with(|program| program.checks().flat_map(|check| &mut check.signatures).for_each(reset));
        }
        simpler.variants
    }
}
