import Lean

/-!
Untrusted: where a definition file declares each of its constants, so that a brief can quote them.
-/

namespace Lemmata
open Lean

structure Passage where
  name : String
  firstLine : Nat
  lastLine : Nat
  /-- The workspace's constants that it mentions. -/
  uses : Array String
  deriving ToJson

/-- A constant that Lean has made for another, such as `f.match_1`, gets the range of that one. -/
def ownRange? (env : Environment) (own : Std.HashSet Name) : Name → Option DeclarationRanges
  | name@(.str parent _) =>
    (if own.contains name then declRangeExt.find? (level := .server) env name else none) <|> ownRange? env own parent
  | _ => none

/-- Theorems are left out. `registered` has the workspace's modules. -/
def passagesOf (env : Environment) (own : Array ConstantInfo) (registered : NameMap String) : Array Passage :=
  let ownNames := Std.HashSet.ofArray (own.map (·.name))
  let isOurs (name : Name) := ownNames.contains name
    || (env.getModuleIdxFor? name >>= (env.header.modules[·]?)).any (registered.contains ·.module)
  (own.filter (!·.isTheorem)).filterMap fun info => (ownRange? env ownNames info.name).map fun { range, .. } => {
    name := toString info.name, firstLine := range.pos.line, lastLine := range.endPos.line
    uses := (info.getUsedConstantsAsSet.toList.filter isOurs).toArray.map toString }

end Lemmata
