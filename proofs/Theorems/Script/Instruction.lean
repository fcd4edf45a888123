import Spec.Script.Verify
import Theorems.Wire

/-! # Scripts and numbers read back as they were written -/
namespace Bitcoin

/-! ## Numbers -/

theorem size_encodeNumber (n : Int) : (encodeNumber n).size = signedWidth n.natAbs := size_encodeNat ..

theorem lt_signBit (magnitude : Nat) : magnitude < 2 ^ (8 * signedWidth magnitude - 1) := by
  unfold signedWidth
  split
  · simp [*]
  · exact Nat.lt_of_lt_of_le Nat.lt_log2_self (Nat.pow_le_pow_right (by decide) (by omega))

theorem signedWidth_le {magnitude : Nat} (small : magnitude < 2 ^ 39) : signedWidth magnitude ≤ 5 := by
  unfold signedWidth
  split
  · omega
  · have := (Nat.log2_lt ‹_›).mpr small
    omega

/-- Every integer reads back from its encoding. -/
theorem decodeNumber_encodeNumber (n : Int) : decodeNumber (encodeNumber n) = n := by
  by_cases zero : n = 0
  · subst zero; rfl
  have below := lt_signBit n.natAbs
  have wide : 0 < signedWidth n.natAbs := by simp [signedWidth, zero]
  have whole : 256 ^ signedWidth n.natAbs = 2 ^ (8 * signedWidth n.natAbs - 1) * 2 := by
    rw [← Nat.pow_succ, Nat.succ_eq_add_one, Nat.sub_add_cancel (by omega), Nat.pow_mul]
  simp only [decodeNumber, size_encodeNumber]
  rw [encodeNumber, littleEndian_encodeNat (by split <;> omega)]
  split <;> split <;> omega

theorem natAbs_decodeNumber {item : Bytes} (short : item.size ≤ 4) : (decodeNumber item).natAbs < 2 ^ 32 := by
  have := Nat.lt_of_lt_of_le (encodeNat_littleEndian item).1 (Nat.pow_le_pow_right (by decide) short)
  simp only [decodeNumber]
  generalize 2 ^ (8 * item.size - 1) = signBit
  split <;> omega

theorem isTruthy_encodeBool (value : Bool) : isTruthy (encodeBool value) = value := by
  cases value <;> simp [isTruthy, encodeBool, decodeNumber_encodeNumber]

/-! ## Instructions -/

/-- The opcode is a byte, and can state the size of the data. -/
def Instruction.Fits (instruction : Instruction) : Prop :=
  instruction.opcode < 256 ∧
    if instruction.opcode < 0x4c then instruction.data.size = instruction.opcode
    else instruction.data.size < 256 ^ lengthWidth instruction.opcode
  deriving Decidable

private theorem Instruction.decode_encode {instruction : Instruction} {source : Bytes} {start stop : Nat}
    (fit : instruction.Fits) (spans : Spans source start instruction.encode stop) :
    Instruction.decode source start = some (instruction, stop) := by
  simp only [Instruction.encode, ByteArray.append_assoc] at spans
  simp only [spans_append] at spans
  obtain ⟨_, opcode, _, length, data⟩ := spans
  obtain ⟨byte, size⟩ := fit
  simp only [Instruction.decode, Decoder.bind_iff, Decoder.pure_iff, decodeNat_reads _ _ _, decodeRaw_reads _ _ _, id]
  split at size
  next direct =>
    have none : lengthWidth instruction.opcode = 0 := by simp (disch := omega) only [lengthWidth, if_neg]
    rw [none] at length
    exact ⟨_, _, ⟨byte, opcode⟩, 0, _, by rw [none]; exact ⟨by decide, length⟩, _, _,
      ⟨by rw [if_pos direct, size], data⟩, rfl, rfl⟩
  next counted => exact ⟨_, _, ⟨byte, opcode⟩, _, _, ⟨size, length⟩, _, _, ⟨by rw [if_neg counted], data⟩, rfl, rfl⟩

private theorem assemble_nil : assemble [] = .empty := rfl

private theorem assemble_cons (first : Instruction) (rest : List Instruction) :
    assemble (first :: rest) = first.encode ++ assemble rest := encodeMany_cons first rest

/-- Instructions read back from the script that they make. -/
theorem parse_assemble {instructions : List Instruction} (fit : ∀ i ∈ instructions, i.Fits) :
    Script.parse (assemble instructions) = { instructions, complete := true } := by
  suffices ∀ bytes position left reversed, Spans bytes position (assemble instructions) bytes.size →
      bytes.size ≤ position + left →
      Script.parseFrom bytes position left reversed = ⟨reversed.reverse ++ instructions, true⟩ from
    this _ 0 _ [] ⟨by simp, by simp⟩ (by omega)
  induction instructions with
  | nil =>
    intro bytes position left reversed spans _
    cases spans_empty.mp spans
    have ended : Instruction.decode bytes bytes.size = none := Option.eq_none_iff_forall_ne_some.mpr fun _ decoded => by
      obtain ⟨_, _, opcode, -⟩ := Decoder.bind_iff.mp decoded
      have := congrArg ByteArray.size ((decodeNat_reads 1 ..).mp opcode).2.bytes
      simp only [ByteArray.size_extract, size_encodeNat] at this
      omega
    unfold Script.parseFrom
    simp [ended]
  | cons first rest ih =>
    intro bytes position left reversed spans enough
    rw [List.forall_mem_cons] at fit
    obtain ⟨next, head, tail⟩ := spans_append.mp (assemble_cons first rest ▸ spans)
    have moved := head.size
    have := tail.size
    simp only [Instruction.encode, ByteArray.size_append, size_encodeNat] at moved
    obtain ⟨left, rfl⟩ : ∃ fewer, left = fewer + 1 := ⟨left - 1, by omega⟩
    unfold Script.parseFrom
    simp [Instruction.decode_encode fit.1 head, ih fit.2 bytes next left _ tail (by omega)]

/-- What an instruction puts on the stack, if that is all that it does. -/
def Instruction.item (instruction : Instruction) : Option Bytes :=
  match Op.of instruction.opcode with
  | .push => some instruction.data
  | .number n => some (encodeNumber n)
  | _ => none

theorem Instruction.fits_push {data : Bytes} (short : data.size ≤ maxItemSize) : (push data).Fits := by
  simp only [Fits, push, lengthWidth, maxItemSize] at short ⊢
  grind

theorem Instruction.item_push (data : Bytes) : (push data).item = some data := by
  have : Op.of (push data).opcode = .push :=
    (by decide : ∀ opcode ≤ 0x4e, Op.of opcode = .push) _ (by simp only [push]; grind)
  simp only [item, this]
  rfl

theorem Instruction.fits_number {n : Nat} (small : n < 2 ^ 39) : (number n).Fits := by
  unfold number
  split
  next inside => exact (by decide : ∀ n ≤ 16, Fits { opcode := 0x50 + n }) n inside.2
  next => exact fits_push (size_encodeNumber n ▸ Nat.le_trans (signedWidth_le small) (by decide))

theorem Instruction.item_number (n : Nat) : (number n).item = some (encodeNumber n) := by
  unfold number
  split
  next inside => simp only [item, (by decide : ∀ n ≤ 16, 1 ≤ n → Op.of (0x50 + n) = .number n) n inside.2 inside.1]
  next => exact item_push _

/-! ## The forms of output are recognised -/

private theorem encode_direct {data : Bytes} (short : data.size < 0x4c) :
    (Instruction.push data).encode = encodeNat 1 data.size ++ data := by
  rw [Instruction.encode, show (Instruction.push data).opcode = data.size from if_pos short,
    show lengthWidth data.size = 0 by simp (disch := omega) only [lengthWidth, if_neg]]
  exact congrArg (· ++ data) ByteArray.append_empty

theorem isScriptHash_assemble {hash : Bytes} (size : hash.size = 20) :
    isScriptHash (assemble (payToScriptHash hash)) := by
  have shape : assemble (payToScriptHash hash) = ⟨#[0xa9, 20]⟩ ++ (hash ++ ⟨#[0x87]⟩) := by
    simp only [payToScriptHash, assemble_cons, encode_direct (data := hash) (by omega), size, ByteArray.append_assoc]
    exact ByteArray.append_assoc.symm
  have inner : (assemble (payToScriptHash hash)).extract 2 22 = hash := by
    rw [shape]
    exact (ByteArray.extract_append_size_add (i := 0) (j := 20)).trans (ByteArray.extract_append_eq_left size.symm)
  simp only [isScriptHash, inner, and_true, decide_eq_true_eq]
  rw [shape, ByteArray.size_append, ByteArray.size_append, size]
  rfl

theorem WitnessProgram.recognised {found : WitnessProgram} (version : found.version ≤ 16)
    (size : found.program.size = 20 ∨ found.program.size = 32) :
    WitnessProgram.of found.script = some found ∧ isScriptHash found.script = false := by
  obtain ⟨one, read⟩ := (by decide : ∀ n ≤ 16,
    (Instruction.number n).encode.size = 1 ∧ littleEndian (Instruction.number n).encode - 0x50 = n) _ version
  have shape : found.script = (Instruction.number found.version).encode ++ encodeNat 1 found.program.size
      ++ found.program := by
    simp [script, assemble_cons, assemble_nil, encode_direct (data := found.program) (by omega), ByteArray.append_assoc]
  have total : found.script.size = 2 + found.program.size := by simp [shape, one, size_encodeNat]
  have first : found.script.extract 0 1 = (Instruction.number found.version).encode := by
    rw [shape, ByteArray.append_assoc, ByteArray.extract_append_eq_left one.symm]
  have rest : found.script.extract 2 found.script.size = found.program := by
    rw [total, shape]
    exact ByteArray.extract_append_eq_right (by simp [one, size_encodeNat]) (by simp [one, size_encodeNat])
  constructor
  · simp only [WitnessProgram.of, first, rest, read]
    exact if_pos ⟨version, by omega, by omega, trivial⟩
  · simp only [isScriptHash, decide_eq_false_iff_not]
    omega

end Bitcoin
