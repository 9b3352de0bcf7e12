import Lean.Elab.Frontend
import Lemmata.Engine.Describe
import Lemmata.Engine.Graft
import Lemmata.Engine.Messages
import Lemmata.ParseHeader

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
  plugins : Array Plugin
  artifacts : NameMap ImportArtifacts
  registered : NameMap String
  deriving FromJson

def Setup.rawOptions (setup : Setup) : Options :=
  let opts := setup.options.foldl (fun opts (name, value) => opts.set name value) Options.empty
  Elab.async.setIfNotSet (internal.cmdlineSnapshots.setIfNotSet opts true) true

/-- A file whose header has been processed. -/
structure Opened where
  input : Parser.InputContext
  parser : Parser.ModuleParserState
  commands : Command.State
  setup : Setup

/-- Processes the header: over `base?` if there is one, which may throw, or else by a real import. -/
unsafe def openFile (setup : Setup) (text : String) (base? : Option Base) (early : Array Name) : IO Opened := do
  let input := Parser.mkInputContext text s!"{modToFilePath "." setup.module "lean"}"
  let (header, parser, log) ← parseHeader input
  let imports := HeaderSyntax.imports header
  let start := HeaderSyntax.startPos header
  let opts := setup.rawOptions
  let (env, log) ← match base? with
    | some base =>
      let env ← base.graft imports setup.artifacts early opts
      let env := env.setMainModule setup.module |>.setModulePackage setup.package
      let log := checkDeprecatedImports env imports opts input start log header
      pure (env, checkModuleNamePortability setup.module input start log)
    | none =>
      enableInitializersExecution
      processHeaderCore start imports (HeaderSyntax.isModule header) opts log input 1024 setup.plugins
        (leakEnv := true) setup.module setup.package setup.artifacts header
  let opts ← if log.hasErrors then pure opts else Language.Lean.reparseOptions opts
  return { input, parser, setup, commands := Command.mkState env log opts }

structure Compiled where
  notes : Array Note
  goals : Array Goal := #[]
  /-- Absent if Lean reported an error. -/
  description : Option Description := none
  deriving ToJson

/-- Elaborates the rest of the file. With `keep`, also writes it as `module.olean`, for others to import. -/
def elaborate (file : Opened) (keep : Bool) : IO Compiled := do
  let headerLog := file.commands.messages
  let fileMap := file.input.fileMap
  if headerLog.hasErrors then return { notes := ← notesOf headerLog {} fileMap }
  let state ← IO.processCommands file.input file.parser { file.commands with messages := {} }
  let { env, messages, infoState, .. } := state.commandState
  -- The process is about to be killed, which frees this faster.
  Runtime.forget state
  let notes ← notesOf (headerLog ++ messages) infoState.trees fileMap
  let goals ← if keep then pure #[] else sorryGoals infoState.trees fileMap
  if messages.hasErrors then return { notes, goals }
  if keep then writeModule env "module.olean"
  let own := env.toKernelEnv.constants.foldStage2 (fun own _ info => own.push info) #[]
  let description ← describe env file.commands.scopes.head!.opts own file.setup.registered
  return { notes, goals, description }

/--
Elaborates a file of our own and forgets it. In a host, that runs Lean's lazy initialisers once for all
workers. In a worker that is waiting, it maps the pages that its file is likely to need.
-/
unsafe def rehearse (base : Base) : IO Unit := do
  let text := "theorem solution (a b : Nat) (h : a < b) : a + 1 ≤ b ∧ [a].length + b = b + 1 := by
    constructor
    · have : a ≠ b := by omega
      exact h
    · rw [Nat.add_comm]; simp"
  let setup := { module := `Rehearsal, package := "", options := #[], plugins := #[], artifacts := {}, registered := {} }
  let file ← openFile setup text base #[]
  let state ← IO.processCommands file.input file.parser file.commands
  let env := state.commandState.env
  discard <| showType env {} `solution
  discard <| IO.ofExcept <| Export.write (env.constants.map₂.toArray.map (·.2)) fun name => (.library, name)

/-- Describes a module that Lake built, seeing its imports as the file itself saw them. -/
unsafe def describeBuilt (setup : Setup) (isModule : Bool) (base? : Option Base) : IO Description := do
  let imports : Array Import := #[{ module := setup.module, importAll := isModule, isMeta := isModule }]
  let env ← match base? with
    | some base => base.graft imports setup.artifacts #[] {}
    | none =>
      enableInitializersExecution
      importModules imports {} 1024 setup.plugins (leakEnv := true) (loadExts := true)
        (if isModule then .exported else .private) setup.artifacts
  let some data := env.header.moduleData.back? | throw (.userError "nothing was imported")
  describe env (← Language.Lean.reparseOptions setup.rawOptions) data.constants setup.registered

end Lemmata
