/-!
# The pieces of the wire format

Integers, CompactSize and vectors, each as an encoder and a decoder.
-/
namespace Bitcoin

abbrev Bytes := List UInt8

/-- Reads a value from the front of some bytes and leaves the rest, or fails. -/
abbrev Decoder := StateT Bytes Option

variable {α : Type}

/-- The next `count` bytes, as they are. -/
def decodeRaw (count : Nat) : Decoder Bytes := fun bytes =>
  let front := bytes.take count
  if front.length = count then some (front, bytes.drop count) else none

/-! ## Little-endian integers -/

def littleEndian : Bytes → Nat
  | [] => 0
  | low :: high => low.toNat + 256 * littleEndian high

def encodeNat : (width : Nat) → Nat → Bytes
  | 0, _ => []
  | width + 1, n => UInt8.ofNat n :: encodeNat width (n / 256)

def decodeNat (width : Nat) : Decoder Nat := do
  return littleEndian (← decodeRaw width)

def encodeUInt32 (n : UInt32) : Bytes := encodeNat 4 n.toNat

def decodeUInt32 : Decoder UInt32 := do
  return UInt32.ofNat (← decodeNat 4)

def encodeInt64 (n : Int64) : Bytes := encodeNat 8 n.toUInt64.toNat

def decodeInt64 : Decoder Int64 := do
  return (UInt64.ofNat (← decodeNat 8)).toInt64

/-! ## CompactSize -/

def encodeCompactSize (n : Nat) : Bytes :=
  if n < 0xfd then encodeNat 1 n
  else if n < 0x10000 then encodeNat 1 0xfd ++ encodeNat 2 n
  else if n < 0x100000000 then encodeNat 1 0xfe ++ encodeNat 4 n
  else encodeNat 1 0xff ++ encodeNat 8 n

/-- A long form is refused for a number that a shorter form can hold. -/
def decodeCompactSize : Decoder Nat := do
  let tag ← decodeNat 1
  if tag < 0xfd then return tag
  else if tag = 0xfd then longForm 2 0xfd
  else if tag = 0xfe then longForm 4 0x10000
  else longForm 8 0x100000000
where
  longForm (width least : Nat) : Decoder Nat := do
    let n ← decodeNat width
    guard (least ≤ n)
    return n

/-! ## Vectors -/

/-- No vector on the wire is longer. -/
def maxLength : Nat := 0x02000000

def decodeLength : Decoder Nat := do
  let length ← decodeCompactSize
  guard (length ≤ maxLength)
  return length

def encodeBytes (bytes : Bytes) : Bytes := encodeCompactSize bytes.length ++ bytes

def decodeBytes : Decoder Bytes := do
  decodeRaw (← decodeLength)

/-- `count` items in a row. It is a loop, since a witness may hold millions. -/
def decodeMany (item : Decoder α) (count : Nat) : Decoder (List α) := loop count []
where
  loop : Nat → List α → Bytes → Option (List α × Bytes)
    | 0, reversed, bytes => some (reversed.reverse, bytes)
    | count + 1, reversed, bytes =>
      match item bytes with
      | some (next, rest) => loop count (next :: reversed) rest
      | none => none

def encodeVector (item : α → Bytes) (items : List α) : Bytes :=
  encodeCompactSize items.length ++ items.flatMap item

def decodeVector (item : Decoder α) : Decoder (List α) := do
  decodeMany item (← decodeLength)

end Bitcoin
