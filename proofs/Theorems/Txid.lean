import Theorems.Collision
import Theorems.Encoding

/-! # A txid commits to everything but the witnesses -/
namespace Bitcoin

/-- Equal txids mean equal stripped transactions, or the two stripped encodings collide. -/
theorem txid_binds {a b : Tx} (fitA : a.LengthsFit) (fitB : b.LengthsFit)
    (same : a.txid = b.txid) :
    a.stripped = b.stripped ∨ Collision a.stripped.encode b.stripped.encode := by
  by_cases sameBytes : a.encodeLegacy = b.encodeLegacy
  · exact .inl <| Tx.decodeLegacy_reads.canonical.injective
      ⟨⟨fitA.inputs, fitA.outputs⟩, rfl⟩ ⟨⟨fitB.inputs, fitB.outputs⟩, rfl⟩ sameBytes
  · exact .inr ⟨sameBytes, same⟩

/-- Witnesses do not affect the txid. -/
theorem txid_ignores_witnesses {a b : Tx} (same : a.stripped = b.stripped) : a.txid = b.txid :=
  congrArg hash256 (congrArg Tx.encodeLegacy same :)

end Bitcoin
