//! Real headers and blocks, read from the folder that `--chain-data` names.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use fathomline_cases::Network;
use fathomline_consensus::{Block, Header, Plain};

use crate::block::{PUBLIC_NETWORKS, params};

/// Enough for mainnet's first changes of difficulty, and still one case of a second or so.
const MOST_HEADERS: usize = 40_320;
const MOST_BLOCKS: usize = 2_100;
const MOST_BYTES: u64 = 32 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct ChainDataError {
    pub path: PathBuf,
    pub cause: String,
}

/// One network's history, from its genesis block.
#[derive(Default)]
pub(super) struct RealChain {
    pub headers: Vec<Header>,
    pub blocks: Vec<Block>,
}

/// A chain for each of the public networks, perhaps an empty one.
#[derive(Default)]
pub(super) struct ChainData([RealChain; PUBLIC_NETWORKS.len()]);

fn failure(path: &Path, cause: impl ToString) -> ChainDataError {
    ChainDataError { path: path.to_owned(), cause: cause.to_string() }
}

fn headers(bytes: &[u8]) -> Result<RealChain, String> {
    let (headers, rest) = bytes.as_chunks();
    if !rest.is_empty() && headers.len() < MOST_HEADERS {
        return Err(format!("{} bytes are not a whole number of 80-byte headers", bytes.len()));
    }
    Ok(RealChain { headers: headers.iter().take(MOST_HEADERS).map(Header::from_bytes).collect(), blocks: Vec::new() })
}

fn blocks(mut bytes: &[u8]) -> Result<RealChain, String> {
    let (mut chain, read_whole) = (RealChain::default(), (bytes.len() as u64) < MOST_BYTES);
    while !bytes.is_empty() && chain.blocks.len() < MOST_BLOCKS {
        let record = bytes
            .split_first_chunk::<8>()
            .and_then(|([_, _, _, _, length @ ..], rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize));
        let height = chain.blocks.len();
        match record {
            Some((block, rest)) => {
                let block = Block::parse(block, &mut Plain)
                    .map_err(|refusal| format!("block {height} does not parse: {refusal}"))?;
                chain.headers.push(*block.header());
                chain.blocks.push(block);
                bytes = rest;
            }
            None if read_whole => return Err(format!("block {height} is cut short")),
            None => break,
        }
    }
    Ok(chain)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, ChainDataError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| failure(folder, error))?;
    files.sort();
    Ok(files)
}

impl ChainData {
    /// Reads `*.bin` and `*.dat` in the folder and in its `headers` and `chains`. A file's first header names its network.
    pub fn read(folder: &Path) -> Result<Self, ChainDataError> {
        let mut files = files_in(folder)?;
        for subfolder in ["headers", "chains"].map(|name| folder.join(name)).iter().filter(|path| path.is_dir()) {
            files.extend(files_in(subfolder)?);
        }
        let mut data = Self::default();
        for file in files {
            let parse = match file.extension().map(|extension| extension.to_ascii_lowercase()) {
                Some(extension) if extension == "bin" => headers,
                Some(extension) if extension == "dat" => blocks,
                _ => continue,
            };
            let mut bytes = Vec::new();
            File::open(&file)
                .and_then(|opened| opened.take(MOST_BYTES).read_to_end(&mut bytes))
                .map_err(|error| failure(&file, error))?;
            parse(&bytes).and_then(|chain| data.add(chain)).map_err(|cause| failure(&file, cause))?;
        }
        if data.0.iter().all(|chain| chain.headers.is_empty()) {
            return Err(failure(folder, "no chain data: expected headers/*.bin or chains/*.dat"));
        }
        Ok(data)
    }

    fn add(&mut self, chain: RealChain) -> Result<(), String> {
        let first = chain.headers.first().map(Header::hash);
        let network = PUBLIC_NETWORKS.iter().position(|network| Some(params(network).genesis_hash) == first);
        let known = &mut self.0[network.ok_or("does not start with the genesis block of a public network")?];
        if let Some(height) = chain.headers.windows(2).position(|pair| pair[1].previous != pair[0].hash()) {
            return Err(format!("header {} does not follow the one before it", height + 1));
        }
        if chain.headers.len() > known.headers.len() {
            known.headers = chain.headers;
        }
        if chain.blocks.len() > known.blocks.len() {
            known.blocks = chain.blocks;
        }
        Ok(())
    }

    pub fn of(&self, network: &Network) -> Option<&RealChain> {
        Some(&self.0[PUBLIC_NETWORKS.iter().position(|public| public == network)?])
    }
}
