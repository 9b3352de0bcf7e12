import Lean

/-! What the parts of a probe share: a deadline, what they have worked out, and a way to try a term. -/

namespace Lemmata.Probe
open Lean Elab Meta

/-- A value for a variable. -/
structure Sample where
  /-- Fit to be an argument. It is empty for a value that a hypothesis defines, which is printed only if it is needed. -/
  text : String
  value : Expr
  deriving Inhabited

structure Context where
  /-- The statement is imported, and may be a simp lemma, so a proof could be circular. -/
  statement : Name
  /-- In milliseconds of `IO.monoMsNow`. -/
  deadline : Nat
  /-- The workspace's definitions that the statement unfolds to. -/
  definitions : Array Name
  /-- The workspace's inductive types and structures. -/
  types : Array Name
  /-- The numbers that the statement mentions. -/
  literals : Array Nat
  /-- How many of the statement's inner quantifiers are being sampled. -/
  depth : Nat := 0

structure Memory where
  samples : Std.HashMap Expr (Array Sample) := {}
  /-- For a relation without its last arguments, the function that gives its `Decidable` instance. -/
  deciders : Std.HashMap Expr (Option Expr) := {}
  truths : Std.HashMap Expr (Option Bool) := {}
  /-- For some equations, the values of their unknowns in each solution. -/
  solutions : Std.HashMap (List Expr) (List (Std.HashMap Expr Float)) := {}
  proofs : Std.HashMap Expr (Option String) := {}
  /-- How many more values may be tried. It ends the search early on a true statement that is quick to evaluate. -/
  fuel : Nat := 0

abbrev M := ReaderT Context (StateRefT Memory TermElabM)

def isLate : M Bool := return (← IO.monoMsNow) > (← read).deadline

/-- Gives nothing if `act` fails, or takes long. -/
def attempt {α} (act : M (Option α)) (heartbeats := 10000) : M (Option α) := do
  if ← isLate then return none
  withTheReader Core.Context ({ · with maxHeartbeats := heartbeats * 1000 }) <| withCurrHeartbeats <|
    tryCatchRuntimeEx act fun _ => return none

/-- `text` as a closed term of `type`. A name or a tactic that the library does not have fails like any other. -/
def termOf? (text : String) (type : Expr) : M (Option Expr) := do
  let .ok stx := Parser.runParserCategory (← getEnv) `term text | return none
  let statement := (← read).statement
  let saved ← Term.saveState
  let found ← attempt <| liftM (m := TermElabM) <| withLCtx {} #[] <| Term.withoutErrToSorry do
    Core.resetMessageLog
    let term ← instantiateMVars (← Term.withSynthesize (Term.elabTermEnsuringType stx type))
    if (← Core.getMessageLog).hasErrors then return none
    return if term.hasSorry || term.hasMVar || term.getUsedConstants.contains statement then none else some term
  if found.isNone then saved.restore
  return found

def firstOf? (texts : List String) (type : Expr) : M (Option Sample) :=
  texts.findSomeM? fun text => return (← termOf? text type).map (⟨text, ·⟩)

def allOf (texts : List String) (type : Expr) : M (Array Sample) :=
  texts.eraseDups.toArray.filterMapM fun text => firstOf? [text] type

end Lemmata.Probe
