import Lemmata.Export.Write
import Lemmata.Judge.Basic

/-!
Trusted: decides whether an export is a statement or a definition file, and writes the form of it
that is stored. There a statement is an axiom, and nothing else is.
-/

namespace Lemmata
open Lean

structure RegisterRequest where
  module : String
  imports : Array String
  isStatement : Bool
  /-- The definitions that a statement may declare. The others are refused for convenience, and not for soundness. -/
  helpers : Array String
  deriving FromJson

structure Registration where
  /-- The statement's name as Lean prints it, and its parts. -/
  name : String := ""
  parts : List String := []
  /-- The constants in its type, for search. -/
  constants : Array String := #[]
  deriving ToJson

/-- Whether Lean made this constant for a pattern match, a tactic or a notation. -/
def isGenerated (info : ConstantInfo) : Bool :=
  let name := privateToUserName (sourceName info.name)
  name.components.any (·.isInternalDetail) || info.type.isConstOf ``ParserDescr
    || info.type.isConstOf ``TrailingParserDescr || info.type.isConstOf ``Parser.Category

def holdsSorry (info : ConstantInfo) : Bool := (dependencies info).contains ``sorryAx

def assumed (info : ConstantInfo) : ConstantInfo := .axiomInfo { info.toConstantVal with isUnsafe := false }

/-- All that the kernel made of a declaration. A nested inductive type has further, numbered recursors. -/
def constantsOf (env : Kernel.Environment) (declaration : Declaration) : Array ConstantInfo :=
  let named := declaration.getNames.toArray.filterMap env.find?
  let nested := named.flatMap fun
    | .inductInfo type => (Array.range type.numNested).filterMap fun i => env.find? (type.name.str s!"rec_{i + 1}")
    | _ => #[]
  named ++ nested

/-- The one theorem with a `sorry` body among a statement file's constants. -/
def findStatement (own : Array ConstantInfo) (helpers : Array String) : JudgeM ConstantInfo := do
  let sorried := own.filter holdsSorry
  for info in own do
    unless info.isTheorem || isGenerated info || helpers.contains (toString (sourceName info.name)) do
      reject "statement_defines" info.name
  for info in own.filter (!isGenerated ·) do
    let inType := constantsIn #[info.type]
    if inType.contains ``sorryAx || sorried.any fun c => isGenerated c && inType.contains c.name then
      reject "sorry_in_type" info.name
  match sorried with
  | #[] => reject "no_statement"
  | #[statement] =>
    unless statement.isTheorem do reject "no_statement"
    if isPrivateName (sourceName statement.name) || statement.name.hasMacroScopes then
      reject "private_statement" statement.name
    return statement
  | _ => reject "several_statements" (detail := ", ".intercalate (sorried.toList.map (toString <| sourceName ·.name)))

def writeOwn (module : String) (constants : Array ConstantInfo) (path : System.FilePath) : IO Unit := do
  let locate (name : Name) : Origin × Name := match unqualify? name with
    | some (m, source) => (if m == module then .own else .module m, source)
    | none => (.library, name)
  writeWhole path (← IO.ofExcept (Export.write constants locate))

/-- Applies `step` to each subterm, from the outside in. A subterm that is shared is visited once. -/
partial def rewriteSubterms (step : Expr → Expr) (e : Expr) : Expr :=
  let rec visit (e : Expr) : StateM (ExprStructMap Expr) Expr := do
    if let some known := (← get)[ExprStructEq.mk e]? then return known
    let result ← (step e).traverseChildren visit
    modifyGet fun seen => (result, seen.insert ⟨e⟩ result)
  (visit e).run' {}

/-- A statement's type without what its author was free to choose: the names of binders, universes and helpers. -/
partial def normalType (own : Array ConstantInfo) (statement : ConstantInfo) : ConstantInfo :=
  let helpers := Std.HashMap.ofArray ((own.filter (·.hasValue (allowOpaque := true))).map fun c => (c.name, c))
  let rec normal : Expr → Expr
    | .lam _ t b _ => .lam .anonymous t b .default
    | .forallE _ t b _ => .forallE .anonymous t b .default
    | .letE _ t v b _ => .letE .anonymous t v b false
    | e@(.const n levels) => helpers[n]?.elim e fun helper =>
      normal ((helper.value! (allowOpaque := true)).instantiateLevelParams helper.levelParams levels)
    | e => e
  let type := rewriteSubterms normal statement.type
  let universes := (collectLevelParams {} type).params.toList
  let type := type.instantiateLevelParams universes (universes.mapIdx fun i _ => .param (.num .anonymous i))
  .axiomInfo { name := `statement, levelParams := [], type, isUnsafe := false }

/-- Writes `stored`, the export that later checks read, and `meaning`, the same without proofs.
For a statement it also writes `normal`, which is equal for two that say the same. -/
def judgeRegistration (request : RegisterRequest) (bytes : ByteArray) : JudgeM Registration := do
  let candidate ← replay bytes request.module request.imports
  let mut own := candidate.declarations.flatMap (constantsOf (← get).env) |>.qsort (·.name.lt ·.name)
  if let some info := own.find? (·.isAxiom) then reject "declares_axiom" info.name
  let mut registration : Registration := {}
  if request.isStatement then
    let statement ← findStatement own request.helpers
    discard <| statementsUsed (constantsIn #[statement.type])
    own := own.map fun info => if info.name == statement.name then assumed info else info
    let name := sourceName statement.name
    let named := (constantsIn #[statement.type]).map sourceName |>.filter (!·.isInternalDetail)
    let constants := (named.map toString).qsort (· < ·) |>.eraseReps
    registration := { name := toString name, parts := name.components.map (·.toString (escape := false)), constants }
    writeOwn request.module #[normalType own statement] "normal"
  else if let some info := own.find? holdsSorry then
    reject "sorry_in_definition" info.name
  writeOwn request.module own "stored"
  writeOwn request.module (own.map fun info => if info.isTheorem then assumed info else info) "meaning"
  return registration

end Lemmata
