//! The audit's own keys, each derived from the seed and the name of its role.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use secp256k1::{Keypair, Message, SECP256K1};

/// The role of the key to which an attacker sends whatever he is free to send.
pub const STRANGER: &str = "#stranger";

pub struct Key {
    pub role: Arc<str>,
    pair: Keypair,
}

impl Key {
    /// The x-only key, or the compressed one for ECDSA.
    pub fn public(&self, ecdsa: bool) -> Vec<u8> {
        self.pair.public_key().serialize()[usize::from(!ecdsa)..].to_vec()
    }

    pub fn sign(&self, digest: [u8; 32], ecdsa: bool) -> [u8; 64] {
        let message = Message::from_digest(digest);
        match ecdsa {
            true => SECP256K1.sign_ecdsa(&message, &self.pair.secret_key()).serialize_compact(),
            false => SECP256K1.sign_schnorr_no_aux_rand(&message, &self.pair).serialize(),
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

    /// The key whose x-only form begins with these bytes.
    pub fn starting_with(&self, start: &[u8]) -> Option<Arc<Key>> {
        let made = self.made.read().expect("no writer panics");
        made.by_public.iter().find(|(public, _)| public.starts_with(start)).map(|(_, key)| key.clone())
    }

    /// The key that has this public key, in either form.
    pub fn holder(&self, public: &[u8]) -> Option<Arc<Key>> {
        let key =
            self.made.read().expect("no writer panics").by_public.get(public.last_chunk::<32>()?.as_slice())?.clone();
        (key.public(public.len() == 33) == public).then_some(key)
    }
}

/// A role without the mark that keeps it apart from others of the same name.
pub fn role_name(role: &str) -> &str {
    role.split('@').next().unwrap_or(role)
}
