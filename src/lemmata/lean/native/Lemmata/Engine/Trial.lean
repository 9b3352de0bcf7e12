import Lemmata.Engine.Site
import Lemmata.Judge.Walk

/-!
Untrusted: runs a tactic on the goal at a site, and says what would become of it.
-/

namespace Lemmata
open Lean Elab Meta

structure Trial where
  outcome : String
  goals : Array String := #[]
  message : String := ""
  /-- It closes the goal, but only the whole declaration can show whether Lean takes that. -/
  isProvisional : Bool := false
  /-- It took so many heartbeats that the rest of the declaration may run out. -/
  isCostly : Bool := false
  deriving ToJson

def parseTactics (text : String) : CoreM Syntax := do
  let (env, input) := (← getEnv, Parser.mkInputContext text "tactic")
  let context := { env, options := ← getOptions, currNamespace := ← getCurrNamespace, openDecls := ← getOpenDecls }
  let parser := Parser.andthenFn Parser.whitespace Parser.Tactic.tacticSeq.fn
  let state := parser.run input context (Parser.getTokenTable env) (Parser.mkParserState text)
  if let some (_, _, error) := state.allErrors[0]? then throwError "{toString error}"
  if let some error := state.errorMsg then throwError "{toString error}"
  unless input.atEnd state.pos do throwError "{(state.mkError "end of input").toErrorMsg input}"
  return state.stxStack.back

/-- Throws if `proof`, or a declaration that the tactic has made for it, rests on something that is no proof. -/
partial def refuseGaps (before : Environment) (owner? : Option Name) (proof : Expr) : CoreM Unit := do
  for name in constantsIn #[proof] do
    if name == ``sorryAx then throwError "It leaves a `sorry`."
    if owner? == some name then throwError "It uses the theorem that is being proved."
    if !before.contains name then
      let info ← getConstInfo name
      if info.isAxiom then throwError "It adds the axiom `{name}`, which no accepted proof may rest on."
      if info.isUnsafe then throwError "It rests on `{name}`, which is unsafe."
      (info.value? (allowOpaque := true)).forM (refuseGaps before owner?)

def attempt (text : String) (goal : MVarId) : TermElabM Trial := goal.withContext do
  let before ← getEnv
  let statement ← instantiateMVars (← mkForallFVars (← getLCtx).getFVars (← goal.getType) (usedLetOnly := false))
  Term.setLevelNames (collectLevelParams {} statement).params.toList
  let tactics ← parseTactics text
  let left ← Term.withoutErrToSorry <| Term.withSynthesize <|
    Tactic.run goal (Tactic.withoutRecover (Tactic.evalTactic tactics))
  let proof ← instantiateMVars (.mvar goal)
  if ← MonadLog.hasErrors then return { outcome := "failed" }
  refuseGaps before (← Term.getDeclName?) proof
  let shared ← getMVars statement
  let left ← if left.isEmpty then pure ((← getMVarsNoDelayed proof).filter (!shared.contains ·)) else pure left.toArray
  unless left.isEmpty do return { outcome := "progress", goals := ← left.mapM fun goal => toString <$> ppGoal goal }
  let isRecursive ← (collectFVars {} proof).fvarIds.anyM fun id => return (← id.getDecl).isAuxDecl
  if isRecursive || !shared.isEmpty || proof.hasLevelMVar || !(← isProp (← goal.getType)) then
    return { outcome := "closed", isProvisional := true }
  let { initHeartbeats, maxHeartbeats, .. } ← readThe Core.Context
  let isCostly := maxHeartbeats > 0 && (← IO.getNumHeartbeats) - initHeartbeats > maxHeartbeats / 20
  let { levelParams, type, value, .. } ← Closure.mkValueTypeClosure (← goal.getType) proof (zetaDelta := true)
  let name ← mkAuxDeclName `_trial
  addDecl <| .defnDecl { name, levelParams := levelParams.toList, type, value, hints := .opaque, safety := .safe }
  return { outcome := "closed", isCostly }

def Visit.try (visit : Visit) (text : String) : IO Trial := do
  let goal :: _ := visit.goals | return { outcome := "failed", message := "There is no goal there." }
  let { env, mctx, options, currNamespace, openDecls, parentDecl?, .. } := visit.context
  let act := tryCatchRuntimeEx (attempt text goal) fun error => do
    logException error
    return { outcome := "failed" }
  let context : Core.Context :=
    { fileName := "tactic", fileMap := .ofString text, options := Elab.async.set options false, currNamespace, openDecls }
  let state : Core.State := {
    env := env.setExporting false, ngen := { namePrefix := `_trial }, auxDeclNGen := .ofPrefix (parentDecl?.getD `_trial) }
  let (trial, state) ← (act.run' { declName? := parentDecl? } |>.run' {} { mctx }).toIO context state
  let notes ← notesOf state.messages {} context.fileMap
  if notes.isEmpty && trial.outcome == "failed" then return { trial with message := "The goal itself has an error." }
  return { trial with message := "\n".intercalate (notes.map (·.text)).toList }

/-- The tactic must do for every visit. -/
def Site.try (site : Site) (text : String) : IO Trial := do
  let trials ← site.visits.mapM (·.try text)
  if let some failed := trials.find? (·.outcome == "failed") then return failed
  let goals := trials.flatMap (·.goals)
  return {
    goals, outcome := if goals.isEmpty then "closed" else "progress", isProvisional := trials.any (·.isProvisional)
    isCostly := trials.any (·.isCostly)
    message := "\n".intercalate ((trials.map (·.message)).toList.eraseDups.filter (!·.isEmpty)) }

end Lemmata
