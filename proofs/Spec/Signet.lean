import Spec.CheckTransaction
import Spec.Commitment
import Spec.Network
import Spec.Script.Verify

/-! # Signet (BIP325): a block is signed as if it were a spend of the network's challenge -/
namespace Bitcoin.Signet

/-- Starts the push, in the script of the witness commitment, that holds the solution. -/
def marker : Bytes := ⟨#[0xec, 0xc7, 0xda, 0xa2]⟩

/--
The script with only the marker left of its first solution, and that solution. Bitcoin Core writes
each push afresh on the way, and of an empty one keeps only the opcode.
-/
def cutSolution (script : Bytes) : Option (Bytes × Bytes) := do
  let instructions := (Script.parse script).instructions
  let (signed, position) ← instructions.zipIdx.find? fun (instruction, _) =>
    marker.size < instruction.data.size ∧ Bytes.startsWith instruction.data marker
  let rewrite (instruction : Instruction) : Bytes :=
    if instruction.data.size = 0 then encodeNat 1 instruction.opcode else (Instruction.push instruction.data).encode
  let solution := signed.data.extract marker.size signed.data.size
  return (encodeMany rewrite (instructions.set position (.push marker)), solution)

def decodeSolution : Decoder (Bytes × Witness) := do return (← decodeBytes, ← decodeVector decodeBytes)

/-- The coinbase as it was signed, with the input script and the witness that sign it. -/
def unsign (coinbase : Tx) : Option (Tx × Bytes × Witness) := do
  let (output, position) ← coinbase.commitment
  let some (script, raw) := cutSolution output.script | return (coinbase, .empty, [])
  let (solution, rest) ← decodeSolution.parse raw
  guard (rest.size = 0)
  return ({ coinbase with outputs := coinbase.outputs.set position { output with script } }, solution)

def transfer (prevout : OutPoint) (script : Bytes) (witnesses : List Witness) (output : TxOut) : Tx :=
  { version := 0, inputs := [{ prevout, script, sequence := 0 }], outputs := [output], witnesses, lockTime := 0 }

/-- The header's target and nonce are not signed, so a block is mined after it is signed. -/
def spend (block : Block) (challenge : Bytes) : Option Spend := do
  let (coinbase, script, witness) ← unsign (← block.txs.head?)
  let root := Merkle.root (coinbase.txid :: block.txs.tail.map Tx.txid)
  let { version, previous, time, .. } := block.header
  let signed := encodeUInt32 version ++ previous.bytes ++ root.bytes ++ encodeUInt32 time
  let coin : TxOut := { value := 0, script := challenge }
  let funding := transfer .null (assemble [.number 0, .push signed]) [] coin
  let tx := transfer { txid := funding.txid, index := 0 } script [witness] { value := 0, script := ⟨#[0x6a]⟩ }
  return { tx, index := 0, spent := [coin] }

def flags : Flags := { p2sh := true, witness := true, strictDer := true, nullDummy := true }

end Signet

def Block.isSigned (block : Block) (network : Network) : Bool :=
  network.challenge.all fun challenge =>
    block.header = network.genesis || (Signet.spend block challenge).any (·.Valid Signet.flags)

end Bitcoin
