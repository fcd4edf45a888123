//! SHA-256 on the SHA extensions of x86-64, for one or two messages at a time.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::Hash;
use crate::padding::{Block, Padded};

/// The words A to H as the instructions want them: F, E, B, A and H, G, D, C.
type State = [__m128i; 2];

/// The sixteen words of a block.
type Words = [__m128i; 4];

const INITIAL: State =
    [words([0x9b05688c, 0x510e527f, 0xbb67ae85, 0x6a09e667]), words([0x5be0cd19, 0x1f83d9ab, 0xa54ff53a, 0x3c6ef372])];

const ROUND_CONSTANTS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5, 0xd807aa98,
    0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786,
    0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8,
    0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13,
    0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819,
    0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a,
    0x5b9cca4f, 0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
    0xc67178f2,
];

#[inline]
const fn words(words: [u32; 4]) -> __m128i {
    // SAFETY: any 16 bytes are a value of either type.
    unsafe { transmute(words) }
}

#[inline]
pub fn is_available() -> bool {
    is_x86_feature_detected!("sha") && is_x86_feature_detected!("ssse3")
}

#[target_feature(enable = "sha,ssse3")]
pub fn sha256d_of<const N: usize>(pieces: [&[u8]; N]) -> Hash {
    let [hash] = hash_again([finish(INITIAL, Padded::new(pieces))]);
    hash
}

#[target_feature(enable = "sha,ssse3")]
pub fn sha256d_each<'a, const N: usize>(messages: impl ExactSizeIterator<Item = [&'a [u8]; N]>) -> Vec<Hash> {
    let mut firsts = vec![INITIAL; messages.len()];
    let mut waiting = firsts.iter_mut().zip(messages.map(Padded::new));
    let (mut one, mut other, mut states) = (waiting.next(), waiting.next(), [INITIAL; 2]);
    while let (Some((one_result, one_message)), Some((other_result, other_message))) = (&mut one, &mut other) {
        let ((one_block, one_ends), (other_block, other_ends)) = (one_message.next(), other_message.next());
        states = compress(states, [read(one_block), read(other_block)]);
        if one_ends {
            **one_result = std::mem::replace(&mut states[0], INITIAL);
            one = waiting.next();
        }
        if other_ends {
            **other_result = std::mem::replace(&mut states[1], INITIAL);
            other = waiting.next();
        }
    }
    for (lane, state) in [one, other].into_iter().zip(states) {
        if let Some((result, message)) = lane {
            *result = finish(state, message);
        }
    }

    let (mut hashes, (pairs, odd)) = (Vec::with_capacity(firsts.len()), firsts.as_chunks::<2>());
    pairs.iter().for_each(|&pair| hashes.extend(hash_again(pair)));
    odd.iter().for_each(|&last| hashes.extend(hash_again([last])));
    hashes
}

/// Takes in what is left of a message.
#[inline]
#[target_feature(enable = "sha,ssse3")]
fn finish<const N: usize>(mut state: State, mut message: Padded<'_, N>) -> State {
    loop {
        let (block, is_last) = message.next();
        [state] = compress([state], [read(block)]);
        if is_last {
            return state;
        }
    }
}

/// The hash of each finished hash.
#[inline]
#[target_feature(enable = "sha,ssse3")]
fn hash_again<const LANES: usize>(firsts: [State; LANES]) -> [Hash; LANES] {
    let (mut blocks, mut hashes) = ([[words([0; 4]); 4]; LANES], [[0; 32]; LANES]);
    for (block, first) in blocks.iter_mut().zip(firsts) {
        let [low, high] = in_order(first);
        *block = [low, high, words([1 << 31, 0, 0, 0]), words([0, 0, 0, 256])];
    }
    for (hash, second) in hashes.iter_mut().zip(compress([INITIAL; LANES], blocks)) {
        let [low, high] = in_order(second);
        // SAFETY: any 32 bytes are a value of either type.
        *hash = unsafe { transmute::<[__m128i; 2], Hash>([swap_bytes(low), swap_bytes(high)]) };
    }
    hashes
}

/// The words A to D, and E to H.
#[inline]
#[target_feature(enable = "ssse3")]
fn in_order([feba, hgdc]: State) -> [__m128i; 2] {
    const REVERSED: i32 = 0b00_01_10_11;
    let (dcba, hgfe) = (_mm_unpackhi_epi64(hgdc, feba), _mm_unpacklo_epi64(hgdc, feba));
    [_mm_shuffle_epi32::<REVERSED>(dcba), _mm_shuffle_epi32::<REVERSED>(hgfe)]
}

#[inline]
#[target_feature(enable = "ssse3")]
fn swap_bytes(four: __m128i) -> __m128i {
    _mm_shuffle_epi8(four, words([0x0001_0203, 0x0405_0607, 0x0809_0a0b, 0x0c0d_0e0f]))
}

#[inline]
#[target_feature(enable = "ssse3")]
fn read(block: &Block) -> Words {
    // SAFETY: any 64 bytes are a value of either type.
    let [a, b, c, d] = unsafe { transmute::<Block, Words>(*block) };
    [swap_bytes(a), swap_bytes(b), swap_bytes(c), swap_bytes(d)]
}

#[inline]
#[target_feature(enable = "sha,ssse3")]
fn compress<const LANES: usize>(before: [State; LANES], mut blocks: [Words; LANES]) -> [State; LANES] {
    let mut states = before;
    for &constants in ROUND_CONSTANTS.as_chunks().0 {
        for ([feba, hgdc], schedule) in states.iter_mut().zip(&mut blocks) {
            let [now, second, third, fourth] = *schedule;
            let input = _mm_add_epi32(now, words(constants));
            *hgdc = _mm_sha256rnds2_epu32(*hgdc, *feba, input);
            *feba = _mm_sha256rnds2_epu32(*feba, *hgdc, _mm_unpackhi_epi64(input, input));
            let partial = _mm_add_epi32(_mm_sha256msg1_epu32(now, second), _mm_alignr_epi8::<4>(fourth, third));
            *schedule = [second, third, fourth, _mm_sha256msg2_epu32(partial, fourth)];
        }
    }
    for (state, before) in states.iter_mut().zip(before) {
        *state = [_mm_add_epi32(state[0], before[0]), _mm_add_epi32(state[1], before[1])];
    }
    states
}
