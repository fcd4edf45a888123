//! Reopening, and files that are damaged.

use std::fs::{self, File};
use std::path::Path;

use fathomline_interface::{BlockValidationResult, ChainType};
use tempfile::{TempDir, tempdir};

use crate::support::miner::{ANYONE, Mined, empty_chain, output, transfer};
use crate::support::{Kernel, Manager, Setup};

fn open(folder: &Path, setup: Setup) -> Manager {
    Manager::open(Kernel::model(), folder, setup).unwrap()
}

fn submit(manager: &Manager, blocks: &[Mined]) {
    blocks.iter().for_each(|mined| assert!(manager.submit_block(mined.block.bytes()).0));
}

/// A closed folder whose chain ends, at height 101, in a block with a spend.
fn stored_chain() -> (TempDir, Vec<Mined>) {
    let (folder, mut chain) = (tempdir().unwrap(), empty_chain(100));
    let spend = transfer([chain[1].reward()], vec![output(7, ANYONE)]).build().unwrap();
    chain.push(chain[100].template().with([spend]).mine());
    submit(&open(folder.path(), Setup::REGTEST), &chain);
    (folder, chain)
}

fn assert_whole(manager: &Manager, chain: &[Mined]) {
    assert_eq!(manager.tip(), chain[101].block.hash());
    assert!(chain.iter().zip(0..).all(|(mined, height)| manager.read_block(height).unwrap() == mined.block.bytes()));
    assert_eq!(manager.read_spent(101), [(0, 1, true, 5_000_000_000, ANYONE.to_vec())]);
}

#[test]
fn a_reopened_chain_can_be_reorganised_and_remembers_headers_and_invalid_blocks() {
    let (folder, chain) = stored_chain();
    let mut greedy = chain[101].template();
    greedy.coinbase.outputs[0].amount.0 += 1;
    let greedy = greedy.mine();
    let fork: Vec<_> =
        std::iter::successors(Some(chain[100].template().mine()), |tip| Some(tip.template().mine())).take(3).collect();
    let manager = open(folder.path(), Setup::REGTEST);
    manager.submit_block(greedy.block.bytes());
    fork.iter().for_each(|mined| _ = manager.submit_header(&mined.block.bytes()[..80]));
    submit(&manager, &fork[2..]);
    drop(manager);

    let manager = open(folder.path(), Setup::REGTEST);
    assert_whole(&manager, &chain);
    assert_eq!(manager.best_header_height(), 103);
    assert_eq!(manager.submit_header(&greedy.block.bytes()[..80]), BlockValidationResult::CACHED_INVALID);
    submit(&manager, &fork[..2]);
    assert_eq!(manager.tip(), fork[2].block.hash());
}

#[test]
fn a_write_cut_short_anywhere_loses_no_earlier_block() {
    for file in ["blocks/blk00000.dat", "blocks/rev00000.dat", "headers/hdr00000.dat", "chainstate/tip.dat"] {
        for lost in [1, 4, 30, 60, 85] {
            let (folder, chain) = stored_chain();
            let torn = File::options().write(true).open(folder.path().join(file)).unwrap();
            torn.set_len(torn.metadata().unwrap().len().saturating_sub(lost)).unwrap();

            let manager = open(folder.path(), Setup::REGTEST);
            assert_eq!(manager.height(), if file.contains("blk") { 100 } else { 101 }, "{file} less {lost}");
            submit(&manager, &chain[101..]);
            drop(manager);
            assert_whole(&open(folder.path(), Setup::REGTEST), &chain);
        }
    }
}

#[test]
fn a_process_that_never_closed_its_manager_has_lost_no_block() {
    let (_, chain) = stored_chain();
    let (live, copy) = (tempdir().unwrap(), tempdir().unwrap());
    let manager = open(live.path(), Setup::REGTEST);
    submit(&manager, &chain);
    for file in ["blocks/blk00000.dat", "blocks/rev00000.dat", "headers/hdr00000.dat"] {
        fs::create_dir_all(copy.path().join(file).parent().unwrap()).unwrap();
        fs::copy(live.path().join(file), copy.path().join(file)).unwrap();
    }
    assert_whole(&open(copy.path(), Setup::REGTEST), &chain);
}

#[test]
fn a_block_that_was_damaged_on_disk_is_not_connected_and_can_be_sent_again() {
    let (folder, chain) = stored_chain();
    let path = folder.path().join("blocks/blk00000.dat");
    let mut file = fs::read(&path).unwrap();
    let start = file.windows(80).position(|window| window == &chain[50].block.bytes()[..80]).unwrap();
    file[start + chain[50].block.bytes().len() - 1] ^= 1;
    fs::write(path, file).unwrap();

    let manager = open(folder.path(), Setup::REGTEST);
    assert_eq!(manager.height(), 49);
    submit(&manager, &chain[50..51]);
    assert_whole(&manager, &chain);
}

#[test]
fn a_reorganisation_without_its_undo_data_is_fatal_and_no_verdict() {
    let (folder, chain) = stored_chain();
    let manager = open(folder.path(), Setup::REGTEST);
    fs::remove_file(folder.path().join("blocks/rev00000.dat")).unwrap();
    let rival = chain[100].template().mine();
    submit(&manager, std::slice::from_ref(&rival));
    manager.heard();
    assert!(!manager.submit_block(rival.template().mine().block.bytes()).0);
    assert!(manager.heard().last().unwrap().starts_with("fatal"));
    assert_eq!(manager.tip(), chain[101].block.hash());
}

#[test]
fn a_waiting_block_that_was_damaged_on_disk_is_fatal_and_not_invalid() {
    let (folder, chain) = (tempdir().unwrap(), empty_chain(2));
    let manager = open(folder.path(), Setup::REGTEST);
    manager.submit_header(&chain[1].block.bytes()[..80]);
    submit(&manager, &chain[2..]);
    let path = folder.path().join("blocks/blk00000.dat");
    let mut file = fs::read(&path).unwrap();
    *file.last_mut().unwrap() ^= 1;
    fs::write(path, file).unwrap();

    assert_eq!(manager.submit_block(chain[1].block.bytes()), (false, true));
    assert!(manager.heard().last().unwrap().starts_with("fatal"));
    drop(manager);
    let manager = open(folder.path(), Setup::REGTEST);
    submit(&manager, &chain[2..]);
    assert_eq!(manager.height(), 2);
}

#[test]
fn managers_in_memory_share_a_folder_and_each_reads_its_own_blocks() {
    let (folder, chain) = (tempdir().unwrap(), empty_chain(3));
    let [one, other] = [(); 2].map(|()| open(folder.path(), Setup { in_memory: true, ..Setup::REGTEST }));
    submit(&one, &chain[..3]);
    submit(&other, &chain);
    assert_eq!([one.read_block(2), other.read_block(2)], [(); 2].map(|()| Some(chain[2].block.bytes().to_vec())));
    assert!(Manager::open(Kernel::model(), folder.path(), Setup::REGTEST).is_none());
}

#[test]
fn a_folder_that_is_in_use_or_of_another_network_or_of_core_is_refused() {
    let (folder, _) = stored_chain();
    assert!(
        Manager::open(Kernel::model(), folder.path(), Setup { chain: ChainType::MAINNET, ..Setup::REGTEST }).is_none()
    );
    let first = open(folder.path(), Setup::REGTEST);
    assert!(Manager::open(Kernel::model(), folder.path(), Setup::REGTEST).is_none());
    assert_eq!(first.height(), 101);

    let cores = tempdir().unwrap();
    drop(Manager::open(Kernel::core(), cores.path(), Setup::REGTEST));
    assert!(Manager::open(Kernel::model(), cores.path(), Setup::REGTEST).is_none());
}

#[test]
fn stored_records_keep_their_first_format() {
    let (folder, chain) = stored_chain();
    let frame = |tag: &[u8], content: &[u8]| {
        [tag, &(content.len() as u32 + 4).to_le_bytes(), content, &crc32fast::hash(content).to_le_bytes()].concat()
    };
    let coins = hex::decode("01010300000000f2052a010000000151").unwrap();
    let undo = frame(b"FLu1", &[&chain[101].block.hash().0[..], &coins].concat());
    let header = frame(b"FLh1", &[&chain[101].block.bytes()[..80], &[0]].concat());
    assert!(fs::read(folder.path().join("blocks/rev00000.dat")).unwrap().ends_with(&undo));
    assert!(fs::read(folder.path().join("headers/hdr00000.dat")).unwrap().ends_with(&header));
    let tip = [b"FLt1", &chain[101].block.hash().0[..]].concat();
    assert_eq!(fs::read(folder.path().join("chainstate/tip.dat")).unwrap(), frame(b"", &tip)[4..]);
}
