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

def runOrFail {α} (act : JudgeM α) (context : Judge.Context) : IO α := do
  match ← act.run context with
  | .ok result => return result
  | .error fault => throw (.userError s!"the proof does not hold: {toJson fault}")

/-- What Lake has compiled for a module, without its imports. Of a `module` file's parts, the last has everything. -/
def readCompiled (module : Name) : IO ModuleData := do
  let olean ← findOLean module
  let parts ← #[olean, olean.addExtension "server", olean.addExtension "private"].filterM (·.pathExists)
  let some (data, _) := (← readModuleDataParts parts).back? | throw (.userError s!"{module} is not compiled")
  return data

/-- What the challenge imports, directly or not. -/
structure Challenge where
  /-- An export of each registered module, as Lake has just compiled it. -/
  exports : Std.HashMap String System.FilePath := {}
  /-- The module of each of their constants. Lake has built `Challenge`, so no two names clash. -/
  homes : Std.HashMap Name String := {}
  library : Array Name := #[]

/-- Adds a module and its imports. The exports go into `folder`. -/
partial def Challenge.add (folder : System.FilePath) (challenge : Challenge) (line : Import) : IO Challenge := do
  unless line.module.getRoot == `Theorems || line.module.getRoot == `Definitions do
    return { challenge with library := challenge.library.push line.module }
  let module := line.module.toString (escape := false)
  if challenge.exports.contains module then return challenge
  let data ← readCompiled line.module
  let { exports, homes, library } ← data.imports.foldlM (Challenge.add folder) challenge
  let own := data.constants.map fun info => if info.isTheorem && holdsSorry info then assumed info else info
  let ownNames := Std.HashSet.ofArray data.constNames
  let locate (name : Name) : Origin × Name :=
    (if ownNames.contains name then .own else homes[name]?.elim .library .module, name)
  let path := folder / toString exports.size
  writeWhole path (← IO.ofExcept (Export.write own locate))
  return { exports := exports.insert module path, homes := data.constNames.foldl (·.insertIfNew · module) homes, library }

/-- Fails unless the theorem `name`, as the source of `module` states it, rests on the permitted axioms alone. -/
def checkRelease (library : Environment) (module name : String) : IO Unit := IO.FS.withTempDir fun folder => do
  let plan ← Plan.read
  let challenge ← (← readCompiled `Challenge).imports.foldlM (Challenge.add folder) {}
  unless challenge.exports.contains module do throw (.userError s!"the challenge does not import {module}")
  for needed in challenge.library do
    unless (library.getModuleIdx? needed).isSome do throw (.userError s!"the library lacks {needed}")
  -- What the challenge's sources say replaces what was shipped.
  let stored := (Std.HashMap.ofArray plan.modules).insertMany challenge.exports
  let act : LinkM _ := do linkAll plan.steps (check := true); return (← linked module, ← axiomsSoFar)
  let (result, axioms) ← runOrFail (act.run' {}) { library, stored }
  unless result.name == name do throw (.userError s!"the terms prove {result.name}, not {name}")
  IO.println s!"{name} is proved. Its axioms: {axioms.toList}"

/-- Adds the whole proof to the current file, with the challenge's constants under their own names. -/
def addSolution : Elab.Command.CommandElabM Unit := do
  let plan ← Plan.read
  let challenge := Std.HashSet.ofArray plan.challenge
  let rename (name : Name) := ((unqualify? name).filter (challenge.contains ·.1)).elim name (·.2)
  let context := { library := ← getEnv, stored := .ofArray plan.modules, rename }
  let act : JudgeM Environment := do
    discard <| linkWhole plan.steps (check := true)
    let env ← elaboratorEnvironment
    -- That leaves out a declaration which it cannot add, since it is meant for hints.
    for (name, _) in (← get).env.constants.map₂ do
      if (env.toKernelEnv.find? name).isNone then reject "unlinked" name "it cannot be added to this file"
    return env
  setEnv (← runOrFail act context)

end Lemmata
