//! Listens to what a chainstate manager reports while it works.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fathomline_interface::*;

use super::block;
use super::handle::{Read, attempt, owned};
use crate::progress;

pub type Hash = Read<[u8; 32]>;

/// The callbacks of one step. The state of synchronization is left out, because the wall clock decides it.
#[derive(Default)]
pub struct Events {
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
    events: Mutex<Events>,
}

impl Listener {
    pub fn new(kernel: &Table) -> Box<Self> {
        Box::new(Self { kernel: *kernel, events: Mutex::default() })
    }

    pub fn take(&self) -> Events {
        std::mem::take(&mut self.events())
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

    fn events(&self) -> MutexGuard<'_, Events> {
        self.events.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn record(listener: *mut c_void, note: impl FnOnce(&Table, &mut Events)) {
    // SAFETY: the kernel hands back the address of the listener, which outlives it.
    let listener = unsafe { &*listener.cast::<Listener>() };
    let caller = progress::function();
    note(&listener.kernel, &mut listener.events());
    progress::enter(caller);
}

/// A callback owns its block.
fn consume(kernel: &Table, block: *mut Block) -> Hash {
    attempt(|| block::block_hash(kernel, owned!(kernel, block, block_destroy).get()))
}

extern "C" fn checked(listener: *mut c_void, block: *mut Block, state: *const BlockValidationState) {
    record(listener, |kernel, events| {
        events.checked.push((consume(kernel, block), block::mode(kernel, state), block::result(kernel, state)));
    });
}

extern "C" fn announced(listener: *mut c_void, block: *mut Block, _: *const BlockTreeEntry) {
    record(listener, |kernel, events| events.announced.push(consume(kernel, block)));
}

extern "C" fn connected(listener: *mut c_void, block: *mut Block, entry: *const BlockTreeEntry) {
    record(listener, |kernel, events| events.connected.push((consume(kernel, block), entry)));
}

extern "C" fn disconnected(listener: *mut c_void, block: *mut Block, _: *const BlockTreeEntry) {
    record(listener, |kernel, events| events.disconnected.push(consume(kernel, block)));
}

extern "C" fn tip(listener: *mut c_void, _: SynchronizationState, entry: *const BlockTreeEntry, _: f64) {
    record(listener, |_, events| events.tips.push(entry));
}

extern "C" fn header_tip(listener: *mut c_void, _: SynchronizationState, height: i64, time: i64, _: c_int) {
    record(listener, |_, events| events.header_tips.push((height, time)));
}

extern "C" fn error(listener: *mut c_void, _: *const c_char, _: usize) {
    record(listener, |_, events| events.errors += 1);
}
