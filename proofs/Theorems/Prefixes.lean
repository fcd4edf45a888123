import Theorems.Encoding

/-! # Two equal messages have equal fields, because no encoding is the start of another -/
namespace Bitcoin

variable {α : Type} {encode : α → Bytes} {fits : α → Prop} {r s : Bytes}

/-- A value can be cancelled from the front of two equal messages. -/
def Cancels (encode : α → Bytes) (fits : α → Prop := fun _ => True) :=
  ∀ {a b r s}, fits a → fits b → (encode a ++ r = encode b ++ s ↔ a = b ∧ r = s)

theorem Reads.cancels {decode : Decoder α} (reads : Reads decode encode fits) : Cancels encode fits := by
  refine fun {a b r s} fitA fitB => ⟨fun same => ?_, by simp +contextual⟩
  simpa using ((reads.canonical _ a r).mpr ⟨fitA, rfl⟩).symm.trans ((reads.canonical _ b s).mpr ⟨fitB, same⟩)

theorem Cancels.injective (cancels : Cancels encode fits) {a b : α} (fitA : fits a) (fitB : fits b)
    (same : encode a = encode b) : a = b :=
  ((cancels (r := .empty) (s := .empty) fitA fitB).mp (by rw [same])).1

/-- A run of values without a count reads in one way too, as long as none of them is empty. -/
theorem Cancels.many (cancels : Cancels encode fits) (nonempty : ∀ a, 0 < (encode a).size) {as bs : List α}
    (fitA : ∀ a ∈ as, fits a) (fitB : ∀ b ∈ bs, fits b) (same : encodeMany encode as = encodeMany encode bs) :
    as = bs := by
  have longer (a rest) : encodeMany encode (a :: rest) ≠ encodeMany encode [] := fun same => by
    have sizes : _ = 0 := congrArg ByteArray.size same
    rw [encodeMany_cons, ByteArray.size_append] at sizes
    have := nonempty a
    omega
  match as, bs with
  | [], [] => rfl
  | [], _ :: _ => exact absurd same.symm (longer _ _)
  | _ :: _, [] => exact absurd same (longer _ _)
  | a :: as, b :: bs =>
    rw [List.forall_mem_cons] at fitA fitB
    rw [encodeMany_cons, encodeMany_cons, cancels fitA.1 fitB.1] at same
    rw [same.1, Cancels.many cancels nonempty fitA.2 fitB.2 same.2]

theorem cancel_uint32 {a b : UInt32} : encodeUInt32 a ++ r = encodeUInt32 b ++ s ↔ a = b ∧ r = s :=
  decodeUInt32_reads.cancels trivial trivial

theorem cancel_int64 {a b : Int64} : encodeInt64 a ++ r = encodeInt64 b ++ s ↔ a = b ∧ r = s :=
  decodeInt64_reads.cancels trivial trivial

theorem cancel_hash {a b : Hash} : a.bytes ++ r = b.bytes ++ s ↔ a = b ∧ r = s :=
  Hash.decode_reads.cancels trivial trivial

theorem cancel_byte {a b : UInt8} : encodeNat 1 a.toNat ++ r = encodeNat 1 b.toNat ++ s ↔ a = b ∧ r = s := by
  rw [(decodeNat_reads 1).cancels a.toNat_lt b.toNat_lt, UInt8.toNat_inj]

theorem cancel_outPoint {a b : OutPoint} : a.encode ++ r = b.encode ++ s ↔ a = b ∧ r = s := by
  cases a; cases b
  simp [OutPoint.encode, ByteArray.append_assoc, cancel_hash, cancel_uint32, and_assoc]

theorem size_encodeBytes_pos (bytes : Bytes) : 0 < (encodeBytes bytes).size := by
  simp only [encodeBytes, encodeCompactSize, apply_ite ByteArray.size, ByteArray.size_append, size_encodeNat]
  grind

theorem size_encodeMany (items : List α) : (encodeMany encode items).size = (items.map (encode · |>.size)).sum := by
  induction items with
  | nil => rfl
  | cons _ _ ih => simp [encodeMany_cons, ih]

end Bitcoin
