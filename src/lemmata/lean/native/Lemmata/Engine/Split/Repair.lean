import Lean

/-!
Proposes edits that put a `sorry` where a file has a failing step or an unsolved goal, and keep as much of the
proof as they can. Lean stops a block at its first failure, so the edited file may show further errors.
-/

namespace Lemmata.Split
open Lean Elab

/-- Positions are a line and a column. -/
structure Edit where
  start : Nat × Nat
  stop : Nat × Nat
  text : String
  /-- Where the error is that it deals with. -/
  origin : Nat × Nat
  deriving ToJson

/-- The edits for one error. -/
structure Repair where
  /-- The text that it replaces or wraps. -/
  covers : Syntax.Range
  edits : Array (Syntax.Range × String)

/-- An error, and the file that it is in. -/
structure Failure where
  position : String.Pos.Raw
  isUnsolved : Bool
  lacksAlternative : Bool
  trees : Array InfoTree
  fileMap : FileMap

def replacing (range : Syntax.Range) (text : String) : Repair := { covers := range, edits := #[(range, text)] }

/-- The children that have text, with lists and optional parts spliced in. -/
partial def partsOf (stx : Syntax) : Array Syntax :=
  stx.getArgs.flatMap fun part =>
    if part.isOfKind nullKind || part.isOfKind groupKind then partsOf part
    else if part.getRange?.isSome || part.isOfKind ``Parser.Tactic.tacticSeq then #[part] else #[]

/-- The tactics of a sequence. Empty for any other syntax. -/
partial def stepsOf (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``Parser.Tactic.tacticSeq then stepsOf stx[0]
  else if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then stx[0].getSepArgs
  else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then stx[1].getSepArgs
  else #[]

/-- One node for each time that Lean elaborated `stx`. Under `all_goals` that is once for each goal. -/
partial def visitsIn (stx : Syntax) (tree : InfoTree) (context? : Option ContextInfo := none) :
    StateM (Array (ContextInfo × Info)) Unit := do
  match tree with
  | .context inner tree => visitsIn stx tree (inner.mergeIntoOuter? context?)
  | .node info children =>
    match context?.filter fun _ => info.stx.getKind == stx.getKind && info.stx.getRange? == stx.getRange? with
    | some context => modify (·.push (context, info))
    | none => children.forM (visitsIn stx · context?)
  | .hole _ => return

def Failure.visits (failure : Failure) (stx : Syntax) : Array (ContextInfo × Info) :=
  ((failure.trees.forM (visitsIn stx)).run #[]).2

def Failure.runs (failure : Failure) (tactic : Syntax) : Array TacticInfo :=
  (failure.visits tactic).filterMap fun | (_, .ofTacticInfo info) => some info | _ => none

def Failure.isIn (failure : Failure) (stx : Syntax) : Bool := stx.getRange?.any (·.contains failure.position)

/-- A new line, indented to where `stx` starts. -/
def Failure.lineFor (failure : Failure) (stx : Syntax) : String :=
  "\n".pushn ' ' (stx.getPos?.elim 0 (failure.fileMap.toPosition · |>.column))

/-- The tactic that leaves none of the goals, given how many each run has. -/
def closing (goals : Array Nat) : String := if !goals.isEmpty && goals.all (· == 1) then "sorry" else "all_goals sorry"

/-- Tactics that close one goal or fail, so that the steps after them are meant for other goals. -/
def finishers : List String := [
  "aesop", "assumption", "bv_omega", "calc", "contradiction", "decide", "exact", "exact_mod_cast", "grind", "lia",
  "linarith", "linear_combination", "nlinarith", "omega", "positivity", "rfl", "ring", "simpa", "tauto", "trivial"]

/-- Replaces a failing tactic, and those of `rest` that count on it. `previous?` is the step before it. -/
def Failure.repairStep (failure : Failure) (step : Syntax) (previous? : Option Syntax) (rest : Array Syntax)
    (isUnderFirst : Bool) : Option Repair := do
  let own ← step.getRange?
  let toEnd : Syntax.Range := ⟨own.start, ← (rest.back?.getD step).getTailPos?⟩
  let goals := (failure.runs step).map (·.goalsBefore.length)
  if goals.size > 1 && !isUnderFirst then
    -- It may work for some of the goals that it is run on.
    let edits := #[(⟨own.start, own.start⟩, "(first | ("), (⟨toEnd.stop, toEnd.stop⟩, s!") | {closing goals})")]
    return { covers := toEnd, edits }
  if goals == #[0] then
    return (previous?.bind (·.getTailPos?)).elim (replacing toEnd "skip") fun stop => replacing ⟨stop, toEnd.stop⟩ ""
  if goals.any (· > 1) && !rest.isEmpty && finishers.contains step[0].getAtomVal then
    return replacing own "sorry"
  return replacing toEnd (closing goals)

/-- Adds a last step to the block of `stx`, which is a `by`, a `·`, a `case` or the like. -/
def Failure.repairBlock (failure : Failure) (stx : Syntax) : Option Repair := do
  let parts := partsOf stx
  let block ← if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then some stx else
    parts.back?.filter fun part => part.isOfKind ``Parser.Tactic.tacticSeq && !failure.isIn part
  let steps := stepsOf block
  let some last := steps.back? | (parts.pop.back? >>= (·.getTailPos?)).map fun stop => replacing ⟨stop, stop⟩ " sorry"
  let goals := (failure.runs last).map (·.goalsAfter.length)
  guard (goals.any (· > 0))
  let stop ← last.getTailPos?
  return replacing ⟨stop, stop⟩ (failure.lineFor steps[0]! ++ closing goals)

/-- Adds an alternative for the cases that `step`, a `cases` or an `induction`, leaves out. -/
def Failure.repairAlternatives (failure : Failure) (step : Syntax) : Option Repair := do
  let alternatives ← (partsOf step).find? (·.isOfKind ``Parser.Tactic.inductionAlts)
  let last ← (partsOf alternatives).back?
  let stop ← last.getTailPos?
  return replacing ⟨stop, stop⟩ (failure.lineFor last ++ "| _ => sorry")

def Failure.isProof (failure : Failure) (term : Syntax) : IO Bool :=
  (failure.visits term).anyM fun (context, info) => do
    let (lctx, type?) := match info with
      | .ofTermInfo info => (info.lctx, info.expectedType?)
      | .ofPartialTermInfo info => (info.lctx, info.expectedType?)
      | _ => ({}, none)
    let some type := type? | return false
    try context.runMetaM lctx (Meta.isProp type) catch _ => return false

/--
Whether `term`, a child of `parent`, stands for something that the author has spelled out. An argument does not:
if the wrong lemma is applied, what it asks for may be false.
-/
def Failure.isStated (failure : Failure) (parent term : Syntax) : IO Bool := do
  let parts := partsOf parent
  let isLast := parts.size > 1 && parts.back?.any (·.getRange? == term.getRange?)
  let isAny (kinds : List SyntaxNodeKind) := kinds.contains parent.getKind
  if isAny [``Parser.Term.letIdDecl, ``Parser.Term.letPatDecl, ``Parser.Tactic.obtain] then
    return isLast && parts.any fun part => part.isOfKind ``Parser.Term.typeSpec || part.isToken ":"
  if isAny [``calcStep, ``calcFirstStep, ``Parser.Term.fromTerm, ``Parser.Command.declValSimple] then
    return isLast
  if isAny [``Parser.Term.matchAlt, ``Parser.Term.basicFun, ``Parser.Term.structInstFieldDef] then
    return isLast && (← failure.isProof term)
  pure (isAny [``Parser.Term.anonymousCtor, ``Parser.Term.typeAscription]) <&&> failure.isProof term

/-- The repair of the smallest part of `stx` that holds the error and can be replaced. -/
partial def Failure.repairIn (failure : Failure) (stx : Syntax) (isUnderFirst := false) : IO (Option Repair) := do
  let isUnderFirst := isUnderFirst || stx.isOfKind ``Parser.Tactic.first
  let some part := (partsOf stx).find? failure.isIn | return none
  if let some repair ← failure.repairIn part isUnderFirst then return some repair
  if let (true, some repair) := (failure.isUnsolved, failure.repairBlock stx) then return some repair
  if let (true, some repair) := (failure.lacksAlternative, failure.repairAlternatives stx) then return some repair
  let steps := stepsOf stx
  if let some index := steps.findIdx? failure.isIn then
    return failure.repairStep steps[index]! (steps.extract 0 index).back? (steps.extract (index + 1)) isUnderFirst
  if stx[1].isToken "<;>" && failure.isIn stx[2] then
    return failure.repairStep stx[2] none #[] isUnderFirst
  if part.isAtom || !(← failure.isStated stx part) then return none
  return part.getRange?.map (replacing · "sorry")

/-- The edits for as many of the errors in `log` as can be repaired at once. A command that did not parse gets none. -/
def repairsOf (log : MessageLog) (commands : Array Syntax) (trees : Array InfoTree) (fileMap : FileMap) :
    IO (Array Edit) := do
  let failures : Array Failure ← (log.toArray.filter (·.severity == .error)).mapM fun message => do
    return {
      position := fileMap.ofPosition message.pos, trees, fileMap
      isUnsolved := message.data.hasTag (· == `Tactic.unsolvedGoals)
      lacksAlternative := (← message.data.toString).endsWith "has not been provided" }
  let place (position : String.Pos.Raw) := let { line, column } := fileMap.toPosition position; (line, column)
  let mut chosen : Array (Failure × Repair) := #[]
  -- Goals may be unsolved only because a step has failed, so the steps come first.
  for failure in failures.filter (!·.isUnsolved) ++ failures.filter (·.isUnsolved) do
    let some command := commands.find? fun command => failure.isIn command && !command.hasMissing | continue
    let some repair ← failure.repairIn command | continue
    let overlaps := chosen.any fun (other, earlier) =>
      other.position == failure.position || earlier.covers.contains failure.position
        || repair.covers.contains other.position
    unless overlaps do chosen := chosen.push (failure, repair)
  return chosen.flatMap fun (failure, repair) => repair.edits.map fun (range, text) =>
    { start := place range.start, stop := place range.stop, text, origin := place failure.position }

end Lemmata.Split
