module

public import Lean.Environment
import Lean.Compiler.InitAttr
import Lean.ScopedEnvExtension
import all Lean.Environment
import all Lean.Namespace

/-!
Adds compiled modules to an environment that has been imported already, as `finalizeImport` would
have done had they come last. This is what lets one warm process serve every header.
-/

namespace Lemmata
open Lean

/-- An imported library, with what is needed to import more. -/
public structure Base where
  env : Environment
  state : ImportState

public unsafe def Base.import (imports : Array Import) (plugins : Array Plugin) (loadExts : Bool) : IO Base := do
  if loadExts then enableInitializersExecution
  withImporting do
    plugins.forM fun { path, initFn? } => loadPlugin path initFn?
    let (_, state) ← importModulesCore imports |>.run
    return { env := ← finalizeImport state imports {} 1024 (leakEnv := true) loadExts, state }

abbrev Extension := PersistentEnvExtension EnvExtensionEntry EnvExtensionEntry EnvExtensionState
abbrev Entries := Std.HashMap Name (Array EnvExtensionEntry)

def entriesOf (data : ModuleData) : Entries := .ofArray data.entries

/-- Appends the entries of new modules to each extension's table of imported entries. -/
unsafe def appendEntries (extensions : Array Extension) (states : Array EnvExtensionState) (modules : Array Entries) :=
  extensions.foldl (init := states) fun states extension =>
    if extension.toEnvExtension.idx ≥ states.size then states else
    extension.toEnvExtension.modifyStateImpl states fun s =>
      { s with importedEntries := s.importedEntries ++ modules.map (·.getD extension.name #[]) }

open ScopedEnvExtension in
/-- Continues the fold in `ScopedEnvExtension.addImportedFn`. -/
def extendScoped {α β σ} (descr : Descr α β σ) (stack : StateStack α β σ) (entries : Array (Entry α)) :
    ImportM (StateStack α β σ) := do
  let [top] := stack.stateStack | throw (.userError s!"{descr.name} has an open scope")
  let mut state := top.state
  let mut scopedEntries := stack.scopedEntries
  for entry in entries do
    match entry with
    | .global a => state := descr.addEntry state (← descr.ofOLeanEntry state a)
    | .scoped ns a => scopedEntries := scopedEntries.insert ns (← descr.ofOLeanEntry state a)
  return { stateStack := [{ state := descr.finalizeImport state }], scopedEntries }

/-- Brings an extension's state up to date with `new`, the entries that were just appended. -/
unsafe def refresh (env : Environment) (extension : Extension) (new : Array EnvExtensionEntry) (opts : Options) :
    IO Environment := do
  let s := extension.toEnvExtension.getState (asyncMode := .sync) env
  let state ←
    if let some ext := (← scopedEnvExtensionsRef.get).find? (·.ext.name == extension.name) then
      unsafeCast <$> extendScoped ext.descr (unsafeCast s.state) (unsafeCast new) { env, opts }
    else if extension.name == namespacesExt.name then
      pure (new.foldl extension.addEntryFn s.state)
    else
      extension.addImportedFn s.importedEntries { env, opts }
  return extension.toEnvExtension.setState (asyncMode := .sync) env { s with state }

/-- Extensions that keep one table per module, so that the order of modules cannot matter to them. -/
def orderFree : List Name := [
  `Lean.declRangeExt, `Lean.protectedExt, `Lean.namespacesExt, `Lean.docStringExt, `Lean.moduleDocExt,
  `Lean.exportedAxiomsExt, `Lean.modPkgExt, `Lean.extraModUses, `Lean.deprecatedModuleExt,
  `Lean.Linter.lintLogExt, `symbolFrequency, `sineQueNon]

def dependsOnOrder (entries : Entries) : Bool :=
  entries.toList.any fun (name, es) => !es.isEmpty && !orderFree.contains (privateToUserName name)

/-- Adds the constants of new modules, with the importer's rule for a name that is declared twice. -/
def addConstants (kernel : Kernel.Environment) (state : ImportState) (data irData : Array ModuleData) :
    IO Kernel.Environment := do
  let mut constants := kernel.constants.map₁
  let mut owners := kernel.const2ModIdx
  for d in data, ir in irData, index in kernel.header.modules.size...* do
    for info in d.constants do
      if let some old := constants[info.name]? then
        unless subsumesInfo constants info old do
          if subsumesInfo constants old info then continue
          throwAlreadyImported state owners index info.name
      constants := constants.insert info.name info
      owners := owners.insertIfNew info.name index
    for name in ir.extraConstNames do owners := owners.insertIfNew name index
  return { kernel with constants := .fromHashMap constants false, const2ModIdx := owners }

/--
The environment of a file with these `imports`, whose library modules are all in `base`. It throws if
the result could differ from a real import's. `early` are the modules that a real import would load
before some library module.
-/
public unsafe def Base.graft (base : Base) (imports : Array Import) (artifacts : NameMap ImportArtifacts)
    (early : Array Name) (opts : Options) : IO Environment := do
  let (_, state) ← importModulesCore imports .private artifacts |>.run base.state
  let new := state.moduleNames[base.state.moduleNames.size...*].toArray.filterMap (state.moduleNameMap[·]?)
  let kernel := base.env.base.private
  if new.isEmpty then
    return base.env.setCheckedSync { kernel with header.imports := imports }
  let data := new.filterMap (·.mainModule?)
  let irData := new.filterMap (·.irData?)
  let entries := data.map entriesOf
  let irEntries := irData.map entriesOf
  for module in new, es in entries, ir in irEntries do
    unless artifacts.contains module.module do throw (.userError s!"{module.module} is not in the base")
    if #[es, ir].any (fun table => !(table.getD regularInitAttr.ext.name #[]).isEmpty) then
      throw (.userError s!"{module.module} has an initializer")
    if early.contains module.module && dependsOnOrder es then
      throw (.userError s!"{module.module} comes before a library module")
  let extensions ← persistentEnvExtensionsRef.get
  let kernel ← addConstants kernel state data irData
  let kernel := { kernel with
    extensions := appendEntries extensions kernel.extensions entries
    irBaseExts := appendEntries extensions kernel.irBaseExts irEntries
    header := {
      imports, trustLevel := kernel.header.trustLevel
      modules := kernel.header.modules ++ new.map (·.toEffectiveImport)
      moduleData := kernel.header.moduleData ++ data
      regions := kernel.header.regions ++ new.flatMap fun m => (m.parts ++ m.irParts).map (·.2) } }
  let mut env : Environment ← Runtime.markPersistent {
    base.private := kernel
    base.public := { kernel with constants := base.env.base.public.constants }
    serverBaseExts := appendEntries extensions base.env.serverBaseExts entries
    importRealizationCtx? := none }
  for extension in extensions do
    let added := entries.flatMap (·.getD extension.name #[])
    unless added.isEmpty do env ← refresh env extension added opts
  env ← Runtime.markPersistent env
  return { env with importRealizationCtx? := some { env := unsafeCast env, opts, realizeMapRef := ← IO.mkRef {} } }

end Lemmata
