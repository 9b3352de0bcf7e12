import Lemmata.Core
import Lemmata.Engine.Incremental

/-! Elaborates only what an edit has changed, and lets the judge start before Lean has finished. -/

namespace Lemmata
open Lean

initialize versionRef : IO.Ref (Option Version) ← IO.mkRef none
initialize underwayRef : IO.Ref (Option Underway) ← IO.mkRef none

structure IncrementalRequest where
  /-- The file's next version. With none, it is the file that was opened. -/
  text : Option String
  keepsSnapshots : Bool
  exportsAhead : Bool
  deriving FromJson

def begin (request : IncrementalRequest) : IO Underway := do
  if ← System.FilePath.pathExists "export" then IO.FS.removeFile "export"
  let old? ← versionRef.get
  let file ← match old?, request.text with
    | some old, some text => old.file.withText text
    | _, _ => takeOpened
  if file.commands.messages.hasErrors then throw (.userError "its header has an error")
  Underway.start (if request.keepsSnapshots then file.withSnapshots else file) old? request.exportsAhead

/-- Gives nothing after writing an early export. It is then to be called again. -/
@[export lemmata_elaborate_incrementally]
def incrementalOperation : Operation := operation fun request => do
  let underway ← (← underwayRef.swap none).getDM do begin (← IO.ofExcept (fromJson? request))
  let (wrote, underway) ← underway.advance
  if wrote then
    underwayRef.set underway
    return none
  let (compiled, version) ← underway.finish
  -- Nobody needs to wait while the old version is freed.
  let old? ← versionRef.swap version
  discard <| BaseIO.asTask (prio := .dedicated) do IO.sleep 1; discard (IO.mkRef old?)
  return some compiled

end Lemmata
