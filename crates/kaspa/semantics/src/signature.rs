//! Signatures. One of Schnorr's is by one key and of one message.

use fathomline_ledger::{is_public_key, verifies};
use fathomline_smt::{IBig, Range, Term, any};

use crate::{Bytes, exact, theory};

pub(crate) const HASH_TYPES: [i32; 6] = [0x01, 0x02, 0x04, 0x81, 0x82, 0x84];

#[derive(Clone)]
pub struct SignatureCheck {
    pub op: usize,
    /// The script makes this check.
    pub made: Term,
    /// It makes it, and the signature is good.
    pub passed: Term,
    /// In x-only form.
    pub key: Term,
    /// The digest that is signed, unless that is the transaction's.
    pub message: Option<Bytes>,
    pub signature: Term,
    pub ecdsa: bool,
}

/// A check of `signature` as the engine makes it, and the condition under which that does not abort.
pub(crate) fn check(
    signature: &Bytes,
    key: &Bytes,
    message: Option<&Bytes>,
    ecdsa: bool,
    input: Term,
) -> (SignatureCheck, Term) {
    let x = key.slice(usize::from(ecdsa), 32);
    let (x_only, prefix) = (x.word(), if ecdsa { key.slice(0, 1).word() } else { 2.into() });
    let on_curve = match x.known() {
        Some(known) => is_public_key(&known).into(),
        None => {
            let on_curve = Term::apply("on the curve", &[x_only], Range::new(0, 1));
            on_curve.axiom((exact() & on_curve.is(1)).implies(x_only.ge(IBig::ONE << 128)));
            on_curve.is(1)
        }
    };
    let mut readable = key.len().is(32 + usize::from(ecdsa)) & on_curve & prefix.spans(2, 3);
    readable = readable & exact().implies(prefix.is(2));
    let subject = match message {
        Some(message) => {
            readable = readable & signature.len().is(64) & message.len().is(32);
            message.slice(0, 32).word()
        }
        None => {
            let hash_type = signature.slice(64, 1).word();
            readable = readable & signature.len().is(65) & any(HASH_TYPES.map(|known| hash_type.is(known)));
            // What is signed depends on the hash type and on the input.
            -(input * 256 + hash_type)
        }
    };
    let body = signature.slice(0, 64).word();
    let of = |function: &str| Term::apply(&format!("{function} {ecdsa}"), &[body], Range::ANY);
    let mut matches = of("signer").is(x_only) & of("message").is(subject);
    if ecdsa {
        // Keys can be recovered from a signature for any digest, so it is good for more than one of each.
        let recovered = Term::apply("recovered", &[body, x_only, prefix, subject], Range::new(0, 1));
        recovered.axiom(exact().implies(recovered.is(0)));
        matches = matches | recovered.is(1);
    }
    // A signature that is spelt out can be built on only for a digest that it is seen to be good for.
    let is_real = |(signature, key): (Vec<u8>, Vec<u8>)| {
        let digests: Vec<_> = theory::with(|theory| theory.opened.iter().filter_map(|hash| hash.known).collect());
        let signed = digests.into_iter().filter(|digest| verifies(&signature, *digest, &key));
        any(signed.map(|digest| subject.is(Bytes::constant(&digest).word())))
    };
    let can_be_built = any(signature.known().zip(key.known()).map(is_real)) | body.constant().is_none().into();
    let valid = readable & matches & exact().implies(can_be_built);
    let check = SignatureCheck {
        op: 0,
        made: readable,
        passed: valid,
        key: x_only,
        message: message.cloned(),
        signature: body,
        ecdsa,
    };
    // An empty signature of the transaction is false, and the key is then not looked at.
    (check, if message.is_none() { readable | signature.len().is(0) } else { readable })
}
