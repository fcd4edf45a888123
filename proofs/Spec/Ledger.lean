import Spec.CheckBlock
import Spec.Coins

/-!
# What blocks do to the coin set

Headers are not read here. Leaving a rule out admits more chains, so whatever holds of every chain
here also holds of those with valid headers, lock times and scripts.
-/
namespace Bitcoin

/-- For each transaction after the coinbase, the coins that it spent. -/
abbrev Undo := List (List Coin)

def connectTxs (scripts : Scripts) (height : Nat) (coins : CoinSet) :
    List Tx → Checked (CoinSet × Undo)
  | [] => pure (coins, [])
  | tx :: txs => do
    let (coins, spent) ← tx.connect scripts height coins
    let (coins, undo) ← connectTxs scripts height coins txs
    return (coins, spent :: undo)

/-- Undoes the last transaction first. -/
def disconnectTxs (height : Nat) (coins : CoinSet) : List Tx → Undo → CoinSet
  | tx :: txs, spent :: undo => tx.disconnect height spent (disconnectTxs height coins txs undo)
  | _, _ => coins

def fees (txs : List Tx) (undo : Undo) : Nat := (undo.map worth).sum - (txs.map Tx.valueOut).sum

def newPoints (txs : List Tx) (height : Nat) : List OutPoint := txs.flatMap (·.newPoints height)

/-- The state of a chain. That of the genesis block is `{}`: its output is no coin. -/
structure Ledger where
  height : Nat := 0
  coins : CoinSet := ∅

def Ledger.connect (ledger : Ledger) (network : Network) (scripts : Scripts) (block : Block) :
    Checked (Ledger × Undo) := do
  block.checkBody
  let coinbase :: txs := block.txs | throw .coinbaseFirst
  let height := ledger.height + 1
  -- BIP30
  let bound := if height ∈ network.overwritingHeights then txs else coinbase :: txs
  require .coinsAreNew ((newPoints bound height).all (· ∉ ledger.coins))
  require .coinsAreNew (distinct (newPoints (coinbase :: txs) height))
  let (coins, undo) ←
    connectTxs scripts height (addCoins ledger.coins (coinbase.newCoins height)) txs
  require .feesInRange (fees txs undo ≤ maxMoney)
  require .coinbaseWithinReward (coinbase.valueOut ≤ network.subsidy height + fees txs undo)
  return ({ height, coins }, undo)

def Ledger.disconnect (ledger : Ledger) (block : Block) (undo : Undo) : Ledger :=
  let coins := disconnectTxs ledger.height ledger.coins block.txs.tail undo
  { height := ledger.height - 1
    coins := removeCoins coins (newPoints (block.txs.take 1) ledger.height) }

/-- Connects blocks in order. From `{}`, this is what makes a chain valid. -/
def Ledger.extend (ledger : Ledger) (network : Network) (scripts : Scripts) :
    List Block → Checked Ledger
  | [] => pure ledger
  | block :: blocks => do
    let (next, _) ← ledger.connect network scripts block
    next.extend network scripts blocks

end Bitcoin
