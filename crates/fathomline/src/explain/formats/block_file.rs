//! A node's `blk*.dat`: blocks, each after its network's magic and its length.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::explain::arguments::{Kind, Network};
use crate::explain::document::Document;

/// `None` if it is no block file. Since version 28 Core masks these files with the key in `xor.dat` beside them.
pub fn read(stored: &[u8], folder: Option<&Path>) -> Result<Option<Vec<Document>>> {
    let key =
        folder.and_then(|folder| fs::read(folder.join("xor.dat")).ok()).and_then(|key| <[u8; 8]>::try_from(key).ok());
    for key in [[0; 8]].into_iter().chain(key) {
        let unmasked = |start: usize, length: usize| {
            let masked = stored.get(start..)?.get(..length)?;
            Some(masked.iter().zip(start..).map(|(byte, at)| byte ^ key[at % 8]).collect::<Vec<u8>>())
        };
        let has_magic = |network: &Network, at| unmasked(at, 4).is_some_and(|magic| magic == network.params().magic);
        let Some(network) = Network::value_variants().iter().find(|network| has_magic(network, 0)) else { continue };
        let (mut blocks, mut at) = (Vec::new(), 0);
        while has_magic(network, at) {
            let length = unmasked(at + 4, 4).and_then(|length| length.try_into().ok()).map(u32::from_le_bytes);
            let block = length.and_then(|length| unmasked(at + 8, length as usize));
            let block = block.with_context(|| format!("the block file ends within its block {}", blocks.len()))?;
            at += 8 + block.len();
            blocks.push(Document { network: Some(*network), ..Document::new(Kind::Block, block) });
        }
        // Core takes room ahead, and leaves it zero.
        let is_unused = |rest: &[u8]| rest.iter().all(|byte| *byte == 0);
        let rest_is_unused =
            is_unused(&stored[at..]) || unmasked(at, stored.len() - at).is_some_and(|rest| is_unused(&rest));
        ensure!(rest_is_unused, "the block file is damaged at byte {at}, after its block {}", blocks.len() - 1);
        return Ok(Some(blocks));
    }
    Ok(None)
}
