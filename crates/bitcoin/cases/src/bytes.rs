//! Byte strings that are hex in a file and raw between processes.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// In a file, a longer run of one byte is written as `BYTE*TIMES` between spaces.
const LONGEST_RUN: usize = 1 << 22;
const LONGEST: usize = 1 << 26;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    fn to_text(&self) -> String {
        let (mut text, mut written, mut at) = (String::new(), 0, 0);
        for run in self.chunk_by(|a, b| a == b) {
            if run.len() > LONGEST_RUN {
                text += &format!("{} {:02x}*{} ", hex::encode(&self[written..at]), run[0], run.len());
                written = at + run.len();
            }
            at += run.len();
        }
        text + &hex::encode(&self[written..])
    }

    fn from_text(text: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let mut bytes = Vec::new();
        for piece in text.split_whitespace() {
            let (pattern, times) = piece.split_once('*').unwrap_or((piece, "1"));
            let (pattern, times) = (hex::decode(pattern)?, times.parse::<usize>()?);
            if pattern.len().saturating_mul(times) > LONGEST - bytes.len() {
                return Err("a byte string is longer than the limit of 64 MiB".into());
            }
            bytes.extend(pattern.repeat(times));
        }
        Ok(Self(bytes))
    }
}

impl Deref for Bytes {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&hex::encode(&self.0))
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.to_text())
        } else {
            serializer.serialize_bytes(self)
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Self::from_text(&String::deserialize(deserializer)?).map_err(de::Error::custom)
        } else {
            deserializer.deserialize_byte_buf(Raw)
        }
    }
}

struct Raw;

impl de::Visitor<'_> for Raw {
    type Value = Bytes;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("bytes")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Bytes, E> {
        Ok(bytes.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_is_written_short_and_read_back_whole() {
        let bytes = Bytes([&[1, 2][..], &vec![0x5a; 5_000_000], &[3]].concat());
        assert_eq!(bytes.to_text(), "0102 5a*5000000 03");
        assert!(Bytes::from_text(&bytes.to_text()).unwrap() == bytes);
        assert!(Bytes::from_text("00*99999999999").is_err());
    }
}
