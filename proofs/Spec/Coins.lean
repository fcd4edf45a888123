import Spec.CheckTransaction
import Std.Data.ExtTreeMap

/-! # The coin set, and what one transaction does to it -/
namespace Bitcoin

structure Coin where
  output : TxOut
  height : Nat
  fromCoinbase : Bool
  deriving DecidableEq

/-- Two coin sets are equal when they hold the same coins at the same outpoints. -/
abbrev CoinSet := Std.ExtTreeMap OutPoint Coin

def worth (coins : List Coin) : Nat := (coins.map (·.output.amount)).sum

/-- All the money there is. -/
def supply (coins : CoinSet) : Nat := worth (coins.toList.map (·.2))

def addCoins (coins : CoinSet) (entries : List (OutPoint × Coin)) : CoinSet :=
  entries.foldl (fun coins entry => coins.insert entry.1 entry.2) coins

def removeCoins (coins : CoinSet) (points : List OutPoint) : CoinSet :=
  points.foldl (·.erase ·) coins

/-- Takes the coins at `points` out of the set, one by one. -/
def takeCoins (coins : CoinSet) : (points : List OutPoint) → Checked (CoinSet × List Coin)
  | [] => pure (coins, [])
  | point :: points =>
    match coins[point]? with
    | none => throw .coinsExist
    | some coin => do
      let (left, taken) ← takeCoins (coins.erase point) points
      return (left, coin :: taken)

/-- A script that starts with OP_RETURN, or is too long to run, never enters the set. -/
def TxOut.spendable (output : TxOut) : Bool :=
  output.script[0]? ≠ some 0x6a ∧ output.script.size ≤ 10_000

def Tx.newCoins (tx : Tx) (height : Nat) : List (OutPoint × Coin) :=
  let txid := tx.txid
  let fromCoinbase := tx.isCoinbase
  (tx.outputs.zipIdx.filter (·.1.spendable)).map fun (output, index) =>
    ({ txid, index := .ofNat index }, { output, height, fromCoinbase })

def Tx.newPoints (tx : Tx) (height : Nat) : List OutPoint := (tx.newCoins height).map (·.1)

def coinbaseMaturity : Nat := 100

def Coin.matureAt (coin : Coin) (height : Nat) : Bool :=
  coin.fromCoinbase → coin.height + coinbaseMaturity ≤ height

/-- The coin set after a transaction that is not a coinbase, and the coins that it spent. -/
def Tx.connect (tx : Tx) (height : Nat) (coins : CoinSet) : Checked (CoinSet × List Coin) := do
  let (left, spent) ← takeCoins coins tx.prevouts
  require .coinbaseMature (spent.all (·.matureAt height))
  require .inputTotalInRange (worth spent ≤ maxMoney)
  require .inputsCoverOutputs (tx.valueOut ≤ worth spent)
  return (addCoins left (tx.newCoins height), spent)

def Tx.disconnect (tx : Tx) (height : Nat) (spent : List Coin) (coins : CoinSet) : CoinSet :=
  addCoins (removeCoins coins (tx.newPoints height)) (tx.prevouts.zip spent)

end Bitcoin
