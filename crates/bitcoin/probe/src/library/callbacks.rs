//! Listens to what a chainstate manager reports while it works.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fathomline_interface::*;

use super::block;
use super::handle::{Read, attempt, owned};
use crate::progress;

pub type Hash = Read<[u8; 32]>;

/// The callbacks of one step. The state of synchronization is left out, because the wall clock decides it.
#[derive(Default)]
pub struct Heard {
    pub checked: Vec<(Hash, Read<ValidationMode>, Read<BlockValidationResult>)>,
    pub announced: Vec<Hash>,
    pub connected: Vec<(Hash, *const BlockTreeEntry)>,
    pub disconnected: Vec<Hash>,
    pub tips: Vec<*const BlockTreeEntry>,
    /// Height and time.
    pub header_tips: Vec<(i64, i64)>,
    pub errors: u32,
}

/// Must outlive the context that holds its callbacks, at one address.
pub struct Listener {
    kernel: Table,
    heard: Mutex<Heard>,
}

impl Listener {
    pub fn new(kernel: &Table) -> Box<Self> {
        Box::new(Self { kernel: *kernel, heard: Mutex::default() })
    }

    pub fn take(&self) -> Heard {
        std::mem::take(&mut self.heard())
    }

    pub fn validation(&self) -> ValidationInterfaceCallbacks {
        ValidationInterfaceCallbacks {
            user_data: std::ptr::from_ref(self).cast_mut().cast(),
            user_data_destroy: None,
            block_checked: Some(checked),
            pow_valid_block: Some(announced),
            block_connected: Some(connected),
            block_disconnected: Some(disconnected),
        }
    }

    pub fn notifications(&self) -> NotificationInterfaceCallbacks {
        NotificationInterfaceCallbacks {
            user_data: std::ptr::from_ref(self).cast_mut().cast(),
            block_tip: Some(tip),
            header_tip: Some(header_tip),
            flush_error: Some(error),
            fatal_error: Some(error),
            ..Default::default()
        }
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn hear(listener: *mut c_void, note: impl FnOnce(&Table, &mut Heard)) {
    // SAFETY: the kernel hands back the address of the listener, which outlives it.
    let listener = unsafe { &*listener.cast::<Listener>() };
    let caller = progress::function();
    note(&listener.kernel, &mut listener.heard());
    progress::enter(caller);
}

/// A callback owns its block.
fn consume(kernel: &Table, block: *mut Block) -> Hash {
    attempt(|| block::block_hash(kernel, owned!(kernel, block, block_destroy).get()))
}

extern "C" fn checked(listener: *mut c_void, block: *mut Block, state: *const BlockValidationState) {
    hear(listener, |kernel, heard| {
        heard.checked.push((consume(kernel, block), block::mode(kernel, state), block::result(kernel, state)));
    });
}

extern "C" fn announced(listener: *mut c_void, block: *mut Block, _: *const BlockTreeEntry) {
    hear(listener, |kernel, heard| heard.announced.push(consume(kernel, block)));
}

extern "C" fn connected(listener: *mut c_void, block: *mut Block, entry: *const BlockTreeEntry) {
    hear(listener, |kernel, heard| heard.connected.push((consume(kernel, block), entry)));
}

extern "C" fn disconnected(listener: *mut c_void, block: *mut Block, _: *const BlockTreeEntry) {
    hear(listener, |kernel, heard| heard.disconnected.push(consume(kernel, block)));
}

extern "C" fn tip(listener: *mut c_void, _: SynchronizationState, entry: *const BlockTreeEntry, _: f64) {
    hear(listener, |_, heard| heard.tips.push(entry));
}

extern "C" fn header_tip(listener: *mut c_void, _: SynchronizationState, height: i64, time: i64, _: c_int) {
    hear(listener, |_, heard| heard.header_tips.push((height, time)));
}

extern "C" fn error(listener: *mut c_void, _: *const c_char, _: usize) {
    hear(listener, |_, heard| heard.errors += 1);
}
