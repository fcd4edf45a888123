import Fast.Curve
import Spec.Crypto.Der
import Spec.Hash

/-! # ECDSA, after SEC 1 -/
namespace Bitcoin.Ecdsa
open Curve

/-- Compressed, uncompressed, or hybrid: with both y and its parity. -/
def parseKey (key : Bytes) : Option Point :=
  let form := (key.get! 0).toNat
  let (x, y) := (numberAt key 1, numberAt key 33)
  if key.size = 33 ∧ (form = 2 ∨ form = 3) then Point.lift x (form = 3)
  else if key.size = 65 ∧ (form = 4 ∨ form = 6 + y % 2) then Point.checked x y
  else none

/-- Both `s` and its negation are valid. Only relay policy prefers the lower one. -/
def verify (key signature : Bytes) (digest : Hash) : Bool := Option.isSome do
  let (r, s) ← Der.parseLax signature
  guard (0 < r ∧ r < order ∧ 0 < s ∧ s < order)
  let point ← parseKey key
  let w := (inverse (Fin.ofNat order s)).val
  let .at x _ := combine (bigEndian digest.bytes * w % order) (r * w % order) point | none
  guard (x.val % order = r)

end Bitcoin.Ecdsa
