import Lean.Data.Json.Elab
import Lean.Elab.Import
import Lemmata.ParseHeader

/-!
Reads headers with Lean's own parser. No code of the file runs.
-/

namespace Lemmata
open Lean Elab

/-- The server gets a name as its parts, so that it never has to parse one. -/
def partsOf (name : Name) : List String := name.components.map (·.toString (escape := false))

def readHeader (text : String) : IO Json := do
  let input := Parser.mkInputContext text ""
  let (header, _, log) ← parseHeader input
  let errors ← log.toArray.mapM fun message => return json% {
    severity: "error", line: $(message.pos.line), column: $(message.pos.column), text: $(← message.data.toString) }
  if !errors.isEmpty then return json% { errors: $errors }
  let names := header.raw[2].getArgs.filterMap (·.find? (·.isIdent))
  let positionOf (position : Option String.Pos.Raw) :=
    let { line, column } := input.fileMap.toPosition (position.getD 0)
    [line, column]
  return json% {
    imports: $((HeaderSyntax.imports header (includeInit := false)).map (partsOf ·.module)),
    spans: $(names.map fun name => [positionOf name.getPos?, positionOf name.getTailPos?]),
    isModule: $(HeaderSyntax.isModule header),
    prelude: $(!header.raw[1].isNone) }

end Lemmata
