//! Properties of the line protocol.

use fathomline_cases::{Case, Target};
use fathomline_probe::protocol::{self, Reply};
use fathomline_probe::{Detail, Field, KernelSpec, Observation, Probe, Shape, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// One input with a witness, and one output.
fn transaction() -> impl Strategy<Value = Vec<u8>> {
    let sized =
        || prop::collection::vec(any::<u8>(), 0..40).prop_map(|bytes| [vec![bytes.len() as u8], bytes].concat());
    (any::<[u8; 32]>(), any::<[u8; 4]>(), any::<i64>(), [sized(), sized(), sized(), sized()]).prop_map(
        |(txid, word, amount, [input, output, first, second])| {
            let start = [&word[..], &[0, 1, 1], &txid, &word, &input, &word];
            [&start[..], &[&[1], &amount.to_le_bytes(), &output, &[2], &first, &second, &word]].concat().concat()
        },
    )
}

/// What an adapter that agrees with `seen` would say.
fn words(seen: &Observation) -> Vec<String> {
    let word = |field: &Field| match seen.get(0, *field)? {
        Value::Code(code) => Some(format!("{field}={code}")),
        Value::Text(text) => Some(format!("{field}={text}")),
        Value::Digest(_) => None,
    };
    Field::ALL.iter().filter(|field| field.shape() != Shape::Handles).filter_map(word).collect()
}

fn heard(line: &str) -> Observation {
    let Reply::Ok(words) = Reply::of(line) else { panic!("{line} is no answer") };
    Observation { steps: vec![protocol::answers(words, Target::Tx, Detail::Brief).unwrap()], features: vec![] }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn cores_answers_survive_the_protocol_in_any_order_case_and_spacing(
        tx in transaction(), turn in 0..16usize, gap in "[ \t]{1,3}", end in "\r?\n", upper: bool
    ) {
        let mut core = Probe::open(&KernelSpec::Core, &std::env::temp_dir()).unwrap();
        let [full, brief] = [Detail::Full, Detail::Brief].map(|detail| core.observe(&Case::Tx(tx.clone().into()), detail).unwrap());
        let mut words = words(&full);
        words.rotate_left(turn);
        let line = format!("\u{feff}ok{gap}{}{end}", words.join(&gap));
        let comparison = heard(&if upper { line.to_uppercase() } else { line }).compare(&brief);
        prop_assert_eq!((comparison.differences, comparison.compared.count_ones() as usize), (vec![], words.len()));
    }

    #[test]
    fn lists_compare_equal_only_if_they_are(
        ours in prop::collection::vec("-|(00|01){1,2}", 0..3), theirs in prop::collection::vec("-|(00|01){1,2}", 0..3)
    ) {
        let [left, right] = [&ours, &theirs].map(|items| heard(&format!("ok witness-items={}", items.join(","))));
        prop_assert_eq!(left.compare(&right).differences.is_empty(), ours == theirs);
    }

    #[test]
    fn any_reply_is_read_or_refused_in_a_short_message(words in "((valid|txid|amounts|tip|\\PC{0,90})=?[-0-9a-f,é]{0,90} ?){0,4}") {
        for target in Target::ALL {
            let refusal = protocol::answers(&words, target, Detail::Full).err().or(protocol::abilities(&words).err());
            prop_assert!(refusal.is_none_or(|message| message.chars().count() < 120));
        }
    }
}

#[test]
fn the_manual_names_every_field_that_an_adapter_may_give() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/protocol.md")).unwrap();
    for field in Field::ALL {
        assert_eq!(manual.contains(&format!("`{field}`")), field.shape() != Shape::Handles, "{field}");
    }
}
