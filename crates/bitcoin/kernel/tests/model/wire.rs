//! Seeded properties of the parser.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use fathomline_consensus::hash::{sha256, sha256d_each, sha256d_of};
use fathomline_consensus::transaction::{Draft, DraftInput};
use fathomline_consensus::{Block, Header, LockTime, OutPoint, Plain, Sequence, Transaction, Txid};
use fathomline_interface::ChainType;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::support::miner::output;
use crate::support::{Kernel, call};

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocated_by<T>(work: impl FnOnce() -> T) -> usize {
    let before = ALLOCATED.get();
    drop(work());
    ALLOCATED.get() - before
}

fn field() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![8 => vec(any::<u8>(), 0..6), 1 => (251..256usize).prop_map(|len| vec![0xac; len])]
}

fn draft() -> impl Strategy<Value = Draft> {
    let input = (0..2u8, select(&[0, 1, u32::MAX][..]), field(), any::<u32>(), vec(field(), 0..3));
    let input = input.prop_map(|(txid, index, script, sequence, witness)| DraftInput {
        out_point: OutPoint { txid: Txid([txid; 32]), index },
        script,
        sequence: Sequence(sequence),
        witness,
    });
    let amount = prop_oneof![0..1000i64, any::<i64>()];
    let outputs = vec((amount, field()).prop_map(|(amount, script)| output(amount, &script)), 0..4);
    (any::<u32>(), vec(input, 1..4), outputs, any::<u32>()).prop_map(|(version, inputs, outputs, lock_time)| Draft {
        version,
        inputs,
        outputs,
        lock_time: LockTime(lock_time),
    })
}

/// Replaces a few bytes, mostly by lengths at the edges of their encodings.
fn damaged(intact: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    const PATCHES: &[&[u8]] = &[
        &[],
        &[0],
        &[0, 0],
        &[0, 1],
        &[0, 2],
        &[1],
        &[0xfd, 1, 0],
        &[0xfd, 0xfd, 0],
        &[0xfd, 0xff, 0xff],
        &[0xfe, 0, 0, 0, 2],
        &[0xfe, 1, 0, 0, 2],
        &[0xff; 9],
    ];
    (intact, vec((any::<Index>(), 0..3usize, select(PATCHES)), 0..3)).prop_map(|(mut bytes, edits)| {
        for (place, removed, patch) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + removed), patch.iter().copied());
        }
        bytes
    })
}

fn block_bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(draft(), 0..3).prop_map(|drafts| {
        let transactions: Vec<_> = drafts.iter().map(|draft| draft.build().unwrap()).collect();
        Block::assemble(&Header::default(), &transactions).unwrap().bytes().to_vec()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_transaction_comes_back_from_its_bytes_and_from_no_prefix_of_them(draft in draft(), cut: Index) {
        let bytes = draft.encode();
        prop_assert_eq!(Draft::from(&Transaction::parse(&bytes, &mut Plain).unwrap()), draft);
        prop_assert!(Transaction::parse(&bytes[..cut.index(bytes.len())], &mut Plain).is_err());
    }

    #[test]
    fn a_damaged_transaction_gets_cores_answers(bytes in damaged(draft().prop_map(|draft| draft.encode()))) {
        let [core, model] = [Kernel::core(), Kernel::model()].map(|kernel| {
            let mut serialized = vec![];
            (kernel.transaction(&bytes, &mut serialized), serialized)
        });
        prop_assert_eq!(model, core);
        prop_assert!(allocated_by(|| Transaction::parse(&bytes, &mut Plain)) <= 3 * bytes.len());
    }

    #[test]
    fn a_transaction_is_the_same_apart_from_its_block(bytes in block_bytes()) {
        for tx in Block::parse(bytes, &mut Plain).unwrap().transactions() {
            let alone = tx.detached();
            prop_assert_eq!((Draft::from(&alone), alone.bytes(), alone.weight()), (Draft::from(tx), tx.bytes(), tx.weight()));
        }
    }

    #[test]
    fn a_damaged_block_parses_if_it_does_in_core(bytes in damaged(block_bytes())) {
        let [core, model] = [Kernel::core(), Kernel::model()].map(|kernel| {
            let block = call!(kernel, block_create(bytes.as_ptr().cast(), bytes.len()));
            let count = (!block.is_null()).then(|| call!(kernel, block_count_transactions(block)));
            call!(kernel, block_destroy(block));
            count
        });
        prop_assert_eq!(model, core);
    }
}

#[test]
fn hashing_in_pieces_and_side_by_side_gives_the_plain_hashes() {
    let mut rng = fastrand::Rng::with_seed(1);
    let bytes: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(400).collect();
    for count in (0..8).chain([2000, 2001]) {
        let in_pieces = |_| {
            let mut ends = [(); 3].map(|()| rng.usize(..=bytes.len()));
            ends.sort_unstable();
            [&bytes[..ends[0]], &bytes[ends[0]..ends[1]], &bytes[ends[1]..ends[2]]]
        };
        let messages: Vec<_> = (0..count).map(in_pieces).collect();
        let expected: Vec<_> = messages.iter().map(|pieces| sha256(&sha256(&pieces.concat()))).collect();
        assert_eq!(messages.iter().copied().map(sha256d_of).collect::<Vec<_>>(), expected);
        assert_eq!(sha256d_each(messages.into_iter()), expected);
    }
}

#[test]
fn a_huge_count_in_a_short_input_allocates_next_to_nothing() {
    const HUGE: &[u8] = &[0xfe, 0, 0, 0, 2];
    let one_input = [&[1][..], &[0; 41]].concat();
    let before_count =
        [vec![], [&[1][..], &[0; 36]].concat(), one_input.clone(), [&[0, 1][..], &one_input, &[0]].concat()];
    for before in before_count {
        let tx = [&[0; 4][..], &before, HUGE, &[0; 100]].concat();
        assert!(allocated_by(|| Transaction::parse(&tx, &mut Plain).unwrap_err()) <= tx.len());
    }
    let block = [&[0; 80][..], HUGE, &[0xff; 1000]].concat();
    assert!(allocated_by(|| Block::parse(&block[..], &mut Plain).unwrap_err()) <= 3 * block.len());

    let model = Kernel::model();
    let parameters = call!(model, chain_parameters_create(ChainType::REGTEST));
    assert_eq!(model.block(&block, parameters), None);
    call!(model, chain_parameters_destroy(parameters));
}
