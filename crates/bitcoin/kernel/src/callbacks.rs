//! The caller's callbacks, as safe methods. Each set owns its user data.

use std::ptr;
use std::sync::Arc;

use fathomline_consensus::chain::Entry;
use fathomline_consensus::{Block, Verdict};
use fathomline_interface::{
    self as c, DestroyCallback, NotificationInterfaceCallbacks, SynchronizationState, ValidationInterfaceCallbacks,
    Warning, c_void,
};

use crate::api::{BlockState, SharedBlock};
use crate::boundary::IntoC;

#[derive(Default)]
pub struct Notifications(NotificationInterfaceCallbacks);

#[derive(Default)]
pub struct Validation(ValidationInterfaceCallbacks);

pub struct LogSink(LogCallbacks);

struct LogCallbacks {
    user_data: *mut c_void,
    user_data_destroy: Option<DestroyCallback>,
    log: Option<c::LogCallback>,
}

/// Calls one callback of `$set`, if it is there, with the user data and then the arguments.
macro_rules! call {
    ($set:expr, $callback:ident $(, $argument:expr)*) => {
        if let Some(callback) = $set.0.$callback {
            // SAFETY: whoever made the set vouched that its callbacks accept its data.
            unsafe { callback($set.0.user_data $(, $argument)*) }
        }
    };
}

macro_rules! owns_user_data {
    ($($set:ty),*) => {$(
        // SAFETY: the header lets callbacks come from any thread that uses the kernel.
        unsafe impl Send for $set {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $set {}

        impl Drop for $set {
            fn drop(&mut self) {
                if !self.0.user_data.is_null() {
                    call!(self, user_data_destroy);
                }
            }
        }
    )*};
}

owns_user_data!(Notifications, Validation, LogSink);

/// Callers often print a message without regard to its length, so it ends in a zero too.
fn terminated(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0]].concat()
}

/// The callee owns the handle.
fn hand_over(block: &Arc<Block>) -> *mut c::Block {
    SharedBlock::handle(Arc::clone(block)).into_c()
}

impl Notifications {
    /// # Safety
    /// The callbacks accept their user data until it is destroyed.
    pub unsafe fn new(callbacks: NotificationInterfaceCallbacks) -> Self {
        Self(callbacks)
    }

    pub fn block_tip(&self, state: SynchronizationState, tip: &Entry, progress: f64) {
        call!(self, block_tip, state, tip.into_c(), progress);
    }

    pub fn header_tip(&self, state: SynchronizationState, best: &Entry) {
        call!(self, header_tip, state, best.height.0.into(), best.header.time.into(), 0);
    }

    pub fn progress(&self, title: &str, percent: u8) {
        call!(self, progress, terminated(title).as_ptr().cast(), title.len(), percent.into(), 0);
    }

    pub fn warning_set(&self, warning: Warning, text: &str) {
        call!(self, warning_set, warning, terminated(text).as_ptr().cast(), text.len());
    }

    pub fn warning_unset(&self, warning: Warning) {
        call!(self, warning_unset, warning);
    }

    pub fn flush_error(&self, text: &str) {
        call!(self, flush_error, terminated(text).as_ptr().cast(), text.len());
    }

    pub fn fatal_error(&self, text: &str) {
        call!(self, fatal_error, terminated(text).as_ptr().cast(), text.len());
    }
}

impl Validation {
    /// # Safety
    /// The callbacks accept their user data until it is destroyed.
    pub unsafe fn new(callbacks: ValidationInterfaceCallbacks) -> Self {
        Self(callbacks)
    }

    pub fn block_checked(&self, block: &Arc<Block>, verdict: Verdict) {
        let state = BlockState::from(verdict);
        call!(self, block_checked, hand_over(block), ptr::from_ref(&state).cast());
    }

    pub fn pow_valid_block(&self, block: &Arc<Block>, entry: &Entry) {
        call!(self, pow_valid_block, hand_over(block), entry.into_c());
    }

    pub fn block_connected(&self, block: &Arc<Block>, entry: &Entry) {
        call!(self, block_connected, hand_over(block), entry.into_c());
    }

    pub fn block_disconnected(&self, block: &Arc<Block>, entry: &Entry) {
        call!(self, block_disconnected, hand_over(block), entry.into_c());
    }
}

impl LogSink {
    /// # Safety
    /// The callbacks accept the user data until it is destroyed.
    pub unsafe fn new(log: c::LogCallback, user_data: *mut c_void, destroy: Option<DestroyCallback>) -> Self {
        Self(LogCallbacks { user_data, user_data_destroy: destroy, log: Some(log) })
    }

    pub fn write(&self, line: &str) {
        call!(self, log, terminated(line).as_ptr().cast(), line.len());
    }
}
