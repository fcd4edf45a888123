//! The functions of the interface in Rust's terms, grouped by the handle that they work on.
//!
//! Those that take a raw pointer are unsafe, and ask of it what the header does.

mod block;
mod coins;
mod context;
mod logging;
mod manager;
mod parts;
mod script;
mod transaction;
mod tree;

use std::marker::PhantomData;

pub use block::{BlockHandle, BlockState, result_of};

pub struct Api<R>(PhantomData<R>);

/// Defines the `_copy` and `_destroy` functions of handles that are boxed and copied whole.
macro_rules! copy_and_destroy {
    ($($handle:ty: $copy:ident, $destroy:ident;)*) => {$(
        pub fn $copy(handle: &$handle) -> Box<$handle> {
            Box::new(Clone::clone(handle))
        }

        pub fn $destroy(_: $crate::boundary::Owned<Box<$handle>>) {}
    )*};
}
use copy_and_destroy;

/// Defines the `_copy` and `_destroy` functions of handles that count their references.
macro_rules! share_and_release {
    ($($handle:ty: $copy:ident, $destroy:ident;)*) => {$(
        pub fn $copy(handle: std::sync::Arc<$handle>) -> std::sync::Arc<$handle> {
            handle
        }

        pub fn $destroy(_: $crate::boundary::Owned<std::sync::Arc<$handle>>) {}
    )*};
}
use share_and_release;
