import Lemmata.Engine.Elaborate

/-!
Untrusted: finds the goals at a place in a file that has been elaborated.
-/

namespace Lemmata
open Lean Elab

/-- Lines count from 1 and columns from 0, as in messages. -/
structure Place where
  line : Nat
  column : Option Nat
  deriving FromJson

/-- The goals at one time that Lean came by. It comes by a tactic under `all_goals` once for each goal. -/
structure Visit where
  context : ContextInfo
  goals : List MVarId

structure Site where
  position : String.Pos.Raw
  visits : Array Visit
  /-- The `sorry` that stands there, if one does. -/
  hole? : Option Syntax := none

/-- The outermost nodes that are `wanted`. -/
partial def infosIn (wanted : ContextInfo → Info → Bool) (tree : InfoTree) (context? : Option ContextInfo := none)
    (found : Array (ContextInfo × Info) := #[]) : Array (ContextInfo × Info) :=
  match tree with
  | .context part tree => infosIn wanted tree (part.mergeIntoOuter? context?) found
  | .hole _ => found
  | .node info children =>
    match context?.filter (wanted · info) with
    | some context => found.push (context, info)
    | none => children.foldl (init := found) fun found child => infosIn wanted child (info.updateContext? context?) found

def isHole (info : Info) : Bool :=
  [``Parser.Tactic.tacticSorry, ``Parser.Tactic.tacticAdmit, ``Parser.Term.sorry].contains info.stx.getKind
    && info matches .ofTacticInfo _ | .ofTermInfo _

def isWrittenTactic (context : ContextInfo) (info : Info) : Bool :=
  info matches .ofTacticInfo _ && info.stx.getHeadInfo matches .original ..
    && (Parser.getParserCategory? context.env `tactic).any (·.kinds.contains info.stx.getKind)

def visitOf (context : ContextInfo) (info : Info) (isAfter := false) : IO Visit := do
  match info with
  | .ofTacticInfo tactic =>
    if isAfter then return ⟨{ context with mctx := tactic.mctxAfter }, tactic.goalsAfter⟩
    return ⟨{ context with mctx := tactic.mctxBefore }, tactic.goalsBefore⟩
  | .ofTermInfo term =>
    context.runMetaM term.lctx <| Meta.withLocalInstances (term.lctx.decls.toList.filterMap id) do
      let goal ← Meta.mkFreshExprSyntheticOpaqueMVar (← instantiateMVars (← term.expectedType?.getDM (Meta.inferType term.expr)))
      return ⟨{ context with mctx := ← getMCtx, ngen := ← getNGen }, [goal.mvarId!]⟩
  | _ => return ⟨context, []⟩

/-- Before the first of the nodes that are `wanted`. -/
def firstSite? (trees : Array InfoTree) (wanted : ContextInfo → Info → Bool) : IO (Option Site) := do
  let found := trees.foldl (init := #[]) fun found tree => infosIn (fun c i => i.pos?.isSome && wanted c i) tree none found
  let some (_, first) := found.getMax? (fun a b => b.2.pos?.get! < a.2.pos?.get!) | return none
  let visits ← (found.filter (·.2.pos? == first.pos?)).mapM fun (context, info) => visitOf context info
  return some { position := first.pos?.get!, visits, hole? := if isHole first then some first.stx else none }

/-- What an editor shows with its cursor there. -/
def cursorSite? (trees : Array InfoTree) (fileMap : FileMap) (position : String.Pos.Raw) : IO (Option Site) := do
  let mut visits ← (trees.flatMap (·.goalsAt? fileMap position |>.toArray)).mapM fun found =>
    visitOf found.ctxInfo (.ofTacticInfo found.tacticInfo) found.useAfter
  if visits.isEmpty then
    visits ← (trees.filterMap (·.termGoalAt? position)).mapM fun found => visitOf found.ctx found.info
  return if visits.isEmpty then none else some { position, visits }

/-- With no place, the first `sorry`. With no column, before the first tactic of that line. -/
def siteAt? (trees : Array InfoTree) (fileMap : FileMap) (place? : Option Place) : IO (Option Site) := do
  let some { line, column } := place? | firstSite? trees fun _ info => isHole info
  let start := fileMap.ofPosition ⟨line, 0⟩
  let stop := fileMap.source.pos! start |>.find '\n' |>.offset
  let trees := treesBetween trees start stop
  let isOnLine (info : Info) := info.pos?.any fun position => start ≤ position && position ≤ stop
  let cursor := min stop (column.elim stop (fileMap.ofPosition ⟨line, ·⟩))
  let searches :=
    if column.isSome then [
      firstSite? trees fun _ info => isHole info && info.contains cursor,
      firstSite? trees fun context info => isWrittenTactic context info && info.pos? == cursor]
    else [
      firstSite? trees fun context info => isWrittenTactic context info && isOnLine info,
      firstSite? trees fun _ info => isHole info && isOnLine info]
  (searches ++ [cursorSite? trees fileMap cursor]).findSomeM? id

def Site.goals (site : Site) (fileMap : FileMap) : IO (Array Goal) := do
  let { line, column } := fileMap.toPosition site.position
  site.visits.flatMapM fun visit => visit.goals.toArray.mapM fun goal => do
    return { line, column, goal := toString (← visit.context.runMetaM {} (Meta.ppGoal goal)) }

end Lemmata
