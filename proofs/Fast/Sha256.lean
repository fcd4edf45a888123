import Spec.Crypto.Sha256

/-! # SHA-256 on the bytes where they lie, with its state and its sixteen words in registers -/
namespace Bitcoin.Sha256

def roundsInRegisters (a b c d e f g h w₀ w₁ w₂ w₃ w₄ w₅ w₆ w₇ w₈ w₉ w₁₀ w₁₁ w₁₂ w₁₃ w₁₄ w₁₅ : UInt32) :
    (constants : @& List UInt32) → State
  | [] => ⟨a, b, c, d, e, f, g, h⟩
  | constant :: later =>
    let s := round ⟨a, b, c, d, e, f, g, h⟩ constant w₀
    roundsInRegisters s.a s.b s.c s.d s.e s.f s.g s.h
      w₁ w₂ w₃ w₄ w₅ w₆ w₇ w₈ w₉ w₁₀ w₁₁ w₁₂ w₁₃ w₁₄ w₁₅ (nextWord w₀ w₁ w₉ w₁₄) later

def wordAt (bytes : @& Bytes) (start : Nat) : UInt32 := bigEndianWord fun offset => bytes.get! (start + offset)

def roundsAt (s : State) (bytes : Bytes) (start : Nat) : State :=
  let w (index : Nat) := wordAt bytes (start + 4 * index)
  roundsInRegisters s.a s.b s.c s.d s.e s.f s.g s.h (w 0) (w 1) (w 2) (w 3) (w 4) (w 5) (w 6) (w 7)
    (w 8) (w 9) (w 10) (w 11) (w 12) (w 13) (w 14) (w 15) roundConstants

def pushWord (bytes : Bytes) (word : UInt32) : Bytes :=
  let n := word.toNat
  bytes.push (.ofNat (n / 256 / 256 / 256)) |>.push (.ofNat (n / 256 / 256))
    |>.push (.ofNat (n / 256)) |>.push (.ofNat n)

def digestInPlace (message : Bytes) : Bytes :=
  let padded := pad message
  let s := (padded.size / 64).fold (init := initial) fun index _ s => s.add (roundsAt s padded (64 * index))
  [s.a, s.b, s.c, s.d, s.e, s.f, s.g, s.h].foldl pushWord (.emptyWithCapacity 32)

private theorem rounds_eq (constants : List UInt32) : ∀ s w₀ w₁ w₂ w₃ w₄ w₅ w₆ w₇ w₈ w₉ w₁₀ w₁₁ w₁₂ w₁₃ w₁₄ w₁₅,
    rounds s [w₀, w₁, w₂, w₃, w₄, w₅, w₆, w₇, w₈, w₉, w₁₀, w₁₁, w₁₂, w₁₃, w₁₄, w₁₅] constants
      = roundsInRegisters s.a s.b s.c s.d s.e s.f s.g s.h
        w₀ w₁ w₂ w₃ w₄ w₅ w₆ w₇ w₈ w₉ w₁₀ w₁₁ w₁₂ w₁₃ w₁₄ w₁₅ constants := by
  induction constants with
  | nil => intros; rfl
  | cons _ _ ih => intros; exact ih ..

private theorem roundsAt_eq (s : State) (bytes : Bytes) (start : Nat) :
    rounds s (chunk (bytes.data.toList.drop start)) roundConstants = roundsAt s bytes start := by
  have words : chunk (bytes.data.toList.drop start) = (List.range 16).map fun index =>
      wordAt bytes (start + 4 * index) := by
    simp only [chunk, wordAt, get!_eq, List.getD_eq_getElem?_getD, List.getElem?_drop, Nat.add_assoc]
  rw [words, roundsAt, ← rounds_eq]
  exact congrArg (rounds s · roundConstants) rfl

private theorem encodeWords_eq (words : List UInt32) (bytes : Bytes) :
    (words.foldl pushWord bytes).data.toList = bytes.data.toList ++ (encodeWords words).data.toList := by
  induction words generalizing bytes <;> simp_all [encodeWords, pushWord, digits]

@[csimp] theorem digest_eq_inPlace : @digest = @digestInPlace := by
  funext message
  simp only [digest, digestInPlace, roundsAt_eq]
  exact (ByteArray.ext (Array.toList_inj.mp ((encodeWords_eq _ _).trans (List.nil_append _)))).symm

end Bitcoin.Sha256
