//! The calls that need no chain.

use std::path::PathBuf;
use std::ptr;
use std::sync::{LazyLock, Once};

use fathomline_consensus::{Flags, Output, Plain};
use fathomline_interface::*;
use libbitcoinkernel_sys as _;

/// Calls a function of a kernel.
#[macro_export]
macro_rules! call {
    ($kernel:expr, $function:ident($($argument:expr),*)) => {{
        let function = $kernel.0.$function.expect("the kernel is complete");
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe, reason = "calls nest")]
        // SAFETY: each use keeps the header's contract.
        unsafe { function($($argument),*) }
    }};
}
pub use call;

#[derive(Clone, Copy)]
pub struct Kernel(pub &'static Table);

/// Collects what a function hands to its writer.
pub fn bytes_of(mut buffer: Vec<u8>, write: impl FnOnce(WriteBytes, *mut c_void) -> c_int) -> Vec<u8> {
    unsafe extern "C" fn append(bytes: *const c_void, len: usize, buffer: *mut c_void) -> c_int {
        if len > 0 {
            // SAFETY: the kernel passes `len` bytes, and the buffer below.
            unsafe { (*buffer.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(bytes.cast(), len)) };
        }
        0
    }
    buffer.clear();
    assert_eq!(write(append, (&raw mut buffer).cast()), 0);
    buffer
}

impl Kernel {
    pub fn core() -> Self {
        static QUIET: Once = Once::new();
        static TABLE: LazyLock<Table> = LazyLock::new(|| linked_table!());
        let core = Self(&TABLE);
        QUIET.call_once(|| {
            call!(core, logging_disable());
            // Core picks its fast SHA-256 when the first context is made.
            call!(core, context_destroy(call!(core, context_create(ptr::null()))));
        });
        core
    }

    pub fn model() -> Self {
        static TABLE: LazyLock<Table> = LazyLock::new(fathomline_kernel::table::<Plain>);
        Self(&TABLE)
    }

    /// Where `cargo build --release` puts the model's shared library.
    pub fn library_path() -> PathBuf {
        let program = std::env::current_exe().unwrap();
        let path = program.ancestors().nth(2).unwrap().join(libloading::library_filename("fathomline_kernel"));
        assert!(path.exists(), "{} is missing: run `cargo build --release` first", path.display());
        path
    }

    /// The model, loaded as any other program would load it.
    pub fn library() -> Self {
        // SAFETY: the library is ours, has the header's signatures, and is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(Self::library_path()).unwrap()));
            let find = |symbol: &str| ptr::NonNull::new(*library.get::<*mut c_void>(symbol.as_bytes()).ok()?);
            Self(Box::leak(Box::new(Table::load(find))))
        }
    }

    /// If the bytes parse: the txid and the verdict, with the serialization in `buffer`.
    pub fn transaction(self, bytes: &[u8], buffer: &mut Vec<u8>) -> Option<([u8; 32], bool)> {
        let tx = call!(self, transaction_create(bytes.as_ptr().cast(), bytes.len()));
        if tx.is_null() {
            return None;
        }
        let mut txid = [0; 32];
        call!(self, txid_to_bytes(call!(self, transaction_get_txid(tx)), txid.as_mut_ptr()));
        let state = call!(self, tx_validation_state_create());
        let is_valid = call!(self, transaction_check(tx, state)) == 1;
        *buffer = bytes_of(std::mem::take(buffer), |writer, data| call!(self, transaction_to_bytes(tx, writer, data)));
        call!(self, tx_validation_state_destroy(state));
        call!(self, transaction_destroy(tx));
        Some((txid, is_valid))
    }

    /// If the bytes parse, the result of all checks that need no chain.
    pub fn block(self, bytes: &[u8], parameters: *const ChainParameters) -> Option<BlockValidationResult> {
        let block = call!(self, block_create(bytes.as_ptr().cast(), bytes.len()));
        if block.is_null() {
            return None;
        }
        let state = call!(self, block_validation_state_create());
        let consensus = call!(self, chain_parameters_get_consensus_params(parameters));
        let is_valid = call!(self, block_check(block, consensus, BlockCheckFlags::ALL, state)) == 1;
        let result = call!(self, block_validation_state_get_block_validation_result(state));
        assert_eq!(is_valid, result == BlockValidationResult::UNSET);
        call!(self, block_validation_state_destroy(state));
        call!(self, block_destroy(block));
        Some(result)
    }

    /// Whether each of the given inputs may spend its output.
    pub fn verify(self, tx: &[u8], spent: &[Output<'_>], inputs: std::ops::Range<usize>, flags: Flags) -> bool {
        let tx = call!(self, transaction_create(tx.as_ptr().cast(), tx.len()));
        assert!(!tx.is_null());
        let create = |output: &Output<'_>| {
            let script = call!(self, script_pubkey_create(output.script.as_ptr().cast(), output.script.len()));
            let output = call!(self, transaction_output_create(script, output.amount.0));
            call!(self, script_pubkey_destroy(script));
            output.cast_const()
        };
        let mut outputs: Vec<_> = spent.iter().map(create).collect();
        let precomputed = call!(self, precomputed_transaction_data_create(tx, outputs.as_mut_ptr(), outputs.len()));
        let is_valid = inputs.into_iter().all(|index| {
            let script = call!(self, transaction_output_get_script_pubkey(outputs[index]));
            let (amount, flags) = (spent[index].amount.0, ScriptVerificationFlags(flags.0));
            let mut status = ScriptVerifyStatus(0xff);
            let answer =
                call!(self, script_pubkey_verify(script, amount, tx, precomputed, index as u32, flags, &mut status));
            assert_eq!(status, ScriptVerifyStatus::OK);
            answer == 1
        });
        call!(self, precomputed_transaction_data_destroy(precomputed));
        outputs.into_iter().for_each(|output| call!(self, transaction_output_destroy(output.cast_mut())));
        call!(self, transaction_destroy(tx));
        is_valid
    }
}
