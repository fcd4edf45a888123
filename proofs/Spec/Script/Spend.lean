import Spec.Transaction

/-! # What a script can see: one input of a transaction, and the soft forks in force -/
namespace Bitcoin

structure Flags where
  /-- BIP16 -/
  p2sh : Bool := false
  /-- BIP66 -/
  strictDer : Bool := false
  /-- BIP147 -/
  nullDummy : Bool := false
  /-- BIP65 -/
  checkLockTime : Bool := false
  /-- BIP112 -/
  checkSequence : Bool := false
  /-- BIP141 and BIP143 -/
  witness : Bool := false
  /-- BIP341 and BIP342 -/
  taproot : Bool := false
  deriving DecidableEq

def Flags.all : Flags := ⟨true, true, true, true, true, true, true⟩

/-- Bitcoin Core gives no verdict under the other sets. -/
def Flags.coherent (flags : Flags) : Bool := flags.witness → flags.p2sh

structure Spend where
  tx : Tx
  index : Nat
  /-- The output that each input of `tx` spends. -/
  spent : List TxOut

def TxOut.blank : TxOut := { value := -1, script := .empty }

namespace Spend

def input (spend : Spend) : TxIn := spend.tx.inputs.getD spend.index ⟨⟨.zero, 0⟩, .empty, 0⟩

def coin (spend : Spend) : TxOut := spend.spent.getD spend.index .blank

def witness (spend : Spend) : Witness := spend.tx.witnesses.getD spend.index []

def witnessSize (spend : Spend) : Nat := (encodeVector encodeBytes spend.witness).size

/-- Under taproot, the last of several items is no operand if it starts with 0x50. -/
def annex (spend : Spend) : Option Bytes :=
  spend.witness.tail.getLast?.filter (·[0]? = some 0x50)

end Spend

end Bitcoin
