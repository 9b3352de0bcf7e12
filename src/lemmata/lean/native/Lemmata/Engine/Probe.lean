import Lemmata.Engine.Elaborate
import Lemmata.Engine.Probe.Prove

/-!
Untrusted: looks for a cheap way to settle a new statement. What it finds is source text, which is then
judged like anyone's.
-/

namespace Lemmata.Probe
open Lean Elab Meta

def solvers : List String :=
  ["rfl", "omega", "decide", "simp_all", "grind", "norm_num", "linarith", "nlinarith", "positivity", "aesop"]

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

/-- The case that `plausible` reports, if it is imported. It proves nothing, so only its values are of use. -/
def plausibleCase? (type : Expr) (case : Case) : M (Option Case) := attempt (heartbeats := 50000) do
  let .ok stx := Parser.runParserCategory (← getEnv) `term "by plausible (config := { randomSeed := some 0 })" | return none
  let report ← liftM (m := TermElabM) <| withoutModifyingState <| withLCtx {} #[] <| Term.withoutErrToSorry do
    try Term.withSynthesize (Term.elabTermEnsuringType stx type) *> pure "" catch error => error.toMessageData.toString
  let reported := (report.splitOn "\n").filterMap fun line => match line.splitOn " := " with
    | name :: value@(_ :: _) => some (name, " := ".intercalate value)
    | _ => none
  let mut case := case
  let mut isUsed := false
  for x in case.variables do
    let some text := reported.lookup (toString (← x.self.fvarId!.getUserName)) | continue
    let some sample ← firstOf? [if text.all Char.isAlphanum then text else s!"({text})"] x.type | continue
    (case, isUsed) := (case.choose x.self sample, true)
  return if isUsed then case else none

/-- Where a search for a counterexample looks. -/
inductive Source
  /-- Among the samples, where the goal seems to be false. -/
  | refuted
  | plausible
  /-- Among the samples, where the goal cannot be evaluated. -/
  | unevaluated

/-- The search ends at the context's deadline. The proof of a likely case may go on until `lastMoment`. -/
def disproof? (source : Source) (lastMoment : Nat) (statement : ConstantInfo) (destination : Split.Destination) :
    M (Option Lead) := do
  -- `Type u` holds `Nat` at 0, and `Sort u` at 1.
  let types := [Level.zero, .one].map (fun l => statement.instantiateTypeLevelParams (statement.levelParams.map fun _ => l))
  types.eraseDups.findSomeM? fun type => withCase type fun case binders => OptionT.run do
    modify ({ · with fuel := if source matches .refuted then 20000 else 1000 })
    let case ← if source matches .plausible then OptionT.mk (plausibleCase? type case) else pure case
    let wanted := if source matches .unevaluated then none else some false
    tryCases case (size := 1100) (tries := 8) wanted fun case => OptionT.mk <| withReader ({ · with deadline := lastMoment }) do
      modify fun memory => { memory with fuel := max memory.fuel 1000 }
      let some (proof, values) ← attempt (refuteAt type binders case).run 50000 | return none
      leadOf? "counterexample" (", ".intercalate values.toList) proof (mkNot type) destination

def proof? (kind opening : String) (statement : ConstantInfo) (destination : Split.Destination) : M (Option Lead) := do
  let some tactic ← solvers.findM? fun tactic => return (← termOf? s!"by {opening}; {tactic}" statement.type).isSome | return none
  leadOf? kind tactic s!"by {opening}; {tactic}" statement.type destination

/-- A statement that concludes `False` is meant to have contradictory hypotheses. -/
def canBeVacuous (type : Expr) : MetaM Bool :=
  forallTelescope type fun binders goal => pure (!goal.isFalse) <&&> binders.anyM isProof

/-- The workspace's constants that `e` unfolds to, added to `found`. -/
partial def reached (env : Environment) (own : NameSet) (e : Expr) (found : NameSet := {}) : NameSet :=
  e.foldConsts found fun name found =>
    if found.contains name || !own.contains name then found
    else ((env.find? name).bind (·.value?)).elim (found.insert name) (reached env own · (found.insert name))

def contextFor (file : Opened) (statement : ConstantInfo) : MetaM Context := do
  let env ← getEnv
  let own := (env.header.moduleNames.zip env.header.moduleData).flatMap fun (module, data) =>
    if file.setup.registered.contains module then data.constants else #[]
  let used := reached env (.ofArray (own.map (·.name))) statement.type
  let definitions ← own.filterM fun info =>
    pure (info.isDefinition && used.contains info.name && !info.name.isInternalDetail && !isAuxRecursor env info.name
      && !env.isProjectionFn info.name) <&&> notM (Meta.isInstance info.name)
  let literals ← IO.mkRef #[]
  statement.type.forEach fun e => e.rawNatLit?.forM fun n => literals.modify (·.push n)
  return {
    statement := statement.name, deadline := 0, definitions := definitions.map (·.name)
    types := own.filter (fun info => info.isInductive && !isClass env info.name) |>.map (·.name)
    literals := (← literals.get).filter fun n => 5 < n && n ≤ 10000 }

/-- The file must import the statement `name`. -/
def probe (file : Opened) (name : Name) (milliseconds : Nat) : IO (List Lead) := do
  let env := file.commands.env
  let some statement := env.find? name | throw (.userError s!"{name} is not imported")
  let opts := Elab.async.set file.commands.scopes.head!.opts false
  let destination := { env, opts, name := `solution }
  let start ← IO.monoMsNow
  let disproof (source : Source) := disproof? source (start + milliseconds) statement destination
  -- Each comes with the percentage of the time by which it must end, so it also gets what those before it have left.
  let questions : List (Nat × M (Option Lead)) := [
    (35, disproof .refuted),
    (60, do if ← canBeVacuous statement.type then proof? "contradictory" "intros; exfalso" statement destination else pure none),
    (80, proof? "trivial" "intros" statement destination),
    (90, disproof .plausible),
    (100, disproof .unevaluated)]
  let act : TermElabM (Option Lead) := do
    let context ← contextFor file statement
    StateRefT'.run' (s := {}) <| questions.findSomeM? fun (share, question) =>
      attempt question (heartbeats := 0) { context with deadline := start + milliseconds * share / 100 }
  let context := { fileName := "", fileMap := default, options := opts, maxHeartbeats := 0 }
  return (← (act.run' { declName? := `solution }).toIO context { env }).1.toList

end Lemmata.Probe
