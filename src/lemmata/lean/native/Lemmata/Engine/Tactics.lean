import Lemmata.Engine.Commands

/-!
Untrusted: the goals before and after each tactic of a file's theorems, as training data.
-/

namespace Lemmata
open Lean Elab

structure TacticStep where
  tactic : String
  state_before : String
  state_after : String
  deriving ToJson

structure TracedDeclaration where
  name : String
  /-- Line and column, both from 1. -/
  start : Nat × Nat
  «end» : Nat × Nat
  tactics : Array TacticStep
  deriving ToJson

/-- The tactics that are written as the items of a block, each before those nested in it. -/
partial def writtenTactics (stx : Syntax) : Array Syntax :=
  let items (list : Syntax) := list.getSepArgs.flatMap fun item => #[item] ++ writtenTactics item
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then items stx[0]
  else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then items stx[1]
  else stx.getArgs.flatMap writtenTactics

/-- Without the indentation of its first line, so that it parses on its own. -/
def tacticText (stx : Syntax) (fileMap : FileMap) : String :=
  let column := (fileMap.toPosition ⟨startOf stx⟩).column
  let lines := (String.Pos.Raw.extract fileMap.source ⟨startOf stx⟩ ⟨stopOf stx⟩).splitOn "\n"
  let dedent (line : String) := (line.drop (min column (line.toList.takeWhile (· == ' ')).length)).copy
  "\n".intercalate (lines.map dedent)

def showGoals (context : ContextInfo) (mctx : MetavarContext) (goals : List MVarId) : IO String := do
  if goals.isEmpty then return "no goals"
  { context with mctx }.runMetaM {} do
    return "\n\n".intercalate (← goals.mapM fun goal => return toString (← Meta.ppGoal goal))

abbrev Runs := Std.HashMap (Nat × Nat × Name) (Array (ContextInfo × TacticInfo))

def placeOf (stx : Syntax) : Nat × Nat × Name := (startOf stx, stopOf stx, stx.getKind)

/-- Each time that a tactic ran. One under `all_goals` runs many times; a macro's expansion is no new run. -/
partial def runsIn (runs : Runs) (context? : Option ContextInfo) (inside : List (Nat × Nat × Name)) : InfoTree → Runs
  | .context part tree => runsIn runs (part.mergeIntoOuter? context?) inside tree
  | .hole _ => runs
  | .node info children =>
    let (runs, inside) := match info, context? with
      | .ofTacticInfo tactic, some context =>
        let place := placeOf tactic.stx
        if inside.contains place then (runs, inside)
        else (runs.alter place fun old => (old.getD #[]).push (context, tactic), place :: inside)
      | _, _ => (runs, inside)
    children.foldl (init := runs) fun runs => runsIn runs (info.updateContext? context?) inside

def stepsOf (declaration : Syntax) (runs : Runs) (fileMap : FileMap) : IO (Array TacticStep) := do
  let mut steps := #[]
  let mut seen : Std.HashSet (String × String × String) := {}
  for stx in writtenTactics declaration do
    for (context, run) in runs.getD (placeOf stx) #[] do
      let tactic := tacticText stx fileMap
      let before ← showGoals context run.mctxBefore run.goalsBefore
      let after ← showGoals context run.mctxAfter run.goalsAfter
      unless run.goalsBefore.isEmpty || before == after || seen.contains (tactic, before, after) do
        seen := seen.insert (tactic, before, after)
        steps := steps.push { tactic, state_before := before, state_after := after }
  return steps

def traceTactics (file : Opened) : IO (Array TracedDeclaration) := do
  let fileMap := file.input.fileMap
  let position (offset : Nat) := let { line, column } := fileMap.toPosition ⟨offset⟩; (line, column + 1)
  let ((traced, _), _) ← foldCommands file (#[], ({} : Std.HashSet Name)) fun (traced, known) step => do
    let { env, messages, infoState, .. } := step.after
    if messages.hasErrors then throw (.userError (← firstError messages))
    let made := newConstants env known
    let runs := infoState.trees.foldl (runsIn · none [] ·) {}
    let theorems ← (nodesOf isDeclaration step.stx).filterMapM fun stx =>
      ((declaredBy stx made env fileMap).filter (·.isTheorem)).mapM fun info => return {
        name := toString (privateToUserName info.name), tactics := ← stepsOf stx runs fileMap
        start := position (startOf stx), «end» := position (stopOf stx) : TracedDeclaration }
    return (traced ++ theorems, known.insertMany (made.map (·.name)))
  return traced

end Lemmata
