//! Headers whose time is set by the wall clock, for the one rule that reads it.

use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sha2::{Digest, Sha256};

const REGTEST_GENESIS: &str = "06226e46111a0b59caaf126043eb5bbf28c34f3a5e332a1fc7b2b73cf188910f";
const REGTEST_BITS: u32 = 0x207f_ffff;
/// A kernel that reads the system's coarse clock may be this far behind us.
const CLOCK_LAG: Duration = Duration::from_millis(20);
const ATTEMPTS: usize = 5;

/// Submits a header `ahead` seconds ahead of the clock, again if the second changed meanwhile.
pub fn submit_ahead<T>(ahead: u32, mut submit: impl FnMut(&[u8; 80]) -> T) -> Option<T> {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    (0..ATTEMPTS).find_map(|_| {
        let before = now();
        sleep(CLOCK_LAG.saturating_sub(Duration::from_nanos(before.subsec_nanos().into())));
        let time = u32::try_from(before.as_secs()).ok()?.checked_add(ahead)?;
        let answer = submit(&on_regtest_genesis(time, ahead));
        (now().as_secs() == before.as_secs()).then_some(answer)
    })
}

/// The `tag` keeps a header that was accepted a second later from being taken for this one.
pub fn on_regtest_genesis(time: u32, tag: u32) -> [u8; 80] {
    let mut header = [0; 80];
    header[0] = 4;
    hex::decode_to_slice(REGTEST_GENESIS, &mut header[4..36]).expect("32 bytes of hex");
    header[36..40].copy_from_slice(&tag.to_le_bytes());
    header[68..72].copy_from_slice(&time.to_le_bytes());
    header[72..76].copy_from_slice(&REGTEST_BITS.to_le_bytes());
    while header_hash(&header)[31] >= 0x7f {
        header[76] += 1;
    }
    header
}

pub fn header_hash(header: &[u8; 80]) -> [u8; 32] {
    Sha256::digest(Sha256::digest(header)).into()
}
