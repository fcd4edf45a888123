import Spec.Hash
import Theorems.Decoder

/-! # Integers, CompactSize and vectors have exactly one encoding -/
namespace Bitcoin

variable {α : Type} {source : Bytes} {start stop : Nat}

theorem decodeRaw_reads (count : Nat) : Reads (decodeRaw count) id (·.size = count) := by
  intro source start value stop
  simp only [decodeRaw, Option.ite_none_right_eq_some, Option.some.injEq, Prod.mk.injEq, id]
  constructor
  · rintro ⟨size, rfl, rfl⟩
    exact ⟨size, by rw [size], rfl⟩
  · rintro ⟨rfl, rfl, same⟩
    exact ⟨by rw [same], same, rfl⟩

/-! ## Integers -/

private def number (digits : List UInt8) : Nat :=
  digits.foldr (fun low high => low.toNat + 256 * high) 0

private theorem number_cons (low : UInt8) (high : List UInt8) :
    number (low :: high) = low.toNat + 256 * number high := rfl

private theorem littleEndian_eq (list : List UInt8) : littleEndian ⟨⟨list⟩⟩ = number list := rfl

theorem littleEndian_encodeNat {width n : Nat} (fit : n < 256 ^ width) :
    littleEndian (encodeNat width n) = n := by
  rw [encodeNat, littleEndian_eq]
  induction width generalizing n with
  | zero => simp_all [digits, number]
  | succ width ih =>
    have := ih (n := n / 256) (by omega)
    simp [digits, number_cons, this, Nat.mod_add_div]

theorem encodeNat_littleEndian (bytes : Bytes) :
    littleEndian bytes < 256 ^ bytes.size ∧ encodeNat bytes.size (littleEndian bytes) = bytes := by
  obtain ⟨⟨list⟩⟩ := bytes
  suffices number list < 256 ^ list.length ∧ digits list.length (number list) = list by
    rw [encodeNat, littleEndian_eq]
    exact ⟨this.1, congrArg (fun list => ByteArray.mk ⟨list⟩) this.2⟩
  induction list with
  | nil => exact ⟨by decide, rfl⟩
  | cons low high ih =>
    have := low.toNat_lt
    have quotient : (low.toNat + 256 * number high) / 256 = number high := by omega
    exact ⟨by rw [number_cons, List.length_cons]; omega, by simp [number_cons, digits, quotient, ih]⟩

theorem decodeNat_reads (width : Nat) :
    Reads (decodeNat width) (encodeNat width ·) (· < 256 ^ width) := by
  intro source start n stop
  simp only [decodeNat, Decoder.bind_iff, Decoder.pure_iff, decodeRaw_reads _ _ _, id]
  constructor
  · rintro ⟨raw, _, ⟨rfl, spans⟩, rfl, rfl⟩
    have ⟨fit, same⟩ := encodeNat_littleEndian raw
    exact ⟨fit, same.symm ▸ spans⟩
  · rintro ⟨fit, spans⟩
    exact ⟨_, _, ⟨size_encodeNat .., spans⟩, littleEndian_encodeNat fit, rfl⟩

theorem decodeUInt32_reads : Reads decodeUInt32 encodeUInt32 := by
  intro source start n stop
  simp only [decodeUInt32, encodeUInt32, Decoder.bind_iff, Decoder.pure_iff, decodeNat_reads _ _ _,
    true_and]
  constructor
  · rintro ⟨k, _, ⟨fit, spans⟩, rfl, rfl⟩
    rwa [UInt32.toNat_ofNat_of_lt' fit]
  · exact fun spans => ⟨_, _, ⟨n.toNat_lt, spans⟩, by simp, rfl⟩

theorem decodeInt64_reads : Reads decodeInt64 encodeInt64 := by
  intro source start n stop
  simp only [decodeInt64, encodeInt64, Decoder.bind_iff, Decoder.pure_iff, decodeNat_reads _ _ _,
    true_and]
  constructor
  · rintro ⟨k, _, ⟨fit, spans⟩, rfl, rfl⟩
    rwa [UInt64.toUInt64_toInt64, UInt64.toNat_ofNat_of_lt' fit]
  · exact fun spans => ⟨_, _, ⟨n.toUInt64.toNat_lt, spans⟩, by rw [UInt64.ofNat_toNat]; rfl, rfl⟩

theorem Hash.decode_reads : Reads Hash.decode (·.bytes) := by
  intro source start hash stop
  simp only [Hash.decode, Decoder.bind_iff, decodeRaw_reads _ _ _, id, true_and]
  constructor
  · rintro ⟨raw, _, ⟨whole, spans⟩, decoded⟩
    rw [dif_pos whole, Decoder.pure_iff] at decoded
    obtain ⟨rfl, rfl⟩ := decoded
    exact spans
  · exact fun spans => ⟨_, _, ⟨hash.size_bytes, spans⟩, by rw [dif_pos hash.size_bytes]; rfl⟩

/-! ## CompactSize -/

private theorem longForm_iff {width least n : Nat} :
    decodeCompactSize.longForm width least source start = some (n, stop) ↔
      least ≤ n ∧ n < 256 ^ width ∧ Spans source start (encodeNat width n) stop := by
  simp only [decodeCompactSize.longForm, Decoder.bind_iff, Decoder.pure_iff, Decoder.guard_iff,
    decodeNat_reads _ _ _]
  constructor
  · rintro ⟨_, _, ⟨fit, spans⟩, _, _, ⟨long, rfl⟩, rfl, rfl⟩
    exact ⟨long, fit, spans⟩
  · rintro ⟨long, fit, spans⟩
    exact ⟨_, _, ⟨fit, spans⟩, (), _, ⟨long, rfl⟩, rfl, rfl⟩

theorem decodeCompactSize_reads : Reads decodeCompactSize encodeCompactSize (· < 2 ^ 64) := by
  intro source start n stop
  simp only [decodeCompactSize, Decoder.bind_iff, decodeNat_reads _ _ _]
  constructor
  · rintro ⟨tag, middle, ⟨fit, first⟩, decoded⟩
    repeat' split at decoded
    · obtain ⟨rfl, rfl⟩ := Decoder.pure_iff.mp decoded
      exact ⟨by omega, by rwa [encodeCompactSize, if_pos ‹_›]⟩
    all_goals
      obtain ⟨_, _, second⟩ := longForm_iff.mp decoded
      refine ⟨by omega, ?_⟩
      simp (disch := omega) only [encodeCompactSize, if_pos, if_neg, spans_append]
      exact ⟨middle, Eq.subst (motive := fun tag => Spans _ _ (encodeNat 1 tag) _) (by omega) first,
        second⟩
  · rintro ⟨fit, spans⟩
    unfold encodeCompactSize at spans
    repeat' split at spans
    · exact ⟨n, stop, ⟨by omega, spans⟩, by rw [if_pos ‹_›]; rfl⟩
    all_goals
      obtain ⟨middle, first, second⟩ := spans_append.mp spans
      refine ⟨_, middle, ⟨?_, first⟩, ?_⟩
      · decide
      · exact longForm_iff.mpr ⟨by omega, by omega, second⟩

/-- Every 64-bit number has exactly one CompactSize encoding, and nothing else decodes. -/
theorem compactSize_canonical : Canonical decodeCompactSize encodeCompactSize (· < 2 ^ 64) :=
  decodeCompactSize_reads.canonical

/-! ## Vectors -/

theorem decodeLength_reads : Reads decodeLength encodeCompactSize (· ≤ maxLength) := by
  intro source start n stop
  simp only [decodeLength, Decoder.bind_iff, Decoder.pure_iff, Decoder.guard_iff,
    decodeCompactSize_reads _ _]
  constructor
  · rintro ⟨_, _, ⟨_, spans⟩, _, _, ⟨fit, rfl⟩, rfl, rfl⟩
    exact ⟨fit, spans⟩
  · rintro ⟨fit, spans⟩
    exact ⟨n, _, ⟨Nat.lt_of_le_of_lt fit (by decide), spans⟩, (), _, ⟨fit, rfl⟩, rfl, rfl⟩

def BytesFit (bytes : Bytes) : Prop := bytes.size ≤ maxLength

def VectorFits (fits : α → Prop) (items : List α) : Prop :=
  items.length ≤ maxLength ∧ ∀ item ∈ items, fits item

theorem decodeBytes_reads : Reads decodeBytes encodeBytes BytesFit := by
  intro source start value stop
  simp only [decodeBytes, encodeBytes, Decoder.bind_iff, decodeLength_reads _ _,
    decodeRaw_reads _ _ _, id, spans_append]
  constructor
  · rintro ⟨_, _, ⟨fit, first⟩, rfl, second⟩
    exact ⟨fit, _, first, second⟩
  · rintro ⟨fit, _, first, second⟩
    exact ⟨_, _, ⟨fit, first⟩, rfl, second⟩

variable {decode : Decoder α} {encode : α → Bytes} {fits : α → Prop}

theorem encodeMany_cons (first : α) (items : List α) :
    encodeMany encode (first :: items) = encode first ++ encodeMany encode items := by
  simpa [encodeMany] using List.foldl_hom (encode first ++ ·) (l := items) (init := .empty)
    (g₁ := (· ++ encode ·)) (g₂ := (· ++ encode ·)) fun _ _ => ByteArray.append_assoc

private theorem decodeMany_iff (item : Reads decode encode fits) {count : Nat}
    {reversed all : List α} :
    decodeMany decode count reversed source start = some (all, stop) ↔
      ∃ items, all = reversed.reverse ++ items ∧ items.length = count ∧ (∀ a ∈ items, fits a)
        ∧ Spans source start (encodeMany encode items) stop := by
  induction count generalizing reversed start with
  | zero =>
    rw [decodeMany, Decoder.pure_iff]
    constructor
    · rintro ⟨rfl, same⟩
      exact ⟨[], by simp, rfl, nofun, spans_empty.mpr same⟩
    · rintro ⟨items, rfl, empty, _, spans⟩
      cases List.length_eq_zero_iff.mp empty
      exact ⟨by simp, spans_empty.mp spans⟩
  | succ count ih =>
    simp only [decodeMany, Decoder.bind_iff, item _ _, ih]
    constructor
    · rintro ⟨a, _, ⟨fit, first⟩, items, rfl, rfl, allFit, others⟩
      exact ⟨a :: items, by simp, rfl, List.forall_mem_cons.mpr ⟨fit, allFit⟩,
        encodeMany_cons a items ▸ spans_append.mpr ⟨_, first, others⟩⟩
    · rintro ⟨_ | ⟨a, items⟩, rfl, length, allFit, spans⟩
      · cases length
      · rw [List.forall_mem_cons] at allFit
        obtain ⟨_, first, others⟩ := spans_append.mp (encodeMany_cons a items ▸ spans)
        exact ⟨a, _, ⟨allFit.1, first⟩, items, by simp, by simpa using length, allFit.2, others⟩

theorem Reads.many (item : Reads decode encode fits) (count : Nat) :
    Reads (decodeMany decode count) (encodeMany encode)
      (fun items => items.length = count ∧ ∀ a ∈ items, fits a) := by
  intro source start items stop
  simp [decodeMany_iff item, and_assoc]

theorem Reads.vector (item : Reads decode encode fits) :
    Reads (decodeVector decode) (encodeVector encode) (VectorFits fits) := by
  intro source start items stop
  simp only [decodeVector, encodeVector, Decoder.bind_iff, decodeLength_reads _ _, item.many _ _ _,
    spans_append]
  constructor
  · rintro ⟨_, _, ⟨short, first⟩, ⟨rfl, allFit⟩, second⟩
    exact ⟨⟨short, allFit⟩, _, first, second⟩
  · rintro ⟨⟨short, allFit⟩, _, first, second⟩
    exact ⟨_, _, ⟨short, first⟩, ⟨rfl, allFit⟩, second⟩

end Bitcoin
