import Lemmata.Judge.Hints

/-!
Trusted: decides whether an export proves, or disproves, a registered statement.
-/

namespace Lemmata
open Lean

structure ProofRequest where
  module : String
  /-- The registered modules that the file imports, directly or not. -/
  imports : Array String
  /-- The module of the statement. -/
  target : String
  /-- What to try, in order: `false` for a proof, `true` for a disproof. -/
  negations : List Bool
  deriving FromJson

structure Acceptance where
  disproof : Bool
  /-- The modules of the statements that it uses. -/
  children : Array String
  deriving ToJson

def goalOf (statement : ConstantVal) (negated : Bool) : ConstantVal :=
  if negated then { statement with type := mkNot statement.type } else statement

/--
The theorem `name`, which the kernel has accepted, that `solution` has the statement's type at all of
its universes; or if `negated`, the type's negation at some choice of them.
-/
def conclude? (name : Name) (solution statement : ConstantVal) (negated : Bool) : JudgeM (Option TheoremVal) := do
  let goal := goalOf statement negated
  for (solutionLevels, goalLevels) in ← guessLevels solution goal (fixed := !negated) do
    let type := if negated then goal.instantiateTypeLevelParams goalLevels else goal.type
    let claim : TheoremVal := { name, levelParams := goal.levelParams, type, value := .const solution.name solutionLevels }
    match Compat.addChecked (← get).env (.thmDecl claim) with
    | .ok _ => return claim
    | .error (.declTypeMismatch ..) => continue
    | .error e => rejectKernel solution.name #[] e
  return none

def solutionOf (candidate : Export) : JudgeM ConstantVal := do
  let some name := candidate.solution? | reject "no_solution"
  if candidate.omitted.contains name then reject "unsafe" name
  let some solution := (← get).env.find? name | reject "no_solution"
  return solution.toConstantVal

def judgeProof (request : ProofRequest) (bytes : ByteArray) : JudgeM Acceptance := do
  load request.target
  let some statement := (← get).statements[request.target]? | throwThe IO.Error (.userError "no statement")
  let solution ← solutionOf (← replay bytes request.module request.imports)
  let children ← statementsUsed ((constantsIn #[statement.type]).push solution.name)
  if children.contains request.target then reject "uses_target" statement.name
  for negated in request.negations do
    if (← conclude? (privateRoot.num 0) solution statement negated).isSome then
      return { disproof := negated, children }
  let goal := goalOf statement (request.negations.headD false)
  reject "wrong_type" (detail := s!"  solution: {← spellOut solution.type}\n  needed:   {← spellOut goal.type}")

end Lemmata
