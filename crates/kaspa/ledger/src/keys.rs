//! The audit's own keys, each derived from the seed and the name of its role.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use secp256k1::{Keypair, Message, PublicKey, SECP256K1, XOnlyPublicKey, ecdsa, schnorr};

/// Whether the engine takes these bytes as a key, x-only or compressed.
pub fn is_public_key(bytes: &[u8]) -> bool {
    XOnlyPublicKey::from_slice(bytes).is_ok() || bytes.len() == 33 && PublicKey::from_slice(bytes).is_ok()
}

/// Whether `signature` is good for `digest`, under an x-only key or, for ECDSA, a compressed one.
pub fn verifies(signature: &[u8], digest: [u8; 32], key: &[u8]) -> bool {
    let message = Message::from_digest(digest);
    let verdict = || match key.len() {
        33 => ecdsa::Signature::from_compact(signature)?.verify(&message, &PublicKey::from_slice(key)?),
        _ => schnorr::Signature::from_slice(signature)?.verify(&message, &XOnlyPublicKey::from_slice(key)?),
    };
    verdict().is_ok()
}

pub struct Key {
    pub role: Arc<str>,
    pair: Keypair,
}

impl Key {
    /// Its role, without the mark that `Keys::even` adds.
    pub fn name(&self) -> &str {
        self.role.rsplit_once('@').map_or(&self.role, |parts| parts.0)
    }

    /// The x-only key, or the compressed one for ECDSA.
    pub fn public(&self, ecdsa: bool) -> Vec<u8> {
        self.pair.public_key().serialize()[usize::from(!ecdsa)..].to_vec()
    }

    pub fn sign(&self, digest: [u8; 32], ecdsa: bool, nonce: u8) -> [u8; 64] {
        let (message, nonce) = (Message::from_digest(digest), [nonce; 32]);
        match ecdsa {
            true => SECP256K1.sign_ecdsa_with_noncedata(&message, &self.pair.secret_key(), &nonce).serialize_compact(),
            false => SECP256K1.sign_schnorr_with_aux_rand(&message, &self.pair, &nonce).serialize(),
        }
    }
}

#[derive(Default)]
struct Made {
    by_role: HashMap<Arc<str>, Arc<Key>>,
    by_public: HashMap<Vec<u8>, Arc<Key>>,
}

pub struct Keys {
    pub seed: u64,
    made: RwLock<Made>,
}

impl Keys {
    pub fn new(seed: u64) -> Self {
        Self { seed, made: RwLock::default() }
    }

    /// Bytes that depend on nothing but the seed and `name`.
    pub fn noise(&self, name: &str, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        blake3::Hasher::new().update(&self.seed.to_le_bytes()).update(name.as_bytes()).finalize_xof().fill(&mut bytes);
        bytes
    }

    pub fn of(&self, role: &str) -> Arc<Key> {
        if let Some(key) = self.made.read().expect("no writer panics").by_role.get(role) {
            return key.clone();
        }
        let pair =
            Keypair::from_seckey_slice(SECP256K1, &self.noise(role, 32)).expect("a hash is below the group order");
        let key = Arc::new(Key { role: role.into(), pair });
        let mut made = self.made.write().expect("no writer panics");
        made.by_role.insert(key.role.clone(), key.clone());
        made.by_public.insert(key.public(false), key.clone());
        key
    }

    /// A key for `name` whose compressed form starts with 2, so that its x-only form tells all of it.
    pub fn even(&self, name: &str) -> Arc<Key> {
        let keys = (0..).map(|attempt| self.of(&format!("{name}@{attempt}")));
        { keys }.find(|key| key.public(true)[0] == 2).expect("every other key is even")
    }

    /// The key that has this public key, in either form.
    pub fn holder(&self, public: &[u8]) -> Option<Arc<Key>> {
        let key =
            self.made.read().expect("no writer panics").by_public.get(public.last_chunk::<32>()?.as_slice())?.clone();
        (key.public(public.len() == 33) == public).then_some(key)
    }
}
