//! The header's handles, codes and callbacks.

use std::ffi::{c_char, c_int, c_void};
use std::marker::{PhantomData, PhantomPinned};

macro_rules! opaque {
    ($($name:ident)*) => {$(
        #[doc = concat!("What a `btck_", stringify!($name), "` pointer points to. Only its kernel knows the layout.")]
        #[repr(C)]
        pub struct $name([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);
    )*};
}

opaque! {
    Transaction ScriptPubkey TransactionOutput LoggingConnection ChainParameters ContextOptions Context
    BlockTreeEntry ChainstateManagerOptions ChainstateManager Block BlockValidationState ConsensusParams Chain
    TxValidationState BlockSpentOutputs TransactionSpentOutputs Coin BlockHash TransactionInput WitnessStack
    TransactionOutPoint PrecomputedTransactionData Txid BlockHeader
}

/// Codes are integers and not enums, because a kernel may answer with any value.
macro_rules! codes {
    ($($name:ident($integer:ty) { $($code:ident = $value:expr),* $(,)? })*) => {$(
        #[doc = concat!("A `btck_", stringify!($name), "`.")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $integer);

        impl $name {
            $(pub const $code: Self = Self($value);)*

            /// The header's name for this value, if it has one.
            pub fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$code => Some(stringify!($code)),)*
                    _ => None,
                }
            }
        }
    )*};
}

codes! {
    SynchronizationState(u8) { INIT_REINDEX = 0, INIT_DOWNLOAD = 1, POST_INIT = 2 }
    Warning(u8) { UNKNOWN_NEW_RULES_ACTIVATED = 0, LARGE_WORK_INVALID_CHAIN = 1 }
    ValidationMode(u8) { VALID = 0, INVALID = 1, INTERNAL_ERROR = 2 }
    BlockValidationResult(u32) {
        UNSET = 0, CONSENSUS = 1, CACHED_INVALID = 2, INVALID_HEADER = 3, MUTATED = 4, MISSING_PREV = 5,
        INVALID_PREV = 6, TIME_FUTURE = 7, HEADER_LOW_WORK = 8,
    }
    TxValidationResult(u32) {
        UNSET = 0, CONSENSUS = 1, INPUTS_NOT_STANDARD = 2, NOT_STANDARD = 3, MISSING_INPUTS = 4, PREMATURE_SPEND = 5,
        WITNESS_MUTATED = 6, WITNESS_STRIPPED = 7, CONFLICT = 8, MEMPOOL_POLICY = 9, NO_MEMPOOL = 10,
        RECONSIDERABLE = 11, UNKNOWN = 12,
    }
    LogCategory(u8) {
        ALL = 0, BENCH = 1, BLOCKSTORAGE = 2, COINDB = 3, LEVELDB = 4, MEMPOOL = 5, PRUNE = 6, RAND = 7, REINDEX = 8,
        VALIDATION = 9, KERNEL = 10,
    }
    LogLevel(u8) { TRACE = 0, DEBUG = 1, INFO = 2 }
    ScriptVerifyStatus(u8) { OK = 0, ERROR_INVALID_FLAGS_COMBINATION = 1, ERROR_SPENT_OUTPUTS_REQUIRED = 2 }
    ScriptVerificationFlags(u32) {
        NONE = 0, P2SH = 1, DERSIG = 1 << 2, NULLDUMMY = 1 << 4, CHECKLOCKTIMEVERIFY = 1 << 9,
        CHECKSEQUENCEVERIFY = 1 << 10, WITNESS = 1 << 11, TAPROOT = 1 << 17, ALL = 0x2_0e15,
    }
    ChainType(u8) { MAINNET = 0, TESTNET = 1, TESTNET_4 = 2, SIGNET = 3, REGTEST = 4 }
    BlockCheckFlags(u32) { BASE = 0, POW = 1, MERKLE = 2, ALL = 3 }
}

pub type WriteBytes = unsafe extern "C" fn(bytes: *const c_void, len: usize, user_data: *mut c_void) -> c_int;
pub type DestroyCallback = unsafe extern "C" fn(user_data: *mut c_void);
pub type TextCallback = unsafe extern "C" fn(user_data: *mut c_void, text: *const c_char, len: usize);
pub type LogCallback = TextCallback;
/// The callee owns the block.
pub type BlockCallback = unsafe extern "C" fn(user_data: *mut c_void, block: *mut Block, entry: *const BlockTreeEntry);

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ValidationInterfaceCallbacks {
    pub user_data: *mut c_void,
    pub user_data_destroy: Option<DestroyCallback>,
    pub block_checked: Option<unsafe extern "C" fn(*mut c_void, *mut Block, *const BlockValidationState)>,
    pub pow_valid_block: Option<BlockCallback>,
    pub block_connected: Option<BlockCallback>,
    pub block_disconnected: Option<BlockCallback>,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct NotificationInterfaceCallbacks {
    pub user_data: *mut c_void,
    pub user_data_destroy: Option<DestroyCallback>,
    pub block_tip: Option<unsafe extern "C" fn(*mut c_void, SynchronizationState, *const BlockTreeEntry, f64)>,
    pub header_tip: Option<unsafe extern "C" fn(*mut c_void, SynchronizationState, i64, i64, c_int)>,
    pub progress: Option<unsafe extern "C" fn(*mut c_void, *const c_char, usize, c_int, c_int)>,
    pub warning_set: Option<unsafe extern "C" fn(*mut c_void, Warning, *const c_char, usize)>,
    pub warning_unset: Option<unsafe extern "C" fn(*mut c_void, Warning)>,
    pub flush_error: Option<TextCallback>,
    pub fatal_error: Option<TextCallback>,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LoggingOptions {
    pub log_timestamps: c_int,
    pub log_time_micros: c_int,
    pub log_threadnames: c_int,
    pub log_sourcelocations: c_int,
    pub always_print_category_levels: c_int,
}
