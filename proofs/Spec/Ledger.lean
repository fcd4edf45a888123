import Spec.Coins
import Spec.Network

/-! # What blocks do to the coin set. `Spec.Chain.Validity` adds every other rule. -/
namespace Bitcoin

/-- For each transaction after the coinbase, the coins that it spent. -/
abbrev Undo := List (List Coin)

def connectTxs (height : Nat) (coins : CoinSet) :
    List Tx → Checked (CoinSet × Undo)
  | [] => pure (coins, [])
  | tx :: txs => do
    let (coins, spent) ← tx.connect height coins
    let (coins, undo) ← connectTxs height coins txs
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

def Ledger.connect (ledger : Ledger) (network : Network) (block : Block) :
    Checked (Ledger × Undo) := do
  let coinbase :: txs := block.txs | throw .coinbaseFirst
  let height := ledger.height + 1
  -- BIP30
  let bound := if network.mayOverwrite block then txs else coinbase :: txs
  require .coinsAreNew ((newPoints bound height).all (· ∉ ledger.coins))
  require .coinsAreNew (distinct (newPoints (coinbase :: txs) height))
  let (coins, undo) ← connectTxs height (addCoins ledger.coins (coinbase.newCoins height)) txs
  require .feesInRange (fees txs undo ≤ maxMoney)
  require .coinbaseWithinReward (coinbase.valueOut ≤ network.subsidy height + fees txs undo)
  return ({ height, coins }, undo)

def Ledger.disconnect (ledger : Ledger) (block : Block) (undo : Undo) : Ledger :=
  let coins := disconnectTxs ledger.height ledger.coins block.txs.tail undo
  { height := ledger.height - 1
    coins := removeCoins coins (newPoints (block.txs.take 1) ledger.height) }

end Bitcoin
