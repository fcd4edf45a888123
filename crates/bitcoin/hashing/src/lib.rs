//! Double SHA-256, which is most of the time that it takes to parse and check a block.
//!
//! Each round of a hash waits for the one before it, which leaves half of a processor's SHA unit idle. Two messages
//! side by side fill it. Nothing here bears on consensus: the results are those of the `sha2` crate.

#[cfg(target_arch = "x86_64")]
mod padding;
#[cfg(target_arch = "x86_64")]
mod x86;

use sha2::{Digest, Sha256};

pub type Hash = [u8; 32];

/// That of one message, which is given in pieces.
#[inline]
pub fn sha256d_of<const N: usize>(pieces: [&[u8]; N]) -> Hash {
    #[cfg(target_arch = "x86_64")]
    if x86::is_available() {
        // SAFETY: the processor has the instructions.
        return unsafe { x86::sha256d_of(pieces) };
    }
    Sha256::digest(pieces.into_iter().fold(Sha256::new(), Digest::chain_update).finalize()).into()
}

/// That of each message.
pub fn sha256d_each<'a, const N: usize>(messages: impl ExactSizeIterator<Item = [&'a [u8]; N]>) -> Vec<Hash> {
    #[cfg(target_arch = "x86_64")]
    if x86::is_available() {
        // SAFETY: the processor has the instructions.
        return unsafe { x86::sha256d_each(messages) };
    }
    messages.map(sha256d_of).collect()
}
