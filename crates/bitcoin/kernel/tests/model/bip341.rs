//! BIP 341's wallet vectors, as Core ships them.

use fathomline_consensus::hash::Hash;
use fathomline_consensus::script::{HashType, Spending, TaprootSigning, taproot};
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{Flags, Plain, Script, Transaction};
use serde_json::Value;

use crate::support::Kernel;
use crate::support::miner::output;
use crate::vectors::{bytes, list, load};

fn root_of(tree: &Value) -> Hash {
    match tree {
        Value::Array(pair) => taproot::branch_hash(&root_of(&pair[0]), &root_of(&pair[1])),
        leaf => taproot::leaf_hash(leaf["leafVersion"].as_u64().unwrap() as u8, Script(&bytes(&leaf["script"]))),
    }
}

#[test]
fn the_seven_script_trees_give_their_output_keys() {
    let vectors = load("bip341_wallet_vectors.json");
    assert_eq!(list(&vectors["scriptPubKey"]).len(), 7);
    for vector in list(&vectors["scriptPubKey"]) {
        let (internal_key, tree) = (bytes(&vector["given"]["internalPubkey"]), &vector["given"]["scriptTree"]);
        let root = (!tree.is_null()).then(|| root_of(tree));
        let (key, _) = taproot::output_key(&internal_key.try_into().unwrap(), root.as_ref()).unwrap();
        assert_eq!(key[..], bytes(&vector["intermediary"]["tweakedPubkey"]));
    }
}

#[test]
fn the_seven_key_path_spends_give_their_signature_hashes_and_verify() {
    let vectors = load("bip341_wallet_vectors.json");
    let [vector] = list(&vectors["keyPathSpending"]) else { panic!("there is one transaction") };
    let read = |spent: &Value| output(spent["amountSats"].as_i64().unwrap(), &bytes(&spent["scriptPubKey"]));
    let spent: Vec<_> = list(&vector["given"]["utxosSpent"]).iter().map(read).collect();
    let spent: Vec<_> = spent.iter().map(DraftOutput::view).collect();
    let tx = Transaction::parse(&bytes(&vector["auxiliary"]["fullySignedTx"]), &mut Plain).unwrap();
    assert!(Kernel::model().verify(tx.bytes(), &spent, 0..spent.len(), Flags::ALL));

    let spending = Spending::new(&tx, spent);
    assert_eq!(list(&vector["inputSpending"]).len(), 7);
    for input in list(&vector["inputSpending"]) {
        let [index, hash_type] = ["txinIndex", "hashType"].map(|field| input["given"][field].as_u64().unwrap());
        let digest =
            spending.spend(index as usize).taproot_sighash(HashType(hash_type as u32), &TaprootSigning::default());
        assert_eq!(digest.unwrap()[..], bytes(&input["intermediary"]["sigHash"]));
    }
}
