import Fast.Curve
import Spec.Hash

/-! # Schnorr signatures (BIP340), and keys that commit to a message (BIP341) -/
namespace Bitcoin.Schnorr
open Curve

/-- A key is an x alone, and stands for the point with an even y. -/
def parseKey (key : Bytes) : Option Point := do
  guard (key.size = 32)
  Point.lift (bigEndian key) (odd := false)

def verify (key signature : Bytes) (message : Hash) : Bool := Option.isSome do
  let (r, s) := (numberAt signature 0, numberAt signature 32)
  guard (signature.size = 64 ∧ s < order)
  let point ← parseKey key
  let challenge := sha256 (tag "BIP0340/challenge" ++ signature.extract 0 32 ++ key ++ message.bytes)
  let .at x y := combine s (order - bigEndian challenge.bytes % order) point | none
  guard (x.val = r ∧ isOdd y = false)

/-- The output key that an internal key and a tree's root make: its x, and whether its y is odd. -/
def tweak (internalKey : Bytes) (root : Hash) : Option (Nat × Bool) := do
  let point ← parseKey internalKey
  let offset := bigEndian (sha256 (tag "TapTweak" ++ internalKey ++ root.bytes)).bytes
  guard (offset < order)
  let .at x y := combine offset 1 point | none
  return (x.val, isOdd y)

end Bitcoin.Schnorr
