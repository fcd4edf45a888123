//! Concrete transactions that spend a script written by hand or at random.

use std::sync::Arc;

use fastrand::Rng;
use fathomline_contract::{Count, Element, Entry, Program, Role, Slot, encode_number, push_prefix, split};
use fathomline_ledger::{
    Argument, Binding, Chain, Coin, Input, Keys, Lock, Origin, Outpoint, Output, Plan, Push, Signing, Step,
};
use fathomline_semantics::FIRST_DATE;
use kaspa_txscript::opcodes::codes::*;

pub const KAS: u64 = 100_000_000;
pub const DAA: u64 = 400_000_000;
pub const TIME: u64 = 1_800_000_000_000;
pub const IDS: [[u8; 32]; 2] = [[7; 32], [9; 32]];

#[derive(Clone)]
pub struct Case {
    pub chain: Chain,
    pub plan: Plan,
}

pub fn one_of<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

pub fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| if rng.bool() { one_of(rng, &[0, 0, 1, 0x7f, 0x80, 0xff]) } else { rng.u8(..) }).collect()
}

pub fn push(bytes: &[u8]) -> Vec<u8> {
    [&push_prefix(bytes.len()), bytes].concat()
}

pub fn slot(element: Element, count: Count) -> Slot {
    Slot { element, count, ..Slot::number("value") }
}

pub fn plain(bytes: &[u8]) -> Argument {
    Argument { bytes: bytes.to_vec(), signatures: Vec::new() }
}

pub fn signature(role: &str, ecdsa: bool, hash_type: u8) -> Argument {
    Argument { bytes: vec![0; 65], signatures: vec![Signing { at: 0, role: role.into(), ecdsa, hash_type, nonce: 0 }] }
}

pub fn to_key(key: &[u8]) -> Lock {
    Lock::Script([&[0, 0, OpData32], key, &[OpCheckSig]].concat())
}

/// `body` runs on the arguments, with its one field on the alternate stack.
pub fn program(field: Slot, arguments: Vec<Slot>, body: &[u8]) -> Arc<Program> {
    let width = field.width().expect("a field has a fixed width");
    let code = [&push(&vec![0; width])[..], &[OpToAltStack], body].concat();
    let ops = split(&code);
    Arc::new(Program {
        name: "Script".into(),
        role: Role::Audited,
        state: 0..ops[0].data.end,
        fields: vec![field],
        field_data: vec![ops[0].data.clone()],
        entries: vec![Entry { name: "spend".into(), line: 0, tag: Vec::new(), arguments, ops: 0..ops.len() }],
        checks: Vec::new(),
        code: code.into(),
        ops,
    })
}

impl Case {
    /// Spends program 0 alone, to a key. Program 1 accepts every spend.
    pub fn spending(arguments: Vec<(Slot, Argument)>, body: &[u8]) -> Self {
        let (slots, arguments): (Vec<_>, Vec<_>) = arguments.into_iter().unzip();
        let programs =
            vec![program(Slot::number("own"), slots, body), program(Slot::number("other"), Vec::new(), &[OpTrue])];
        let chain = Chain { programs, keys: Arc::new(Keys::new(0)), cases: Arc::default() };
        let step = Step {
            version: 1,
            inputs: Vec::new(),
            outputs: vec![Output { value: KAS, lock: to_key(&chain.keys.of("payee").public(false)), binding: None }],
            lock_time: 0,
            payload: Vec::new(),
            subnetwork: Vec::new(),
            gas: 0,
            daa_score: DAA,
            time: TIME,
        };
        let mut case = Self { chain, plan: Plan { steps: vec![step], ..Plan::default() } };
        case.add_input(Lock::Program { program: 0, state: vec![encode_number(5)] }, arguments);
        case
    }

    pub fn step(&mut self) -> &mut Step {
        &mut self.plan.steps[0]
    }

    pub fn add_input(&mut self, lock: Lock, arguments: Vec<Argument>) {
        let (origin, value, daa_score) = (Origin::Coin(self.plan.coins.len()), 100 * KAS, DAA - 1_000);
        let covenant_id = Vec::new();
        self.plan.coins.push(Coin {
            value,
            lock,
            covenant_id,
            daa_score,
            own: true,
            beside: None,
            outpoint: None,
            coinbase: false,
        });
        self.step().inputs.push(Input { origin, entry: 0, arguments, sequence: 0, pushes: Vec::new() });
    }

    pub fn add_plain_input(&mut self) {
        self.add_input(to_key(&self.chain.keys.of("payer").public(false)), vec![signature("payer", false, 1)]);
    }

    /// The position of the input that spends the first coin.
    pub fn own_input(&self) -> usize {
        self.plan.steps[0].inputs.iter().position(|input| input.origin == Origin::Coin(0)).expect("it is spent")
    }

    pub fn with_body(&self, body: &[u8]) -> Self {
        let (mut case, old) = (self.clone(), &self.chain.programs[0]);
        case.chain.programs[0] = program(old.fields[0].clone(), old.entries[0].arguments.clone(), body);
        case
    }

    /// Gives it other inputs and outputs, and every field a value that the node accepts.
    pub fn surround(&mut self, rng: &mut Rng) {
        let sibling = |rng: &mut Rng| Lock::Program { program: 1, state: vec![encode_number(rng.i64(-300..300))] };
        for _ in 0..rng.usize(..3) {
            if rng.bool() { self.add_plain_input() } else { self.add_input(sibling(rng), Vec::new()) }
        }
        for coin in &mut self.plan.coins {
            (coin.value, coin.daa_score) = (rng.u64(50 * KAS..1 << 59), DAA - rng.u64(1_000..5_000));
            coin.covenant_id = one_of(rng, &[&[][..], &IDS[0], &IDS[0], &IDS[1]]).to_vec();
            coin.coinbase = coin.covenant_id.is_empty() && rng.bool();
            let transaction = std::array::from_fn(|_| rng.u8(..));
            coin.outpoint = Some(Outpoint { transaction, index: one_of(rng, &[0, 1, 128, u32::MAX]) });
        }
        let Plan { coins, steps, .. } = &mut self.plan;
        let (step, all_final) = (&mut steps[0], rng.u8(..6) == 0);
        rng.shuffle(&mut step.inputs);
        for input in &mut step.inputs {
            input.sequence =
                if all_final { u64::MAX } else { one_of(rng, &[0, 3, 1_000, (1 << 40) + 2, 1 << 63, u64::MAX]) };
            let forms = [Push::Direct, Push::Data1, Push::Data2, Push::Data4, Push::Small];
            input.pushes = (0..input.arguments.len() + 2).map(|_| one_of(rng, &forms)).collect();
        }
        step.lock_time =
            one_of(rng, &if all_final { [DAA, 1 << 63, (1 << 63) + 1, u64::MAX] } else { [0, 3, DAA - 1, FIRST_DATE] });
        step.version = u16::from(rng.u8(..8) > 0);
        if step.version == 1 && rng.bool() {
            (step.subnetwork, step.gas) =
                ([&[0, 1, 0, 0x80][..], &[0; 16]].concat(), one_of(rng, &[0, 9, 1 << 63, u64::MAX]));
        }
        let len = one_of(rng, &[0, 4, 9, 40, 70]);
        step.payload = noise(rng, len);
        step.outputs.clear();
        for _ in 0..rng.usize(1..4) {
            let (word, input) = (noise(rng, 32), rng.usize(..step.inputs.len()));
            let lock = match rng.u8(..5) {
                0 => to_key(&word),
                1 => Lock::Script([&[0, 0, OpBlake2b, OpData32], &word[..], &[OpEqual]].concat()),
                2 => Lock::Script([&[0, 1, OpData32], &word[..], &[OpCheckSig]].concat()),
                3 => Lock::Script(word[..rng.usize(2..8)].to_vec()),
                _ => sibling(rng),
            };
            let has_id = matches!(step.inputs[input].origin, Origin::Coin(coin) if !coins[coin].covenant_id.is_empty());
            let (continues, starts) =
                (has_id.then_some(Binding::Continues(input)), Some(Binding::Joins { input, group: rng.usize(..2) }));
            let binding = one_of(rng, &[None, continues, continues, starts]).filter(|_| step.version == 1);
            step.outputs.push(Output { value: rng.u64(KAS..10 * KAS), lock, binding });
        }
    }

    /// Moves one thing that the node or a script may look at, often to the edge of a rule.
    pub fn mutate(&mut self, rng: &mut Rng) {
        let (stranger, Plan { coins, steps, .. }) = (self.chain.keys.even("stranger").public(false), &mut self.plan);
        let (step, nudge) = (&mut steps[0], rng.i64(-1..=1));
        let (input, output) = (rng.usize(..step.inputs.len()), rng.usize(..step.outputs.len().max(1)));
        let Origin::Coin(coin) = step.inputs[input].origin else { unreachable!("there is one step") };
        let fee = coins
            .iter()
            .map(|coin| coin.value)
            .sum::<u64>()
            .saturating_sub(step.outputs.iter().map(|output| output.value).sum());
        let near = |value: u64| value.saturating_add_signed(nudge);
        match (rng.u8(..13), step.outputs.get_mut(output)) {
            (0, _) => step.lock_time = near(one_of(rng, &[step.lock_time, step.daa_score, FIRST_DATE, step.time])),
            (1, _) => {
                let edges = [step.inputs[input].sequence, step.daa_score - coins[coin].daa_score, u64::MAX];
                step.inputs[input].sequence = near(one_of(rng, &edges));
            }
            (2, _) => step.version = rng.u16(..3),
            (3, _) => step.gas = 1,
            (4, _) => step.subnetwork = [&[rng.u8(..3), rng.u8(..2)][..], &[0; 17], &[rng.u8(..4) / 3]].concat(),
            (5, _) if coins[coin].covenant_id.is_empty() => {
                (coins[coin].coinbase, coins[coin].daa_score) =
                    (true, near(step.daa_score.saturating_sub(1_000)).min(step.daa_score));
            }
            (6, _) => {
                coins[coin].value =
                    near(one_of(rng, &[coins[coin].value, fathomline_semantics::MOST_SOMPI as u64])).max(1)
            }
            (7, Some(output)) => output.value = near(one_of(rng, &[0, output.value, output.value + fee])),
            (8, Some(output)) => output.value = near(output.value),
            (9, Some(output)) => output.lock = to_key(&stranger),
            (10, Some(output)) => output.binding = output.binding.xor(Some(Binding::Joins { input, group: 9 })),
            (11, Some(_)) => drop(step.outputs.remove(output)),
            _ => step.outputs.push(Output { value: KAS, lock: to_key(&stranger), binding: None }),
        }
    }
}
