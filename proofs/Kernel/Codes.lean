import Spec.Rule
import Spec.Script.Spend

/-! # The numbers by which Bitcoin Core's kernel interface knows flags and refusals -/
namespace Bitcoin.Kernel

/-- From `btck_ScriptVerificationFlags`. -/
def flagsOf (bits : Nat) : Flags :=
  { p2sh := bits.testBit 0, strictDer := bits.testBit 2, nullDummy := bits.testBit 4, checkLockTime := bits.testBit 9
    checkSequence := bits.testBit 10, witness := bits.testBit 11, taproot := bits.testBit 17 }

def flagBits (flags : Flags) : Nat :=
  flags.p2sh.toNat + flags.strictDer.toNat <<< 2 + flags.nullDummy.toNat <<< 4 + flags.checkLockTime.toNat <<< 9
    + flags.checkSequence.toNat <<< 10 + flags.witness.toNat <<< 11 + flags.taproot.toNat <<< 17

/-- The `btck_BlockValidationResult`. -/
def blockResult : Checked Unit → UInt32
  | .ok () => 0
  | .error .notKnownInvalid => 2
  | .error .proofOfWork | .error .difficulty | .error .afterMedianTime | .error .noTimeWarp
  | .error .headerVersion => 3
  | .error .merkleRootMatches | .error .merkleNotMutated | .error .witnessReservedValue
  | .error .witnessCommitment | .error .witnessCommitted => 4
  | .error .parentKnown => 5
  | .error .parentValid => 6
  | .error .notInFuture => 7
  | .error _ => 1

end Bitcoin.Kernel
