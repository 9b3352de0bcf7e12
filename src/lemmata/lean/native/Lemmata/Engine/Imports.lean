import Lemmata.Compat

/-!
Untrusted: imports a header, once for all the files that this process or its forks will elaborate.
-/

namespace Lemmata
open Lean

/-- The compiled files of modules that are not on the search path. -/
structure Artifacts where
  byModule : NameMap ImportArtifacts := {}

instance : FromJson Artifacts where
  fromJson? json := do
    let modules : Array (Name × Array System.FilePath × Array System.FilePath) ← fromJson? json
    Artifacts.mk <$> modules.foldlM (init := {}) fun found (module, oleans, code) =>
      found.insert module <$> Compat.artifactsOf oleans code

/-- From the text that would follow each `-D`. -/
def optionsOf (given : Array (Name × String)) : Options :=
  let opts := given.foldl (fun opts (name, value) => opts.set name value) ({} : Options)
  Elab.async.setIfNotSet (internal.cmdlineSnapshots.setIfNotSet opts true) true

structure ImportRequest where
  searchPath : List System.FilePath
  dynlibs : Array System.FilePath
  plugins : Array (System.FilePath × Option String)
  imports : Array Import
  isModule : Bool
  artifacts : Artifacts
  options : Array (Name × String)
  deriving FromJson

def ImportRequest.level (request : ImportRequest) : OLeanLevel := if request.isModule then .exported else .private

/-- Gives the environment of a header. Unless this can graft, it is for the one header that was imported. -/
initialize environmentRef : IO.Ref (Array Import → Artifacts → Options → IO Environment) ←
  IO.mkRef fun _ _ _ => throw (.userError "nothing is imported")

/-- What comes before any import that loads extensions. It gives all that is to be imported. -/
unsafe def ImportRequest.prepare (request : ImportRequest) : IO (Array Import) := do
  searchPathRef.set request.searchPath
  request.dynlibs.forM (loadDynlib ·)
  withImporting <| request.plugins.forM fun (path, initializer) => Compat.loadPlugin path initializer
  enableInitializersExecution
  return (← Compat.implicitImports) ++ request.imports

unsafe def importHeader (request : ImportRequest) : IO Unit := do
  let env ← importModules (← request.prepare) (optionsOf request.options) (trustLevel := 1024) (leakEnv := true)
    (loadExts := true) (level := request.level) (arts := request.artifacts.byModule)
  environmentRef.set fun _ _ _ => pure env

end Lemmata
