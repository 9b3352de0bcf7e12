import Lemmata.Engine.Probe.Evaluate

/-! Values that hypotheses determine, which no small sample would hit: by a definition, a recurrence or equations. -/

namespace Lemmata.Probe
open Lean Meta

/-! ## Definitions -/

/-- Reads `∀ xs, conditions → left = right`, or the same with `↔`. -/
def asEquation {α} (hypothesis : Expr) (read : (xs conditions : Array Expr) → (left right : Expr) → MetaM (Option α)) :
    MetaM (Option α) :=
  forallTelescope hypothesis fun binders body => do
    let some (left, right) := body.eq?.map (·.2) <|> body.iff? | return none
    let proofs ← binders.filterM (isProof ·)
    if proofs.any (·.occurs right) then return none
    let (xs, conditions) := (binders.filter (!proofs.contains ·), ← proofs.mapM (inferType ·))
    [(left, right), (right, left)].findSomeM? fun (left, right) => read xs conditions left right

/-- From `∀ x, f x = …`, perhaps in cases, or from `∀ x, x ∈ s ↔ …`. A finite set is looked for below `bound`. -/
def explicit? (target : Expr) (hypotheses : List Expr) (bound : Nat) : MetaM (Option Expr) :=
  hypotheses.foldrM (init := none) fun hypothesis later => (· <|> later) <$> asEquation hypothesis fun xs conditions left right => do
    if target.occurs right || conditions.any target.occurs then return none
    if let (``Membership.mem, #[_, _, _, set, x]) := left.getAppFnArgs then
      unless set == target && xs == #[x] && conditions.isEmpty do return none
      let property ← mkLambdaFVars xs right
      let finite := do mkAppOptM `Finset.filter #[none, property, none, ← mkAppM `Finset.range #[mkNatLit bound]]
      return ← [mkAppM `Set.ofPred #[property], mkAppM `setOf #[property], finite].findSomeM? fun make => observing? do
        let set ← make
        guard (← isDefEq (← inferType set) (← inferType target))
        return set
    let arguments := left.getAppArgs
    unless left.getAppFn == target && arguments.size == xs.size && xs.all arguments.contains do return none
    let cases? ← later.bindM fun later => observing? do
      guard !conditions.isEmpty
      mkAppM ``ite #[mkAndN conditions.toList, right, later.beta arguments]
    mkLambdaFVars arguments (cases?.getD right)

/-- From `∀ n, f (n + 1) = …` or `∀ n, f (n + 2) = …`, and the first values. One that is not given is 1. -/
def recurrence? (target : Expr) (hypotheses : List Expr) : MetaM (Option Expr) := do
  let given ← hypotheses.filterMapM (asEquation · fun xs _ left right =>
    return if xs.isEmpty && left.isApp && left.appFn! == target && !target.occurs right then left.appArg!.nat?.map (·, right) else none)
  hypotheses.findSomeM? (asEquation · fun xs _ left right => observing? do
    let #[n] := xs | failure
    let shift? (e : Expr) : Option Nat := do
      let .app f index := e | none
      guard (f == target)
      if index == n then return 0
      let (``HAdd.hAdd, #[_, _, _, _, m, k]) := index.getAppFnArgs | none
      if m == n then k.nat? else none
    let some depth := (shift? left).filter fun k => k == 1 || k == 2 | failure
    let type ← inferType left
    let first (i : Nat) := (given.lookup i).getDM (mkNumeral type 1)
    -- The recursion carries the last `depth` values.
    let start ← if depth == 1 then first 0 else mkAppM ``Prod.mk #[← first 0, ← first 1]
    let state ← inferType start
    let step ← withLocalDeclD `last state fun last => do
      let earlier ← if depth == 1 then pure #[last] else #[``Prod.fst, ``Prod.snd].mapM (mkAppM · #[last])
      let next ← (given.filter (·.1 ≥ depth)).foldlM (init := right.replace (shift? · >>= (earlier[·]?))) fun next (i, value) => do
        mkAppM ``ite #[← mkEq n (mkNatLit (i - depth)), value, next]
      guard !target.occurs next
      let kept ← if depth == 1 then pure next else mkAppM ``Prod.mk #[earlier[1]!, next]
      mkLambdaFVars #[n, last] kept
    let carried ← mkAppOptM ``Nat.rec #[mkLambda `_ .default (mkConst ``Nat) state, start, step, n]
    let value ← if depth == 1 then pure carried else mkAppM ``Prod.fst #[carried]
    mkLambdaFVars #[n] value)

def definition? (target : Expr) (hypotheses : List Expr) : M (Option Expr) := do
  let hypotheses := hypotheses.filter target.occurs
  let bound := (← read).literals.foldl max 32 + 1
  attempt do
    if let some value ← explicit? target hypotheses bound then return value
    recurrence? target hypotheses

/-! ## Equations -/

def dot (a b : Array Float) : Float := (a.zipWith (· * ·) b).foldl (· + ·) 0

/-- `a + factor * b`. -/
def plus (a : Array Float) (factor : Float) (b : Array Float) : Array Float := a.zipWith (· + factor * ·) b

/-- A root of all the equations, by Newton's method. -/
def root? (equations : List Expr) (unknowns : Array Expr) (start : Array Float) : M (Option (Array Float)) := do
  let residual (equation : Expr) (point : Array Float) : M Float :=
    StateRefT'.run' (s := .ofArray (unknowns.zip point)) do
      return difference (← valueOf equation.appFn!.appArg!) (← valueOf equation.appArg!)
  let mut point := start
  for _ in [0:40] do
    let gaps ← equations.mapM (residual · point)
    if gaps.all (·.abs < 1e-12) then return point
    unless gaps.all (·.isFinite) do return none
    -- Each row is made orthogonal to those before it, so that a step along it undoes none of theirs.
    let mut rows : Array (Array Float) := #[]
    let mut step := point.map fun _ => 0
    for equation in equations, gap in gaps do
      let slope ← point.mapIdxM fun i _ => return ((← residual equation (point.modify i (· + 1e-5))) - gap) / 1e-5
      let row := rows.foldl (fun row other => plus row (-dot row other / dot other other) other) slope
      if dot row row > 1e-10 * dot slope slope then
        step := plus step (-(gap + dot slope step) / dot row row) row
        rows := rows.push row
    if rows.isEmpty then return none
    point := plus point 1 step
  return none

def asFraction? (x : Float) (isWhole : Bool) : Option String :=
  (List.range' 1 (if isWhole then 1 else 1000)).findSome? fun denominator => do
    let scaled := x * denominator.toFloat
    guard ((scaled - scaled.round).abs < 1e-5)
    let numerator := scaled.round.toInt64.toInt
    return if denominator > 1 then s!"({numerator} / {denominator})" else if numerator < 0 then s!"({numerator})" else s!"{numerator}"

/-- The values of `target` that the equations among `hypotheses` leave, if there are enough of them. -/
def roots (target type : Expr) (hypotheses : List Expr) : M (Array Sample) := do
  let isNumber (type : Expr) := isWhole type || isFractional type
  let equations := hypotheses.filter fun hypothesis => hypothesis.eq?.any (isNumber ·.1)
  let unknowns := (equations.foldl collectFVars {}).fvarIds.map Expr.fvar
  unless isNumber type && unknowns.contains target && unknowns.size ≤ equations.length do return #[]
  unless (← get).solutions.contains equations do
    let found ← [1.3, -7.1, 41.7].filterMapM fun seed =>
      attempt (root? equations unknowns (unknowns.mapIdx fun i _ => seed * (1 + i.toFloat / 3)))
    modify fun memory => { memory with solutions := memory.solutions.insert equations (found.map (.ofArray <| unknowns.zip ·)) }
  allOf (((← get).solutions.getD equations []).filterMap (·[target]? >>= (asFraction? · (isWhole type)))) type

end Lemmata.Probe
