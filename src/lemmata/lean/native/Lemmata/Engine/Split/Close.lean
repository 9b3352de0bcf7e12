import Lean.Meta.Tactic.ExposeNames
import Lean.Meta.SynthInstance
import Lean.Util.CollectFVars

/-!
Closes a goal over its context. Nobody knows yet which hypotheses its proof will need, so only what
cannot matter is left out, and the statement is true exactly when the goal can be proved.
-/

namespace Lemmata.Split
open Lean Meta

/-- The local context in the form of a statement's binders, and the instances in it. -/
def asBinders : MetaM (LocalContext × LocalInstances) := do
  let mut lctx ← getLCtx
  let mut instances := #[]
  for decl in ← getLCtx do
    let type := (← instantiateMVars decl.type).cleanupAnnotations.headBeta
    let class? ← if decl.isImplementationDetail then pure none else isClass? type
    if let some className := class? then instances := instances.push { className, fvar := decl.toExpr }
    let value? ← if ← isProp type then pure none else decl.value?.mapM instantiateMVars
    lctx := lctx.modifyLocalDecl decl.fvarId fun _ => match value? with
      | some value => .ldecl decl.index decl.fvarId decl.userName type value false decl.kind
      | none => .cdecl decl.index decl.fvarId decl.userName type (class?.elim .default fun _ => .instImplicit) decl.kind
  return (lctx, instances)

def visibleDecls : MetaM (Array LocalDecl) :=
  return (← getLCtx).decls.toArray.filterMap (·.filter (!·.isImplementationDetail))

/-- Whether `decl` tells nothing that does not follow from what is before it. An `i : Fin n` tells that `0 < n`. -/
def isIdle (decl : LocalDecl) (before : Array LocalDecl) : MetaM Bool := do
  if decl.isImplementationDetail || decl.isLet then return true
  if ← isProp decl.type then
    return decl.type.isTrue || before.any fun d => d.type == decl.type && !d.isImplementationDetail
  let instances := (← getLocalInstances).filter fun inst => before.any (·.toExpr == inst.fvar)
  withLCtx (← getLCtx) instances do
    try return (← synthInstance? (← mkAppM ``Nonempty #[decl.type])).isSome catch _ => return false

/-- The declarations that a statement of `goal` has to keep, in order. With `bare`, only those that it mentions. -/
def neededFor (goal : Expr) (bare := false) : MetaM (Array LocalDecl) := do
  let mut before := (← getLCtx).decls.toArray.filterMap id
  let mut mentioned := collectFVars {} goal
  let mut kept := #[]
  while let some decl := before.back? do
    before := before.pop
    if mentioned.fvarSet.contains decl.fvarId || !(← pure bare <||> isIdle decl before) then
      kept := kept.push decl
      mentioned := (decl.value?.toArray.push decl.type).foldl collectFVars mentioned
  return kept.reverse

/-- Whether Lean would find this instance by itself, so that an application can leave it out. -/
def isInferred (decl : LocalDecl) : MetaM Bool := do
  try return (← synthInstance? decl.type).any (·.eta == decl.toExpr) catch _ => return false

end Lemmata.Split
