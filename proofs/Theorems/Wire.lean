import Spec.Hash

/-! # Integers, CompactSize and vectors have exactly one encoding -/
namespace Bitcoin

variable {α β : Type} {bytes rest : Bytes}

/--
`decode` yields a value exactly when the bytes begin with that value's encoding, and it leaves the
rest. Right to left, decoding undoes encoding. Left to right, only the canonical bytes decode.
`fits` says which values the format can hold.
-/
def Canonical (decode : Decoder α) (encode : α → Bytes) (fits : α → Prop := fun _ => True) :=
  ∀ bytes value rest, decode bytes = some (value, rest) ↔ fits value ∧ bytes = encode value ++ rest

namespace Canonical
variable {decode : Decoder α} {encode : α → Bytes} {fits : α → Prop} {a b : α}

theorem decode_encode (canonical : Canonical decode encode fits) (fit : fits a) (rest : Bytes) :
    decode (encode a ++ rest) = some (a, rest) :=
  (canonical ..).mpr ⟨fit, rfl⟩

theorem encode_decode (canonical : Canonical decode encode fits)
    (decoded : decode bytes = some (a, rest)) : bytes = encode a ++ rest :=
  ((canonical ..).mp decoded).2

theorem injective (canonical : Canonical decode encode fits) (fitA : fits a) (fitB : fits b)
    (same : encode a = encode b) : a = b := by
  have := canonical.decode_encode fitA []
  rw [same, canonical.decode_encode fitB] at this
  simpa using this.symm

end Canonical

/-! ## When each construct of a decoder succeeds -/

theorem Decoder.bind_iff {first : Decoder α} {next : α → Decoder β} {result : β × Bytes} :
    (first >>= next) bytes = some result ↔
      ∃ a middle, first bytes = some (a, middle) ∧ next a middle = some result := by
  simp [bind, StateT.bind, Option.bind_eq_some_iff]

theorem Decoder.pure_iff {a b : α} :
    (pure a : Decoder α) bytes = some (b, rest) ↔ a = b ∧ bytes = rest := by
  simp [pure, StateT.pure]

theorem Decoder.failure_iff {result : α × Bytes} :
    (failure : Decoder α) bytes = some result ↔ False := by
  simp [failure, StateT.failure]

theorem Decoder.guard_iff {p : Prop} [Decidable p] {done : Unit} :
    (guard p : Decoder Unit) bytes = some (done, rest) ↔ p ∧ bytes = rest := by
  by_cases holds : p <;> simp [guard, holds, Decoder.pure_iff, Decoder.failure_iff]

theorem Decoder.orElse_iff {first second : Decoder α} {result : α × Bytes} :
    (first <|> second) bytes = some result ↔
      first bytes = some result ∨ first bytes = none ∧ second bytes = some result := by
  show (first bytes <|> second bytes) = _ ↔ _
  cases first bytes <;> simp

/-! ## Integers -/

theorem decodeRaw_canonical (count : Nat) : Canonical (decodeRaw count) id (·.length = count) := by
  intro bytes value rest
  simp only [decodeRaw, Option.ite_none_right_eq_some, Option.some.injEq, Prod.mk.injEq, id]
  constructor
  · rintro ⟨length, rfl, rfl⟩
    exact ⟨length, by simp⟩
  · rintro ⟨rfl, rfl⟩
    simp

@[simp] theorem length_encodeNat (width n : Nat) : (encodeNat width n).length = width := by
  induction width generalizing n <;> simp [encodeNat, *]

theorem littleEndian_lt (bytes : Bytes) : littleEndian bytes < 256 ^ bytes.length := by
  induction bytes with
  | nil => simp [littleEndian]
  | cons low _ _ =>
    have := low.toNat_lt
    simp only [littleEndian, List.length_cons, Nat.pow_succ]
    omega

theorem littleEndian_encodeNat {width n : Nat} (fit : n < 256 ^ width) :
    littleEndian (encodeNat width n) = n := by
  induction width generalizing n with
  | zero => simp_all [encodeNat, littleEndian]
  | succ width ih =>
    have := ih (n := n / 256) (by omega)
    simp [encodeNat, littleEndian, this, Nat.mod_add_div]

theorem encodeNat_littleEndian (bytes : Bytes) :
    encodeNat bytes.length (littleEndian bytes) = bytes := by
  induction bytes with
  | nil => rfl
  | cons low high ih =>
    have := low.toNat_lt
    have quotient : (low.toNat + 256 * littleEndian high) / 256 = littleEndian high := by omega
    simp [littleEndian, encodeNat, quotient, ih]

theorem decodeNat_canonical (width : Nat) :
    Canonical (decodeNat width) (encodeNat width) (· < 256 ^ width) := by
  intro bytes n rest
  simp only [decodeNat, Decoder.bind_iff, Decoder.pure_iff, decodeRaw_canonical _ _, id]
  constructor
  · rintro ⟨raw, _, ⟨rfl, rfl⟩, rfl, rfl⟩
    exact ⟨littleEndian_lt raw, by rw [encodeNat_littleEndian]⟩
  · rintro ⟨fit, rfl⟩
    exact ⟨_, _, ⟨length_encodeNat .., rfl⟩, littleEndian_encodeNat fit, rfl⟩

theorem decodeUInt32_canonical : Canonical decodeUInt32 encodeUInt32 := by
  intro bytes n rest
  simp only [decodeUInt32, encodeUInt32, Decoder.bind_iff, Decoder.pure_iff,
    decodeNat_canonical _ _, true_and]
  constructor
  · rintro ⟨k, _, ⟨fit, rfl⟩, rfl, rfl⟩
    rw [UInt32.toNat_ofNat_of_lt' fit]
  · rintro rfl
    exact ⟨_, _, ⟨n.toNat_lt, rfl⟩, by simp, rfl⟩

theorem decodeInt64_canonical : Canonical decodeInt64 encodeInt64 := by
  intro bytes n rest
  simp only [decodeInt64, encodeInt64, Decoder.bind_iff, Decoder.pure_iff,
    decodeNat_canonical _ _, true_and]
  constructor
  · rintro ⟨k, _, ⟨fit, rfl⟩, rfl, rfl⟩
    rw [UInt64.toUInt64_toInt64, UInt64.toNat_ofNat_of_lt' fit]
  · rintro rfl
    exact ⟨_, _, ⟨n.toUInt64.toNat_lt, rfl⟩, by rw [UInt64.ofNat_toNat]; rfl, rfl⟩

theorem Hash.decode_canonical : Canonical Hash.decode (·.bytes) := by
  intro bytes hash rest
  simp only [Hash.decode, Decoder.bind_iff, decodeRaw_canonical _ _, id, true_and]
  constructor
  · rintro ⟨raw, _, ⟨whole, rfl⟩, decoded⟩
    rw [dif_pos whole, Decoder.pure_iff] at decoded
    obtain ⟨rfl, rfl⟩ := decoded
    rfl
  · rintro rfl
    exact ⟨_, _, ⟨hash.length_bytes, rfl⟩, by rw [dif_pos hash.length_bytes]; rfl⟩

/-! ## CompactSize -/

private theorem longForm_iff {width least n : Nat} :
    decodeCompactSize.longForm width least bytes = some (n, rest) ↔
      least ≤ n ∧ n < 256 ^ width ∧ bytes = encodeNat width n ++ rest := by
  simp only [decodeCompactSize.longForm, Decoder.bind_iff, Decoder.pure_iff, Decoder.guard_iff,
    decodeNat_canonical _ _]
  constructor
  · rintro ⟨_, _, ⟨fit, rfl⟩, _, _, ⟨long, rfl⟩, rfl, rfl⟩
    exact ⟨long, fit, rfl⟩
  · rintro ⟨long, fit, rfl⟩
    exact ⟨_, _, ⟨fit, rfl⟩, (), _, ⟨long, rfl⟩, rfl, rfl⟩

/-- Every 64-bit number has exactly one CompactSize encoding, and nothing else decodes. -/
theorem compactSize_canonical : Canonical decodeCompactSize encodeCompactSize (· < 2 ^ 64) := by
  intro bytes n rest
  simp only [decodeCompactSize, Decoder.bind_iff, decodeNat_canonical _ _]
  constructor
  · rintro ⟨tag, after, ⟨fit, rfl⟩, decoded⟩
    repeat' split at decoded
    · obtain ⟨rfl, rfl⟩ := Decoder.pure_iff.mp decoded
      exact ⟨by omega, by simp [encodeCompactSize, *]⟩
    all_goals
      obtain ⟨_, _, rfl⟩ := longForm_iff.mp decoded
      refine ⟨by omega, ?_⟩
      simp (disch := omega) only [encodeCompactSize, if_pos, if_neg, List.append_assoc]
      exact congrArg (encodeNat 1 · ++ _) (by omega)
  · rintro ⟨fit, rfl⟩
    unfold encodeCompactSize
    repeat' split
    · exact ⟨n, rest, ⟨by omega, rfl⟩, by simp [*, Decoder.pure_iff]⟩
    all_goals
      refine ⟨_, _, ⟨?_, List.append_assoc ..⟩, ?_⟩
      · decide
      · exact longForm_iff.mpr ⟨by omega, by omega, rfl⟩

/-! ## Vectors -/

theorem decodeLength_canonical : Canonical decodeLength encodeCompactSize (· ≤ maxLength) := by
  intro bytes n rest
  simp only [decodeLength, Decoder.bind_iff, Decoder.pure_iff, Decoder.guard_iff,
    compactSize_canonical _]
  constructor
  · rintro ⟨_, _, ⟨_, rfl⟩, _, _, ⟨fit, rfl⟩, rfl, rfl⟩
    exact ⟨fit, rfl⟩
  · rintro ⟨fit, rfl⟩
    exact ⟨n, _, ⟨Nat.lt_of_le_of_lt fit (by decide), rfl⟩, (), _, ⟨fit, rfl⟩, rfl, rfl⟩

def BytesFit (bytes : Bytes) : Prop := bytes.length ≤ maxLength

def VectorFits (fits : α → Prop) (items : List α) : Prop :=
  items.length ≤ maxLength ∧ ∀ item ∈ items, fits item

theorem decodeBytes_canonical : Canonical decodeBytes encodeBytes BytesFit := by
  intro bytes value rest
  simp only [decodeBytes, encodeBytes, Decoder.bind_iff, decodeLength_canonical _,
    decodeRaw_canonical _ _, id, List.append_assoc]
  constructor
  · rintro ⟨_, _, ⟨fit, rfl⟩, rfl, rfl⟩
    exact ⟨fit, rfl⟩
  · rintro ⟨fit, rfl⟩
    exact ⟨_, _, ⟨fit, rfl⟩, rfl, rfl⟩

variable {decode : Decoder α} {encode : α → Bytes} {fits : α → Prop}

private theorem loop_iff (item : Canonical decode encode fits) {count : Nat}
    {reversed all : List α} :
    decodeMany.loop decode count reversed bytes = some (all, rest) ↔
      ∃ items, all = reversed.reverse ++ items ∧ items.length = count ∧ (∀ a ∈ items, fits a)
        ∧ bytes = items.flatMap encode ++ rest := by
  induction count generalizing reversed bytes with
  | zero =>
    constructor
    · rintro ⟨⟩
      exact ⟨[], by simp⟩
    · rintro ⟨items, rfl, empty, _, rfl⟩
      simp [decodeMany.loop, List.length_eq_zero_iff.mp empty]
  | succ count ih =>
    rw [decodeMany.loop]
    constructor
    · split
      next a _ decoded =>
        obtain ⟨fit, rfl⟩ := (item ..).mp decoded
        rw [ih]
        rintro ⟨items, rfl, rfl, allFit, rfl⟩
        exact ⟨a :: items, by simpa using ⟨fit, allFit⟩⟩
      next => nofun
    · rintro ⟨_ | ⟨a, items⟩, rfl, length, allFit, rfl⟩
      · cases length
      · rw [List.forall_mem_cons] at allFit
        rw [List.flatMap_cons, List.append_assoc, item.decode_encode allFit.1]
        exact ih.mpr ⟨items, by simp, by simpa using length, allFit.2, rfl⟩

theorem Canonical.many (item : Canonical decode encode fits) (count : Nat) :
    Canonical (decodeMany decode count) (·.flatMap encode)
      (fun items => items.length = count ∧ ∀ a ∈ items, fits a) := by
  intro bytes items rest
  simp [decodeMany, loop_iff item, and_assoc]

theorem Canonical.vector (item : Canonical decode encode fits) :
    Canonical (decodeVector decode) (encodeVector encode) (VectorFits fits) := by
  intro bytes items rest
  simp only [decodeVector, encodeVector, Decoder.bind_iff, decodeLength_canonical _,
    item.many _ _, List.append_assoc]
  constructor
  · rintro ⟨_, _, ⟨short, rfl⟩, ⟨rfl, allFit⟩, rfl⟩
    exact ⟨⟨short, allFit⟩, rfl⟩
  · rintro ⟨⟨short, allFit⟩, rfl⟩
    exact ⟨_, _, ⟨short, rfl⟩, ⟨rfl, allFit⟩, rfl⟩

end Bitcoin
