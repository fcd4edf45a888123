import Lean

/-!
Fails unless every declaration of this project rests on Lean's three standard axioms alone, runs as it
is written, and every theorem that the manual names exists. `sorry` and `native_decide` are axioms.
The Makefile puts an import of every module in front of this file.
-/
open Lean in
run_meta do
  let env ← getEnv
  let library := [`Init, `Std, `Lean]
  let ours := env.constants.map₂.toList.map (·.1) ++
    (env.header.moduleNames.zip env.header.moduleData).toList.flatMap fun (name, data) =>
      if name.getRoot ∈ library then [] else data.constNames.toList
  for name in ours do
    for assumed in ← collectAxioms name do
      unless assumed ∈ [``propext, ``Classical.choice, ``Quot.sound] do
        logError m!"{name} depends on the axiom {assumed}"
    if (Compiler.getImplementedBy? env name).isSome || isExtern env name then
      logError m!"{name} runs other code than its definition"

  -- The first cell of each row under the manual's heading "Theorems".
  let manual ← IO.FS.readFile "../docs/proofs.md"
  let tables := (((manual.splitOn "\n## Theorems\n").getD 1 "").splitOn "\n## ").head!
  let documented := (tables.splitOn "\n| `").tail.map fun row => (row.splitOn "`").head!
  if documented.isEmpty then logError "docs/proofs.md names no theorem"
  for name in documented do
    unless (env.find? (`Bitcoin ++ name.toName)).any (· matches .thmInfo _) do
      logError m!"docs/proofs.md names {name}, which is no theorem"
  logInfo m!"audited {ours.length} declarations and {documented.length} documented theorems"
