//! The things that are read from a kernel and compared.

use std::fmt;

use fathomline_cases::Target;
use fathomline_interface::{BlockValidationResult, ScriptVerifyStatus, TxValidationResult, ValidationMode};
use serde::{Deserialize, Serialize};

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One number from a small set, such as a verdict.
    Code,
    Numbers,
    ByteStrings,
    /// It concerns the C interface alone, so an adapter has no say.
    Handles,
}

macro_rules! fields {
    ($($field:ident $name:literal $shape:ident [$($target:ident)*] $says:literal;)*) => {
        /// In order of weight: of several that differ, the first names the difference.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Field {
            $(#[doc = $says] #[serde(rename = $name)] $field,)*
        }

        impl Field {
            pub const ALL: &[Self] = &[$(Self::$field),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$field => $name,)* }
            }

            pub fn shape(self) -> Shape {
                match self { $(Self::$field => Shape::$shape,)* }
            }

            pub fn targets(self) -> &'static [Target] {
                match self { $(Self::$field => &[$(Target::$target),*],)* }
            }

            /// A noun phrase for reports.
            pub fn says(self) -> &'static str {
                match self { $(Self::$field => $says,)* }
            }
        }
    };
}

fields! {
    Opened "opened" Handles [Chain] "whether the chain opens";
    Parsed "parsed" Code [Tx Script Block Chain] "whether the bytes parse";
    Valid "valid" Code [Tx Script Block] "the verdict";
    Accepted "accepted" Code [Chain] "whether it is accepted";
    Tip "tip" ByteStrings [Chain] "the tip";
    Height "height" Numbers [Chain] "the chain's height";
    BestHeader "best-header" ByteStrings [Chain] "the best header";
    BestHeight "best-height" Numbers [Chain] "the best header's height";
    Indexed "indexed" Handles [Chain] "its entry in the block tree";
    ScriptStatus "script-status" Handles [Script] "the verification status";
    Mode "mode" Code [Tx Block Chain] "the validation mode";
    TxResult "tx-result" Code [Tx] "the validation result";
    BlockResult "block-result" Code [Block Chain] "the validation result";
    Status "status" Handles [Chain] "the status of processing";
    New "new" Code [Chain] "whether the block is new";
    WriteStatus "write-status" Handles [Tx Block] "the status of serialization";
    Bytes "bytes" ByteStrings [Tx Block] "the serialized bytes";
    FailedWrite "failed-write" Handles [Tx Block] "whether a writer's failure is passed on";
    Txid "txid" ByteStrings [Tx] "the txid";
    TxidEquality "txid-equality" Handles [Tx] "which txids are equal";
    LockTime "locktime" Numbers [Tx] "the lock time";
    InputCount "input-count" Numbers [Tx] "the number of inputs";
    OutputCount "output-count" Numbers [Tx] "the number of outputs";
    PreviousTxids "previous-txids" ByteStrings [Tx] "the txids that the inputs spend";
    PreviousIndexes "previous-indexes" Numbers [Tx] "the output indexes that the inputs spend";
    Sequences "sequences" Numbers [Tx] "the sequence numbers";
    InputScripts "input-scripts" ByteStrings [Tx] "the input scripts";
    WitnessCounts "witness-counts" Numbers [Tx] "the numbers of witness items";
    WitnessItems "witness-items" ByteStrings [Tx] "the witness items";
    Amounts "amounts" Numbers [Tx] "the output amounts";
    OutputScripts "output-scripts" ByteStrings [Tx] "the output scripts";
    Hash "hash" ByteStrings [Block] "the block hash";
    Header "header" ByteStrings [Block] "the serialized header";
    HeaderFields "header-fields" Handles [Block] "the header's fields";
    TransactionCount "transaction-count" Numbers [Block] "the number of transactions";
    Txids "txids" ByteStrings [Block] "the txids";
    Copy "copy" Handles [Tx Block] "a copy that outlives its original";
    InputCopy "input-copy" Handles [Tx] "a copy of an input that outlives its transaction";
    OutPointCopy "out-point-copy" Handles [Tx] "a copy of an out point that outlives its transaction";
    WitnessCopy "witness-copy" Handles [Tx] "a copy of a witness that outlives its transaction";
    OutputCopy "output-copy" Handles [Tx] "a copy of an output that outlives its transaction";
    ScriptCopy "script-copy" Handles [Tx] "a copy of a script that outlives its transaction";
    TxidCopy "txid-copy" Handles [Tx] "a copy of a txid that outlives its transaction";
    StateReplaced "state-replaced" Handles [Tx Block] "a validation state reused after an invalid case";
    StateCleared "state-cleared" Handles [Tx] "a validation state reused for a valid transaction";
    Rechecked "rechecked" Handles [Block] "whether an earlier check of a handle changes the verdict of a later one";
    Checked "checked" Handles [Chain] "the block_checked callbacks";
    Disconnected "disconnected" ByteStrings [Chain] "the blocks disconnected";
    Connected "connected" ByteStrings [Chain] "the blocks connected";
    Announced "announced" Handles [Chain] "the pow_valid_block callbacks";
    TipNotices "tip-notices" Handles [Chain] "the block_tip notifications";
    HeaderNotices "header-notices" Handles [Chain] "the header_tip notifications";
    Errors "errors" Handles [Chain] "the number of fatal and flush errors";
    Ancestry "ancestry" Handles [Chain] "its ancestors in the block tree";
    Stored "stored" ByteStrings [Chain] "the block as it is read back";
    SpentCounts "spent-counts" Numbers [Chain] "the numbers of spent outputs";
    SpentAmounts "spent-amounts" Numbers [Chain] "the amounts of the spent outputs";
    SpentScripts "spent-scripts" ByteStrings [Chain] "the scripts of the spent outputs";
    SpentHeights "spent-heights" Numbers [Chain] "the heights of the spent outputs";
    SpentCoinbase "spent-coinbase" Numbers [Chain] "which spent outputs are a coinbase's";
}

impl Field {
    /// Whether a difference here explains a difference in `later` on the same case.
    pub fn explains(self, later: Self) -> bool {
        use Field::*;
        match self {
            _ if self.forks_chain() => true,
            Valid => matches!(later, ScriptStatus | Mode | TxResult | BlockResult | StateReplaced),
            Mode | TxResult | BlockResult => matches!(later, TxResult | BlockResult | StateReplaced | Checked),
            WriteStatus => matches!(later, Bytes | Copy),
            // Bytes that were read differently show in every getter.
            Bytes => (Txid..=TxidCopy).contains(&later),
            Txid => matches!(later, TxidEquality | TxidCopy),
            InputCount => (PreviousTxids..=WitnessItems).contains(&later),
            OutputCount => matches!(later, Amounts | OutputScripts),
            Sequences => later == InputCopy,
            PreviousIndexes => later == OutPointCopy,
            WitnessCounts => matches!(later, WitnessItems | WitnessCopy),
            Amounts => later == OutputCopy,
            OutputScripts => later == ScriptCopy,
            Hash => later == HeaderFields,
            TransactionCount => later == Txids,
            Connected | SpentCounts => later >= SpentCounts,
            _ => false,
        }
    }

    /// Whether two kernels that differ here hold different chains from then on.
    pub fn forks_chain(self) -> bool {
        self <= Self::Indexed && self != Self::Valid
    }

    /// The header's word for a code of this field.
    pub fn word(self, code: i64) -> Option<&'static str> {
        let either = |no, yes| [no, yes].get(usize::try_from(code).ok()?).copied();
        match self {
            Self::Opened => either("does not open", "opens"),
            Self::Parsed => either("does not parse", "parses"),
            Self::Valid => either("invalid", "valid"),
            Self::Accepted => either("refused", "accepted"),
            Self::New | Self::FailedWrite | Self::Rechecked => either("no", "yes"),
            Self::Mode => ValidationMode(code.try_into().ok()?).name(),
            Self::TxResult => TxValidationResult(code.try_into().ok()?).name(),
            Self::BlockResult => BlockValidationResult(code.try_into().ok()?).name(),
            Self::ScriptStatus => ScriptVerifyStatus(code.try_into().ok()?).name(),
            _ => None,
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
