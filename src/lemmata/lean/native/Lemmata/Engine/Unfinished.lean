import Lemmata.Engine.Wrap

/-!
Untrusted: after an edit, replaces the term of a proof that has an error or a `sorry` by a bare `sorry`.
Lean reuses the tactics before the edit, but would compact and check their whole term again.
-/

namespace Lemmata
open Lean Elab Tactic

initialize dropsUnfinishedRef : IO.Ref Bool ← IO.mkRef false

/-- One pass over a large term, where `hasSorry` and `hasSyntheticSorry` would take two. -/
def sorriesIn (proof : Expr) : Array Expr := runST fun σ => do
  let found : ST.Ref σ (Array Expr) ← ST.mkRef #[]
  proof.forEachWhere (·.isSorry) (fun gap => found.modify (·.push gap)) (stopWhenVisited := true)
  found.get

def dropIfUnfinished (root : MVarId) (block : Syntax) : TacticM Unit := root.withContext do
  -- Only a theorem is elaborated on a branch of its own. What a definition means may depend on its term.
  unless (← getEnv).asyncPrefix?.isSome && (← root.isAssigned) && (← getThe Term.State).letRecsToLift.isEmpty do return
  -- Lean has yet to say whether a recursive proof terminates.
  let isNamed (name : Name) := (block.find? (·.getId.eraseMacroScopes.components.any (name.components.getLast? == ·))).isSome
  if (← getLCtx).any fun decl => decl.isAuxDecl && isNamed decl.userName then return
  let proof ← instantiateMVars (.mvar root)
  let hasGoals := !(← getUnsolvedGoals).isEmpty
  let gaps := sorriesIn proof
  unless hasGoals || (!proof.hasExprMVar && !gaps.isEmpty) do return
  root.assign (← Meta.mkLabeledSorry (← root.getType) (hasGoals || gaps.any (·.isSyntheticSorry)) (unique := true))

/-- An option of our own, which marks the blocks inside a proof's outermost one. -/
def inProof := `lemmata.inProof

initialize wrapTactic ``Parser.Tactic.tacticSeq fun run stx => do
  let isOutermost := (← readThe Term.Context).tacSnap?.isSome && !(← getOptions).contains inProof
  unless isOutermost && (← dropsUnfinishedRef.get) do return ← run stx
  let goals ← getGoals
  withTheReader Core.Context (fun context => { context with options := context.options.set inProof true }) (run stx)
  if let [root] := goals then dropIfUnfinished root stx

end Lemmata
