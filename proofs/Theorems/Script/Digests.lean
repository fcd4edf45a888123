import Spec.Script.Signature
import Theorems.Collision
import Theorems.Prefixes

/-! # What a signature commits to -/
namespace Bitcoin

variable {a b : Spend} {codeA codeB : Bytes} {typeA typeB : HashType} {pathA pathB : Option ScriptPath}

/-- No script, item or index is larger than the wire can state. -/
structure Spend.Fits (spend : Spend) : Prop where
  outputs : ∀ output ∈ spend.tx.outputs, BytesFit output.script
  spent : ∀ output ∈ spend.spent, BytesFit output.script
  witness : ∀ item ∈ spend.witness, BytesFit item
  index : spend.index < 2 ^ 32

def Spend.signedOutputs (spend : Spend) (type : HashType) : List TxOut :=
  match type.outputs with
  | .all => spend.tx.outputs
  | .none => []
  | .single => spend.pairedOutput.toList

/-- What either digest hashes of the transaction, before it hashes its message. -/
def Spend.parts (spend : Spend) : List Bytes :=
  [ encodeMany OutPoint.encode spend.tx.prevouts, encodeMany encodeUInt32 spend.tx.sequences,
    encodeMany TxOut.encode spend.tx.outputs, (spend.pairedOutput.getD .blank).encode ]

private theorem prevouts_injective {as bs : List OutPoint} :
    encodeMany OutPoint.encode as = encodeMany OutPoint.encode bs → as = bs :=
  Cancels.many (fits := fun _ => True) (fun _ _ => cancel_outPoint)
    (by simp [OutPoint.encode, encodeUInt32, size_encodeNat]) (by simp) (by simp)

private theorem sequences_injective {as bs : List UInt32} :
    encodeMany encodeUInt32 as = encodeMany encodeUInt32 bs → as = bs :=
  Cancels.many decodeUInt32_reads.cancels (by simp [encodeUInt32, size_encodeNat]) (by simp) (by simp)

private theorem outputs_injective (fitA : a.Fits) (fitB : b.Fits) :
    encodeMany TxOut.encode a.tx.outputs = encodeMany TxOut.encode b.tx.outputs → a.tx.outputs = b.tx.outputs :=
  Cancels.many TxOut.decode_reads.cancels (by simp +arith [TxOut.encode, encodeInt64, size_encodeNat])
    fitA.outputs fitB.outputs

private theorem fits_getD {outputs : List TxOut} (fit : ∀ output ∈ outputs, BytesFit output.script) (index : Nat) :
    BytesFit (outputs[index]?.getD .blank).script := by
  cases found : outputs[index]? with
  | none => exact Nat.zero_le _
  | some output => exact fit output (List.mem_of_getElem? found)

private theorem paired_injective (fitA : a.Fits) (fitB : b.Fits) :
    (a.pairedOutput.getD .blank).encode = (b.pairedOutput.getD .blank).encode →
      a.pairedOutput.getD .blank = b.pairedOutput.getD .blank :=
  TxOut.decode_reads.canonical.injective (fits_getD fitA.outputs _) (fits_getD fitB.outputs _)

/-! ## SegWit version 0 -/

structure SegwitFields where
  (type : HashType) (version lockTime : UInt32) (code : Bytes)
  (prevout : OutPoint) (amount : Int64) (sequence : UInt32)
  (prevouts : List OutPoint) (sequences : List UInt32) (outputs : List TxOut)

def Spend.segwitFields (spend : Spend) (code : Bytes) (type : HashType) : SegwitFields :=
  { type, code, version := spend.tx.version, lockTime := spend.tx.lockTime
    prevout := spend.input.prevout, amount := spend.coin.value, sequence := spend.input.sequence
    prevouts := if type.anyoneCanPay then [] else spend.tx.prevouts
    sequences := if type.anyoneCanPay ∨ type.outputs ≠ .all then [] else spend.tx.sequences
    outputs := spend.signedOutputs type }

/-- Under SIGHASH_SINGLE, BIP143 writes zero for a missing output. An output could hash to that. -/
def Spend.PairedHashIsZero (spend : Spend) : Prop := ∃ output ∈ spend.pairedOutput, hash256 output.encode = .zero

/-- Equal SegWit digests mean equal signed fields, whatever the two hash types. -/
theorem segwit_digest_binds (fitA : a.Fits) (fitB : b.Fits) (codeFitA : BytesFit codeA) (codeFitB : BytesFit codeB)
    (same : a.segwitDigest codeA typeA = b.segwitDigest codeB typeB) :
    a.segwitFields codeA typeA = b.segwitFields codeB typeB
      ∨ Clash hash256 (a.segwitMessage codeA typeA :: a.parts) (b.segwitMessage codeB typeB :: b.parts)
      ∨ typeA.outputs = .single ∧ (a.PairedHashIsZero ∨ b.PairedHashIsZero) := by
  refine Classical.or_iff_not_imp_right.mpr fun neither => ?_
  obtain ⟨apart, nonzero⟩ := not_or.mp neither
  have message := congrArg (· ++ ByteArray.empty) (eq_of_no_clash apart same (.head _) (.head _))
  simp only [Spend.segwitMessage, ByteArray.append_assoc, cancel_uint32, cancel_hash, cancel_outPoint, cancel_int64,
    decodeBytes_reads.cancels codeFitA codeFitB, UInt8.toUInt32_inj] at message
  obtain ⟨version, prevouts, sequences, prevout, code, amount, sequence, outputs, lockTime, rfl, -⟩ := message
  simp only [Spend.segwitFields, SegwitFields.mk.injEq]
  refine ⟨trivial, version, lockTime, code, prevout, amount, sequence, ?_, ?_, ?_⟩
  · split
    · rfl
    · rw [if_neg ‹_›, if_neg ‹_›] at prevouts
      exact prevouts_injective (eq_of_no_clash apart prevouts (by simp [Spend.parts]) (by simp [Spend.parts]))
  · split
    · rfl
    · rw [if_neg ‹_›, if_neg ‹_›] at sequences
      exact sequences_injective (eq_of_no_clash apart sequences (by simp [Spend.parts]) (by simp [Spend.parts]))
  · cases covers : typeA.outputs <;> simp only [Spend.signedOutputs, covers] at outputs ⊢
    · exact outputs_injective fitA fitB (eq_of_no_clash apart outputs (by simp [Spend.parts]) (by simp [Spend.parts]))
    · have paired := fun same => paired_injective fitA fitB
        (eq_of_no_clash apart same (by simp [Spend.parts]) (by simp [Spend.parts]))
      simp only [covers, Spend.PairedHashIsZero] at nonzero
      revert paired nonzero outputs
      cases a.pairedOutput <;> cases b.pairedOutput <;> simp +contextual [eq_comm]

/-! ## Taproot -/

inductive SignedInputs
  | own (prevout : OutPoint) (coin : TxOut) (sequence : UInt32)
  | all (prevouts : List OutPoint) (coins : List TxOut) (sequences : List UInt32) (index : Nat)

structure TaprootFields where
  (type : HashType) (version lockTime : UInt32) (path : Option ScriptPath) (annex : Option Bytes)
  (inputs : SignedInputs) (outputs : List TxOut)

def Spend.taprootFields (spend : Spend) (path : Option ScriptPath) (type : HashType) : TaprootFields :=
  { type, path, version := spend.tx.version, lockTime := spend.tx.lockTime, annex := spend.annex
    inputs :=
      if type.anyoneCanPay then .own spend.input.prevout spend.coin spend.input.sequence
      else .all spend.tx.prevouts spend.spent spend.tx.sequences spend.index
    outputs := spend.signedOutputs type }

/-- All that a taproot digest may hash. -/
def Spend.taprootHashed (spend : Spend) (path : Option ScriptPath) (type : HashType) : List Bytes :=
  spend.taprootMessage path type :: encodeMany encodeInt64 (spend.spent.map (·.value))
    :: encodeMany encodeBytes (spend.spent.map (·.script)) :: encodeBytes (spend.annex.getD .empty) :: spend.parts

private theorem cancel_optional {p : Prop} [Decidable p] {x y r s : Bytes} (size : x.size = y.size) :
    (if p then x else .empty) ++ r = (if p then y else .empty) ++ s ↔ (p → x = y) ∧ r = s := by
  split <;> simp [ByteArray.append_eq_append_iff_of_size_eq_left size, *]

private theorem annex_fits (fit : a.Fits) : BytesFit (a.annex.getD .empty) := by
  cases found : a.annex with
  | none => exact Nat.zero_le _
  | some annex =>
    exact fit.witness _ (List.mem_of_mem_tail (List.mem_of_getLast? (Option.filter_eq_some_iff.mp found).1))

private theorem cancel_spendType {p q u v : Bool} {r s : Bytes} :
    encodeNat 1 (2 * p.toNat + u.toNat) ++ r = encodeNat 1 (2 * q.toNat + v.toNat) ++ s ↔ p = q ∧ u = v ∧ r = s := by
  rw [(decodeNat_reads 1).cancels (by revert p u; decide) (by revert q v; decide), ← and_assoc]
  exact and_congr_left' (by revert p q u v; decide)

/-- The fields of the message, before any inner hash is opened. -/
private theorem taprootMessage_fields (fitA : a.Fits) (fitB : b.Fits)
    (same : a.taprootMessage pathA typeA = b.taprootMessage pathB typeB) :
    typeA = typeB ∧ a.tx.version = b.tx.version ∧ a.tx.lockTime = b.tx.lockTime ∧ pathA = pathB
      ∧ a.annex.map (sha256 <| encodeBytes ·) = b.annex.map (sha256 <| encodeBytes ·)
      ∧ (if typeA.anyoneCanPay
        then a.input.prevout = b.input.prevout ∧ a.coin = b.coin ∧ a.input.sequence = b.input.sequence
        else a.taprootAllInputs = b.taprootAllInputs ∧ a.index = b.index)
      ∧ (typeA.outputs = .all →
        sha256 (encodeMany TxOut.encode a.tx.outputs) = sha256 (encodeMany TxOut.encode b.tx.outputs))
      ∧ (typeA.outputs = .single →
        sha256 (a.pairedOutput.getD .blank).encode = sha256 (b.pairedOutput.getD .blank).encode) := by
  have sizes {x y : Hash} : x.bytes.size = y.bytes.size := x.size_bytes.trans y.size_bytes.symm
  have allInputs {r s} := @ByteArray.append_eq_append_iff_of_size_eq_left a.taprootAllInputs b.taprootAllInputs r s
    (by simp [Spend.taprootAllInputs, Hash.size_bytes])
  have coin {r s} := @Reads.cancels _ _ _ _ TxOut.decode_reads a.coin b.coin r s
    (fits_getD fitA.spent _) (fits_getD fitB.spent _)
  have index {r s} := @Reads.cancels _ _ _ _ (decodeNat_reads 4) a.index b.index r s fitA.index fitB.index
  have annex {r s} (both : a.annex.isSome = b.annex.isSome) :
      a.annex.elim .empty (fun annex => (sha256 (encodeBytes annex)).bytes) ++ r
        = b.annex.elim .empty (fun annex => (sha256 (encodeBytes annex)).bytes) ++ s →
      a.annex.map (sha256 <| encodeBytes ·) = b.annex.map (sha256 <| encodeBytes ·) ∧ r = s := by
    revert both
    cases a.annex <;> cases b.annex <;> simp [cancel_hash]
  have path (both : pathA.isSome = pathB.isSome) :
      pathA.elim .empty (fun path => path.leaf.bytes ++ (encodeNat 1 0 ++ encodeUInt32 path.separator))
        = pathB.elim .empty (fun path => path.leaf.bytes ++ (encodeNat 1 0 ++ encodeUInt32 path.separator)) →
      pathA = pathB := by
    obtain _ | ⟨_, _⟩ := pathA <;> obtain _ | ⟨_, _⟩ := pathB <;> cases both <;> simp [cancel_hash]
    exact fun leaf separator => ⟨leaf, decodeUInt32_reads.canonical.injective trivial trivial separator⟩
  simp only [Spend.taprootMessage, ByteArray.append_assoc, ByteArray.append_right_inj, cancel_byte,
    cancel_uint32] at same
  obtain ⟨rfl, version, lockTime, same⟩ := same
  cases own : typeA.anyoneCanPay
  all_goals simp only [own, if_true, Bool.false_eq_true, if_false, ByteArray.empty_append, ByteArray.append_assoc,
    allInputs, cancel_optional sizes, cancel_spendType, cancel_outPoint, coin, cancel_uint32, index,
    Hash.bytes_inj] at same ⊢
  · obtain ⟨inputs, all, paths, annexes, index, rest⟩ := same
    obtain ⟨annex, rest⟩ := annex annexes rest
    rw [cancel_optional sizes, Hash.bytes_inj] at rest
    exact ⟨trivial, version, lockTime, path paths rest.2, annex, ⟨inputs, index⟩, all, rest.1⟩
  · obtain ⟨all, paths, annexes, prevout, coin, sequence, rest⟩ := same
    obtain ⟨annex, rest⟩ := annex annexes rest
    rw [cancel_optional sizes, Hash.bytes_inj] at rest
    exact ⟨trivial, version, lockTime, path paths rest.2, annex, ⟨prevout, coin, sequence⟩, all, rest.1⟩

private theorem spent_injective (fitA : a.Fits) (fitB : b.Fits)
    (amounts : encodeMany encodeInt64 (a.spent.map (·.value)) = encodeMany encodeInt64 (b.spent.map (·.value)))
    (scripts : encodeMany encodeBytes (a.spent.map (·.script)) = encodeMany encodeBytes (b.spent.map (·.script))) :
    a.spent = b.spent := by
  have rebuilt (spent : List TxOut) : List.zipWith TxOut.mk (spent.map (·.value)) (spent.map (·.script)) = spent := by
    induction spent <;> simp_all
  rw [← rebuilt a.spent, ← rebuilt b.spent,
    Cancels.many decodeInt64_reads.cancels (by simp [encodeInt64, size_encodeNat]) (by simp) (by simp) amounts,
    Cancels.many decodeBytes_reads.cancels size_encodeBytes_pos (List.forall_mem_map.mpr fitA.spent)
      (List.forall_mem_map.mpr fitB.spent) scripts]

/-- Equal taproot digests mean equal signed fields, whatever the two hash types and paths. -/
theorem taproot_digest_binds {digest : Hash} (fitA : a.Fits) (fitB : b.Fits)
    (first : a.taprootDigest pathA typeA = some digest) (second : b.taprootDigest pathB typeB = some digest) :
    a.taprootFields pathA typeA = b.taprootFields pathB typeB
      ∨ Clash sha256 (a.taprootHashed pathA typeA) (b.taprootHashed pathB typeB) := by
  refine Classical.or_iff_not_imp_right.mpr fun apart => ?_
  simp only [Spend.taprootDigest, Option.ite_none_right_eq_some, Option.some.injEq] at first second
  obtain ⟨rfl, version, lockTime, path, annex, inputs, all, single⟩ :=
    taprootMessage_fields fitA fitB (eq_of_no_clash apart (first.2.trans second.2.symm) (.head _) (.head _))
  have opened {x y} (same : sha256 x = sha256 y) := eq_of_no_clash apart same
  simp only [Spend.taprootHashed, Spend.parts, List.mem_cons] at opened
  simp only [Spend.taprootFields, TaprootFields.mk.injEq]
  refine ⟨trivial, version, lockTime, path, ?_, ?_, ?_⟩
  · have contents := fun same => decodeBytes_reads.canonical.injective (annex_fits fitA) (annex_fits fitB)
      (opened same (by simp) (by simp))
    revert annex contents
    cases a.annex <;> cases b.annex <;> simp +contextual
  · split at inputs
    next own => simp [own, inputs]
    next others =>
      simp only [Spend.taprootAllInputs, ByteArray.append_assoc, cancel_hash, Hash.bytes_inj] at inputs
      obtain ⟨⟨prevouts, amounts, scripts, sequences⟩, index⟩ := inputs
      rw [if_neg others, if_neg others, index, prevouts_injective (opened prevouts (by simp) (by simp)),
        sequences_injective (opened sequences (by simp) (by simp)),
        spent_injective fitA fitB (opened amounts (by simp) (by simp)) (opened scripts (by simp) (by simp))]
  · cases covers : typeA.outputs <;> simp only [Spend.signedOutputs, covers]
    · exact outputs_injective fitA fitB (opened (all covers) (by simp) (by simp))
    · have paired := paired_injective fitA fitB (opened (single covers) (by simp) (by simp))
      obtain ⟨_, hasA⟩ := Option.isSome_iff_exists.mp (first.1.2 covers)
      obtain ⟨_, hasB⟩ := Option.isSome_iff_exists.mp (second.1.2 covers)
      simpa [hasA, hasB] using paired

/-! ## The original digest -/

/--
A legacy SIGHASH_SINGLE signature for an input without its output commits to nothing. It is as good
for every other such input, of any transaction and under any script.
-/
theorem legacy_single_signs_nothing {signature key : Bytes} (single : (typeOf signature).outputs = .single)
    (unpairedA : a.tx.outputs.length ≤ a.index) (unpairedB : b.tx.outputs.length ≤ b.index) :
    a.ecdsaSigned .legacy codeA signature key = b.ecdsaSigned .legacy codeB signature key := by
  simp [Spend.ecdsaSigned, Spend.legacyDigest, Spend.pairedOutput, single, unpairedA, unpairedB]

end Bitcoin
