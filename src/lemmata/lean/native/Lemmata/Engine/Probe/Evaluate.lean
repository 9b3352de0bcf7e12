import Lemmata.Engine.Probe.Attempt

/-!
Guesses quickly whether a formula holds, so that tactics are run only on likely counterexamples. The kernel evaluates
what is decidable, and real numbers are taken as floats. A wrong guess costs time or a finding, and nothing else.
-/

namespace Lemmata.Probe
open Lean Meta

/-- Holds the values of the unknowns, and of the terms that have been evaluated. -/
abbrev EvalM := StateRefT (Std.HashMap Expr Float) M

/-- The value of a term that cannot be evaluated. -/
def unknown : Float := 0 / 0

def isWhole (type : Expr) : Bool := type.isConstOf ``Nat || type.isConstOf ``Int
def isFractional (type : Expr) : Bool := [``Rat, `Real, `Complex].any type.isConstOf

/-- Takes what is left after cancellation for a rounding error. -/
def difference (a b : Float) : Float := if (a - b).abs < 1e-11 * a.abs then 0 else a - b

def quotient (a b : Float) : Float := if b == 0 then 0 * a else a / b

def rounded (x : Float) : Float := if (x - x.round).abs < 1e-11 then x.round else x

/-- Functions of their last argument, with the library's values outside their domains. -/
def unaryFunction? : Name → Option (Float → Float)
  | ``Nat.cast | ``Int.cast | `Rat.cast | `Complex.ofReal => some id
  | ``Neg.neg => some (-·)
  | ``Inv.inv => some (quotient 1)
  | `abs | `Norm.norm | ``Int.natAbs => some Float.abs
  | `Int.floor => some (rounded · |>.floor)
  | `Int.ceil => some (rounded · |>.ceil)
  | `Nat.floor => some fun x => if x < 0 then 0 else (rounded x).floor
  | `Nat.ceil => some fun x => if x < 0 then 0 else (rounded x).ceil
  | `Real.sqrt => some fun x => if x < 0 then 0 else x.sqrt
  | `Real.log => some fun x => if x == 0 then 0 else x.abs.log
  | `Real.exp => some Float.exp
  | `Real.sin => some (rounded ·.sin)
  | `Real.cos => some (rounded ·.cos)
  | _ => none

/-- Operations on their last two arguments, which have this type. -/
def binaryFunction? (type : Expr) : Name → Option (Float → Float → Float)
  | ``HAdd.hAdd => some fun a b => difference a (-b)
  | ``HSub.hSub => some fun a b => if type.isConstOf ``Nat && a < b then 0 else difference a b
  | ``HMul.hMul => some (· * ·)
  | ``HDiv.hDiv => if isWhole type then none else some quotient
  | ``HPow.hPow => some Float.pow
  | ``Max.max => some fun a b => (a + b + (a - b).abs) / 2
  | ``Min.min => some fun a b => (a + b - (a - b).abs) / 2
  | _ => none

/-- One step at a time, since `whnf` would go past the operations that are known here. -/
def unfolded? (e : Expr) : MetaM (Option Expr) := do
  let reduced ← whnfCore e
  if reduced != e then return reduced else unfoldDefinition? e

/-- Whether the kernel finds, without much work, that `a` and `b` are the same Boolean. -/
def kernelAgrees (env : Environment) (a b : Expr) : Bool :=
  let bool := mkConst ``Bool
  let claim := Declaration.thmDecl {
    name := `_probe, levelParams := [], type := mkApp3 (.const ``Eq [1]) bool a b, value := mkApp2 (.const ``Eq.refl [1]) bool b }
  let outcome : Except Kernel.Exception Kernel.Environment := by
    first
    | exact env.toKernelEnv.addDeclCore 2000000 0 claim none
    | exact env.toKernelEnv.addDeclCore 2000000 claim none
  outcome.toBool

/-- An instance is looked for once for each relation, and not for each pair of values. -/
def decider? (formula : Expr) : M (Option Expr) := do
  let instanceFor (formula : Expr) := synthInstance? (mkApp (mkConst ``Decidable) formula)
  if formula.isForall || formula.isAppOf ``Exists then return ← instanceFor formula
  let parameters := (← getFunInfoNArgs formula.getAppFn formula.getAppNumArgs).paramInfo
  let count := (parameters.reverse.takeWhile fun p => p.isExplicit && !p.hasFwdDeps).size
  let (relation, arguments) := (formula.getBoundedAppFn count, formula.getBoundedAppArgs count)
  -- An instance for a predicate or a relation depends on which one it is.
  if ← arguments.anyM (isTypeFormer ·) then return ← instanceFor formula
  unless (← get).deciders.contains relation do
    let found ← forallBoundedTelescope (← inferType relation) count fun xs _ => do
      (← instanceFor (mkAppN relation xs)).mapM (mkLambdaFVars xs ·)
    modify fun memory => { memory with deciders := memory.deciders.insert relation found }
  return (← get).deciders[relation]?.join.map (·.beta arguments)

def decided? (formula : Expr) : M (Option Bool) := do
  if formula.hasFVar then return none
  let some inst ← decider? formula | return none
  let env ← getEnv
  return [true, false].find? fun answer => kernelAgrees env (mkApp2 (mkConst ``Decidable.decide) formula inst) (toExpr answer)

/-- For an equation of functions or sets, the formula that they agree everywhere. -/
def pointwise? (formula : Expr) : MetaM (Option Expr) := do
  let some (type, f, g) := formula.eq? | return none
  let .forallE name domain .. ← whnf type | return none
  withLocalDeclD name domain fun x => do
    let has (set : Expr) := mkAppM ``Membership.mem #[set, x]
    if type.isAppOf `Set then mkForallFVars #[x] (mkIff (← has f) (← has g))
    else mkForallFVars #[x] (← mkEq (f.beta #[x]) (g.beta #[x]))

partial def elementsOf (list : Expr) : MetaM (List Expr) := do
  match_expr ← withTransparency .all (whnf list) with
  | List.cons _ head tail => return head :: (← elementsOf tail)
  | List.nil _ => return []
  | Quot.mk _ _ list => elementsOf list
  | _ => throwError "not a list"

mutual

partial def valueOf (e : Expr) : EvalM Float := do
  if let some known := (← get)[e]? then return known
  checkSystem "probe"
  let value ← withIncRecDepth (newValue e.consumeMData)
  modify (·.insert e value)
  return value

partial def newValue (e : Expr) : EvalM Float := do
  if let some n := e.rawNatLit? <|> e.nat? then return n.toFloat
  let (head, arguments) := (e.getAppFn.constName, e.getAppArgs)
  if let some f := unaryFunction? head then return f (← valueOf e.appArg!)
  if let some f := arguments[0]?.bind (binaryFunction? · head) then
    return f (← valueOf e.appFn!.appArg!) (← valueOf e.appArg!)
  let terms (set f : Expr) : EvalM (List Float) := do
    (← elementsOf (.proj `Finset 0 set)).mapM fun x => valueOf (f.beta #[x])
  match head, arguments with
  | ``OfScientific.ofScientific, #[_, _, digits, sign, exponent] =>
    return (← valueOf digits) * Float.pow 10 ((if sign.isBoolTrue then -1 else 1) * (← valueOf exponent))
  | ``ite, #[_, condition, _, a, b] => (← truthOf (fun _ => pure none) condition).elim (pure unknown) (valueOf <| cond · a b)
  | `Finset.sum, #[_, _, _, set, f] => return (← terms set f).foldl (fun a b => difference a (-b)) 0
  | `Finset.prod, #[_, _, _, set, f] => return (← terms set f).foldl (· * ·) 1
  | `Real.pi, _ => return Float.acos (-1)
  | ``Nat.succ, #[n] => return (← valueOf n) + 1
  | ``Int.ofNat, #[n] => valueOf n
  | ``Int.negSucc, #[n] => return -1 - (← valueOf n)
  | _, _ =>
    if !e.hasFVar && isWhole (← inferType e) then
      let normal ← withTransparency .all (whnf e)
      if normal == e then return unknown else valueOf normal
    else (← unfolded? e).elim (pure unknown) valueOf

/-- `sampled` guesses at a quantified formula that is not decidable. -/
partial def truthOf (sampled : Expr → M (Option Bool)) (formula : Expr) : EvalM (Option Bool) := withIncRecDepth do
  let formula := formula.cleanupAnnotations.headBeta
  let truth := truthOf sampled
  let either (a b : EvalM (Option Bool)) : EvalM (Option Bool) := do
    let first ← a
    if first == some true then return true
    let second ← b
    return if second == some false then first else second
  let denial (a : EvalM (Option Bool)) := Option.map not <$> a
  let equivalence (a b : Expr) : EvalM (Option Bool) := OptionT.run do return (← OptionT.mk (truth a)) == (← OptionT.mk (truth b))
  let otherwise : EvalM (Option Bool) := do
    if let some answer ← decided? formula then return answer
    if formula.isForall || formula.isAppOf ``Exists then return ← sampled formula
    if let some everywhere ← pointwise? formula then return ← truth everywhere
    -- The workspace's types often have no `DecidableEq`.
    if let some (type, a, b) := formula.eq? then
      if type.getUsedConstants.any (← readThe Context).types.contains then return ← withTransparency .all (isDefEq a b)
    (← unfolded? formula).bindM truth
  let comparison (type a b : Expr) (holds : Float → Bool) : EvalM (Option Bool) := do
    unless isFractional type || isWhole type && formula.hasFVar do return ← otherwise
    let a ← valueOf a
    let gap := difference a (← valueOf b)
    if gap.isFinite && (gap != 0 || a.abs < 1e10) then return holds gap else decided? formula
  match_expr formula with
  | True => return true
  | False => return false
  | Not a => denial (truth a)
  | Or a b => either (truth a) (truth b)
  | And a b => denial (either (denial (truth a)) (denial (truth b)))
  | Iff a b => equivalence a b
  | Eq type a b => if type.isProp then equivalence a b else comparison type a b (· == 0)
  | Ne _ a b => denial (truth (← mkEq a b))
  | LE.le type _ a b => comparison type a b (· ≤ 0)
  | LT.lt type _ a b => comparison type a b (· < 0)
  | GE.ge type _ a b => comparison type b a (· ≤ 0)
  | GT.gt type _ a b => comparison type b a (· < 0)
  | _ =>
    let some (a, b) := formula.arrow? | otherwise
    if ← isProp a then either (denial (truth a)) (truth b) else otherwise

end

end Lemmata.Probe
