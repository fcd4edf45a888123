//! Hands blocks over as a network of honest peers would in the end: whole, each once, and parents first.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fathomline_cases::Step;
use fathomline_consensus::chain::Entry;
use fathomline_consensus::{BlockHash, Header, Network, Params};

use crate::dates::FIRST_BLOCK_TIME;
use crate::mining::block_on;

pub fn header_of(step: &Step) -> Option<Header> {
    let (Step::Block(bytes) | Step::Header(bytes)) = step else { return None };
    bytes.first_chunk().map(Header::from_bytes)
}

/// Leaves out headers, repeats, and blocks whose parent never comes and is not `known`. A damaged copy of a block is
/// no repeat, and children wait for the last copy.
pub fn in_order(steps: &[Step], known: impl Fn(&BlockHash) -> bool) -> Vec<Step> {
    let mut seen = HashSet::new();
    let blocks = steps.iter().filter(|step| matches!(step, Step::Block(_)) && seen.insert(*step));
    let blocks: Vec<_> = blocks.filter_map(|step| Some((header_of(step)?, step))).collect();
    let mut copies_to_come: HashMap<BlockHash, usize> = HashMap::new();
    blocks.iter().for_each(|(header, _)| *copies_to_come.entry(header.hash()).or_default() += 1);

    let (mut ordered, mut waiting) = (Vec::new(), HashMap::<BlockHash, Vec<_>>::new());
    for block in blocks {
        let mut ready = vec![block];
        while let Some((header, step)) = ready.pop() {
            let parent = header.previous;
            if !copies_to_come.get(&parent).map_or_else(|| known(&parent), |copies| *copies == 0) {
                waiting.entry(parent).or_default().push((header, step));
                continue;
            }
            ordered.push(step.clone());
            let hash = header.hash();
            copies_to_come.entry(hash).and_modify(|copies| *copies -= 1);
            ready.extend(waiting.remove(&hash).into_iter().flatten().rev());
        }
    }
    ordered
}

/// The steps in order, and then plain blocks on `chosen` until no other regtest branch is as long.
pub fn with_longest_branch(steps: &[Step], chosen: BlockHash) -> Option<Vec<Step>> {
    let genesis = *Params::of(Network::Regtest).genesis().header();
    let mut steps = in_order(steps, |hash| *hash == genesis.hash());
    let mut entries = HashMap::from([(genesis.hash(), Arc::new(Entry::new(genesis, genesis.hash(), None, 0)))]);
    for header in steps.iter().filter_map(header_of) {
        let entry = Entry::new(header, header.hash(), entries.get(&header.previous), 0);
        entries.insert(entry.hash, Arc::new(entry));
    }
    let highest = entries.values().map(|entry| entry.height).max()?;
    let mut tip = Arc::clone(entries.get(&chosen)?);
    while tip.height <= highest {
        let block;
        (block, tip) = block_on(&tip, (tip.median_time.0 as u32).saturating_add(1).max(FIRST_BLOCK_TIME), &[]);
        steps.push(Step::Block(block.into()));
    }
    Some(steps)
}

/// The last step and its ancestors.
pub fn lineage(steps: &[Step]) -> Vec<Step> {
    let (mut wanted, mut kept) = (HashSet::new(), Vec::new());
    for step in steps.iter().rev() {
        let header = header_of(step);
        if kept.is_empty() || header.is_some_and(|header| wanted.contains(&header.hash())) {
            wanted.extend(header.map(|header| header.previous));
            kept.push(step.clone());
        }
    }
    kept.reverse();
    kept
}
