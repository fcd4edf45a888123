//! A sequence of transactions with every choice made, and nothing yet derived from the contract's bytecode.
//! Saved findings hold plans, so these types are a stored format.

use fathomline_contract::Value;
use serde::{Deserialize, Serialize};

use crate::Algorithm;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The coins that exist beforehand.
    pub coins: Vec<Coin>,
    pub steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<Derived>,
}

/// Bytes that stand somewhere in the plan, and how they come about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Derived {
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
    pub from: Recipe,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipe {
    Hash {
        algorithm: Algorithm,
        #[serde(with = "hex")]
        key: Vec<u8>,
        #[serde(with = "hex")]
        preimage: Vec<u8>,
    },
    /// Of a message, where a [`Signing`] is of the transaction.
    Signature {
        role: String,
        #[serde(with = "hex")]
        digest: Vec<u8>,
        ecdsa: bool,
        nonce: u8,
    },
    TransactionId {
        step: usize,
    },
    CovenantId {
        step: usize,
        output: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coin {
    pub value: u64,
    pub lock: Lock,
    #[serde(with = "hex")]
    pub covenant_id: Vec<u8>,
    pub daa_score: u64,
    /// The spender made it, from his own funds.
    pub own: bool,
    /// It is the next output of the transaction that made this other coin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beside: Option<usize>,
    /// Where it was made, if a script looks at that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outpoint: Option<Outpoint>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub coinbase: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outpoint {
    #[serde(with = "hex")]
    pub transaction: [u8; 32],
    pub index: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lock {
    /// Pay to the hash of one of the deployment's programs.
    Program {
        program: usize,
        #[serde(with = "hex_each")]
        state: Vec<Value>,
    },
    /// A script public key, with its version in front.
    Script(#[serde(with = "hex")] Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Coin(usize),
    Output { step: usize, index: usize },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub version: u16,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub lock_time: u64,
    #[serde(with = "hex")]
    pub payload: Vec<u8>,
    /// Empty for the native one.
    #[serde(default, with = "hex", skip_serializing_if = "Vec::is_empty")]
    pub subnetwork: Vec<u8>,
    #[serde(default)]
    pub gas: u64,
    /// The DAA score and the median time of the block that takes it.
    pub daa_score: u64,
    pub time: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub origin: Origin,
    pub entry: usize,
    pub arguments: Vec<Argument>,
    pub sequence: u64,
    /// How the arguments, the entrypoint's tag and the script are pushed. Where it is empty, an argument of open
    /// length has a length of two bytes in front, and all else the shortest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pushes: Vec<Push>,
}

/// A way to put bytes on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Push {
    /// The opcode is the length.
    Direct,
    Data1,
    Data2,
    Data4,
    /// The opcode is the value, which is -1 or 1 to 16.
    Small,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    #[serde(with = "hex")]
    pub bytes: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<Signing>,
}

/// A signature of the transaction, to be written into an argument at offset `at`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signing {
    pub at: usize,
    pub role: String,
    pub ecdsa: bool,
    #[serde(default = "all_inputs_and_outputs")]
    pub hash_type: u8,
    /// Tells apart two signatures by one key.
    #[serde(default)]
    pub nonce: u8,
}

fn all_inputs_and_outputs() -> u8 {
    1
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub value: u64,
    pub lock: Lock,
    pub binding: Option<Binding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    /// It carries on the covenant id of this input.
    Continues(usize),
    /// It starts a covenant id of its own.
    Starts,
    /// It starts one, which this input authorises, together with the other outputs of the same group.
    Joins { input: usize, group: usize },
}

impl Plan {
    pub fn lock(&self, origin: Origin) -> Option<&Lock> {
        match origin {
            Origin::Coin(coin) => self.coins.get(coin).map(|coin| &coin.lock),
            Origin::Output { step, index } => self.steps.get(step)?.outputs.get(index).map(|output| &output.lock),
        }
    }

    pub fn value(&self, origin: Origin) -> u64 {
        match origin {
            Origin::Coin(coin) => self.coins[coin].value,
            Origin::Output { step, index } => self.steps[step].outputs[index].value,
        }
    }
}

mod hex_each {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(values: &[Vec<u8>], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(values.iter().map(hex::encode))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<u8>>, D::Error> {
        Vec::<String>::deserialize(deserializer)?
            .iter()
            .map(|text| hex::decode(text).map_err(D::Error::custom))
            .collect()
    }
}
