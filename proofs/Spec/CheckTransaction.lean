import Spec.Distinct
import Fast.Loops
import Spec.Rule

/-! # The rules that a transaction must meet whatever the chain holds -/
namespace Bitcoin

def OutPoint.null : OutPoint := { txid := .zero, index := 0xffffffff }

def Tx.isCoinbase (tx : Tx) : Bool := tx.prevouts = [.null]

/-- The value in satoshis, once it is known not to be negative. -/
def TxOut.amount (output : TxOut) : Nat := output.value.toInt.toNat

def Tx.valueOut (tx : Tx) : Nat := (tx.outputs.map (·.amount)).sum

def Tx.check (tx : Tx) : Checked Unit := do
  require .txHasInputs (tx.inputs ≠ [])
  require .txHasOutputs (tx.outputs ≠ [])
  require .txFitsInBlock (witnessScale * tx.encodeLegacy.size ≤ maxBlockWeight)
  require .outputsNotNegative (tx.outputs.all (0 ≤ ·.value.toInt))
  require .outputTotalInRange (tx.valueOut ≤ maxMoney)
  require .inputsDistinct (distinct tx.prevouts)
  if tx.isCoinbase then
    require .coinbaseScriptLength <| tx.inputs.all fun input =>
      2 ≤ input.script.size ∧ input.script.size ≤ 100
  else
    require .prevoutsNotNull (tx.prevouts.all (· ≠ .null))

end Bitcoin
