//! Public keys and signatures, in every encoding.

use fathomline_consensus::hash::Hash;
use serde::{Deserialize, Serialize};

use super::curve::{self, Nonce};
use crate::blob::{Blob, Edit, edited};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub owner: u8,
    pub form: KeyForm,
    pub edit: Option<Edit>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeyForm {
    #[default]
    Compressed,
    Uncompressed,
    /// Uncompressed, and with the parity in its first byte.
    Hybrid,
    XOnly,
    Junk(Blob),
}

impl Key {
    pub fn new(owner: u8, form: KeyForm) -> Self {
        Self { owner, form, edit: None }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let key = curve::public_key(self.owner);
        let bytes = match &self.form {
            KeyForm::Compressed => key.serialize().to_vec(),
            KeyForm::Uncompressed => key.serialize_uncompressed().to_vec(),
            KeyForm::Hybrid => [&[key.serialize()[0] + 4], &key.serialize_uncompressed()[1..]].concat(),
            KeyForm::XOnly => key.serialize()[1..].to_vec(),
            KeyForm::Junk(bytes) => bytes.bytes(),
        };
        edited(bytes, &self.edit)
    }
}

/// ECDSA or Schnorr, as the script's version asks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub signer: u8,
    /// Without one, a Schnorr signature has 64 bytes and an ECDSA signature signs everything.
    pub hash_type: Option<u8>,
    pub nonce: Nonce,
    /// A Schnorr signature's nonce has the Y that BIP 340 forbids.
    #[serde(default)]
    pub odd_y: bool,
    pub der: Der,
    /// Where taproot's SIGHASH_SINGLE finds no output, signs zeros for it, as BIP 143 does, and not nothing.
    #[serde(default)]
    pub zeros_for_output: bool,
    /// Stands in for the whole signature.
    pub junk: Option<Blob>,
    pub edit: Option<Edit>,
}

/// How an ECDSA signature is written. The default is strict DER with a low S.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Der {
    pub high_s: bool,
    pub sequence: Framing,
    pub r: Integer,
    pub s: Integer,
    /// Bytes after S, which the sequence's length counts.
    pub trailing: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Integer {
    pub framing: Framing,
    /// Replaces the zero, if any, that keeps the number positive.
    pub prefix: Option<Blob>,
    /// Replaces the number.
    pub junk: Option<Blob>,
}

/// The tag and length before a DER value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Framing {
    pub tag_error: u8,
    pub length_error: i32,
    /// Writes the length in its long form, with this many bytes.
    pub length_bytes: Option<u8>,
}

impl Framing {
    fn around(&self, tag: u8, content: &[u8]) -> Vec<u8> {
        let length = (content.len() as u64).wrapping_add_signed(self.length_error.into()).to_le_bytes();
        let mut bytes = vec![tag ^ self.tag_error];
        match self.length_bytes {
            None => bytes.push(length[0]),
            Some(count) => {
                bytes.push(0x80 | count);
                bytes.extend((0..usize::from(count)).rev().map(|place| length.get(place).unwrap_or(&0)));
            }
        }
        bytes.extend(content);
        bytes
    }
}

impl Integer {
    fn encode(&self, value: &Hash) -> Vec<u8> {
        let digits = &value[value.iter().take_while(|&&byte| byte == 0).count()..];
        let content = match (&self.junk, &self.prefix) {
            (Some(junk), _) => junk.bytes(),
            (None, Some(prefix)) => [&prefix.bytes(), digits].concat(),
            (None, None) if digits.first() >= Some(&0x80) => [&[0], digits].concat(),
            (None, None) => digits.to_vec(),
        };
        self.framing.around(0x02, &content)
    }
}

impl Signature {
    pub fn by(signer: u8) -> Self {
        Self { signer, ..Self::default() }
    }

    pub fn junk(bytes: Blob) -> Self {
        Self { junk: Some(bytes), ..Self::default() }
    }

    /// `digest` is given the hash type.
    pub(crate) fn ecdsa(&self, digest: impl FnOnce(u8) -> Option<Hash>) -> Option<Vec<u8>> {
        self.unless_junk(|| {
            let (der, hash_type) = (&self.der, self.hash_type.unwrap_or(1));
            let (r, s) = curve::sign_ecdsa(self.signer, self.nonce, der.high_s, digest(hash_type)?)?;
            let content = [der.r.encode(&r), der.s.encode(&s), vec![0; der.trailing.into()]].concat();
            Some([der.sequence.around(0x30, &content), vec![hash_type]].concat())
        })
    }

    /// An ECDSA signature that is the same whatever it signs, and the key for which it signs `digest`.
    pub(crate) fn with_recovered_key(&self, digest: impl FnOnce(u8) -> Hash) -> Option<[Vec<u8>; 2]> {
        let hash_type = self.hash_type.unwrap_or(1);
        let (r, key) = curve::recover_key(digest(hash_type))?;
        let content = Integer::default().encode(&r).repeat(2);
        Some([[Framing::default().around(0x30, &content), vec![hash_type]].concat(), key.serialize().to_vec()])
    }

    pub(crate) fn schnorr(&self, digest: impl FnOnce(u8) -> Option<Hash>) -> Option<Vec<u8>> {
        self.unless_junk(|| {
            let digest = digest(self.hash_type.unwrap_or(0))?;
            let mut bytes = curve::sign_schnorr(self.signer, self.nonce, self.odd_y, digest)?;
            bytes.extend(self.hash_type);
            Some(bytes)
        })
    }

    fn unless_junk(&self, sign: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<u8>> {
        Some(edited(self.junk.as_ref().map(Blob::bytes).or_else(sign)?, &self.edit))
    }
}
