//! Core's `tx_valid.json` and `tx_invalid.json`.

use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{Flags, OutPoint, Plain, Transaction};
use serde_json::Value;

use crate::support::Kernel;
use crate::support::miner::output;
use crate::vectors::{all_flag_sets, assemble, bytes, flags, list, load, text};

struct Vector {
    row: Value,
    tx: Transaction,
    spent: Vec<DraftOutput>,
}

impl Vector {
    fn all_in(file: &str) -> Vec<Self> {
        list(&load(file)).iter().filter(|row| row[0].is_array()).map(Self::read).collect()
    }

    fn read(row: &Value) -> Self {
        let tx = Transaction::parse(&bytes(&row[1]), &mut Plain).unwrap();
        let spent_by = |OutPoint { txid, index }| {
            let is_it = |given: &&Value| given[0] == txid.to_string() && given[1].as_i64().unwrap() as u32 == index;
            let given = list(&row[0]).iter().find(is_it);
            given.map_or_else(DraftOutput::default, |it| output(it[3].as_i64().unwrap_or(0), &assemble(text(&it[2]))))
        };
        Self { row: row.clone(), spent: tx.out_points().map(spent_by).collect(), tx }
    }

    fn passes(&self, kernel: Kernel, flags: Flags) -> bool {
        let spent: Vec<_> = self.spent.iter().map(DraftOutput::view).collect();
        kernel.transaction(self.tx.bytes(), &mut vec![]).unwrap().1
            && kernel.verify(self.tx.bytes(), &spent, 0..spent.len(), flags)
    }
}

#[test]
fn cores_valid_transactions_pass_under_every_flag_that_they_do_not_exclude() {
    let (model, vectors) = (Kernel::model(), Vector::all_in("tx_valid.json"));
    assert_eq!(vectors.len(), 121);
    for vector in vectors {
        let (excluded, _) = flags(&vector.row[2]);
        let allowed = all_flag_sets().filter(|flags| flags.0 & excluded.0 == 0).max_by_key(|flags| flags.0).unwrap();
        assert!(vector.passes(model, allowed), "{}", vector.row);
    }
}

#[test]
fn cores_invalid_transactions_fail_unless_only_policy_refuses_them() {
    let (core, model) = (Kernel::core(), Kernel::model());
    let (mut run, mut left_out) = (0, 0);
    for vector in Vector::all_in("tx_invalid.json") {
        let (flags, has_policy_flags) = flags(&vector.row[2]);
        if has_policy_flags && vector.passes(core, flags) {
            left_out += 1;
        } else {
            assert!(!vector.passes(model, flags), "{}", vector.row);
            run += 1;
        }
    }
    assert_eq!((run, left_out), (79, 14));
}

#[test]
fn cores_transaction_vectors_get_cores_verdict_under_all_96_sets_of_flags() {
    let (core, model) = (Kernel::core(), Kernel::model());
    let sets: Vec<Flags> = all_flag_sets().collect();
    for vector in ["tx_valid.json", "tx_invalid.json"].into_iter().flat_map(Vector::all_in) {
        for &flags in &sets {
            assert_eq!(vector.passes(model, flags), vector.passes(core, flags), "{flags:?}: {}", vector.row);
        }
    }
}
