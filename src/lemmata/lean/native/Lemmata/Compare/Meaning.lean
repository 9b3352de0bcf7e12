import Lemmata.Compare.Difference
import Lemmata.Judge.Link
import Lemmata.Judge.Register

/-!
Trusted by `recheck` alone: decides whether a module still means what it did.

The old declarations are read leaves first, in the environment that holds the new ones. An old name
stands for the new constant of that name. That is right if the two were found equal, and otherwise
whatever uses the name is reported as resting on a change. A helper that Lean made is the exception:
if it has no equal, the old one is added under another name, and the kernel sees through it.
-/

namespace Lemmata.Compare
open Lean

structure CompareRequest where
  module : String
  /-- The words of its text. A name among them is not one that Lean made up. -/
  words : Array String
  /-- The constants of imported modules that have no equal. A module's name stands for all of its own. -/
  changed : Array String
  /-- Without the kernel, only identical terms are equal. -/
  useKernel : Bool
  deriving FromJson

structure Use where
  module : String
  /-- As in `changed`. -/
  constant : String
  /-- As in the source. -/
  name : String
  deriving ToJson

structure Comparison where
  differences : Array Difference := #[]
  /-- Those of the request's `changed` that it uses. -/
  restsOn : Array Use := #[]
  /-- Its old constants that have no equal, helpers included. -/
  changed : Array String := #[]
  deriving ToJson

/-- One constant of a declaration. -/
structure Item extends ConstantVal where
  /-- Its kind, and all else that must be the same to the letter. -/
  form : String
  value? : Option Expr := none

def shownName (name : Name) : String := toString (privateToUserName (sourceName name))

def Item.print (item : Item) : JudgeM String := do
  let terms ← (item.type :: item.value?.toList).mapM fun e => return (← runMeta (printTerm e)).getD (toString e)
  let universes := if item.levelParams.isEmpty then "" else s!", universes {item.levelParams}"
  return s!"{item.form}{universes} : {" := ".intercalate terms}"

def itemsOf : Declaration → List Item
  | .axiomDecl v => [{ v.toConstantVal with form := "theorem" }]
  | .thmDecl v => [{ v.toConstantVal with form := "theorem" }]
  | .defnDecl v => [{ v.toConstantVal with form := "definition", value? := v.value }]
  | .opaqueDecl v => [{ v.toConstantVal with form := "opaque", value? := v.value }]
  | .inductDecl levelParams parameters types _ => types.flatMap fun { name, type, ctors } =>
    let form := s!"inductive type, of {types.map (shownName ·.name)}, with {parameters} parameters \
      and the constructors {ctors.map (shownName ·.name)}"
    { name, levelParams, type, form } ::
      ctors.map fun c => { name := c.name, levelParams, type := c.type, form := "constructor" }
  | _ => []

/-- What Lean defines for each inductive type. Which of them, and how, depends on its version. -/
def companions : List String :=
  ["recOn", "casesOn", "below", "brecOn", "noConfusion", "noConfusionType", "ctorIdx", "toCtorIdx", "ctorElim",
    "ctorElimType", "elim"]

/-- Whether Lean made this constant, so that it matters only through those that use it. An instance never is one. -/
def isHelper (words : Std.HashSet String) (item : Item) : Bool :=
  let parts := (privateToUserName (sourceName item.name)).components.map (·.toString (escape := false))
  let unwritten := parts.filter (!words.contains ·)
  match item.form with
  | "theorem" => parts.getLast?.any fun last => unwritten.contains last && !last.startsWith "inst"
  | "definition" => unwritten.any (fun part => (Name.mkSimple part).isInternalDetail || companions.contains part)
    || item.type.isConstOf ``ParserDescr || item.type.isConstOf ``TrailingParserDescr
  | _ => false

/-- Has the kernel check an old constant, and adds it as `name`. Gives the kernel's objection. -/
def addOld (name : Name) (item : Item) : JudgeM (Option String) := do
  let signature := { item.toConstantVal with name }
  let declaration := match item.value? with
    | some value => .defnDecl { signature with value, hints := .abbrev, safety := .safe }
    | none => .axiomDecl { signature with isUnsafe := false }
  tryCatchThe Fault (do add declaration; return none) fun fault =>
    return some (if fault.detail.isEmpty then fault.reason else fault.detail)

/-- Empty only if the two have one form, and the kernel finds their types and their values equal. -/
def differencesOf (old new : Item) (useKernel : Bool) (refusal : Option String) : JudgeM (Array Difference) := do
  let declaration := shownName old.name
  if old.form != new.form || old.levelParams.length != new.levelParams.length then
    return #[{ declaration, part := "form", old := ← old.print, new := ← new.print }]
  let useKernel := useKernel && refusal.isNone
  let values := (old.value?.bind fun a => new.value?.map fun b => ("value", a, b)).toList
  let mut found := #[]
  for (part, a, b) in ("type", old.type, new.type) :: values do
    let a := a.instantiateLevelParams old.levelParams (new.levelParams.map .param)
    if a == b then continue
    if useKernel then
      if (← runMeta (kernelEqual a b)) == some true then continue
    found := found.push (← Difference.withTerms { declaration, part, error := refusal.getD "" } a b useKernel)
  return found

structure Progress where
  result : Comparison := {}
  /-- Own constants that differ, or that rest on one that does. -/
  changed : NameSet := {}
  /-- For each helper that has no equal, the old one. -/
  copies : NameMap Name := {}
  /-- How helpers differ that the kernel cannot see through. It is reported with what uses them. -/
  deferred : NameMap (List Difference) := {}

abbrev CompareM := StateRefT Progress JudgeM

def reportDifferences (differences : List Difference) : CompareM Unit :=
  modify fun s => { s with result.differences := s.result.differences ++ differences }

/-- Whether an old declaration uses a constant that has changed, and what was deferred to it. -/
def examineUses (imported : Std.HashSet String) (declaration : Declaration) : CompareM (Bool × List Difference) := do
  let mut (restsOnChange, deferred) := (false, [])
  for used in constantsIn (termsOf declaration) do
    let used := if (← getThe Judge.State).env.find? used matches some (.recInfo _) then used.getPrefix else used
    let some (module, _) := unqualify? used | continue
    if (← get).changed.contains used then
      restsOnChange := true
      deferred := (deferred ++ ((← get).deferred.find? used).getD []).eraseDups
    if imported.contains module || imported.contains (toString used) then
      restsOnChange := true
      let use := { module, constant := toString used, name := shownName used }
      modify fun s => { s with result.restsOn := s.result.restsOn.push use }
  return (restsOnChange, deferred)

/-- How an old constant differs from the new one. A helper that can be copied has no differences. -/
def examineItem (request : CompareRequest) (item : Item) (new? : Option Item) (matters : Bool) :
    CompareM (List Difference) := do
  let copies := (← get).copies
  let translate (e : Expr) := e.replace fun
    | .const name levels => (copies.find? name).map (.const · levels)
    | _ => none
  let old := { item with type := translate item.type, value? := item.value?.map translate }
  let whole (item : Item) := (item.form, item.levelParams, item.type, item.value?)
  if new?.any (whole · == whole old) then return []
  let copy := qualify s!"{request.module} before" (sourceName old.name)
  let refusal ← if request.useKernel then addOld copy old else pure none
  let differences ← match new? with
    | some new => differencesOf old new request.useKernel refusal
    | none => pure #[{ declaration := shownName old.name, part := "removed", old := ← old.print }]
  if differences.isEmpty || matters || !request.useKernel || refusal.isSome then return differences.toList
  modify fun s => { s with
    copies := s.copies.insert old.name copy, result.changed := s.result.changed.push (toString old.name) }
  return []

def compareMeaning (request : CompareRequest) (bytes : ByteArray) : JudgeM Comparison := do
  load request.module
  let statement? := (← get).statements[request.module]?.map (·.name)
  let (words, imported) := (Std.HashSet.ofArray request.words, Std.HashSet.ofArray request.changed)
  let matters (item : Item) := statement? == some item.name || !isHelper words item
  let newItems := (← readStored request.module).declarations.toList.flatMap itemsOf
  let byName := Std.HashMap.ofList (newItems.map fun item => (item.name, item))
  -- A library constant that is gone is left for the kernel to find, in just the terms that use it.
  let old ← IO.ofExcept (Export.read bytes request.module fun _ => true)
  old.modules.forM load
  StateRefT'.run' (s := ({} : Progress)) do
    for declaration in old.declarations do
      let items := itemsOf declaration
      let (restsOnChange, deferred) ← examineUses imported declaration
      let own ← items.flatMapM fun item => examineItem request item byName[item.name]? (matters item)
      if items.any matters then reportDifferences (deferred ++ own)
      if restsOnChange || !own.isEmpty then
        for item in items do
          modify fun (s : Progress) => { s with
            changed := s.changed.insert item.name
            deferred := if matters item then s.deferred else s.deferred.insert item.name (deferred ++ own)
            result.changed := s.result.changed.push (toString item.name) }
    let oldNames := Std.HashSet.ofList (old.declarations.toList.flatMap namesOf)
    for new in newItems do
      if !oldNames.contains new.name && matters new then
        reportDifferences [{ declaration := shownName new.name, part := "added", new := ← new.print }]
    return (← getThe Progress).result

end Lemmata.Compare
