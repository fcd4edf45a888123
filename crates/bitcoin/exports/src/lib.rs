//! Gives the model's functions their `btck_*` names.
//!
//! No crate may depend on this one: a linker that sees these names prefers them to Bitcoin Core's, silently.

use fathomline_consensus::Plain;
use fathomline_interface::*;

macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(export_name = concat!("btck_", stringify!($name)))]
        unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller keeps the header's contract.
            unsafe { model::Functions::<Plain>::$name($($argument),*) }
        }
    )*};
}

with_functions!(export);
