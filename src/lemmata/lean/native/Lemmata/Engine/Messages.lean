import Lean

/-!
A file's messages, and the goals that an editor would show at its errors and its `sorry`s.
-/

namespace Lemmata
open Lean Elab

structure Note where
  severity : String
  line : Nat
  column : Nat
  text : String
  goal : String := ""
  deriving ToJson

structure Goal where
  line : Nat
  column : Nat
  goal : String
  deriving ToJson, BEq, Hashable

/-- Where the command of this tree starts and ends. -/
partial def rangeOf? : InfoTree → Option Syntax.Range
  | .context _ tree => rangeOf? tree
  | .node info _ => info.stx.getRange?
  | .hole _ => none

/-- The trees of the commands that have text between these two positions. -/
def treesBetween (trees : Array InfoTree) (start stop : String.Pos.Raw) : Array InfoTree :=
  let begun := trees.filter fun tree => (rangeOf? tree).all (·.start ≤ stop)
  -- The space after a command belongs to it.
  let first := (begun.findIdx? fun tree => (rangeOf? tree).all (start ≤ ·.start)).getD begun.size
  begun.extract (first - 1)

/-- The goal before the innermost tactic that starts at `position`. -/
def goalAt (trees : PersistentArray InfoTree) (position : String.Pos.Raw) : IO String := do
  let found := (treesBetween trees.toArray position position).foldl (init := none) fun found tree =>
    tree.foldInfo (init := found) fun context info found => match info with
      | .ofTacticInfo t => if info.pos? == position && !t.goalsBefore.isEmpty then some (context, t) else found
      | _ => found
  let some (context, tactic) := found | return ""
  return toString (← { context with mctx := tactic.mctxBefore }.ppGoals (tactic.goalsBefore.take 1))

def notesOf (log : MessageLog) (trees : PersistentArray InfoTree) (fileMap : FileMap) : IO (Array Note) := do
  let mut notes := #[]
  let mut errors := 0
  for message in log.toArray do
    if message.isSilent then continue
    let body ← message.data.toString
    let text := (if message.caption.isEmpty then body else s!"{message.caption}:\n{body}").trimAscii.copy
    let mut goal := ""
    if message.severity == .error then
      errors := errors + 1
      -- Each search reads the whole command's tree.
      if errors ≤ 10 && !text.contains '⊢' then goal ← goalAt trees (fileMap.ofPosition message.pos)
    let severity := if message.severity == .information then "info" else message.severity.toString
    notes := notes.push { severity, line := message.pos.line, column := message.pos.column, text, goal }
  return notes

/-- The tactics `sorry` and `admit` expand to the term, so the term is all that has to be found. -/
def sorryGoals (fileMap : FileMap) (command : InfoTree) : IO (Array Goal) := do
  let holes := command.foldInfo (init := #[]) fun context info holes => match info with
    | .ofTermInfo t => if t.stx.isOfKind ``Parser.Term.sorry then holes.push (context, t) else holes
    | _ => holes
  let mut goals := #[]
  let mut seen : Std.HashSet Goal := {}
  for (context, hole) in holes do
    let some position := hole.stx.getPos? | continue
    let text ← context.runMetaM hole.lctx do
      Meta.ppGoal (← Meta.mkFreshExprMVar (← instantiateMVars (← Meta.inferType hole.expr))).mvarId!
    let { line, column } := fileMap.toPosition position
    let goal : Goal := { line, column, goal := toString text }
    unless seen.contains goal do goals := goals.push goal
    seen := seen.insert goal
  return goals

end Lemmata
