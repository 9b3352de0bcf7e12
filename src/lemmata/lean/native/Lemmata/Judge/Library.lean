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
  /-- False if a verdict could depend on which module a theorem is taken from. -/
  isShareable : Bool

def Library.import (modules : Array Name) : IO Library := do
  let env ← importModules (modules.map ({ module := · })) {} (trustLevel := 1024) (leakEnv := true)
  let mut twins : Std.HashMap Name (Array Nat) := {}
  for data in env.header.moduleData, index in 0...* do
    for name in data.constNames do
      if (env.getModuleIdxFor? name).any (·.toNat != index) then
        twins := twins.insert name ((twins.getD name #[]).push index)
  -- Lean lets two modules prove one theorem, and keeps either proof. So both must be above doubt.
  let mut roots := #[]
  for (name, others) in twins do
    let versions := (others ++ ((env.getModuleIdxFor? name).map (·.toNat)).toArray).filterMap fun index =>
      env.header.moduleData[index]? >>= fun data => data.constNames.idxOf? name >>= (data.constants[·]?)
    let proofs := versions.map (·.value? (allowOpaque := true))
    if proofs.any (· != proofs[0]!) then
      roots := roots ++ versions.flatMap fun version => if version.isTheorem then dependencies version else #[``sorryAx]
  let isShareable := (walk env.toKernelEnv roots).toOption.any (·.axioms.all (permittedAxioms.contains ·.1))
  return { env, twins, isShareable }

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
  unless library.isShareable || visible.all id do throw (.userError "this library cannot be shared")
  return fun name =>
    (env.getModuleIdxFor? name).any (visible[·.toNat]!) || (library.twins.getD name #[]).any (visible[·]!)

end Lemmata
