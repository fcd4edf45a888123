//! Every rule of the model.

macro_rules! catalogue {
    ($($family:ident $title:literal {
        $($rule:ident $id:literal $(bip $bip:literal)? $(in $unit:literal)?: $sentence:literal;)*
    })*) => {
        /// A group of rules that are checked at the same stage.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Family {
            $(#[doc = $title] $family,)*
        }

        impl Family {
            pub const ALL: &[Self] = &[$(Self::$family),*];

            pub const fn title(self) -> &'static str {
                match self {
                    $(Self::$family => $title,)*
                }
            }
        }

        /// One named check. `rule as usize` is its place in [`Rule::ALL`]; store its [`id`](Rule::id) instead.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($(#[doc = $sentence] $rule,)*)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$($(Self::$rule,)*)*];

            const FACTS: &[Facts] = &[$($(Facts {
                id: $id,
                sentence: $sentence,
                family: Family::$family,
                bip: [$(Some($bip),)? None][0],
                unit: [$(Some($unit),)? None][0],
            },)*)*];
        }
    };
}

struct Facts {
    id: &'static str,
    sentence: &'static str,
    family: Family,
    bip: Option<u16>,
    unit: Option<&'static str>,
}

impl Rule {
    /// The stable name under which reports and findings know this rule.
    pub const fn id(self) -> &'static str {
        Self::FACTS[self as usize].id
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }

    pub const fn sentence(self) -> &'static str {
        Self::FACTS[self as usize].sentence
    }

    pub const fn family(self) -> Family {
        Self::FACTS[self as usize].family
    }

    /// The BIP that states this rule. The oldest rules have none.
    pub const fn bip(self) -> Option<u16> {
        Self::FACTS[self as usize].bip
    }

    /// What a numeric rule counts.
    pub const fn unit(self) -> Option<&'static str> {
        Self::FACTS[self as usize].unit
    }

    pub const fn is_numeric(self) -> bool {
        self.unit().is_some()
    }

    /// Whether the model can go on without this rule. It cannot read bytes that are not there.
    pub const fn can_be_dropped(self) -> bool {
        !matches!(self, Self::WireComplete)
    }
}

catalogue! {
    Wire "Wire format" {
        WireComplete "wire-complete": "The bytes hold every field that they announce.";
        WireSizeCanonical "wire-size-canonical": "A count or length uses its shortest encoding.";
        WireSizeInRange "wire-size-in-range" in "count": "A count or length is at most 33,554,432.";
        WireFlagKnown "wire-flag-known" bip 144: "The flag after an empty input list is 0 or 1.";
        WireWitnessPresent "wire-witness-present" bip 144: "A transaction with the witness flag has a witness.";
    }
    Transaction "Transactions" {
        TxHasInputs "tx-has-inputs" in "inputs": "A transaction has an input.";
        TxHasOutputs "tx-has-outputs" in "outputs": "A transaction has an output.";
        TxFitsInBlock "tx-fits-in-block" in "bytes": "Without witnesses, a transaction has at most 1,000,000 bytes.";
        TxOutputNotNegative "tx-output-not-negative" in "satoshis": "No output has a negative amount.";
        TxOutputWithinSupply "tx-output-within-supply" in "satoshis": "No output holds more than 21 million coins.";
        TxTotalWithinSupply "tx-total-within-supply" in "satoshis":
            "The outputs together hold at most 21 million coins.";
        TxInputsDistinct "tx-inputs-distinct": "No two inputs of a transaction spend the same output.";
        CoinbaseScriptMin "coinbase-script-min" in "bytes": "A coinbase's script has at least 2 bytes.";
        CoinbaseScriptMax "coinbase-script-max" in "bytes": "A coinbase's script has at most 100 bytes.";
        TxInputNotNull "tx-input-not-null": "Only a coinbase names the null output as its input.";
    }
    Script "Scripts" {
        ScriptSize "script-size" in "bytes": "Outside tapscript, a script has at most 10,000 bytes.";
        ScriptPushComplete "script-push-complete": "A push does not run past the end of its script.";
        ScriptPushSize "script-push-size" in "bytes": "A push has at most 520 bytes, whether it runs or not.";
        ScriptOpCount "script-op-count" in "operations":
            "Outside tapscript, a script has at most 201 operations, counting the keys of each multisig that runs.";
        ScriptOpcodeEnabled "script-opcode-enabled": "A script holds no disabled opcode, whether it runs or not.";
        ScriptNoVerif "script-no-verif": "A script holds no OP_VERIF or OP_VERNOTIF, whether it runs or not.";
        ScriptOpcodeDefined "script-opcode-defined": "No reserved or undefined opcode runs.";
        ScriptNoReturn "script-no-return": "No OP_RETURN runs.";
        BranchOpened "branch-opened": "OP_ELSE and OP_ENDIF belong to an OP_IF or OP_NOTIF.";
        BranchClosed "branch-closed": "Every OP_IF and OP_NOTIF has its OP_ENDIF in the same script.";
        StackHasOperands "stack-has-operands" in "items": "An opcode finds all of its operands on the stack.";
        AltStackHasOperand "alt-stack-has-operand" in "items": "OP_FROMALTSTACK finds an item on the alternate stack.";
        StackSize "stack-size" in "items": "After each instruction, the two stacks hold at most 1,000 items.";
        StackIndexNotNegative "stack-index-not-negative" in "index": "The index of OP_PICK or OP_ROLL is not negative.";
        StackIndexInRange "stack-index-in-range" in "index": "The index of OP_PICK or OP_ROLL names an item.";
        NumberSize "number-size" in "bytes": "A numeric operand has at most 4 bytes.";
        VerifyTrue "verify-true": "OP_VERIFY finds a true value.";
        EqualVerifyTrue "equal-verify-true": "OP_EQUALVERIFY finds equal items.";
        NumEqualVerifyTrue "num-equal-verify-true": "OP_NUMEQUALVERIFY finds equal numbers.";
        CheckSigVerifyTrue "check-sig-verify-true": "OP_CHECKSIGVERIFY finds a valid signature.";
        CheckMultisigVerifyTrue "check-multisig-verify-true":
            "OP_CHECKMULTISIGVERIFY finds valid signatures, in the order of their keys.";
        MultisigKeysMin "multisig-keys-min" in "keys": "A multisig's count of keys is not negative.";
        MultisigKeysMax "multisig-keys-max" in "keys": "A multisig has at most 20 keys.";
        MultisigSignaturesMin "multisig-signatures-min" in "signatures":
            "A multisig's count of signatures is not negative.";
        MultisigSignaturesMax "multisig-signatures-max" in "signatures": "A multisig has no more signatures than keys.";
        MultisigDummyEmpty "multisig-dummy-empty" bip 147 in "bytes": "The extra item that a multisig takes is empty.";
        DerSize "der-size" bip 66 in "bytes": "An ECDSA signature has at most 73 bytes, its hash type included.";
        DerSequenceTag "der-sequence-tag" bip 66: "An ECDSA signature that is not empty starts with 0x30.";
        DerSequenceLength "der-sequence-length" bip 66:
            "A signature's second byte counts all that follows but the hash type.";
        DerIntegerLengths "der-integer-lengths" bip 66: "R and S, each with a one-byte length, fill the signature.";
        DerIntegerTag "der-integer-tag" bip 66: "R and S are each tagged 0x02.";
        DerIntegerNotEmpty "der-integer-not-empty" bip 66 in "bytes": "R and S each have a byte.";
        DerIntegerNotNegative "der-integer-not-negative" bip 66: "Neither R nor S has its sign bit set.";
        DerIntegerMinimal "der-integer-minimal" bip 66: "Neither R nor S starts with a zero that it does not need.";
        CltvOperandSize "cltv-operand-size" bip 65 in "bytes": "OP_CHECKLOCKTIMEVERIFY's operand has at most 5 bytes.";
        CltvNotNegative "cltv-not-negative" bip 65 in "operand": "OP_CHECKLOCKTIMEVERIFY's operand is not negative.";
        CltvSameKind "cltv-same-kind" bip 65: "The operand and the lock time are both heights or both times.";
        CltvReached "cltv-reached" bip 65 in "lock time": "The transaction's lock time is at least the operand.";
        CltvInputNotFinal "cltv-input-not-final" bip 65: "The input's sequence leaves the lock time in force.";
        CsvOperandSize "csv-operand-size" bip 112 in "bytes": "OP_CHECKSEQUENCEVERIFY's operand has at most 5 bytes.";
        CsvNotNegative "csv-not-negative" bip 112 in "operand": "OP_CHECKSEQUENCEVERIFY's operand is not negative.";
        CsvTxVersion "csv-tx-version" bip 112 in "version": "A relative lock needs a transaction of version 2 or more.";
        CsvInputLocked "csv-input-locked" bip 112: "The input's sequence is a relative lock.";
        CsvSameKind "csv-same-kind" bip 112: "The operand and the sequence both count blocks or both count time.";
        CsvReached "csv-reached" bip 112 in "delay": "The input's delay is at least the operand's.";
        ScriptEndsTrue "script-ends-true": "An output's script leaves a true value on top of the stack.";
        P2shPushOnly "p2sh-push-only" bip 16: "The input script of a script-hash spend only pushes.";
        P2shEndsTrue "p2sh-ends-true" bip 16: "A redeem script leaves a true value on top of the stack.";
    }
    Witness "Segregated witness" {
        WitnessExpected "witness-expected" bip 141: "Only the spend of a witness program has a witness.";
        WitnessNativeScriptEmpty "witness-native-script-empty" bip 141 in "bytes":
            "The spend of a bare witness program has an empty input script.";
        WitnessWrappedScriptExact "witness-wrapped-script-exact" bip 141:
            "The input script of a wrapped witness program is one direct push of that program.";
        WitnessV0ProgramSize "witness-v0-program-size" bip 141: "A version 0 program has 20 or 32 bytes.";
        WitnessKeyHashItems "witness-key-hash-items" bip 141: "The witness of a key-hash spend has two items.";
        WitnessScriptPresent "witness-script-present" bip 141 in "items":
            "The witness of a script-hash spend has an item.";
        WitnessScriptMatches "witness-script-matches" bip 141: "The witness script hashes to the program.";
        WitnessItemSize "witness-item-size" bip 141 in "bytes":
            "Each item that a witness script starts with has at most 520 bytes.";
        WitnessCleanStack "witness-clean-stack" bip 141 in "items": "A witness script leaves no second item.";
        WitnessEndsTrue "witness-ends-true" bip 141: "A witness script leaves a true value.";
    }
    Taproot "Taproot and tapscript" {
        TaprootWitnessPresent "taproot-witness-present" bip 341 in "items": "A taproot spend has a witness.";
        TaprootKeySignature "taproot-key-signature" bip 341: "A key-path spend is signed by the output key.";
        TaprootControlMin "taproot-control-min" bip 341 in "bytes": "A control block has at least 33 bytes.";
        TaprootControlWhole "taproot-control-whole" bip 341: "A control block's path is made of whole 32-byte nodes.";
        TaprootControlDepth "taproot-control-depth" bip 341 in "nodes": "A control block's path has at most 128 nodes.";
        TaprootCommitment "taproot-commitment" bip 341:
            "The output key is the internal key, tweaked by a tree that holds the script.";
        TaprootParity "taproot-parity" bip 341: "A control block states the parity of the output key.";
        SchnorrSize "schnorr-size" bip 341: "A Schnorr signature has 64 or 65 bytes.";
        SchnorrDefaultImplicit "schnorr-default-implicit" bip 341: "A 65th byte of a signature is not zero.";
        SchnorrHashTypeDefined "schnorr-hash-type-defined" bip 341: "A hash type is 0 to 3, or 0x81 to 0x83.";
        SchnorrSingleHasOutput "schnorr-single-has-output" bip 341:
            "An input signed with SIGHASH_SINGLE has an output at its own position.";
        TapscriptInitialStack "tapscript-initial-stack" bip 342 in "items":
            "A tapscript starts with at most 1,000 items.";
        TapscriptMinimalIf "tapscript-minimal-if" bip 342:
            "In tapscript, the operand of OP_IF or OP_NOTIF is empty or the byte 1.";
        TapscriptNoMultisig "tapscript-no-multisig" bip 342: "No OP_CHECKMULTISIG runs in tapscript.";
        TapscriptKeyNotEmpty "tapscript-key-not-empty" bip 342 in "bytes": "In tapscript, a public key is not empty.";
        TapscriptSignature "tapscript-signature" bip 342: "In tapscript, a signature is empty or valid.";
        TapscriptBudget "tapscript-budget" bip 342 in "budget":
            "At 50 for each signature, a tapscript spends at most the size of its witness plus 50.";
    }
    Header "Headers" {
        PowTargetWellFormed "pow-target-well-formed": "A header's target is positive and fits in 256 bits.";
        PowTargetWithinLimit "pow-target-within-limit": "A header's target is no easier than the network allows.";
        PowHashMeetsTarget "pow-hash-meets-target": "A header's hash is at most its target.";
        HeaderNotKnownInvalid "header-not-known-invalid": "A block that was found invalid stays invalid.";
        HeaderParentKnown "header-parent-known": "A header's parent is known.";
        HeaderParentValid "header-parent-valid": "A header's parent was not found invalid.";
        HeaderDifficulty "header-difficulty": "A header states exactly the target that its ancestors call for.";
        HeaderAfterMedianTime "header-after-median-time" in "seconds":
            "A header's time is after the median of the eleven before it.";
        HeaderNoTimeWarp "header-no-time-warp" bip 94 in "seconds":
            "On testnet4, a period's first header is at most 600 seconds older than its parent.";
        HeaderNotInFuture "header-not-in-future" in "seconds": "A header's time is at most two hours from now.";
        HeaderVersion2 "header-version-2" bip 34 in "version": "Since BIP 34, a header's version is at least 2.";
        HeaderVersion3 "header-version-3" bip 66 in "version": "Since BIP 66, a header's version is at least 3.";
        HeaderVersion4 "header-version-4" bip 65 in "version": "Since BIP 65, a header's version is at least 4.";
    }
    Block "Blocks alone" {
        SignetHasCommitment "signet-has-commitment" bip 325: "A signet block has a witness commitment.";
        SignetSolutionParses "signet-solution-parses" bip 325:
            "A signet solution is an input script and a witness, and nothing more.";
        SignetSolutionValid "signet-solution-valid" bip 325: "A signet solution satisfies the network's challenge.";
        BlockMerkleRoot "block-merkle-root": "The header's merkle root is that of the block's transactions.";
        BlockMerkleUnmutated "block-merkle-unmutated": "No node of the merkle tree has two equal children of its own.";
        BlockHasTransactions "block-has-transactions" in "transactions": "A block has a transaction.";
        BlockSize "block-size" in "bytes": "Without witnesses, a block has at most 1,000,000 bytes.";
        BlockStartsWithCoinbase "block-starts-with-coinbase": "A block's first transaction is a coinbase.";
        BlockOneCoinbase "block-one-coinbase": "No later transaction is a coinbase.";
        BlockLegacySigops "block-legacy-sigops" in "signature operations":
            "A block's input and output scripts hold at most 20,000 signature operations.";
    }
    Chain "Blocks in a chain" {
        TxFinalByHeight "tx-final-by-height" in "height": "A lock height that is in force is below the block's height.";
        TxFinalByTime "tx-final-by-time" bip 113 in "seconds":
            "A lock time that is in force is before the parent's median time, or before BIP 113 the block's time.";
        CoinbaseStatesHeight "coinbase-states-height" bip 34: "A coinbase's script starts with the block's height.";
        BlockWitnessReservedValue "block-witness-reserved-value" bip 141:
            "A coinbase with a witness commitment has one witness item, of 32 bytes.";
        BlockWitnessCommitment "block-witness-commitment" bip 141:
            "A witness commitment matches the block's witnesses.";
        BlockWitnessCommitted "block-witness-committed" bip 141: "A block without a witness commitment has no witness.";
        BlockWeight "block-weight" bip 141 in "weight units": "A block weighs at most 4,000,000 units.";
        TxOverwritesNothing "tx-overwrites-nothing" bip 30: "No transaction repeats one that has an unspent output.";
        InputUnspent "input-unspent": "Each input spends an output that was made earlier and is still unspent.";
        CoinbaseMature "coinbase-mature" in "blocks": "A coinbase's output is spent 100 blocks later at the earliest.";
        InputsWithinSupply "inputs-within-supply" in "satoshis": "A transaction spends at most 21 million coins.";
        InputsCoverOutputs "inputs-cover-outputs" in "satoshis": "A transaction pays out no more than it spends.";
        FeesWithinSupply "fees-within-supply" in "satoshis": "A block's fees are at most 21 million coins.";
        RelativeLockByHeight "relative-lock-by-height" bip 68 in "blocks":
            "A spent output is as many blocks old as the input's sequence asks.";
        RelativeLockByTime "relative-lock-by-time" bip 68 in "seconds":
            "By median times, a spent output is as old as the input's sequence asks.";
        BlockSigopCost "block-sigop-cost" bip 141 in "cost": "A block's signature operations cost at most 80,000.";
        CoinbaseWithinReward "coinbase-within-reward" in "satoshis":
            "A coinbase pays out no more than the subsidy and the fees.";
    }
}
