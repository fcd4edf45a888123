import Fast.Bytes

/-! # SHA-256, after FIPS 180-4 -/
namespace Bitcoin.Sha256

structure State where
  (a b c d e f g h : UInt32)

def initial : State :=
  ⟨0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19⟩

def roundConstants : List UInt32 := [
  0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
  0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
  0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
  0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
  0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
  0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
  0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
  0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2]

@[inline] def rotate (x count : UInt32) : UInt32 := x >>> count ||| x <<< (32 - count)

@[inline] def round (s : State) (constant word : UInt32) : State :=
  let ⟨a, b, c, d, e, f, g, h⟩ := s
  let choice := (e &&& f) ^^^ (~~~e &&& g)
  let majority := (a &&& b) ^^^ (a &&& c) ^^^ (b &&& c)
  let t₁ := h + (rotate e 6 ^^^ rotate e 11 ^^^ rotate e 25) + choice + constant + word
  let t₂ := (rotate a 2 ^^^ rotate a 13 ^^^ rotate a 22) + majority
  ⟨t₁ + t₂, a, b, c, d + t₁, e, f, g⟩

/-- The word that follows sixteen, from four of them. -/
@[inline] def nextWord (w₀ w₁ w₉ w₁₄ : UInt32) : UInt32 :=
  (rotate w₁₄ 17 ^^^ rotate w₁₄ 19 ^^^ w₁₄ >>> 10) + w₉ + (rotate w₁ 7 ^^^ rotate w₁ 18 ^^^ w₁ >>> 3) + w₀

/-- One round for each constant. `words` are those of the next sixteen rounds. -/
def rounds (s : State) (words : List UInt32) : (constants : List UInt32) → State
  | [] => s
  | constant :: later =>
    let word (index : Nat) := words.getD index 0
    rounds (round s constant (word 0)) (words.tail ++ [nextWord (word 0) (word 1) (word 9) (word 14)]) later

@[inline] def State.add (s t : State) : State :=
  ⟨s.a + t.a, s.b + t.b, s.c + t.c, s.d + t.d, s.e + t.e, s.f + t.f, s.g + t.g, s.h + t.h⟩

@[inline] def bigEndianWord (byte : Nat → UInt8) : UInt32 :=
  (byte 0).toUInt32 <<< 24 ||| (byte 1).toUInt32 <<< 16 ||| (byte 2).toUInt32 <<< 8 ||| (byte 3).toUInt32

/-- The first sixteen words of some bytes. -/
def chunk (bytes : List UInt8) : List UInt32 :=
  (List.range 16).map fun index => bigEndianWord ((bytes.drop (4 * index)).getD · 0)

/-- A one bit, zeros up to the end of a chunk but for eight bytes, and the length in bits. -/
def pad (message : Bytes) : Bytes :=
  message ++ encodeNat (1 + (119 - message.size % 64) % 64) 0x80 ++ ⟨⟨(digits 8 (8 * message.size)).reverse⟩⟩

def encodeWords (words : List UInt32) : Bytes := ⟨⟨words.flatMap fun word => (digits 4 word.toNat).reverse⟩⟩

def digest (message : Bytes) : Bytes :=
  let padded := pad message
  let s := (padded.size / 64).fold (init := initial) fun index _ s =>
    s.add (rounds s (chunk (padded.data.toList.drop (64 * index))) roundConstants)
  encodeWords [s.a, s.b, s.c, s.d, s.e, s.f, s.g, s.h]

theorem size_encodeWords (words : List UInt32) : (encodeWords words).size = 4 * words.length := by
  show (List.flatMap _ words).length = _
  induction words <;> simp +arith only [List.flatMap_cons, List.length_append, List.length_reverse, length_digits,
    List.flatMap_nil, List.length_nil, List.length_cons, *]

theorem size_digest (message : Bytes) : (digest message).size = 32 := size_encodeWords _

end Bitcoin.Sha256
