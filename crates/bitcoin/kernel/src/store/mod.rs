//! What a chain keeps on disk: blocks, undo data, headers and its tip. All else is derived from them on opening.

mod frames;
mod records;
mod series;
mod tip;

use std::fs::{self, File};
use std::io;
use std::path::Path;

use fathomline_consensus::chain::Undo;
use fathomline_consensus::{Block, BlockHash, Header, Rules};
use foldhash::HashMap;
pub use frames::Frames;
use series::{Extent, Files, Series};
pub use series::{Location, Scan};
pub use tip::TipFile;

pub struct Store {
    blocks: Series,
    undo: Series,
    /// Absent if the tree is kept in memory only.
    headers: Option<Series>,
    block_locations: HashMap<BlockHash, Location>,
    undo_locations: HashMap<BlockHash, Location>,
    _lock: File,
}

/// A block or its undo data on disk. Reading it needs no store, and so no lock.
pub struct Stored {
    block: BlockHash,
    extent: Extent,
}

impl Store {
    /// Managers that only read what they wrote themselves may share a folder with each other.
    pub fn open(data: &Path, blocks: &Path, magic: [u8; 4], may_share: bool) -> io::Result<Self> {
        let refuse = |folder: &Path, why: &str| io::Error::other(format!("{} {why}", folder.display()));
        for (folder, sign) in [(blocks, "xor.dat"), (data, "blocks/index/CURRENT")] {
            if folder.join(sign).exists() {
                return Err(refuse(folder, "belongs to Bitcoin Core; give the model a folder of its own"));
            }
        }
        let lock = File::create(blocks.join(".lock"))?;
        let locked = if may_share { lock.try_lock_shared() } else { lock.try_lock() };
        locked.map_err(|_| refuse(blocks, "is in use by another chainstate manager"))?;
        Ok(Self {
            blocks: Series::open(Files::new(blocks, "blk", magic))?,
            undo: Series::open(Files::new(blocks, "rev", records::UNDO_TAG))?,
            headers: None,
            block_locations: HashMap::default(),
            undo_locations: HashMap::default(),
            _lock: lock,
        })
    }

    /// Starts to keep headers in `folder`, and gives `restore` each one that is there, and whether it is invalid.
    pub fn open_headers(&mut self, folder: &Path, wipe: bool, mut restore: impl FnMut(Header, bool)) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let files = Files::new(folder, "hdr", records::HEADER_TAG);
        if wipe {
            files.remove()?;
        }
        let mut scan = files.scan()?;
        while let Some((_, record)) = scan.next()? {
            records::decode_header(&record).into_iter().for_each(|(header, is_invalid)| restore(header, is_invalid));
        }
        self.headers.insert(Series::open(files)?).resume(&scan);
        Ok(())
    }

    pub fn scan_blocks(&self) -> io::Result<Scan> {
        self.blocks.files.scan()
    }

    /// Goes on from where a finished scan of the blocks ended, and finds their undo data.
    pub fn resume(&mut self, blocks: &Scan) -> io::Result<()> {
        self.blocks.resume(blocks);
        let mut scan = self.undo.files.scan()?;
        while let Some((location, record)) = scan.next()? {
            self.undo_locations.extend(records::owner_of_undo(&record).map(|block| (block, location)));
        }
        self.undo.resume(&scan);
        Ok(())
    }

    pub fn save_header(&mut self, header: &Header, is_invalid: bool) -> io::Result<()> {
        let append = |headers: &mut Series| headers.append(&records::encode_header(header, is_invalid)).map(drop);
        self.headers.as_mut().map_or(Ok(()), append)
    }

    /// Writes a block, unless it was `found` in these files.
    pub fn save_block(&mut self, block: &Block, found: Option<Location>) -> io::Result<()> {
        let location = found.map_or_else(|| self.blocks.append(block.bytes()), Ok)?;
        self.blocks.flush()?;
        self.block_locations.insert(block.hash(), location);
        Ok(())
    }

    pub fn find_block(&self, block: BlockHash) -> io::Result<Stored> {
        let location = self.block_locations.get(&block).ok_or_else(|| problem(block, "is not stored"))?;
        Ok(Stored { block, extent: self.blocks.files.find(*location) })
    }

    /// Only a block that met every rule has undo data.
    pub fn has_undo(&self, block: BlockHash) -> bool {
        self.undo_locations.contains_key(&block)
    }

    pub fn save_undo(&mut self, block: BlockHash, undo: &Undo) -> io::Result<()> {
        if !self.has_undo(block) {
            let location = self.undo.append(&records::encode_undo(block, undo))?;
            self.undo.flush()?;
            self.undo_locations.insert(block, location);
        }
        Ok(())
    }

    pub fn find_undo(&self, block: BlockHash) -> io::Result<Stored> {
        let location = self.undo_locations.get(&block).ok_or_else(|| problem(block, "has no undo data"))?;
        Ok(Stored { block, extent: self.undo.files.find(*location) })
    }

    pub fn flush_headers(&mut self) -> io::Result<()> {
        self.headers.as_mut().map_or(Ok(()), Series::flush)
    }

    /// Waits for the disk, unless the tree is in memory and so is not meant to be opened again.
    pub fn sync(&mut self) -> io::Result<()> {
        let Some(headers) = &mut self.headers else { return Ok(()) };
        [headers, &mut self.blocks, &mut self.undo].into_iter().try_for_each(Series::sync)
    }
}

impl Stored {
    pub fn read_block(&self, rules: &mut impl Rules) -> io::Result<Block> {
        let block = Block::parse(self.extent.read()?, rules).ok();
        block.filter(|block| block.hash() == self.block).ok_or_else(|| problem(self.block, "is damaged"))
    }

    /// For a block that will be judged: damage must not pass for a broken rule.
    pub fn read_intact_block(&self, rules: &mut impl Rules) -> io::Result<Block> {
        let block = self.read_block(rules)?;
        block.check_merkle_root(rules).map(|()| block).map_err(|_| problem(self.block, "is damaged"))
    }

    pub fn read_undo(&self) -> io::Result<Undo> {
        records::decode_undo(self.block, &self.extent.read()?)
            .ok_or_else(|| problem(self.block, "has damaged undo data"))
    }
}

fn problem(block: BlockHash, what: &str) -> io::Error {
    io::Error::other(format!("block {block} {what}"))
}
