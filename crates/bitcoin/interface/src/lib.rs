//! The types and the function list of Bitcoin Core's kernel C interface, as of Core 31.99.
//!
//! The list is written once, in [`with_functions`]. It yields the [`Table`] through which any kernel is called, the
//! table of a kernel that is linked in ([`linked_table`]), and the model's exports.

mod functions;
mod table;
mod types;

pub use std::ffi::{c_char, c_int, c_uint, c_void};

pub use table::Table;
pub use types::*;
