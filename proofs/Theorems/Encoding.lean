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

/-! In these proofs, `a` to `f` say that the source holds the first, second, … field. -/

theorem TxIn.decode_reads : Reads TxIn.decode TxIn.encode (BytesFit ·.script) := by
  intro source start input stop
  simp only [TxIn.decode, TxIn.encode, OutPoint.encode, Decoder.bind_iff, Decoder.pure_iff,
    Hash.decode_reads _ _, decodeUInt32_reads _ _, decodeBytes_reads _ _, true_and,
    ByteArray.append_assoc]
  simp only [spans_append]
  constructor
  · rintro ⟨_, _, a, _, _, b, _, _, ⟨fit, c⟩, _, _, d, rfl, rfl⟩
    exact ⟨fit, _, a, _, b, _, c, d⟩
  · rintro ⟨fit, _, a, _, b, _, c, d⟩
    exact ⟨_, _, a, _, _, b, _, _, ⟨fit, c⟩, _, _, d, rfl, rfl⟩

theorem TxOut.decode_reads : Reads TxOut.decode TxOut.encode (BytesFit ·.script) := by
  intro source start output stop
  simp only [TxOut.decode, TxOut.encode, Decoder.bind_iff, Decoder.pure_iff, decodeInt64_reads _ _,
    decodeBytes_reads _ _, true_and, spans_append]
  constructor
  · rintro ⟨_, _, a, _, _, ⟨fit, b⟩, rfl, rfl⟩
    exact ⟨fit, _, a, b⟩
  · rintro ⟨fit, _, a, b⟩
    exact ⟨_, _, a, _, _, ⟨fit, b⟩, rfl, rfl⟩

theorem Tx.decodeLegacy_reads :
    Reads Tx.decodeLegacy Tx.encodeLegacy (fun tx => tx.LengthsFit ∧ tx.witnesses = []) := by
  intro source start tx stop
  simp only [Tx.decodeLegacy, Tx.encodeLegacy, Decoder.bind_iff, Decoder.pure_iff,
    decodeUInt32_reads _ _, TxIn.decode_reads.vector _ _, TxOut.decode_reads.vector _ _, true_and,
    ByteArray.append_assoc]
  simp only [spans_append]
  constructor
  · rintro ⟨_, _, a, _, _, ⟨inputs, b⟩, _, _, ⟨outputs, c⟩, _, _, d, rfl, rfl⟩
    exact ⟨⟨⟨inputs, outputs⟩, rfl⟩, _, a, _, b, _, c, d⟩
  · rintro ⟨⟨⟨inputs, outputs⟩, none⟩, _, a, _, b, _, c, d⟩
    exact ⟨_, _, a, _, _, ⟨inputs, b⟩, _, _, ⟨outputs, c⟩, _, _, d, by rw [← none], rfl⟩

theorem Tx.decodeSegwit_reads :
    Reads Tx.decodeSegwit Tx.encodeSegwit (fun tx => tx.LengthsFit ∧ tx.IsSegwit) := by
  intro source start tx stop
  simp only [Tx.decodeSegwit, Tx.encodeSegwit, Decoder.bind_iff, Decoder.pure_iff,
    Decoder.guard_iff, decodeUInt32_reads _ _, decodeRaw_reads _ _ _, TxIn.decode_reads.vector _ _,
    TxOut.decode_reads.vector _ _, decodeBytes_reads.vector.many _ _ _, true_and,
    ByteArray.append_assoc, id, List.any_eq_true, decide_eq_true_eq]
  simp only [spans_append]
  constructor
  · rintro ⟨_, _, a, _, _, ⟨_, b⟩, _, _, ⟨rfl, rfl⟩, _, _, ⟨inputs, c⟩, _, _, ⟨outputs, d⟩,
      _, _, ⟨⟨count, fit⟩, e⟩, _, _, ⟨some, rfl⟩, _, _, f, rfl, rfl⟩
    exact ⟨⟨⟨inputs, outputs⟩, count, fit, some⟩, _, a, _, b, _, c, _, d, _, e, f⟩
  · rintro ⟨⟨⟨inputs, outputs⟩, count, fit, some⟩, _, a, _, b, _, c, _, d, _, e, f⟩
    exact ⟨_, _, a, segwitMarker, _, ⟨rfl, b⟩, (), _, ⟨rfl, rfl⟩, _, _, ⟨inputs, c⟩, _, _,
      ⟨outputs, d⟩, _, _, ⟨⟨count, fit⟩, e⟩, (), _, ⟨some, rfl⟩, _, _, f, rfl, rfl⟩

/-- No legacy transaction is mistaken for a SegWit one, whose marker reads as the counts 0 and 1. -/
theorem Tx.IsLegacy.not_segwit {tx : Tx} {source : Bytes} {start stop : Nat} (legacy : tx.IsLegacy)
    (fit : tx.LengthsFit) (spans : Spans source start tx.encodeLegacy stop) :
    Tx.decodeSegwit source start = none := by
  refine Option.eq_none_iff_forall_ne_some.mpr fun ⟨other, _⟩ decoded => ?_
  have segwit := ((Tx.decodeSegwit_reads ..).mp decoded).2
  have marker : segwitMarker = encodeCompactSize 0 ++ encodeCompactSize 1 := by decide
  simp only [Tx.encodeLegacy, Tx.encodeSegwit, marker, encodeVector, ByteArray.append_assoc]
    at spans segwit
  simp only [spans_append] at spans segwit
  obtain ⟨_, version, _, inputCount, _, inputs, _, outputCount, -⟩ := spans
  obtain ⟨_, otherVersion, _, zero, _, one, -⟩ := segwit
  obtain ⟨-, rfl⟩ := version.unique otherVersion (by simp only [encodeUInt32, size_encodeNat])
  obtain ⟨noInputs, rfl⟩ := decodeLength_reads.unique fit.inputs.1 (Nat.zero_le _) inputCount zero
  rw [List.length_eq_zero_iff] at noInputs
  rw [noInputs] at inputs
  cases spans_empty.mp inputs
  have oneOutput := (decodeLength_reads.unique fit.outputs.1 (by decide) outputCount one).1
  rw [legacy.unambiguous noInputs] at oneOutput
  cases oneOutput

theorem Tx.IsSegwit.encode {tx : Tx} (segwit : tx.IsSegwit) : tx.encode = tx.encodeSegwit :=
  have ⟨_, member, _⟩ := segwit.notAllEmpty
  if_neg (List.ne_nil_of_mem member)

theorem Tx.IsLegacy.encode {tx : Tx} (legacy : tx.IsLegacy) : tx.encode = tx.encodeLegacy :=
  if_pos legacy.noWitnesses

theorem Tx.decode_reads : Reads Tx.decode Tx.encode Tx.Fits := by
  intro source start tx stop
  simp only [Tx.decode, Decoder.orElse_iff, Decoder.bind_iff, Decoder.pure_iff, Decoder.guard_iff,
    Tx.decodeSegwit_reads _ _, Tx.decodeLegacy_reads _ _]
  constructor
  · rintro (⟨⟨fit, segwit⟩, a⟩ | ⟨-, tx, _, ⟨⟨fit, none⟩, a⟩, _, _, ⟨clear, rfl⟩, rfl, rfl⟩)
    · exact ⟨⟨fit, .inr segwit⟩, by rwa [segwit.encode]⟩
    · have legacy : tx.IsLegacy := ⟨none, clear⟩
      exact ⟨⟨fit, .inl legacy⟩, by rwa [legacy.encode]⟩
  · rintro ⟨⟨fit, legacy | segwit⟩, a⟩
    · rw [legacy.encode] at a
      exact .inr ⟨legacy.not_segwit fit a, tx, _, ⟨⟨fit, legacy.noWitnesses⟩, a⟩, (), _,
        ⟨legacy.unambiguous, rfl⟩, rfl, rfl⟩
    · exact .inl ⟨⟨fit, segwit⟩, by rwa [← segwit.encode]⟩

theorem Header.decode_reads : Reads Header.decode Header.encode := by
  intro source start header stop
  simp only [Header.decode, Header.encode, Decoder.bind_iff, Decoder.pure_iff,
    Hash.decode_reads _ _, decodeUInt32_reads _ _, true_and, ByteArray.append_assoc]
  simp only [spans_append]
  constructor
  · rintro ⟨_, _, a, _, _, b, _, _, c, _, _, d, _, _, e, _, _, f, rfl, rfl⟩
    exact ⟨_, a, _, b, _, c, _, d, _, e, f⟩
  · rintro ⟨_, a, _, b, _, c, _, d, _, e, f⟩
    exact ⟨_, _, a, _, _, b, _, _, c, _, _, d, _, _, e, _, _, f, rfl, rfl⟩

theorem Block.decode_reads : Reads Block.decode Block.encode Block.Fits := by
  intro source start block stop
  simp only [Block.decode, Block.encode, Decoder.bind_iff, Decoder.pure_iff,
    Header.decode_reads _ _, Tx.decode_reads.vector _ _, true_and, spans_append]
  constructor
  · rintro ⟨_, _, a, _, _, ⟨fit, b⟩, rfl, rfl⟩
    exact ⟨fit, _, a, b⟩
  · rintro ⟨fit, _, a, b⟩
    exact ⟨_, _, a, _, _, ⟨fit, b⟩, rfl, rfl⟩

/-- A transaction, legacy or SegWit, has exactly one encoding, and nothing else decodes. -/
theorem tx_canonical : Canonical Tx.decode Tx.encode Tx.Fits := Tx.decode_reads.canonical

/-- Every header has exactly one encoding, and nothing else decodes. -/
theorem header_canonical : Canonical Header.decode Header.encode := Header.decode_reads.canonical

/-- A block has exactly one encoding, and nothing else decodes. -/
theorem block_canonical : Canonical Block.decode Block.encode Block.Fits :=
  Block.decode_reads.canonical

end Bitcoin
