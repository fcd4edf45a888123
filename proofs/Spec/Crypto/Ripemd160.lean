import Spec.Crypto.Sha1
import Spec.Wire

/-! # RIPEMD-160, after Dobbertin, Bosselaers and Preneel (1996) -/
namespace Bitcoin.Ripemd160
open Sha1 (State initial rotateLeft)

/-- The permutation that takes the order of the words in one pass to that in the next. -/
def ρ : List Nat := [7, 4, 13, 1, 10, 6, 15, 3, 12, 0, 9, 5, 2, 14, 11, 8]

/-- How far to rotate, by pass and by word. -/
def rotations : List (List UInt32) := [
  [11, 14, 15, 12, 5, 8, 7, 9, 11, 13, 14, 15, 6, 7, 9, 8],
  [12, 13, 11, 15, 6, 9, 9, 7, 12, 15, 11, 13, 7, 8, 7, 7],
  [13, 15, 14, 11, 7, 7, 6, 8, 13, 14, 13, 12, 5, 5, 6, 9],
  [14, 11, 12, 14, 8, 6, 5, 5, 15, 12, 15, 14, 9, 9, 8, 6],
  [15, 12, 13, 13, 9, 5, 8, 6, 14, 11, 12, 11, 8, 6, 5, 5]]

def mix : (function : Nat) → (x y z : UInt32) → UInt32
  | 0, x, y, z => x ^^^ y ^^^ z
  | 1, x, y, z => (x &&& y) ||| (~~~x &&& z)
  | 2, x, y, z => (x ||| ~~~y) ^^^ z
  | 3, x, y, z => (x &&& z) ||| (y &&& ~~~z)
  | _, x, y, z => x ^^^ (y ||| ~~~z)

/-- Each chunk goes through two lines, of five passes over its 16 words. -/
structure Line where
  firstOrder : Nat → Nat
  functions : List Nat
  constants : List UInt32

def left : Line := ⟨id, [0, 1, 2, 3, 4], [0, 0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xa953fd4e]⟩

def right : Line :=
  ⟨fun i => (9 * i + 5) % 16, [4, 3, 2, 1, 0], [0x50a28be6, 0x5c4dd124, 0x6d703ef3, 0x7a6d76e9, 0]⟩

def Line.run (line : Line) (words : List UInt32) (start : State) : State :=
  Nat.fold 80 (init := start) fun round _ ⟨a, b, c, d, e⟩ =>
    let pass := round / 16
    let word := Nat.repeat (ρ.getD · 0) pass (line.firstOrder (round % 16))
    let sum := a + mix (line.functions.getD pass 0) b c d + words.getD word 0 + line.constants.getD pass 0
    ⟨e, rotateLeft sum ((rotations.getD pass []).getD word 0) + e, b, rotateLeft c 10, d⟩

def compress (s : State) (bytes : List UInt8) : State :=
  let words := (List.range 16).map fun index => .ofNat (littleEndian ⟨⟨(bytes.drop (4 * index)).take 4⟩⟩)
  let l := left.run words s
  let r := right.run words s
  ⟨s.b + l.c + r.d, s.c + l.d + r.e, s.d + l.e + r.a, s.e + l.a + r.b, s.a + l.b + r.c⟩

def digest (message : Bytes) : Bytes :=
  let zeros := (119 - message.size % 64) % 64
  let padded := message ++ encodeNat (1 + zeros) 0x80 ++ encodeNat 8 (8 * message.size)
  let s := (padded.size / 64).fold (init := initial) fun index _ s =>
    compress s (padded.data.toList.drop (64 * index))
  encodeMany encodeUInt32 [s.a, s.b, s.c, s.d, s.e]

theorem size_digest (message : Bytes) : (digest message).size = 20 := by
  simp only [digest, encodeMany, List.foldl, encodeUInt32, ByteArray.size_append, size_encodeNat]
  rfl

end Bitcoin.Ripemd160
