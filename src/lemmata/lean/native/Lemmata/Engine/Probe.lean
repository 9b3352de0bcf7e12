import Lemmata.Engine.Elaborate
import Lemmata.Engine.Split.Print

/-!
Untrusted: looks for a cheap way to settle a new statement. What it finds is source text, which is then
judged like anyone's.
-/

namespace Lemmata.Probe
open Lean Elab Meta

structure Context where
  /-- The statement is imported, and may be a simp lemma, so a proof could be circular. -/
  statement : Name
  /-- In milliseconds of `IO.monoMsNow`. -/
  deadline : Nat

abbrev M := ReaderT Context TermElabM

def isLate : M Bool := return (← IO.monoMsNow) > (← read).deadline

/-- `text` as a term of `type`. A tactic that the library does not have fails like any other. -/
def termOf? (text : String) (type : Expr) : M (Option Expr) := do
  if ← isLate then return none
  let .ok stx := Parser.runParserCategory (← getEnv) `term text | return none
  let statement := (← read).statement
  let attempt : TermElabM (Option Expr) := withCurrHeartbeats <| Term.withoutErrToSorry do
    let term ← instantiateMVars (← Term.withSynthesize (Term.elabTermEnsuringType stx type))
    return if term.hasSorry || term.hasMVar || term.getUsedConstants.contains statement then none else term
  let saved ← Term.saveState
  let found ← tryCatchRuntimeEx attempt fun _ => return none
  if found.isNone then saved.restore
  return found

def firstOf? (texts : List String) (type : Expr) : M (Option (String × Expr)) :=
  texts.findSomeM? fun text => return (← termOf? text type).map (text, ·)

def evaluators : List String := ["by decide", "by omega", "by simp", "by norm_num"]
def solvers : List String := ["rfl", "omega", "decide", "simp_all", "grind", "norm_num", "linarith", "positivity", "aesop"]

/-- Small values, simplest first. Those of another type fail to elaborate, and are dropped. -/
def samples : List String :=
  ["Nat", "Bool", "Int", "Empty", "False", "True", "false", "true", "0", "1", "2", "(-1)", "[]", "[0]", "none", "(some 0)",
   "\"\"", "\"a\"", "(0, 0)", "(0, 1)", "(1, 0)", "id", "(fun _ => 0)", "(fun n => n + 1)", "[0, 1]", "[1, 0]", "[0, 0]"]
    ++ (List.range' 3 14).map toString ++ ["(-2)", "(-3)", "(1 / 2)", "100"]

structure Counterexample where
  /-- One for each binder. -/
  arguments : Array String := #[]
  /-- Such as `n = 8`. -/
  values : Array String := #[]
  refutation : String := ""

abbrev SearchM := StateRefT (Std.HashMap Expr (Array (String × Expr))) M

def samplesOf (type : Expr) : SearchM (Array (String × Expr)) := do
  if let some known := (← get)[type]? then return known
  let found ← samples.toArray.filterMapM fun text => return (← termOf? text type).map (text, ·)
  modify (·.insert type found)
  return found

/-- Tries the choices whose places among the samples add up to `size`. -/
partial def search (type : Expr) (size : Nat) (found : Counterexample) : SearchM (Option Counterexample) := do
  if ← isLate then return none
  let .forallE name domain body info := type.cleanupAnnotations.headBeta
    | if size > 0 then return none
      return (← firstOf? evaluators (mkNot type)).map fun (text, _) => { found with refutation := text }
  if info.isInstImplicit || (← isProp domain) then
    let some (text, value) ← firstOf? (if info.isInstImplicit then ["inferInstance"] else evaluators) domain | return none
    return ← search (body.instantiate1 value) size { found with arguments := found.arguments.push s!"({text})" }
  for (text, value) in ← samplesOf domain, place in 0...=size do
    let chosen := { found with arguments := found.arguments.push text, values := found.values.push s!"{name.eraseMacroScopes} = {text}" }
    if let some counterexample ← search (body.instantiate1 value) (size - place) chosen then return counterexample
  return none

structure Lead where
  kind : String
  /-- The tactic, or the values. -/
  detail : String
  /-- The file, without its imports. -/
  text : String
  deriving ToJson

def leadOf? (kind detail proof : String) (type : Expr) (destination : Split.Destination) : M (Option Lead) := do
  let plain ← Split.inlined (← getEnv) ((← read).statement.isPrefixOf <| privateToUserName ·.name) type
  let wording? ← Split.wordingOf? type plain destination
  return wording?.map fun { preface, signature } => { kind, detail, text := s!"{preface}theorem solution{signature} :=\n  {proof}\n" }

def disproof? (statement : ConstantInfo) (destination : Split.Destination) : M (Option Lead) := do
  -- `Type u` holds `Nat` at 0, and `Sort u` at 1.
  let types := [Level.zero, .one].map (fun l => statement.instantiateTypeLevelParams (statement.levelParams.map fun _ => l))
  StateRefT'.run' (s := {}) do
    for size in [0:60] do
      for type in types.eraseDups do
        let some found ← search type size {} | continue
        let proof := s!"fun claim => absurd ({" ".intercalate ("@claim" :: found.arguments.toList)}) ({found.refutation})"
        return ← leadOf? "counterexample" (", ".intercalate found.values.toList) proof (mkNot type) destination
    return none

def proof? (kind opening : String) (statement : ConstantInfo) (destination : Split.Destination) : M (Option Lead) := do
  let some tactic ← solvers.findM? fun tactic => return (← termOf? s!"by {opening}; {tactic}" statement.type).isSome | return none
  leadOf? kind tactic s!"by {opening}; {tactic}" statement.type destination

/-- A statement that concludes `False` is meant to have contradictory hypotheses. -/
def canBeVacuous (type : Expr) : MetaM Bool :=
  forallTelescope type fun binders goal => pure (!goal.isFalse) <&&> binders.anyM isProof

/-- The file must import the statement `name`. Each of the three questions gets a third of `milliseconds`. -/
def probe (file : Opened) (name : Name) (milliseconds : Nat) : IO (List Lead) := do
  let env := file.commands.env
  let some statement := env.find? name | throw (.userError s!"{name} is not imported")
  let opts := Elab.async.set file.commands.scopes.head!.opts false
  let destination := { env, opts, name := `solution }
  let questions : List (M (Option Lead)) := [
    do if ← canBeVacuous statement.type then proof? "contradictory" "intros; exfalso" statement destination else pure none,
    proof? "trivial" "intros" statement destination,
    disproof? statement destination]
  let found ← questions.findSomeM? fun question => do
    let act := (question { statement := name, deadline := (← IO.monoMsNow) + milliseconds / 3 }).run' { declName? := `solution }
    let context := { fileName := "", fileMap := default, options := opts, maxHeartbeats := 10000 * 1000 }
    return (← act.toIO context { env }).1
  return found.toList

end Lemmata.Probe
