import Lean.Server.InfoUtils
import Lean.Util.ForEachExprWhere

/-!
Finds a file's holes: where each `sorry` is written, and the goals that it closed.
-/

namespace Lemmata.Split
open Lean Elab

/-- A `sorry` as it is written. -/
structure Site where
  isTactic : Bool
  /-- Whether an application needs parentheses here. -/
  isTight : Bool
  /-- The name of the innermost `have` around it that has one. -/
  haveName : Option String

/-- Syntax in which a term is fenced off by other tokens. -/
def roomyKinds : List SyntaxNodeKind := [
  ``Parser.Command.declValSimple, ``Parser.Term.letIdDecl, ``Parser.Term.letPatDecl, ``Parser.Term.fromTerm,
  ``Parser.Term.matchAlt, ``Parser.Term.basicFun, ``Parser.Term.paren, ``Parser.Term.typeAscription,
  ``Parser.Term.anonymousCtor, ``Parser.Term.structInstFieldDef, ``Parser.Tactic.exact, ``Parser.Tactic.obtain,
  ``calcStep, ``calcFirstStep]

/-- The name that `stx` binds, if it is the declaration of a `have` or a `let`. -/
def boundName? (stx : Syntax) : Option String :=
  if stx.isOfKind ``Parser.Term.letIdDecl || stx.isOfKind ``Parser.Term.letEqnsDecl then
    match stx[0][0].getId with
    | .str .anonymous name => if name == "this" then none else some name
    | _ => none
  else none

partial def sitesIn (stx : Syntax) (parent : SyntaxNodeKind := .anonymous) (haveName : Option String := none) :
    StateM (Std.HashMap Syntax.Range Site) Unit := do
  let isTactic := stx.isOfKind ``Parser.Tactic.tacticSorry || stx.isOfKind ``Parser.Tactic.tacticAdmit
  if isTactic || stx.isOfKind ``Parser.Term.sorry then
    if let some range := stx.getRange? then
      modify (·.insert range { isTactic, haveName, isTight := !roomyKinds.contains parent })
  else
    stx.getArgs.forM (sitesIn · (if stx.isOfKind nullKind then parent else stx.getKind) (boundName? stx <|> haveName))

/-- One goal that a `sorry` closed. -/
structure Hole where
  range : Syntax.Range
  /-- With all that elaboration went on to learn about its metavariables. -/
  term : TermInfo
  context : ContextInfo
  /-- The innermost tactic around it. -/
  tactic? : Option TacticInfo
  /-- Whether that tactic left metavariables in its goal. -/
  isUnsettled : Bool

def settle (term : TermInfo) (mctx : MetavarContext) : TermInfo :=
  let instantiate (e : Expr) := if e.hasMVar then (instantiateMVarsCore mctx e).1 else e
  let lctx := term.lctx.foldl (init := term.lctx) fun lctx decl => lctx.modifyLocalDecl decl.fvarId fun
    | .cdecl index id name type info kind => .cdecl index id name (instantiate type) info kind
    | .ldecl index id name type value nondep kind =>
      .ldecl index id name (instantiate type) (instantiate value) nondep kind
  { term with lctx, expr := instantiate term.expr }

/-- `contexts` are those around `tree`, innermost first. Outer ones know more, except for what `simp` rolls back. -/
partial def holesIn (tree : InfoTree) (contexts : List ContextInfo := []) (tactic? : Option TacticInfo := none) :
    StateM (Array Hole) Unit := do
  match tree with
  | .context inner tree => holesIn tree ((inner.mergeIntoOuter? contexts.head?).toList ++ contexts) tactic?
  | .node info children =>
    if let (.ofTermInfo term, context :: _, some range) := (info, contexts, info.stx.getRange?) then
      if term.stx.isOfKind ``Parser.Term.sorry then
        let isUnsettled := tactic?.any fun tactic => (instantiateMVarsCore tactic.mctxAfter term.expr).1.hasExprMVar
        return ← modify (·.push { range, context, tactic?, isUnsettled, term := contexts.foldl (settle · ·.mctx) term })
    let tactic? := if let .ofTacticInfo tactic := info then some tactic else tactic?
    children.forM (holesIn · contexts tactic?)
  | .hole _ => return

/-- Whether Lean may have put the `sorry` under a `fun {x} =>`, which it does not do for a `by` or an `@`. -/
def Hole.isUnderImplicit (hole : Hole) (site : Site) : Bool :=
  hole.term.lctx.lastDecl.any fun last =>
    let goal? := hole.tactic?.bind fun tactic => tactic.goalsBefore.head? >>= tactic.mctxBefore.findDecl?
    let isNew := goal?.elim (!site.isTactic) (!·.lctx.contains last.fvarId)
    isNew && last.userName.hasMacroScopes && !last.binderInfo.isExplicit

/-- What tells one `sorry` from another in a finished term. -/
def labelOf? (e : Expr) : Option Expr :=
  if e.isAppOfArity ``sorryAx 3 then e.appArg! else none

def labelsIn (constants : Array ConstantInfo) : IO (Std.HashSet Expr) := do
  let labels ← IO.mkRef {}
  for info in constants do
    for e in #[info.type] ++ (info.value? (allowOpaque := true)).toArray do
      e.forEachWhere (labelOf? · |>.isSome) fun e => labels.modify (·.insert e.appArg!)
  labels.get

/-- A tactic that was tried and undone leaves its holes in the info trees, and not in any declaration. -/
def Hole.isAmong (hole : Hole) (labels : Std.HashSet Expr) : Bool :=
  let rec label? : Expr → Option Expr
    | .lam _ _ body _ | .mdata _ body => label? body
    | e => e.getSorry? >>= labelOf?
  (label? hole.term.expr).all labels.contains

end Lemmata.Split
