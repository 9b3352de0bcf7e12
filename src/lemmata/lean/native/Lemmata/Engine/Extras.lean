import Lean

/-!
Untrusted: the definitions that a statement may bring along, and the placeholders that a file rests on.
-/

namespace Lemmata
open Lean

/-- Whether the files that import `name` get it as an instance. -/
def isExportedInstance (env : Environment) (name : Name) : Bool :=
  if (env.getModuleIdxFor? name).isSome then Meta.isInstanceCore env name else
  (Meta.instanceExtension.ext.getState env).newEntries.any fun
    | .global entry | .scoped _ entry => entry.globalName? == some name

/-- The file's local instances, and the functions that a `let rec` in `statement` has made. -/
def helpersOf (env : Environment) (own : Array ConstantInfo) (statement : Name) : IO (Array String) := do
  let definitions := own.filter (!·.isTheorem)
  let instances ← definitions.filterM fun info => do
    let (className?, _) ← (Meta.isClass? info.type).run'.toIO { fileName := "", fileMap := default } { env }
    return className?.isSome && !isExportedInstance env info.name
  let owners := (instances.map (·.name)).push statement
  return definitions.filter (fun info => owners.any (·.isPrefixOf info.name)) |>.map (toString ·.name)

/-- Whether `name` is an opaque constant that stands for a definition which has yet to be written. -/
def isPlaceholder (env : Environment) (name : Name) : Bool :=
  (getExternAttrData? env name).any (·.entries.any (· matches .standard _ "lemmata_placeholder"))

/-- The placeholders among `roots` and the workspace's definitions that they unfold to. -/
def placeholdersUnder (env : Environment) (roots : Array Name) (registered : NameMap String) : Array String := Id.run do
  let isOurs (name : Name) :=
    (env.getModuleIdxFor? name >>= (env.header.modules[·]?)).all (registered.contains ·.module)
  let mut seen : Std.HashSet Name := .ofArray roots
  let mut todo := roots
  let mut found := #[]
  while !todo.isEmpty do
    let name := todo.back!
    todo := todo.pop
    let some info := env.toKernelEnv.find? name | continue
    if isPlaceholder env name then found := found.push (toString (privateToUserName name))
    for used in if info.isTheorem then info.type.getUsedConstantsAsSet else info.getUsedConstantsAsSet do
      if !seen.contains used && isOurs used then todo := todo.push used
      seen := seen.insert used
  return found.qsort (· < ·)

end Lemmata
