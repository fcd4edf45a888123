import Spec.Wire

/-! # What it means for a decoder and an encoder to agree -/
namespace Bitcoin

variable {α β : Type} {decode : Decoder α} {encode : α → Bytes} {fits : α → Prop} {a b : α}
  {source bytes rest : Bytes} {start stop : Nat}

/--
`decode` yields a value exactly when the bytes begin with that value's encoding, and it leaves the
rest. Right to left, decoding undoes encoding. Left to right, only the canonical bytes decode.
`fits` says which values the format can hold.
-/
def Canonical (decode : Decoder α) (encode : α → Bytes) (fits : α → Prop := fun _ => True) :=
  ∀ bytes value rest,
    decode.parse bytes = some (value, rest) ↔ fits value ∧ bytes = encode value ++ rest

theorem Canonical.injective (canonical : Canonical decode encode fits) (fitA : fits a)
    (fitB : fits b) (same : encode a = encode b) : a = b := by
  have first := (canonical _ a .empty).mpr ⟨fitA, rfl⟩
  rw [same, (canonical _ b .empty).mpr ⟨fitB, rfl⟩] at first
  cases first
  rfl

/-- `source` holds `piece` from `start` up to `stop`. -/
structure Spans (source : Bytes) (start : Nat) (piece : Bytes) (stop : Nat) : Prop where
  size : stop = start + piece.size
  bytes : source.extract start stop = piece

/-- `Canonical` at every position, which is the form that composes. -/
def Reads (decode : Decoder α) (encode : α → Bytes) (fits : α → Prop := fun _ => True) :=
  ∀ source start value stop,
    decode source start = some (value, stop) ↔ fits value ∧ Spans source start (encode value) stop

theorem spans_empty : Spans source start .empty stop ↔ start = stop :=
  ⟨fun spans => spans.size.symm, fun same => same ▸ ⟨rfl, ByteArray.extract_same⟩⟩

theorem spans_append {front back : Bytes} :
    Spans source start (front ++ back) stop ↔
      ∃ middle, Spans source start front middle ∧ Spans source middle back stop := by
  constructor
  · rintro ⟨size, same⟩
    have whole := congrArg ByteArray.size same
    simp only [ByteArray.size_append, ByteArray.size_extract] at size whole
    rw [ByteArray.extract_eq_extract_append_extract (start + front.size) (by omega) (by omega),
      ByteArray.append_eq_append_iff_of_size_eq_left (by rw [ByteArray.size_extract]; omega)] at same
    exact ⟨_, ⟨rfl, same.1⟩, by omega, same.2⟩
  · rintro ⟨middle, ⟨_, first⟩, _, second⟩
    refine ⟨by rw [ByteArray.size_append]; omega, ?_⟩
    rw [ByteArray.extract_eq_extract_append_extract middle (by omega) (by omega), first, second]

theorem Spans.unique {x y : Bytes} {other : Nat} (first : Spans source start x stop)
    (second : Spans source start y other) (sizes : x.size = y.size) : x = y ∧ stop = other := by
  have same : stop = other := by rw [first.size, second.size, sizes]
  exact ⟨first.bytes.symm.trans (same ▸ second.bytes), same⟩

theorem Reads.unique {other : Nat} (reads : Reads decode encode fits) (fitA : fits a) (fitB : fits b)
    (first : Spans source start (encode a) stop) (second : Spans source start (encode b) other) :
    a = b ∧ stop = other := by
  simpa using ((reads ..).mpr ⟨fitA, first⟩).symm.trans ((reads ..).mpr ⟨fitB, second⟩)

theorem Reads.canonical (reads : Reads decode encode fits) : Canonical decode encode fits := by
  intro bytes value rest
  simp only [Decoder.parse, Option.map_eq_some_iff, Prod.exists, reads _ _, Prod.mk.injEq]
  constructor
  · rintro ⟨_, stop, ⟨fit, spans⟩, rfl, rfl⟩
    exact ⟨fit, by simp [← spans.bytes]⟩
  · rintro ⟨fit, rfl⟩
    exact ⟨value, (encode value).size, ⟨fit, by simp, ByteArray.extract_append_eq_left rfl⟩, rfl,
      ByteArray.extract_append_eq_right rfl ByteArray.size_append⟩

/-! ## When each construct of a decoder succeeds -/

theorem Decoder.bind_iff {first : Decoder α} {next : α → Decoder β} {result : β × Nat} :
    (first >>= next) source start = some result ↔
      ∃ a middle, first source start = some (a, middle) ∧ next a source middle = some result := by
  simp [bind, ReaderT.bind, StateT.bind, Option.bind_eq_some_iff]

theorem Decoder.pure_iff :
    (pure a : Decoder α) source start = some (b, stop) ↔ a = b ∧ start = stop := by
  simp [pure, ReaderT.pure, StateT.pure]

theorem Decoder.guard_iff {p : Prop} [Decidable p] {done : Unit} :
    (guard p : Decoder Unit) source start = some (done, stop) ↔ p ∧ start = stop := by
  by_cases holds : p <;>
    simp [guard, holds, Decoder.pure_iff, failure, ReaderT.failure, StateT.failure]

theorem Decoder.orElse_iff {first second : Decoder α} {result : α × Nat} :
    (first <|> second) source start = some result ↔
      first source start = some result
        ∨ first source start = none ∧ second source start = some result := by
  show (first source start <|> second source start) = _ ↔ _
  cases first source start <;> simp

end Bitcoin
