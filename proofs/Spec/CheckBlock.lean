import Spec.CheckTransaction
import Spec.Script.Sigops
import Spec.Signet
import Spec.Work

/-! # The rules that a block must meet whatever the chain holds -/
namespace Bitcoin

/-- The kernel interface lets a caller leave out these two checks. -/
structure BlockChecks where
  work : Bool := true
  merkle : Bool := true

def Block.checkMerkle (block : Block) : Checked Unit := do
  let txids := block.txids
  require .merkleRootMatches (Merkle.root txids = block.header.merkleRoot)
  require .merkleNotMutated (Merkle.mutated txids = false)

def Block.checkBody (block : Block) : Checked Unit := do
  require .blockSize (witnessScale * block.stripped.encode.size ≤ maxBlockWeight)
  require .coinbaseFirst (block.txs.head?.any Tx.isCoinbase)
  require .oneCoinbase (block.txs.tail.all (!·.isCoinbase))
  block.txs.forM Tx.check
  require .legacySigops (witnessScale * (block.txs.map Tx.legacySigops).sum ≤ maxSigopsCost)

def Block.check (block : Block) (network : Network) (checks : BlockChecks := {}) :
    Checked Unit := do
  require .proofOfWork (checks.work → block.header.hasWork network)
  require .signetSolution (checks.work → block.isSigned network)
  if checks.merkle then block.checkMerkle else pure ()
  block.checkBody

end Bitcoin
