import Lean
import Lemmata.Judge.Hints

/-!
Finds and prints the places at which an old and a new term differ. It decides nothing.
-/

namespace Lemmata.Compare
open Lean Meta

/-- The kernel's word. Any failure counts as a difference. -/
def kernelEqual (a b : Expr) : MetaM Bool :=
  return Kernel.isDefEq (← getEnv) (← getLCtx) a b matches .ok true

/-- Under the names that its author wrote. -/
def printTerm (e : Expr) (inFull := false) : MetaM String := do
  let text ← withOptions (·.setBool `pp.all inFull |>.setBool `pp.fieldNotation false |>.setBool `pp.deepTerms true
    |>.setBool `pp.funBinderTypes true |>.setBool `pp.rawOnError true) (ppExpr e)
  let modules := ((constantsIn #[e]).filterMap unqualify?).toList.map (·.1) |>.eraseDups
  return modules.foldl (fun text module => text.replace s!"{qualify module .anonymous}." "") (toString text)

structure Place where
  old : String
  new : String
  deriving ToJson, BEq

def placeOf (old new : Expr) : MetaM Place := do
  let place : Place := ⟨← printTerm old, ← printTerm new⟩
  if place.old != place.new then return place
  return ⟨← printTerm old true, ← printTerm new true⟩

/-- What a helper of a registered module stands for, such as the body of a recursive definition. -/
def unfoldHelper? (e : Expr) : MetaM (Option Expr) := do
  let .const name levels := e.getAppFn | return none
  let some (.defnInfo helper) := (← getEnv).toKernelEnv.find? name | return none
  unless (unqualify? name).any (·.2.isInternalDetail) do return none
  return (helper.value.instantiateLevelParams helper.levelParams levels).beta e.getAppArgs

/-- A term can be exponentially larger than its export, so the search stops after so many places. -/
def maxPlaces : Nat := 100

/-- Collects the smallest subterms that are not `equal`. -/
partial def findPlaces (equal : Expr → Expr → MetaM Bool) (old new : Expr) : StateRefT (Array Place) MetaM Unit := do
  let found := (← get).size
  if found ≥ maxPlaces || old == new then return
  if ← equal old new then return
  let under (name : Name) (type type' body body' : Expr) : StateRefT (Array Place) MetaM Unit := do
    findPlaces equal type type'
    -- With another type for `x`, the old body may be ill typed, and so is not for the kernel.
    let equal := if (← get).size == found then equal else fun _ _ => pure false
    withLocalDeclD name type' fun x => findPlaces equal (body.instantiate1 x) (body'.instantiate1 x)
  match old, new with
  | .forallE _ t b _, .forallE n t' b' _ | .lam _ t b _, .lam n t' b' _ => under n t t' b b'
  | .letE _ _ v b _, .letE _ _ v' b' _ => findPlaces equal (b.instantiate1 v) (b'.instantiate1 v')
  | .proj _ i s, .proj _ j s' => if i == j then findPlaces equal s s'
  | _, _ =>
    if old.getAppFn == new.getAppFn && old.getAppNumArgs == new.getAppNumArgs then
      for a in old.getAppArgs, b in new.getAppArgs do findPlaces equal a b
    else if let (some a, some b) := (← unfoldHelper? old, ← unfoldHelper? new) then
      findPlaces equal a b
  if (← get).size == found then
    let place ← placeOf old new
    modify (·.push place)

structure Difference where
  declaration : String
  /-- `type`, `value`, `form`, `removed` or `added`. -/
  part : String
  old : String := ""
  new : String := ""
  places : List Place := []
  /-- Whether there may be more places than those. -/
  truncated : Bool := false
  /-- Why the kernel refuses the old term, if it does. -/
  error : String := ""
  deriving ToJson, BEq

def Difference.withTerms (difference : Difference) (old new : Expr) (useKernel : Bool) : JudgeM Difference := do
  let whole := (← runMeta (placeOf old new)).getD ⟨toString old, toString new⟩
  let equal := if useKernel then kernelEqual else fun _ _ => pure false
  let places := (← runMeta ((findPlaces equal old new).run #[])).elim #[] (·.2)
  return { difference with
    old := whole.old, new := whole.new, truncated := places.size ≥ maxPlaces
    places := places.toList.eraseDups.filter (· != whole) }

end Lemmata.Compare
