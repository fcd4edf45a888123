import Theorems.Script.Guards

/-! # No spend without a signature: P2PK, P2PKH, P2WPKH and multisig -/
namespace Bitcoin

variable {spend : Spend} {flags : Flags} {version : Version} {key : Bytes} {keys : List Bytes} {needed : Nat}
  {script : List Instruction} {stack : Stack} {final : Machine}

/-- `<key> CHECKSIG` -/
def payToKey (key : Bytes) : List Instruction := [.push key, { opcode := 0xac }]

/-- `<needed> <key>… <how many> CHECKMULTISIG` -/
def multisig (needed : Nat) (keys : List Bytes) : List Instruction :=
  .number needed :: (keys.map .push ++ [.number keys.length, { opcode := 0xae }])

/--
The spend carries one signature for each of the signers, and each is a valid ECDSA signature by its
signer of this spend under this script.
-/
def Spend.SignedBy (spend : Spend) (flags : Flags) (version : Version) (script : List Instruction)
    (signers : List Bytes) : Prop :=
  ∃ signatures : List Bytes, signatures.length = signers.length ∧ ∀ pair ∈ signatures.zip signers,
    spend.Carries flags pair.1 ∧ spend.ecdsaSigned version (version.scriptCode script signatures.reverse) pair.1 pair.2

private theorem Spend.Behind.ecdsa {script : Bytes} (behind : spend.Behind flags script version) :
    version.isTapscript = false := by
  cases behind <;> rfl

private theorem signed_of_checkSig (ecdsa : version.isTapscript = false)
    (leads : Leads ⟨spend, flags, version, script⟩ (key :: stack) [{ opcode := 0xac }] final) (ended : final.endsTrue)
    (carried : ∀ item ∈ stack, spend.Carries flags item) : spend.SignedBy flags version script [key] := by
  obtain ⟨machine, done, shape, unseparated, executed, onward⟩ := leads.cons
  replace executed : machine.checkSig _ false = .ok done := executed
  unpack [Machine.checkSig, pop_iff, shape, conclude_iff] at executed
  obtain ⟨_, _, ⟨⟩, signature, rest, rfl, signed, _, judged, _, ⟨-, rfl⟩, rfl⟩ := executed
  have true : signed := by simpa [Machine.endsTrue, (onward rfl rfl).nil, isTruthy_encodeBool] using ended
  refine ⟨[signature], rfl, List.forall_mem_singleton.mpr ⟨carried _ (.head _), ?_⟩⟩
  cases version with
  | tapscript => cases ecdsa
  | _ =>
    unpack [Machine.judge, Spend.checkEcdsa, Machine.scriptCode, unseparated] at judged
    obtain ⟨_, ⟨-, rfl⟩, rfl, -⟩ := judged
    exact true

/-- A valid spend of P2PK, bare or behind a script hash, is signed by the key or shows a collision. -/
theorem p2pk_needs_signature (valid : spend.Valid flags) (short : key.size ≤ maxItemSize)
    (behind : spend.Behind flags (assemble (payToKey key)) version) :
    spend.SignedBy flags version (payToKey key) [key] ∨ spend.ForgesScript flags (assemble (payToKey key)) := by
  refine (guarding_script_runs valid behind).imp_left fun ⟨stack, final, carried, ran, ended⟩ => ?_
  have leads := Leads.of_run ran
  rw [parse_assemble (by simpa [payToKey] using ⟨Instruction.fits_push short, by decide⟩)] at leads
  exact signed_of_checkSig behind.ecdsa (leads.push (Instruction.item_push key)) ended carried

private theorem signed_of_keyHash (ecdsa : version.isTapscript = false)
    (satisfied : spend.Satisfies flags version (assemble (payToKeyHash (hash160 key)))) :
    spend.SignedBy flags version (payToKeyHash (hash160 key)) [key] ∨ spend.Forges flags hash160 key := by
  obtain ⟨stack, final, carried, ran, ended⟩ := satisfied
  have fit : ∀ i ∈ payToKeyHash (hash160 key), i.Fits := by
    simp only [payToKeyHash, List.forall_mem_cons]
    exact ⟨by decide, by decide, Instruction.fits_push (by rw [size_hash160]; decide), by decide, by decide, nofun⟩
  have leads := Leads.of_run ran
  rw [parse_assemble fit] at leads
  obtain ⟨_, copied, leads⟩ := leads.compute (.shuffle .dup)
  obtain _ | ⟨revealed, rest⟩ := stack <;> cases copied
  obtain ⟨same, leads⟩ := (leads.hash160.push (Instruction.item_push _)).equalVerify
  by_cases honest : revealed = key
  · subst honest
    exact .inl (signed_of_checkSig ecdsa leads ended fun item member => carried item (.tail _ member))
  · exact .inr ⟨revealed, carried _ (.head _), honest, same⟩

/-- A valid spend of P2PKH is signed by the key, or carries another key with the same hash. -/
theorem p2pkh_needs_signature (valid : spend.Valid flags)
    (locked : spend.coin.script = assemble (payToKeyHash (hash160 key))) :
    spend.SignedBy flags .legacy (payToKeyHash (hash160 key)) [key] ∨ spend.Forges flags hash160 key :=
  signed_of_keyHash rfl (locked ▸ valid.satisfies_output)

def witnessKeyHash (key : Bytes) : WitnessProgram := { version := 0, program := hash160 key }

/-- A valid spend of P2WPKH, as it is or inside P2SH, is signed by the key or shows a collision. -/
theorem p2wpkh_needs_signature (valid : spend.Valid flags) (pays : spend.PaysTo flags (witnessKeyHash key)) :
    spend.SignedBy flags .segwit (payToKeyHash (hash160 key)) [key]
      ∨ spend.Forges flags hash160 key ∨ spend.Forges flags hash160 (witnessKeyHash key).script := by
  rcases valid.version0 pays (.inl (size_hash160 key)) with ⟨_, ok⟩ | forged
  · rw [Spend.verifyVersion0, if_pos (size_hash160 key), Checked.require_then_iff] at ok
    exact (signed_of_keyHash rfl (satisfies_witnessScript (fun _ => List.mem_reverse.mp) ok.2)).imp_right .inl
  · exact .inr (.inr forged)

private theorem matched {check : Bytes → Bytes → Checked Bool} {signatures : List Bytes}
    (ok : matchInOrder check signatures keys = .ok true) :
    ∃ signers, signers.Sublist keys ∧ signatures.length = signers.length
      ∧ ∀ pair ∈ signatures.zip signers, check pair.1 pair.2 = .ok true := by
  induction keys generalizing signatures with
  | nil => cases signatures <;> cases ok; exact ⟨[], .slnil, rfl, nofun⟩
  | cons key keys ih =>
    obtain _ | ⟨signature, signatures⟩ := signatures
    · exact ⟨[], List.nil_sublist _, rfl, nofun⟩
    unpack [matchInOrder] at ok
    obtain ⟨-, ⟨⟩⟩ | ⟨-, signed, checked, rest⟩ := ok
    obtain ⟨signers, among, count, each⟩ := ih rest
    cases signed with
    | false => exact ⟨signers, among.cons _, count, each⟩
    | true =>
      exact ⟨key :: signers, among.cons_cons _, congrArg (· + 1) count, List.forall_mem_cons.mpr ⟨checked, each⟩⟩

/--
A valid spend of a k-of-n multisig, bare or behind a script hash, is signed by k of the keys at
different places in the list, or shows a collision.
-/
theorem multisig_needs_signatures (valid : spend.Valid flags) (short : ∀ key ∈ keys, key.size ≤ maxItemSize)
    (counts : needed ≤ keys.length ∧ keys.length ≤ maxMultisigKeys)
    (behind : spend.Behind flags (assemble (multisig needed keys)) version) :
    (∃ signers, signers.Sublist keys ∧ signers.length = needed
      ∧ spend.SignedBy flags version (multisig needed keys) signers)
      ∨ spend.ForgesScript flags (assemble (multisig needed keys)) := by
  refine (guarding_script_runs valid behind).imp_left fun ⟨stack, final, carried, ran, ended⟩ => ?_
  have fit : ∀ i ∈ multisig needed keys, i.Fits := by
    simp only [multisig, List.forall_mem_cons, List.forall_mem_append, List.forall_mem_map, maxMultisigKeys] at counts ⊢
    exact ⟨Instruction.fits_number (by omega), fun key member => Instruction.fits_push (short key member),
      Instruction.fits_number (by omega), by decide, nofun⟩
  have leads := Leads.of_run ran
  rw [parse_assemble fit] at leads
  obtain ⟨machine, done, shape, unseparated, executed, onward⟩ :=
    ((leads.push (Instruction.item_number _)).pushAll.push (Instruction.item_number _)).cons
  replace executed : machine.checkMultisig _ false = .ok done := executed
  unpack [Machine.checkMultisig, conclude_iff, Machine.scriptCode, shape, unseparated] at executed
  obtain ⟨-, tried, _, tookKeys, signatures, _, tookSignatures, _, _, -, -, signed, ok, _, ⟨-, rfl⟩, rfl⟩ := executed
  obtain rfl : signed = true := by
    simpa [Machine.endsTrue, (onward rfl unseparated.symm).nil, isTruthy_encodeBool] using ended
  obtain ⟨_, split, keyCount, -⟩ := popCounted_ok tookKeys
  obtain ⟨rfl, items⟩ := List.cons.inj split
  rw [decodeNumber_encodeNumber] at keyCount
  obtain ⟨rfl, rfl⟩ := List.append_inj items (by rw [List.length_reverse]; omega)
  obtain ⟨_, ⟨⟩, signatureCount, -⟩ := popCounted_ok tookSignatures
  rw [decodeNumber_encodeNumber] at signatureCount
  obtain ⟨signers, among, count, each⟩ := matched ok
  refine ⟨signers.reverse, by simpa using among.reverse, by rw [List.length_reverse]; omega,
    signatures.reverse, by simpa, fun pair member => ?_⟩
  rw [List.zip, ← List.reverse_zipWith count, List.mem_reverse] at member
  have checked := each pair member
  unpack [Spend.checkEcdsa] at checked
  exact ⟨carried _ (List.mem_append_left _ (List.of_mem_zip member).1), by simpa using checked.2⟩

end Bitcoin
