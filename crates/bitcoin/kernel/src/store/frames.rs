//! Files of frames: a four-byte tag, a 32-bit little-endian length, and that many bytes.

use std::fs::File;
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;

pub type Tag = [u8; 4];

pub const PREFIX_SIZE: usize = 8;

const LEAST_READ: usize = 1 << 16;

/// Reads the whole frames of one file, and skips whatever lies between them. The file may be a pipe.
pub struct Frames {
    /// Gone once it has ended.
    file: Option<File>,
    tag: Tag,
    lengths: RangeInclusive<usize>,
    buffer: Vec<u8>,
    /// How many bytes of the buffer are dealt with, and how many came before the buffer.
    used: usize,
    dropped: u64,
    /// Where the last whole frame ended.
    end: u64,
}

impl Frames {
    pub fn open(path: &Path, tag: Tag, lengths: RangeInclusive<usize>) -> io::Result<Self> {
        Ok(Self { file: Some(File::open(path)?), tag, lengths, buffer: Vec::new(), used: 0, dropped: 0, end: 0 })
    }

    /// The next frame's offset in the file, and its content.
    pub fn next(&mut self) -> io::Result<Option<(u64, Vec<u8>)>> {
        while let Some(&[a, b, c, d, e, f, g, h]) = self.peek(PREFIX_SIZE)? {
            let len = u32::from_le_bytes([e, f, g, h]) as usize;
            if [a, b, c, d] == self.tag
                && self.lengths.contains(&len)
                && let Some(frame) = self.peek(PREFIX_SIZE + len)?
            {
                let content = frame[PREFIX_SIZE..].to_vec();
                self.used += PREFIX_SIZE + len;
                self.end = self.dropped + self.used as u64;
                return Ok(Some((self.end - len as u64, content)));
            }
            self.used += 1;
        }
        Ok(None)
    }

    /// The size of a file that was read to its end, if nothing follows its last frame.
    pub fn clean_size(&self) -> Option<u64> {
        (self.end == self.dropped + self.buffer.len() as u64).then_some(self.end)
    }

    /// The next `count` bytes, if the file has them.
    fn peek(&mut self, count: usize) -> io::Result<Option<&[u8]>> {
        if let Some(file) = self.file.as_ref().filter(|_| self.used + count > self.buffer.len()) {
            self.buffer.drain(..self.used);
            (self.dropped, self.used) = (self.dropped + self.used as u64, 0);
            let wanted = LEAST_READ.max(count - self.buffer.len());
            if file.take(wanted as u64).read_to_end(&mut self.buffer)? < wanted {
                self.file = None;
            }
        }
        Ok(self.buffer[self.used..].get(..count))
    }
}
