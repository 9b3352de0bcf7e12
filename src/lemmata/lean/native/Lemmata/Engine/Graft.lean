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
  level : OLeanLevel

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
      -- Outside an editor, the server's data is the same as everyone's.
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

public unsafe def Base.import (imports : Array Import) (level : OLeanLevel) (artifacts : NameMap ImportArtifacts) :
    IO Base := withImporting do
  let (_, state) ← importModulesCore imports level artifacts |>.run
  let env ← finalizeImport state imports {} 1024 (leakEnv := true) (loadExts := true) level
  let h := env.header
  let env := setHeader (← changeTables env fun _ _ tables => pure (withRoom tables)) { h with
    modules := withRoom h.modules, importAllModules := withRoom h.importAllModules
    moduleData := withRoom h.moduleData, regions := withRoom h.regions }
  -- Writing any module needs this sum over the whole library. `refresh` keeps it up to date.
  discard <| LibrarySuggestions.symbolFrequencyMap.toIO { fileName := "", fileMap := default } { env }
  Runtime.markPersistent { env := ← finish env {}, state, level }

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

/-- Adds the constants of new modules, with the importer's rule for a name that is declared twice. -/
unsafe def addConstants (old : ConstMap) (data : Array ModuleData) : IO ConstMap := do
  let mut constants := old.map₁
  for info in data.flatMap (·.constants) do
    if let some old := constants[info.name]? then
      unless subsumesInfo constants info old do
        if subsumesInfo constants old info then continue
        throw (.userError s!"{info.name} is declared twice")
    constants ← insertInPlace constants info.name info
  return .fromHashMap constants false

unsafe def addModules (env : Environment) (new : Array ImportedModule) (data irData : Array ModuleData) : IO Environment := do
  let kernel := env.base.private
  let mut const2ModIdx := kernel.const2ModIdx
  for d in data, ir in irData, index in kernel.header.modules.size...* do
    for name in d.constNames ++ ir.extraConstNames do
      unless const2ModIdx.contains name do const2ModIdx ← insertInPlace const2ModIdx name index
  let env := env.setCheckedSync { kernel with constants := ← addConstants kernel.constants data, const2ModIdx }
  unless env.header.isModule do return env
  -- What a `module` states in public may refer only to its public imports.
  let constants ← addConstants env.base.public.constants ((new.filter (·.isExported)).filterMap (·.publicModule?))
  return { env with base.public := { env.base.public with constants, const2ModIdx } }

unsafe def extendHeader (h : EnvironmentHeader) (imports : Array Import) (new : Array ImportedModule) :
    BaseIO EnvironmentHeader := do
  let mut moduleName2Idx := h.moduleName2Idx
  for module in new, index in h.modules.size...* do
    moduleName2Idx ← insertInPlace moduleName2Idx module.module index
  let effective := new.map (·.toEffectiveImport)
  return { h with
    imports, moduleName2Idx
    modules := ← appendInPlace h.modules effective
    importAllModules := ← appendInPlace h.importAllModules (effective.filter (·.importAll))
    moduleData := ← appendInPlace h.moduleData (new.filterMap (·.mainModule?))
    regions := ← appendInPlace h.regions (new.flatMap fun m => (m.parts ++ m.irParts).map (·.2)) }

def isImportedAlike (a b : ImportedModule) : Bool :=
  a.toImport == b.toImport && a.irPhases == b.irPhases && a.hasData == b.hasData && a.needsIRTrans == b.needsIRTrans

/--
The environment of a file with these `imports`. What `base` lacks must be among `artifacts`, and must
either come last in a real import or be indifferent to order. It throws if the result could differ from a
real import's in any other way. This uses `base` up, unless the file imports nothing more.
-/
public unsafe def Base.graft (base : Base) (imports : Array Import) (artifacts : NameMap ImportArtifacts)
    (opts : Options) : IO Environment := do
  let (_, state) ← importModulesCore imports base.level artifacts |>.run { base.state with moduleNames := #[] }
  if base.env.header.isModule && !ptrEq state.moduleNameMap base.state.moduleNameMap then
    for (name, before) in base.state.moduleNameMap do
      unless state.moduleNameMap[name]?.any fun after => ptrEq before after || isImportedAlike before after do
        throw (.userError s!"{name} is imported in another way")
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
  let mut env ← addModules base.env new data irData
  env := setHeader env (← extendHeader env.header imports new)
  env ← changeTables env fun extension code tables =>
    appendInPlace tables ((if code then irEntries else entries).map (·.getD extension.name #[]))
  for extension in ← persistentEnvExtensionsRef.get do
    let added := entries.flatMap (·.getD extension.name #[])
    unless added.isEmpty do env ← refresh env extension added opts
  finish env opts

end Lemmata
