//! A transaction's recipe, and its encoding, which may break the wire format on purpose.

use fathomline_consensus::wire::{MAX_SIZE, Sink};
use fathomline_consensus::{Plain, Transaction};
use serde::{Deserialize, Serialize};

use crate::blob::{Blob, Edit, edited};

/// A recipe that would be longer is not built.
const LONGEST: usize = MAX_SIZE as usize + (1 << 20);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub version: u32,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub lock_time: u32,
    /// Writes the marker and this flag, whether or not there is a witness.
    pub flag: Option<u8>,
    pub padding: Option<Padding>,
    pub odd_lengths: Vec<OddLength>,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// Cut or filled with zeros to 32 bytes.
    pub txid: Blob,
    pub index: u32,
    pub script: Blob,
    pub sequence: u32,
    /// Each item, and how often it stands there.
    pub witness: Vec<(Blob, u32)>,
    /// Each repetition spends the next index.
    pub times: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub amount: i64,
    pub script: Blob,
    pub times: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Padding {
    /// The first input's script grows until the size without witnesses is this.
    InputScript(u32),
    /// The same with the first output's script.
    OutputScript(u32),
    /// The first input gets a further witness item of this length.
    WitnessItem(u32),
}

/// A count or a length that is not written as it should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OddLength {
    /// Which of the transaction's counts and lengths, from zero.
    pub place: u32,
    /// In place of the true one.
    pub value: Option<u64>,
    /// 2, 4 or 8 bytes after the prefix. Any other width gives the shortest encoding.
    pub width: u8,
}

impl Default for Recipe {
    /// A valid transaction that is near no limit.
    fn default() -> Self {
        let (inputs, outputs) = (vec![Input::default()], vec![Output::default()]);
        Self {
            version: 1,
            inputs,
            outputs,
            lock_time: 0,
            flag: None,
            padding: None,
            odd_lengths: vec![],
            edits: vec![],
        }
    }
}

impl Default for Input {
    fn default() -> Self {
        Self {
            txid: Blob::repeat([1], 32),
            index: 0,
            script: Blob::default(),
            sequence: u32::MAX,
            witness: vec![],
            times: 1,
        }
    }
}

impl Input {
    pub fn coinbase(script_length: usize) -> Self {
        Self { txid: Blob::default(), index: u32::MAX, script: Blob::filled(script_length), ..Self::default() }
    }
}

impl Default for Output {
    fn default() -> Self {
        Self { amount: 1000, script: Blob::default(), times: 1 }
    }
}

impl Recipe {
    /// The recipe of the transaction at the start of `bytes`.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let tx = Transaction::parse(bytes, &mut Plain).ok()?;
        let inputs = tx.inputs().map(|input| Input {
            txid: Blob::of(input.out_point.txid.0),
            index: input.out_point.index,
            script: Blob::of(&*input.script),
            sequence: input.sequence.0,
            witness: input.witness.items().map(|item| (Blob::of(item), 1)).collect(),
            times: 1,
        });
        let outputs =
            tx.outputs().map(|output| Output { amount: output.amount.0, script: Blob::of(&*output.script), times: 1 });
        let (inputs, outputs) = (inputs.collect(), outputs.collect());
        Some(Self { version: tx.version(), inputs, outputs, lock_time: tx.lock_time().0, ..Self::default() })
    }

    pub fn encode(&self) -> Option<Vec<u8>> {
        let mut written = Encoder::new(self, 0).run()?;
        if let Some(Padding::InputScript(size) | Padding::OutputScript(size)) = self.padding {
            // The padding makes its own length longer, which the second round takes back.
            let mut padding: usize = 0;
            for _ in 0..2 {
                padding = padding.saturating_add_signed(size as isize - written.stripped_size as isize);
                written = Encoder::new(self, padding).run()?;
            }
        }
        Some(edited(written.bytes, &self.edits))
    }
}

struct Encoder<'a> {
    recipe: &'a Recipe,
    script_padding: usize,
    bytes: Vec<u8>,
    lengths: u32,
    stripped_size: usize,
}

impl<'a> Encoder<'a> {
    fn new(recipe: &'a Recipe, script_padding: usize) -> Self {
        Self { recipe, script_padding, bytes: Vec::with_capacity(256), lengths: 0, stripped_size: 0 }
    }

    fn run(mut self) -> Option<Self> {
        let recipe = self.recipe;
        let padded_item = if let Some(Padding::WitnessItem(length)) = recipe.padding { Some(length) } else { None };
        let has_witness = padded_item.is_some() || recipe.inputs.iter().any(|input| !input.witness.is_empty());
        let flag = recipe.flag.or(has_witness.then_some(1));
        self.bytes.put_u32(recipe.version);
        self.bytes.extend(flag.into_iter().flat_map(|flag| [0, flag]));
        self.inputs()?;
        self.outputs()?;
        self.stripped_size = self.bytes.len() + 4 - flag.map_or(0, |_| 2);
        if flag.is_some_and(|flag| flag & 1 == 1) {
            self.witnesses(padded_item)?;
        }
        self.bytes.put_u32(recipe.lock_time);
        Some(self)
    }

    fn inputs(&mut self) -> Option<()> {
        let recipe = self.recipe;
        let mut padding = matches!(recipe.padding, Some(Padding::InputScript(_))).then_some(self.script_padding);
        self.length(recipe.inputs.iter().map(|input| u64::from(input.times)).sum());
        for input in &recipe.inputs {
            let (mut txid, script) = (input.txid.bytes(), input.script.bytes());
            txid.resize(32, 0);
            for repetition in 0..input.times {
                self.bytes.put(&txid).put_u32(input.index.wrapping_add(repetition));
                self.sized(&script, padding.take().unwrap_or(0))?;
                self.bytes.put_u32(input.sequence);
            }
        }
        Some(())
    }

    fn outputs(&mut self) -> Option<()> {
        let recipe = self.recipe;
        let mut padding = matches!(recipe.padding, Some(Padding::OutputScript(_))).then_some(self.script_padding);
        self.length(recipe.outputs.iter().map(|output| u64::from(output.times)).sum());
        for output in &recipe.outputs {
            let script = output.script.bytes();
            for _ in 0..output.times {
                self.bytes.put(&output.amount.to_le_bytes());
                self.sized(&script, padding.take().unwrap_or(0))?;
            }
        }
        Some(())
    }

    fn witnesses(&mut self, mut padded_item: Option<u32>) -> Option<()> {
        for input in &self.recipe.inputs {
            let items: Vec<_> = input.witness.iter().map(|(item, times)| (item.bytes(), *times)).collect();
            let count: u64 = items.iter().map(|(_, times)| u64::from(*times)).sum();
            for _ in 0..input.times {
                self.length(count + u64::from(padded_item.is_some()));
                for (item, times) in &items {
                    (0..*times).try_for_each(|_| self.sized(item, 0))?;
                }
                if let Some(length) = padded_item.take() {
                    self.sized(&[], length as usize)?;
                }
            }
        }
        Some(())
    }

    fn sized(&mut self, bytes: &[u8], padding: usize) -> Option<()> {
        self.length((bytes.len() + padding) as u64);
        let end = Some(self.bytes.len() + bytes.len() + padding).filter(|end| *end <= LONGEST)?;
        self.bytes.put(bytes).resize(end, 0x61);
        Some(())
    }

    fn length(&mut self, length: u64) {
        let odd = self.recipe.odd_lengths.iter().find(|odd| odd.place == self.lengths);
        self.lengths += 1;
        let value = odd.and_then(|odd| odd.value).unwrap_or(length);
        match odd.map(|odd| odd.width) {
            Some(2) => self.bytes.put(&[0xfd]).put(&value.to_le_bytes()[..2]),
            Some(4) => self.bytes.put(&[0xfe]).put(&value.to_le_bytes()[..4]),
            Some(8) => self.bytes.put(&[0xff]).put(&value.to_le_bytes()),
            _ => self.bytes.put_size(value as usize),
        };
    }
}
