//! The real chain data in `../shared`.

use std::path::{Path, PathBuf};

use fathomline_consensus::wire::Reader;
use fathomline_consensus::{Block, Output, Plain, Transaction};

/// The folder, or nothing after a notice that it is missing. In CI nothing may be skipped.
pub fn folder() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/data/bitcoin");
    if !folder.is_dir() {
        let notice = format!(
            "{} is skipped: ../shared/data/bitcoin is missing\n",
            std::thread::current().name().unwrap_or("a test")
        );
        assert!(std::env::var_os("CI").is_none(), "{notice}");
        // Not `eprintln!`, which the test harness would swallow.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes());
    }
    folder.is_dir().then_some(folder)
}

/// The blocks in a file where each follows a magic and a length.
pub fn blocks_in(mut file: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let len = u32::from_le_bytes(file.split_off(..8)?[4..].try_into().unwrap());
        file.split_off(..len as usize)
    };
    std::iter::from_fn(next).collect()
}

/// Each transaction after the coinbase, with its share of the outputs in `spent`.
pub fn spends_in<'a>(block: &'a Block, spent: &'a [u8]) -> Vec<(&'a Transaction, Vec<Output<'a>>)> {
    let mut reader = Reader::new(spent);
    let mut outputs_of =
        |tx: &Transaction| tx.inputs().map(|_| Output::read(&mut reader, &mut Plain).unwrap()).collect();
    let spends = block.transactions()[1..].iter().map(|tx| (tx, outputs_of(tx))).collect();
    assert!(reader.rest().is_empty());
    spends
}
