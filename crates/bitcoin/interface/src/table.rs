//! A kernel as a table of function pointers.

use std::ptr::NonNull;

use crate::*;

macro_rules! define_table {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of one kernel. Those that it lacks are `None`.
        #[derive(Clone, Copy, Default)]
        pub struct Table {
            $(pub $name: Option<unsafe extern "C" fn($($argument: $type),*) $(-> $result)?>,)*
        }

        impl Table {
            /// The symbol of every function, in the header's order.
            pub const SYMBOLS: &[&str] = &[$(concat!("btck_", stringify!($name))),*];

            /// Builds a table by asking `find` for the address of each symbol.
            ///
            /// # Safety
            /// Each address must be that of a function with the header's signature, for as long as the table is used.
            pub unsafe fn load(mut find: impl FnMut(&'static str) -> Option<NonNull<c_void>>) -> Self {
                Self {
                    $($name: find(concat!("btck_", stringify!($name))).map(|address| {
                        type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
                        // SAFETY: the caller vouches for the signature.
                        unsafe { std::mem::transmute::<NonNull<c_void>, Function>(address) }
                    }),)*
                }
            }

            /// Each symbol, and whether this kernel has it.
            pub fn presence(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
                Self::SYMBOLS.iter().copied().zip([$(self.$name.is_some()),*])
            }
        }
    };
}

with_functions!(define_table);

/// The [`Table`] of the `btck_*` symbols that are linked into this binary.
#[macro_export]
macro_rules! linked_table {
    () => {{
        use $crate::*;
        $crate::with_functions!($crate::linked_table);
        table()
    }};
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)+) => {
        unsafe extern "C" {
            $(#[link_name = concat!("btck_", stringify!($name))] fn $name($($argument: $type),*) $(-> $result)?;)*
        }
        fn table() -> $crate::Table {
            $crate::Table { $($name: Some($name),)* }
        }
    };
}
