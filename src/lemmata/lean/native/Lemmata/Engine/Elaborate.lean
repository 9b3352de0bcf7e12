import Lemmata.Engine.Describe
import Lemmata.Engine.Imports
import Lemmata.Engine.Messages
import Lemmata.Header

/-!
Untrusted: compiles a file as `lean` does under `lake build`, or reads back what Lake compiled.
-/

namespace Lemmata
open Lean Elab

structure Setup where
  module : Name
  package : String
  /-- As after `-D`. -/
  options : Array (Name × String)
  artifacts : Artifacts
  registered : NameMap String
  deriving FromJson

/-- A file whose header has been processed. -/
structure Opened where
  input : Parser.InputContext
  parser : Parser.ModuleParserState
  commands : Command.State
  setup : Setup

/-- Processes the header, over what has been imported. -/
def openFile (setup : Setup) (text : String) : IO Opened := do
  let input := Parser.mkInputContext text s!"{modToFilePath "." setup.module "lean"}"
  let (header, parser, log) ← parseHeader input
  let opts := optionsOf setup.options
  let env ← (← environmentRef.get) header.imports setup.artifacts opts
  let env := env.setMainModule setup.module |>.setModulePackage setup.package
  let log := log ++ Compat.lintHeader env opts input header
  let opts ← if log.hasErrors then pure opts else Language.Lean.reparseOptions opts
  return { input, parser, setup, commands := Command.mkState env log opts }

def ownConstants (env : Environment) : Array ConstantInfo :=
  env.toKernelEnv.constants.foldStage2 (fun own _ info => own.push info) #[]

structure Compiled where
  notes : Array Note
  goals : Array Goal := #[]
  /-- Absent if Lean reported an error. -/
  description : Option Description := none
  deriving ToJson

/--
On a full disk Lean cuts a compiled file short, and says nothing. Its root comes last, so reading that back fails or
crashes here, and not in every file that imports it.
-/
def requireWhole (stem : String) (isModule : Bool) : IO Unit := do
  for suffixes in [#["olean", "olean.server", "olean.private"], #["ir.sig", "ir"]] do
    let files ← (suffixes.map (System.FilePath.addExtension stem)).filterM (·.pathExists)
    for (data, _) in ← readModuleDataParts files do
      unless data.constNames.size == data.constants.size && (isModule || !data.isModule) do
        throw (.userError "a compiled file was cut short")

/-- What to make of a file's last state. With `keep`, also writes it as `module.olean`, for others to import. -/
def conclude (file : Opened) (state : Command.State) (goals : Array Goal) (keep : Bool) (write := writeAll)
    (hasSorry := usesSorry) : IO Compiled := do
  let { env, messages, infoState, .. } := state
  let fileMap := file.input.fileMap
  let notes ← notesOf (file.commands.messages ++ messages) infoState.trees fileMap
  if messages.hasErrors then return { notes, goals }
  let opts := file.commands.scopes.head!.opts
  let description ← describe env opts (ownConstants env) file.setup.registered (isProof := !keep) write hasSorry
  unless keep do return { notes, goals, description }
  writeModule env "module.olean"
  requireWhole "module" env.header.isModule
  return { notes, description := some { description with footprint := footprintOf env (← mkModuleData env) } }

/-- Elaborates the rest of the file. -/
def elaborate (file : Opened) (keep : Bool) : IO Compiled := do
  let headerLog := file.commands.messages
  if headerLog.hasErrors then return { notes := ← notesOf headerLog {} file.input.fileMap }
  let state ← IO.processCommands file.input file.parser { file.commands with messages := {} }
  -- The process is about to be killed, which frees this faster.
  Runtime.forget state
  let goals ← if keep then pure #[] else state.commandState.infoState.trees.toArray.flatMapM (sorryGoals file.input.fileMap)
  conclude file state.commandState goals keep

/--
Elaborates a file of our own and forgets it. In a host, that runs Lean's lazy initialisers once for all
forks. In a fork that is waiting, it maps the pages that its file is likely to need.
-/
def rehearse : IO Unit := do
  let text := "theorem solution (a b : Nat) (h : a < b) : a + 1 ≤ b ∧ [a].length + b = b + 1 := by
    constructor
    · have : a ≠ b := by omega
      exact h
    · rw [Nat.add_comm]; simp"
  let setup := { module := `Rehearsal, package := "", options := #[], artifacts := {}, registered := {} }
  let file ← openFile setup text
  let state ← IO.processCommands file.input file.parser file.commands
  let env := state.commandState.env
  discard <| showType env {} `solution
  discard <| IO.ofExcept <| Export.write (ownConstants env) fun name => (.library, name)

/-- Describes a module that Lake built. `imports` is that module. -/
def describeBuilt (setup : Setup) (imports : Array Import) : IO Description := do
  let env ← (← environmentRef.get) imports setup.artifacts {}
  let some data := env.header.moduleData.back? | throw (.userError "nothing was imported")
  let description ← describe env (← Language.Lean.reparseOptions (optionsOf setup.options)) data.constants setup.registered
  return { description with footprint := footprintOf env data }

end Lemmata
