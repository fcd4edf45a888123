import Spec.Block
import Spec.CheckTransaction
import Spec.Merkle
import Spec.Network

/-! # The rules that a block must meet whatever the chain holds -/
namespace Bitcoin

/-- The target that `bits` states as a base-256 exponent, a sign and a 23-bit mantissa. -/
def Header.target (header : Header) : Int :=
  let bits := header.bits.toNat
  let magnitude : Nat := bits % 2 ^ 23 * 256 ^ (bits / 2 ^ 24) / 256 ^ 3
  if bits.testBit 23 then -magnitude else magnitude

def Header.hasWork (header : Header) (network : Network) : Bool :=
  0 < header.target ∧ header.target ≤ network.powLimit
    ∧ littleEndian header.hash.bytes ≤ header.target

/-- How many bytes belong to `opcode`, of those that start at `next`. -/
def operandSize (opcode : UInt8) (script : Bytes) (next : Nat) : Nat :=
  let counted (width : Nat) := width + littleEndian (script.extract next (next + width))
  if opcode < 0x4c then opcode.toNat
  else if opcode = 0x4c then counted 1
  else if opcode = 0x4d then counted 2
  else if opcode = 0x4e then counted 4
  else 0

/-- CHECKSIG counts once and CHECKMULTISIG twenty times, with or without VERIFY. -/
def opcodeSigops (opcode : UInt8) : Nat :=
  if opcode = 0xac ∨ opcode = 0xad then 1 else if opcode = 0xae ∨ opcode = 0xaf then 20 else 0

def scriptSigops (script : Bytes) (position counted : Nat := 0) : Nat :=
  if inside : position < script.size then
    let opcode := script[position]
    let next := position + 1
    scriptSigops script (next + operandSize opcode script next) (counted + opcodeSigops opcode)
  else counted
termination_by script.size - position

def Tx.legacySigops (tx : Tx) : Nat :=
  (tx.inputs.map (scriptSigops ·.script)).sum + (tx.outputs.map (scriptSigops ·.script)).sum

def maxSigopsCost : Nat := 80_000

/-- The kernel interface lets a caller leave out these two checks. -/
structure BlockChecks where
  work : Bool := true
  merkle : Bool := true

def Block.txids (block : Block) : List Hash := block.txs.map Tx.txid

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
  if checks.merkle then block.checkMerkle else pure ()
  block.checkBody

end Bitcoin
