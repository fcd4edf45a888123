import Spec.Script.Compute
import Spec.Script.Spend

/-! # Lock times and sequences, and the two opcodes that read them -/
namespace Bitcoin

/-- A lower lock time is a height, and any other is a Unix time. -/
def firstLockTimestamp : Nat := 500_000_000

/-- A transaction's lock time is void if all of its inputs have this sequence. -/
def finalSequence : UInt32 := 0xffffffff

/-- How old a coin must be (BIP68). -/
inductive Delay
  | blocks (count : Nat)
  | seconds (count : Nat)
  deriving DecidableEq

def Delay.of (sequence : Nat) : Option Delay :=
  if sequence.testBit 31 then none
  else if sequence.testBit 22 then some (.seconds (512 * (sequence % 2 ^ 16)))
  else some (.blocks (sequence % 2 ^ 16))

def Delay.covers : Delay → Delay → Bool
  | .blocks stated, .blocks asked | .seconds stated, .seconds asked => asked ≤ stated
  | _, _ => false

/-- Sequences are delays from version 2 on, and here the version is unsigned. -/
def Spend.delay (spend : Spend) : Option Delay :=
  if spend.tx.version ≥ 2 then Delay.of spend.input.sequence.toNat else none

/-- It has up to five bytes, and stays on the stack. -/
def lockOperand (stack : Stack) : Checked Nat := do
  let (operand, _) ← popNumber stack (maxSize := 5)
  require .lockNotNegative (0 ≤ operand)
  return operand.toNat

/-- CHECKLOCKTIMEVERIFY (BIP65) -/
def Spend.checkLockTime (spend : Spend) (stack : Stack) : Checked Unit := do
  let asked ← lockOperand stack
  let stated := spend.tx.lockTime.toNat
  require .lockTimeReached (asked < firstLockTimestamp ↔ stated < firstLockTimestamp)
  require .lockTimeReached (asked ≤ stated)
  require .lockTimeReached (spend.input.sequence ≠ finalSequence)

/-- CHECKSEQUENCEVERIFY (BIP112). An operand that is no delay asks for nothing. -/
def Spend.checkSequence (spend : Spend) (stack : Stack) : Checked Unit := do
  let operand ← lockOperand stack
  require .sequenceReached ((Delay.of operand).all fun asked => spend.delay.any (·.covers asked))

end Bitcoin
