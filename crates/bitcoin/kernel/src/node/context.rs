//! What a node is made from.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fathomline_consensus::{Network, Params};

use crate::callbacks::{Notifications, Validation};

#[derive(Clone)]
pub struct Settings {
    pub params: Params,
    pub notifications: Arc<Notifications>,
    pub validation: Arc<Validation>,
}

pub struct Context {
    pub settings: Settings,
    interrupted: AtomicBool,
}

#[derive(Clone)]
pub struct Options {
    pub context: Arc<Context>,
    pub data: PathBuf,
    pub blocks: PathBuf,
    pub worker_threads: usize,
    pub wipe_tree: bool,
    pub wipe_coins: bool,
    pub tree_in_memory: bool,
    pub coins_in_memory: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { params: Params::of(Network::Mainnet), notifications: Arc::default(), validation: Arc::default() }
    }
}

impl Context {
    pub fn new(settings: Settings) -> Self {
        Self { settings, interrupted: AtomicBool::new(false) }
    }

    /// There is no way back.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}

impl Options {
    pub fn new(context: Arc<Context>, data: PathBuf, blocks: PathBuf) -> Self {
        Self {
            context,
            data,
            blocks,
            worker_threads: 0,
            wipe_tree: false,
            wipe_coins: false,
            tree_in_memory: false,
            coins_in_memory: false,
        }
    }
}
