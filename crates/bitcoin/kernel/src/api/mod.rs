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

pub use block::{BlockHandle, BlockState, SharedBlock, result_of};

pub struct Api<R>(PhantomData<R>);

/// Defines the `_copy` and `_destroy` functions of handles. A copy has its own address, even if it shares an `Arc`.
macro_rules! copy_and_destroy {
    ($($handle:ty: $copy:ident, $destroy:ident;)*) => {$(
        pub fn $copy(handle: &$handle) -> Box<$handle> {
            Box::new(Clone::clone(handle))
        }

        pub fn $destroy(_: $crate::boundary::Owned<$handle>) {}
    )*};
}
use copy_and_destroy;
