/-! # Bytes as numbers, which are little-endian everywhere but in keys and signatures -/
namespace Bitcoin

abbrev Bytes := ByteArray

def Bytes.startsWith (bytes front : Bytes) : Bool := bytes.extract 0 front.size = front

def littleEndian (bytes : Bytes) : Nat := bytes.data.toList.foldr (fun low high => low.toNat + 256 * high) 0

def bigEndian (bytes : Bytes) : Nat := bytes.data.toList.foldl (fun high low => 256 * high + low.toNat) 0

/-- The lowest `width` digits of a number in base 256, the lowest first. -/
def digits : (width : Nat) → Nat → List UInt8
  | 0, _ => []
  | width + 1, n => .ofNat n :: digits width (n / 256)

def encodeNat (width n : Nat) : Bytes := ⟨⟨digits width n⟩⟩

theorem length_digits (width n : Nat) : (digits width n).length = width := by
  induction width generalizing n <;> simp [digits, *]

theorem size_encodeNat (width n : Nat) : (encodeNat width n).size = width := length_digits width n

end Bitcoin
