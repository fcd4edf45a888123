import Spec.Script.Instruction
import Spec.Script.Spend

/-! # The three digests that a signature may sign -/
namespace Bitcoin

/-- The byte after a signature, which says what it covers. -/
abbrev HashType := UInt8

inductive Outputs
  | all | none | single
  deriving DecidableEq

/-- An undefined type covers all outputs. Taproot refuses those types. -/
def HashType.outputs (type : HashType) : Outputs :=
  if type &&& 0x1f = 2 then .none else if type &&& 0x1f = 3 then .single else .all

/-- Whether the other inputs are left out. -/
def HashType.anyoneCanPay (type : HashType) : Bool := type ≥ 0x80

def Tx.sequences (tx : Tx) : List UInt32 := tx.inputs.map (·.sequence)

/-- The output at the input's own position, which SIGHASH_SINGLE covers. -/
def Spend.pairedOutput (spend : Spend) : Option TxOut := spend.tx.outputs[spend.index]?

/-! ## The original one: a copy of the transaction, with all that is not signed blanked out -/

def Spend.signedCopy (spend : Spend) (code : Bytes) (type : HashType) : Tx :=
  let own := { spend.input with script := code }
  let other (input : TxIn) : TxIn :=
    { input with script := .empty, sequence := if type.outputs = .all then input.sequence else 0 }
  { spend.tx with
    inputs := if type.anyoneCanPay then [own] else (spend.tx.inputs.map other).set spend.index own
    outputs := match type.outputs with
      | .all => spend.tx.outputs
      | .none => []
      | .single => .replicate spend.index .blank ++ spend.pairedOutput.toList }

/-- Where the first implementation had no output to sign, it signed its error code: 1. -/
def Spend.legacyDigest (spend : Spend) (code : Bytes) (type : HashType) : Hash :=
  if type.outputs = .single ∧ spend.pairedOutput = none then .shownAs 1
  else hash256 ((spend.signedCopy code type).encodeLegacy ++ encodeUInt32 type.toUInt32)

/-! ## SegWit version 0 (BIP143) -/

def Spend.segwitMessage (spend : Spend) (code : Bytes) (type : HashType) : Bytes :=
  let tx := spend.tx
  let prevouts := if type.anyoneCanPay then .zero else hash256 (encodeMany OutPoint.encode tx.prevouts)
  let sequences :=
    if type.anyoneCanPay ∨ type.outputs ≠ .all then .zero else hash256 (encodeMany encodeUInt32 tx.sequences)
  let outputs := match type.outputs, spend.pairedOutput with
    | .all, _ => hash256 (encodeMany TxOut.encode tx.outputs)
    | .single, some output => hash256 output.encode
    | _, _ => .zero
  encodeUInt32 tx.version ++ prevouts.bytes ++ sequences.bytes
    ++ spend.input.prevout.encode ++ encodeBytes code ++ encodeInt64 spend.coin.value
    ++ encodeUInt32 spend.input.sequence
    ++ outputs.bytes ++ encodeUInt32 tx.lockTime ++ encodeUInt32 type.toUInt32

def Spend.segwitDigest (spend : Spend) (code : Bytes) (type : HashType) : Hash :=
  hash256 (spend.segwitMessage code type)

/-! ## Taproot (BIP341 and BIP342) -/

/-- What a signature in a tapscript signs besides: its leaf, and the last separator that ran. -/
structure ScriptPath where
  leaf : Hash
  separator : UInt32
  deriving DecidableEq

def Spend.taprootAllInputs (spend : Spend) : Bytes :=
  (sha256 (encodeMany OutPoint.encode spend.tx.prevouts)).bytes
    ++ (sha256 (encodeMany encodeInt64 (spend.spent.map (·.value)))).bytes
    ++ (sha256 (encodeMany encodeBytes (spend.spent.map (·.script)))).bytes
    ++ (sha256 (encodeMany encodeUInt32 spend.tx.sequences)).bytes

def Spend.taprootMessage (spend : Spend) (path : Option ScriptPath) (type : HashType) : Bytes :=
  let epoch := encodeNat 1 0
  let keyVersion := encodeNat 1 0
  tag "TapSighash" ++ epoch ++ encodeNat 1 type.toNat
    ++ encodeUInt32 spend.tx.version ++ encodeUInt32 spend.tx.lockTime
    ++ (if type.anyoneCanPay then .empty else spend.taprootAllInputs)
    ++ (if type.outputs = .all then (sha256 (encodeMany TxOut.encode spend.tx.outputs)).bytes else .empty)
    ++ encodeNat 1 (2 * path.isSome.toNat + spend.annex.isSome.toNat)
    ++ (if type.anyoneCanPay
      then spend.input.prevout.encode ++ spend.coin.encode ++ encodeUInt32 spend.input.sequence
      else encodeNat 4 spend.index)
    ++ spend.annex.elim .empty (fun annex => (sha256 (encodeBytes annex)).bytes)
    ++ (if type.outputs = .single then (sha256 (spend.pairedOutput.getD .blank).encode).bytes else .empty)
    ++ path.elim .empty (fun path => path.leaf.bytes ++ keyVersion ++ encodeUInt32 path.separator)

/-- There is none for an undefined type, or for SIGHASH_SINGLE without its output. -/
def Spend.taprootDigest (spend : Spend) (path : Option ScriptPath) (type : HashType) : Option Hash :=
  if type ∈ [0, 1, 2, 3, 0x81, 0x82, 0x83] ∧ (type.outputs = .single → spend.pairedOutput.isSome)
  then sha256 (spend.taprootMessage path type)
  else none

end Bitcoin
