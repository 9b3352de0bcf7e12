import Lemmata.Judge.Basic

/-!
What the judge asks of Lean's elaborator: a guess at universe levels, and text for messages.
Nothing here is trusted. The kernel checks each guess.
-/

namespace Lemmata
open Lean Meta

/-- The judge's environment, as Lean's elaborator takes it. -/
def elaboratorEnvironment : JudgeM Environment := do
  let { added, forHints, .. } ← get
  let env := added.foldl (init := forHints) fun env declaration => (Compat.addUnchecked env declaration).toOption.getD env
  modify ({ · with forHints := env, added := #[] })
  return env

def runMeta {α} (act : MetaM α) : JudgeM (Option α) := do
  let env ← elaboratorEnvironment
  let context : Core.Context := { fileName := "", fileMap := default, initHeartbeats := ← IO.getNumHeartbeats }
  return (← (act.run'.run' context { env }).toBaseIO).toOption

/-- A term with nothing hidden, and with each registered name under its module. -/
def spellOut (e : Expr) (explicit := true) : JudgeM String := do
  let text ← runMeta <| withOptions (·.setBool `pp.explicit explicit |>.setBool `pp.fieldNotation false) (ppExpr e)
  return (text.elim "" toString).replace s!"{privateRoot}." ""

/-- Levels that make the types of `a` and `b` equal, with zero for those left open. -/
def unifyLevels (a b : ConstantVal) (fixed : Bool) : JudgeM (Option (List Level × List Level)) := do
  let found ← runMeta <| withTransparency .all do
    let us ← mkFreshLevelMVars a.levelParams.length
    let vs ← if fixed then pure (b.levelParams.map .param) else mkFreshLevelMVars b.levelParams.length
    discard <| isDefEq (a.instantiateTypeLevelParams us) (b.instantiateTypeLevelParams vs)
    let close (l : Level) := return (← instantiateLevelMVars l).replace fun l => if l.isMVar then some .zero else none
    return (← us.mapM close, ← vs.mapM close)
  return found

/--
Choices of levels for `solution` and for `goal` that may make their types equal, likeliest first.
With `fixed`, the goal keeps its own universes.
-/
def guessLevels (solution goal : ConstantVal) (fixed : Bool) : JudgeM (List (List Level × List Level)) := do
  if solution.levelParams.isEmpty && (fixed || goal.levelParams.isEmpty) then
    return [([], goal.levelParams.map .param)]
  let own := goal.levelParams.map Level.param
  let byName := solution.levelParams.map fun u => if goal.levelParams.contains u then .param u else .zero
  let byPosition := solution.levelParams.mapIdx fun i _ => own.getD i .zero
  return ((← unifyLevels solution goal fixed).toList ++ [(byName, own), (byPosition, own)]).eraseDups

end Lemmata
