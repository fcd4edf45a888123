import Spec.Network
import Spec.Script.Instruction

/-! # Targets and proof of work -/
namespace Bitcoin

/-- The target that `bits` states as a base-256 exponent, a sign and a 23-bit mantissa. -/
def decodeTarget (bits : UInt32) : Int :=
  let magnitude : Nat := bits.toNat % 2 ^ 23 * 256 ^ (bits.toNat / 2 ^ 24) / 256 ^ 3
  if bits.toNat.testBit 23 then -magnitude else magnitude

/-- Rounds down to the first three bytes. -/
def encodeTarget (target : Nat) : UInt32 :=
  let width := signedWidth target
  .ofNat (width * 2 ^ 24 + target * 256 ^ 3 / 256 ^ width)

def Header.target (header : Header) : Int := decodeTarget header.bits

def Header.hasWork (header : Header) (network : Network) : Bool :=
  0 < header.target ∧ header.target ≤ network.powLimit
    ∧ littleEndian header.hash.bytes ≤ header.target

/-- How many hashes it takes to meet the target, on average. -/
def Header.work (header : Header) : Nat := 2 ^ 256 / (header.target.toNat + 1)

def totalWork (headers : List Header) : Nat := (headers.map Header.work).sum

end Bitcoin
