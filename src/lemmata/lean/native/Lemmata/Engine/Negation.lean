import Lemmata.Engine.Elaborate
import Lemmata.Engine.Split.Print

/-!
Untrusted: derives a statement's plain negation from a `solution` that has the negation pushed in. The result is
source text, which is judged with the rest of the file.

It is a tableau that uses each formula once. It knows logic and the opposites of a few relations, and proves no
mathematics, so a `solution` that says something else is of no use to it.
-/

namespace Lemmata.Negation
open Lean Elab Meta

/-- A proof of `False`, as text. -/
abbrev Refutation := TermElabM (Option String)

structure Fact where
  name : String
  type : Expr

/-- What is known on a branch. -/
structure Branch where
  facts : List Fact := []
  /-- The names of the objects that exist. -/
  witnesses : Array String := #[]
  /-- Disjunctions and implications that have not been used. -/
  forks : List Fact := []
  /-- Universal formulas that have not been used. -/
  universals : List Fact := []

/-- Each gives another form of an atom. One that the library does not have is passed over. -/
def rephrasings : List String := [
  "Nat.not_le.mpr", "Nat.not_lt.mp", "Int.not_le.mpr", "Int.not_lt.mp", "Std.not_le_of_gt", "Std.not_lt.mp",
  "not_le_of_gt", "le_of_not_gt", "Eq.symm", "ne_true_of_eq_false", "Bool.of_not_eq_true", "Nat.ne_of_gt"]

def usesName (text name : String) : Bool := (text.split (!·.isAlphanum)).any (·.toString == name)

def binder (name body : String) : String := if usesName body name then name else "_"

def freshName (stem : String) : MetaM String := return s!"{stem}{(← getLCtx).numIndices}"

def assuming (stem : String) (type : Expr) (next : Fact → Expr → Refutation) : Refutation := do
  let name ← freshName stem
  withLocalDeclD (.mkSimple name) type (next { name, type })

/-- The type of `text`, if it elaborates. -/
def typeOf? (text : String) : TermElabM (Option Expr) := do
  let .ok stx := Parser.runParserCategory (← getEnv) `term text | return none
  observing? <| Term.withoutErrToSorry do
    let term ← instantiateMVars (← Term.withSynthesize (Term.elabTerm stx none))
    guard !term.hasExprMVar
    Core.betaReduce (← instantiateMVars (← inferType term))

/-- Names `text` for `next`, and leaves it out again if `next` makes no use of it. -/
def having (text : String) (type : Expr) (next : Fact → Refutation) : Refutation :=
  assuming "h" type fun fact _ => do
    let some rest ← next fact | return none
    return if usesName rest fact.name then s!"have {fact.name} := {text};\n{rest}" else rest

def inferring (text : String) (next : Fact → Refutation) : Refutation := do
  let some type ← typeOf? text | return none
  having text type next

def negated? (type : Expr) : MetaM (Option Expr) := do
  let .forallE _ domain body _ ← whnf type | return none
  return if body.isFalse && (← isProp domain) then domain else none

/-- Closes the branch if `fact` is the opposite of one that it has. -/
def clash? (fact : Fact) (branch : Branch) : Refutation := do
  if fact.type.isFalse then return fact.name
  for other in branch.facts do
    for (denial, claim) in [(fact, other), (other, fact)] do
      let some denied ← negated? denial.type | continue
      if ← isDefEq denied claim.type then return s!"@{denial.name} @{claim.name}"
  return none

/-- The lemma that moves a negation into this formula. -/
def pusher? (formula : Expr) : Option String :=
  if formula.isForall then "Classical.not_forall" else
  [(``Exists, "not_exists"), (``And, "not_and"), (``Or, "not_or"), (``Iff, "Classical.not_iff")].lookup
    formula.getAppFn.constName

/-- Joins two cases. One that does without its assumption is enough alone. -/
def byCases (left right : Expr) (go : Fact → Refutation) (join : Fact × String → Fact × String → String) :
    Refutation :=
  assuming "h" left fun first _ => do
    let some one ← go first | return none
    unless usesName one first.name do return one
    assuming "h" right fun second _ => do
      let some other ← go second | return none
      return if usesName other second.name then join (first, one) (second, other) else other

def indented (text : String) : String := "\n  " ++ text.replace "\n" "\n  "

mutual

/-- Takes `fact` apart as far as that needs no choice. -/
partial def add (fact : Fact) (branch : Branch) (next : Branch → Refutation) : Refutation := do
  if let some closed ← clash? fact branch then return closed
  let branch := { branch with facts := fact :: branch.facts }
  let h := s!"@{fact.name}"
  let both (left right : String) :=
    inferring left fun first => add first branch fun branch => inferring right (add · branch next)
  let formula ← whnf fact.type
  if let some inner ← negated? formula then
    let some lemma := pusher? (← whnf inner) | return ← rephrase fact rephrasings branch next
    return ← inferring s!"@Iff.mp _ _ {lemma} {h}" fun pushed =>
      -- `a → ¬b` is a fork, and `∀ x, ¬p x` a universal, so this ends.
      add pushed branch next
  match_expr formula with
  | And _ _ => both s!"@And.left _ _ {h}" s!"@And.right _ _ {h}"
  | Iff _ _ => both s!"@Iff.mp _ _ {h}" s!"@Iff.mpr _ _ {h}"
  | Or _ _ => next { branch with forks := branch.forks ++ [fact] }
  | Exists domain property =>
    let isProof ← isProp domain
    assuming (if isProof then "h" else "x") domain fun witness x => assuming "h" (property.beta #[x]) fun inner _ => do
      let rest ← if isProof then add witness branch (add inner · next)
        else add inner { branch with witnesses := branch.witnesses.push witness.name } next
      return rest.map fun rest => s!"Exists.elim {h} fun {binder witness.name rest} {binder inner.name rest} =>\n{rest}"
  | _ =>
    let .forallE _ domain .. := formula | rephrase fact rephrasings branch next
    if ← isProp domain then next { branch with forks := branch.forks ++ [fact] }
    else next { branch with universals := fact :: branch.universals }

partial def rephrase (atom : Fact) (lemmas : List String) (branch : Branch) (next : Branch → Refutation) :
    Refutation := do
  let lemma :: others := lemmas | next branch
  let text := s!"{lemma} @{atom.name}"
  let some type ← typeOf? text | rephrase atom others branch next
  having text type fun fact => do
    if let some closed ← clash? fact branch then return closed
    rephrase atom others { branch with facts := fact :: branch.facts } next

/-- Splits on a fork, or else tries each universal at each witness. -/
partial def close (branch : Branch) : Refutation := do
  if let fork :: forks := branch.forks then
    let go := (add · { branch with forks } close)
    let case (fact : Fact) (rest : String) := s!"(fun {fact.name} =>{indented rest})"
    match ← whnf fork.type with
    | .forallE _ premise conclusion _ =>
      -- Any proof of the premise serves a conclusion that depends on it.
      return ← withLocalDeclD `_ premise fun proof =>
        byCases (mkNot premise) (conclusion.instantiate1 proof) go fun (denial, one) (fact, other) =>
          s!"have {fact.name} := @{fork.name} (@Classical.byContradiction _ {case denial one});\n{other}"
    | formula =>
      return ← byCases formula.appFn!.appArg! formula.appArg! go fun (left, one) (right, other) =>
        s!"Or.elim @{fork.name} {case left one} {case right other}"
  for universal in branch.universals do
    let universals := branch.universals.filter (·.name != universal.name)
    for witness in branch.witnesses.push "inferInstance" do
      let saved ← Term.saveState
      -- The witnesses are likeliest to be used in their order.
      let witnesses := if branch.witnesses.contains witness then (branch.witnesses.erase witness).push witness else branch.witnesses
      let argument := if witness == "inferInstance" then witness else s!"@{witness}"
      let found ← inferring s!"@{universal.name} {argument}" (add · { branch with universals, witnesses } close)
      if found.isSome then return found
      saved.restore
  return none

end

/-- The theorem to append. Its statement is read in `destination`. -/
def derivation? (statement solution : ConstantInfo) (destination : Split.Destination) : TermElabM (Option String) := do
  let claimed := statement.instantiateTypeLevelParams (← mkFreshLevelMVarsFor statement)
  let zeros := solution.levelParams.map fun _ => Level.zero
  let universes := if zeros.isEmpty then "" else ".{" ++ ", ".intercalate (zeros.map toString) ++ "}"
  let body? ← having s!"@_root_.solution{universes}" (solution.instantiateTypeLevelParams zeros) fun pushed =>
    withLocalDeclD `claim claimed fun _ => add pushed {} (add { name := "claim", type := claimed } · close)
  let some body := body?.filter fun body => usesName body "solution" && usesName body "claim" | return none
  let type := mkNot <| (← instantiateMVars claimed).replaceLevel fun level => if level.isMVar then some .zero else none
  let plain ← Split.inlined (← getEnv) (statement.name.isPrefixOf <| privateToUserName ·.name) type
  return (← Split.wordingOf? type plain destination).map fun { preface, signature } =>
    s!"{preface}theorem _root_.{derivedName}{signature} := fun claim =>{indented body}\n"

/-- `file` has the imports of `text`, and the statement `name`. -/
def derive (file : Opened) (text : String) (name : Name) : IO (Option String) := do
  let input := Parser.mkInputContext text file.input.fileName
  let (_, parser, _) ← parseHeader input
  let opts := Elab.async.set file.commands.scopes.head!.opts false
  -- Only the type of `solution` matters here, so errors do not, and proofs are not run again.
  let commands := Command.mkState file.commands.env {} (opts.setBool `debug.byAsSorry true)
  let env := (← IO.processCommands input parser commands).commandState.env
  let some statement := env.find? name | return none
  let some solution := findSolution env (ownConstants env) >>= env.find? | return none
  let destination := { env := file.commands.env, opts, name := `solution }
  let act := tryCatchRuntimeEx (derivation? statement solution destination) fun _ => return none
  let context := { fileName := "", fileMap := default, options := opts, maxHeartbeats := 20000 * 1000 }
  return (← act.run'.toIO context { env }).1

end Lemmata.Negation
