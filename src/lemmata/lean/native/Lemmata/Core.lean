import Lemmata.Engine.Elaborate
import Lemmata.Export.Ndjson
import Lemmata.Judge.Library
import Lemmata.Judge.Link
import Lemmata.Judge.Register
import Lemmata.Judge.Unfold
import Lemmata.Operation
import Lemmata.Print.Statement

/-!
The operations that every verdict needs. They use Lean's public API alone. Each file in `Parts/` adds
something that Lemmata can do without.
-/

namespace Lemmata
open Lean

@[export lemmata_header]
def headerOperation : Operation := operation fun _ => do readHeader (← IO.FS.readFile "source")

@[export lemmata_library_imports]
def libraryImportsOperation : Operation := operation fun request => do
  readLibraryImports (← IO.FS.readBinFile "source") (← field request "spans")

/-! ## The engine -/

initialize openedRef : IO.Ref (Option Opened) ← IO.mkRef none

def takeOpened : IO Opened := do
  (← openedRef.swap none).getDM (throw (IO.userError "no file is open"))

@[export lemmata_import]
unsafe def importOperation : Operation := operation fun request => do importHeader (← IO.ofExcept (fromJson? request))

@[export lemmata_rehearse]
def rehearseOperation : Operation := operation fun _ => rehearse

@[export lemmata_open]
def openOperation : Operation := operation fun request => do
  openedRef.set (← openFile (← field request "setup") (← IO.FS.readFile "source"))

@[export lemmata_elaborate]
def elaborateOperation : Operation := operation fun request => do elaborate (← takeOpened) (← field request "keep")

@[export lemmata_describe]
def describeOperation : Operation := operation fun request => do
  describeBuilt (← field request "setup") (← field request "imports")

/-! ## The judge -/

initialize libraryRef : IO.Ref (Option Library) ← IO.mkRef none
initialize lastViewRef : IO.Ref (Option (Array Name × (Name → Bool))) ← IO.mkRef none

@[export lemmata_import_for_judge]
def importForJudgeOperation : Operation := operation fun request => do
  let request : ImportRequest ← IO.ofExcept (fromJson? request)
  searchPathRef.set request.searchPath
  libraryRef.set (← Library.import (#[`Init] ++ request.imports.map (·.module)))

def judging {ρ α} [FromJson ρ] [ToJson α] (act : ρ → ByteArray → JudgeM α) : Operation := operation fun request => do
  let some library ← libraryRef.get | throw (IO.userError "the judge has no library")
  let imports : Array Name ← field request "library"
  let isVisible ← ((← lastViewRef.get).filter (·.1 == imports)).elim (library.view imports) (pure ·.2)
  lastViewRef.set (imports, isVisible)
  let stored := Std.HashMap.ofArray (← field request "stored")
  let act := act (← IO.ofExcept (fromJson? request)) (← IO.FS.readBinFile "export")
  match ← act.run { library := library.env, isVisible, stored, series := ← field request "series" } with
  | .ok result => return json% { result: $result }
  | .error fault => return json% { fault: $fault }

@[export lemmata_judge_proof]
def judgeProofOperation : Operation := judging judgeProof

@[export lemmata_judge_registration]
def judgeRegistrationOperation : Operation := judging judgeRegistration

@[export lemmata_link]
def linkOperation : Operation := judging fun request _ => link request

/-- Writes the linked proof for other kernels, and two small exports to try them on. -/
@[export lemmata_write_ndjson]
def writeNdjsonOperation : Operation := judging fun (request : Json) _ => do
  Ndjson.writeSample "good" (← get).env ``True
  Ndjson.writeSample "bad" (← get).env ``False
  let theorems ← linkWhole (← field request "steps") (check := false)
  Ndjson.write "proof" (← get).env theorems

@[export lemmata_unfold]
def unfoldOperation : Operation := judging fun (request : Json) _ => do
  writeWhole "unfolded" (← unfoldStatement (← field request "module"))

@[export lemmata_print_plainly]
def printPlainlyOperation : Operation := judging fun (request : Json) _ => do
  Print.printModule Print.plain (← field request "module")

end Lemmata
