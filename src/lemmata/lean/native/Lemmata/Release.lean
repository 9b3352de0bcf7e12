import Lemmata.Judge.Link
import Lemmata.Judge.Register

/-!
What a release runs. It is shipped as source, and is not part of Lemmata's own library.
-/

namespace Lemmata
open Lean

structure Plan where
  /-- The export of each registered module. -/
  modules : Array (String × System.FilePath)
  /-- The registered modules that the challenge imports, directly or not. -/
  challenge : Array String
  steps : Array LinkStep
  deriving FromJson

def Plan.read : IO Plan := do
  IO.ofExcept (Json.parse (← IO.FS.readFile "terms/plan.json") >>= fromJson?)

def Plan.link {α} (plan : Plan) (context : Judge.Context) (finish : LinkM α) : IO α := do
  let act : LinkM α := do linkAll (plan.steps.map ({ · with check := true })); finish
  match ← (act.run' {} : JudgeM α).run context with
  | .ok result => return result
  | .error fault => throw (.userError s!"the proof does not hold: {toJson fault}")

/-- Exports, into `folder`, the registered modules that Lake has just compiled for the challenge. -/
def exportChallenge (folder : System.FilePath) : IO (Array (String × System.FilePath)) := do
  let env ← importModules #[{ module := `Challenge }] {}
  let registered (index : Nat) : Option String :=
    let name := env.header.modules[index]!.module
    if name.getRoot == `Theorems || name.getRoot == `Definitions then name.toString (escape := false) else none
  let mut exports := #[]
  for data in env.header.moduleData, index in 0...* do
    let some module := registered index | continue
    let own := data.constants.map fun info => if info.isTheorem && holdsSorry info then assumed info else info
    let locate (name : Name) : Origin × Name :=
      if data.constNames.contains name then (.own, name)
      else ((env.getModuleIdxFor? name >>= registered).elim .library .module, name)
    let path := folder / toString index
    writeWhole path (← IO.ofExcept (Export.write own locate))
    exports := exports.push (module, path)
  return exports

/-- Fails unless the theorem `name`, as the source of `module` states it, rests on the permitted axioms alone. -/
def checkRelease (module name : String) : IO Unit := IO.FS.withTempDir fun folder => do
  let plan ← Plan.read
  let challenge ← exportChallenge folder
  unless challenge.any (·.1 == module) do throw (.userError s!"the challenge does not import {module}")
  let library ← importModules #[{ module := `Library }] {}
  -- What the challenge's sources say replaces what was shipped.
  let stored := (Std.HashMap.ofArray plan.modules).insertMany challenge
  let result ← plan.link { library, stored } (linked module)
  unless result.name == name do throw (.userError s!"the terms prove {result.name}, not {name}")
  IO.println s!"{name} is proved. Its axioms: {result.axioms.toList}"

/-- Adds the whole proof to the current file, with the challenge's constants under their own names. -/
def addSolution : Elab.Command.CommandElabM Unit := do
  let plan ← Plan.read
  let rename (module : String) (name : Name) := if plan.challenge.contains module then name else qualify module name
  let library ← getEnv
  let added ← plan.link { library, stored := .ofArray plan.modules, rename } (return (← getThe Judge.State).added)
  for declaration in added do
    setEnv (← ofExceptKernelException (Compat.addUnchecked (← getEnv) declaration))

end Lemmata
