import Examples.Cases

/-! # Letting Lean's kernel evaluate a spend -/
namespace Bitcoin.Examples

/--
Unfolds the way down to `Curve.combine` and puts its faster form in its place, since the kernel takes
ten seconds more for each signature otherwise.
-/
macro "evaluate_spend" : tactic => `(tactic| (
  delta Spend.Valid Spend.verify Spend.verifyRedeemScript Spend.verifyWitness Spend.verifyVersion0 Spend.verifyTaproot
    Spend.runWitnessScript Spend.run Machine.step Machine.execute Machine.checkSig Machine.checkSigAdd
    Machine.checkMultisig Machine.judge Spend.checkEcdsa Spend.checkSchnorr Spend.ecdsaSigned Spend.schnorrSigned
    ControlBlock.commits Ecdsa.verify Schnorr.verify Schnorr.tweak
  rw [Curve.combine_eq_jacobian]
  decide +kernel))

end Bitcoin.Examples
