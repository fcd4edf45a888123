import Spec.Wire

/-!
# The two numbers of an ECDSA signature, in DER

The form is `30 LENGTH 02 LENGTH R 02 LENGTH S`.
-/
namespace Bitcoin.Der

/-- The first `count` bytes and the others, if there are that many. -/
def split (count : Nat) (bytes : List UInt8) : Option (List UInt8 × List UInt8) :=
  if count ≤ bytes.length then bytes.splitAt count else none

/-! ## As verification reads it: lengths in any form, any padding, and anything after S -/

/-- A first byte of 128 or more counts the bytes in which the length follows. -/
def laxLength : List UInt8 → Option (Nat × List UInt8)
  | [] => none
  | first :: rest =>
    if first < 0x80 then (first.toNat, rest)
    else (split (first.toNat - 0x80) rest).map fun (digits, rest) => (bigEndian ⟨⟨digits⟩⟩, rest)

/-- A sign bit is read as a part of the number. -/
def laxInteger (bytes : List UInt8) : Option (Nat × List UInt8) := do
  guard (bytes.head? = some 0x02)
  let (length, rest) ← laxLength bytes.tail
  let (digits, rest) ← split length rest
  return (bigEndian ⟨⟨digits⟩⟩, rest)

def parseLax (signature : Bytes) : Option (Nat × Nat) := do
  let bytes := signature.data.toList
  guard (bytes.head? = some 0x30)
  let (_, rest) ← laxLength bytes.tail
  let (r, rest) ← laxInteger rest
  let (s, _) ← laxInteger rest
  return (r, s)

/-! ## As BIP66 demands it -/

/-- Not negative, and in as few bytes as that takes. -/
def isMinimal : List UInt8 → Bool
  | [] => false
  | [only] => only < 0x80
  | first :: second :: _ => first < 0x80 ∧ (first = 0 → second ≥ 0x80)

def afterStrictInteger (bytes : List UInt8) : Option (List UInt8) := do
  let kind :: length :: rest := bytes | none
  let (digits, rest) ← split length.toNat rest
  guard (kind = 0x02 ∧ isMinimal digits)
  return rest

def isStrict (signature : Bytes) : Bool :=
  match signature.data.toList with
  | kind :: length :: body =>
    signature.size ≤ 72 ∧ kind = 0x30 ∧ length.toNat = body.length
      ∧ (afterStrictInteger body).bind afterStrictInteger = some []
  | _ => false

end Bitcoin.Der
