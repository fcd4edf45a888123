//! Behaviour that refuses nothing by itself, and that an implementation can still get wrong.

macro_rules! quirks {
    ($($quirk:ident $id:literal: $sentence:literal;)*) => {
        /// A named oddity of consensus. `quirk as usize` is its place in [`Quirk::ALL`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Quirk {
            $(#[doc = $sentence] $quirk,)*
        }

        impl Quirk {
            pub const ALL: &[Self] = &[$(Self::$quirk),*];

            pub const fn id(self) -> &'static str {
                match self {
                    $(Self::$quirk => $id,)*
                }
            }

            pub const fn sentence(self) -> &'static str {
                match self {
                    $(Self::$quirk => $sentence,)*
                }
            }
        }
    };
}

impl Quirk {
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|quirk| quirk.id() == id)
    }
}

quirks! {
    ZeroBytesAreFalse "zero-bytes-are-false": "Any number of zero bytes is false.";
    NegativeZeroIsFalse "negative-zero-is-false": "Zero bytes that end in 0x80 are false.";
    PickCountsFromZero "pick-counts-from-zero": "For OP_PICK and OP_ROLL, the top item has index 0.";
    MultisigKeysAreOperations "multisig-keys-are-operations": "Each key of a multisig counts as an operation.";
    SignatureLeavesScriptCode "signature-leaves-script-code":
        "A legacy signature signs its script without the pushes of that signature.";
    SeparatorStartsScriptCode "separator-starts-script-code":
        "A signature commits to the last OP_CODESEPARATOR that ran before it.";
    SeparatorsLeaveScriptCode "separators-leave-script-code":
        "A legacy signature signs its script without any OP_CODESEPARATOR.";
    SingleWithoutOutputSignsOne "single-without-output-signs-one":
        "With no output at its position, a legacy SIGHASH_SINGLE signature signs the number one.";
    UndefinedHashTypesSign "undefined-hash-types-sign": "An ECDSA signature may have any hash type byte.";
    LaxDerSigns "lax-der-signs": "Before BIP 66, a signature may be padded and misstate its length.";
    HighSSigns "high-s-signs": "An ECDSA signature is valid with S or its negation.";
    HybridKeysSign "hybrid-keys-sign": "A public key may start with 6 or 7, and give both its Y and Y's parity.";
    VersionIsUnsigned "version-is-unsigned": "Relative locks read a transaction's version as unsigned.";
    CsvDisabledOperandPasses "csv-disabled-operand-passes": "With bit 31 in its operand, OP_CHECKSEQUENCEVERIFY passes.";
    WitnessProgramIsDirectPush "witness-program-is-direct-push":
        "A program pushed with an OP_PUSHDATA is no witness program.";
    UnknownWitnessProgramsPass "unknown-witness-programs-pass": "Anybody can spend an undefined witness program.";
    WrappedTaprootIsUnknown "wrapped-taproot-is-unknown": "Inside a script hash, a version 1 program is undefined.";
    AnnexIsSetAside "annex-is-set-aside": "A last witness item that starts with 0x50 is signed, but is no operand.";
    UnknownLeafVersionsPass "unknown-leaf-versions-pass": "A committed leaf of an undefined version passes.";
    SuccessOpcodesPass "success-opcodes-pass": "A tapscript that holds an OP_SUCCESS passes without running.";
    UnknownKeyTypesPass "unknown-key-types-pass": "In tapscript, any signature is valid for a key not of 32 bytes.";
    RetargetSkipsAnInterval "retarget-skips-an-interval": "A period of 2,016 blocks is timed over 2,015 intervals.";
    RetargetIsClamped "retarget-is-clamped": "A target moves by a factor of four at most.";
    LateBlocksAreEasy "late-blocks-are-easy":
        "On test networks, a block over 20 minutes after its parent has the easiest target.";
    FinalSequencesLiftLockTime "final-sequences-lift-lock-time": "A lock time is void if every sequence is final.";
    LastCommitmentCounts "last-commitment-counts": "Of several witness commitments, the last one counts.";
    MutatedBlocksAreForgotten "mutated-blocks-are-forgotten":
        "A block that its header does not commit to leaves that header valid.";
    FirstSeenWinsTies "first-seen-wins-ties": "Of two chains with equal work, the one completed first is active.";
}
