import Lean
import Lemmata.Engine.Extras
import Lemmata.Engine.Passages
import Lemmata.Export.Write

/-!
Untrusted: what both engines hand over once a file has compiled. It runs beside the file's own code,
so the judge takes the export as a claim, and the rest serves messages and rejections only.
-/

namespace Lemmata
open Lean

structure Description where
  /-- The file's declarations that hold a `sorry`. -/
  sorried : Array String := #[]
  /-- The type of `solution`, or failing that of the first declaration with a `sorry`. -/
  type : String := ""
  /-- That declaration's docstring. -/
  doc : String := ""
  /-- As line and column: where it starts, where its name starts and ends, and where it ends. -/
  span : Array (Nat × Nat) := #[]
  /-- Declarations such as `Work.solution`, which a forgotten namespace hides. -/
  nearMisses : Array String := #[]
  /-- Why there is no export. -/
  defect : String := ""
  /-- For a file that others will import: see `footprintOf`. -/
  footprint : String := ""
  /-- Empty for a proof. -/
  passages : Array Passage := #[]
  /-- For a statement: see `helpersOf`. -/
  helpers : Array String := #[]
  /-- Empty for a proof. -/
  placeholders : Array String := #[]
  deriving ToJson

/-- Extensions that keep one table per module, so that the order of modules cannot matter to them. -/
def orderFree : List Name := [
  `Lean.declRangeExt, `Lean.protectedExt, `Lean.namespacesExt, `Lean.docStringExt, `Lean.moduleDocExt,
  `Lean.exportedAxiomsExt, `Lean.modPkgExt, `Lean.extraModUses, `Lean.deprecatedModuleExt,
  `Lean.Linter.lintLogExt, `symbolFrequency, `sineQueNon]

/-- What importing a module does: it runs an `initializer`, has an effect that is `ordered`, or is `plain`. -/
def footprintOf (env : Environment) (data : ModuleData) : String :=
  if data.constNames.any (hasInitAttr env) then "initializer"
  else if data.entries.all fun (name, entries) => entries.isEmpty || orderFree.contains (privateToUserName name) then "plain"
  else "ordered"

/-- The theorem that is appended to a disproof whose `solution` has the negation pushed in. -/
def derivedName : Name := `solution.lemmata_negation

/-- The theorem that was derived from `solution`, or else the constant that `solution` names at the root of the file. -/
def findSolution (env : Environment) (own : Array ConstantInfo) : Option Name :=
  ([derivedName, `solution].findSome? fun name => own.find? (privateToUserName ·.name == name)).map (·.name)
    <|> (getAliases env `solution (skipProtected := false)).head?
    <|> (env.find? `solution).map (·.name)

def showType (env : Environment) (opts : Options) (name : Name) : IO String := do
  let some info := env.find? name | return ""
  try return (← PrettyPrinter.ppExprLegacy env {} {} opts info.type).pretty 100 catch _ => return ""

/-- Tells where a constant is declared. `registered` has the server's name for each registered module. -/
structure Origins where
  env : Environment
  own : Std.HashSet Name
  registered : NameMap String

def Origins.of (env : Environment) (own : Array ConstantInfo) (registered : NameMap String) : Origins :=
  { env, registered, own := .ofArray (own.map (·.name)) }

def Origins.locate (origins : Origins) (name : Name) : Origin × Name :=
  let { env, own, registered } := origins
  if own.contains name then (.own, name) else
  let module? := env.getModuleIdxFor? name >>= (env.header.modules[·]?) >>= (registered.find? ·.module)
  (module?.elim .library .module, name)

def usesSorry (info : ConstantInfo) : Bool := info.type.hasSorry || (info.value? (allowOpaque := true)).any (·.hasSorry)

/-- Makes an export from the file's constants and the name of its solution. -/
abbrev Writer := Array ConstantInfo → (Name → Origin × Name) → Option Name → IO (Except String ByteArray)

def writeAll : Writer := fun own locate solution? => pure (Export.write own locate solution?)

/-- Writes the file `export`, except for a proof with a `sorry`, which never gets to the judge. -/
def describe (env : Environment) (opts : Options) (own : Array ConstantInfo) (registered : NameMap String)
    (isProof := false) (write := writeAll) (hasSorry := usesSorry) : IO Description := do
  let solution? := findSolution env own
  let sorried := own.filter hasSorry |>.map (·.name) |>.qsort Name.lt
  let mut defect := ""
  if sorried.isEmpty || !isProof then
    match ← write own (Origins.of env own registered).locate solution? with
    | .ok bytes => writeWhole "export" bytes
    | .error e => defect := e
  let display (names : Array Name) := names.map (toString <| privateToUserName ·)
  let main? := if own.any (some ·.name == solution?) then solution? else sorried[0]?
  let span := (main? >>= (declRangeExt.find? (level := .server) env ·)).elim #[] fun { range, selectionRange } =>
    #[range.pos, selectionRange.pos, selectionRange.endPos, range.endPos].map fun p => (p.line, p.column)
  return {
    defect, span, sorried := display sorried
    type := ← main?.elim (pure "") (showType env opts)
    doc := (← main?.bindM (findSimpleDocString? env ·)).getD ""
    passages := if solution?.isSome then #[] else passagesOf env own registered
    helpers := ← (if isProof then pure #[] else main?.elim (pure #[]) (helpersOf env own))
    placeholders := if isProof then #[] else placeholdersUnder env (main?.elim (own.map (·.name)) (#[·])) registered
    nearMisses := display (own.map (·.name) |>.filter (· matches .str _ "solution")) }

end Lemmata
