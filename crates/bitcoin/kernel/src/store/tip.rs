//! The tip at which a chain was last closed. Up to there, its owner has heard of every block.

use std::path::{Path, PathBuf};
use std::{fs, io};

use fathomline_consensus::BlockHash;

use super::records;

pub struct TipFile(PathBuf);

impl TipFile {
    pub fn open(folder: &Path, wipe: bool) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let path = folder.join("tip.dat");
        if wipe {
            fs::write(&path, [])?;
        }
        Ok(Self(path))
    }

    /// Without an intact file, every block is connected and announced again.
    pub fn read(&self) -> Option<BlockHash> {
        records::decode_tip(&fs::read(&self.0).ok()?)
    }

    pub fn write(&self, tip: BlockHash) -> io::Result<()> {
        fs::write(&self.0, records::encode_tip(tip))
    }
}
