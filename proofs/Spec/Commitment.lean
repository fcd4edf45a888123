import Spec.Block
import Spec.Merkle
import Spec.Rule

/-! # How a block commits to its witnesses (BIP141) -/
namespace Bitcoin

/-- OP_RETURN, a push of 36 bytes, and four of them that mark the other 32. -/
def TxOut.isCommitment (output : TxOut) : Bool :=
  38 ≤ output.script.size ∧ Bytes.startsWith output.script ⟨#[0x6a, 0x24, 0xaa, 0x21, 0xa9, 0xed]⟩

/-- Of several commitments in a coinbase the last one counts. This is that output and its position. -/
def Tx.commitment (coinbase : Tx) : Option (TxOut × Nat) :=
  (coinbase.outputs.zipIdx.filter (·.1.isCommitment)).getLast?

/-- The coinbase cannot commit to itself, so zero stands for it. -/
def Block.witnessRoot (block : Block) : Hash := Merkle.root (.zero :: block.txs.tail.map Tx.wtxid)

def Block.checkWitnesses (block : Block) (segwitActive : Bool) : Checked Unit :=
  match segwitActive, block.txs.head?.bind Tx.commitment with
  | true, some (output, _) => do
    let some [[reserved]] := block.txs.head?.map (·.witnesses) | throw .witnessReservedValue
    require .witnessReservedValue (reserved.size = 32)
    require .witnessCommitment (output.script.extract 6 38 = (hash256 (block.witnessRoot.bytes ++ reserved)).bytes)
  | _, _ => require .witnessCommitted (block.txs.all (·.witnesses = []))

def Block.weight (block : Block) : Nat := (witnessScale - 1) * block.stripped.encode.size + block.encode.size

end Bitcoin
