//! A sequence of transactions with every choice made, and nothing yet derived from the contract's bytecode.
//! Saved findings hold plans, so these types are a stored format.

use serde::{Deserialize, Serialize};

use crate::contract::Value;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The coins that exist beforehand.
    pub coins: Vec<Coin>,
    pub steps: Vec<Step>,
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

    pub fn last(&self) -> &Step {
        self.steps.last().expect("a plan that is judged has a step")
    }

    /// The unspent coins of the audited contract that no spender made for himself.
    pub fn live(&self) -> Vec<Origin> {
        let given = (0..self.coins.len()).filter(|&coin| !self.coins[coin].own).map(Origin::Coin);
        let made = self.steps.iter().enumerate();
        let made =
            made.flat_map(|(step, made)| (0..made.outputs.len()).map(move |index| Origin::Output { step, index }));
        let unspent =
            |origin: &Origin| self.steps.iter().flat_map(|step| &step.inputs).all(|input| input.origin != *origin);
        given.chain(made).filter(unspent).filter(|&origin| self.state(origin).is_some()).collect()
    }

    /// The state of an instance of the audited contract.
    pub fn state(&self, origin: Origin) -> Option<&[Value]> {
        self.lock(origin)?.state()
    }
}

impl Lock {
    /// The state, if this is an instance of the audited contract.
    pub fn state(&self) -> Option<&[Value]> {
        match self {
            Self::Program { program: 0, state } => Some(state),
            _ => None,
        }
    }
}

pub mod hex_each {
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
