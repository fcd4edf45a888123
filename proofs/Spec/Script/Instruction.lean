import Spec.Wire

/-! # A script as a list of instructions, and the numbers that it computes with -/
namespace Bitcoin

structure Instruction where
  opcode : Nat
  /-- Empty unless the opcode is a push. -/
  data : Bytes := .empty
  deriving DecidableEq

/-- Below 0x4c, an opcode is the length of its data. The next three put that in so many bytes. -/
def lengthWidth (opcode : Nat) : Nat :=
  if opcode = 0x4c then 1 else if opcode = 0x4d then 2 else if opcode = 0x4e then 4 else 0

def Instruction.encode (instruction : Instruction) : Bytes :=
  encodeNat 1 instruction.opcode
    ++ encodeNat (lengthWidth instruction.opcode) instruction.data.size ++ instruction.data

def Instruction.decode : Decoder Instruction := do
  let opcode ← decodeNat 1
  let stated ← decodeNat (lengthWidth opcode)
  return { opcode, data := ← decodeRaw (if opcode < 0x4c then opcode else stated) }

/-- A push with the shortest length field. A small number does not become an opcode of its own. -/
def Instruction.push (data : Bytes) : Instruction :=
  let opcode :=
    if data.size < 0x4c then data.size
    else if data.size < 0x100 then 0x4c
    else if data.size < 0x10000 then 0x4d
    else 0x4e
  { opcode, data }

def assemble : List Instruction → Bytes := encodeMany Instruction.encode

structure Script where
  instructions : List Instruction
  /-- False if a push that runs past the end follows the instructions. -/
  complete : Bool
  deriving DecidableEq

/-- Each instruction takes at least one of the bytes that are `left`. -/
def Script.parseFrom (bytes : Bytes) (position left : Nat) (reversed : List Instruction) : Script :=
  match left, Instruction.decode bytes position with
  | left + 1, some (instruction, next) => parseFrom bytes next left (instruction :: reversed)
  | _, _ => { instructions := reversed.reverse, complete := position = bytes.size }

def Script.parse (bytes : Bytes) : Script := parseFrom bytes 0 bytes.size []

/-- Up to OP_16, which takes in OP_RESERVED. -/
def Script.isPushOnly (script : Script) : Bool :=
  script.complete ∧ script.instructions.all (·.opcode ≤ 0x60)

/-! ## Numbers: a little-endian magnitude, whose highest bit is the sign -/

def decodeNumber (item : Bytes) : Int :=
  let signBit := 2 ^ (8 * item.size - 1)
  let bits := littleEndian item
  if bits < signBit then bits else -(bits - signBit : Nat)

/-- The fewest bytes that hold a magnitude and a sign. -/
def signedWidth (magnitude : Nat) : Nat := if magnitude = 0 then 0 else (magnitude.log2 + 1) / 8 + 1

def encodeNumber (n : Int) : Bytes :=
  let width := signedWidth n.natAbs
  encodeNat width (n.natAbs + if n < 0 then 2 ^ (8 * width - 1) else 0)

/-- Zero is false, however long it is and whatever its sign. -/
def isTruthy (item : Bytes) : Bool := decodeNumber item ≠ 0

def encodeBool (value : Bool) : Bytes := encodeNumber value.toInt

/-- The shortest instruction that pushes `n`. -/
def Instruction.number (n : Nat) : Instruction :=
  if 1 ≤ n ∧ n ≤ 16 then { opcode := 0x50 + n } else .push (encodeNumber n)

end Bitcoin
