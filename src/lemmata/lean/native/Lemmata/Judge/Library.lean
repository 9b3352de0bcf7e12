import Lemmata.Judge.Basic

/-!
Trusted: one judge holds the library imports of many files, and shows each file only its own.
-/

namespace Lemmata
open Lean

structure Library where
  env : Environment
  /-- For a theorem that several modules declare, those besides its first. -/
  twins : Std.HashMap Name (Array Nat)
  /-- For a theorem that they prove differently: its modules, and what those proofs rest on directly. -/
  rivals : Array (Array Nat × Array Name)

def Library.import (modules : Array Name) : IO Library := do
  let env ← importModules (modules.map ({ module := · })) {} (trustLevel := 1024) (leakEnv := true)
  -- Every file has the modules up to `Init`, first and in the same order.
  let common := (env.getModuleIdx? `Init).elim 0 (·.toNat + 1)
  let mut twins : Std.HashMap Name (Array Nat) := {}
  for data in env.header.moduleData[common:], index in common...* do
    for name in data.constNames do
      if (env.getModuleIdxFor? name).any (·.toNat != index) then
        twins := twins.insert name ((twins.getD name #[]).push index)
  let mut rivals := #[]
  for (name, others) in twins do
    let modules := others ++ ((env.getModuleIdxFor? name).map (·.toNat)).toArray
    let versions := modules.filterMap fun index =>
      env.header.moduleData[index]? >>= fun data => data.constNames.idxOf? name >>= (data.constants[·]?)
    let proofs := versions.map (·.value? (allowOpaque := true))
    if proofs.any (· != proofs[0]!) then
      rivals := rivals.push (modules, versions.flatMap fun v => if v.isTheorem then dependencies v else #[``sorryAx])
  return { env, twins, rivals }

/-- Lean lets two modules prove one theorem, and keeps either proof. So both must be above doubt. -/
def Library.requireShareable (library : Library) (visible : Array Bool) : IO Unit := do
  let roots := library.rivals.flatMap fun (modules, roots) => if modules.any (visible[·]!) then roots else #[]
  let reached? := (walk library.env.toKernelEnv roots (← soundRef.get)).toOption
  let some reached := reached?.filter (·.axioms.all (permittedAxioms.contains ·.1))
    | throw (.userError "this library cannot be shared")
  soundRef.modify (reached.constants.fold (·.insert ·))

/-- Which constants a file with these `imports` can refer to. -/
def Library.view (library : Library) (imports : Array Name) : IO (Name → Bool) := do
  let env := library.env
  let mut visible := Array.replicate env.header.moduleData.size false
  let mut todo := imports
  while !todo.isEmpty do
    let some index := (env.getModuleIdx? todo.back!).map (·.toNat) | throw (.userError s!"the judge lacks {todo.back!}")
    todo := todo.pop
    unless visible[index]! do
      visible := visible.set! index true
      todo := todo ++ env.header.moduleData[index]!.imports.map (·.module)
  unless visible.all id do library.requireShareable visible
  return fun name =>
    (env.getModuleIdxFor? name).any (visible[·.toNat]!) || (library.twins.getD name #[]).any (visible[·]!)

end Lemmata
