//! A few fixed keys and nonces, and signatures made from them.
//!
//! A fixed nonce gives away its key, and none of these keys guards anything. In return a signature costs no curve
//! multiplication, and a recipe chooses the shape of R.

use std::sync::LazyLock;

use fathomline_consensus::hash::{Hash, Hasher, sha256};
use fathomline_consensus::wire::Sink;
use secp256k1::constants::CURVE_ORDER;
use secp256k1::{Parity, PublicKey, Scalar, SecretKey};
use serde::{Deserialize, Serialize};

pub(crate) const KEYS: usize = 24;

/// What R looks like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nonce {
    #[default]
    StartsWith7f,
    StartsWith80,
    StartsWithFf,
    /// A key-path signature that looks like an annex.
    StartsWith50,
    /// 31 bytes, the first with its top bit set.
    ShortAndHigh,
    /// 21 bytes, the shortest that anybody knows.
    Shortest,
}

impl Nonce {
    pub(crate) const ALL: [Self; 6] = [
        Self::StartsWith7f,
        Self::StartsWith80,
        Self::StartsWithFf,
        Self::StartsWith50,
        Self::ShortAndHigh,
        Self::Shortest,
    ];

    fn secret(self) -> SecretKey {
        match self {
            Self::StartsWith7f => small(209),
            Self::StartsWith80 => small(39),
            Self::StartsWithFf => small(201),
            Self::StartsWith50 => small(211),
            Self::ShortAndHigh => small(153),
            Self::Shortest => inverse(small(2)),
        }
    }
}

struct Pair {
    secret: SecretKey,
    inverse: SecretKey,
    public: PublicKey,
}

impl Pair {
    fn of(secret: SecretKey) -> Self {
        Self { secret, inverse: inverse(secret), public: secret.public_key() }
    }

    fn x(&self) -> Hash {
        self.public.x_only_public_key().0.to_byte_array()
    }

    /// BIP 340 knows only points with an even Y.
    fn even_secret(&self) -> SecretKey {
        if self.public.x_only_public_key().1 == Parity::Odd { self.secret.negate() } else { self.secret }
    }
}

static NONCES: LazyLock<[Pair; Nonce::ALL.len()]> = LazyLock::new(|| Nonce::ALL.map(|nonce| Pair::of(nonce.secret())));
static SIGNERS: LazyLock<[Pair; KEYS]> = LazyLock::new(|| {
    std::array::from_fn(|index| {
        Pair::of(SecretKey::from_secret_bytes(sha256(&[index as u8])).expect("these hashes are keys"))
    })
});

fn signer(index: u8) -> &'static Pair {
    &SIGNERS[usize::from(index) % KEYS]
}

fn small(value: u8) -> SecretKey {
    let mut bytes = [0; 32];
    bytes[31] = value;
    SecretKey::from_secret_bytes(bytes).expect("the value is not zero")
}

/// By Fermat: the value to the power of the order less two.
fn inverse(value: SecretKey) -> SecretKey {
    let mut exponent = CURVE_ORDER;
    exponent[31] -= 2;
    let times = |left: SecretKey, right: SecretKey| left.mul_tweak(&right.into()).expect("the order is prime");
    let bits = exponent.into_iter().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1 == 1));
    bits.fold(small(1), |power, bit| if bit { times(times(power, power), value) } else { times(power, power) })
}

fn scalar(bytes: Hash) -> Option<Scalar> {
    Scalar::from_be_bytes(bytes).ok()
}

pub(crate) fn public_key(index: u8) -> PublicKey {
    signer(index).public
}

/// A fixed R and S, and the key for which they sign `digest`. With a nonce of 1 and S equal to R, it is 1 - digest / R.
pub(crate) fn recover_key(digest: Hash) -> Option<(Hash, PublicKey)> {
    static R: LazyLock<Pair> = LazyLock::new(|| {
        Pair::of(SecretKey::from_secret_bytes(Pair::of(small(1)).x()).expect("the generator's X is below the order"))
    });
    let secret = R.inverse.mul_tweak(&scalar(digest)?).ok()?.negate().add_tweak(&Scalar::ONE).ok()?;
    Some((R.secret.to_secret_bytes(), secret.public_key()))
}

/// R and S, big-endian.
pub(crate) fn sign_ecdsa(key: u8, nonce: Nonce, high_s: bool, digest: Hash) -> Option<(Hash, Hash)> {
    let nonce = &NONCES[nonce as usize];
    let sum = signer(key).secret.mul_tweak(&scalar(nonce.x())?).ok()?.add_tweak(&scalar(digest)?).ok()?;
    let s = sum.mul_tweak(&nonce.inverse.into()).ok()?;
    let (one, other) = (s.to_secret_bytes(), s.negate().to_secret_bytes());
    Some((nonce.x(), if high_s { one.max(other) } else { one.min(other) }))
}

/// With `odd_y`, the verifier's equation gives a point with the right X and the wrong Y.
pub(crate) fn sign_schnorr(key: u8, nonce: Nonce, odd_y: bool, digest: Hash) -> Option<Vec<u8>> {
    let (key, nonce) = (signer(key), &NONCES[nonce as usize]);
    let mut challenge = Hasher::tagged("BIP0340/challenge");
    challenge.put(&nonce.x()).put(&key.x()).put(&digest);
    let product = key.even_secret().mul_tweak(&scalar(challenge.finish())?).ok()?;
    let secret = if odd_y { nonce.even_secret().negate() } else { nonce.even_secret() };
    Some([nonce.x(), product.add_tweak(&secret.into()).ok()?.to_secret_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use secp256k1::{Message, ecdsa, schnorr};

    use super::*;

    #[test]
    fn each_nonce_has_its_shape_and_signs_for_the_library() {
        let shapes: [&[u8]; 6] = [&[0x7f], &[0x80], &[0xff], &[0x50], &[0, 0xe3], &[0; 11]];
        for (key, (nonce, shape)) in (0..).zip(Nonce::ALL.into_iter().zip(shapes)) {
            let digest = sha256(shape);
            let message = Message::from_digest(digest);
            let (r, s) = sign_ecdsa(key, nonce, false, digest).unwrap();
            assert!(r.starts_with(shape));
            let signature = ecdsa::Signature::from_compact(&[r, s].concat()).unwrap();
            public_key(key).verify(message, &signature).unwrap();
            let signature = schnorr::Signature::from_byte_array(
                sign_schnorr(key, nonce, false, digest).unwrap().try_into().unwrap(),
            );
            public_key(key).x_only_public_key().0.verify(&digest, &signature).unwrap();
        }
    }

    #[test]
    fn a_schnorr_signature_with_an_odd_y_is_wrong_in_nothing_else() {
        for (key, nonce) in (0..).zip(Nonce::ALL) {
            let digest = sha256(&[key]);
            let [even, odd] = [false, true].map(|odd_y| sign_schnorr(key, nonce, odd_y, digest).unwrap());
            let signature = schnorr::Signature::from_byte_array(odd.clone().try_into().unwrap());
            assert!(public_key(key).x_only_public_key().0.verify(&digest, &signature).is_err());

            // S is the nonce plus a term that both share, so nonces that are each other's negation differ by twice one.
            let s = |bytes: &[u8]| SecretKey::from_secret_bytes(bytes[32..].try_into().unwrap()).unwrap();
            let difference = s(&even).add_tweak(&s(&odd).negate().into()).unwrap();
            let point = difference.mul_tweak(&inverse(small(2)).into()).unwrap().public_key();
            assert_eq!(point.serialize(), [&[2], &odd[..32]].concat()[..]);
        }
    }
}
