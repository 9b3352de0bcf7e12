import Lean

/-!
Lists what a compiled module declares, for `lookup` and `search`. No verdict depends on it.
-/

namespace Lemmata.Declarations
open Lean

structure Declared where
  name : String
  kind : String
  doc : String
  /-- The constants in its type. Left empty if it is generated. -/
  constants : Array String
  isGenerated : Bool
  isDeprecated : Bool
  deriving ToJson

structure Listing where
  imports : Array String
  declarations : Array Declared
  deriving ToJson

def entriesOf (data : ModuleData) (extension : Name) : Array EnvExtensionEntry :=
  (data.entries.find? (privateToUserName ·.1 == extension)).elim #[] (·.2)

/-- The entries of an extension that maps declarations to values of type `α`. -/
unsafe def tableOf (α : Type) (data : ModuleData) (extension : Name) : Std.HashMap Name α :=
  .ofArray (unsafeCast (entriesOf data extension) : Array (Name × α))

/-- Docstrings in Verso's markup, as Markdown. -/
unsafe def versoDocs (data : ModuleData) : IO (Std.HashMap Name String) := do
  let mut docs := {}
  for (name, doc) in tableOf VersoDocString data versoDocStringExt.name do
    let env := versoDocStringExt.insert (← mkEmptyEnvironment) name doc
    if let .ok (some text) ← (findSimpleDocString? env name).toBaseIO then docs := docs.insert name text
  return docs

def kindOf : ConstantInfo → String
  | .thmInfo _ => "theorem"
  | .axiomInfo _ => "axiom"
  | .inductInfo _ => "inductive"
  | .ctorInfo _ => "constructor"
  | .recInfo _ => "recursor"
  | .opaqueInfo _ => "opaque"
  | _ => "def"

def isSyntax (info : ConstantInfo) : Bool :=
  [``ParserDescr, ``TrailingParserDescr, ``Parser.Category].any info.type.isConstOf

/-- What Lean adds to an inductive type, and gives that type's place in the source. -/
def isAuxiliary : Name → Bool
  | .str _ last => ["ctorIdx", "toCtorIdx", "ctorElim", "ctorElimType", "noConfusion", "noConfusionType"].contains last
  | _ => false

/-- A declaration that has neither a place in the source nor a docstring counts as generated. -/
unsafe def list (data : ModuleData) : IO Listing := do
  let docs := (tableOf String data docStringExt.name).insertMany (← versoDocs data)
  let places := tableOf DeclarationRanges data declRangeExt.name
  let deprecated := tableOf Linter.DeprecationEntry data Linter.deprecatedAttr.ext.name
  let eliminators := NameSet.ofArray (unsafeCast (entriesOf data auxRecExt.name))
  let names : IO.Ref (Std.HashMap Name String) ← IO.mkRef {}
  let spelled (name : Name) : IO String := do
    if let some text := (← names.get)[name]? then return text
    names.modifyGet fun known => let text := toString name; (text, known.insert name text)
  let declarations ← data.constants.filterMapM fun info => do
    let name := info.name
    if name.isInternal || name.hasMacroScopes then return none
    let isWritten := places.contains name || docs.contains name
    let isGenerated :=
      !isWritten || name.isInternalDetail || isSyntax info || isAuxiliary name || eliminators.contains name
    return some {
      name := ← spelled name, kind := kindOf info, doc := docs.getD name "", isGenerated
      constants := ← (if isGenerated then pure #[] else info.type.getUsedConstants.mapM spelled)
      isDeprecated := deprecated.contains name }
  return { imports := data.imports.map (·.module.toString (escape := false)), declarations }

/-- `parts` are a module's `.olean` files, of which the last has everything. Nothing is imported. -/
unsafe def read (parts : Array System.FilePath) : IO Listing := do
  let some (data, _) := (← readModuleDataParts parts).back? | throw (.userError "a module has no files")
  list data

structure Shown where
  type : String
  doc : String
  deriving ToJson

/-- A constant's type as an editor shows it, and its docstring, which it may inherit. -/
def print (env : Environment) (name : Name) : IO (Option Shown) := do
  let some info := env.find? name | return none
  let type ← try pure ((← PrettyPrinter.ppExprLegacy env {} {} {} info.type).pretty 100)
    catch _ => pure (toString info.type)
  return some { type, doc := (← findSimpleDocString? env name).getD "" }

/-- Prints on all cores. -/
def printAll (env : Environment) (names : Array Name) : IO (Array (Option Shown)) := do
  let tasks ← names.mapM fun name => IO.asTask (print env name)
  tasks.mapM fun task => return (← IO.wait task).toOption.join

end Lemmata.Declarations
