//! Closing, reopening, reindexing, importing and interrupting, beside Core.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use fathomline_consensus::{Network, Params};
use tempfile::tempdir;

use crate::chains::{random_child, recent};
use crate::support::miner::{Mined, empty_chain, framed};
use crate::support::{Kernel, Manager, Setup, call};

/// Runs a story on each kernel in a folder of its own, and returns what both told.
fn both_tell<T: PartialEq + std::fmt::Debug>(context: &str, story: impl Fn(&dyn Fn(Setup) -> Manager) -> T) -> T {
    let [core, model] = [Kernel::core(), Kernel::model()].map(|kernel| {
        let folder = tempdir().unwrap();
        story(&|setup| Manager::open(kernel, folder.path(), setup).unwrap())
    });
    assert_eq!(model, core, "{context}");
    model
}

fn extended(mut chain: Vec<Mined>, count: usize) -> Vec<Mined> {
    for _ in 0..count {
        let mut template = chain.last().unwrap().template();
        template.header.time = template.header.time.max(recent());
        chain.push(template.mine());
    }
    chain
}

fn send(manager: &Manager, blocks: &[Mined]) {
    blocks.iter().for_each(|mined| _ = manager.submit_block(mined.block.bytes()));
}

#[test]
fn reopening_and_reindexing_give_cores_callbacks_for_old_and_recent_tips() {
    for chain in [empty_chain(0), empty_chain(5), extended(empty_chain(2), 3)] {
        let next = chain.last().unwrap().template().mine();
        for (wipe_tree, wipe_coins) in [(false, false), (false, true), (true, true)] {
            both_tell(&format!("wiping the tree: {wipe_tree}, the coins: {wipe_coins}"), |open| {
                send(&open(Setup::REGTEST), &chain);
                let manager = open(Setup { wipe_tree, wipe_coins, ..Setup::REGTEST });
                let height_before = manager.height();
                manager.import(&[]);
                manager.submit_block(next.block.bytes());
                (height_before, manager.height(), manager.heard())
            });
        }
    }
}

#[test]
fn a_reopened_chain_warns_of_the_long_invalid_one_again() {
    let chain = empty_chain(1);
    let mut greedy = chain[1].template();
    greedy.coinbase.outputs[0].amount.0 += 1;
    let branch = extended(vec![greedy.mine()], 7);
    let heard = both_tell("warning", |open| {
        let manager = open(Setup::REGTEST);
        send(&manager, &chain);
        branch.iter().for_each(|mined| _ = manager.submit_header(&mined.block.bytes()[..80]));
        send(&manager, &branch[..1]);
        drop(manager);
        open(Setup::REGTEST).heard()
    });
    assert!(heard.iter().any(|line| line.starts_with("warning LARGE")), "{heard:?}");
}

#[test]
fn the_blocks_that_an_interrupt_left_unconnected_are_announced_on_reopening() {
    let (folder, chain) = (tempdir().unwrap(), empty_chain(6));
    let file = folder.path().join("blocks.dat");
    fs::write(&file, framed(&chain)).unwrap();
    for (interrupted_at, height) in [("header 4", 0), (&*format!("tip {}", chain[2].block.hash()), 2)] {
        let (reached, _, after) = both_tell(interrupted_at, |open| {
            let manager = open(Setup::REGTEST);
            let (kernel, context, cue) = (manager.kernel, manager.context, interrupted_at.to_owned());
            manager.react(move |line| _ = line.starts_with(&cue) && call!(kernel, context_interrupt(context)) == 0);
            manager.import(&[&file]);
            let (reached, before) = (manager.height(), manager.heard());
            drop(manager);
            (reached, before, open(Setup::REGTEST).heard())
        });
        assert_eq!((reached, after.iter().filter(|line| line.starts_with("connected")).count()), (height, 4));
    }
}

#[test]
fn random_trees_in_files_with_garbage_import_as_in_core() {
    let (folder, trunk) = (tempdir().unwrap(), empty_chain(104));
    let file = folder.path().join("blocks.dat");
    let magic = Params::of(Network::Regtest).magic;
    for seed in 0..12 {
        let (mut rng, mut blocks) = (Rng::with_seed(seed), trunk[102..].to_vec());
        for tag in 0..30 {
            let parent = &blocks[blocks.len() - rng.usize(1..=3)];
            blocks.push(random_child(parent, &trunk, tag, &mut rng));
        }
        blocks.swap(rng.usize(10..30), rng.usize(10..30));
        let mut bytes = framed(&trunk);
        for mined in blocks.iter().chain(&blocks) {
            let lengths: [&[u8]; 4] = [&[], &[79, 0, 0, 0], &[0xff; 4], &[1, 9, 0x3d, 0]];
            bytes.extend([&magic[..], lengths[rng.usize(..4)], &[0; 4]].concat());
            bytes.extend(framed([mined]));
        }
        fs::write(&file, &bytes[..bytes.len() - rng.usize(..50)]).unwrap();
        let (height, _) = both_tell(&format!("seed {seed}"), |open| {
            let manager = open(Setup { in_memory: true, ..Setup::REGTEST });
            manager.import(&[Path::new("no such file"), folder.path(), &file]);
            (
                manager.height(),
                manager.heard().into_iter().filter(|line| !line.starts_with("header")).collect::<Vec<_>>(),
            )
        });
        assert!(height >= 104);
    }
}

#[test]
fn core_imports_the_models_block_file_and_both_read_a_pipe() {
    let (folder, chain) = (tempdir().unwrap(), empty_chain(5));
    send(&Manager::open(Kernel::model(), folder.path(), Setup::REGTEST).unwrap(), &chain);
    let (pipe, blocks) = (folder.path().join("pipe"), fs::read(folder.path().join("blocks/blk00000.dat")).unwrap());
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let height = both_tell("pipe", |open| {
        let manager = open(Setup { in_memory: true, ..Setup::REGTEST });
        std::thread::scope(|scope| {
            scope.spawn(|| fs::write(&pipe, &blocks).unwrap());
            // Some callers count the zero that ends a path.
            manager.import(&[Path::new(&format!("{}\0", pipe.display()))]);
        });
        manager.height()
    });
    assert_eq!(height, 5);
}

#[test]
fn the_header_callback_may_send_its_block_and_wait_for_another_thread() {
    let chain = empty_chain(1);
    let (height, _) = both_tell("reentry", |open| {
        let manager = open(Setup { in_memory: true, ..Setup::REGTEST });
        let (kernel, handle, bytes) = (manager.kernel, manager.handle, chain[1].block.bytes().to_vec());
        manager.react(move |_| {
            let block = call!(kernel, block_create(bytes.as_ptr().cast(), bytes.len()));
            assert_eq!(call!(kernel, chainstate_manager_process_block(handle, block, std::ptr::null_mut())), 0);
            call!(kernel, block_destroy(block));

            let (sender, receiver) = mpsc::channel();
            let chain = call!(kernel, chainstate_manager_get_active_chain(handle)).expose_provenance();
            std::thread::spawn(move || {
                sender.send(call!(kernel, chain_get_height(std::ptr::with_exposed_provenance(chain))))
            });
            assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok(1));
        });
        manager.submit_header(&chain[1].block.bytes()[..80]);
        (manager.height(), manager.heard())
    });
    assert_eq!(height, 1);
}
