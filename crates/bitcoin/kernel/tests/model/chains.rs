//! Forks, invalid branches and blocks out of order, beside Core.

use std::time::SystemTime;

use fastrand::Rng;
use fathomline_consensus::transaction::Draft;
use fathomline_consensus::{Block, LockTime, Sequence};
use tempfile::tempdir;

use crate::support::miner::{ANYONE, Mined, empty_chain, out_point, output, transfer};
use crate::support::{Kernel, Manager, Setup};

const TRUNK: usize = 104;

/// Runs the same steps on Core and on the model, and returns the callbacks once they have agreed on each step.
fn agree(setup: Setup, steps: &[&[u8]], context: &str) -> Vec<String> {
    let folders = [tempdir().unwrap(), tempdir().unwrap()];
    let setup = Setup { in_memory: true, ..setup };
    let core = Manager::open(Kernel::core(), folders[0].path(), setup).unwrap();
    let model = Manager::open(Kernel::model(), folders[1].path(), setup).unwrap();
    let mut all_heard = vec![];
    for (number, step) in steps.iter().enumerate() {
        let [expected, found] = [&core, &model].map(|manager| {
            let answer = match step.len() {
                80 => format!("{:?}", manager.submit_header(step)),
                _ => format!("{:?}", manager.submit_block(step)),
            };
            // Which of several equal best headers Core turns to after an invalid block is arbitrary.
            let heard: Vec<_> = manager.heard().into_iter().filter(|line| !line.starts_with("header")).collect();
            (heard, answer, manager.tip(), manager.best_header_height(), manager.read_spent(manager.height()))
        });
        assert_eq!(found, expected, "{context}, step {number}");
        all_heard.extend(found.0);
    }
    all_heard
}

pub fn recent() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as u32 - 3600
}

/// A child of `parent` that may spend an early coinbase, which another block may have spent, and may be flawed.
pub fn random_child(parent: &Mined, trunk: &[Mined], tag: u8, rng: &mut Rng) -> Mined {
    let mut template = parent.template();
    template.coinbase.inputs[0].script.push(tag);
    let mut spend = transfer([trunk[rng.usize(1..8)].reward()], vec![output(1000, ANYONE), output(0, &[0x6a])]);
    match rng.u8(..24) {
        0 => template.coinbase.outputs[0].amount.0 += 50 * 100_000_000 + 1,
        1 => template.coinbase.inputs[0].script[1] ^= 1,
        2 => spend.inputs[0].script = vec![0x6a],
        3 => spend.inputs[0].sequence = Sequence(rng.u32(98..108)),
        4 => (spend.inputs[0].sequence, spend.lock_time) = (Sequence(0), LockTime(parent.height + rng.u32(..2))),
        5 => template.header.time = template.header.time.max(recent()),
        _ => {}
    }
    let spend = spend.build().unwrap();
    let child = transfer([out_point(&spend, 0)], vec![output(900, ANYONE)]).build().unwrap();
    template.with([spend, child].into_iter().take(rng.usize(..5).saturating_sub(2))).mine()
}

/// The same header with a witness that it does not commit to.
fn forgery_of(block: &Block) -> Block {
    let mut transactions = block.transactions().to_vec();
    let mut coinbase = Draft::from(&transactions[0]);
    coinbase.inputs[0].witness = vec![vec![1]];
    transactions[0] = coinbase.build().unwrap();
    Block::assemble(block.header(), &transactions).unwrap()
}

#[test]
fn random_trees_of_blocks_in_any_order_give_cores_answers_and_callbacks() {
    let trunk = empty_chain(TRUNK);
    let mut heard = vec![];
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut blocks = trunk[TRUNK - 2..].to_vec();
        for tag in 0..40 {
            let parent = &blocks[blocks.len().saturating_sub(rng.usize(1..=2 + seed as usize % 5))];
            blocks.push(random_child(parent, &trunk, tag, &mut rng));
        }
        let mut headers: Vec<Vec<u8>> = blocks.iter().map(|mined| mined.block.header().to_bytes().into()).collect();
        headers.truncate(rng.usize(..2 * headers.len()));
        let mut bodies: Vec<Vec<u8>> = blocks.iter().map(|mined| mined.block.bytes().into()).collect();
        let mut shuffled = bodies.clone();
        shuffled.extend(blocks.iter().step_by(5).map(|mined| forgery_of(&mined.block).bytes().into()));
        rng.shuffle(&mut shuffled);
        bodies.splice(..0, shuffled);

        let steps =
            trunk[1..].iter().map(|mined| mined.block.bytes()).chain(headers.iter().chain(&bodies).map(Vec::as_slice));
        heard.extend(agree(Setup::REGTEST, &steps.collect::<Vec<_>>(), &format!("seed {seed}")));
    }
    for sign in ["disconnected", "admitted", "MUTATED", "CONSENSUS", "CACHED_INVALID", "INVALID_PREV", "MISSING_PREV"] {
        assert!(heard.iter().any(|line| line.contains(sign)), "no tree led to {sign}");
    }
}

#[test]
fn worker_threads_find_the_one_bad_script_in_a_block() {
    let mut chain = empty_chain(100);
    let fund = transfer([chain[1].reward()], vec![output(1, ANYONE); 64]).build().unwrap();
    let mut spend = transfer((0..64).map(|index| out_point(&fund, index)), vec![output(1, ANYONE)]);
    let good = chain[100].template().with([fund.clone(), spend.build().unwrap()]).mine();
    spend.inputs[63].script = vec![0x6a];
    chain.extend([chain[100].template().with([fund, spend.build().unwrap()]).mine(), good]);

    let steps: Vec<_> = chain.iter().map(|mined| mined.block.bytes()).collect();
    let heard = agree(Setup { workers: 3, ..Setup::REGTEST }, &steps, "three workers");
    assert!(heard.iter().any(|line| line.starts_with(&format!("checked {} CONSENSUS", chain[101].block.hash()))));
    assert!(heard.iter().any(|line| line.starts_with(&format!("connected {}", chain[102].block.hash()))));
}

#[test]
fn a_long_invalid_chain_and_unknown_version_bits_raise_cores_warnings() {
    let mut chain = empty_chain(0);
    for _ in 0..440 {
        let mut template = chain.last().unwrap().template();
        (template.header.version, template.header.time) = (0x2000_0004, template.header.time.max(recent()));
        chain.push(template.mine());
    }
    let mut greedy = chain[440].template();
    greedy.coinbase.outputs[0].amount.0 += 1;
    let branch: Vec<_> =
        std::iter::successors(Some(greedy.mine()), |tip| Some(tip.template().mine())).take(8).collect();

    let mut steps: Vec<_> = chain.iter().map(|mined| mined.block.bytes()).collect();
    steps.extend(branch.iter().map(|mined| &mined.block.bytes()[..80]));
    steps.extend(branch.iter().rev().map(|mined| mined.block.bytes()));
    let heard = agree(Setup::REGTEST, &steps, "warnings");
    for warning in ["warning UNKNOWN_NEW_RULES_ACTIVATED", "warning LARGE_WORK_INVALID_CHAIN"] {
        assert!(heard.iter().any(|line| line.starts_with(warning)), "no {warning}");
    }
}
