import Lean

/-!
Reads headers with Lean's own parser. No code of the file runs.
-/

namespace Lemmata
open Lean Elab

/-- `Parts/QuickHeader.lean` puts a quicker form of the same parser here. -/
initialize headerParserRef :
    IO.Ref (Parser.InputContext → IO (HeaderSyntax × Parser.ModuleParserState × MessageLog)) ←
  IO.mkRef Parser.parseHeader

def parseHeader (input : Parser.InputContext) : IO (HeaderSyntax × Parser.ModuleParserState × MessageLog) := do
  (← headerParserRef.get) input

/-- The server gets a name as its parts, so that it never has to parse one. -/
def partsOf (name : Name) : List String := name.components.map (·.toString (escape := false))

partial def importedNames (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``Parser.Module.import then (stx.find? (·.isIdent)).toArray else stx.getArgs.flatMap importedNames

def readHeader (text : String) : IO Json := do
  let input := Parser.mkInputContext text ""
  let (header, _, log) ← parseHeader input
  let errors ← log.toArray.mapM fun message => return json% {
    severity: "error", line: $(message.pos.line), column: $(message.pos.column), text: $(← message.data.toString) }
  if !errors.isEmpty then return json% { errors: $errors }
  let (imports, names) := (header.imports (includeInit := false), importedNames header.raw)
  unless names.map (·.getId) == imports.map (·.module) do throw (.userError "this Lean's headers have a new grammar")
  let positionOf (position : Option String.Pos.Raw) :=
    let { line, column } := input.fileMap.toPosition (position.getD 0)
    [line, column]
  let described := (imports.zip names).map fun (i, name) => json% {
    parts: $(partsOf i.module), importAll: $(i.importAll), isExported: $(i.isExported), isMeta: $(i.isMeta),
    span: $([positionOf name.getPos?, positionOf name.getTailPos?]) }
  return json% { imports: $described, isModule: $(header.isModule), prelude: $(header.imports.size == imports.size) }

/-- The imports of files that lie end to end, as Lake reads them. A file that Lake cannot read has none. -/
def readLibraryImports (files : ByteArray) (spans : Array (Nat × Nat)) : IO (Array (Array Json)) :=
  spans.mapM fun (start, stop) => do
    let text := (String.fromUTF8? (files.extract start stop)).getD ""
    let imports ← try (·.imports) <$> parseImports' text "" catch _ => pure #[]
    return imports.map fun i => json% {
      module: $(".".intercalate (partsOf i.module)),
      importAll: $(i.importAll), isExported: $(i.isExported), isMeta: $(i.isMeta) }

end Lemmata
