import Spec.Chain.Header
import Spec.CheckBlock
import Spec.Ledger

/-! # What makes a chain valid -/
namespace Bitcoin

/-! ## Locks -/

/-- The time that a block's lock times are held to: its own, until BIP113. -/
def Network.lockClock (network : Network) (ancestors : Ancestors) (header : Header) : Nat :=
  if network.since.relativeLocks ≤ ancestors.length then medianTime ancestors else header.time.toNat

def lockPassed (lockTime height clock : Nat) : Bool :=
  lockTime < if lockTime < firstLockTimestamp then height else clock

def Tx.isFinal (tx : Tx) (height clock : Nat) : Bool :=
  lockPassed tx.lockTime.toNat height clock ∨ tx.inputs.all (·.sequence = finalSequence)

/-- Time runs from the median time before the coin's block to that before the spender's (BIP68). -/
def Delay.passed (ancestors : Ancestors) (coin : Coin) : Delay → Bool
  | .blocks count => coin.height + count ≤ ancestors.length
  | .seconds count => medianTime (ancestors.drop (ancestors.length - coin.height)) + count ≤ medianTime ancestors

/-! ## A block after its ancestors -/

def Block.checkAfter (block : Block) (network : Network) (ancestors : Ancestors) : Checked Unit := do
  let height := ancestors.length
  let clock := network.lockClock ancestors block.header
  require .txFinal (block.txs.all (·.isFinal height clock))
  require .coinbaseHeight <| network.since.coinbaseHeight ≤ height →
    block.txs.head?.all (·.inputs.all (Bytes.startsWith ·.script (Instruction.number height).encode))
  block.checkWitnesses (segwitActive := network.since.segwit ≤ height)
  -- Only now does the header answer for the weight. Before, anybody could have padded a witness.
  require .blockWeight (block.weight ≤ maxBlockWeight)

/-- Every input of a block but the coinbase's, with the coin that it spent. -/
def Block.spends (block : Block) (undo : Undo) : List (Spend × Coin) :=
  (block.txs.tail.zip undo).flatMap fun (tx, coins) =>
    let spent := coins.map (·.output)
    coins.zipIdx.map fun (coin, index) => ({ tx, index, spent }, coin)

def Block.sigopCost (block : Block) (flags : Flags) (undo : Undo) : Nat :=
  witnessScale * (block.txs.map Tx.legacySigops).sum + ((block.spends undo).map (·.1.revealedCost flags)).sum

def Block.checkSpends (block : Block) (network : Network) (ancestors : Ancestors) (undo : Undo) :
    Checked Unit := do
  let flags := network.flags block.header ancestors.length
  require .relativeLock <| network.since.relativeLocks ≤ ancestors.length →
    (block.spends undo).all fun (spend, coin) => spend.delay.all (·.passed ancestors coin)
  require .sigopCost (block.sigopCost flags undo ≤ maxSigopsCost)
  (block.spends undo).forM fun (spend, _) => discard (spend.verify flags)

/-! ## Chains -/

/-- The state after some blocks. That of the genesis block alone is `{}`. -/
structure Chain where
  /-- The blocks above genesis, newest first, each with the coins that it spent. -/
  links : List (Block × Undo) := []
  ledger : Ledger := {}

def Chain.blocks (chain : Chain) : List Block := chain.links.map (·.1)

def Chain.headers (chain : Chain) : List Header := chain.links.map (·.1.header)

def Chain.height (chain : Chain) : Nat := chain.links.length

def Chain.work (chain : Chain) : Nat := totalWork chain.headers

def Chain.ancestors (chain : Chain) (network : Network) : Ancestors := chain.headers ++ [network.genesis]

/-- Every rule of consensus, but the one that reads a node's clock. -/
def Chain.extend (chain : Chain) (network : Network) (block : Block) : Checked Chain := do
  let ancestors := chain.ancestors network
  block.check network
  block.header.checkAfter network ancestors
  block.header.checkVersion network ancestors.length
  block.checkAfter network ancestors
  let (ledger, undo) ← chain.ledger.connect network block
  block.checkSpends network ancestors undo
  return { links := (block, undo) :: chain.links, ledger }

/-- Blocks, given newest first, are a valid chain if this succeeds. -/
def Chain.replay (network : Network) : List Block → Checked Chain
  | [] => pure {}
  | block :: earlier => do (← replay network earlier).extend network block

def Chain.Valid (chain : Chain) (network : Network) : Prop := replay network chain.blocks = .ok chain

end Bitcoin
