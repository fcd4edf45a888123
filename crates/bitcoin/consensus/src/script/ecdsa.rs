//! The encodings of ECDSA signatures and keys.

use secp256k1::ecdsa::Signature;
use secp256k1::{Message, PublicKey};

use crate::hash::Hash;
use crate::rules::{Plain, Quirk, Rule, Rules, Verdict};

const SEQUENCE: u8 = 0x30;
const INTEGER: u8 = 0x02;

/// BIP 66: `0x30, length, 0x02, length, R, 0x02, length, S, hash type`.
pub fn check_strict_der(signature: &[u8], rules: &mut impl Rules) -> Verdict {
    rules.at_most(Rule::DerSize, signature.len(), 73)?;
    rules.holds(Rule::DerSequenceTag, signature.first() == Some(&SEQUENCE))?;
    let stated_size = signature.get(1).map(|&length| usize::from(length) + 3);
    rules.holds(Rule::DerSequenceLength, stated_size == Some(signature.len()))?;
    let integers = tagged_integers(signature);
    rules.holds(Rule::DerIntegerLengths, integers.is_some())?;
    for (tag, integer) in integers.into_iter().flatten() {
        rules.holds(Rule::DerIntegerTag, tag == INTEGER)?;
        rules.at_least(Rule::DerIntegerNotEmpty, integer.len(), 1)?;
        rules.holds(Rule::DerIntegerNotNegative, !matches!(integer, [0x80..=0xff, ..]))?;
        rules.holds(Rule::DerIntegerMinimal, !matches!(integer, [0, 0..0x80, ..]))?;
    }
    Ok(())
}

fn tagged_integers(signature: &[u8]) -> Option<[(u8, &[u8]); 2]> {
    let [_, _, r_tag, r_length, rest @ .., _hash_type] = signature else { return None };
    let (r, [s_tag, s_length, s @ ..]) = rest.split_at_checked((*r_length).into())? else { return None };
    (s.len() == usize::from(*s_length)).then_some([(*r_tag, r), (*s_tag, s)])
}

pub fn is_lax(signature: &[u8]) -> bool {
    check_strict_der(signature, &mut Plain).is_err()
}

/// Reads a signature as leniently as the first nodes did, and a key.
pub fn parse(mut signature: &[u8], key: &[u8], rules: &mut impl Rules) -> Option<(Signature, PublicKey)> {
    // Neither the sequence's length nor anything after S is looked at.
    lax_header(&mut signature, SEQUENCE)?;
    let compact = [lax_integer(&mut signature)?, lax_integer(&mut signature)?];
    let given = Signature::from_compact(compact.as_flattened()).ok()?;
    let mut low = given;
    low.normalize_s();
    if low != given && !rules.follows(Quirk::HighSSigns) {
        return None;
    }
    if matches!(key, [6 | 7, ..]) && !rules.follows(Quirk::HybridKeysSign) {
        return None;
    }
    Some((low, PublicKey::from_slice(key).ok()?))
}

/// Splits off a tag and a length, in the short or the long form, and returns the length's big-endian digits.
fn lax_header<'a>(bytes: &mut &'a [u8], tag: u8) -> Option<&'a [u8]> {
    match bytes.split_off(..2)? {
        [found, _] if *found != tag => None,
        [_, digits @ 0x80..=0xff] => bytes.split_off(..usize::from(digits - 0x80)),
        short => Some(&short[1..]),
    }
}

/// An integer is unsigned, and may have any number of leading zeros.
fn lax_integer(bytes: &mut &[u8]) -> Option<[u8; 32]> {
    let digits = lax_header(bytes, INTEGER)?;
    let length = digits.iter().try_fold(0, |length: usize, &digit| Some(length.checked_mul(256)? + digit as usize))?;
    let integer = bytes.split_off(..length)?;
    let (padding, significant) = integer.split_at(length.saturating_sub(32));
    let mut value = [0; 32];
    value[32 - significant.len()..].copy_from_slice(significant);
    padding.iter().all(|&byte| byte == 0).then_some(value)
}

pub fn verify(signature: &Signature, digest: Hash, key: &PublicKey) -> bool {
    signature.verify(Message::from_digest(digest), key).is_ok()
}
