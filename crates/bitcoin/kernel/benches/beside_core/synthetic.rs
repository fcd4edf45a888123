//! Worst cases, and regtest chains.

use fathomline_consensus::hash::{hash160, sha256};
use fathomline_consensus::script::opcode::*;
use fathomline_consensus::script::{HashType, Spending, Version, push_data, push_number, taproot};
use fathomline_consensus::transaction::{Draft, DraftOutput};
use fathomline_consensus::{Block, OutPoint, Plain, Script, Transaction, Txid};
use secp256k1::{Keypair, Message, ecdsa};

use crate::support::miner::{ANYONE, Mined, empty_chain, genesis, out_point, output, transfer};

fn unrelated(number: usize) -> OutPoint {
    OutPoint { txid: Txid(sha256(&number.to_le_bytes())), index: 0 }
}

fn key(number: usize) -> Keypair {
    Keypair::from_secret_bytes(sha256(&number.to_le_bytes())).unwrap()
}

pub fn shaped(inputs: usize, outputs: usize, script_size: usize, witness_items: usize) -> Transaction {
    let mut tx = transfer((0..inputs).map(unrelated), vec![output(1, &vec![OP_NOP.0; script_size]); outputs]);
    tx.inputs[0].witness = vec![vec![1]; witness_items];
    tx.build().unwrap()
}

pub fn crowded_block(count: usize) -> Block {
    let small = |number| transfer([unrelated(number)], vec![output(1, ANYONE)]).build().unwrap();
    genesis().template().with((0..count).map(small)).mine().block
}

/// A spend of a one-leaf taproot output.
fn tapscript(script: Vec<u8>) -> (Transaction, DraftOutput) {
    let internal_key = key(0).x_only_public_key().0.to_byte_array();
    let leaf = taproot::leaf_hash(taproot::TAPSCRIPT_LEAF_VERSION, Script(&script));
    let (output_key, is_odd) = taproot::output_key(&internal_key, Some(&leaf)).unwrap();
    let control = [&[taproot::TAPSCRIPT_LEAF_VERSION | u8::from(is_odd)], &internal_key[..]].concat();
    let mut tx = transfer([unrelated(0)], vec![output(1, ANYONE)]);
    tx.inputs[0].witness = vec![script, control];
    (tx.build().unwrap(), output(1, &[&[OP_1.0, 32], &output_key[..]].concat()))
}

pub fn nested_branches(depth: usize) -> (Transaction, DraftOutput) {
    tapscript([[OP_1.0, OP_IF.0].repeat(depth), vec![OP_1.0], vec![OP_ENDIF.0; depth]].concat())
}

pub fn rolls(count: usize) -> (Transaction, DraftOutput) {
    let mut roll = vec![];
    push_number(&mut roll, 998);
    roll.push(OP_ROLL.0);
    tapscript([vec![OP_1.0; 999], roll.repeat(count), vec![OP_2DROP.0; 499]].concat())
}

pub fn sums(count: usize) -> (Transaction, DraftOutput) {
    tapscript([vec![OP_1.0], [OP_3.0, OP_ADD.0].repeat(count)].concat())
}

pub fn hashes(count: usize) -> (Transaction, DraftOutput) {
    let mut item = vec![];
    push_data(&mut item, &[1; 520]);
    let round = [OP_RIPEMD160, OP_SHA1, OP_SHA256, OP_HASH160, OP_HASH256].map(|hash| [OP_DUP.0, hash.0, OP_DROP.0]);
    tapscript([item, round.as_flattened().repeat(count / 5)].concat())
}

/// After 101 blocks that fund them, `blocks` blocks in which each of `width` coins moves on to a new key.
pub fn busy_chain(blocks: usize, width: usize, signed: bool) -> Vec<Mined> {
    let coin = |owner: usize| match signed {
        true => output(1000, &[&[OP_0.0, 20], &hash160(&key(owner).public_key().serialize())[..]].concat()),
        false => output(1000, &[&[OP_0.0, 32], &sha256(ANYONE)[..]].concat()),
    };
    let mut chain = empty_chain(100);
    let fund = transfer([chain[1].reward()], (0..width).map(coin).collect()).build().unwrap();
    let mut unspent: Vec<_> = (0..width).map(|index| out_point(&fund, index)).collect();
    chain.push(chain[100].template().with([fund]).mine());
    for round in 0..blocks {
        let pass_on = |(owner, spent): (usize, &OutPoint)| {
            let mut tx = transfer([*spent], vec![coin(owner + width)]);
            tx.inputs[0].witness = if signed {
                sign(&tx, &coin(owner), Version::WitnessV0, &key(owner)).concat()
            } else {
                vec![ANYONE.into()]
            };
            tx.build().unwrap()
        };
        let transactions: Vec<_> = (round * width..).zip(&unspent).map(pass_on).collect();
        unspent = transactions.iter().map(|tx| out_point(tx, 0)).collect();
        chain.push(chain.last().unwrap().template().with(transactions).mine());
    }
    chain
}

fn key_hash_script(key: &Keypair) -> Vec<u8> {
    [&[OP_DUP.0, OP_HASH160.0, 20][..], &hash160(&key.public_key().serialize()), &[OP_EQUALVERIFY.0, OP_CHECKSIG.0]]
        .concat()
}

/// The signature and the key for each input, all of which spend outputs like `spent`.
fn sign(tx: &Draft, spent: &DraftOutput, version: Version, key: &Keypair) -> Vec<Vec<Vec<u8>>> {
    let (tx, code) = (tx.build().unwrap(), key_hash_script(key));
    let spending = Spending::new(&tx, vec![spent.view(); tx.input_count()]);
    let sign_input = |index| {
        let digest = spending.spend(index).ecdsa_sighash(version, Script(&code), HashType(1), &mut Plain);
        let signature = ecdsa::sign(Message::from_digest(digest), &key.secret_key()).serialize_der();
        vec![[&signature[..], &[1]].concat(), key.public_key().serialize().into()]
    };
    (0..tx.input_count()).map(sign_input).collect()
}

/// One transaction that spends `count` outputs of one key.
pub fn sweep(count: usize, is_segwit: bool) -> (Transaction, DraftOutput) {
    let script = key_hash_script(&key(0));
    let (spent, version) = match is_segwit {
        true => (output(1, &[&[OP_0.0], &script[2..23]].concat()), Version::WitnessV0),
        false => (output(1, &script), Version::Legacy),
    };
    let mut tx = transfer((0..count).map(unrelated), vec![output(1, ANYONE)]);
    for (items, input) in sign(&tx, &spent, version, &key(0)).into_iter().zip(&mut tx.inputs) {
        match is_segwit {
            true => input.witness = items,
            false => items.iter().for_each(|item| push_data(&mut input.script, item)),
        }
    }
    (tx.build().unwrap(), spent)
}

pub fn growing_chain(blocks: usize, coins_each: usize) -> Vec<Mined> {
    let next = |parent: &Mined| {
        let mut template = parent.template();
        template.coinbase.outputs = vec![output(1, &[&[OP_0.0, 20], &[7; 20][..]].concat()); coins_each];
        Some(template.mine())
    };
    std::iter::successors(Some(genesis()), next).take(blocks + 1).collect()
}
