//! What is timed. Each run checks its answers.

use std::fs;
use std::time::Duration;

use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{Block, Flags, Plain, Transaction};
use fathomline_interface::{BlockValidationResult, ChainType};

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

/// Parse and process each block, with the databases in memory and no worker threads.
fn connect_bytes(blocks: Vec<Vec<u8>>, timed_from: usize, chain: ChainType) -> Workload {
    Box::new(move |kernel| {
        let folder = tempfile::tempdir().unwrap();
        let setup = Setup { chain, in_memory: true, listens: false, ..Setup::REGTEST };
        let manager = Manager::open(kernel, folder.path(), setup).unwrap();
        let submit = |blocks: &[Vec<u8>]| blocks.iter().for_each(|block| _ = manager.submit_block(block));
        submit(&blocks[..timed_from]);
        let time = timed(|| submit(&blocks[timed_from..]));
        assert_eq!(manager.height() as usize, blocks.len() - 1);
        time
    })
}
