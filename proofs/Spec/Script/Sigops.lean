import Fast.Loops
import Spec.Script.Verify

/-! # Counting signature operations, without running anything -/
namespace Bitcoin

/-- A multisig counts as 20, unless the count is `accurate` and OP_1 to OP_16 comes just before it. -/
def Op.sigops (accurate : Bool) : (previous op : Op) → Nat
  | _, .checkSig _ => 1
  | .number keys, .checkMultisig _ => if accurate ∧ 0 < keys then keys.toNat else maxMultisigKeys
  | _, .checkMultisig _ => maxMultisigKeys
  | _, _ => 0

def countSigops (accurate : Bool) (previous : Op) (counted : Nat) : List Instruction → Nat
  | [] => counted
  | instruction :: rest =>
    let op := Op.of instruction.opcode
    countSigops accurate op (counted + Op.sigops accurate previous op) rest

def scriptSigops (script : Bytes) (accurate : Bool := false) : Nat :=
  countSigops accurate .undefined 0 (Script.parse script).instructions

/-- Those in the transaction's own scripts. So an output's are counted when it is made, not when it runs. -/
def Tx.legacySigops (tx : Tx) : Nat :=
  (tx.inputs.map (scriptSigops ·.script)).sum + (tx.outputs.map (scriptSigops ·.script)).sum

/-- Taproot has a budget of its own, and counts nothing here. -/
def Spend.witnessSigops (spend : Spend) (flags : Flags) (script : Bytes) : Nat :=
  match flags.witness, WitnessProgram.of script with
  | true, some { version := 0, program } =>
    if program.size = 20 then 1
    else if program.size = 32 then scriptSigops (spend.witness.getLastD .empty) (accurate := true)
    else 0
  | _, _ => 0

/-- The cost of the redeem script and the witness script that a spend reveals (BIP16 and BIP141). -/
def Spend.revealedCost (spend : Spend) (flags : Flags) : Nat :=
  let pushes := Script.parse spend.input.script
  if flags.p2sh ∧ isScriptHash spend.coin.script ∧ pushes.isPushOnly then
    let redeemScript := pushes.instructions.getLast?.elim .empty (·.data)
    witnessScale * scriptSigops redeemScript (accurate := true) + spend.witnessSigops flags redeemScript
  else spend.witnessSigops flags spend.coin.script

def maxSigopsCost : Nat := 80_000

end Bitcoin
