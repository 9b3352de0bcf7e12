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
  deriving ToJson

@[export lemmata_find_site]
def findSiteOperation : Operation := operation fun request => do
  let some { file, trees, .. } ← versionRef.get | throw (IO.userError "no file has been elaborated")
  let site? ← siteAt? trees file.input.fileMap (← field request "place")
  siteRef.set site?
  site?.mapM fun site => return {
    goals := ← site.goals file.input.fileMap
    span := (site.hole? >>= (·.getRange?)).map fun range => (range.start.byteIdx, range.stop.byteIdx)
    isTerm := site.hole?.any (·.isOfKind ``Parser.Term.sorry) : FoundSite }

@[export lemmata_try_tactic]
def tryTacticOperation : Operation := operation fun request => do
  let some site ← siteRef.get | throw (IO.userError "no site has been found")
  site.try (← field request "tactic")

end Lemmata
