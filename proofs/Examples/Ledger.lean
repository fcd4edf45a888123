import Theorems.CheckTransaction
import Theorems.DuplicatedTail
import Theorems.Ledger
import Theorems.Txid

/-!
# The assumptions about encodings, merkle trees and the coin set can be met

Lean's kernel evaluates these cases itself. SHA-256 takes it half a second for each 64 bytes, so the
coins here differ in their index, which is compared before the txid.
-/
namespace Bitcoin.Examples

def anyoneCanSpend (value : Int64) : TxOut := { value, script := ⟨#[0x51]⟩ }

def burn : TxOut := { value := 0, script := ⟨#[0x6a]⟩ }

def oldPoint : OutPoint := { txid := .zero, index := 2 }

def payment (value : Int64) : Tx :=
  { version := 2, inputs := [⟨oldPoint, .empty, 0⟩], outputs := [anyoneCanSpend value],
    witnesses := [[⟨#[0x51]⟩]], lockTime := 0 }

def coinbase (outputs : List TxOut) : Tx :=
  { version := 2, inputs := [⟨.null, ⟨#[0, 0]⟩, 0⟩], outputs, witnesses := [], lockTime := 0 }

def block (txs : List Tx) : Block := { header := ⟨4, .zero, .zero, 0, 0, 0⟩, txs }

/-! ## Encodings and the transaction checker -/

theorem a_block_of_both_formats_fits : (block [coinbase [burn], payment 1]).Fits :=
  ((block_canonical (block [coinbase [burn], payment 1]).encode _ .empty).mp (by decide +kernel)).1

theorem a_long_form_of_a_small_number_is_refused :
    decodeCompactSize.parse ⟨#[0xfd, 0xfc, 0]⟩ = none := by
  decide +kernel

theorem two_transactions_can_share_a_txid :
    ∃ a b : Tx, a ≠ b ∧ a.LengthsFit ∧ b.LengthsFit ∧ a.txid = b.txid :=
  have fit := (a_block_of_both_formats_fits.2 (payment 1) (by simp [block])).1
  ⟨payment 1, (payment 1).stripped, by decide, fit, ⟨fit.inputs, fit.outputs⟩,
    txid_ignores_witnesses rfl⟩

example := two_transactions_can_share_a_txid.imp fun _ pair => pair.imp fun _ facts =>
  txid_binds facts.2.1 facts.2.2.1 facts.2.2.2

/-- The rule that refuses, if any. -/
def refusal {α : Type} : Checked α → Option Rule
  | .ok _ => none
  | .error rule => rule

theorem ok_of_no_refusal {α : Type} {checked : Checked α} (none : refusal checked = none) :
    ∃ result, checked = .ok result :=
  match checked with | .ok result => ⟨result, rfl⟩

theorem all_the_money_is_a_valid_amount : (payment 2_100_000_000_000_000).Valid :=
  (ok_of_no_refusal (by decide +kernel)).elim fun _ => (check_iff_valid _).mp

theorem one_satoshi_more_is_not : ¬(payment 2_100_000_000_000_001).Valid :=
  fun valid => absurd valid.totalValue (by decide +kernel)

/-! ## Merkle trees -/

theorem three_leaves_have_a_lone_tail {α : Type} (a b c : α) : LoneTail [a, b] [c] :=
  ⟨0, 1, by decide, rfl, rfl⟩

theorem any_transactions_have_a_header (txs : List Tx) :
    ∃ header : Header, header.merkleRoot = Merkle.root (Block.txids ⟨header, txs⟩) :=
  ⟨⟨4, .zero, Merkle.root (txs.map Tx.txid), 0, 0, 0⟩, rfl⟩

theorem two_different_leaves_are_not_mutated {a b : Hash} (differ : a ≠ b) :
    Merkle.mutated [a, b] = false := by
  rw [Merkle.mutated_parents (by simp), Merkle.mutated]
  simp [Merkle.hasTwins, Merkle.length_parents, differ]

example (a b c : Hash) := Merkle.root_binds (xs := [a, b, c] ++ [c]) (ys := [a, b, c, c]) rfl rfl

example (a b c : Hash) := Merkle.root_is_ambiguous (leaves := [a, b, c]) nofun fun
  | 0 | 1 => by simp
  | depth + 2 => show 3 ≠ 2 ^ depth * 2 * 2 by omega

example {a b : Hash} (differ : a ≠ b) :=
  have clean := two_different_leaves_are_not_mutated differ
  Merkle.unmutated_root_binds (xs := [a, b]) (ys := [a, b]) nofun nofun clean clean rfl

example (a b c : Tx) := (any_transactions_have_a_header ([a, b] ++ [c])).imp fun header committed =>
  And.intro (duplicated_tail_is_refused (three_leaves_have_a_lone_tail a b c) committed)
    (duplicated_tail_never_passes (header := header) (network := regtest) (three_leaves_have_a_lone_tail a b c))

/-! ## The coin set -/

def oneCoin : Ledger :=
  { height := 100, coins := addCoins ∅ [(oldPoint, ⟨anyoneCanSpend 1000, 1, true⟩)] }

def claiming (reward : Int64) (payments : List Tx) : Checked (Ledger × Undo) :=
  oneCoin.connect regtest (block (coinbase [burn, anyoneCanSpend reward] :: payments))

/-- The bound of `no_inflation` is reached, by a block that spends a coin and collects a fee. -/
theorem a_block_can_create_its_whole_subsidy :
    (claiming 5_000_000_100 [payment 900]).toOption.map (supply ·.1.coins)
      = some (supply oneCoin.coins + regtest.subsidy 101) := by
  decide +kernel

theorem a_block_cannot_create_one_satoshi_more :
    refusal (claiming 5_000_000_101 [payment 900]) = some .coinbaseWithinReward := by
  decide +kernel

theorem a_second_spend_is_refused :
    refusal (claiming 0 [payment 900, { payment 0 with outputs := [burn] }]) = some .coinsExist := by
  decide +kernel

theorem regtest_replaces_no_coin (block : Block) : ¬regtest.mayOverwrite block := by
  simp [Network.mayOverwrite, regtest]

end Bitcoin.Examples
