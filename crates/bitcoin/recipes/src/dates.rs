//! The times of regtest blocks. Some nodes switch soft forks on by date, and all refuse a block from the future.

use std::ops::Range;

/// 20 December 2021, after the last soft fork.
pub const FIRST_BLOCK_TIME: u32 = 1_640_000_000;
/// A chain whose times have come this near to the present is given up.
pub const LATEST_TIP_TIME: u32 = 1_700_000_000;
/// Times that some clock may call the present. No case holds one.
pub const PRESENT: Range<u32> = 1_740_000_000..4_000_000_000;
