import Lemmata.Engine.Trial
import Lemmata.Parts.Incremental

/-! Questions about the goal at a place in the file that was elaborated last. -/

namespace Lemmata
open Lean

initialize siteRef : IO.Ref (Option Site) ← IO.mkRef none

structure FoundSite where
  goals : Array Goal
  /-- Of the `sorry` there, in bytes. -/
  span : Option (Nat × Nat)
  isTerm : Bool
  /-- The first and the last of the command around it. -/
  lines : Nat × Nat
  deriving ToJson

@[export lemmata_find_site]
def findSiteOperation : Operation := operation fun request => do
  let some { file, trees, .. } ← versionRef.get | throw (IO.userError "no file has been elaborated")
  let fileMap := file.input.fileMap
  let site? ← siteAt? trees fileMap (← field request "place")
  siteRef.set site?
  site?.mapM fun site => do
    let command := ((treesBetween trees site.position site.position).findSomeRev? rangeOf?).getD ⟨site.position, site.position⟩
    return {
      goals := ← site.goals fileMap
      span := (site.hole? >>= (·.getRange?)).map fun range => (range.start.byteIdx, range.stop.byteIdx)
      isTerm := site.hole?.any (·.isOfKind ``Parser.Term.sorry)
      lines := ((fileMap.toPosition command.start).line, (fileMap.toPosition command.stop).line) : FoundSite }

@[export lemmata_try_tactic]
def tryTacticOperation : Operation := operation fun request => do
  let some site ← siteRef.get | throw (IO.userError "no site has been found")
  site.try (← field request "tactic")

end Lemmata
