import Fast.Sha256

/-! # SHA-1, after FIPS 180-4. It pads and reads a message as SHA-256 does. -/
namespace Bitcoin.Sha1
open Sha256 (chunk encodeWords pad)

structure State where
  (a b c d e : UInt32)

def initial : State := ⟨0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0⟩

@[inline] def rotateLeft (x count : UInt32) : UInt32 := x <<< count ||| x >>> (32 - count)

def schedule (chunk : Array UInt32) : Array UInt32 :=
  Nat.repeat (a := chunk) (n := 64) fun words =>
    let back (steps : Nat) := words[words.size - steps]!
    words.push (rotateLeft (back 3 ^^^ back 8 ^^^ back 14 ^^^ back 16) 1)

/-- The function of a round, plus its constant. -/
def mix (round : Nat) (b c d : UInt32) : UInt32 :=
  match round / 20 with
  | 0 => ((b &&& c) ^^^ (~~~b &&& d)) + 0x5a827999
  | 1 => (b ^^^ c ^^^ d) + 0x6ed9eba1
  | 2 => ((b &&& c) ^^^ (b &&& d) ^^^ (c &&& d)) + 0x8f1bbcdc
  | _ => (b ^^^ c ^^^ d) + 0xca62c1d6

def compress (s : State) (chunk : Array UInt32) : State :=
  let words := schedule chunk
  let t := Nat.fold 80 (init := s) fun round _ ⟨a, b, c, d, e⟩ =>
    ⟨rotateLeft a 5 + mix round b c d + e + words[round]!, a, rotateLeft b 30, c, d⟩
  ⟨s.a + t.a, s.b + t.b, s.c + t.c, s.d + t.d, s.e + t.e⟩

def digest (message : Bytes) : Bytes :=
  let padded := (pad message).data.toList
  let s := (padded.length / 64).fold (init := initial) fun index _ s =>
    compress s (chunk (padded.drop (64 * index))).toArray
  encodeWords [s.a, s.b, s.c, s.d, s.e]

theorem size_digest (message : Bytes) : (digest message).size = 20 := Sha256.size_encodeWords _

end Bitcoin.Sha1
