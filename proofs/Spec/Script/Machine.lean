import Spec.Script.Locks
import Spec.Script.Signature

/-! # Running one script -/
namespace Bitcoin

def maxScriptSize : Nat := 10_000
def maxItemSize : Nat := 520
def maxOperations : Nat := 201
def maxStackSize : Nat := 1_000

/-- What stays the same while a script runs. -/
structure Context where
  spend : Spend
  flags : Flags
  version : Version
  script : List Instruction

inductive Branch
  | taken
  | skipped
  /-- Inside one that is not taken, so that ELSE changes nothing. -/
  | buried
  deriving DecidableEq

structure Machine where
  stack : Stack
  altStack : Stack := []
  /-- The open IFs, innermost first. -/
  branches : List Branch := []
  /-- How many instructions came before this one. -/
  position : Nat := 0
  /-- The position of the last CODESEPARATOR that ran. -/
  separator : Option Nat := none
  /-- The opcodes above OP_16 so far, run or not, and the keys of the multisigs that ran. -/
  operations : Nat := 0
  /-- One for each key that a signature may have been verified against. -/
  signatureChecks : Nat := 0

def Branch.other : Branch → Branch
  | .taken => .skipped
  | .skipped => .taken
  | .buried => .buried

namespace Machine

def running (machine : Machine) : Bool := machine.branches.headD .taken = .taken

/-! ## Branches -/

/-- IF takes its branch on true, and NOTIF on false. -/
def openBranch (machine : Machine) (version : Version) (takenOn : Bool) : Checked Machine :=
  if machine.running then do
    let (condition, stack) ← pop machine.stack
    require .minimalIf (version.isTapscript → condition = encodeBool (isTruthy condition))
    let branch := if isTruthy condition = takenOn then .taken else .skipped
    return { machine with stack, branches := branch :: machine.branches }
  else pure { machine with branches := .buried :: machine.branches }

/-! ## Signatures -/

def scriptCode (machine : Machine) (context : Context) (signatures : List Bytes) : Bytes :=
  context.version.scriptCode (context.script.drop (machine.separator.elim 0 (· + 1))) signatures

/-- The verdict on one signature, and how many checks that counts as. -/
def judge (machine : Machine) (context : Context) (signature key : Bytes) : Checked (Bool × Nat) :=
  match context.version with
  | .tapscript leaf _ => do
    let path := { leaf, separator := machine.separator.elim 0xffffffff .ofNat }
    let signed ← context.spend.checkSchnorr path signature key
    return (signed, signed.toNat)
  | version => do
    let code := machine.scriptCode context [signature]
    return (← context.spend.checkEcdsa context.flags version code signature key, 1)

def checkSig (machine : Machine) (context : Context) (verify : Bool) : Checked Machine := do
  let (key, rest) ← pop machine.stack
  let (signature, rest) ← pop rest
  let (signed, checks) ← machine.judge context signature key
  let stack ← conclude verify signed rest
  return { machine with stack, signatureChecks := machine.signatureChecks + checks }

def checkSigAdd (machine : Machine) (context : Context) : Checked Machine := do
  require .opcodeDefined context.version.isTapscript
  let (key, rest) ← pop machine.stack
  let (count, rest) ← popNumber rest
  let (signature, rest) ← pop rest
  let (signed, checks) ← machine.judge context signature key
  let stack := encodeNumber (count + signed.toInt) :: rest
  return { machine with stack, signatureChecks := machine.signatureChecks + checks }

/-- It takes one item more than it uses, as it did in the first implementation. -/
def checkMultisig (machine : Machine) (context : Context) (verify : Bool) : Checked Machine := do
  require .opcodeDefined (context.version.isTapscript = false)
  let (keys, rest) ← popCounted .multisigKeyCount maxMultisigKeys machine.stack
  let (signatures, rest) ← popCounted .multisigSignatureCount keys.length rest
  let (dummy, rest) ← pop rest
  require .multisigDummyEmpty (context.flags.nullDummy → dummy.size = 0)
  let code := machine.scriptCode context signatures
  let signed ← matchInOrder (context.spend.checkEcdsa context.flags context.version code) signatures keys
  let stack ← conclude verify signed rest
  return { machine with
    stack
    operations := machine.operations + keys.length
    signatureChecks := machine.signatureChecks + keys.length }

/-! ## One instruction -/

def execute (machine : Machine) (context : Context) (data : Bytes) : Op → Checked Machine
  | .push => pure { machine with stack := data :: machine.stack }
  | .number n => pure { machine with stack := encodeNumber n :: machine.stack }
  | .compute what => do return { machine with stack := ← what.apply machine.stack }
  | .toAltStack => do
    let (item, stack) ← pop machine.stack
    return { machine with stack, altStack := item :: machine.altStack }
  | .fromAltStack => do
    let (item, altStack) ← pop machine.altStack
    return { machine with stack := item :: machine.stack, altStack }
  | .if => machine.openBranch context.version (takenOn := true)
  | .notIf => machine.openBranch context.version (takenOn := false)
  | .else => do
    let branch ← expect .branchesBalanced machine.branches.head?
    return { machine with branches := branch.other :: machine.branches.tail }
  | .endIf => do
    require .branchesBalanced (machine.branches ≠ [])
    return { machine with branches := machine.branches.tail }
  | .codeSeparator => pure { machine with separator := machine.position }
  | .checkSig verify => machine.checkSig context verify
  | .checkMultisig verify => machine.checkMultisig context verify
  | .checkSigAdd => machine.checkSigAdd context
  | .checkLockTime =>
    if context.flags.checkLockTime then do context.spend.checkLockTime machine.stack; return machine
    else pure machine
  | .checkSequence =>
    if context.flags.checkSequence then do context.spend.checkSequence machine.stack; return machine
    else pure machine
  | .return => throw .noReturn
  | .forbidden => throw .opcodeAllowed
  | .undefined => throw .opcodeDefined

/-- In a branch that is not taken, all but a few opcodes do nothing. -/
def effective (machine : Machine) (op : Op) : Op :=
  if machine.running ∨ op ∈ [.if, .notIf, .else, .endIf, .forbidden] then op else .compute .nop

def checkLimits (machine : Machine) (version : Version) : Checked Unit := do
  require .stackSize (machine.stack.length + machine.altStack.length ≤ maxStackSize)
  match version with
  | .tapscript _ budget => require .signatureBudget (machine.signatureChecks ≤ budget)
  | _ => require .operationCount (machine.operations ≤ maxOperations)

def advance (machine : Machine) (opcode : Nat) : Machine :=
  { machine with position := machine.position + 1, operations := machine.operations + if opcode > 0x60 then 1 else 0 }

def step (context : Context) (machine : Machine) (instruction : Instruction) : Checked Machine := do
  require .itemSize (instruction.data.size ≤ maxItemSize)
  let done ← machine.execute context instruction.data (machine.effective (.of instruction.opcode))
  let next := done.advance instruction.opcode
  next.checkLimits context.version
  return next

end Machine

/-- The machine after a script has run on `stack`. -/
def Spend.run (spend : Spend) (flags : Flags) (version : Version) (bytes : Bytes) (stack : Stack) :
    Checked Machine := do
  require .scriptSize (version.isTapscript = false → bytes.size ≤ maxScriptSize)
  let script := Script.parse bytes
  require .pushComplete script.complete
  let context := { spend, flags, version, script := script.instructions }
  let machine ← script.instructions.foldlM (Machine.step context) { stack }
  require .branchesBalanced (machine.branches = [])
  return machine

end Bitcoin
