//! The ledger's verdicts against those of Kaspa's validator, at the edge of every rule.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use fathomline_ledger::{Binding, Chain, Coin, Input, Keys, Lock, Origin, Output, Plan, Step};
use fathomline_validator::{Refusal, validate};
use kaspa_consensus_core::constants::{LOCK_TIME_THRESHOLD, MAX_SOMPI};
use kaspa_txscript::opcodes::codes::{OpFalse, OpTrue};

const KAS: u64 = 100_000_000;
const DAA: u64 = 400_000_000;
const TIME: u64 = 1_800_000_000_000;

fn coin(value: u64) -> Coin {
    let (lock, daa_score) = (Lock::Script(vec![0, 0, OpTrue]), DAA - 1_000);
    Coin { value, lock, covenant_id: vec![7; 32], daa_score, own: true, beside: None, outpoint: None, coinbase: false }
}

fn input(coin: usize) -> Input {
    Input { origin: Origin::Coin(coin), entry: 0, arguments: Vec::new(), sequence: 0, pushes: Vec::new() }
}

fn output(value: u64) -> Output {
    Output { value, lock: Lock::Script(vec![0, 0, OpTrue]), binding: None }
}

fn payment(inputs: usize, outputs: usize) -> Plan {
    let step = Step {
        version: 1,
        inputs: (0..inputs).map(input).collect(),
        outputs: vec![output(1_000 * KAS); outputs],
        lock_time: 0,
        payload: Vec::new(),
        subnetwork: Vec::new(),
        gas: 0,
        daa_score: DAA,
        time: TIME,
    };
    Plan { coins: vec![coin(2_000_000 * KAS); inputs], steps: vec![step], derived: Vec::new() }
}

fn near(rng: &mut Rng, edges: &[u64]) -> u64 {
    edges[rng.usize(..edges.len())].wrapping_add_signed(rng.i64(-1..=1))
}

fn push_to_an_edge(rng: &mut Rng, plan: &mut Plan) {
    let Plan { coins, steps, .. } = plan;
    let step = &mut steps[0];
    let (at, out) = (rng.usize(..step.inputs.len()), rng.usize(..step.outputs.len()));
    match rng.u8(..17) {
        0 => step.version = rng.u16(..3),
        1 => step.lock_time = near(rng, &[0, DAA, LOCK_TIME_THRESHOLD, TIME, 1 << 63]),
        2 => step.inputs.iter_mut().for_each(|input| input.sequence = u64::MAX),
        3 => step.inputs[at].sequence = near(rng, &[0, 1_000, 1 << 32, (1 << 62) + 1_000, 1 << 63]),
        4 | 5 => {
            step.subnetwork = vec![0; 20];
            step.subnetwork[[0, 0, 1, 3, 4, 19][rng.usize(..6)]] = rng.u8(..4);
            step.gas = rng.u64(..2);
        }
        6 => step.gas = near(rng, &[0]),
        7 => (coins[at].coinbase, coins[at].daa_score) = (true, near(rng, &[DAA - 1_000])),
        8 => coins[at].value = near(rng, &[2, 2_000_000, 1_000 * KAS, MAX_SOMPI, u64::MAX - 1]),
        9 => step.outputs[out].value = near(rng, &[1, 2_000_000, 8_000_000, 2_000_000 * KAS, MAX_SOMPI]),
        10 => step.inputs[at].origin = Origin::Coin(0),
        11 => step.outputs[out].binding = Some(Binding::Continues(at)),
        12 => step.outputs[out].binding = Some(Binding::Joins { input: at, group: rng.usize(..2) }),
        13 => step.outputs[out].lock = Lock::Script(vec![0; near(rng, &[10_002]) as usize]),
        14 => step.payload = vec![0; rng.usize(249_600..250_002)],
        15 => coins[at].lock = Lock::Script(vec![0, rng.u8(..2), OpFalse]),
        _ => {
            let bytes = vec![1; near(rng, &[249_000, 249_995]) as usize];
            coins[at].lock = Lock::Script(vec![0, 0]);
            step.inputs[at].arguments = vec![fathomline_ledger::Argument { bytes, signatures: Vec::new() }];
        }
    }
}

/// The name of the verdict that both give.
fn agreed(plan: &Plan, case: &str) -> String {
    let chain = Chain { programs: Vec::new(), keys: Arc::new(Keys::new(0)), cases: Arc::default() };
    let ours = chain.judge_last(plan).expect("the plan can be built");
    let theirs = validate(&ours.built.populated(), DAA, TIME, None);
    assert_eq!(ours.accepted(), theirs.is_ok(), "{case}: {:?} {:?} against {theirs:?}", ours.script, ours.node);
    match theirs {
        Ok(()) => "Accepted".into(),
        Err(Refusal::Rule(rule)) => format!("{rule:?}").chars().take_while(char::is_ascii_alphanumeric).collect(),
        Err(other) => format!("{other:?}"),
    }
}

#[test]
fn the_ledger_accepts_exactly_what_the_validator_accepts() {
    let verdicts = (0..3_000).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut plan = payment(rng.usize(1..4), rng.usize(1..4));
        (0..rng.usize(1..4)).for_each(|_| push_to_an_edge(&mut rng, &mut plan));
        agreed(&plan, &format!("seed {seed}"))
    });
    let seen: BTreeSet<String> = verdicts.collect();
    let expected = "Accepted HeavierThanABlock TooBigSignatureScript TooBigScriptPublicKey TxOutZero TxOutTooHigh \
        TotalTxOutTooHigh TxDuplicateInputs TxHasGas SubnetworksDisabled CoinbaseHasInputs UnknownTxVersion \
        CovenantBindingInV0 NotFinalized ImmatureCoinbaseSpend InputAmountOverflow InputAmountTooHigh SpendTooHigh \
        SequenceLockConditionsAreNotMet SignatureEmpty";
    let missed: Vec<&str> = expected.split(' ').filter(|verdict| !seen.contains(*verdict)).collect();
    assert!(missed.is_empty(), "no case ended in {missed:?}");
}

#[test]
fn a_transaction_has_1_to_1000_inputs_and_up_to_1000_outputs() {
    let cases = [
        (0, 0, "NoTxInputs"),
        (1, 0, "Accepted"),
        (1_000, 1, "Accepted"),
        (1_001, 1, "TooManyInputs"),
        (1, 1_000, "Accepted"),
        (1, 1_001, "TooManyOutputs"),
    ];
    for (inputs, outputs, verdict) in cases {
        assert_eq!(agreed(&payment(inputs, outputs), &format!("{inputs} to {outputs}")), verdict);
    }
}

/// The semantics bounds a payload by this.
#[test]
fn a_payload_of_250000_bytes_fits_in_no_block() {
    for (len, verdict) in [(249_000, "Accepted"), (250_000, "HeavierThanABlock")] {
        let mut plan = payment(1, 0);
        plan.steps[0].payload = vec![0; len];
        assert_eq!(agreed(&plan, &format!("{len} bytes")), verdict);
    }
}
