import Spec.Hash
import Spec.Rule
import Spec.Script.Instruction
import Spec.Script.Opcode

/-! # The opcodes that see nothing but the stack -/
namespace Bitcoin

/-- The top item comes first. -/
abbrev Stack := List Bytes

def pop : Stack → Checked (Bytes × Stack)
  | top :: rest => pure (top, rest)
  | [] => throw .hasOperands

/-- An operand need not be minimal. A result may be too long to be an operand in its turn. -/
def popNumber (stack : Stack) (maxSize : Nat := 4) : Checked (Int × Stack) := do
  let (item, rest) ← pop stack
  require .numberSize (item.size ≤ maxSize)
  return (decodeNumber item, rest)

/-- How many items it takes, and which of them it puts back. The top one is number 0. -/
def Shuffle.pattern : Shuffle → Nat × List Nat
  | .drop => (1, [])
  | .drop2 => (2, [])
  | .dup => (1, [0, 0])
  | .dup2 => (2, [0, 1, 0, 1])
  | .dup3 => (3, [0, 1, 2, 0, 1, 2])
  | .over => (2, [1, 0, 1])
  | .over2 => (4, [2, 3, 0, 1, 2, 3])
  | .rot => (3, [2, 0, 1])
  | .rot2 => (6, [4, 5, 0, 1, 2, 3])
  | .swap => (2, [1, 0])
  | .swap2 => (4, [2, 3, 0, 1])
  | .nip => (2, [0])
  | .tuck => (2, [0, 1, 0])

def Unary.apply : Unary → Int → Int
  | .add1, a => a + 1
  | .sub1, a => a - 1
  | .negate, a => -a
  | .abs, a => a.natAbs
  | .not, a => Bool.toInt (a = 0)
  | .notZero, a => Bool.toInt (a ≠ 0)

def Binary.apply : Binary → Int → Int → Int
  | .add, a, b => a + b
  | .sub, a, b => a - b
  | .and, a, b => Bool.toInt (a ≠ 0 ∧ b ≠ 0)
  | .or, a, b => Bool.toInt (a ≠ 0 ∨ b ≠ 0)
  | .equal, a, b => Bool.toInt (a = b)
  | .notEqual, a, b => Bool.toInt (a ≠ b)
  | .less, a, b => Bool.toInt (a < b)
  | .greater, a, b => Bool.toInt (a > b)
  | .atMost, a, b => Bool.toInt (a ≤ b)
  | .atLeast, a, b => Bool.toInt (a ≥ b)
  | .min, a, b => Min.min a b
  | .max, a, b => Max.max a b

def Hashing.apply : Hashing → Bytes → Bytes
  | .ripemd160, item => Ripemd160.digest item
  | .sha1, item => Sha1.digest item
  | .sha256, item => (Bitcoin.sha256 item).bytes
  | .hash160, item => Bitcoin.hash160 item
  | .hash256, item => (Bitcoin.hash256 item).bytes

/-- An opcode pushes its verdict. Its VERIFY form demands a true one, and pushes nothing. -/
def conclude (verify verdict : Bool) (stack : Stack) : Checked Stack := do
  require .verifyTrue (verify → verdict)
  return if verify then stack else encodeBool verdict :: stack

/-- Takes an index off the stack, and finds the item that lies so deep in what is left. -/
def popIndexed (stack : Stack) : Checked (Bytes × Nat × Stack) := do
  let (index, rest) ← popNumber stack
  require .hasOperands (0 ≤ index)
  return (← expect .hasOperands rest[index.toNat]?, index.toNat, rest)

def Computation.apply (stack : Stack) : Computation → Checked Stack
  | .nop => pure stack
  | .shuffle how => do
    let (taken, returned) := how.pattern
    require .hasOperands (taken ≤ stack.length)
    return returned.filterMap (stack[·]?) ++ stack.drop taken
  | .ifDup => do
    let (top, _) ← pop stack
    return if isTruthy top then top :: stack else stack
  | .pick => do
    let (item, _, rest) ← popIndexed stack
    return item :: rest
  | .roll => do
    let (item, index, rest) ← popIndexed stack
    return item :: rest.eraseIdx index
  | .depth => pure (encodeNumber stack.length :: stack)
  | .size => do
    let (top, _) ← pop stack
    return encodeNumber top.size :: stack
  | .verify => do
    let (top, rest) ← pop stack
    conclude (verify := true) (isTruthy top) rest
  | .equal => do
    let (b, rest) ← pop stack
    let (a, rest) ← pop rest
    conclude (verify := false) (a = b) rest
  | .equalVerify => do
    let (b, rest) ← pop stack
    let (a, rest) ← pop rest
    conclude (verify := true) (a = b) rest
  | .unary how => do
    let (a, rest) ← popNumber stack
    return encodeNumber (how.apply a) :: rest
  | .binary how => do
    let (b, rest) ← popNumber stack
    let (a, rest) ← popNumber rest
    return encodeNumber (how.apply a b) :: rest
  | .numEqualVerify => do
    let (b, rest) ← popNumber stack
    let (a, rest) ← popNumber rest
    conclude (verify := true) (a = b) rest
  | .within => do
    let (above, rest) ← popNumber stack
    let (least, rest) ← popNumber rest
    let (a, rest) ← popNumber rest
    conclude (verify := false) (least ≤ a ∧ a < above) rest
  | .hash how => do
    let (item, rest) ← pop stack
    return how.apply item :: rest

end Bitcoin
