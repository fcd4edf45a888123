import Spec.Bytes

/-! # Numbers to bytes and back, without a list in between -/
namespace Bitcoin

def littleEndianBelow (bytes : Bytes) (high : Nat) : (count : Nat) → Nat
  | 0 => high
  | count + 1 => littleEndianBelow bytes ((bytes.get! count).toNat + 256 * high) count

def littleEndianInPlace (bytes : Bytes) : Nat := littleEndianBelow bytes 0 bytes.size

theorem get!_eq (bytes : Bytes) (index : Nat) : bytes.get! index = bytes.data.toList.getD index 0 := by
  obtain ⟨⟨list⟩⟩ := bytes
  simp [ByteArray.get!]
  rfl

@[csimp] theorem littleEndian_eq_inPlace : @littleEndian = @littleEndianInPlace := by
  funext bytes
  suffices ∀ count high, count ≤ bytes.data.toList.length → littleEndianBelow bytes high count
      = (bytes.data.toList.take count).foldr (fun low high => low.toNat + 256 * high) high by
    exact ((this _ 0 (Nat.le_refl _)).trans (by rw [List.take_length]; rfl)).symm
  intro count
  induction count with
  | zero => exact fun _ _ => rfl
  | succ count ih =>
    intro high inside
    rw [littleEndianBelow, ih _ (by omega), List.take_succ_eq_append_getElem inside, List.foldr_append, get!_eq,
      List.getD_eq_getElem?_getD, List.getElem?_eq_getElem inside]
    rfl

def pushDigits (bytes : Bytes) (n : Nat) : (width : Nat) → Bytes
  | 0 => bytes
  | width + 1 => pushDigits (bytes.push (.ofNat n)) (n / 256) width

def encodeNatInPlace (width n : Nat) : Bytes := pushDigits (.emptyWithCapacity width) n width

@[csimp] theorem encodeNat_eq_inPlace : @encodeNat = @encodeNatInPlace := by
  funext width n
  suffices ∀ bytes, (pushDigits bytes n width).data.toList = bytes.data.toList ++ digits width n from
    (ByteArray.ext (Array.toList_inj.mp (this (.emptyWithCapacity width)))).symm
  induction width generalizing n <;> simp [pushDigits, digits, *]

end Bitcoin
