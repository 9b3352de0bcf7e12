module

public import Lean.Environment
import Lean.Compiler.InitAttr
import Lean.ScopedEnvExtension
import Lemmata.Engine.InPlace
import all Lean.Environment
import all Lean.LibrarySuggestions.SymbolFrequency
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

abbrev Extension := PersistentEnvExtension EnvExtensionEntry EnvExtensionEntry EnvExtensionState
abbrev Tables := Array (Array EnvExtensionEntry)
abbrev Entries := Std.HashMap Name (Array EnvExtensionEntry)

def entriesOf (data : ModuleData) : Entries := .ofArray data.entries

/-- An extension's imported entries, by module. `states` may be from before the extension was made. -/
unsafe def tablesOf? (extension : Extension) (states : Array EnvExtensionState) : Option Tables :=
  if extension.toEnvExtension.idx < states.size then (extension.toEnvExtension.getStateImpl states).importedEntries else none

unsafe def setTables (extension : Extension) (states : Array EnvExtensionState) (tables : Tables) :=
  if extension.toEnvExtension.idx ≥ states.size then states else
  extension.toEnvExtension.modifyStateImpl states ({ · with importedEntries := tables })

/-- Replaces each extension's tables, for declarations and for compiled code, by `change` of them. -/
unsafe def changeTables (env : Environment) (change : Extension → (code : Bool) → Tables → BaseIO Tables) :
    BaseIO Environment := do
  let mut { extensions, irBaseExts, .. } := env.base.private
  let mut server := env.serverBaseExts
  for extension in ← persistentEnvExtensionsRef.get do
    if let some tables := tablesOf? extension extensions then
      let tables ← change extension false tables
      extensions := setTables extension extensions tables
      -- Outside the module system, the server's data is the same as everyone's.
      server := setTables extension server tables
    if let some tables := tablesOf? extension irBaseExts then
      irBaseExts := setTables extension irBaseExts (← change extension true tables)
  return { env.setCheckedSync { env.base.private with extensions, irBaseExts } with serverBaseExts := server }

def setHeader (env : Environment) (header : EnvironmentHeader) : Environment :=
  { env.setCheckedSync { env.base.private with header } with base.public.header := header }

/-- The last step of an import. Nothing that was realized before is remembered. -/
unsafe def finish (env : Environment) (opts : Options) : BaseIO Environment := do
  let env ← Runtime.markPersistent { env with importRealizationCtx? := none }
  return { env with importRealizationCtx? := some { env := unsafeCast env, opts, realizeMapRef := ← IO.mkRef {} } }

public unsafe def Base.import (modules : Array Name) (plugins : Array Plugin) (loadExts : Bool) : IO Base := do
  -- As in every header.
  let imports : Array Import := #[{ module := `Init }, { module := `Init, isMeta := true }] ++ modules.map ({ module := · })
  if loadExts then enableInitializersExecution
  withImporting do
    plugins.forM fun { path, initFn? } => loadPlugin path initFn?
    let (_, state) ← importModulesCore imports |>.run
    let mut env ← finalizeImport state imports {} 1024 (leakEnv := true) loadExts
    if loadExts then
      let h := env.header
      env := setHeader (← changeTables env fun _ _ tables => pure (withRoom tables)) { h with
        modules := withRoom h.modules, importAllModules := withRoom h.importAllModules
        moduleData := withRoom h.moduleData, regions := withRoom h.regions }
      -- Writing any module needs this sum over the whole library. `refresh` keeps it up to date.
      discard <| LibrarySuggestions.symbolFrequencyMap.toIO { fileName := "", fileMap := default } { env }
    Runtime.markPersistent { env := ← finish env {}, state }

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

/-- Large simple extensions whose imported state is no more than their entries added one by one. -/
def folds : List Name := [
  `Lean.classExtension, `Lean.aliasExtension, `Lean.Meta.Match.Extension.extension,
  `Lean.Compiler.LCNF.Specialize.specCacheExt]

/-- Brings an extension's state up to date with `new`, the entries that were just appended. -/
unsafe def refresh (env : Environment) (extension : Extension) (new : Array EnvExtensionEntry) (opts : Options) :
    IO Environment := do
  let s := extension.toEnvExtension.getState (asyncMode := .sync) env
  if extension.name == LibrarySuggestions.symbolFrequencyExt.name then
    let add (sum counts : NameMap Nat) := counts.foldl (fun sum name n => sum.insert name (sum.getD name 0 + n)) sum
    LibrarySuggestions.symbolFrequencyMapRef.modify (·.map ((unsafeCast new : Array (NameMap Nat)).foldl add))
  let state ←
    if let some ext := (← scopedEnvExtensionsRef.get).find? (·.ext.name == extension.name) then
      unsafeCast <$> extendScoped ext.descr (unsafeCast s.state) (unsafeCast new) { env, opts }
    else if extension.name == namespacesExt.name then
      pure (new.foldl extension.addEntryFn s.state)
    else if folds.contains (privateToUserName extension.name) then
      -- The list is what this file would export.
      let (_, state) : List EnvExtensionEntry × EnvExtensionState := unsafeCast (new.foldl extension.addEntryFn s.state)
      pure (unsafeCast (([] : List EnvExtensionEntry), state))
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
unsafe def addConstants (kernel : Kernel.Environment) (data irData : Array ModuleData) : IO Kernel.Environment := do
  let mut constants := kernel.constants.map₁
  let mut owners := kernel.const2ModIdx
  for d in data, ir in irData, index in kernel.header.modules.size...* do
    for info in d.constants do
      if let some old := constants[info.name]? then
        unless subsumesInfo constants info old do
          if subsumesInfo constants old info then continue
          throw (.userError s!"{info.name} is declared twice")
      constants ← insertInPlace constants info.name info
    for name in d.constNames ++ ir.extraConstNames do
      unless owners.contains name do owners ← insertInPlace owners name index
  return { kernel with constants := .fromHashMap constants false, const2ModIdx := owners }

unsafe def extendHeader (h : EnvironmentHeader) (imports : Array Import) (new : Array ImportedModule) :
    BaseIO EnvironmentHeader := do
  let mut moduleName2Idx := h.moduleName2Idx
  for module in new, index in h.modules.size...* do
    moduleName2Idx ← insertInPlace moduleName2Idx module.module index
  let effective := new.map (·.toEffectiveImport)
  return { h with
    imports, moduleName2Idx
    modules := ← appendInPlace h.modules effective
    importAllModules := ← appendInPlace h.importAllModules effective
    moduleData := ← appendInPlace h.moduleData (new.filterMap (·.mainModule?))
    regions := ← appendInPlace h.regions (new.flatMap fun m => (m.parts ++ m.irParts).map (·.2)) }

/--
The environment of a file with these `imports`, whose library modules are all in `base`. It throws if
the result could differ from a real import's. `early` are the modules that a real import would load
before some library module. This uses `base` up, unless the file imports nothing more.
-/
public unsafe def Base.graft (base : Base) (imports : Array Import) (artifacts : NameMap ImportArtifacts)
    (early : Array Name) (opts : Options) : IO Environment := do
  let (_, state) ← importModulesCore imports .private artifacts |>.run { base.state with moduleNames := #[] }
  let new := state.moduleNames.filterMap (state.moduleNameMap[·]?)
  if new.isEmpty then return ← finish (setHeader base.env { base.env.header with imports }) opts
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
  let mut env := base.env.setCheckedSync (← addConstants base.env.base.private data irData)
  env := setHeader env (← extendHeader env.header imports new)
  env ← changeTables env fun extension code tables =>
    appendInPlace tables ((if code then irEntries else entries).map (·.getD extension.name #[]))
  for extension in ← persistentEnvExtensionsRef.get do
    let added := entries.flatMap (·.getD extension.name #[])
    unless added.isEmpty do env ← refresh env extension added opts
  finish env opts

end Lemmata
