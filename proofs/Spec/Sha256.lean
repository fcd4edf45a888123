/-!
# SHA-256, after FIPS 180-4

No theorem depends on what is inside this function.
-/
namespace Bitcoin.Sha256

structure State where
  (a b c d e f g h : UInt32)

def initial : State :=
  ⟨0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19⟩

def roundConstants : Array UInt32 := #[
  0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
  0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
  0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
  0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
  0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
  0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
  0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
  0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2]

@[inline] def rotate (x count : UInt32) : UInt32 := x >>> count ||| x <<< (32 - count)

/-- Extends the 16 words of a chunk to one word for each round. -/
def schedule (chunk : Array UInt32) : Array UInt32 :=
  Nat.repeat (a := chunk) (n := 48) fun words =>
    let x := words[words.size - 15]!
    let y := words[words.size - 2]!
    let σ₀ := rotate x 7 ^^^ rotate x 18 ^^^ x >>> 3
    let σ₁ := rotate y 17 ^^^ rotate y 19 ^^^ y >>> 10
    words.push (σ₁ + words[words.size - 7]! + σ₀ + words[words.size - 16]!)

/-- The last `left` of the 64 rounds. The state is spread out so that it stays in registers. -/
def rounds (words : Array UInt32) : (left : Nat) → (a b c d e f g h : UInt32) → State
  | 0, a, b, c, d, e, f, g, h => ⟨a, b, c, d, e, f, g, h⟩
  | left + 1, a, b, c, d, e, f, g, h =>
    let choice := (e &&& f) ^^^ (~~~e &&& g)
    let majority := (a &&& b) ^^^ (a &&& c) ^^^ (b &&& c)
    let t₁ := h + (rotate e 6 ^^^ rotate e 11 ^^^ rotate e 25) + choice
      + roundConstants[63 - left]! + words[63 - left]!
    let t₂ := (rotate a 2 ^^^ rotate a 13 ^^^ rotate a 22) + majority
    rounds words left (t₁ + t₂) a b c (d + t₁) e f g

def compress (s : State) (chunk : Array UInt32) : State :=
  let t := rounds (schedule chunk) 64 s.a s.b s.c s.d s.e s.f s.g s.h
  ⟨s.a + t.a, s.b + t.b, s.c + t.c, s.d + t.d, s.e + t.e, s.f + t.f, s.g + t.g, s.h + t.h⟩

def wordAt (bytes : ByteArray) (start : Nat) : UInt32 :=
  (bytes.get! start).toUInt32 <<< 24 ||| (bytes.get! (start + 1)).toUInt32 <<< 16
    ||| (bytes.get! (start + 2)).toUInt32 <<< 8 ||| (bytes.get! (start + 3)).toUInt32

/-- The 16 big-endian words of the chunk at `start`. -/
def chunkAt (bytes : ByteArray) (start : Nat) : Array UInt32 :=
  Nat.repeat (a := .emptyWithCapacity 64) (n := 16) fun words =>
    words.push (wordAt bytes (start + 4 * words.size))

def pushWord (bytes : ByteArray) (word : UInt32) : ByteArray :=
  bytes.push (word >>> 24).toUInt8 |>.push (word >>> 16).toUInt8
    |>.push (word >>> 8).toUInt8 |>.push word.toUInt8

def pad (message : ByteArray) : ByteArray :=
  let bits := 8 * message.size
  let zeros := (119 - message.size % 64) % 64
  let filled := Nat.repeat (·.push 0) zeros (message.push 0x80)
  pushWord (pushWord filled (.ofNat (bits >>> 32))) (.ofNat bits)

def digest (message : ByteArray) : ByteArray :=
  let padded := pad message
  let s := (padded.size / 64).fold (fun i _ s => compress s (chunkAt padded (64 * i))) initial
  [s.a, s.b, s.c, s.d, s.e, s.f, s.g, s.h].foldl pushWord (.emptyWithCapacity 32)

theorem size_digest (message : ByteArray) : (digest message).size = 32 := by
  simp only [digest, List.foldl, pushWord, ByteArray.size_push]
  rfl

end Bitcoin.Sha256
