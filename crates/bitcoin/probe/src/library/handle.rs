//! Calls into a kernel that may lack any function, and the handles that they return.

use std::ptr::NonNull;
use std::slice;

use fathomline_interface::{Table, WriteBytes, c_int, c_void};

/// Why there is nothing to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallError {
    /// The kernel lacks a function, and abstains.
    Missing,
    /// The kernel returned null or an error, which is an answer.
    Failed,
}

pub type Read<T = ()> = Result<T, CallError>;

/// The place of a function in [`Table::SYMBOLS`].
pub const fn function_number(name: &str) -> u32 {
    let mut number = 0;
    while !Table::SYMBOLS[number].split_at("btck_".len()).1.eq_ignore_ascii_case(name) {
        number += 1;
    }
    number as u32
}

/// Calls a function of the table, or returns [`CallError::Missing`] from the caller.
///
/// Every use keeps the header's conditions: handles are live and this kernel's own, and indexes are in range.
macro_rules! call {
    ($table:ident.$name:ident($($argument:expr),*)) => {
        call!(@bind $table.$name [] $($argument,)*)
    };
    (@bind $table:ident.$name:ident [$($bound:ident)*] $next:expr, $($rest:expr,)*) => {{
        let argument = $next;
        call!(@bind $table.$name [$($bound)* argument] $($rest,)*)
    }};
    (@bind $table:ident.$name:ident [$($bound:ident)*]) => {{
        let function = $table.$name.ok_or($crate::library::handle::CallError::Missing)?;
        $crate::progress::enter(const { $crate::library::handle::function_number(stringify!($name)) });
        // SAFETY: see the macro's documentation. A kernel that breaks its own side takes down only a worker.
        unsafe { function($($bound),*) }
    }};
}

/// Like [`call`], for a function that lends a handle.
macro_rules! lent {
    ($table:ident.$name:ident($($argument:expr),*)) => {
        $crate::library::handle::present(call!($table.$name($($argument),*)))?
    };
}

/// Like [`call`], for a function whose handle we must give to `$destroy`.
macro_rules! owned {
    ($table:ident.$name:ident($($argument:expr),*), $destroy:ident) => {
        owned!($table, call!($table.$name($($argument),*)), $destroy)
    };
    ($table:ident, $handle:expr, $destroy:ident) => {{
        let number = const { $crate::library::handle::function_number(stringify!($destroy)) };
        $crate::library::handle::Owned::new($handle, $table.$destroy, number)?
    }};
}

/// Like [`owned`], but an error is its value and does not return.
macro_rules! copied {
    ($table:ident.$name:ident($original:expr), $destroy:ident) => {
        $crate::library::handle::attempt(|| Ok(owned!($table.$name($original), $destroy)))
    };
}

/// Like [`call`], for a function whose last arguments are a writer and its data. Gives the bytes.
macro_rules! written {
    ($table:ident.$name:ident($($argument:expr),*)) => {{
        let mut bytes = Vec::<u8>::new();
        let status = call!($table.$name($($argument,)* $crate::library::handle::APPEND, (&raw mut bytes).cast()));
        if status == 0 { Ok(bytes) } else { Err($crate::library::handle::CallError::Failed) }?
    }};
}

pub(crate) use {call, copied, lent, owned, written};

pub fn present<T>(handle: *const T) -> Read<*const T> {
    if handle.is_null() { Err(CallError::Failed) } else { Ok(handle) }
}

pub struct Owned<T> {
    handle: NonNull<T>,
    destroy: Option<unsafe extern "C" fn(*mut T)>,
    destroy_number: u32,
}

impl<T> Owned<T> {
    pub fn new(handle: *mut T, destroy: Option<unsafe extern "C" fn(*mut T)>, destroy_number: u32) -> Read<Self> {
        Ok(Self { handle: NonNull::new(handle).ok_or(CallError::Failed)?, destroy, destroy_number })
    }

    pub fn get(&self) -> *mut T {
        self.handle.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            crate::progress::enter(self.destroy_number);
            // SAFETY: the handle is ours, and this is its kernel's destructor.
            unsafe { destroy(self.get()) }
        }
    }
}

/// Appends to the `Vec<u8>` that its data points to.
pub const APPEND: WriteBytes = {
    unsafe extern "C" fn append(bytes: *const c_void, len: usize, sink: *mut c_void) -> c_int {
        if len > 0 {
            // SAFETY: the kernel lends `len` bytes, and hands back the vector that we gave it.
            unsafe { (*sink.cast::<Vec<u8>>()).extend_from_slice(slice::from_raw_parts(bytes.cast(), len)) }
        }
        0
    }
    append
};

pub const REFUSE: WriteBytes = {
    extern "C" fn refuse(_: *const c_void, _: usize, _: *mut c_void) -> c_int {
        1
    }
    refuse
};

/// Lends a copy of `bytes` and spoils it afterwards, which exposes a kernel that keeps the pointer.
pub fn lend<T>(bytes: &[u8], create: impl FnOnce(*const c_void, usize) -> T) -> T {
    let mut copy = bytes.to_vec();
    let created = create(copy.as_ptr().cast(), copy.len());
    copy.fill(0xa5);
    std::hint::black_box(&copy);
    created
}

/// Confines the gaps of a few calls to one value.
pub fn attempt<T>(calls: impl FnOnce() -> Read<T>) -> Read<T> {
    calls()
}

pub fn handle<T>(owned: &Read<Owned<T>>) -> Read<*mut T> {
    owned.as_ref().map(Owned::get).map_err(|error| *error)
}
