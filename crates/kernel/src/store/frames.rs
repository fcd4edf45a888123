//! Files of frames: a four-byte tag, a 32-bit little-endian length, and that many bytes.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

pub type Tag = [u8; 4];

pub const PREFIX_SIZE: u64 = 8;

/// Reads the whole frames of one file, and skips whatever lies between them.
pub struct Frames {
    reader: BufReader<File>,
    tag: Tag,
    max_len: u32,
    position: u64,
    file_size: u64,
    /// Where the last whole frame ended.
    end: u64,
}

impl Frames {
    pub fn open(path: &Path, tag: Tag, max_len: u32) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { file_size: file.metadata()?.len(), reader: BufReader::new(file), tag, max_len, position: 0, end: 0 })
    }

    /// The next frame's content, and its offset in the file.
    pub fn next(&mut self) -> io::Result<Option<(u64, Vec<u8>)>> {
        while let Some(room) = self.file_size.checked_sub(self.position + PREFIX_SIZE) {
            let mut prefix = [[0; 4]; 2];
            self.reader.read_exact(prefix.as_flattened_mut())?;
            let len = u32::from_le_bytes(prefix[1]);
            if prefix[0] == self.tag && len <= self.max_len && u64::from(len) <= room {
                let (offset, mut content) = (self.position + PREFIX_SIZE, vec![0; len as usize]);
                self.reader.read_exact(&mut content)?;
                self.position = offset + u64::from(len);
                self.end = self.position;
                return Ok(Some((offset, content)));
            }
            self.reader.seek_relative(1 - PREFIX_SIZE as i64)?;
            self.position += 1;
        }
        Ok(None)
    }

    /// The file's size, if its last frame has been read and nothing follows it.
    pub fn clean_size(&self) -> Option<u64> {
        (self.end == self.file_size).then_some(self.file_size)
    }
}
