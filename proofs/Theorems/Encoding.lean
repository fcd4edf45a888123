import Spec.Block
import Theorems.Wire

/-! # Transactions, headers and blocks have exactly one encoding -/
namespace Bitcoin

/-- No count and no script exceeds the 2²⁵ that a length on the wire may state. -/
structure Tx.LengthsFit (tx : Tx) : Prop where
  inputs : VectorFits (BytesFit ·.script) tx.inputs
  outputs : VectorFits (BytesFit ·.script) tx.outputs

structure Tx.IsLegacy (tx : Tx) : Prop where
  noWitnesses : tx.witnesses = []
  /-- Otherwise the two counts would read as the SegWit marker and a flag. -/
  unambiguous : tx.inputs = [] → tx.outputs = []

structure Tx.IsSegwit (tx : Tx) : Prop where
  onePerInput : tx.witnesses.length = tx.inputs.length
  witnessesFit : ∀ witness ∈ tx.witnesses, VectorFits BytesFit witness
  notAllEmpty : ∃ witness ∈ tx.witnesses, witness ≠ []

/-- The transactions that the wire can carry. -/
def Tx.Fits (tx : Tx) : Prop := tx.LengthsFit ∧ (tx.IsLegacy ∨ tx.IsSegwit)

def Block.Fits (block : Block) : Prop := VectorFits Tx.Fits block.txs

theorem TxIn.decode_canonical : Canonical TxIn.decode TxIn.encode (BytesFit ·.script) := by
  intro bytes input rest
  simp only [TxIn.decode, TxIn.encode, Decoder.bind_iff, Decoder.pure_iff, Hash.decode_canonical _,
    decodeUInt32_canonical _, decodeBytes_canonical _, true_and, List.append_assoc]
  constructor
  · rintro ⟨_, _, rfl, _, _, rfl, _, _, ⟨fit, rfl⟩, _, _, rfl, rfl, rfl⟩
    exact ⟨fit, rfl⟩
  · rintro ⟨fit, rfl⟩
    exact ⟨_, _, rfl, _, _, rfl, _, _, ⟨fit, rfl⟩, _, _, rfl, rfl, rfl⟩

theorem TxOut.decode_canonical : Canonical TxOut.decode TxOut.encode (BytesFit ·.script) := by
  intro bytes output rest
  simp only [TxOut.decode, TxOut.encode, Decoder.bind_iff, Decoder.pure_iff,
    decodeInt64_canonical _, decodeBytes_canonical _, true_and, List.append_assoc]
  constructor
  · rintro ⟨_, _, rfl, _, _, ⟨fit, rfl⟩, rfl, rfl⟩
    exact ⟨fit, rfl⟩
  · rintro ⟨fit, rfl⟩
    exact ⟨_, _, rfl, _, _, ⟨fit, rfl⟩, rfl, rfl⟩

theorem Tx.decodeLegacy_canonical :
    Canonical Tx.decodeLegacy Tx.encodeLegacy (fun tx => tx.LengthsFit ∧ tx.witnesses = []) := by
  intro bytes tx rest
  simp only [Tx.decodeLegacy, Tx.encodeLegacy, Decoder.bind_iff, Decoder.pure_iff,
    decodeUInt32_canonical _, TxIn.decode_canonical.vector _, TxOut.decode_canonical.vector _,
    true_and, List.append_assoc]
  constructor
  · rintro ⟨_, _, rfl, _, _, ⟨inputs, rfl⟩, _, _, ⟨outputs, rfl⟩, _, _, rfl, rfl, rfl⟩
    exact ⟨⟨⟨inputs, outputs⟩, rfl⟩, rfl⟩
  · rintro ⟨⟨⟨inputs, outputs⟩, none⟩, rfl⟩
    exact ⟨_, _, rfl, _, _, ⟨inputs, rfl⟩, _, _, ⟨outputs, rfl⟩, _, _, rfl, by rw [← none], rfl⟩

theorem Tx.decodeSegwit_canonical :
    Canonical Tx.decodeSegwit Tx.encodeSegwit (fun tx => tx.LengthsFit ∧ tx.IsSegwit) := by
  intro bytes tx rest
  simp only [Tx.decodeSegwit, Tx.encodeSegwit, Decoder.bind_iff, Decoder.pure_iff,
    Decoder.guard_iff, decodeUInt32_canonical _, decodeRaw_canonical _ _,
    TxIn.decode_canonical.vector _, TxOut.decode_canonical.vector _,
    decodeBytes_canonical.vector.many _ _, true_and, List.append_assoc, id, List.any_eq_true,
    decide_eq_true_eq]
  constructor
  · rintro ⟨_, _, rfl, _, _, ⟨_, rfl⟩, _, _, ⟨rfl, rfl⟩, _, _, ⟨inputs, rfl⟩, _, _, ⟨outputs, rfl⟩,
      _, _, ⟨⟨count, fit⟩, rfl⟩, _, _, ⟨some, rfl⟩, _, _, rfl, rfl, rfl⟩
    exact ⟨⟨⟨inputs, outputs⟩, count, fit, some⟩, rfl⟩
  · rintro ⟨⟨⟨inputs, outputs⟩, count, fit, some⟩, rfl⟩
    exact ⟨_, _, rfl, segwitMarker, _, ⟨rfl, rfl⟩, (), _, ⟨rfl, rfl⟩, _, _, ⟨inputs, rfl⟩, _, _,
      ⟨outputs, rfl⟩, _, _, ⟨⟨count, fit⟩, rfl⟩, (), _, ⟨some, rfl⟩, _, _, rfl, rfl, rfl⟩

private theorem compactSize_starts_with_zero {n : Nat} {after tail : Bytes}
    (starts : encodeCompactSize n ++ after = 0 :: tail) : n = 0 := by
  unfold encodeCompactSize at starts
  repeat' split at starts
  all_goals
    have := congrArg UInt8.toNat (List.head_eq_of_cons_eq starts)
    simp at this <;> omega

/-- No legacy transaction is mistaken for a SegWit one. -/
theorem Tx.IsLegacy.not_segwit {tx : Tx} (legacy : tx.IsLegacy) (rest : Bytes) :
    Tx.decodeSegwit (tx.encodeLegacy ++ rest) = none := by
  refine Option.eq_none_iff_forall_ne_some.mpr fun ⟨other, left⟩ decoded => ?_
  have same := Tx.decodeSegwit_canonical.encode_decode decoded
  simp only [Tx.encodeLegacy, Tx.encodeSegwit, encodeVector, List.append_assoc] at same
  have afterVersion := List.append_inj_right same (by simp [encodeUInt32])
  have noInputs := List.length_eq_zero_iff.mp (compactSize_starts_with_zero afterVersion)
  simp [noInputs, legacy.unambiguous noInputs, encodeCompactSize, encodeNat, segwitMarker]
    at afterVersion

theorem Tx.IsSegwit.encode {tx : Tx} (segwit : tx.IsSegwit) : tx.encode = tx.encodeSegwit :=
  have ⟨_, member, _⟩ := segwit.notAllEmpty
  if_neg (List.ne_nil_of_mem member)

theorem Tx.IsLegacy.encode {tx : Tx} (legacy : tx.IsLegacy) : tx.encode = tx.encodeLegacy :=
  if_pos legacy.noWitnesses

/-- A transaction, legacy or SegWit, has exactly one encoding, and nothing else decodes. -/
theorem tx_canonical : Canonical Tx.decode Tx.encode Tx.Fits := by
  intro bytes tx rest
  simp only [Tx.decode, Decoder.orElse_iff, Decoder.bind_iff, Decoder.pure_iff, Decoder.guard_iff,
    Tx.decodeSegwit_canonical _, Tx.decodeLegacy_canonical _]
  constructor
  · rintro (⟨⟨fit, segwit⟩, rfl⟩ | ⟨-, tx, _, ⟨⟨fit, none⟩, rfl⟩, _, _, ⟨clear, rfl⟩, rfl, rfl⟩)
    · exact ⟨⟨fit, .inr segwit⟩, by rw [segwit.encode]⟩
    · have legacy : tx.IsLegacy := ⟨none, clear⟩
      exact ⟨⟨fit, .inl legacy⟩, by rw [legacy.encode]⟩
  · rintro ⟨⟨fit, legacy | segwit⟩, rfl⟩
    · rw [legacy.encode]
      exact .inr ⟨legacy.not_segwit rest, tx, _, ⟨⟨fit, legacy.noWitnesses⟩, rfl⟩, (), _,
        ⟨legacy.unambiguous, rfl⟩, rfl, rfl⟩
    · exact .inl ⟨⟨fit, segwit⟩, by rw [segwit.encode]⟩

/-- Every header has exactly one encoding, and nothing else decodes. -/
theorem header_canonical : Canonical Header.decode Header.encode := by
  intro bytes header rest
  simp only [Header.decode, Header.encode, Decoder.bind_iff, Decoder.pure_iff,
    Hash.decode_canonical _, decodeUInt32_canonical _, true_and, List.append_assoc]
  constructor
  · rintro ⟨_, _, rfl, _, _, rfl, _, _, rfl, _, _, rfl, _, _, rfl, _, _, rfl, rfl, rfl⟩
    rfl
  · rintro rfl
    exact ⟨_, _, rfl, _, _, rfl, _, _, rfl, _, _, rfl, _, _, rfl, _, _, rfl, rfl, rfl⟩

/-- A block has exactly one encoding, and nothing else decodes. -/
theorem block_canonical : Canonical Block.decode Block.encode Block.Fits := by
  intro bytes block rest
  simp only [Block.decode, Block.encode, Decoder.bind_iff, Decoder.pure_iff, header_canonical _,
    tx_canonical.vector _, true_and, List.append_assoc]
  constructor
  · rintro ⟨_, _, rfl, _, _, ⟨fit, rfl⟩, rfl, rfl⟩
    exact ⟨fit, rfl⟩
  · rintro ⟨fit, rfl⟩
    exact ⟨_, _, rfl, _, _, ⟨fit, rfl⟩, rfl, rfl⟩

end Bitcoin
