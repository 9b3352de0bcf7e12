import Lemmata.Engine.Probe.Samples
import Lemmata.Engine.Probe.Solve

/-! Goes through values for the variables of a universal formula, and passes over those that a hypothesis rules out. -/

namespace Lemmata.Probe
open Lean Meta

structure Variable where
  self : Expr
  type : Expr
  chosen : Option Sample := none

/-- A universal formula, with values for some of its variables. -/
structure Case where
  variables : Array Variable
  /-- Those that have not been evaluated yet. -/
  hypotheses : List Expr
  goal : Expr

def Case.choose (case : Case) (self : Expr) (sample : Sample) : Case :=
  let put (e : Expr) := if e.hasFVar then (e.abstract #[self]).instantiateBetaRevRange 0 1 #[sample.value] else e
  { hypotheses := case.hypotheses.map put, goal := put case.goal
    variables := case.variables.map fun x =>
      { x with type := put x.type, chosen := if x.self == self then sample else x.chosen.map fun s => { s with value := put s.value } } }

partial def conjuncts (formula : Expr) : List Expr :=
  let formula := formula.cleanupAnnotations
  formula.and?.elim [formula] fun (a, b) => conjuncts a ++ conjuncts b

/-- A class that is a proposition counts as a variable, whose one sample is its instance. -/
def isHypothesis (type : Expr) : MetaM Bool := isProp type <&&> Option.isNone <$> isClass? type

/-- Takes a formula apart, and puts in what its hypotheses define. Also gives the number of its binders. -/
def withCase {α} (formula : Expr) (use : Case → Nat → M α) : M α :=
  forallTelescopeReducing formula (cleanupAnnotations := true) fun binders goal => do
    let all ← binders.mapM fun self => return ({ self, type := ← inferType self } : Variable)
    let proofs ← all.filterM (isHypothesis ·.type)
    let mut case : Case := {
      goal, variables := all.filter fun x => proofs.all (·.self != x.self), hypotheses := proofs.toList.flatMap (conjuncts ·.type) }
    for proof in proofs.reverse do
      case := case.choose proof.self ⟨"", ← mkSorry proof.type false⟩
    for x in case.variables do
      if let some value ← definition? x.self case.hypotheses then case := case.choose x.self ⟨"", value⟩
    use case binders.size

/-- `∃ x y, p` as `∀ x y, ¬p`. -/
partial def denialOf (formula : Expr) : MetaM Expr := do
  let_expr Exists domain property := formula.cleanupAnnotations | return mkNot formula
  withLocalDeclD `x domain fun x => do mkForallFVars #[x] (← denialOf (property.beta #[x]))

/-- How far to go among the samples for a quantifier inside a statement. -/
def innerSize (case : Case) (depth := 0) : Nat := if depth > 0 then 4 else if case.variables.size ≤ 1 then 24 else 7

mutual

/-- Whether a closed formula seems to hold. -/
partial def guess (formula : Expr) : M (Option Bool) := do
  if let some known := (← get).truths[formula]? then return known
  let found ← attempt ((truthOf sampled formula).run' {})
  unless (← isLate) || (← get).fuel == 0 do modify fun memory => { memory with truths := memory.truths.insert formula found }
  return found

partial def sampled (formula : Expr) : M (Option Bool) := do
  unless formula.isForall do return (← sampled (← denialOf formula)).map not
  withCase formula fun case _ => do
    let isKnown ← IO.mkRef true
    let depth := (← read).depth
    let refuted ← withReader ({ · with depth := depth + 1 }) <| findCase case (innerSize case depth) fun _ holds => do
      if holds.isNone then isKnown.set false
      return if holds == some false then some () else none
    if refuted.isSome then return false
    return if (← isKnown.get) && (← get).fuel > 0 && !(← isLate) then true else none

/-- Shows `visit` each case whose hypotheses may hold, simplest first, with a guess at its goal. -/
partial def findCase {α} (case : Case) (size : Nat) (visit : Case → Option Bool → M (Option α)) : M (Option α) :=
  (List.range (size + 1)).findSomeM? (casesOfSize visit case)

/-- The choices whose places among the samples add up to `size`. -/
partial def casesOfSize {α} (visit : Case → Option Bool → M (Option α)) (case : Case) (size : Nat) : M (Option α) := do
  if (← get).fuel == 0 || (← isLate) then return none
  let (pending, closed) := case.hypotheses.partition (·.hasFVar)
  if ← closed.anyM fun hypothesis => return (← guess hypothesis) == some false then return none
  let left := case.variables.filter (·.chosen.isNone)
  let some x := left.find? (!·.type.hasFVar)
    | if size == 0 && left.isEmpty then visit case (← guess case.goal) else return none
  let samples := (← roots x.self x.type pending) ++ (← samplesOf x.type)
  for place in [(if left.size == 1 then size else 0) : size + 1] do
    let some sample := samples[place]? | break
    modify fun memory => { memory with fuel := memory.fuel - 1 }
    let found ← casesOfSize visit ({ case with hypotheses := pending }.choose x.self sample) (size - place)
    if found.isSome then return found
  return none

end

end Lemmata.Probe
