//! Turns C arguments into Rust values and results back, and lets no panic cross.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use fathomline_interface::{self as c, c_char, c_int, c_uint, c_void};

/// The Rust value behind a pointer to the opaque type `C`.
pub trait Handle {
    type C;
}

macro_rules! handles {
    ($($rust:ty => $c:ident),* $(,)?) => {$(
        impl $crate::boundary::Handle for $rust {
            type C = fathomline_interface::$c;
        }
    )*};
}
pub(crate) use handles;

/// Runs a function of the interface. If it panics, as on an index out of range, the caller gets a failure.
#[inline(always)]
pub fn guard<T: IntoC<C>, C>(function: impl FnOnce() -> T) -> C {
    catch_unwind(AssertUnwindSafe(|| function().into_c())).unwrap_or_else(|_| T::failure())
}

pub trait FromC<C> {
    /// # Safety
    /// A pointer is null or came from this kernel, is still alive, and is owned by the caller if `Self` owns it.
    unsafe fn from_c(value: C) -> Self;
}

pub trait IntoC<C> {
    fn into_c(self) -> C;
    fn failure() -> C;
}

/// An argument that the function destroys.
pub struct Owned<H>(#[allow(dead_code, reason = "it is only dropped")] Option<Box<H>>);

/// A result of 0 for success.
pub struct Status(pub c_int);

impl Status {
    pub const FAILED: Self = Self(-1);

    pub fn of(succeeded: bool) -> Self {
        if succeeded { Self(0) } else { Self::FAILED }
    }
}

impl<H: Handle> FromC<*const H::C> for Option<&H> {
    unsafe fn from_c(pointer: *const H::C) -> Self {
        // SAFETY: by the trait's contract.
        unsafe { pointer.cast::<H>().as_ref() }
    }
}

impl<H: Handle> FromC<*const H::C> for &H {
    unsafe fn from_c(pointer: *const H::C) -> Self {
        // SAFETY: by the trait's contract.
        unsafe { pointer.cast::<H>().as_ref() }.expect("a handle is not null")
    }
}

impl<H: Handle> FromC<*mut H::C> for &H {
    unsafe fn from_c(pointer: *mut H::C) -> Self {
        // SAFETY: by the trait's contract.
        unsafe { Self::from_c(pointer.cast_const()) }
    }
}

impl<H: Handle> FromC<*mut H::C> for Owned<H> {
    unsafe fn from_c(pointer: *mut H::C) -> Self {
        // SAFETY: the pointer came from `Box::into_raw`, and the caller gives it up.
        Self((!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer.cast()) }))
    }
}

macro_rules! pointer_results {
    ($($rust:ty => $kind:tt $into:expr;)*) => {$(
        impl<H: Handle> IntoC<*$kind H::C> for $rust {
            fn into_c(self) -> *$kind H::C {
                $into(self) as *$kind H::C
            }

            fn failure() -> *$kind H::C {
                ptr::null_mut::<H::C>()
            }
        }

        impl<H: Handle> IntoC<*$kind H::C> for Option<$rust> {
            fn into_c(self) -> *$kind H::C {
                self.map_or_else(<$rust>::failure, IntoC::into_c)
            }

            fn failure() -> *$kind H::C {
                <$rust>::failure()
            }
        }
    )*};
}

pointer_results! {
    Box<H> => mut Box::into_raw;
    &H => const ptr::from_ref;
}

impl IntoC<c_int> for bool {
    fn into_c(self) -> c_int {
        self.into()
    }

    fn failure() -> c_int {
        0
    }
}

impl IntoC<c_int> for Status {
    fn into_c(self) -> c_int {
        self.0
    }

    fn failure() -> c_int {
        Self::FAILED.0
    }
}

macro_rules! unchanged {
    (arguments $($argument:ty),*; results $($result:ty = $failure:expr),*) => {
        $(impl FromC<Self> for $argument {
            unsafe fn from_c(value: Self) -> Self {
                value
            }
        })*

        $(impl IntoC<Self> for $result {
            fn into_c(self) -> Self {
                self
            }

            fn failure() -> Self {
                $failure
            }
        })*
    };
}

unchanged! {
    arguments usize, i64, c_int, c_uint, *const c_void, *mut c_void, *const u8, *mut u8, *const c_char, *mut c_int,
        *mut usize, *mut *const c_char, *mut *const c::TransactionOutput, *mut c::ScriptVerifyStatus, c::WriteBytes,
        c::LogCallback, Option<c::DestroyCallback>, c::ScriptVerificationFlags, c::BlockCheckFlags, c::ChainType,
        c::LogCategory, c::LogLevel, c::LoggingOptions, c::NotificationInterfaceCallbacks,
        c::ValidationInterfaceCallbacks;
    results () = (), usize = 0, u32 = 0, i32 = -1, i64 = -1, c::ValidationMode = Self::INTERNAL_ERROR,
        c::TxValidationResult = Self::UNSET, c::BlockValidationResult = Self::UNSET
}

/// # Safety
/// `start` points to `len` values that outlive `'a`, or `len` is 0.
pub unsafe fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    if len == 0 {
        return &[];
    }
    assert!(!start.is_null(), "data with a length is not null");
    // SAFETY: by this function's contract.
    unsafe { std::slice::from_raw_parts(start, len) }
}

/// Fills an out parameter, unless it is null.
///
/// # Safety
/// `place` is null or writable.
pub unsafe fn fill<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: by this function's contract.
        unsafe { place.write(value) }
    }
}

/// Hands `bytes` to the caller's writer, and returns its answer.
///
/// # Safety
/// `writer` accepts `user_data`.
pub unsafe fn write(bytes: &[u8], writer: c::WriteBytes, user_data: *mut c_void) -> Status {
    // SAFETY: by this function's contract.
    Status(unsafe { writer(bytes.as_ptr().cast(), bytes.len(), user_data) })
}
