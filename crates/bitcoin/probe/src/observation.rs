//! What a kernel answered to a case, and where two answers differ.

use std::fmt::Write;
use std::hash::{BuildHasher, Hasher};

use foldhash::quality::{FixedState, FoldHasher};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::field::Field;
use crate::trace::Trace;

/// A longer byte string stands in a text as its hash.
const LONGEST_SHOWN: usize = 1 << 20;
const LONGEST_REASON: usize = 400;

/// How much of each answer is kept. Only observations of the same detail compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// A digest of each answer.
    Brief,
    /// The same, with the features that this kernel had not reached before.
    Feedback,
    /// Each answer as text.
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Value {
    Code(i64),
    Digest(u64),
    /// Decimal numbers and hex, with commas between them. An empty byte string is `-`.
    Text(String),
}

impl Value {
    pub fn code(&self) -> Option<i64> {
        if let Self::Code(code) = self { Some(*code) } else { None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    /// One for each step of a chain case, and otherwise one. Opening a chain belongs to its first step.
    pub steps: Vec<Answers>,
    /// Feedback for the fuzzer.
    pub features: Vec<u32>,
}

/// A kernel abstains from the fields that are absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answers {
    /// Sorted by field.
    values: Vec<(Field, Value)>,
    /// Empty unless the kernel is the model.
    pub trace: Trace,
    /// Why it refused, in the kernel's own words. It is not compared.
    pub reason: Option<String>,
}

/// One field on which two kernels disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub step: usize,
    pub field: Field,
    pub subject: Value,
    pub reference: Value,
}

/// Two observations side by side.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// A bit for each field that both kernels answered, by its place in [`Field::ALL`].
    pub compared: u64,
    /// The first difference in each field, without those that another explains.
    pub differences: Vec<Difference>,
}

const _: () = assert!(Field::ALL.len() <= u64::BITS as usize);

impl Observation {
    pub fn get(&self, step: usize, field: Field) -> Option<&Value> {
        self.steps.get(step)?.get(field)
    }

    pub fn trace(&self, step: usize) -> Option<&Trace> {
        self.steps.get(step).map(|answers| &answers.trace)
    }

    /// Whether the case, or a chain's last step, parsed. A header always does.
    pub fn parsed(&self) -> bool {
        self.steps.last().is_some_and(|answers| answers.get(Field::Parsed) != Some(&Value::Code(0)))
    }

    /// The verdict on the case, or on a chain's last step. `None` if the kernel abstained.
    pub fn accepted(&self) -> Option<bool> {
        self.steps.last()?.accepted()
    }

    /// Whether a chain did not open, or the kernel reported a fatal error on it, as it does when it cannot write.
    pub fn reports_errors(&self) -> bool {
        let code = |answers: &Answers, field| answers.get(field).and_then(Value::code);
        self.steps.iter().any(|it| code(it, Field::Opened) == Some(0) || code(it, Field::Errors) > Some(0))
    }

    pub fn compare(&self, reference: &Self) -> Comparison {
        let mut comparison = Comparison::default();
        for (step, (ours, theirs)) in self.steps.iter().zip(&reference.steps).enumerate() {
            let mut differing: Vec<Field> = Vec::new();
            for &(field, ref subject) in &ours.values {
                let Some(reference) = theirs.get(field) else { continue };
                comparison.compared |= 1 << field as u32;
                if subject == reference {
                    continue;
                }
                let explained = differing.iter().any(|earlier| earlier.explains(field));
                if !explained && comparison.differences.iter().all(|earlier| earlier.field != field) {
                    let (subject, reference) = (subject.clone(), reference.clone());
                    comparison.differences.push(Difference { step, field, subject, reference });
                }
                differing.push(field);
            }
            if differing.iter().any(|field| field.forks_chain()) {
                break;
            }
        }
        comparison
    }
}

impl Answers {
    /// The verdict on a transaction or a spend, and nothing else.
    pub fn verdict(valid: bool, reason: Option<String>) -> Self {
        Self { values: vec![(Field::Valid, Value::Code(valid.into()))], reason, ..Self::default() }
    }

    /// Keeps the start of it, as one line.
    pub(crate) fn set_reason(&mut self, reason: &str) {
        let words = reason.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        self.reason = Some(words.collect::<Vec<_>>().join(" ").chars().take(LONGEST_REASON).collect());
        self.reason.take_if(|reason| reason.is_empty());
    }

    pub fn get(&self, field: Field) -> Option<&Value> {
        let found = self.values.binary_search_by_key(&field, |(field, _)| *field).ok()?;
        Some(&self.values[found].1)
    }

    pub fn accepted(&self) -> Option<bool> {
        let code = |field| self.get(field).and_then(Value::code);
        if code(Field::Parsed) == Some(0) {
            return Some(false);
        }
        code(Field::Valid).or(code(Field::Accepted)).map(|verdict| verdict == 1)
    }

    pub(crate) fn set(&mut self, field: Field, value: Value) {
        match self.values.binary_search_by_key(&field, |(field, _)| *field) {
            Ok(found) => self.values[found].1 = value,
            Err(place) => self.values.insert(place, (field, value)),
        }
    }

    pub(crate) fn set_code(&mut self, field: Field, code: impl Into<i64>) {
        self.set(field, Value::Code(code.into()));
    }
}

/// A value in the making.
pub(crate) enum Items {
    Digest(FoldHasher<'static>),
    Text(String),
}

impl Items {
    pub fn new(detail: Detail) -> Self {
        match detail {
            Detail::Brief | Detail::Feedback => Self::Digest(FixedState::default().build_hasher()),
            Detail::Full => Self::Text(String::new()),
        }
    }

    pub fn number(&mut self, number: impl Into<i64>) {
        match self {
            Self::Digest(hasher) => hasher.write_i64(number.into()),
            Self::Text(text) => write!(text, "{},", number.into()).expect("a string grows"),
        }
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        match self {
            Self::Digest(hasher) => {
                hasher.write_usize(bytes.len());
                hasher.write(bytes);
            }
            Self::Text(text) if bytes.is_empty() => text.push_str("-,"),
            Self::Text(text) if bytes.len() > LONGEST_SHOWN => {
                write!(text, "sha256:{},", hex::encode(Sha256::digest(bytes))).expect("a string grows");
            }
            Self::Text(text) => text.extend([&hex::encode(bytes), ","]),
        }
    }

    /// Stands where a kernel gave no data, such as a null pointer.
    pub fn word(&mut self, word: &str) {
        match self {
            Self::Digest(hasher) => hasher.write(word.as_bytes()),
            Self::Text(text) => text.extend([word, ","]),
        }
    }

    pub fn finish(self) -> Value {
        match self {
            Self::Digest(hasher) => Value::Digest(hasher.finish()),
            Self::Text(mut text) => {
                text.pop();
                Value::Text(text)
            }
        }
    }
}
