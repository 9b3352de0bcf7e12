import Lemmata.Engine.Probe.Search
import Lemmata.Engine.Split.Print

/-! Writes the proof that a case is a counterexample. It follows the guesses through the logic, and leaves the rest to tactics. -/

namespace Lemmata.Probe
open Lean Meta

abbrev Proof := OptionT M String

/-- For some constants, the lemmas that evaluate them. Those that the library lacks are left out. -/
def expansions : List (Name × List Name) := [
  (`Finset.sum, [`Finset.sum_range_succ, `Finset.sum_Icc_succ_top, `Finset.sum_Ico_succ_top, `Fin.sum_univ_succ]),
  (`Finset.prod, [`Finset.prod_range_succ, `Finset.prod_Icc_succ_top, `Fin.prod_univ_succ]),
  (`Nat.factorial, [`Nat.factorial]), (`Nat.choose, [`Nat.choose]), (`Set, [`Set.ext_iff, `Set.subset_def]),
  (`Complex, [`Complex.ext_iff]), (`abs, [`abs_of_nonneg, `abs_of_nonpos])]

def byStockTactic (formula : Expr) : Proof := OptionT.mk do
  if let some known := (← get).proofs[formula]? then return known
  let listed (names : Array Name) := if names.isEmpty then "" else s!" [{", ".intercalate (names.toList.map toString)}]"
  let definitions := (← read).definitions
  let env ← getEnv
  let used := formula.getUsedConstants ++ definitions.flatMap fun name => ((env.find? name).bind (·.value?)).elim #[] (·.getUsedConstants)
  let expanding := (expansions.filter (used.contains ·.1)).flatMap (·.2)
  let lemmas := listed (definitions ++ expanding.filter env.contains)
  let quantified := [
    s!"(repeat intro _); (try simp{lemmas} at *) <;> omega",
    "intro d h; have := Nat.le_of_dvd (by decide) h; revert h; revert d; decide",
    s!"(repeat intro _); (try norm_num{lemmas} at *) <;> nlinarith", "intros; positivity"]
  let shape ← whnf formula
  let isQuantified := (formula.find? (·.isForall)).isSome || shape.isForall && !shape.isArrow
  let tactics := ["intros; with_reducible rfl", "omega", s!"norm_num{lemmas}", s!"simp{lemmas}", "intros; rfl", "repeat constructor", "nofun"]
    ++ (if isQuantified then quantified else []) ++ [s!"(repeat intro _); grind{listed definitions}"]
  let found := (← firstOf? (tactics.map (s!"(by {·})")) formula).map (·.text)
  unless ← isLate do modify fun memory => { memory with proofs := memory.proofs.insert formula found }
  return found

/-- Gives a sample its text, if it has none. -/
def written (sample : Sample) (type : Expr) : OptionT M Sample := OptionT.mk do
  unless sample.text.isEmpty do return sample
  Split.styles.findSomeM? fun style => attempt do
    let shown := (← withOptions (fun _ => style) (ppExpr sample.value)).pretty (10 ^ 6)
    let some read ← firstOf? [if shown.all Char.isAlphanum then shown else s!"({shown})"] type | return none
    return if ← isDefEq read.value sample.value then read else none

/-- Tactics do not unroll a recurrence at a numeral, so that is done for them. -/
def byTactic (formula : Expr) : Proof := do
  let unrolled ← OptionT.mk <| attempt <| some <$> Meta.transform formula (pre := fun e => do
    let isProjection := e.isAppOfArity ``Prod.fst 3 || e.isAppOfArity ``Prod.snd 3
    unless !e.hasFVar && (if isProjection then e.appArg! else e).isAppOfArity ``Nat.rec 4 do return .continue
    let redex ← if isProjection then unfoldDefinition e else pure e
    let reduced ← whnfCore redex
    return if reduced == e then .continue else .visit reduced)
  if unrolled == formula then byStockTactic formula
  else
    -- The recursor leaves raw literals, whose casts do not read back.
    let unrolled := unrolled.replace fun e =>
      if e.isAppOf ``OfNat.ofNat || e.isAppOf ``OfScientific.ofScientific then e else e.rawNatLit?.map mkNatLit
    return s!"(show {(← written ⟨"", unrolled⟩ (.sort 0)).text} from {← byStockTactic unrolled})"

def Case.samples (case : Case) : List Sample := case.variables.toList.filterMap (·.chosen)

/-- How many likely cases of an inner quantifier get a try. -/
def innerTries := 2

/-- Runs `use` on the first `tries` cases whose goals get the guess `wanted`. -/
def tryCases {α} (case : Case) (size tries : Nat) (wanted : Option Bool) (use : Case → OptionT M α) : OptionT M α := OptionT.mk do
  let left ← IO.mkRef tries
  Option.join <$> findCase case size fun case holds => do
    if holds != wanted then return none
    let found ← (use case).run
    left.modify (· - 1)
    return if found.isSome || (← left.get) == 0 then some found else none

def expect (formula : Expr) (truth : Bool) : OptionT M Unit := do guard ((← guess formula) != some !truth)

def byKernel (formula : Expr) (truth : Bool) : Proof := do
  guard ((← attempt (decided? formula)) == some truth)
  return "(by decide +kernel)"

mutual

partial def prove (formula : Expr) : Proof := do
  let formula ← Core.betaReduce formula.cleanupAnnotations
  expect formula true
  byKernel formula true <|> proveParts formula <|> byTactic formula

partial def proveParts (formula : Expr) : Proof := do
  let shape ← whnf formula
  match_expr shape with
  | And a b => return s!"⟨{← prove a}, {← prove b}⟩"
  | Iff a b => return s!"⟨{← prove (← mkArrow a b)}, {← prove (← mkArrow b a)}⟩"
  | Or a b => (s!"(Or.inl {·})") <$> prove a <|> (s!"(Or.inr {·})") <$> prove b
  | Exists _ _ =>
    OptionT.mk <| withCase (← denialOf shape) fun case _ =>
      (tryCases case (innerSize case) innerTries false (witnesses shape ·.samples)).run
  | _ =>
    let some (a, b) := shape.arrow? | failure
    guard (← isProp a)
    (s!"(fun h => absurd @h {·})") <$> refute a <|> (s!"(fun _ => {·})") <$> prove b

/-- A proof of `∃ x y, p` from values for its variables. -/
partial def witnesses (formula : Expr) (samples : List Sample) : Proof := do
  let_expr Exists domain property := formula.cleanupAnnotations | prove formula
  let (sample, samples) ← argument domain samples
  return s!"⟨{sample.text}, {← witnesses (property.beta #[sample.value]) samples}⟩"

/-- For a hypothesis a proof, and for a variable the next of `samples`. -/
partial def argument (type : Expr) (samples : List Sample) : OptionT M (Sample × List Sample) := do
  if ← isHypothesis type then return (⟨← prove type, ← mkSorry type false⟩, samples)
  let sample :: samples := samples | failure
  return (← written sample type, samples)

partial def refute (formula : Expr) : Proof := do
  let formula ← Core.betaReduce formula.cleanupAnnotations
  if formula.isFalse then return "id"
  expect formula false
  byKernel formula false <|> refuteParts formula <|> byTactic (mkNot formula)

partial def refuteParts (formula : Expr) : Proof := do
  let through (step : String) (consequence : Expr) : Proof := return s!"(fun h => absurd ({step} @h) {← refute consequence})"
  let shape ← whnf formula
  match_expr shape with
  | And a b => through "@And.left _ _" a <|> through "@And.right _ _" b
  | Iff a b => through "@Iff.mp _ _" (← mkArrow a b) <|> through "@Iff.mpr _ _" (← mkArrow b a)
  | Or a b => return s!"(not_or_intro {← refute a} {← refute b})"
  | Exists _ property =>
    let everywhere ← lambdaBoundedTelescope (← etaExpand property) 1 fun x body => mkForallFVars x (mkNot body)
    return s!"(not_exists.mpr {← byTactic everywhere})"
  | Eq type a b =>
    if type.isProp then through "Iff.of_eq" (mkIff a b)
    else through (if type.isAppOf `Set then "Set.ext_iff.mp" else "congrFun") (← OptionT.mk (pointwise? shape))
  | _ =>
    guard shape.isForall
    OptionT.mk <| withCase shape fun case binders =>
      (tryCases case (innerSize case) innerTries false fun case => return s!"({(← refuteAt shape binders case).1})").run

/-- A refutation of a formula with so many binders, and its variables' values, such as `n = 8`. -/
partial def refuteAt (formula : Expr) (binders : Nat) (case : Case) : OptionT M (String × Array String) := do
  let mut (rest, samples, application, values) := (formula, case.samples, "@claim", #[])
  for _ in [0:binders] do
    let .forallE name domain body _ ← whnf rest | failure
    let (sample, others) ← argument domain.cleanupAnnotations samples
    if others.length < samples.length && (← isClass? domain).isNone then
      values := values.push s!"{name.eraseMacroScopes} = {sample.text}"
    (rest, samples, application) := (body.instantiateBetaRevRange 0 1 #[sample.value], others, s!"{application} {sample.text}")
  return (s!"fun claim => absurd ({application}) {← refute rest}", values)

end

end Lemmata.Probe
