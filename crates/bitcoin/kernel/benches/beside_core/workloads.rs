//! What is timed. Each run checks its answers.

use std::fs;
use std::time::Duration;

use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{Block, Flags, Plain, Transaction};
use fathomline_interface::{BlockValidationResult, ChainType};
use tempfile::{TempDir, tempdir};

use crate::support::miner::{self, Mined};
use crate::support::{Kernel, Manager, Setup, call, data};
use crate::{synthetic, timed};

/// Does the work once, and returns the time of the part that counts.
pub type Workload = Box<dyn Fn(Kernel) -> Duration>;

type Prepare = fn() -> Option<Workload>;

pub const WORKLOADS: &[(&str, Prepare)] = &[
    ("Transactions of block 413,567", || transactions(real_block("mainnet-413567")?.transactions())),
    ("Transactions of block 866,342", || transactions(real_block("mainnet-866342")?.transactions())),
    ("Transaction with 20,000 inputs", || transactions(&[synthetic::shaped(20_000, 1, 25, 0)])),
    ("Transaction of 1 MB in 29,000 outputs", || transactions(&[synthetic::shaped(1, 29_000, 25, 0)])),
    ("Transaction of 1 MB in one script", || transactions(&[synthetic::shaped(1, 1, 999_000, 0)])),
    ("Transaction with 500,000 witness items", || transactions(&[synthetic::shaped(1, 1, 25, 500_000)])),
    ("Block 413,567", || block(real_block("mainnet-413567")?, ChainType::MAINNET)),
    ("Block 866,342", || block(real_block("mainnet-866342")?, ChainType::MAINNET)),
    ("Block of 16,000 small transactions", || block(synthetic::crowded_block(16_000), ChainType::REGTEST)),
    ("Scripts of block 300,025", || real_scripts("mainnet-300025", Flags::P2SH | Flags::DERSIG)),
    ("Scripts of block 866,342", || real_scripts("mainnet-866342", Flags::ALL)),
    ("Scripts of 1,000 legacy inputs", || signed_inputs(1000, false)),
    ("Scripts of 1,000 segwit inputs", || signed_inputs(1000, true)),
    ("Script of 100,000 nested branches", || script(synthetic::nested_branches(100_000))),
    ("Script that rolls 1,000 items 50,000 times", || script(synthetic::rolls(50_000))),
    ("Script of 100,000 sums", || script(synthetic::sums(100_000))),
    ("Script that hashes 520 bytes 20,000 times", || script(synthetic::hashes(20_000))),
    ("Connecting 500 empty regtest blocks", || connect(&miner::empty_chain(500), 1)),
    ("Connecting 20 regtest blocks of 2,000 unsigned spends", || connect(&synthetic::busy_chain(20, 2000, false), 102)),
    ("Connecting 100 regtest blocks of 1 signed spend", || connect(&synthetic::busy_chain(100, 1, true), 102)),
    ("Connecting 5 regtest blocks of 500 signed spends", || connect(&synthetic::busy_chain(5, 500, true), 102)),
    ("Connecting regtest blocks that make 1,000,000 coins", || connect(&synthetic::growing_chain(40, 25_000), 1)),
    ("Connecting mainnet's first 600 blocks", real_chain),
    ("Accepting mainnet's first 10,237 headers", real_headers),
    ("Importing 20 regtest blocks of 2,000 unsigned spends", || import(&synthetic::busy_chain(20, 2000, false))),
    ("Reading them and their spent outputs", || read_back(synthetic::busy_chain(20, 2000, false))),
    ("Reopening them from disk", || reopen(synthetic::busy_chain(20, 2000, false))),
];

fn real_block(name: &str) -> Option<Block> {
    Block::parse(fs::read(data::folder()?.join(format!("blocks/{name}.raw"))).ok()?, &mut Plain).ok()
}

/// Parse, txid, check and serialize.
fn transactions(all: &[Transaction]) -> Option<Workload> {
    let all: Vec<_> = all.iter().map(|tx| (tx.bytes().to_vec(), tx.txid().0)).collect();
    let buffer = std::cell::RefCell::new(all.iter().map(|(bytes, _)| bytes).max_by_key(|bytes| bytes.len())?.clone());
    Some(Box::new(move |kernel| {
        let buffer = &mut *buffer.borrow_mut();
        timed(|| {
            for (bytes, txid) in &all {
                assert!(kernel.transaction(bytes, buffer) == Some((*txid, true)) && buffer.len() == bytes.len());
            }
        })
    }))
}

/// Parse and check.
fn block(block: Block, chain: ChainType) -> Option<Workload> {
    Some(Box::new(move |kernel| {
        let parameters = call!(kernel, chain_parameters_create(chain));
        let time = timed(|| assert_eq!(kernel.block(block.bytes(), parameters), Some(BlockValidationResult::UNSET)));
        call!(kernel, chain_parameters_destroy(parameters));
        time
    }))
}

fn real_scripts(name: &str, flags: Flags) -> Option<Workload> {
    let (block, spent) = (real_block(name)?, fs::read(data::folder()?.join(format!("blocks/{name}.spent"))).ok()?);
    Some(Box::new(move |kernel| {
        let spends = data::spends_in(&block, &spent);
        timed(|| assert!(spends.iter().all(|(tx, spent)| kernel.verify(tx.bytes(), spent, 0..spent.len(), flags))))
    }))
}

fn script((tx, spent): (Transaction, DraftOutput)) -> Option<Workload> {
    Some(Box::new(move |kernel| timed(|| assert!(kernel.verify(tx.bytes(), &[spent.view()], 0..1, Flags::ALL)))))
}

fn signed_inputs(count: usize, is_segwit: bool) -> Option<Workload> {
    let (tx, spent) = synthetic::sweep(count, is_segwit);
    Some(Box::new(move |kernel| {
        timed(|| assert!(kernel.verify(tx.bytes(), &vec![spent.view(); count], 0..count, Flags::ALL)))
    }))
}

fn connect(chain: &[Mined], timed_from: usize) -> Option<Workload> {
    Some(connect_bytes(
        chain.iter().map(|mined| mined.block.bytes().to_vec()).collect(),
        timed_from,
        ChainType::REGTEST,
    ))
}

fn real_chain() -> Option<Workload> {
    let file = fs::read(data::folder()?.join("chains/mainnet-0-599.dat")).ok()?;
    Some(connect_bytes(data::blocks_in(&file).into_iter().map(Vec::from).collect(), 1, ChainType::MAINNET))
}

/// With the databases in memory, no callbacks and no worker threads.
fn open(kernel: Kernel, chain: ChainType) -> (TempDir, Manager) {
    let (folder, setup) = (tempdir().unwrap(), Setup { chain, in_memory: true, listens: false, ..Setup::REGTEST });
    let manager = Manager::open(kernel, folder.path(), setup).unwrap();
    (folder, manager)
}

/// Parse and process each block.
fn connect_bytes(blocks: Vec<Vec<u8>>, timed_from: usize, chain: ChainType) -> Workload {
    Box::new(move |kernel| {
        let (_folder, manager) = open(kernel, chain);
        let submit = |blocks: &[Vec<u8>]| blocks.iter().for_each(|block| _ = manager.submit_block(block));
        submit(&blocks[..timed_from]);
        let time = timed(|| submit(&blocks[timed_from..]));
        assert_eq!(manager.height() as usize, blocks.len() - 1);
        time
    })
}

fn real_headers() -> Option<Workload> {
    let file = fs::read(data::folder()?.join("headers/mainnet.bin")).ok()?;
    Some(Box::new(move |kernel| {
        let (_folder, manager) = open(kernel, ChainType::MAINNET);
        timed(|| assert!(file.chunks(80).all(|header| manager.submit_header(header) == BlockValidationResult::UNSET)))
    }))
}

fn import(chain: &[Mined]) -> Option<Workload> {
    let (file, height) = (tempfile::NamedTempFile::new().unwrap(), chain.len() as i32 - 1);
    fs::write(&file, miner::framed(chain)).unwrap();
    Some(Box::new(move |kernel| {
        let (_folder, manager) = open(kernel, ChainType::REGTEST);
        let time = timed(|| manager.import(&[file.path()]));
        assert_eq!(manager.height(), height);
        time
    }))
}

/// As an indexer does: the amount of every output that a block makes and spends.
fn read_back(chain: Vec<Mined>) -> Option<Workload> {
    Some(Box::new(move |kernel| {
        let (_folder, manager) = open(kernel, ChainType::REGTEST);
        chain.iter().for_each(|mined| _ = manager.submit_block(mined.block.bytes()));
        timed(|| {
            for entry in (102..=manager.height()).map(|height| manager.entry_at(height)) {
                let block = call!(kernel, block_read(manager.handle, entry));
                let spent = call!(kernel, block_spent_outputs_read(manager.handle, entry));
                for position in 1..call!(kernel, block_count_transactions(block)) {
                    let tx = call!(kernel, block_get_transaction_at(block, position));
                    let coins =
                        call!(kernel, block_spent_outputs_get_transaction_spent_outputs_at(spent, position - 1));
                    let coin = call!(kernel, transaction_spent_outputs_get_coin_at(coins, 0));
                    let outputs =
                        [call!(kernel, transaction_get_output_at(tx, 0)), call!(kernel, coin_get_output(coin))];
                    assert_eq!(outputs.map(|output| call!(kernel, transaction_output_get_amount(output))), [1000; 2]);
                }
                call!(kernel, block_spent_outputs_destroy(spent));
                call!(kernel, block_destroy(block));
            }
        })
    }))
}

fn reopen(chain: Vec<Mined>) -> Option<Workload> {
    Some(Box::new(move |kernel| {
        let folder = tempdir().unwrap();
        let open = || Manager::open(kernel, folder.path(), Setup { listens: false, ..Setup::REGTEST }).unwrap();
        let first = open();
        chain.iter().for_each(|mined| _ = first.submit_block(mined.block.bytes()));
        drop(first);
        timed(|| assert_eq!(open().height() as usize, chain.len() - 1))
    }))
}
