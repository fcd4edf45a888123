//! The model of Bitcoin consensus behind Bitcoin Core's kernel C interface.
//!
//! `api` implements each function in Rust's terms, `boundary` converts its arguments and result and stops any
//! panic, and the interface's one list of functions joins the two. The `btck_*` names are not given here.

mod api;
mod boundary;
mod bytes;
mod callbacks;
mod log;
mod node;
mod store;

use std::marker::PhantomData;

use fathomline_consensus::Rules;
use fathomline_interface::*;

use crate::api::Api;
pub use crate::api::result_of;
use crate::boundary::{FromC, guard};

/// The rules that a kernel runs under. Each call makes a fresh value, so an observer keeps its state elsewhere.
pub trait Observer: Rules + Default + 'static {}

impl<R: Rules + Default + 'static> Observer for R {}

/// The model's C functions, under the rules `R`.
pub struct Functions<R>(PhantomData<R>);

macro_rules! define_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        impl<R: Observer> Functions<R> {$(
            #[doc = concat!("`btck_", stringify!($name), "`.")]
            ///
            /// # Safety
            /// The caller keeps the header's contract for this function.
            #[inline]
            #[allow(unused_unsafe, reason = "some functions take no pointer")]
            pub unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
                // SAFETY: the header's contract is what each conversion and each unsafe function of `Api` asks for.
                guard(|| unsafe { Api::<R>::$name($(FromC::from_c($argument)),*) })
            }
        )*}

        /// The model as a kernel, under the rules `R`.
        pub fn table<R: Observer>() -> Table {
            Table { $($name: Some(Functions::<R>::$name),)* }
        }
    };
}

with_functions!(define_functions);
